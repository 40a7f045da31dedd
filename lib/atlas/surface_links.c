/* Decides which edges a chart may cross: those where the surface goes on and its shading does not jump. */
#include "atlas/surface.h"

#include "atlas/box_set.h"
#include "base/parallel.h"

/* Cosines of the largest jump in shading normal that is no hard edge: 10 degrees, or 30 between facets too
 * narrow for the texels to tell apart. */
#define SMOOTH_COSINE 0.9848F
#define NARROW_SMOOTH_COSINE 0.866F
/* A fold of over 75 degrees hides one side from the other, whatever the normals pretend. */
#define FOLD_COSINE 0.2588F
/* Radians within which two faces on an edge are the front and back of one sheet. */
#define SAME_SHEET_ANGLE 1e-3F

enum {
    MOST_FACES_ON_EDGE = 32
};

typedef struct edge_pair {
    uint32_t from, to;
} edge_pair;

typedef ARRAY(edge_pair) pair_array;

/* Turns counts into running sums, and returns the last. */
static uint32_t counts_accumulate(uint32_t *counts, size_t length)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < length; i++)
        counts[i] = sum += counts[i];
    return sum;
}

static bool edges_are_smooth(const surface *shape, uint32_t edge, uint32_t other)
{
    const surface_face *face = &shape->faces[edge / 3];
    const surface_face *other_face = &shape->faces[other / 3];
    float least = MAX(face->width, other_face->width) < 1 ? NARROW_SMOOTH_COSINE : SMOOTH_COSINE;
    return vec3_dot(face->normal, other_face->normal) >= FOLD_COSINE &&
           vec3_dot(surface_normal(shape, edge), surface_normal(shape, corner_next(other))) >= least &&
           vec3_dot(surface_normal(shape, corner_next(edge)), surface_normal(shape, other)) >= least;
}

/* The angle about an edge from its face's front to the face of `other`, which lies on the same line. */
static float edge_angle_to(const surface *shape, uint32_t edge, uint32_t other)
{
    vec3 normal = shape->faces[edge / 3].normal;
    vec3 inward = vec3_cross(normal, vec3_normalize(surface_edge(shape, edge)));
    vec3 across = vec3_cross(shape->faces[other / 3].normal, vec3_normalize(surface_edge(shape, other)));
    float angle = atan2f(vec3_dot(across, normal), vec3_dot(across, inward));
    /* Of a sheet's two sides, the one that faces this way is met first. */
    if (vec3_dot(surface_edge(shape, edge), surface_edge(shape, other)) > 0)
        angle += SAME_SHEET_ANGLE / 2;
    return angle < SAME_SHEET_ANGLE ? angle + 2 * PI : angle;
}

/* Of the other edges in the same place, the one that light meets first on its way round. A floor is thus not
 * linked under a wall that stands on one of its edges. */
static uint32_t edge_partner(const surface *shape, uint32_t edge, const edge_pair *fellows, size_t count)
{
    if (count == 2)
        return fellows[fellows[0].to == edge].to;
    uint32_t partner = SURFACE_NONE;
    float least = INFINITY;
    for (size_t i = 0; i < count && count <= MOST_FACES_ON_EDGE; i++) {
        float angle = fellows[i].to == edge ? INFINITY : edge_angle_to(shape, edge, fellows[i].to);
        if (angle < least) {
            least = angle;
            partner = fellows[i].to;
        }
    }
    return partner;
}

static void link_if_smooth(const surface *shape, uint32_t edge, uint32_t other, pair_array *links)
{
    if (edges_are_smooth(shape, edge, other))
        ARRAY_PUSH(*links, (edge_pair){edge, other});
}

/* Links edges that have the same two ends, and lists as open those that face no other. */
static void link_fellows(const surface *shape, const edge_pair *fellows, size_t count, pair_array *links,
                         index_array *open)
{
    for (size_t i = 0; i < count && count <= MOST_FACES_ON_EDGE; i++) {
        uint32_t edge = fellows[i].to;
        uint32_t other = edge_partner(shape, edge, fellows, count);
        if (other == SURFACE_NONE)
            ARRAY_PUSH(*open, edge);
        else if (edge < other && shape->points[edge] != shape->points[other] &&
                 edge_partner(shape, other, fellows, count) == edge)
            link_if_smooth(shape, edge, other, links);
    }
}

static int pair_compare(const void *a, const void *b)
{
    const edge_pair *first = a;
    const edge_pair *second = b;
    if (first->from != second->from)
        return first->from < second->from ? -1 : 1;
    return (first->to > second->to) - (first->to < second->to);
}

/* What one task has found. */
typedef struct findings {
    pair_array links;
    index_array open;
} findings;

typedef struct linking {
    const surface *shape;
    uint32_t *firsts, *edges; /* the edges, grouped by the lower of their two points */
    ARRAY(findings) found;    /* by task: first those over points, and then those over open edges */
    findings *parts;          /* where the running tasks' begin */
    index_array open;
    box_set open_boxes; /* these go by their places in `open` */
} linking;

/* Runs a task over ranges of points or of open edges. */
static void linking_run(linking *work, size_t count, parallel_range_task *task)
{
    size_t first = work->found.count;
    ARRAY_RESIZE(work->found, first + parallel_range_count(count, TRIANGLES_PER_TASK));
    work->parts = work->found.items + first;
    parallel_ranges(count, TRIANGLES_PER_TASK, task, work);
}

