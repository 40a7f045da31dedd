/* Charts are packed by the cells that they touch, a cell being the square between four texel centres. A
 * filter inside a cell reads those four texels and no others, so charts with a free cell between them share
 * none. */
#include "atlas/arrange.h"

#include "atlas/pack.h"
#include "base/hash_map.h"
#include "base/parallel.h"

#include <string.h>

enum {
    MORTON_BITS = 10,
    PLACINGS_PER_TASK = 256,
};

static void cells_mark(uint8_t *cells, layout_size size, const flat_triangle *flat)
{
    const double reach = CHART_INSET / 2;
    flat_span rows = flat_bounds_with(flat_bounds_empty(), flat).y;
    for (uint32_t y = (uint32_t)MAX(rows.low - reach, 0); y < size.height && y <= rows.high + reach; y++) {
        flat_span span = flat_slice(flat, y - reach, y + 1 + reach);
        if (span.low > span.high)
            continue;
        uint32_t first = (uint32_t)CLAMP(span.low - reach, 0, size.width - 1);
        uint32_t last = (uint32_t)CLAMP(span.high + reach, 0, size.width - 1);
        memset(cells + (size_t)y * size.width + first, 1, last - first + 1);
    }
}

/* A quarter turn of a point in a shape of the given size, which swaps its sides. */
static flat_point point_turn(flat_point point, layout_size size)
{
    return (flat_point){size.height - point.y, point.x};
}

static uint8_t *cells_turn(const uint8_t *cells, layout_size size)
{
    uint8_t *turned = NEW(uint8_t, (size_t)size.width * size.height);
    for (size_t y = 0; y < size.height; y++)
        for (size_t x = 0; x < size.width; x++)
            turned[x * size.height + size.height - 1 - y] = cells[y * size.width + x];
    return turned;
}

/* With a gap on one side of every edge, which is each chart's half of it. */
static uint64_t cells_area(const uint8_t *cells, layout_size size, uint32_t gap)
{
    uint64_t area = 0;
    for (size_t y = 0; y < size.height; y++)
        for (size_t x = 0; x < size.width; x++) {
            const uint8_t *cell = &cells[y * size.width + x];
            if (*cell)
                area += 1 + gap * (uint64_t)((x == 0 || !cell[-1]) + (y == 0 || !*(cell - size.width)));
        }
    uint64_t bounds = (uint64_t)(size.width + gap) * (size.height + gap);
    return MIN(area + (uint64_t)gap * gap, bounds);
}

static pack_shape shape_create(const uint8_t *cells, layout_size size, uint32_t gap)
{
    size_t count = (size_t)size.width * size.height;
    pack_shape shape = {.area = cells_area(cells, size, gap)};
    uint8_t *current = memory_copy(cells, count);
    layout_size current_size = size;
    do {
        shape.turns[shape.turn_count++] = stencil_create(current, current_size);
        uint8_t *turned = cells_turn(current, current_size);
        free(current);
        current = turned;
        current_size = (layout_size){current_size.height, current_size.width};
    } while (current_size.width != size.width || memcmp(current, cells, count) != 0);
    free(current);
    return shape;
}

/* The place of one of a chart's corners on a Z-order curve through the mesh. */
static uint64_t chart_neighbourhood(const surface *shape, uint32_t corner)
{
    box bounds = shape->mesh->bounds;
    vec3 offset =
        vec3_multiply(vec3_subtract(mesh_position(shape->mesh, corner), bounds.low), shape->stretch);
    float extent = vec3_largest(vec3_multiply(box_size(bounds), shape->stretch));
    uint64_t code = 0;
    for (int bit = MORTON_BITS - 1; bit >= 0; bit--)
        for (int axis = 0; axis < 3; axis++) {
            uint32_t step = (uint32_t)(offset.axis[axis] / extent * ((1 << MORTON_BITS) - 1));
            code = code << 1 | (step >> bit & 1);
        }
    return code;
}

static bool chart_is_lit(const surface *shape, const chart_set *set, size_t index)
{
    return shape->faces[set->triangles.items[set->charts.items[index].first]].is_lit;
}

