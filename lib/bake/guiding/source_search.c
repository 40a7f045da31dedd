#include "bake/guiding/source_search.h"

#include "base/box_sweep.h"

/* A patch spends at most the scene's share of this many rays on a source, which takes a processor a tenth of
 * a second. In a large scene it may still spend LEAST_BUDGET, which is about 16 rays a texel. MOST_BUDGET
 * fits 16 bits. */
#define SCENE_BUDGET (1U << 21)
#define LEAST_BUDGET (2 * SEARCH_ROUND)
#define MOST_BUDGET (1U << 15)
/* A patch searches anew once it wants this many times the rays that it has spent. */
#define SEARCH_GROWTH 2
/* As the tangent of an angle: the rays from a pool to its light are taken to spread this much. */
#define SOFT_LIGHT_SPREAD 0.02F
/* Every patch of a launch needs room for a find, so a launch has at most this many jobs. */
#define MOST_SEARCH_JOBS 4096

source_search source_search_make(dispatcher *dispatch, const device_scene *resident, workspace *layer)
{
    return (source_search){.dispatch = dispatch, .scene = resident, .space = layer, .changed = box_empty()};
}

static void group_forget(source_search *search, uint32_t group)
{
    searched_group *gone = search->groups.items[group];
    if (!gone)
        return;
    search->has_new_sources |= gone->known.count > 0;
    ARRAY_FREE(gone->known);
    free(gone);
    search->groups.items[group] = NULL;
}

void source_search_free(source_search *search)
{
    for (uint32_t group = 0; group < search->groups.count; group++)
        group_forget(search, group);
    free((void *)search->groups.items);
    id_queue_free(&search->unplanned);
    ARRAY_FREE(search->waiting);
}

void source_search_follow(source_search *search, const scene_change *change)
{
    ARRAY_RESIZE(search->groups, device_scene_group_count(search->scene));
    for (uint32_t group = 0; group < search->groups.count && change->blocks_moved; group++)
        if (!device_scene_has_group(search->scene, group))
            group_forget(search, group);
    for (; search->next < search->waiting.count; search->next++)
        source_search_queue(search, search->waiting.items[search->next].group, SEARCH_AGAIN);
    for (size_t i = 0; i < change->boxes.count; i++)
        search->changed = box_union(search->changed, change->boxes.items[i]);
}

void source_search_queue(source_search *search, uint32_t group, uint32_t marks)
{
    id_queue_mark(&search->unplanned, group, marks);
}

/* It is a power of two, so that it seldom changes with an edit. */
static word patch_budget(const source_search *search)
{
    word budget = MOST_BUDGET;
    while (budget > LEAST_BUDGET &&
           (uint64_t)budget * search->groups.count * LANES > 2 * (uint64_t)SCENE_BUDGET)
        budget /= 2;
    return budget;
}

static void patch_set_add(patch_set *patches, uint32_t lane)
{
    patches->halves[lane / 32] |= 1U << lane % 32;
}

static void patch_set_remove(patch_set *patches, uint32_t lane)
{
    patches->halves[lane / 32] &= ~(1U << lane % 32);
}

static patch_set patch_set_intersect(patch_set a, patch_set b)
{
    return (patch_set){{a.halves[0] & b.halves[0], a.halves[1] & b.halves[1]}};
}

static bool patch_set_is_empty(patch_set patches)
{
    return !(patches.halves[0] | patches.halves[1]);
}

static bool patch_set_has(patch_set patches, uint32_t lane)
{
    return patches.halves[lane / 32] >> lane % 32 & 1;
}

/* What the patches of a group are to do about one kind of source, or about the pools of one light. */
typedef struct group_plan {
    search_round round; /* its first */
    patch_set searching, thorough;
} group_plan;

static uint32_t rays_wanted(const search_plan_job *planned, uint32_t lane, uint32_t kind)
{
    return planned->result.wanted[lane] >> 16 * kind & UINT16_MAX;
}

