#include "bake/confinement.h"

/* In metres: a smaller object is not taken for a sky dome. */
#define LEAST_DOME_WIDTH 10.0F
/* Nor is one whose height is under this fraction of its width. A hemisphere's is a half. */
#define LEAST_DOME_HEIGHT 0.3F
/* A sun gets this many jobs, so that it finds an opening of a ten-thousandth of the dome's outline. */
#define SUN_ROUNDS 128

void confinement_free(confinement *tracker)
{
    ARRAY_FREE(tracker->lights);
}

static float instance_volume(const instance *item)
{
    vec3 size = box_size(item->bounds);
    return item->geometry && item->casts && item->record.lod_of == NONE ? size.x * size.y * size.z : 0;
}

/* Only a change to the largest instance itself calls for a look at all the others. */
static void largest_follow(confinement *tracker, const scene_change *change)
{
    const instance_table *instances = &tracker->scene->instances;
    bool is_open = change->is_fresh || change->blocks_moved;
    for (size_t i = 0; i < change->instances.count; i++)
        is_open |= change->instances.items[i].slot == tracker->largest;
    if (is_open)
        tracker->largest = NONE;
    float volume = tracker->largest == NONE ? 0 : instance_volume(&instances->slots.items[tracker->largest]);
    for (uint32_t i = 0; i < (is_open ? instances->slots.count : change->instances.count); i++) {
        uint32_t slot = is_open ? i : change->instances.items[i].slot;
        if (instance_volume(&instances->slots.items[slot]) > volume)
            volume = instance_volume(&instances->slots.items[slot]), tracker->largest = slot;
    }
}

/* Returns `dome`, the largest instance, if it has that shape and another that is lightmapped stands in it. */
static uint32_t dome_check(const instance_table *instances, uint32_t dome)
{
    const instance *items = instances->slots.items;
    if (dome == NONE)
        return NONE;
    vec3 size = box_size(items[dome].bounds);
    if (MIN(size.x, size.z) < LEAST_DOME_WIDTH || size.y < LEAST_DOME_HEIGHT * MAX(size.x, size.z))
        return NONE;
    for (uint32_t slot = 0; slot < instances->slots.count; slot++)
        if (slot != dome && items[slot].blocks.count && box_overlaps(items[slot].bounds, items[dome].bounds))
            return dome;
    return NONE;
}

static bool verdict_stands(const confinement *tracker, const confined_light *state,
                           const scene_change *change)
{
    return !change->is_fresh && !change->blocks_moved && state->extent == tracker->scene->constants.extent &&
           !scene_change_overlaps(change, state->reached);
}

void confinement_follow(confinement *tracker, const scene_change *change)
{
    const light_table *table = &tracker->scene->lights;
    bool has_moved = change->is_fresh || change->blocks_moved || change->boxes.count > 0;
    largest_follow(tracker, change);
    if (has_moved)
        tracker->dome = dome_check(&tracker->scene->instances, tracker->largest);
    ARRAY_RESIZE(tracker->lights, table->slots.count);
    for (size_t slot = 0; slot < table->slots.count; slot++) {
        const resident_light *light = &table->slots.items[slot];
        confined_light *state = &tracker->lights.items[slot];
        bool is_lamp = resident_light_is_lamp(light);
        if (!light->is_on || !(light->record.flags & LIGHT_HAS_SHADOWS) ||
            (!is_lamp && tracker->dome == NONE))
            *state = (confined_light){.shell = NONE};
        else if ((has_moved && !(is_lamp && verdict_stands(tracker, state, change))) ||
                 !content_hash_equal(state->beam, light->beam))
            *state = (confined_light){.beam = light->beam,
                                      .shell = is_lamp ? NONE : tracker->dome,
                                      .rounds_left = is_lamp ? 1 : SUN_ROUNDS};
    }
}

static confinement_job job_make(const confinement *tracker, uint32_t light, uint32_t round)
{
    confinement_job job = {.light = light, .round = round, .dome = tracker->dome};
    if (tracker->dome != NONE) {
        box bounds = device_scene_instance(tracker->scene, tracker->dome)->bounds;
        job.centre = box_centre(bounds);
        job.radius = vec3_length(box_size(bounds)) / 2;
    }
    return job;
}

bool confinement_test(confinement *tracker, const source_set *sources)
{
    batch *work = batch_begin(tracker->dispatch, sources->space, KERNEL_FIND_SHELL);
    const light_record *lights = sources->lights.items;
    for (uint32_t i = 0; i < sources->constants.light_count; i++) {
        confined_light *state = &tracker->lights.items[lights[i].slot];
        /* A sun's first round goes alone, since it nearly always clears the sun. */
        for (bool goes_on = true; goes_on && state->rounds_left > 0 && batch_has_room(work);) {
            goes_on = state->rounds_left < SUN_ROUNDS;
            confinement_job job = job_make(tracker, i, --state->rounds_left);
            batch_add(work, 1, &job, sizeof job);
        }
    }
    if (work->count == 0)
        return true;
    batch_run(work);
    EACH_JOB (confinement_job, job, work) {
        confined_light *state = &tracker->lights.items[lights[job->light].slot];
        state->reached = job->result.reached, state->extent = tracker->scene->constants.extent;
        if (job->result.shell == NONE)
            state->shell = NONE, state->rounds_left = 0;
        else if (lights[job->light].kind != LIGHT_KIND_SUN)
            state->shell = job->result.shell;
    }
    return false;
}
