/* Transactions: what edits mean, what versions share, and what is refused. */
#include "wire_support.h"

#include <stdio.h>

#define CRATE "{'op': 'object.set', 'id': 'crate', 'mesh': 'triangle'}"

static void assert_near(vec3 actual, float x, float y, float z)
{
    ck_assert_msg(vec3_largest(vec3_subtract(actual, vec3_make(x, y, z))) < 1e-5F,
                  "(%g, %g, %g) is not (%g, %g, %g)", actual.x, actual.y, actual.z, x, y, z);
}

static const scene_light *set_lamp(scene **world, const char *fields)
{
    char *edit = text_format("{'op': 'light.set', 'id': 'lamp', %s}", fields);
    apply(world, edit);
    free(edit);
    return scene_find(*world, SCENE_LIGHT, "lamp");
}

static const affine *set_crate(scene **world, const char *fields)
{
    char *edit =
        text_format("[" TRIANGLE ", {'op': 'object.set', 'id': 'crate', 'mesh': 'triangle', %s}]", fields);
    apply(world, edit);
    free(edit);
    return &((const scene_object *)scene_find(*world, SCENE_OBJECT, "crate"))->transform;
}

START_TEST(set_changes_only_what_it_names)
{
    scene *world = NULL;
    set_lamp(&world, "'intensity': 40, 'color': [1, 0.5, 0], 'style': 'flicker'");
    const scene_light *lamp = set_lamp(&world, "'position': [1, 2, 3], 'color': null");
    ck_assert_float_eq(lamp->intensity, 40);
    ck_assert_str_eq(lamp->style, "flicker");
    assert_near(lamp->color, 1, 1, 1);
    lamp = set_lamp(&world, "'replace': true, 'range': 5");
    ck_assert(lamp->intensity == 1 && lamp->range == 5 && !lamp->style);
    ck_assert_uint_eq(scene_version(world), 3);
    scene_release(world);
}
END_TEST

START_TEST(a_new_type_resets_the_fields_that_it_lacks)
{
    scene *world = NULL;
    set_lamp(&world, "'type': 'spot', 'outer': 0.3, 'range': 7, 'radius': 0.1, 'direction': [1, 0, 0]");
    ck_assert_float_eq(set_lamp(&world, "'type': 'ies'")->outer, 0.3F);
    ck_assert_float_eq(set_lamp(&world, "'type': 'point'")->range, 7);
    const scene_light *lamp = set_lamp(&world, "'type': 'spot'");
    ck_assert_float_eq(lamp->outer, PI / 4);
    assert_near(lamp->frame.column[2], 0, 0, 1);
    /* A disc's radius is not a bulb's, nor a projector's angle a sun's. */
    ck_assert_float_eq(set_lamp(&world, "'type': 'area'")->radius, 0.5F);
    ck_assert_float_eq(set_lamp(&world, "'type': 'projector', 'angle': 0.4")->radius, 0);
    ck_assert_float_eq(set_lamp(&world, "'type': 'sun', 'position': [0, 1, 0]")->angle, 0);
    scene_release(world);
}
END_TEST

START_TEST(a_light_shines_along_its_minus_z)
{
    scene *world = NULL;
    const affine *frame = &set_lamp(&world, "'type': 'spot', 'direction': [3, -4, 0]")->frame;
    assert_near(frame->column[2], -0.6F, 0.8F, 0);
    assert_near(frame->column[1], 0.8F, 0.6F, 0);
    assert_near(frame->column[0], 0, 0, 1);
    assert_near(set_lamp(&world, "'direction': [0, -2, 0]")->frame.column[1], 0, 0, -1);
    assert_near(set_lamp(&world, "'direction': [0, 2, 0]")->frame.column[1], 0, 0, -1);
    assert_near(set_lamp(&world, "'rotation': [0, 1, 0, 1]")->frame.column[2], 1, 0, 0);
    assert_near(set_lamp(&world, "'direction': [0, 0, 1]")->frame.column[2], 0, 0, -1);
    frame = &set_lamp(&world, "'type': 'sun', 'direction': null, 'position': [0, 3, 4]")->frame;
    assert_near(frame->column[2], 0, 0.6F, 0.8F);
    scene_release(world);
}
END_TEST

