/* Decides which parts of a patch's light an edit has made dirty, and computes those again. */

INLINE bool suns_pass_edit(const kernel_globals *kg, __global const patch_record *record)
{
    for (uint i = 0; i < kg->sources->sun_count; i++)
        if (light_passes_edit(kg, kg->lights + i, load3(record->position), record->clearance))
            return true;
    return false;
}

/* Returns whether a patch has a dirty shadow ray, among those that cross the edit and those of edited lights.
 * Shadow rays to lamps lie within its hit bounds, so they can cross the edit only if that overlaps those
 * bounds. */
INLINE bool lamps_changed(kernel_globals *kg, const patch_receiver *receiver, float spread,
                          bool overlaps_hits)
{
    uint rows = light_row_count(kg->sources->light_count);
    uint tested = overlaps_hits               ? kg->sources->light_count
                  : kg->scene->edit_box_count ? kg->sources->sun_count
                                              : 0;
    for (uint is_edited = 0; is_edited < 2; is_edited++) {
        light_roulette roulette =
            is_edited ? light_roulette_begin(rows, rows + light_row_count(kg->sources->edited_light_count))
                      : light_roulette_begin(0, light_row_count(tested));
        float probability;
        for (uint index; (index = light_roulette_next(kg, &roulette, receiver, &probability)) != NONE;) {
            __global const light_record *light =
                kg->lights + (is_edited ? index - rows * BVH_WIDTH + kg->sources->light_count : index);
            if (!is_edited && !light_passes_edit(kg, light, receiver->at.position, spread))
                continue;
            for (uint i = 0; i < patch_light_sample_count(light, receiver); i++) {
                ray shadow;
                if (largest(patch_light_sample(kg, light, receiver, i, spread, &shadow)) > 0 &&
                    (is_edited || edit_is_crossed(kg, shadow.origin, shadow.direction, shadow.end, 0)) &&
                    shadow_is_dirty(kg, light, &shadow))
                    return true;
            }
        }
    }
    return false;
}

/* Brings the direct light of a group's patches, and what follows from their links, up to date with the edit.
 * A patch with new light activates its group for the solver.
 *
 * Reads: links, link_lengths.
 * Writes: groups, districts, patches, link_summaries, patch_lights, exitances, smoothed. */
