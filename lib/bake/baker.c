#include "bake/baker.h"

#include "bake/level.h"
#include "bake/save.h"
#include "bake/stages.h"
#include "bake/warnings.h"
#include "base/clock.h"

struct baker {
    device *compute;
    atlas *packer;
    level *world;  /* NULL before the first version, and after the device has failed */
    scene *latest; /* NULL once it is taken */
    bake_camera camera;
    bool has_camera, camera_changed, keeps_stale;
    uint64_t most_texels;
    offer_list offers;

    const stage *plan, *next; /* NULL when idle */
    size_t next_layer;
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
    offers_free(&oven->offers);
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
    oven->next_layer = 0;
}

void baker_limit_texels(baker *oven, uint64_t most)
{
    oven->most_texels = most;
}

void baker_resume_layout(baker *oven, const atlas_memory *saved)
{
    atlas_resume(oven->packer, saved);
}

uint64_t baker_memory(const baker *oven)
{
    return oven->world ? workspace_size(oven->world->memory.space) : 0;
}

void baker_leave_device(baker *oven)
{
    level_destroy(oven->world);
    oven->world = NULL;
    plan_start(oven, NULL);
}

static bool is_settled(const baker *oven)
{
    return oven->world && oven->world->change.is_settled;
}

/* The offers come first, since taking one up moves it from there to the level. */
blob *baker_save_samples(baker *oven, uint64_t *cursor)
{
    const uint64_t past_offers = 1ULL << 63;
    /* If the level has left in the middle of a save, its samples are among the offers now. */
    if ((*cursor & past_offers) && !is_settled(oven))
        *cursor = 0;
    if (*cursor < oven->offers.pieces.count)
        return blob_retain(oven->offers.pieces.items[(*cursor)++]);
    if (!is_settled(oven))
        return NULL;
    uint64_t place = *cursor & past_offers ? *cursor - past_offers : 0;
    blob *piece = save_next_piece(oven->world, &place);
    *cursor = past_offers | place;
    error failure;
    if (workspace_check(oven->world->memory.space, &failure) == STATUS_OK)
        return piece;
    /* The next step reports the failure. */
    blob_release(piece);
    if (!oven->plan)
        plan_start(oven, REFINE);
    return NULL;
}

void baker_offer_samples(baker *oven, blob *piece)
{
    offers_add(&oven->offers, piece);
    if (!oven->plan && is_settled(oven) && oven->progress.quality == QUALITY_FINAL)
        plan_start(oven, REFINE);
}

uint64_t baker_offered_bytes(const baker *oven)
{
    return offers_size(&oven->offers);
}

bool baker_park_samples(baker *oven, uint64_t allowance)
{
    offer_list own = {0};
    uint64_t size = offers_size(&oven->offers), cursor = oven->offers.pieces.count;
    for (blob *piece; size <= allowance && (piece = baker_save_samples(oven, &cursor)); blob_release(piece)) {
        offers_add(&own, piece);
        size += piece->size;
    }
    for (size_t i = 0; size <= allowance && i < own.pieces.count; i++)
        offers_add(&oven->offers, own.pieces.items[i]);
    offers_free(&own);
    return size <= allowance;
}

static bool may_take_latest(const baker *oven)
{
    if (!oven->latest || !oven->plan || !oven->world)
        return oven->latest != NULL;
    bool is_between_passes = oven->next == BLEND_PASS && oven->plan == BLEND_PASS && !oven->next_layer &&
                             runner_is_starting(&oven->world->run);
    return (oven->next->flags & GIVES_WAY) || is_between_passes;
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
    /* A shard knows only part of the level, so nothing of it serves another version. */
    if (scene_settings_of(snapshot)->shard_count || (oven->world && level_is_shard(oven->world)))
        baker_leave_device(oven);
    if (!oven->world)
        oven->world = level_create(oven->compute), oven->camera_changed = true;
    oven->world->offers = &oven->offers;
    oven->world->keeps_stale = oven->keeps_stale;

    layout *places = NULL;
    status outcome = atlas_update(oven->packer, snapshot, &places, err);
    if (outcome == STATUS_OK)
        outcome = level_admit(oven->world, snapshot, places, oven->most_texels, err);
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
    update->ends_pass = true;
    bool blends = level_blends(world);
    world->change.is_settled |= oven->plan == SETTLE;
    if (blends)
        offers_drop(&oven->offers);
    bool is_final = blends ? blend_fraction(world) >= 1
                           : oven->plan == REFINE && refiner_is_done(world) && !oven->offers.pieces.count;
    if (is_final)
        oven->progress.quality = QUALITY_FINAL;
    bool is_done = is_final || world->settings->quality == QUALITY_PREVIEW;
    plan_start(oven, is_done ? NULL : blends ? BLEND_PASS : oven->plan == PREVIEW ? SETTLE : REFINE);
}

