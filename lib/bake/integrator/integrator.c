#include "bake/integrator/integrator.h"

#include "base/clock.h"

#include <float.h>
#include <string.h>

/* Unfinished light is first shown after FIRST_SHOWING_SECONDS. The interval then grows by a factor, up to a
 * limit, because each showing filters the blocks again. With nobody watching, it is always at that limit. */
#define FIRST_SHOWING_SECONDS 0.5
#define SHOWING_GROWTH 2.0
#define LONGEST_SHOWING_SECONDS 8.0
/* It is also at least this many times as long as the last showing took, within that limit. */
#define SAMPLING_PER_SHOWING 12.0
/* On a GPU, a job of the direct term is wide if it has this many samples. */
#define WIDE_DIRECT_SAMPLES 32
/* The work that is left is estimated from about this many of the blocks that wait. */
#define ESTIMATED_BLOCKS 256

integrator_layer integrator_layer_make(const integrator *tracer, film *light, const source_set *sources)
{
    workspace *space = film_workspace(light);
    return (integrator_layer){
        .film = light,
        .sources = sources,
        .cache = {.dispatch = tracer->dispatch,
                  .scene = tracer->scene,
                  .rule = &tracer->rule,
                  .space = space},
        .probes = {.dispatch = tracer->dispatch,
                   .scene = tracer->scene,
                   .rule = &tracer->rule,
                   .space = space},
    };
}

void integrator_layer_free(integrator_layer *layer)
{
    irradiance_cache_free(&layer->cache);
    probes_free(&layer->probes);
    for (view_priority view = 0; view < VIEW_COUNT; view++)
        for (term which = 0; which < TERM_COUNT; which++)
            id_queue_free(&layer->waiting[view][which]);
}

bounce_term integrator_bounce(integrator_layer *layer)
{
    return (bounce_term){layer->film, layer->sources, &layer->cache};
}

static bool is_seen(const integrator *tracer, const scene_block *block)
{
    const bake_camera *camera = &tracer->camera;
    vec3 towards = vec3_subtract(block->centre, vec3_subtract(camera->position, tracer->scene->origin));
    float distance = vec3_length(towards), radius = sqrtf(3) * block->radius;
    if (distance <= radius)
        return true;
    float cosine = vec3_dot(towards, vec3_normalize(camera->direction)) / distance;
    return acosf(CLAMP(cosine, -1, 1)) <= camera->field / 2 + asinf(radius / distance);
}

static uint32_t samples_wanted(const integrator *tracer, const film *light, uint32_t block, term which)
{
    return stopping_rule_next(&tracer->rule, film_block_at(light, block),
                              device_scene_block(tracer->scene, block)->texel_count, which);
}

/* Returns the term that a block samples next, or TERM_COUNT if it is done. The direct term goes first, since
 * the bounce's noise is measured against it. */
static term term_wanted(const integrator *tracer, const film *light, uint32_t block)
{
    if (!film_has_slot(light, block) || device_scene_block(tracer->scene, block)->is_foreign)
        return TERM_COUNT;
    if (samples_wanted(tracer, light, block, TERM_DIRECT))
        return TERM_DIRECT;
    return film_block_at(light, block)->is_doubted || samples_wanted(tracer, light, block, TERM_BOUNCE)
               ? TERM_BOUNCE
               : TERM_COUNT;
}

static void block_queue(const integrator *tracer, integrator_layer *layer, uint32_t block)
{
    term which = term_wanted(tracer, layer->film, block);
    if (which == TERM_COUNT)
        return;
    bool is_first = tracer->has_camera && is_seen(tracer, device_scene_block(tracer->scene, block));
    id_queue_push(&layer->waiting[is_first ? VIEW_SEEN : VIEW_UNSEEN][which], block);
}

/* Passes the blocks that are in a queue now through block_queue(). */
static void blocks_requeue(const integrator *tracer, integrator_layer *layer, id_queue *queue)
{
    for (size_t left = id_queue_count(queue); left > 0; left--)
        block_queue(tracer, layer, id_queue_pop(queue));
}

