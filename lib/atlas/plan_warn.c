/* The warnings of a layout. Each kind names its first few objects and counts the rest. */
#include "atlas/plan.h"

/* Texels of surface below which an object's light is little more than one colour a face. */
#define FEW_TEXELS 16.0
/* The share of the wanted density that counts as reaching it. */
#define DENSITY_MET 0.99

enum {
    MOST_NAMED = 8
};

/* Meshes with a TEXCOORD_1 and those without are counted apart, so that many which merely lack one do not
 * hide a fault in another's. */
static void warn_of_uvs(const plan *intent, bool with_uv1, layout *built)
{
    const class_unwrap *named[MOST_NAMED];
    size_t named_count = 0;
    size_t others = 0;
    for (size_t slot = 0; slot < intent->seats.count; slot++) {
        const plan_seat *seat = &intent->seats.items[slot];
        if (!seat->unwrap || !seat->unwrap->warning || (seat->kind->mesh->uv1 != NULL) != with_uv1)
            continue;
        size_t known = 0;
        while (known < named_count && named[known] != seat->unwrap)
            known++;
        if (known == MOST_NAMED) {
            others++;
        } else if (known == named_count) {
            named[named_count++] = seat->unwrap;
            ARRAY_PUSH(built->warnings, text_format("mesh '%s' of object '%s': %s", seat->object->mesh,
                                                    seat->object->item.id, seat->unwrap->warning));
        }
    }
    if (others > 0)
        ARRAY_PUSH(built->warnings,
                   text_format("%zu more objects have meshes whose UVs drew a warning", others));
}

static void warn_of_few_texels(const plan *intent, layout *built)
{
    size_t count = 0;
    for (size_t slot = 0; slot < intent->seats.count; slot++) {
        const plan_seat *seat = &intent->seats.items[slot];
        if (!seat_is_lit(seat))
            continue;
        double density = built->objects.items[slot]->unwrap->density;
        double texels = seat->kind->extent.area * density * density;
        if (texels < FEW_TEXELS && count++ < MOST_NAMED)
            ARRAY_PUSH(built->warnings,
                       text_format("object '%s' has too few texels (its surface covers %.2g); raise its "
                                   "density_scale, or make it not lightmapped and light it from probes",
                                   seat->object->item.id, texels));
    }
    if (count > MOST_NAMED)
        ARRAY_PUSH(built->warnings, text_format("%zu more objects have too few texels", count - MOST_NAMED));
}

static void warn_of_small_squares(const plan *intent, layout *built)
{
    const unwrap_rules *rules = &intent->rules;
    size_t count = 0;
    for (size_t slot = 0; slot < intent->seats.count && rules->mode == UNWRAP_SQUARES; slot++) {
        const plan_seat *seat = &intent->seats.items[slot];
        if (!seat_is_lit(seat))
            continue;
        double reached = built->objects.items[slot]->unwrap->density;
        if (reached < DENSITY_MET * rules->density * seat->object->density_scale && count++ < MOST_NAMED)
            ARRAY_PUSH(
                built->warnings,
                text_format("object '%s' reaches only %.3g texels a metre in a square of %u texels; set "
                            "unwrap to 'auto' for an even density",
                            seat->object->item.id, reached, rules->square));
    }
    if (count > MOST_NAMED)
        ARRAY_PUSH(built->warnings,
                   text_format("%zu more objects miss the density in their squares", count - MOST_NAMED));
}

void plan_warn(const plan *intent, layout *built)
{
    warn_of_uvs(intent, true, built);
    warn_of_uvs(intent, false, built);
    warn_of_few_texels(intent, built);
    warn_of_small_squares(intent, built);
}
