#include "bake/output/save.h"

#include <string.h>

/* The caller fills in what follows the header. */
static void *chunk_allocate(const chunk_header *header)
{
    return memcpy(memory_zeroed(1, chunk_size(header)), header, sizeof *header);
}

static chunk_block block_describe(const device_scene *resident, const film *light, const transfer_job *job)
{
    const film_block *block = film_block_at(light, job->block);
    uint32_t slot = device_scene_block(resident, job->block)->instance;
    const instance *item = device_scene_instance(resident, slot);
    chunk_block record = {
        .unwrap = item->geometry->key, .object = slot, .block = job->block - item->blocks.first};
    for (term which = 0; which < TERM_COUNT; which++)
        if (which == TERM_DIRECT ? job->has_direct : job->has_bounce)
            record.samples[which] = block->samples[which], record.noise[which] = block->noise[which];
    return record;
}

static bool wants_more_paths(const integrator_layer *layer, uint32_t id)
{
    uint32_t texel_count = device_scene_block(layer->cache.scene, id)->texel_count;
    return stopping_rule_next(layer->cache.rule, film_block_at(layer->film, id), texel_count, TERM_BOUNCE) >
           0;
}

typedef ARRAY(chunk_path_state) path_state_array;

static void path_state_list(const integrator_layer *layer, uint32_t id, word record, path_state_array *states)
{
    const film_block *block = film_block_at(layer->film, id);
    bool goes_on = block->learnt_samples && wants_more_paths(layer, id);
    if (!goes_on && !block->is_unexplained)
        return;
    chunk_path_state state = {.record = record, .is_unexplained = block->is_unexplained};
    if (goes_on) {
        state.learnt_samples = block->learnt_samples;
        film_read_history(layer->film, id, &state.history);
    }
    ARRAY_PUSH(*states, state);
}

/* These two go on from `*next`, and return NULL if nothing there has samples. */
static blob *blocks_save(chunk_identity *identity, const integrator_layer *layer, uint32_t *next)
{
    const film *light = layer->film;
    workspace *space = film_workspace(light);
    batch *work = batch_begin(layer->cache.dispatch, space, KERNEL_SAVE_TEXELS);
    for (; *next < device_scene_block_count(identity->scene) && work->count < CHUNK_MOST_RECORDS; ++*next) {
        const film_block *block = film_block_at(light, *next);
        /* A chunk has no room for a sequence, so a block that is making up for a correction could not go on.
         */
        bool has_direct = block->samples[TERM_DIRECT],
             has_bounce = block->samples[TERM_BOUNCE] && !(block->sequence && wants_more_paths(layer, *next));
        if ((has_direct || has_bounce) && film_has_slot(light, *next))
            BATCH_ADD(work, 1, transfer_job, .block = *next, .has_direct = has_direct,
                      .has_bounce = has_bounce);
    }
    if (!work->count)
        return NULL;

    path_state_array states = {0};
    const transfer_job *jobs = (const transfer_job *)work->jobs.items;
    for (word place = 0; place < work->count; place++)
        if (jobs[place].has_bounce)
            path_state_list(layer, jobs[place].block, place, &states);
    chunk_header header = chunk_header_make(identity, light, false);
    header.count = (word)work->count, header.state_count = (word)states.count;
    chunk_header *chunk = chunk_allocate(&header);
    chunk_block *record = (chunk_block *)(chunk + 1);
    EACH_JOB (transfer_job, job, work)
        *record++ = block_describe(identity->scene, light, job);
    workspace_allow_overdraft(space, true);
    workspace_reserve(space, BUFFER_SAVED_SAMPLES, chunk_float_count(&header));
    batch_run(work);
    workspace_allow_overdraft(space, false);
    workspace_read(space, BUFFER_SAVED_SAMPLES, 0, chunk_float_count(&header), record);
    chunk_path_state *saved = (chunk_path_state *)((float *)record + chunk_float_count(&header));
    for (size_t i = 0; i < states.count; i++)
        saved[i] = states.items[i];
    ARRAY_FREE(states);
    return blob_adopt(chunk, chunk_size(&header));
}

static blob *probes_save(chunk_identity *identity, const integrator_layer *layer, uint32_t *next)
{
    const probe_set *set = &layer->probes;
    const probe_state *states = set->states.items;
    while (*next < set->states.count && (states[*next].grid == NONE || !states[*next].passes))
        ++*next;
    if (*next >= set->states.count)
        return NULL;

    chunk_header header = chunk_header_make(identity, layer->film, true);
    range baked = set->grids.items[states[*next].grid].probes;
    header.grid = states[*next].grid, header.first = *next - baked.first;
    header.count = MIN(range_end(baked) - *next, CHUNK_MOST_RECORDS);
    chunk_header *chunk = chunk_allocate(&header);
    probe_record *probes = NEW(probe_record, header.count);
    workspace_read(set->space, BUFFER_PROBES, *next, header.count, probes);
    for (uint32_t i = 0; i < header.count; i++, ++*next) {
        chunk_probe *record = (chunk_probe *)(chunk + 1) + i;
        if (!states[*next].passes)
            continue;
        *record = (chunk_probe){states[*next].passes, states[*next].noise, probes[i].mean, {0}};
        memcpy(record->imbalance, probes[i].imbalance, sizeof record->imbalance);
    }
    free(probes);
    return blob_adopt(chunk, chunk_size(&header));
}

blob *save_next_chunk(chunk_identity *identity, integrator_layer_array layers, uint64_t *cursor)
{
    const int part_shift = 32;
    uint32_t next = (uint32_t)*cursor;
    for (uint64_t part = *cursor >> part_shift; part < 2 * layers.count; part++, next = 0) {
        const integrator_layer *layer = layers.items[part / 2];
        blob *chunk = part % 2 ? probes_save(identity, layer, &next) : blocks_save(identity, layer, &next);
        if (chunk) {
            *cursor = part << part_shift | next;
            return chunk;
        }
    }
    return NULL;
}
