#include "client/cli/capture.h"

#include "base/clock.h"
#include "client/cli/interruption.h"
#include "client/lib/remote.h"
#include "formats/bake_folder.h"
#include "formats/baked_styles.h"
#include "picture/picture.h"
#include "scene/fields.h"

enum {
    /* Each fails only if another client changes a mesh or a grid just then. */
    CAPTURE_ATTEMPTS = 20
};

/* True if the light is laid out for these meshes, though they may have moved since. */
static bool light_fits(const mirror *light, const scene *snapshot)
{
    if (!light->layout)
        return scene_item_count(snapshot, SCENE_OBJECT) == 0;
    if (light->held.version == 0)
        return false;
    size_t placed_count = 0;
    for (size_t i = 0; i < light->layout->objects.count; i++) {
        const layout_object *placed = light->layout->objects.items[i];
        if (!placed)
            continue;
        const scene_object *object = scene_find(snapshot, SCENE_OBJECT, placed->id);
        const scene_mesh *mesh = object ? scene_find(snapshot, SCENE_MESH, object->mesh) : NULL;
        if (!mesh || !content_hash_equal(mesh->hash, placed->unwrap->mesh))
            return false;
        placed_count++;
    }
    return placed_count == scene_item_count(snapshot, SCENE_OBJECT);
}

static status snapshot_fetch(job *task, const char *name, uint64_t *version, error *err)
{
    scene *copy = NULL;
    TRY(remote_fetch(task->link, name, task->snapshot, &copy, version, err));
    scene_release(task->snapshot);
    task->snapshot = copy;
    return STATUS_OK;
}

static status paused_light_accept(job *task, const char *name, error *err)
{
    const mirror *light = follower_mirror(task->stream);
    if (light->held.quality == QUALITY_NONE || !light_fits(light, task->snapshot))
        return error_set(err, STATUS_INVALID,
                         "scene \"%s\" was paused before its meshes had any light; lumel resume it first",
                         name);
    job_warn_once(task, text_format("scene \"%s\" is paused, and its light lacks the latest edits", name));
    return STATUS_OK;
}

status capture_resident(job *task, const char *name, error *err)
{
    if (!task->stream)
        task->stream = follower_create(task->link, name, QUALITY_NONE);
    const mirror *light = follower_mirror(task->stream);
    for (int attempt = 0; attempt < CAPTURE_ATTEMPTS; attempt++) {
        uint64_t version = 0;
        TRY(snapshot_fetch(task, name, &version, err));
        TRY(follower_catch_up(task->stream, err));
        bool is_behind = light->held.version < version || light->held.quality == QUALITY_NONE;
        if (is_behind && light->paused)
            return paused_light_accept(task, name, err);
        if (is_behind)
            TRY(job_wait(task, version, QUALITY_PREVIEW, err));
        if (light->progress.version == version || light_fits(light, task->snapshot))
            return STATUS_OK;
    }
    return error_set(err, STATUS_INVALID,
                     "the meshes of scene \"%s\" change faster than it can be read; try again between edits",
                     name);
}

static void styled_tiles_gather(const mirror *light, uint32_t page, baked_scene *baked)
{
    layout_size size = baked->layout->pages.items[page].size;
    for (uint32_t y = 0; y * TILE_SIDE < size.height; y++) {
        for (uint32_t x = 0; x * TILE_SIDE < size.width; x++) {
            for (uint32_t style = 1; style < light->styles.count; style++) {
                const bake_tile *tile = mirror_tile_at(light, page, style, x, y);
                if (tile)
                    ARRAY_PUSH(baked->styled_tiles, memory_copy(tile, sizeof *tile));
            }
        }
    }
}

static baked_grid grid_gather(const mirror *light, uint32_t slot)
{
    const mirror_grid *held = &light->grids.items[slot];
    baked_grid grid = {scene_item_retain(held->grid),
                       .probes = memory_copy(held->probes.items, held->probes.count * sizeof(bake_probe))};
    for (uint32_t style = 1; style < light->styles.count; style++) {
        for (uint32_t index = 0; index < held->probes.count; index++) {
            const bake_probe *probe = mirror_probe_at(light, slot, style, index);
            styled_probe kept = {style, .index = index};
            bool is_lit = false;
            for (size_t k = 0; probe && k < PROBE_FLOATS; k++) {
                kept.sh[k] = probe->sh[k];
                is_lit = is_lit || probe->sh[k] != 0;
            }
            if (is_lit)
                ARRAY_PUSH(grid.styled, kept);
        }
    }
    return grid;
}

