/* The IES reader, on files generated from distributions that are known in every direction. */
#include "suite.h"

#include "base/array.h"
#include "formats/ies/ies.h"

#include <stdio.h>
#include <string.h>

#define DEGREE (3.14159265358979323846 / 180)

typedef struct angle_run {
    double first, step;
    int count;
} angle_run;

/* Candela at a table's two angles, in degrees. */
typedef double distribution(double vertical, double horizontal);

static const char PLAIN[] = "IESNA:LM-63-2002\n[TEST] TILT=1\nTILT=NONE\n1 1000 2 3 1 1 2 0 0 0\n1 1 60\n"
                            "0 45 90\n0\n100 50.5 0\n";

static light_profile parse(const char *text)
{
    light_profile profile = {0};
    error err = {0};
    ck_assert_msg(ies_parse(text, strlen(text), &profile, &err) == STATUS_OK, "%s", err.message);
    ck_assert_uint_eq(profile.candela->size, sizeof(float) * profile.rows * profile.columns);
    return profile;
}

static light_profile generate(int type, angle_run vertical, angle_run horizontal, distribution *candela)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    fprintf(file, "IESNA:LM-63-1995\nTILT=NONE\n1 -1 1 %d %d %d 2 0 0 0\n1 1 0\n", vertical.count,
            horizontal.count, type);
    for (int row = 0; row < vertical.count; row++)
        fprintf(file, "%g ", vertical.first + row * vertical.step);
    for (int plane = 0; plane < horizontal.count; plane++)
        fprintf(file, "%g ", horizontal.first + plane * horizontal.step);
    for (int plane = 0; plane < horizontal.count; plane++)
        for (int row = 0; row < vertical.count; row++)
            fprintf(
                file, "%g\n",
                candela(vertical.first + row * vertical.step, horizontal.first + plane * horizontal.step));
    fclose(file);
    light_profile profile = parse(text);
    free(text);
    return profile;
}

/* Reads the grid bilinearly, as a light does. */
static double look_up(light_profile profile, double from_axis, double around_axis)
{
    const float *candela = profile.candela->data;
    double row = from_axis / 180 * (profile.rows - 1);
    double column = fmod(around_axis + 360, 360) / 360 * profile.columns;
    double sum = 0;
    for (size_t down = 0; down < 2; down++)
        for (size_t along = 0; along < 2; along++)
            sum += (down ? fmod(row, 1) : 1 - fmod(row, 1)) *
                   (along ? fmod(column, 1) : 1 - fmod(column, 1)) *
                   candela[MIN((size_t)row + down, profile.rows - 1) * profile.columns +
                           ((size_t)column + along) % profile.columns];
    return sum;
}

static double round_lamp(double vertical, double horizontal)
{
    (void)horizontal;
    return 200 - vertical;
}

static double long_lamp(double vertical, double horizontal)
{
    return 300 + vertical * cos(2 * horizontal * DEGREE);
}

static double lamp_towards_x(double vertical, double horizontal)
{
    return 300 + vertical * cos(horizontal * DEGREE);
}

static double lamp_towards_y(double vertical, double horizontal)
{
    return 300 + vertical * sin(horizontal * DEGREE);
}

static double lopsided_lamp(double vertical, double horizontal)
{
    return 300 + vertical * cos((horizontal - 50) * DEGREE);
}

static const struct {
    angle_run planes;
    distribution *candela;
} SYMMETRIES[] = {
    {{0, 0, 1}, round_lamp},       {{0, 2.5, 37}, long_lamp},      {{0, 5, 37}, lamp_towards_x},
    {{90, 5, 37}, lamp_towards_y}, {{-90, 5, 37}, lamp_towards_y}, {{0, 5, 73}, lopsided_lamp},
    {{0, 5, 72}, lopsided_lamp},   {{-180, 5, 73}, lopsided_lamp}, {{0, 360.0 / 64, 65}, lopsided_lamp},
};

