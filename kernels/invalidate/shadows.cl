/* Decides whether an edit can have changed a light's shadows. */

/* As a fraction of a shadow ray's length: a blocker this near to the edit counts as part of it, which covers
 * rounding. */
#define BLOCKER_MARGIN 1e-5F

/* Returns whether any shadow ray to a light, from within `width` of a position, can pass through the edit.
 * The test is conservative and traces nothing. */
INLINE bool light_passes_edit(const kernel_globals *kg, __global const light_record *light, float3 position,
                              float width)
{
    if (light->kind != LIGHT_KIND_SUN) {
        width +=
            2 * (light->kind >= LIGHT_KIND_RECTANGLE ? light->extent.x + light->extent.y : light->radius);
        float3 centre = load3(light->frame.translation);
        return edit_overlaps(kg, LESSER(position, centre) - width, GREATER(position, centre) + width) &&
               edit_is_crossed(kg, position, centre - position, 1, width);
    }
    float furthest = 0;
    for (uint i = 0; i < kg->scene->edit_box_count && light->radius > 0; i++)
        furthest = greater(furthest, length3(GREATER(load3(kg->edit_boxes[i].high) - position,
                                                     position - load3(kg->edit_boxes[i].low))));
    return edit_is_crossed(kg, position, load3(light->frame.column[2]), FAR_AWAY,
                           width + 2 * light->radius * furthest);
}

/* Traces a shadow ray, and returns whether the edit can have changed its light. It cannot if geometry outside
 * the edit blocks the ray. */
INLINE bool shadow_is_dirty(kernel_globals *kg, __global const light_record *light, ray *shadow)
{
    return largest(light_visibility(kg, light, shadow)) > 0 ||
           edit_is_near(kg, shadow->origin + shadow->direction * shadow->end, shadow->end * BLOCKER_MARGIN);
}
