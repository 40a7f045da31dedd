#include "bake/level.h"

#include "base/clock.h"

#include <string.h>

/* Unfinished light is shown after this long, and then at intervals that grow with the time spent so far,
 * since each showing filters the blocks again. */
#define FIRST_SHOWING_SECONDS 0.5
#define SHOWING_GROWTH 2.0
#define LONGEST_SHOWING_SECONDS 8.0
/* Of a style's bounce, in multiples of what a tile may discard. */
#define DIMMEST_SAMPLED 10
/* For an estimate of the work that is left. */
#define BLOCKS_LOOKED_AT 256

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

/* So dim a bounce is further off with the few paths that it is worth than it is in the preview. */
static bool keeps_preview(const level *world, const block_light *block)
{
    return world->layer->style != LAYER_STATIC && !world->refine.wanted.exactly &&
           !block->samples[TERM_BOUNCE] &&
           block->peaks[TERM_BOUNCE] < DIMMEST_SAMPLED * level_allowance(world);
}

/* The direct term goes first, since the bounce's noise is measured against it. TERM_COUNT for neither. */
static term term_wanted(const level *world, uint32_t block)
{
    const sheet_table *sheets = &world->layer->sheets;
    bool is_sampled = sheets_hold(sheets, block) && !world->instances.blocks.items[block].is_foreign;
    term which = is_sampled ? TERM_DIRECT : TERM_COUNT;
    while (which < TERM_COUNT && !quota_next(&world->refine.wanted, &sheets->blocks.items[block],
                                             world->instances.blocks.items[block].texel_count, which))
        which++;
    return which == TERM_BOUNCE && keeps_preview(world, &sheets->blocks.items[block]) ? TERM_COUNT : which;
}

void refiner_add(level *world, uint32_t block)
{
    term which = term_wanted(world, block);
    if (which == TERM_COUNT)
        return;
    bool is_first = world->refine.has_camera && is_seen(world, &world->instances.blocks.items[block]);
    id_queue_push(&world->layer->refine.waiting[is_first ? VIEW_SEEN : VIEW_UNSEEN][which], block);
}

void refiner_note_samples(level *world, uint32_t block)
{
    id_queue_push(&world->layer->refine.unshown, block);
    id_queue_push(&world->layer->refine.unfinished, block);
    refiner_add(world, block);
}

void refiner_set_camera(level *world, const bake_camera *camera)
{
    world->refine.has_camera = camera != NULL;
    if (camera)
        world->refine.camera = *camera;
    EACH_LAYER (own, world) {
        layer_select(world, own);
        for (int i = 0; i < VIEW_COUNT * TERM_COUNT; i++) {
            id_queue *queue = &own->refine.waiting[i / TERM_COUNT][i % TERM_COUNT];
            for (size_t left = id_queue_count(queue); left > 0; left--)
                refiner_add(world, id_queue_pop(queue));
        }
    }
}

static void layer_recheck(level *world, bool refilters, bool remeasures)
{
    layer *own = world->layer;
    uint32_t exactly = world->refine.wanted.exactly;
    for (uint32_t i = 0; i < own->sheets.blocks.count; i++) {
        block_light *block = &own->sheets.blocks.items[i];
        if (exactly && block->samples[TERM_BOUNCE] > exactly)
            block->samples[TERM_BOUNCE] = 0;
        if (remeasures)
            block->noise[TERM_BOUNCE] = INFINITY;
        if (refilters)
            id_queue_push(&own->refine.unshown, i), id_queue_push(&own->refine.unfinished, i);
        refiner_add(world, i);
    }
    cache_recheck(world);
    probes_recheck(world);
}

void refiner_update(level *world)
{
    refiner *refine = &world->refine;
    quota wanted = quota_make(world->settings, !level_reads_probes(world) || world->frame.has_extras,
                              world->lights.has_soft);
    bool refilters = refine->denoises != world->frame.denoise;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
    bool has_changed = refilters || memcmp(&wanted, &refine->wanted, sizeof wanted) != 0;
    refine->wanted = wanted;
    refine->denoises = world->frame.denoise;
    refine->samples_taken = refine->shown_at = 0;
    refine->interval = FIRST_SHOWING_SECONDS;
    EACH_LAYER (own, world) {
        layer_select(world, own);
        bool is_stricter = own->style != LAYER_STATIC && level_allowance(world) < world->tiles.allowance;
        if (is_stricter)
            cache_drop(world);
        if (has_changed || is_stricter)
            layer_recheck(world, refilters, refilters || is_stricter);
    }
}

