#include "atlas/unwrap_densities.h"

/* What is not lightmapped gets this share of the density, and at most this many texels of surface a mesh. */
#define COARSE_DENSITY 0.25
#define COARSE_TEXELS 65536.0

static double lit_density(const zone *part, slot_rule rule, const unwrap_rules *rules)
{
    double density = (double)rules->density * rule.density_scale;
    if (!part->is_ground || rules->ground_density == 0)
        return density;
    /* A scale below 1 has made the ground coarse already. */
    density = fmin(density, (double)rules->ground_density * MAX(rule.density_scale, 1));
    return fmin(density, density_round(unwrap_density_limit(rules, part->extent.widest)));
}

/* One density for all that is not lightmapped, which is unwrapped only so that light can bounce off it. */
static double coarse_density(const unwrap_order *order, const unwrap_rules *rules)
{
    surface_extent unlit = {0};
    double scale = 0;
    bool has_lit = false;
    for (size_t i = 0; i < order->map->zones.count; i++) {
        const zone *part = &order->map->zones.items[i];
        slot_rule rule = order->slots.items[part->slot];
        if (part->extent.area > 0 && !rule.is_lit) {
            extent_add(&unlit, part->extent, 1);
            scale = fmax(scale, rule.density_scale);
        }
        has_lit |= part->extent.area > 0 && rule.is_lit;
    }
    double density = fmin(rules->density * scale * COARSE_DENSITY, sqrt(COARSE_TEXELS / unlit.area));
    return fmin(density,
                has_lit ? unwrap_density_limit(rules, unlit.widest) : (COARSE_SIDE - 1) / unlit.widest);
}

density_plan densities_plan(const unwrap_order *order, const unwrap_rules *rules)
{
    double coarse = coarse_density(order, rules), lowest = INFINITY, most_texels = 0;
    density_plan plan = {.main = coarse};
    ARRAY_RESIZE(plan.zones, order->map->zones.count);
    for (size_t i = 0; i < plan.zones.count; i++) {
        const zone *part = &order->map->zones.items[i];
        slot_rule rule = order->slots.items[part->slot];
        if (part->extent.area == 0)
            continue;
        double density = plan.zones.items[i] = rule.is_lit ? lit_density(part, rule, rules) : coarse;
        lowest = fmin(lowest, rule.is_lit ? density : 0);
        if (!rule.is_lit)
            continue;
        plan.highest = fmax(plan.highest, density);
        /* Ground never leads, however many texels it has: the detail is in the rest. */
        double texels =
            part->is_ground && rules->ground_density > 0 ? 0 : part->extent.area * density * density;
        if (texels >= most_texels) {
            most_texels = texels;
            plan.main = density;
        }
    }
    plan.is_even = lowest == plan.highest;
    return plan;
}
