/* Reads checkpoints back. */
#include "daemon/store/checkpoint.h"

#include "protocol/edits.h"

/* A frame that holds a map. */
typedef struct map_frame {
    blob *bytes;
    message parsed;
} map_frame;

static status frame_require(checkpoint_reader *reader, blob **frame, error *err)
{
    TRY(checkpoint_next(reader, frame, err));
    return *frame ? STATUS_OK : error_set(err, STATUS_INVALID, "it ends too soon");
}

/* Fills in a zeroed frame, which must be freed whether or not this succeeds. */
static status map_frame_read(checkpoint_reader *reader, map_frame *frame, error *err)
{
    TRY(frame_require(reader, &frame->bytes, err));
    return message_parse(frame->bytes->data, frame->bytes->size, &frame->parsed, err);
}

static void map_frame_free(map_frame *frame)
{
    message_free(&frame->parsed);
    blob_release(frame->bytes);
}

static status layout_restore(checkpoint_reader *reader, baker *scene_baker, error *err)
{
    map_frame heading = {0};
    blob *bytes = NULL;
    layout *loaded = NULL;
    status result = map_frame_read(reader, &heading, err);
    if (result == STATUS_OK)
        result = frame_require(reader, &bytes, err);
    if (result == STATUS_OK)
        result = layout_load(bytes, &loaded, err);
    atlas_memory saved = {loaded, .version = member_unsigned(&heading.parsed.root, "version")};
    if (result == STATUS_OK && value_hash(value_member(&heading.parsed.root, "rules"), &saved.rules))
        baker_resume_layout(scene_baker, &saved);
    layout_release(loaded);
    blob_release(bytes);
    map_frame_free(&heading);
    return result;
}

static status outline_read(checkpoint_reader *reader, stream_outline *outline, error *err)
{
    map_frame frame = {0};
    status result = map_frame_read(reader, &frame, err);
    const msgpack_object *map = &frame.parsed.root;
    *outline = (stream_outline){member_unsigned(map, "version"), read_quality(value_member(map, "quality")),
                                member_unsigned(map, "pages"), (float)member_number(map, "density")};
    map_frame_free(&frame);
    return result;
}

stream_outline checkpoint_read_outline(checkpoint_place place)
{
    checkpoint_reader reader;
    stream_outline outline = {0};
    error ignored;
    if (checkpoint_open(place.folder, place.identity, CHECKPOINT_SAMPLES, &reader, &ignored) == STATUS_OK)
        outline_read(&reader, &outline, &ignored);
    checkpoint_close(&reader, STATUS_OK, &ignored);
    return outline;
}

static status items_place(const msgpack_object *saved, const scene *latest, scene_draft *draft, error *err)
{
    msgpack_object_array edits = value_array(value_member(saved, "edits"));
    msgpack_object_array slots = value_array(value_member(saved, "slots"));
    hash_map arrays = {0};
    blob_map_add_scene(&arrays, latest);
    status result = STATUS_OK;
    for (uint32_t i = 0; result == STATUS_OK && i < MIN(edits.size, slots.size); i++) {
        uint64_t slot = 0;
        value_unsigned(&slots.ptr[i], &slot);
        result = edit_apply_in_slot(&edits.ptr[i], slot, &arrays, draft, err);
    }
    blob_map_free(&arrays);
    return result;
}

/* Rebuilds the version that was sampled. It shares all that it can with the latest, so that the baker sees
 * only real changes. Yields NULL if it used an array that the latest version lacks. */
static scene *earlier_scene_make(const msgpack_object *saved, uint64_t version, const scene *latest)
{
    scene_draft *draft = scene_draft_begin_empty(latest, version);
    scene *earlier = NULL;
    error ignored;
    if (items_place(saved, latest, draft, &ignored) == STATUS_OK)
        scene_draft_commit(draft, &earlier, &ignored);
    else
        scene_draft_abandon(draft);
    return earlier;
}

/* This is the result of reading a file of samples. */
typedef struct restoration {
    scene *earlier; /* If it is NULL, the latest version is baked. */
    uint32_t chunks;
} restoration;

static status samples_restore(checkpoint_reader *reader, job *task, const scene *latest, restoration *found,
                              error *err)
{
    stream_outline outline;
    TRY(outline_read(reader, &outline, err));
    map_frame sampled = {0};
    status result = map_frame_read(reader, &sampled, err);
    if (result == STATUS_OK && outline.version < scene_version(latest))
        found->earlier = earlier_scene_make(&sampled.parsed.root, outline.version, latest);
    map_frame_free(&sampled);
    for (blob *chunk;
         result == STATUS_OK && (result = checkpoint_next(reader, &chunk, err)) == STATUS_OK && chunk;) {
        job_import_samples(task, chunk);
        blob_release(chunk);
        found->chunks++;
    }
    return result;
}

static void reader_finish(checkpoint_reader *reader, status outcome, error *err, const logger *log)
{
    if (checkpoint_close(reader, outcome, err) != STATUS_OK && outcome != STATUS_NOT_FOUND)
        log_write(log, LOG_WARNING, "a checkpoint cannot be read, so its work is done again: %s",
                  err->message);
}

void checkpoint_restore(checkpoint_place place, job *task, const scene *latest, const logger *log)
{
    checkpoint_reader reader;
    error err;
    status result = checkpoint_open(place.folder, place.identity, CHECKPOINT_LAYOUT, &reader, &err);
    reader_finish(&reader, result == STATUS_OK ? layout_restore(&reader, job_baker(task), &err) : result,
                  &err, log);

    restoration found = {0};
    result = checkpoint_open(place.folder, place.identity, CHECKPOINT_SAMPLES, &reader, &err);
    reader_finish(&reader,
                  result == STATUS_OK ? samples_restore(&reader, task, latest, &found, &err) : result, &err,
                  log);
    stream_await_chunks(job_stream(task), found.chunks);
    job_set_scene(task, found.earlier && found.chunks ? found.earlier : latest, false);
    scene_release(found.earlier);
}
