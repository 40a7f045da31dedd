#include "bake/baker.h"

#include "atlas/atlas.h"
#include "bake/level.h"
#include "bake/preview.h"
#include "bake/warnings.h"
#include "base/clock.h"

/* A stage does one launch's work each time that it is run, and yields whether it is done. */
typedef struct stage {
    bool (*run)(level *world);
    bool gives_way; /* a new version need not wait for it */
} stage;

static const stage PREVIEW[] = {
    {preview_survey, false},                             /* where the texels near the edit are sampled */
    {preview_join, false},                               /* and which are their neighbours */
    {solve_place_patches, false},                        /* the same for the patches */
    {solve_light_patches, false},                        /* retraces the rays that the edit crosses */
    {solve_bounce, false},                               /* passes the difference on */
    {solve_smooth, false},        {preview_bind, false}, /* which patches the texels near the edit read */
    {preview_audit, false},                              /* where the direct light has changed */
    {preview_direct, false},                             /* one sample of it there */
    {preview_review, false}, /* drops samples where the bounce has changed, and shows the patches' light */
    {probes_preview, false},      {probes_show, false},  {probes_look_up, false},
    {tiles_encode, false},        {NULL, false},
};

/* Finds the rest of the samples that are out of date. */
static const stage SETTLE[] = {
    {preview_expose, true},  {solve_begin_settling, false}, {solve_bounce, true}, {solve_smooth, false},
    {preview_review, false}, {probes_preview, false},       {NULL, false},
};

/* Repeats until `final`. */
static const stage REFINE[] = {
    {refiner_sample, true}, {refiner_filter, true}, {probes_show, true},
    {probes_look_up, true}, {tiles_encode, true},   {NULL, false},
};

/* With a running average. All from BLEND_PASS on repeats until `final`. */
static const stage BLEND[] = {
    {preview_survey, false}, {preview_join, false}, {blend_direct, false}, {blend_bounce, false},
    {blend_probes, false},   {blend_show, false},   {probes_show, false},  {probes_look_up, false},
    {tiles_encode, false},   {NULL, false},
};
#define BLEND_PASS (BLEND + 2)

struct baker {
    device *compute;
    atlas *packer;
    level *world;  /* NULL before the first version, and after the device has failed */
    scene *latest; /* NULL once it is taken */
    bake_camera camera;
    bool has_camera, camera_changed, keeps_stale;

    const stage *plan, *next; /* NULL when idle */
    bake_progress progress;
    text_array warnings;
};

baker *baker_create(device *compute)
{
    baker *oven = NEW(baker, 1);
    oven->compute = compute;
    oven->packer = atlas_create();
    return oven;
}

void baker_destroy(baker *oven)
{
    level_destroy(oven->world);
    atlas_destroy(oven->packer);
    scene_release(oven->latest);
    text_array_free(&oven->warnings);
    free(oven);
}

void baker_set_scene(baker *oven, const scene *snapshot)
{
    scene_release(oven->latest);
    oven->latest = scene_retain(snapshot);
}

void baker_set_camera(baker *oven, const bake_camera *camera)
{
    oven->has_camera = camera != NULL;
    oven->camera_changed = true;
    if (camera)
        oven->camera = *camera;
}

void baker_keep_stale(baker *oven)
{
    oven->keeps_stale = true;
}

bool baker_has_work(const baker *oven)
{
    return oven->latest || oven->plan;
}

bool baker_is_urgent(const baker *oven)
{
    return oven->latest || (oven->plan && oven->progress.quality == QUALITY_NONE);
}

static void plan_start(baker *oven, const stage *plan)
{
    oven->plan = oven->next = plan;
}

static bool may_take_latest(const baker *oven)
{
    bool is_between_passes =
        oven->next == BLEND_PASS && oven->plan == BLEND_PASS && runner_is_starting(&oven->world->run);
    return oven->latest && (!oven->plan || oven->next->gives_way || is_between_passes);
}

