/* The bake that runs on several nodes. Its shards pass through the work folder, so that one which is cut
 * short goes on where it stopped. */
#include "client/cli/commands.h"

#include "base/clock.h"
#include "client/cli/interruption.h"
#include "client/cli/progress.h"
#include "client/cli/sharing.h"
#include "client/farm/dial.h"
#include "client/farm/fleet.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/common/file.h"
#include "scene/scene_limits.h"

#include <stdio.h>

enum {
    /* More would even out unlike machines, but each shard starts with a preview of the whole scene. */
    SHARDS_PER_NODE = 2
};

/* Zeroed, it holds nothing. */
typedef struct spread {
    ARRAY(fleet_node) nodes;
    farm_plan plan;
    char *work_folder;
    index_array missing;
    text_array folders;
    shard_set shards;
    progress_display display;
    interruption *guard;
} spread;

static bool spread_show_progress(void *context, float fraction, size_t shards_left)
{
    spread *bake = context;
    char *detail =
        text_format(", %zu of %u done", bake->plan.shard_count - shards_left, bake->plan.shard_count);
    progress_advance(&bake->display, "shards", fraction, detail);
    free(detail);
    return !interruption_has_come(bake->guard);
}

static void spread_show_failure(void *context, const fleet_node *node)
{
    spread *bake = context;
    progress_end(&bake->display);
    fprintf(stderr, "lumel: warning: leaving out node %s: %s\n", node->address.url, node->failure.message);
}

static status spread_bake(job *task, spread *bake, error *err)
{
    TRY(shard_set_find_missing(&bake->plan, bake->work_folder, &bake->missing, err));
    if (bake->missing.count == 0)
        return STATUS_OK;
    bake->display = progress_begin(0);
    bake->guard = interruption_hold(NULL, NULL);
    status result =
        fleet_run(&(fleet_def){&bake->plan, bake->work_folder, &bake->missing, bake->nodes.items,
                               bake->nodes.count, spread_show_progress, spread_show_failure, bake},
                  err);
    task->interrupted_by = interruption_release(bake->guard);
    progress_end(&bake->display);
    return result;
}

static status node_merge(job *task, const spread *bake, const fleet_node *node, double started, error *err)
{
    follower_destroy(task->stream);
    connection_close(task->link);
    task->stream = NULL;
    task->link = NULL;
    TRY(dial_node(&node->address, &task->link, err));
    return sharing_merge(task, &bake->shards, started, err);
}

/* On the first node that can. */
static status spread_merge(job *task, spread *bake, double started, error *err)
{
    bake->folders = shard_set_folders(&bake->plan, bake->work_folder);
    TRY(shard_set_open((const char *const *)bake->folders.items, bake->folders.count, &bake->shards, err));
    status result = STATUS_UNREACHABLE;
    for (fleet_node *node = bake->nodes.items; node < bake->nodes.items + bake->nodes.count; node++) {
        if (node->failure.code != STATUS_OK)
            continue;
        result = node_merge(task, bake, node, started, &node->failure);
        if (result == STATUS_OK || task->interrupted_by)
            return STATUS_OK;
        spread_show_failure(bake, node);
    }
    return error_set(err, result, "no node is left to merge the shards");
}

static void spread_clean_up(const spread *bake)
{
    for (size_t i = 0; i < bake->folders.count; i++)
        staging_discard(bake->folders.items[i], shard_owns_file);
    uv_fs_t request;
    file_request_finish(&request, uv_fs_rmdir(NULL, &request, bake->work_folder, NULL));
}

static status spread_run(job *task, spread *bake, error *err)
{
    double started = clock_seconds();
    const char *output = argument_text(&task->given, OPTION_OUTPUT);
    const text_array *urls = &task->given.options[OPTION_NODE].texts;
    for (size_t i = 0; i < urls->count; i++)
        ARRAY_PUSH(bake->nodes, (fleet_node){.address = job_connection_def(task, urls->items[i])});
    TRY(bake_folder_check(output, err));
    TRY(sharing_plan(task, (uint32_t)MIN(SHARDS_PER_NODE * urls->count, LIMIT_SHARDS), &bake->plan, err));
    bake->work_folder = plan_work_folder(output);

    status result = spread_bake(task, bake, err);
    if (result == STATUS_OK && !task->interrupted_by)
        result = spread_merge(task, bake, started, err);
    if (result == STATUS_OK && !task->interrupted_by)
        spread_clean_up(bake);
    else if (file_exists(bake->work_folder))
        fprintf(stderr, "lumel: the finished shards are in %s; to go on, bake again with --shards %u\n",
                bake->work_folder, bake->plan.shard_count);
    return result;
}

status command_bake_on_nodes(job *task, error *err)
{
    spread bake = {0};
    status result = spread_run(task, &bake, err);
    shard_set_close(&bake.shards);
    text_array_free(&bake.folders);
    ARRAY_FREE(bake.missing);
    free(bake.work_folder);
    plan_free(&bake.plan);
    ARRAY_FREE(bake.nodes);
    return result;
}
