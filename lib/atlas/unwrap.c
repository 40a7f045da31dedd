#include "atlas/unwrap.h"

#include "atlas/arrange.h"
#include "atlas/given_uvs.h"

/* An object that is not lightmapped gets this share of the density, and at most this many texels of surface.
 */
#define COARSE_DENSITY 0.25
#define COARSE_TEXELS 65536.0
/* The share of a square that new charts are expected to cover, and the most that they are tried at. */
#define LIKELY_SQUARE_FILL 0.6
#define BEST_SQUARE_FILL 0.85
/* Each failed attempt to fit a square lowers the density by this factor once more than the last did. */
#define SQUARE_RETREAT 0.93

enum {
    COARSE_SIDE = 1024,
    SQUARE_ATTEMPTS = 12,
};

static uint32_t rules_gap(const unwrap_rules *rules)
{
    return MAX(rules->padding, 1);
}

double unwrap_density_limit(const unwrap_rules *rules, double widest)
{
    return (rules->side - rules_gap(rules)) / widest;
}

double unwrap_square_side(const unwrap_order *order)
{
    const scene_mesh *mesh = order->mesh;
    double covered = mesh->uv0 ? given_uvs_area(mesh, mesh->uv0->data) : 0;
    bool plausible = covered > 1 - BEST_SQUARE_FILL && (float)covered <= 1;
    return sqrt(order->extent.area / (plausible ? covered : LIKELY_SQUARE_FILL));
}

float density_round(double density)
{
    double unit = pow(10, floor(log10(density)) - 1);
    return (float)(floor(density / unit) * unit);
}

static surface order_surface(const unwrap_order *order, double density)
{
    return surface_create(order->mesh, vec3_scale(order->scale, (float)density));
}

static layout_unwrap *unwrap_afresh(const unwrap_order *order, double density, uint32_t gap, uint32_t side,
                                    uint32_t grain)
{
    surface shape = order_surface(order, density);
    surface_link(&shape);
    chart_set set = charts_grow(&shape, side - gap);
    layout_unwrap *unwrap = arrange_charts(&shape, &set, gap, side, grain);
    unwrap->density = (float)density;
    charts_free(&set);
    surface_free(&shape);
    return unwrap;
}

static layout_unwrap *unwrap_coarsely(const unwrap_order *order, double density)
{
    density = fmin(density * COARSE_DENSITY, sqrt(COARSE_TEXELS / order->extent.area));
    density = fmin(density, (COARSE_SIDE - 1) / order->extent.widest);
    return unwrap_afresh(order, density, 1, COARSE_SIDE, LAYOUT_BLOCK);
}

static char *warn_if_crowded(const surface *shape, const layout_unwrap *unwrap, const char *set_name)
{
    if (!given_uvs_crowded(shape, unwrap))
        return NULL;
    return text_format(
        "the islands of %s share texels at this density, so light will bleed between them; spread "
        "them out, raise the density, or set unwrap to 'always'",
        set_name);
}

static char *warn_of_fault(const char *set_name, const char *fault)
{
    return text_format("%s is unusable (it %s), so the mesh was unwrapped anew", set_name, fault);
}

/* Lays the bounds of TEXCOORD_1 on whole cells, at `shrink` times the density. */
static layout_unwrap *unwrap_on_cells(const scene_mesh *mesh, const uv_survey *survey, double shrink,
                                      const unwrap_rules *rules)
{
    uint32_t gap = rules_gap(rules);
    flat_point span = {flat_span_length(survey->bounds.x), flat_span_length(survey->bounds.y)};
    flat_point cells = {CLAMP(round(span.x * survey->scale.x * shrink), 1, rules->side - gap),
                        CLAMP(round(span.y * survey->scale.y * shrink), 1, rules->side - gap)};
    uv_mapping mapping = {
        .scale = {(cells.x - 2 * ARRANGE_INSET) / span.x, (cells.y - 2 * ARRANGE_INSET) / span.y}};
    double margin = arrange_margin(gap) + ARRANGE_INSET;
    mapping.offset.x = margin - survey->bounds.x.low * mapping.scale.x;
    mapping.offset.y = margin - survey->bounds.y.low * mapping.scale.y;
    layout_size size = {blocks_round_up(cells.x + gap), blocks_round_up(cells.y + gap)};
    return given_uvs_map(mesh, mesh->uv1->data, mapping, size);
}

/* NULL, with a warning, if TEXCOORD_1 cannot be kept. */
static layout_unwrap *unwrap_keeping(const unwrap_order *order, const unwrap_rules *rules, double density,
                                     char **warning)
{
    surface shape = order_surface(order, density);
    uv_survey survey = given_uvs_survey(&shape, order->mesh->uv1->data);
    double longest = fmax(flat_span_length(survey.bounds.x) * survey.scale.x,
                          flat_span_length(survey.bounds.y) * survey.scale.y);
    double shrink = fmin(1, unwrap_density_limit(rules, longest));
    layout_unwrap *unwrap = NULL;
    if (survey.fault) {
        *warning = warn_of_fault("TEXCOORD_1", survey.fault);
    } else if (shrink < 1 && rules->mode == UNWRAP_AUTO) {
        *warning = warn_of_fault("TEXCOORD_1", "needs more than one page at this density");
    } else {
        unwrap = unwrap_on_cells(order->mesh, &survey, shrink, rules);
        unwrap->density = (float)(density * shrink);
        *warning = shrink < 1
                       ? text_format("TEXCOORD_1 fits a page only at %.3g texels a metre; raise page, or set "
                                     "unwrap to 'auto' to split the mesh",
                                     unwrap->density)
                       : warn_if_crowded(&shape, unwrap, "TEXCOORD_1");
    }
    surface_free(&shape);
    return unwrap;
}

