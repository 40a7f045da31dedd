#include "bake/scene/instances.h"

#include "bake/scene/device_scene.h"
#include "bake/scene/near_threshold.h"
#include "bake/scene/patch_groups.h"
#include "bake/scene/seed.h"
#include "bake/scene/shape_draft.h"
#include "bake/scene/triangles.h"
#include "base/parallel.h"

/* A search through a large instance tests its blocks in runs of this many first. */
#define RUN_BLOCKS 16
/* A ray starts this fraction of an instance's largest coordinate off its surface, which covers a float's
 * rounding, and beyond its triangles' slack. */
#define EPSILON_SHARE 2e-6F
/* In texels: how far a texel may be sampled from its sample point, after crossing a seam or leaving a solid.
 */
#define SAMPLE_STRAY 3.0F
/* An axis that is squashed below this fraction of its shape's is treated as flat. */
#define FLAT_AXIS 0.01F
/* Up to about this many blocks give the scene's brightness well enough, whatever its size. */
#define MOST_METERED_BLOCKS 2048
/* New shapes are built in waves, with this many triangles for each thread. That bounds the memory of the
 * drafts. */
#define WAVE_TRIANGLES 131072
/* So many texels weigh as much as a triangle in a draft. */
#define TEXELS_A_TRIANGLE 6

/* What the functions of an update work on. */
typedef struct instance_update {
    instance_table *table;
    const device_scene *resident;
    scene_change *change;
    index_array slots; /* those to follow */
    /* The wave of new shapes, in the order in which those slots need them. */
    index_array founders; /* the first slot that needs each */
    shape_draft *drafts;
    size_t sent;
    index_array arrivals;       /* the instances that have no patches yet */
    index_array thinned_groups; /* the shared groups that have lost an instance */
} instance_update;

void instances_init(instance_table *table, allocator *memory)
{
    patch_groups_init(table, memory);
    workspace_zero(memory->space, BUFFER_INSTANCES, 0, 1);
}

static bool needs_attributes(const shape *geometry, const material_hashes *surface)
{
    return surface->has_texture || geometry->mesh->colors;
}

static shape_draft draft_of(const device_scene *resident, uint32_t slot)
{
    const scene_object *object = scene_at(resident->snapshot, SCENE_OBJECT, slot);
    shape_draft draft = shape_draft_make(scene_find(resident->snapshot, SCENE_MESH, object->mesh),
                                         resident->layout->objects.items[slot]);
    material_hashes surface =
        materials_of_object(&resident->materials, resident->snapshot, object, draft.geometry->slot_count);
    if (needs_attributes(draft.geometry, &surface))
        draft.attributes = triangles_attributes(draft.geometry->faces);
    return draft;
}

/* The wave lacks a shape that was still on the device when the wave was planned. */
static shape *shape_obtain(instance_update *update, uint32_t slot, const layout_object *placed)
{
    shape *geometry = hash_map_get(&update->table->shapes, placed->unwrap->key);
    if (!geometry) {
        bool is_drafted =
            update->sent < update->founders.count && update->founders.items[update->sent] == slot;
        shape_draft draft = is_drafted ? update->drafts[update->sent++] : draft_of(update->resident, slot);
        geometry = shape_draft_send(&draft, update->resident->memory);
        hash_map_insert(&update->table->shapes, placed->unwrap->key)->pointer = geometry;
    }
    geometry->users++;
    return geometry;
}

static void instance_release(instance_table *table, allocator *memory, instance *item)
{
    for (uint32_t i = item->blocks.first; i < range_end(item->blocks); i++)
        table->blocks.items[i] = (scene_block){.instance = NONE};

    allocator_return(memory, BUFFER_BLOCKS, &item->blocks);
    allocator_return(memory, BUFFER_MATERIAL_SLOTS, &item->slots);
    if (item->geometry && --item->geometry->users == 0) {
        hash_map_remove(&table->shapes, item->geometry->key);
        shape_destroy(memory, item->geometry);
    }
    *item = (instance){0};
}

