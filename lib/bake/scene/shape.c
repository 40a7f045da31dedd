#include "bake/scene/shape.h"

#include "bake/scene/footprints.h"
#include "bake/scene/mesh_patches.h"
#include "bake/scene/sample_points.h"
#include "bake/scene/texel_sizes.h"
#include "bake/scene/triangles.h"

#include <string.h>

/* Returns the first block of each piece. Those that are on no page come last, and instances leave them out.
 */
static uint32_t *blocks_list(shape *geometry, const layout_object *placed)
{
    const layout_unwrap *unwrap = placed->unwrap;
    uint32_t *first_blocks = NEW(uint32_t, unwrap->piece_count);
    for (uint32_t turn = 0; turn < 2 * unwrap->piece_count; turn++) {
        uint32_t piece = turn % unwrap->piece_count;
        if (layout_piece_is_lit(placed, piece) != (turn == piece))
            continue;
        first_blocks[piece] = (uint32_t)geometry->blocks.count;
        uint32_t wide = unwrap->pieces[piece].width / BLOCK_SIDE,
                 high = unwrap->pieces[piece].height / BLOCK_SIDE;
        for (uint32_t i = 0; i < wide * high; i++)
            ARRAY_PUSH(geometry->blocks,
                       (shape_block){box_empty(), 0, piece, {NONE, i % wide, i / wide, wide, high, 0}});
    }
    return first_blocks;
}

static void triangles_measure(shape *geometry, const triangle_record *triangles)
{
    geometry->bounds = (box){0};
    geometry->slot_count = 1;
    for (const triangle_record *triangle = triangles; triangle < triangles + geometry->mesh->triangle_count;
         triangle++) {
        geometry->has_cards |= triangle->is_card;
        geometry->slot_count = MAX(geometry->slot_count, triangle->slot + 1);
        for (int i = 0; i < 3; i++) {
            geometry->bounds = box_include(geometry->bounds, triangle->corners[i]);
            vec3 edge = vec3_subtract(triangle->corners[i], triangle->corners[(i + 1) % 3]);
            geometry->longest_edge = MAX(geometry->longest_edge, vec3_largest(edge));
        }
    }
}

static void tree_upload(allocator *memory, shape *geometry, const triangle_record *triangles)
{
    bvh tree = bvh_over_triangles(triangles, geometry->mesh->triangle_count);
    geometry->nodes = allocator_take(memory, BUFFER_NODES, tree.nodes.count);
    geometry->leaves = allocator_add(memory, BUFFER_LEAVES, tree.leaves.count, tree.leaves.items);
    bvh_move(&tree, geometry->nodes.first, geometry->leaves.first);
    workspace_write(memory->space, BUFFER_NODES, geometry->nodes.first, tree.nodes.count, tree.nodes.items);
    geometry->root = tree.root;
    const bvh_node *node = tree.nodes.items;
    for (uint32_t lane = 0; lane < BVH_WIDTH && tree.nodes.count == 1 && (node->children[lane] & BVH_LEAF);
         lane++)
        ARRAY_PUSH(geometry->parts, (tree_item){bvh_lane_bounds(node, lane), node->children[lane]});
    bvh_free(&tree);
}

static void blocks_measure(shape *geometry, const triangle_record *triangles,
                           const sample_point_record *points)
{
    for (size_t i = 0; i < geometry->blocks.count * LANES; i++) {
        if (points[i].triangle == NONE)
            continue;
        shape_block *block = &geometry->blocks.items[i / LANES];
        const triangle_record *triangle = &triangles[points[i].triangle];
        block->bounds = box_include(block->bounds, sample_point_blend(&points[i], triangle->corners));
        block->record.texel_size = MAX(block->record.texel_size, triangle->texel_size);
        geometry->largest_texel_size = MAX(geometry->largest_texel_size, triangle->texel_size);
        block->point_count++;
    }
}

typedef struct reading {
    uint32_t group, block;
} reading;

static void readers_list(shape *geometry, const sample_point_record *points, const mesh_patch_plan *plan)
{
    size_t group_count = plan->mesh_patches.count / LANES;
    ARRAY(reading) readings = {0};
    uint32_t *last_readers = NEW(uint32_t, group_count),
             mesh_patch = NONE; /* `last_readers` holds 1 + a block */
    geometry->first_readers = NEW(uint32_t, group_count + 2);
    for (uint32_t i = 0; i < geometry->blocks.count * LANES; i++) {
        mesh_patch = i % LANES ? mesh_patch : NONE;
        if (points[i].triangle == NONE || (points[i].mesh_patch & ~SAMPLE_POINT_OUTSIDE) == mesh_patch)
            continue;
        mesh_patch = points[i].mesh_patch & ~SAMPLE_POINT_OUTSIDE;
        for (int n = -1; n < PATCH_NEIGHBOURS; n++) {
            uint32_t read = n < 0 ? mesh_patch : plan->mesh_patches.items[mesh_patch].neighbours[n];
            if (read == NONE || last_readers[read / LANES] == i / LANES + 1)
                continue;
            last_readers[read / LANES] = i / LANES + 1;
            geometry->first_readers[read / LANES + 2]++;
            ARRAY_PUSH(readings, (reading){read / LANES, i / LANES});
        }
    }

    for (size_t group = 2; group < group_count + 2; group++)
        geometry->first_readers[group] += geometry->first_readers[group - 1];
    geometry->readers = NEW(uint32_t, readings.count);
    for (size_t i = 0; i < readings.count; i++)
        geometry->readers[geometry->first_readers[readings.items[i].group + 1]++] = readings.items[i].block;
    free(last_readers);
    ARRAY_FREE(readings);
}

