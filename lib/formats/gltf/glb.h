/* The .glb container: a chunk of JSON, and an optional one of binary data. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

#define GLB_ALIGNMENT 4

/* Bytes that belong to someone else. */
typedef struct span {
    const uint8_t *data;
    size_t size;
} span;

bool glb_has_signature(span file);
/* The chunks point into the file. `binary` starts zeroed, and stays so if the file has none. */
status glb_split(span file, span *text, span *binary, error *err);
/* Appends a file, or refuses one past the format's 4 GiB. */
status glb_join(span text, span binary, byte_array *file, error *err);
