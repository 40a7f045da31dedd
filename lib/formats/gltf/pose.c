#include "formats/gltf/pose.h"

#include "formats/gltf/accessor.h"

#include <stdio.h>

enum {
    JOINTS_A_SET = 4,
    MATRIX_ENTRIES = 16,
};

typedef ARRAY(affine) affine_array;

static const json_t *morph_weights(const gltf_document *document, const json_t *node)
{
    const json_t *mesh = gltf_element(document, "meshes", json_size_at(node, "mesh", NO_INDEX));
    return json_at(json_at(node, "weights") ? node : mesh, "weights");
}

bool gltf_node_is_posed(const gltf_document *document, const json_t *node)
{
    const json_t *weights = morph_weights(document, node);
    bool is_posed = json_at(node, "skin");
    for (size_t i = 0; i < json_array_size(weights); i++)
        is_posed = is_posed || json_number_value(json_array_get(weights, i)) != 0;
    return is_posed && json_at(node, "mesh");
}

void gltf_poses_separate(gltf_document *document)
{
    size_t *users = NEW(size_t, gltf_count(document, "meshes"));
    size_t count = gltf_count(document, "nodes");
    for (size_t i = 0; i < count; i++)
        if (json_at(gltf_element(document, "nodes", i), "mesh"))
            users[json_size_at(gltf_element(document, "nodes", i), "mesh", 0)]++;
    for (size_t i = count; i-- > 0;) {
        json_t *node = gltf_element(document, "nodes", i);
        size_t mesh = json_size_at(node, "mesh", NO_INDEX);
        bool has_own_pose = json_at(node, "skin") || json_at(node, "weights");
        if (mesh == NO_INDEX || !has_own_pose || users[mesh] == 1)
            continue;
        users[mesh]--;
        json_t *copy = json_deep_copy(gltf_element(document, "meshes", mesh));
        json_put(node, "mesh", json_from_size(json_push(document->root, "meshes", copy)));
    }
    free(users);
}

/* Opens an attribute that has an element for each of the vertices, the last of which is the highest. */
static status attribute_open(const gltf_document *document, size_t source, const index_array *vertices,
                             gltf_accessor *accessor, error *err)
{
    TRY(gltf_accessor_open(document, source, accessor, err));
    if (accessor->count > vertices->items[vertices->count - 1])
        return STATUS_OK;
    gltf_accessor_close(accessor);
    return error_set(err, STATUS_INVALID,
                     "accessors[%zu] is shorter than its primitive; export the file again", source);
}

static status morph_add(const gltf_document *document, size_t source, float weight,
                        const index_array *vertices, vec3 *values, error *err)
{
    if (source == NO_INDEX || weight == 0 || !values)
        return STATUS_OK;
    gltf_accessor shifts;
    TRY(attribute_open(document, source, vertices, &shifts, err));
    for (size_t i = 0; i < vertices->count; i++) {
        vec3 shift = {0};
        gltf_accessor_floats(&shifts, vertices->items[i], shift.axis, 3);
        values[i] = vec3_add(values[i], vec3_scale(shift, weight));
    }
    gltf_accessor_close(&shifts);
    return STATUS_OK;
}

/* Each joint's transform from the mesh's space to the node's. glTF places a skin by its joints alone. */
static status joints_read(const gltf_document *document, const gltf_tree *tree, size_t node,
                          affine_array *joints, error *err)
{
    const json_t *skin =
        gltf_element(document, "skins", json_size_at(gltf_element(document, "nodes", node), "skin", 0));
    gltf_accessor binds = {0};
    if (json_at(skin, "inverseBindMatrices"))
        TRY(gltf_accessor_open(document, json_size_at(skin, "inverseBindMatrices", 0), &binds, err));
    affine to_node = affine_identity();
    affine_invert(&tree->nodes.items[node].world, &to_node);
    for (size_t i = 0; i < json_array_size(json_at(skin, "joints")); i++) {
        const gltf_node *joint =
            &tree->nodes.items[json_to_size(json_array_get(json_at(skin, "joints"), i), 0)];
        affine bind = affine_identity();
        if (i < binds.count && binds.width == MATRIX_ENTRIES) {
            float matrix[MATRIX_ENTRIES];
            gltf_accessor_floats(&binds, i, matrix, MATRIX_ENTRIES);
            bind = gltf_matrix_transform(matrix);
        }
        affine world = affine_multiply(&joint->world, &bind);
        ARRAY_PUSH(*joints, joint->in_scene ? affine_multiply(&to_node, &world) : affine_identity());
    }
    gltf_accessor_close(&binds);
    return STATUS_OK;
}