static bool patches_touch(const mesh_patch_plan *plan, word a, word b)
{
    for (int i = 0; i < PATCH_NEIGHBOURS && a != b; i++)
        if (plan->mesh_patches.items[a].neighbours[i] == b)
            return true;
    return a == b;
}

/* Which of a square's four texels decides its patch varies, so that no patch gains on its neighbours. */
static bool point_represents_square(word point)
{
    const word golden = 0x9e3779b9U;
    return patch_map_index(point) * golden >> 30 == point % 2 + point / BLOCK_SIDE % 2 * 2;
}

static void patch_map_upload(allocator *memory, const shape *geometry, const sample_point_record *points,
                             const mesh_patch_plan *plan)
{
    size_t count = geometry->sample_points.count / PATCH_MAP_TEXELS;
    word *map = memset(NEW(word, count), 0xff, count * sizeof(word));
    for (word i = 0; i < geometry->sample_points.count; i++) {
        word *entry = &map[patch_map_index(i)], mesh_patch = points[i].mesh_patch & ~SAMPLE_POINT_OUTSIDE;
        if (points[i].triangle == NONE || *entry == PATCH_MAP_MIXED)
            continue;
        if (*entry != NONE && !patches_touch(plan, *entry, mesh_patch))
            *entry = PATCH_MAP_MIXED;
        else if (*entry == NONE || point_represents_square(i))
            *entry = mesh_patch;
    }
    workspace_write(memory->space, BUFFER_PATCH_MAP, patch_map_index(geometry->sample_points.first), count,
                    map);
    free(map);
}

shape *shape_create(allocator *memory, const scene_mesh *fronts, const layout_object *placed)
{
    const layout_unwrap *sided = placed->unwrap;
    scene_mesh *mesh = mesh_with_backs(fronts, sided->backs);
    const layout_unwrap flattened = layout_unwrap_flatten(sided), *unwrap = &flattened;
    shape *geometry = NEW(shape, 1);
    *geometry =
        (shape){.key = unwrap->key, .mesh = scene_item_retain(fronts), .faces = mesh, .scale = unwrap->scale};
    uint32_t *first_blocks = blocks_list(geometry, placed);
    triangle_record *triangles = triangles_make(mesh, unwrap, first_blocks);
    triangles_pair(triangles, fronts->triangle_count, sided->backs);
    triangles_measure(geometry, triangles);
    float widest = vec3_largest(box_size(geometry->bounds));
    geometry->texel_size = MIN(1 / unwrap->density, widest);
    texel_sizes_measure(triangles, mesh->triangle_count, geometry->texel_size, widest);
    geometry->triangles = allocator_add(memory, BUFFER_TRIANGLES, mesh->triangle_count, triangles);
    tree_upload(memory, geometry, triangles);

    size_t point_count = geometry->blocks.count * LANES;
    sample_point_record *points = NEW(sample_point_record, point_count);
    for (uint32_t piece = 0; piece < unwrap->piece_count; piece++)
        sample_points_make(mesh, unwrap, piece, first_blocks[piece] * LANES,
                           points + (size_t)first_blocks[piece] * LANES);
    blocks_measure(geometry, triangles, points);
    mesh_patch_plan plan =
        mesh_patches_make(triangles, points, point_count, geometry->bounds, geometry->texel_size);
    geometry->patch_size = plan.patch_size;
    readers_list(geometry, points, &plan);
    geometry->sample_points = allocator_add(memory, BUFFER_SAMPLE_POINTS, point_count, points);
    patch_map_upload(memory, geometry, points, &plan);
    if (mesh->uv0 || mesh->uv1 || mesh->colors || geometry->slot_count > 1)
        geometry->footprints =
            footprints_add(memory, triangles, mesh->triangle_count, points, geometry->texel_size, &plan);
    geometry->mesh_patches =
        allocator_add(memory, BUFFER_MESH_PATCHES, plan.mesh_patches.count, plan.mesh_patches.items);

    ARRAY_FREE(plan.mesh_patches);
    free(points);
    free(triangles);
    free(first_blocks);
    return geometry;
}

void shape_destroy(allocator *memory, shape *geometry)
{
    allocator_return(memory, BUFFER_NODES, &geometry->nodes);
    allocator_return(memory, BUFFER_LEAVES, &geometry->leaves);
    allocator_return(memory, BUFFER_TRIANGLES, &geometry->triangles);
    allocator_return(memory, BUFFER_ATTRIBUTES, &geometry->attributes);
    allocator_return(memory, BUFFER_SAMPLE_POINTS, &geometry->sample_points);
    allocator_return(memory, BUFFER_MESH_PATCHES, &geometry->mesh_patches);
    allocator_return(memory, BUFFER_FOOTPRINTS, &geometry->footprints);
    scene_item_release(geometry->mesh);
    scene_item_release(geometry->faces);
    ARRAY_FREE(geometry->blocks);
    ARRAY_FREE(geometry->parts);
    free(geometry->first_readers);
    free(geometry->readers);
    free(geometry);
}

word shape_attributes(allocator *memory, shape *geometry)
{
    if (!geometry->attributes.count) {
        attribute_record *attributes = triangles_attributes(geometry->faces);
        geometry->attributes =
            allocator_add(memory, BUFFER_ATTRIBUTES, geometry->faces->triangle_count, attributes);
        free(attributes);
    }
    return geometry->attributes.first;
}
