/* Whole files. Messages name the path. */
#pragma once

#include "base/array.h"
#include "formats/common/path.h"

#include <stdbool.h>
#include <uv.h>

#define FILE_SIZE_LIMIT ((size_t)UINT32_MAX)

/* Both fill an empty array. A zero byte follows the last one, uncounted, so that text can be used in place.
 * The path "-" is not special. */
status file_read(const char *path, byte_array *bytes, error *err);
status file_read_in(const char *folder, const char *name, byte_array *bytes, error *err);
/* Creates or overwrites the file. */
status file_write(const char *path, const void *data, size_t size, error *err);
/* The result is libuv's. */
int file_rename(const char *from, const char *to);
bool file_exists(const char *path);
bool file_is_regular(const char *path);
/* The result of a synchronous request to libuv, which is then cleaned up. */
int file_request_finish(uv_fs_t *request, int result);
