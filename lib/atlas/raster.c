#include "atlas/raster.h"

#include "atlas/flat.h"
#include "base/parallel.h"

/* Squared texels added to the distance of a triangle that is a line or a point in the page, so that it stands
 * for a texel only where no other does. */
#define COLLAPSED_HANDICAP 16.0
#define ON_EDGE 1e-9F
/* A texel leaves a bevel for a face that has this many times the weight in it, if the cosine between the two
 * is under BEVEL_COSINE. That is 12 degrees. */
#define BEVEL_WEIGHT_RATIO 2.5
#define BEVEL_COSINE 0.978F
/* A triangle that covers less of a texel than this takes none from another. */
#define LEAST_COVERAGE 0.1

/* A piece is drawn in bands of whole rows, each with about this many texels. */
#define TEXELS_PER_TASK 16384

typedef struct raster_target {
    const layout_unwrap *unwrap;
    const scene_mesh *mesh;
    uint32_t width, top, bottom; /* of the band, which ends before the row `bottom` */
    index_array triangles;       /* those that reach into it, in rising order */
    raster_texel *texels;        /* the band's */
    float *distances;            /* squared, from each centre to its triangle */
} raster_target;

/* Sets the texel's weights to the outline's point nearest to `centre`; returns the squared distance. */
static double raster_nearest_on_outline(const flat_triangle *flat, flat_point centre, raster_texel *texel)
{
    double least = INFINITY;
    for (int i = 0; i < 3; i++) {
        int next = (i + 1) % 3;
        flat_point edge = flat_subtract(flat->corner[next], flat->corner[i]);
        flat_point offset = flat_subtract(centre, flat->corner[i]);
        double square = flat_dot(edge, edge);
        double share = square > 0 ? CLAMP(flat_dot(offset, edge) / square, 0, 1) : 0;
        flat_point miss = flat_subtract(offset, flat_scale(edge, share));
        if (flat_dot(miss, miss) < least) {
            least = flat_dot(miss, miss);
            float weights[3] = {0};
            weights[next] = (float)share;
            weights[i] = 1 - weights[next];
            texel->u = weights[1];
            texel->v = weights[2];
        }
    }
    return least;
}

static double raster_nearest(const flat_triangle *flat, flat_point centre, raster_texel *texel)
{
    double doubled_area = 2 * flat_area(flat);
    if (doubled_area == 0)
        return raster_nearest_on_outline(flat, centre, texel) + COLLAPSED_HANDICAP;
    flat_point offset = flat_subtract(centre, flat->corner[0]);
    double u = flat_cross(offset, flat_subtract(flat->corner[2], flat->corner[0])) / doubled_area;
    double v = flat_cross(flat_subtract(flat->corner[1], flat->corner[0]), offset) / doubled_area;
    if (u < 0 || v < 0 || u + v > 1)
        return raster_nearest_on_outline(flat, centre, texel);
    texel->u = (float)u;
    texel->v = (float)v;
    return 0;
}

/* The texels, out of `count`, whose centres are less than one texel from the span. */
static void raster_reach(flat_span span, uint32_t count, uint32_t *first, uint32_t *end)
{
    *first = (uint32_t)CLAMP(floor(span.low - 0.5), 0, count);
    *end = (uint32_t)CLAMP(ceil(span.high + 0.5), 0, count);
}

static void raster_row(const raster_target *target, const flat_triangle *flat, uint32_t triangle, uint32_t y)
{
    uint32_t first;
    uint32_t end;
    raster_reach(flat_slice(flat, y - 0.5, y + 1.5), target->width, &first, &end);
    for (uint32_t x = first; x < end; x++) {
        size_t index = (size_t)(y - target->top) * target->width + x;
        if (target->texels[index].holds_centre)
            continue;
        raster_texel texel = {.triangle = triangle};
        float distance = (float)raster_nearest(flat, (flat_point){x + 0.5, y + 0.5}, &texel);
        /* Rounding may put a centre on a shared edge just outside both triangles. */
        texel.holds_centre = distance < ON_EDGE * ON_EDGE;
        if (distance < target->distances[index]) {
            target->distances[index] = distance;
            target->texels[index] = texel;
        }
    }
}

static vec3 raster_cross(const scene_mesh *mesh, size_t triangle)
{
    return triangle_cross(mesh_position(mesh, 3 * triangle), mesh_position(mesh, 3 * triangle + 1),
                          mesh_position(mesh, 3 * triangle + 2));
}

