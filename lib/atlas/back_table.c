/* A cavity is a room if a viewpoint stands in it: a lamp, an emitting object or a grid. */
#include "atlas/back_table.h"

#include "atlas/classes.h"
#include "base/parallel.h"
#include "scene/mesh_backs.h"

#include <string.h>

/* A survey is made at the nearest scale that is a power of two to this fraction, so that instances share it.
 */
#define SCALE_STEP 0.5F
/* As a fraction of a cavity's size: a grid that reaches further past it stands around it, and not in it. */
#define GRID_OVERHANG 0.15F
/* In metres: a lamp with a beam stands this far along it, so one that is flush with a ceiling is in the room.
 */
#define LAMP_STANDOFF 0.001F

typedef struct shared_survey {
    content_hash key;
    size_t users;
    back_survey *survey;
    vec3 scale;
    uint32_t founder; /* the slot of the object that it was first wanted for */
} shared_survey;

typedef struct viewpoint {
    vec3 position;
    vec3 reach;     /* half the size of a grid, or zero */
    uint32_t owner; /* the slot of the object that it is the middle of, or SCENE_NO_SLOT */
} viewpoint;

typedef ARRAY(viewpoint) viewpoint_array;

/* The viewpoint of a lamp, a grid or an emitting object, if there is one in that slot. */
static void viewpoint_add(viewpoint_array *list, const scene *snapshot, scene_kind kind, uint32_t slot)
{
    const void *item = snapshot ? scene_at(snapshot, kind, slot) : NULL;
    const scene_light *light = kind == SCENE_LIGHT ? item : NULL;
    const scene_grid *grid = kind == SCENE_GRID ? item : NULL;
    const scene_object *object = kind == SCENE_OBJECT ? item : NULL;
    if (light && light->type != LIGHT_SUN) {
        vec3 ahead = vec3_scale(light->frame.column[2], light->type == LIGHT_POINT ? 0 : -LAMP_STANDOFF);
        ARRAY_PUSH(*list, (viewpoint){vec3_add(light->position, ahead), .owner = SCENE_NO_SLOT});
    }
    if (grid)
        ARRAY_PUSH(*list, (viewpoint){grid->position, vec3_scale(grid->size, 0.5F), SCENE_NO_SLOT});
    if (object) {
        const scene_mesh *mesh = scene_find(snapshot, SCENE_MESH, object->mesh);
        ARRAY_PUSH(*list,
                   (viewpoint){affine_point(&object->transform, box_centre(mesh->bounds)), .owner = slot});
    }
}

static viewpoint_array viewpoints_list(const back_table *table, const scene *snapshot)
{
    viewpoint_array all = {0};
    for (size_t i = 0; i < table->emitters.count; i++)
        viewpoint_add(&all, snapshot, SCENE_OBJECT, table->emitters.items[i]);
    for (scene_kind kind = SCENE_LIGHT; kind <= SCENE_GRID; kind++)
        for (uint32_t slot = 0; slot < scene_slot_count(snapshot, kind); slot++)
            viewpoint_add(&all, snapshot, kind, slot);
    return all;
}

/* Adds the lamps or the grids that differ between two versions, both as they were and as they are. */
static void viewpoints_add_changed(viewpoint_array *list, const scene *before, const scene *now,
                                   scene_kind kind)
{
    if (!before || scene_shares(before, now, kind))
        return;
    for (uint32_t slot = 0; slot < MAX(scene_slot_count(before, kind), scene_slot_count(now, kind)); slot++) {
        if (scene_at(before, kind, slot) != scene_at(now, kind, slot)) {
            viewpoint_add(list, before, kind, slot);
            viewpoint_add(list, now, kind, slot);
        }
    }
}

static bool box_holds(box outer, box inner)
{
    box both = box_union(outer, inner);
    return vec3_equal(both.low, outer.low) && vec3_equal(both.high, outer.high);
}

