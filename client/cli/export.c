#include "client/cli/export.h"

#include "base/clock.h"
#include "client/cli/capture.h"
#include "client/cli/interruption.h"
#include "client/cli/output_file.h"
#include "client/cli/profile.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/gltf/gltf.h"
#include "picture/picture.h"
#include "scene/fields.h"

#include <inttypes.h>

/* There are no times in these, so that two bakes of one scene give the same folder. */
static json_t *statistics_gather(const mirror *light, const baked_scene *baked, uint64_t shard_rays)
{
    size_t page_texels = 0;
    size_t counts[TEXEL_VALID + 1] = {0};
    for (const float_image *page = baked->pages.items; page < baked->pages.items + baked->pages.count;
         page++) {
        size_t count = (size_t)page->width * page->height;
        for (size_t i = 0; i < count; i++)
            counts[baked_texel_state(page->pixels + i * IMAGE_CHANNELS)]++;
        page_texels += count;
    }
    size_t texels = counts[TEXEL_VALID] + counts[TEXEL_MOVED] + counts[TEXEL_BURIED];
    uint64_t rays = light->held.total_rays + shard_rays;
    return json_pack("{ss sI sI sI sI sI so sI sI}", "quality", quality_names[light->held.quality], "version",
                     (json_int_t)light->held.version, "pages", (json_int_t)baked->pages.count, "texels",
                     (json_int_t)texels, "buried_texels", (json_int_t)counts[TEXEL_BURIED], "moved_texels",
                     (json_int_t)counts[TEXEL_MOVED], "coverage",
                     json_from_float((float)texels / (float)MAX(page_texels, 1)), "styled_tiles",
                     (json_int_t)baked->styled_tiles.count, "rays", (json_int_t)rays);
}

static json_t *shadow_channels_gather(const mirror *light)
{
    json_t *channels = json_object();
    for (size_t i = 0; i < light->shadow_channels.count; i++)
        json_object_set_new(channels, light->shadow_channels.items[i].light,
                            json_integer(light->shadow_channels.items[i].channel));
    return channels;
}

static void layer_read(const void *source, uint32_t page, uint32_t layer, float *texels)
{
    const job *task = source;
    mirror_read_page(follower_mirror(task->stream), page, layer, texels);
}

static void preview_draw(const void *source, const baked_scene *baked, byte_array *png)
{
    const job *task = source;
    const double *size = task->given.options[OPTION_PREVIEW_SIZE].numbers;
    picture_draw(baked, &(picture_options){.width = (uint32_t)size[0], .height = (uint32_t)size[1]}, png);
}

static void folder_report(const job *task, const baked_scene *baked, const bake_notes *notes, double seconds)
{
    const double milliseconds = 1e3;
    const char *folder = argument_text(&task->given, OPTION_OUTPUT);
    json_t *record = json_copy(notes->statistics);
    json_put(record, "density", json_from_float(baked->layout->density));
    json_put(record, "seconds", json_real(round(seconds * milliseconds) / milliseconds));
    json_put(record, "warnings", json_from_size(notes->warnings->count));
    job_report(task, record,
               text_format("Wrote %s: %s quality, %zu page%s, %zu texels at %g a metre, in %.1f s on %s",
                           folder, json_text_at(record, "quality"), baked->pages.count,
                           baked->pages.count == 1 ? "" : "s", json_size_at(record, "texels", 0),
                           baked->layout->density, seconds, json_text_at(record, "device")));
}

/* `authored` is for a scene that was resident only for this command. A private daemon is then of no more use,
 * and may end while the folder is written. */
static status folder_write(job *task, const scene *authored, double started, error *err)
{
    const mirror *light = follower_mirror(task->stream);
    json_t *daemon = NULL;
    TRY(job_ask(task, "status", NULL, &daemon, err));
    if (authored)
        private_daemon_dismiss(task->child);
    text_array warnings = job_standing_warnings(task);
    baked_scene baked = capture_baked(task);
    bake_notes notes = {statistics_gather(light, &baked, task->shard_rays),
                        shadow_channels_gather(light),
                        &warnings,
                        preview_draw,
                        layer_read,
                        task,
                        authored,
                        .scene_file =
                            task->ahead ? early_export_finish(task->ahead, authored, baked.layout) : NULL};
    json_put(notes.statistics, "device", json_incref(json_at(daemon, "device/name")));

    profile_end_lap(&task->steps, "gather_light");
    interruption *guard = interruption_hold(NULL, NULL);
    status result = bake_folder_write(argument_text(&task->given, OPTION_OUTPUT), &baked, &notes, err);
    task->interrupted_by = interruption_release(guard);
    profile_end_lap(&task->steps, "write_folder");
    profile_report(task);
    if (result == STATUS_OK)
        folder_report(task, &baked, &notes, clock_seconds() - started);
    text_array_free(&warnings);
    json_decref(notes.shadow_channels);
    json_decref(notes.statistics);
    json_decref(daemon);
    baked_scene_free(&baked);
    return result;
}

/* --quality says how far this command goes, and must not hold back whoever opens its scene.glb. */
static status authored_make(const job *task, scene **authored, error *err)
{
    scene_draft *draft = scene_draft_begin(task->snapshot);
    ((scene_settings *)scene_draft_edit(draft, SCENE_SETTINGS, ""))->quality = QUALITY_FINAL;
    return scene_draft_commit(draft, authored, err);
}

status export_prepare(job *task, error *err)
{
    scene *authored = NULL;
    TRY(authored_make(task, &authored, err));
    task->ahead = early_export_create(authored);
    scene_release(authored);
    return STATUS_OK;
}

status export_write(job *task, double started, error *err)
{
    scene *authored = NULL;
    TRY(authored_make(task, &authored, err));
    status result = folder_write(task, authored, started, err);
    scene_release(authored);
    return result;
}

/* The output is whole by now. If the daemon does not hear of it, `open` only asks for --force needlessly. */
static void export_note(const job *task, const char *name, remote_mark mark)
{
    remote_note_export(task->link, name, mark, &(error){0});
}

status export_resident(job *task, const char *name, bake_quality quality, double started, error *err)
{
    remote_mark mark;
    TRY(capture_version(task, name, quality, &mark, err));
    TRY(folder_write(task, NULL, started, err));
    export_note(task, name, mark);
    return STATUS_OK;
}

status export_scene(job *task, const char *name, error *err)
{
    const char *path = argument_text(&task->given, OPTION_OUTPUT);
    TRY(output_file_check(path, OUTPUT_FILE_SCENE, err));
    remote_mark mark;
    TRY(capture_scene(task, name, &mark, err));
    byte_array glb = {0};
    status result = gltf_export(task->snapshot, NULL, &glb, err);
    if (result == STATUS_OK)
        result = output_file_write(path, OUTPUT_FILE_SCENE, &glb, err);
    ARRAY_FREE(glb);
    TRY(result);
    export_note(task, name, mark);
    job_report(task, json_pack("{ss sI}", "name", name, "version", (json_int_t)mark.version),
               text_format("Wrote %s: version %" PRIu64 " of %s, without light", path, mark.version, name));
    return STATUS_OK;
}
