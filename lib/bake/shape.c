#include "bake/shape.h"

#include "bake/seats.h"
#include "bake/sites.h"
#include "bake/triangles.h"

#include <string.h>

/* Yields the first block of each piece. */
static uint32_t *blocks_list(shape *form, const layout_unwrap *unwrap)
{
    uint32_t *first_blocks = NEW(uint32_t, unwrap->piece_count);
    for (uint32_t piece = 0; piece < unwrap->piece_count; piece++) {
        first_blocks[piece] = (uint32_t)form->blocks.count;
        uint32_t wide = unwrap->pieces[piece].width / BLOCK_SIDE,
                 high = unwrap->pieces[piece].height / BLOCK_SIDE;
        for (uint32_t i = 0; i < wide * high; i++)
            ARRAY_PUSH(form->blocks,
                       (shape_block){box_empty(), 0, piece, {NONE, i % wide, i / wide, wide, high}});
    }
    return first_blocks;
}

static void triangles_measure(shape *form, const triangle_record *triangles)
{
    form->bounds = (box){0};
    form->slot_count = 1;
    for (const triangle_record *triangle = triangles; triangle < triangles + form->mesh->triangle_count;
         triangle++) {
        form->slot_count = MAX(form->slot_count, triangle->slot + 1);
        for (int i = 0; i < 3; i++) {
            form->bounds = box_include(form->bounds, triangle->corners[i]);
            vec3 edge = vec3_subtract(triangle->corners[i], triangle->corners[(i + 1) % 3]);
            form->longest_edge = MAX(form->longest_edge, vec3_largest(edge));
        }
    }
}

static void tree_upload(store *memory, shape *form, const triangle_record *triangles)
{
    bvh tree = bvh_over_triangles(triangles, form->mesh->triangle_count);
    form->nodes = store_take(memory, BUFFER_NODES, tree.nodes.count);
    form->leaves = store_add(memory, BUFFER_LEAVES, tree.leaves.count, tree.leaves.items);
    bvh_move(&tree, form->nodes.first, form->leaves.first);
    workspace_write(memory->space, BUFFER_NODES, form->nodes.first, tree.nodes.count, tree.nodes.items);
    form->root = tree.root;
    const bvh_node *node = tree.nodes.items;
    for (uint32_t lane = 0; lane < BVH_WIDTH && tree.nodes.count == 1 && (node->children[lane] & BVH_LEAF);
         lane++)
        ARRAY_PUSH(form->parts, (tree_item){bvh_lane_bounds(node, lane), node->children[lane]});
    bvh_free(&tree);
}

static void blocks_measure(shape *form, const triangle_record *triangles, const seat_record *seats)
{
    for (size_t i = 0; i < form->blocks.count * LANES; i++) {
        if (seats[i].triangle == NONE)
            continue;
        shape_block *block = &form->blocks.items[i / LANES];
        block->bounds =
            box_include(block->bounds, seat_blend(&seats[i], triangles[seats[i].triangle].corners));
        block->seat_count++;
    }
}

typedef struct reading {
    uint32_t group, block;
} reading;

static void readers_list(shape *form, const seat_record *seats, const site_plan *plan)
{
    size_t group_count = plan->sites.count / LANES;
    ARRAY(reading) readings = {0};
    uint32_t *last_readers = NEW(uint32_t, group_count), site = NONE; /* 1 + a block */
    form->first_readers = NEW(uint32_t, group_count + 2);
    for (uint32_t i = 0; i < form->blocks.count * LANES; i++) {
        site = i % LANES ? site : NONE;
        if (seats[i].triangle == NONE || (seats[i].site & ~SEAT_OUTSIDE) == site)
            continue;
        site = seats[i].site & ~SEAT_OUTSIDE;
        for (int n = -1; n < SITE_NEIGHBOURS; n++) {
            uint32_t read = n < 0 ? site : plan->sites.items[site].neighbours[n];
            if (read == NONE || last_readers[read / LANES] == i / LANES + 1)
                continue;
            last_readers[read / LANES] = i / LANES + 1;
            form->first_readers[read / LANES + 2]++;
            ARRAY_PUSH(readings, (reading){read / LANES, i / LANES});
        }
    }

    for (size_t group = 2; group < group_count + 2; group++)
        form->first_readers[group] += form->first_readers[group - 1];
    form->readers = NEW(uint32_t, readings.count);
    for (size_t i = 0; i < readings.count; i++)
        form->readers[form->first_readers[readings.items[i].group + 1]++] = readings.items[i].block;
    free(last_readers);
    ARRAY_FREE(readings);
}