void refine_queues_free(refine_queues *queues)
{
    for (int i = 0; i < VIEW_COUNT * TERM_COUNT; i++)
        id_queue_free(&queues->waiting[i / TERM_COUNT][i % TERM_COUNT]);
    id_queue_free(&queues->unshown);
    id_queue_free(&queues->unbalanced);
    id_queue_free(&queues->unfinished);
}

bool refiner_join(level *world)
{
    job_array *batch = &world->refine.batch;
    size_t most = runner_quota(&world->run, KERNEL_JOIN_TEXELS);
    batch->count = 0;
    while (batch->count < most && id_queue_count(&world->refine.unjoined)) {
        uint32_t id = id_queue_pop(&world->refine.unjoined);
        if (world->instances.blocks.items[id].texel_count)
            ARRAY_PUSH(*batch, (job_record){.id = id});
    }
    runner_batch(&world->run, KERNEL_JOIN_TEXELS, KERNEL_COUNT, batch->items, batch->count,
                 (double)batch->count);
    return !id_queue_count(&world->refine.unjoined);
}

/* Takes as many jobs as fit one launch, and yields their samples. Few blocks get more samples each. */
static double batch_fill(level *world, id_queue *queue, term which)
{
    refiner *refine = &world->refine;
    batch_plan plan = runner_plan(&world->run, TERM_KERNELS[which], id_queue_count(queue));
    /* The direct term measures its noise within a job, so its jobs are never cut. */
    uint32_t longest = which == TERM_DIRECT ? UINT32_MAX : plan.longest;

    refine->batch.count = 0;
    for (size_t left = id_queue_count(queue); left > 0 && batch_plan_has_room(&plan, refine->batch.count);
         left--) {
        uint32_t id = id_queue_pop(queue);
        const block_light *block = &world->layer->sheets.blocks.items[id];
        if (term_wanted(world, id) != which) {
            refiner_add(world, id);
            continue;
        }
        uint32_t count =
            MIN(quota_next(&refine->wanted, block, world->instances.blocks.items[id].texel_count, which),
                longest);
        ARRAY_PUSH(refine->batch, (job_record){.id = id,
                                               .flags = which == TERM_DIRECT ? JOB_DIRECT : 0,
                                               .first = block->samples[which],
                                               .count = count});
        plan.samples += count;
    }
    return plan.samples;
}

static void batch_run(level *world, id_queue *queue, term which)
{
    refiner *refine = &world->refine;
    cache_send(world);
    double samples = batch_fill(world, queue, which);
    runner_batch(&world->run, TERM_KERNELS[which], KERNEL_MEASURE_NOISE, refine->batch.items,
                 refine->batch.count, samples);
    EACH_JOB (job, refine->batch) {
        block_light *block = &world->layer->sheets.blocks.items[job->id];
        if (job->found) {
            cache_want(world, job->found);
            refiner_add(world, job->id);
            continue;
        }
        block->samples[which] += job->count;
        block->noise[which] = job->value;
        refine->samples_taken += which == TERM_BOUNCE ? job->count : 0;
        refiner_note_samples(world, job->id);
    }
}

static bool has_waiting(const layer *own, int view)
{
    return id_queue_count(&own->refine.waiting[view][TERM_DIRECT]) ||
           id_queue_count(&own->refine.waiting[view][TERM_BOUNCE]) ||
           (view == VIEW_UNSEEN && id_queue_count(&own->probes.waiting));
}

/* VIEW_COUNT if nothing waits. */
static int first_view_waiting(const level *world)
{
    for (int view = 0; view < VIEW_COUNT; view++)
        EACH_LAYER (own, world)
            if (has_waiting(own, view))
                return view;
    return VIEW_COUNT;
}

