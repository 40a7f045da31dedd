#include "bake/level.h"

#include "bake/emitters.h"
#include "bake/shards.h"

/* The origin moves to the scene's middle once that is this many of the scene's sizes away. */
#define ORIGIN_DRIFT 2.0F
/* On the device, with each texel's share of the patches. */
#define BYTES_A_TEXEL 188
#define BYTES_A_STYLED_TEXEL 5

level *level_create(device *compute)
{
    level *world = NEW(level, 1);
    world->memory = store_create(compute);
    world->run = (runner){.space = world->memory.space, .device = device_describe(compute)};
    world->run.launch = (launch_record){.solve = 1, .sweep = 1};
    images_start(world);
    instances_start(world);
    return world;
}

void level_destroy(level *world)
{
    if (!world)
        return;
    layers_free(world);
    solver_free(&world->solve);
    id_queue_free(&world->reweighed);
    id_queue_free(&world->refine.unjoined);
    ARRAY_FREE(world->refine.batch);
    ARRAY_FREE(world->probe_runs);
    edit_free(&world->change);
    tiles_free(&world->tiles);
    lights_free(&world->lights);
    portals_free(&world->portals);
    instances_free(world);
    materials_free(&world->materials);
    images_free(&world->images);
    store_destroy(&world->memory);
    layout_release(world->layout);
    scene_release(world->scene);
    free(world);
}

status level_admit(const level *world, const scene *snapshot, const layout *places, uint64_t most_texels,
                   error *err)
{
    if (places == world->layout && scene_shares(snapshot, world->scene, SCENE_LIGHT) &&
        scene_shares(snapshot, world->scene, SCENE_MATERIAL))
        return STATUS_OK;
    byte_array styles = {0};
    layers_mark_styles(snapshot, &styles);
    size_t texel_bytes = BYTES_A_TEXEL + (scene_settings_of(snapshot)->outputs ? sizeof(extras_record) : 0);
    for (size_t style = 1; style < styles.count; style++)
        texel_bytes += styles.items[style] ? BYTES_A_STYLED_TEXEL : 0;
    ARRAY_FREE(styles);

    double texels = 0;
    for (size_t slot = 0; slot < places->objects.count; slot++) {
        const layout_object *placed = places->objects.items[slot];
        for (uint32_t i = 0; placed && i < placed->unwrap->piece_count; i++)
            texels += (double)placed->unwrap->pieces[i].width * placed->unwrap->pieces[i].height;
    }
    if (most_texels && texels > (double)most_texels)
        return error_set(
            err, STATUS_LIMIT,
            "the scene's %.0f texels are past the daemon's limit of %.0f; lower the density to %.3g, or "
            "raise max-texels",
            texels, (double)most_texels, 0.9 * places->density * sqrt((double)most_texels / texels));
    double bytes = texels * (double)texel_bytes;
    double room = (double)workspace_room(world->memory.space, (uint64_t)bytes);
    if (bytes <= room)
        return STATUS_OK;
    return error_set(
        err, STATUS_LIMIT,
        "the scene's %.0f texels need %.0f MiB of memory and %s has %.0f; lower the density to %.3g, or "
        "close other scenes",
        texels, bytes / MEBIBYTE, world->run.device->name, room / MEBIBYTE,
        0.9 * places->density * sqrt(room / bytes));
}

static box object_bounds(const level *world, uint32_t slot)
{
    const scene_object *object = scene_at(world->scene, SCENE_OBJECT, slot);
    const scene_mesh *mesh = scene_find(world->scene, SCENE_MESH, object->mesh);
    return affine_box(&object->transform, mesh->bounds);
}

static bool is_near_origin(const level *world, box bounds)
{
    return vec3_largest(vec3_subtract(box_centre(bounds), world->origin)) <=
           ORIGIN_DRIFT * vec3_largest(box_size(bounds));
}

/* It stays as soon as some part of the scene is near it. */
static void origin_choose(level *world)
{
    box bounds = box_empty();
    for (uint32_t slot = 0; slot < world->layout->objects.count; slot++) {
        if (!world->layout->objects.items[slot])
            continue;
        bounds = box_union(bounds, object_bounds(world, slot));
        if (is_near_origin(world, bounds))
            return;
    }
    if (box_is_empty(bounds))
        return;
    world->origin = box_centre(bounds);
    world->change.is_fresh = true;
}

