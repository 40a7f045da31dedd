/* The test of a moving, growing box, which bounds a bundle of rays. */
#pragma once

#include "base/maths.h"

/* Whether a box meets `target` while it moves and grows: each of its sides goes on by a step for each unit of
 * time. */
bool box_sweep_meets(box start, box steps, float duration, box target);