/* Whether changed geometry lies among the rays that have outlined a source, or just beyond them. */
static bool source_is_touched(const found_source *found, box changed)
{
    const small_source *source = &found->source;
    box rim = box_empty();
    for (int i = 0; i < RIM_POINTS; i++)
        rim = box_include(rim, source->rim[i]);
    float width = vec3_length(box_size(rim)), spread = SOFT_LIGHT_SPREAD;
    box start = box_grow(rim, width / 2);
    if (found->round.kind == SEARCH_OPENING) {
        start = (box){source->origin, source->origin};
        spread = 2 * width / vec3_length(vec3_subtract(box_centre(rim), source->origin));
    }
    return box_sweep_meets(start, box_grow((box){source->direction, source->direction}, spread),
                           source->length, changed);
}

/* A round that has found a source is left out if the edit cannot have changed that. Otherwise the find is
 * forgotten, and the round is run again in full. */
static void finds_review(source_search *search, searched_group *group, const group_plan *plan,
                         size_t first_job)
{
    for (size_t i = group->known.count; i-- > 0;) {
        const found_source *found = &group->known.items[i].found;
        uint32_t lane = found->patch % LANES;
        if (found->round.kind != plan->round.kind || found->round.light != plan->round.light ||
            !patch_set_has(plan->searching, lane))
            continue;
        bool is_kept = !patch_set_has(plan->thorough, lane) && !source_is_touched(found, search->changed);
        for (size_t at = first_job; at < search->waiting.count; at++) {
            search_job *job = &search->waiting.items[at];
            if (job->round.number == found->round.number)
                is_kept ? patch_set_remove(&job->patches, lane) : patch_set_add(&job->thorough, lane);
        }
        if (!is_kept) {
            group->known.items[i] = group->known.items[--group->known.count];
            search->has_new_sources = true;
        }
    }
}

/* By round, the patches of a group that want rays in it. Each set lies within the one before. */
typedef struct round_members {
    patch_set patches[MOST_BUDGET / SEARCH_ROUND + 1]; /* so the last is empty */
} round_members;

static round_members round_members_find(const search_plan_job *planned, uint32_t kind)
{
    round_members members = {0};
    for (uint32_t lane = 0; lane < LANES; lane++)
        for (uint32_t round = 0; round * SEARCH_ROUND < rays_wanted(planned, lane, kind); round++)
            patch_set_add(&members.patches[round], lane);
    return members;
}

static void rounds_list(source_search *search, const search_plan_job *planned, const group_plan *plan,
                        const round_members *members)
{
    size_t first_job = search->waiting.count;
    search_job job = {planned->group, plan->round, .thorough = plan->thorough, .changed = search->changed};
    for (bool has_rays = plan->round.kind == SEARCH_OPENING || (planned->result.lights & plan->round.light);
         has_rays; job.round.number++) {
        job.patches = patch_set_intersect(plan->searching, members->patches[job.round.number]);
        has_rays = !patch_set_is_empty(job.patches);
        if (has_rays)
            ARRAY_PUSH(search->waiting, job);
    }
    finds_review(search, search->groups.items[planned->group], plan, first_job);
}

/* Returns the patches that are to search anew for every source of a kind, and notes what they will spend. */
static patch_set patches_starting_over(searched_group *group, const search_plan_job *planned, uint32_t kind,
                                       uint32_t marks)
{
    patch_set patches = {0};
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t wanted = rays_wanted(planned, lane, kind);
        if ((marks & SEARCH_AGAIN) || wanted > SEARCH_GROWTH * (uint32_t)group->rays[lane][kind]) {
            patch_set_add(&patches, lane);
            group->rays[lane][kind] = (uint16_t)wanted;
        }
    }
    return patches;
}

