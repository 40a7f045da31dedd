#include "atlas/unwrap.h"

#include "atlas/arrange.h"
#include "atlas/enclosure.h"
#include "atlas/given_uvs.h"
#include "atlas/strips.h"
#include "atlas/unwrap_densities.h"
#include "base/parallel.h"

/* The share of a square that new charts are expected to cover, and the most that they are tried at. */
#define LIKELY_SQUARE_FILL 0.6
#define BEST_SQUARE_FILL 0.85
/* Each failed attempt to fit a square lowers the density by this factor once more than the last did. */
#define SQUARE_RETREAT 0.93

enum {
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

double unwrap_square_side(const scene_mesh *mesh, double area)
{
    double covered = mesh->uv0 ? given_uvs_area(mesh, mesh->uv0->data) : 0;
    bool plausible = covered > 1 - BEST_SQUARE_FILL && (float)covered <= 1;
    return sqrt(area / (plausible ? covered : LIKELY_SQUARE_FILL));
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

/* What new charts are packed into. */
typedef struct piece_limits {
    uint32_t gap, side, grain;
} piece_limits;

/* The two halves of the work on a surface that need nothing from each other. */
typedef struct charting {
    surface *shape;
    piece_limits limits;
    chart_set set;
    enclosure walls;
} charting;

static void charting_run(void *context, size_t half)
{
    charting *work = context;
    if (half == 1) {
        enclosure_init(&work->walls, work->shape);
        return;
    }
    uint32_t longest = work->limits.side - work->limits.gap;
    surface_link(work->shape);
    work->set = charts_grow(work->shape, longest);
    strips_cut(work->shape, &work->set, work->limits.gap, longest);
}

/* Takes over the surface. Returns in `has_enclosed` whether the result depends on which faces hide others. */
static layout_unwrap *unwrap_surface(surface *shape, piece_limits limits, bool *has_enclosed)
{
    charting work = {.shape = shape, .limits = limits};
    parallel_run_if(shape->triangle_count > TRIANGLES_PER_TASK, 2, charting_run, &work);
    *has_enclosed = enclosure_mark(&work.walls, shape, &work.set);
    enclosure_free(&work.walls);
    layout_unwrap *unwrap = arrange_charts(shape, &work.set, limits.gap, limits.side, limits.grain);
    charts_free(&work.set);
    surface_free(shape);
    return unwrap;
}

/* At one density, whatever the materials. */
static layout_unwrap *unwrap_evenly(const unwrap_order *order, double density, piece_limits limits)
{
    surface shape = order_surface(order, density);
    layout_unwrap *unwrap = unwrap_surface(&shape, limits, &(bool){false});
    unwrap->density = (float)density;
    return unwrap;
}

static layout_unwrap *unwrap_by_zone(const unwrap_order *order, const unwrap_rules *rules,
                                     const density_plan *plan)
{
    surface shape = order_surface(order, plan->main);
    uint32_t *zones = zones_by_triangle(order->map, order->mesh);
    for (uint32_t triangle = 0; triangle < shape.triangle_count; triangle++) {
        slot_rule rule = order->slots.items[order->map->zones.items[zones[triangle]].slot];
        shape.faces[triangle].hides = rule.is_opaque && (!rule.is_double_sided || order->has_seen_backs);
        shape.faces[triangle].is_lit = rule.is_lit;
        if (plan->zones.items[zones[triangle]] != plan->main)
            surface_scale_face(&shape, triangle, (float)(plan->zones.items[zones[triangle]] / plan->main));
    }
    free(zones);
    bool has_enclosed;
    layout_unwrap *unwrap =
        unwrap_surface(&shape, (piece_limits){rules_gap(rules), rules->side, LAYOUT_BLOCK}, &has_enclosed);
    unwrap->density = (float)plan->main;
    if (has_enclosed || !plan->is_even)
        unwrap->materials = slots_key(&order->slots, rules->density, has_enclosed);
    return unwrap;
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
        .scale = {(cells.x - 2 * CHART_INSET) / span.x, (cells.y - 2 * CHART_INSET) / span.y}};
    double margin = arrange_margin(gap) + CHART_INSET;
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

static status check_triangles_fit(const unwrap_order *order, const unwrap_rules *rules,
                                  const density_plan *plan, error *err)
{
    double least_share = 1, widest = 0;
    for (size_t i = 0; i < plan->zones.count; i++) {
        const zone *part = &order->map->zones.items[i];
        if (plan->zones.items[i] == 0)
            continue;
        double share = unwrap_density_limit(rules, part->extent.widest) / plan->zones.items[i];
        if (share < least_share) {
            least_share = share;
            widest = part->extent.widest;
        }
    }
    if (least_share == 1)
        return STATUS_OK;
    return error_set(
        err, STATUS_LIMIT,
        "a triangle %.4g m across is too large for a page of %u texels at density %g; density %g "
        "would fit, or raise page, or subdivide the mesh",
        widest, rules->side, rules->density, density_round(rules->density * least_share));
}

static status unwrap_at_density(const unwrap_order *order, const unwrap_rules *rules,
                                const density_plan *plan, layout_unwrap **made, char **warning, error *err)
{
    if (!order->mesh->uv1 && rules->mode == UNWRAP_KEEP)
        *warning = text_copy("there is no TEXCOORD_1 to keep, so the mesh was unwrapped");
    else if (order->mesh->uv1 && rules->mode == UNWRAP_AUTO && !plan->is_even)
        *warning = text_copy("its materials differ in density_scale or lightmapped, which TEXCOORD_1 cannot "
                             "follow, so the mesh was unwrapped anew; set unwrap to 'keep' to keep it");
    else if (order->mesh->uv1 && rules->mode != UNWRAP_ALWAYS)
        *made = unwrap_keeping(order, rules, plan->highest, warning);
    if (*made)
        return STATUS_OK;
    TRY(check_triangles_fit(order, rules, plan, err));
    *made = unwrap_by_zone(order, rules, plan);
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
        (side - gap) * fmin(sqrt(BEST_SQUARE_FILL / order->map->whole.area), 1 / order->map->whole.widest);
    for (int attempt = 0; attempt < SQUARE_ATTEMPTS; attempt++) {
        density *= pow(SQUARE_RETREAT, attempt);
        layout_unwrap *unwrap = unwrap_evenly(order, density, (piece_limits){gap, side, 1});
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
        (*made)->density = (float)(inside * sqrt(survey.area / order->map->whole.area));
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
    density_plan plan = densities_plan(order, rules);
    if (plan.highest == 0)
        *made = unwrap_evenly(order, plan.main, (piece_limits){1, COARSE_SIDE, LAYOUT_BLOCK});
    else if (rules->mode == UNWRAP_SQUARES)
        outcome = unwrap_as_square(order, rules, made, warning, err);
    else
        outcome = unwrap_at_density(order, rules, &plan, made, warning, err);
    ARRAY_FREE(plan.zones);
    if (outcome != STATUS_OK) {
        free(*warning);
        *warning = NULL;
        return outcome;
    }
    if (!plan.is_even && content_hash_equal((*made)->materials, (content_hash){0})) {
        (*made)->materials = slots_key(&order->slots, rules->density, false);
        if (!*warning)
            *warning = text_copy("its materials differ in density_scale or lightmapped, which its own UVs "
                                 "cannot follow, so all get the highest density; set unwrap to 'auto'");
    }
    (*made)->mesh = order->mesh->hash;
    (*made)->scale = order->scale;
    layout_unwrap_seal(*made);
    return STATUS_OK;
}

bool *unwrap_lit_pieces(const layout_unwrap *unwrap, const unwrap_order *order)
{
    uint32_t *zones = zones_by_triangle(order->map, order->mesh);
    bool *is_lit = NEW(bool, unwrap->piece_count);
    for (size_t face = 0; face < layout_face_count(unwrap); face++) {
        size_t triangle =
            face < unwrap->triangle_count ? face : backs_front(unwrap->backs, face - unwrap->triangle_count);
        const zone *part = &order->map->zones.items[zones[triangle]];
        flat_triangle flat = flat_triangle_of(&unwrap->uvs[3 * face]);
        /* A triangle that is a point may lie in a piece of any material. The lit pieces start with the first.
         */
        if (order->slots.items[part->slot].is_lit && part->extent.area > 0)
            is_lit[flat_area(&flat) != 0 ? unwrap->triangle_pieces[face] : 0] = true;
    }
    /* Only pieces that were cut by material differ. */
    for (uint32_t piece = 1;
         content_hash_equal(unwrap->materials, (content_hash){0}) && piece < unwrap->piece_count; piece++)
        is_lit[piece] = is_lit[0];
    free(zones);
    return is_lit;
}
