#include "bake/integrator/running_average.h"

/* After this many windows without an edit, under 1% of the old light is left, and the scene is final. */
#define WINDOWS_TO_FINAL 5
/* Passes are numbered modulo this, which keeps the samples' indices within what the sampler stratifies. */
#define PASS_PERIOD 65536

static bool has_meshes(const running_average *average)
{
    return average->scene->instances.shapes.count > 0;
}

void running_average_follow(running_average *average, film_array films)
{
    bool is_on = device_scene_averages(average->scene), has_extras = average->scene->settings->outputs != 0;
    if (is_on && (!average->is_on || (has_extras && !average->has_extras))) {
        average->pass = 0;
        for (size_t i = 0; i < films.count; i++)
            film_restart_average(films.items[i]);
    }
    average->idle_passes = average->next = 0;
    average->is_on = is_on, average->has_extras = has_extras;
}

/* Returns the next block with texels, or NONE if the batch is full or there is none. */
static uint32_t block_next(running_average *average, const batch *work)
{
    for (; average->next < device_scene_block_count(average->scene) && batch_has_room(work); average->next++)
        if (device_scene_block(average->scene, average->next)->texel_count)
            return average->next++;
    return NONE;
}

static bool stage_end(running_average *average, bool is_done)
{
    if (is_done)
        average->next = 0;
    return is_done;
}

bool running_average_direct(running_average *average, film *light)
{
    batch *work = batch_begin(average->dispatch, film_workspace(light), KERNEL_SAMPLE_DIRECT);
    for (uint32_t block; (block = block_next(average, work)) != NONE;)
        BATCH_ADD(work, 1, direct_job, .block = block, .first_sample = average->pass, .sample_count = 1,
                  .starts_mean = !film_block_at(light, block)->is_averaged);
    batch_run(work);
    return stage_end(average, average->next == device_scene_block_count(average->scene));
}

bool running_average_bounce(running_average *average, integrator_layer *layer)
{
    bounce_term bounce = integrator_bounce(layer);
    batch *work = bounce_batch_begin(&bounce);
    for (uint32_t block; (block = block_next(average, work)) != NONE;)
        bounce_batch_add_pass(&bounce, work, block, average->pass);
    bounce_batch_run(&bounce, work);
    EACH_JOB (bounce_job, job, work)
        film_note_averaged(layer->film, job->block);
    return stage_end(average, average->next == device_scene_block_count(average->scene));
}

bool running_average_probes(running_average *average, probe_set *probes)
{
    return stage_end(average, !has_meshes(average) || probes_average(probes, average->pass, &average->next));
}

void running_average_end_pass(running_average *average)
{
    average->pass = (average->pass + has_meshes(average)) % PASS_PERIOD;
    average->idle_passes++;
}

float running_average_progress(const running_average *average)
{
    float wanted = ceilf(WINDOWS_TO_FINAL * MAX(average->scene->settings->blend_window, 1));
    return has_meshes(average) ? (float)average->idle_passes / wanted : 1;
}
