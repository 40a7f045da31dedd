/* The probe look-up and the cascade fit, against their mathematics. */
#include "suite.h"

#include "base/maths.h"
#include "base/memory.h"
#include "runtime/lumel_runtime.h"
#include "runtime/probe_formulas.h"

#define SPHERE_DIRECTIONS 4096
/* The first coefficient of a probe that gives 1 lux in every direction. */
#define ONE_LUX (1 / (PI * 0.282095F))

static const float UP[3] = {0, 1, 0};

static float random_between(uint32_t *state, float low, float high)
{
    *state = *state * 1664525U + 1013904223U;
    return low + (high - low) * (float)(*state >> 8) / (float)(1 << 24);
}

static vec3 random_point(uint32_t *state, float reach)
{
    vec3 point;
    for (int axis = 0; axis < 3; axis++)
        point.axis[axis] = random_between(state, -reach, reach);
    return point;
}

static vec3 sphere_direction(int index)
{
    double height = 1 - (2.0 * index + 1) / SPHERE_DIRECTIONS;
    double turn = index * PI * (3 - sqrt(5));
    double radius = sqrt(1 - height * height);
    return vec3_make((float)(radius * cos(turn)), (float)height, (float)(radius * sin(turn)));
}

static float sample(const lumel_probe_grid *grids, size_t count, vec3 point, const float normal[3])
{
    float irradiance[3];
    lumel_probes_sample(grids, count, point.axis, normal, irradiance);
    return irradiance[0];
}

static float quadratic_sky(vec3 towards, int channel)
{
    return 3 + towards.axis[channel] + towards.x * towards.y - 0.5F * towards.y * towards.z +
           0.7F * towards.x * towards.z + towards.z * towards.z - 0.4F * towards.x * towards.x;
}

START_TEST(a_probe_holds_a_quadratic_sky_exactly)
{
    const float weight = 4 * PI / SPHERE_DIRECTIONS;
    uint32_t state = _i;
    vec3 normal = vec3_normalize(random_point(&state, 1));
    float sh[LUMEL_PROBE_FLOATS] = {0};
    float expected[3] = {0};
    for (int index = 0; index < SPHERE_DIRECTIONS; index++) {
        vec3 towards = sphere_direction(index);
        float basis[SH_COUNT];
        sh_basis(towards.x, towards.y, towards.z, basis);
        for (int i = 0; i < LUMEL_PROBE_FLOATS; i++)
            sh[i] += weight * quadratic_sky(towards, i % 3) * basis[i / 3];
        for (int channel = 0; channel < 3; channel++)
            expected[channel] += weight * quadratic_sky(towards, channel) * MAX(vec3_dot(towards, normal), 0);
    }
    float irradiance[3];
    lumel_probe_irradiance(sh, normal.axis, irradiance);
    for (int channel = 0; channel < 3; channel++)
        ck_assert_float_eq_tol(irradiance[channel], expected[channel], 1e-3F * expected[channel]);
}
END_TEST

START_TEST(irradiance_is_never_negative)
{
    float sh[LUMEL_PROBE_FLOATS] = {[3] = -1, [4] = 1};
    float irradiance[3];
    lumel_probe_irradiance(sh, UP, irradiance);
    ck_assert_float_eq(irradiance[0], 0);
    ck_assert_float_eq_tol(irradiance[1], 2 * PI / 3 * 0.488603F, 1e-6F);
}
END_TEST

static lumel_probe_grid slab(lumel_placement placement)
{
    return (lumel_probe_grid){.position = {10, 1, -5},
                              .size = {6, 2, 4},
                              .counts = {3, 1, 2},
                              .placement = placement,
                              .intensity = 1,
                              .stride = LUMEL_PROBE_FLOATS + 1};
}

/* The first and the last probe of a slab, by placement. */
static const box OUTER_PROBES[] = {{{.axis = {7, 1, -7}}, {.axis = {13, 1, -3}}},
                                   {{.axis = {8, 1, -6}}, {.axis = {12, 1, -4}}}};

