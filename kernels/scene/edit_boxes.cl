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

/* Returns whether a segment passes within `margin` of one of the boxes. */
INLINE bool edit_is_crossed(const kernel_globals *kg, float3 origin, float3 direction, float length,
                            float margin)
{
    float3 inverse = safe_reciprocal(direction);
    for (uint i = 0; i < kg->scene->edit_box_count; i++) {
        float3 a = (load3(kg->edit_boxes[i].low) - margin - origin) * inverse;
        float3 b = (load3(kg->edit_boxes[i].high) + margin - origin) * inverse;
        if (greater(largest(LESSER(a, b)), 0.0F) <= lesser(-largest(-GREATER(a, b)), length))
            return true;
    }
    return false;
}
