/* One scene on the device: its geometry, materials and light sources. It follows the versions that it is
 * given, and describes what each one changed. Each member is written by the file of its name alone. */
#pragma once

#include "bake/scene/emitters.h"
#include "bake/scene/environment.h"
#include "bake/scene/instances.h"
#include "bake/scene/lights.h"
#include "bake/scene/top_level.h"

struct device_scene {
    allocator *memory;
    bake_profile *profile;
    const scene *snapshot;
    const layout *layout;
    const scene_settings *settings;
    vec3 origin;       /* of the device's coordinates, in the scene's */
    bool reads_probes; /* the texels take their indirect light from the probes */
    scene_constants constants;

    image_table *images;
    material_table materials;
    instance_table instances;
    top_level_bvh top_level;
    emitter_table emitters;
    light_table lights;
    environment_state environment;
    scene_change change; /* by the last update */
};

/* The steps of an update end laps of the profile. */
void device_scene_init(device_scene *resident, allocator *memory, bake_profile *profile);
void device_scene_free(device_scene *resident);

/* Brings the device up to a version, which it retains, as it does the layout. `styles` has the sources of
 * each style that the version uses, the static one first. */
const scene_change *device_scene_update(device_scene *resident, const scene *snapshot, const layout *places,
                                        source_set_array styles);
/* Tells the kernels that the last change has been dealt with. */
void device_scene_end_edit(device_scene *resident, source_set_array styles);

/* Queues the blocks with texels for which `accepts` holds. */
static inline void device_scene_find_blocks(const device_scene *resident, block_filter *accepts,
                                            const void *context, id_queue *queue)
{
    top_level_search(&resident->top_level, &(block_search){&resident->instances, accepts, context, queue});
}

static inline bool device_scene_is_shard(const device_scene *resident)
{
    return resident->settings && resident->settings->shard_count;
}

/* Whether the light is a running average, which never drops a sample. */
static inline bool device_scene_averages(const device_scene *resident)
{
    return resident->constants.average_weight > 0;
}

static inline uint32_t device_scene_block_count(const device_scene *resident)
{
    return (uint32_t)resident->instances.blocks.count;
}

static inline const scene_block *device_scene_block(const device_scene *resident, uint32_t block)
{
    return &resident->instances.blocks.items[block];
}

static inline const instance *device_scene_instance(const device_scene *resident, uint32_t slot)
{
    return &resident->instances.slots.items[slot];
}

static inline uint32_t device_scene_group_count(const device_scene *resident)
{
    return (uint32_t)resident->instances.group_owners.count;
}

static inline bool device_scene_has_group(const device_scene *resident, uint32_t group)
{
    return resident->instances.group_owners.items[group] != NONE;
}
