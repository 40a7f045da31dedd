/* One run of one command: its arguments, all that it holds, and what it prints. */
#pragma once

#include "client/cli/arguments.h"
#include "client/cli/early_export.h"
#include "client/cli/file_sync.h"
#include "client/lib/follower.h"
#include "client/lib/private_daemon.h"
#include "scene/profile.h"
#include "scene/scene.h"

/* Zeroed, it holds nothing. */
typedef struct job {
    arguments given;
    private_daemon *child;
    char *store; /* where a private daemon keeps its scenes, or NULL */
    connection *link;
    follower *stream;
    scene *snapshot;        /* as this client knows it */
    text_array warnings;    /* those that have been printed */
    json_t *light_warnings; /* as keys, those of them that were the daemon's; or NULL */
    text_array files;       /* those that the snapshot was read from, other than the scene file itself */
    uint64_t shard_rays;    /* that the shards of a merge traced */
    int interrupted_by;     /* a signal that was held back, or 0 */
    bake_profile steps;     /* the command's own phases */
    json_t *profile;        /* the daemon's, until it is printed; or NULL */
    early_export *ahead;    /* it is offered the layout during a wait; or NULL */
    const atomic_bool *is_cancelled; /* ends a wait for an export; or NULL */
} job;

/* Hangs up, and stops a private daemon. */
void job_disconnect(job *task);
void job_free(job *task);

/* The first operand, which names the scene in most commands. */
const char *job_name(const job *task);
/* The value of an option that names a quality. */
bake_quality job_quality(const job *task, option_id id, bake_quality fallback);

/* Unless the user named a daemon, starts a private one in the background, for job_connect() to use. */
status job_start_daemon(job *task, error *err);
status job_connect(job *task, error *err);
/* How the command line says to reach the daemon at `url`. */
connection_def job_connection_def(const job *task, const char *url);
/* Sends a request that has nothing but its type and, unless NULL, a scene. `answer` may be NULL. */
status job_ask(job *task, const char *type, const char *name, json_t **answer, error *err);
/* For sending the snapshot to the scene that the job names. It undoes unexported edits only with --force. */
file_sync job_sync(const job *task);
/* Makes the resident scene equal to the snapshot in that way, and reports what it took. */
status job_send_snapshot(job *task, error *err);
/* Waits as follower_wait() does, and shows progress and warnings. */
status job_wait(job *task, uint64_t version, bake_quality quality, error *err);

/* Prints to stderr those of the warnings that it has not printed yet. */
void job_warn(job *task, const text_array *warnings);
/* The same for the daemon's warnings about the light that the job follows. */
void job_warn_of_light(job *task);
/* Does that, and returns the job's warnings without those that edits have since put right. */
text_array job_standing_warnings(job *task);
/* The same for one, which it takes over. */
void job_warn_once(job *task, char *warning);
/* Reports that the scene is at `version`, which took this many edits. */
void job_report_sent(const job *task, uint64_t version, size_t edit_count);
/* Prints one line to stdout: the record with --json, and otherwise the text. Takes over both. */
void job_report(const job *task, json_t *record, char *text);
