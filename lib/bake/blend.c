#include "bake/level.h"

#define WINDOWS_TO_FINAL 5
/* Passes are numbered modulo this. */
#define PASS_PERIOD 65536

static bool has_meshes(const level *world)
{
    return world->instances.shapes.count > 0;
}

bool blend_direct(level *world)
{
    job_set *blocks = &world->change.relit;
    if (runner_is_starting(&world->run)) {
        job_set_clear(blocks);
        instances_add_blocks(world, blocks, 0);
        EACH_JOB (job, blocks->jobs) {
            job->flags =
                world->instances.blocks.items[job->id].is_new || world->change.has_new_extras ? JOB_DROP : 0;
            job->first = world->blend.pass, job->count = 1;
        }
    }
    return runner_pass(&world->run, KERNEL_SAMPLE_DIRECT, KERNEL_COUNT, &blocks->jobs);
}

bool blend_bounce(level *world)
{
    return runner_pass(&world->run, KERNEL_SAMPLE_BOUNCE, KERNEL_COUNT, &world->change.relit.jobs);
}

bool blend_probes(level *world)
{
    return !has_meshes(world) || probes_blend(world, world->blend.pass);
}

bool blend_show(level *world)
{
    job_array *blocks = &world->change.relit.jobs;
    if (!runner_pass(&world->run, KERNEL_DENOISE_TEXELS, KERNEL_COUNT, blocks))
        return false;
    EACH_JOB (job, *blocks) {
        world->instances.blocks.items[job->id].is_new = false;
        probes_want_look_up(world, job->id);
        tiles_touch(world, job->id);
    }
    world->change.has_new_extras = false;
    world->blend.pass = (world->blend.pass + has_meshes(world)) % PASS_PERIOD;
    world->blend.idle_passes++;
    return true;
}

float blend_fraction(const level *world)
{
    float wanted = ceilf(WINDOWS_TO_FINAL * MAX(world->settings->blend_window, 1));
    return has_meshes(world) ? (float)world->blend.idle_passes / wanted : 1;
}
