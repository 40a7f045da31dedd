/* The triangles that emit light, listed so that paths can aim at them. */
#pragma once

#include "bake/edit.h"

/* Lists them again, and has every patch look at them again. */
void emitters_update(level *world);
