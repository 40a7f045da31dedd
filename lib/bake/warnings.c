#include "bake/warnings.h"

/* An object gets a warning if more than this fraction of its texels is buried. A wall between two rooms has a
 * good part of its faces inside others. */
#define MOSTLY_BURIED 0.75
/* So many objects are named, and the rest are counted. */
#define MOST_NAMED 20

static void buried_list(const pipeline *bake, text_array *warnings)
{
    size_t found = 0;
    for (size_t slot = 0; slot < bake->scene.instances.slots.count; slot++) {
        const instance *item = &bake->scene.instances.slots.items[slot];
        double texels = item->texel_count, buried = bake->texels.buried_counts.items[slot];
        if (buried > MOSTLY_BURIED * texels && found++ < MOST_NAMED)
            ARRAY_PUSH(
                *warnings,
                text_format("object '%s' is mostly buried: %.0f%% of its texels lie inside geometry; move "
                            "it out, check its winding, or set lightmapped to false",
                            item->object->item.id, 100 * buried / texels));
    }
    if (found > MOST_NAMED)
        ARRAY_PUSH(*warnings, text_format("%zu more objects are mostly buried", found - MOST_NAMED));
}

void warnings_list(const pipeline *bake, text_array *warnings)
{
    text_array_free(warnings);
    for (size_t i = 0; i < bake->scene.layout->warnings.count; i++)
        ARRAY_PUSH(*warnings, text_copy(bake->scene.layout->warnings.items[i]));
    buried_list(bake, warnings);
    if (bake->scene.settings->source == SOURCE_PROBES && !bake->scene.reads_probes)
        ARRAY_PUSH(
            *warnings,
            text_copy("the source is probes but the scene has no grid, so texels trace their own rays; "
                      "add a grid, or give --probes"));
    if (bake->scene.lights.unmasked_count)
        ARRAY_PUSH(
            *warnings,
            text_format("the shadow mask has four channels, and none is left for %u of the lights; give "
                        "the lights ranges, so that fewer overlap",
                        bake->scene.lights.unmasked_count));
}
