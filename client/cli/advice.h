/* Warnings about the usual mistakes in a scene file, each with the flag that fixes it. */
#pragma once

#include "client/cli/job.h"

void advise_on_size(job *task, const scene *snapshot);
/* Of the scene as it will be baked, with the sky and sun of the command line. */
void advise_on_light(job *task, const scene *snapshot);
/* Of the light that has arrived. */
void advise_on_pages(job *task);