static bool sites_touch(const site_plan *plan, word a, word b)
{
    for (int i = 0; i < SITE_NEIGHBOURS && a != b; i++)
        if (plan->sites.items[a].neighbours[i] == b)
            return true;
    return a == b;
}

/* The corner varies, so that no patch gains on its neighbours. */
static bool seat_speaks_for_quad(word seat)
{
    const word golden = 0x9e3779b9U;
    return seat_quad(seat) * golden >> 30 == seat % 2 + seat / BLOCK_SIDE % 2 * 2;
}

static void quads_upload(store *memory, const shape *form, const seat_record *seats, const site_plan *plan)
{
    size_t count = form->seats.count / QUAD_SEATS;
    word *quads = memset(NEW(word, count), 0xff, count * sizeof(word));
    for (word i = 0; i < form->seats.count; i++) {
        word *quad = &quads[seat_quad(i)], site = seats[i].site & ~SEAT_OUTSIDE;
        if (seats[i].triangle == NONE || *quad == QUAD_MIXED)
            continue;
        if (*quad != NONE && !sites_touch(plan, *quad, site))
            *quad = QUAD_MIXED;
        else if (*quad == NONE || seat_speaks_for_quad(i))
            *quad = site;
    }
    workspace_write(memory->space, BUFFER_QUADS, seat_quad(form->seats.first), count, quads);
    free(quads);
}

shape *shape_create(store *memory, const scene_mesh *mesh, const layout_unwrap *unwrap)
{
    shape *form = NEW(shape, 1);
    *form = (shape){.key = unwrap->key, .mesh = scene_item_retain(mesh), .scale = unwrap->scale};
    uint32_t *first_blocks = blocks_list(form, unwrap);
    triangle_record *triangles = triangles_make(mesh, unwrap, first_blocks);
    triangles_measure(form, triangles);
    form->texel_size = MIN(1 / unwrap->density, vec3_largest(box_size(form->bounds)));
    form->triangles = store_add(memory, BUFFER_TRIANGLES, mesh->triangle_count, triangles);
    tree_upload(memory, form, triangles);

    size_t seat_count = form->blocks.count * LANES;
    seat_record *seats = NEW(seat_record, seat_count);
    for (uint32_t piece = 0; piece < unwrap->piece_count; piece++)
        seats_make(mesh, unwrap, piece, first_blocks[piece] * LANES,
                   seats + (size_t)first_blocks[piece] * LANES);
    blocks_measure(form, triangles, seats);
    site_plan plan = sites_make(triangles, seats, seat_count, form->bounds, form->texel_size);
    form->patch_size = plan.patch_size;
    readers_list(form, seats, &plan);
    form->seats = store_add(memory, BUFFER_SEATS, seat_count, seats);
    quads_upload(memory, form, seats, &plan);
    form->sites = store_add(memory, BUFFER_SITES, plan.sites.count, plan.sites.items);

    ARRAY_FREE(plan.sites);
    free(seats);
    free(triangles);
    free(first_blocks);
    return form;
}

void shape_destroy(store *memory, shape *form)
{
    store_return(memory, BUFFER_NODES, &form->nodes);
    store_return(memory, BUFFER_LEAVES, &form->leaves);
    store_return(memory, BUFFER_TRIANGLES, &form->triangles);
    store_return(memory, BUFFER_PAINTS, &form->paints);
    store_return(memory, BUFFER_SEATS, &form->seats);
    store_return(memory, BUFFER_SITES, &form->sites);
    scene_item_release(form->mesh);
    ARRAY_FREE(form->blocks);
    ARRAY_FREE(form->parts);
    free(form->first_readers);
    free(form->readers);
    free(form);
}

word shape_paint(store *memory, shape *form)
{
    if (!form->paints.count) {
        paint_record *paints = triangles_paint(form->mesh);
        form->paints = store_add(memory, BUFFER_PAINTS, form->mesh->triangle_count, paints);
        free(paints);
    }
    return form->paints.first;
}
