/* A chart grows from its largest triangle, one neighbour at a time, taking the least bent path first so that
 * flat regions stay whole. A neighbour is unfolded about the shared edge. If the chart has its third corner
 * already, it is stretched to meet it, or else gets a corner of its own and leaves a slit. */
#include "atlas/charts.h"

#include "atlas/bends.h"
#include "atlas/box_set.h"
#include "atlas/chart_clearance.h"
#include "atlas/front.h"
#include "atlas/sheets.h"
#include "atlas/unfold.h"
#include "base/parallel.h"

#include <limits.h>
#include <string.h>

/* A chart gets no new corners beyond an edge whose length is off by this share. */
#define GROWTH_STRAIN 0.15
/* The share by which a triangle may be stretched or squeezed in any direction. */
#define MOST_STRAIN 0.5
/* Both limits are up to SLACK times looser in a chart of about SMALL_AREA texels or less, and the second in a
 * triangle of about SLIVER_WIDTH texels or less. There, distortion costs less than another chart would. */
#define SLACK 6.0
#define SMALL_AREA 16.0
#define SLIVER_WIDTH 0.1
/* A slit opens only if the corner that it doubles is this many of the triangle's heights away, and this many
 * texels. The flanks of a narrower one share texels, so the step between them could not be stitched. */
#define SLIT_MISS 0.75
#define SLIT_WIDTH 8.0
/* A path's cost for each texel of its length, where a radian of bending costs 1. */
#define DISTANCE_COST 0.01F
/* Faces 60 degrees apart are not joined through a bevel narrower than a texel. */
#define BEVEL_COSINE 0.5F

enum {
    /* A chart's clearance is checked at this many triangles and at each doubling, so that one that will be
     * cut back does not first grow over the whole mesh. */
    FIRST_CHECK = 256,
    /* Each task has a table of all the surface's points, so there are no more than about this many. */
    MOST_TASKS = 48,
};

typedef struct chart_vertex {
    flat_point place;
    uint32_t point;
    uint32_t next; /* the previous vertex of this chart at the same point, or SURFACE_NONE */
} chart_vertex;

/* What a triangle inherits along the path by which it was reached. */
typedef struct lineage {
    float strain;
    uint32_t wide; /* the last triangle wider than a texel, or SURFACE_NONE */
    float narrows; /* texels crossed since */
} lineage;

typedef struct grower {
    const surface *shape;
    chart_set *set;
    double longest;
    float *bends;          /* by triangle, from bends_measure() */
    lineage *lineages;     /* by triangle */
    uint32_t *vertices_at; /* by point: the chart's newest vertex there, or SURFACE_NONE */

    /* Of the chart that is growing. */
    const surface_face *seed;
    ARRAY(chart_vertex) vertices;
    front steps;
    box_set boxes;
    index_array near;
    flat_bounds bounds;
    double area;
} grower;

static bool grower_owns(const grower *growth, uint32_t edge)
{
    return edge != SURFACE_NONE && growth->set->owners[edge / 3] == growth->set->charts.count;
}

static bool grower_may_take(const grower *growth, uint32_t edge)
{
    if (edge == SURFACE_NONE || growth->set->owners[edge / 3] != SURFACE_NONE)
        return false;
    const surface_face *face = &growth->shape->faces[edge / 3];
    return face->scale == growth->seed->scale && face->is_lit == growth->seed->is_lit;
}

/* The chart's vertex at a corner's point that is nearest to `place`, or NULL. */
static const chart_vertex *grower_vertex_near(const grower *growth, uint32_t corner, flat_point place)
{
    const chart_vertex *nearest = NULL;
    for (uint32_t at = growth->vertices_at[growth->shape->points[corner]]; at != SURFACE_NONE;) {
        const chart_vertex *vertex = &growth->vertices.items[at];
        if (!nearest || flat_distance(vertex->place, place) < flat_distance(nearest->place, place))
            nearest = vertex;
        at = vertex->next;
    }
    return nearest;
}

