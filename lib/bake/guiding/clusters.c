#include "bake/guiding/clusters.h"

#include <stddef.h>
#include <string.h>

/* As a fraction of their view distance: two sources can merge only across a gap that is narrower than this.
 */
#define WIDEST_GAP 0.25F
/* They do if the merged box has at most this multiple of their outlines' summed areas; or, as the parts of a
 * slit do, if it is at most this many times as wide as the widest outline. Measured against the boxes, these
 * margins would compound, until one box held a whole street. */
#define MERGED_AREA 1.3F
#define MERGED_WIDTH 1.5F
/* Sources whose radiances or view distances differ by over this factor stay apart, even if one box holds
 * both. */
#define MOST_UNLIKENESS 4.0F
/* As a fraction of its half width: an outline that sticks out of a box by no more than this leaves it as it
 * is. */
#define FIT_TOLERANCE 0.05F
/* A source that gives less than this fraction of its room's light gets no guide. */
#define LEAST_SHARE 0.002F

static source_cluster cluster_of(const found_source *found)
{
    const small_source *source = &found->source;
    source_cluster made = {.kind = found->round.kind,
                           .bounds = oriented_box_fit(source->rim, RIM_POINTS),
                           .radiance = source->radiance,
                           .ambient = source->ambient,
                           .view_distance = source->view_distance,
                           .count = 1};
    made.outlined_width = made.bounds.half_size.y, made.outlined_area = oriented_box_area(&made.bounds);
    for (int i = 0; i < BOX_EXTREMES; i++)
        made.extremes[i] = source->rim[i % RIM_POINTS];
    return made;
}

/* In metres from its centre. */
static float merging_reach(const source_cluster *cluster)
{
    return vec3_length(cluster->bounds.half_size) + WIDEST_GAP / 2 * cluster->view_distance;
}

static bool are_unlike(float a, float b)
{
    return a > MOST_UNLIKENESS * b || b > MOST_UNLIKENESS * a;
}

static bool may_merge(const source_cluster *a, const source_cluster *b)
{
    vec3 apart = vec3_subtract(a->bounds.centre, b->bounds.centre);
    float reach = merging_reach(a) + merging_reach(b);
    return a->kind == b->kind && vec3_dot(apart, apart) <= reach * reach &&
           !are_unlike(a->radiance, b->radiance) && !are_unlike(a->view_distance, b->view_distance);
}

/* Returns whether the two are one source, and if so grows the first to hold the second. */
static bool bounds_merge(source_cluster *kept, const source_cluster *other)
{
    const oriented_box *a = &kept->bounds;
    if (!may_merge(kept, other))
        return false;
    if (oriented_box_holds(a, other->extremes, BOX_EXTREMES, FIT_TOLERANCE * a->half_size.y))
        return true;
    vec3 points[2 * BOX_EXTREMES];
    memcpy(points, kept->extremes, sizeof kept->extremes);
    memcpy(points + BOX_EXTREMES, other->extremes, sizeof other->extremes);
    oriented_box both = oriented_box_fit(points, COUNT_OF(points));
    float area = kept->outlined_area + other->outlined_area,
          width = MAX(kept->outlined_width, other->outlined_width);
    if (oriented_box_area(&both) > MERGED_AREA * area && both.half_size.y > MERGED_WIDTH * width)
        return false;
    kept->bounds = both, kept->outlined_width = width,
    kept->outlined_area = MIN(area, oriented_box_area(&both));
    oriented_box_extremes(&both, points, COUNT_OF(points), kept->extremes);
    return true;
}

static bool cluster_merge(source_cluster *kept, const source_cluster *other)
{
    if (!bounds_merge(kept, other))
        return false;
    kept->count += other->count;
    float share = (float)other->count / (float)kept->count;
    kept->radiance += (other->radiance - kept->radiance) * share;
    kept->ambient += (other->ambient - kept->ambient) * share;
    kept->view_distance += (other->view_distance - kept->view_distance) * share;
    return true;
}

static float sweep_start(const source_cluster *cluster)
{
    return cluster->bounds.centre.x - merging_reach(cluster);
}

/* The bytes break ties, so that the result does not depend on the order in which the sources were found. */
static int sweep_compare(const void *left, const void *right)
{
    float a = sweep_start(left), b = sweep_start(right);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
    return a != b ? (a > b) - (a < b) : memcmp(left, right, offsetof(source_cluster, first));
}

/* Sweeps along x, and tries each cluster only against those before it that reach as far. `merged_into` leads
 * from each source to another of its cluster, and ends at the `first`. */
