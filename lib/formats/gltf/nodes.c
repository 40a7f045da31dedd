#include "formats/gltf/nodes.h"

#include "formats/gltf/accessor.h"
#include "scene/scene_limits.h"

#include <string.h>

#define SHEAR_TOLERANCE 1e-5F

enum {
    MATRIX_SIDE = 4,
    MATRIX_ENTRIES = MATRIX_SIDE * MATRIX_SIDE,
};

gltf_pose gltf_node_pose(const json_t *node)
{
    gltf_pose pose = {.scale = vec3_splat(1)};
    float rotation[] = {0, 0, 0, 1};
    json_floats_at(node, "translation", pose.translation.axis, 3);
    json_floats_at(node, "rotation", rotation, COUNT_OF(rotation));
    json_floats_at(node, "scale", pose.scale.axis, 3);
    memcpy(&pose.rotation, rotation, sizeof rotation);
    return pose;
}

affine gltf_matrix_transform(const float *matrix)
{
    affine transform;
    for (size_t column = 0; column < MATRIX_SIDE; column++) {
        vec3 *target = column < 3 ? &transform.column[column] : &transform.translation;
        memcpy(target, matrix + column * MATRIX_SIDE, sizeof *target);
    }
    return transform;
}

static affine node_transform(const json_t *node)
{
    float matrix[MATRIX_ENTRIES];
    if (json_floats_at(node, "matrix", matrix, MATRIX_ENTRIES))
        return gltf_matrix_transform(matrix);
    gltf_pose pose = gltf_node_pose(node);
    return affine_compose(pose.translation, pose.rotation, pose.scale);
}

static void node_clear_transform(json_t *node)
{
    json_erase(node, "matrix");
    json_erase(node, "translation");
    json_erase(node, "rotation");
    json_erase(node, "scale");
}

void gltf_node_set_pose(json_t *node, gltf_pose pose)
{
    node_clear_transform(node);
    json_put(node, "translation", json_from_floats(pose.translation.axis, 3));
    quaternion turn = pose.rotation;
    float length = hypotf(vec3_length(vec3_make(turn.x, turn.y, turn.z)), turn.w);
    float rotation[] = {turn.x / length, turn.y / length, turn.z / length, turn.w / length};
    if (turn.x != 0 || turn.y != 0 || turn.z != 0)
        json_put(node, "rotation", json_from_floats(rotation, COUNT_OF(rotation)));
    if (!vec3_equal(pose.scale, vec3_splat(1)))
        json_put(node, "scale", json_from_floats(pose.scale.axis, 3));
}

void gltf_node_set_transform(json_t *node, const affine *transform)
{
    gltf_pose pose;
    if (gltf_decompose(transform, &pose)) {
        gltf_node_set_pose(node, pose);
        return;
    }
    float matrix[MATRIX_ENTRIES] = {[MATRIX_ENTRIES - 1] = 1};
    for (size_t column = 0; column < MATRIX_SIDE; column++)
        memcpy(matrix + column * MATRIX_SIDE,
               column < 3 ? &transform->column[column] : &transform->translation, sizeof(vec3));
    node_clear_transform(node);
    json_put(node, "matrix", json_from_floats(matrix, MATRIX_ENTRIES));
}

quaternion gltf_orientation(const affine *transform)
{
    vec3 z = vec3_normalize(transform->column[2]);
    vec3 x = vec3_normalize(vec3_cross(transform->column[1], z));
    vec3 y = vec3_cross(z, x);
    /* Each row is the quaternion times four times one of its components; the longest is the most exact. */
    float rows[][4] = {{1 + x.x - y.y - z.z, x.y + y.x, z.x + x.z, y.z - z.y},
                       {x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y, z.x - x.z},
                       {z.x + x.z, y.z + z.y, 1 - x.x - y.y + z.z, x.y - y.x},
                       {y.z - z.y, z.x - x.z, x.y - y.x, 1 + x.x + y.y + z.z}};
    size_t best = 3;
    for (size_t i = 0; i < 3; i++)
        best = rows[i][i] > rows[best][best] ? i : best;
    const float *row = rows[best];
    float length = 2 * sqrtf(row[best]);
    return (quaternion){row[0] / length, row[1] / length, row[2] / length, row[3] / length};
}

