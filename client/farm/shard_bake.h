/* Has a daemon bake one shard, and writes its samples into a folder. */
#pragma once

#include "client/farm/plan.h"
#include "client/lib/connection.h"

/* Hears how far the shard is towards the quality after `reached`, and yields false to give it up. */
typedef bool shard_observer(void *context, bake_quality reached, float fraction);

typedef struct shard_order {
    const farm_plan *plan;
    uint32_t index;
    const char *folder;
    shard_observer *observe;
    void *context;
} shard_order;

/* The scene is resident only meanwhile. Unless NULL, `facts` yields the shard's numbers, device and rays. */
status shard_bake(connection *link, const shard_order *order, json_t **facts, error *err);
