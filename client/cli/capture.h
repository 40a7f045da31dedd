/* Takes a resident scene and its light out of the daemon. */
#pragma once

#include "client/cli/job.h"
#include "client/lib/remote.h"
#include "formats/bake_folder/baked.h"

/* Copies the scene into the job's snapshot. */
status capture_scene(job *task, const char *name, remote_mark *mark, error *err);
/* Does that, and brings the job's stream, which it starts if need be, to light
 * that fits it. It waits for the preview of an edit that has none yet. */
status capture_resident(job *task, const char *name, error *err);
/* Likewise, but the light is that of exactly the snapshot's version, at this quality or better. It fails if
 * such light will not come. The job must have no stream yet. */
status capture_version(job *task, const char *name, bake_quality quality, remote_mark *mark, error *err);
/* After either, yields both as one. */
baked_scene capture_baked(const job *task);