static void instance_remove(instance_update *update, uint32_t slot)
{
    instance *item = &update->table->slots.items[slot];
    if (!item->geometry)
        return;
    update->change->blocks_moved = true;
    ARRAY_PUSH(update->change->freed, (freed_blocks){slot, item->blocks});
    uint32_t group = patch_groups_return(update->table, update->resident->memory, slot);
    if (group != NONE)
        ARRAY_PUSH(update->thinned_groups, group);
    instance_release(update->table, update->resident->memory, item);
}

static void instance_allocate(instance_table *table, const device_scene *resident, uint32_t slot,
                              shape *geometry, size_t block_count)
{
    instance *item = &table->slots.items[slot];
    item->geometry = geometry;
    item->slots = allocator_take(resident->memory, BUFFER_MATERIAL_SLOTS, geometry->slot_count);

    block_record *blocks = NEW(block_record, block_count);
    for (size_t i = 0; i < block_count; i++)
        blocks[i] = geometry->blocks.items[i].record, blocks[i].instance = slot;
    item->blocks = allocator_add(resident->memory, BUFFER_BLOCKS, block_count, blocks);
    free(blocks);
    if (table->blocks.count < range_end(item->blocks))
        ARRAY_RESIZE(table->blocks, range_end(item->blocks));
    for (size_t i = 0; i < block_count; i++) {
        table->blocks.items[item->blocks.first + i] =
            (scene_block){.texel_size = geometry->blocks.items[i].record.texel_size,
                          .instance = slot,
                          .texel_count = geometry->blocks.items[i].point_count};
        item->texel_count += geometry->blocks.items[i].point_count;
    }
}

/* Returns the transform from a shape's space to the device's. */
static affine placement_of(const device_scene *resident, const scene_object *object, const shape *geometry)
{
    const affine *given = &object->transform;
    vec3 centre = box_centre(geometry->mesh->bounds);
    affine placement;
    for (int axis = 0; axis < 3; axis++) {
        placement.column[axis] = given->column[axis];
        for (int row = 0; row < 3; row++)
            placement.column[axis].axis[row] /= geometry->scale.axis[axis];
        double shift = (double)given->translation.axis[axis] - resident->origin.axis[axis];
        for (int column = 0; column < 3; column++)
            shift += (double)given->column[column].axis[axis] * centre.axis[column];
        placement.translation.axis[axis] = (float)shift;
    }
    /* The shape is already next to flat along such an axis, and the tracer needs an inverse. */
    for (int axis = 0; axis < 3; axis++)
        if (vec3_length(placement.column[axis]) < FLAT_AXIS)
            placement.column[axis] = vec3_normalize(
                vec3_cross(placement.column[(axis + 1) % 3], placement.column[(axis + 2) % 3]));
    return placement;
}

/* Returns the object that this one is a lower detail of, at the end of any chain; or NONE. */
static uint32_t original_of(const device_scene *resident, const scene_object *object)
{
    uint32_t slot = NONE;
    for (size_t hops = 0; object && object->lod_of && hops < resident->instances.slots.count; hops++) {
        slot = scene_slot_of(resident->snapshot, SCENE_OBJECT, object->lod_of);
        object = scene_at(resident->snapshot, SCENE_OBJECT, slot);
    }
    return slot;
}

/* A back that has no texels still reflects, and so needs patches. */
static bool needs_back_patches(const shape *geometry, word material_flags)
{
    return (material_flags & MATERIAL_DOUBLE_SIDED) &&
           geometry->faces->triangle_count < 2 * (size_t)geometry->mesh->triangle_count;
}

