#include "bake/scene/patch_groups.h"

/* Those who share a group are relit together, so they share only where there are enough of them to save
 * memory. */
#define FEWEST_SHARERS 64
#define MORTON_BITS 20

typedef struct sharer {
    uint64_t rank; /* on a Z-order curve */
    uint32_t slot;
} sharer;

typedef ARRAY(sharer) sharer_array;
typedef ARRAY(range) range_array;

void patch_groups_init(instance_table *table, allocator *memory)
{
    allocator_add(memory, BUFFER_GROUPS, 1, &(group_record){0});
    workspace_zero(memory->space, BUFFER_PATCH_OWNERS, 0, LANES);
    ARRAY_PUSH(table->group_owners, NONE);
}

static uint32_t side_count(const instance *item)
{
    return item->record.flags & INSTANCE_TWO_SIDED ? 2 : 1;
}

/* Sends the records of some groups that are in use, and the owners of their patches. */
static void groups_send(const instance_table *table, allocator *memory, range groups)
{
    group_record *records = NEW(group_record, groups.count);
    word *owners = NEW(word, (size_t)groups.count * LANES);
    for (uint32_t i = 0; i < groups.count; i++) {
        uint32_t head = table->group_owners.items[groups.first + i];
        word *lanes = owners + (size_t)i * LANES;
        records[i].is_in_use = true;
        for (uint32_t slot = head; slot != NONE; slot = table->slots.items[slot].next_in_group) {
            const instance *item = &table->slots.items[slot];
            records[i].instance_flags |= item->record.flags;
            for (uint32_t lane = 0; lane < LANES; lane++) {
                uint32_t place = (groups.first + i) * LANES + lane - item->record.first_patch;
                if (place < side_count(item) * item->record.mesh_patch_count)
                    lanes[lane] = slot | (place >= item->record.mesh_patch_count ? PATCH_ON_BACK : 0);
                else if (slot == head)
                    lanes[lane] = head;
            }
        }
    }
    workspace_write(memory->space, BUFFER_GROUPS, groups.first, groups.count, records);
    workspace_write(memory->space, BUFFER_PATCH_OWNERS, (size_t)groups.first * LANES,
                    (size_t)groups.count * LANES, owners);
    free(owners);
    free(records);
}

/* Takes groups, with this instance as their first, and adds them to `taken`. */
static range groups_take(instance_table *table, allocator *memory, uint32_t count, uint32_t slot,
                         range_array *taken)
{
    range groups = allocator_take(memory, BUFFER_GROUPS, count);
    if (table->group_owners.count < range_end(groups))
        ARRAY_RESIZE(table->group_owners, range_end(groups));
    for (uint32_t group = groups.first; group < range_end(groups); group++)
        table->group_owners.items[group] = slot;
    if (taken->count && range_end(taken->items[taken->count - 1]) == groups.first)
        taken->items[taken->count - 1].count += count;
    else
        ARRAY_PUSH(*taken, groups);
    return groups;
}

static bool may_share(const instance *item)
{
    return item->geometry->patch_count > 0 && side_count(item) * item->geometry->patch_count <= LANES / 2;
}

static int sharer_compare(const void *a, const void *b)
{
    const sharer *first = a, *second = b;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    return (first->slot > second->slot) - (first->slot < second->slot);
}

/* Returns those of the instances that will share groups, with neighbours next to each other. */
static sharer_array sharers_list(const instance_table *table, const index_array *slots)
{
    sharer_array sharers = {0};
    box bounds = box_empty();
    for (size_t i = 0; i < slots->count; i++) {
        const instance *item = &table->slots.items[slots->items[i]];
        if (may_share(item)) {
            ARRAY_PUSH(sharers, (sharer){.slot = slots->items[i]});
            bounds = box_union(bounds, item->bounds);
        }
    }
    if (sharers.count < FEWEST_SHARERS) {
        ARRAY_FREE(sharers);
        return sharers;
    }
    for (sharer *next = sharers.items; next < sharers.items + sharers.count; next++) {
        vec3 offset = vec3_subtract(box_centre(table->slots.items[next->slot].bounds), bounds.low);
        for (int axis = 0; axis < 3; axis++) {
            float share = offset.axis[axis] / vec3_largest(box_size(bounds));
            uint64_t step = share > 0 ? (uint64_t)(MIN(share, 1) * ((1 << MORTON_BITS) - 1)) : 0;
            for (int bit = 0; bit < MORTON_BITS; bit++)
                next->rank |= (step >> bit & 1) << (3 * bit + axis);
        }
    }
    qsort(sharers.items, sharers.count, sizeof *sharers.items, sharer_compare);
    return sharers;
}

static void sharers_seat(instance_table *table, allocator *memory, const sharer_array *sharers,
                         range_array *taken)
{
    range group = {0};
    uint32_t used = LANES;
    for (size_t i = 0; i < sharers->count; i++) {
        uint32_t slot = sharers->items[i].slot;
        instance *item = &table->slots.items[slot];
        uint32_t count = side_count(item) * item->geometry->patch_count;
        if (used + count > LANES)
            group = groups_take(table, memory, 1, NONE, taken), used = 0;
        item->groups = group;
        item->next_in_group = table->group_owners.items[group.first];
        table->group_owners.items[group.first] = slot;
        item->record.first_patch = group.first * LANES + used;
        item->record.mesh_patch_count = item->geometry->patch_count;
        used += count;
    }
}

void patch_groups_take(instance_table *table, allocator *memory, const index_array *slots)
{
    sharer_array sharers = sharers_list(table, slots);
    range_array taken = {0};
    for (size_t i = 0; i < slots->count; i++) {
        instance *item = &table->slots.items[slots->items[i]];
        if (sharers.count && may_share(item))
            continue;
        uint32_t count = item->geometry->mesh_patches.count;
        item->groups = groups_take(table, memory, side_count(item) * count / LANES, slots->items[i], &taken);
        item->next_in_group = NONE;
        item->record.first_patch = item->groups.first * LANES;
        item->record.mesh_patch_count = count;
    }
    sharers_seat(table, memory, &sharers, &taken);
    for (size_t i = 0; i < taken.count; i++)
        groups_send(table, memory, taken.items[i]);
    ARRAY_FREE(taken);
    ARRAY_FREE(sharers);
}

uint32_t patch_groups_return(instance_table *table, allocator *memory, uint32_t slot)
{
    instance *item = &table->slots.items[slot];
    range groups = item->groups;
    item->groups = (range){0};
    for (uint32_t group = groups.first; group < range_end(groups); group++) {
        uint32_t *link = &table->group_owners.items[group];
        while (*link != slot)
            link = &table->slots.items[*link].next_in_group;
        *link = item->next_in_group;
    }
    if (groups.count && table->group_owners.items[groups.first] != NONE) {
        groups_send(table, memory, groups);
        return groups.first;
    }
    workspace_zero(memory->space, BUFFER_GROUPS, groups.first, groups.count);
    allocator_return(memory, BUFFER_GROUPS, &groups);
    return NONE;
}

void patch_groups_resend(const instance_table *table, allocator *memory, uint32_t slot)
{
    groups_send(table, memory, table->slots.items[slot].groups);
}