/* The settings that every sample depends on. */
static content_hash regime_hash(const level *world)
{
    const frame_record *frame = &world->frame;
    float regime[] = {
        (float)frame->bounces,     (float)(frame->seed >> 16), (float)(frame->seed & UINT16_MAX),
        (float)frame->has_extras,  frame->albedo_boost,        frame->has_extras ? frame->ao_distance : 0,
        level_reads_probes(world), (float)frame->has_cache};
    return content_hash_of(regime, sizeof regime);
}

static void settings_take(level *world)
{
    const scene_settings *settings = world->settings;
    frame_record *frame = &world->frame;
    bool blends = settings->blend_window > 0;
    bool restarts_average = blends != level_blends(world) || (settings->outputs && !frame->has_extras);
    world->change.is_fresh |= blends != level_blends(world);
    if (blends && restarts_average)
        blend_restart(world);
    frame->blend = blends ? 1 / MAX(settings->blend_window, 1) : 0;
    frame->bounces = settings->bounces;
    frame->seed = settings->seed;
    frame->denoise = settings->denoise && !blends;
    frame->has_extras = settings->outputs != 0;
    frame->has_cache = !settings->full_paths && !blends;
    frame->albedo_boost = settings->albedo_boost;
    frame->ao_distance = settings->ao_distance;

    content_hash regime = regime_hash(world);
    world->change.drops_all = world->change.is_fresh || !content_hash_equal(regime, world->regime);
    world->regime = regime;
}

static bool has_changed(const level *world, const scene *before, scene_kind kind)
{
    return world->change.is_fresh || !scene_shares(world->scene, before, kind);
}

/* In the order in which the parts depend on each other. */
static void parts_update(level *world, const scene *before, bool layout_changed)
{
    if (layout_changed || has_changed(world, before, SCENE_OBJECT))
        origin_choose(world);
    settings_take(world);
    bool images_changed = has_changed(world, before, SCENE_IMAGE);
    bool looks_changed = images_changed || has_changed(world, before, SCENE_MATERIAL);
    if (images_changed)
        images_update(world);
    if (looks_changed)
        materials_update(world);

    bool sources_changed = looks_changed || has_changed(world, before, SCENE_LIGHT);
    world->instances.emitters_changed = world->instances.blocks_moved = false;
    if (sources_changed)
        layers_update(world);
    instances_update(world, looks_changed, layout_changed);
    if (world->instances.emitters_changed)
        emitters_update(world);
    if (sources_changed || world->instances.blocks_moved || world->change.drops_all ||
        has_changed(world, before, SCENE_SETTINGS))
        lights_update(world);
    sky_update(world);
    if (level_is_shard(world))
        shards_divide(world);
    sheets_update(world);
    EACH_LAYER (own, world) {
        layer_select(world, own);
        grids_update(world);
        cache_update(world);
    }
    refiner_update(world);
    tiles_update(world, layout_changed || world->instances.blocks_moved);
}

void level_update(level *world, const scene *snapshot, const layout *places)
{
    const scene *before = world->scene;
    const layout *layout_before = world->layout;
    world->scene = scene_retain(snapshot);
    world->layout = layout_retain(places);
    world->settings = scene_settings_of(snapshot);
    world->frame.edit++;
    world->run.cursor = 0;
    world->solve.phase = SOLVE_IDLE;
    world->blend.idle_passes = 0;
    edit_clear(&world->change);
    world->change.is_fresh = !before;

    parts_update(world, before, places != layout_before);

    edit *change = &world->change;
    if (change->is_fresh)
        change->boxes.count = 0;
    edit_merge_boxes(change);
    workspace_write(world->memory.space, BUFFER_CHANGES, 0, change->boxes.count, change->boxes.items);
    world->frame.change_count = (word)change->boxes.count;
    level_send_frames(world);
    layout_release(layout_before);
    scene_release(before);
}

void level_end_preview(level *world)
{
    world->change.is_previewed = true;
    world->frame.change_count = 0;
    world->tiles.allowance = level_allowance(world);
    EACH_LAYER (own, world) {
        own->drops_all = own->relights_all = false;
        own->group_flags = own->suspect_count = 0;
    }
    level_send_frames(world);
}
