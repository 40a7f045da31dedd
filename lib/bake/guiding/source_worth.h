/* Judges which small sources are worth a guide. */
#pragma once

#include "bake/guiding/source_cluster.h"

/* Whether one outline could deserve one, even as part of a larger source. `density` is in texels a metre.
 */
bool source_may_matter(const source_cluster *outline, float density);
/* Whether it is so small that the links and the direction maps would miss it. */
bool source_is_vital(const source_cluster *cluster);
/* Returns the clusters that deserve a guide, and first those that it would save the most variance for. The
 * caller frees the array. */
cluster_array sources_rank(const cluster_array *clusters);