static void grower_add_vertex(grower *growth, uint32_t corner, flat_point place)
{
    const chart_vertex *known = grower_vertex_near(growth, corner, place);
    if (known && flat_distance(known->place, place) == 0)
        return;
    uint32_t point = growth->shape->points[corner];
    ARRAY_PUSH(growth->vertices, (chart_vertex){place, point, growth->vertices_at[point]});
    growth->vertices_at[point] = (uint32_t)growth->vertices.count - 1;
}

static float step_cost(const surface *shape, uint32_t from, uint32_t to)
{
    float bend = vec3_length(vec3_subtract(shape->faces[from / 3].normal, shape->faces[to / 3].normal));
    vec3 between =
        vec3_subtract(shape->positions[corner_previous(from)], shape->positions[corner_previous(to)]);
    return bend + DISTANCE_COST * vec3_length(between);
}

static void grower_take(grower *growth, front_step step, const flat_triangle *flat)
{
    const surface *shape = growth->shape;
    chart_set *set = growth->set;
    uint32_t triangle = step.to / 3;
    set->owners[triangle] = (uint32_t)set->charts.count;
    ARRAY_PUSH(set->triangles, triangle);
    box_set_add(&growth->boxes, flat_box(flat), triangle);
    growth->bounds = flat_bounds_with(growth->bounds, flat);
    growth->area += shape->faces[triangle].area;
    for (uint32_t i = 0, edge = step.to; i < 3; i++, edge = corner_next(edge)) {
        set->flats[triangle].corner[edge % 3] = flat->corner[i];
        grower_add_vertex(growth, edge, flat->corner[i]);
        for (uint32_t link = shape->first_links[edge]; link < shape->first_links[edge + 1]; link++) {
            uint32_t to = shape->links[link];
            if (grower_may_take(growth, to))
                front_push(&growth->steps, (front_step){step.cost + step_cost(shape, edge, to), edge, to});
        }
    }
}

static bool grower_has_room(grower *growth, const flat_triangle *flat)
{
    if (flat_bounds_longer_side(flat_bounds_with(growth->bounds, flat)) > growth->longest)
        return false;
    box_set_find(&growth->boxes, flat_box(flat), &growth->near);
    for (size_t i = 0; i < growth->near.count; i++)
        if (flat_overlap(flat, &growth->set->flats[growth->near.items[i]], growth->shape->tolerance))
            return false;
    return true;
}

/* Where a corner that lies on the line of one of the chart's edges belongs. */
static flat_point grower_place_on_edge(const grower *growth, uint32_t edge, uint32_t corner)
{
    const surface *shape = growth->shape;
    flat_point start = chart_corner(growth->set, edge);
    flat_point end = chart_corner(growth->set, corner_next(edge));
    if (shape->points[corner] == shape->points[edge])
        return start;
    if (shape->points[corner] == shape->points[corner_next(edge)])
        return end;
    vec3 along = surface_edge(shape, edge);
    vec3 offset = vec3_subtract(shape->positions[corner], shape->positions[edge]);
    flat_point place = flat_mix(start, end, (double)vec3_dot(offset, along) / vec3_dot(along, along));
    const chart_vertex *known = grower_vertex_near(growth, corner, place);
    return known && flat_distance(known->place, place) <= shape->tolerance ? known->place : place;
}

/* A new corner is a compromise between all the triangles around it that stand on the chart's outline, side by
 * side with the one on `base`. That spreads the surface's curvature over them. */
static flat_point grower_compromise(const grower *growth, uint32_t base, const flat_triangle *truth,
                                    const flat_triangle *flat)
{
    const surface *shape = growth->shape;
    double total = 1 / (truth->corner[2].y * truth->corner[2].y);
    flat_point sum = flat_scale(flat->corner[2], total);
    for (int side = 0; side < 2; side++) {
        flat_point joint = flat->corner[side];
        for (uint32_t edge = base;;) {
            uint32_t spoke = surface_twin(shape, side ? corner_next(edge) : corner_previous(edge));
            if (!grower_may_take(growth, spoke) || spoke / 3 == base / 3)
                break;
            edge = side ? corner_next(spoke) : corner_previous(spoke);
            uint32_t inner = surface_twin(shape, edge);
            if (!grower_owns(growth, inner))
                break;
            flat_point ends[2] = {chart_corner(growth->set, corner_next(inner)),
                                  chart_corner(growth->set, inner)};
            if (flat_distance(ends[!side], joint) > 0)
                break;
            joint = ends[side];
            flat_triangle neighbour = bends_unfold(shape, growth->bends, edge);
            double weight = 1 / (neighbour.corner[2].y * neighbour.corner[2].y);
            sum = flat_add(sum, flat_scale(unfold_apex(&neighbour, ends[0], ends[1]), weight));
            total += weight;
        }
    }
    return flat_scale(sum, 1 / total);
}

