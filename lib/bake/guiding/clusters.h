/* Many patches find the same small source, or parts of one. This merges what they found into one box for each
 * source. */
#pragma once

#include "bake/guiding/oriented_box.h"
#include "bake/guiding/source_search.h"

typedef struct source_cluster {
    uint32_t kind;
    oriented_box bounds;
    vec3 extremes[BOX_EXTREMES];
    /* These three are as in a small_source, and are the means over `count` of those. */
    float radiance, ambient, view_distance;
    uint32_t count;
} source_cluster;

typedef ARRAY(source_cluster) cluster_array;

/* Returns the clusters, those that guides would save the most variance for first. The caller frees the array.
 */
cluster_array clusters_make(const source_search *search);
