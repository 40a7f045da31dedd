/* One small source, as many patches have outlined it. */
#pragma once

#include "bake/guiding/oriented_box.h"
#include "base/array.h"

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

/* In metres from its centre: it can merge with another cluster only where their reaches overlap. */
float cluster_reach(const source_cluster *cluster);
/* The least x within that reach. */
float cluster_start(const source_cluster *cluster);
/* Orders clusters by their starts. Their bytes break ties, so that nothing depends on the order in which the
 * sources were found. */
int cluster_compare(const void *left, const void *right);