static double grower_slack(const grower *growth)
{
    return 1 + SLACK * SMALL_AREA / (SMALL_AREA + growth->area);
}

static bool grower_try(grower *growth, front_step step, const flat_triangle *truth, flat_triangle flat,
                       flat_point apex)
{
    flat.corner[2] = apex;
    double slack = grower_slack(growth);
    slack += SLACK * SLIVER_WIDTH / (SLIVER_WIDTH + growth->shape->faces[step.to / 3].width);
    if (!(unfold_distortion(truth, &flat) <= 1 + MOST_STRAIN * slack) || !grower_has_room(growth, &flat))
        return false;
    grower_take(growth, step, &flat);
    return true;
}

/* False if the step ends a bevel so narrow that it is a hard edge to the texels on either side. */
static bool grower_inherit(grower *growth, front_step step, double stretch)
{
    const surface *shape = growth->shape;
    const surface_face *face = &shape->faces[step.to / 3];
    lineage heir = growth->lineages[step.from / 3];
    heir.strain = (float)MAX(heir.strain, MAX(stretch, 1 / stretch) - 1);
    if (face->width >= 1) {
        if (heir.wide != SURFACE_NONE && heir.narrows < 1 &&
            vec3_dot(face->normal, shape->faces[heir.wide].normal) < BEVEL_COSINE)
            return false;
        heir.wide = step.to / 3;
        heir.narrows = 0;
    } else {
        heir.narrows += face->width / 2;
    }
    growth->lineages[step.to / 3] = heir;
    return true;
}

static void grower_step(grower *growth, front_step step)
{
    flat_triangle truth = bends_unfold(growth->shape, growth->bends, step.to);
    flat_triangle flat = {{grower_place_on_edge(growth, step.from, step.to),
                           grower_place_on_edge(growth, step.from, corner_next(step.to))}};
    double stretch = flat_distance(flat.corner[0], flat.corner[1]) / truth.corner[1].x;
    if (!(stretch > 0) || !grower_inherit(growth, step, stretch))
        return;
    flat_point ideal = flat.corner[2] = unfold_apex(&truth, flat.corner[0], flat.corner[1]);
    const chart_vertex *known = grower_vertex_near(growth, corner_previous(step.to), ideal);
    if (known) {
        flat_point place = known->place;
        if (grower_try(growth, step, &truth, flat, place) ||
            flat_distance(place, ideal) < MAX(SLIT_MISS * truth.corner[2].y, SLIT_WIDTH))
            return;
    }
    if (growth->lineages[step.to / 3].strain > GROWTH_STRAIN * grower_slack(growth))
        return;
    flat_point shared = grower_compromise(growth, step.to, &truth, &flat);
    if (!grower_try(growth, step, &truth, flat, shared))
        grower_try(growth, step, &truth, flat, ideal);
}

/* Gives back the triangles that came too near an earlier part of the chart, and all that were taken later. */
static void grower_finish(grower *growth, uint32_t first)
{
    chart_set *set = growth->set;
    chart grown = {.first = first, .count = (uint32_t)set->triangles.count - first};
    for (uint32_t clear; (clear = chart_clear_count(growth->shape, set, grown)) < grown.count;)
        while (grown.count > clear)
            set->owners[set->triangles.items[first + --grown.count]] = SURFACE_NONE;
    set->triangles.count = first + grown.count;
    ARRAY_PUSH(set->charts, grown);
    for (size_t i = 0; i < growth->vertices.count; i++)
        growth->vertices_at[growth->vertices.items[i].point] = SURFACE_NONE;
    growth->vertices.count = 0;
    box_set_clear(&growth->boxes);
}

