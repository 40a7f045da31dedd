/* The command that hands a bake to Slurm. */
#include "client/cli/commands.h"

#include "base/clock.h"
#include "base/environment.h"
#include "client/cli/progress.h"
#include "client/cli/sharing.h"
#include "client/farm/slurm.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/common/file.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEFAULT_SHARDS = 8,
    PATH_BYTES = 4096,
    /* A busy cluster's controller should not be asked often. */
    SHORTEST_REST_MS = 250,
    LONGEST_REST_MS = 10000,
    REST_MS_PER_SECOND = 50, /* of the wait so far */
};

static void option_forward(const arguments *given, option_id id, text_array *words)
{
    const option *entry = option_describe(id);
    const text_array *texts = &given->options[id].texts;
    for (size_t i = 0; i < texts->count; i++)
        ARRAY_PUSH(*words,
                   text_format("--%s%s%s", entry->name, entry->placeholder ? "=" : "", texts->items[i]));
}

static void order_add_options(const arguments *given, slurm_order *order)
{
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        bool is_for_both = id == OPTION_DEVICE || id == OPTION_PREVIEW_SIZE;
        if (is_for_both || id == OPTION_EDITS || OPTIONS_SETTINGS & OPTION_BIT(id))
            option_forward(given, id, &order->bake_options);
        if (is_for_both)
            option_forward(given, id, &order->merge_options);
    }
    /* A node whose driver is broken should fail, not bake on its CPU while it holds a GPU. */
    if (argument_text(given, OPTION_GPUS) && !argument_text(given, OPTION_DEVICE)) {
        ARRAY_PUSH(order->bake_options, text_copy("--device=gpu"));
        ARRAY_PUSH(order->merge_options, text_copy("--device=gpu"));
    }
    static const struct {
        option_id id;
        const char *prefix;
    } of_sbatch[] = {{OPTION_PARTITION, "--partition="},
                     {OPTION_GPUS, "--gres=gpu:"},
                     {OPTION_CPUS, "--cpus-per-task="},
                     {OPTION_SBATCH, ""}};
    for (size_t i = 0; i < COUNT_OF(of_sbatch); i++) {
        const text_array *texts = &given->options[of_sbatch[i].id].texts;
        for (size_t k = 0; k < texts->count; k++)
            ARRAY_PUSH(order->sbatch_options, text_format("%s%s", of_sbatch[i].prefix, texts->items[k]));
    }
}

static status order_fill(const job *task, const farm_plan *plan, slurm_order *order, error *err)
{
    char directory[PATH_BYTES];
    int cause = uv_cwd(directory, &(size_t){sizeof directory});
    if (cause)
        return error_set(err, STATUS_IO, "the working folder cannot be named: %s", uv_strerror(cause));
    const char *output = argument_text(&task->given, OPTION_OUTPUT);
    char *work_folder = plan_work_folder(output);
    *order = (slurm_order){
        environment_beside_program("lumel"), text_copy(directory), path_join(directory, work_folder),
        text_copy(job_name(task)),           text_copy(output),    .shard_count = plan->shard_count};
    free(work_folder);
    order_add_options(&task->given, order);
    return STATUS_OK;
}

static bool queue_is_empty(slurm_queue queue)
{
    return !queue.running && !queue.waiting && !queue.has_merge;
}

static void queue_show(progress_display *display, slurm_queue queue, size_t shard_count)
{
    size_t left = MIN(queue.running + queue.waiting, shard_count);
    char *detail = left ? text_format(", %zu running, %zu queued", queue.running, queue.waiting)
                        : text_copy(", the merge is left");
    progress_advance(display, "shards", (float)(shard_count - left) / (float)shard_count, detail);
    free(detail);
}

static status queue_await(const slurm_order *order, size_t shard_count, error *err)
{
    progress_display display = progress_begin(0);
    slurm_queue queue;
    status result = STATUS_OK;
    for (double started = clock_seconds(); (result = slurm_look(order, &queue, err)) == STATUS_OK;) {
        if (queue_is_empty(queue))
            break;
        queue_show(&display, queue, MAX(shard_count, 1));
        double rest = (clock_seconds() - started) * REST_MS_PER_SECOND;
        uv_sleep((unsigned)CLAMP(rest, SHORTEST_REST_MS, LONGEST_REST_MS));
    }
    progress_end(&display);
    return result == STATUS_OK ? result : error_wrap(err, "the jobs go on, but cannot be watched");
}