START_TEST(every_symmetry_fills_the_sphere)
{
    light_profile profile =
        generate(1, (angle_run){0, 10, 19}, SYMMETRIES[_i].planes, SYMMETRIES[_i].candela);
    for (int vertical = 0; vertical <= 180; vertical += 9)
        for (int horizontal = 0; horizontal < 360; horizontal += 7)
            ck_assert_double_eq_tol(look_up(profile, vertical, horizontal),
                                    SYMMETRIES[_i].candela(vertical, horizontal), 0.3);
    blob_release(profile.candela);
}
END_TEST

START_TEST(planes_may_pass_through_north)
{
    light_profile profile = parse("TILT=NONE\n1 1 1 2 3 1 2 0 0 0 1 1 0\n0 180\n270 0 90\n1 1 2 2 3 3");
    ck_assert_double_eq_tol(look_up(profile, 90, 270), 1, 1e-5);
    ck_assert_double_eq_tol(look_up(profile, 90, 180), 2, 1e-5);
    ck_assert_double_eq_tol(look_up(profile, 90, 135), 2.5, 1e-5);
    blob_release(profile.candela);
}
END_TEST

START_TEST(the_unmeasured_half_is_dark)
{
    light_profile profile = generate(1, (angle_run){90 * _i, 15, 7}, (angle_run){0, 0, 1}, round_lamp);
    double inwards = _i ? 0.3 : -0.3;
    ck_assert_double_eq_tol(look_up(profile, 90 + inwards, 10), round_lamp(90 + inwards, 0), 1e-3);
    ck_assert_double_eq(look_up(profile, 90 - inwards, 10), 0);
    blob_release(profile.candela);
}
END_TEST

static double narrow_beam(double vertical, double horizontal)
{
    (void)horizontal;
    return 1e6 * exp(-vertical * vertical / 2);
}

START_TEST(a_narrow_beam_keeps_its_measurements)
{
    angle_run vertical = {0, (double[]){0.1, 0.25, 0.37}[_i], 30};
    light_profile profile = generate(1, vertical, (angle_run){0, 0, 1}, narrow_beam);
    for (int row = 0; row * vertical.step < 2.2; row++) {
        double expected = narrow_beam(row * vertical.step, 0);
        ck_assert_double_eq_tol(look_up(profile, row * vertical.step, 0), expected, 0.01 * expected);
    }
    blob_release(profile.candela);
}
END_TEST

static double floodlight(double vertical, double horizontal)
{
    return 1000 + 8 * vertical + 3 * horizontal;
}

static double narrow_floodlight(double vertical, double horizontal)
{
    return 1e5 * exp(-(vertical - 1) * (vertical - 1) / 8 - horizontal * horizontal / 32);
}

/* Turns the axis by a table's angles, the latitude first, and reads the grid there. */
static double look_up_oblique(light_profile profile, int type, double vertical, double horizontal)
{
    double right = sin(horizontal * DEGREE) * (type == 3 ? cos(vertical * DEGREE) : 1);
    double up = sin(vertical * DEGREE) * (type == 2 ? cos(horizontal * DEGREE) : 1);
    double forward = cos(vertical * DEGREE) * cos(horizontal * DEGREE);
    return look_up(profile, acos(forward) / DEGREE, atan2(up, right) / DEGREE);
}

START_TEST(types_b_and_a_point_along_the_axis)
{
    int type = 2 + _i % 2;
    bool mirrored = _i >= 2;
    angle_run horizontal = mirrored ? (angle_run){0, 10, 10} : (angle_run){-90, 10, 19};
    light_profile profile = generate(type, (angle_run){-90, 10, 19}, horizontal, floodlight);
    for (int rise = -75; rise <= 75; rise += 15)
        for (int turn = -77; turn <= 77; turn += 11)
            ck_assert_double_eq_tol(look_up_oblique(profile, type, rise, turn),
                                    floodlight(rise, mirrored ? abs(turn) : turn), 2);
    ck_assert_double_eq(look_up(profile, 120, 30), 0);
    blob_release(profile.candela);
}
END_TEST

