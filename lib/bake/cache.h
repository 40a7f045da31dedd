/* Keeps the cache that ends paths. A group's part of it is sampled only once a path has missed it, so a shard
 * or an edit pays for what its texels can see. It depends on the scene alone, and a job that missed it is
 * repeated, so the order cannot change the result. All of this works on the selected layer. */
#pragma once

#include "bake/edit.h"
#include "bake/store.h"

typedef struct cached_group {
    uint32_t samples;
    float noise;
} cached_group;

typedef struct cache_table {
    ARRAY(cached_group) groups;
    index_array is_ready; /* by group, as on the device */
    bool is_sent;
    id_queue waiting;
    job_set doubted; /* groups with samples whose preview has changed */
} cache_table;

/* Follows the instances' groups, and drops the samples of those that the edit starts afresh. */
void cache_update(level *world);
void cache_free(cache_table *cache);

/* After a change of the quota. */
void cache_recheck(level *world);
/* After a change of what its light is measured against. */
void cache_drop(level *world);
/* After a change of a group's preview. */
void cache_doubt(level *world, uint32_t group);
/* The stage that drops the samples that are out of date. */
bool cache_review(level *world);

/* Queues a group that a path has missed. */
void cache_want(level *world, uint32_t group);
/* Adds samples to the next of the groups that wait. */
void cache_refine(level *world);
/* Before paths read it. */
void cache_send(level *world);
