/* Shares a level's blocks out among shards. Each shard decides this alone, and all agree. */
#pragma once

#include "bake/edit.h"

/* For a level that starts from nothing: marks the other shards' blocks, and forgets those that no sample of
 * this shard depends on. */
void shards_divide(level *world);
