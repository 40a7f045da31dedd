/* The warnings of a layout. Every object that one concerns gets its own. */
#include "atlas/plan.h"

/* Texels of surface below which an object's light is little more than one colour a face. */
#define FEW_TEXELS 16.0
/* The share of the wanted density that counts as reaching it. */
#define DENSITY_MET 0.99

static void warn_of_uvs(const plan *intent, layout *built)
{
    for (size_t slot = 0; slot < intent->seats.count; slot++) {
        const plan_seat *seat = &intent->seats.items[slot];
        if (seat->unwrap && seat->unwrap->warning)
            ARRAY_PUSH(built->warnings, text_format("mesh '%s' of object '%s': %s", seat->object->mesh,
                                                    seat->object->item.id, seat->unwrap->warning));
    }
}

static void warn_of_few_texels(const plan *intent, layout *built)
{
    for (size_t slot = 0; slot < intent->seats.count; slot++) {
        const plan_seat *seat = &intent->seats.items[slot];
        if (!seat_is_lit(seat))
            continue;
        double density = built->objects.items[slot]->unwrap->density;
        double texels = seat->kind->map.whole.area * density * density;
        if (texels < FEW_TEXELS)
            ARRAY_PUSH(built->warnings,
                       text_format("object '%s' has too few texels (its surface covers %.2g); raise its "
                                   "density_scale, or make it not lightmapped and light it from probes",
                                   seat->object->item.id, texels));
    }
}

static void warn_of_small_squares(const plan *intent, layout *built)
{
    const unwrap_rules *rules = &intent->rules;
    for (size_t slot = 0; slot < intent->seats.count && rules->mode == UNWRAP_SQUARES; slot++) {
        const plan_seat *seat = &intent->seats.items[slot];
        if (!seat_is_lit(seat))
            continue;
        double reached = built->objects.items[slot]->unwrap->density;
        if (reached < DENSITY_MET * rules->density * seat->largest_scale)
            ARRAY_PUSH(
                built->warnings,
                text_format("object '%s' reaches only %.3g texels a metre in a square of %u texels; set "
                            "unwrap to 'auto' for an even density",
                            seat->object->item.id, reached, rules->square));
    }
}

void plan_warn(const plan *intent, layout *built)
{
    warn_of_uvs(intent, built);
    warn_of_few_texels(intent, built);
    warn_of_small_squares(intent, built);
}
