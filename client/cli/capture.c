#include "client/cli/capture.h"

#include "client/cli/progress.h"
#include "formats/bake_folder/baked_styles.h"
#include "scene/fields.h"

/* How soon a wait notices that it was cancelled. */
#define GLANCE_SECONDS 0.25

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

status capture_scene(job *task, const char *name, remote_mark *mark, error *err)
{
    scene *copy = NULL;
    TRY(remote_fetch(task->link, name, task->snapshot, &copy, mark, err));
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
        remote_mark mark;
        TRY(capture_scene(task, name, &mark, err));
        uint64_t version = mark.version;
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

/* True if the mirror holds the light of the scene's latest version, and no tile of any other. */
static bool light_is_latest(const mirror *light, bake_quality quality)
{
    return light->complete && light->held.version == light->scene_version && light->held.quality >= quality;
}

/* Fails if the light will not come unless somebody acts. */
static status outlook_check(const mirror *light, const char *name, bake_quality quality, error *err)
{
    if (light->failure.code != STATUS_OK && light->progress.version == light->scene_version)
        return error_set(err, light->failure.code,
                         "scene \"%s\" cannot be baked, though lumel save writes it without light: %s", name,
                         light->failure.message);
    if (light->goal < quality)
        return error_set(err, STATUS_INVALID,
                         "scene \"%s\" is never refined past its preview; give --quality preview, or set its "
                         "setting quality to final",
                         name);
    if (light->paused && light->complete)
        return error_set(
            err, STATUS_INVALID,
            "scene \"%s\" is paused, and its latest version has no %s light; lumel resume it, or "
            "write it without light with lumel save",
            name, quality_names[quality]);
    return STATUS_OK;
}

static status light_await(job *task, const char *name, bake_quality quality, progress_display *display,
                          error *err)
{
    const mirror *light = follower_mirror(task->stream);
    while (!task->is_cancelled || !*task->is_cancelled) {
        bool updated = false;
        TRY(follower_update(task->stream, task->is_cancelled ? GLANCE_SECONDS : INFINITY, &updated, err));
        if (!updated)
            continue;
        /* Light below the quality is held back, so only catching up shows all that a paused scene has. */
        if (light->paused && !light->complete)
            TRY(follower_catch_up(task->stream, err));
        if (light_is_latest(light, quality))
            return STATUS_OK;
        TRY(outlook_check(light, name, quality, err));
        progress_show(light, display);
    }
    return error_set(err, STATUS_INVALID, "the export was cancelled");
}

status capture_version(job *task, const char *name, bake_quality quality, remote_mark *mark, error *err)
{
    task->stream = follower_create(task->link, name, quality);
    const mirror *light = follower_mirror(task->stream);
    do {
        progress_display display = progress_begin(0);
        status result = light_await(task, name, quality, &display, err);
        progress_end(&display);
        TRY(result);
        TRY(capture_scene(task, name, mark, err));
    } while (mark->version != light->held.version || (mark->identity && mark->identity != light->identity));
    return STATUS_OK;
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
    baked_grid grid = {
        scene_item_retain(held->grid),
        .probes = memory_copy(held->probes.items, held->probes.count * sizeof(bake_probe)),
        .visibility = memory_copy(held->visibility.items, held->probes.count * sizeof(probe_visibility))};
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