/* A version that is refused leaves the level as it was, to go on from at the next. */
static status latest_take(baker *oven, error *err)
{
    scene *snapshot = oven->latest;
    oven->latest = NULL;
    oven->progress = (bake_progress){.version = scene_version(snapshot),
                                     .total_rays = oven->progress.total_rays,
                                     .largest_launch = oven->progress.largest_launch};
    plan_start(oven, NULL);
    if (!oven->world)
        oven->world = level_create(oven->compute), oven->camera_changed = true;
    oven->world->keeps_stale = oven->keeps_stale;

    layout *places = NULL;
    status outcome = atlas_update(oven->packer, snapshot, &places, err);
    if (outcome == STATUS_OK)
        outcome = level_admit(oven->world, snapshot, places, err);
    if (outcome == STATUS_OK) {
        level_update(oven->world, snapshot, places);
        plan_start(oven, level_blends(oven->world) ? BLEND : PREVIEW);
    }
    layout_release(places);
    scene_release(snapshot);
    return outcome;
}

static void plan_finish(baker *oven, bake_update *update)
{
    level *world = oven->world;
    if (oven->progress.quality == QUALITY_NONE) {
        oven->progress.quality = QUALITY_PREVIEW;
        level_end_preview(world);
        warnings_list(world, &oven->warnings);
        update->warnings = &oven->warnings;
    }
    bool blends = level_blends(world);
    if (blends ? blend_fraction(world) >= 1 : oven->plan == REFINE && refiner_is_done(world))
        oven->progress.quality = QUALITY_FINAL;
    bool is_done = oven->progress.quality >= world->settings->quality;
    plan_start(oven, is_done ? NULL : blends ? BLEND_PASS : oven->plan == PREVIEW ? SETTLE : REFINE);
}

static void plan_run(baker *oven, double until, bake_update *update)
{
    do {
        if (oven->next->run(oven->world) && !(++oven->next)->run) {
            plan_finish(oven, update);
            return;
        }
    } while (clock_seconds() < until && !may_take_latest(oven));
}

static float fraction_of(const baker *oven)
{
    if (!oven->plan)
        return 1;
    if (oven->progress.quality == QUALITY_NONE)
        return (float)(oven->next - oven->plan) / COUNT_OF(PREVIEW);
    return level_blends(oven->world) ? blend_fraction(oven->world) : refiner_fraction(oven->world);
}

static void update_fill(baker *oven, bake_update *update)
{
    level *world = oven->world;
    oven->progress.fraction = fraction_of(oven);
    oven->progress.rays += world->run.rays;
    oven->progress.total_rays += world->run.rays;
    oven->progress.largest_launch = MAX(oven->progress.largest_launch, world->run.largest_launch);
    update->progress = oven->progress;
    update->scene = world->scene;
    update->layout = world->layout;
    update->tiles = world->tiles.encoded.items;
    update->tile_count = world->tiles.encoded.count;
    update->probe_runs = world->probes.runs.items;
    update->probe_run_count = world->probes.runs.count;
    update->shadow_channels = world->lights.channels.items;
    update->shadow_channel_count = world->lights.channels.count;
}

status baker_step(baker *oven, double seconds, bake_update *update, error *err)
{
    double start = clock_seconds();
    *update = (bake_update){0};
    status outcome = may_take_latest(oven) ? latest_take(oven, err) : STATUS_OK;
    update->progress.version = oven->progress.version;
    if (outcome != STATUS_OK || !oven->plan)
        return outcome;

    level *world = oven->world;
    if (oven->camera_changed && oven->progress.quality != QUALITY_NONE)
        refiner_set_camera(world, oven->has_camera ? &oven->camera : NULL), oven->camera_changed = false;
    world->tiles.encoded.count = world->probes.runs.count = 0;
    world->run.rays = 0;
    world->run.slice = seconds;
    /* The last launch begins before this, and takes up to `seconds` itself. */
    plan_run(oven, start + seconds / 2, update);

    if (workspace_check(world->memory.space, err) != STATUS_OK) {
        level_destroy(world);
        oven->world = NULL;
        update->warnings = NULL;
        plan_start(oven, NULL);
        return err->code;
    }
    oven->progress.seconds += clock_seconds() - start;
    update_fill(oven, update);
    return STATUS_OK;
}
