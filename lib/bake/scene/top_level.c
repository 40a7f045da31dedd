#include "bake/scene/top_level.h"

/* With up to this many instances, the tree leads straight to the leaves of small shapes. That saves a ray one
 * step, and costs an edit a larger tree to build. */
#define MOST_OPENED_INSTANCES 64
/* If more instances move at once, building the tree again is cheaper than refitting it for each. */
#define MOST_REFITS 32
/* Refitting may add this fraction to the nodes' summed surface area, which a ray's cost goes by. */
#define SLACK_SHARE 0.03F
/* In `slot_lanes`, for an instance that casts no shadow and so is not in the tree. */
#define OUTSIDE_TREE (NONE - 1)

typedef struct leaf_list {
    ARRAY(bvh_instance) records;
    tree_item_array items;
} leaf_list;

static bvh_instance leaf_make(const instance *item, uint32_t slot, word root)
{
    const affine *to_local = &item->record.to_local, identity = affine_identity();
    bvh_instance record = {
        .root = root, .instance = slot, .flags = item->record.lod_of == NONE ? 0 : BVH_INSTANCE_LOWER_DETAIL};
    for (int axis = 0; axis < 3; axis++) {
        record.translation[axis] = to_local->translation.axis[axis];
        record.flags |=
            vec3_equal(to_local->column[axis], identity.column[axis]) ? 0 : BVH_INSTANCE_TRANSFORMED;
    }
    return record;
}

static void leaf_add(leaf_list *list, bvh_instance record, box bounds)
{
    ARRAY_PUSH(list->items, (tree_item){bounds, (uint32_t)list->records.count});
    ARRAY_PUSH(list->records, record);
}

static void extent_include(top_level_bvh *tree, const instance *item)
{
    tree->extent = MAX(tree->extent, MAX(vec3_largest(item->bounds.low), vec3_largest(item->bounds.high)));
    if (item->blocks.count)
        tree->largest_texel_size = MAX(tree->largest_texel_size, item->geometry->largest_texel_size);
}

static leaf_list leaves_list(top_level_bvh *tree, const instance_table *table)
{
    leaf_list list = {0};
    tree->extent = tree->largest_texel_size = 0;
    tree->outsiders.count = 0;
    for (uint32_t slot = 0; slot < table->slots.count; slot++) {
        const instance *item = &table->slots.items[slot];
        extent_include(tree, item);
        if (!item->casts && item->geometry)
            ARRAY_PUSH(tree->outsiders, slot);
        if (!item->casts)
            continue;
        const tree_item_array *parts = &item->geometry->parts;
        if (!parts->count || table->slots.count > MOST_OPENED_INSTANCES)
            leaf_add(&list, leaf_make(item, slot, item->geometry->root), item->bounds);
        else
            for (const tree_item *part = parts->items; part < parts->items + parts->count; part++)
                leaf_add(&list, leaf_make(item, slot, part->id),
                         affine_box(&item->record.to_world, part->bounds));
    }
    return list;
}

static void lanes_clear(index_array *lanes, size_t count)
{
    ARRAY_RESIZE(*lanes, count);
    for (size_t i = 0; i < count; i++)
        lanes->items[i] = NONE;
}

/* Notes where each node and each instance hangs. The nodes must still be numbered from 0. */
static void lanes_index(top_level_bvh *tree, const leaf_list *list, size_t slot_count)
{
    lanes_clear(&tree->parent_lanes, tree->copy.nodes.count);
    lanes_clear(&tree->slot_lanes, slot_count > MOST_OPENED_INSTANCES ? slot_count : 0);
    for (size_t i = 0; i < tree->outsiders.count && tree->slot_lanes.count; i++)
        tree->slot_lanes.items[tree->outsiders.items[i]] = OUTSIDE_TREE;
    ARRAY_RESIZE(tree->leaf_slots, list->records.count);
    for (size_t i = 0; i < list->records.count; i++)
        tree->leaf_slots.items[i] = list->records.items[i].instance;
    tree->slack = 0;
    for (uint32_t lane = 0; lane < tree->copy.nodes.count * BVH_WIDTH; lane++) {
        const bvh_node *node = &tree->copy.nodes.items[lane / BVH_WIDTH];
        word child = node->children[lane % BVH_WIDTH];
        if (child & BVH_INSTANCE && tree->slot_lanes.count && list->records.items)
            tree->slot_lanes.items[list->records.items[child & BVH_INDEX].instance] = lane;
        if (!child || child & BVH_INSTANCE)
            continue;
        tree->parent_lanes.items[child] = lane;
        tree->slack += SLACK_SHARE * box_half_area(bvh_lane_bounds(node, lane % BVH_WIDTH));
    }
}