bool gltf_decompose(const affine *transform, gltf_pose *pose)
{
    double determinant = affine_determinant(transform);
    *pose = (gltf_pose){transform->translation, affine_scales(transform), gltf_orientation(transform)};
    if (determinant < 0)
        pose->scale.x = -pose->scale.x;
    affine rebuilt = affine_compose(pose->translation, pose->rotation, pose->scale);
    for (int column = 0; column < 3; column++) {
        float slip = vec3_length(vec3_subtract(rebuilt.column[column], transform->column[column]));
        if (!(slip <= SHEAR_TOLERANCE * fabsf(pose->scale.axis[column])))
            return false;
    }
    return determinant != 0;
}

static status tree_attach(const gltf_document *document, gltf_tree *tree, size_t parent,
                          const json_t *children, error *err)
{
    for (size_t i = 0; i < json_array_size(children); i++) {
        size_t index = json_to_size(json_array_get(children, i), 0);
        if (tree->nodes.items[index].in_scene)
            return error_set(err, STATUS_INVALID,
                             "nodes[%zu] has two parents or is part of a cycle; export the file again",
                             index);
        const json_t *node = gltf_element(document, "nodes", index);
        bool is_hidden = json_is_false(json_at(node, GLTF_NODE_VISIBLE)) ||
                         (parent != NO_INDEX && tree->nodes.items[parent].is_hidden);
        affine world = node_transform(node);
        if (parent != NO_INDEX)
            world = affine_multiply(&tree->nodes.items[parent].world, &world);
        tree->nodes.items[index] = (gltf_node){true, is_hidden, parent, world};
        ARRAY_PUSH(tree->order, (uint32_t)index);
    }
    return STATUS_OK;
}

status gltf_tree_build(const gltf_document *document, gltf_tree *tree, error *err)
{
    ARRAY_RESIZE(tree->nodes, gltf_count(document, "nodes"));
    TRY(tree_attach(document, tree, NO_INDEX, json_at(gltf_scene(document), "nodes"), err));
    for (size_t i = 0; i < tree->order.count; i++) {
        size_t index = tree->order.items[i];
        TRY(tree_attach(document, tree, index, json_at(gltf_element(document, "nodes", index), "children"),
                        err));
    }
    return STATUS_OK;
}

void gltf_tree_free(gltf_tree *tree)
{
    ARRAY_FREE(tree->nodes);
    ARRAY_FREE(tree->order);
}

size_t gltf_node_add(gltf_document *document, size_t parent, const char *name)
{
    size_t index = json_push(document->root, "nodes", json_pack("{ss*}", "name", name));
    if (parent == NO_INDEX)
        json_push(gltf_scene(document), "nodes", json_from_size(index));
    else
        json_push(gltf_element(document, "nodes", parent), "children", json_from_size(index));
    return index;
}

void gltf_node_unlink(gltf_document *document, size_t parent, size_t node)
{
    json_t *owner = parent == NO_INDEX ? gltf_scene(document) : gltf_element(document, "nodes", parent);
    const char *key = parent == NO_INDEX ? "nodes" : "children";
    json_t *siblings = json_at(owner, key);
    for (size_t i = json_array_size(siblings); i-- > 0;)
        if (json_to_size(json_array_get(siblings, i), NO_INDEX) == node)
            json_array_remove(siblings, i);
    if (json_array_size(siblings) == 0)
        json_erase(owner, key);
}

/* Gives the `count` nodes from `first` on one of their instances' attributes. */
static status instances_apply(gltf_document *document, size_t source, const char *key, size_t first,
                              size_t count, error *err)
{
    if (source == NO_INDEX)
        return STATUS_OK;
    gltf_accessor accessor;
    TRY(gltf_accessor_open(document, source, &accessor, err));
    size_t width = strcmp(key, "rotation") == 0 ? 4 : 3;
    bool is_finite = true;
    for (size_t i = 0; i < MIN(count, accessor.count) && is_finite; i++) {
        float values[4] = {0};
        gltf_accessor_floats(&accessor, i, values, width);
        is_finite = isfinite((double)values[0] + values[1] + values[2] + values[3]);
        json_put(gltf_element(document, "nodes", first + i), key, json_from_floats(values, width));
    }
    gltf_accessor_close(&accessor);
    if (!is_finite)
        return error_set(err, STATUS_INVALID, "the %s of an instance is not finite; export the file again",
                         key);
    return STATUS_OK;
}

