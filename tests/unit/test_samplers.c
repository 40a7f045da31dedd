/* Each of the kernels' samplers against its density, on the real device and with the tables that the host
 * really sends. tests/samplers/program.cl has the kernels' side. */
#include "atlas_scenes.h"

#include "tests/samplers/jobs.h"
#include "tests/tracers.h"

enum {
    SAMPLE_COUNT = 1 << 16,
    BIN_COUNT = BINS * BINS,
};

/* In standard deviations: a right sampler fails with about one seed in a million. */
#define REJECTION_SCORE 4.75
/* Bins that expect fewer samples are pooled, as the chi-square distribution requires. */
#define FEWEST_EXPECTED 5
/* The wrong density that must be rejected is off by this fraction, up and down by turns. */
#define WRONG_BY 0.1

/* ---- Scenes ---- */

static scene_light *lamp_add(stage *level, const char *id, light_type type)
{
    scene_light *lamp = scene_draft_replace(level->draft, SCENE_LIGHT, id);
    lamp->type = type;
    lamp->position = vec3_make(0.2F, 1.3F, -0.1F);
    if (type != LIGHT_POINT)
        lamp->direction = vec3_make(0.1F, -1, 0.15F);
    return lamp;
}

static void bulb(stage *level)
{
    lamp_add(level, "lamp", LIGHT_POINT);
}

static void spot(stage *level)
{
    lamp_add(level, "lamp", LIGHT_SPOT)->outer = 0.9F;
}

static void rectangle(stage *level)
{
    lamp_add(level, "lamp", LIGHT_AREA)->size = (vec2){2, 1.5F};
}

static void disc(stage *level)
{
    scene_light *lamp = lamp_add(level, "lamp", LIGHT_AREA);
    lamp->shape = LIGHT_DISC, lamp->radius = 1;
}

/* Their tree has three levels. */
static void many_lamps(stage *level)
{
    uint64_t seed = 1;
    for (int i = 0; i < 80; i++) {
        char id[16];
        snprintf(id, sizeof id, "%d", i);
        scene_light *lamp = lamp_add(level, id, LIGHT_POINT);
        lamp->position = vec3_add(random_point(&seed, -3, 3), vec3_make(0, 4, 0));
        lamp->intensity = random_in(&seed, 1, 10);
    }
}

/* Three quarters of it are black, in blocks, and the rest has random colours. */
static void image_add(stage *level, uint32_t width, uint32_t height, uint32_t block)
{
    size_t count = 3 * (size_t)width * height;
    float *pixels = NEW(float, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t seed = i / 3 % width / block + width * (i / 3 / width / block);
        bool is_lit = random_below(&seed, 4) == 0;
        seed += i % 3;
        pixels[i] = is_lit ? random_in(&seed, 0.2F, 4) : 0;
    }
    scene_image *image = scene_draft_replace(level->draft, SCENE_IMAGE, "image");
    image->width = width, image->height = height, image->format = IMAGE_LINEAR;
    image->pixels = blob_adopt(pixels, count * sizeof *pixels);
}

static void sky(stage *level)
{
    image_add(level, 24, 12, 2);
    scene_environment *environment = scene_draft_edit(level->draft, SCENE_ENVIRONMENT, "");
    environment->image = text_copy("image");
    environment->color = vec3_splat(1);
    environment->rotation = 0.7F;
}

/* A level panel of 18 triangles that faces up, a metre under the origin. */
static scene_material *panel_add(stage *level)
{
    scene_object *object = stage_add(level, "panel", soup_patch(patch_plane, 3, 3));
    object->translation = vec3_make(-1.7F, -1, 2.2F);
    object->material = text_copy("glow");
    scene_material *material = scene_draft_replace(level->draft, SCENE_MATERIAL, "glow");
    material->emission = vec3_make(3, 2, 1);
    return material;
}

static void panel(stage *level)
{
    panel_add(level);
}

static void sign(stage *level)
{
    image_add(level, 50, 35, 5);
    scene_material *material = panel_add(level);
    material->double_sided = true;
    scene_texture *texture = &material->emission_texture;
    texture->image = text_copy("image");
    texture->scale = (vec2){1.7F, 1.3F}, texture->rotation = 0.4F, texture->wrap_s = WRAP_MIRROR;
}

/* ---- Cases ---- */

typedef struct sampler_case {
    const char *name;
    void (*furnish)(stage *level); /* or NULL */
    sampler_setup setup;
    /* Unless this is 0, the samples' pdfs include MIS weights. They must then give this many choices a weight
     * of one each. */
    int choices;
} sampler_case;

