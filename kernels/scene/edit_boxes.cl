/* Geometric tests against the boxes that hold all the geometry which the last edit added or removed. */

INLINE bool edit_overlaps(const kernel_globals *kg, float3 low, float3 high)
{
    for (uint i = 0; i < kg->scene->edit_box_count; i++)
        if (largest(GREATER(load3(kg->edit_boxes[i].low) - high, low - load3(kg->edit_boxes[i].high))) <= 0)
            return true;
    return false;
}

INLINE bool edit_is_near(const kernel_globals *kg, float3 point, float margin)
{
    return edit_overlaps(kg, point - margin, point + margin);
}

/* Returns the least margin with which edit_is_near() holds. */
INLINE float edit_distance(const kernel_globals *kg, float3 point)
{
    float least = FAR_AWAY;
    for (uint i = 0; i < kg->scene->edit_box_count; i++)
        least = lesser(least, largest(GREATER(load3(kg->edit_boxes[i].low) - point,
                                              point - load3(kg->edit_boxes[i].high))));
    return least;
}

/* Returns whether a segment passes within `margin` of a box. `inverse` has the reciprocals of its direction.
 */
INLINE bool box_is_crossed(__global const box *bounds, float3 origin, float3 inverse, float length,
                           float margin)
{
    float3 a = (load3(bounds->low) - margin - origin) * inverse,
           b = (load3(bounds->high) + margin - origin) * inverse;
    return greater(largest(LESSER(a, b)), 0.0F) <= lesser(-largest(-GREATER(a, b)), length);
}

INLINE bool edit_is_crossed(const kernel_globals *kg, float3 origin, float3 direction, float length,
                            float margin)
{
    float3 inverse = safe_reciprocal(direction);
    for (uint i = 0; i < kg->scene->edit_box_count; i++)
        if (box_is_crossed(kg->edit_boxes + i, origin, inverse, length, margin))
            return true;
    return false;
}
