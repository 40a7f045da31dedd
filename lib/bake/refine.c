#include "bake/level.h"

#include "base/clock.h"

#include <string.h>

/* Unfinished light is shown no more often than this. */
#define SHOWING_INTERVAL_SECONDS 0.5
/* A job of the bounce takes a multiple of this many samples, where its round has them. */
#define SAMPLE_GRAIN 16U

static const kernel_name TERM_KERNELS[] = {
    [TERM_DIRECT] = KERNEL_SAMPLE_DIRECT, [TERM_BOUNCE] = KERNEL_SAMPLE_BOUNCE};

static bool is_seen(const level *world, const block_state *block)
{
    const bake_camera *camera = &world->refine.camera;
    vec3 towards = vec3_subtract(block->centre, vec3_subtract(camera->position, world->origin));
    float distance = vec3_length(towards), radius = sqrtf(3) * block->radius;
    if (distance <= radius)
        return true;
    float cosine = vec3_dot(towards, vec3_normalize(camera->direction)) / distance;
    return acosf(CLAMP(cosine, -1, 1)) <= camera->field / 2 + asinf(radius / distance);
}

/* The direct term goes first, since the bounce's noise is measured against it. TERM_COUNT for neither. */
static term term_wanted(const level *world, uint32_t block)
{
    term which = TERM_DIRECT;
    while (which < TERM_COUNT &&
           !quota_next(&world->refine.wanted, &world->instances.blocks.items[block], which))
        which++;
    return which;
}

void refiner_add(level *world, uint32_t block)
{
    refiner *refine = &world->refine;
    term which = term_wanted(world, block);
    bool is_first = refine->has_camera && is_seen(world, &world->instances.blocks.items[block]);
    if (which != TERM_COUNT)
        id_queue_push(&refine->waiting[is_first ? VIEW_SEEN : VIEW_UNSEEN][which], block);
}

void refiner_set_camera(level *world, const bake_camera *camera)
{
    refiner *refine = &world->refine;
    refine->has_camera = camera != NULL;
    if (camera)
        refine->camera = *camera;
    for (int view = 0; view < VIEW_COUNT; view++)
        for (int which = 0; which < TERM_COUNT; which++)
            for (size_t left = id_queue_count(&refine->waiting[view][which]); left > 0; left--)
                refiner_add(world, id_queue_pop(&refine->waiting[view][which]));
}

void refiner_update(level *world)
{
    refiner *refine = &world->refine;
    quota wanted = quota_make(world->settings, !level_reads_probes(world) || world->frame.has_extras);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
    bool is_same =
        memcmp(&wanted, &refine->wanted, sizeof wanted) == 0 && refine->denoises == world->frame.denoise;
    refine->wanted = wanted;
    refine->samples_taken = 0;
    refine->shown_at = 0;
    for (uint32_t i = 0; i < world->instances.blocks.count && !is_same; i++) {
        block_state *block = &world->instances.blocks.items[i];
        if (wanted.exactly && block->samples[TERM_BOUNCE] > wanted.exactly)
            block->samples[TERM_BOUNCE] = 0;
        if (refine->denoises != world->frame.denoise)
            id_queue_push(&refine->unfinished, i);
        refiner_add(world, i);
    }
    refine->denoises = world->frame.denoise;
    if (!is_same)
        probes_recheck(world);
}

void refiner_free(refiner *refine)
{
    for (int view = 0; view < VIEW_COUNT; view++)
        for (int which = 0; which < TERM_COUNT; which++)
            id_queue_free(&refine->waiting[view][which]);
    id_queue_free(&refine->unshown);
    id_queue_free(&refine->unfinished);
    ARRAY_FREE(refine->batch);
}

/* Takes as many jobs as fit one launch, and yields their samples. Few blocks get more samples each. */
static double batch_fill(level *world, id_queue *queue, term which)
{
    refiner *refine = &world->refine;
    size_t fewest = runner_fewest_jobs(&world->run, TERM_KERNELS[which]);
    double allowance = runner_allowance(&world->run, TERM_KERNELS[which]), samples = 0;
    double grains = allowance / (double)MIN(id_queue_count(queue), fewest * RUNNER_AMPLE) / SAMPLE_GRAIN;
    uint32_t longest = SAMPLE_GRAIN * (uint32_t)CLAMP(grains, 1, LARGEST_ROUND);

    refine->batch.count = 0;
    for (size_t left = id_queue_count(queue); left > 0; left--) {
        if (refine->batch.count >= RUNNER_MOST_ITEMS / LANES ||
            (refine->batch.count >= fewest && samples >= allowance))
            break;
        uint32_t id = id_queue_pop(queue);
        const block_state *block = &world->instances.blocks.items[id];
        if (term_wanted(world, id) != which) {
            refiner_add(world, id);
            continue;
        }
        uint32_t count = MIN(quota_next(&refine->wanted, block, which), longest);
        ARRAY_PUSH(refine->batch, (job_record){id, which == TERM_DIRECT ? JOB_DIRECT : 0,
                                               block->samples[which], count, 0, 0, 0});
        samples += count;
    }
    return samples;
}

