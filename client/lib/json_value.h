/* Converts between JSON and msgpack. */
#pragma once

#include "protocol/reader.h"
#include "protocol/writer.h"

#include <jansson.h>

void write_json(writer *out, const char *key, json_t *value);
/* A new value. Bytes, and numbers that are not finite, become null. */
json_t *value_to_json(const msgpack_object *value);
