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

/* Brings the clusters up to date with what the search has found, and returns a box around those that have
 * changed. Only those that have lost a source, or lie beside a new one, are merged again. */
box clusters_update(cluster_array *clusters, source_search *search);
/* Orders clusters along x. Their bytes break ties, so that nothing depends on the order in which the sources
 * were found. */
int cluster_compare(const void *left, const void *right);

/* Returns an upright box that holds a cluster. */
static inline box cluster_reach(const source_cluster *cluster)
{
    vec3 centre = cluster->bounds.centre;
    return box_grow((box){centre, centre}, vec3_length(cluster->bounds.half_size));
}