static void next_batch_run(level *world, int view)
{
    do
        layer_select(world, world->layers.items[world->refine.turn++ % world->layers.count]);
    while (!has_waiting(world->layer, view));
    id_queue *waiting = world->layer->refine.waiting[view];
    term which = id_queue_count(&waiting[TERM_DIRECT]) ? TERM_DIRECT : TERM_BOUNCE;
    if (view == VIEW_UNSEEN && id_queue_count(&world->layer->probes.waiting))
        probes_refine(world);
    else if (which == TERM_BOUNCE && id_queue_count(&world->layer->cache.waiting))
        cache_refine(world);
    else
        batch_run(world, &waiting[which], which);
}

bool refiner_sample(level *world)
{
    refiner *refine = &world->refine;
    if (refine->shown_at == 0)
        refine->shown_at = clock_seconds();
    int view = first_view_waiting(world);
    if (view != VIEW_COUNT)
        next_batch_run(world, view);
    int next_view = first_view_waiting(world);
    if (next_view == view && view != VIEW_COUNT && clock_seconds() < refine->shown_at + refine->interval)
        return false;
    refine->interval = MIN(refine->interval * SHOWING_GROWTH, LONGEST_SHOWING_SECONDS);
    refine->shown_at = 0;
    /* A block is filtered with its neighbours' samples, so the last word comes when all have theirs. */
    EACH_LAYER (own, world)
        while (next_view == VIEW_COUNT && id_queue_count(&own->refine.unfinished))
            id_queue_push(&own->refine.unshown, id_queue_pop(&own->refine.unfinished));
    return true;
}

/* Runs a pass of the filter over the next blocks of a queue, and hands them on to another, or to the tiles.
 */
static bool filter_run(level *world, kernel_name kernel, id_queue *queue, id_queue *next)
{
    const sheet_table *sheets = &world->layer->sheets;
    job_array *batch = &world->refine.batch;
    size_t most = runner_quota(&world->run, kernel);
    batch->count = 0;
    while (batch->count < most && id_queue_count(queue)) {
        uint32_t id = id_queue_pop(queue);
        if (!sheets_hold(sheets, id))
            continue;
        if (sheets->blocks.items[id].samples[TERM_BOUNCE])
            ARRAY_PUSH(*batch, (job_record){.id = id});
        if (next)
            id_queue_push(next, id);
        else
            probes_want_look_up(world, id), tiles_touch(world, id);
    }
    runner_batch(&world->run, kernel, KERNEL_COUNT, batch->items, batch->count, (double)batch->count);
    return !id_queue_count(queue);
}

bool refiner_filter(level *world)
{
    refine_queues *queues = &world->layer->refine;
    return filter_run(world, KERNEL_DENOISE_TEXELS, &queues->unshown,
                      world->frame.denoise ? &queues->unbalanced : NULL);
}

bool refiner_balance(level *world)
{
    return !world->frame.denoise ||
           filter_run(world, KERNEL_BALANCE_TEXELS, &world->layer->refine.unbalanced, NULL);
}

bool refiner_is_done(const level *world)
{
    EACH_LAYER (own, world)
        if (id_queue_count(&own->refine.unfinished))
            return false;
    return first_view_waiting(world) == VIEW_COUNT;
}

float refiner_fraction(const level *world)
{
    size_t most_looked_at = BLOCKS_LOOKED_AT / world->layers.count + 1;
    double owed = 0;
    EACH_LAYER (own, world) {
        for (int i = 0; i < VIEW_COUNT * TERM_COUNT; i++) {
            const id_queue *queue = &own->refine.waiting[i / TERM_COUNT][i % TERM_COUNT];
            size_t stride = id_queue_count(queue) / most_looked_at + 1;
            for (size_t at = queue->head; at < queue->ids.count; at += stride)
                owed += (double)stride *
                        quota_guess(&world->refine.wanted, &own->sheets.blocks.items[queue->ids.items[at]]);
        }
    }
    return (float)(world->refine.samples_taken / (world->refine.samples_taken + owed + 1));
}
