/* Which backs get texels as a scene is edited, and layouts that hold backs. */
#include "atlas_checks.h"

enum {
    ROUNDS = 6,
    EDITS = 60
};

static const char *const SOLIDS[] = {"hut", "shed", "pair"};

/* Solids of one double-sided material, one of which is two boxes in a mesh, and a sheet. */
static stage stage_with_solids(void)
{
    stage level = stage_create(2);
    ((scene_material *)scene_draft_edit(level.draft, SCENE_MATERIAL, "paint"))->double_sided = true;
    soup pair = soup_cube(1);
    soup_add_box(&pair, vec3_make(1.1F, 0, 0), vec3_make(0.9F, 2, 2));
    stage_add(&level, "hut", soup_cube(1.5F))->material = text_copy("paint");
    stage_object(&level, "shed", "hut")->material = text_copy("paint");
    stage_add(&level, "pair", pair)->material = text_copy("paint");
    stage_add(&level, "sheet", soup_quad(1, 1))->material = text_copy("paint");
    stage_commit(&level);
    return level;
}

static void stage_edit_randomly(stage *level, uint64_t *seed)
{
    const char *name = random_below(seed, 2) ? "first" : "second";
    uint32_t choice = random_below(seed, 8);
    if (choice < 2) {
        scene_light *lamp = scene_draft_edit(level->draft, SCENE_LIGHT, name);
        lamp->type = LIGHT_POINT, lamp->position = random_point(seed, 0, 2);
    } else if (choice == 2) {
        scene_grid *grid = scene_draft_edit(level->draft, SCENE_GRID, name);
        grid->position = random_point(seed, 0, 2), grid->size = random_point(seed, 0.1F, 2);
    } else if (choice == 3) {
        scene_draft_remove(level->draft, random_below(seed, 2) ? SCENE_LIGHT : SCENE_GRID, name);
    } else if (choice == 4) {
        scene_material *paint = scene_draft_edit(level->draft, SCENE_MATERIAL, "paint");
        paint->double_sided = random_below(seed, 5) > 0;
        paint->transmission = random_below(seed, 5) ? 0 : 0.5F;
        paint->emission = vec3_splat(random_below(seed, 3) ? 0 : 1);
    } else {
        scene_object *solid = stage_edit(level, SOLIDS[choice - 5]);
        solid->translation = random_point(seed, -1, 1), solid->scale = random_point(seed, 0.7F, 1.5F);
    }
    stage_commit(level);
}

START_TEST(the_backs_do_not_depend_on_earlier_edits)
{
    uint64_t seed = (uint64_t)_i + 1;
    stage level = stage_with_solids();
    size_t rooms = 0;
    for (int edit = 0; edit < EDITS; edit++) {
        stage_edit_randomly(&level, &seed);
        atlas *packer = atlas_create();
        layout *fresh = NULL;
        ck_assert_int_eq(atlas_update(packer, level.snapshot, &fresh, &level.err), STATUS_OK);
        for (size_t slot = 0; slot < fresh->objects.count; slot++)
            ck_assert(blob_equal(fresh->objects.items[slot]->unwrap->backs,
                                 level.result->objects.items[slot]->unwrap->backs));
        for (size_t i = 0; i < COUNT_OF(SOLIDS); i++)
            rooms += stage_placed(&level, SOLIDS[i])->unwrap->backs != NULL;
        layout_release(fresh);
        atlas_destroy(packer);
    }
    ck_assert(rooms > 0 && rooms < EDITS * COUNT_OF(SOLIDS));
    stage_free(&level);
}
END_TEST

/* With a fresh checksum, so that the damage reaches the checks behind it. */
START_TEST(damaged_backs_are_refused_or_name_real_triangles)
{
    stage level = stage_with_solids();
    blob *saved = layout_save(level.result);
    size_t size = saved->size - sizeof(content_hash), with_backs = 0;
    for (size_t bit = 0; bit < 8 * size; bit++) {
        uint8_t *bytes = memory_copy(saved->data, saved->size);
        bytes[bit / 8] ^= 1 << bit % 8;
        content_hash check = content_hash_of(bytes, size);
        memcpy(bytes + size, &check, sizeof check);
        blob *damaged = blob_adopt(bytes, saved->size);
        layout *loaded = NULL;
        bool is_loaded = layout_load(damaged, &loaded, &level.err) == STATUS_OK;
        for (size_t i = 0; is_loaded && i < loaded->objects.count; i++) {
            const layout_unwrap *unwrap = loaded->objects.items[i]->unwrap;
            with_backs += unwrap->backs != NULL;
            for (size_t back = 0; back < backs_count(unwrap->backs); back++)
                ck_assert_uint_lt(backs_front(unwrap->backs, back), unwrap->triangle_count);
        }
        layout_release(loaded);
        blob_release(damaged);
    }
    ck_assert_uint_gt(with_backs, 0);
    blob_release(saved);
    stage_free(&level);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("backs");
    TCase *cases = tcase_create("backs");
    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, the_backs_do_not_depend_on_earlier_edits, 0, ROUNDS);
    tcase_add_test(cases, damaged_backs_are_refused_or_name_real_triangles);
    suite_add_tcase(suite, cases);
    return suite;
}