static void rooms_insert(index_array *rooms, uint32_t cavity)
{
    size_t place = 0;
    while (place < rooms->count && rooms->items[place] < cavity)
        place++;
    if (place < rooms->count && rooms->items[place] == cavity)
        return;
    ARRAY_PUSH(*rooms, cavity);
    memmove(rooms->items + place + 1, rooms->items + place, (rooms->count - 1 - place) * sizeof cavity);
    rooms->items[place] = cavity;
}

/* Returns the cavities of the object in a slot that any of the viewpoints stands in. */
static index_array rooms_find(const back_table *table, const scene *snapshot, uint32_t slot,
                              const viewpoint_array *viewpoints)
{
    index_array rooms = {0};
    const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
    back_survey *survey = table->slots.items[slot].source->survey;
    affine to_mesh;
    if (viewpoints->count == 0 || !affine_invert(&object->transform, &to_mesh))
        return rooms;
    for (const viewpoint *at = viewpoints->items; at < viewpoints->items + viewpoints->count; at++) {
        uint32_t cavity = at->owner == slot
                              ? SURFACE_NONE
                              : back_survey_cavity_at(survey, affine_point(&to_mesh, at->position));
        if (cavity == SURFACE_NONE)
            continue;
        box bounds = affine_box(&object->transform, back_survey_cavity_bounds(survey, cavity));
        if (box_holds(box_grow(bounds, GRID_OVERHANG * vec3_largest(box_size(bounds))),
                      (box){vec3_subtract(at->position, at->reach), vec3_add(at->position, at->reach)}))
            rooms_insert(&rooms, cavity);
    }
    return rooms;
}

static uint8_t material_sides(const scene_material *material)
{
    if (!material)
        return 0;
    return (material->double_sided ? SIDES_DOUBLE : 0) |
           (material->alpha_mode != ALPHA_OPAQUE || material->transmission > 0 ? SIDES_SEE_THROUGH : 0);
}

static back_survey *survey_make(const scene *snapshot, const scene_object *object, const scene_mesh *mesh,
                                vec3 scale)
{
    uint32_t *slots = mesh_slots(mesh);
    uint8_t *sides = NEW(uint8_t, mesh->triangle_count);
    for (size_t i = 0; i < mesh->triangle_count; i++)
        sides[i] = i > 0 && slots[i] == slots[i - 1]
                       ? sides[i - 1]
                       : material_sides(
                             scene_find(snapshot, SCENE_MATERIAL, scene_object_material(object, slots[i])));
    back_survey *survey = back_survey_create(mesh, scale, sides);
    free(sides);
    free(slots);
    return survey;
}

typedef struct surveying {
    const scene *snapshot;
    shared_survey **sources;
} surveying;

static void source_survey(void *context, size_t index)
{
    const surveying *work = context;
    shared_survey *source = work->sources[index];
    const scene_object *object = scene_at(work->snapshot, SCENE_OBJECT, source->founder);
    source->survey = survey_make(work->snapshot, object, scene_find(work->snapshot, SCENE_MESH, object->mesh),
                                 source->scale);
}

