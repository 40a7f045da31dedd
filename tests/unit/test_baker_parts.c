/* The baker's bookkeeping on the host, against brute force. */
#include "atlas_scenes.h"

#include "bake/dispatch/allocator.h"
#include "bake/dispatch/dispatcher.h"
#include "bake/dispatch/id_queue.h"
#include "bake/guiding/guides.h"
#include "bake/integrator/stopping_rule.h"
#include "bake/output/discard.h"
#include "bvh/box_tree.h"
#include "runtime/halves.h"

/* Yields the depth, and counts each item that it finds. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static uint32_t node_check(const box_tree *tree, uint32_t index, uint32_t leaf_size, uint32_t *found)
{
    uint32_t depth = 0;
    const tree_node *node = &tree->nodes.items[index];
    for (const tree_child *child = node->children; child < node->children + node->width; child++) {
        for (const tree_item *item = tree->order.items + child->first;
             item < tree->order.items + child->first + child->count; item++) {
            box both = box_union(child->bounds, item->bounds);
            if (!vec3_equal(both.low, child->bounds.low) || !vec3_equal(both.high, child->bounds.high))
                ck_abort_msg("item %u sticks out of its node", item->id);
            found[item->id] += child->node == NONE;
        }
        ck_assert(child->node == NONE ? child->count <= leaf_size : child->node > index);
        uint32_t below = child->node == NONE ? 0 : node_check(tree, child->node, leaf_size, found);
        depth = MAX(depth, below);
    }
    return depth + 1;
}

/* Scattered boxes; boxes that all coincide; and ever smaller ones, which would make a chain. */
START_TEST(a_tree_holds_each_item_once_within_its_depth)
{
    const uint32_t count = 500, depth = 4, leaf_size = _i % 2 ? 4 : 1;
    uint64_t seed = (uint64_t)_i;
    tree_item_array items = {0};
    for (uint32_t i = 0; i < count; i++) {
        vec3 low =
            _i / 2 == 0 ? random_point(&seed, 0, 50) : vec3_splat(_i / 2 == 1 ? 1 : powf(0.9F, (float)i));
        ARRAY_PUSH(items, (tree_item){{low, vec3_scale(low, 1.05F)}, i});
    }
    box_tree tree = box_tree_build(items, leaf_size, depth);
    uint32_t *found = NEW(uint32_t, count);
    ck_assert_uint_le(node_check(&tree, 0, leaf_size, found), depth);
    for (uint32_t i = 0; i < count; i++)
        ck_assert_uint_eq(found[i], 1);
    free(found);
    box_tree_free(&tree);
}
END_TEST

START_TEST(an_allocator_never_hands_out_an_item_twice_and_gets_all_back)
{
    enum {
        HOLDERS = 40,
        MOST = 30
    };
    uint64_t seed = 1;
    allocator memory = {0};
    range held[HOLDERS] = {0};
    for (int step = 0; step < 3000; step++) {
        range *own = &held[random_below(&seed, HOLDERS)];
        allocator_return(&memory, BUFFER_NODES, own);
        *own = allocator_take(&memory, BUFFER_NODES, random_below(&seed, MOST));
        for (const range *other = held; other < held + HOLDERS; other++)
            if (other != own && own->count && other->count && own->first < range_end(*other) &&
                other->first < range_end(*own))
                ck_abort_msg("two ranges overlap at step %d", step);
    }
    ck_assert_uint_lt(memory.lists[BUFFER_NODES].end, (size_t)HOLDERS * MOST);
    for (range *own = held; own < held + HOLDERS; own++)
        allocator_return(&memory, BUFFER_NODES, own);
    ck_assert_uint_eq(memory.lists[BUFFER_NODES].end + memory.lists[BUFFER_NODES].gaps.count, 0);
    allocator_destroy(&memory);
}
END_TEST

