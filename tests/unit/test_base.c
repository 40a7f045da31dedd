/* Hashes, the hash map, messages, names, transforms, welding and parallel tasks. */
#include "wire_support.h"

#include "base/names.h"
#include "base/parallel.h"
#include "base/weld.h"

#include <fnmatch.h>

START_TEST(the_content_hash_is_canonical_xxh3)
{
    /* The digest of no bytes. */
    const content_hash empty = {
        {0x99, 0xaa, 0x06, 0xd3, 0x01, 0x47, 0x98, 0xd8, 0x60, 0x01, 0xc3, 0x24, 0x46, 0x8d, 0x49, 0x7f}};
    ck_assert(content_hash_equal(content_hash_of("", 0), empty));
}
END_TEST

START_TEST(the_hash_map_agrees_with_a_plain_array)
{
    uint64_t seed = (uint64_t)_i;
    uint32_t model[200] = {0};
    hash_map map = {0};
    for (uint32_t step = 1; step < 3000; step++) {
        uint8_t key = (uint8_t)random_below(&seed, COUNT_OF(model));
        model[key] = random_below(&seed, 5) < 3 ? step : 0;
        if (model[key])
            hash_map_insert(&map, (content_hash){{key}})->number = step;
        else
            hash_map_remove(&map, (content_hash){{key}});

        size_t expected = 0, wrong = 0, visited = 0;
        for (size_t other = 0; other < COUNT_OF(model); other++) {
            const hash_entry *found = hash_map_find(&map, (content_hash){{(uint8_t)other}});
            wrong += (found ? found->number : 0) != model[other];
            expected += model[other] != 0;
        }
        for (const hash_entry *entry = NULL; (entry = hash_map_next(&map, entry));)
            visited++;
        ck_assert(wrong == 0 && visited == expected && map.count == expected);
    }
    hash_map_free(&map);
}
END_TEST

START_TEST(a_long_message_is_cut_between_characters)
{
    error err = {0};
    error_format(&err, STATUS_INVALID, "%.*s", _i, "abcd");
    for (int i = 0; i < 200; i++)
        error_prepend(&err, "%.*s\xF0\x9F\x92\xA1\xE2\x82\xAC", _i, "abcd");
    json_t *text = json_string(err.message);
    ck_assert_ptr_nonnull(text);
    ck_assert_uint_gt(strlen(err.message), sizeof err.message - 8);
    json_decref(text);
}
END_TEST

static vec3 random_vector(uint64_t *seed, float low, float high)
{
    vec3 vector;
    for (int axis = 0; axis < 3; axis++)
        vector.axis[axis] = low + (high - low) * (float)random_below(seed, 1000) / 1000;
    return vector;
}

START_TEST(transforms_invert_and_keep_normals_square)
{
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++) {
        vec3 axis = random_vector(&seed, -1, 1);
        vec3 scale = vec3_scale(random_vector(&seed, 0.2F, 5), i % 2 ? -1 : 1);
        affine forward =
            affine_compose(random_vector(&seed, -9, 9), (quaternion){axis.x, axis.y, axis.z, 0.5F}, scale);
        ck_assert_double_eq_tol(affine_determinant(&forward) / (scale.x * scale.y * scale.z), 1, 1e-4);

        affine back;
        ck_assert(affine_invert(&forward, &back));
        affine both = affine_multiply(&back, &forward);
        vec3 point = random_vector(&seed, -9, 9);
        ck_assert_float_lt(vec3_largest(vec3_subtract(affine_point(&both, point), point)), 1e-3F);

        vec3 tangent = vec3_normalize(affine_direction(&forward, vec3_cross(axis, point)));
        ck_assert_float_eq_tol(vec3_dot(affine_normal(&forward, axis), tangent), 0, 1e-4F);
    }
    affine flat = affine_compose(vec3_splat(0), (quaternion){.w = 1}, vec3_make(1, 0, 1));
    ck_assert(!affine_invert(&flat, &(affine){0}));
}
END_TEST

static char *pieces_join(uint64_t *seed, const char *const *pieces, uint32_t count)
{
    const char *chosen[5];
    for (size_t i = 0; i < COUNT_OF(chosen); i++)
        chosen[i] = pieces[random_below(seed, count)];
    return text_format("%s%s%s%s%s", chosen[0], chosen[1], chosen[2], chosen[3], chosen[4]);
}