/* Returns an entry for an object, without rooms or backs. A survey that is new is only listed as wanted. */
static object_backs object_read(back_table *table, const scene *snapshot, uint32_t object_slot)
{
    const scene_object *object = scene_at(snapshot, SCENE_OBJECT, object_slot);
    const scene_mesh *mesh = scene_find(snapshot, SCENE_MESH, object->mesh);
    object_backs entry = {0};
    byte_array recipe = {0};
    bool is_double_sided = false;
    size_t part_count = mesh->parts ? mesh->parts->size / sizeof(mesh_part) : 0;
    for (size_t i = 0; i <= part_count; i++) {
        uint32_t slot = i < part_count ? ((const mesh_part *)mesh->parts->data)[i].slot : 0;
        const scene_material *material =
            scene_find(snapshot, SCENE_MATERIAL, scene_object_material(object, slot));
        ARRAY_PUSH(recipe, material_sides(material));
        is_double_sided |= material && material->double_sided;
        entry.emits |= material && vec3_largest(material->emission) > 0;
    }
    if (is_double_sided) {
        vec3 scale = class_scale_of(object);
        for (int axis = 0; axis < 3; axis++)
            scale.axis[axis] = exp2f(roundf(log2f(scale.axis[axis]) / SCALE_STEP) * SCALE_STEP);
        byte_array_append(&recipe, &scale, sizeof scale);
        content_hash key = content_hash_join(mesh->hash, content_hash_of(recipe.items, recipe.count));
        entry.source = hash_map_get(&table->surveys, key);
        if (!entry.source) {
            entry.source = hash_map_insert(&table->surveys, key)->pointer = NEW(shared_survey, 1);
            *entry.source = (shared_survey){.key = key, .scale = scale, .founder = object_slot};
            ARRAY_PUSH(table->wanted, entry.source);
        }
        entry.source->users++;
    }
    ARRAY_FREE(recipe);
    return entry;
}

static void survey_release(back_table *table, shared_survey *source)
{
    if (!source || --source->users > 0)
        return;
    hash_map_remove(&table->surveys, source->key);
    back_survey_destroy(source->survey);
    free(source);
}

/* Takes over the rooms. */
static void object_set_rooms(back_table *table, object_backs *entry, index_array rooms, bool is_new_survey)
{
    bool are_same =
        rooms.count == entry->rooms.count &&
        (rooms.count == 0 || memcmp(rooms.items, entry->rooms.items, rooms.count * sizeof(uint32_t)) == 0);
    ARRAY_FREE(entry->rooms);
    entry->rooms = rooms;
    if (are_same && !is_new_survey)
        return;
    blob *backs = entry->source ? back_survey_backs(entry->source->survey, &rooms) : NULL;
    table->edition += !blob_equal(backs, entry->backs);
    blob_release(entry->backs);
    entry->backs = backs;
}

enum {
    OBJECT_MOVED = 1,
    OBJECT_SURVEYED = 2,
    OBJECT_SWITCHED = 4, /* it has begun or ceased to emit */
};

/* Reads the object in a slot again if it may have changed. Returns OBJECT_ flags, and adds the object to
 * `changed` if it is or was a viewpoint. */
static uint8_t object_follow(back_table *table, const scene *snapshot, uint32_t slot, bool shares_parts,
                             viewpoint_array *changed)
{
    const scene_object *was = table->snapshot ? scene_at(table->snapshot, SCENE_OBJECT, slot) : NULL;
    const scene_object *now = scene_at(snapshot, SCENE_OBJECT, slot);
    if (was == now && (shares_parts || !now))
        return 0;
    object_backs *entry = &table->slots.items[slot];
    object_backs read = now ? object_read(table, snapshot, slot) : (object_backs){0};
    bool is_moved = was != now || !scene_shares(table->snapshot, snapshot, SCENE_MESH);
    if (entry->emits && (is_moved || !read.emits))
        viewpoint_add(changed, table->snapshot, SCENE_OBJECT, slot);
    if (read.emits && (is_moved || !entry->emits))
        viewpoint_add(changed, snapshot, SCENE_OBJECT, slot);
    uint8_t flags = (was != now ? OBJECT_MOVED : 0) | (read.source != entry->source ? OBJECT_SURVEYED : 0) |
                    (read.emits != entry->emits ? OBJECT_SWITCHED : 0);
    survey_release(table, entry->source);
    entry->source = read.source, entry->emits = read.emits;
    return flags;
}

static bool object_holds_any(const back_table *table, const scene *snapshot, uint32_t slot,
                             const viewpoint_array *viewpoints)
{
    index_array rooms = rooms_find(table, snapshot, slot, viewpoints);
    free(rooms.items);
    return rooms.count > 0;
}

