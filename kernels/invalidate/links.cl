/* Finds the links of a patch that an edit has made dirty, and traces them again. */

/* Returns a bit for each of eight links that crosses one of the edit's boxes, or ends within `margin` of
 * one. */
INLINE uint links_touch_edit(const kernel_globals *kg, float3 origin, float8 x, float8 y, float8 z,
                             float8 length, float margin)
{
    float8 inverse_x = safe_reciprocal8(x), inverse_y = safe_reciprocal8(y), inverse_z = safe_reciprocal8(z);
    int8 touches = 0;
    for (uint i = 0; i < kg->scene->edit_box_count; i++) {
        float3 low = load3(kg->edit_boxes[i].low), high = load3(kg->edit_boxes[i].high);
        float8 entry = 0, exit = length;
        int8 ends_near = -1;
#define CLIP(axis)                                                                                           \
    {                                                                                                        \
        float8 a = (low.axis - origin.axis) * inverse_##axis,                                                \
               b = (high.axis - origin.axis) * inverse_##axis;                                               \
        float8 end = origin.axis + axis * length, first = LESSER(a, b), last = GREATER(a, b);                \
        entry = GREATER(entry, first), exit = LESSER(exit, last);                                            \
        ends_near &= (end >= low.axis - margin) & (end <= high.axis + margin);                               \
    }
        CLIP(x);
        CLIP(y);
        CLIP(z);
#undef CLIP
        touches |= (entry <= exit) | ends_near;
    }
    return MASK_OF_8(touches);
}

/* Returns a bit for each dirty link of a patch. It computes the directions of link_direction() eight at a
 * time, because this test would otherwise be most of an edit's cost. */
INLINE ulong links_changed(const kernel_globals *kg, const patch_receiver *receiver,
                           __global const float *lengths, float margin)
{
    lanes8 cosines, sines;
#pragma unroll
    for (uint i = 0; i < 8; i++) {
        float2 around = circle_point(fraction((float)i * GOLDEN_TURN));
        cosines.lane[i] = around.x, sines.lane[i] = around.y;
    }
    const float2 advance = circle_point(fraction(8 * GOLDEN_TURN));
    float8 cosine = cosines.all, sine = sines.all;
    float3 face = receiver->at.face;

    ulong changed = 0;
    for (uint first = 0; first < PATCH_LINKS; first += 8) {
        float8 stratum = ((float8)(0, 1, 2, 3, 4, 5, 6, 7) + ((float)first + receiver->shift)) / PATCH_LINKS;
        float8 radius = sqrt(stratum), a = cosine * radius, b = sine * radius,
               c = sqrt(GREATER(1 - stratum, (float8)(0)));
        float8 x = receiver->axes.x.x * a + receiver->axes.y.x * b + receiver->axes.z.x * c;
        float8 y = receiver->axes.x.y * a + receiver->axes.y.y * b + receiver->axes.z.y * c;
        float8 z = receiver->axes.x.z * a + receiver->axes.y.z * b + receiver->axes.z.z * c;
        float8 inwards = 2 * LESSER(x * face.x + y * face.y + z * face.z, (float8)(0));
        float8 length = ROW(lengths + first);
        changed |=
            (ulong)links_touch_edit(kg, receiver->at.position, x - face.x * inwards, y - face.y * inwards,
                                    z - face.z * inwards, GREATER(length, -length), margin)
            << first;
        float8 rotated = cosine * advance.x - sine * advance.y;
        sine = sine * advance.x + cosine * advance.y, cosine = rotated;
    }
    return changed;
}

/* Returns whether this edit has changed any link of a patch. All styles share the links, so the static style,
 * which runs first, retraces them and leaves the answer for the others. */
INLINE bool links_update(kernel_globals *kg, uint patch, patch_receiver *receiver, bool is_moved,
                         bool is_near, float margin)
{
    __global link_summary *summary = kg->write.link_summaries + patch;
    if (kg->sources->style != 0)
        return summary->relinked_at == kg->scene->edit;
    if (is_moved) {
        receiver->hit_low = receiver->at.position - margin,
        receiver->hit_high = receiver->at.position + margin;
        receiver->miss_low = FAR_AWAY, receiver->miss_high = -FAR_AWAY;
    }
    if (is_near)
        patch_connect_neighbours(kg, patch, &receiver->at);
    ulong dirty = is_moved ? ~0UL
                           : links_changed(kg, receiver, kg->link_lengths + patch * (ulong)PATCH_LINKS,
                                           LINK_END_MARGIN * receiver->size);
    if (!links_retrace(kg, patch, receiver, dirty, margin) && !is_moved)
        return false;
    summary->relinked_at = kg->scene->edit;
    return true;
}
