/* Light changes as much round a tight bend, such as the bevel of a ledge, as across several flat texels. So a
 * chart lays such faces out wider than they are, and the faces on either side keep texels of their own. */
#pragma once

#include "atlas/flat.h"
#include "atlas/surface.h"

/* Returns, by triangle, the texels that it gets for each radian by which its shading normal turns. That is 0
 * unless it bends tightly. The caller frees them. */
float *bends_measure(const surface *shape);
/* As unfold_true(), but each length also counts the turn of the shading normal along it, at right angles. */
flat_triangle bends_unfold(const surface *shape, const float *bends, uint32_t edge);