static void tree_rebuild(top_level_bvh *tree, allocator *memory, const instance_table *table)
{
    leaf_list list = leaves_list(tree, table);
    workspace_write(memory->space, BUFFER_BVH_INSTANCES, 0, list.records.count, list.records.items);
    bvh_free(&tree->copy);
    tree->copy = bvh_over_instances(list.items);
    lanes_index(tree, &list, table->slots.count);
    ARRAY_FREE(list.records);

    allocator_return(memory, BUFFER_NODES, &tree->nodes);
    tree->nodes = allocator_take(memory, BUFFER_NODES, tree->copy.nodes.count);
    bvh_move(&tree->copy, tree->nodes.first, 0);
    workspace_write(memory->space, BUFFER_NODES, tree->nodes.first, tree->nodes.count,
                    tree->copy.nodes.items);
}

/* Returns false if the tree has to be built again. */
static bool tree_refit(top_level_bvh *tree, allocator *memory, const instance_table *table, uint32_t slot)
{
    const instance *item = &table->slots.items[slot];
    uint32_t lane = slot < tree->slot_lanes.count ? tree->slot_lanes.items[slot] : NONE;
    extent_include(tree, item);
    if (lane == NONE || lane == OUTSIDE_TREE || !item->casts)
        return lane == OUTSIDE_TREE && !item->casts;
    bvh_instance record = leaf_make(item, slot, item->geometry->root);
    word leaf = tree->copy.nodes.items[lane / BVH_WIDTH].children[lane % BVH_WIDTH] & BVH_INDEX;
    workspace_write(memory->space, BUFFER_BVH_INSTANCES, leaf, 1, &record);

    for (box bounds = item->bounds; lane != NONE; lane = tree->parent_lanes.items[lane / BVH_WIDTH]) {
        bvh_node *node = &tree->copy.nodes.items[lane / BVH_WIDTH];
        box before = bvh_lane_bounds(node, lane % BVH_WIDTH);
        if (vec3_equal(before.low, bounds.low) && vec3_equal(before.high, bounds.high))
            break;
        tree->slack -= box_half_area(bounds) - box_half_area(before);
        bvh_lane_set_bounds(node, lane % BVH_WIDTH, bounds);
        workspace_write(memory->space, BUFFER_NODES, tree->nodes.first + lane / BVH_WIDTH, 1, node);
        for (uint32_t other = 0; other < BVH_WIDTH; other++)
            bounds = box_union(bounds, bvh_lane_bounds(node, other));
    }
    return tree->slack >= 0;
}

void top_level_update(top_level_bvh *tree, allocator *memory, const instance_table *table,
                      const scene_change *change)
{
    bool is_refitted = tree->nodes.count && !change->is_fresh;
    for (size_t i = 0; i < change->freed.count; i++)
        is_refitted &= table->slots.items[change->freed.items[i].slot].geometry != NULL;
    for (size_t i = 0, refits = 0; i < change->instances.count && is_refitted; i++)
        if (change->instances.items[i].event != INSTANCE_REPAINTED)
            is_refitted =
                ++refits <= MOST_REFITS && tree_refit(tree, memory, table, change->instances.items[i].slot);
    if (!is_refitted)
        tree_rebuild(tree, memory, table);
}

void top_level_free(top_level_bvh *tree)
{
    bvh_free(&tree->copy);
    ARRAY_FREE(tree->parent_lanes);
    ARRAY_FREE(tree->slot_lanes);
    ARRAY_FREE(tree->leaf_slots);
    ARRAY_FREE(tree->outsiders);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static void child_search(const top_level_bvh *tree, word child, const block_search *search)
{
    if (child & BVH_INSTANCE) {
        instances_search(search, tree->leaf_slots.items[child & BVH_INDEX]);
        return;
    }
    const bvh_node *node = &tree->copy.nodes.items[child - tree->nodes.first];
    for (uint32_t lane = 0; lane < BVH_WIDTH; lane++) {
        box bounds = bvh_lane_bounds(node, lane);
        if (bounds.low.x <= bounds.high.x &&
            block_search_may_accept(search, bounds, tree->largest_texel_size))
            child_search(tree, node->children[lane], search);
    }
}

void top_level_search(const top_level_bvh *tree, const block_search *search)
{
    if (!tree->slot_lanes.count) {
        for (uint32_t slot = 0; slot < search->table->slots.count; slot++)
            instances_search(search, slot);
        return;
    }
    child_search(tree, tree->copy.root, search);
    for (size_t i = 0; i < tree->outsiders.count; i++)
        instances_search(search, tree->outsiders.items[i]);
}
