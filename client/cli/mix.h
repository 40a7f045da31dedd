/* The options --time and --switch. */
#pragma once

#include "client/cli/job.h"
#include "formats/bake_folder/baked_styles.h"

/* Fills a zeroed mix, whose levels are to be freed even after a failure. */
status mix_read(const job *task, const baked_scene *baked, style_mix *mix, error *err);
