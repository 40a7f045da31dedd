#include "client/farm/shard_folder.h"

#include "formats/common/file.h"
#include "protocol/compression.h"
#include "protocol/edits.h"
#include "scene/scene_limits.h"

#include <string.h>

enum {
    SCENE_FILE_BYTES = 64 << 20 /* unless one array is larger */
};

/* The two series of numbered files. The manifest lists the hashes of each under its name. */
#define SCENE_SERIES "scene"
#define SAMPLES_SERIES "samples"

static char *series_file_name(const char *series, size_t number)
{
    return text_format("%s-%zu.bin", series, number);
}

static bool series_has_file(const char *series, const char *name)
{
    const char *dash = strchr(name, '-');
    char *expected = series_file_name(series, dash ? strtoul(dash + 1, NULL, 0) : 0);
    bool has_file = strcmp(name, expected) == 0;
    free(expected);
    return has_file;
}

bool shard_owns_file(const char *name)
{
    return strcmp(name, SHARD_MANIFEST_NAME) == 0 || series_has_file(SCENE_SERIES, name) ||
           series_has_file(SAMPLES_SERIES, name);
}

hash_text shard_manifest_checksum(json_t *manifest)
{
    json_t *others = json_copy(manifest);
    json_object_del(others, "checksum");
    char *text = json_dumps(others, JSON_COMPACT | JSON_SORT_KEYS);
    hash_text checksum = content_hash_text(content_hash_of(text, strlen(text)));
    free(text);
    json_decref(others);
    return checksum;
}

static status series_append(shard_writer *out, const char *series, const void *data, size_t size, error *err)
{
    byte_array packed = compression_pack(data, size);
    hash_text hash = content_hash_text(content_hash_of(packed.items, packed.count));
    char *name = series_file_name(series, json_push(out->manifest, series, json_string(hash.digits)));
    status result = staging_write(&out->stage, name, packed.items, packed.count, err);
    free(name);
    ARRAY_FREE(packed);
    return result;
}

/* Ends the value, and frees it. */
static status scene_file_append(shard_writer *out, writer *value, error *err)
{
    write_end_to(value, 0);
    status result = series_append(out, SCENE_SERIES, value->bytes.items, value->bytes.count, err);
    writer_free(value);
    return result;
}

/* The first file holds the edits that build the scene, and the others hold the arrays that those name. */
static status scene_write(shard_writer *out, const scene *snapshot, error *err)
{
    writer value = {0};
    hash_map blobs = {0};
    edits_write_scene(&(edit_writer){&value, &blobs, 0}, NULL, snapshot);
    status result = scene_file_append(out, &value, err);
    for (const hash_entry *entry = hash_map_next(&blobs, NULL); entry && result == STATUS_OK;) {
        write_array(&value, NULL);
        for (; entry && writer_size(&value) < SCENE_FILE_BYTES; entry = hash_map_next(&blobs, entry))
            write_bytes(&value, NULL, ((blob *)entry->pointer)->data, ((blob *)entry->pointer)->size);
        result = scene_file_append(out, &value, err);
    }
    blob_map_free(&blobs);
    return result;
}

status shard_writer_begin(shard_writer *out, const char *folder, const farm_plan *plan, uint32_t index,
                          error *err)
{
    out->stage.owns = shard_owns_file;
    out->manifest = json_pack("{si si}", "format", SHARD_FORMAT, "shard", (int)index);
    /* A copy, as several threads may share the plan. */
    json_object_update_new(out->manifest, json_deep_copy(plan->record));
    TRY(staging_begin(folder, &out->stage, err));
    return index == 0 ? scene_write(out, plan->snapshot, err) : STATUS_OK;
}

status shard_writer_add_samples(void *out, const void *data, size_t size, error *err)
{
    return series_append(out, SAMPLES_SERIES, data, size, err);
}

status shard_writer_publish(shard_writer *out, error *err)
{
    json_put(out->manifest, "checksum", json_string(shard_manifest_checksum(out->manifest).digits));
    char *text = json_dumps(out->manifest, JSON_INDENT(1));
    status result = staging_write(&out->stage, SHARD_MANIFEST_NAME, text, strlen(text), err);
    free(text);
    return result == STATUS_OK ? staging_publish(&out->stage, err) : result;
}

void shard_writer_end(shard_writer *out)
{
    staging_end(&out->stage);
    json_decref(out->manifest);
}

/* Makes the message in `err` the cause. */
static status shard_blame(const shard *part, error *err)
{
    error cause = *err;
    return error_set(err, STATUS_INVALID, "%s is damaged: %s; bake that shard again", part->folder,
                     cause.message);
}