static bool raster_has_area(const scene_mesh *mesh, size_t triangle)
{
    return vec3_largest(raster_cross(mesh, triangle)) > 0;
}

/* The rows of the band that a triangle reaches. */
static void raster_rows(const raster_target *target, const flat_triangle *flat, uint32_t *first,
                        uint32_t *end)
{
    raster_reach(flat_bounds_with(flat_bounds_empty(), flat).y, target->bottom, first, end);
    *first = MAX(*first, target->top);
}

static void band_draw(void *bands, size_t index)
{
    raster_target *target = (raster_target *)bands + index;
    size_t count = (size_t)target->width * (target->bottom - target->top), kept = 0;
    target->distances = NEW(float, count);
    for (size_t i = 0; i < count; i++) {
        target->texels[i] = (raster_texel){.triangle = RASTER_EMPTY};
        target->distances[i] = INFINITY;
    }
    for (size_t i = 0; i < target->triangles.count; i++) {
        uint32_t triangle = target->triangles.items[i], y, end;
        if (!raster_has_area(target->mesh, triangle))
            continue;
        target->triangles.items[kept++] = triangle;
        flat_triangle flat = flat_triangle_of(&target->unwrap->uvs[3 * (size_t)triangle]);
        for (raster_rows(target, &flat, &y, &end); y < end; y++)
            raster_row(target, &flat, triangle, y);
    }
    target->triangles.count = kept;
    free(target->distances);
}

/* Runs a task for each band of a piece. */
static void bands_run(const layout_unwrap *unwrap, const scene_mesh *mesh, uint32_t piece,
                      raster_texel *texels, parallel_task *task)
{
    layout_size size = unwrap->pieces[piece];
    uint32_t rows = MAX(TEXELS_PER_TASK / size.width, LAYOUT_BLOCK);
    size_t count = parallel_range_count(size.height, rows);
    raster_target *bands = NEW(raster_target, count);
    for (uint32_t i = 0; i < count; i++)
        bands[i] = (raster_target){unwrap,
                                   mesh,
                                   size.width,
                                   i * rows,
                                   MIN((i + 1) * rows, size.height),
                                   .texels = texels + (size_t)i * rows * size.width};
    for (uint32_t triangle = 0; triangle < unwrap->triangle_count; triangle++) {
        if (unwrap->triangle_pieces[triangle] != piece)
            continue;
        flat_triangle flat = flat_triangle_of(&unwrap->uvs[3 * (size_t)triangle]);
        uint32_t first, end;
        raster_reach(flat_bounds_with(flat_bounds_empty(), &flat).y, size.height, &first, &end);
        for (uint32_t band = first / rows; band * rows < end; band++)
            ARRAY_PUSH(bands[band].triangles, triangle);
    }
    parallel_run_if(count > 1, count, task, bands);
    for (size_t i = 0; i < count; i++)
        ARRAY_FREE(bands[i].triangles);
    free(bands);
}

void raster_piece(const layout_unwrap *unwrap, const scene_mesh *mesh, uint32_t piece, raster_texel *texels)
{
    bands_run(unwrap, mesh, piece, texels, band_draw);
}

/* Returns about how much of one texel a triangle can cover: its area, or its width if it is long. */
static double raster_coverage(const flat_triangle *flat)
{
    double area = fabs(flat_area(flat)), longest = 0;
    for (int i = 0; i < 3; i++)
        longest = fmax(longest, flat_distance(flat->corner[i], flat->corner[(i + 1) % 3]));
    return fmin(2 * area / fmax(longest, 1), 1);
}

/* Returns how much a triangle counts, which is 1 unless it is stretched. A widened bend has less surface than
 * the page shows, and an error there is also a thinner line, so the ratio of the areas is squared. */
static double raster_substance(const raster_target *target, const flat_triangle *flat, size_t triangle)
{
    vec3 scale = vec3_scale(target->unwrap->scale, target->unwrap->density);
    vec3 across = vec3_make(scale.y * scale.z, scale.z * scale.x, scale.x * scale.y);
    double area = vec3_length(vec3_multiply(raster_cross(target->mesh, triangle), across)) / 2;
    double ratio = flat_area(flat) != 0 ? area / flat_area(flat) : 0;
    return ratio * ratio;
}