typedef struct changed_object {
    uint32_t slot;
    uint8_t flags; /* OBJECT_ */
} changed_object;

typedef ARRAY(changed_object) changed_objects;

/* Returns the objects that have changed, and adds to the viewpoints that have. */
static changed_objects objects_follow(back_table *table, const scene *snapshot, viewpoint_array *viewpoints)
{
    const scene *before = table->snapshot;
    bool shares_parts = before && scene_shares(before, snapshot, SCENE_MESH) &&
                        scene_shares(before, snapshot, SCENE_MATERIAL);
    changed_objects objects = {0};
    uint8_t all_flags = 0;
    for (uint32_t slot = 0; slot < table->slots.count; slot++) {
        if (shares_parts && (slot = scene_next_change(before, snapshot, SCENE_OBJECT, slot)) == SCENE_NO_SLOT)
            break;
        uint8_t flags = object_follow(table, snapshot, slot, shares_parts, viewpoints);
        if (flags)
            ARRAY_PUSH(objects, (changed_object){slot, flags});
        all_flags |= flags;
    }
    parallel_run(table->wanted.count, source_survey, &(surveying){snapshot, table->wanted.items});
    ARRAY_FREE(table->wanted);

    if (all_flags & OBJECT_SWITCHED) {
        table->emitters.count = 0;
        for (uint32_t slot = 0; slot < table->slots.count; slot++)
            if (table->slots.items[slot].emits)
                ARRAY_PUSH(table->emitters, slot);
    }
    return objects;
}

/* Adds the other objects that a changed viewpoint has entered or left. */
static void objects_add_visited(changed_objects *objects, const back_table *table, const scene *snapshot,
                                const viewpoint_array *viewpoints)
{
    size_t listed = objects->count;
    for (uint32_t slot = 0, next = 0; slot < table->slots.count && viewpoints->count && table->surveys.count;
         slot++) {
        if (next < listed && objects->items[next].slot == slot)
            next++;
        else if (table->slots.items[slot].source && object_holds_any(table, snapshot, slot, viewpoints))
            ARRAY_PUSH(*objects, (changed_object){slot, 0});
    }
}

void back_table_update(back_table *table, const scene *snapshot)
{
    const scene *before = table->snapshot;
    ARRAY_RESIZE(table->slots, MAX(table->slots.count, scene_slot_count(snapshot, SCENE_OBJECT)));
    viewpoint_array changed = {0};
    changed_objects objects = objects_follow(table, snapshot, &changed);
    viewpoints_add_changed(&changed, before, snapshot, SCENE_LIGHT);
    viewpoints_add_changed(&changed, before, snapshot, SCENE_GRID);
    objects_add_visited(&objects, table, snapshot, &changed);

    viewpoint_array all = {0};
    bool is_listed = false;
    for (size_t i = 0; i < objects.count; i++) {
        uint32_t slot = objects.items[i].slot;
        object_backs *entry = &table->slots.items[slot];
        if (entry->source && !is_listed)
            all = viewpoints_list(table, snapshot), is_listed = true;
        object_set_rooms(table, entry,
                         entry->source ? rooms_find(table, snapshot, slot, &all) : (index_array){0},
                         objects.items[i].flags & OBJECT_SURVEYED);
    }
    ARRAY_FREE(all);
    ARRAY_FREE(changed);
    ARRAY_FREE(objects);
    table->snapshot = scene_retain(snapshot);
    scene_release(before);
}

void back_table_free(back_table *table)
{
    for (object_backs *entry = table->slots.items; entry < table->slots.items + table->slots.count; entry++) {
        survey_release(table, entry->source);
        ARRAY_FREE(entry->rooms);
        blob_release(entry->backs);
    }
    ARRAY_FREE(table->slots);
    ARRAY_FREE(table->emitters);
    hash_map_free(&table->surveys);
    scene_release(table->snapshot);
}
