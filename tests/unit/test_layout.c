/* Whole scenes on pages: instances, groups, budgets, edits, and layouts taken from earlier bakes. */
#include "atlas_checks.h"

#include "atlas/pack.h"

#ifndef ROUNDS
#define ROUNDS 8
#endif

typedef struct object_name {
    char text[16];
} object_name;

static object_name name_of(uint32_t number)
{
    object_name name;
    snprintf(name.text, sizeof name.text, "object %u", number);
    return name;
}

static scene_object *add_prop(stage *level, uint32_t number, uint64_t *seed)
{
    scene_object *object = stage_object(level, name_of(number).text, random_below(seed, 4) ? "box" : "ball");
    object->scale = random_point(seed, 0.2F, 2);
    return object;
}

static stage stage_with_props(float density, uint32_t page, uint32_t count, uint64_t seed)
{
    stage level = stage_create(density);
    stage_settings(&level)->page = page;
    stage_mesh(&level, "box", soup_cube(1));
    stage_mesh(&level, "ball", soup_patch(patch_sphere, 12, 6));
    for (uint32_t i = 0; i < count; i++)
        add_prop(&level, i, &seed);
    return level;
}

static bool same_rectangles(const layout_object *a, const layout_object *b)
{
    return content_hash_equal(a->unwrap->key, b->unwrap->key) &&
           memcmp(a->places, b->places, a->unwrap->piece_count * sizeof *a->places) == 0;
}

static bool same_bytes(const layout *a, const layout *b)
{
    blob *saved[] = {layout_save(a), layout_save(b)};
    bool same = blob_equal(saved[0], saved[1]);
    blob_release(saved[0]);
    blob_release(saved[1]);
    return same;
}

/* The share of the pages that is surface. */
static double surface_share(const stage *level)
{
    double used = 0;
    double texels = 0;
    for (size_t slot = 0; slot < level->result->objects.count; slot++) {
        const layout_object *placed = level->result->objects.items[slot];
        for (size_t i = 0; placed && i < placed->unwrap->triangle_count; i++)
            used += laid_texels(laid_triangle_of(level, placed->id, i));
    }
    for (size_t i = 0; i < level->result->pages.count; i++)
        texels +=
            (double)level->result->pages.items[i].size.width * level->result->pages.items[i].size.height;
    return used / texels;
}

START_TEST(instances_share_uvs_only_at_a_like_scale)
{
    stage level = stage_with_props(20, 512, 0, 0);
    stage_object(&level, "crate", "box");
    stage_object(&level, "mirrored", "box")->scale = vec3_make(-1, 1, 1);
    stage_object(&level, "turned", "box")->rotation = (quaternion){0, 0.6F, 0, 0.8F};
    stage_object(&level, "alike", "box")->scale = vec3_splat(1.02F);
    stage_object(&level, "wall", "box")->scale = vec3_make(6, 3, 0.2F);
    stage_object(&level, "hero", "box")->density_scale = 2.5F;
    stage_commit(&level);
    const layout_unwrap *shared = stage_placed(&level, "crate")->unwrap;
    ck_assert_ptr_eq(stage_placed(&level, "mirrored")->unwrap, shared);
    ck_assert_ptr_eq(stage_placed(&level, "turned")->unwrap, shared);
    ck_assert_ptr_eq(stage_placed(&level, "alike")->unwrap, shared);
    ck_assert_double_eq_tol(measured_density(&level, "mirrored"), 20, 0.1);
    ck_assert_double_eq_tol(measured_density(&level, "wall"), 20, 0.1);
    ck_assert_double_eq_tol(measured_density(&level, "hero"), 50, 0.1);
    stage_free(&level);
}
END_TEST

START_TEST(pages_are_tight_and_repeatable)
{
    stage levels[2];
    for (int i = 0; i < 2; i++) {
        levels[i] = stage_with_props(30, _i ? 256 : 2048, 60, 1);
        stage_commit(&levels[i]);
    }
    ck_assert((levels[0].result->pages.count > 1) == _i);
    ck_assert_double_gt(surface_share(&levels[0]), 0.5);
    ck_assert(same_bytes(levels[0].result, levels[1].result));
    stage_free(&levels[0]);
    stage_free(&levels[1]);
}
END_TEST

