#include "bake/portals.h"

#include "bake/level.h"

/* With no more instances, the tree leads straight to the faces of small shapes. That saves a ray a step, and
 * costs an edit a larger tree to build. */
#define MOST_OPENED_INSTANCES 64
#define MOST_REFITS 32
/* Of the nodes' summed surface, which is what a ray's cost goes by. */
#define SLACK_SHARE 0.03F

typedef struct portal_list {
    ARRAY(portal_record) records;
    tree_item_array items;
} portal_list;

static portal_record portal_make(const instance *item, uint32_t slot, word root)
{
    const affine *to_local = &item->record.to_local, identity = affine_identity();
    portal_record record = {
        .root = root, .instance = slot, .flags = item->record.stands_for == NONE ? 0 : PORTAL_LOWER_DETAIL};
    for (int axis = 0; axis < 3; axis++) {
        record.shift[axis] = to_local->translation.axis[axis];
        record.flags |= vec3_equal(to_local->column[axis], identity.column[axis]) ? 0 : PORTAL_TURNED;
    }
    return record;
}

static void portal_add(portal_list *list, portal_record record, box bounds)
{
    ARRAY_PUSH(list->items, (tree_item){bounds, (uint32_t)list->records.count});
    ARRAY_PUSH(list->records, record);
}

static void extent_include(level *world, box bounds)
{
    world->frame.extent = MAX(world->frame.extent, MAX(vec3_largest(bounds.low), vec3_largest(bounds.high)));
}

static portal_list portals_list(level *world)
{
    const instance_table *table = &world->instances;
    portal_list list = {0};
    world->frame.extent = 0;
    for (uint32_t slot = 0; slot < table->slots.count; slot++) {
        const instance *item = &table->slots.items[slot];
        extent_include(world, item->bounds);
        if (!item->casts)
            continue;
        const tree_item_array *parts = &item->form->parts;
        if (!parts->count || table->slots.count > MOST_OPENED_INSTANCES)
            portal_add(&list, portal_make(item, slot, item->form->root), item->bounds);
        else
            for (const tree_item *part = parts->items; part < parts->items + parts->count; part++)
                portal_add(&list, portal_make(item, slot, part->id),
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

/* While the tree's nodes are still numbered from 0. */
static void lanes_index(portal_tree *tree, const portal_list *list, size_t slot_count)
{
    lanes_clear(&tree->parent_lanes, tree->copy.nodes.count);
    lanes_clear(&tree->slot_lanes, slot_count > MOST_OPENED_INSTANCES ? slot_count : 0);
    tree->slack = 0;
    for (uint32_t lane = 0; lane < tree->copy.nodes.count * BVH_WIDTH; lane++) {
        const bvh_node *node = &tree->copy.nodes.items[lane / BVH_WIDTH];
        word child = node->children[lane % BVH_WIDTH];
        if (child & BVH_PORTAL && tree->slot_lanes.count && list->records.items)
            tree->slot_lanes.items[list->records.items[child & BVH_INDEX].instance] = lane;
        if (!child || child & BVH_PORTAL)
            continue;
        tree->parent_lanes.items[child] = lane;
        tree->slack += SLACK_SHARE * box_half_area(bvh_lane_bounds(node, lane % BVH_WIDTH));
    }
}

static void tree_rebuild(level *world)
{
    portal_tree *tree = &world->portals;
    portal_list list = portals_list(world);
    workspace_write(world->memory.space, BUFFER_PORTALS, 0, list.records.count, list.records.items);
    bvh_free(&tree->copy);
    tree->copy = bvh_over_portals(list.items);
    lanes_index(tree, &list, world->instances.slots.count);
    ARRAY_FREE(list.records);

    store_return(&world->memory, BUFFER_NODES, &tree->nodes);
    tree->nodes = store_take(&world->memory, BUFFER_NODES, tree->copy.nodes.count);
    bvh_move(&tree->copy, tree->nodes.first, 0);
    workspace_write(world->memory.space, BUFFER_NODES, tree->nodes.first, tree->nodes.count,
                    tree->copy.nodes.items);
    world->frame.root = tree->copy.root;
}

/* Yields false if the tree has to be built again. */
static bool tree_refit(level *world, uint32_t slot)
{
    portal_tree *tree = &world->portals;
    const instance *item = &world->instances.slots.items[slot];
    uint32_t lane = slot < tree->slot_lanes.count ? tree->slot_lanes.items[slot] : NONE;
    if (lane == NONE || !item->casts)
        return false;
    portal_record record = portal_make(item, slot, item->form->root);
    word portal = tree->copy.nodes.items[lane / BVH_WIDTH].children[lane % BVH_WIDTH] & BVH_INDEX;
    workspace_write(world->memory.space, BUFFER_PORTALS, portal, 1, &record);
    extent_include(world, item->bounds);

    for (box bounds = item->bounds; lane != NONE; lane = tree->parent_lanes.items[lane / BVH_WIDTH]) {
        bvh_node *node = &tree->copy.nodes.items[lane / BVH_WIDTH];
        box before = bvh_lane_bounds(node, lane % BVH_WIDTH);
        if (vec3_equal(before.low, bounds.low) && vec3_equal(before.high, bounds.high))
            break;
        tree->slack -= box_half_area(bounds) - box_half_area(before);
        bvh_lane_set_bounds(node, lane % BVH_WIDTH, bounds);
        workspace_write(world->memory.space, BUFFER_NODES, tree->nodes.first + lane / BVH_WIDTH, 1, node);
        for (uint32_t other = 0; other < BVH_WIDTH; other++)
            bounds = box_union(bounds, bvh_lane_bounds(node, other));
    }
    return tree->slack >= 0;
}

void portals_update(level *world, const index_array *moved)
{
    bool is_refitted = world->portals.nodes.count && moved->count <= MOST_REFITS && !world->change.is_fresh;
    for (size_t i = 0; i < moved->count && is_refitted; i++)
        is_refitted = tree_refit(world, moved->items[i]);
    if (!is_refitted)
        tree_rebuild(world);
}

void portals_free(portal_tree *tree)
{
    bvh_free(&tree->copy);
    ARRAY_FREE(tree->parent_lanes);
    ARRAY_FREE(tree->slot_lanes);
}
