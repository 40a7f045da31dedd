/* What the host works out about a scene's lamps and emitters. */
#include "atlas_scenes.h"

#include "bake/scene/device_scene.h"
#include "bake/scene/image_pyramid.h"

/* A scene on the device, with the static style alone. */
typedef struct resident_stage {
    bake_profile profile;
    allocator memory;
    source_set sources;
    device_scene scene;
} resident_stage;

static device *device_obtain(void)
{
    device *compute;
    error err;
    ck_assert_msg(device_open("auto", &compute, &err) == STATUS_OK, "%s", err.message);
    return compute;
}

static resident_stage *resident_create(device *compute)
{
    resident_stage *resident = NEW(resident_stage, 1);
    resident->memory = allocator_create(workspace_create(compute, &resident->profile));
    resident->sources = source_set_make(workspace_create_layer(resident->memory.space), 0);
    device_scene_init(&resident->scene, &resident->memory, &resident->profile);
    return resident;
}

static void resident_follow(resident_stage *resident, stage *level)
{
    ck_assert_msg(stage_try(level) == STATUS_OK, "%s", level->err.message);
    source_set_array styles = {&(source_set *){&resident->sources}, 1, 1};
    device_scene_update(&resident->scene, level->snapshot, level->result, styles);
    device_scene_end_edit(&resident->scene, styles);
    ck_assert_msg(workspace_check(resident->memory.space, &level->err) == STATUS_OK, "%s",
                  level->err.message);
}

static void resident_destroy(resident_stage *resident)
{
    device_scene_free(&resident->scene);
    workspace_destroy(resident->sources.space);
    source_set_free(&resident->sources);
    allocator_destroy(&resident->memory);
    free(resident);
}

/* ---- Near lamps ---- */

enum {
    FLOORS = 4,
    LAMPS = 36
};

typedef struct hall {
    bool has_floor[FLOORS];
    float heights[FLOORS];
    float intensity;
} hall;

/* Sets only the floor with this number. */
static void floor_set(stage *level, const hall *state, int number)
{
    char id[] = {(char)('a' + number), 0};
    if (!state->has_floor[number]) {
        scene_draft_remove(level->draft, SCENE_OBJECT, id);
        return;
    }
    stage_mesh(level, id, soup_quad(12, 4 + 3 * (float)number));
    stage_object(level, id, id)->translation.z = state->heights[number];
}

static void lamps_set(stage *level, const hall *state)
{
    for (int i = 0; i < LAMPS; i++) {
        char id[16];
        snprintf(id, sizeof id, "%d", i);
        scene_light *lamp = scene_draft_replace(level->draft, SCENE_LIGHT, id);
        int row = i / 6;
        lamp->type = LIGHT_POINT, lamp->intensity = state->intensity;
        lamp->position = vec3_make(2 * (float)(i % 6), 2 * (float)row, 1);
    }
}

/* The floors are added in the opposite order, so their blocks lie elsewhere. */
static float fresh_near_radius(device *compute, const hall *state)
{
    stage level = stage_create(12);
    lamps_set(&level, state);
    for (int number = FLOORS - 1; number >= 0; number--)
        floor_set(&level, state, number);
    resident_stage *resident = resident_create(compute);
    resident_follow(resident, &level);
    float radius = resident->sources.lights.items[0].near_radius;
    resident_destroy(resident);
    stage_free(&level);
    return radius;
}

START_TEST(the_near_lamps_owe_nothing_to_the_edits_before)
{
    device *compute = device_obtain();
    resident_stage *resident = resident_create(compute);
    stage level = stage_create(12);
    hall state = {.has_floor = {true}, .intensity = 1};
    floor_set(&level, &state, 0);
    lamps_set(&level, &state);
    uint64_t seed = 1;
    int changes_by_moves = 0;
    for (int step = 0; step < 60; step++) {
        int number = (int)random_below(&seed, FLOORS);
        bool is_move = step % 3 == 2 && state.has_floor[number];
        if (step % 3 == 0) {
            state.intensity *= random_in(&seed, 0.6F, 1.6F);
            lamps_set(&level, &state);
        } else {
            state.has_floor[number] = is_move || number == 0 || !state.has_floor[number];
            state.heights[number] = random_in(&seed, -8, 0);
            floor_set(&level, &state, number);
        }
        float before = resident->scene.lights.near_threshold;
        resident_follow(resident, &level);
        changes_by_moves += is_move && before != resident->scene.lights.near_threshold;
        ck_assert_float_eq(resident->sources.lights.items[0].near_radius, fresh_near_radius(compute, &state));
        ck_assert(resident->sources.constants.has_far_lamps);
    }
    ck_assert_int_gt(changes_by_moves, 0);
    stage_free(&level);
    resident_destroy(resident);
    device_close(compute);
}
END_TEST

/* ---- Emissive textures ---- */

/* One pixel is white. */
static scene_image *dot_set(stage *level, uint32_t width, uint32_t height, uint32_t pixel)
{
    uint32_t *pixels = NEW(uint32_t, (size_t)width * height);
    pixels[pixel] = UINT32_MAX;
    scene_image *image = scene_draft_replace(level->draft, SCENE_IMAGE, "dot");
    image->width = width, image->height = height;
    image->pixels = blob_adopt(pixels, (size_t)width * height * sizeof *pixels);
    return image;
}

