/* What an edit makes stale in the radiosity patches. A patch's rays are
 * fixed, so only those that cross the edit, or belong to an edited source, are traced again. */
#include "bake/invalidate/invalidator.h"

#include "bake/invalidate/shadow_volumes.h"

/* With more edited emitters than this, all groups gather their light again. Each counts as it was and as it
 * is. */
#define MOST_EDITED_EMITTERS 64

static void groups_queue_all(const device_scene *resident, id_queue *queue, word dirty)
{
    for (uint32_t group = 0; group < device_scene_group_count(resident); group++)
        if (device_scene_has_group(resident, group))
            id_queue_mark(queue, group, dirty);
}

static bool lies_near(const void *change, const group_bounds *bounds)
{
    return scene_change_overlaps(change, bounds->origins);
}

/* Patches that have only moved start the solve from the light that they had. */
void invalidate_patch_places(invalidator *rules, const scene_change *change)
{
    static const word DIRTY[] = {[INSTANCE_NEW] = GROUP_MOVED | GROUP_NEW,
                                 [INSTANCE_MOVED] = GROUP_MOVED,
                                 [INSTANCE_REPAINTED] = GROUP_REPAINTED};
    id_queue *dirty = &rules->dirty_groups;
    id_queue_clear(dirty);
    if (device_scene_averages(rules->scene))
        return;
    for (size_t i = 0; i < change->instances.count; i++) {
        range groups = device_scene_instance(rules->scene, change->instances.items[i].slot)->groups;
        for (uint32_t group = groups.first; group < range_end(groups); group++)
            id_queue_mark(dirty, group, DIRTY[change->instances.items[i].event]);
    }
    if (rules->drops_all)
        groups_queue_all(rules->scene, dirty, GROUP_REPAINTED | GROUP_EMISSION | GROUP_LAMPS);
    if (change->boxes.count)
        patches_find_groups(rules->patches, lies_near, change, dirty, 0);
    for (size_t i = 0; i < id_queue_count(dirty); i++)
        patches_queue_group(rules->patches, id_queue_at(dirty, i),
                            id_queue_marks(dirty, id_queue_at(dirty, i)));
}

/* Returns what the changes to a style's sources make dirty in every group. */
static word source_changes(const source_set *sources)
{
    bool is_sun_edited = false;
    for (word i = 0; i < sources->constants.edited_light_count; i++)
        is_sun_edited |= sources->lights.items[sources->constants.light_count + i].kind == LIGHT_KIND_SUN;
    return (is_sun_edited || sources->environment_changed ? GROUP_GUIDES : 0) |
           (sources->is_new ? GROUP_NEW | GROUP_EMISSION | GROUP_LAMPS : 0) |
           (sources->environment_changed || sources->edited_emitters.count > MOST_EDITED_EMITTERS
                ? GROUP_EMISSION
                : 0) |
           (sources->lamps_changed ? GROUP_LAMPS : 0);
}

static bool rays_may_end_in(const group_bounds *bounds, box place, bool leaves_arena)
{
    return box_overlaps(bounds->hit_bounds, place) ||
           (box_overlaps(bounds->miss_bounds, place) &&
            (leaves_arena || box_overlaps(bounds->miss_reach, place)));
}

typedef struct crossing {
    const source_set *sources;
    const scene_change *change;
    bool leaves_arena;
} crossing;

/* Whether any ray of a group's patches can pass a changed box. */
static bool rays_may_cross(const void *context, const group_bounds *bounds)
{
    const crossing *test = context;
    for (size_t i = 0; i < test->change->boxes.count; i++) {
        box changed = test->change->boxes.items[i];
        if (rays_may_end_in(bounds, changed, test->leaves_arena))
            return true;
        for (word sun = 0; sun < test->sources->constants.sun_count; sun++)
            if (shadow_volumes_sun_passes(&test->sources->lights.items[sun], bounds->origins, changed))
                return true;
    }
    return false;
}

typedef struct emitter_reach {
    box seen; /* holds the ends of the rays that found it */
    box lit;  /* it gives less than the noise floor outside this, even if nothing is in the way */
    bool leaves_arena;
} emitter_reach;

static bool emitter_reaches(const void *context, const group_bounds *bounds)
{
    const emitter_reach *reach = context;
    return box_overlaps(bounds->origins, reach->lit) ||
           rays_may_end_in(bounds, reach->seen, reach->leaves_arena);
}

/* A group that is far from an edited emitter, and has sent no ray its way, keeps the light that it gathered.
 */
static void emitter_groups_list(const invalidator *rules, const emitting_instance *edited, id_queue *groups)
{
    float intensity =
        vec3_length(vec3_max(edited->towards[0], edited->towards[1])); /* in no direction is it more */
    float faintest = rules->meter->noise_floor;
    float distance = faintest > 0 ? MIN(sqrtf(intensity / faintest), FAR_AWAY) : FAR_AWAY;
    box arena = rules->scene->constants.arena, both = box_union(arena, edited->bounds);
    emitter_reach reach = {box_grow(edited->bounds, vec3_largest(box_size(edited->bounds)) / 2),
                           box_grow(edited->bounds, distance),
                           !vec3_equal(both.low, arena.low) || !vec3_equal(both.high, arena.high)};
    patches_find_groups(rules->patches, emitter_reaches, &reach, groups, GROUP_EMISSION);
}

