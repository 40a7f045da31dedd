/* Raw samples leave one baker and enter another: shards and checkpoints must give the light of one bake. */
#include "wire_support.h"

#include "bake/baker.h"
#include "bake/output/chunk.h"
#include "device/opencl.h"

#define STEP_SECONDS 0.002

static const char *const YARD =
    "[{'op': 'mesh.set', 'id': 'quad', 'positions': [0,0,0, 0,0,1, 1,0,1, 1,0,0], 'indices': [0,1,2, 0,2,3]},"
    " {'op': 'object.set', 'id': 'near', 'mesh': 'quad', 'scale': [5, 1, 3]},"
    " {'op': 'object.set', 'id': 'far', 'mesh': 'quad', 'scale': [5, 1, 3], 'translation': [5, 0, 0]},"
    " {'op': 'object.set', 'id': 'wall', 'mesh': 'quad', 'matrix': [10,0,0,0, 0,0,1,0, 0,-2,0,0, 0,2,0,1]},"
    " {'op': 'light.set', 'id': 'lamp', 'position': [2, 1.5, 2], 'intensity': 20, 'radius': 0.2},"
    " {'op': 'environment.set', 'color': [0.2, 0.3, 0.5]},"
    " {'op': 'grid.set', 'id': 'grid', 'position': [5, 1, 1.5], 'size': [8, 1, 2], 'counts': [3, 2, 2]},"
    " {'op': 'settings.set', 'density': 10}]";

#define LAMP(x) "{'op': 'light.set', 'id': '" #x "', 'position': [" #x ", 0.3, 1], 'intensity': " #x #x "},"
#define NINE_LAMPS LAMP(1) LAMP(2) LAMP(3) LAMP(4) LAMP(5) LAMP(6) LAMP(7) LAMP(8) LAMP(9)

static const char *const VARIANTS[] = {
    "{'op': 'settings.set', 'seed': 1}",
    "[{'op': 'light.set', 'id': 'torch', 'position': [8, 1, 1], 'intensity': 9, 'style': 'flicker'},"
    " {'op': 'settings.set', 'outputs': ['directional', 'ao', 'shadowmask']}]",
    /* So many blocks that a shard skips most, and so many lamps that a texel sums only the near ones. */
    "[" NINE_LAMPS "{'op': 'settings.set', 'density': 40, 'noise': 0.5}]",
};

typedef struct bakery {
    baker *oven;
    hash_map light; /* a checksum for each tile and probe, as it was last sent */
    bake_progress progress;
} bakery;

static bakery bakery_open(device *compute, int variant, const char *change)
{
    scene *snapshot = NULL;
    apply(&snapshot, YARD);
    apply(&snapshot, VARIANTS[variant]);
    if (change)
        apply(&snapshot, change);
    bakery shop = {.oven = baker_create(compute)};
    baker_set_scene(shop.oven, snapshot);
    scene_release(snapshot);
    return shop;
}

static void bakery_close(bakery *shop)
{
    baker_destroy(shop->oven);
    hash_map_free(&shop->light);
}

static void light_note(bakery *shop, const uint32_t place[4], const void *data, size_t size)
{
    content_hash sum = content_hash_of(data, size);
    memcpy(&hash_map_insert(&shop->light, content_hash_of(place, 4 * sizeof *place))->number, sum.bytes,
           sizeof(uint32_t));
}

static void bakery_step(bakery *shop)
{
    bake_update update;
    error err = {0};
    assert_ok(baker_step(shop->oven, STEP_SECONDS, &update, &err), err);
    shop->progress = update.progress;
    for (const bake_tile *tile = update.tiles; tile != update.tiles + update.tile_count; tile++)
        light_note(shop, (uint32_t[]){tile->page, tile->layer, tile->x, tile->y}, tile, sizeof *tile);
    for (size_t i = 0; i < update.probe_run_count; i++) {
        const bake_probe_run *run = &update.probe_runs[i];
        for (uint32_t probe = 0; run->visibility && probe < run->count; probe++)
            light_note(shop, (uint32_t[]){NONE, NONE, run->start + probe, 0}, &run->visibility[probe],
                       sizeof(probe_visibility));
        for (uint32_t probe = 0; run->probes && probe < run->count; probe++)
            light_note(shop, (uint32_t[]){NONE, run->style, run->start + probe, 0}, &run->probes[probe],
                       sizeof(bake_probe));
    }
}

