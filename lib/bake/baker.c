#include "bake/baker.h"

#include "bake/admission.h"
#include "bake/output/save.h"
#include "bake/stages.h"
#include "bake/warnings.h"
#include "base/clock.h"

struct baker {
    device *compute;
    atlas *packer;
    pipeline *bake; /* NULL before the first version, and after the device has failed */
    scene *latest;  /* NULL once it is taken */
    bake_camera camera;
    bool has_camera, camera_changed, is_watched, keeps_stale;
    uint64_t most_texels;
    import_queue imports;
    bake_profile profile;

    const stage *plan, *next; /* NULL when idle */
    size_t next_layer;
    bake_progress progress;
    warning_list warnings;
};

baker *baker_create(device *compute)
{
    baker *self = NEW(baker, 1);
    self->compute = compute;
    self->packer = atlas_create();
    return self;
}

void baker_destroy(baker *self)
{
    pipeline_destroy(self->bake);
    atlas_destroy(self->packer);
    scene_release(self->latest);
    imports_free(&self->imports);
    warnings_free(&self->warnings);
    free(self);
}

void baker_set_scene(baker *self, const scene *snapshot)
{
    scene_release(self->latest);
    self->latest = scene_retain(snapshot);
}

void baker_set_camera(baker *self, const bake_camera *camera)
{
    self->has_camera = camera != NULL;
    self->camera_changed = true;
    if (camera)
        self->camera = *camera;
}

void baker_set_watched(baker *self, bool is_watched)
{
    self->is_watched = is_watched;
}

void baker_keep_stale(baker *self)
{
    self->keeps_stale = true;
}

bool baker_has_work(const baker *self)
{
    return self->latest || self->plan;
}

bool baker_is_urgent(const baker *self)
{
    return self->latest || (self->plan && self->progress.quality == QUALITY_NONE);
}

static void plan_start(baker *self, const stage *plan)
{
    self->plan = self->next = plan;
    self->next_layer = 0;
}

void baker_limit_texels(baker *self, uint64_t most)
{
    self->most_texels = most;
}

void baker_resume_layout(baker *self, const atlas_memory *saved)
{
    atlas_resume(self->packer, saved);
}

uint64_t baker_memory(const baker *self)
{
    return self->bake ? workspace_size(self->bake->memory.space) : 0;
}

void baker_leave_device(baker *self)
{
    pipeline_destroy(self->bake);
    self->bake = NULL;
    warnings_free(&self->warnings);
    plan_start(self, NULL);
}

static bool is_settled(const baker *self)
{
    return self->bake && pipeline_is_judged(self->bake);
}

/* The imports come first, because taking one up moves its samples from there to the device. */
blob *baker_save_samples(baker *self, uint64_t *cursor)
{
    const uint64_t past_imports = 1ULL << 63;
    /* If the scene has left the device in the middle of a save, its samples are among the imports now. */
    if ((*cursor & past_imports) && !is_settled(self))
        *cursor = 0;
    if (*cursor < self->imports.chunks.count)
        return blob_retain(self->imports.chunks.items[(*cursor)++]);
    if (!is_settled(self))
        return NULL;
    uint64_t place = *cursor & past_imports ? *cursor - past_imports : 0;
    blob *chunk = save_next_chunk(&self->bake->identity, self->bake->layers.paths, &place);
    *cursor = past_imports | place;
    error failure;
    if (workspace_check(self->bake->memory.space, &failure) == STATUS_OK)
        return chunk;
    /* The next step reports the failure. */
    blob_release(chunk);
    if (!self->plan)
        plan_start(self, REFINE);
    return NULL;
}

void baker_import_samples(baker *self, blob *chunk)
{
    imports_add(&self->imports, chunk);
    if (!self->plan && is_settled(self) && self->progress.quality == QUALITY_FINAL)
        plan_start(self, REFINE);
}

