/* What the commands that share out a bake have in common. */
#pragma once

#include "client/cli/job.h"
#include "client/farm/shard_set.h"

/* Fills an empty plan from the job's scene file, settings and edits. --shards overrides the count. */
status sharing_plan(job *task, uint32_t shard_count, farm_plan *plan, error *err);
/* Merges on the job's daemon, and writes the folder that -o names. `started` is when the command did. */
status sharing_merge(job *task, const shard_set *shards, double started, error *err);
