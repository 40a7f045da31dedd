#include "bake/guiding/source_search.h"

/* A patch spends at most the scene's share of this many rays on a source, which takes a processor a tenth of
 * a second. In a large scene it may still spend LEAST_BUDGET, which is about 16 rays a texel. MOST_BUDGET
 * fits 16 bits. */
#define SCENE_BUDGET (1U << 21)
#define LEAST_BUDGET (2 * SEARCH_ROUND)
#define MOST_BUDGET (1U << 15)
/* A patch searches anew once it wants this many times the rays that it has spent. */
#define SEARCH_GROWTH 2

static const box EVERYWHERE = {{{-FAR_AWAY, -FAR_AWAY, -FAR_AWAY}}, {{FAR_AWAY, FAR_AWAY, FAR_AWAY}}};

source_search source_search_make(dispatcher *dispatch, const device_scene *resident, workspace *layer)
{
    return (source_search){.dispatch = dispatch, .scene = resident, .space = layer, .changed = box_empty()};
}

static void group_forget(source_search *search, uint32_t group)
{
    searched_group *gone = search->groups.items[group];
    if (!gone)
        return;
    search->has_new_sources |= gone->found.count > 0;
    ARRAY_FREE(gone->found);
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
        source_search_queue(search, search->waiting.items[search->next].patch / LANES, SEARCH_AGAIN);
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

/* Forgets what a round has found, and returns whether there was anything. */
static bool round_forget(source_search *search, searched_group *group, uint32_t patch, uint32_t kind,
                         uint32_t round)
{
    for (size_t i = 0; i < group->found.count; i++) {
        const found_source *found = &group->found.items[i];
        if (found->patch == patch && found->kind == kind && found->round == round) {
            group->found.items[i] = group->found.items[--group->found.count];
            return search->has_new_sources = true;
        }
    }
    return false;
}

static void patch_plan(source_search *search, uint32_t patch, uint32_t kind, uint32_t wanted, uint32_t marks)
{
    searched_group **group = &search->groups.items[patch / LANES];
    if (!*group && !wanted)
        return;
    if (!*group)
        *group = NEW(searched_group, 1);
    uint16_t *spent = &(*group)->rays[patch % LANES][kind];
    if (wanted > SEARCH_GROWTH * (uint32_t)*spent)
        marks |= SEARCH_AGAIN;
    if (!marks)
        return;
    for (uint32_t round = 0; round * SEARCH_ROUND < MAX(wanted, *spent); round++) {
        bool had_found = round_forget(search, *group, patch, kind, round);
        if (round * SEARCH_ROUND < wanted)
            ARRAY_PUSH(
                search->waiting,
                (search_job){.patch = patch,
                             .kind = kind,
                             .round = round,
                             .changed = had_found || (marks & SEARCH_AGAIN) ? EVERYWHERE : search->changed});
    }
    *spent = (uint16_t)wanted;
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
        BATCH_ADD(work, 1, search_plan_job, .group = group, .most_rays = patch_budget(search));
    }
    batch_run(work);
    const search_plan_job *jobs = (const search_plan_job *)work->jobs.items;
    for (size_t i = 0; i < marks.count; i++)
        for (uint32_t lane = 0; lane < LANES; lane++)
            for (uint32_t kind = 0; kind < SEARCH_KINDS; kind++)
                patch_plan(search, jobs[i].group * LANES + lane, kind,
                           jobs[i].result.wanted[lane] >> 16 * kind & UINT16_MAX, marks.items[i]);
    ARRAY_FREE(marks);
}

static void rounds_run(source_search *search)
{
    batch *work = batch_begin(search->dispatch, search->space, KERNEL_SEARCH_SOURCES);
    while (search->next < search->waiting.count && batch_has_room(work))
        batch_add(work, 1, &search->waiting.items[search->next++], sizeof(search_job));
    batch_run(work);
    EACH_JOB (search_job, job, work) {
        if (job->result.found.radiance > 0) {
            ARRAY_PUSH(search->groups.items[job->patch / LANES]->found,
                       (found_source){job->patch, job->kind, job->round, job->result.found});
            search->has_new_sources = true;
        }
    }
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
    search->changed = box_empty();
    ARRAY_FREE(search->waiting);
    search->next = 0;
    return true;
}