START_TEST(a_matrix_and_its_parts_replace_each_other)
{
    scene *world = NULL;
    const vec3 corner = vec3_splat(1);
    const char *turned_mirror = "'matrix': [0, 2, 0, 0, 3, 0, 0, 0, 0, 0, 4, 0, 10, 20, 30, 1]";
    assert_near(affine_point(set_crate(&world, turned_mirror), corner), 13, 22, 34);
    assert_near(affine_point(set_crate(&world, "'translation': [1, 1, 1]"), corner), 4, 3, 5);
    assert_near(affine_point(set_crate(&world, "'scale': [-4, 6, 8]"), corner), 7, 5, 9);
    assert_near(affine_point(set_crate(&world, "'rotation': null"), corner), -3, 7, 9);
    set_crate(&world, turned_mirror);
    assert_near(affine_point(set_crate(&world, "'matrix': null"), corner), 1, 1, 1);
    scene_release(world);
}
END_TEST

START_TEST(a_grid_has_about_one_probe_a_metre)
{
    scene *world = NULL;
    apply(&world, "{'op': 'grid.set', 'id': 'hall', 'size': [7, 2.6, 0.1]}");
    const scene_grid *grid = scene_find(world, SCENE_GRID, "hall");
    ck_assert_mem_eq(grid->resolved_counts, ((uint32_t[]){8, 4, 2}), sizeof grid->resolved_counts);
    scene_release(world);
}
END_TEST

START_TEST(versions_share_what_did_not_change)
{
    scene *world = NULL;
    apply(&world, "[" TRIANGLE ", " CRATE ", {'op': 'object.set', 'id': 'wall', 'mesh': 'triangle'}]");
    scene *first = scene_retain(world);
    apply(&world, "[{'op': 'object.remove', 'id': 'crate'}, " TRIANGLE ", " CRATE
                  ", {'op': 'light.remove', 'id': 'absent'}]");
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        ck_assert(scene_shares(first, world, kind));

    set_crate(&world, "'translation': [1, 0, 0]");
    ck_assert(scene_shares(first, world, SCENE_MESH) && !scene_shares(first, world, SCENE_OBJECT));
    ck_assert_ptr_eq(scene_find(first, SCENE_OBJECT, "wall"), scene_find(world, SCENE_OBJECT, "wall"));
    ck_assert_uint_eq(scene_version(world), 3);
    scene_release(first);
    scene_release(world);
}
END_TEST

START_TEST(order_within_a_transaction_is_free)
{
    scene *world = NULL;
    apply(&world, "[" CRATE ", " TRIANGLE "]");
    apply(&world, "[{'op': 'mesh.remove', 'id': 'triangle'}, {'op': 'object.remove', 'id': 'crate'}]");
    ck_assert_uint_eq(scene_item_count(world, SCENE_MESH) + scene_item_count(world, SCENE_OBJECT), 0);
    scene_release(world);
}
END_TEST

START_TEST(every_spelling_of_a_mesh_gives_one_hash)
{
    scene *world = NULL;
    apply(&world,
          "[{'op': 'mesh.set', 'id': 'flat', 'positions': [0, 0, 0, 1, 0, 0, 0, 1, 0], 'parts': [0, 3, 1],"
          "  'colors': [1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1]},"
          " {'op': 'mesh.set', 'id': 'grouped', 'positions': [[0.0, 0, 0], [1.0, 0, 0], [0, 1, 0]],"
          "  'parts': [{'slot': 1, 'start': 0, 'count': 3.0}], 'colors': [[1, 0, 0], [0, 1, 0], [0, 0, "
          "1]]}," TRIANGLE "]");
    const scene_mesh *flat = scene_at(world, SCENE_MESH, 0);
    ck_assert(content_hash_equal(flat->hash, ((const scene_mesh *)scene_at(world, SCENE_MESH, 1))->hash));
    ck_assert(!content_hash_equal(flat->hash, ((const scene_mesh *)scene_at(world, SCENE_MESH, 2))->hash));
    scene_release(world);
}
END_TEST