static void kind_plan(source_search *search, const search_plan_job *planned, uint32_t kind, uint32_t marks)
{
    const patch_set all = {{UINT32_MAX, UINT32_MAX}};
    searched_group *group = search->groups.items[planned->group];
    patch_set starting_over = patches_starting_over(group, planned, kind, marks);
    if (!marks && patch_set_is_empty(starting_over))
        return;
    const round_members members = round_members_find(planned, kind);
    word lights = 1, crossing = 1, edited = 0;
    if (kind == SEARCH_POOL) {
        word found = 0;
        for (size_t i = 0; i < group->known.count; i++)
            found |= group->known.items[i].found.round.light;
        lights = planned->result.lights | found, crossing = planned->result.crossing_lights | found;
        edited = marks & SEARCH_EDITED_LIGHTS ? search->edited_lights : 0;
    }
    for (; lights; lights &= lights - 1) {
        group_plan plan = {.round = {kind, 0, lights & -lights}};
        plan.thorough = edited & plan.round.light ? all : starting_over;
        plan.searching = (marks & SEARCH_CROSSING) && (crossing & plan.round.light) ? all : plan.thorough;
        if (!patch_set_is_empty(plan.searching))
            rounds_list(search, planned, &plan, &members);
    }
}

static void group_plan_take(source_search *search, const search_plan_job *planned, uint32_t marks)
{
    searched_group **group = &search->groups.items[planned->group];
    for (uint32_t lane = 0; lane < LANES && !*group; lane++)
        if (planned->result.wanted[lane])
            *group = NEW(searched_group, 1);
    for (uint32_t kind = 0; kind < SEARCH_KINDS && *group; kind++)
        kind_plan(search, planned, kind, marks);
}

static void groups_plan(source_search *search)
{
    batch *work = batch_begin(search->dispatch, search->space, KERNEL_PLAN_SEARCH);
    index_array marks = {0};
    while (id_queue_count(&search->unplanned) && batch_has_room(work)) {
        uint32_t own, group = id_queue_pop_marked(&search->unplanned, &own);
        if (!device_scene_has_group(search->scene, group))
            continue;
        ARRAY_PUSH(marks, own);
        BATCH_ADD(work, 1, search_plan_job, .group = group, .most_rays = patch_budget(search),
                  .changed = search->changed);
    }
    batch_run(work);
    const search_plan_job *jobs = (const search_plan_job *)work->jobs.items;
    for (size_t i = 0; i < marks.count; i++)
        group_plan_take(search, &jobs[i], marks.items[i]);
    ARRAY_FREE(marks);
}

static void rounds_run(source_search *search)
{
    batch *work = batch_begin(search->dispatch, search->space, KERNEL_SEARCH_SOURCES);
    for (; search->next < search->waiting.count && work->count < MOST_SEARCH_JOBS && batch_has_room(work);
         search->next++) {
        const search_job *job = &search->waiting.items[search->next];
        batch_add(work, patch_set_is_empty(job->thorough) ? 1 : WHOLE_JOB_COST, job, sizeof *job);
    }
    workspace_reserve(search->space, BUFFER_FINDS, work->count * LANES);
    batch_run(work);
    uint32_t count = ((const search_job *)work->jobs.items)->result.find_count;
    found_source *finds = NEW(found_source, count);
    workspace_read(search->space, BUFFER_FINDS, 0, count, finds);
    for (uint32_t i = 0; i < count; i++)
        ARRAY_PUSH(search->groups.items[finds[i].patch / LANES]->known, (known_source){finds[i], NONE});
    search->has_new_sources |= count > 0;
    free(finds);
}

bool source_search_run(source_search *search)
{
    if (search->next == search->waiting.count) {
        search->next = search->waiting.count = 0;
        groups_plan(search);
    } else {
        rounds_run(search);
    }
    if (search->next < search->waiting.count || id_queue_count(&search->unplanned))
        return false;
    search->changed = box_empty(), search->edited_lights = 0;
    ARRAY_FREE(search->waiting);
    search->next = 0;
    return true;
}
