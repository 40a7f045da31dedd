/* How the device's time is shared, on a clock that the test keeps; and the rates that status reports. */
#include "suite.h"

#include "daemon/rate.h"
#include "daemon/rota.h"

#define START 1000.0

/* Gives out turns for `seconds`, and adds up each claim's. An editor's previews take one step each. */
static void share_out(rota *turns, claim *claims, int count, claim *editor, double seconds, double *spent)
{
    for (double now = START; now < START + seconds;) {
        claim *chosen = NULL;
        for (claim *own = claims; own < claims + count; own++)
            if (rota_ready_time(turns, own) <= now &&
                (!chosen || claim_priority(own, now) > claim_priority(chosen, now)))
                chosen = own;
        ck_assert_ptr_nonnull(chosen);
        double step = rota_step_seconds(turns, chosen, now);
        chosen->last_turn = now;
        claim_note_step(chosen, now, now + step);
        spent[chosen - claims] += step;
        now += step;
        if (chosen == editor) {
            rota_note_preview(turns, editor, true, now);
            rota_note_edit(turns, editor, now);
        }
    }
}

START_TEST(a_drag_has_most_of_the_device_beside_many_bakes_and_starves_none)
{
    enum {
        COUNT = 9
    };
    rota turns = {0};
    claim claims[COUNT];
    double spent[COUNT] = {0};
    for (int i = 0; i < COUNT; i++)
        claims[i] = (claim){.is_urgent = i < 3, .share = 1, .last_turn = START};
    share_out(&turns, claims, COUNT, &claims[0], 20, spent);
    ck_assert_double_gt(spent[0], 0.8 * 20);
    for (int i = 1; i < COUNT; i++)
        ck_assert_double_gt(claims[i].last_turn, START + 18);
}
END_TEST

START_TEST(equal_bakes_share_alike_and_a_long_preview_gets_more)
{
    rota turns = {0};
    claim claims[3];
    double spent[3] = {0};
    for (int i = 0; i < 3; i++)
        claims[i] = (claim){.is_urgent = i == 0, .share = 1, .last_turn = START};
    share_out(&turns, claims, 3, NULL, 20, spent);
    ck_assert_double_eq_tol(spent[1], spent[2], 0.1);
    ck_assert_double_gt(spent[0], 2 * spent[1]);
    ck_assert_double_gt(spent[1], 2);
}
END_TEST

START_TEST(a_rate_is_of_the_last_seconds_and_falls_to_nothing)
{
    rate meter = {0};
    for (int tenth = 0; tenth < 200; tenth++)
        rate_add(&meter, tenth < 100 ? 50 : 10, START + tenth / 10.0);
    ck_assert_double_eq_tol(rate_per_second(meter, START + 19.95), 100, 2);
    ck_assert_double_eq(rate_per_second(meter, START + 20 + RATE_SECONDS), 0);
    ck_assert_uint_eq(meter.total, 6000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rota");
    TCase *cases = tcase_create("rota");
    tcase_add_test(cases, a_drag_has_most_of_the_device_beside_many_bakes_and_starves_none);
    tcase_add_test(cases, equal_bakes_share_alike_and_a_long_preview_gets_more);
    tcase_add_test(cases, a_rate_is_of_the_last_seconds_and_falls_to_nothing);
    suite_add_tcase(suite, cases);
    return suite;
}