START_TEST(patterns_match_as_the_shell_s_do)
{
    static const char *const pieces[] = {"", "a", "b", "1", "*", "*", "?", "[a-b]", "[!a]", "[1b]"};
    uint64_t seed = 1;
    for (int trial = 0; trial < 5000; trial++) {
        char *pattern = pieces_join(&seed, pieces, COUNT_OF(pieces));
        char *name = pieces_join(&seed, pieces, 4);
        ck_assert_msg(name_matches(pattern, name) == (fnmatch(pattern, name, 0) == 0), "%s, %s", pattern,
                      name);
        free(pattern);
        free(name);
    }
    ck_assert(name_matches("caf?", "caf\xc3\xa9") && name_matches("lamp[1]", "lamp[1]"));
}
END_TEST

START_TEST(a_slip_is_near_and_another_word_is_not)
{
    ck_assert_uint_eq(names_distance("Lamp", "lamp"), 0);
    ck_assert_uint_eq(names_distance("lmap", "lamp"), 1);
    ck_assert_uint_eq(names_distance("chandleiers", "chandelier"), 2);
    ck_assert(names_distance("wall", "lamp") == NAMES_UNLIKE && names_distance("a", "b") == NAMES_UNLIKE);
    ck_assert(names_are_siblings("lamp", "lamp.002") && !names_are_siblings("lamp1", "lmap1"));
}
END_TEST

enum {
    NESTED_COUNT = 5000,
    NESTED_GRAIN = 7
};

typedef struct stretch {
    uint8_t *visits;
    size_t count;
} stretch;

static void range_visit(void *visits, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        ((uint8_t *)visits)[i]++;
}

/* Each call must find its own part finished when it returns. */
static void stretch_visit(void *stretches, size_t index)
{
    stretch whole = ((stretch *)stretches)[index];
    size_t third = whole.count / 3;
    if (third < NESTED_GRAIN)
        parallel_ranges(whole.count, NESTED_GRAIN, range_visit, whole.visits);
    else
        parallel_run(2, stretch_visit,
                     (stretch[]){{whole.visits, third}, {whole.visits + third, whole.count - third}});
    for (size_t i = 0; i < whole.count; i++)
        if (whole.visits[i] != 1)
            abort();
}

START_TEST(nested_tasks_each_run_once_before_their_call_returns)
{
    uint8_t visits[NESTED_COUNT] = {0};
    parallel_run(1, stretch_visit, &(stretch){visits, NESTED_COUNT});
    ck_assert_ptr_null(memchr(visits, 0, NESTED_COUNT));
}
END_TEST

START_TEST(welding_finds_the_first_equal_point)
{
    vec3 points[500];
    for (uint32_t i = 0; i < COUNT_OF(points); i++) {
        content_hash random = content_hash_of(&i, sizeof i);
        for (int axis = 0; axis < 3; axis++)
            points[i].axis[axis] =
                (float)(random.bytes[axis] % 4) * (random.bytes[3 + axis] % 2 ? 1.0F : -1.0F);
    }
    uint32_t *firsts = weld_firsts(points, COUNT_OF(points));
    for (uint32_t i = 0; i < COUNT_OF(points); i++) {
        uint32_t first = 0;
        while (!vec3_equal(points[first], points[i]))
            first++;
        ck_assert_uint_eq(firsts[i], first);
    }
    free(firsts);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("base");
    TCase *cases = tcase_create("base");
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, the_content_hash_is_canonical_xxh3);
    tcase_add_loop_test(cases, the_hash_map_agrees_with_a_plain_array, 0, 3);
    tcase_add_loop_test(cases, a_long_message_is_cut_between_characters, 0, 5);
    tcase_add_test(cases, transforms_invert_and_keep_normals_square);
    tcase_add_test(cases, patterns_match_as_the_shell_s_do);
    tcase_add_test(cases, a_slip_is_near_and_another_word_is_not);
    tcase_add_loop_test(cases, nested_tasks_each_run_once_before_their_call_returns, 0, 10);
    tcase_add_test(cases, welding_finds_the_first_equal_point);
    suite_add_tcase(suite, cases);
    return suite;
}
