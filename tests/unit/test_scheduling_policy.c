/* How the device's time is shared, on a clock that the test keeps; and the rates that status reports. */
#include "suite.h"

#include "daemon/common/rate.h"
#include "daemon/scheduling/policy.h"

#define START 1000.0

/* Gives out turns for `seconds`, and adds up each entry's. An editor's previews take one step each. */
static void share_out(scheduling_policy *policy, policy_entry *entries, int count, policy_entry *editor,
                      double seconds, double *spent)
{
    for (double now = START; now < START + seconds;) {
        policy_entry *chosen = NULL;
        for (policy_entry *own = entries; own < entries + count; own++)
            if (policy_ready_time(policy, own) <= now &&
                (!chosen || policy_entry_priority(own, now) > policy_entry_priority(chosen, now)))
                chosen = own;
        ck_assert_ptr_nonnull(chosen);
        double step = policy_step_seconds(policy, chosen, now);
        chosen->last_turn = now;
        policy_entry_note_step(chosen, now, now + step);
        spent[chosen - entries] += step;
        now += step;
        if (chosen == editor) {
            policy_note_preview(policy, editor, true, now);
            policy_note_edit(policy, editor, now);
        }
    }
}

START_TEST(a_drag_has_most_of_the_device_beside_many_bakes_and_starves_none)
{
    enum {
        COUNT = 9
    };
    scheduling_policy policy = {0};
    policy_entry entries[COUNT];
    double spent[COUNT] = {0};
    for (int i = 0; i < COUNT; i++)
        entries[i] = (policy_entry){.is_urgent = i < 3, .share = 1, .last_turn = START};
    share_out(&policy, entries, COUNT, &entries[0], 20, spent);
    ck_assert_double_gt(spent[0], 0.8 * 20);
    for (int i = 1; i < COUNT; i++)
        ck_assert_double_gt(entries[i].last_turn, START + 18);
}
END_TEST

START_TEST(equal_bakes_share_alike_and_a_long_preview_gets_more)
{
    scheduling_policy policy = {0};
    policy_entry entries[3];
    double spent[3] = {0};
    for (int i = 0; i < 3; i++)
        entries[i] = (policy_entry){.is_urgent = i == 0, .share = 1, .last_turn = START};
    share_out(&policy, entries, 3, NULL, 20, spent);
    ck_assert_double_eq_tol(spent[1], spent[2], 0.1);
    ck_assert_double_gt(spent[0], 2 * spent[1]);
    ck_assert_double_gt(spent[1], 2);
}
END_TEST

START_TEST(steps_are_short_just_after_an_edit_and_then_grow)
{
    scheduling_policy policy = {0};
    policy_entry own = {.share = 1, .last_turn = START};
    double usual = policy_step_seconds(&policy, &own, START);
    policy_note_edit(&policy, &own, START);
    ck_assert_double_lt(policy_step_seconds(&policy, &own, START + 1.0 / 60), usual / 2);
    ck_assert_double_eq(policy_step_seconds(&policy, &own, START + 0.1), usual);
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
    Suite *suite = suite_create("scheduling policy");
    TCase *cases = tcase_create("scheduling policy");
    tcase_add_test(cases, a_drag_has_most_of_the_device_beside_many_bakes_and_starves_none);
    tcase_add_test(cases, equal_bakes_share_alike_and_a_long_preview_gets_more);
    tcase_add_test(cases, steps_are_short_just_after_an_edit_and_then_grow);
    tcase_add_test(cases, a_rate_is_of_the_last_seconds_and_falls_to_nothing);
    suite_add_tcase(suite, cases);
    return suite;
}
