#include "atlas/unwrap_backs.h"

#include "atlas/unwrap_densities.h"

#include <string.h>

/* Takes over `mesh`, and unwraps it in place of the order's. */
static status stand_in_unwrap(unwrap_order order, scene_mesh *mesh, const blob *backs,
                              const unwrap_rules *rules, layout_unwrap **made, char **warning, error *err)
{
    order.mesh = mesh;
    zone_map map = zones_with_backs(order.map, mesh, backs, order.scale);
    order.map = &map;
    status outcome = unwrap_make(&order, rules, made, warning, err);
    zones_free(&map);
    scene_item_release(mesh);
    return outcome;
}

/* Renumbers the pieces so that those with only backs come last. */
static void pieces_sort(layout_unwrap *unwrap)
{
    bool *has_front = NEW(bool, unwrap->piece_count);
    for (size_t triangle = 0; triangle < unwrap->triangle_count; triangle++)
        has_front[unwrap->triangle_pieces[triangle]] = true;
    uint32_t *numbers = NEW(uint32_t, unwrap->piece_count), next = 0;
    layout_size *sizes = NEW(layout_size, unwrap->piece_count);
    for (int wants_front = 1; wants_front >= 0; wants_front--)
        for (uint32_t piece = 0; piece < unwrap->piece_count; piece++)
            if (has_front[piece] == wants_front)
                sizes[numbers[piece] = next++] = unwrap->pieces[piece];
    for (size_t face = 0; face < layout_face_count(unwrap); face++)
        unwrap->triangle_pieces[face] = numbers[unwrap->triangle_pieces[face]];
    free(unwrap->pieces);
    unwrap->pieces = sizes;
    free(numbers);
    free(has_front);
}

static void unwrap_finish(layout_unwrap *unwrap, const scene_mesh *mesh, blob *backs)
{
    layout_unwrap_set_backs(unwrap, blob_retain(backs));
    pieces_sort(unwrap);
    unwrap->mesh = mesh->hash;
    layout_unwrap_seal(unwrap);
}

status unwrap_add_backs(const layout_unwrap *fronts, const unwrap_order *order, blob *backs,
                        const unwrap_rules *rules, layout_unwrap **made, error *err)
{
    /* The mesh's own UVs would leave room for all the backs that are hidden. */
    unwrap_rules back_rules = *rules;
    back_rules.mode = rules->mode == UNWRAP_SQUARES ? UNWRAP_SQUARES : UNWRAP_ALWAYS;
    unwrap_order back_order = *order;
    back_order.scale = fronts->scale;
    density_plan plan = densities_plan(order, rules);
    double growth = 0; /* the most by which the fronts' scale exceeds the class's */
    for (int axis = 0; axis < 3; axis++)
        growth = fmax(growth, fronts->scale.axis[axis] / order->scale.axis[axis]);
    double limit = unwrap_density_limit(rules, order->map->whole.widest * growth);
    if (rules->mode != UNWRAP_SQUARES && plan.highest > limit)
        back_rules.density = density_round(rules->density * limit / plan.highest);
    ARRAY_FREE(plan.zones);
    layout_unwrap *added;
    char *warning; /* the fronts have drawn the same one */
    TRY(stand_in_unwrap(back_order, mesh_of_backs(order->mesh, backs), backs, &back_rules, &added, &warning,
                        err));
    free(warning);

    size_t kept = fronts->triangle_count;
    layout_unwrap *both = *made = layout_unwrap_create(fronts->piece_count + added->piece_count,
                                                       fronts->triangle_count + added->triangle_count);
    memcpy(both->pieces, fronts->pieces, fronts->piece_count * sizeof *both->pieces);
    memcpy(both->pieces + fronts->piece_count, added->pieces, added->piece_count * sizeof *both->pieces);
    memcpy(both->uvs, fronts->uvs, 3 * kept * sizeof *both->uvs);
    memcpy(both->uvs + 3 * kept, added->uvs, 3 * sizeof *both->uvs * added->triangle_count);
    memcpy(both->triangle_pieces, fronts->triangle_pieces, kept * sizeof *both->triangle_pieces);
    for (size_t back = 0; back < added->triangle_count; back++)
        both->triangle_pieces[kept + back] = fronts->piece_count + added->triangle_pieces[back];
    both->scale = fronts->scale, both->density = fronts->density;
    both->materials = fronts->materials;
    layout_unwrap_release(added);
    unwrap_finish(both, order->mesh, backs);
    return STATUS_OK;
}

static bool order_may_keep_uvs(const unwrap_order *order, const unwrap_rules *rules)
{
    density_plan plan = densities_plan(order, rules);
    ARRAY_FREE(plan.zones);
    return plan.highest > 0 &&
           (rules->mode == UNWRAP_SQUARES || (rules->mode != UNWRAP_ALWAYS && order->mesh->uv1));
}

status unwrap_make_with_backs(const unwrap_order *order, blob *backs, const unwrap_rules *rules,
                              layout_unwrap **made, char **warning, error *err)
{
    unwrap_order whole = *order;
    whole.has_seen_backs = true;
    if (!backs)
        return unwrap_make(&whole, rules, made, warning, err);
    if (!order_may_keep_uvs(order, rules)) {
        TRY(stand_in_unwrap(whole, mesh_with_backs(order->mesh, backs), backs, rules, made, warning, err));
        unwrap_finish(*made, order->mesh, backs);
        return STATUS_OK;
    }
    layout_unwrap *fronts;
    TRY(unwrap_make(order, rules, &fronts, warning, err));
    status outcome = unwrap_add_backs(fronts, order, backs, rules, made, err);
    layout_unwrap_release(fronts);
    if (outcome != STATUS_OK) {
        free(*warning);
        *warning = NULL;
    }
    return outcome;
}