static void record_fill(const device_scene *resident, instance *item, const scene_object *object)
{
    shape *geometry = item->geometry;
    instance_record *record = &item->record;
    record->to_world = placement_of(resident, object, geometry);
    item->casts = object->casts;
    if (!affine_invert(&record->to_world, &record->to_local))
        record->to_local = affine_identity(), item->casts = false;
    box bounds = affine_box(&record->to_world, geometry->bounds);
    record->epsilon = EPSILON_SHARE * MAX(vec3_largest(bounds.low), vec3_largest(bounds.high)) +
                      TRIANGLE_SLACK * geometry->longest_edge;
    item->bounds = box_grow(bounds, 2 * record->epsilon);

    record->lod_of = original_of(resident, object);
    record->flags = (!item->casts || record->lod_of != NONE ? INSTANCE_UNSEEN : 0) |
                    (item->surface.flags & MATERIAL_SEE_THROUGH ? INSTANCE_SEE_THROUGH : 0) |
                    (item->surface.flags & MATERIAL_TRANSLUCENT ? INSTANCE_TRANSLUCENT : 0) |
                    (geometry->has_cards ? INSTANCE_HAS_CARDS : 0) |
                    (needs_back_patches(geometry, item->surface.flags) ? INSTANCE_TWO_SIDED : 0);
    record->first_triangle = geometry->triangles.first;
    record->first_attribute =
        needs_attributes(geometry, &item->surface) ? shape_attributes(resident->memory, geometry) : NONE;
    record->first_slot = item->slots.first;
    record->first_sample_point = geometry->sample_points.first;
    record->first_block = item->blocks.count ? item->blocks.first : NONE;
    record->block_count = item->blocks.count;
    record->first_mesh_patch = geometry->mesh_patches.first;
    record->patch_size = geometry->patch_size;
    record->texel_size = geometry->texel_size;
    record->seed = seed_of(&object->item);
}

static void instance_send(instance *item, const device_scene *resident, uint32_t slot)
{
    word *slots = NEW(word, item->slots.count);
    for (uint32_t i = 0; i < item->slots.count; i++)
        slots[i] = materials_index(resident->snapshot, item->object, i);
    content_hash sent = content_hash_join(content_hash_of(slots, item->slots.count * sizeof *slots),
                                          content_hash_of(&item->record, sizeof item->record));
    if (!content_hash_equal(sent, item->sent)) {
        workspace_write(resident->memory->space, BUFFER_MATERIAL_SLOTS, item->slots.first, item->slots.count,
                        slots);
        workspace_write(resident->memory->space, BUFFER_INSTANCES, slot, 1, &item->record);
    }
    item->sent = sent;
    free(slots);
}

void instances_set_first_emitter(instance_table *table, const device_scene *resident, uint32_t slot,
                                 word first)
{
    instance *item = &table->slots.items[slot];
    if (item->record.first_emitter != first) {
        item->record.first_emitter = first;
        instance_send(item, resident, slot);
    }
}

/* Notes that other objects' rays may have hit this one, or may hit it now. */
static void presence_note(scene_change *change, const instance *item)
{
    if (item->geometry && item->casts && item->record.lod_of == NONE)
        ARRAY_PUSH(change->boxes, item->bounds);
    change->emitters_changed |= (item->surface.flags & MATERIAL_EMITS) != 0;
}

static void runs_bound(instance_table *table, const instance *item)
{
    ARRAY_RESIZE(table->run_bounds, table->blocks.count / RUN_BLOCKS);
    for (uint32_t first = item->blocks.first; first + RUN_BLOCKS <= range_end(item->blocks);
         first += RUN_BLOCKS) {
        box bounds = box_empty();
        for (uint32_t i = first; i < first + RUN_BLOCKS; i++)
            if (table->blocks.items[i].texel_count)
                bounds = box_union(bounds, block_bounds(&table->blocks.items[i]));
        table->run_bounds.items[first / RUN_BLOCKS] = bounds;
    }
}

static void blocks_place(instance_table *table, const instance *item)
{
    for (uint32_t i = 0; i < item->blocks.count; i++) {
        scene_block *block = &table->blocks.items[item->blocks.first + i];
        if (!block->texel_count)
            continue;
        box bounds = affine_box(&item->record.to_world, item->geometry->blocks.items[i].bounds);
        block->centre = box_centre(bounds);
        block->radius = vec3_largest(box_size(bounds)) / 2 + SAMPLE_STRAY * block->texel_size;
    }
    runs_bound(table, item);
}

