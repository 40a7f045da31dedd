/* Bounces light between the patches along their links, with no rays. A sweep is a gather and then a
 * reflection. Seeing is mutual, so a patch that changes wakes the groups that it links to, and the rest
 * sleep. */

/* In patch sizes. */
#define SMOOTHING_RADIUS 2.0F
/* A smoothed value is kept until it is out by this share. */
#define SMOOTHING_TOLERANCE 0.001F
/* A patch that changes by less than this share wakes along only some of its links. Its neighbours take the
 * others. */
#define LARGE_CHANGE 0.1F
#define WAKING_STRIDE 8

/* The kernels of a sweep have few jobs, which share out all the groups in runs of this many. */
#ifdef ON_CPU
#define GROUPS_A_RUN 4
#else
#define GROUPS_A_RUN 1
#endif

/* Does BODY for each `patch` of a lane, in each of the job's `group`s that meets the condition. */
#define EACH_PATCH_WHERE(condition, BODY)                                                                    \
    for (uint run = job->id * GROUPS_A_RUN; run < launch.group_count;                                        \
         run += launch.job_count * GROUPS_A_RUN)                                                             \
        for (uint group = run; group < min(run + GROUPS_A_RUN, launch.group_count); group++)                 \
            if ((condition) && w->groups[group].is_in_use)                                                   \
                for (uint patch = group * LANES + lane; patch < group * LANES + lane + TEXELS_AN_ITEM;       \
                     patch++)                                                                                \
                    if (patch_is_in_use(w, patch))                                                           \
    BODY

INLINE bool group_is_awake(const world *w, uint group, launch_record launch)
{
    return launch.wake_all || w->groups[group].awake_at[launch.sweep & 1] == launch.sweep;
}

INLINE bool light_differs(const world *w, float3 now, float3 before, float tolerance)
{
    return !(sum3(magnitudes(now - before)) <= tolerance * (sum3(now) + 3 * NEGLIGIBLE * w->frame->darkness));
}

INLINE void patch_gather(const world *w, uint patch, launch_record launch)
{
    __global const uint4 *targets = (__global const uint4 *)(w->links + patch * (ulong)PATCH_LINKS);
    float4 even = 0, odd = 0;
#pragma unroll
    for (uint i = 0; i < PATCH_LINKS / 4; i++) {
        uint4 four = targets[i];
        even += w->exitances[four.x] + w->exitances[four.z];
        odd += w->exitances[four.y] + w->exitances[four.w];
    }
    float3 gathered = launch.from_black ? (float3)(0) : (even + odd).xyz / PATCH_LINKS;
    if (light_differs(w, gathered, load3(w->patch_lights[patch].gathered), 0.1F * launch.tolerance) ||
        launch.from_black) {
        w->patch_lights[patch].gathered = store3(gathered);
        patch_stir(w, patch, launch.solve);
    }
}

KERNEL(gather_patches, GROUP_SIZE)
{
    EACH_PATCH_WHERE(group_is_awake(w, group, launch), patch_gather(w, patch, launch));
}

/* Yields whether the patch has changed. */
INLINE bool patch_reflect(const world *w, uint patch, launch_record launch)
{
    __global const patch_light *record = w->patch_lights + patch;
    float3 exitance = load3(w->patches[patch].albedo) *
                      (load3(record->lamp_light) + load3(record->glow) + load3(record->gathered));
    if (!light_differs(w, exitance, w->exitances[patch].xyz, launch.tolerance))
        return false;
    uint stride = light_differs(w, exitance, w->exitances[patch].xyz, LARGE_CHANGE) ? 1 : WAKING_STRIDE;
    w->exitances[patch] = (float4)(exitance, 0);
    __global const word *targets = w->links + patch * (ulong)PATCH_LINKS;
    for (uint link = patch % stride; link < PATCH_LINKS && launch.passes_on; link += stride)
        group_wake(w, targets[link] / LANES, launch.sweep + 1);
    return true;
}

/* Reports how many patches changed, if the launch asks. */
KERNEL(reflect_patches, GROUP_SIZE)
{
    uint changes = 0;
    EACH_PATCH_WHERE(group_is_awake(w, group, launch), changes += patch_reflect(w, patch, launch));
    if (changes && launch.counts_changes)
        JOB_ADD(&job->found, changes);
}

/* How much a patch counts at a point: less with distance, and with a turn of the normal. */
INLINE float patch_weight(__global const patch_record *record, float3 position, float3 normal, float radius)
{
    float3 apart = load3(record->position) - position;
    float distance_squared = dot3(apart, apart) + 4 * square(dot3(apart, normal));
    float facing = greater(dot3(load3(record->normal), normal), 0.0F);
    return square(greater(1 - distance_squared * (1 / square(radius)), 0.02F)) *
           square(square(square(facing)));
}

INLINE float4 patch_shown(const world *w, uint patch)
{
    __global const patch_light *record = w->patch_lights + patch;
    return (float4)(load3(record->far_lamp_light) + load3(record->glow) + load3(record->gathered),
                    w->outlooks[patch].openness);
}

/* Yields whether a texel could tell the difference. */
INLINE bool patch_smooth(const world *w, uint patch)
{
    __global const patch_record *record = w->patches + patch;
    __global const instance_record *instance = patch_instance(w, patch);
    if (instance->first_block == NONE || patch - instance->first_patch >= instance->site_count)
        return false;

    __global const word *neighbours = patch_site(w, patch)->neighbours;
    float4 sum = patch_shown(w, patch);
    float total = 1;
    for (uint mask = w->outlooks[patch].flags / PATCH_FIRST_NEIGHBOUR; mask; mask &= mask - 1) {
        uint other = instance->first_patch + neighbours[LOWEST_BIT(mask)];
        float weight = patch_weight(w->patches + other, load3(record->position), load3(record->normal),
                                    SMOOTHING_RADIUS * instance->patch_size);
        sum += patch_shown(w, other) * weight;
        total += weight;
    }
    sum /= total;
    float4 before = w->smoothed[patch];
    if (!light_differs(w, sum.xyz, before.xyz, SMOOTHING_TOLERANCE) &&
        square(sum.w - before.w) <= square(SMOOTHING_TOLERANCE))
        return false;
    w->smoothed[patch] = sum;
    return true;
}

INLINE void group_report(const world *w, uint group, uint bits)
{
    if ((w->group_reports[group] & bits) != bits)
        JOB_OR(&w->group_reports[group], bits);
}

KERNEL(smooth_patches, GROUP_SIZE)
{
    EACH_PATCH_WHERE(
        launch.wake_all || w->groups[group].stirred_at == launch.solve,
        group_report(w, group, GROUP_STIRRED | (patch_smooth(w, patch) ? GROUP_SHOWS_CHANGE : 0)));
}
