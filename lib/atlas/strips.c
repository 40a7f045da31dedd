/* A chart that fills little of its bounds is taken apart into triangles, which are joined again, across the
 * longest seams first, wherever the bounds of two parts together waste less than a seam between them costs.
 * The slivers of a moulding thus join side by side, and then end to end for as long as it runs straight. */
#include "atlas/strips.h"

#include "base/parallel.h"

#include <string.h>

/* A seam costs as many texels as this times the square of its length, so that only limbs that are a few times
 * longer than they are wide come off. */
#define SEAM_COST 6.0
/* In texels: a longer seam might show, and is never opened. */
#define LONGEST_SEAM 16.0
/* In texels: linked edges that lie further apart in the chart are the flanks of a slit. */
#define JOINED_DISTANCE 0.05
/* A chart stays whole if its triangles fill this share of its bounds. */
#define GOOD_FILL 0.75

enum {
    /* Texels. A chart whose bounds are smaller, with their gap, is too small to gain from a cut. */
    SMALLEST_BOUNDS = 64,
    /* Cutting this many triangles repays handing them to another thread. */
    CUTS_PER_TASK = 512,
};

/* Between two triangles, or the two parts that they stand for, by their places in the chart. */
typedef struct seam {
    uint32_t first, second;
    float length;
} seam;

typedef struct part {
    uint32_t parent; /* itself, for the triangle that stands for its part; the rest is of that part */
    uint32_t first_corner, corner_count; /* its convex hull, in the cutter's `corners` */
    double texels;                       /* of its bounds, with the gap */
    flat_point axis;                     /* along which those lie */
} part;

typedef struct cutter {
    const surface *shape;
    chart_set *set;
    double gap, longest;
    uint32_t *places;   /* by triangle: its place in its chart */
    chart_array charts; /* the result */

    /* Of the chart that is being cut. */
    ARRAY(part) parts;
    ARRAY(seam) seams;
    flat_point_array corners, points;
} cutter;

static uint32_t cutter_root(cutter *cut, uint32_t place)
{
    part *parts = cut->parts.items;
    while (parts[place].parent != place)
        place = parts[place].parent = parts[parts[place].parent].parent;
    return place;
}

/* The part whose hull is that of the cutter's `points`. The hull goes to the end of its `corners`. */
static part cutter_enclose(cutter *cut, uint32_t place)
{
    size_t first = cut->corners.count;
    ARRAY_RESERVE(cut->corners, first + 2 * cut->points.count);
    flat_point *hull = cut->corners.items + first;
    size_t count = flat_hull(cut->points.items, cut->points.count, hull);
    cut->corners.count += count;
    flat_point axis = flat_tightest_axis(hull, count, cut->longest);
    flat_bounds bounds = flat_bounds_along(hull, count, axis);
    double texels =
        (MAX(flat_span_length(bounds.x), 1) + cut->gap) * (MAX(flat_span_length(bounds.y), 1) + cut->gap);
    return (part){place, (uint32_t)first, (uint32_t)count, texels, axis};
}

static void cutter_add_points(cutter *cut, const flat_point *points, size_t count)
{
    ARRAY_RESERVE(cut->points, cut->points.count + count);
    memcpy(cut->points.items + cut->points.count, points, count * sizeof *points);
    cut->points.count += count;
}

static double seam_cost(double length)
{
    return length > LONGEST_SEAM ? INFINITY : SEAM_COST * length * length;
}

/* Returns whether it has joined the parts on both sides. */
static bool cutter_try_joining(cutter *cut, seam between)
{
    uint32_t first = cutter_root(cut, between.first), second = cutter_root(cut, between.second);
    if (first == second)
        return false;
    part *a = &cut->parts.items[MIN(first, second)], *b = &cut->parts.items[MAX(first, second)];
    cut->points.count = 0;
    cutter_add_points(cut, cut->corners.items + a->first_corner, a->corner_count);
    cutter_add_points(cut, cut->corners.items + b->first_corner, b->corner_count);
    part both = cutter_enclose(cut, a->parent);
    if (both.texels > a->texels + b->texels + seam_cost(between.length)) {
        cut->corners.count = both.first_corner;
        return false;
    }
    *a = both;
    b->parent = both.parent;
    return true;
}

