/* The percentile of the luminances, against that of a sorted list. */
#include "suite.h"

#include "formats/bake_folder/baked.h"

enum {
    MOST_VALUES = 60
};

/* The multiples of a step, modulo a count, include rising and falling runs, repeats and zeros. */
START_TEST(a_percentile_has_its_rank_among_the_positive_values)
{
    const double share = (double[]){0, 0.5, 0.9, 0.999}[_i];
    for (size_t count = 1; count <= MOST_VALUES; count++) {
        for (size_t step = 0; step < count; step++) {
            float_array values = {0};
            size_t tally[MOST_VALUES] = {0};
            for (size_t i = 0; i < count; i++) {
                ARRAY_PUSH(values, (float)(i * step % count));
                tally[i * step % count]++;
            }
            size_t lit = count - tally[0], rank = (size_t)(share * (double)lit), expected = 0;
            for (size_t passed = 0; lit > 0 && passed <= rank;)
                passed += tally[++expected];
            ck_assert_float_eq(luminances_percentile(&values, share), (float)expected);
            ARRAY_FREE(values);
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *cases = tcase_create("percentile");
    tcase_add_loop_test(cases, a_percentile_has_its_rank_among_the_positive_values, 0, 4);
    Suite *suite = suite_create("percentile");
    suite_add_tcase(suite, cases);
    return suite;
}