static void bakery_finish(bakery *shop)
{
    while (baker_has_work(shop->oven))
        bakery_step(shop);
    ck_assert_int_eq(shop->progress.quality, QUALITY_FINAL);
}

/* Yields the number of pieces. */
static uint32_t samples_pass(bakery *from, bakery *to)
{
    uint32_t count = 0;
    uint64_t cursor = 0;
    for (blob *piece; (piece = baker_save_samples(from->oven, &cursor)); count++) {
        baker_import_samples(to->oven, piece);
        blob_release(piece);
    }
    return count;
}

static size_t light_differences(const bakery *a, const bakery *b)
{
    size_t count = 0;
    ck_assert_uint_gt(a->light.count, 16);
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&a->light, entry));) {
        const hash_entry *other = hash_map_find(&b->light, entry->key);
        count += !other || other->number != entry->number;
    }
    return count;
}

/* Of the kernels whose names start with "sample_". */
static uint64_t sampling_rays(const bakery *shop)
{
    uint64_t rays = 0;
    const kernel_profile *kernels = baker_profile(shop->oven)->kernels;
    for (size_t i = 0; i < PROFILE_MOST_ENTRIES; i++)
        if (kernels[i].name && strncmp(kernels[i].name, "sample_", strlen("sample_")) == 0)
            rays += kernels[i].rays;
    return rays;
}

static device *device_take(void)
{
    device *compute = NULL;
    error err = {0};
    assert_ok(device_open("auto", &compute, &err), err);
    return compute;
}

START_TEST(merged_shards_are_one_bake_and_need_no_more_samples)
{
    const int shard_count = 5;
    device *compute = device_take();
    bakery whole = bakery_open(compute, _i, NULL), merged = bakery_open(compute, _i, NULL);
    bakery previewed = bakery_open(compute, _i, "{'op': 'settings.set', 'quality': 'preview'}");
    bakery_finish(&whole);
    while (baker_has_work(previewed.oven))
        bakery_step(&previewed);
    uint32_t pieces = 0;
    for (int index = 0; index < shard_count; index++) {
        char change[80];
        snprintf(change, sizeof change, "{'op': 'settings.set', 'shard': %d, 'shard_count': %d}", index,
                 shard_count);
        bakery shard = bakery_open(compute, _i, change);
        bakery_finish(&shard);
        ck_assert_uint_eq(shard.light.count, 0);
        ck_assert_uint_lt(shard.progress.rays, whole.progress.rays);
        pieces += samples_pass(&shard, &merged);
        bakery_close(&shard);
    }
    bakery_finish(&merged);
    ck_assert_uint_eq(merged.progress.pieces_taken, pieces);
    ck_assert_uint_eq(light_differences(&whole, &merged), 0);
    ck_assert_uint_gt(light_differences(&previewed, &merged), 0);
    ck_assert_uint_gt(sampling_rays(&whole), 2 * sampling_rays(&previewed));
    ck_assert_uint_le(sampling_rays(&merged), sampling_rays(&previewed) * 11 / 10);
    bakery_close(&previewed);
    bakery_close(&merged);
    bakery_close(&whole);
    device_close(compute);
}
END_TEST

/* The samples pass through a baker that never gets to take them up. */
START_TEST(a_bake_resumes_from_any_step)
{
    device *compute = device_take();
    bakery whole = bakery_open(compute, 1, NULL), stopped = bakery_open(compute, 1, NULL);
    bakery waiting = bakery_open(compute, 1, NULL), resumed = bakery_open(compute, 1, NULL);
    bakery_finish(&whole);
    while (stopped.progress.rays < whole.progress.rays * 3 / 4)
        bakery_step(&stopped);
    ck_assert_uint_gt(samples_pass(&stopped, &waiting), 0);
    samples_pass(&waiting, &resumed);
    bakery_finish(&resumed);
    ck_assert_uint_eq(light_differences(&whole, &resumed), 0);
    ck_assert_uint_lt(resumed.progress.rays, whole.progress.rays);
    bakery_close(&resumed);
    bakery_close(&waiting);
    bakery_close(&stopped);
    bakery_close(&whole);
    device_close(compute);
}
END_TEST

