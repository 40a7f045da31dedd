/* Writes checkpoints. docs/store.md lists their frames. */
#include "daemon/store/checkpoint.h"

#include "atlas/atlas.h"
#include "protocol/edits.h"

/* A reader asks a job for its samples from another thread, chunk by chunk, while the job goes on baking. */
typedef struct sample_reader {
    job *task;
    const scene *wanted;
    uint64_t cursor;
    blob *chunk;
    bool is_outdated;
    uv_sem_t answered;
} sample_reader;

static void sample_reader_visit(void *context, job *task)
{
    sample_reader *reader = context;
    stream_view now = stream_look(job_stream(task));
    reader->is_outdated = now.baked != reader->wanted || now.has_failed;
    stream_view_release(&now);
    reader->chunk = reader->is_outdated ? NULL : job_save_samples(task, &reader->cursor);
    uv_sem_post(&reader->answered);
}

static void sample_reader_advance(sample_reader *reader)
{
    blob_release(reader->chunk);
    job_visit(reader->task, sample_reader_visit, reader);
    uv_sem_wait(&reader->answered);
}

/* Ends the frame's map, and frees it. */
static status map_append(const state_draft *draft, writer *frame, error *err)
{
    write_end_to(frame, 0);
    status result = checkpoint_append(draft, frame->bytes.items, frame->bytes.count, err);
    writer_free(frame);
    return result;
}

static status layout_append(const state_draft *draft, const stream_view *view, error *err)
{
    content_hash rules = atlas_rules_key(scene_settings_of(view->baked));
    writer heading = {0};
    write_map(&heading, NULL);
    write_unsigned(&heading, "version", scene_version(view->baked));
    write_bytes(&heading, "rules", &rules, sizeof rules);
    TRY(map_append(draft, &heading, err));
    blob *bytes = layout_save(view->current);
    status result = checkpoint_append(draft, bytes->data, bytes->size, err);
    blob_release(bytes);
    return result;
}

status checkpoint_save_layout(checkpoint_place place, const stream_view *view, error *err)
{
    state_draft draft;
    status result = checkpoint_begin(place.folder, place.identity, CHECKPOINT_LAYOUT, &draft, err);
    return checkpoint_end(&draft, result == STATUS_OK ? layout_append(&draft, view, err) : result, err);
}

static status outline_append(const state_draft *draft, const stream_view *view, error *err)
{
    writer outline = {0};
    write_map(&outline, NULL);
    write_unsigned(&outline, "version", scene_version(view->baked));
    write_text(&outline, "quality", quality_names[view->progress.quality]);
    write_unsigned(&outline, "pages", view->current->pages.count);
    write_number(&outline, "density", view->current->density);
    return map_append(draft, &outline, err);
}

/* Large arrays are named by hash, and left to the journal. */
static status scene_append(const state_draft *draft, const scene *content, error *err)
{
    writer frame = {0};
    hash_map named = {0};
    write_map(&frame, NULL);
    edits_write_scene(&(edit_writer){&frame, &named, INLINE_BLOB_BYTES}, "edits", content);
    blob_map_free(&named);
    write_array(&frame, "slots");
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        for (uint32_t slot = 0; slot < scene_slot_count(content, kind); slot++)
            if (scene_at(content, kind, slot))
                write_unsigned(&frame, NULL, slot);
    return map_append(draft, &frame, err);
}

/* Yields STATUS_NOT_FOUND if it was cancelled, or if the job has gone on to another version. */
static status samples_append(const state_draft *draft, sample_reader *reader, const stream_view *view,
                             const atomic_bool *is_cancelled, error *err)
{
    TRY(outline_append(draft, view, err));
    TRY(scene_append(draft, view->baked, err));
    for (; reader->chunk && !*is_cancelled; sample_reader_advance(reader))
        TRY(checkpoint_append(draft, reader->chunk->data, reader->chunk->size, err));
    return reader->chunk || reader->is_outdated ? STATUS_NOT_FOUND : STATUS_OK;
}

status checkpoint_save_samples(checkpoint_place place, job *task, const stream_view *view,
                               const atomic_bool *is_cancelled, error *err)
{
    sample_reader reader = {.task = task, .wanted = view->baked};
    if (uv_sem_init(&reader.answered, 0))
        memory_exhausted();
    sample_reader_advance(&reader);
    status result = STATUS_OK;
    if (reader.chunk || scene_settings_of(view->baked)->quality == QUALITY_PREVIEW) {
        state_draft draft;
        result = checkpoint_begin(place.folder, place.identity, CHECKPOINT_SAMPLES, &draft, err);
        if (result == STATUS_OK)
            result = samples_append(&draft, &reader, view, is_cancelled, err);
        result = checkpoint_end(&draft, result, err);
    }
    blob_release(reader.chunk);
    uv_sem_destroy(&reader.answered);
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}
