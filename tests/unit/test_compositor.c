/* The compositor, against a model that is plain arrays and double precision. */
#include "wire_support.h"

#include "runtime/blend.h"
#include "runtime/halves.h"

enum {
    SIDE = LUMEL_TILE_SIDE,
    COLUMNS = 3,
    WIDTH = COLUMNS * SIDE - 4,
    STYLES = 6,
    LIGHTS = 3,
    PROBES = 150,
    HALL = LUMEL_STYLE_FIRST_SWITCHABLE,
    DENSITY = 8,
};

static double half_value(uint16_t half)
{
    return half >> 10 ? ldexp(1024 + (half & 1023), (half >> 10) - 25) : ldexp(half, -24);
}

static float random_float(uint64_t *seed, float most)
{
    return most * (float)random_below(seed, 1 << 20) / (1 << 20);
}

START_TEST(halves_convert_exactly_and_round_to_even)
{
    int wrong = 0;
    for (uint16_t half = 0; half <= HALF_LARGEST_BITS; half++) {
        wrong += half_decode(half) != half_value(half) || half_encode((float)half_value(half)) != half;
        if (half == HALF_LARGEST_BITS)
            break;
        float middle = (float)(half_value(half) + half_value(half + 1)) / 2;
        wrong += half_encode(middle) != half + half % 2 || half_encode(nextafterf(middle, 0)) != half ||
                 half_encode(nextafterf(middle, INFINITY)) != half + 1;
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(every_processor_blends_to_the_same_bits)
{
    uint64_t seed = (uint64_t)_i;
    static uint16_t layers[3][BLEND_VALUES], plain[BLEND_VALUES], fast[BLEND_VALUES];
    static float glow[BLEND_VALUES];
    blend_source sources[3];
    for (int layer = 0; layer < 3; layer++) {
        for (int i = 0; i < BLEND_VALUES; i++) {
            layers[layer][i] = (uint16_t)random_below(&seed, i % 3 ? HALF_LARGEST_BITS + 1 : 2000);
            glow[i] = random_float(&seed, 1e-4F);
        }
        sources[layer] = (blend_source){layers[layer], random_float(&seed, 2)};
    }
    blend_job job = {sources, 3, _i % 2, _i & 2 ? glow : NULL, _i & 4 ? 4 : 1};
    for (int round = 0; round < 2; round++) {
        blend_result expected = lumel_blend_portably(&job, plain), actual = lumel_blend_choose()(&job, fast);
        ck_assert_mem_eq(plain, fast, sizeof plain);
        ck_assert(expected.peak == actual.peak && expected.changed == !round && actual.changed == !round);
    }
}
END_TEST

START_TEST(the_default_loops_have_the_listed_values_and_interpolate)
{
    static const struct {
        int count, steps[10];
    } listed[] = {{1, {255}},
                  {10, {255, 255, 0, 255, 0, 0, 128, 0, 255, 255}},
                  {8, {255, 245, 235, 225, 215, 225, 235, 245}},
                  {4, {0, 255, 0, 255}},
                  {1, {255}}};
    lumel_loop loop = lumel_default_loop((uint32_t)_i);
    const int count = listed[_i].count;
    for (int step = -40; step < 400000; step += step < 100 ? 1 : 9973) {
        float from = (float)listed[_i].steps[(step + 40) % count] / 255;
        float to = (float)listed[_i].steps[(step + 41) % count] / 255;
        ck_assert_float_eq(lumel_loop_value(loop, step / 10.0), from);
        ck_assert_float_eq(lumel_loop_value(loop, step * 0.1), from);
        ck_assert_float_eq_tol(lumel_loop_value(loop, (step + 0.25) / 10), 0.75F * from + 0.25F * to, 1e-6F);
    }
    ck_assert_float_eq(lumel_loop_value(loop, NAN), lumel_loop_value(loop, 0));
    ck_assert_float_eq(lumel_loop_value(loop, 1e308), lumel_loop_value(loop, 0));
}
END_TEST

/* One row of tiles on a floor at y = 0, with DENSITY texels a metre, and one grid. */
typedef struct model {
    uint16_t tiles[STYLES][COLUMNS][BLEND_VALUES];
    float scales[STYLES][COLUMNS];
    float sh[STYLES][PROBES][LUMEL_PROBE_FLOATS];
    float levels[STYLES];
    lumel_dynamic_light lights[LIGHTS]; /* absent with a range of 0 */
    lumel_combine combine;
    double seconds;
} model;

/* What a game holds, which only frames write to. */
typedef struct screen {
    float texels[SIDE][WIDTH][BLEND_CHANNELS];
    float sh[PROBES][LUMEL_PROBE_FLOATS];
} screen;

static void floor_place(lumel_compositor *compositor, float height)
{
    static const float places[6][2] = {{0, 0}, {WIDTH, 0}, {0, SIDE}, {WIDTH, 0}, {WIDTH, SIDE}, {0, SIDE}};
    lumel_corner corners[6];
    for (int i = 0; i < 6; i++)
        corners[i] = (lumel_corner){{places[i][0] / DENSITY, height, places[i][1] / DENSITY},
                                    {0, 2, 0},
                                    {places[i][0], places[i][1]}};
    ck_assert(lumel_compositor_place_triangles(compositor, 0, corners, 2));
}

static void model_send_style(const model *state, lumel_compositor *compositor, uint32_t style)
{
    for (uint32_t x = 0; x < COLUMNS; x++)
        ck_assert(lumel_compositor_set_tile(compositor, (lumel_tile_place){0, x * SIDE, 0}, style,
                                            state->tiles[style][x], MAX(state->scales[style][x], 1)));
    ck_assert(lumel_compositor_set_probes(compositor, 0, style, 0, PROBES, state->sh[style][0],
                                          LUMEL_PROBE_FLOATS));
    ck_assert(lumel_compositor_set_level(compositor, style, state->levels[style]));
}

static void model_send_light(const model *state, lumel_compositor *compositor, uint32_t id)
{
    if (state->lights[id].range > 0)
        ck_assert(lumel_compositor_set_light(compositor, id, state->lights[id]));
    else
        lumel_compositor_remove_light(compositor, id);
}

static lumel_compositor *model_compositor(const model *state)
{
    lumel_compositor *compositor = lumel_compositor_create();
    ck_assert(lumel_compositor_set_page(compositor, 0, WIDTH, SIDE) &&
              lumel_compositor_set_grid(compositor, 0, PROBES));
    for (uint32_t style = STYLES; style-- > 0;)
        model_send_style(state, compositor, style);
    for (uint32_t id = LIGHTS; id-- > 0;)
        model_send_light(state, compositor, id);
    lumel_compositor_set_combine(compositor, state->combine);
    floor_place(compositor, 0);
    return compositor;
}

static void model_change_layer(model *state, uint32_t style, uint64_t *seed)
{
    uint32_t x = random_below(seed, COLUMNS), most = random_below(seed, 3) ? 0x5000 : 1;
    uint32_t start = random_below(seed, PROBES);
    state->scales[style][x] = random_below(seed, 8) ? 1 : 4096;
    for (int i = 0; i < BLEND_VALUES; i++) {
        bool is_used =
            x * SIDE + i / BLEND_CHANNELS % SIDE < WIDTH && (style == 0 || i % BLEND_CHANNELS != 3);
        state->tiles[style][x][i] = is_used ? (uint16_t)random_below(seed, most) : 0;
    }
    for (uint32_t probe = start; probe < MIN(start + 70, PROBES); probe++)
        for (int k = 0; k < LUMEL_PROBE_FLOATS; k++)
            state->sh[style][probe][k] = most == 1 ? 0 : random_float(seed, 2) - (k < 3 ? 0 : 1);
}

static void model_change(model *state, lumel_compositor *compositor, uint64_t *seed)
{
    uint32_t choice = random_below(seed, 12), style = random_below(seed, STYLES),
             id = random_below(seed, LIGHTS);
    if (choice < 3)
        model_change_layer(state, style, seed);
    else if (choice < 6)
        state->levels[style] = (float)random_below(seed, 4) / 2;
    else if (choice < 9)
        state->lights[id] = (lumel_dynamic_light){{random_float(seed, 12), random_float(seed, 2) - 0.4F, 2},
                                                  {random_float(seed, 9), 1, 0},
                                                  (float)random_below(seed, 4)};
    else if (choice == 9)
        state->seconds += random_float(seed, 0.2F);
    else if (choice == 10)
        state->combine = random_below(seed, 2);
    model_send_style(state, compositor, style);
    model_send_light(state, compositor, id);
    lumel_compositor_set_combine(compositor, state->combine);
}

static double model_value(const model *state, uint32_t style)
{
    return state->levels[style] * lumel_loop_value(lumel_default_loop(style), state->seconds);
}

static double model_texel(const model *state, int x, int y, int channel)
{
    int at = (y * SIDE + x % SIDE) * BLEND_CHANNELS + channel;
    if (channel == 3)
        return half_value(state->tiles[0][x / SIDE][at]);
    double light = 0;
    for (uint32_t style = 0; style < STYLES; style++) {
        double layer = half_value(state->tiles[style][x / SIDE][at]) * state->scales[style][x / SIDE] *
                       model_value(state, style);
        light = state->combine == LUMEL_COMBINE_MAX ? fmax(light, layer) : light + layer;
    }
    for (const lumel_dynamic_light *lamp = state->lights; lamp < state->lights + LIGHTS; lamp++) {
        double distance =
            hypot(hypot((x + 0.5) / DENSITY - lamp->position[0], (y + 0.5) / DENSITY - lamp->position[2]),
                  lamp->position[1]);
        if (distance < lamp->range && lamp->position[1] > 0)
            light += lamp->candela[channel] * lamp->position[1] / pow(distance, 3) *
                     (1 - pow(distance / lamp->range, 4));
    }
    return light;
}

static double model_coefficient(const model *state, int probe, int k)
{
    double sum = 0, brightest = 0, chosen = 0;
    for (uint32_t style = 0; style < STYLES; style++) {
        double value = model_value(state, style);
        sum += value * state->sh[style][probe][k];
        if (value * state->sh[style][probe][k % 3] > brightest) {
            brightest = value * state->sh[style][probe][k % 3];
            chosen = value * state->sh[style][probe][k];
        }
    }
    return state->combine == LUMEL_COMBINE_MAX ? chosen : sum;
}

static void assert_shows(const screen *shown, const model *state)
{
    int wrong = 0;
    for (int i = 0; i < SIDE * WIDTH * BLEND_CHANNELS; i++) {
        int channel = i % BLEND_CHANNELS, x = i / BLEND_CHANNELS % WIDTH, y = i / BLEND_CHANNELS / WIDTH;
        double expected = model_texel(state, x, y, channel);
        wrong += !(fabs(shown->texels[y][x][channel] - expected) <= 6e-4 * expected + 1e-5);
    }
    for (int i = 0; i < PROBES * LUMEL_PROBE_FLOATS; i++) {
        div_t at = div(i, LUMEL_PROBE_FLOATS);
        wrong += !(fabs(shown->sh[at.quot][at.rem] - model_coefficient(state, at.quot, at.rem)) < 1e-5);
    }
    ck_assert_int_eq(wrong, 0);
}

static bool bits_equal(const void *a, const void *b, size_t size)
{
    return memcmp(a, b, size) == 0;
}

/* Checks that all that a frame reports has changed. Yields how many tiles did. */
static size_t screen_draw(screen *shown, lumel_compositor *compositor, double seconds)
{
    static screen before;
    lumel_frame frame = lumel_composite(compositor, seconds);
    for (const lumel_tile *tile = frame.tiles; tile < frame.tiles + frame.tile_count; tile++) {
        before = *shown;
        lumel_tile_read(tile, shown->texels[tile->y][tile->x], WIDTH);
        ck_assert(!bits_equal(&before, shown, sizeof before));
    }
    if (frame.grid_count) {
        const float *sh = lumel_compositor_probes(compositor, frame.grids[0]);
        ck_assert(!bits_equal(shown->sh, sh, sizeof shown->sh));
        memcpy(shown->sh, sh, sizeof shown->sh);
    }
    return frame.tile_count;
}

/* So a light that leaves, or a switch that goes back, restores every bit. */
START_TEST(a_frame_is_right_and_owes_nothing_to_its_history)
{
    uint64_t seed = (uint64_t)_i;
    static model state;
    static screen shown, afresh;
    memset(&state, 0, sizeof state);
    memset(&shown, 0, sizeof shown);
    for (uint32_t style = 0; style < STYLES; style++)
        state.levels[style] = 1;
    lumel_compositor *compositor = model_compositor(&state);
    for (int step = 0; step < 120; step++) {
        for (uint32_t changes = 1 + random_below(&seed, 2); changes > 0; changes--)
            model_change(&state, compositor, &seed);
        screen_draw(&shown, compositor, state.seconds);
        assert_shows(&shown, &state);
        lumel_frame still = lumel_composite(compositor, state.seconds);
        ck_assert(still.tile_count == 0 && still.grid_count == 0);

        lumel_compositor *fresh = model_compositor(&state);
        memset(&afresh, 0, sizeof afresh);
        screen_draw(&afresh, fresh, state.seconds);
        ck_assert(bits_equal(&shown, &afresh, sizeof shown));
        lumel_compositor_destroy(fresh);
    }
    lumel_compositor_destroy(compositor);
}
END_TEST

static const lumel_dynamic_light rocket = {{1, 1, 2}, {4, 2, 1}, .range = 2};

/* Every texel has 1 lux of static light, and those of the last tile 2 more from the hall. */
static lumel_compositor *hall_create(screen *shown)
{
    static model state = {.levels = {1, 1, 1, 1, 1, 1}};
    for (int i = 0; i < COLUMNS * BLEND_VALUES; i++)
        state.tiles[0][i / BLEND_VALUES][i % BLEND_VALUES] = half_encode(1);
    for (int i = 0; i < BLEND_VALUES; i++)
        state.tiles[HALL][COLUMNS - 1][i] = half_encode(2);
    lumel_compositor *compositor = model_compositor(&state);
    ck_assert_uint_eq(screen_draw(shown, compositor, 0), COLUMNS);
    return compositor;
}

START_TEST(a_switch_and_a_rocket_touch_only_their_tiles_and_leave_no_trace)
{
    static screen shown, first;
    lumel_compositor *compositor = hall_create(&shown);
    first = shown;
    ck_assert(shown.texels[0][WIDTH - 1][0] == 3 && shown.texels[0][WIDTH - 1][3] == 1);
    lumel_compositor_set_level(compositor, HALL, 0);
    ck_assert_uint_eq(screen_draw(&shown, compositor, 1), 1);
    lumel_compositor_set_light(compositor, 7, rocket);
    ck_assert_uint_eq(screen_draw(&shown, compositor, 2), 1);
    ck_assert_uint_eq(screen_draw(&shown, compositor, 3), 0);
    lumel_compositor_remove_light(compositor, 7);
    lumel_compositor_set_level(compositor, HALL, 1);
    ck_assert_uint_eq(screen_draw(&shown, compositor, 4), 2);
    ck_assert(bits_equal(&shown, &first, sizeof shown));
    lumel_compositor_destroy(compositor);
}
END_TEST

START_TEST(a_style_plays_the_users_loop_at_its_level)
{
    static screen shown;
    lumel_compositor *compositor = hall_create(&shown);
    lumel_compositor_set_loop(compositor, HALL, (lumel_loop){(uint8_t[]){0, 255, 255}, 3});
    lumel_compositor_set_level(compositor, HALL, 4);
    screen_draw(&shown, compositor, 0.325);
    ck_assert_float_eq(shown.texels[0][WIDTH - 1][0], 1 + 2 * 4 * 0.25F);
    ck_assert_uint_eq(screen_draw(&shown, compositor, 0.4), 1);
    ck_assert_uint_eq(screen_draw(&shown, compositor, 0.47), 0);
    lumel_compositor_destroy(compositor);
}
END_TEST

START_TEST(a_dynamic_light_follows_triangles_that_move)
{
    static screen shown;
    lumel_compositor *compositor = hall_create(&shown);
    lumel_compositor_set_light(compositor, 0, rocket);
    const float *below = shown.texels[2 * DENSITY][DENSITY];
    floor_place(compositor, 1.5F);
    ck_assert_uint_eq(screen_draw(&shown, compositor, 0), 0);
    floor_place(compositor, 0);
    screen_draw(&shown, compositor, 0);
    ck_assert_float_eq_tol(*below, 1 + 4 * (1 - 1 / 16.0F), 0.06F);
    lumel_compositor_forget_triangles(compositor);
    screen_draw(&shown, compositor, 0);
    ck_assert_float_eq(*below, 1);
    lumel_compositor_destroy(compositor);
}
END_TEST

/* Or filtering would draw a dark line along a chart's edge. */
START_TEST(a_dynamic_light_reaches_the_texels_around_a_triangle)
{
    static screen shown;
    lumel_compositor *compositor = hall_create(&shown);
    lumel_compositor_forget_triangles(compositor);
    const lumel_corner corners[] = {
        {{1, 0, 2}, {0, 1, 0}, {32, 8}}, {{1, 0, 3}, {0, 1, 0}, {32, 16}}, {{2, 0, 2}, {0, 1, 0}, {40, 8}}};
    lumel_compositor_place_triangles(compositor, 0, corners, 1);
    lumel_compositor_set_light(compositor, 0, rocket);
    screen_draw(&shown, compositor, 0);
    ck_assert_float_eq(shown.texels[7][31][0], 1 + 4 * (1 - 1 / 16.0F));
    ck_assert_float_eq(shown.texels[7][29][0], 1);
    lumel_compositor_destroy(compositor);
}
END_TEST

START_TEST(a_page_of_a_new_size_reports_the_tiles_that_it_keeps)
{
    static screen shown;
    lumel_compositor *compositor = hall_create(&shown);
    lumel_compositor_set_page(compositor, 0, WIDTH, SIDE);
    ck_assert_uint_eq(lumel_composite(compositor, 0).tile_count, 0);
    lumel_compositor_set_page(compositor, 0, SIDE + 8, 4 * SIDE);
    lumel_frame frame = lumel_composite(compositor, 0);
    ck_assert(frame.tile_count == 2 && frame.tiles[1].x == SIDE && frame.tiles[1].width == 8);
    ck_assert_uint_eq(frame.tiles[1].texels[0], half_encode(1));
    lumel_compositor_trim(compositor, 0, 0);
    ck_assert(lumel_composite(compositor, 0).tile_count == 0 && !lumel_compositor_probes(compositor, 0));
    lumel_compositor_destroy(compositor);
}
END_TEST

START_TEST(floats_keep_their_range_and_lose_what_is_no_light)
{
    static screen shown, given;
    lumel_compositor *compositor = hall_create(&shown);
    memcpy(given.texels[1][WIDTH - 2], (float[]){0x1p30F, 3, NAN, 0.75F, -1, INFINITY, 0, 0},
           8 * sizeof(float));
    lumel_tile_place last = {0, 2 * SIDE, 0};
    ck_assert(lumel_compositor_set_tile_floats(compositor, last, 0, given.texels[0][last.x], WIDTH));
    ck_assert(lumel_compositor_set_tile(compositor, last, HALL, NULL, 1));
    screen_draw(&shown, compositor, 0);
    const float expected[8] = {0x1p30F, 3, 0, 0.75F};
    ck_assert(bits_equal(shown.texels[1][WIDTH - 2], expected, sizeof expected));
    lumel_compositor_destroy(compositor);
}
END_TEST

START_TEST(a_number_out_of_range_changes_nothing)
{
    static screen shown;
    lumel_compositor *compositor = hall_create(&shown);
    const lumel_corner corners[3] = {{.position = {NAN}}};
    const bool accepted[] = {
        lumel_compositor_set_level(compositor, LUMEL_STYLE_LIMIT, 1),
        lumel_compositor_set_level(compositor, HALL, -1),
        lumel_compositor_set_level(compositor, HALL, NAN),
        lumel_compositor_set_loop(compositor, HALL, (lumel_loop){NULL, 3}),
        lumel_compositor_set_page(compositor, UINT32_MAX, 4, 4),
        lumel_compositor_set_page(compositor, 0, UINT32_MAX, 4),
        lumel_compositor_set_tile(compositor, (lumel_tile_place){1, 0, 0}, 0, NULL, 1),
        lumel_compositor_set_tile(compositor, (lumel_tile_place){0, 0, SIDE}, 0, NULL, 1),
        lumel_compositor_set_tile(compositor, (lumel_tile_place){0, 1, 0}, 0, NULL, 1),
        lumel_compositor_set_tile(compositor, (lumel_tile_place){0}, 0, NULL, NAN),
        lumel_compositor_set_tile_floats(compositor, (lumel_tile_place){0, 0, SIDE}, 0, shown.sh[0], 0),
        lumel_compositor_set_grid(compositor, UINT32_MAX, 1),
        lumel_compositor_set_probes(compositor, 0, 0, UINT32_MAX, 2, NULL, 0),
        lumel_compositor_set_probes(compositor, 1, 0, 0, 1, NULL, 0),
        lumel_compositor_set_light(compositor, 0, (lumel_dynamic_light){.range = 0}),
        lumel_compositor_set_light(compositor, 0, (lumel_dynamic_light){.candela = {-1}, .range = 1}),
        lumel_compositor_set_light(compositor, 0, (lumel_dynamic_light){.position = {NAN}, .range = 1}),
        lumel_compositor_place_triangles(compositor, 0, corners, 1),
    };
    for (size_t i = 0; i < COUNT_OF(accepted); i++)
        ck_assert_msg(!accepted[i], "call %zu", i);
    ck_assert_uint_eq(screen_draw(&shown, compositor, 0), 0);
    lumel_compositor_destroy(compositor);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("compositor");
    TCase *cases = tcase_create("compositor");
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, halves_convert_exactly_and_round_to_even);
    tcase_add_loop_test(cases, every_processor_blends_to_the_same_bits, 0, 8);
    tcase_add_loop_test(cases, the_default_loops_have_the_listed_values_and_interpolate, 0, 5);
    tcase_add_loop_test(cases, a_frame_is_right_and_owes_nothing_to_its_history, 0, 4);
    tcase_add_test(cases, a_switch_and_a_rocket_touch_only_their_tiles_and_leave_no_trace);
    tcase_add_test(cases, a_style_plays_the_users_loop_at_its_level);
    tcase_add_test(cases, a_dynamic_light_follows_triangles_that_move);
    tcase_add_test(cases, a_dynamic_light_reaches_the_texels_around_a_triangle);
    tcase_add_test(cases, a_page_of_a_new_size_reports_the_tiles_that_it_keeps);
    tcase_add_test(cases, floats_keep_their_range_and_lose_what_is_no_light);
    tcase_add_test(cases, a_number_out_of_range_changes_nothing);
    suite_add_tcase(suite, cases);
    return suite;
}