static bool placements_agree(const instance *a, const instance *b)
{
    const affine *first = &a->record.to_world, *second = &b->record.to_world;
    for (int axis = 0; axis < 3; axis++)
        if (!vec3_equal(first->column[axis], second->column[axis]))
            return false;
    return vec3_equal(first->translation, second->translation) && a->casts == b->casts &&
           a->record.lod_of == b->record.lod_of && a->record.seed == b->record.seed &&
           content_hash_equal(a->surface.opacity, b->surface.opacity);
}

static void material_changes_note(scene_change *change, uint32_t slot, const instance *item,
                                  const material_hashes *before)
{
    if (!content_hash_equal(before->albedo, item->surface.albedo))
        ARRAY_PUSH(change->instances, (instance_change){slot, INSTANCE_REPAINTED});
    if (content_hash_equal(before->emission, item->surface.emission))
        return;
    change->emitters_changed = true;
    /* A surface that starts or stops emitting counts as new geometry, since links remember whether they hit
     * one. */
    if ((before->flags ^ item->surface.flags) & MATERIAL_EMITS || item->geometry->slot_count > 1)
        presence_note(change, item);
}

/* Returns how many of its shape's blocks are in the pieces that an object has on pages. They come first. */
static size_t lit_blocks(const layout_object *placed)
{
    size_t count = 0;
    for (uint32_t piece = 0; piece < placed->unwrap->piece_count; piece++)
        if (layout_piece_is_lit(placed, piece))
            count +=
                (size_t)placed->unwrap->pieces[piece].width * placed->unwrap->pieces[piece].height / LANES;
    return count;
}

static void instance_follow(instance_update *update, uint32_t slot, const scene_object *object,
                            const layout_object *placed)
{
    const device_scene *resident = update->resident;
    scene_change *change = update->change;
    instance *item = &update->table->slots.items[slot], before = *item;
    shape *geometry = shape_obtain(update, slot, placed);
    material_hashes surface =
        materials_of_object(&resident->materials, resident->snapshot, object, geometry->slot_count);
    size_t block_count = lit_blocks(placed);

    bool stays =
        geometry == item->geometry && block_count == item->blocks.count &&
        needs_back_patches(geometry, surface.flags) == ((item->record.flags & INSTANCE_TWO_SIDED) != 0);
    if (stays) {
        geometry->users--;
    } else {
        instance_remove(update, slot);
        instance_allocate(update->table, resident, slot, geometry, block_count);
        ARRAY_PUSH(update->arrivals, slot);
        change->blocks_moved = true;
        item->record.first_emitter = NONE;
    }
    item->object = object;
    item->surface = surface;
    record_fill(resident, item, object);
    if (stays)
        instance_send(item, resident, slot);
    if (stays && item->record.flags != before.record.flags)
        patch_groups_resend(update->table, resident->memory, slot);

    bool is_new = !stays || change->is_fresh;
    if (!is_new && placements_agree(&before, item)) {
        material_changes_note(change, slot, item, &before.surface);
        return;
    }
    presence_note(change, &before);
    presence_note(change, item);
    blocks_place(update->table, item);
    ARRAY_PUSH(change->instances, (instance_change){slot, is_new ? INSTANCE_NEW : INSTANCE_MOVED});
}

/* A block is metered if a hash of its object and its place there falls under a limit, which is a power of
 * two. */
static void metered_choose(instance_table *table)
{
    size_t count = 0;
    for (size_t block = 0; block < table->blocks.count; block++)
        count += table->blocks.items[block].texel_count > 0;
    uint32_t limit = UINT32_MAX;
    for (; count > MOST_METERED_BLOCKS; count /= 2)
        limit /= 2;
    const uint32_t golden = 0x9e3779b9U;
    table->metered.count = 0;
    for (uint32_t id = 0; id < table->blocks.count; id++) {
        scene_block *block = &table->blocks.items[id];
        const instance *item = block->texel_count ? &table->slots.items[block->instance] : NULL;
        block->is_metered = item && item->record.seed + (id - item->blocks.first) * golden <= limit;
        if (block->is_metered)
            ARRAY_PUSH(table->metered, id);
    }
}

