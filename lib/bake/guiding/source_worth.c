#include "bake/guiding/source_worth.h"

/* A source that gives less than this fraction of its room's light is worth nothing. */
#define LEAST_SHARE 0.002F
/* A source gets a guide if it gives a BSDF sample the first of these relative variances. The guide is vital
 * from the second; or, since such sources may be many, if a sample that meets it is worth the last number of
 * others. */
#define LEAST_VARIANCE 1.0F
#define VITAL_VARIANCE 16.0F
#define VITAL_HIT_WEIGHT 100.0F
/* A source is seldom outlined in more parts than this. */
#define MOST_PARTS 4.0F
/* Few texels are over this many times the usual size. */
#define COARSEST_TEXEL 4.0F

/* Estimates the probability that a BSDF sample meets a source, taking the room for a sphere. */
static float hit_probability(const source_cluster *cluster)
{
    vec3 size = cluster->bounds.half_size;
    return size.x * size.y / (PI * cluster->view_distance * cluster->view_distance);
}

/* Returns the value of a sample that meets it, over the mean of all. */
static float hit_weight(const source_cluster *cluster)
{
    float irradiance = PI * cluster->radiance, probability = hit_probability(cluster);
    return irradiance * probability > 0 ? irradiance / (irradiance * probability + cluster->ambient) : 0;
}

static float source_share(const source_cluster *cluster)
{
    return hit_weight(cluster) * hit_probability(cluster);
}

static float source_variance(const source_cluster *cluster)
{
    return hit_weight(cluster) * source_share(cluster);
}

static bool is_narrow_pool(const source_cluster *cluster, float texel_size)
{
    return cluster->kind == SEARCH_POOL && cluster->bounds.half_size.y <= texel_size / 2;
}

/* No variance exceeds a source's contrast. */
bool source_may_matter(const source_cluster *outline, float density)
{
    return PI * outline->radiance >= VITAL_VARIANCE * outline->ambient ||
           MOST_PARTS * source_variance(outline) >= LEAST_VARIANCE ||
           is_narrow_pool(outline, COARSEST_TEXEL / density);
}

bool source_is_thin_pool(const source_cluster *cluster, float texel_size)
{
    return is_narrow_pool(cluster, texel_size) && source_share(cluster) >= LEAST_SHARE;
}

bool source_is_vital(const source_cluster *cluster)
{
    return source_variance(cluster) >= VITAL_VARIANCE || hit_weight(cluster) >= VITAL_HIT_WEIGHT;
}

static int variance_compare(const void *left, const void *right)
{
    float a = source_variance(left), b = source_variance(right);
    return a != b ? (a < b) - (a > b) : cluster_compare(left, right);
}

cluster_array sources_rank(const cluster_array *clusters)
{
    cluster_array ranked = {0};
    ARRAY_RESERVE(ranked, 1);
    for (const source_cluster *cluster = clusters->items; cluster != clusters->items + clusters->count;
         cluster++)
        if (source_share(cluster) >= LEAST_SHARE &&
            (source_variance(cluster) >= LEAST_VARIANCE || source_is_vital(cluster)))
            ARRAY_PUSH(ranked, *cluster);
    qsort(ranked.items, ranked.count, sizeof *ranked.items, variance_compare);
    return ranked;
}
