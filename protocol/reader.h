/* Reads msgpack that came from outside. */
#pragma once

#include "base/blob.h"
#include "base/error.h"

#include <msgpack.h>

/* A tree of values that points into the bytes that it was parsed from. */
typedef struct message {
    msgpack_zone *zone;
    msgpack_object root;
} message;

/* Accepts exactly one value with honest lengths, bounded depth and size, and UTF-8 text without a NUL. */
status message_parse(const void *bytes, size_t size, message *parsed, error *err);
/* Accepts a zeroed message. */
void message_free(message *parsed);

/* All of these accept NULL for a value, and yield NULL or false unless it has the right type. */
const msgpack_object *value_member(const msgpack_object *map, const char *key);
bool value_is_text(const msgpack_object *value, const char *text);
bool value_is_true(const msgpack_object *value);
/* Any of msgpack's numeric types. */
bool value_number(const msgpack_object *value, double *number);
bool value_unsigned(const msgpack_object *value, uint64_t *number);
bool value_floats(const msgpack_object *value, float *numbers, size_t count);
/* 16 bytes, or 32 hexadecimal digits. */
bool value_hash(const msgpack_object *value, content_hash *hash);
/* The caller frees the text. */
char *value_text_copy(const msgpack_object *value);
/* Empty unless the value is an array, or bytes. */
msgpack_object_array value_array(const msgpack_object *value);
msgpack_object_bin value_bytes(const msgpack_object *value);
/* True for NULL too. */
bool value_is_nil(const msgpack_object *value);
/* For messages: "a number", "text", and so on. */
const char *value_type_name(const msgpack_object *value);

/* 0 if the member is absent or is no such number. */
uint64_t member_unsigned(const msgpack_object *map, const char *key);
double member_number(const msgpack_object *map, const char *key);

/* The index of a text among `names`, which end with NULL; or -1. */
int value_choice(const msgpack_object *value, const char *const *names);