// clang-format off
#define TILTED .normal = {{0.2F, 1, -0.1F}}, .face = {{0.2F, 1, -0.1F}}
#define DOWNWARD .normal = {{0.1F, -1, 0.1F}}, .face = {{0.1F, -1, 0.1F}}
#define CLOSE .position = {{0, 0.95F, 0}}, .parameter = 0.5F

/* A point with no normal is a probe. */
static const sampler_case CASES[] = {
    {"the first Sobol pair", .setup = {SAMPLER_SOBOL}},
    {"the last Sobol pair", .setup = {SAMPLER_SOBOL, .parameter = 9}},
    {"a hashed pair", .setup = {SAMPLER_SOBOL, .parameter = 40}},
    {"the disc", .setup = {SAMPLER_DISC}},
    {"the BSDF", .setup = {SAMPLER_BSDF, TILTED}},
    {"the BSDF under a shading normal",
     .setup = {SAMPLER_BSDF, .normal = {{1, 1, -1}}, .face = {{0, 0, -1}}}},
    {"a far rectangle", rectangle, .setup = {SAMPLER_AREA_LIGHT, TILTED}},
    {"a close rectangle", rectangle, .setup = {SAMPLER_AREA_LIGHT, TILTED, CLOSE}},
    {"a far disc", disc, .setup = {SAMPLER_AREA_LIGHT, TILTED}},
    {"a close disc", disc, .setup = {SAMPLER_AREA_LIGHT, TILTED, CLOSE}},
    {"a disc close to a probe", disc, .setup = {SAMPLER_AREA_LIGHT, .position = {{0, 0.95F, 0}}}},
    {"an environment image", sky, .setup = {SAMPLER_ENVIRONMENT}},
    {"plain emitters", panel, .setup = {SAMPLER_EMITTERS, DOWNWARD}},
    {"textured emitters", sign, .setup = {SAMPLER_EMITTERS, DOWNWARD}},
    {"textured emitters from a probe behind them", sign,
     .setup = {SAMPLER_EMITTERS, .position = {{0, -2, 0}}}},
    {"a textured emitter's ray origins", sign, .setup = {SAMPLER_EMITTER_POINT}},
    {"an emitter's rays", panel, .setup = {SAMPLER_EMITTER_RAY, .parameter = 1}},
    {"a double-sided emitter's rays", sign, .setup = {SAMPLER_EMITTER_RAY, .parameter = 2}},
    {"the light tree", many_lamps, .setup = {SAMPLER_LAMP_TREE, TILTED}},
    {"the light tree among its lamps", many_lamps,
     .setup = {SAMPLER_LAMP_TREE, TILTED, .position = {{1, 4, 0}}}},
    {"unguided lamp selection", many_lamps, .setup = {SAMPLER_LAMP_CHOICE, TILTED}},
    {"guided lamp selection", many_lamps,
     .setup = {SAMPLER_LAMP_CHOICE, TILTED, .parameter = 0.4F}, .choices = 80},
    {"a rectangle's ray origins", rectangle, .setup = {SAMPLER_LAMP_POINT}},
    {"a disc's ray origins", disc, .setup = {SAMPLER_LAMP_POINT}},
    {"a point light's rays", bulb, .setup = {SAMPLER_LAMP_RAY, .parameter = PI}},
    {"a spot light's rays", spot, .setup = {SAMPLER_LAMP_RAY, .parameter = 0.9F}},
    {"a rectangle's rays", rectangle, .setup = {SAMPLER_LAMP_RAY, .parameter = 3}},
    {"a disc's rays", disc, .setup = {SAMPLER_LAMP_RAY, .parameter = PI}},
    {"a guide", .setup = {SAMPLER_GUIDES, .parameter = 1}},
    {"guides that hide each other", .setup = {SAMPLER_GUIDES, .parameter = 7}},
    {"guides from inside one of them", .setup = {SAMPLER_GUIDES, .position = {{1, 1.2F, 0.9F}}, .parameter = 7}},
    {"a direction map", .setup = {SAMPLER_DIRECTION_MAP, .parameter = 1}},
    {"a direction map and the BSDF", .setup = {SAMPLER_DIRECTION_MAP, TILTED, .parameter = 0.6F}},
};
// clang-format on

/* ---- The device ---- */

static device *device_obtain(void)
{
    device *compute;
    error err;
    ck_assert_msg(device_open("auto", &compute, &err) == STATUS_OK, "%s", err.message);
    return compute;
}