/* Whether bilinear filtering reads a row or a column anywhere from `low` to `high`. */
static bool span_reads(double low, double high, int wanted, int size, word edge)
{
    for (int at = (int)floor(low - 0.5); at <= (int)floor(high + 0.5); at++) {
        int phase = (at % (2 * size) + 2 * size) % (2 * size);
        int mirrored = MIN(phase, 2 * size - 1 - phase);
        if (wanted == (edge == EDGE_CLAMP    ? CLAMP(at, 0, size - 1)
                       : edge == EDGE_MIRROR ? mirrored
                                             : phase % size))
            return true;
    }
    return false;
}

START_TEST(no_rectangle_that_reads_a_bright_pixel_is_measured_as_black)
{
    uint64_t seed = 1;
    int lit = 0, black = 0;
    for (int trial = 0; trial < 300; trial++) {
        uint32_t size[2], dot[2];
        word edges[2];
        for (int axis = 0; axis < 2; axis++) {
            size[axis] = 1 + random_below(&seed, 70);
            dot[axis] = random_below(&seed, size[axis]);
            edges[axis] = random_below(&seed, 3);
        }
        stage level = stage_create(1);
        pyramid_cache cache = {0};
        const image_pyramid *pyramid =
            pyramid_cache_get(&cache, dot_set(&level, size[0], size[1], dot[1] * size[0] + dot[0]),
                              (pixel_measure){.weights = {1}});
        for (int query = 0; query < 200; query++) {
            double low[2], high[2];
            bool reads = true;
            for (int axis = 0; axis < 2; axis++) {
                low[axis] = random_in(&seed, -150, 150);
                high[axis] = low[axis] + exp2f(random_in(&seed, -3, 8));
                reads &= span_reads(low[axis], high[axis], (int)dot[axis], (int)size[axis], edges[axis]);
            }
            moments found = image_pyramid_measure(pyramid, low, high, edges);
            if (reads && !(found.mean > 0))
                ck_abort_msg("trial %d, query %d", trial, query);
            lit += reads, black += found.mean == 0;
        }
        pyramid_cache_free(&cache);
        stage_free(&level);
    }
    ck_assert_int_gt(MIN(lit, black), 5000);
}
END_TEST

static const void *only_distribution(const resident_stage *resident)
{
    ck_assert_uint_eq(resident->scene.emitters.distributions.count, 1);
    return hash_map_next(&resident->scene.emitters.distributions, NULL)->pointer;
}

START_TEST(a_sign_has_the_power_of_its_bright_part_and_keeps_its_distribution)
{
    device *compute = device_obtain();
    resident_stage *resident = resident_create(compute);
    stage level = stage_create(1);
    dot_set(&level, 200, 100, 200 * 20 + 40);
    stage_add(&level, "sign", soup_patch(patch_plane, 3, 3))->material = text_copy("glow");
    scene_material *glow = scene_draft_replace(level.draft, SCENE_MATERIAL, "glow");
    glow->emission = vec3_make(3, 2, 1), glow->emission_texture.image = text_copy("dot");
    resident_follow(resident, &level);

    /* The dot lies on the edge between two of the 18 triangles. A power is twice an area, times the sum of
     * RGB. */
    light_node root;
    workspace_read(resident->sources.space, BUFFER_EMITTER_NODES, 0, 1, &root);
    ck_assert_float_eq_tol((root.power[0] + root.power[1]) / (2 * 16 * 6.0F / (200 * 100)), 1, 0.1);
    ck_assert(root.power[2] == 0 && (root.children[0] & root.children[1] & BVH_LEAF));
    ck_assert_float_lt(MAX(root.radius[0], root.radius[1]), 0.1);

    const void *first = only_distribution(resident);
    stage_edit(&level, "sign")->translation.x = 1;
    stage_object(&level, "copy", "sign")->material = text_copy("glow");
    glow = scene_draft_edit(level.draft, SCENE_MATERIAL, "glow");
    glow->emission = vec3_scale(glow->emission, 0.37F);
    resident_follow(resident, &level);
    ck_assert_ptr_eq(only_distribution(resident), first);

    scene_draft_remove(level.draft, SCENE_OBJECT, "sign");
    scene_draft_remove(level.draft, SCENE_OBJECT, "copy");
    resident_follow(resident, &level);
    ck_assert_uint_eq(resident->memory.lists[BUFFER_EMISSION_NODES].end, 0);
    stage_free(&level);
    resident_destroy(resident);
    device_close(compute);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sources");
    TCase *cases = tcase_create("sources");
    tcase_set_timeout(cases, 300);
    tcase_add_test(cases, the_near_lamps_owe_nothing_to_the_edits_before);
    tcase_add_test(cases, no_rectangle_that_reads_a_bright_pixel_is_measured_as_black);
    tcase_add_test(cases, a_sign_has_the_power_of_its_bright_part_and_keeps_its_distribution);
    suite_add_tcase(suite, cases);
    return suite;
}
