/* One scene, resident on the device: what the stages of a bake share. Each part is kept by the file of its
 * name. */
#pragma once

#include "bake/blend.h"
#include "bake/edit.h"
#include "bake/frames.h"
#include "bake/images.h"
#include "bake/instances.h"
#include "bake/layers.h"
#include "bake/lights.h"
#include "bake/materials.h"
#include "bake/offers.h"
#include "bake/portals.h"
#include "bake/sky.h"
#include "bake/solve.h"
#include "bake/tiles.h"

struct level {
    store memory;
    runner run;
    const scene *scene;
    const layout *layout;
    const scene_settings *settings;
    vec3 origin; /* of the device's coordinates, in the scene's */
    frame_record frame;
    content_hash regime; /* of the settings that every sample depends on */

    image_table images;
    material_table materials;
    instance_table instances;
    portal_tree portals;
    light_table lights;
    sky_state sky;
    tile_table tiles;
    ARRAY(bake_probe_run) probe_runs; /* for the next update */

    layer_array layers;
    layer *layer;         /* the selected one */
    id_queue reweighed;   /* blocks where some style's peak has changed */
    float measured_white; /* 0 until there has been light */

    edit change; /* by the version that is being previewed */
    solver solve;
    refiner refine;
    blender blend;
    offer_list *offers; /* the baker's */
    bool keeps_stale;
};

level *level_create(device *compute);
void level_destroy(level *world);

/* Refuses a version whose texels cannot fit the device, before any work is spent on it. */
status level_admit(const level *world, const scene *snapshot, const layout *places, uint64_t most_texels,
                   error *err);
/* Brings the device up to a version, and notes in `change` what that calls for. Retains both. */
void level_update(level *world, const scene *snapshot, const layout *places);
/* Tells the kernels that the edit has been dealt with. */
void level_end_preview(level *world);

static inline float level_white(const level *world)
{
    return world->settings->white > 0 ? world->settings->white : world->measured_white;
}

/* The summed irradiance of the styles that a texel may do without. */
static inline float level_allowance(const level *world)
{
    return world->settings->style_threshold * level_white(world);
}

static inline bool level_is_shard(const level *world)
{
    return world->settings && world->settings->shard_count;
}

static inline bool level_blends(const level *world)
{
    return world->frame.blend > 0;
}

/* Whether texels take their indirect light from the probes. */
static inline bool level_reads_probes(const level *world)
{
    return world->settings->source == SOURCE_PROBES && scene_item_count(world->scene, SCENE_GRID) > 0;
}