static tracers scene_send(device *compute, void (*furnish)(stage *level))
{
    stage level = stage_create(1);
    if (furnish)
        furnish(&level);
    ck_assert_msg(stage_try(&level) == STATUS_OK, "%s", level.err.message);
    tracers both;
    ck_assert_msg(tracers_create(compute, level.snapshot, &both, &level.err) == STATUS_OK, "%s",
                  level.err.message);
    stage_free(&level);
    return both;
}

/* The caller frees the answers. */
static sampler_answer *task_run(const tracers *both, sampler_setup setup, word task, word count)
{
    workspace *space = both->bake->layers.all.items[0]->space;
    sampler_job *jobs = NEW(sampler_job, count / LANES);
    for (word i = 0; i < count / LANES; i++)
        jobs[i] = (sampler_job){.setup = setup, .task = task};
    size_t ray_count = count * sizeof(sampler_answer) / sizeof(ray_record) + 1;
    ray_record *answers = NEW(ray_record, ray_count);
    workspace_write(space, BUFFER_JOBS, 0, count / LANES * sizeof *jobs / sizeof(word), jobs);
    workspace_zero(space, BUFFER_RAYS, 0, ray_count);
    workspace_launch(space, KERNEL_TRACE_RAYS, (launch_record){.job_count = count / LANES});
    workspace_read(space, BUFFER_RAYS, 0, ray_count, answers);
    free(jobs);
    error err;
    ck_assert_msg(workspace_check(space, &err) == STATUS_OK, "%s", err.message);
    return (sampler_answer *)answers;
}

/* The boxes are turned, of every shape, and chosen in reverse. The first of the choice is centred at (1, 1,
 * 1). */
static void guides_send(workspace *space)
{
    uint64_t seed = 2;
    guide_record guides[7];
    guide_choice choice = {0};
    for (word entry = 0; entry < COUNT_OF(guides); entry++) {
        word index = COUNT_OF(guides) - 1 - entry;
        vec3 along = vec3_normalize(random_point(&seed, -1, 1));
        vec3 across = vec3_normalize(vec3_cross(along, random_point(&seed, -1, 1)));
        guides[index] = (guide_record){.centre = entry ? random_point(&seed, -2, 3) : vec3_splat(1),
                                       .axes = {along, across, vec3_cross(along, across)}};
        guides[index].half_size = random_point(&seed, 0.3F, 0.9F);
        choice.entries[entry] = (uint16_t)(index + MOST_GUIDES * (1 + random_below(&seed, 63)));
    }
    workspace_write(space, BUFFER_GUIDES, 0, COUNT_OF(guides), guides);
    workspace_write(space, BUFFER_GUIDE_CHOICES, 0, 1, &choice);
}

/* Light has been found in one bin of eight, all over the sphere, and BSDF samples would do far worse. */
static void direction_map_send(const tracers *both)
{
    uint64_t seed = 3;
    block_history history = {.map.moments[MAP_BINS] = UINT32_MAX};
    for (word bin = 0; bin < MAP_BINS; bin++)
        history.map.moments[bin] = random_below(&seed, 8) ? 0 : random_below(&seed, 10000);
    workspace_write(both->bake->layers.all.items[0]->space, BUFFER_HISTORIES, 0, 1, &history);
    free(task_run(both, (sampler_setup){0}, TASK_BUILD_MAP, LANES));
}

/* ---- Statistics ---- */

/* Returns Pearson's chi-square as a normal deviate, by Wilson and Hilferty's cube root. Each bin's
 * probability is first made wrong by the fraction `wrong_by`. */
static double misfit_score(const sampler_answer *samples, const sampler_answer *bins, double wrong_by)
{
    double counts[BIN_COUNT] = {0};
    for (const sampler_answer *sample = samples; sample < samples + SAMPLE_COUNT; sample++)
        if (sample->place.x > -0.5F)
            counts[CLAMP((int)(sample->place.x * BINS), 0, BINS - 1) +
                   BINS * CLAMP((int)(sample->place.y * BINS), 0, BINS - 1)]++;
    double sum = 0, freedom = 1, pooled_count = 0, pooled_expected = 0;
    for (int bin = 0; bin < BIN_COUNT; bin++) {
        double expected = (double)SAMPLE_COUNT * bins[bin].density * (bin % 2 ? 1 + wrong_by : 1 - wrong_by);
        if (expected < FEWEST_EXPECTED)
            pooled_count += counts[bin], pooled_expected += expected;
        else
            sum += pow(counts[bin] - expected, 2) / expected, freedom++;
    }
    sum += pow(pooled_count - pooled_expected, 2) / fmax(pooled_expected, 1);
    double variance = 2 / (9 * freedom);
    return (cbrt(sum / freedom) - 1 + variance) / sqrt(variance);
}

