#include "bake/level.h"
#include "bake/seed.h"

/* A ray starts this share of an instance's coordinates off its surface, and beyond its triangles' slack. */
#define EPSILON_SHARE 2e-6F
/* In texels: how far a sample may stand from its seat. */
#define SAMPLE_STRAY 3.0F
/* An axis that is squashed below this share of its shape's is treated as flat. */
#define FLAT_AXIS 0.01F

static const buffer_name TEXEL_BUFFERS[] = {BUFFER_TEXELS, BUFFER_STEPS, BUFFER_FINISHES, BUFFER_BINDINGS};

void instances_start(level *world)
{
    store_add(&world->memory, BUFFER_GROUPS, 1, &(group_record){0});
    ARRAY_PUSH(world->instances.group_owners, NONE);
    workspace_zero(world->memory.space, BUFFER_INSTANCES, 0, 1);
}

static shape *shape_obtain(level *world, const scene_object *object, const layout_unwrap *unwrap)
{
    shape *form = hash_map_get(&world->instances.shapes, unwrap->key);
    if (!form) {
        form = shape_create(&world->memory, scene_find(world->scene, SCENE_MESH, object->mesh), unwrap);
        hash_map_insert(&world->instances.shapes, unwrap->key)->pointer = form;
    }
    form->users++;
    return form;
}

static void instance_vacate(level *world, instance *item)
{
    instance_table *table = &world->instances;
    table->blocks_moved |= item->form != NULL;
    sheets_forget(world, item->blocks);
    for (uint32_t i = item->blocks.first; i < range_end(item->blocks); i++)
        table->blocks.items[i] = (block_state){.instance = NONE};
    for (uint32_t i = item->groups.first; i < range_end(item->groups); i++)
        table->group_owners.items[i] = NONE;
    workspace_zero(world->memory.space, BUFFER_GROUPS, item->groups.first, item->groups.count);
    store_return(&world->memory, BUFFER_BLOCKS, &item->blocks);
    store_return(&world->memory, BUFFER_GROUPS, &item->groups);
    store_return(&world->memory, BUFFER_SLOTS, &item->slots);
    if (item->form && --item->form->users == 0) {
        hash_map_remove(&table->shapes, item->form->key);
        shape_destroy(&world->memory, item->form);
    }
    *item = (instance){0};
}

static void instance_settle(level *world, uint32_t slot, shape *form, size_t block_count, size_t group_count)
{
    instance_table *table = &world->instances;
    instance *item = &table->slots.items[slot];
    item->form = form;
    table->blocks_moved = true;
    item->slots = store_take(&world->memory, BUFFER_SLOTS, form->slot_count);

    block_record *blocks = NEW(block_record, block_count);
    for (size_t i = 0; i < block_count; i++)
        blocks[i] = form->blocks.items[i].record, blocks[i].instance = slot;
    item->blocks = store_add(&world->memory, BUFFER_BLOCKS, block_count, blocks);
    free(blocks);
    if (table->blocks.count < range_end(item->blocks))
        ARRAY_RESIZE(table->blocks, range_end(item->blocks));
    for (size_t i = 0; i < block_count; i++) {
        table->blocks.items[item->blocks.first + i] =
            (block_state){.instance = slot, .texel_count = form->blocks.items[i].seat_count};
        item->texel_count += form->blocks.items[i].seat_count;
    }

    group_record *groups = NEW(group_record, group_count);
    for (size_t i = 0; i < group_count; i++)
        groups[i] = (group_record){.instance = slot, .is_in_use = true};
    item->groups = store_add(&world->memory, BUFFER_GROUPS, group_count, groups);
    free(groups);
    if (table->group_owners.count < range_end(item->groups))
        ARRAY_RESIZE(table->group_owners, range_end(item->groups));
    for (uint32_t i = item->groups.first; i < range_end(item->groups); i++)
        table->group_owners.items[i] = slot;
}

