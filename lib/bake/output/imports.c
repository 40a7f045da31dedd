#include "bake/output/imports.h"

#include "scene/scene_limits.h"

#include <string.h>

void imports_add(import_queue *imports, blob *chunk)
{
    const chunk_header *header = chunk->data;
    if (chunk->size >= sizeof *header && header->magic == CHUNK_MAGIC && header->format == CHUNK_FORMAT &&
        header->count <= CHUNK_MOST_RECORDS && chunk->size == chunk_size(header))
        ARRAY_PUSH(imports->chunks, blob_retain(chunk));
    else
        imports->ignored++;
}

uint64_t imports_size(const import_queue *imports)
{
    uint64_t size = 0;
    for (size_t i = 0; i < imports->chunks.count; i++)
        size += imports->chunks.items[i]->size;
    return size;
}

void imports_drop(import_queue *imports)
{
    for (; imports->chunks.count; imports->ignored++)
        blob_release(imports->chunks.items[--imports->chunks.count]);
}

void imports_free(import_queue *imports)
{
    imports_drop(imports);
    free((void *)imports->chunks.items);
}

/* Returns NONE if the scene has no such block, or has laid it out differently. */
static uint32_t block_find(const device_scene *resident, const chunk_block *record)
{
    if (record->object >= resident->instances.slots.count)
        return NONE;
    const instance *item = device_scene_instance(resident, record->object);
    if (record->block >= item->blocks.count || !content_hash_equal(record->unwrap, item->geometry->key))
        return NONE;
    return item->blocks.first + record->block;
}

/* A term is taken if it has more samples than the film's own. Returns whether it was. */
static bool term_take(film *light, uint32_t block, const chunk_block *record, term which)
{
    uint32_t samples = record->samples[which];
    if (samples <= film_block_at(light, block)->samples[which] || samples > LIMIT_SAMPLES)
        return false;
    film_set_samples(light, block, which, samples, record->noise[which]);
    /* A chunk does not say which lights its samples hold. */
    if (which == TERM_DIRECT)
        film_add_reached_lights(light, block, UINT32_MAX);
    return true;
}

/* `block` has just taken its bounce term from the chunk. Returns whether it has taken a history too; without
 * one, it starts to learn again. */
static bool path_state_take(film *light, uint32_t block, const chunk_path_state *state)
{
    bool has_history = state && state->learnt_samples;
    for (uint32_t texel = 0; texel < LANES && has_history; texel++)
        has_history =
            state->history.path_counts[texel] <= LIMIT_SAMPLES && state->history.squares[texel] >= 0;
    if (has_history)
        film_write_history(light, block, &state->history);
    film_note_paths(light, block, has_history ? state->learnt_samples : 0, 0, state && state->is_unexplained);
    /* Measuring it again finds the texels that may rest. */
    if (has_history)
        film_forget_noise(light, block, TERM_BOUNCE);
    return has_history;
}

/* These two return whether all of the chunk fitted. */
static bool blocks_take(integrator_layer *layer, const device_scene *resident, const chunk_header *header)
{
    const chunk_block *records = (const chunk_block *)(header + 1);
    const float *values = (const float *)(records + header->count);
    size_t stride = chunk_float_count(header) / MAX(header->count, 1);
    const chunk_path_state *next_state = (const chunk_path_state *)(values + chunk_float_count(header));
    const chunk_path_state *states_end = next_state + header->state_count;
    batch *work = batch_begin(layer->cache.dispatch, film_workspace(layer->film), KERNEL_RESTORE_TEXELS);
    float_array taken = {0};
    bool all_fit = true;
    for (size_t i = 0; i < header->count; i++) {
        const chunk_path_state *state =
            next_state < states_end && next_state->record == i ? next_state++ : NULL;
        uint32_t block = block_find(resident, &records[i]);
        all_fit &= block != NONE;
        if (block == NONE || !film_has_slot(layer->film, block))
            continue;
        bool has_direct = term_take(layer->film, block, &records[i], TERM_DIRECT);
        bool has_bounce = term_take(layer->film, block, &records[i], TERM_BOUNCE);
        bool has_history = has_bounce && path_state_take(layer->film, block, state);
        BATCH_ADD(work, 1, transfer_job, .block = block, .has_direct = has_direct, .has_bounce = has_bounce,
                  .path_count = has_history ? 0 : records[i].samples[TERM_BOUNCE]);
        ARRAY_RESIZE(taken, taken.count + stride);
        memcpy(taken.items + taken.count - stride, values + i * stride, stride * sizeof *values);
    }
    workspace_write(work->space, BUFFER_SAVED_SAMPLES, 0, taken.count, taken.items);
    batch_run(work);
    ARRAY_FREE(taken);
    return all_fit;
}

static bool probe_is_finite(const chunk_probe *record)
{
    float values[(sizeof record->mean + sizeof record->imbalance) / sizeof(float)];
    memcpy(values, (const char *)record + offsetof(chunk_probe, mean), sizeof values);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!(fabsf(values[i]) <= LARGEST_SAMPLE))
            return false;
    return true;
}

static bool probes_take(probe_set *table, const chunk_header *header)
{
    range baked = header->grid < table->grids.count ? table->grids.items[header->grid].probes : (range){0};
    if ((uint64_t)header->first + header->count > baked.count)
        return false;
    uint32_t first = baked.first + header->first;
    probe_record *probes = NEW(probe_record, header->count);
    workspace_read(table->space, BUFFER_PROBES, first, header->count, probes);
    for (uint32_t i = 0; i < header->count; i++) {
        const chunk_probe *record = (const chunk_probe *)(header + 1) + i;
        if (record->passes <= table->states.items[first + i].passes || !probe_is_finite(record))
            continue;
        probes[i].mean = record->mean;
        memcpy(probes[i].imbalance, record->imbalance, sizeof record->imbalance);
        probes_set_passes(table, first + i, record->passes, record->noise);
    }
    workspace_write(table->space, BUFFER_PROBES, first, header->count, probes);
    free(probes);
    return true;
}

static bool chunk_take(chunk_identity *identity, integrator_layer_array layers, const chunk_header *header)
{
    bool of_probes = header->kind == CHUNK_PROBES;
    for (size_t i = 0; i < layers.count; i++) {
        integrator_layer *layer = layers.items[i];
        chunk_header expected = chunk_header_make(identity, layer->film, of_probes);
        if (content_hash_equal(header->content, expected.content) &&
            content_hash_equal(header->style, expected.style) && header->kind == expected.kind)
            return of_probes ? probes_take(&layer->probes, header)
                             : blocks_take(layer, identity->scene, header);
    }
    return false;
}

bool imports_take(import_queue *imports, chunk_identity *identity, integrator_layer_array layers)
{
    if (imports->chunks.count) {
        blob *chunk = imports->chunks.items[--imports->chunks.count];
        ++*(chunk_take(identity, layers, chunk->data) ? &imports->taken : &imports->ignored);
        blob_release(chunk);
    }
    return !imports->chunks.count;
}
