/* Takes over UVs and rectangles from an earlier bake. */
#include "atlas/plan.h"

#include "atlas/pages.h"
#include "atlas/unwrap_backs.h"
#include "atlas/unwrap_densities.h"

/* Densities within this ratio are equal but for rounding. */
#define SAME_DENSITY 1.001

static bool unwrap_is_square(const layout_unwrap *unwrap, uint32_t side)
{
    return layout_front_piece_count(unwrap) == 1 && unwrap->pieces[0].width == side &&
           unwrap->pieces[0].height == side;
}

static bool unwrap_has_density(const layout_unwrap *unwrap, const plan_seat *seat, double wanted,
                               const unwrap_rules *rules)
{
    /* The density of ground follows its area, which edits may have changed since. */
    if (seat->lit.area == 0 && rules->ground_density > 0)
        return !densities_are_far_apart(unwrap->density, wanted);
    bool was_shrunk =
        rules->mode == UNWRAP_KEEP && MAX(unwrap->pieces[0].width, unwrap->pieces[0].height) == rules->side;
    return unwrap->density <= wanted * SAME_DENSITY &&
           (was_shrunk || unwrap->density * SAME_DENSITY >= wanted);
}

/* Whether the unwrap gives every material of a lit seat what it asks for. */
static bool unwrap_suits(const layout_unwrap *unwrap, const plan_seat *seat, const plan *intent)
{
    const unwrap_rules *rules = &intent->rules;
    if (rules->mode == UNWRAP_SQUARES)
        return unwrap_is_square(unwrap, rules->square);
    unwrap_order order = class_order(seat->kind, intent->snapshot, seat->object);
    density_plan wanted = densities_plan(&order, rules);
    bool suits = content_hash_equal(unwrap->materials, (content_hash){0})
                     ? wanted.is_even && unwrap_has_density(unwrap, seat, wanted.main, rules)
                     : slots_have_key(&order.slots, rules->density, unwrap->materials);
    ARRAY_FREE(wanted.zones);
    ARRAY_FREE(order.slots);
    return suits;
}

static bool places_suit(const layout_object *saved, const scene_object *object, const plan *intent)
{
    for (uint32_t piece = 0; piece < saved->unwrap->piece_count; piece++) {
        layout_place place = saved->places[piece];
        layout_size size = saved->unwrap->pieces[piece];
        if (place.page != LAYOUT_NO_PAGE &&
            (MAX(place.x + size.width, place.y + size.height) > intent->rules.side ||
             !groups_equal(intent->basis->pages.items[place.page].group, object->group)))
            return false;
    }
    return layout_piece_is_lit(saved, 0);
}

static bool seat_is_unchanged(const plan_seat *seat, const layout_object *saved, const plan *intent)
{
    const layout_unwrap *unwrap = saved->unwrap;
    const scene_mesh *mesh = seat->kind->mesh;
    if (!content_hash_equal(unwrap->mesh, mesh->hash) || unwrap->triangle_count != mesh->triangle_count ||
        !class_scales_agree(class_scale_of(seat->object), unwrap->scale))
        return false;
    if (!blob_equal(unwrap->backs, seat->backs) && (unwrap->backs || !seat_is_lit(seat)))
        return false;
    if (!seat_is_lit(seat))
        return saved->places[0].page == LAYOUT_NO_PAGE;
    return unwrap_suits(unwrap, seat, intent) && places_suit(saved, seat->object, intent);
}

/* Warnings are about the UVs that a mesh has, or is expected to have. */
static bool seat_may_draw_warning(const plan_seat *seat, const unwrap_rules *rules)
{
    return seat_is_lit(seat) && rules->mode != UNWRAP_ALWAYS &&
           (rules->mode != UNWRAP_AUTO || seat->kind->mesh->uv1);
}

/* The side of the saved layout's squares, or 0 if it is not made of equal ones. */
static uint32_t saved_square(const layout *saved)
{
    uint32_t side = 0;
    for (size_t i = 0; i < saved->objects.count; i++) {
        const layout_object *object = saved->objects.items[i];
        if (object->places[0].page == LAYOUT_NO_PAGE)
            continue;
        side = side ? side : object->unwrap->pieces[0].width;
        if (!unwrap_is_square(object->unwrap, side))
            return 0;
    }
    return side;
}

