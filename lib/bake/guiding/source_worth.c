#include "bake/guiding/source_worth.h"

#include "kernels/catalogue.h"

/* A source that gives less than this fraction of its room's light gets no guide. */
#define LEAST_SHARE 0.002F
/* A source is notable if it gives a BSDF sample the first of these relative variances. Its guide is vital
 * from the second; or, since such sources may be many, if a sample that meets it is worth the last number of
 * others. */
#define NOTABLE_VARIANCE 1.0F
#define VITAL_VARIANCE 16.0F
#define VITAL_HIT_WEIGHT 100.0F
/* With more notable sources than this, as in a cluttered level, most lie behind each other's occluders. Their
 * branches then cost more than they save, and the direction maps do better. Only those get guides that a
 * block's first round could miss altogether, because a sample that meets one is worth this many others. */
#define MOST_NOTABLE_SOURCES 16
#define CROWDED_HIT_WEIGHT 200.0F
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

/* No variance exceeds a source's contrast. The guide of a narrow pool also tells the direct term of it. */
bool source_may_matter(const source_cluster *outline, float density)
{
    return PI * outline->radiance >= VITAL_VARIANCE * outline->ambient ||
           MOST_PARTS * source_variance(outline) >= NOTABLE_VARIANCE ||
           (outline->kind == SEARCH_POOL && 2 * outline->bounds.half_size.y <= COARSEST_TEXEL / density);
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
    size_t notable = 0;
    for (size_t i = 0; i < clusters->count; i++)
        notable += source_share(&clusters->items[i]) >= LEAST_SHARE &&
                   source_variance(&clusters->items[i]) >= NOTABLE_VARIANCE;
    float least_weight = notable > MOST_NOTABLE_SOURCES ? CROWDED_HIT_WEIGHT : 0;
    cluster_array ranked = {0};
    ARRAY_RESERVE(ranked, 1);
    for (size_t i = 0; i < clusters->count; i++)
        if (source_share(&clusters->items[i]) >= LEAST_SHARE &&
            hit_weight(&clusters->items[i]) >= least_weight)
            ARRAY_PUSH(ranked, clusters->items[i]);
    qsort(ranked.items, ranked.count, sizeof *ranked.items, variance_compare);
    return ranked;
}