static void points_link(void *context, size_t first_point, size_t end_point)
{
    const linking *work = context;
    const surface *shape = work->shape;
    findings found = {0};
    pair_array pairs = {0};
    for (size_t point = first_point; point < end_point; point++) {
        pairs.count = 0;
        for (uint32_t i = work->firsts[point]; i < work->firsts[point + 1]; i++) {
            uint32_t edge = work->edges[i];
            ARRAY_PUSH(pairs, (edge_pair){MAX(shape->points[edge], shape->points[corner_next(edge)]), edge});
        }
        if (pairs.count > 1)
            qsort(pairs.items, pairs.count, sizeof *pairs.items, pair_compare);
        for (size_t start = 0, end = 0; start < pairs.count; start = end) {
            while (end < pairs.count && pairs.items[end].from == pairs.items[start].from)
                end++;
            link_fellows(shape, pairs.items + start, end - start, &found.links, &found.open);
        }
    }
    ARRAY_FREE(pairs);
    work->parts[first_point / TRIANGLES_PER_TASK] = found;
}

/* SURFACE_NONE for an edge that can have no links. */
static uint32_t edge_lower_point(const surface *shape, uint32_t edge)
{
    uint32_t start = shape->points[edge], end = shape->points[corner_next(edge)];
    return start != end && shape->faces[edge / 3].area > 0 ? MIN(start, end) : SURFACE_NONE;
}

static void link_twins(linking *work)
{
    const surface *shape = work->shape;
    uint32_t edge_count = 3 * shape->triangle_count, point;
    uint32_t *firsts = work->firsts = NEW(uint32_t, (size_t)shape->point_count + 2);
    for (uint32_t edge = 0; edge < edge_count; edge++)
        if ((point = edge_lower_point(shape, edge)) != SURFACE_NONE)
            firsts[point + 2]++;
    work->edges = NEW(uint32_t, counts_accumulate(firsts, (size_t)shape->point_count + 2));
    for (uint32_t edge = 0; edge < edge_count; edge++)
        if ((point = edge_lower_point(shape, edge)) != SURFACE_NONE)
            work->edges[firsts[point + 1]++] = edge;
    linking_run(work, shape->point_count, points_link);
    free(work->firsts);
    free(work->edges);
}

/* Whether the shorter of two edges runs against the longer on its line, for a part of its length. */
static bool edges_abut(const surface *shape, uint32_t edge, uint32_t other)
{
    vec3 along = surface_edge(shape, edge);
    vec3 against = surface_edge(shape, other);
    if (vec3_dot(along, against) >= 0)
        return false;
    if (vec3_dot(along, along) < vec3_dot(against, against))
        return edges_abut(shape, other, edge);
    vec3 direction = vec3_normalize(along);
    vec3 start = vec3_subtract(shape->positions[corner_next(other)], shape->positions[edge]);
    vec3 end = vec3_subtract(shape->positions[other], shape->positions[edge]);
    float shared = fminf(vec3_dot(end, direction), vec3_length(along)) - fmaxf(vec3_dot(start, direction), 0);
    return shared > shape->tolerance && vec3_length(vec3_cross(start, direction)) <= shape->tolerance &&
           vec3_length(vec3_cross(end, direction)) <= shape->tolerance;
}

static box edge_bounds(const surface *shape, uint32_t edge)
{
    return box_include((box){shape->positions[edge], shape->positions[edge]},
                       shape->positions[corner_next(edge)]);
}

/* Links each of these open edges to the earlier ones that it abuts. */
static void open_edges_link(void *context, size_t first, size_t end)
{
    const linking *work = context;
    const surface *shape = work->shape;
    const uint32_t *open = work->open.items;
    findings found = {0};
    index_array near = {0};
    for (size_t i = first; i < end; i++) {
        box_set_find(&work->open_boxes, box_grow(edge_bounds(shape, open[i]), (float)shape->tolerance),
                     &near);
        for (const uint32_t *j = near.items; j < near.items + near.count; j++)
            if (*j < i && open[*j] / 3 != open[i] / 3 && edges_abut(shape, open[i], open[*j]))
                link_if_smooth(shape, open[i], open[*j], &found.links);
    }
    ARRAY_FREE(near);
    work->parts[first / TRIANGLES_PER_TASK] = found;
}

static void link_junctions(linking *work)
{
    const index_array *open = &work->open;
    for (size_t task = 0; task < work->found.count; task++)
        ARRAY_APPEND(work->open, work->found.items[task].open);
    for (uint32_t i = 0; i < open->count; i++)
        ARRAY_PUSH(work->open_boxes.entries, (box_entry){edge_bounds(work->shape, open->items[i]), i});
    box_set_index(&work->open_boxes);
    linking_run(work, open->count, open_edges_link);
    box_set_free(&work->open_boxes);
}

/* Lists each link under both its edges, in the order of finding. */
static void links_index(surface *shape, const linking *work)
{
    size_t first_count = 3 * (size_t)shape->triangle_count + 2;
    uint32_t *firsts = shape->first_links = NEW(uint32_t, first_count);
    const findings *end = work->found.items + work->found.count;
    for (const findings *part = work->found.items; part < end; part++)
        for (size_t i = 0; i < part->links.count; i++)
            firsts[part->links.items[i].from + 2]++, firsts[part->links.items[i].to + 2]++;
    shape->links = NEW(uint32_t, counts_accumulate(firsts, first_count));
    for (const findings *part = work->found.items; part < end; part++) {
        for (size_t i = 0; i < part->links.count; i++) {
            edge_pair link = part->links.items[i];
            shape->links[firsts[link.from + 1]++] = link.to;
            shape->links[firsts[link.to + 1]++] = link.from;
        }
    }
}

void surface_link(surface *shape)
{
    linking work = {.shape = shape};
    link_twins(&work);
    link_junctions(&work);
    links_index(shape, &work);
    for (size_t task = 0; task < work.found.count; task++) {
        ARRAY_FREE(work.found.items[task].links);
        ARRAY_FREE(work.found.items[task].open);
    }
    ARRAY_FREE(work.found);
    ARRAY_FREE(work.open);
}
