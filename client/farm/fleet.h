/* Bakes a plan's shards on several nodes at once. Each node takes the next shard when it has finished one,
 * and the shard of a node that fails goes back to the others. */
#pragma once

#include "client/farm/plan.h"
#include "client/lib/connection.h"

typedef struct fleet_node {
    connection_def address;
    error failure; /* STATUS_OK for as long as it serves */
} fleet_node;

typedef struct fleet_def {
    const farm_plan *plan;
    const char *work_folder;
    const index_array *shards; /* those to bake */
    fleet_node *nodes;
    size_t node_count;

    /* These are called on the caller's thread. The first yields false to give the bake up. */
    bool (*on_progress)(void *context, float fraction, size_t shards_left);
    void (*on_failure)(void *context, const fleet_node *node);
    void *context;
} fleet_def;

/* Fails if no node is left, with the last one's status. */
status fleet_run(const fleet_def *def, error *err);
