/* The top of the tracer's tree, which leads into the instances. A move changes nothing else. */
#pragma once

#include "bake/edit.h"

void portals_rebuild(level *world);