static void groups_list(invalidator *rules, const source_set *sources)
{
    const scene_change *change = &rules->scene->change;
    id_queue *groups = &rules->groups_to_update;
    for (size_t i = 0; i < id_queue_count(&rules->dirty_groups); i++) {
        uint32_t group = id_queue_at(&rules->dirty_groups, i);
        id_queue_mark(groups, group, id_queue_marks(&rules->dirty_groups, group));
    }
    if (source_changes(sources) || sources->constants.edited_light_count)
        groups_queue_all(rules->scene, groups, source_changes(sources));
    for (size_t i = 0; i < sources->edited_emitters.count && !(source_changes(sources) & GROUP_EMISSION); i++)
        emitter_groups_list(rules, &sources->edited_emitters.items[i], groups);
    if (change->boxes.count)
        patches_find_groups(rules->patches, rays_may_cross,
                            &(crossing){sources, change, rules->scene->constants.edit_leaves_arena}, groups,
                            0);
    rules->is_relit = false;
}

static void groups_update(invalidator *rules, const source_set *sources)
{
    batch *work = batch_begin(rules->dispatch, sources->space, KERNEL_UPDATE_PATCHES);
    while (id_queue_count(&rules->groups_to_update) && batch_has_room(work)) {
        uint32_t dirty, group = id_queue_pop_marked(&rules->groups_to_update, &dirty);
        BATCH_ADD(work, dirty & GROUP_MOVED ? WHOLE_JOB_COST : 1, patch_update_job, .group = group,
                  .dirty = dirty);
    }
    bool retraces = sources->constants.style == LAYER_STATIC &&
                    (rules->scene->change.boxes.count || rules->scene->change.instances.count);
    const kernel_name kernels[] = {retraces ? KERNEL_RETRACE_LINKS : NO_KERNEL, KERNEL_UPDATE_PATCHES,
                                   KERNEL_BOUND_GROUPS};
    batch_run_in_sweep(work, kernels, COUNT_OF(kernels), rules->solve->sweep);
    EACH_JOB (patch_update_job, job, work)
        if (job->result.has_new_light)
            patches_set_bounds(rules->patches, job->group, &job->result.bounds), rules->is_relit = true;
}

static void updates_end(invalidator *rules, dirty_layer *layer)
{
    const source_set *sources = layer->sources;
    bool is_relit = rules->is_relit;
    bool has_new_light =
        is_relit || rules->scene->change.boxes.count || rules->drops_all || source_set_has_changed(sources);
    layer->has_new_light |= has_new_light, layer->has_unseen_edits |= has_new_light;
    layer->is_unsettled |= is_relit;
    rules->phase = is_relit ? PATCHES_SOLVING : PATCHES_IDLE;
    if (is_relit)
        solver_begin(rules->solve, SOLVE_PREVIEW);
}

/* Runs the solver on, and returns whether it is done. What it changed is listed in the same call, so that a
 * new version cannot come in between. */
static bool solve_advance(invalidator *rules, dirty_layer *layer)
{
    if (!solver_run(rules->solve, layer->sources->space))
        return false;
    solver_end(rules->solve, layer->sources->space);
    for (uint32_t group = 0; group < rules->solve->reports.count && !rules->keeps_stale; group++) {
        const group_report *report = &rules->solve->reports.items[group];
        if (!report->has_changed)
            continue;
        if (irradiance_cache_has_samples(&layer->paths->cache, group))
            id_queue_push(&layer->cache_to_review, group);
        /* A patch that has become darker may now need to search for smaller sources. */
        if (!rules->is_previewed)
            source_search_queue(&layer->guides->search, group, 0);
        uint64_t visible = report->visible_changes[0] | (uint64_t)report->visible_changes[1] << 32;
        patches_queue_readers(rules->patches, group, visible, &layer->bounce_to_review);
    }
    rules->phase = PATCHES_IDLE;
    return true;
}

bool invalidate_patch_light(invalidator *rules, dirty_layer *layer)
{
    if (rules->phase == PATCHES_SOLVING)
        return solve_advance(rules, layer);
    if (rules->phase == PATCHES_IDLE)
        groups_list(rules, layer->sources);
    rules->phase = PATCHES_UPDATING;
    groups_update(rules, layer->sources);
    if (!id_queue_count(&rules->groups_to_update))
        updates_end(rules, layer);
    return rules->phase == PATCHES_IDLE;
}

bool invalidate_settled_light(invalidator *rules, dirty_layer *layer)
{
    if (!layer->is_unsettled || (solver_counts_bounces(rules->solve) && !layer->has_new_guided_light))
        return true;
    if (rules->phase == PATCHES_IDLE)
        solver_begin(rules->solve, SOLVE_SETTLE);
    rules->phase = PATCHES_SOLVING;
    if (!solve_advance(rules, layer))
        return false;
    layer->is_unsettled = layer->has_new_guided_light = false;
    layer->has_new_light = true;
    return true;
}
