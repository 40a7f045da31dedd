#include "bvh/chop.h"

#include "base/parallel.h"

#include <float.h>

/* A better plane is worth more among many items, so they get more bins. */
#define ITEMS_A_BIN 256
#define USUAL_BINS 8
/* Long items get fewer, so that on average each is chopped no more often than this to price an axis. */
#define MOST_CROSSINGS 1.5F

/* A triangle as rays meet it, with its slack. Its corners are in order along the axis. */
typedef struct outline {
    double corners[3][3];
    vec3 rounded[3];
    int axis;
} outline;

typedef struct halves {
    box near, far;
} halves;

/* Equal bins along an axis. */
typedef struct ruler {
    int axis, bin_count;
    float start, step, scale;
} ruler;

typedef struct chop {
    int axis; /* negative if none is cheaper than the plain split */
    float plane;
    parting parts;
} chop;

typedef enum way {
    WAY_NEAR,
    WAY_FAR,
    WAY_BOTH
} way;

static outline outline_make(const triangle_record *triangle, int axis)
{
    const vec3 *corners = triangle->corners;
    float a = corners[0].axis[axis], b = corners[1].axis[axis], c = corners[2].axis[axis];
    int ranks[3] = {(a > b) + (a > c), (b >= a) + (b > c), (c >= a) + (c >= b)};
    outline shape = {.axis = axis};
    for (int i = 0; i < 3; i++) {
        double sum = (double)corners[0].axis[i] + corners[1].axis[i] + corners[2].axis[i];
        for (int corner = 0; corner < 3; corner++) {
            double own = corners[corner].axis[i], moved = own + TRIANGLE_SLACK * (3 * own - sum);
            shape.corners[ranks[corner]][i] = moved;
            shape.rounded[ranks[corner]].axis[i] = (float)moved;
        }
    }
    return shape;
}

/* Around where an edge crosses a plane, or else its nearer end. Rounded outwards. */
static box edge_cross(const outline *shape, int first, int last, float plane)
{
    const double *from = shape->corners[first], *to = shape->corners[last];
    double ahead = plane - from[shape->axis], length = to[shape->axis] - from[shape->axis];
    double share = ahead <= 0 ? 0 : ahead >= length ? 1 : ahead / length;
    box around;
    for (int i = 0; i < 3; i++) {
        float at = (float)(from[i] + share * (to[i] - from[i])), rounding = FLT_EPSILON * fabsf(at);
        around.low.axis[i] = at - rounding;
        around.high.axis[i] = at + rounding;
    }
    return around;
}

/* Chops the part of a triangle within `bounds`. A half that holds none of it may be inside out. */
static halves outline_chop(const outline *shape, box bounds, float plane)
{
    bool is_middle_near = shape->corners[1][shape->axis] < plane;
    int crossed = is_middle_near ? 1 : 0; /* of the two shorter edges */
    box section = box_union(edge_cross(shape, 0, 2, plane), edge_cross(shape, crossed, crossed + 1, plane));
    box near = box_include(box_include(section, shape->rounded[0]), shape->rounded[crossed]);
    box far = box_include(box_include(section, shape->rounded[2]), shape->rounded[crossed + 1]);
    near.high.axis[shape->axis] = far.low.axis[shape->axis] = plane;
    return (halves){box_intersection(near, bounds), box_intersection(far, bounds)};
}

/* `lengths` is the sum of the items' sizes. */
static ruler ruler_make(box bounds, int axis, uint32_t count, vec3 lengths)
{
    float size = box_size(bounds).axis[axis],
          wanted = (float)CLAMP(count / ITEMS_A_BIN, USUAL_BINS, MOST_BINS);
    float affordable = MOST_CROSSINGS * (float)count * size / lengths.axis[axis];
    float bin_count = affordable < wanted ? MAX(floorf(affordable), 2) : wanted;
    return (ruler){axis, (int)bin_count, bounds.low.axis[axis], size / bin_count, bin_count / size};
}

static float ruler_plane(const ruler *marks, int first_far)
{
    return marks->start + marks->step * (float)first_far;
}

static int ruler_bin(const ruler *marks, vec3 point)
{
    return MIN((int)((point.axis[marks->axis] - marks->start) * marks->scale), marks->bin_count - 1);
}

static void bins_add(bin *bins, const ruler *marks, const tree_item *item, const triangle_record *triangles)
{
    int first = ruler_bin(marks, item->bounds.low), last = ruler_bin(marks, item->bounds.high);
    bins[first].beginning++;
    bins[last].ending++;
    if (first == last) {
        bins[last].bounds = box_union(bins[last].bounds, item->bounds);
        return;
    }
    outline shape = outline_make(&triangles[item->id], marks->axis);
    halves two = {.far = item->bounds};
    for (int i = first; i < last; i++) {
        two = outline_chop(&shape, two.far, ruler_plane(marks, i + 1));
        bins[i].bounds = box_union(bins[i].bounds, two.near);
    }
    bins[last].bounds = box_union(bins[last].bounds, two.far);
}

/* The bins that some of the items fill along each axis. */
typedef struct bin_rows {
    bin bins[3][MOST_BINS];
} bin_rows;