static void clusters_merge(cluster_array *clusters, uint32_t *merged_into)
{
    qsort(clusters->items, clusters->count, sizeof *clusters->items, sweep_compare);
    index_array open = {0};
    size_t count = 0;
    for (size_t i = 0; i < clusters->count; i++) {
        source_cluster next = clusters->items[i];
        bool is_merged = false;
        for (size_t at = open.count; at-- > 0 && !is_merged;) {
            source_cluster *kept = &clusters->items[open.items[at]];
            if (kept->bounds.centre.x + merging_reach(kept) < sweep_start(&next))
                open.items[at] = open.items[--open.count];
            else if ((is_merged = cluster_merge(kept, &next)))
                merged_into[next.first] = kept->first;
        }
        if (!is_merged) {
            ARRAY_PUSH(open, (uint32_t)count);
            clusters->items[count++] = next;
        }
    }
    clusters->count = count;
    ARRAY_FREE(open);
}

typedef ARRAY(known_source *) source_list;

/* Removes the clusters that must be merged again, and leaves their sources in none. */
static void clusters_dissolve(cluster_array *clusters, const source_list *sources)
{
    uint32_t *members = NEW(uint32_t, clusters->count), *places = NEW(uint32_t, clusters->count), count = 0;
    cluster_array fresh = {0};
    for (size_t i = 0; i < sources->count && clusters->count; i++) {
        if (sources->items[i]->cluster == NONE)
            ARRAY_PUSH(fresh, cluster_of(&sources->items[i]->found));
        else
            members[sources->items[i]->cluster]++;
    }
    for (size_t i = 0; i < clusters->count; i++) {
        bool stays = members[i] == clusters->items[i].count;
        for (size_t other = 0; other < fresh.count && stays; other++)
            stays = !may_merge(&clusters->items[i], &fresh.items[other]);
        places[i] = stays ? count : NONE;
        if (stays)
            clusters->items[count++] = clusters->items[i];
    }
    clusters->count = count;
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i]->cluster != NONE)
            sources->items[i]->cluster = places[sources->items[i]->cluster];
    ARRAY_FREE(fresh);
    free(places);
    free(members);
}

/* Adds clusters for the sources that are in none. */
static void clusters_add(cluster_array *clusters, const source_list *sources)
{
    cluster_array loose = {0};
    uint32_t *merged_into = NEW(uint32_t, sources->count);
    ARRAY_RESERVE(loose, 1);
    for (uint32_t i = 0; i < sources->count; i++) {
        if (sources->items[i]->cluster == NONE) {
            ARRAY_PUSH(loose, cluster_of(&sources->items[i]->found));
            loose.items[loose.count - 1].first = i;
        }
    }
    /* A box that has grown may hold others that it could not take before, so this repeats while it helps
     * much. */
    for (size_t before = SIZE_MAX; loose.count < before - before / 8; clusters_merge(&loose, merged_into))
        before = loose.count;
    for (size_t i = 0; i < loose.count; i++) {
        sources->items[loose.items[i].first]->cluster = (uint32_t)clusters->count;
        ARRAY_PUSH(*clusters, loose.items[i]);
    }
    for (size_t i = 0; i < sources->count; i++)
        for (size_t at = i; (sources->items[i]->cluster = sources->items[at]->cluster) == NONE;)
            at = merged_into[at];
    free(merged_into);
    ARRAY_FREE(loose);
}

void clusters_update(cluster_array *clusters, source_search *search)
{
    source_list sources = {0};
    for (size_t group = 0; group < search->groups.count; group++) {
        searched_group *searched = search->groups.items[group];
        for (size_t i = 0; searched && i < searched->known.count; i++)
            ARRAY_PUSH(sources, &searched->known.items[i]);
    }
    clusters_dissolve(clusters, &sources);
    clusters_add(clusters, &sources);
    free((void *)sources.items);
}

/* In square metres. */
static float source_area(const source_cluster *cluster)
{
    return 4 * cluster->bounds.half_size.x * cluster->bounds.half_size.y;
}

/* Estimates the fraction of its room's indirect light that a source gives, taking the room for a sphere. */
static float source_share(const source_cluster *cluster)
{
    float flux = PI * cluster->radiance * source_area(cluster);
    return flux > 0
               ? flux / (flux + cluster->ambient * 4 * PI * cluster->view_distance * cluster->view_distance)
               : 0;
}

/* Estimates the relative variance that a source gives a BSDF sample. */
static float source_variance(const source_cluster *cluster)
{
    float weight = source_share(cluster) * cluster->view_distance;
    return weight * weight / source_area(cluster);
}

static int variance_compare(const void *left, const void *right)
{
    float a = source_variance(left), b = source_variance(right);
    return a != b ? (a < b) - (a > b) : sweep_compare(left, right);
}

cluster_array clusters_rank(const cluster_array *clusters)
{
    cluster_array ranked = {0};
    ARRAY_RESERVE(ranked, 1);
    for (size_t i = 0; i < clusters->count; i++)
        if (source_share(&clusters->items[i]) >= LEAST_SHARE)
            ARRAY_PUSH(ranked, clusters->items[i]);
    qsort(ranked.items, ranked.count, sizeof *ranked.items, variance_compare);
    return ranked;
}