START_TEST(a_queue_keeps_the_first_place_of_each_id)
{
    enum {
        IDS = 50
    };
    uint64_t seed = 2;
    id_queue queue = {0};
    uint32_t plain[IDS], count = 0;
    for (int step = 0; step < 3000; step++) {
        uint32_t id = random_below(&seed, IDS), at = 0;
        while (at < count && plain[at] != id)
            at++;
        ck_assert_int_eq(id_queue_has(&queue, id), at < count);
        id_queue_push(&queue, id);
        plain[at] = id, count += at == count;
        while (count && random_below(&seed, 5) < 2) {
            ck_assert_uint_eq(id_queue_pop(&queue), plain[0]);
            memmove(plain, plain + 1, --count * sizeof *plain);
        }
        ck_assert_uint_eq(id_queue_count(&queue), count);
    }
    id_queue_free(&queue);
}
END_TEST

START_TEST(a_scattered_queue_keeps_its_ids_and_their_marks)
{
    const uint32_t run_length = 3;
    for (uint32_t count = 0; count < 40; count++) {
        id_queue queue = {0};
        for (uint32_t id = 0; id <= count; id++)
            id_queue_mark(&queue, id, id);
        id_queue_pop(&queue);
        id_queue_scatter(&queue, run_length);
        ck_assert_uint_eq(id_queue_count(&queue), count);
        if (count > run_length)
            ck_assert_uint_gt(id_queue_at(&queue, run_length), count / 2);
        for (uint32_t marks, id; id_queue_count(&queue);) {
            id = id_queue_pop_marked(&queue, &marks);
            ck_assert(id > 0 && marks == id); /* an id that came twice would have lost its marks */
        }
        id_queue_free(&queue);
    }
}
END_TEST

static size_t jobs_that_fit(dispatcher *dispatch)
{
    batch *work = batch_begin(dispatch, NULL, KERNEL_JOIN_TEXELS);
    while (batch_has_room(work))
        BATCH_ADD(work, 1, block_job, 0);
    return work->count;
}

/* Each job takes a millisecond on the slow one, and a microsecond on the fast one. */
START_TEST(a_launch_fills_a_gpu_only_if_it_stays_short)
{
    const device_info gpu = {.is_gpu = true, .compute_units = 12};
    dispatcher dispatch = {.device = &gpu, .slice = 1e-4};
    ck_assert_uint_eq(jobs_that_fit(&dispatch), gpu.compute_units);
    dispatch.seconds_a_cost[KERNEL_JOIN_TEXELS] = 1e-3;
    ck_assert_uint_lt(jobs_that_fit(&dispatch), 30);
    dispatch.seconds_a_cost[KERNEL_JOIN_TEXELS] = 1e-6;
    ck_assert_uint_ge(jobs_that_fit(&dispatch), (size_t)gpu.compute_units * 16);
    dispatcher_free(&dispatch);
}
END_TEST

/* However the jobs are cut, a block whose noise falls as it should stops at the same count. */
START_TEST(where_a_block_stops_does_not_depend_on_its_jobs)
{
    scene_settings *settings = scene_item_create(SCENE_SETTINGS, "");
    settings->noise = 0.01F, settings->samples = _i ? 100 : 0;
    stopping_rule wanted = stopping_rule_make(settings, true);
    for (uint32_t longest = 1; longest <= LARGEST_ROUND; longest *= 4) {
        film_block block = {0};
        for (uint32_t next; (next = stopping_rule_next(&wanted, &block, LANES, TERM_BOUNCE));) {
            block.samples[TERM_BOUNCE] += MIN(next, longest);
            block.noise[TERM_BOUNCE] = 0.01F * sqrtf(300.0F / (float)block.samples[TERM_BOUNCE]);
        }
        ck_assert_uint_eq(block.samples[TERM_BOUNCE], _i ? 100 : 256 + 128);
    }
    scene_item_release(settings);
}
END_TEST