START_TEST(groups_and_levels_of_detail_get_texels_of_their_own)
{
    stage level = stage_with_props(10, 512, 6, 1);
    stage_object(&level, "tree", "ball")->group = text_copy("garden");
    scene_object *far = stage_object(&level, "far tree", "box");
    far->lod_of = text_copy("tree");
    far->group = text_copy("garden");
    stage_object(&level, "bed", "box")->group = text_copy("attic");
    stage_object(&level, "leaf", "ball")->lightmapped = false;
    stage_commit(&level);
    ck_assert_uint_eq(level.result->pages.count, 3);
    ck_assert_double_eq_tol(measured_density(&level, "far tree"), 10, 0.1);
    ck_assert_uint_eq(stage_placed(&level, "leaf")->places->page, LAYOUT_NO_PAGE);
    check_unwrap(&level, "leaf");
    stage_free(&level);
}
END_TEST

START_TEST(a_budget_of_pages_chooses_a_density_that_fills_it)
{
    uint32_t budget = 1 + (uint32_t)_i;
    stage level = stage_with_props(0, 256, 30, (uint64_t)_i);
    stage_settings(&level)->max_pages = budget;
    stage_commit(&level);
    float chosen = level.result->density;
    ck_assert_uint_le(level.result->pages.count, budget);
    ck_assert_double_eq_tol(measured_density(&level, "object 0") / chosen, 1, 0.06);

    stage_settings(&level)->density = 1.25F * chosen;
    stage_assert_refused(&level, "max_pages", "give no density");
    stage_settings(&level)->density = chosen;
    stage_commit(&level);
    stage_free(&level);
}
END_TEST

START_TEST(a_budget_holds_while_the_scene_grows)
{
    stage level = stage_with_props(0, 256, 10, 1);
    stage_settings(&level)->max_pages = 1;
    stage_commit(&level);
    float first = level.result->density;
    uint64_t seed = 2;
    for (uint32_t i = 10; i < 30; i++)
        add_prop(&level, i, &seed);
    stage_commit(&level);
    ck_assert_uint_eq(level.result->pages.count, 1);
    ck_assert_float_lt(level.result->density, first);
    ck_assert(stage_warns(&level, "outgrew", "laid out again"));

    stage_edit(&level, "object 0")->group = text_copy("cellar");
    stage_assert_refused(&level, "max_pages", "fewer groups");
    stage_free(&level);
}
END_TEST

static float fresh_density(const stage *level)
{
    atlas *packer = atlas_create();
    layout *fresh;
    ck_assert_int_eq(atlas_update(packer, level->snapshot, &fresh, &(error){0}), STATUS_OK);
    float density = fresh->density;
    layout_release(fresh);
    atlas_destroy(packer);
    return density;
}

/* The loop's index is `max_pages`. */
START_TEST(a_chosen_density_follows_a_large_building_that_comes_and_goes)
{
    stage level = stage_create(0);
    stage_settings(&level)->max_pages = (uint32_t)_i;
    stage_add(&level, "house", soup_cube(5));
    stage_commit(&level);
    float alone = level.result->density;

    stage_add(&level, "tower", soup_cube(80));
    stage_commit(&level);
    ck_assert_float_lt(level.result->density, alone / 2);
    ck_assert_float_eq(level.result->density, fresh_density(&level));
    ck_assert(stage_warns(&level, "outgrew", "laid out again"));

    scene_draft_remove(level.draft, SCENE_OBJECT, "tower");
    stage_commit(&level);
    ck_assert_float_eq(level.result->density, alone);
    ck_assert(stage_warns(&level, "too small", "laid out again"));
    stage_free(&level);
}
END_TEST

START_TEST(a_chosen_density_is_kept_until_it_is_off_by_a_factor_of_two)
{
    stage level = stage_create(0);
    stage_add(&level, "marker", soup_cube(0.1F));
    stage_add(&level, "prop", soup_cube(_i ? 30 : 1));
    stage_commit(&level);
    int layouts = 0;
    for (int step = 1; step <= 15; step++) {
        float before = level.result->density;
        const layout_object *marker = stage_placed(&level, "marker");
        stage_edit(&level, "prop")->scale = vec3_splat(powf(_i ? 0.8F : 1.25F, (float)step));
        stage_commit(&level);
        float fresh = fresh_density(&level);
        bool is_far_off = MAX(before, fresh) > 2 * MIN(before, fresh);
        ck_assert_float_eq(level.result->density, is_far_off ? fresh : before);
        ck_assert_int_eq(stage_warns(&level, "the scene", "laid out again"), is_far_off);
        ck_assert(is_far_off || stage_placed(&level, "marker") == marker);
        layouts += is_far_off;
    }
    ck_assert_int_ge(layouts, 2);
    stage_free(&level);
}
END_TEST