START_TEST(a_narrow_floodlight_keeps_its_measurements)
{
    light_profile profile = generate(2, (angle_run){-10, 0.5, 41}, (angle_run){0, 1, 21}, narrow_floodlight);
    for (int rise = -2; rise <= 4; rise++) {
        for (int turn = -6; turn <= 6; turn++) {
            double expected = narrow_floodlight(rise, turn);
            ck_assert_double_eq_tol(look_up_oblique(profile, 2, rise, turn), expected, 0.01 * expected);
        }
    }
    blob_release(profile.candela);
}
END_TEST

static const struct {
    const char *start; /* all that precedes the angles */
    double factor;
} EDITIONS[] = {
    {"A lamp of 1986\nTILT=NONE\n1 900 2 2 1 1 1 0 0 0\n0.5 0.8 60", 0.8},
    {"IESNA91\n[TEST] 1\nTILT=NONE\n1 900 2 2 1 1 1 0 0 0\n0.5 0.8 60", 0.8},
    {"IESNA:LM-63-1995\nTILT=NONE\n1 900 2 2 1 1 1 0 0 0\n0.5 0.8 60", 1},
    {"IESNA: LM-63-2002\nTILT=NONE\n1 -1 3 2 1 1 1 0 0 0\n0 0 0", 3},
    {"IES:LM-63-2019\nTILT=NONE\n1 -1 1 2 1 1 2 0 0 0\n1 1.11100 60", 1},
    {"IESNA:LM-63-2002\nTILT=INCLUDE\n1\n3\n0 45 90\n.9 .8 .7\n1 900 1 2 1 1 1 0 0 0\n1 1 60", 0.9},
    {"IESNA:LM-63-2002\nTILT=INCLUDE\n1\n3\n-45 0 45\n.9 .8 .7\n1 900 1 2 1 1 1 0 0 0\n1 1 60", 0.8},
    {"IESNA:LM-63-2002\nTILT=included 250.tlt\n1 900 1 2 1 1 1 0 0 0\n1 1 60", 1},
};

START_TEST(each_edition_applies_its_factors)
{
    char *text = text_format("%s\n0 180\n0\n100 100\n", EDITIONS[_i].start);
    light_profile profile = parse(text);
    ck_assert_double_eq_tol(look_up(profile, 30, 0), 100 * EDITIONS[_i].factor, 1e-4);
    blob_release(profile.candela);
    free(text);
}
END_TEST

static const char *const SPELLINGS[] = {
    "\xEF\xBB\xBFTILT=NONE\r\n1 1000 2 3 1 1 2 0 0 0\r\n1 1 60\r\n0 45 90\r\n0\r\n100 50.5 0\r\n",
    "Leuchte f\xFCr au\xDF"
    "en\rTILT=NONE\r1 1000 2 3 1 1 2 0 0 0\r1 1 60\r0 45 90\r0\r100 50.5 0",
    "\n\nIESNA91\n\n tilt = none \n\n1,1000.,2,3,1,1,2,-.1,0,0,\n1, 1, 60\n.0\t45.\t90.\n0\n1E+2 5.05e1 "
    "-0.01",
    "TILT=NONE\n1\n1000\n2.0\n3.0\n1\n1\n2\n0\n0\n0\n1\n1\n60\n0\n45\n90\n0\n+100\n50.5\n0\nEND\n\x1a",
    "TILT=NONE\n1 1000 2 3 1 1 2 0 0 0 1 1 60 0 45 90 0 100 50.5 0\x1a",
};

START_TEST(spelling_changes_nothing)
{
    light_profile plain = parse(PLAIN);
    light_profile spelled = parse(SPELLINGS[_i]);
    ck_assert_double_eq(look_up(plain, 45, 0), 101);
    ck_assert(blob_equal(plain.candela, spelled.candela));
    blob_release(plain.candela);
    blob_release(spelled.candela);
}
END_TEST

#define START "TILT=NONE\r\n1 1000 1 "
#define REST " 2 0 0 0\r\n1 1 60\r\n"

