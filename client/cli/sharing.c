#include "client/cli/sharing.h"

#include "client/cli/edit_script.h"
#include "client/cli/progress.h"
#include "client/cli/visit.h"

/* So that the merge, which sees neither the file nor the command line, writes what one bake would. */
static void record_add_job(const job *task, json_t *record)
{
    for (size_t i = 0; i < task->warnings.count; i++)
        json_push(record, "warnings", json_string(task->warnings.items[i]));
    const option_value *size = &task->given.options[OPTION_PREVIEW_SIZE];
    for (size_t i = 0; i < size->number_count; i++)
        json_push(record, "preview_size", json_from_size((size_t)size->numbers[i]));
}

static status job_take_record(job *task, const shard *first, error *err)
{
    const json_t *listed = json_at(first->manifest, "warnings");
    text_array warnings = {0};
    for (size_t i = 0; i < json_array_size(listed); i++)
        if (json_is_string(json_array_get(listed, i)))
            ARRAY_PUSH(warnings, text_copy(json_string_value(json_array_get(listed, i))));
    job_warn(task, &warnings);
    text_array_free(&warnings);

    float size[2];
    if (argument_text(&task->given, OPTION_PREVIEW_SIZE) ||
        !json_floats_at(first->manifest, "preview_size", size, 2))
        return STATUS_OK;
    const option *entry = option_describe(OPTION_PREVIEW_SIZE);
    char *text = text_format("%gx%g", size[0], size[1]);
    status result = entry->parse(entry, text, &task->given.options[OPTION_PREVIEW_SIZE], err);
    free(text);
    return result == STATUS_OK ? result : error_wrap(err, "the preview_size in %s", first->folder);
}

status sharing_plan(job *task, uint32_t shard_count, farm_plan *plan, error *err)
{
    if (argument_text(&task->given, OPTION_SHARDS))
        shard_count = (uint32_t)task->given.options[OPTION_SHARDS].numbers[0];
    edit_script script = {0};
    scene *edited = NULL;
    status result = edit_script_prepare(task, &script, &edited, err);
    edit_script_free(&script);
    if (result == STATUS_OK)
        result = plan_make(edited, shard_count, plan, err);
    scene_release(edited);
    if (result == STATUS_OK)
        record_add_job(task, plan->record);
    return result;
}

typedef struct delivery {
    connection *link;
    const char *name;
    uint64_t piece_count;
} delivery;

static status piece_deliver(void *context, const void *data, size_t size, error *err)
{
    delivery *sent = context;
    sent->piece_count++;
    return remote_put_samples(sent->link, sent->name, data, size, err);
}

/* The daemon goes on to bake by itself whatever the samples did not give it. */
static status pieces_await(job *task, uint64_t version, uint64_t piece_count, error *err)
{
    const mirror *light = follower_mirror(task->stream);
    progress_display display = progress_begin(version);
    status result = STATUS_OK;
    while (result == STATUS_OK && light->failure.code == STATUS_OK && light->progress.pieces_ignored == 0 &&
           light->progress.pieces_taken < piece_count) {
        result = follower_update(task->stream, INFINITY, &(bool){false}, err);
        progress_show(light, &display);
    }
    progress_end(&display);
    if (result == STATUS_OK && light->progress.pieces_ignored)
        job_warn_once(
            task,
            text_copy(
                "some of the shards' samples do not fit the scene as this daemon samples it, so the "
                "merge bakes that light again; the release of lumeld that baked them would be quicker"));
    return result;
}

static status merge_step(job *task, const char *name, uint64_t version, void *context, error *err)
{
    const shard_set *shards = context;
    delivery sent = {task->link, name, 0};
    for (size_t i = 0; i < shards->count; i++)
        TRY(shard_read_samples(&shards->items[i], piece_deliver, &sent, err));
    TRY(job_ask(task, "resume", name, NULL, err));
    TRY(pieces_await(task, version, sent.piece_count, err));
    return job_wait(task, version, QUALITY_FINAL, err);
}

static void devices_compare(job *task, const shard_set *shards)
{
    for (const shard *part = shards->items + 1; part < shards->items + shards->count; part++)
        if (!json_equal(json_at(part->manifest, "device"), json_at(part[-1].manifest, "device")))
            job_warn_once(task, text_copy("the shards come from different kinds of device, so a bake on any "
                                          "one of them would differ within its noise"));
}

status sharing_merge(job *task, const shard_set *shards, double started, error *err)
{
    scene_release(task->snapshot);
    task->snapshot = NULL;
    TRY(shard_read_scene(&shards->items[0], &task->snapshot, err));
    TRY(job_take_record(task, &shards->items[0], err));
    devices_compare(task, shards);
    task->shard_rays = 0;
    for (size_t i = 0; i < shards->count; i++)
        task->shard_rays += json_size_at(shards->items[i].manifest, "rays", 0);
    /* A daemon that restarts forgets the samples that it was given. */
    connection_life(task->link)->patience = 0;
    return visit_and_write(task, merge_step, (void *)shards, true, started, err);
}
