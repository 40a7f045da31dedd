/* What a daemon and its clients agree on. docs/protocol.md is the specification. */
#pragma once

#include "protocol/reader.h"
#include "protocol/writer.h"

enum {
    PROTOCOL_VERSION = 1,

    LIMIT_MESSAGE_BYTES = 64 << 20, /* of a request */
    LIMIT_MESSAGE_VALUES = 16 << 20,
    LIMIT_MESSAGE_DEPTH = 16,
    LIMIT_REQUEST_KEYS = 64,
    LIMIT_CHUNK_BYTES = 4 << 20,
    LIMIT_BLOB_BYTES = 2000 << 20,
    LIMIT_PARTS = 1 << 18, /* arrays in one upload_many or assemble */
    LIMIT_SCENE_NAME_BYTES = 255,
    LIMIT_SCENES = 256,
    LIMIT_POLL_BYTES = 32 << 20, /* of tiles and probes in one reply */
    LIMIT_POLL_WAIT_MS = 30000,

    PROBE_BLOCK = 64, /* probes are streamed in blocks of this many */
};

/* Of all the large arrays that a daemon holds. */
#define LIMIT_STORE_BYTES (16ULL << 30)

/* Writes {"code", "message"}. */
void write_error(writer *out, const char *key, const error *err);
/* STATUS_OK if `value` is absent. */
status read_error(const msgpack_object *value, error *err);
