/* Saves a job's layout and samples, and restores them after a restart. These calls wait for the disk, so the
 * loop makes none of them while it serves. */
#pragma once

#include "daemon/common/log.h"
#include "daemon/scheduling/scheduler.h"
#include "daemon/store/checkpoint_file.h"

/* This names one scene's files in a store. */
typedef struct checkpoint_place {
    const state_folder *folder;
    uint64_t identity;
} checkpoint_place;

status checkpoint_save_layout(checkpoint_place place, const stream_view *view, error *err);
/* Saves the samples of the version in `view`, with that version of the scene. The earlier file stays if there
 * are none yet, if the job goes on to another version meanwhile, or if `is_cancelled` becomes true. */
status checkpoint_save_samples(checkpoint_place place, job *task, const stream_view *view,
                               const atomic_bool *is_cancelled, error *err);

/* Yields a summary of the saved samples, which is zeroed if none can be read. */
stream_outline checkpoint_read_outline(checkpoint_place place);
/* Call it from a visitor of a job that has had no scene. The job first bakes the version that was sampled,
 * and its stream is withheld until that light is back. `latest` then follows as an ordinary edit. A file that
 * cannot be read is logged. */
void checkpoint_restore(checkpoint_place place, job *task, const scene *latest, const logger *log);
