/* Writes a scene out of the daemon, to the path that -o names, and reports it. `started` is when the command
 * did. */
#pragma once

#include "client/cli/job.h"

/* Before the bake of a scene that will not be edited, has its scene.glb made meanwhile. */
status export_prepare(job *task, error *err);
/* After capture_resident(), writes the bake folder of a scene that is resident only for this command. */
status export_write(job *task, double started, error *err);
/* Waits until the scene's latest version has light of this quality, and writes its bake folder. */
status export_resident(job *task, const char *name, bake_quality quality, double started, error *err);
/* Writes the scene alone as a .glb file, whatever the state of its bake. */
status export_scene(job *task, const char *name, error *err);
