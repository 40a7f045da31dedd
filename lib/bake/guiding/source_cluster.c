#include "bake/guiding/source_cluster.h"

#include <string.h>

/* As a fraction of their view distance: two sources can merge only across a gap that is narrower than this.
 */
#define WIDEST_GAP 0.25F

float cluster_reach(const source_cluster *cluster)
{
    return vec3_length(cluster->bounds.half_size) + WIDEST_GAP / 2 * cluster->view_distance;
}

float cluster_start(const source_cluster *cluster)
{
    return cluster->bounds.centre.x - cluster_reach(cluster);
}

int cluster_compare(const void *left, const void *right)
{
    float a = cluster_start(left), b = cluster_start(right);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
    return a != b ? (a > b) - (a < b) : memcmp(left, right, offsetof(source_cluster, first));
}
