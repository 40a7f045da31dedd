/* The single files that commands write. Each is marked with its kind, and replaces only a file that has the
 * same mark, so that a slip after -o destroys nothing. */
#pragma once

#include "base/array.h"

typedef enum output_kind {
    OUTPUT_FILE_PICTURE, /* a PNG file */
    OUTPUT_FILE_UNLIT,   /* a .glb file */
    OUTPUT_FILE_SCENE,   /* a .glb file */
} output_kind;

/* Refuses in advance what output_file_write() would leave alone. */
status output_file_check(const char *path, output_kind kind, error *err);
/* The file is written whole or not at all. A pipe or a device is written to directly. */
status output_file_write(const char *path, output_kind kind, const byte_array *content, error *err);