/* Whether the samples' light is divided by their density, times `factor`. A few samples lie on an edge, where
 * rounding decides the density. */
static bool claims_hold(const sampler_case *tried, const sampler_answer *samples, double factor)
{
    double claims = 0, false_claims = 0, choices = 0;
    for (const sampler_answer *sample = samples; sample < samples + SAMPLE_COUNT; sample++) {
        if (sample->claimed == 0)
            continue;
        claims++;
        false_claims += !(fabs(factor * sample->density / sample->claimed - 1) < 0.01);
        choices += factor * BIN_COUNT / sample->claimed / SAMPLE_COUNT;
    }
    return tried->choices ? fabs(choices / tried->choices - 1) < 0.03 : false_claims <= 0.005 * claims;
}

static bool makes_claims(const sampler_answer *samples)
{
    for (int i = 0; i < SAMPLE_COUNT; i++)
        if (samples[i].claimed != 0)
            return true;
    return false;
}

/* One process runs all the cases, so that the program is loaded once. */
START_TEST(each_sampler_follows_its_density_and_no_other)
{
    device *compute = device_obtain();
    for (const sampler_case *tried = CASES; tried < CASES + COUNT_OF(CASES); tried++) {
        tracers both = scene_send(compute, tried->furnish);
        if (tried->setup.sampler == SAMPLER_GUIDES)
            guides_send(both.bake->layers.all.items[0]->space);
        if (tried->setup.sampler == SAMPLER_DIRECTION_MAP)
            direction_map_send(&both);
        sampler_answer *samples = task_run(&both, tried->setup, TASK_DRAW, SAMPLE_COUNT);
        sampler_answer *bins = task_run(&both, tried->setup, TASK_INTEGRATE, BIN_COUNT);
        double right = misfit_score(samples, bins, 0), wrong = misfit_score(samples, bins, WRONG_BY);
        ck_assert_msg(right < REJECTION_SCORE, "%s: the density is %.1f deviations off", tried->name, right);
        ck_assert_msg(wrong > REJECTION_SCORE, "%s: a wrong density passes, at %.1f", tried->name, wrong);
        ck_assert_msg(claims_hold(tried, samples, 1), "%s: the light is divided by another pdf", tried->name);
        ck_assert_msg(!makes_claims(samples) || !claims_hold(tried, samples, 1 + WRONG_BY),
                      "%s: a wrong pdf passes", tried->name);
        free(samples), free(bins);
        tracers_destroy(&both);
    }
    device_close(compute);
}
END_TEST

/* Whether 2^bits points are a (0, bits, 2)-net: every dyadic rectangle of area 2^-bits holds one of them. */
static bool is_net(const sampler_answer *points, int bits)
{
    bool is_even = true;
    for (int across = 0; across <= bits; across++) {
        bool *is_taken = NEW(bool, (size_t)1 << bits);
        for (int i = 0; i < 1 << bits; i++) {
            int cell = (int)ldexpf(points[i].place.y, bits - across) << across |
                       (int)ldexpf(points[i].place.x, across);
            is_even &= !is_taken[cell];
            is_taken[cell] = true;
        }
        free(is_taken);
    }
    return is_even;
}

START_TEST(every_aligned_run_of_sobol_samples_is_stratified)
{
    const int most_bits = 10, stratified_pairs = 10;
    device *compute = device_obtain();
    tracers both = scene_send(compute, NULL);
    for (int pair = 0; pair <= stratified_pairs; pair++) {
        sampler_answer *points = task_run(&both, (sampler_setup){SAMPLER_SOBOL, .parameter = (float)pair},
                                          TASK_SEQUENCE, 1U << most_bits);
        bool all_are_nets = true;
        for (int bits = 1; bits <= most_bits; bits++)
            for (int first = 0; first < 1 << most_bits; first += 1 << bits)
                all_are_nets &= is_net(points + first, bits);
        ck_assert_msg(all_are_nets == (pair < stratified_pairs), "pair %d", pair);
        free(points);
    }
    tracers_destroy(&both);
    device_close(compute);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("samplers");
    TCase *cases = tcase_create("samplers");
    tcase_set_timeout(cases, 600);
    tcase_add_test(cases, each_sampler_follows_its_density_and_no_other);
    tcase_add_test(cases, every_aligned_run_of_sobol_samples_is_stratified);
    suite_add_tcase(suite, cases);
    return suite;
}
