/* A scene's checkpoints, restored as after a restart. The input has the "edits" of each version, and the
 * files "layout" and "samples". A file is its bytes, or else a list of frames, which are then packed and
 * given their checksums. A frame is its bytes, or any other value for msgpack. */
#include "fuzz.h"

#include "atlas/atlas.h"
#include "daemon/store/checkpoint.h"
#include "formats/common/file.h"
#include "protocol/edits.h"

#include <string.h>
#include <unistd.h>

enum {
    IDENTITY = 1,
};

const bool input_is_message = false;

/* These stand in for the scheduler, so that nothing is baked. The job and its baker are one atlas. The
 * `messages` fuzzer gives chunks of samples to a real baker. */
baker *job_baker(const job *task)
{
    return (baker *)task;
}

void layout_take(baker *packer, const atlas_memory *saved) __asm__("baker_resume_layout");

void layout_take(baker *packer, const atlas_memory *saved)
{
    atlas_resume((atlas *)packer, saved);
}

void job_import_samples(job *task, blob *chunk)
{
    (void)task;
    (void)chunk;
}

stream *job_stream(const job *task)
{
    (void)task;
    return NULL;
}

void stream_await_chunks(stream *feed, uint32_t count)
{
    (void)feed;
    (void)count;
}

void job_set_scene(job *task, const scene *snapshot, bool watched)
{
    (void)watched;
    promise_usable_in((atlas *)task, snapshot);
}

/* The linker sends fsync() here, since waiting for the disk would take most of the time. */
int sync_skip(int file) __asm__("__wrap_fsync");

int sync_skip(int file)
{
    (void)file;
    return 0;
}

static status frame_write(const state_draft *draft, checkpoint_kind kind, const msgpack_object *frame,
                          error *err)
{
    msgpack_sbuffer bytes = {0};
    msgpack_packer packer;
    msgpack_packer_init(&packer, &bytes, msgpack_sbuffer_write);
    if (value_bytes(frame).size == 0) {
        msgpack_pack_object(&packer, *frame);
    } else {
        bytes.size = value_bytes(frame).size;
        bytes.data = memory_copy(value_bytes(frame).ptr, bytes.size);
        if (kind == CHECKPOINT_LAYOUT)
            layout_reseal((uint8_t *)bytes.data, bytes.size);
    }
    status result = checkpoint_append(draft, bytes.data, bytes.size, err);
    msgpack_sbuffer_destroy(&bytes);
    return result;
}

static void checkpoint_write(const state_folder *folder, checkpoint_kind kind, const msgpack_object *content)
{
    state_draft draft;
    error err = {0};
    status result = checkpoint_begin(folder, IDENTITY, kind, &draft, &err);
    char *path = text_copy(draft.destination);
    for (uint32_t i = 0; i < value_array(content).size && result == STATUS_OK; i++)
        result = frame_write(&draft, kind, &value_array(content).ptr[i], &err);
    result = checkpoint_end(&draft, result, &err);
    if (result == STATUS_OK && value_bytes(content).size > 0)
        result = file_write(path, value_bytes(content).ptr, value_bytes(content).size, &err);
    promise_holds("a checkpoint can be written", result, &err);
    free(path);
}

/* The folder is made for the first input. run.py points TMPDIR at a place that it removes. */
static const state_folder *scratch_folder(void)
{
    static state_folder folder;
    if (!folder.path) {
        char *path = text_format("%s/lumel-fuzz-%d", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", getpid());
        error err = {0};
        promise_holds("there is a folder", state_folder_open(path, &folder, &err), &err);
        free(path);
    }
    return &folder;
}

static void checkpoints_restore(const msgpack_object *input, const scene *latest)
{
    checkpoint_place place = {scratch_folder(), IDENTITY};
    checkpoint_write(place.folder, CHECKPOINT_LAYOUT, value_member(input, "layout"));
    checkpoint_write(place.folder, CHECKPOINT_SAMPLES, value_member(input, "samples"));
    checkpoint_read_outline(place);
    atlas *packer = atlas_create();
    checkpoint_restore(place, (job *)packer, latest, &(logger){.level = LOG_ERROR});
    atlas_destroy(packer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    message input;
    error err = {0};
    if (message_parse(data, size, &input, &err) != STATUS_OK)
        return 0;
    scene *latest = scene_create();
    hash_map arrays = {0};
    msgpack_object_array versions = value_array(value_member(&input.root, "edits"));
    for (uint32_t i = 0; i < versions.size; i++) {
        scene *next = NULL;
        if (promise_answered(edits_commit(&versions.ptr[i], &arrays, latest, &next, &err), &err)) {
            scene_release(latest);
            latest = next;
        }
    }
    checkpoints_restore(&input.root, latest);
    blob_map_free(&arrays);
    scene_release(latest);
    message_free(&input);
    folder_unmount();
    return 0;
}