uint64_t baker_import_bytes(const baker *self)
{
    return imports_size(&self->imports);
}

bool baker_park_samples(baker *self, uint64_t allowance)
{
    import_queue own = {0};
    uint64_t size = imports_size(&self->imports), cursor = self->imports.chunks.count;
    for (blob *chunk; size <= allowance && (chunk = baker_save_samples(self, &cursor)); blob_release(chunk)) {
        imports_add(&own, chunk);
        size += chunk->size;
    }
    for (size_t i = 0; size <= allowance && i < own.chunks.count; i++)
        imports_add(&self->imports, own.chunks.items[i]);
    imports_free(&own);
    return size <= allowance;
}

static bool may_take_latest(const baker *self)
{
    if (!self->latest || !self->plan || !self->bake)
        return self->latest != NULL;
    bool is_between_passes = self->next == AVERAGE_PASS && self->progress.quality != QUALITY_NONE &&
                             !self->next_layer && !self->bake->average.next;
    return (self->next->flags & INTERRUPTIBLE) || is_between_passes;
}

const bake_profile *baker_profile(const baker *self)
{
    return &self->profile;
}

/* A version that is refused leaves the device as it was, and the next one goes on from there. */
static status latest_take(baker *self, double seconds, error *err)
{
    scene *snapshot = self->latest;
    self->latest = NULL;
    self->progress = (bake_progress){.version = scene_version(snapshot),
                                     .total_rays = self->progress.total_rays,
                                     .largest_launch = self->progress.largest_launch};
    plan_start(self, NULL);
    /* A shard knows only part of the scene, so nothing of it serves another version. */
    if (scene_settings_of(snapshot)->shard_count || (self->bake && device_scene_is_shard(&self->bake->scene)))
        baker_leave_device(self);
    /* The layout needs no device, so it is made while the device may still be starting. */
    profile_begin_lap(&self->profile);
    atlas_choose_backs(self->packer, snapshot);
    profile_end_lap(&self->profile, "choose_backs");
    layout *places = NULL;
    status outcome = atlas_update(self->packer, snapshot, &places, err);
    profile_end_lap(&self->profile, "lay_out_atlas");
    if (!self->bake) {
        self->bake = pipeline_create(self->compute, &self->profile, &self->imports, self->keeps_stale);
        pipeline_begin_step(self->bake, seconds);
        self->camera_changed = true;
        profile_end_lap(&self->profile, "wait_for_device");
    }
    if (outcome == STATUS_OK)
        outcome = admission_check(self->bake, snapshot, places, self->most_texels, err);
    if (outcome == STATUS_OK) {
        pipeline_update(self->bake, snapshot, places);
        profile_end_lap(&self->profile, "follow_scene");
        plan_start(self, device_scene_averages(&self->bake->scene) ? AVERAGE_START : PREVIEW);
    }
    layout_release(places);
    scene_release(snapshot);
    return outcome;
}

static void plan_finish(baker *self, bake_update *update)
{
    pipeline *bake = self->bake;
    if (self->plan == AVERAGE_START) {
        plan_start(self, AVERAGE_PASS);
        return;
    }
    if (self->progress.quality == QUALITY_NONE) {
        self->progress.quality = QUALITY_PREVIEW;
        pipeline_end_preview(bake);
        if (warnings_update(&self->warnings, bake, false))
            update->warnings = &self->warnings.all;
    }
    update->ends_pass = true;
    bool averages = device_scene_averages(&bake->scene);
    bake->is_settled |= self->plan == SETTLE;
    if (averages)
        imports_drop(&self->imports);
    bool is_final = averages ? running_average_progress(&bake->average) >= 1
                             : self->plan == REFINE && integrator_is_done(bake->layers.paths) &&
                                   !self->imports.chunks.count;
    if (is_final) {
        self->progress.quality = QUALITY_FINAL;
        pipeline_end_refining(bake);
        if (warnings_update(&self->warnings, bake, true))
            update->warnings = &self->warnings.all;
    }
    bool is_done = is_final || bake->scene.settings->quality == QUALITY_PREVIEW;
    plan_start(self, is_done ? NULL : averages ? AVERAGE_PASS : self->plan == PREVIEW ? SETTLE : REFINE);
}

