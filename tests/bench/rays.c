/* Traces the same rays with Lumel and with Embree, and prints the rays a second of each as one JSON line.
 * They are those of diffuse paths of four bounces from all over the surfaces, with a shadow ray at each
 * bounce. */
#include "base/clock.h"
#include "base/parallel.h"
#include "formats/gltf/gltf.h"
#include "tests/tracers.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

enum {
    RAY_COUNT = 1 << 22,
    RAYS_A_TASK = 1 << 12,
    BOUNCES = 4,
    REPEATS = 5,
};

/* As shares of the scene's extent. */
#define RAY_OFFSET 1e-5F
#define SAME_DISTANCE 1e-4F
#define MOST_DISAGREEING 1e-3

typedef struct contest {
    tracers both;
    ray_record *asked, *ours, *theirs;
    size_t count;
    uint64_t draws;
} contest;

static float random_next(contest *race)
{
    race->draws++;
    return (float)(XXH3_64bits(&race->draws, sizeof race->draws) >> 40) * 0x1p-24F;
}

static vec3 random_direction(contest *race)
{
    float height = 2 * random_next(race) - 1, turn = 2 * PI * random_next(race),
          radius = sqrtf(1 - height * height);
    return vec3_make(radius * cosf(turn), height, radius * sinf(turn));
}

/* To one of the scene's lights, or to a sun if it has none. */
static ray_record shadow_ray(contest *race, vec3 from)
{
    const source_set *sources = race->both.bake->layers.sources.items[0];
    ray_record ray = {from, vec3_normalize(vec3_make(-0.35F, 0.8F, -0.45F)), FAR_AWAY, true, NONE, NONE};
    if (!sources->constants.light_count)
        return ray;
    const light_record *light =
        &sources->lights.items[(size_t)(random_next(race) * (float)sources->constants.light_count)];
    vec3 step = light->kind == LIGHT_KIND_SUN ? light->frame.column[2]
                                              : vec3_subtract(light->frame.translation, from);
    ray.direction = vec3_normalize(step);
    ray.distance = light->kind == LIGHT_KIND_SUN ? FAR_AWAY : vec3_length(step);
    return ray;
}

/* The path's first point is where a ray from near a random block of texels lands. */
static void path_add(contest *race)
{
    const device_scene *resident = &race->both.bake->scene;
    const scene_block *block =
        &resident->instances.blocks
             .items[(size_t)(random_next(race) * (float)resident->instances.blocks.count)];
    vec3 start = vec3_add(block->centre, vec3_scale(random_direction(race), block->radius));
    ray_record ray = {start, vec3_normalize(vec3_subtract(block->centre, start)), FAR_AWAY, false, NONE,
                      NONE};
    for (int bounce = 0; bounce < BOUNCES && block->texel_count && race->count + 2 <= RAY_COUNT; bounce++) {
        vec3 normal = vec3_normalize(tracers_ask_embree(&race->both, &ray));
        if (ray.instance == NONE)
            return;
        normal = vec3_scale(normal, vec3_dot(normal, ray.direction) > 0 ? -1 : 1);
        vec3 point = vec3_add(vec3_add(ray.origin, vec3_scale(ray.direction, ray.distance)),
                              vec3_scale(normal, RAY_OFFSET * resident->constants.extent));
        ray = (ray_record){
            point, vec3_normalize(vec3_add(normal, random_direction(race))), FAR_AWAY, false, NONE, NONE};
        race->asked[race->count++] = shadow_ray(race, point);
        race->asked[race->count++] = ray;
    }
}

static void embree_task(void *context, size_t index)
{
    contest *race = context;
    for (size_t i = index * RAYS_A_TASK; i < (index + 1) * RAYS_A_TASK; i++)
        tracers_ask_embree(&race->both, &race->theirs[i]);
}

/* Takes turns, and keeps the best time of each. */
static status contest_run(contest *race, const char *device_name, error *err)
{
    double ours = INFINITY, theirs = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        tracers_send(&race->both, race->asked, RAY_COUNT);
        double start = clock_seconds();
        tracers_trace(&race->both);
        ours = fmin(ours, clock_seconds() - start);

        memcpy(race->theirs, race->asked, RAY_COUNT * sizeof(ray_record));
        start = clock_seconds();
        parallel_run(RAY_COUNT / RAYS_A_TASK, embree_task, race);
        theirs = fmin(theirs, clock_seconds() - start);
    }
    tracers_collect(&race->both, race->ours, RAY_COUNT);
    TRY(workspace_check(race->both.bake->memory.space, err));

    size_t disagreeing = 0;
    for (size_t i = 0; i < RAY_COUNT; i++)
        disagreeing += !tracers_agree(&race->ours[i], &race->theirs[i],
                                      SAME_DISTANCE * race->both.bake->scene.constants.extent);
    if ((double)disagreeing > MOST_DISAGREEING * RAY_COUNT)
        return error_set(err, STATUS_DEVICE, "the tracers disagree on %zu of %d rays", disagreeing,
                         RAY_COUNT);
    printf("{\"device\": \"%s\", \"lumel_rays_per_s\": %.0f, \"embree_rays_per_s\": %.0f, \"rays\": %d, "
           "\"disagreeing\": %zu}\n",
           device_name, RAY_COUNT / ours, RAY_COUNT / theirs, RAY_COUNT, disagreeing);
    return STATUS_OK;
}

static status measure(device *compute, const scene *snapshot, error *err)
{
    contest race = {0};
    TRY(tracers_create(compute, snapshot, &race.both, err));
    race.asked = NEW(ray_record, RAY_COUNT), race.ours = NEW(ray_record, RAY_COUNT),
    race.theirs = NEW(ray_record, RAY_COUNT);
    while (race.count < RAY_COUNT && race.both.bake->scene.instances.blocks.count)
        path_add(&race);
    status outcome = race.count ? contest_run(&race, device_describe(compute)->name, err)
                                : error_set(err, STATUS_INVALID, "the scene has no surface");
    free(race.asked), free(race.ours), free(race.theirs);
    tracers_destroy(&race.both);
    return outcome;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fputs("usage: rays SCENE [DEVICE]\n", stderr);
        return 2;
    }
    error err;
    scene *snapshot = NULL;
    device *compute = NULL;
    text_array warnings = {0};
    status outcome = gltf_import(argv[1], NULL, &snapshot, &warnings, &err);
    if (outcome == STATUS_OK)
        outcome = device_open(argc == 3 ? argv[2] : "auto", &compute, &err);
    if (outcome == STATUS_OK)
        outcome = measure(compute, snapshot, &err);
    if (outcome != STATUS_OK)
        fprintf(stderr, "rays: %s\n", err.message);
    device_close(compute);
    scene_release(snapshot);
    text_array_free(&warnings);
    return outcome != STATUS_OK;
}
