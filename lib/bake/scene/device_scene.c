#include "bake/scene/device_scene.h"

#include "bake/scene/shards.h"

/* The origin moves to the scene's centre once that is this many of the scene's sizes away. */
#define ORIGIN_DRIFT 2.0F

void device_scene_init(device_scene *resident, allocator *memory, bake_profile *profile)
{
    *resident = (device_scene){.memory = memory, .profile = profile, .images = images_create(memory)};
    instances_init(&resident->instances, memory);
}

void device_scene_free(device_scene *resident)
{
    lights_free(&resident->lights);
    emitters_free(&resident->emitters, resident->memory);
    top_level_free(&resident->top_level);
    instances_free(&resident->instances, resident->memory);
    materials_free(&resident->materials);
    images_destroy(resident->images);
    scene_change_free(&resident->change);
    layout_release(resident->layout);
    scene_release(resident->snapshot);
}

static box object_bounds(const scene *snapshot, uint32_t slot)
{
    const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
    const scene_mesh *mesh = scene_find(snapshot, SCENE_MESH, object->mesh);
    return affine_box(&object->transform, mesh->bounds);
}

/* The origin stays where it is if the objects are near it, which the first few of them usually show. */
static void origin_choose(device_scene *resident)
{
    box bounds = box_empty();
    for (uint32_t slot = 0; slot < resident->layout->objects.count; slot++) {
        if (!resident->layout->objects.items[slot])
            continue;
        bounds = box_union(bounds, object_bounds(resident->snapshot, slot));
        if (vec3_largest(vec3_subtract(box_centre(bounds), resident->origin)) <=
            ORIGIN_DRIFT * vec3_largest(box_size(bounds)))
            return;
    }
    if (box_is_empty(bounds))
        return;
    resident->origin = box_centre(bounds);
    resident->change.is_fresh = true;
}

static void settings_take(device_scene *resident)
{
    const scene_settings *settings = resident->settings;
    scene_constants *constants = &resident->constants;
    bool averages = settings->blend_window > 0;
    resident->change.is_fresh |= averages != device_scene_averages(resident);
    resident->reads_probes =
        settings->source == SOURCE_PROBES && scene_item_count(resident->snapshot, SCENE_GRID) > 0;
    constants->average_weight = averages ? 1 / MAX(settings->blend_window, 1) : 0;
    constants->bounces = settings->bounces;
    constants->seed = settings->seed;
    constants->denoises = settings->denoise && !averages;
    constants->uses_cache = !settings->full_paths && !averages;
    constants->albedo_boost = settings->albedo_boost;
    constants->ao_distance = settings->ao_distance;
}

static bool has_changed(const device_scene *resident, const scene *before, scene_kind kind)
{
    return resident->change.is_fresh || !scene_shares(resident->snapshot, before, kind);
}

/* The parts are updated in the order in which they depend on each other. */
static void parts_update(device_scene *resident, const scene *before, source_set_array styles)
{
    scene_change *change = &resident->change;
    bool read_probes = resident->reads_probes;
    if (change->layout_changed || has_changed(resident, before, SCENE_OBJECT))
        origin_choose(resident);
    settings_take(resident);

    bool images_changed = has_changed(resident, before, SCENE_IMAGE);
    bool materials_changed = images_changed || has_changed(resident, before, SCENE_MATERIAL);
    if (images_changed)
        images_update(resident->images, resident->snapshot);
    if (materials_changed)
        materials_update(&resident->materials, resident);
    profile_end_lap(resident->profile, "upload_materials");
    instances_update(&resident->instances, resident, materials_changed ? NULL : before, change);
    top_level_update(&resident->top_level, resident->memory, &resident->instances, change);
    profile_end_lap(resident->profile, "upload_objects");

    for (size_t i = 0; i < styles.count; i++)
        change->emitters_changed |= styles.items[i]->is_new;
    if (change->emitters_changed)
        emitters_update(&resident->emitters, resident, styles);
    if (materials_changed || change->blocks_moved || read_probes != resident->reads_probes ||
        has_changed(resident, before, SCENE_LIGHT) || has_changed(resident, before, SCENE_SETTINGS) ||
        (change->instances.count && lights_need_new_threshold(&resident->lights, resident)))
        lights_update(&resident->lights, resident, styles);
    environment_update(&resident->environment, resident, styles.items[0]);
    profile_end_lap(resident->profile, "upload_lights");
    if (device_scene_is_shard(resident))
        shards_divide(&resident->instances, resident->settings);
}

/* A scene that has never had an object has no patches either, so it may still choose its arena. */
static void arena_follow(device_scene *resident)
{
    scene_constants *constants = &resident->constants;
    if (resident->change.is_fresh || box_is_empty(constants->arena)) {
        constants->arena = box_empty();
        for (uint32_t slot = 0; slot < resident->instances.slots.count; slot++)
            if (device_scene_instance(resident, slot)->geometry)
                constants->arena = box_union(constants->arena, device_scene_instance(resident, slot)->bounds);
    }
    box all = constants->arena;
    for (size_t i = 0; i < resident->change.boxes.count; i++)
        all = box_union(all, resident->change.boxes.items[i]);
    constants->edit_leaves_arena =
        !vec3_equal(all.low, constants->arena.low) || !vec3_equal(all.high, constants->arena.high);
}

static void constants_send(const device_scene *resident, source_set_array styles)
{
    workspace_write(resident->memory->space, BUFFER_SCENE, 0, 1, &resident->constants);
    for (size_t i = 0; i < styles.count; i++)
        source_set_send(styles.items[i]);
}

const scene_change *device_scene_update(device_scene *resident, const scene *snapshot, const layout *places,
                                        source_set_array styles)
{
    const scene *before = resident->snapshot;
    const layout *layout_before = resident->layout;
    resident->snapshot = scene_retain(snapshot);
    resident->layout = layout_retain(places);
    resident->settings = scene_settings_of(snapshot);
    scene_change *change = &resident->change;
    scene_change_clear(change);
    change->is_fresh = !before;
    change->layout_changed = places != layout_before;

    parts_update(resident, before, styles);

    if (change->is_fresh)
        change->boxes.count = 0;
    scene_change_merge_boxes(change);
    arena_follow(resident);
    workspace_write(resident->memory->space, BUFFER_EDIT_BOXES, 0, change->boxes.count, change->boxes.items);
    resident->constants.edit++;
    resident->constants.edit_box_count = (word)change->boxes.count;
    resident->constants.root = resident->top_level.copy.root;
    resident->constants.extent = resident->top_level.extent;
    constants_send(resident, styles);
    layout_release(layout_before);
    scene_release(before);
    return change;
}

void device_scene_end_edit(device_scene *resident, source_set_array styles)
{
    resident->constants.edit_box_count = 0;
    for (size_t i = 0; i < styles.count; i++)
        source_set_end_edit(styles.items[i]);
    constants_send(resident, styles);
}