/* Materials with an alpha, and objects that name one. 0 stands for an item that is absent. */
enum {
    MODEL_IDS = 150,
};

typedef struct model {
    uint32_t alpha[MODEL_IDS + 1], material[MODEL_IDS + 1];
} model;

static void model_edit_randomly(model *state, uint64_t *seed, writer *out)
{
    char id[16];
    uint32_t number = 1 + random_below(seed, MODEL_IDS);
    uint32_t value = random_below(seed, 4) ? 1 + random_below(seed, MODEL_IDS) : 0;
    bool is_object = random_below(seed, 3) == 0;
    (is_object ? state->material : state->alpha)[number] = value;
    snprintf(id, sizeof id, "%u", number);
    if (!value) {
        edit_write_removal(out, is_object ? SCENE_OBJECT : SCENE_MATERIAL, id);
        return;
    }
    write_map(out, NULL);
    write_text(out, "op", is_object ? "object.set" : "material.set");
    write_text(out, "id", id);
    snprintf(id, sizeof id, "%u", value);
    if (is_object) {
        write_text(out, "mesh", "triangle");
        write_text(out, "material", id);
    } else {
        write_number(out, "alpha", value / 256.0);
    }
    write_end(out);
}

static bool model_is_sound(const model *state)
{
    for (uint32_t number = 1; number <= MODEL_IDS; number++)
        if (state->material[number] && !state->alpha[state->material[number]])
            return false;
    return true;
}

static model model_of(const scene *world)
{
    model found = {0};
    for (uint32_t slot = 0; slot < 2 * MODEL_IDS; slot++) {
        const scene_material *material = scene_at(world, SCENE_MATERIAL, slot);
        const scene_object *object = scene_at(world, SCENE_OBJECT, slot);
        if (material)
            found.alpha[atoi(material->item.id)] += (uint32_t)(material->alpha * 256);
        if (object)
            found.material[atoi(object->item.id)] += (uint32_t)atoi(object->material);
    }
    return found;
}

static bool slots_are_kept(const scene *before, const scene *after, const model *was, const model *now)
{
    for (uint32_t slot = 0; slot < scene_slot_count(before, SCENE_MATERIAL); slot++) {
        const scene_item *old = scene_at(before, SCENE_MATERIAL, slot);
        if (old && was->alpha[atoi(old->id)] == now->alpha[atoi(old->id)] &&
            (scene_slot_of(after, SCENE_MATERIAL, old->id) != slot ||
             scene_at(after, SCENE_MATERIAL, slot) != old))
            return false;
    }
    return true;
}

START_TEST(random_transactions_apply_whole_or_not_at_all)
{
    uint64_t seed = (uint64_t)_i;
    scene *world = NULL;
    apply(&world, TRIANGLE);
    model expected = {0};
    uint64_t version = 1;
    for (int step = 0; step < 400; step++) {
        model wanted = expected;
        writer out = {0};
        write_array(&out, NULL);
        for (uint32_t left = random_below(&seed, 6); left > 0; left--)
            model_edit_randomly(&wanted, &seed, &out);
        scene *before = scene_retain(world);
        error err = {0};
        bool accepted = try_parcel(&world, parcel_of(&out), &err) == STATUS_OK;
        ck_assert(accepted == model_is_sound(&wanted));
        ck_assert(!accepted || slots_are_kept(before, world, &expected, &wanted));
        expected = accepted ? wanted : expected;
        version += accepted;
        model found = model_of(world);
        ck_assert(memcmp(&found, &expected, sizeof found) == 0 && scene_version(world) == version);
        scene_release(before);
    }
    ck_assert(version > 100 && version < 350 && scene_slot_count(world, SCENE_MATERIAL) > 64);
    scene_release(world);
}
END_TEST

