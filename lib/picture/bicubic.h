/* The look-up with which pictures show a light map. It draws shadow edges without stairs, and leaks no more
 * than bilinear filtering does. The editor's page.glsl and the three.js loader have the same one. */
#pragma once

#include "base/maths.h"
#include "formats/images/image.h"

/* `place` is in texels from the top left. The result lies within the range of the four texels around it. */
vec3 bicubic_sample(const float_image *page, vec2 place);