/* Two submissions at once would bake the same shards, and race for the same folders. */
static status earlier_jobs_outlast(const job *task, const slurm_order *order, error *err)
{
    slurm_queue queue;
    TRY(slurm_look(order, &queue, err));
    if (queue_is_empty(queue))
        return STATUS_OK;
    if (argument_text(&task->given, OPTION_AWAIT))
        return queue_await(order, order->shard_count, err);
    char *name = slurm_job_name(order);
    error_format(
        err, STATUS_INVALID,
        "earlier jobs for %s are still in the queue; add --wait to follow them, or scancel --name=%s",
        order->output, name);
    free(name);
    return STATUS_INVALID;
}

static void submission_report(const job *task, const slurm_order *order, slurm_jobs jobs)
{
    char *name = slurm_job_name(order);
    json_t *record = json_pack(
        "{ss si s[] so sI}", "name", name, "shard_count", (int)order->shard_count, "shards", "array_job",
        jobs.array ? json_integer((json_int_t)jobs.array) : json_null(), "merge_job", (json_int_t)jobs.merge);
    for (size_t i = 0; i < order->shards.count; i++)
        json_push(record, "shards", json_integer(order->shards.items[i]));
    char *shards = jobs.array ? text_format("%zu of %u shards as job %" PRIu64, order->shards.count,
                                            order->shard_count, jobs.array)
                              : text_copy("no shard, as all are done");
    job_report(task, record,
               text_format("Submitted %s, and the merge as job %" PRIu64 ", under the name %s; logs go to %s",
                           shards, jobs.merge, name, order->work_folder));
    free(shards);
    free(name);
}

static status failure_explain(const farm_plan *plan, const slurm_order *order, error *err)
{
    index_array missing = {0};
    shard_set_find_missing(plan, order->work_folder, &missing, err);
    char *ranges = numbers_to_ranges(&missing);
    if (missing.count)
        error_format(
            err, STATUS_INVALID,
            "the jobs ended without shard%s %s; see %s/bake-%u.log, and submit again for what is missing",
            missing.count > 1 ? "s" : "", ranges, order->work_folder, missing.items[0]);
    else
        error_format(err, STATUS_INVALID,
                     "the merge failed or was cancelled; see %s/merge.log, and submit again",
                     order->work_folder);
    free(ranges);
    ARRAY_FREE(missing);
    return STATUS_INVALID;
}

/* Not every cluster keeps accounts of its jobs, so the merge's own report is the proof. */
static status outcome_report(const job *task, const farm_plan *plan, const slurm_order *order, error *err)
{
    char *path = path_join(order->work_folder, SLURM_RESULT_NAME);
    json_t *record = NULL;
    status result = json_read_file(path, &record, err);
    free(path);
    if (result != STATUS_OK)
        return failure_explain(plan, order, err);
    job_report(task, record, text_format("Wrote %s from %u shards", order->output, order->shard_count));
    return STATUS_OK;
}

static status submit_run(job *task, farm_plan *plan, slurm_order *order, error *err)
{
    bool is_dry = argument_text(&task->given, OPTION_DRY_RUN);
    TRY(bake_folder_check(argument_text(&task->given, OPTION_OUTPUT), err));
    TRY(sharing_plan(task, DEFAULT_SHARDS, plan, err));
    TRY(order_fill(task, plan, order, err));
    if (!is_dry)
        TRY(earlier_jobs_outlast(task, order, err));
    TRY(shard_set_find_missing(plan, order->work_folder, &order->shards, err));
    if (is_dry) {
        char *script = slurm_script(order);
        fputs(script, stdout);
        free(script);
        return STATUS_OK;
    }
    slurm_jobs jobs;
    TRY(slurm_submit(order, &jobs, err));
    submission_report(task, order, jobs);
    if (!argument_text(&task->given, OPTION_AWAIT))
        return STATUS_OK;
    TRY(queue_await(order, order->shards.count, err));
    return outcome_report(task, plan, order, err);
}

status command_farm_submit(job *task, error *err)
{
    farm_plan plan = {0};
    slurm_order order = {0};
    status result = submit_run(task, &plan, &order, err);
    slurm_order_free(&order);
    plan_free(&plan);
    return result;
}
