#include "atlas/plan.h"

#include "atlas/pages.h"

/* The share of the texels that is surface, when a refusal suggests a density. */
#define CAUTIOUS_FILL 0.4
/* Ground is set apart if it has this many times the area of all else. */
#define DWARFING_GROUND 3.0

void seat_measure(plan_seat *seat, const scene *snapshot)
{
    const scene_settings *settings = scene_settings_of(snapshot);
    scale_class *kind = seat->kind;
    bool has_ground = settings->density == 0 && settings->unwrap != UNWRAP_SQUARES;
    if (has_ground && seat->object->lightmapped)
        zones_seek_ground(&kind->map, kind->mesh, kind->scale);
    slot_rules slots = slots_of(snapshot, seat->object);
    seat->lit = seat->lit_ground = (surface_extent){0};
    seat->largest_scale = 0;
    for (size_t i = 0; i < kind->map.zones.count; i++) {
        const zone *part = &kind->map.zones.items[i];
        slot_rule rule = slots.items[part->slot];
        if (!rule.is_lit || part->extent.area == 0)
            continue;
        extent_add(has_ground && part->is_ground ? &seat->lit_ground : &seat->lit, part->extent,
                   rule.density_scale);
        seat->largest_scale = fmax(seat->largest_scale, rule.density_scale);
    }
    ARRAY_FREE(slots);
}

plan_totals plan_total(const plan *intent)
{
    plan_totals totals = {0};
    surface_extent lit = {0}, ground = {0};
    for (size_t slot = 0; slot < intent->seats.count; slot++) {
        const plan_seat *seat = &intent->seats.items[slot];
        if (!seat_is_lit(seat))
            continue;
        totals.objects++;
        totals.square_side = MAX(totals.square_side, seat->kind->square_side * seat->largest_scale);
        extent_add(&lit, seat->lit, 1);
        extent_add(&ground, seat->lit_ground, 1);
    }
    if (lit.area > 0 && ground.area >= DWARFING_GROUND * lit.area)
        totals.ground_area = ground.area;
    else
        extent_add(&lit, ground, 1);
    totals.area = lit.area;
    totals.widest = lit.widest;
    return totals;
}

double plan_texels(const plan *intent, const plan_totals *totals)
{
    const unwrap_rules *rules = &intent->rules;
    if (rules->mode == UNWRAP_SQUARES)
        return (double)totals->objects * rules->square * rules->square;
    double on_ground = MIN(rules->density, rules->ground_density);
    return totals->area * rules->density * rules->density + totals->ground_area * on_ground * on_ground;
}

void plan_set_density(plan *intent, float density)
{
    unwrap_rules *rules = &intent->rules;
    rules->density = density;
    if (rules->mode != UNWRAP_SQUARES)
        return;
    double inside = fmax(plan_total(intent).square_side * density, LAYOUT_BLOCK);
    rules->square = blocks_round_up(fmin(inside + 2 * MAX(rules->padding, 1), rules->side));
}

void plan_keep_nothing(plan *intent)
{
    intent->basis = NULL;
    for (size_t slot = 0; slot < intent->seats.count; slot++) {
        intent->seats.items[slot].kept = NULL;
        intent->seats.items[slot].unwrap = NULL;
    }
}

static status plan_check_size(const plan *intent, double texels, error *err)
{
    const unwrap_rules *rules = &intent->rules;
    double limit = fmin(LAYOUT_MAX_TEXELS, (double)LAYOUT_MAX_PAGES * rules->side * rules->side);
    if (texels <= limit)
        return STATUS_OK;
    return error_set(
        err, STATUS_LIMIT,
        "at density %g the scene needs %.4g texels or more, and the limit is %.0f (%d in all, on at most "
        "%d pages); try density %g, or make large objects not lightmapped",
        rules->density, texels, limit, LAYOUT_MAX_TEXELS, LAYOUT_MAX_PAGES,
        density_round(rules->density * sqrt(CAUTIOUS_FILL * limit / texels)));
}

static double seat_widest(const plan_seat *seat)
{
    return MAX(seat->lit.widest, seat->lit_ground.widest);
}

/* Refuses, before all else, a triangle that no page holds, unless the mesh's own UVs may yet save it. */
static status plan_check_triangles(const plan *intent, const plan_totals *totals, error *err)
{
    const unwrap_rules *rules = &intent->rules;
    if (rules->mode == UNWRAP_SQUARES || rules->density <= unwrap_density_limit(rules, totals->widest))
        return STATUS_OK;
    const plan_seat *seat = intent->seats.items;
    while (!seat_is_lit(seat) || seat_widest(seat) < totals->widest)
        seat++;
    if (seat->kept || (rules->mode != UNWRAP_ALWAYS && seat->kind->mesh->uv1))
        return STATUS_OK;
    class_unwrap *unwrap;
    return class_unwrap_find(seat->kind, intent->snapshot, seat->object, seat->backs, rules, &unwrap, err);
}