/* A running average has no first preview to measure it in. */
static float styled_white(const mirror *light, const baked_scene *baked)
{
    if (light->white > 0)
        return light->white;
    baked_scene storage = {0};
    float white = baked_white(baked_mix(baked, &(style_mix){0}, &storage));
    baked_scene_free(&storage);
    return white;
}

baked_scene capture_baked(const job *task)
{
    const mirror *light = follower_mirror(task->stream);
    baked_scene baked = {.snapshot = scene_retain(task->snapshot),
                         .layout = light->layout ? layout_retain(light->layout) : layout_create(),
                         .styles = text_array_copy(&light->styles),
                         .white = scene_settings_of(task->snapshot)->white};
    for (uint32_t page = 0; page < baked.layout->pages.count; page++) {
        layout_size size = baked.layout->pages.items[page].size;
        float *texels = memory_zeroed((size_t)size.width * size.height, IMAGE_CHANNELS * sizeof(float));
        mirror_read_page(light, page, LAYER_STATIC, texels);
        ARRAY_PUSH(baked.pages, (float_image){size.width, size.height, texels});
        styled_tiles_gather(light, page, &baked);
    }
    for (uint32_t slot = 0; slot < light->grids.count; slot++)
        if (light->grids.items[slot].grid)
            ARRAY_PUSH(baked.grids, grid_gather(light, slot));
    if (baked.white == 0 && baked_has_styles(&baked))
        baked.white = styled_white(light, &baked);
    return baked;
}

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
    return json_pack("{ss sI sI sI sI sI so sI sI}", "quality", quality_names[light->held.quality], "version",
                     (json_int_t)light->held.version, "pages", (json_int_t)baked->pages.count, "texels",
                     (json_int_t)texels, "buried_texels", (json_int_t)counts[TEXEL_BURIED], "moved_texels",
                     (json_int_t)counts[TEXEL_MOVED], "coverage",
                     json_from_float((float)texels / (float)MAX(page_texels, 1)), "styled_tiles",
                     (json_int_t)baked->styled_tiles.count, "rays",
                     (json_int_t)(light->held.total_rays + shard_rays));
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

static void folder_report(const job *task, const baked_scene *baked, json_t *statistics, double seconds)
{
    const double milliseconds = 1e3;
    const char *folder = argument_text(&task->given, OPTION_OUTPUT);
    json_t *record = json_copy(statistics);
    json_put(record, "density", json_from_float(baked->layout->density));
    json_put(record, "seconds", json_real(round(seconds * milliseconds) / milliseconds));
    json_put(record, "warnings", json_from_size(task->warnings.count));
    job_report(task, record,
               text_format("Wrote %s: %s quality, %zu page%s, %zu texels at %g a metre, in %.1f s on %s",
                           folder, json_text_at(record, "quality"), baked->pages.count,
                           baked->pages.count == 1 ? "" : "s", json_size_at(record, "texels", 0),
                           baked->layout->density, seconds, json_text_at(record, "device")));
}

status capture_write(job *task, double started, error *err)
{
    const mirror *light = follower_mirror(task->stream);
    json_t *daemon = NULL;
    TRY(job_ask(task, "status", NULL, &daemon, err));
    job_warn(task, &light->warnings);
    baked_scene baked = capture_baked(task);
    bake_notes notes = {statistics_gather(light, &baked, task->shard_rays),
                        shadow_channels_gather(light),
                        &task->warnings,
                        preview_draw,
                        layer_read,
                        task};
    json_put(notes.statistics, "device", json_incref(json_at(daemon, "device/name")));

    interruption *guard = interruption_hold(NULL, NULL);
    status result = bake_folder_write(argument_text(&task->given, OPTION_OUTPUT), &baked, &notes, err);
    task->interrupted_by = interruption_release(guard);
    if (result == STATUS_OK)
        folder_report(task, &baked, notes.statistics, clock_seconds() - started);
    json_decref(notes.shadow_channels);
    json_decref(notes.statistics);
    json_decref(daemon);
    baked_scene_free(&baked);
    return result;
}
