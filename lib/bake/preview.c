#include "bake/preview.h"

#include "bake/level.h"
#include "bake/shadows.h"

/* A style that a block does not sample shows its preview there, which is sent again after a change of this
 * share. */
#define UNSAMPLED_TOLERANCE 0.1F
/* A block that falls below this share of its brightness has its noise measured again. */
#define DIMMED_SHARE 0.5F
/* Of its open texels. */
#define BLIND_SHARE 0.2F
/* With more, the boxes around dropped blocks are merged in pairs. */
#define MOST_DROPPED_BOXES 1024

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
            job_set_add(&change->touched, job->id, job->flags),
                id_queue_push(&world->refine.unjoined, job->id);
    return true;
}

bool preview_bind(level *world)
{
    return runner_pass(&world->run, KERNEL_BIND_TEXELS, KERNEL_COUNT, &world->change.touched.jobs);
}

/* Lists the blocks that lose their samples without a look at their light, and those that need one. */
static void audit_begin(level *world)
{
    edit *change = &world->change;
    layer *own = world->layer;
    EACH_JOB (job, change->touched.jobs) {
        if (!world->keeps_stale || (job->flags & JOB_WHOLE)) {
            job_set_add(&own->relit, job->id, 0);
            job_set_add(&own->reviewed, job->id, JOB_DROP);
        }
    }
    bool drops_all = change->drops_all || own->drops_all;
    job_set_clear(&change->audited);
    if (drops_all)
        instances_add_blocks(world, &own->reviewed, JOB_DROP);
    if (drops_all || (own->relights_all && !world->keeps_stale))
        instances_add_blocks(world, &own->relit, 0);
    else if (!world->keeps_stale)
        shadows_find_blocks(world, &change->audited);
}

bool preview_audit(level *world)
{
    if (runner_is_starting(&world->run))
        audit_begin(world);
    if (!runner_pass(&world->run, KERNEL_AUDIT_DIRECT, KERNEL_COUNT, &world->change.audited.jobs))
        return false;
    EACH_JOB (job, world->change.audited.jobs)
        if (job->found)
            job_set_add(&world->layer->relit, job->id, 0);
    return true;
}

/* Takes what a kernel has found out about one term of a block. */
static void term_take(level *world, const job_record *job, term which, bool is_dropped)
{
    layer *own = world->layer;
    block_light *block = &own->sheets.blocks.items[job->id];
    float peak = job_peak(job), *known = &block->peaks[which];
    bool has_sheet = sheets_hold(&own->sheets, job->id),
         has_moved = !(fabsf(peak - *known) <= UNSAMPLED_TOLERANCE * peak);
    if (own->style != LAYER_STATIC && (has_moved || (job->flags & JOB_DROP))) {
        *known = peak;
        id_queue_push(&world->reweighed, job->id);
    }
    if (has_sheet && is_dropped) {
        block->samples[which] = 0;
        refiner_add(world, job->id);
        probes_want_look_up(world, job->id);
    }
    if (has_sheet ? is_dropped : has_moved)
        tiles_touch(world, job->id);
}

bool preview_direct(level *world)
{
    layer *own = world->layer;
    if (runner_is_starting(&world->run))
        EACH_JOB (job, own->relit.jobs)
            job->flags = JOB_CENTRED, job->count = 1;
    if (!runner_pass(&world->run, KERNEL_SAMPLE_DIRECT, KERNEL_COUNT, &own->relit.jobs))
        return false;
    EACH_JOB (job, own->relit.jobs) {
        term_take(world, job, TERM_DIRECT, true);
        job_set_add(&own->reviewed, job->id, 0);
    }
    job_set_clear(&own->relit);
    return true;
}

/* A block may have been listed before an edit that removed it. */
static void gone_blocks_remove(const level *world, job_set *set)
{
    size_t count = set->jobs.count;
    job_set_clear(set);
    for (size_t i = 0; i < count; i++)
        if (world->instances.blocks.items[set->jobs.items[i].id].texel_count)
            job_set_add(set, set->jobs.items[i].id, set->jobs.items[i].flags);
}

/* During a drag, most blocks change by too little to be worth sending at every step. They catch up before
 * they are sampled. */
static void review_begin(level *world)
{
    layer *own = world->layer;
    while (world->change.is_previewed && id_queue_count(&own->let_off))
        job_set_add(&own->reviewed, id_queue_pop(&own->let_off), 0);
    gone_blocks_remove(world, &own->reviewed);
    bool may_glance = own->style == LAYER_STATIC && !own->suspect_count && !own->relights_all &&
                      !world->frame.adds_totals && !world->frame.has_extras;
    EACH_JOB (job, own->reviewed.jobs) {
        if (!world->change.is_previewed && !own->sheets.blocks.items[job->id].samples[TERM_BOUNCE]) {
            job->flags |= JOB_LENIENT | (may_glance && !(job->flags & JOB_DROP) ? JOB_GLANCE : 0);
            id_queue_push(&own->let_off, job->id);
        }
    }
}

/* Noise is measured against all of a block's light, so samples that were enough beside a lamp's direct light
 * may not be once that has gone. */
static void brightness_take(level *world, uint32_t id, float brightness)
{
    block_light *block = &world->layer->sheets.blocks.items[id];
    if (brightness < DIMMED_SHARE * block->brightness && block->samples[TERM_BOUNCE]) {
        block->noise[TERM_BOUNCE] = INFINITY;
        refiner_add(world, id);
    }
    block->brightness = brightness;
}

static void drop_note(layer *own, box bounds)
{
    box *boxes = own->dropped.items;
    if (own->dropped.count == MOST_DROPPED_BOXES) {
        own->dropped.count /= 2;
        for (size_t i = 0; i < own->dropped.count; i++)
            boxes[i] = box_union(boxes[2 * i], boxes[2 * i + 1]);
    }
    ARRAY_PUSH(own->dropped, bounds);
}

bool preview_review(level *world)
{
    job_set *reviewed = &world->layer->reviewed;
    if (runner_is_starting(&world->run))
        review_begin(world);
    if (!runner_pass(&world->run, KERNEL_REVIEW_BLOCKS, KERNEL_COUNT, &reviewed->jobs))
        return false;
    EACH_JOB (job, reviewed->jobs) {
        if ((job->flags & JOB_GLANCE) && !job->found)
            continue;
        block_state *block = &world->instances.blocks.items[job->id];
        world->instances.slots.items[block->instance].buried_count +=
            job->count % BLIND_TEXEL - block->buried_count;
        block->buried_count = job->count % BLIND_TEXEL;
        uint32_t blind_count = job->count / BLIND_TEXEL;
        block->is_blind =
            (float)blind_count > BLIND_SHARE * (float)(block->texel_count - block->buried_count);
        if (job->found && !block->is_blind)
            drop_note(world->layer, block_bounds(block));
        brightness_take(world, job->id, job->value / (float)block->texel_count);
        term_take(world, job, TERM_BOUNCE, job->found);
    }
    job_set_clear(reviewed);
    return true;
}

bool preview_doubt_blind(level *world)
{
    layer *own = world->layer;
    for (uint32_t i = 0; i < world->instances.blocks.count && own->dropped.count && !world->keeps_stale;
         i++) {
        const block_state *block = &world->instances.blocks.items[i];
        if (block->is_blind && own->sheets.blocks.items[i].samples[TERM_BOUNCE] &&
            boxes_overlap(own->dropped.items, own->dropped.count, block_bounds(block)))
            job_set_add(&own->reviewed, i, JOB_DROP);
    }
    own->dropped.count = 0;
    return true;
}
