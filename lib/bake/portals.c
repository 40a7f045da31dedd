#include "bake/portals.h"

#include "bake/level.h"

/* With no more instances, the tree leads straight to the faces of small shapes. That saves a ray a step, and
 * costs an edit a larger tree to build. */
#define MOST_OPENED_INSTANCES 64

typedef struct portal_list {
    ARRAY(portal_record) records;
    tree_item_array items;
} portal_list;

static void portal_add(portal_list *list, const instance *item, uint32_t slot, word root, box bounds)
{
    const affine *to_local = &item->record.to_local, identity = affine_identity();
    portal_record record = {
        .root = root, .instance = slot, .flags = item->record.stands_for == NONE ? 0 : PORTAL_LOWER_DETAIL};
    for (int axis = 0; axis < 3; axis++) {
        record.shift[axis] = to_local->translation.axis[axis];
        record.flags |= vec3_equal(to_local->column[axis], identity.column[axis]) ? 0 : PORTAL_TURNED;
    }
    ARRAY_PUSH(list->items, (tree_item){bounds, (uint32_t)list->records.count});
    ARRAY_PUSH(list->records, record);
}

void portals_rebuild(level *world)
{
    instance_table *table = &world->instances;
    portal_list list = {0};
    world->frame.extent = 0;
    for (uint32_t slot = 0; slot < table->slots.count; slot++) {
        const instance *item = &table->slots.items[slot];
        float furthest = MAX(vec3_largest(item->bounds.low), vec3_largest(item->bounds.high));
        world->frame.extent = MAX(world->frame.extent, furthest);
        if (!item->casts)
            continue;
        const tree_item_array *parts = &item->form->parts;
        if (!parts->count || table->slots.count > MOST_OPENED_INSTANCES)
            portal_add(&list, item, slot, item->form->root, item->bounds);
        else
            for (const tree_item *part = parts->items; part < parts->items + parts->count; part++)
                portal_add(&list, item, slot, part->id, affine_box(&item->record.to_world, part->bounds));
    }
    workspace_write(world->memory.space, BUFFER_PORTALS, 0, list.records.count, list.records.items);
    ARRAY_FREE(list.records);

    bvh tree = bvh_over_portals(list.items);
    store_return(&world->memory, BUFFER_NODES, &table->top_nodes);
    table->top_nodes = store_take(&world->memory, BUFFER_NODES, tree.nodes.count);
    bvh_move(&tree, table->top_nodes.first, 0);
    workspace_write(world->memory.space, BUFFER_NODES, table->top_nodes.first, tree.nodes.count,
                    tree.nodes.items);
    world->frame.root = tree.root;
    bvh_free(&tree);
}
