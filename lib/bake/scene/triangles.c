#include "bake/scene/triangles.h"

#include "base/parallel.h"
#include "base/weld.h"

#include <string.h>
#include <xxhash.h>

/* A closed surface is a sheet with two faces, and no solid, if its volume is under this fraction of the
 * unsigned volumes of the cones that it is summed from. */
#define LEAST_SOLID_VOLUME 1e-5
#define RECORDS_PER_TASK 4096
#define ATTRIBUTES_PER_TASK 32768

typedef struct component {
    uint32_t parent;
    uint64_t open_edges; /* a hash to which an edge and its reverse add opposite amounts */
    double volume, cones;
} component;

static uint32_t component_root(component *components, uint32_t index)
{
    while (components[index].parent != index)
        index = components[index].parent = components[components[index].parent].parent;
    return index;
}

static uint64_t edge_hash(uint32_t from, uint32_t to)
{
    uint64_t pair = (uint64_t)from << 32 | to;
    return XXH3_64bits(&pair, sizeof pair);
}

void triangles_mark_solids(triangle_record *triangles, const scene_mesh *mesh)
{
    uint32_t *welded = weld_firsts(mesh->positions->data, mesh->vertex_count);
    component *components = NEW(component, mesh->vertex_count);
    for (uint32_t i = 0; i < mesh->vertex_count; i++)
        components[i].parent = i;
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++) {
        uint32_t root = component_root(components, welded[mesh_vertex(mesh, corner - corner % 3)]);
        components[component_root(components, welded[mesh_vertex(mesh, corner)])].parent = root;
    }

    for (size_t i = 0; i < mesh->triangle_count; i++) {
        uint32_t root = component_root(components, welded[mesh_vertex(mesh, 3 * i)]);
        component *part = &components[root];
        for (size_t corner = 0; corner < 3; corner++) {
            uint32_t from = welded[mesh_vertex(mesh, 3 * i + corner)],
                     to = welded[mesh_vertex(mesh, 3 * i + (corner + 1) % 3)];
            part->open_edges += edge_hash(from, to) - edge_hash(to, from);
        }
        vec3 apex = ((const vec3 *)mesh->positions->data)[root], corner = mesh_position(mesh, 3 * i);
        vec3 base = triangle_cross(corner, mesh_position(mesh, 3 * i + 1), mesh_position(mesh, 3 * i + 2));
        part->volume += vec3_dot(base, vec3_subtract(corner, apex));
        part->cones += (double)vec3_length(base) * vec3_length(vec3_subtract(corner, apex));
    }
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        const component *part = &components[component_root(components, welded[mesh_vertex(mesh, 3 * i)])];
        triangles[i].is_solid = !part->open_edges && part->volume > LEAST_SOLID_VOLUME * part->cones;
    }
    free(components);
    free(welded);
}

/* The geometric normal stands in where the mesh gives none that points out of the front. A card's normals
 * are kept, though never behind its plane. */
static vec3 corner_normal(const scene_mesh *mesh, size_t corner, vec3 scale, vec3 face, bool is_card)
{
    if (!mesh->normals)
        return face;
    vec3 given = ((const vec3 *)mesh->normals->data)[mesh_vertex(mesh, corner)];
    vec3 normal = vec3_normalize(vec3_make(given.x / scale.x, given.y / scale.y, given.z / scale.z));
    float cosine = vec3_dot(normal, face);
    if (cosine > 0)
        return normal;
    return is_card ? vec3_normalize(vec3_subtract(normal, vec3_scale(face, cosine))) : face;
}

typedef struct recording {
    const scene_mesh *mesh;
    const layout_unwrap *unwrap;
    const uint32_t *first_blocks;
    triangle_record *triangles;
} recording;

static void records_fill(void *context, size_t first, size_t end)
{
    const recording *work = context;
    const scene_mesh *mesh = work->mesh;
    const layout_unwrap *unwrap = work->unwrap;
    vec3 centre = box_centre(mesh->bounds);
    for (size_t i = first; i < end; i++) {
        triangle_record *triangle = &work->triangles[i];
        for (size_t corner = 0; corner < 3; corner++) {
            triangle->corners[corner] =
                vec3_multiply(vec3_subtract(mesh_position(mesh, 3 * i + corner), centre), unwrap->scale);
            triangle->uvs[corner] = unwrap->uvs[3 * i + corner];
        }
        triangle->face =
            vec3_normalize(triangle_cross(triangle->corners[0], triangle->corners[1], triangle->corners[2]));
        if (vec3_largest(triangle->face) == 0)
            triangle->face.y = 1;
        triangle->twin = NONE;
        triangle->is_card = mesh_triangle_is_card(mesh, i);
        for (size_t corner = 0; corner < 3; corner++)
            triangle->normals[corner] =
                corner_normal(mesh, 3 * i + corner, unwrap->scale, triangle->face, triangle->is_card);

        uint32_t piece = unwrap->triangle_pieces[i];
        triangle->first_block = work->first_blocks[piece];
        triangle->blocks_wide = unwrap->pieces[piece].width / BLOCK_SIDE;
        triangle->blocks_high = unwrap->pieces[piece].height / BLOCK_SIDE;
    }
}

triangle_record *triangles_make(const scene_mesh *mesh, const layout_unwrap *unwrap,
                                const uint32_t *first_blocks)
{
    triangle_record *triangles = NEW(triangle_record, mesh->triangle_count);
    parallel_ranges(mesh->triangle_count, RECORDS_PER_TASK, records_fill,
                    &(recording){mesh, unwrap, first_blocks, triangles});
    for (size_t i = 0; mesh->parts && i < mesh->parts->size / sizeof(mesh_part); i++) {
        const mesh_part *part = (const mesh_part *)mesh->parts->data + i;
        for (uint32_t triangle = part->start / 3; triangle < (part->start + part->count) / 3; triangle++)
            triangles[triangle].slot = part->slot;
    }
    return triangles;
}

void triangles_pair(triangle_record *triangles, uint32_t front_count, const blob *backs)
{
    for (uint32_t back = 0; back < backs_count(backs); back++) {
        triangles[front_count + back].twin = backs_front(backs, back);
        triangles[backs_front(backs, back)].twin = front_count + back;
    }
}

typedef struct painting {
    const scene_mesh *mesh;
    attribute_record *attributes;
} painting;

static void attributes_fill(void *context, size_t first, size_t end)
{
    const painting *work = context;
    const scene_mesh *mesh = work->mesh;
    const blob *uv_sets[2] = {mesh->uv0, mesh->uv1};
    for (size_t corner = 3 * first; corner < 3 * end; corner++) {
        attribute_record *paint = &work->attributes[corner / 3];
        size_t vertex = mesh_vertex(mesh, corner);
        for (int set = 0; set < 2; set++)
            if (uv_sets[set])
                paint->uvs[set][corner % 3] = ((const vec2 *)uv_sets[set]->data)[vertex];
        for (size_t channel = 0; channel < 4; channel++)
            paint->colors[corner % 3][channel] =
                mesh->colors ? ((const float *)mesh->colors->data)[4 * vertex + channel] : 1;
    }
}

attribute_record *triangles_attributes(const scene_mesh *mesh)
{
    attribute_record *attributes = NEW(attribute_record, mesh->triangle_count);
    parallel_ranges(mesh->triangle_count, ATTRIBUTES_PER_TASK, attributes_fill,
                    &(painting){mesh, attributes});
    return attributes;
}