/* The length over which two linked edges of one chart lie on each other. */
static double edges_joined_length(const chart_set *set, uint32_t edge, uint32_t other)
{
    flat_point start = chart_corner(set, edge), end = chart_corner(set, corner_next(edge));
    double length = flat_distance(start, end);
    flat_point axis = flat_scale(flat_subtract(end, start), 1 / length);
    flat_point from = flat_along(flat_subtract(chart_corner(set, corner_next(other)), start), axis);
    flat_point to = flat_along(flat_subtract(chart_corner(set, other), start), axis);
    return MAX(fabs(from.y), fabs(to.y)) <= JOINED_DISTANCE ? MIN(to.x, length) - MAX(from.x, 0) : 0;
}

static void cutter_list_seams(cutter *cut, uint32_t triangle)
{
    const surface *shape = cut->shape;
    for (uint32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++)
        for (uint32_t link = shape->first_links[edge]; link < shape->first_links[edge + 1]; link++) {
            uint32_t other = shape->links[link];
            if (other < edge || cut->set->owners[other / 3] != cut->set->owners[triangle])
                continue;
            float length = (float)edges_joined_length(cut->set, edge, other);
            if (length > 0)
                ARRAY_PUSH(cut->seams, (seam){cut->places[triangle], cut->places[other / 3], length});
        }
}

static int seam_compare_parts(const void *a, const void *b)
{
    const seam *one = a, *other = b;
    if (one->first != other->first)
        return one->first < other->first ? -1 : 1;
    if (one->second != other->second)
        return one->second < other->second ? -1 : 1;
    return (one->length > other->length) - (one->length < other->length);
}

static int seam_compare_lengths(const void *a, const void *b)
{
    const seam *one = a, *other = b;
    return one->length != other->length ? (one->length > other->length ? -1 : 1) : seam_compare_parts(a, b);
}

/* Leaves one seam, of their whole length, between any two parts that touch. */
static void cutter_sum_seams(cutter *cut)
{
    seam *seams = cut->seams.items;
    size_t open = 0;
    for (size_t i = 0; i < cut->seams.count; i++) {
        uint32_t first = cutter_root(cut, seams[i].first), second = cutter_root(cut, seams[i].second);
        if (first != second)
            seams[open++] = (seam){MIN(first, second), MAX(first, second), seams[i].length};
    }
    qsort(seams, open, sizeof *seams, seam_compare_parts);
    size_t count = 0;
    for (size_t i = 0; i < open; i++)
        if (count > 0 && seams[count - 1].first == seams[i].first &&
            seams[count - 1].second == seams[i].second)
            seams[count - 1].length += seams[i].length;
        else
            seams[count++] = seams[i];
    cut->seams.count = count;
}

static void cutter_join_parts(cutter *cut)
{
    for (bool has_joined = true; has_joined && cut->seams.count > 0; cutter_sum_seams(cut)) {
        has_joined = false;
        qsort(cut->seams.items, cut->seams.count, sizeof *cut->seams.items, seam_compare_lengths);
        for (size_t i = 0; i < cut->seams.count; i++)
            has_joined |= cutter_try_joining(cut, cut->seams.items[i]);
    }
}

/* Whether a chart with these bounds, in any frame, has nothing to gain from a cut. */
static bool bounds_are_good(const cutter *cut, flat_bounds bounds, double area)
{
    double width = flat_span_length(bounds.x), height = flat_span_length(bounds.y);
    return (width + cut->gap) * (height + cut->gap) < SMALLEST_BOUNDS || MIN(width, height) <= 1 ||
           area >= GOOD_FILL * width * height;
}

/* Measures the whole of a chart, unless it is good as it is. */
static bool cutter_finds_sprawling(cutter *cut, chart whole, part *all)
{
    const chart_set *set = cut->set;
    const uint32_t *triangles = set->triangles.items + whole.first;
    flat_bounds bounds = flat_bounds_empty();
    double area = 0;
    for (uint32_t i = 0; i < whole.count; i++) {
        bounds = flat_bounds_with(bounds, &set->flats[triangles[i]]);
        area += flat_area(&set->flats[triangles[i]]);
    }
    if (bounds_are_good(cut, bounds, area))
        return false;
    cut->points.count = cut->corners.count = 0;
    for (uint32_t i = 0; i < whole.count; i++)
        for (uint32_t edge = 3 * triangles[i]; edge < 3 * triangles[i] + 3; edge++)
            if (!chart_edge_is_inner(cut->shape, set, edge))
                ARRAY_PUSH(cut->points, chart_corner(set, edge));
    *all = cutter_enclose(cut, 0);
    return !bounds_are_good(cut, flat_bounds_along(cut->corners.items, all->corner_count, all->axis), area);
}