static status unwrap_at_density(const unwrap_order *order, const unwrap_rules *rules, layout_unwrap **made,
                                char **warning, error *err)
{
    double density = (double)rules->density * order->density_scale;
    if (rules->mode != UNWRAP_ALWAYS && order->mesh->uv1)
        *made = unwrap_keeping(order, rules, density, warning);
    else if (rules->mode == UNWRAP_KEEP)
        *warning = text_copy("there is no TEXCOORD_1 to keep, so the mesh was unwrapped");
    if (*made)
        return STATUS_OK;
    double limit = unwrap_density_limit(rules, order->extent.widest);
    if (density > limit)
        return error_set(
            err, STATUS_LIMIT,
            "a triangle %.4g m across is too large for a page of %u texels at density %g; density %g "
            "would fit, or raise page, or subdivide the mesh",
            order->extent.widest, rules->side, rules->density, density_round(limit / order->density_scale));
    *made = unwrap_afresh(order, density, rules_gap(rules), rules->side, LAYOUT_BLOCK);
    return STATUS_OK;
}

/* New charts, as large as will fit inside the square's padding. NULL if they are too many for it. */
static layout_unwrap *unwrap_into_square(const unwrap_order *order, const unwrap_rules *rules)
{
    uint32_t gap = rules_gap(rules);
    uint32_t border = gap / 2 + 1; /* tops up the margin that charts have anyway */
    if (rules->square <= 2 * border + gap)
        return NULL;
    uint32_t side = rules->square - 2 * border;
    double density =
        (side - gap) * fmin(sqrt(BEST_SQUARE_FILL / order->extent.area), 1 / order->extent.widest);
    for (int attempt = 0; attempt < SQUARE_ATTEMPTS; attempt++) {
        density *= pow(SQUARE_RETREAT, attempt);
        layout_unwrap *unwrap = unwrap_afresh(order, density, gap, side, 1);
        if (unwrap->piece_count == 1) {
            unwrap->pieces[0] = (layout_size){rules->square, rules->square};
            for (size_t corner = 0; corner < 3 * (size_t)unwrap->triangle_count; corner++) {
                unwrap->uvs[corner].x += (float)border;
                unwrap->uvs[corner].y += (float)border;
            }
            return unwrap;
        }
        layout_unwrap_release(unwrap);
    }
    return NULL;
}

static status unwrap_as_square(const unwrap_order *order, const unwrap_rules *rules, layout_unwrap **made,
                               char **warning, error *err)
{
    const scene_mesh *mesh = order->mesh;
    if (!mesh->uv0)
        return error_set(
            err, STATUS_INVALID,
            "unwrap 'squares' needs a TEXCOORD_0, and there is none; add one, or set unwrap to 'auto'");
    surface shape = order_surface(order, rules->density);
    uv_survey survey = given_uvs_survey(&shape, mesh->uv0->data);
    if (survey.fault) {
        *made = unwrap_into_square(order, rules);
        *warning = warn_of_fault("TEXCOORD_0", survey.fault);
    } else {
        double margin = rules_gap(rules);
        double inside = rules->square - 2 * margin;
        *made = given_uvs_map(mesh, mesh->uv0->data, (uv_mapping){{inside, inside}, {margin, margin}},
                              (layout_size){rules->square, rules->square});
        (*made)->density = (float)(inside * sqrt(survey.area / order->extent.area));
        *warning = warn_if_crowded(&shape, *made, "TEXCOORD_0");
    }
    surface_free(&shape);
    if (!*made)
        return error_set(
            err, STATUS_LIMIT,
            "TEXCOORD_0 %s, and new charts do not fit a square of %u texels; raise the density or page, "
            "or set unwrap to 'auto'",
            survey.fault, rules->square);
    return STATUS_OK;
}

status unwrap_make(const unwrap_order *order, const unwrap_rules *rules, layout_unwrap **made, char **warning,
                   error *err)
{
    *made = NULL;
    *warning = NULL;
    status outcome = STATUS_OK;
    if (!order->lightmapped)
        *made = unwrap_coarsely(order, (double)rules->density * order->density_scale);
    else if (rules->mode == UNWRAP_SQUARES)
        outcome = unwrap_as_square(order, rules, made, warning, err);
    else
        outcome = unwrap_at_density(order, rules, made, warning, err);
    if (outcome != STATUS_OK) {
        free(*warning);
        *warning = NULL;
        return outcome;
    }
    (*made)->mesh = order->mesh->hash;
    (*made)->scale = order->scale;
    layout_unwrap_seal(*made);
    return STATUS_OK;
}