void integrator_set_camera(integrator *tracer, integrator_layer_array layers, const bake_camera *camera)
{
    tracer->has_camera = camera != NULL;
    if (camera)
        tracer->camera = *camera;
    for (size_t i = 0; i < layers.count; i++)
        for (view_priority view = 0; view < VIEW_COUNT; view++)
            for (term which = 0; which < TERM_COUNT; which++)
                blocks_requeue(tracer, layers.items[i], &layers.items[i]->waiting[view][which]);
}

static void layer_recheck(integrator_layer *layer)
{
    film_recheck_all(layer->film);
    irradiance_cache_recheck(&layer->cache);
    probes_recheck(&layer->probes);
}

void integrator_follow(integrator *tracer, integrator_layer_array layers)
{
    const device_scene *resident = tracer->scene;
    stopping_rule rule =
        stopping_rule_make(resident->settings, !resident->reads_probes || resident->settings->outputs);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
    bool has_changed = memcmp(&rule, &tracer->rule, sizeof rule) != 0;
    tracer->rule = rule;
    progress_begin_version(&tracer->progress);
    tracer->shown_at = tracer->paused_at = 0;
    tracer->interval = FIRST_SHOWING_SECONDS;
    for (size_t i = 0; i < layers.count; i++) {
        irradiance_cache_follow(&layers.items[i]->cache);
        if (has_changed)
            layer_recheck(layers.items[i]);
    }
}

/* Takes the next block from a queue that still wants this term; NONE if there is none. */
static uint32_t block_next(const integrator *tracer, integrator_layer *layer, id_queue *queue, term which,
                           size_t *left)
{
    while (*left > 0) {
        uint32_t block = id_queue_pop(queue);
        --*left;
        if (term_wanted(tracer, layer->film, block) == which)
            return block;
        block_queue(tracer, layer, block);
    }
    return NONE;
}

/* These two return the samples that they have added. */
static double direct_sample(const integrator *tracer, integrator_layer *layer, id_queue *queue)
{
    batch *work = batch_begin(tracer->dispatch, film_workspace(layer->film), KERNEL_SAMPLE_DIRECT);
    size_t left = id_queue_count(queue);
    bool has_wide = false;
    for (uint32_t block;
         batch_has_room(work) && (block = block_next(tracer, layer, queue, TERM_DIRECT, &left)) != NONE;) {
        uint32_t done = film_block_at(layer->film, block)->samples[TERM_DIRECT];
        uint32_t count = samples_wanted(tracer, layer->film, block, TERM_DIRECT);
        bool is_wide = tracer->dispatch->device->is_gpu && count >= WIDE_DIRECT_SAMPLES;
        has_wide |= is_wide;
        BATCH_ADD(work, count, direct_job, .block = block, .first_sample = done, .sample_count = count,
                  .starts_mean = done == 0, .is_wide = is_wide);
    }
    const kernel_name kernels[] = {KERNEL_SAMPLE_DIRECT, has_wide ? KERNEL_SAMPLE_DIRECT_WIDELY : NO_KERNEL,
                                   KERNEL_MEASURE_DIRECT};
    batch_run_each(work, kernels, COUNT_OF(kernels));
    EACH_JOB (direct_job, job, work) {
        uint32_t done = job->first_sample + job->sample_count;
        bool is_trusted = stopping_rule_trusts_direct(
            &tracer->rule, done, device_scene_block(tracer->scene, job->block)->texel_count,
            job->result.has_soft_light);
        film_set_samples(layer->film, job->block, TERM_DIRECT, done,
                         is_trusted ? job->result.noise : INFINITY);
        film_add_reached_lights(layer->film, job->block, job->result.reached_lights);
    }
    return work->cost;
}