static status node_expand(gltf_document *document, size_t index, error *err)
{
    json_t *node = gltf_element(document, "nodes", index);
    json_t *attributes = json_at(node, GLTF_INSTANCING "/attributes");
    if (json_object_size(attributes) == 0 || !json_at(node, "mesh"))
        return STATUS_OK;
    size_t any_attribute = json_to_size(json_object_iter_value(json_object_iter(attributes)), 0);
    size_t count = json_size_at(gltf_element(document, "accessors", any_attribute), "count", 0);
    size_t first = gltf_count(document, "nodes");
    if (first + count > LIMIT_ITEMS)
        return error_set(err, STATUS_LIMIT, "its %zu instances pass the limit of %d nodes; split the scene",
                         count, LIMIT_ITEMS);

    const char *name = json_text_at(node, "name");
    for (size_t i = 0; i < count; i++) {
        char *child_name = name ? text_format("%s-%zu", name, i) : NULL;
        json_t *child = gltf_element(document, "nodes", gltf_node_add(document, index, child_name));
        json_put(child, "mesh", json_copy(json_at(node, "mesh")));
        json_object_set_new(child, "weights", json_deep_copy(json_at(node, "weights")));
        if (json_at(node, "extras"))
            json_put(child, "extras", json_deep_copy(json_at(node, "extras")));
        free(child_name);
    }
    TRY(instances_apply(document, json_size_at(attributes, "TRANSLATION", NO_INDEX), "translation", first,
                        count, err));
    TRY(instances_apply(document, json_size_at(attributes, "ROTATION", NO_INDEX), "rotation", first, count,
                        err));
    TRY(instances_apply(document, json_size_at(attributes, "SCALE", NO_INDEX), "scale", first, count, err));
    json_erase(node, "mesh");
    json_erase(node, "weights");
    return STATUS_OK;
}

status gltf_instances_expand(gltf_document *document, error *err)
{
    size_t count = gltf_count(document, "nodes");
    for (size_t i = 0; i < count; i++) {
        if (node_expand(document, i, err) != STATUS_OK)
            return error_wrap(err, "nodes[%zu]", i);
        json_erase(gltf_element(document, "nodes", i), GLTF_INSTANCING);
    }
    gltf_extension_drop(document, "EXT_mesh_gpu_instancing");
    return STATUS_OK;
}

/* The lengths that a node's transform does not scale. */
static void lengths_rescale(json_t *owner, float scale)
{
    static const char *const paths[] = {"range",
                                        "extras/lumel_range",
                                        "extras/lumel_radius",
                                        "extras/lumel_size",
                                        "extras/lumel_position",
                                        "extras/lumel_falloff",
                                        "extras/lumel_near",
                                        "extras/lumel_far"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        json_t *value = json_at(owner, paths[i]);
        if (json_is_number(value))
            json_put(owner, paths[i], json_real(json_number_value(value) * scale));
        else
            for (size_t k = 0; k < json_array_size(value); k++)
                if (json_is_number(json_array_get(value, k)))
                    json_array_set_new(value, k,
                                       json_real(json_number_value(json_array_get(value, k)) * scale));
    }
}

void gltf_rescale(gltf_document *document, float scale)
{
    for (size_t i = 0; i < gltf_count(document, "nodes"); i++)
        lengths_rescale(gltf_element(document, "nodes", i), scale);
    for (size_t i = 0; i < gltf_count(document, GLTF_LIGHTS); i++)
        lengths_rescale(gltf_element(document, GLTF_LIGHTS, i), scale);

    json_t *roots = json_incref(json_at(gltf_scene(document), "nodes"));
    if (!roots)
        return;
    json_erase(gltf_scene(document), "nodes");
    json_t *root = gltf_element(document, "nodes", gltf_node_add(document, NO_INDEX, "lumel_scale"));
    json_put(root, "children", roots);
    json_put(root, "scale", json_from_floats(vec3_splat(scale).axis, 3));
}
