/* Refuses a version that cannot fit the device, before any work is spent on it. */
#pragma once

#include "bake/pipeline.h"

/* With `most_texels` 0, only the device's memory sets a limit. */
status admission_check(const pipeline *bake, const scene *snapshot, const layout *places,
                       uint64_t most_texels, error *err);
