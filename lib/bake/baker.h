/* Keeps one scene's light true on a device. All calls come from the device's thread. */
#pragma once

#include "atlas/atlas.h"
#include "device/device.h"
#include "scene/profile.h"
#include "scene/result.h"
#include "scene/scene.h"

typedef struct baker baker;

/* What one step changed. The baker owns all of it, until its next call. */
typedef struct bake_update {
    const scene *scene;     /* the version that this is for; NULL before the first is laid out */
    const layout *layout;   /* likewise; the same pointer for as long as it is unchanged */
    const bake_tile *tiles; /* these may have changed; one can be equal to what it was */
    size_t tile_count;
    const bake_probe_run *probe_runs;
    size_t probe_run_count;
    bake_progress progress;
    const text_array *warnings; /* all that hold now, the layout's among them; NULL if unchanged */
    /* By light slot: the light's channel in LAYER_SHADOWMASK, or -1. Empty without that output. */
    const int8_t *shadow_channels;
    size_t shadow_channel_count;
    /* The names of the styles that have been in use, by number; the first four are always there. */
    const text_array *styles;
    float white;    /* as set, or as measured; 0 until it is known */
    bool ends_pass; /* the light that has been handed out shows all the samples so far */
} bake_update;

baker *baker_create(device *compute);
void baker_destroy(baker *self);

/* Names the version to bake next, and retains it. The baker finishes the preview that it is working on and
 * then takes the latest version that it was given, so edits merge and a drag always gives light. */
void baker_set_scene(baker *self, const scene *snapshot);
/* What this camera sees is refined first. NULL: no preference. */
void baker_set_camera(baker *self, const bake_camera *camera);
/* Unfinished light is shown often only while somebody watches it. */
void baker_set_watched(baker *self, bool is_watched);
/* Before the first version: turns invalidation off, so that the tests can show that they notice stale light.
 */
void baker_keep_stale(baker *self);

/* A version with more texels is refused. 0: no limit but the device's memory. */
void baker_limit_texels(baker *self, uint64_t most);

/* Before the first version: see atlas_resume(). */
void baker_resume_layout(baker *self, const atlas_memory *saved);

/* Where its time has gone so far. */
const bake_profile *baker_profile(const baker *self);

/* The bytes that it holds on the device. */
uint64_t baker_memory(const baker *self);
/* Frees its device memory, samples included, but keeps the layout. The baker idles until it is given a
 * version, which may be the same. */
void baker_leave_device(baker *self);

/* The next chunk of the raw samples, a few megabytes that the caller releases; NULL after the last. `cursor`
 * starts at 0, and steps may run between calls. Imports that still wait are among the chunks. A version has
 * no samples to save until shortly after its preview. */
blob *baker_save_samples(baker *self, uint64_t *cursor);
/* Retains a chunk, which may come from outside. It is taken up once the latest version has its preview, if it
 * was sampled for a scene of the same content, and is ignored otherwise. */
void baker_import_samples(baker *self, blob *chunk);

/* The size of the chunks that wait to be taken up. */
uint64_t baker_import_bytes(const baker *self);
/* Has the baker import its own samples, so that they outlast baker_leave_device(). False, and nothing is
 * imported, if more than `allowance` bytes would then wait. */
bool baker_park_samples(baker *self, uint64_t allowance);

/* False once the latest version has the quality that its settings ask for, or has failed. */
bool baker_has_work(const baker *self);
/* True while the latest version still lacks its preview. */
bool baker_is_urgent(const baker *self);

/* Works for about `seconds`; laying out new meshes can take longer. After a failure, progress.version names
 * the version that failed, the rest of the update is empty, and the baker idles until it is given another. */
status baker_step(baker *self, double seconds, bake_update *update, error *err);
