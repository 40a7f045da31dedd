#include "bake/level.h"

#define WINDOWS_TO_FINAL 5
/* Passes are numbered modulo this. */
#define PASS_PERIOD 65536

static bool has_meshes(const level *world)
{
    return world->instances.shapes.count > 0;
}

void blend_restart(level *world)
{
    world->blend = (blender){0};
    EACH_LAYER (own, world)
        for (size_t i = 0; i < own->sheets.blocks.count; i++)
            own->sheets.blocks.items[i].is_blending = false;
}

bool blend_direct(level *world)
{
    job_set *blocks = &world->layer->relit;
    if (runner_is_starting(&world->run)) {
        instances_add_blocks(world, blocks, 0);
        EACH_JOB (job, blocks->jobs) {
            job->flags = world->layer->sheets.blocks.items[job->id].is_blending ? 0 : JOB_DROP;
            job->first = world->blend.pass, job->count = 1;
        }
    }
    return runner_pass(&world->run, KERNEL_SAMPLE_DIRECT, KERNEL_COUNT, &blocks->jobs);
}

bool blend_bounce(level *world)
{
    return runner_pass(&world->run, KERNEL_SAMPLE_BOUNCE, KERNEL_COUNT, &world->layer->relit.jobs);
}

bool blend_probes(level *world)
{
    return !has_meshes(world) || probes_blend(world, world->blend.pass);
}

bool blend_show(level *world)
{
    job_array *blocks = &world->layer->relit.jobs;
    if (!runner_pass(&world->run, KERNEL_DENOISE_TEXELS, KERNEL_COUNT, blocks))
        return false;
    EACH_JOB (job, *blocks) {
        world->layer->sheets.blocks.items[job->id].is_blending = true;
        probes_want_look_up(world, job->id);
        tiles_touch(world, job->id);
    }
    job_set_clear(&world->layer->relit);
    return true;
}

bool blend_count(level *world)
{
    world->blend.pass = (world->blend.pass + has_meshes(world)) % PASS_PERIOD;
    world->blend.idle_passes++;
    return true;
}

float blend_fraction(const level *world)
{
    float wanted = ceilf(WINDOWS_TO_FINAL * MAX(world->settings->blend_window, 1));
    return has_meshes(world) ? (float)world->blend.idle_passes / wanted : 1;
}