/* Tiny charts are mostly padding, so far fewer texels fit the page than their area suggests. */
START_TEST(a_density_that_padding_holds_down_outlasts_small_edits)
{
    soup gravel = {0};
    for (int i = 0; i < 150; i++)
        soup_add_box(&gravel, vec3_make((float)i, 0, 0), vec3_splat(0.1F));
    stage level = stage_create(0);
    stage_settings(&level)->max_pages = 1, stage_settings(&level)->page = 256,
    stage_settings(&level)->padding = 6;
    stage_add(&level, "gravel", gravel);
    stage_add(&level, "pebble", soup_cube(0.1F));
    stage_commit(&level);
    float texels = 151 * 6 * powf(0.1F * level.result->density, 2);
    ck_assert_float_lt(texels, 256 * 256 / 8.0F);
    const layout_object *placed = stage_placed(&level, "gravel");
    scene_draft_remove(level.draft, SCENE_OBJECT, "pebble");
    stage_commit(&level);
    ck_assert_ptr_eq(stage_placed(&level, "gravel"), placed);
    stage_free(&level);
}
END_TEST

START_TEST(a_density_is_chosen_for_a_scene_of_any_size)
{
    const float sizes[] = {1e-3F, 1, 30, 1e4F};
    stage level = stage_create(0);
    stage_commit(&level);
    ck_assert_uint_eq(level.result->pages.count, 0);
    stage_add(&level, "block", soup_cube(sizes[_i]));
    stage_commit(&level);
    double texels = 6 * pow(sizes[_i] * level.result->density, 2);
    ck_assert(texels > 1e4 && texels <= 4e6);
    ck_assert_double_eq_tol(measured_density(&level, "block") / level.result->density, 1, 0.02);
    stage_free(&level);
}
END_TEST

START_TEST(what_is_past_the_limits_is_refused)
{
    stage level = stage_with_props(900, 2048, 400, 1);
    stage_settings(&level)->page = 16384;
    stage_assert_refused(&level, "limit", "try density");
    stage_settings(&level)->page = 16;
    stage_settings(&level)->padding = 8;
    stage_assert_refused(&level, "padding 8", "raise page");
    stage_free(&level);
}
END_TEST

START_TEST(a_move_keeps_the_very_same_layout)
{
    stage level = stage_with_props(10, 512, 20, 1);
    stage_commit(&level);
    layout *before = layout_retain(level.result);
    scene_object *moved = stage_edit(&level, "object 3");
    moved->translation = vec3_make(5, 1e4F, -2);
    moved->rotation = (quaternion){0.6F, 0, 0, 0.8F};
    moved->casts = false;
    stage_settings(&level)->bounces = 2;
    stage_mesh(&level, "unused", soup_cube(2));
    stage_commit(&level);
    ck_assert_ptr_eq(level.result, before);

    stage_object(&level, "giant", "box")->scale = vec3_splat(1000);
    stage_assert_refused(&level, "'giant'", "would fit");
    stage_commit(&level);
    ck_assert_ptr_eq(level.result, before);
    layout_release(before);
    stage_free(&level);
}
END_TEST

START_TEST(small_changes_of_scale_do_not_add_up)
{
    stage level = stage_with_props(20, 512, 0, 0);
    stage_object(&level, "crate", "box");
    for (int step = 0; step < 60; step++) {
        stage_edit(&level, "crate")->scale = vec3_splat(powf(1.01F, (float)step));
        stage_commit(&level);
        ck_assert_double_eq_tol(measured_density(&level, "crate"), 20, 1.3);
    }
    stage_free(&level);
}
END_TEST

static void edit_at_random(stage *level, uint32_t number, uint64_t *seed)
{
    object_name name = name_of(number);
    uint32_t choice = scene_find(level->snapshot, SCENE_OBJECT, name.text) ? random_below(seed, 6) : 0;
    if (choice == 0) {
        add_prop(level, number, seed);
    } else if (choice == 1) {
        scene_draft_remove(level->draft, SCENE_OBJECT, name.text);
    } else if (choice == 2) {
        stage_edit(level, name.text)->density_scale = random_in(seed, 0.3F, 3);
    } else if (choice == 3) {
        add_prop(level, number, seed)->group = text_copy(random_below(seed, 2) ? "east" : "west");
    } else if (choice == 4) {
        stage_edit(level, name.text)->lightmapped ^= true;
    } else {
        stage_add(level, name.text, soup_cube(random_in(seed, 0.5F, 3)));
    }
}