/* Returns whether the stage is done, in every layer that it is for. */
static bool stage_run(baker *self)
{
    pipeline *bake = self->bake;
    if ((self->next->flags & ONLY_SHOWS) && device_scene_is_shard(&bake->scene))
        return true;
    profile_begin_lap(&self->profile);
    bool is_done = self->next->run(bake, bake->layers.all.items[self->next_layer]);
    profile_end_lap(&self->profile, self->next->name);
    if (!is_done)
        return false;
    self->next_layer = self->next->flags & EACH_STYLE ? (self->next_layer + 1) % bake->layers.all.count : 0;
    return self->next_layer == 0;
}

static void plan_run(baker *self, double until, bake_update *update)
{
    do {
        if (stage_run(self) && !(++self->next)->run) {
            plan_finish(self, update);
            return;
        }
    } while (clock_seconds() < until && !may_take_latest(self));
}

static size_t stage_count(const stage *plan)
{
    size_t count = 0;
    while (plan[count].run)
        count++;
    return count;
}

static float fraction_of(const baker *self)
{
    if (!self->plan)
        return 1;
    if (self->progress.quality == QUALITY_NONE)
        return (float)(self->next - self->plan) / (float)stage_count(self->plan);
    return device_scene_averages(&self->bake->scene) ? running_average_progress(&self->bake->average)
                                                     : self->bake->tracer.progress.fraction;
}

static void update_fill(baker *self, bake_update *update)
{
    pipeline *bake = self->bake;
    self->progress.fraction = fraction_of(self);
    self->progress.rays += bake->dispatch.rays;
    self->progress.total_rays += bake->dispatch.rays;
    self->progress.largest_launch = MAX(self->progress.largest_launch, bake->dispatch.largest_launch);
    self->progress.pieces_taken = self->imports.taken;
    self->progress.pieces_ignored = self->imports.ignored;
    update->progress = self->progress;
    update->scene = bake->scene.snapshot;
    update->layout = bake->scene.layout;
    update->tiles = bake->tiles.encoded.items;
    update->tile_count = bake->tiles.encoded.count;
    update->probe_runs = bake->probe_runs.items;
    update->probe_run_count = bake->probe_runs.count;
    update->styles = scene_styles(bake->scene.snapshot);
    update->white = exposure_white(&bake->meter);
    update->shadow_channels = bake->scene.lights.channels.items;
    update->shadow_channel_count = bake->scene.lights.channels.count;
}

status baker_step(baker *self, double seconds, bake_update *update, error *err)
{
    double start = clock_seconds();
    *update = (bake_update){0};
    if (self->bake)
        pipeline_begin_step(self->bake, seconds);
    status outcome = may_take_latest(self) ? latest_take(self, seconds, err) : STATUS_OK;
    update->progress.version = self->progress.version;
    if (outcome != STATUS_OK || !self->plan || !self->bake)
        return outcome;

    pipeline *bake = self->bake;
    if (self->camera_changed && self->progress.quality != QUALITY_NONE)
        integrator_set_camera(&bake->tracer, bake->layers.paths, self->has_camera ? &self->camera : NULL),
            self->camera_changed = false;

    bake->tracer.is_watched = self->is_watched;

    /* The last launch begins before this, and takes up to `seconds` itself. */
    plan_run(self, start + seconds / 2, update);

    if (workspace_check(bake->memory.space, err) != STATUS_OK) {
        baker_leave_device(self);
        update->warnings = NULL;
        return err->code;
    }
    self->progress.seconds += clock_seconds() - start;
    update_fill(self, update);
    return STATUS_OK;
}
