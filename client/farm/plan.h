/* One bake, as it is shared out. A shard is a function of the plan and its own number, and of nothing else.
 */
#pragma once

#include "formats/common/json.h"
#include "scene/scene.h"

/* Zeroed, it is empty. */
typedef struct farm_plan {
    scene *snapshot;
    uint32_t shard_count;
    json_t *record; /* what every shard's manifest says; the caller may add to it */
} farm_plan;

/* Refuses a scene whose bake cannot be shared out. */
status plan_make(const scene *snapshot, uint32_t shard_count, farm_plan *plan, error *err);
void plan_free(farm_plan *plan);

/* The scene that a daemon is given to bake one shard. */
status plan_shard_scene(const farm_plan *plan, uint32_t index, scene **share, error *err);

/* NULL if two records are of one plan; else how the first differs. The caller frees it. */
char *plan_difference(const json_t *record, const json_t *expected);

/* The folder beside a bake's in which its shards are kept, and a shard's place in it. The caller frees them.
 */
char *plan_work_folder(const char *output);
char *plan_shard_folder(const char *work_folder, uint32_t index);

/* Rising numbers as "0-3,5". The caller frees it. */
char *numbers_to_ranges(const index_array *numbers);
