#include "scene/mesh_backs.h"

#include "base/array.h"
#include "base/parallel.h"

#include <string.h>

/* The arrays of a new mesh with more vertices than this are made side by side. */
#define MOST_SERIAL_VERTICES 32768

bool backs_are_valid(const blob *backs, uint32_t triangle_count)
{
    for (uint32_t i = 0; i < backs_count(backs); i++)
        if (backs_front(backs, i) >= triangle_count ||
            (i > 0 && backs_front(backs, i) <= backs_front(backs, i - 1)))
            return false;
    return !backs || backs->size % sizeof(uint32_t) == 0;
}

bool triangle_is_card(const vec3 corners[3], const vec3 normals[3])
{
    vec3 face = vec3_normalize(triangle_cross(corners[0], corners[1], corners[2]));
    for (int i = 0; i < 3; i++)
        if (!(fabsf(vec3_dot(normals[i], face)) < IN_PLANE_SINE * vec3_length(normals[i])))
            return false;
    return vec3_largest(face) > 0;
}

bool mesh_triangle_is_card(const scene_mesh *mesh, size_t triangle)
{
    if (!mesh->normals)
        return false;
    vec3 corners[3], normals[3];
    for (size_t i = 0; i < 3; i++) {
        corners[i] = mesh_position(mesh, 3 * triangle + i);
        normals[i] = ((const vec3 *)mesh->normals->data)[mesh_vertex(mesh, 3 * triangle + i)];
    }
    return triangle_is_card(corners, normals);
}

uint32_t *mesh_slots(const scene_mesh *mesh)
{
    uint32_t *slots = NEW(uint32_t, mesh->triangle_count);
    for (size_t i = 0; mesh->parts && i < mesh->parts->size / sizeof(mesh_part); i++) {
        const mesh_part *part = (const mesh_part *)mesh->parts->data + i;
        for (uint32_t triangle = part->start / 3; triangle < (part->start + part->count) / 3; triangle++)
            slots[triangle] = part->slot;
    }
    return slots;
}

/* What a new mesh is made of. Each corner of a back is a new vertex, after those that are kept. */
typedef struct back_recipe {
    const scene_mesh *mesh;
    const blob *backs;
    size_t kept_vertices, kept_corners, new_corners;
    scene_mesh *made;
} back_recipe;

static blob *attribute_make(const back_recipe *recipe, const blob *values)
{
    if (!values)
        return NULL;
    const scene_mesh *mesh = recipe->mesh;
    size_t width = values->size / mesh->vertex_count;
    size_t size = (recipe->kept_vertices + recipe->new_corners) * width;
    uint8_t *made = NEW(uint8_t, size), *added = made + recipe->kept_vertices * width;
    memcpy(made, values->data, recipe->kept_vertices * width);
    for (size_t corner = 0; corner < recipe->new_corners; corner++) {
        size_t vertex = mesh_vertex(mesh, backs_corner(recipe->backs, corner));
        memcpy(added + corner * width, (const uint8_t *)values->data + vertex * width, width);
    }
    return blob_adopt(made, size);
}

static blob *normals_make(const back_recipe *recipe)
{
    const scene_mesh *mesh = recipe->mesh;
    if (!mesh->normals)
        return NULL;
    const vec3 *given = mesh->normals->data;
    size_t count = recipe->kept_vertices + recipe->new_corners;
    vec3 *made = memcpy(NEW(vec3, count), given, recipe->kept_vertices * sizeof *given);
    for (size_t back = 0; back < recipe->new_corners / 3; back++) {
        float sign = mesh_triangle_is_card(mesh, backs_front(recipe->backs, back)) ? 1 : -1;
        for (size_t corner = 3 * back; corner < 3 * back + 3; corner++)
            made[recipe->kept_vertices + corner] =
                vec3_scale(given[mesh_vertex(mesh, backs_corner(recipe->backs, corner))], sign);
    }
    return blob_adopt(made, count * sizeof *made);
}

static blob *indices_make(const back_recipe *recipe)
{
    size_t count = recipe->kept_corners + recipe->new_corners;
    uint32_t *made = NEW(uint32_t, count);
    for (size_t corner = 0; corner < recipe->kept_corners; corner++)
        made[corner] = mesh_vertex(recipe->mesh, corner);
    for (size_t corner = 0; corner < recipe->new_corners; corner++)
        made[recipe->kept_corners + corner] = (uint32_t)(recipe->kept_vertices + corner);
    return blob_adopt(made, count * sizeof *made);
}

static blob *parts_make(const back_recipe *recipe)
{
    const blob *given = recipe->mesh->parts;
    if (!given)
        return NULL;
    ARRAY(mesh_part) parts = {0};
    for (size_t i = 0; recipe->kept_corners > 0 && i < given->size / sizeof(mesh_part); i++)
        ARRAY_PUSH(parts, ((const mesh_part *)given->data)[i]);
    uint32_t *slots = mesh_slots(recipe->mesh);
    for (size_t back = 0; back < recipe->new_corners / 3; back++) {
        uint32_t slot = slots[backs_front(recipe->backs, back)];
        if (back == 0 || parts.items[parts.count - 1].slot != slot)
            ARRAY_PUSH(parts, (mesh_part){(uint32_t)(recipe->kept_corners + 3 * back), 0, slot});
        parts.items[parts.count - 1].count += 3;
    }
    free(slots);
    return blob_adopt(parts.items, parts.count * sizeof *parts.items);
}

enum {
    MAKE_NORMALS,
    MAKE_POSITIONS,
    MAKE_INDICES,
    MAKE_PAINT,
    MAKE_COUNT
};

static void arrays_make(void *context, size_t which)
{
    const back_recipe *recipe = context;
    const scene_mesh *mesh = recipe->mesh;
    scene_mesh *made = recipe->made;
    if (which == MAKE_NORMALS) {
        made->normals = normals_make(recipe);
    } else if (which == MAKE_POSITIONS) {
        made->positions = attribute_make(recipe, mesh->positions);
    } else if (which == MAKE_INDICES) {
        made->indices = indices_make(recipe);
        made->parts = parts_make(recipe);
    } else {
        made->uv0 = attribute_make(recipe, mesh->uv0);
        made->uv1 = attribute_make(recipe, mesh->uv1);
        made->colors = attribute_make(recipe, mesh->colors);
    }
}

static scene_mesh *mesh_make(back_recipe recipe)
{
    const scene_mesh *mesh = recipe.mesh;
    recipe.new_corners = 3 * (size_t)backs_count(recipe.backs);
    scene_mesh *made = recipe.made = scene_item_create(SCENE_MESH, mesh->item.id);
    parallel_run_if(recipe.kept_vertices + recipe.new_corners > MOST_SERIAL_VERTICES, MAKE_COUNT, arrays_make,
                    &recipe);
    made->vertex_count = (uint32_t)(recipe.kept_vertices + recipe.new_corners);
    made->triangle_count = (uint32_t)((recipe.kept_corners + recipe.new_corners) / 3);
    made->bounds = mesh->bounds;
    made->hash = content_hash_join(content_hash_join(mesh->hash, recipe.backs->hash), made->indices->hash);
    return made;
}

scene_mesh *mesh_with_backs(const scene_mesh *mesh, const blob *backs)
{
    if (!backs)
        return scene_item_retain(mesh);
    return mesh_make(
        (back_recipe){mesh, backs, mesh->vertex_count, 3 * (size_t)mesh->triangle_count, 0, NULL});
}

scene_mesh *mesh_of_backs(const scene_mesh *mesh, const blob *backs)
{
    return mesh_make((back_recipe){.mesh = mesh, .backs = backs});
}
