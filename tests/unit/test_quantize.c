/* The rounding of styled layers. */
#include "suite.h"

#include "bake/output/quantize.h"
#include "runtime/halves.h"

START_TEST(rounding_stays_within_its_tolerance_and_leaves_few_values)
{
    static const float tolerances[] = {0, 1e-30F, 1e-6F, 3e-4F, 0.7F, 1e10F};
    const float tolerance = tolerances[_i / 2];
    bake_tile given = {.scale = _i % 2 ? 16 : 1};
    for (size_t i = 0; i < TILE_HALVES; i++)
        given.halves[i] = (uint16_t)(i * HALF_LARGEST_BITS / (TILE_HALVES - 1));
    bake_tile rounded = given;
    quantize_tile(&rounded, tolerance);
    for (size_t i = 1; i < TILE_HALVES; i++) {
        float value = half_decode(rounded.halves[i]) * given.scale;
        float step = value - half_decode(rounded.halves[i - 1]) * given.scale;
        ck_assert(fabsf(value - half_decode(given.halves[i]) * given.scale) <= tolerance);
        ck_assert(step == 0 || step > MIN(tolerance, HALF_LARGEST / 4));
    }
    ck_assert_uint_eq(rounded.halves[0], 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("quantize");
    TCase *cases = tcase_create("quantize");
    tcase_add_loop_test(cases, rounding_stays_within_its_tolerance_and_leaves_few_values, 0, 12);
    suite_add_tcase(suite, cases);
    return suite;
}