/* Yields whether the stage is done, in every layer that it is for. */
static bool stage_run(baker *oven)
{
    level *world = oven->world;
    if ((oven->next->flags & SHOWS) && level_is_shard(world))
        return true;
    layer_select(world, world->layers.items[oven->next_layer]);
    if (!oven->next->run(world))
        return false;
    oven->next_layer = oven->next->flags & EACH_STYLE ? (oven->next_layer + 1) % world->layers.count : 0;
    return oven->next_layer == 0;
}

static void plan_run(baker *oven, double until, bake_update *update)
{
    do {
        if (stage_run(oven) && !(++oven->next)->run) {
            plan_finish(oven, update);
            return;
        }
    } while (clock_seconds() < until && !may_take_latest(oven));
}

static size_t stage_count(const stage *plan)
{
    size_t count = 0;
    while (plan[count].run)
        count++;
    return count;
}

static float fraction_of(const baker *oven)
{
    if (!oven->plan)
        return 1;
    if (oven->progress.quality == QUALITY_NONE)
        return (float)(oven->next - oven->plan) / (float)stage_count(oven->plan);
    return level_blends(oven->world) ? blend_fraction(oven->world) : refiner_fraction(oven->world);
}

static void update_fill(baker *oven, bake_update *update)
{
    level *world = oven->world;
    oven->progress.fraction = fraction_of(oven);
    oven->progress.rays += world->run.rays;
    oven->progress.total_rays += world->run.rays;
    oven->progress.largest_launch = MAX(oven->progress.largest_launch, world->run.largest_launch);
    oven->progress.pieces_taken = oven->offers.taken;
    oven->progress.pieces_ignored = oven->offers.ignored;
    update->progress = oven->progress;
    update->scene = world->scene;
    update->layout = world->layout;
    update->tiles = world->tiles.encoded.items;
    update->tile_count = world->tiles.encoded.count;
    update->probe_runs = world->probe_runs.items;
    update->probe_run_count = world->probe_runs.count;
    update->styles = scene_styles(world->scene);
    update->white = level_white(world);
    update->shadow_channels = world->lights.channels.items;
    update->shadow_channel_count = world->lights.channels.count;
}

status baker_step(baker *oven, double seconds, bake_update *update, error *err)
{
    double start = clock_seconds();
    *update = (bake_update){0};
    if (oven->world)
        oven->world->tiles.encoded.count = oven->world->probe_runs.count = 0;
    status outcome = may_take_latest(oven) ? latest_take(oven, err) : STATUS_OK;
    update->progress.version = oven->progress.version;
    if (outcome != STATUS_OK || !oven->plan || !oven->world)
        return outcome;

    level *world = oven->world;
    if (oven->camera_changed && oven->progress.quality != QUALITY_NONE)
        refiner_set_camera(world, oven->has_camera ? &oven->camera : NULL), oven->camera_changed = false;
    world->run.rays = 0;
    world->run.slice = seconds;
    /* The last launch begins before this, and takes up to `seconds` itself. */
    plan_run(oven, start + seconds / 2, update);

    if (workspace_check(world->memory.space, err) != STATUS_OK) {
        baker_leave_device(oven);
        update->warnings = NULL;
        return err->code;
    }
    oven->progress.seconds += clock_seconds() - start;
    update_fill(oven, update);
    return STATUS_OK;
}