typedef struct fitted_chart {
    chart whole;
    layout_size size;
    content_hash key; /* of its cells */
    uint64_t neighbourhood;
} fitted_chart;

/* The charts that go into one job. */
typedef struct fitting {
    pack_job *job;
    const surface *shape;
    chart_set *set;
    ARRAY(fitted_chart) charts;
    index_array models; /* by the job's shape: the first of these charts that has it */
} fitting;

static uint8_t *cells_of(const chart_set *set, const fitted_chart *fitted)
{
    uint8_t *cells = NEW(uint8_t, (size_t)fitted->size.width * fitted->size.height);
    for (uint32_t i = 0; i < fitted->whole.count; i++)
        cells_mark(cells, fitted->size, &set->flats[set->triangles.items[fitted->whole.first + i]]);
    return cells;
}

static void charts_fit(void *context, size_t first, size_t end)
{
    const fitting *work = context;
    for (fitted_chart *fitted = work->charts.items + first; fitted < work->charts.items + end; fitted++) {
        layout_size size = fitted->size =
            chart_fit(work->shape, work->set, fitted->whole, work->job->side - work->job->gap);
        uint8_t *cells = cells_of(work->set, fitted);
        fitted->key = content_hash_join(content_hash_of(cells, (size_t)size.width * size.height),
                                        content_hash_of(&size, sizeof size));
        fitted->neighbourhood =
            chart_neighbourhood(work->shape, 3 * work->set->triangles.items[fitted->whole.first]);
        free(cells);
    }
}

static void shapes_make(void *context, size_t first, size_t end)
{
    const fitting *work = context;
    for (size_t i = first; i < end; i++) {
        const fitted_chart *model = &work->charts.items[work->models.items[i]];
        uint8_t *cells = cells_of(work->set, model);
        work->job->shapes.items[i] = shape_create(cells, model->size, work->job->gap);
        free(cells);
    }
}

/* Charts with the same cells share a shape. Real levels repeat a few small ones thousands of times. */
static void job_add_charts(pack_job *job, const surface *shape, chart_set *set, bool are_lit)
{
    fitting work = {.job = job, .shape = shape, .set = set};
    for (size_t i = 0; i < set->charts.count; i++)
        if (chart_is_lit(shape, set, i) == are_lit)
            ARRAY_PUSH(work.charts, (fitted_chart){.whole = set->charts.items[i]});
    parallel_ranges(work.charts.count, CHARTS_PER_TASK, charts_fit, &work);

    hash_map known = {0};
    for (uint32_t i = 0; i < work.charts.count; i++) {
        hash_entry *entry = hash_map_insert(&known, work.charts.items[i].key);
        if (known.count > work.models.count) {
            entry->number = (uint32_t)work.models.count;
            ARRAY_PUSH(work.models, i);
        }
        ARRAY_PUSH(job->items,
                   (pack_item){.shape = entry->number, .neighbourhood = work.charts.items[i].neighbourhood});
    }
    ARRAY_RESIZE(job->shapes, work.models.count);
    parallel_ranges(work.models.count, CHARTS_PER_TASK, shapes_make, &work);
    hash_map_free(&known);
    ARRAY_FREE(work.models);
    ARRAY_FREE(work.charts);
}

static vec2 item_place(const pack_job *job, const pack_item *item, flat_point point)
{
    for (uint32_t turn = 0; turn < item->turn; turn++)
        point = point_turn(point, job->shapes.items[item->shape].turns[turn].size);
    double margin = arrange_margin(job->gap);
    return (vec2){(float)(point.x + item->spot.x + margin), (float)(point.y + item->spot.y + margin)};
}

/* A triangle in no chart shrinks to a corner of one that it touches, or else of any, and shows the light
 * there. */
