#include "bake/level.h"

/* The styles that a block does not sample stay under this share of what a tile may discard, going by their
 * previews. A sheet is given up once it would fit under the second. */
#define UNSAMPLED_SHARE 0.6F
#define REVOKING_SHARE 0.3F

static const buffer_name SHEET_BUFFERS[] = {BUFFER_DIRECT, BUFFER_BOUNCE, BUFFER_COARSE, BUFFER_FILTERED,
                                            BUFFER_SHOWN};
static const buffer_name PATCH_BUFFERS[] = {BUFFER_PATCH_LIGHTS, BUFFER_EXITANCES, BUFFER_SMOOTHED,
                                            BUFFER_CACHE};

static void sheet_give(sheet_table *sheets, uint32_t block)
{
    sheets->places.items[block] =
        sheets->vacant.count ? sheets->vacant.items[--sheets->vacant.count] : sheets->count++;
    sheets->is_sent = false;
}

static void sheet_take(sheet_table *sheets, uint32_t block)
{
    ARRAY_PUSH(sheets->vacant, sheets->places.items[block]);
    sheets->places.items[block] = NONE;
    sheets->is_sent = false;
}

static void sheets_send(level *world, layer *own)
{
    if (own->sheets.is_sent)
        return;
    layer_select(world, own);
    workspace_write(world->memory.space, BUFFER_SHEETS, 0, own->sheets.places.count,
                    own->sheets.places.items);
    for (size_t i = 0; i < COUNT_OF(SHEET_BUFFERS); i++)
        workspace_reserve(world->memory.space, SHEET_BUFFERS[i], (size_t)own->sheets.count * LANES);
    own->sheets.is_sent = true;
}

void sheets_update(level *world)
{
    size_t block_count = world->instances.blocks.count;
    EACH_LAYER (own, world) {
        sheet_table *sheets = &own->sheets;
        bool is_whole = own->style == LAYER_STATIC || level_blends(world);
        bool has_changed = world->instances.blocks_moved || own->drops_all || world->change.drops_all;
        ARRAY_RESIZE(sheets->blocks, block_count);
        while (sheets->places.count < block_count)
            ARRAY_PUSH(sheets->places, NONE), sheets->is_sent = false;
        for (uint32_t block = 0; block < block_count && is_whole && has_changed; block++)
            if (world->instances.blocks.items[block].texel_count && !sheets_hold(sheets, block))
                sheet_give(sheets, block);
        sheets_send(world, own);
        layer_select(world, own);
        for (size_t i = 0; i < COUNT_OF(PATCH_BUFFERS); i++)
            workspace_reserve(world->memory.space, PATCH_BUFFERS[i],
                              world->instances.group_owners.count * LANES);
    }
}

void sheets_forget(level *world, range blocks)
{
    EACH_LAYER (own, world) {
        for (uint32_t block = blocks.first; block < MIN(range_end(blocks), own->sheets.blocks.count);
             block++) {
            own->sheets.blocks.items[block] = (block_light){0};
            if (sheets_hold(&own->sheets, block))
                sheet_take(&own->sheets, block);
        }
    }
}

void sheets_free(sheet_table *sheets)
{
    ARRAY_FREE(sheets->blocks);
    ARRAY_FREE(sheets->places);
    ARRAY_FREE(sheets->vacant);
}

/* Yields the summed peaks of the styles without a sheet, and finds the brightest of them and the dimmest with
 * one. */
static float block_survey(const level *world, uint32_t block, layer **brightest, layer **dimmest)
{
    float unsampled = 0, most = -1, least = INFINITY;
    *brightest = *dimmest = NULL;
    for (size_t i = 1; i < world->layers.count; i++) {
        layer *own = world->layers.items[i];
        float peak = block_peak(&own->sheets.blocks.items[block]);
        bool is_held = sheets_hold(&own->sheets, block);
        unsampled += is_held ? 0 : peak;
        if (is_held && peak < least)
            least = peak, *dimmest = own;
        if (!is_held && peak > most)
            most = peak, *brightest = own;
    }
    return unsampled;
}

static void block_grant(level *world, uint32_t block, float allowance)
{
    for (;;) {
        layer *brightest, *dimmest;
        float unsampled = block_survey(world, block, &brightest, &dimmest);
        if (brightest && unsampled >= UNSAMPLED_SHARE * allowance) {
            sheet_give(&brightest->sheets, block);
            job_set_add(&brightest->relit, block, 0);
            job_set_add(&brightest->reviewed, block, JOB_DROP);
        } else if (dimmest && unsampled + block_peak(&dimmest->sheets.blocks.items[block]) <
                                  REVOKING_SHARE * allowance) {
            sheet_take(&dimmest->sheets, block);
            tiles_touch(world, block);
        } else {
            return;
        }
    }
}

bool sheets_grant(level *world)
{
    while (id_queue_count(&world->reweighed)) {
        uint32_t block = id_queue_pop(&world->reweighed);
        if (world->instances.blocks.items[block].texel_count)
            block_grant(world, block, level_allowance(world));
    }
    EACH_LAYER (own, world)
        sheets_send(world, own);
    return true;
}
