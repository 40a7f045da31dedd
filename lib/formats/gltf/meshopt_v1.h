/* What KHR_meshopt_compression adds to EXT_meshopt_compression: version 1 of the attribute codec, and the
 * colour filter. The meshoptimizer library of Debian 12 and 13 has neither. */
#pragma once

#include <stddef.h>

/* The first byte of data in this version. */
#define MESHOPT_V1_HEADER 0xA1

/* Both have the form of the library's functions. The stride is a multiple of 4, up to 256 for the first and
 * up to 8 for the second. The first yields 0 unless the data is damaged. */
int meshopt_v1_decode_attributes(void *target, size_t count, size_t stride, const unsigned char *source,
                                 size_t size);
void meshopt_v1_decode_colors(void *values, size_t count, size_t stride);
