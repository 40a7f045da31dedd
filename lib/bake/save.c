#include "bake/save.h"

#include "bake/level.h"
#include "bake/piece.h"

#include <string.h>

/* The caller fills in what follows the header. */
static void *piece_allocate(const piece_header *header)
{
    return memcpy(memory_zeroed(1, piece_size(header)), header, sizeof *header);
}

static piece_block block_describe(const level *world, uint32_t id)
{
    const block_light *block = &world->layer->sheets.blocks.items[id];
    uint32_t slot = world->instances.blocks.items[id].instance;
    const instance *item = &world->instances.slots.items[slot];
    piece_block record = {.unwrap = item->form->key, .object = slot, .block = id - item->blocks.first};
    for (term which = 0; which < TERM_COUNT; which++)
        if (block->samples[which])
            record.samples[which] = block->samples[which], record.noise[which] = block->noise[which];
    return record;
}

/* These two go on from `*next`, and yield NULL if nothing there has samples. */
static blob *blocks_save(level *world, uint32_t *next)
{
    const sheet_table *sheets = &world->layer->sheets;
    job_array jobs = {0};
    for (; *next < sheets->blocks.count && jobs.count < PIECE_MOST_RECORDS; ++*next) {
        const uint32_t *samples = sheets->blocks.items[*next].samples;
        word terms = (samples[TERM_DIRECT] ? JOB_DIRECT : 0) | (samples[TERM_BOUNCE] ? JOB_BOUNCE : 0);
        if (terms && sheets_hold(sheets, *next))
            ARRAY_PUSH(jobs, (job_record){.id = *next, .flags = terms});
    }
    if (!jobs.count)
        return NULL;

    piece_header header = piece_header_make(world, false);
    header.count = (word)jobs.count;
    piece_header *piece = piece_allocate(&header);
    piece_block *records = (piece_block *)(piece + 1);
    for (size_t i = 0; i < jobs.count; i++)
        records[i] = block_describe(world, jobs.items[i].id);
    workspace_allow_overdraft(world->memory.space, true);
    workspace_reserve(world->memory.space, BUFFER_SAVED, piece_float_count(&header));
    runner_batch(&world->run, KERNEL_SAVE_TEXELS, KERNEL_COUNT, jobs.items, jobs.count, (double)jobs.count);
    workspace_allow_overdraft(world->memory.space, false);
    workspace_read(world->memory.space, BUFFER_SAVED, 0, piece_float_count(&header), records + jobs.count);
    ARRAY_FREE(jobs);
    return blob_adopt(piece, piece_size(&header));
}

static blob *probes_save(level *world, uint32_t *next)
{
    const probe_table *table = &world->layer->probes;
    const probe_state *states = table->states.items;
    while (*next < table->states.count && (states[*next].grid == NONE || !states[*next].passes))
        ++*next;
    if (*next >= table->states.count)
        return NULL;

    piece_header header = piece_header_make(world, true);
    range baked = table->grids.items[states[*next].grid].probes;
    header.grid = states[*next].grid, header.first = *next - baked.first;
    header.count = MIN(range_end(baked) - *next, PIECE_MOST_RECORDS);
    piece_header *piece = piece_allocate(&header);
    probe_record *probes = NEW(probe_record, header.count);
    workspace_read(world->memory.space, BUFFER_PROBES, *next, header.count, probes);
    for (uint32_t i = 0; i < header.count; i++, ++*next) {
        piece_probe *record = (piece_probe *)(piece + 1) + i;
        if (!states[*next].passes)
            continue;
        *record = (piece_probe){states[*next].passes, states[*next].noise, probes[i].mean, {0}};
        memcpy(record->imbalance, probes[i].imbalance, sizeof record->imbalance);
    }
    free(probes);
    return blob_adopt(piece, piece_size(&header));
}

blob *save_next_piece(level *world, uint64_t *cursor)
{
    const int part_shift = 32;
    uint32_t next = (uint32_t)*cursor;
    for (uint64_t part = *cursor >> part_shift; part < 2 * world->layers.count; part++, next = 0) {
        layer_select(world, world->layers.items[part / 2]);
        blob *piece = part % 2 ? probes_save(world, &next) : blocks_save(world, &next);
        if (piece) {
            *cursor = part << part_shift | next;
            return piece;
        }
    }
    return NULL;
}