static parcel edit_with_number(scene_kind kind, const field *record, const field *entry, double number)
{
    const uint32_t matrix_numbers = 16;
    uint32_t types = record ? record->light_types : entry->light_types;
    char *op = text_format("%s.set", kind_describe(kind)->name);
    writer out = {0};
    write_map(&out, NULL);
    write_text(&out, "op", op);
    write_text(&out, "id", "probe");
    free(op);
    for (int type = 0; types && out.open.items[0].values < 6; type++)
        if (types & 1U << type)
            write_text(&out, "type", light_type_names[type]);
    if (record)
        write_map(&out, record->name);
    write_text(&out, NULL, entry->name);
    if (entry->count > 1 || entry->type == FIELD_BLOB)
        write_array(&out, NULL);
    for (uint32_t i = 0; i < (entry->type == FIELD_MATRIX ? matrix_numbers : entry->count); i++)
        write_number(&out, NULL, i == 0 ? number : i + 1 == matrix_numbers);
    return parcel_of(&out);
}

static int refuse_in_every_field(scene_kind kind, const field *record, double number)
{
    int tried = 0;
    field_table table = record ? record->members : kind_describe(kind)->table;
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++) {
        if (entry->type == FIELD_RECORD) {
            tried += refuse_in_every_field(kind, entry, number);
        } else if (entry->type <= FIELD_SIGNED || entry->type == FIELD_BLOB || entry->type == FIELD_MATRIX) {
            scene *world = scene_create();
            error err = {0};
            ck_assert(try_parcel(&world, edit_with_number(kind, record, entry, number), &err) ==
                      STATUS_INVALID);
            assert_says(err, entry->name);
            assert_says(err, isfinite(number) ? "must be" : "finite");
            scene_release(world);
            tried++;
        }
    }
    return tried;
}

START_TEST(no_field_takes_a_number_that_is_not_finite)
{
    const double numbers[] = {NAN, INFINITY, -INFINITY, 1e39};
    int tried = 0;
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        tried += refuse_in_every_field(kind, NULL, numbers[_i]);
    ck_assert_int_gt(tried, 80);
}
END_TEST

START_TEST(styles_are_numbered_by_first_use_and_stay_put)
{
    scene *world = NULL;
    set_lamp(&world, "'style': 'hall'");
    scene *first = scene_retain(world);
    error err = {0};
    ck_assert(try_parcel(
        &world, parcel_of_text("[{'op': 'light.set', 'id': 'lamp', 'style': 'never'}, " CRATE "]"), &err));
    set_lamp(&world, "'style': 'static'");
    apply(&world, "{'op': 'material.set', 'id': 'lava', 'style': 'cellar'}");
    const char *const names[] = {"static", "flicker", "pulse", "strobe", "hall", "cellar"};
    ck_assert_uint_eq(scene_styles(world)->count, COUNT_OF(names));
    for (uint32_t number = 0; number < COUNT_OF(names); number++) {
        ck_assert_str_eq(scene_styles(world)->items[number], names[number]);
        ck_assert_uint_eq(scene_style_number(world, names[number]), number);
    }
    ck_assert(scene_style_number(first, "cellar") == NO_STYLE && scene_style_number(first, NULL) == 0);
    scene_release(first);
    scene_release(world);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("scene");
    TCase *cases = tcase_create("scene");
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, set_changes_only_what_it_names);
    tcase_add_test(cases, a_new_type_resets_the_fields_that_it_lacks);
    tcase_add_test(cases, a_light_shines_along_its_minus_z);
    tcase_add_test(cases, a_matrix_and_its_parts_replace_each_other);
    tcase_add_test(cases, a_grid_has_about_one_probe_a_metre);
    tcase_add_test(cases, versions_share_what_did_not_change);
    tcase_add_test(cases, styles_are_numbered_by_first_use_and_stay_put);
    tcase_add_test(cases, order_within_a_transaction_is_free);
    tcase_add_test(cases, every_spelling_of_a_mesh_gives_one_hash);
    tcase_add_loop_test(cases, random_transactions_apply_whole_or_not_at_all, 0, 3);
    tcase_add_loop_test(cases, no_field_takes_a_number_that_is_not_finite, 0, 4);
    suite_add_tcase(suite, cases);
    return suite;
}