KERNEL(update_patches, patch_update_job, LANES)
{
    uint patch = job->group * LANES + lane;
    __global const link_summary *summary = kg->link_summaries + patch;
    bool is_moved = job->dirty & GROUP_MOVED;
    if (!patch_is_in_use(kg, patch))
        return;
    patch_poll_if_overlooked(kg, patch, launch.sweep.solve);
    bool overlaps_hits = is_moved || bounds_overlap_edit(kg, &summary->hit_bounds);
    bool overlaps_rays = overlaps_hits || misses_may_cross_edit(kg, patch);
    if (!overlaps_rays && !job->dirty && !kg->sources->edited_light_count &&
        !suns_pass_edit(kg, kg->patches + patch))
        return;

    if (patch_instance(kg, patch)->flags & (INSTANCE_UNSEEN | INSTANCE_TRANSLUCENT))
        kg->write.districts[job->group / DISTRICT_GROUPS].is_polled = true;
    __global patch_light *light = kg->write.patch_lights + patch;
    if (job->dirty & GROUP_NEW) {
        light->gathered = store3((float3)(0)), light->variance = 0, light->changed_at = 0,
        light->guide_count = light->has_vital_guide = 0;
        kg->write.exitances[patch] = 0;
    }
    if (job->dirty & (GROUP_MOVED | GROUP_NEW))
        kg->write.smoothed[patch] = NO_SAMPLES;
    patch_receiver receiver = receiver_make(kg, patch);
    float size = patch_instance(kg, patch)->patch_size, margin = PATCH_SPREAD * size;
    float spread = lesser(kg->patches[patch].clearance, SHADOW_SPREAD * size);
    bool is_near = is_moved || (overlaps_hits && edit_is_near(kg, receiver.at.position, margin));
    bool is_relinked = overlaps_rays && summary->relinked_at == kg->scene->edit;
    if (kg->sources->style == 0) {
        if (is_moved)
            receiver_reset_bounds(&receiver, margin);
        if (is_relinked)
            links_bound(kg, patch, &receiver,
                        greater(margin, LINK_END_MARGIN * as_float(summary->coarsest_hit_bits)));
        if (is_near)
            patch_connect_neighbours(kg, patch, &receiver.at);
        if (is_relinked || is_near || (job->dirty & GROUP_EMISSION))
            links_summarise(kg, patch);
    }
    bool samples_emission =
        emission_is_sampled(kg, EMISSION_EMITTERS) || emission_is_sampled(kg, EMISSION_ENVIRONMENT);
    bool needs_emission = is_relinked || (job->dirty & GROUP_EMISSION) || (overlaps_rays && samples_emission);
    bool needs_lamps =
        is_near || (job->dirty & GROUP_LAMPS) || lamps_changed(kg, &receiver, spread, overlaps_hits);
    if (needs_emission)
        light->emitted_light = store3(patch_gather_emission(kg, patch, &receiver));
    if (needs_lamps)
        patch_gather_lights(kg, light, &receiver, spread);
    /* Until the guides are chosen again, the links alone give a better preview than guided light from before
     * the edit. */
    bool loses_guided_light = (job->dirty & (GROUP_MOVED | GROUP_NEW | GROUP_LAMPS)) ||
                              (light->guide_count && ((job->dirty & GROUP_GUIDES) ||
                                                      (needs_lamps && kg->sources->edited_light_count)));
    if (loses_guided_light)
        light->guided_light = store3((float3)(0));
    if (needs_emission || needs_lamps || loses_guided_light || (job->dirty & GROUP_REPAINTED)) {
        receiver_store_bounds(kg, patch, &receiver);
        group_activate(kg, job->group, launch.sweep.number);
        patch_mark_changed(kg, patch, launch.sweep.solve);
        lanes_set_bits(&job->result.has_new_light, 1);
    }
}

/* Unites the link bounds of a group whose light has changed. The host uses them to find the groups that an
 * edit can affect.
 *
 * Reads: patches, link_summaries.
 * Writes: nothing. */
KERNEL_WHERE(bound_groups, patch_update_job, 1, job->result.has_new_light)
{
    float3 origin_low = FAR_AWAY, miss_low = FAR_AWAY, hit_low = FAR_AWAY, reach_low = FAR_AWAY;
    float3 origin_high = -FAR_AWAY, miss_high = -FAR_AWAY, hit_high = -FAR_AWAY, reach_high = -FAR_AWAY;
    for (uint patch = job->group * LANES; patch < (job->group + 1) * LANES; patch++) {
        if (!patch_is_in_use(kg, patch))
            continue;
        __global const link_summary *summary = kg->link_summaries + patch;
        float3 position = load3(kg->patches[patch].position);
        float margin = PATCH_SPREAD * patch_instance(kg, patch)->patch_size;
        origin_low = LESSER(origin_low, position - margin);
        origin_high = GREATER(origin_high, position + margin);
        miss_low = LESSER(miss_low, load3(summary->miss_bounds.low));
        miss_high = GREATER(miss_high, load3(summary->miss_bounds.high));
        hit_low = LESSER(hit_low, load3(summary->hit_bounds.low));
        hit_high = GREATER(hit_high, load3(summary->hit_bounds.high));
        reach_low = LESSER(reach_low, position - summary->miss_reach);
        reach_high = GREATER(reach_high, position + summary->miss_reach);
    }
    group_bounds bounds = {{store3(origin_low), store3(origin_high)},
                           {store3(miss_low), store3(miss_high)},
                           {store3(hit_low), store3(hit_high)},
                           {store3(reach_low), store3(reach_high)}};
    job->result.bounds = bounds;
}
