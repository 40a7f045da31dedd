/* Brings each patch's links and direct light up to an edit, and wakes it for the sweeps. */

INLINE void neighbours_connect(world *w, uint patch, const place *at)
{
    __global const instance_record *instance = patch_instance(w, patch);
    __global const word *neighbours = patch_site(w, patch)->neighbours;
    uint first = side_first_patch(instance, patch), flags = w->outlooks[patch].flags % PATCH_FIRST_NEIGHBOUR;
    for (uint i = 0; i < SITE_NEIGHBOURS && neighbours[i] != NONE; i++)
        if (patch_is_connected(w, first + neighbours[i], at, instance->epsilon))
            flags |= PATCH_FIRST_NEIGHBOUR << i;
    w->outlooks[patch].flags = flags;
}

/* Has a patch's group, and those that smooth with it, smoothed again after this solve. */
INLINE void patch_stir(const world *w, uint patch, uint solve)
{
    if (w->patch_lights[patch].stirred_at == solve)
        return;
    w->patch_lights[patch].stirred_at = solve;
    __global const word *neighbours = patch_site(w, patch)->neighbours;
    uint first = side_first_patch(patch_instance(w, patch), patch);
    for (int i = -1; i < SITE_NEIGHBOURS && (i < 0 || neighbours[i] != NONE); i++) {
        __global group_record *group = w->groups + (i < 0 ? patch : first + neighbours[i]) / LANES;
        if (group->stirred_at != solve)
            group->stirred_at = solve;
    }
}

INLINE void group_wake(const world *w, uint group, uint sweep)
{
    if (w->groups[group].awake_at[sweep & 1] != sweep)
        w->groups[group].awake_at[sweep & 1] = sweep;
}

/* The static style comes first and retraces the links. Yields whether any has changed. */
INLINE bool links_update(world *w, uint patch, lookout *view, bool is_whole, bool is_near, float margin)
{
    __global outlook_record *outlook = w->outlooks + patch;
    if (w->frame->style != 0)
        return outlook->relinked_at == w->frame->edit;
    if (is_whole) {
        view->low = view->at.position - margin, view->high = view->at.position + margin;
        view->far_low = FAR_AWAY, view->far_high = -FAR_AWAY;
    }
    if (is_near)
        neighbours_connect(w, patch, &view->at);
    ulong chosen = is_whole ? ~0UL
                            : links_changed(w, view, w->link_lengths + patch * (ulong)PATCH_LINKS,
                                            LANDING_MARGIN * view->size);
    if (!links_retrace(w, patch, view, chosen, margin) && !is_whole)
        return false;
    outlook->relinked_at = w->frame->edit;
    return true;
}

/* Reports 1 if any patch has new light. */
KERNEL(light_patches, LANES)
{
    uint patch = job->id * LANES + lane;
    __global outlook_record *outlook = w->outlooks + patch;
    bool is_whole = job->flags & JOB_WHOLE;
    if (!patch_is_in_use(w, patch))
        return;
    bool is_reached = is_whole || change_overlaps(w, load3(outlook->reach.low), load3(outlook->reach.high));
    bool is_touched =
        is_reached || change_overlaps(w, load3(outlook->far_reach.low), load3(outlook->far_reach.high));
    if (!is_touched && !job->flags && !w->frame->suspect_count && !suns_pass_change(w, w->patches + patch))
        return;

    __global patch_light *light = w->patch_lights + patch;
    if (job->flags & JOB_DROP) {
        light->gathered = store3((float3)(0)), light->stirred_at = 0;
        w->exitances[patch] = 0;
    }
    if (job->flags & (JOB_WHOLE | JOB_DROP))
        w->smoothed[patch] = NO_SAMPLES;
    lookout view = lookout_make(w, patch);
    float size = patch_instance(w, patch)->patch_size, margin = PATCH_SPREAD * size;
    float spread = lesser(w->patches[patch].clearance, 0.35F * size);
    bool is_near = is_whole || (is_reached && change_is_near(w, view.at.position, margin));
    bool is_relinked = is_touched && links_update(w, patch, &view, is_whole, is_near, margin);
    bool is_aimed = glow_is_aimed_at(w, GLOW_EMITTERS) || glow_is_aimed_at(w, GLOW_SKY);
    bool needs_glow = is_relinked || (job->flags & JOB_GLOW) || (is_touched && is_aimed);
    bool needs_lamps = is_near || (job->flags & JOB_LAMPS) || lamps_changed(w, &view, spread, is_reached);
    if ((needs_glow || is_near) && w->frame->style == 0)
        links_summarise(w, patch);
    if (needs_glow)
        light->glow = store3(w->frame->style == 0 || is_aimed ? glow_gather(w, patch, &view) : (float3)(0));
    if (needs_lamps)
        lamps_gather(w, light, &view, spread);
    if (needs_glow || needs_lamps || (job->flags & JOB_PAINT)) {
        outlook->reach.low = store3(view.low), outlook->reach.high = store3(view.high);
        outlook->far_reach.low = store3(view.far_low), outlook->far_reach.high = store3(view.far_high);
        group_wake(w, job->id, launch.sweep);
        patch_stir(w, patch, launch.solve);
        job_report(job, 1);
    }
}

/* Into `vistas`, job after job. */
KERNEL(sum_outlooks, 1)
{
    float3 lows[3] = {FAR_AWAY, FAR_AWAY, FAR_AWAY}, highs[3] = {-FAR_AWAY, -FAR_AWAY, -FAR_AWAY};
    for (uint patch = job->id * LANES; patch < (job->id + 1) * LANES; patch++) {
        if (!patch_is_in_use(w, patch))
            continue;
        __global const outlook_record *outlook = w->outlooks + patch;
        float3 position = load3(w->patches[patch].position);
        lows[0] = LESSER(lows[0], position), highs[0] = GREATER(highs[0], position);
        lows[1] = LESSER(lows[1], load3(outlook->far_reach.low)),
        highs[1] = GREATER(highs[1], load3(outlook->far_reach.high));
        lows[2] = LESSER(lows[2], load3(outlook->reach.low)),
        highs[2] = GREATER(highs[2], load3(outlook->reach.high));
    }
    float margin = PATCH_SPREAD * patch_instance(w, job->id * LANES)->patch_size;
    vista_record vista = {{store3(lows[0] - margin), store3(highs[0] + margin)},
                          {store3(lows[1]), store3(highs[1])},
                          {store3(lows[2]), store3(highs[2])}};
    w->vistas[job - w->jobs] = vista;
}
