/* Many patches find the same small source, or parts of one. This merges what they found into one box for each
 * source. */
#pragma once

#include "bake/guiding/oriented_box.h"
#include "bake/guiding/source_search.h"

typedef struct source_cluster {
    uint32_t kind;
    oriented_box bounds;
    vec3 extremes[BOX_EXTREMES];
    /* How much of the box is source: the half width of its widest outline, and their oriented_box_area() in
     * all. */
    float outlined_width, outlined_area;
    /* These three are as in a small_source, and are the means over `count` of those. */
    float radiance, ambient, view_distance;
    uint32_t count;
    uint32_t first; /* while it is being merged: the number of one of its sources */
} source_cluster;

typedef ARRAY(source_cluster) cluster_array;

/* Brings the clusters up to date with what the search has found. Only those that have lost a source, or lie
 * beside a new one, are merged again. */
void clusters_update(cluster_array *clusters, source_search *search);
/* Orders clusters along x. Their bytes break ties, so that nothing depends on the order in which the sources
 * were found. */
int cluster_compare(const void *left, const void *right);
