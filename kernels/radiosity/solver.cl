/* The radiosity solver, which bounces light along the links by Jacobi iteration and traces no rays. A sweep
 * is `gather_patches` and then `reflect_patches`. Only active groups take part. Visibility is mutual, so a
 * patch that changes activates the groups that it links to. */

/* A patch whose light changes by this fraction activates the groups of all its links. After a smaller change
 * it follows only every ACTIVATION_STRIDE-th link, and its neighbours cover the others. */
#define LARGE_CHANGE 0.1F
#define ACTIVATION_STRIDE 8
/* A patch cannot count on being activated by one that is more than this many times as wide. At one density,
 * those of a large shape are twice as wide as those of a small one. */
#define OVERLOOKING_RATIO 3.0F
/* As a fraction of the sweep's tolerance: a smaller change in gathered light is not stored, so it causes no
 * smoothing. */
#define GATHER_TOLERANCE 0.1F

/* An exitance's fourth channel is the square of the others' sum, which gives the links' variance. That sum is
 * clamped to this many lux, so that the squares of all the links fit a float. */
#define LARGEST_SQUARED 1e18F

/* A sweep has few jobs, which share out all the groups in runs of this many. On a processor, longer runs keep
 * neighbouring groups in one core's cache. */
#ifdef ON_CPU
#define GROUPS_PER_RUN 4
#else
#define GROUPS_PER_RUN 1
#endif

/* Runs BODY for each `patch` of this lane, in each `group` of the job that meets the condition, within each
 * `district` that meets its own. */
#define EACH_PATCH_WHERE(district_condition, condition, BODY)                                                \
    for (uint run = job->index * GROUPS_PER_RUN; run < launch.sweep.group_count;                             \
         run += launch.job_count * GROUPS_PER_RUN) {                                                         \
        __global const district_record *district = kg->districts + run / DISTRICT_GROUPS;                    \
        if (launch.sweep.visits_all || (district_condition))                                                 \
            for (uint group = run; group < min(run + GROUPS_PER_RUN, launch.sweep.group_count); group++)     \
                if ((launch.sweep.visits_all || (condition)) && kg->groups[group].is_in_use)                 \
                    for (uint patch = group * LANES + lane; patch < group * LANES + lane + MEMBERS_PER_LANE; \
                         patch++)                                                                            \
                        if (patch_is_in_use(kg, patch))                                                      \
                            BODY;                                                                            \
    }

/* Makes a group take part in the sweep of this number. */
INLINE void group_activate(const kernel_globals *kg, uint group, uint sweep)
{
    if (kg->groups[group].active_at[sweep & 1] != sweep) {
        kg->write.groups[group].active_at[sweep & 1] = sweep;
        kg->write.districts[group / DISTRICT_GROUPS].active_at[sweep & 1] = sweep;
    }
}

INLINE bool district_is_active(__global const district_record *district, sweep_record sweep)
{
    return district->active_at[sweep.number & 1] == sweep.number || district->is_polled ||
           (sweep.counts_changes && district->polled_at == sweep.solve);
}

/* Has a patch's group take part in a solve if it sees far larger patches, whose few links may all miss it. */
INLINE void patch_poll_if_overlooked(const kernel_globals *kg, uint patch, uint solve)
{
    uint group = patch / LANES;
    if (as_float(kg->link_summaries[patch].coarsest_hit_bits) >
        OVERLOOKING_RATIO * patch_instance(kg, patch)->patch_size)
        kg->write.groups[group].polled_at = kg->write.districts[group / DISTRICT_GROUPS].polled_at = solve;
}

/* No link leads to an unseen instance, so nothing activates it. It takes part in the last sweep of each
 * batch, and so does a group that may be overlooked. */
INLINE bool group_is_active(const kernel_globals *kg, uint group, sweep_record sweep)
{
    __global const group_record *record = kg->groups + group;
    return record->active_at[sweep.number & 1] == sweep.number ||
           (sweep.counts_changes &&
            ((record->instance_flags & INSTANCE_UNSEEN) || record->polled_at == sweep.solve));
}

/* Marks a patch's light as changed, so that its group and its neighbours' groups are smoothed again after
 * this solve. */
