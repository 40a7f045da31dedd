/* The textures of an unlit file. */
#pragma once

#include "picture/shading.h"

/* Appends a PNG file of one page's surfaces, shaded, at `detail` times its size. */
void unlit_paint(const shader *paint, uint32_t page, uint32_t detail, byte_array *png);