static void batch_run(level *world, id_queue *queue, term which)
{
    refiner *refine = &world->refine;
    double samples = batch_fill(world, queue, which);
    runner_batch(&world->run, TERM_KERNELS[which], KERNEL_MEASURE_NOISE, refine->batch.items,
                 refine->batch.count, samples);
    refine->samples_taken += which == TERM_BOUNCE ? samples : 0;
    EACH_JOB (job, refine->batch) {
        block_state *block = &world->instances.blocks.items[job->id];
        block->samples[which] += job->count;
        block->noise[which] = job->value;
        id_queue_push(&refine->unshown, job->id);
        id_queue_push(&refine->unfinished, job->id);
        refiner_add(world, job->id);
    }
}

static bool has_waiting(const refiner *refine, int view)
{
    return id_queue_count(&refine->waiting[view][TERM_DIRECT]) ||
           id_queue_count(&refine->waiting[view][TERM_BOUNCE]);
}

static bool has_all_samples(const level *world)
{
    return !has_waiting(&world->refine, VIEW_SEEN) && !has_waiting(&world->refine, VIEW_UNSEEN) &&
           !id_queue_count(&world->probes.waiting);
}

bool refiner_sample(level *world)
{
    refiner *refine = &world->refine;
    if (refine->shown_at == 0)
        refine->shown_at = clock_seconds();
    int view = has_waiting(refine, VIEW_SEEN) ? VIEW_SEEN : VIEW_UNSEEN;
    term which = id_queue_count(&refine->waiting[view][TERM_DIRECT]) ? TERM_DIRECT : TERM_BOUNCE;
    if (view == VIEW_UNSEEN && id_queue_count(&world->probes.waiting))
        probes_refine(world);
    else if (has_waiting(refine, view))
        batch_run(world, &refine->waiting[view][which], which);

    bool finished_view = view == VIEW_SEEN && !has_waiting(refine, VIEW_SEEN);
    if (!finished_view && !has_all_samples(world) &&
        clock_seconds() < refine->shown_at + SHOWING_INTERVAL_SECONDS)
        return false;
    refine->shown_at = 0;
    /* A block is filtered with its neighbours' samples, so the last word comes when all have theirs. */
    while (has_all_samples(world) && id_queue_count(&refine->unfinished))
        id_queue_push(&refine->unshown, id_queue_pop(&refine->unfinished));
    return true;
}

bool refiner_filter(level *world)
{
    refiner *refine = &world->refine;
    size_t most = runner_quota(&world->run, KERNEL_DENOISE_TEXELS);
    refine->batch.count = 0;
    while (refine->batch.count < most && id_queue_count(&refine->unshown)) {
        uint32_t id = id_queue_pop(&refine->unshown);
        const block_state *block = &world->instances.blocks.items[id];
        if (!block->texel_count)
            continue;
        if (block->samples[TERM_BOUNCE])
            ARRAY_PUSH(refine->batch, (job_record){.id = id});
        probes_want_look_up(world, id);
        tiles_touch(world, id);
    }
    runner_batch(&world->run, KERNEL_DENOISE_TEXELS, KERNEL_COUNT, refine->batch.items, refine->batch.count,
                 (double)refine->batch.count);
    return !id_queue_count(&refine->unshown);
}

bool refiner_is_done(const level *world)
{
    return has_all_samples(world) && !id_queue_count(&world->refine.unfinished);
}

float refiner_fraction(const level *world)
{
    const refiner *refine = &world->refine;
    const size_t most_looked_at = 128;
    double owed = 0;
    for (int i = 0; i < VIEW_COUNT * TERM_COUNT; i++) {
        const id_queue *queue = &refine->waiting[i / TERM_COUNT][i % TERM_COUNT];
        size_t stride = id_queue_count(queue) / most_looked_at + 1;
        for (size_t at = queue->head; at < queue->ids.count; at += stride)
            owed += (double)stride *
                    quota_guess(&refine->wanted, &world->instances.blocks.items[queue->ids.items[at]]);
    }
    return (float)(refine->samples_taken / (refine->samples_taken + owed + 1));
}
