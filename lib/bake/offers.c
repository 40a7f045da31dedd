#include "bake/offers.h"

#include "bake/level.h"
#include "bake/piece.h"
#include "scene/scene_limits.h"

#include <string.h>

void offers_add(offer_list *offers, blob *piece)
{
    const piece_header *header = piece->data;
    if (piece->size >= sizeof *header && header->magic == PIECE_MAGIC && header->format == PIECE_FORMAT &&
        header->count <= PIECE_MOST_RECORDS && piece->size == piece_size(header))
        ARRAY_PUSH(offers->pieces, blob_retain(piece));
    else
        offers->ignored++;
}

uint64_t offers_size(const offer_list *offers)
{
    uint64_t size = 0;
    for (size_t i = 0; i < offers->pieces.count; i++)
        size += offers->pieces.items[i]->size;
    return size;
}

void offers_drop(offer_list *offers)
{
    for (; offers->pieces.count; offers->ignored++)
        blob_release(offers->pieces.items[--offers->pieces.count]);
}

void offers_free(offer_list *offers)
{
    offers_drop(offers);
    free((void *)offers->pieces.items);
}

/* NONE if the level has no such block, or has laid it out differently. */
static uint32_t block_find(const level *world, const piece_block *record)
{
    if (record->object >= world->instances.slots.count)
        return NONE;
    const instance *item = &world->instances.slots.items[record->object];
    if (record->block >= item->blocks.count || !content_hash_equal(record->unwrap, item->form->key))
        return NONE;
    return item->blocks.first + record->block;
}

/* A term is taken if it has more samples than the level's own. */
static job_record block_take(level *world, uint32_t id, const piece_block *record)
{
    static const word TERM_FLAGS[] = {[TERM_DIRECT] = JOB_DIRECT, [TERM_BOUNCE] = JOB_BOUNCE};
    job_record job = {.id = id};
    block_light *block = &world->layer->sheets.blocks.items[id];
    for (term which = 0; which < TERM_COUNT; which++) {
        if (record->samples[which] > block->samples[which] && record->samples[which] <= LIMIT_SAMPLES) {
            block->samples[which] = record->samples[which], block->noise[which] = record->noise[which];
            job.flags |= TERM_FLAGS[which];
        }
    }
    if (job.flags)
        refiner_note_samples(world, id);
    return job;
}

/* These two yield whether all of the piece fitted. */
static bool blocks_take(level *world, const piece_header *header)
{
    const piece_block *records = (const piece_block *)(header + 1);
    const float *values = (const float *)(records + header->count);
    size_t stride = piece_float_count(header) / MAX(header->count, 1);
    job_array jobs = {0};
    float_array taken = {0};
    bool all_fit = true;
    for (size_t i = 0; i < header->count; i++) {
        uint32_t id = block_find(world, &records[i]);
        all_fit &= id != NONE;
        if (id == NONE || !sheets_hold(&world->layer->sheets, id))
            continue;
        ARRAY_PUSH(jobs, block_take(world, id, &records[i]));
        ARRAY_RESIZE(taken, taken.count + stride);
        memcpy(taken.items + taken.count - stride, values + i * stride, stride * sizeof *values);
    }
    workspace_write(world->memory.space, BUFFER_SAVED, 0, taken.count, taken.items);
    runner_batch(&world->run, KERNEL_RESTORE_TEXELS, KERNEL_COUNT, jobs.items, jobs.count,
                 (double)jobs.count);
    ARRAY_FREE(taken);
    ARRAY_FREE(jobs);
    return all_fit;
}

static bool probe_is_finite(const piece_probe *record)
{
    float values[(sizeof record->mean + sizeof record->imbalance) / sizeof(float)];
    memcpy(values, (const char *)record + offsetof(piece_probe, mean), sizeof values);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!(fabsf(values[i]) <= LARGEST_SAMPLE))
            return false;
    return true;
}

static bool probes_take(level *world, const piece_header *header)
{
    probe_table *table = &world->layer->probes;
    range baked = header->grid < table->grids.count ? table->grids.items[header->grid].probes : (range){0};
    if ((uint64_t)header->first + header->count > baked.count)
        return false;
    uint32_t first = baked.first + header->first;
    probe_record *probes = NEW(probe_record, header->count);
    workspace_read(world->memory.space, BUFFER_PROBES, first, header->count, probes);
    for (uint32_t i = 0; i < header->count; i++) {
        const piece_probe *record = (const piece_probe *)(header + 1) + i;
        if (record->passes <= table->states.items[first + i].passes || !probe_is_finite(record))
            continue;
        probes[i].mean = record->mean;
        memcpy(probes[i].imbalance, record->imbalance, sizeof record->imbalance);
        probes_note_passes(world, first + i, record->passes, record->noise);
    }
    workspace_write(world->memory.space, BUFFER_PROBES, first, header->count, probes);
    free(probes);
    return true;
}

static bool piece_take(level *world, const piece_header *header)
{
    bool of_probes = header->kind == PIECE_PROBES;
    EACH_LAYER (own, world) {
        layer_select(world, own);
        piece_header expected = piece_header_make(world, of_probes);
        if (content_hash_equal(header->content, expected.content) &&
            content_hash_equal(header->style, expected.style) && header->kind == expected.kind)
            return of_probes ? probes_take(world, header) : blocks_take(world, header);
    }
    return false;
}

bool offers_take(level *world)
{
    offer_list *offers = world->offers;
    if (offers->pieces.count) {
        blob *piece = offers->pieces.items[--offers->pieces.count];
        ++*(piece_take(world, piece->data) ? &offers->taken : &offers->ignored);
        blob_release(piece);
    }
    return !offers->pieces.count;
}