static double bounce_sample(const integrator *tracer, integrator_layer *layer, id_queue *queue)
{
    bounce_term bounce = integrator_bounce(layer);
    batch *work = bounce_batch_begin(&bounce);
    size_t left = id_queue_count(queue);
    for (uint32_t block;
         batch_has_room(work) && (block = block_next(tracer, layer, queue, TERM_BOUNCE, &left)) != NONE;)
        bounce_batch_add(&bounce, work, block);
    bounce_batch_run(&bounce, work);
    double taken = 0;
    EACH_JOB (bounce_job, job, work) {
        if (job->result.missed_group) {
            irradiance_cache_request(&layer->cache, job->result.missed_group);
            if (!job->is_replay)
                film_forget_witness(layer->film, job->block);
            block_queue(tracer, layer, job->block);
        } else {
            bounce_job_take(&bounce, job);
            taken += job->sample_count;
        }
    }
    return taken;
}

static bool has_waiting(const integrator_layer *layer, view_priority view)
{
    return id_queue_count(&layer->waiting[view][TERM_DIRECT]) ||
           id_queue_count(&layer->waiting[view][TERM_BOUNCE]) ||
           (view == VIEW_UNSEEN && id_queue_count(&layer->probes.waiting));
}

/* Returns VIEW_COUNT if nothing waits. */
static view_priority first_view_waiting(integrator_layer_array layers)
{
    for (view_priority view = 0; view < VIEW_COUNT; view++)
        for (size_t i = 0; i < layers.count; i++)
            if (has_waiting(layers.items[i], view))
                return view;
    return VIEW_COUNT;
}

/* Puts the blocks that the films have listed to the stopping rule, and returns the first view with work. */
static view_priority queues_update(const integrator *tracer, integrator_layer_array layers)
{
    for (size_t i = 0; i < layers.count; i++)
        blocks_requeue(tracer, layers.items[i], film_events(layers.items[i]->film, FILM_UNCHECKED));
    return first_view_waiting(layers);
}

static void next_batch_run(integrator *tracer, integrator_layer_array layers, view_priority view)
{
    integrator_layer *layer;
    do
        layer = layers.items[tracer->turn++ % layers.count];
    while (!has_waiting(layer, view));
    id_queue *waiting = layer->waiting[view];
    if (id_queue_count(&waiting[TERM_BOUNCE]))
        irradiance_cache_request_all(&layer->cache);
    bool has_probes = id_queue_count(&layer->probes.waiting) && !id_queue_count(&layer->cache.waiting);
    int kind = view == VIEW_UNSEEN && has_probes       ? WORK_PROBES
               : id_queue_count(&waiting[TERM_DIRECT]) ? TERM_DIRECT
               : id_queue_count(&layer->cache.waiting) ? WORK_CACHE
                                                       : TERM_BOUNCE;
    double start = clock_seconds();
    double samples = kind == WORK_PROBES   ? probes_sample(&layer->probes, &layer->cache)
                     : kind == WORK_CACHE  ? irradiance_cache_sample(&layer->cache)
                     : kind == TERM_DIRECT ? direct_sample(tracer, layer, &waiting[kind])
                                           : bounce_sample(tracer, layer, &waiting[kind]);
    progress_add(&tracer->progress, kind, clock_seconds() - start, samples);
}

/* What a selection of blocks or groups still needs. Those that have no samples yet are taken to need what the
 * others need in all. */
typedef struct owed_samples {
    double owed, total; /* by those with samples: still, and in all */
    double begun, unbegun;
} owed_samples;

static void owed_add(owed_samples *sums, const sample_limits *limits, uint32_t done, float noise,
                     bool is_finished, double weight)
{
    double owed = is_finished ? 0 : stopping_rule_estimate(limits, done, noise, 0);
    if (done) {
        sums->owed += weight * owed, sums->total += weight * (done + owed), sums->begun += weight;
    } else if (!is_finished) {
        sums->unbegun += weight;
    }
}

static double owed_total(const owed_samples *sums, const sample_limits *limits, double typical)
{
    return sums->owed +
           sums->unbegun *
               stopping_rule_estimate(limits, 0, 0, sums->begun > 0 ? sums->total / sums->begun : typical);
}