static const struct {
    const char *text, *message;
} REFUSALS[] = {
    {"", "TILT="},
    {"ERCO\n1\n2\n", "not an IES"},
    {START "2 1 1" REST "0 90\r\n0\r\n100", "line 6: the file ends"},
    {START "2 1 1" REST "0 90\r\n0\r\n100 nan", "line 6: expected a candela value, found \"nan\""},
    {START "2 1 1" REST "0 90\r\n0\r\n100 1e99", "finite"},
    {START "2 1 1" REST "0 90\r\n0\r\n100,5 20,5", "not a comma"},
    {START "2 1 1" REST "0 90\r\n0\r\n0 0", "blank"},
    {START "2 1 1" REST "90 0\r\n0\r\n1 1", "line 4: a vertical angle of 0 follows 90"},
    {START "2 1 1" REST "-90 90\r\n0\r\n1 1", "check the type"},
    {START "2 2 1" REST "0 90\r\n0 70\r\n1 1 1 1", "no symmetry"},
    {START "2 1 2" REST "0 90\r\n0\r\n1 1", "only one horizontal angle"},
    {START "2 1 4" REST, "line 2: the photometric type is 4"},
    {START "0 1 1" REST, "number of vertical angles is 0"},
    {START "30000 30000 1" REST, "number of horizontal angles is 30000"},
    {"TILT=NONE\n1 1000 -1 2 1 1" REST, "multiplier is -1"},
    {"TILT=NONE\n1 1000 1e30 2 1 1" REST "0 90 0 1e30 1", "too much"},
};

START_TEST(a_bad_file_is_refused_with_its_cause)
{
    light_profile profile = {0};
    error err = {0};
    ck_assert_int_eq(ies_parse(REFUSALS[_i].text, strlen(REFUSALS[_i].text), &profile, &err), STATUS_INVALID);
    ck_assert_msg(strstr(err.message, REFUSALS[_i].message), "%s", err.message);
    ck_assert_ptr_null(profile.candela);
}
END_TEST

START_TEST(a_damaged_file_gives_finite_light_or_a_message)
{
    static const char damage[] = "0379-.e \n\0\xff";
    for (size_t size = 1; size < sizeof PLAIN; size++) {
        for (size_t kind = 0; kind < sizeof damage; kind++) {
            char *text = memory_copy(PLAIN, sizeof PLAIN - 1);
            text[size - 1] = damage[kind];
            light_profile profile = {0};
            error err = {0};
            if (ies_parse(text, _i ? size : sizeof PLAIN - 1, &profile, &err) == STATUS_OK)
                ck_assert(isfinite(look_up(profile, 20, 0)) && look_up(profile, 20, 0) >= 0);
            else
                ck_assert_str_ne(err.message, "");
            blob_release(profile.candela);
            free(text);
        }
    }
}
END_TEST

START_TEST(a_message_names_the_file)
{
    light_profile profile = {0};
    error err = {0};
    ck_assert_int_ne(ies_read("no such lamp.ies", &profile, &err), STATUS_OK);
    ck_assert_ptr_nonnull(strstr(err.message, "no such lamp.ies"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("ies");
    TCase *cases = tcase_create("ies");
    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, every_symmetry_fills_the_sphere, 0, COUNT_OF(SYMMETRIES));
    tcase_add_test(cases, planes_may_pass_through_north);
    tcase_add_loop_test(cases, the_unmeasured_half_is_dark, 0, 2);
    tcase_add_loop_test(cases, a_narrow_beam_keeps_its_measurements, 0, 3);
    tcase_add_loop_test(cases, types_b_and_a_point_along_the_axis, 0, 4);
    tcase_add_test(cases, a_narrow_floodlight_keeps_its_measurements);
    tcase_add_loop_test(cases, each_edition_applies_its_factors, 0, COUNT_OF(EDITIONS));
    tcase_add_loop_test(cases, spelling_changes_nothing, 0, COUNT_OF(SPELLINGS));
    tcase_add_loop_test(cases, a_bad_file_is_refused_with_its_cause, 0, COUNT_OF(REFUSALS));
    tcase_add_loop_test(cases, a_damaged_file_gives_finite_light_or_a_message, 0, 2);
    tcase_add_test(cases, a_message_names_the_file);
    suite_add_tcase(suite, cases);
    return suite;
}