static status manifest_read(shard *part, error *err)
{
    char *path = path_join(part->folder, SHARD_MANIFEST_NAME);
    status result = json_read_file(path, &part->manifest, err);
    free(path);
    if (result == STATUS_NOT_FOUND)
        return error_set(
            err, result, "%s is not a shard, as %s; name the folders that lumel bake --shard wrote",
            part->folder, file_exists(part->folder) ? "it has no " SHARD_MANIFEST_NAME : "it does not exist");
    return result == STATUS_INVALID ? shard_blame(part, err) : result;
}

status shard_open(const char *folder, shard *opened, error *err)
{
    opened->folder = text_copy(folder);
    TRY(manifest_read(opened, err));
    size_t format = json_size_at(opened->manifest, "format", 0);
    if (format > SHARD_FORMAT)
        return error_set(err, STATUS_INVALID,
                         "%s is a shard of format %zu, and this release reads format %d; merge it with the "
                         "release that baked it",
                         folder, format, SHARD_FORMAT);
    size_t index = json_size_at(opened->manifest, "shard", SIZE_MAX);
    size_t count = json_size_at(opened->manifest, "shard_count", 0);
    if (format != SHARD_FORMAT || index >= count || count > LIMIT_SHARDS ||
        !json_text_is(opened->manifest, "checksum", shard_manifest_checksum(opened->manifest).digits)) {
        error_format(err, STATUS_INVALID, SHARD_MANIFEST_NAME " is not as it was written");
        return shard_blame(opened, err);
    }
    opened->index = (uint32_t)index;
    opened->count = (uint32_t)count;
    return STATUS_OK;
}

void shard_close(shard *part)
{
    free(part->folder);
    json_decref(part->manifest);
}

/* With a NULL `data`, it only checks the file. */
static status series_file_read(const shard *part, const char *series, size_t number, byte_array *data,
                               error *err)
{
    const char *expected = json_string_value(json_array_get(json_at(part->manifest, series), number));
    char *name = series_file_name(series, number);
    char *path = path_join(part->folder, name);
    byte_array packed = {0};
    status result = file_read(path, &packed, err);
    if (result == STATUS_OK &&
        (!expected ||
         strcmp(expected, content_hash_text(content_hash_of(packed.items, packed.count)).digits) != 0))
        result = error_set(err, STATUS_INVALID, "%s is not as it was written", name);
    if (result == STATUS_OK && data)
        result = compression_unpack(packed.items, packed.count, FILE_SIZE_LIMIT, data, err);
    ARRAY_FREE(packed);
    free(path);
    free(name);
    return result == STATUS_OK ? result : shard_blame(part, err);
}

/* With a NULL `take`, it only checks the files. */
static status series_read(const shard *part, const char *series, size_t first, sample_sink *take,
                          void *context, error *err)
{
    status result = STATUS_OK;
    for (size_t i = first; i < json_array_size(json_at(part->manifest, series)) && result == STATUS_OK; i++) {
        byte_array data = {0};
        result = series_file_read(part, series, i, take ? &data : NULL, err);
        if (result == STATUS_OK && take)
            result = take(context, data.items, data.count, err);
        ARRAY_FREE(data);
    }
    return result;
}

status shard_verify(const shard *part, error *err)
{
    TRY(series_read(part, SCENE_SERIES, 0, NULL, NULL, err));
    return series_read(part, SAMPLES_SERIES, 0, NULL, NULL, err);
}

static status arrays_take(void *blobs, const void *data, size_t size, error *err)
{
    message parsed;
    TRY(message_parse(data, size, &parsed, err));
    msgpack_object_array arrays = value_array(&parsed.root);
    for (uint32_t i = 0; i < arrays.size; i++) {
        blob *bytes = blob_copy(value_bytes(&arrays.ptr[i]).ptr, value_bytes(&arrays.ptr[i]).size);
        blob_map_add(blobs, bytes);
        blob_release(bytes);
    }
    message_free(&parsed);
    return STATUS_OK;
}

status shard_read_scene(const shard *part, scene **snapshot, error *err)
{
    hash_map blobs = {0};
    byte_array edits = {0};
    message parsed = {0};
    status result = series_file_read(part, SCENE_SERIES, 0, &edits, err);
    if (result == STATUS_OK && (series_read(part, SCENE_SERIES, 1, arrays_take, &blobs, err) != STATUS_OK ||
                                message_parse(edits.items, edits.count, &parsed, err) != STATUS_OK ||
                                edits_commit(&parsed.root, &blobs, NULL, snapshot, err) != STATUS_OK))
        result = error_wrap(err, "the scene in %s", part->folder);
    message_free(&parsed);
    ARRAY_FREE(edits);
    blob_map_free(&blobs);
    return result;
}

status shard_read_samples(const shard *part, sample_sink *take, void *context, error *err)
{
    return series_read(part, SAMPLES_SERIES, 0, take, context, err);
}
