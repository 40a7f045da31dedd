#include "bake/scene/shape_draft.h"

#include "bake/scene/sample_points.h"
#include "bake/scene/texel_sizes.h"
#include "bake/scene/triangles.h"
#include "base/parallel.h"

#include <string.h>

/* The steps of a shape run side by side if it has more blocks than this, or more triangles. */
#define BLOCKS_PER_TASK 512
#define MOST_SERIAL_TRIANGLES 1024

/* What the steps work on. Those that run side by side write different members, and different fields of a
 * triangle. */
typedef struct drafting {
    shape_draft draft;
    const layout_unwrap *unwrap;
    uint32_t *first_blocks; /* by piece */
    bool is_large;
} drafting;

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

static void blocks_measure(void *context, size_t first, size_t end)
{
    const shape_draft *draft = context;
    for (size_t i = first * LANES; i < end * LANES; i++) {
        const sample_point_record *point = &draft->points[i];
        if (point->triangle == NONE)
            continue;
        shape_block *block = &draft->geometry->blocks.items[i / LANES];
        const triangle_record *triangle = &draft->triangles[point->triangle];
        block->bounds = box_include(block->bounds, sample_point_blend(point, triangle->corners));
        block->record.texel_size = MAX(block->record.texel_size, triangle->texel_size);
        block->point_count++;
    }
}

typedef struct reading {
    uint32_t group;
    shape_reader reader;
} reading;