START_TEST(an_edit_leaves_every_other_rectangle_where_it_is)
{
    enum {
        OBJECTS = 24
    };
    uint64_t seed = (uint64_t)_i;
    stage level = stage_with_props(10, 128 << _i % 3, OBJECTS / 2, seed);
    stage_commit(&level);
    for (int step = 0; step < 80; step++) {
        layout *before = layout_retain(level.result);
        uint32_t number = random_below(&seed, OBJECTS);
        object_name edited = name_of(number);
        edit_at_random(&level, number, &seed);
        stage_commit(&level);
        for (size_t slot = 0; slot < before->objects.count; slot++) {
            const layout_object *was = before->objects.items[slot];
            if (was && strcmp(was->id, edited.text) != 0)
                REQUIRE(stage_placed(&level, was->id) == was, "%s has moved", was->id);
        }
        const scene_object *object = scene_find(level.snapshot, SCENE_OBJECT, edited.text);
        if (object && object->lightmapped) {
            double density = measured_density(&level, edited.text) / object->density_scale;
            float thinnest = MIN(MIN(object->scale.x, object->scale.y), object->scale.z);
            bool is_widened = 10 * object->density_scale * thinnest < 1; /* to a whole texel */
            ck_assert(density > 9 && (density < 11 || is_widened));
        }
        layout_release(before);
    }
    stage_free(&level);
}
END_TEST

/* Puts a new atlas in the stage, which knows only what a store keeps. */
static void stage_restart(stage *level)
{
    blob *bytes = layout_save(level->result);
    atlas_memory saved = {NULL, scene_version(level->snapshot),
                          atlas_rules_key(scene_settings_of(level->snapshot))};
    ck_assert_int_eq(layout_load(bytes, &saved.places, &level->err), STATUS_OK);
    atlas_destroy(level->packer);
    level->packer = atlas_create();
    atlas_resume(level->packer, &saved);
    layout_release(saved.places);
    blob_release(bytes);
}

START_TEST(a_restart_keeps_the_layout_that_edits_have_led_to)
{
    enum {
        OBJECTS = 16
    };
    uint64_t seed = (uint64_t)_i;
    stage level = stage_with_props(_i % 2 ? 10 : 0, 256 << _i % 3, OBJECTS / 2, seed);
    stage_settings(&level)->unwrap = _i % 4 == 3 ? UNWRAP_KEEP : UNWRAP_AUTO;
    stage_object(&level, "founder", "box");
    stage_object(&level, "follower", "box")->scale = vec3_splat(1.03F);
    stage_commit(&level);
    scene_draft_remove(level.draft, SCENE_OBJECT, "founder");
    for (int step = 1; step <= 30; step++) {
        edit_at_random(&level, random_below(&seed, OBJECTS), &seed);
        if (stage_try(&level) != STATUS_OK || step % 5)
            continue;
        layout *before = layout_retain(level.result);
        stage_restart(&level);
        stage_commit(&level);
        ck_assert(same_bytes(before, level.result));
        ck_assert(text_array_equal(&before->warnings, &level.result->warnings));
        layout_release(before);
    }
    stage_restart(&level);
    stage_settings(&level)->density = 5;
    stage_commit(&level);
    ck_assert_double_eq_tol(measured_density(&level, "follower"), 5, 0.5);
    stage_free(&level);
}
END_TEST

START_TEST(freed_room_is_used_again)
{
    stage level = stage_with_props(20, 256, 40, 1);
    stage_commit(&level);
    uint64_t seed = 2;
    for (int step = 0; step < 400; step++) {
        add_prop(&level, random_below(&seed, 40), &seed);
        ck_assert_int_eq(stage_try(&level), STATUS_OK);
    }
    check_pages(&level);
    ck_assert_double_gt(surface_share(&level), 0.3);
    stage_free(&level);
}
END_TEST

