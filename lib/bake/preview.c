#include "bake/preview.h"

#include "bake/level.h"
#include "bake/shadows.h"

/* The frame's darkness, as a share of the typical irradiance. */
#define DARKNESS_SHARE 0.05
/* It is a power of two, and is kept until it is out by this factor. */
#define DARKNESS_SLACK 3.0F

static bool is_near_change(const void *context, box bounds, float texel_size)
{
    return edit_overlaps(context, box_grow(bounds, TOUCH_DISTANCE * texel_size));
}

bool preview_survey(level *world)
{
    edit *change = &world->change;
    if (runner_is_starting(&world->run) && change->boxes.count)
        instances_find_blocks(world, is_near_change, change, &change->surveyed);
    if (!runner_pass(&world->run, KERNEL_SURVEY_TEXELS, KERNEL_COUNT, &change->surveyed.jobs))
        return false;
    EACH_JOB (job, change->surveyed.jobs)
        if (world->instances.blocks.items[job->id].texel_count && (job->found || (job->flags & JOB_WHOLE)))
            job_set_add(&change->touched, job->id, job->flags);
    return true;
}

bool preview_join(level *world)
{
    return runner_pass(&world->run, KERNEL_JOIN_TEXELS, KERNEL_COUNT, &world->change.touched.jobs);
}

bool preview_bind(level *world)
{
    return runner_pass(&world->run, KERNEL_BIND_TEXELS, KERNEL_COUNT, &world->change.touched.jobs);
}

/* Lists the blocks that lose their samples without a look at their light, and those that need one. */
static void audit_begin(level *world)
{
    edit *change = &world->change;
    EACH_JOB (job, change->touched.jobs) {
        if (!world->keeps_stale || (job->flags & JOB_WHOLE)) {
            job_set_add(&change->relit, job->id, 0);
            job_set_add(&change->reviewed, job->id, JOB_DROP);
        }
    }
    if (change->drops_all)
        instances_add_blocks(world, &change->reviewed, JOB_DROP);
    if (change->drops_all || (change->relights_all && !world->keeps_stale))
        instances_add_blocks(world, &change->relit, 0);
    else if (!world->keeps_stale)
        shadows_find_blocks(world, &change->audited);
}

bool preview_audit(level *world)
{
    edit *change = &world->change;
    if (runner_is_starting(&world->run))
        audit_begin(world);
    if (!runner_pass(&world->run, KERNEL_AUDIT_DIRECT, KERNEL_COUNT, &change->audited.jobs))
        return false;
    EACH_JOB (job, change->audited.jobs)
        if (job->found)
            job_set_add(&change->relit, job->id, 0);
    return true;
}

bool preview_direct(level *world)
{
    edit *change = &world->change;
    if (runner_is_starting(&world->run))
        EACH_JOB (job, change->relit.jobs)
            job->flags = JOB_CENTRED, job->count = 1;
    if (!runner_pass(&world->run, KERNEL_SAMPLE_DIRECT, KERNEL_COUNT, &change->relit.jobs))
        return false;
    EACH_JOB (job, change->relit.jobs) {
        world->instances.blocks.items[job->id].samples[TERM_DIRECT] = 0;
        job_set_add(&change->reviewed, job->id, 0);
        refiner_add(world, job->id);
        tiles_touch(world, job->id);
    }
    return true;
}

bool preview_review(level *world)
{
    job_set *reviewed = &world->change.reviewed;
    if (!runner_pass(&world->run, KERNEL_REVIEW_BLOCKS, KERNEL_COUNT, &reviewed->jobs))
        return false;
    EACH_JOB (job, reviewed->jobs) {
        block_state *block = &world->instances.blocks.items[job->id];
        block->brightness = job->value / (float)block->texel_count;
        block->buried_count = job->count;
        if (!job->found)
            continue;
        block->samples[TERM_BOUNCE] = 0;
        refiner_add(world, job->id);
        probes_want_look_up(world, job->id);
        tiles_touch(world, job->id);
    }
    job_set_clear(reviewed);
    return true;
}

/* The mean of the roots, which neither a sunlit yard nor a black cellar can sway much. */
static double typical_brightness(const instance_table *table)
{
    double roots = 0, count = 0;
    for (const block_state *block = table->blocks.items; block < table->blocks.items + table->blocks.count;
         block++) {
        roots += sqrtf(block->brightness) * (float)block->texel_count;
        count += block->texel_count;
    }
    return count > 0 ? roots * roots / (count * count) : 0;
}

bool preview_expose(level *world)
{
    float before = world->frame.darkness,
          wanted = (float)(DARKNESS_SHARE * typical_brightness(&world->instances));
    if (wanted <= before * DARKNESS_SLACK && before <= wanted * DARKNESS_SLACK)
        return true;
    world->frame.darkness = wanted > 0 ? exp2f(roundf(log2f(wanted))) : 0;
    level_send_frame(world);
    if (wanted > before || world->keeps_stale)
        return true;

    /* What was too dark to matter may matter now. */
    world->solve.is_unsettled |= world->run.launch.tolerance > 0;
    for (uint32_t i = 0; i < world->instances.blocks.count; i++) {
        block_state *block = &world->instances.blocks.items[i];
        if (block->texel_count && block->brightness < before) {
            block->noise[TERM_DIRECT] = block->noise[TERM_BOUNCE] = INFINITY;
            job_set_add(&world->change.reviewed, i, 0);
            refiner_add(world, i);
        }
    }
    return true;
}