static void layer_owed(const integrator *tracer, const integrator_layer *layer, size_t most,
                       double owed[WORK_KINDS])
{
    const stopping_rule *rule = &tracer->rule;
    owed_samples terms[TERM_COUNT] = {0}, cache = {0};
    for (int kind = 0; kind < VIEW_COUNT * TERM_COUNT; kind++) {
        const id_queue *queue = &layer->waiting[kind / TERM_COUNT][kind % TERM_COUNT];
        for (size_t at = 0, stride = id_queue_count(queue) / most + 1; at < id_queue_count(queue);
             at += stride) {
            uint32_t id = id_queue_at(queue, at);
            const film_block *block = film_block_at(layer->film, id);
            for (term which = 0; which < TERM_COUNT; which++)
                owed_add(&terms[which], &rule->terms[which], block->samples[which],
                         which == TERM_BOUNCE && rule->exactly ? FLT_MAX : block->noise[which],
                         !samples_wanted(tracer, layer->film, id, which), (double)stride);
        }
    }
    owed[TERM_DIRECT] += owed_total(&terms[TERM_DIRECT], &rule->terms[TERM_DIRECT], 0);
    double paths = owed_total(&terms[TERM_BOUNCE], &rule->terms[TERM_BOUNCE],
                              rule->exactly ? rule->exactly : TYPICAL_BOUNCE_SAMPLES);
    owed[TERM_BOUNCE] += paths;

    /* While paths are still owed, they may come to any group. */
    size_t group_count = paths > 0 && tracer->scene->constants.uses_cache ? layer->cache.groups.count : 0;
    for (size_t group = 0, stride = group_count / most + 1; group < group_count; group += stride) {
        const cached_group *state = &layer->cache.groups.items[group];
        if (device_scene_has_group(tracer->scene, (uint32_t)group))
            owed_add(&cache, &rule->cache, state->samples, state->noise,
                     layer->cache.states.items[group] != CACHE_MISSING, (double)stride);
    }
    owed[WORK_CACHE] += owed_total(&cache, &rule->cache, TYPICAL_BOUNCE_SAMPLES);
    owed[WORK_PROBES] += (double)id_queue_count(&layer->probes.waiting) * rule->probes.least;
}

static void progress_estimate(integrator *tracer, integrator_layer_array layers)
{
    double owed[WORK_KINDS] = {0};
    for (size_t i = 0; i < layers.count; i++)
        layer_owed(tracer, layers.items[i], ESTIMATED_BLOCKS / layers.count + 1, owed);
    progress_update(&tracer->progress, owed);
}

bool integrator_sample(integrator *tracer, integrator_layer_array layers)
{
    if (tracer->shown_at == 0) {
        tracer->shown_at = clock_seconds();
        if (tracer->paused_at > 0)
            tracer->interval = CLAMP(SAMPLING_PER_SHOWING * (tracer->shown_at - tracer->paused_at),
                                     tracer->interval, LONGEST_SHOWING_SECONDS);
    }
    view_priority view = queues_update(tracer, layers);
    if (view != VIEW_COUNT)
        next_batch_run(tracer, layers, view);
    view_priority next_view = queues_update(tracer, layers);
    progress_estimate(tracer, layers);
    double interval = tracer->is_watched ? tracer->interval : LONGEST_SHOWING_SECONDS;
    if (next_view == view && view != VIEW_COUNT && clock_seconds() < tracer->shown_at + interval)
        return false;
    tracer->interval = MIN(tracer->interval * SHOWING_GROWTH, LONGEST_SHOWING_SECONDS);
    tracer->shown_at = 0, tracer->paused_at = clock_seconds();
    for (size_t i = 0; i < layers.count && next_view == VIEW_COUNT; i++)
        film_finish(layers.items[i]->film);
    return true;
}

bool integrator_is_done(integrator_layer_array layers)
{
    for (size_t i = 0; i < layers.count; i++)
        if (!film_is_finished(layers.items[i]->film))
            return false;
    return first_view_waiting(layers) == VIEW_COUNT;
}
