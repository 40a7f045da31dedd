#include "bake/scene/light_tree.h"

#include "bvh/box_tree.h"

_Static_assert(sizeof(light_node) % 32 == 0, "the kernels load aligned vectors");

/* A cluster is placed at its centre of power. */
static light_source_bound cluster_bound(const source_array *sources, const tree_item *items, uint32_t count)
{
    light_source_bound all = sources->items[items[0].id];
    if (count == 1)
        return all;
    double sum[3] = {0}, power = 0;
    for (uint32_t i = 0; i < count; i++) {
        const light_source_bound *source = &sources->items[items[i].id];
        power += source->power;
        for (int axis = 0; axis < 3; axis++)
            sum[axis] += (double)source->power * source->centre.axis[axis];
    }
    all = (light_source_bound){.power = (float)power, .near_radius = FAR_AWAY, .cone = LIGHT_ALL_AROUND};
    for (int axis = 0; axis < 3; axis++)
        all.centre.axis[axis] = (float)(sum[axis] / power);
    for (uint32_t i = 0; i < count; i++) {
        const light_source_bound *source = &sources->items[items[i].id];
        float distance = vec3_length(vec3_subtract(source->centre, all.centre));
        all.radius = MAX(all.radius, distance + source->radius);
        all.reach = MAX(all.reach, distance + source->reach);
        all.near_reach = MAX(all.near_reach, distance + source->near_reach);
        all.near_radius = MIN(all.near_radius, source->near_radius);
    }
    return all;
}

static void lane_fill(light_node *node, uint32_t lane, const light_source_bound *bound)
{
    for (int axis = 0; axis < 3; axis++) {
        node->centre[axis][lane] = bound->centre.axis[axis];
        node->axis[axis][lane] = bound->axis.axis[axis];
    }
    node->radius[lane] = bound->radius;
    node->power[lane] = bound->power;
    node->reach[lane] = bound->reach;
    node->near_radius[lane] = bound->near_radius;
    node->near_reach[lane] = bound->near_reach;
    node->cone[lane] = bound->cone;
}

void light_tree_send(workspace *space, buffer_name buffer, const source_array *sources, word *lanes)
{
    tree_item_array items = {0};
    for (uint32_t i = 0; i < sources->count; i++) {
        const light_source_bound *source = &sources->items[i];
        float size = MAX(source->radius, 1e-3F * vec3_largest(source->centre));
        ARRAY_PUSH(items, (tree_item){box_grow((box){source->centre, source->centre}, size), i});
    }
    box_tree tree = box_tree_build(items, 1, LIGHT_TREE_DEPTH);

    light_node *nodes = NEW(light_node, tree.nodes.count);
    nodes[0].parent_lane = NONE;
    for (uint32_t index = 0; index < tree.nodes.count; index++) {
        for (uint32_t lane = 0; lane < tree.nodes.items[index].width; lane++) {
            const tree_child *child = &tree.nodes.items[index].children[lane];
            const tree_item *first = tree.order.items + child->first;
            light_source_bound bound = cluster_bound(sources, first, child->count);
            lane_fill(&nodes[index], lane, &bound);
            nodes[index].children[lane] = child->node == NONE ? BVH_LEAF | bound.id : child->node;
            if (child->node != NONE)
                nodes[child->node].parent_lane = index * BVH_WIDTH + lane;
            else if (lanes)
                lanes[first->id] = index * BVH_WIDTH + lane;
        }
    }
    workspace_write(space, buffer, 0, tree.nodes.count, nodes);
    free(nodes);
    box_tree_free(&tree);
}