/* Returns the weight that bilinear filtering gives a triangle in a texel, as if it were a strip as wide as
 * its `coverage`, and sets the texel's point on it. */
static double raster_weight(const flat_triangle *flat, double coverage, uint32_t x, uint32_t y,
                            raster_texel *texel)
{
    double nearest = MAX(1 - sqrt(raster_nearest(flat, (flat_point){x + 0.5, y + 0.5}, texel)), 0);
    double width = MIN(coverage, nearest);
    return width * (2 * nearest - width);
}

/* The heaviest triangle in a texel so far. */
typedef struct raster_claim {
    float weight;
    bool is_made; /* by another triangle than the texel's own */
    raster_texel texel;
} raster_claim;

static void claims_add_triangle(raster_claim *claims, const raster_target *target, uint32_t triangle)
{
    flat_triangle flat = flat_triangle_of(&target->unwrap->uvs[3 * (size_t)triangle]);
    double coverage = raster_coverage(&flat);
    if (coverage < LEAST_COVERAGE)
        return;
    double substance = raster_substance(target, &flat, triangle);
    double most = substance * coverage * (2 - coverage);
    uint32_t y;
    uint32_t y_end;
    for (raster_rows(target, &flat, &y, &y_end); y < y_end; y++) {
        uint32_t x;
        uint32_t x_end;
        raster_reach(flat_slice(&flat, y - 0.5, y + 1.5), target->width, &x, &x_end);
        for (raster_claim *row = claims + (size_t)(y - target->top) * target->width; x < x_end; x++) {
            raster_texel texel = {.triangle = triangle};
            double weight =
                most > row[x].weight ? substance * raster_weight(&flat, coverage, x, y, &texel) : 0;
            if (weight > row[x].weight)
                row[x] = (raster_claim){(float)weight, true, texel};
        }
    }
}

/* Returns the weight that a wide face must pass in each texel of the band, or NULL if no texel lies on a
 * narrow or widened triangle. */
static raster_claim *claims_open(const raster_target *target, size_t count)
{
    raster_claim *claims = NULL;
    flat_triangle flat = {0};
    double coverage = 1, substance = 1;
    for (size_t i = 0, measured = RASTER_EMPTY; i < count; i++) {
        if (target->texels[i].triangle == RASTER_EMPTY)
            continue;
        if (target->texels[i].triangle != measured) {
            measured = target->texels[i].triangle;
            flat = flat_triangle_of(&target->unwrap->uvs[3 * measured]);
            coverage = raster_coverage(&flat);
            substance = raster_substance(target, &flat, measured);
        }
        if (BEVEL_WEIGHT_RATIO * coverage * MIN(substance, 1) >= 1)
            continue;
        if (!claims) {
            claims = NEW(raster_claim, count);
            for (size_t other = 0; other < count; other++)
                claims[other].weight = INFINITY;
        }
        uint32_t x = (uint32_t)(i % target->width), y = target->top + (uint32_t)(i / target->width);
        claims[i].weight =
            (float)(BEVEL_WEIGHT_RATIO * substance * raster_weight(&flat, coverage, x, y, &claims[i].texel));
    }
    return claims;
}

static void band_draw_off_bevels(void *bands, size_t index)
{
    band_draw(bands, index);
    const raster_target *target = (raster_target *)bands + index;
    raster_texel *texels = target->texels;
    size_t count = (size_t)target->width * (target->bottom - target->top);
    raster_claim *claims = claims_open(target, count);
    if (!claims)
        return;
    for (size_t i = 0; i < target->triangles.count; i++)
        claims_add_triangle(claims, target, target->triangles.items[i]);
    for (size_t i = 0; i < count; i++)
        if (claims[i].is_made &&
            vec3_dot(vec3_normalize(raster_cross(target->mesh, texels[i].triangle)),
                     vec3_normalize(raster_cross(target->mesh, claims[i].texel.triangle))) < BEVEL_COSINE)
            texels[i] = (raster_texel){claims[i].texel.triangle, claims[i].texel.u, claims[i].texel.v,
                                       texels[i].holds_centre};
    free(claims);
}

void raster_piece_off_bevels(const layout_unwrap *unwrap, const scene_mesh *mesh, uint32_t piece,
                             raster_texel *texels)
{
    bands_run(unwrap, mesh, piece, texels, band_draw_off_bevels);
}
