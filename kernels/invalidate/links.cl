/* Finds the links of a patch that an edit has made dirty, and traces them again. */

/* The margin goes by the patches that the links hit, which are larger than those of a small shape. */
INLINE float link_end_margin(const kernel_globals *kg, const patch_receiver *receiver)
{
    return LINK_END_MARGIN * greater(receiver->size, kg->scene->usual_patch_size);
}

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

INLINE bool bounds_overlap_edit(const kernel_globals *kg, __global const box *bounds)
{
    return edit_overlaps(kg, load3(bounds->low), load3(bounds->high));
}

/* Traces the dirty links of a group's patches again, and notes the patches where any came out differently.
 * All styles share the links, so this runs only with the static one, which comes first.
 *
 * Reads: patches.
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
    bool differs = is_moved;
    for (uint row = team_member(); row < LINK_ROWS; row += TEAM_SIZE) {
        link_row links = link_row_at(kg, patch, &receiver, row);
        uint dirty = is_moved ? 0xff
                              : links_touch_edit(kg, receiver.at.position, links.x.all, links.y.all,
                                                 links.z.all, links.length, link_end_margin(kg, &receiver));
        for (; dirty; dirty &= dirty - 1)
            differs |= link_retrace(kg, patch, &receiver, 8 * row + LOWEST_BIT(dirty),
                                    link_row_direction(&links, LOWEST_BIT(dirty)));
    }
    if (differs)
        summary->relinked_at = kg->scene->edit;
}
