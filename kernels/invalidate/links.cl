/* Finds the links of a patch that an edit has made dirty, and traces them again. */

/* Returns a bit for each of eight links that crosses one of the edit's boxes, and in `near` one for each that
 * ends within `margin` of one. */
INLINE uint links_cross_edit(const kernel_globals *kg, float3 origin, float8 x, float8 y, float8 z,
                             float8 length, float margin, uint *near)
{
    float8 inverse_x = safe_reciprocal8(x), inverse_y = safe_reciprocal8(y), inverse_z = safe_reciprocal8(z);
    int8 crosses = 0, is_near = 0;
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
        crosses |= entry <= exit, is_near |= ends_near;
    }
    *near = MASK_OF_8(is_near);
    return MASK_OF_8(crosses);
}

/* Returns whether a link that ends near the edit, by the margin of its patch's coarsest hit, also does by
 * that of its own. A lost link does not know its own. */
INLINE bool link_ends_near_edit(const kernel_globals *kg, ulong at, const patch_receiver *receiver,
                                float3 direction)
{
    uint target = kg->links[at];
    float length = fabs(kg->link_lengths[at]);
    if (target == LOST_PATCH)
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
    float known_coarsest = as_float(summary->coarsest_hit_bits);
    relinking work;
    relinking_begin(kg, &work, patch, known_coarsest);
    for (uint row = team_member(); row < LINK_ROWS; row += TEAM_SIZE) {
        link_row links = link_row_at(kg, patch, &work.receiver, row);
        uint crossing = 0xff, near = 0;
        if (!is_moved)
            crossing = links_cross_edit(kg, work.receiver.at.position, links.x.all, links.y.all, links.z.all,
                                        links.length, LINK_END_MARGIN * known_coarsest, &near);
        for (uint bits = crossing | near; bits; bits &= bits - 1) {
            uint link = 8 * row + LOWEST_BIT(bits);
            float3 direction = link_row_direction(&links, LOWEST_BIT(bits));
            if ((crossing & bits & -bits) ||
                link_ends_near_edit(kg, patch * (ulong)PATCH_LINKS + link, &work.receiver, direction))
                relinking_add(kg, &work, link, direction);
        }
    }
    relinking_end(kg, &work);
    if (work.coarsest > known_coarsest)
        JOB_MAX(&summary->coarsest_hit_bits, as_uint(work.coarsest));
    if (is_moved || work.differs || work.coarsest > known_coarsest)
        summary->relinked_at = kg->scene->edit;
}