static const layout_object *placement_at(const layout *places, uint32_t slot)
{
    return slot < places->objects.count ? places->objects.items[slot] : NULL;
}

/* Lists the slots whose instances may differ from their objects. */
static void slots_list(instance_update *update, const scene *before)
{
    const device_scene *resident = update->resident;
    if (before && !update->change->layout_changed) {
        EACH_CHANGED_SLOT (slot, before, resident->snapshot, SCENE_OBJECT)
            ARRAY_PUSH(update->slots, slot);
        return;
    }
    for (uint32_t slot = 0; slot < update->table->slots.count; slot++) {
        const instance *item = &update->table->slots.items[slot];
        const layout_object *placed = placement_at(resident->layout, slot);
        if (!before || !placed || scene_at(resident->snapshot, SCENE_OBJECT, slot) != item->object ||
            item->record.lod_of != NONE || !content_hash_equal(item->geometry->key, placed->unwrap->key))
            ARRAY_PUSH(update->slots, slot);
    }
}

static size_t unwrap_weight(const layout_unwrap *unwrap)
{
    size_t texels = 0;
    for (uint32_t piece = 0; piece < unwrap->piece_count; piece++)
        texels += (size_t)unwrap->pieces[piece].width * unwrap->pieces[piece].height;
    return layout_face_count(unwrap) + texels / TEXELS_A_TRIANGLE;
}

/* Finds the new shapes of the listed slots from `first` on, and returns where that wave ends. */
static size_t wave_plan(instance_update *update, size_t first)
{
    hash_map planned = {0};
    size_t end = first, room = 0;
    update->founders.count = update->sent = 0;
    for (; end < update->slots.count; end++) {
        const layout_object *placed = placement_at(update->resident->layout, update->slots.items[end]);
        if (!placed || hash_map_find(&update->table->shapes, placed->unwrap->key) ||
            hash_map_find(&planned, placed->unwrap->key))
            continue;
        size_t weight = unwrap_weight(placed->unwrap);
        if (!planned.count)
            room = MAX(weight, WAVE_TRIANGLES * parallel_width());
        if (weight > room)
            break;
        room -= weight;
        hash_map_insert(&planned, placed->unwrap->key);
        ARRAY_PUSH(update->founders, update->slots.items[end]);
    }
    hash_map_free(&planned);
    return end;
}

static void wave_draft(void *context, size_t index)
{
    const instance_update *update = context;
    update->drafts[index] = draft_of(update->resident, update->founders.items[index]);
}

static void wave_build(instance_update *update)
{
    const device_scene *resident = update->resident;
    if (!update->founders.count)
        return;
    profile_end_lap(resident->profile, "upload_objects");
    update->drafts = memory_resize(update->drafts, update->founders.count, sizeof *update->drafts);
    parallel_run(update->founders.count, wave_draft, update);
    profile_end_lap(resident->profile, "build_shapes");
    /* Later shapes may take the places of old ones. */
    if (update->change->is_fresh)
        shape_drafts_reserve(resident->memory, update->drafts, update->founders.count);
}

static void slot_follow(instance_update *update, uint32_t slot)
{
    const layout_object *placed = placement_at(update->resident->layout, slot);
    if (placed) {
        instance_follow(update, slot, scene_at(update->resident->snapshot, SCENE_OBJECT, slot), placed);
    } else if (slot < update->table->slots.count) {
        presence_note(update->change, &update->table->slots.items[slot]);
        instance_remove(update, slot);
    }
}

