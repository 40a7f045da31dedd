#include "client/farm/fleet.h"

#include "client/farm/dial.h"
#include "client/farm/shard_bake.h"

#include <uv.h>

#define REPORT_NANOSECONDS 100000000

typedef struct fleet fleet;

/* The thread that serves one node. */
typedef struct worker {
    fleet *team;
    fleet_node *node;
    uv_thread_t thread;
    float fraction; /* of the shard in hand */
    bool is_reported;
} worker;

/* The lock guards all below it, and each worker's fraction and failure. */
struct fleet {
    const fleet_def *def;
    worker *workers;
    uv_mutex_t lock;
    uv_cond_t changed;
    index_array waiting; /* the next is last */
    size_t shards_left, workers_left;
    bool is_stopping;
};

static bool worker_observe(void *context, bake_quality reached, float fraction)
{
    worker *self = context;
    uv_mutex_lock(&self->team->lock);
    self->fraction = reached == QUALITY_PREVIEW ? fraction : 0;
    bool goes_on = !self->team->is_stopping;
    uv_mutex_unlock(&self->team->lock);
    return goes_on;
}

/* An idle worker stays until the end, since another's shard may yet come back. */
static bool worker_take(fleet *team, uint32_t *index)
{
    uv_mutex_lock(&team->lock);
    while (!team->is_stopping && team->waiting.count == 0)
        uv_cond_wait(&team->changed, &team->lock);
    bool has_work = !team->is_stopping;
    if (has_work)
        *index = team->waiting.items[--team->waiting.count];
    uv_mutex_unlock(&team->lock);
    return has_work;
}

static status worker_bake(worker *self, connection *link, uint32_t index, error *err)
{
    fleet *team = self->team;
    char *folder = plan_shard_folder(team->def->work_folder, index);
    status result =
        shard_bake(link, &(shard_order){team->def->plan, index, folder, worker_observe, self}, NULL, err);
    free(folder);
    uv_mutex_lock(&team->lock);
    self->fraction = 0;
    if (result == STATUS_OK)
        team->shards_left--;
    else
        ARRAY_PUSH(team->waiting, index);
    uv_mutex_unlock(&team->lock);
    uv_cond_broadcast(&team->changed);
    return result == STATUS_OK ? result : error_wrap(err, "shard %u", index);
}

static void worker_run(void *argument)
{
    worker *self = argument;
    fleet *team = self->team;
    connection *link = NULL;
    error err;
    status result = dial_node(&self->node->address, &link, &err);
    for (uint32_t index = 0; result == STATUS_OK && worker_take(team, &index);)
        result = worker_bake(self, link, index, &err);
    connection_close(link);
    uv_mutex_lock(&team->lock);
    if (result != STATUS_OK)
        self->node->failure = err;
    team->workers_left--;
    uv_mutex_unlock(&team->lock);
    uv_cond_broadcast(&team->changed);
}

/* With the lock held. Yields the status of a node that has newly failed. */
static status fleet_report_failures(fleet *team)
{
    status latest = STATUS_OK;
    for (worker *each = team->workers; each < team->workers + team->def->node_count; each++) {
        if (each->node->failure.code == STATUS_OK || each->is_reported)
            continue;
        each->is_reported = true;
        latest = each->node->failure.code;
        team->def->on_failure(team->def->context, each->node);
    }
    return latest;
}

static bool fleet_report_progress(const fleet *team)
{
    const fleet_def *def = team->def;
    float done = (float)(def->shards->count - team->shards_left);
    for (size_t i = 0; i < def->node_count; i++)
        done += team->workers[i].fraction;
    return def->on_progress(def->context, done / (float)def->shards->count, team->shards_left);
}

/* With the lock held. */
static status fleet_supervise(fleet *team, error *err)
{
    while (team->shards_left > 0) {
        status latest = fleet_report_failures(team);
        if (team->workers_left == 0)
            return error_set(err, latest, "no node is left, and %zu of the %u shards are still to bake",
                             team->shards_left, team->def->plan->shard_count);
        if (!fleet_report_progress(team))
            return error_set(err, STATUS_INVALID, "interrupted");
        uv_cond_timedwait(&team->changed, &team->lock, REPORT_NANOSECONDS);
    }
    return STATUS_OK;
}

status fleet_run(const fleet_def *def, error *err)
{
    fleet team = {def, NEW(worker, def->node_count), .shards_left = def->shards->count,
                  .workers_left = def->node_count};
    for (size_t i = def->shards->count; i-- > 0;)
        ARRAY_PUSH(team.waiting, def->shards->items[i]);
    if (uv_mutex_init(&team.lock) || uv_cond_init(&team.changed))
        memory_exhausted();
    for (size_t i = 0; i < def->node_count; i++) {
        team.workers[i] = (worker){&team, .node = &def->nodes[i]};
        if (uv_thread_create(&team.workers[i].thread, worker_run, &team.workers[i]))
            memory_exhausted();
    }

    uv_mutex_lock(&team.lock);
    status result = fleet_supervise(&team, err);
    team.is_stopping = true;
    uv_mutex_unlock(&team.lock);
    uv_cond_broadcast(&team.changed);

    for (size_t i = 0; i < def->node_count; i++)
        uv_thread_join(&team.workers[i].thread);
    if (result == STATUS_OK)
        fleet_report_failures(&team);
    uv_cond_destroy(&team.changed);
    uv_mutex_destroy(&team.lock);
    ARRAY_FREE(team.waiting);
    free(team.workers);
    return result;
}