typedef struct binning {
    const triangle_record *triangles;
    const tree_item *items;
    ruler marks[3];
    bin_rows *rows; /* by task */
} binning;

static void items_bin(void *context, size_t first, size_t end)
{
    const binning *work = context;
    for (int axis = 0; axis < 3; axis++) {
        const ruler *marks = &work->marks[axis];
        bin *bins = work->rows[first / MOST_SERIAL_ITEMS].bins[axis];
        bins_clear(bins, marks->bin_count);
        for (size_t i = first; i < end && isfinite(marks->scale); i++)
            bins_add(bins, marks, &work->items[i], work->triangles);
    }
}

static void bins_merge(bin *bins, const bin *others, int count)
{
    for (int i = 0; i < count; i++)
        bins[i] = (bin){box_union(bins[i].bounds, others[i].bounds), bins[i].beginning + others[i].beginning,
                        bins[i].ending + others[i].ending};
}

static chop chop_find(const triangle_record *triangles, const tree_item *items, uint32_t spare,
                      const parting *plain)
{
    uint32_t count = plain->near.count + plain->far.count;
    vec3 lengths = vec3_splat(0);
    for (uint32_t i = 0; i < count; i++)
        lengths = vec3_add(lengths, box_size(items[i].bounds));
    size_t task_count = parallel_range_count(count, MOST_SERIAL_ITEMS);
    binning work = {triangles, items, .rows = memory_resize(NULL, task_count, sizeof(bin_rows))};
    for (int axis = 0; axis < 3; axis++)
        work.marks[axis] = ruler_make(box_union(plain->near.bounds, plain->far.bounds), axis, count, lengths);
    parallel_ranges(count, MOST_SERIAL_ITEMS, items_bin, &work);

    chop best = {.axis = -1, .parts = *plain};
    for (int axis = 0; axis < 3; axis++) {
        const ruler *marks = &work.marks[axis];
        bin *bins = work.rows[0].bins[axis];
        for (size_t task = 1; task < task_count; task++)
            bins_merge(bins, work.rows[task].bins[axis], marks->bin_count);
        parting parts = best.parts;
        int first_far = bins_sweep(bins, marks->bin_count, BVH_LEAF_SIZE, &parts);
        if (first_far && parts.near.count + parts.far.count - count <= spare)
            best = (chop){axis, ruler_plane(marks, first_far), parts};
    }
    free(work.rows);
    return best;
}

/* What it costs to move a chopped item wholly from one side to the other. */
static float move_cost(side from, side to, box bounds)
{
    float growth = box_half_area(box_union(to.bounds, bounds)) - box_half_area(to.bounds);
    return from.count > 1 ? growth * (float)to.count - box_half_area(from.bounds) : INFINITY;
}

/* An item that crosses the plane stays whole where that is cheaper. */
static way chop_judge(chop *plan, box bounds)
{
    if (bounds.high.axis[plan->axis] < plan->plane)
        return WAY_NEAR;
    if (bounds.low.axis[plan->axis] >= plan->plane)
        return WAY_FAR;
    side *near = &plan->parts.near, *far = &plan->parts.far;
    float if_near = move_cost(*far, *near, bounds), if_far = move_cost(*near, *far, bounds);
    if (MIN(if_near, if_far) >= 0)
        return WAY_BOTH;
    side *to = if_near <= if_far ? near : far, *from = to == near ? far : near;
    to->bounds = box_union(to->bounds, bounds);
    from->count--;
    return to == near ? WAY_NEAR : WAY_FAR;
}

/* Where there are two halves, the item becomes the far one. */
static way item_chop(tree_item *item, const triangle_record *triangles, const chop *plan, tree_item *near)
{
    outline shape = outline_make(&triangles[item->id], plan->axis);
    halves two = outline_chop(&shape, item->bounds, plan->plane);
    if (!box_overlaps(two.near, two.near))
        return WAY_FAR;
    if (!box_overlaps(two.far, two.far))
        return WAY_NEAR;
    *near = (tree_item){two.near, item->id};
    item->bounds = two.far;
    return WAY_BOTH;
}

uint32_t chop_items(const triangle_record *triangles, tree_item *items, uint32_t spare, parting *parts)
{
    chop plan = chop_find(triangles, items, spare, parts);
    if (plan.axis < 0)
        return 0;
    uint32_t count = parts->near.count + parts->far.count, whole_near = 0, chopped = 0;
    for (tree_item *item = items; item < items + count; item++) {
        way goes = chop_judge(&plan, item->bounds);
        if (goes == WAY_BOTH)
            goes = chopped < spare ? item_chop(item, triangles, &plan, items - chopped - 1) : WAY_FAR;
        if (goes == WAY_NEAR)
            tree_items_swap(item, &items[whole_near++]);
        chopped += goes == WAY_BOTH;
    }
    /* Rounding can leave a side empty. Then nothing was chopped, and the old counts will do. */
    if (whole_near + chopped && whole_near < count)
        parts->near.count = whole_near + chopped, parts->far.count = count - whole_near;
    return chopped;
}
