#include "bake/guiding/clusters.h"

#include "bake/guiding/source_worth.h"

#include <string.h>

/* Two sources merge if the merged box has at most this multiple of their outlines' summed areas; or, as the
 * parts of a slit do, if it is at most this many times as wide as the widest outline. Measured against the
 * boxes, these margins would compound, until one box held a whole street. */
#define MERGED_AREA 1.3F
#define MERGED_WIDTH 1.5F
/* Sources whose radiances or view distances differ by over this factor stay apart, even if one box holds
 * both. */
#define MOST_UNLIKENESS 4.0F
/* As a fraction of its half width: an outline that sticks out of a box by no more than this leaves it as it
 * is. */
#define FIT_TOLERANCE 0.05F

/* What a source has for its cluster if it is left out. */
#define SIFTED_OUT (NONE - 1)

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

static bool are_unlike(float a, float b)
{
    return a > MOST_UNLIKENESS * b || b > MOST_UNLIKENESS * a;
}

static bool may_merge(const source_cluster *a, const source_cluster *b)
{
    vec3 apart = vec3_subtract(a->bounds.centre, b->bounds.centre);
    float reach = cluster_reach(a) + cluster_reach(b);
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

/* Sweeps along x, and tries each cluster only against those before it that reach as far. `merged_into` leads
 * from each source to another of its cluster, and ends at the `first`. */
static void clusters_merge(cluster_array *clusters, uint32_t *merged_into)
{
    qsort(clusters->items, clusters->count, sizeof *clusters->items, cluster_compare);
    index_array open = {0};
    size_t count = 0;
    for (size_t i = 0; i < clusters->count; i++) {
        source_cluster next = clusters->items[i];
        bool is_merged = false;
        for (size_t at = open.count; at-- > 0 && !is_merged;) {
            source_cluster *kept = &clusters->items[open.items[at]];
            if (kept->bounds.centre.x + cluster_reach(kept) < cluster_start(&next))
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

/* Returns a cluster for each new source, but marks those that cannot matter. */
static cluster_array fresh_sources_sift(const source_list *sources, float density)
{
    cluster_array fresh = {0};
    for (size_t i = 0; i < sources->count; i++) {
        if (sources->items[i]->cluster != NONE)
            continue;
        source_cluster alone = cluster_of(&sources->items[i]->found);
        if (source_may_matter(&alone, density))
            ARRAY_PUSH(fresh, alone);
        else
            sources->items[i]->cluster = SIFTED_OUT;
    }
    return fresh;
}

/* Removes the clusters that must be merged again, and leaves their sources in none. */
static void clusters_dissolve(cluster_array *clusters, const source_list *sources, const cluster_array *fresh)
{
    uint32_t *members = NEW(uint32_t, clusters->count), *places = NEW(uint32_t, clusters->count), count = 0;
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i]->cluster < SIFTED_OUT)
            members[sources->items[i]->cluster]++;
    for (size_t i = 0; i < clusters->count; i++) {
        bool stays = members[i] == clusters->items[i].count;
        for (size_t other = 0; other < fresh->count && stays; other++)
            stays = !may_merge(&clusters->items[i], &fresh->items[other]);
        places[i] = stays ? count : NONE;
        if (stays)
            clusters->items[count++] = clusters->items[i];
    }
    clusters->count = count;
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i]->cluster < SIFTED_OUT)
            sources->items[i]->cluster = places[sources->items[i]->cluster];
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
    ARRAY_RESERVE(sources, 1);
    for (size_t group = 0; group < search->groups.count; group++) {
        searched_group *searched = search->groups.items[group];
        for (size_t i = 0; searched && i < searched->known.count; i++)
            ARRAY_PUSH(sources, &searched->known.items[i]);
    }
    cluster_array fresh = fresh_sources_sift(&sources, search->scene->layout->density);
    clusters_dissolve(clusters, &sources, &fresh);
    clusters_add(clusters, &sources);
    ARRAY_FREE(fresh);
    free((void *)sources.items);
}