static void unwrap_collapse_rest(layout_unwrap *unwrap, const surface *shape, const chart_set *set)
{
    uint32_t *charted = NEW(uint32_t, shape->point_count); /* one more than a charted corner at each point */
    for (uint32_t corner = 0; corner < 3 * shape->triangle_count; corner++)
        if (set->owners[corner / 3] != SURFACE_NONE)
            charted[shape->points[corner]] = corner + 1;
    for (size_t triangle = 0; triangle < shape->triangle_count; triangle++) {
        if (set->owners[triangle] != SURFACE_NONE)
            continue;
        uint32_t host = 3 * set->triangles.items[0];
        for (size_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++)
            host = charted[shape->points[corner]] ? charted[shape->points[corner]] - 1 : host;
        unwrap->triangle_pieces[triangle] = unwrap->triangle_pieces[host / 3];
        for (size_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++)
            unwrap->uvs[corner] = unwrap->uvs[host];
    }
    free(charted);
}

/* For a surface so small that rounding has left none of its triangles an area. */
static layout_unwrap *unwrap_of_nothing(const surface *shape)
{
    layout_unwrap *unwrap = layout_unwrap_create(1, shape->triangle_count);
    unwrap->pieces[0] = (layout_size){LAYOUT_BLOCK, LAYOUT_BLOCK};
    for (size_t corner = 0; corner < 3 * (size_t)shape->triangle_count; corner++)
        unwrap->uvs[corner] = (vec2){LAYOUT_BLOCK / 2.0F, LAYOUT_BLOCK / 2.0F};
    return unwrap;
}

typedef struct placing {
    layout_unwrap *unwrap;
    uint32_t first_piece;
    const pack_job *job;
    const chart_set *set;
    chart_array charts; /* by the job's item */
} placing;

static void charts_place(void *context, size_t first, size_t end)
{
    const placing *work = context;
    for (size_t i = first; i < end; i++) {
        const pack_item *item = &work->job->items.items[i];
        for (uint32_t j = 0; j < work->charts.items[i].count; j++) {
            size_t triangle = work->set->triangles.items[work->charts.items[i].first + j];
            work->unwrap->triangle_pieces[triangle] = work->first_piece + item->sheet;
            for (size_t corner = 0; corner < 3; corner++)
                work->unwrap->uvs[3 * triangle + corner] =
                    item_place(work->job, item, work->set->flats[triangle].corner[corner]);
        }
    }
}

/* Fills in the pieces from `first_piece` on, and the UVs, from a job that job_add_charts() has filled. */
static void unwrap_add_job(layout_unwrap *unwrap, uint32_t first_piece, const pack_job *job,
                           const surface *shape, const chart_set *set, bool are_lit)
{
    for (size_t sheet = 0; sheet < job->sheets.count; sheet++)
        unwrap->pieces[first_piece + sheet] = job->sheets.items[sheet];
    placing work = {.unwrap = unwrap, .first_piece = first_piece, .job = job, .set = set};
    for (size_t i = 0; i < set->charts.count; i++)
        if (chart_is_lit(shape, set, i) == are_lit)
            ARRAY_PUSH(work.charts, set->charts.items[i]);
    parallel_ranges(work.charts.count, PLACINGS_PER_TASK, charts_place, &work);
    ARRAY_FREE(work.charts);
}

layout_unwrap *arrange_charts(const surface *shape, chart_set *set, uint32_t gap, uint32_t side,
                              uint32_t grain)
{
    if (set->charts.count == 0)
        return unwrap_of_nothing(shape);
    pack_job lit = {.gap = gap, .side = side, .grain = grain, .has_neighbourhoods = true};
    pack_job unlit = {.gap = 1, .side = side, .grain = grain};
    job_add_charts(&lit, shape, set, true);
    job_add_charts(&unlit, shape, set, false);
    pack_run(&lit);
    pack_run(&unlit);
    layout_unwrap *unwrap =
        layout_unwrap_create((uint32_t)(lit.sheets.count + unlit.sheets.count), shape->triangle_count);
    unwrap_add_job(unwrap, 0, &lit, shape, set, true);
    unwrap_add_job(unwrap, (uint32_t)lit.sheets.count, &unlit, shape, set, false);
    unwrap_collapse_rest(unwrap, shape, set);
    pack_free(&lit);
    pack_free(&unlit);
    return unwrap;
}