INLINE void patch_mark_changed(const kernel_globals *kg, uint patch, uint solve)
{
    if (kg->patch_lights[patch].changed_at == solve)
        return;
    kg->write.patch_lights[patch].changed_at = solve;
    __global const word *neighbours = patch_mesh_patch(kg, patch)->neighbours;
    uint first = side_first_patch(patch_instance(kg, patch), patch);
    for (int i = -1; i < PATCH_NEIGHBOURS && (i < 0 || neighbours[i] != NONE); i++) {
        uint index = (i < 0 ? patch : first + neighbours[i]) / LANES;
        __global group_record *group = kg->write.groups + index;
        if (group->changed_at != solve)
            group->changed_at = kg->write.districts[index / DISTRICT_GROUPS].changed_at = solve;
    }
}

/* Returns whether two colours differ by more than a relative tolerance. A NaN differs from everything. */
INLINE bool light_differs(const kernel_globals *kg, float3 now, float3 before, float tolerance)
{
    return !(sum3(magnitudes(now - before)) <= tolerance * (sum3(now) + 3 * kg->film->negligible_light));
}

/* Returns the mean exitance of the patches that one links to. */
INLINE float4 links_gather(const kernel_globals *kg, uint patch)
{
    float weight = kg->link_summaries[patch].link_weight;
    if (weight == 0)
        return 0;
    __global const uint4 *targets = (__global const uint4 *)(kg->links + patch * (ulong)PATCH_LINKS);
    float4 even = 0, odd = 0;
#pragma unroll
    for (uint i = 0; i < PATCH_LINKS / 4; i++) {
        uint4 four = targets[i];
        even += kg->exitances[four.x] + kg->exitances[four.z];
        odd += kg->exitances[four.y] + kg->exitances[four.w];
    }
    return (even + odd) * weight;
}

INLINE void patch_gather(const kernel_globals *kg, uint patch, sweep_record sweep)
{
    float4 mean = links_gather(kg, patch);
    float3 gathered = sweep.from_black ? (float3)(0) : mean.xyz;
    if (light_differs(kg, gathered, load3(kg->patch_lights[patch].gathered),
                      GATHER_TOLERANCE * sweep.tolerance) ||
        sweep.from_black) {
        kg->write.patch_lights[patch].gathered = store3(gathered);
        kg->write.patch_lights[patch].variance =
            sweep.from_black ? 0.0F : greater(mean.w - square(sum3(gathered)), 0.0F) / PATCH_LINKS;
        patch_mark_changed(kg, patch, sweep.solve);
    }
}

/* Sets the gathered irradiance of each active patch to the mean exitance of the patches that it links to.
 *
 * Reads: patches, link_summaries, links, film, exitances.
 * Writes: groups, districts, patch_lights. */
KERNEL(gather_patches, sweep_job, GROUP_SIZE)
{
    EACH_PATCH_WHERE(district_is_active(district, launch.sweep), group_is_active(kg, group, launch.sweep),
                     patch_gather(kg, patch, launch.sweep));
}

/* Returns whether the patch's exitance has changed. */
INLINE bool patch_reflect(const kernel_globals *kg, uint patch, sweep_record sweep)
{
    __global const patch_light *record = kg->patch_lights + patch;
    float3 exitance =
        load3(kg->patches[patch].albedo) * (load3(record->lamp_light) + patch_indirect_light(record)) +
        patch_transmitted_light(kg, patch);
    if (!light_differs(kg, exitance, kg->exitances[patch].xyz, sweep.tolerance))
        return false;
    uint stride = light_differs(kg, exitance, kg->exitances[patch].xyz, LARGE_CHANGE) ? 1 : ACTIVATION_STRIDE;
    kg->write.exitances[patch] = (float4)(exitance, square(lesser(sum3(exitance), LARGEST_SQUARED)));
    __global const word *targets = kg->links + patch * (ulong)PATCH_LINKS;
    for (uint link = patch % stride; link < PATCH_LINKS && sweep.propagates; link += stride)
        group_activate(kg, targets[link] / LANES, sweep.number + 1);
    return true;
}

/* Sets the exitance of each active patch to its albedo times all its irradiance, plus what comes through it.
 *
 * Reads: patches, links, film, patch_lights.
 * Writes: groups, districts, exitances. */
KERNEL(reflect_patches, sweep_job, GROUP_SIZE)
{
    uint changes = 0;
    EACH_PATCH_WHERE(district_is_active(district, launch.sweep),
                     group_is_active(kg, group, launch.sweep) || group_is_translucent(kg, group),
                     changes += patch_reflect(kg, patch, launch.sweep));
    if (changes && launch.sweep.counts_changes)
        JOB_ADD(&job->result.changed_patches, changes);
}
