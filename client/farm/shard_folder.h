/* The folder that one shard of a bake is kept in, which docs/farm.md describes. */
#pragma once

#include "client/farm/plan.h"
#include "client/lib/remote_samples.h"
#include "formats/common/staging.h"

#define SHARD_FORMAT 1
#define SHARD_MANIFEST_NAME "shard.json"

/* A staging_owner: a shard replaces nothing but another, however damaged. */
bool shard_owns_file(const char *name);

/* It covers all of a manifest's other members, whatever their order and spacing. */
hash_text shard_manifest_checksum(json_t *manifest);

/* Zeroed, it has not begun. */
typedef struct shard_writer {
    staging stage;
    json_t *manifest; /* the caller may add to it */
} shard_writer;

/* The writer is to be ended even after a failure. */
status shard_writer_begin(shard_writer *out, const char *folder, const farm_plan *plan, uint32_t index,
                          error *err);
/* A sample_sink, whose context is the writer. */
status shard_writer_add_samples(void *out, const void *data, size_t size, error *err);
status shard_writer_publish(shard_writer *out, error *err);
void shard_writer_end(shard_writer *out);

/* Zeroed, it is empty. */
typedef struct shard {
    char *folder;
    json_t *manifest;
    uint32_t index, count;
} shard;

/* Reads the manifest alone. The shard is to be closed even after a failure. All messages name the folder. */
status shard_open(const char *folder, shard *opened, error *err);
void shard_close(shard *part);
/* Checks every file against its hash. */
status shard_verify(const shard *part, error *err);
/* Only shard 0 holds the scene. */
status shard_read_scene(const shard *part, scene **snapshot, error *err);
status shard_read_samples(const shard *part, sample_sink *take, void *context, error *err);