/* Finds the parts of a chart, and returns whether they are better than the whole. */
static bool cutter_find_parts(cutter *cut, chart whole)
{
    part all;
    if (!cutter_finds_sprawling(cut, whole, &all))
        return false;
    const uint32_t *triangles = cut->set->triangles.items + whole.first;
    cut->parts.count = cut->seams.count = 0;
    for (uint32_t i = 0; i < whole.count; i++)
        cut->places[triangles[i]] = i;
    for (uint32_t i = 0; i < whole.count; i++) {
        cut->points.count = 0;
        cutter_add_points(cut, cut->set->flats[triangles[i]].corner, 3);
        ARRAY_PUSH(cut->parts, cutter_enclose(cut, i));
        cutter_list_seams(cut, triangles[i]);
    }
    cutter_join_parts(cut);
    double cost = 0;
    for (uint32_t i = 0; i < whole.count; i++)
        cost += cut->parts.items[i].parent == i ? cut->parts.items[i].texels : 0;
    for (size_t i = 0; i < cut->seams.count; i++)
        cost += seam_cost(cut->seams.items[i].length);
    return cost < all.texels;
}

/* Sorts the chart's triangles by part, and makes a chart of each. */
static void cutter_add_parts(cutter *cut, chart whole)
{
    uint32_t *triangles = cut->set->triangles.items + whole.first;
    uint32_t *unsorted = memory_copy(triangles, whole.count * sizeof *triangles);
    uint32_t *next =
        NEW(uint32_t, whole.count); /* by part: its size, and then where its next triangle goes */
    for (uint32_t i = 0; i < whole.count; i++)
        next[cutter_root(cut, i)]++;
    for (uint32_t i = 0, first = 0; i < whole.count; i++) {
        uint32_t count = next[i];
        if (count > 0)
            ARRAY_PUSH(cut->charts, (chart){.first = whole.first + first, .count = count});
        next[i] = first;
        first += count;
    }
    for (uint32_t i = 0; i < whole.count; i++)
        triangles[next[cutter_root(cut, i)]++] = unsorted[i];
    free(next);
    free(unsorted);
}

typedef struct cutting {
    cutter common;
    index_array starts;   /* by task, and one more: its first chart */
    chart_array *results; /* by task */
} cutting;

/* The largest charts come first, so tasks go by triangles and not by charts. */
static index_array tasks_plan(const chart_set *set)
{
    index_array starts = {0};
    for (uint32_t i = 0; i < set->charts.count; i++)
        if (i == 0 || set->charts.items[i].first - set->charts.items[starts.items[starts.count - 1]].first >=
                          CUTS_PER_TASK)
            ARRAY_PUSH(starts, i);
    ARRAY_PUSH(starts, (uint32_t)set->charts.count);
    return starts;
}

static void charts_cut(void *context, size_t task)
{
    const cutting *work = context;
    cutter cut = work->common;
    for (size_t i = work->starts.items[task]; i < work->starts.items[task + 1]; i++) {
        chart whole = cut.set->charts.items[i];
        if (whole.count > 2 && cutter_find_parts(&cut, whole))
            cutter_add_parts(&cut, whole);
        else
            ARRAY_PUSH(cut.charts, whole);
    }
    work->results[task] = cut.charts;
    ARRAY_FREE(cut.parts);
    ARRAY_FREE(cut.seams);
    ARRAY_FREE(cut.corners);
    ARRAY_FREE(cut.points);
}

void strips_cut(const surface *shape, chart_set *set, uint32_t gap, double longest)
{
    cutting work = {{shape, set, gap, longest, .places = NEW(uint32_t, shape->triangle_count)},
                    .starts = tasks_plan(set)};
    size_t task_count = work.starts.count - 1;
    work.results = NEW(chart_array, task_count);
    parallel_run_if(task_count > 1, task_count, charts_cut, &work);
    set->charts.count = 0;
    for (size_t task = 0; task < task_count; task++) {
        ARRAY_APPEND(set->charts, work.results[task]);
        ARRAY_FREE(work.results[task]);
    }
    for (uint32_t i = 0; i < set->charts.count; i++)
        for (uint32_t j = 0; j < set->charts.items[i].count; j++)
            set->owners[set->triangles.items[set->charts.items[i].first + j]] = i;
    ARRAY_FREE(work.starts);
    free(work.results);
    free(work.common.places);
}