static void readers_list(shape *geometry, const sample_point_record *points, const mesh_patch_plan *plan)
{
    size_t group_count = plan->mesh_patches.count / LANES;
    ARRAY(reading) readings = {0};
    uint32_t *last_readings = NEW(uint32_t, group_count); /* 1 + an index in `readings` */
    uint32_t mesh_patch = NONE;
    geometry->first_readers = NEW(uint32_t, group_count + 2);
    for (uint32_t i = 0; i < geometry->blocks.count * LANES; i++) {
        mesh_patch = i % LANES ? mesh_patch : NONE;
        if (points[i].triangle == NONE || (points[i].mesh_patch & ~SAMPLE_POINT_OUTSIDE) == mesh_patch)
            continue;
        mesh_patch = points[i].mesh_patch & ~SAMPLE_POINT_OUTSIDE;
        for (int n = -1; n < PATCH_NEIGHBOURS; n++) {
            uint32_t read = n < 0 ? mesh_patch : plan->mesh_patches.items[mesh_patch].neighbours[n];
            if (read == NONE)
                continue;
            uint32_t *last = &last_readings[read / LANES];
            if (!*last || readings.items[*last - 1].reader.block != i / LANES) {
                geometry->first_readers[read / LANES + 2]++;
                ARRAY_PUSH(readings, (reading){read / LANES, {.block = i / LANES}});
                *last = (uint32_t)readings.count;
            }
            readings.items[*last - 1].reader.patches |= (uint64_t)1 << read % LANES;
        }
    }

    for (size_t group = 2; group < group_count + 2; group++)
        geometry->first_readers[group] += geometry->first_readers[group - 1];
    geometry->readers = NEW(shape_reader, readings.count);
    for (size_t i = 0; i < readings.count; i++)
        geometry->readers[geometry->first_readers[readings.items[i].group + 1]++] = readings.items[i].reader;
    free(last_readings);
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

static void patch_map_fill(void *context, size_t first, size_t end)
{
    const shape_draft *draft = context;
    const size_t block_entries = LANES / PATCH_MAP_TEXELS;
    memset(draft->patch_map + first * block_entries, 0xff, (end - first) * block_entries * sizeof(word));
    for (word i = (word)first * LANES; i < end * LANES; i++) {
        word *entry = &draft->patch_map[patch_map_index(i)],
             mesh_patch = draft->points[i].mesh_patch & ~SAMPLE_POINT_OUTSIDE;
        if (draft->points[i].triangle == NONE || *entry == PATCH_MAP_MIXED)
            continue;
        if (*entry != NONE && !patches_touch(&draft->plan, *entry, mesh_patch))
            *entry = PATCH_MAP_MIXED;
        else if (*entry == NONE || point_represents_square(i))
            *entry = mesh_patch;
    }
}

static size_t point_count(const shape_draft *draft)
{
    return draft->geometry->blocks.count * LANES;
}

/* The steps that follow from the mesh patches, the longest first. */
enum {
    STEP_FOOTPRINTS,
    STEP_READERS,
    STEP_PATCH_MAP,
    PATCH_STEP_COUNT
};

static void patch_step_run(void *context, size_t step)
{
    shape_draft *draft = context;
    shape *geometry = draft->geometry;
    const scene_mesh *mesh = geometry->faces;
    if (step == STEP_FOOTPRINTS && (mesh->uv0 || mesh->uv1 || mesh->colors || geometry->slot_count > 1))
        draft->footprints = footprints_make(draft->triangles, mesh->triangle_count, draft->points,
                                            geometry->texel_size, &draft->plan);
    else if (step == STEP_READERS)
        readers_list(geometry, draft->points, &draft->plan);
    else if (step == STEP_PATCH_MAP)
        parallel_ranges(geometry->blocks.count, BLOCKS_PER_TASK, patch_map_fill, draft);
}

static void piece_sample(void *context, size_t piece)
{
    const drafting *work = context;
    uint32_t first = work->first_blocks[piece] * LANES;
    sample_points_make(work->draft.geometry->faces, work->unwrap, (uint32_t)piece, first,
                       work->draft.points + first);
}

static void texels_make(drafting *work)
{
    shape_draft *draft = &work->draft;
    shape *geometry = draft->geometry;
    draft->points = NEW(sample_point_record, point_count(draft));
    draft->patch_map = NEW(word, point_count(draft) / PATCH_MAP_TEXELS);
    parallel_run_if(work->is_large, work->unwrap->piece_count, piece_sample, work);
    draft->plan = mesh_patches_make(draft->triangles, draft->points, point_count(draft), geometry->bounds,
                                    geometry->texel_size);
    geometry->patch_size = draft->plan.patch_size;
    geometry->patch_count = draft->plan.used_count;
    parallel_run_if(work->is_large, PATCH_STEP_COUNT, patch_step_run, draft);
}

/* The steps that follow from the triangles, the longest first. */
enum {
    STEP_TREE,
    STEP_TEXELS,
    STEP_SOLIDS,
    STEP_TEXEL_SIZES,
    STEP_COUNT
};

static void step_run(void *context, size_t step)
{
    drafting *work = context;
    shape_draft *draft = &work->draft;
    const shape *geometry = draft->geometry;
    if (step == STEP_TREE)
        draft->tree = bvh_over_triangles(draft->triangles, geometry->mesh->triangle_count);
    else if (step == STEP_TEXELS)
        texels_make(work);
    else if (step == STEP_SOLIDS)
        triangles_mark_solids(draft->triangles, geometry->faces);
    else
        texel_sizes_measure(draft->triangles, geometry->faces->triangle_count, geometry->texel_size,
                            vec3_largest(box_size(geometry->bounds)));
}

shape_draft shape_draft_make(const scene_mesh *fronts, const layout_object *placed)
{
    const blob *backs = placed->unwrap->backs;
    const layout_unwrap unwrap = layout_unwrap_flatten(placed->unwrap);
    shape *geometry = NEW(shape, 1);
    *geometry = (shape){.key = unwrap.key,
                        .mesh = scene_item_retain(fronts),
                        .faces = mesh_with_backs(fronts, backs),
                        .scale = unwrap.scale};
    drafting work = {{.geometry = geometry}, &unwrap, .first_blocks = blocks_list(geometry, placed)};
    work.is_large =
        geometry->blocks.count > BLOCKS_PER_TASK || fronts->triangle_count > MOST_SERIAL_TRIANGLES;

    work.draft.triangles = triangles_make(geometry->faces, &unwrap, work.first_blocks);
    triangles_pair(work.draft.triangles, fronts->triangle_count, backs);
    triangles_measure(geometry, work.draft.triangles);
    geometry->texel_size = MIN(1 / unwrap.density, vec3_largest(box_size(geometry->bounds)));
    parallel_run_if(work.is_large, STEP_COUNT, step_run, &work);
    parallel_ranges(geometry->blocks.count, BLOCKS_PER_TASK, blocks_measure, &work.draft);
    for (size_t i = 0; i < geometry->blocks.count; i++)
        geometry->largest_texel_size =
            MAX(geometry->largest_texel_size, geometry->blocks.items[i].record.texel_size);
    free(work.first_blocks);
    return work.draft;
}

void shape_drafts_reserve(allocator *memory, const shape_draft *drafts, size_t count)
{
    size_t added[BUFFER_COUNT] = {0};
    for (const shape_draft *draft = drafts; draft < drafts + count; draft++) {
        added[BUFFER_TRIANGLES] += draft->geometry->faces->triangle_count;
        added[BUFFER_ATTRIBUTES] += draft->attributes ? draft->geometry->faces->triangle_count : 0;
        added[BUFFER_NODES] += draft->tree.nodes.count;
        added[BUFFER_LEAVES] += draft->tree.leaves.count;
        added[BUFFER_SAMPLE_POINTS] += point_count(draft);
        added[BUFFER_PATCH_MAP] += point_count(draft) / PATCH_MAP_TEXELS;
        added[BUFFER_FOOTPRINTS] += draft->footprints.count;
        added[BUFFER_MESH_PATCHES] += draft->plan.mesh_patches.count;
    }
    size_t mapped = patch_map_index(memory->lists[BUFFER_SAMPLE_POINTS].end);
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
        if (added[buffer])
            workspace_reserve(memory->space, buffer,
                              added[buffer] +
                                  (buffer == BUFFER_PATCH_MAP ? mapped : memory->lists[buffer].end));
}

/* Takes over the tree. */
static void tree_send(allocator *memory, shape *geometry, bvh tree)
{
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

shape *shape_draft_send(const shape_draft *draft, allocator *memory)
{
    shape *geometry = draft->geometry;
    geometry->triangles =
        allocator_add(memory, BUFFER_TRIANGLES, geometry->faces->triangle_count, draft->triangles);
    if (draft->attributes)
        geometry->attributes =
            allocator_add(memory, BUFFER_ATTRIBUTES, geometry->faces->triangle_count, draft->attributes);
    tree_send(memory, geometry, draft->tree);
    geometry->sample_points = allocator_add(memory, BUFFER_SAMPLE_POINTS, point_count(draft), draft->points);
    workspace_write(memory->space, BUFFER_PATCH_MAP, patch_map_index(geometry->sample_points.first),
                    point_count(draft) / PATCH_MAP_TEXELS, draft->patch_map);
    geometry->footprints =
        allocator_add(memory, BUFFER_FOOTPRINTS, draft->footprints.count, draft->footprints.items);
    mesh_patch_record *patches = draft->plan.mesh_patches.items;
    for (size_t i = 0; i < draft->plan.mesh_patches.count && draft->footprints.count; i++)
        patches[i].first_footprint_point += geometry->footprints.first;
    geometry->mesh_patches =
        allocator_add(memory, BUFFER_MESH_PATCHES, draft->plan.mesh_patches.count, patches);

    free(patches);
    free(draft->footprints.items);
    free(draft->patch_map);
    free(draft->points);
    free(draft->attributes);
    free(draft->triangles);

    return geometry;
}
