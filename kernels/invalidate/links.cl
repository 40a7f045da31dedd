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

/* Returns whether a link that touches the edit, by the margin of its patch's coarsest hit, also does by that
 * of its own. A lost link does not know its own. */
INLINE bool link_is_dirty(const kernel_globals *kg, ulong at, const patch_receiver *receiver,
                          float3 direction)
{
    uint target = kg->links[at];
    float length = fabs(kg->link_lengths[at]);
    if (target == LOST_PATCH || edit_is_crossed(kg, receiver->at.position, direction, length, 0))
        return true;
    return target != NO_PATCH &&
           edit_is_near(kg, receiver->at.position + direction * length,
                        LINK_END_MARGIN * greater(receiver->size, patch_instance(kg, target)->patch_size));
}

INLINE bool bounds_overlap_edit(const kernel_globals *kg, __global const box *bounds)
{
    return edit_overlaps(kg, load3(bounds->low), load3(bounds->high));
}

INLINE bool misses_may_cross_edit(const kernel_globals *kg, uint patch)
{
    __global const link_summary *summary = kg->link_summaries + patch;
    return bounds_overlap_edit(kg, &summary->miss_bounds) &&
           (kg->scene->edit_leaves_arena ||
            edit_is_near(kg, load3(kg->patches[patch].position), summary->miss_reach));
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
    if (!patch_is_in_use(kg, patch) ||
        !(is_moved || bounds_overlap_edit(kg, &summary->hit_bounds) || misses_may_cross_edit(kg, patch)))
        return;
    patch_receiver receiver = receiver_make(kg, patch);
    float known_coarsest = as_float(summary->coarsest_hit_bits), coarsest = known_coarsest;
    bool differs = is_moved;
    for (uint row = team_member(); row < LINK_ROWS; row += TEAM_SIZE) {
        link_row links = link_row_at(kg, patch, &receiver, row);
        uint touching = is_moved
                            ? 0xff
                            : links_touch_edit(kg, receiver.at.position, links.x.all, links.y.all,
                                               links.z.all, links.length, LINK_END_MARGIN * known_coarsest);
        for (; touching; touching &= touching - 1) {
            uint link = 8 * row + LOWEST_BIT(touching);
            float3 direction = link_row_direction(&links, LOWEST_BIT(touching));
            if (is_moved || link_is_dirty(kg, patch * (ulong)PATCH_LINKS + link, &receiver, direction))
                differs |= link_retrace(kg, patch, &receiver, link, direction, &coarsest);
        }
    }
    if (coarsest > known_coarsest)
        JOB_MAX(&summary->coarsest_hit_bits, as_uint(coarsest));
    if (differs || coarsest > known_coarsest)
        summary->relinked_at = kg->scene->edit;
}