/* The later scene lacks one object, scales another, gains a third, and lists them in another order. */
START_TEST(an_earlier_layout_keeps_unchanged_objects_in_place)
{
    stage earlier = stage_with_props(_i ? 0 : 12, 256, 20, 1);
    stage_commit(&earlier);
    stage later = stage_with_props(_i ? 0 : 12, 256, 0, 0);
    stage_settings(&later)->layout_from = layout_save(earlier.result);
    stage_object(&later, "new", "ball");
    for (uint32_t i = 19; i > 0; i--) {
        const scene_object *was = scene_find(earlier.snapshot, SCENE_OBJECT, name_of(i).text);
        stage_object(&later, was->item.id, was->mesh)->scale = vec3_scale(was->scale, i == 1 ? 0.5F : 1);
    }
    stage_commit(&later);
    for (uint32_t i = 1; i < 20; i++) {
        object_name name = name_of(i);
        ck_assert(same_rectangles(stage_placed(&earlier, name.text), stage_placed(&later, name.text)) ==
                  (i > 1));
    }
    ck_assert_double_eq_tol(measured_density(&later, "new") / earlier.result->density, 1, 0.03);

    stage_settings(&later)->density = 7;
    stage_commit(&later);
    ck_assert(stage_warns(&later, "layout_from", "no object"));
    ck_assert_double_eq_tol(measured_density(&later, "new"), 7, 0.3);
    stage_free(&earlier);
    stage_free(&later);
}
END_TEST

START_TEST(a_saved_layout_loads_as_it_was)
{
    stage level = stage_with_props(20, 64, 5, 1);
    stage_edit(&level, "object 1")->group = text_copy("hall");
    stage_edit(&level, "object 2")->lightmapped = false;
    stage_commit(&level);
    blob *saved = layout_save(level.result);
    layout *loaded = NULL;
    ck_assert_int_eq(layout_load(saved, &loaded, &level.err), STATUS_OK);
    ck_assert(same_bytes(loaded, level.result));
    for (size_t i = 0; i < 5; i++)
        ck_assert(same_rectangles(loaded->objects.items[i], level.result->objects.items[i]));
    layout_release(loaded);
    blob_release(saved);
    stage_free(&level);
}
END_TEST

/* With a fresh checksum, so that the damage reaches the checks behind it. */
START_TEST(a_damaged_layout_is_refused_or_gives_sound_pages)
{
    stage level = stage_with_props(5, 64, 0, 0);
    stage_add(&level, "floor", soup_quad(3, 2));
    stage_object(&level, "ceiling", "floor");
    stage_commit(&level);
    blob *saved = layout_save(level.result);
    size_t size = saved->size - sizeof(content_hash);
    size_t refused = 0;
    for (size_t bit = 0; bit < 8 * size; bit++) {
        uint8_t *bytes = memory_copy(saved->data, saved->size);
        bytes[bit / 8] ^= 1 << bit % 8;
        content_hash check = content_hash_of(bytes, size);
        memcpy(bytes + size, &check, sizeof check);
        scene_settings *settings = stage_settings(&level);
        blob_release(settings->layout_from);
        settings->layout_from = blob_adopt(bytes, saved->size);
        if (stage_try(&level) == STATUS_OK)
            check_pages(&level);
        else
            refused++;
    }
    ck_assert_uint_gt(refused, 2 * size);
    blob_release(stage_settings(&level)->layout_from);
    stage_settings(&level)->layout_from = blob_copy(saved->data, saved->size - 1);
    stage_assert_refused(&level, "layout_from", "checksum");
    blob_release(saved);
    stage_free(&level);
}
END_TEST

/* The topmost and then leftmost place for a rectangle, cell by cell. */
static bool cells_find(const bool *taken, layout_size whole, layout_size size, board_spot *spot)
{
    for (spot->y = 0; spot->y + size.height <= whole.height; spot->y++) {
        for (spot->x = 0; spot->x + size.width <= whole.width; spot->x++) {
            bool is_free = true;
            for (uint32_t i = 0; is_free && i < size.width * size.height; i++)
                is_free = !taken[(spot->y + i / size.width) * whole.width + spot->x + i % size.width];
            if (is_free)
                return true;
        }
    }
    return false;
}

/* The widest board has more words in a row than a summary has bits. */
START_TEST(a_board_finds_the_first_free_spot)
{
    const layout_size whole = {(const uint32_t[]){40, 700, 9000}[_i], 8};
    bool *taken = NEW(bool, whole.width *whole.height);
    board *grid = board_create(whole);
    for (uint32_t trial = 0; trial < 600; trial++) {
        content_hash random = content_hash_of(&trial, sizeof trial);
        layout_size size = {1 + random.bytes[0] % (1U + whole.width / 4), 1 + random.bytes[1] % 4U};
        stencil shape = stencil_rectangle(size);
        board_spot found = {0}, expected;
        bool fits = cells_find(taken, whole, size, &expected);
        ck_assert(board_find(grid, &shape, whole, &found) == fits);
        stencil_free(&shape);
        if (!fits)
            continue;
        ck_assert(found.x == expected.x && found.y == expected.y && board_claim(grid, size, found));
        for (uint32_t i = 0; i < size.width * size.height; i++)
            taken[(found.y + i / size.width) * whole.width + found.x + i % size.width] = true;
    }
    board_destroy(grid);
    free(taken);
}
END_TEST

