/* Judges what a small source is worth: a guide, more samples of the direct term, or nothing. */
#pragma once

#include "bake/guiding/clusters.h"

/* Whether one outline could deserve either, even as part of a larger source. `density` is in texels a metre.
 */
bool source_may_matter(const source_cluster *outline, float density);
/* Whether it is a pool of light that the few samples of a texel of this size could all miss. */
bool source_is_thin_pool(const source_cluster *cluster, float texel_size);
/* Whether it is so small that the links and the direction maps would miss it. */
bool source_is_vital(const source_cluster *cluster);
/* Returns the clusters that deserve a guide, and first those that it would save the most variance for. The
 * caller frees the array. */
cluster_array sources_rank(const cluster_array *clusters);