/* The first two are bright at different texels, so both fit where the sum of their peaks would not. */
START_TEST(a_tile_discards_its_dimmest_layers_while_their_sum_fits_at_every_texel)
{
    const struct {
        int half;
        float light;
    } spots[] = {{0, 0.6F}, {TILE_CHANNELS, 0.7F}, {0, 0.65F}, {1, 5}};
    bake_tile *tiles = NEW(bake_tile, COUNT_OF(spots));
    const bake_tile *layers[COUNT_OF(spots)];
    for (size_t i = 0; i < COUNT_OF(spots); i++)
        tiles[i].scale = 1, tiles[i].halves[spots[i].half] = half_encode(spots[i].light),
        layers[i] = &tiles[i];
    float spent[TILE_BLOCK_COUNT] = {0};
    bool is_kept[COUNT_OF(spots)];
    discard_choose(layers, 2, spent, 1, is_kept);
    ck_assert(!is_kept[0] && !is_kept[1]);
    discard_choose(layers, COUNT_OF(spots), spent, 1, is_kept);
    ck_assert(!is_kept[0] && is_kept[1] && is_kept[2] && is_kept[3]);
    spent[0] = 0.35F;
    discard_choose(layers, 2, spent, 1, is_kept);
    ck_assert(!is_kept[0] && is_kept[1]);
    free(tiles);
}
END_TEST

/* One style's buffers on a real device. */
typedef struct device_rig {
    device *compute;
    bake_profile profile;
    workspace *shared, *layer;
    dispatcher dispatch;
} device_rig;

static void rig_open(device_rig *rig)
{
    error err;
    *rig = (device_rig){0};
    ck_assert_msg(device_open("auto", &rig->compute, &err) == STATUS_OK, "%s", err.message);
    rig->shared = workspace_create(rig->compute, &rig->profile);
    rig->layer = workspace_create_layer(rig->shared);
    rig->dispatch = (dispatcher){.device = device_describe(rig->compute), .slice = 1};
}

static void rig_close(device_rig *rig)
{
    dispatcher_free(&rig->dispatch);
    workspace_destroy(rig->layer);
    workspace_destroy(rig->shared);
    device_close(rig->compute);
}

/* A stage goes on to look up what its jobs name. */
START_TEST(jobs_keep_their_ids_when_the_device_has_failed)
{
    device_rig rig;
    rig_open(&rig);
    workspace_reserve(rig.shared, BUFFER_PIXELS, rig.dispatch.device->memory);
    batch *work = batch_begin(&rig.dispatch, rig.layer, KERNEL_SAMPLE_PROBES);
    BATCH_ADD(work, 1, probe_job, .probe = 7);
    batch_run(work);
    ck_assert_int_eq(workspace_check(rig.shared, &(error){0}), STATUS_LIMIT);
    ck_assert_uint_eq(((const probe_job *)work->jobs.items)->probe, 7);
    rig_close(&rig);
}
END_TEST

/* The preview of every version queues some groups for the search, which says nothing about the last one. */
START_TEST(guides_start_over_until_they_have_been_chosen)
{
    device_rig rig;
    rig_open(&rig);
    guide_set guides = guides_make(&rig.dispatch, NULL, rig.layer);
    guides_begin_search(&guides, true);
    guides_begin_search(&guides, false);
    ck_assert(guides.starts_over);

    ck_assert(guides_choose(&guides, (sweep_record){0}, &(bool){false}));
    source_search_queue(&guides.search, 1, 0);
    guides_begin_search(&guides, false);
    ck_assert(!guides.starts_over);
    guides_free(&guides);
    rig_close(&rig);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("baker parts");
    TCase *cases = tcase_create("baker parts");
    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, a_tree_holds_each_item_once_within_its_depth, 0, 6);
    tcase_add_test(cases, an_allocator_never_hands_out_an_item_twice_and_gets_all_back);
    tcase_add_test(cases, a_queue_keeps_the_first_place_of_each_id);
    tcase_add_test(cases, a_scattered_queue_keeps_its_ids_and_their_marks);
    tcase_add_test(cases, a_launch_fills_a_gpu_only_if_it_stays_short);
    tcase_add_loop_test(cases, where_a_block_stops_does_not_depend_on_its_jobs, 0, 2);
    tcase_add_test(cases, a_tile_discards_its_dimmest_layers_while_their_sum_fits_at_every_texel);
    tcase_add_test(cases, jobs_keep_their_ids_when_the_device_has_failed);
    tcase_add_test(cases, guides_start_over_until_they_have_been_chosen);
    suite_add_tcase(suite, cases);
    return suite;
}