/* A group that has lost an instance is placed again, as it is when one of the others moves. */
static void patches_settle(instance_update *update)
{
    instance_table *table = update->table;
    id_queue heirs = {0};
    for (size_t i = 0; i < update->thinned_groups.count; i++)
        if (table->group_owners.items[update->thinned_groups.items[i]] != NONE)
            id_queue_push(&heirs, table->group_owners.items[update->thinned_groups.items[i]]);
    while (id_queue_count(&heirs))
        ARRAY_PUSH(update->change->instances, (instance_change){id_queue_pop(&heirs), INSTANCE_MOVED});
    id_queue_free(&heirs);

    patch_groups_take(table, update->resident->memory, &update->arrivals);
    for (size_t i = 0; i < update->arrivals.count; i++)
        instance_send(&table->slots.items[update->arrivals.items[i]], update->resident,
                      update->arrivals.items[i]);
    ARRAY_FREE(update->arrivals);
    ARRAY_FREE(update->thinned_groups);
}

/* Makes room for all the instances at once, since each growth of a buffer is a call to the driver's
 * allocator. */
static void instances_reserve(const device_scene *resident)
{
    size_t count = resident->layout->objects.count, block_count = 0;
    for (uint32_t slot = 0; slot < count; slot++)
        if (placement_at(resident->layout, slot))
            block_count += lit_blocks(placement_at(resident->layout, slot));
    workspace_reserve(resident->memory->space, BUFFER_INSTANCES, count);
    workspace_reserve(resident->memory->space, BUFFER_MATERIAL_SLOTS, count);
    workspace_reserve(resident->memory->space, BUFFER_BLOCKS, block_count);
}

void instances_update(instance_table *table, const device_scene *resident, const scene *before,
                      scene_change *change)
{
    instance_update update = {.table = table, .resident = resident, .change = change};
    if (table->slots.count < resident->layout->objects.count)
        ARRAY_RESIZE(table->slots, resident->layout->objects.count);
    if (change->is_fresh)
        instances_reserve(resident);
    slots_list(&update, before);
    for (size_t next = 0; next < update.slots.count;) {
        size_t end = wave_plan(&update, next);
        wave_build(&update);
        for (; next < end; next++)
            slot_follow(&update, update.slots.items[next]);
    }
    patches_settle(&update);
    if (change->blocks_moved || change->layout_changed) {
        metered_choose(table);
        near_threshold_pick_blocks(table, &table->lamp_counting);
    }
    free(update.drafts);
    ARRAY_FREE(update.founders);
    ARRAY_FREE(update.slots);
}

void instances_free(instance_table *table, allocator *memory)
{
    for (size_t slot = table->slots.count; slot > 0; slot--)
        instance_release(table, memory, &table->slots.items[slot - 1]);
    ARRAY_FREE(table->slots);
    ARRAY_FREE(table->blocks);
    ARRAY_FREE(table->run_bounds);
    ARRAY_FREE(table->group_owners);
    ARRAY_FREE(table->metered);
    ARRAY_FREE(table->lamp_counting);
    hash_map_free(&table->shapes);
}

void instances_queue_blocks(const instance_table *table, id_queue *queue, uint32_t marks)
{
    for (uint32_t i = 0; i < table->blocks.count; i++)
        if (table->blocks.items[i].texel_count)
            id_queue_mark(queue, i, marks);
}

bool block_search_may_accept(const block_search *search, box bounds, float largest_texel_size)
{
    return search->accepts(search->context, box_grow(bounds, SAMPLE_STRAY * largest_texel_size),
                           largest_texel_size);
}

void instances_search(const block_search *search, uint32_t slot)
{
    const instance *item = &search->table->slots.items[slot];
    if (!item->blocks.count ||
        !block_search_may_accept(search, item->bounds, item->geometry->largest_texel_size))
        return;
    for (uint32_t first = item->blocks.first; first < range_end(item->blocks); first += RUN_BLOCKS) {
        uint32_t end = MIN(first + RUN_BLOCKS, range_end(item->blocks));
        if (end == first + RUN_BLOCKS &&
            !search->accepts(search->context, search->table->run_bounds.items[first / RUN_BLOCKS],
                             item->geometry->largest_texel_size))
            continue;
        for (uint32_t i = first; i < end; i++) {
            const scene_block *block = &search->table->blocks.items[i];
            if (block->texel_count && !id_queue_has(search->found, i) &&
                search->accepts(search->context, block_bounds(block), block->texel_size))
                id_queue_push(search->found, i);
        }
    }
}
