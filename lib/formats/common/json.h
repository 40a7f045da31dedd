/* Conveniences over jansson. A path is a list of keys between slashes. The readers accept NULL and values of
 * the wrong type, and then yield their fallback. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>

#define NO_INDEX SIZE_MAX

/* Of the byte-order mark that the text starts with, or 0. */
size_t json_mark_length(const void *text, size_t size);
/* Skips a byte-order mark. The message names the line, counting from `first_line`. */
status json_parse(const void *text, size_t size, size_t first_line, json_t **value, error *err);
status json_read_file(const char *path, json_t **value, error *err);
status json_read_in(const char *folder, const char *name, json_t **value, error *err);

json_t *json_at(const json_t *object, const char *path);
const char *json_text_at(const json_t *object, const char *path);
bool json_text_is(const json_t *object, const char *path, const char *text);
float json_float_at(const json_t *object, const char *path, float fallback);
size_t json_to_size(const json_t *value, size_t fallback);
size_t json_size_at(const json_t *object, const char *path, size_t fallback);
/* Leaves `values` alone, and yields false, unless there is an array of exactly `count` numbers. */
bool json_floats_at(const json_t *object, const char *path, float *values, size_t count);

/* The shortest decimal that reads back as the same float. */
json_t *json_from_float(float value);
json_t *json_from_floats(const float *values, size_t count);
json_t *json_from_size(size_t value);

/* These create what is missing along the path. json_put takes over the reference to `value`. */
void json_put(json_t *object, const char *path, json_t *value);
json_t *json_object_ensure(json_t *object, const char *path);
/* Appends to the array at `path`, and yields the new index. Takes over the reference to `value`. */
size_t json_push(json_t *object, const char *path, json_t *value);
/* Deletes the member, and every object on the way to it that this leaves empty. */
void json_erase(json_t *object, const char *path);
