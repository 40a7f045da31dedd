/* The shard folders "0" and "1", read as `merge` does before it needs a daemon. */
#include "fuzz.h"

#include "client/farm/shard_set.h"
#include "formats/common/file.h"

#include <string.h>

const bool input_is_message = false;

/* No mutation would get past a manifest's checksum, so one that has none is given the right one. */
static void manifest_seal(const char *folder)
{
    char *path = path_join(folder, SHARD_MANIFEST_NAME);
    json_t *manifest = NULL;
    if (json_read_file(path, &manifest, &(error){0}) == STATUS_OK && json_is_object(manifest) &&
        !json_at(manifest, "checksum")) {
        json_put(manifest, "checksum", json_string(shard_manifest_checksum(manifest).digits));
        char *text = json_dumps(manifest, JSON_COMPACT);
        folder_add(path, (byte_array){(uint8_t *)text, strlen(text), strlen(text)});
    }
    json_decref(manifest);
    free(path);
}

static status samples_ignore(void *context, const void *data, size_t size, error *err)
{
    (void)context;
    (void)data;
    (void)size;
    (void)err;
    return STATUS_OK;
}

static void shards_use(const shard_set *shards)
{
    error err = {0};
    for (size_t i = 0; i < shards->count; i++) {
        if (shards->items[i].index != i || shards->items[i].count != shards->count)
            promise_holds("a set has each shard once", error_set(&err, STATUS_INVALID, "shard %zu", i), &err);
        promise_answered(shard_read_samples(&shards->items[i], samples_ignore, NULL, &err), &err);
    }
    scene *snapshot = NULL;
    if (promise_answered(shard_read_scene(&shards->items[0], &snapshot, &err), &err))
        promise_usable(snapshot);
    scene_release(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const folders[] = {"0", "1"};
    if (!folder_mount(data, size))
        return 0;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        manifest_seal(folders[i]);
    shard_set shards = {0};
    error err = {0};
    size_t count = file_exists("1/" SHARD_MANIFEST_NAME) ? 2 : 1;
    if (promise_answered(shard_set_open(folders, count, &shards, &err), &err))
        shards_use(&shards);
    shard_set_close(&shards);
    folder_unmount();
    return 0;
}
