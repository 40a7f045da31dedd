/* The commands, which docs/commands.md describes. */
#pragma once

#include "client/cli/job.h"

typedef struct command {
    syntax form;
    status (*run)(job *task, error *err);
} command;

/* NULL past the last one. */
const command *command_at(size_t index);
/* NULL if there is none. */
const command *command_named(const char *name);

status command_bake(job *task, error *err);
status command_export(job *task, error *err);
status command_save(job *task, error *err);
status command_convert(job *task, error *err);

status command_open(job *task, error *err);
status command_edit(job *task, error *err);
status command_wait(job *task, error *err);
status command_watch(job *task, error *err);
status command_pause(job *task, error *err);
status command_resume(job *task, error *err);
status command_close(job *task, error *err);

status command_list(job *task, error *err);
status command_get(job *task, error *err);

status command_sample(job *task, error *err);
status command_render(job *task, error *err);
status command_view(job *task, error *err);

/* The first two are what command_bake() does for --shard and for --node. */
status command_bake_shard(job *task, error *err);
status command_bake_on_nodes(job *task, error *err);
status command_merge(job *task, error *err);
status command_farm_submit(job *task, error *err);
status command_certs(job *task, error *err);

status command_status(job *task, error *err);
status command_devices(job *task, error *err);
