/* The commands that change a resident scene, and wait for its light. */
#include "client/cli/commands.h"

#include "base/clock.h"
#include "client/cli/advice.h"
#include "client/cli/closed_copy.h"
#include "client/cli/edit_file.h"
#include "client/cli/setup.h"
#include "client/cli/watch.h"
#include "client/lib/remote.h"
#include "scene/fields.h"

#include <inttypes.h>

enum {
    STARTING_SECONDS = 2,
    REDIAL_MS = 50,
};

/* For the commands that follow `lumeld &` in a script, which may run before the daemon listens. */
static status connect_once_started(job *task, error *err)
{
    double deadline = clock_seconds() + STARTING_SECONDS;
    status result = job_connect(task, err);
    for (; result == STATUS_UNREACHABLE && clock_seconds() < deadline; result = job_connect(task, err))
        uv_sleep(REDIAL_MS);
    return result;
}

status command_open(job *task, error *err)
{
    TRY(connect_once_started(task, err));
    if (argument_text(&task->given, OPTION_WATCH))
        return watch_scene_file(task, task->given.operands.items[1], err);
    TRY(setup_scene(task, task->given.operands.items[1], QUALITY_NONE, err));
    advise_on_light(task, task->snapshot);
    return job_send_snapshot(task, err);
}

static void cost_report(const job *task, edit_cost mark, uint64_t version)
{
    const double steps = 1e3; /* to a millisecond */
    edit_cost cost = follower_cost_since(task->stream, mark);
    const char *quality = quality_names[follower_mirror(task->stream)->held.quality];
    job_report(task,
               json_pack("{sI ss sf sI sI sI}", "version", (json_int_t)version, "quality", quality, "ms",
                         round(cost.ms * steps) / steps, "tiles", (json_int_t)cost.tiles, "bytes",
                         (json_int_t)cost.bytes, "rays", (json_int_t)cost.rays),
               text_format("version %" PRIu64 ": %s in %.1f ms, %" PRIu64 " tiles, %" PRIu64
                           " bytes, %" PRIu64 " rays",
                           version, quality, cost.ms, cost.tiles, cost.bytes, cost.rays));
}

/* `expected` is for --if-version: each line goes on from the version that the one before it made. */
static status line_send(job *task, const edit_line *line, bake_quality quality, uint64_t *expected,
                        error *err)
{
    if (argument_text(&task->given, OPTION_IF_VERSION) && !line->edits->is_conditional)
        transaction_require_version(line->edits, *expected);
    edit_cost mark = task->stream ? follower_mark(task->stream) : (edit_cost){0};
    uint64_t version = 0;
    TRY(remote_edit(task->link, job_name(task), line->edits, &version, err));
    edit_line_warn(line);
    *expected = version;
    if (task->stream) {
        TRY(job_wait(task, version, quality, err));
        cost_report(task, mark, version);
    } else {
        job_report(task, json_pack("{sI}", "version", (json_int_t)version),
                   text_format("version %" PRIu64, version));
    }
    return STATUS_OK;
}

static status file_send(job *task, edit_file *file, error *err)
{
    bake_quality quality = job_quality(task, OPTION_WAIT, QUALITY_NONE);
    TRY(job_connect(task, err));
    TRY(job_ask(task, "status", job_name(task), NULL, err));
    if (quality != QUALITY_NONE) {
        /* The light so far is no part of the first edit's cost. */
        task->stream = follower_create(task->link, job_name(task), quality);
        TRY(follower_catch_up(task->stream, err));
    }
    for (uint64_t expected = (uint64_t)task->given.options[OPTION_IF_VERSION].numbers[0];;) {
        edit_line line = {0};
        TRY(edit_file_next(file, &line, err));
        if (!line.edits)
            return STATUS_OK;
        status result = line_send(task, &line, quality, &expected, err);
        if (result != STATUS_OK)
            edit_line_blame(&line, err);
        edit_line_free(&line);
        TRY(result);
    }
}

status command_edit(job *task, error *err)
{
    edit_file file = {0};
    status result = edit_file_open(task->given.operands.items[1], &file, err);
    if (result == STATUS_OK)
        result = file_send(task, &file, err);
    edit_file_close(&file);
    return result;
}

status command_wait(job *task, error *err)
{
    bake_quality quality = job_quality(task, OPTION_QUALITY, QUALITY_FINAL);
    TRY(connect_once_started(task, err));
    task->stream = follower_create(task->link, job_name(task), quality);
    edit_cost mark = follower_mark(task->stream);
    TRY(job_wait(task, 0, quality, err));
    cost_report(task, mark, follower_mirror(task->stream)->held.version);
    return STATUS_OK;
}

static status state_change(job *task, const char *request, const char *state, error *err)
{
    TRY(job_ask(task, request, job_name(task), NULL, err));
    job_report(task, json_pack("{ss ss}", "name", job_name(task), "state", state),
               text_format("%s is %s", job_name(task), state));
    return STATUS_OK;
}

status command_pause(job *task, error *err)
{
    TRY(job_connect(task, err));
    return state_change(task, "pause", "paused", err);
}

status command_resume(job *task, error *err)
{
    TRY(job_connect(task, err));
    return state_change(task, "resume", "running", err);
}

status command_close(job *task, error *err)
{
    TRY(job_connect(task, err));
    if (!argument_text(&task->given, OPTION_FORCE))
        TRY(closed_copy_keep(task, job_name(task), err));
    return state_change(task, "close", "closed", err);
}
