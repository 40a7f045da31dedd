/* Shares a scene's blocks out among shards. Each shard decides this alone, and they all agree. */
#pragma once

#include "bake/scene/instances.h"

/* Marks the other shards' blocks as foreign, in a scene that starts from nothing. It also empties those that
 * no sample of this shard depends on. */
void shards_divide(instance_table *table, const scene_settings *settings);