START_TEST(probes_stand_where_their_placement_says)
{
    lumel_probe_grid grid = slab((lumel_placement)_i);
    box outer = OUTER_PROBES[_i];
    vec3 places[6];
    for (uint32_t index = 0; index < COUNT_OF(places); index++)
        lumel_probe_position(&grid, index, places[index].axis);
    ck_assert(vec3_equal(places[0], outer.low));
    ck_assert(vec3_equal(places[1], vec3_make(10, 1, outer.low.z)));
    ck_assert(vec3_equal(places[5], outer.high));
}
END_TEST

static float trilinear_field(vec3 place)
{
    return 100 + 2 * place.x - 3 * place.z + 0.5F * place.x * place.z;
}

START_TEST(the_look_up_steps_along_the_normal_clamps_and_blends)
{
    lumel_probe_grid grid = slab((lumel_placement)_i);
    float sh[6][LUMEL_PROBE_FLOATS + 1] = {0};
    for (uint32_t index = 0; index < COUNT_OF(sh); index++) {
        vec3 place;
        lumel_probe_position(&grid, index, place.axis);
        sh[index][0] = ONE_LUX * trilinear_field(place);
    }
    grid.sh = (const float *)sh;
    box outer = OUTER_PROBES[_i];
    vec3 half_spacing = vec3_multiply(box_size(outer), vec3_make(0.25F, 0, 0.5F));
    uint32_t state = 1;
    for (int trial = 0; trial < 500; trial++) {
        vec3 point = vec3_add(box_centre(outer), random_point(&state, 4));
        vec3 normal = vec3_normalize(random_point(&state, 1));
        vec3 read = vec3_add(point, vec3_multiply(normal, half_spacing));
        ck_assert_float_eq_tol(sample(&grid, 1, point, normal.axis),
                               trilinear_field(vec3_min(vec3_max(read, outer.low), outer.high)), 1e-3F);
    }
}
END_TEST

/* A cube whose one probe gives `lux` everywhere. */
static lumel_probe_grid cube(float x, float side, float lux, int32_t priority)
{
    static const float sh[LUMEL_PROBE_FLOATS] = {ONE_LUX};
    lumel_probe_grid grid = lumel_probe_grid_defaults();
    for (int axis = 0; axis < 3; axis++) {
        grid.size[axis] = side;
        grid.counts[axis] = 1;
    }
    grid.position[0] = x;
    grid.intensity = lux;
    grid.priority = priority;
    grid.sh = sh;
    return grid;
}

START_TEST(light_fades_with_the_distance_from_the_box)
{
    lumel_probe_grid grid = cube(0, 2, 8, 0);
    ck_assert_float_eq_tol(sample(&grid, 1, vec3_make(900, 0, 0), UP), 8, 1e-5F);
    grid.falloff = 10;
    ck_assert_float_eq_tol(sample(&grid, 1, vec3_make(1, 1, 0), UP), 8, 1e-5F);
    ck_assert_float_eq_tol(sample(&grid, 1, vec3_make(-3.5F, 0, 0), UP), 8 * 27.0F / 32, 1e-5F);
    ck_assert_float_eq_tol(sample(&grid, 1, vec3_make(4, 0, -5), UP), 4, 1e-5F);
    ck_assert_float_eq(sample(&grid, 1, vec3_make(0, 11, 0), UP), 0);
}
END_TEST