/* Returns a saved object with more pieces for the seat's backs, so that its fronts stay where they are; or
 * NULL if they cannot be unwrapped. `unwraps` holds those made so far, which instances share. */
static const layout_object *object_extend(plan *intent, const plan_seat *seat, const layout_object *saved,
                                          hash_map *unwraps)
{
    content_hash key = content_hash_join(saved->unwrap->key, seat->backs->hash);
    layout_unwrap *unwrap = layout_unwrap_retain(hash_map_get(unwraps, key));
    unwrap_order order = class_order(seat->kind, intent->snapshot, seat->object);
    /* New backs may bring to light what was enclosed. */
    bool may_extend =
        content_hash_equal(saved->unwrap->materials, (content_hash){0}) ||
        content_hash_equal(saved->unwrap->materials, slots_key(&order.slots, intent->rules.density, false));
    if (!unwrap && may_extend)
        unwrap_add_backs(saved->unwrap, &order, seat->backs, &intent->rules, &unwrap, &(error){0});
    bool *lit_pieces = unwrap ? unwrap_lit_pieces(unwrap, &order) : NULL;
    ARRAY_FREE(order.slots);
    if (!unwrap)
        return NULL;
    hash_map_insert(unwraps, key)->pointer = unwrap;
    layout_object *extended = layout_object_create(saved->id, unwrap);
    for (uint32_t piece = 0; piece < unwrap->piece_count; piece++)
        extended->places[piece] =
            piece < saved->unwrap->piece_count
                ? saved->places[piece]
                : (layout_place){.page = lit_pieces[piece] ? PAGE_WANTED : LAYOUT_NO_PAGE};
    free(lit_pieces);
    layout_unwrap_release(unwrap);
    ARRAY_PUSH(intent->extended, extended);
    return extended;
}

static void plan_take_over(plan *intent, const layout *saved, bool is_own)
{
    plan_keep_nothing(intent);
    intent->basis = saved;
    unwrap_rules *rules = &intent->rules;
    uint32_t square =
        rules->mode == UNWRAP_SQUARES && rules->density == saved->density ? saved_square(saved) : 0;
    if (square > 2 * MAX(rules->padding, 1) && square <= rules->side)
        rules->square = square;
    bool keeps_any = false;
    hash_map extended_unwraps = {0};
    for (size_t i = 0; i < saved->objects.count; i++) {
        const layout_object *object = saved->objects.items[i];
        uint32_t slot = scene_slot_of(intent->snapshot, SCENE_OBJECT, object->id);
        plan_seat *seat = slot == SCENE_NO_SLOT ? NULL : &intent->seats.items[slot];
        if (!seat || !(is_own ? seat->object != NULL : seat_is_lit(seat)) ||
            !seat_is_unchanged(seat, object, intent))
            continue;
        if (seat->backs && !object->unwrap->backs)
            object = object_extend(intent, seat, object, &extended_unwraps);
        if (!object)
            continue;
        keeps_any = true;
        seat->kept = object;
        /* New instances share the saved unwrap only if it is for exactly their class's scale. */
        if (!vec3_equal(seat->kind->scale, object->unwrap->scale))
            continue;
        if (is_own && seat_may_draw_warning(seat, rules))
            class_unwrap_find(seat->kind, intent->snapshot, seat->object, seat->backs, rules, &seat->unwrap,
                              &(error){0});
        seat->unwrap = class_unwrap_adopt(seat->kind, intent->snapshot, seat->object, rules, object->unwrap);
    }
    hash_map_free(&extended_unwraps);
    if (!keeps_any)
        intent->basis = NULL;
}

void plan_adopt(plan *intent, const layout *saved)
{
    plan_take_over(intent, saved, false);
}

void plan_resume(plan *intent, const layout *saved)
{
    plan_take_over(intent, saved, true);
}