/* The items are rectangles of mixed sizes, in the order of their neighbourhoods. */
START_TEST(neighbours_in_a_large_job_share_few_tiles)
{
    enum {
        SHAPES = 32,
        ITEMS = 8000,
        NEIGHBOURS = 200,
        TILE = 32,
        SIDE = 1024
    };
    pack_job job = {.gap = 2, .side = SIDE, .grain = LAYOUT_BLOCK, .has_neighbourhoods = true};
    for (uint32_t i = 0; i < SHAPES; i++) {
        layout_size size = {1 + i / 2, 1 + i % 4};
        ARRAY_PUSH(job.shapes, (pack_shape){{stencil_rectangle(size)},
                                            1,
                                            (uint64_t)(size.width + job.gap) * (size.height + job.gap)});
    }
    uint64_t area = 0;
    for (uint32_t i = 0; i < ITEMS; i++) {
        ARRAY_PUSH(job.items,
                   (pack_item){.shape = content_hash_of(&i, sizeof i).bytes[0] % SHAPES, .neighbourhood = i});
        area += job.shapes.items[job.items.items[i].shape].area;
    }
    pack_run(&job);
    ck_assert_uint_eq(job.sheets.count, 1);
    uint64_t sheet = (uint64_t)job.sheets.items[0].width * job.sheets.items[0].height, touched = 0;
    uint32_t last_toucher[SIDE / TILE][SIDE / TILE] = {{0}};
    for (uint32_t i = 0; i < ITEMS; i++) {
        uint32_t *last = &last_toucher[job.items.items[i].spot.y / TILE][job.items.items[i].spot.x / TILE];
        touched += *last != 1 + i / NEIGHBOURS;
        *last = 1 + i / NEIGHBOURS;
    }
    ck_assert_double_gt((double)area, 0.85 * (double)sheet);
    ck_assert_uint_lt(touched, 3 * sheet / TILE / TILE);
    pack_free(&job);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("layout");
    TCase *cases = tcase_create("layout");
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, instances_share_uvs_only_at_a_like_scale);
    tcase_add_loop_test(cases, pages_are_tight_and_repeatable, 0, 2);
    tcase_add_test(cases, groups_and_levels_of_detail_get_texels_of_their_own);
    tcase_add_loop_test(cases, a_budget_of_pages_chooses_a_density_that_fills_it, 0, 4);
    tcase_add_test(cases, a_budget_holds_while_the_scene_grows);
    tcase_add_loop_test(cases, a_chosen_density_follows_a_large_building_that_comes_and_goes, 0, 2);
    tcase_add_loop_test(cases, a_chosen_density_is_kept_until_it_is_off_by_a_factor_of_two, 0, 2);
    tcase_add_test(cases, a_density_that_padding_holds_down_outlasts_small_edits);
    tcase_add_loop_test(cases, a_density_is_chosen_for_a_scene_of_any_size, 0, 4);
    tcase_add_test(cases, what_is_past_the_limits_is_refused);
    tcase_add_test(cases, a_move_keeps_the_very_same_layout);
    tcase_add_test(cases, small_changes_of_scale_do_not_add_up);
    tcase_add_loop_test(cases, an_edit_leaves_every_other_rectangle_where_it_is, 0, ROUNDS);
    tcase_add_loop_test(cases, a_restart_keeps_the_layout_that_edits_have_led_to, 0, ROUNDS);
    tcase_add_test(cases, freed_room_is_used_again);
    tcase_add_loop_test(cases, an_earlier_layout_keeps_unchanged_objects_in_place, 0, 2);
    tcase_add_test(cases, a_saved_layout_loads_as_it_was);
    tcase_add_test(cases, a_damaged_layout_is_refused_or_gives_sound_pages);
    tcase_add_loop_test(cases, a_board_finds_the_first_free_spot, 0, 3);
    tcase_add_test(cases, neighbours_in_a_large_job_share_few_tiles);
    suite_add_tcase(suite, cases);
    return suite;
}