/* A vertex's weighted sum of joints. */
typedef struct blend {
    affine sum;
    float weight;
} blend;

static void blend_add(blend *target, const affine *joint, float weight)
{
    for (int i = 0; i < 3; i++)
        target->sum.column[i] = vec3_add(target->sum.column[i], vec3_scale(joint->column[i], weight));
    target->sum.translation = vec3_add(target->sum.translation, vec3_scale(joint->translation, weight));
    target->weight += weight;
}

static status blends_add(const gltf_document *document, size_t joint_source, size_t weight_source,
                         const affine_array *joints, const index_array *vertices, blend *blends, error *err)
{
    gltf_accessor numbers;
    gltf_accessor weights = {0};
    TRY(attribute_open(document, joint_source, vertices, &numbers, err));
    status result = attribute_open(document, weight_source, vertices, &weights, err);
    for (size_t i = 0; i < vertices->count && result == STATUS_OK; i++) {
        float number[JOINTS_A_SET] = {0};
        float weight[JOINTS_A_SET] = {0};
        gltf_accessor_floats(&numbers, vertices->items[i], number, JOINTS_A_SET);
        gltf_accessor_floats(&weights, vertices->items[i], weight, JOINTS_A_SET);
        for (size_t k = 0; k < JOINTS_A_SET; k++)
            if (weight[k] > 0 && number[k] >= 0 && number[k] < (float)joints->count)
                blend_add(&blends[i], &joints->items[(size_t)number[k]], weight[k]);
    }
    gltf_accessor_close(&numbers);
    gltf_accessor_close(&weights);
    return result;
}

static size_t set_source(const json_t *primitive, const char *stem, size_t set)
{
    char path[sizeof "attributes/WEIGHTS_18446744073709551615"];
    snprintf(path, sizeof path, "attributes/%s_%zu", stem, set);
    return json_size_at(primitive, path, NO_INDEX);
}

static status skin_apply(const gltf_document *document, const gltf_tree *tree, size_t node,
                         const json_t *primitive, const gltf_posed *posed, error *err)
{
    affine_array joints = {0};
    blend *blends = NEW(blend, posed->vertices->count);
    status result = joints_read(document, tree, node, &joints, err);
    for (size_t set = 0; result == STATUS_OK && joints.count > 0; set++) {
        size_t numbers = set_source(primitive, "JOINTS", set);
        size_t weights = set_source(primitive, "WEIGHTS", set);
        if (numbers == NO_INDEX || weights == NO_INDEX)
            break;
        result = blends_add(document, numbers, weights, &joints, posed->vertices, blends, err);
    }
    for (size_t i = 0; i < posed->vertices->count && result == STATUS_OK; i++) {
        if (blends[i].weight == 0)
            continue;
        posed->positions[i] =
            vec3_scale(affine_point(&blends[i].sum, posed->positions[i]), 1 / blends[i].weight);
        if (posed->normals)
            posed->normals[i] = affine_normal(&blends[i].sum, posed->normals[i]);
    }
    free(blends);
    ARRAY_FREE(joints);
    return result;
}

status gltf_pose_apply(const gltf_document *document, const gltf_tree *tree, size_t node,
                       const json_t *primitive, const gltf_posed *posed, error *err)
{
    const json_t *entry = gltf_element(document, "nodes", node);
    const json_t *targets = json_at(primitive, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        float weight = (float)json_number_value(json_array_get(morph_weights(document, entry), i));
        TRY(morph_add(document, json_size_at(target, "POSITION", NO_INDEX), weight, posed->vertices,
                      posed->positions, err));
        TRY(morph_add(document, json_size_at(target, "NORMAL", NO_INDEX), weight, posed->vertices,
                      posed->normals, err));
    }
    return json_at(entry, "skin") ? skin_apply(document, tree, node, primitive, posed, err) : STATUS_OK;
}