START_TEST(foreign_and_damaged_pieces_do_no_harm)
{
    const int damaged_count = 200;
    const char *const brighter = "{'op': 'light.set', 'id': 'lamp', 'intensity': 21}";
    device *compute = device_take();
    bakery other = bakery_open(compute, 0, brighter), whole = bakery_open(compute, 0, NULL),
           offered = bakery_open(compute, 0, NULL);
    bakery_finish(&other);
    bakery_finish(&whole);
    uint32_t foreign = samples_pass(&other, &offered);
    bakery_finish(&offered);
    ck_assert_uint_eq(offered.progress.pieces_ignored, foreign);
    ck_assert_uint_eq(light_differences(&whole, &offered), 0);

    uint64_t cursor = 0, seed = 1;
    uint32_t count = 0;
    for (blob *piece; (piece = baker_save_samples(whole.oven, &cursor)); blob_release(piece)) {
        for (int i = 0; i < damaged_count; i++, count++) {
            uint32_t *words = memory_copy(piece->data, piece->size);
            words[random_below(&seed, 2 * sizeof(chunk_header) / sizeof *words)] = random_below(&seed, 4) - 1;
            blob *damaged =
                blob_adopt(words, i % 10 ? piece->size : random_below(&seed, (uint32_t)piece->size));
            baker_import_samples(offered.oven, damaged);
            blob_release(damaged);
        }
    }
    bakery_finish(&offered);
    ck_assert_uint_eq(offered.progress.pieces_taken + offered.progress.pieces_ignored, foreign + count);
    bakery_close(&offered);
    bakery_close(&whole);
    bakery_close(&other);
    device_close(compute);
}
END_TEST

/* With so many lamps, the far ones move from the direct term to the bounce. */
START_TEST(lamps_are_split_as_in_a_fresh_level_whatever_came_before)
{
    device *compute = device_take();
    scene *snapshot = NULL;
    apply(&snapshot, YARD);
    bakery edited = {.oven = baker_create(compute)}, fresh = {.oven = baker_create(compute)};
    baker_set_scene(edited.oven, snapshot);
    bakery_finish(&edited);
    apply(&snapshot, "[" NINE_LAMPS "{'op': 'settings.set', 'noise': 0.5}]");
    baker_set_scene(edited.oven, snapshot);
    baker_set_scene(fresh.oven, snapshot);
    bakery_finish(&edited);
    uint32_t pieces = samples_pass(&edited, &fresh);
    bakery_finish(&fresh);
    ck_assert_uint_gt(pieces, 0);
    ck_assert_uint_eq(fresh.progress.pieces_taken, pieces);
    scene_release(snapshot);
    bakery_close(&fresh);
    bakery_close(&edited);
    device_close(compute);
}
END_TEST

/* What the last solve reported must not be taken for news about an object that is gone. */
START_TEST(any_launch_of_a_removal_may_fail)
{
    device *compute = device_take();
    scene *before = NULL;
    apply(&before, YARD);
    apply(&before, "{'op': 'settings.set', 'quality': 'preview', 'density': 4}");
    scene *after = scene_retain(before);
    apply(&after, "{'op': 'object.remove', 'id': 'wall'}");
    status outcome = STATUS_DEVICE;
    uint64_t launch = 0;
    while (outcome == STATUS_DEVICE) {
        bakery shop = {.oven = baker_create(compute)};
        baker_set_scene(shop.oven, before);
        while (baker_has_work(shop.oven))
            bakery_step(&shop);
        compute->first_failing_launch = compute->last_failing_launch = compute->launches + ++launch;
        baker_set_scene(shop.oven, after);
        while (baker_has_work(shop.oven))
            outcome = baker_step(shop.oven, STEP_SECONDS, &(bake_update){0}, &(error){0});
        bakery_close(&shop);
    }
    ck_assert_int_eq(outcome, STATUS_OK);
    ck_assert_uint_gt(launch, 8);
    scene_release(after);
    scene_release(before);
    device_close(compute);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("samples");
    TCase *cases = tcase_create("samples");
    tcase_set_timeout(cases, 300);
    tcase_add_loop_test(cases, merged_shards_are_one_bake_and_need_no_more_samples, 0, COUNT_OF(VARIANTS));
    tcase_add_test(cases, a_bake_resumes_from_any_step);
    tcase_add_test(cases, foreign_and_damaged_pieces_do_no_harm);
    tcase_add_test(cases, lamps_are_split_as_in_a_fresh_level_whatever_came_before);
    tcase_add_test(cases, any_launch_of_a_removal_may_fail);
    suite_add_tcase(suite, cases);
    return suite;
}