static void grower_grow(grower *growth, uint32_t seed)
{
    uint32_t first = (uint32_t)growth->set->triangles.count;
    growth->seed = &growth->shape->faces[seed];
    growth->bounds = flat_bounds_empty();
    growth->area = 0;
    growth->lineages[seed] = (lineage){.wide = growth->seed->width >= 1 ? seed : SURFACE_NONE};
    flat_triangle flat = unfold_seed(bends_unfold(growth->shape, growth->bends, 3 * seed));
    grower_take(growth, (front_step){.to = 3 * seed}, &flat);
    for (uint32_t next_check = FIRST_CHECK; growth->steps.count > 0;) {
        front_step step = front_pop(&growth->steps);
        if (grower_may_take(growth, step.to))
            grower_step(growth, step);
        chart grown = {.first = first, .count = (uint32_t)growth->set->triangles.count - first};
        if (grown.count < next_check)
            continue;
        next_check *= 2;
        if (chart_clear_count(growth->shape, growth->set, grown) < grown.count)
            growth->steps.count = 0;
    }
    grower_finish(growth, first);
}

static uint32_t *indices_unset(size_t count)
{
    uint32_t *indices = NEW(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        indices[i] = SURFACE_NONE;
    return indices;
}

/* Its key falls as its area grows, since positive floats sort as their bits do. */
typedef struct keyed_triangle {
    uint32_t key, index;
} keyed_triangle;

/* The largest first, by a radix sort. */
static uint32_t *triangles_by_area(const surface *shape)
{
    uint32_t count = shape->triangle_count;
    keyed_triangle *order = NEW(keyed_triangle, count), *sorted = NEW(keyed_triangle, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &shape->faces[i].area, sizeof bits);
        order[i] = (keyed_triangle){~bits, i};
    }
    for (int shift = 0; shift < (int)sizeof(float) * CHAR_BIT; shift += CHAR_BIT) {
        uint32_t next[UINT8_MAX + 2] = {0};
        for (uint32_t i = 0; i < count; i++)
            next[(uint8_t)(order[i].key >> shift) + 1]++;
        for (size_t digit = 1; digit < COUNT_OF(next); digit++)
            next[digit] += next[digit - 1];
        for (uint32_t i = 0; i < count; i++)
            sorted[next[(uint8_t)(order[i].key >> shift)]++] = order[i];
        keyed_triangle *spare = order;
        order = sorted;
        sorted = spare;
    }
    free(sorted);
    uint32_t *indices = NEW(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        indices[i] = order[i].index;
    free(order);
    return indices;
}

/* Some islands of the surface, which no link leaves. Their charts grow without regard to any others. */
typedef struct island_group {
    index_array seeds; /* all their triangles, the largest first */
    chart_set set;     /* it shares `owners` and `flats` with the other groups */
    size_t merged;     /* how many of its charts the surface's set has */
} island_group;

typedef struct growing {
    grower common;
    uint32_t *seeds;       /* all triangles, the largest first */
    uint32_t *memberships; /* by triangle: its group */
    ARRAY(island_group) groups;
} growing;

/* Returns the group of each triangle. An island that is worth a task has a group to itself, and these come
 * first, so that they are started first. */
static uint32_t *islands_group(const surface *shape, uint32_t *group_count)
{
    uint32_t count = shape->triangle_count, share = MAX(TRIANGLES_PER_TASK, count / MOST_TASKS);
    *group_count = 1;
    if (count <= share)
        return NEW(uint32_t, count);
    uint32_t *islands = forest_create(count), *sizes = NEW(uint32_t, count), *groups = NEW(uint32_t, count);
    for (uint32_t edge = 0; edge < 3 * count; edge++)
        for (uint32_t link = shape->first_links[edge]; link < shape->first_links[edge + 1]; link++)
            if (shape->links[link] < edge)
                forest_join(islands, edge / 3, shape->links[link] / 3);
    for (uint32_t i = 0; i < count; i++)
        sizes[islands[i] = forest_root(islands, i)]++;
    uint32_t large_count = 0, small_triangles = 0;
    for (uint32_t i = 0; i < count; i++)
        if (sizes[i] >= share)
            groups[i] = large_count++;
    for (uint32_t i = 0; i < count; i++) {
        if (sizes[i] >= share)
            continue;
        groups[i] = sizes[i] ? large_count + small_triangles / share : groups[islands[i]];
        small_triangles += sizes[i];
    }
    *group_count = large_count + small_triangles / share + 1;
    free(sizes);
    free(islands);
    return groups;
}

static void group_grow(void *context, size_t index)
{
    const growing *work = context;
    island_group *group = &work->groups.items[index];
    grower growth = work->common;
    chart_set set = *growth.set;
    growth.set = &set;
    growth.vertices_at = indices_unset(growth.shape->point_count);
    for (size_t i = 0; i < group->seeds.count; i++)
        if (set.owners[group->seeds.items[i]] == SURFACE_NONE)
            grower_grow(&growth, group->seeds.items[i]);
    group->set = set;

    free(growth.vertices_at);
    ARRAY_FREE(growth.vertices);
    ARRAY_FREE(growth.steps);
    ARRAY_FREE(growth.near);
    box_set_free(&growth.boxes);
}

/* Moves a group's next chart to the surface's set, if it grew from this triangle. */
static void group_merge_chart(island_group *group, uint32_t seed, chart_set *set)
{
    if (group->merged == group->set.charts.count)
        return;
    chart next = group->set.charts.items[group->merged];
    const uint32_t *triangles = group->set.triangles.items + next.first;
    if (triangles[0] != seed)
        return;
    next.first = (uint32_t)set->triangles.count;
    for (uint32_t i = 0; i < next.count; i++) {
        set->owners[triangles[i]] = (uint32_t)set->charts.count;
        ARRAY_PUSH(set->triangles, triangles[i]);
    }
    ARRAY_PUSH(set->charts, next);
    group->merged++;
}

enum {
    PREPARE_GROUPS,
    PREPARE_SEEDS,
    PREPARE_BENDS,
    PREPARE_COUNT
};

static void growing_prepare(void *context, size_t step)
{
    growing *work = context;
    const surface *shape = work->common.shape;
    if (step == PREPARE_GROUPS) {
        uint32_t group_count;
        work->memberships = islands_group(shape, &group_count);
        ARRAY_RESIZE(work->groups, group_count);
    } else if (step == PREPARE_SEEDS) {
        work->seeds = triangles_by_area(shape);
    } else {
        work->common.bends = bends_measure(shape);
        work->common.set->owners = indices_unset(shape->triangle_count);
    }
}

chart_set charts_grow(const surface *shape, double longest)
{
    chart_set set = {.flats = NEW(flat_triangle, shape->triangle_count)};
    growing work = {.common = {shape, &set, longest, .lineages = NEW(lineage, shape->triangle_count)}};
    parallel_run_if(shape->triangle_count > TRIANGLES_PER_TASK, PREPARE_COUNT, growing_prepare, &work);
    uint32_t *seeds = work.seeds, *groups = work.memberships, seed_count = shape->triangle_count;
    size_t group_count = work.groups.count;
    while (seed_count > 0 && !(shape->faces[seeds[seed_count - 1]].area > 0))
        seed_count--;
    for (size_t i = 0; i < seed_count; i++)
        ARRAY_PUSH(work.groups.items[groups[seeds[i]]].seeds, seeds[i]);
    parallel_run_if(group_count > 1, group_count, group_grow, &work);
    for (size_t i = 0; i < seed_count; i++)
        group_merge_chart(&work.groups.items[groups[seeds[i]]], seeds[i], &set);

    for (island_group *group = work.groups.items; group < work.groups.items + group_count; group++) {
        ARRAY_FREE(group->seeds);
        ARRAY_FREE(group->set.charts);
        ARRAY_FREE(group->set.triangles);
    }
    ARRAY_FREE(work.groups);
    free(work.common.bends);
    free(work.common.lineages);
    free(seeds);
    free(groups);
    return set;
}

void charts_free(chart_set *set)
{
    ARRAY_FREE(set->charts);
    ARRAY_FREE(set->triangles);
    free(set->owners);
    free(set->flats);
}
