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

/* Returns a bit for each dirty link of one row. It computes the directions of link_direction() eight at a
 * time, because this test would otherwise be most of an edit's cost. */
INLINE uint link_row_dirty(const kernel_globals *kg, uint patch, const patch_receiver *receiver, uint row)
{
    lanes8 cosines, sines;
#pragma unroll
    for (uint i = 0; i < 8; i++) {
        float2 around = circle_point(fraction((float)i * GOLDEN_TURN));
        cosines.lane[i] = around.x, sines.lane[i] = around.y;
    }
    float first = (float)(8 * row);
    float2 turn = circle_point(fraction(first * GOLDEN_TURN));
    float8 stratum = ((float8)(0, 1, 2, 3, 4, 5, 6, 7) + (first + receiver->shift)) / PATCH_LINKS;
    float8 radius = sqrt(stratum), a = (cosines.all * turn.x - sines.all * turn.y) * radius,
           b = (sines.all * turn.x + cosines.all * turn.y) * radius,
           c = sqrt(GREATER(1 - stratum, (float8)(0)));
    float8 x = receiver->axes.x.x * a + receiver->axes.y.x * b + receiver->axes.z.x * c;
    float8 y = receiver->axes.x.y * a + receiver->axes.y.y * b + receiver->axes.z.y * c;
    float8 z = receiver->axes.x.z * a + receiver->axes.y.z * b + receiver->axes.z.z * c;
    float3 face = receiver->at.face;
    float8 inwards = 2 * LESSER(x * face.x + y * face.y + z * face.z, (float8)(0));
    float8 length = ROW(kg->link_lengths + patch * (ulong)PATCH_LINKS + 8 * row);
    return links_touch_edit(kg, receiver->at.position, x - face.x * inwards, y - face.y * inwards,
                            z - face.z * inwards, GREATER(length, -length), LINK_END_MARGIN * receiver->size);
}

INLINE bool bounds_overlap_edit(const kernel_globals *kg, __global const box *bounds)
{
    return edit_overlaps(kg, load3(bounds->low), load3(bounds->high));
}

/* Traces the dirty links of a group's patches again, and notes those that came out differently. All styles
 * share the links, so this runs only with the static one, which comes first.
 *
 * Reads: groups, patches.
 * Writes: link_summaries, links, link_lengths. */
KERNEL(retrace_links, patch_update_job, LANES *TEAM_SIZE)
{
    uint patch = job->group * LANES + lane / TEAM_SIZE;
    __global link_summary *summary = kg->write.link_summaries + patch;
    bool is_moved = job->dirty & GROUP_MOVED;
    if (!patch_is_in_use(kg, patch) || !(is_moved || bounds_overlap_edit(kg, &summary->hit_bounds) ||
                                         bounds_overlap_edit(kg, &summary->miss_bounds)))
        return;
    patch_receiver receiver = receiver_make(kg, patch);
    for (uint row = team_member(); row < LINK_ROWS; row += TEAM_SIZE) {
        uint changed = 0;
        for (uint bits = is_moved ? 0xff : link_row_dirty(kg, patch, &receiver, row); bits; bits &= bits - 1)
            if (link_retrace(kg, patch, &receiver, 8 * row + LOWEST_BIT(bits)) || is_moved)
                changed |= bits & -bits;
        ((__global uchar *)summary->changed_links)[row] = (uchar)changed;
        if (changed)
            summary->relinked_at = kg->scene->edit;
    }
}
