/* Lossless compression for bytes that are mostly arrays of half or full floats: tiles, UVs and samples. */
#pragma once

#include "protocol/protocol.h"

/* The value of a request's "compress", and the only key of a reply that is compressed. */
#define COMPRESSION_NAME "zstd"

/* The caller frees the array. */
byte_array compression_pack(const void *data, size_t size);
/* Fills an empty array, and refuses what would be larger than `limit`. */
status compression_unpack(const void *packed, size_t size, size_t limit, byte_array *data, error *err);

bool compression_is_asked_for(const msgpack_object *request);
/* Puts a reply that has ended into a compressed one, unless that would gain nothing. */
void compression_wrap_reply(writer *answer);