/* From a shape's space to the device's. */
static affine placement_of(const level *world, const scene_object *object, const shape *form)
{
    const affine *given = &object->transform;
    vec3 centre = box_centre(form->mesh->bounds);
    affine placement;
    for (int axis = 0; axis < 3; axis++) {
        placement.column[axis] = given->column[axis];
        for (int row = 0; row < 3; row++)
            placement.column[axis].axis[row] /= form->scale.axis[axis];
        double shift = (double)given->translation.axis[axis] - world->origin.axis[axis];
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

static uint32_t original_of(const level *world, const scene_object *object)
{
    uint32_t slot = NONE;
    for (size_t hops = 0; object && object->lod_of && hops < world->instances.slots.count; hops++) {
        slot = scene_slot_of(world->scene, SCENE_OBJECT, object->lod_of);
        object = scene_at(world->scene, SCENE_OBJECT, slot);
    }
    return slot;
}

static void record_fill(level *world, instance *item, const scene_object *object)
{
    shape *form = item->form;
    instance_record *record = &item->record;
    record->to_world = placement_of(world, object, form);
    item->casts = object->casts;
    if (!affine_invert(&record->to_world, &record->to_local))
        record->to_local = affine_identity(), item->casts = false;
    box bounds = affine_box(&record->to_world, form->bounds);
    record->epsilon = EPSILON_SHARE * MAX(vec3_largest(bounds.low), vec3_largest(bounds.high)) +
                      TRIANGLE_SLACK * form->longest_edge;
    item->bounds = box_grow(bounds, 2 * record->epsilon);

    record->flags = (item->surface.flags & MATERIAL_SEE_THROUGH ? INSTANCE_SEE_THROUGH : 0) |
                    (item->surface.flags & MATERIAL_DOUBLE_SIDED ? INSTANCE_TWO_SIDED : 0);
    record->stands_for = original_of(world, object);
    record->first_triangle = form->triangles.first;
    record->first_paint =
        item->surface.has_texture || form->mesh->colors ? shape_paint(&world->memory, form) : NONE;
    record->first_slot = item->slots.first;
    record->first_seat = form->seats.first;
    record->first_block = item->blocks.count ? item->blocks.first : NONE;
    record->first_site = form->sites.first;
    record->first_patch = item->groups.first * LANES;
    record->site_count = form->sites.count;
    record->texel_size = form->texel_size;
    record->patch_size = form->patch_size;
    record->seed = seed_of(&object->item);
}

void instance_send(level *world, uint32_t slot)
{
    instance *item = &world->instances.slots.items[slot];
    word *slots = NEW(word, item->slots.count);
    for (uint32_t i = 0; i < item->slots.count; i++)
        slots[i] = materials_index(world, item->object, i);
    content_hash sent = content_hash_join(content_hash_of(slots, item->slots.count * sizeof *slots),
                                          content_hash_of(&item->record, sizeof item->record));
    if (!content_hash_equal(sent, item->sent)) {
        workspace_write(world->memory.space, BUFFER_SLOTS, item->slots.first, item->slots.count, slots);
        workspace_write(world->memory.space, BUFFER_INSTANCES, slot, 1, &item->record);
    }
    item->sent = sent;
    free(slots);
}

/* Notes that other objects' rays may have met this one, or may meet it now. */
static void presence_note(level *world, const instance *item)
{
    if (item->form && item->casts && item->record.stands_for == NONE)
        ARRAY_PUSH(world->change.boxes, item->bounds);
    world->instances.emitters_changed |= (item->surface.flags & MATERIAL_EMITS) != 0;
}

/* Patches that have only moved start the solve from the light that they had, and their texels stay bound to
 * them. */
static void instance_restart(level *world, const instance *item, bool has_only_moved)
{
    word flags = JOB_WHOLE | (has_only_moved ? 0 : JOB_DROP);
    for (uint32_t i = 0; i < item->blocks.count; i++) {
        block_state *block = &world->instances.blocks.items[item->blocks.first + i];
        job_set_add(&world->change.surveyed, item->blocks.first + i, flags);
        if (!block->texel_count)
            continue;
        box bounds = affine_box(&item->record.to_world, item->form->blocks.items[i].bounds);
        block->centre = box_centre(bounds);
        block->radius = vec3_largest(box_size(bounds)) / 2 + SAMPLE_STRAY * item->form->texel_size;
    }
    for (uint32_t group = item->groups.first; group < range_end(item->groups); group++)
        job_set_add(&world->change.groups, group, flags);
}

static bool placements_agree(const instance *a, const instance *b)
{
    const affine *first = &a->record.to_world, *second = &b->record.to_world;
    for (int axis = 0; axis < 3; axis++)
        if (!vec3_equal(first->column[axis], second->column[axis]))
            return false;
    return vec3_equal(first->translation, second->translation) && a->casts == b->casts &&
           a->record.stands_for == b->record.stands_for && a->record.seed == b->record.seed &&
           content_hash_equal(a->surface.cover, b->surface.cover);
}

/* Yields whether the instance has to be traced anew. */
static bool instance_update(level *world, uint32_t slot, const scene_object *object,
                            const layout_unwrap *unwrap)
{
    instance *item = &world->instances.slots.items[slot], before = *item;
    shape *form = shape_obtain(world, object, unwrap);
    look surface = materials_look(world, object, form->slot_count);
    size_t block_count = object->lightmapped ? form->blocks.count : 0;
    size_t group_count = (size_t)form->sites.count / LANES * (surface.flags & MATERIAL_DOUBLE_SIDED ? 2 : 1);
    bool stays = form == item->form && block_count == item->blocks.count && group_count == item->groups.count;
    if (stays) {
        form->users--;
    } else {
        instance_vacate(world, item);
        instance_settle(world, slot, form, block_count, group_count);
        item->record.first_emitter = NONE;
    }
    item->object = object;
    item->surface = surface;
    record_fill(world, item, object);
    instance_send(world, slot);

    if (!stays || world->change.is_fresh || !placements_agree(&before, item)) {
        presence_note(world, &before);
        presence_note(world, item);
        instance_restart(world, item, stays && !world->change.is_fresh);
        return true;
    }
    if (!content_hash_equal(before.surface.paint, surface.paint))
        for (uint32_t group = item->groups.first; group < range_end(item->groups); group++)
            job_set_add(&world->change.groups, group, JOB_PAINT);
    if (!content_hash_equal(before.surface.glow, surface.glow)) {
        world->instances.emitters_changed = true;
        /* Links remember whether they met an emitter. */
        if ((before.surface.flags ^ surface.flags) & MATERIAL_EMITS || form->slot_count > 1)
            presence_note(world, item);
    }
    return false;
}

static void buffers_reserve(level *world)
{
    workspace *space = world->memory.space;
    size_t texels = world->instances.blocks.count * LANES,
           patches = world->instances.group_owners.count * LANES;
    for (size_t i = 0; i < COUNT_OF(TEXEL_BUFFERS); i++)
        workspace_reserve(space, TEXEL_BUFFERS[i], texels);
    workspace_reserve(space, BUFFER_EXTRAS, world->frame.has_extras ? texels : 0);
    workspace_reserve(space, BUFFER_PATCHES, patches);
    workspace_reserve(space, BUFFER_OUTLOOKS, patches);
    workspace_reserve(space, BUFFER_LINKS, patches * PATCH_LINKS);
    workspace_reserve(space, BUFFER_LINK_LENGTHS, patches * PATCH_LINKS);
}

void instances_update(level *world, bool all, bool layout_changed)
{
    instance_table *table = &world->instances;
    if (table->slots.count < world->layout->objects.count)
        ARRAY_RESIZE(table->slots, world->layout->objects.count);
    index_array moved = {0};
    for (uint32_t slot = 0; slot < table->slots.count; slot++) {
        instance *item = &table->slots.items[slot];
        const scene_object *object = scene_at(world->scene, SCENE_OBJECT, slot);
        const layout_object *placed =
            slot < world->layout->objects.count ? world->layout->objects.items[slot] : NULL;
        if (!placed && item->form) {
            ARRAY_PUSH(moved, slot);
            presence_note(world, item);
            instance_vacate(world, item);
        } else if (placed &&
                   (all || object != item->object || item->record.stands_for != NONE ||
                    (layout_changed && !content_hash_equal(item->form->key, placed->unwrap->key)))) {
            if (instance_update(world, slot, object, placed->unwrap))
                ARRAY_PUSH(moved, slot);
        }
    }
    portals_update(world, &moved);
    ARRAY_FREE(moved);
    buffers_reserve(world);
}

void instances_free(level *world)
{
    instance_table *table = &world->instances;
    for (size_t slot = table->slots.count; slot > 0; slot--)
        instance_vacate(world, &table->slots.items[slot - 1]);
    ARRAY_FREE(table->slots);
    ARRAY_FREE(table->blocks);
    ARRAY_FREE(table->group_owners);
    hash_map_free(&table->shapes);
}

void instances_add_blocks(const level *world, job_set *set, word flags)
{
    for (uint32_t i = 0; i < world->instances.blocks.count; i++)
        if (world->instances.blocks.items[i].texel_count)
            job_set_add(set, i, flags);
}

void instances_find_blocks(const level *world, block_filter *accepts, const void *context, job_set *set)
{
    const instance_table *table = &world->instances;
    for (const instance *item = table->slots.items; item < table->slots.items + table->slots.count; item++) {
        float texel_size = item->record.texel_size;
        if (!item->blocks.count ||
            !accepts(context, box_grow(item->bounds, SAMPLE_STRAY * texel_size), texel_size))
            continue;
        for (uint32_t i = item->blocks.first; i < range_end(item->blocks); i++)
            if (table->blocks.items[i].texel_count && !job_set_has(set, i) &&
                accepts(context, block_bounds(&table->blocks.items[i]), texel_size))
                job_set_add(set, i, 0);
    }
}