static int seat_compare(const void *a, const void *b)
{
    const plan_seat *first = *(plan_seat *const *)a;
    const plan_seat *second = *(plan_seat *const *)b;
    if (seat_widest(first) != seat_widest(second))
        return seat_widest(first) > seat_widest(second) ? -1 : 1;
    return (first > second) - (first < second);
}

/* The largest triangles rank first, so that the density that a refusal gives fits every object. */
static status plan_unwrap(plan *intent, error *err)
{
    ARRAY(plan_seat *) open = {0};
    for (size_t slot = 0; slot < intent->seats.count; slot++)
        if (intent->seats.items[slot].object && !intent->seats.items[slot].kept)
            ARRAY_PUSH(open, &intent->seats.items[slot]);
    if (open.count > 0)
        qsort(open.items, open.count, sizeof(plan_seat *), seat_compare);
    unwrap_request *requests = NEW(unwrap_request, open.count);
    for (size_t i = 0; i < open.count; i++) {
        plan_seat *seat = open.items[i];
        requests[i] = (unwrap_request){seat->kind, seat->object, seat->backs, &seat->unwrap};
    }
    status outcome = class_unwraps_find(requests, open.count, intent->snapshot, &intent->rules, err);
    free(requests);
    ARRAY_FREE(open);
    return outcome;
}

static double plan_rectangle_texels(const plan *intent)
{
    double texels = 0;
    for (size_t slot = 0; slot < intent->seats.count; slot++) {
        const plan_seat *seat = &intent->seats.items[slot];
        if (!seat_is_lit(seat))
            continue;
        const layout_unwrap *unwrap = seat->kept ? seat->kept->unwrap : seat->unwrap->unwrap;
        for (uint32_t piece = 0; piece < unwrap->piece_count; piece++)
            if (seat->kept ? layout_piece_is_lit(seat->kept, piece) : seat->unwrap->lit_pieces[piece])
                texels += (double)unwrap->pieces[piece].width * unwrap->pieces[piece].height;
    }
    return texels;
}

static layout_object *seat_new_object(const plan_seat *seat)
{
    layout_object *object = layout_object_create(seat->object->item.id, seat->unwrap->unwrap);
    for (uint32_t piece = 0; piece < object->unwrap->piece_count; piece++)
        object->places[piece].page = seat->unwrap->lit_pieces[piece] ? PAGE_WANTED : LAYOUT_NO_PAGE;
    return object;
}

static bool object_wants_page(const layout_object *object)
{
    for (uint32_t piece = 0; piece < object->unwrap->piece_count; piece++)
        if (object->places[piece].page == PAGE_WANTED)
            return true;
    return false;
}

static status plan_place(const plan *intent, layout *result, error *err)
{
    result->density = intent->rules.density;
    for (size_t page = 0; intent->basis && page < intent->basis->pages.count; page++)
        ARRAY_PUSH(result->pages, (layout_page){.group = text_copy(intent->basis->pages.items[page].group)});
    ARRAY(page_request) requests = {0};
    ARRAY_RESIZE(result->objects, intent->seats.count);
    for (size_t slot = 0; slot < intent->seats.count; slot++) {
        const plan_seat *seat = &intent->seats.items[slot];
        if (!seat->object)
            continue;
        result->objects.items[slot] = seat->kept ? layout_object_retain(seat->kept) : seat_new_object(seat);
        if (object_wants_page(result->objects.items[slot]))
            ARRAY_PUSH(requests, (page_request){result->objects.items[slot], seat->object->group});
    }
    status outcome = pages_place(result, requests.items, requests.count, intent->rules.side, err);
    ARRAY_FREE(requests);
    if (outcome == STATUS_OK && result->pages.count > LAYOUT_MAX_PAGES)
        return error_set(
            err, STATUS_LIMIT,
            "the scene needs %zu pages, and the limit is %d; raise page, lower the density, or use "
            "fewer groups",
            result->pages.count, LAYOUT_MAX_PAGES);
    return outcome;
}

status plan_build(plan *intent, layout **built, error *err)
{
    plan_totals totals = plan_total(intent);
    TRY(plan_check_triangles(intent, &totals, err));
    TRY(plan_check_size(intent, plan_texels(intent, &totals), err));
    TRY(plan_unwrap(intent, err));
    TRY(plan_check_size(intent, plan_rectangle_texels(intent), err));
    layout *result = layout_create();
    status outcome = plan_place(intent, result, err);
    if (outcome == STATUS_OK)
        *built = result;
    else
        layout_release(result);
    return outcome;
}

status plan_check_budget(const plan *intent, const layout *built, error *err)
{
    uint32_t budget = intent->settings->max_pages;
    if (budget == 0 || built->pages.count <= budget)
        return STATUS_OK;
    return error_set(
        err, STATUS_LIMIT,
        "at density %g the scene needs %zu pages of %u texels, and max_pages is %u; raise max_pages or "
        "page, or %s",
        built->density, built->pages.count, intent->rules.side, budget,
        intent->settings->density > 0 ? "give no density to get one that fits" : "use fewer groups");
}
