/* OpenEXR files in memory. This is the only C++ in Lumel, since the C interface of Debian 12's OpenEXR cannot
 * decode DWAA and DWAB. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Pixels are RGBA floats, with rows from the top. */
enum {
    EXR_CHANNELS = 4
};

bool exr_has_signature(const uint8_t *bytes, size_t size);
/* Reads only the header. */
status exr_measure(const uint8_t *bytes, size_t size, int64_t *width, int64_t *height, error *err);
/* Fills as many pixels as exr_measure() gave. A file of one channel fills all four. */
status exr_decode(const uint8_t *bytes, size_t size, float *pixels, error *err);

typedef struct exr_encoding {
    int width, height;
    const char *channels; /* It is a run of "RGBA", such as "RGB". */
    bool is_half;
    void (*write)(void *context, const void *data, size_t size);
    void *context;
} exr_encoding;

status exr_encode(const float *pixels, const exr_encoding *how, error *err);

#ifdef __cplusplus
}
#endif
