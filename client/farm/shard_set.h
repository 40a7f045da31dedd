/* All the shards of one bake. */
#pragma once

#include "client/farm/shard_folder.h"

typedef ARRAY(shard) shard_set;

/* Fills an empty set in order of number, and refuses a shard that is missing, repeated, damaged or foreign,
 * by name. The set is to be closed even after a failure. */
status shard_set_open(const char *const *folders, size_t count, shard_set *set, error *err);
void shard_set_close(shard_set *set);

/* Lists the plan's shards that the work folder lacks, or holds damaged or from another plan. Refuses if
 * something other than a shard is in the place of one. */
status shard_set_find_missing(const farm_plan *plan, const char *work_folder, index_array *missing,
                              error *err);
/* The folders of all the plan's shards. */
text_array shard_set_folders(const farm_plan *plan, const char *work_folder);