START_TEST(priority_then_size_then_distance_choose_the_grid)
{
    lumel_probe_grid grids[] = {cube(0, 10, 1, 0), cube(1, 4, 2, 0), cube(6, 8, 3, 1), cube(-20, 1, 4, -1)};
    const float expected[][2] = {{-4, 1}, {0, 2}, {2.5F, 3}, {50, 3}, {-12, 1}, {-13, 4}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_float_eq_tol(sample(grids, COUNT_OF(grids), vec3_make(expected[i][0], 0, 0), UP),
                               expected[i][1], 1e-5F);
    ck_assert_float_eq_tol(sample(grids, 2, vec3_make(0, nextafterf(-2, -3), 0), UP), 2, 1e-5F);
    ck_assert_float_eq(sample(grids, 0, vec3_splat(0), UP), 0);
}
END_TEST

static vec3 load(const float values[3])
{
    return vec3_make(values[0], values[1], values[2]);
}

static lumel_view random_view(uint32_t *state)
{
    vec3 position = random_point(state, 100);
    vec3 back = vec3_normalize(random_point(state, 1));
    vec3 right = vec3_normalize(vec3_cross(random_point(state, 1), back));
    vec3 up = vec3_cross(back, right);
    lumel_pose pose = {{position.x, position.y, position.z},
                       {right.x, right.y, right.z},
                       {up.x, up.y, up.z},
                       {back.x, back.y, back.z}};
    float field = random_between(state, 0.3F, 2);
    return lumel_view_perspective(pose, field, 1.5F, 0.2F, random_between(state, 20, 1000));
}

static vec3 in_frame_of(const lumel_pose *pose, vec3 offset)
{
    return vec3_make(vec3_dot(offset, load(pose->right)), vec3_dot(offset, load(pose->up)),
                     vec3_dot(offset, load(pose->back)));
}

static void assert_covers(const lumel_cascade *cascade, const lumel_view *view)
{
    affine to_world = {{load(view->pose.right), load(view->pose.up), load(view->pose.back)},
                       load(view->pose.position)};
    float slack = 1e-6F * (cascade->far_distance + 100);
    for (int corner = 0; corner < 8; corner++) {
        float depth = corner & 4 ? cascade->end : cascade->begin;
        float spread = view->orthographic ? 1 : depth / view->near_distance;
        vec3 world =
            affine_point(&to_world, vec3_make(spread * (corner & 1 ? view->left : view->right),
                                              spread * (corner & 2 ? view->top : view->bottom), -depth));
        vec3 seen = in_frame_of(&cascade->pose, vec3_subtract(world, load(cascade->pose.position)));
        ck_assert_float_le(MAX(fabsf(seen.x), fabsf(seen.y)), cascade->radius + slack);
        ck_assert_float_ge(-seen.z, cascade->near_distance);
        ck_assert_float_le(-seen.z, cascade->far_distance + slack);
    }
}

START_TEST(cascades_cover_the_view_on_whole_texels)
{
    uint32_t state = 7;
    for (int trial = 0; trial < 200; trial++) {
        lumel_view view = random_view(&state);
        view.orthographic = trial % 4 == 0;
        lumel_sun_shadow sun = lumel_sun_shadow_defaults();
        for (int axis = 0; axis < 3 && trial % 5; axis++)
            sun.direction[axis] = random_between(&state, -3, 3);
        lumel_cascade cascades[LUMEL_CASCADE_COUNT];
        ck_assert(lumel_cascades_fit(&sun, &view, cascades));
        for (int i = 0; i < LUMEL_CASCADE_COUNT; i++) {
            assert_covers(&cascades[i], &view);
            ck_assert_float_lt(vec3_dot(load(cascades[i].pose.back), vec3_normalize(load(sun.direction))),
                               -0.99999F);
            vec3 middle = in_frame_of(&cascades[i].pose, load(cascades[i].pose.position));
            float texel = 2 * cascades[i].radius / 1020;
            ck_assert_float_eq_tol(remainderf(middle.x, texel), 0, 0.02F * texel);
            ck_assert_float_eq_tol(remainderf(middle.y, texel), 0, 0.02F * texel);
        }
    }
}
END_TEST

/* A box 2 m square that reaches from 4 to 100 m along -Z. */
static const lumel_view CORRIDOR = {{{0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, true, -1, 1, -1, 1, 4, 100};

START_TEST(a_corridor_has_the_cascades_worked_out_on_paper)
{
    lumel_sun_shadow sun = lumel_sun_shadow_defaults();
    lumel_cascade cascades[LUMEL_CASCADE_COUNT];
    ck_assert(lumel_cascades_fit(&sun, &CORRIDOR, cascades));
    ck_assert_float_eq(cascades[0].end, (52 + 20) / 2.0F);
    ck_assert_float_eq_tol(cascades[0].fade_begin, 32.8F, 1e-5F);
    ck_assert_float_eq(cascades[1].begin, cascades[0].fade_begin);
    ck_assert_float_eq_tol(cascades[1].fade_begin, 93.6F, 1e-5F);
    ck_assert_float_eq_tol(cascades[0].radius, sqrtf(1 + 1 + 16 * 16) * 1020 / 1019, 1e-5F);
    ck_assert_float_eq(cascades[0].pose.position[1], 1 + 100 + 0.25F);
    ck_assert_float_eq(cascades[0].far_distance, 102.25F);
    ck_assert_float_eq(cascades[0].pose.up[2], 1);
    ck_assert_uint_eq(cascades[0].inset, 2);
}
END_TEST

START_TEST(shares_sum_to_one_and_stay_inside_their_cascades)
{
    lumel_sun_shadow sun = lumel_sun_shadow_defaults();
    lumel_cascade cascades[LUMEL_CASCADE_COUNT];
    ck_assert(lumel_cascades_fit(&sun, &CORRIDOR, cascades));
    for (int step = 0; step < 440; step++) {
        float depth = 0.1F + (float)step / 4;
        float shares[LUMEL_CASCADE_COUNT + 1];
        lumel_cascades_shares(cascades, depth, shares);
        ck_assert_float_eq_tol(shares[0] + shares[1] + shares[2], 1, 1e-6F);
        ck_assert((shares[0] > 0) == (depth < cascades[0].end));
        ck_assert((shares[1] > 0) == (depth > cascades[1].begin && depth < cascades[1].end));
        ck_assert((shares[2] > 0) == (depth > cascades[1].fade_begin));
    }
}
END_TEST

START_TEST(a_number_out_of_range_fits_nothing)
{
    lumel_sun_shadow sun = lumel_sun_shadow_defaults();
    lumel_view view = CORRIDOR;
    const struct {
        float *field, value;
    } faults[] = {{&sun.direction[1], 0},    {&sun.direction[0], NAN},           {&sun.filter_radius, 600},
                  {&sun.far_distance, 3},    {&sun.far_distance, NAN},           {&sun.near_distance, -1},
                  {&view.far_distance, NAN}, {&view.pose.position[2], INFINITY}, {&view.left, 1}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        float sound = *faults[i].field;
        lumel_cascade cascades[LUMEL_CASCADE_COUNT] = {0};
        *faults[i].field = faults[i].value;
        ck_assert(!lumel_cascades_fit(&sun, &view, cascades));
        ck_assert_float_eq(cascades[0].radius, 0);
        *faults[i].field = sound;
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("runtime");
    TCase *cases = tcase_create("runtime");
    tcase_add_loop_test(cases, a_probe_holds_a_quadratic_sky_exactly, 0, 8);
    tcase_add_test(cases, irradiance_is_never_negative);
    tcase_add_loop_test(cases, probes_stand_where_their_placement_says, 0, 2);
    tcase_add_loop_test(cases, the_look_up_steps_along_the_normal_clamps_and_blends, 0, 2);
    tcase_add_test(cases, light_fades_with_the_distance_from_the_box);
    tcase_add_test(cases, priority_then_size_then_distance_choose_the_grid);
    tcase_add_test(cases, cascades_cover_the_view_on_whole_texels);
    tcase_add_test(cases, a_corridor_has_the_cascades_worked_out_on_paper);
    tcase_add_test(cases, shares_sum_to_one_and_stay_inside_their_cascades);
    tcase_add_test(cases, a_number_out_of_range_fits_nothing);
    suite_add_tcase(suite, cases);
    return suite;
}
