#include "client/lib/mirror.h"

#include "base/parallel.h"
#include "protocol/edits.h"

#include <string.h>

static void mirror_clear_channels(mirror *light)
{
    for (size_t i = 0; i < light->shadow_channels.count; i++)
        free(light->shadow_channels.items[i].light);
    ARRAY_FREE(light->shadow_channels);
}

static void mirror_truncate_grids(mirror *light, size_t count)
{
    for (size_t slot = count; slot < light->grids.count; slot++) {
        scene_item_release(light->grids.items[slot].grid);
        ARRAY_FREE(light->grids.items[slot].probes);
        ARRAY_FREE(light->grids.items[slot].visibility);
    }
    ARRAY_RESIZE(light->grids, count);
}

void mirror_free(mirror *light)
{
    layout_release(light->layout);
    for (hash_entry *entry = NULL; (entry = hash_map_next(&light->tiles, entry));) {
        free(((mirror_tile *)entry->pointer)->tile);
        free(entry->pointer);
    }
    hash_map_free(&light->tiles);
    for (hash_entry *entry = NULL; (entry = hash_map_next(&light->styled_blocks, entry));) {
        free(((mirror_block *)entry->pointer)->probes);
        free(entry->pointer);
    }
    hash_map_free(&light->styled_blocks);
    text_array_free(&light->styles);
    mirror_truncate_grids(light, 0);
    ARRAY_FREE(light->grids);
    text_array_free(&light->warnings);
    mirror_clear_channels(light);
    ARRAY_FREE(light->changed_tiles);
    *light = (mirror){0};
}

void mirror_mark_tile(mirror *light, mirror_tile *held)
{
    if (!held->changed)
        ARRAY_PUSH(light->changed_tiles, held);
    held->changed = true;
}

void mirror_forget_changes(mirror *light)
{
    for (size_t i = 0; i < light->changed_tiles.count; i++)
        light->changed_tiles.items[i]->changed = false;
    light->changed_tiles.count = 0;
    light->layout_changed = light->probes_changed = light->warnings_changed = false;
}

static void mirror_blank_tile(mirror *light, mirror_tile *held)
{
    if (!held || !held->tile)
        return;
    free(held->tile);
    held->tile = NULL;
    mirror_mark_tile(light, held);
}

/* Takes over `probes`, which may be NULL. */
static void mirror_fill_block(mirror *light, mirror_block *held, bake_probe *probes)
{
    free(held->probes);
    held->probes = probes;
    held->serial = ++light->block_serial;
    light->probes_changed = true;
}

/* Light is blanked, not dropped, so that it counts as changed. */
static void mirror_reset(mirror *light, uint64_t identity)
{
    for (hash_entry *entry = NULL; (entry = hash_map_next(&light->tiles, entry));)
        mirror_blank_tile(light, entry->pointer);
    for (hash_entry *entry = NULL; (entry = hash_map_next(&light->styled_blocks, entry));)
        mirror_fill_block(light, entry->pointer, NULL);
    mirror_truncate_grids(light, 0);
    light->held = (bake_progress){0};
    light->reset_count++;
    light->scene_count += identity == 0 || identity != light->identity;
    light->identity = identity;
}

static status mirror_take_layout(mirror *light, const msgpack_object *value, bool is_reset, error *err)
{
    layout *next = NULL;
    TRY(read_layout(value, is_reset ? NULL : light->layout, &next, err));
    layout_release(light->layout);
    light->layout = next;
    light->layout_changed = true;
    return STATUS_OK;
}

static status mirror_take_grid(mirror_grid *held, const msgpack_object *edit, error *err)
{
    scene *built = NULL;
    if (!value_is_nil(edit))
        TRY(edits_commit(edit, &(hash_map){0}, NULL, &built, err));
    scene_item_release(held->grid);
    held->grid = built ? scene_item_retain(scene_at(built, SCENE_GRID, 0)) : NULL;
    scene_release(built);
    ARRAY_RESIZE(held->probes, held->grid ? grid_probe_count(held->grid) : 0);
    ARRAY_RESIZE(held->visibility, held->probes.count);
    return STATUS_OK;
}

static status mirror_take_grids(mirror *light, msgpack_object_array grids, error *err)
{
    mirror_truncate_grids(light, grids.size);
    light->probes_changed = true;
    for (uint32_t slot = 0; slot < grids.size; slot++)
        TRY(mirror_take_grid(&light->grids.items[slot], &grids.ptr[slot], err));
    return STATUS_OK;
}

static status mirror_take_tile(mirror *light, const msgpack_object *value, error *err)
{
    msgpack_object_bin halves = value_bytes(value_member(value, "halves"));
    if (halves.size != 0 && halves.size != TILE_HALVES * sizeof(uint16_t))
        return error_set(err, STATUS_INVALID, "the daemon sent a tile of %u bytes", halves.size);
    tile_place place = {(uint32_t)member_unsigned(value, "page"), (uint32_t)member_unsigned(value, "layer"),
                        (uint32_t)member_unsigned(value, "x"), (uint32_t)member_unsigned(value, "y")};
    light->tile_total++;
    if (halves.size == 0) {
        mirror_blank_tile(light, hash_map_get(&light->tiles, tile_key(place)));
        return STATUS_OK;
    }
    hash_entry *entry = hash_map_insert(&light->tiles, tile_key(place));
    if (!entry->pointer)
        entry->pointer = memory_copy(&(mirror_tile){.place = place}, sizeof(mirror_tile));
    mirror_tile *held = entry->pointer;
    if (!held->tile) {
        bake_tile blank = {.page = place.page, .layer = place.layer, .x = place.x, .y = place.y};
        held->tile = memory_copy(&blank, sizeof blank);
    }
    held->version = member_unsigned(value, "version");
    held->tile->scale = (float)member_number(value, "scale");
    memcpy(held->tile->halves, halves.ptr, halves.size);
    mirror_mark_tile(light, held);
    return STATUS_OK;
}

/* A block may reach past the end of its grid, or belong to one that is gone. */
static void mirror_take_probes(mirror *light, const msgpack_object *value, bool is_visibility)
{
    uint64_t slot = member_unsigned(value, "grid");
    uint64_t start = member_unsigned(value, "start");
    if (slot >= light->grids.count || start >= light->grids.items[slot].probes.count)
        return;
    mirror_grid *held = &light->grids.items[slot];
    size_t count = MIN(PROBE_BLOCK, held->probes.count - start);
    msgpack_object_bin data = value_bytes(value_member(value, "data"));
    void *block = is_visibility ? (void *)&held->visibility.items[start] : &held->probes.items[start];
    size_t size = count * (is_visibility ? sizeof(probe_visibility) : sizeof(bake_probe));
    memset(block, 0, size);
    if (data.size)
        memcpy(block, data.ptr, MIN(data.size, size));
    light->probe_total += is_visibility ? 0 : count;
    light->probes_changed = true;
}

static status mirror_take_styled_probes(mirror *light, const msgpack_object *value, error *err)
{
    msgpack_object_bin data = value_bytes(value_member(value, "data"));
    if (data.size != 0 && data.size != PROBE_BLOCK * sizeof(bake_probe))
        return error_set(err, STATUS_INVALID, "the daemon sent a block of probes of %u bytes", data.size);
    mirror_block block = {.grid_slot = (uint32_t)member_unsigned(value, "grid"),
                          .style = (uint32_t)member_unsigned(value, "style"),
                          .start = (uint32_t)member_unsigned(value, "start")};
    hash_entry *entry =
        hash_map_insert(&light->styled_blocks, probe_block_key(block.grid_slot, block.style, block.start));
    if (!entry->pointer)
        entry->pointer = memory_copy(&block, sizeof block);
    mirror_fill_block(light, entry->pointer, data.size ? memory_copy(data.ptr, data.size) : NULL);
    light->probe_total += mirror_block_size(light, &block);
    return STATUS_OK;
}

/* False, with `texts` untouched, if the value is absent. */
static bool texts_take(text_array *texts, const msgpack_object *value)
{
    if (!value)
        return false;
    msgpack_object_array given = value_array(value);
    text_array_free(texts);
    for (uint32_t i = 0; i < given.size; i++)
        if (given.ptr[i].type == MSGPACK_OBJECT_STR)
            ARRAY_PUSH(*texts, value_text_copy(&given.ptr[i]));
    return true;
}

static void mirror_take_notes(mirror *light, const msgpack_object *update)
{
    texts_take(&light->styles, value_member(update, "styles"));
    light->white = (float)member_number(update, "white");
    if (texts_take(&light->warnings, value_member(update, "warnings")))
        light->warnings_changed = true;
    if (value_member(update, "shadow_channels")) {
        msgpack_object_array channels = value_array(value_member(update, "shadow_channels"));
        mirror_clear_channels(light);
        for (uint32_t i = 0; i < channels.size; i++) {
            shadow_channel given = {value_text_copy(value_member(&channels.ptr[i], "light")),
                                    (uint32_t)member_unsigned(&channels.ptr[i], "channel")};
            if (given.light)
                ARRAY_PUSH(light->shadow_channels, given);
        }
    }
}

static void mirror_take_progress(mirror *light, const msgpack_object *update)
{
    light->scene_version = member_unsigned(update, "version");
    light->goal = read_quality(value_member(update, "goal"));
    light->paused = value_is_true(value_member(update, "paused"));
    light->compiling = value_is_true(value_member(update, "compiling"));
    light->progress = read_progress(value_member(update, "progress"));
    light->failure.code = read_error(value_member(update, "failure"), &light->failure);
    light->complete = value_member(update, "held") != NULL;
    if (light->complete)
        light->held = read_progress(value_member(update, "held"));
}

status mirror_apply(mirror *light, const msgpack_object *update, error *err)
{
    bool is_reset = value_is_true(value_member(update, "reset"));
    if (is_reset)
        mirror_reset(light, member_unsigned(update, "identity"));
    if (value_member(update, "layout"))
        TRY(mirror_take_layout(light, value_member(update, "layout"), is_reset, err));
    if (value_member(update, "grids"))
        TRY(mirror_take_grids(light, value_array(value_member(update, "grids")), err));
    msgpack_object_array tiles = value_array(value_member(update, "tiles"));
    for (uint32_t i = 0; i < tiles.size; i++)
        TRY(mirror_take_tile(light, &tiles.ptr[i], err));
    msgpack_object_array probes = value_array(value_member(update, "probes"));
    for (uint32_t i = 0; i < probes.size; i++)
        mirror_take_probes(light, &probes.ptr[i], false);
    msgpack_object_array visibility = value_array(value_member(update, "probe_visibility"));
    for (uint32_t i = 0; i < visibility.size; i++)
        mirror_take_probes(light, &visibility.ptr[i], true);
    msgpack_object_array styled = value_array(value_member(update, "styled_probes"));
    for (uint32_t i = 0; i < styled.size; i++)
        TRY(mirror_take_styled_probes(light, &styled.ptr[i], err));
    mirror_take_notes(light, update);
    mirror_take_progress(light, update);
    return STATUS_OK;
}

const bake_tile *mirror_tile_at(const mirror *light, uint32_t page, uint32_t layer, uint32_t x, uint32_t y)
{
    const mirror_tile *held = hash_map_get(&light->tiles, tile_key((tile_place){page, layer, x, y}));
    return held ? held->tile : NULL;
}

/* A half's exponent and mantissa, moved into a float's, give its magnitude over 2^112. Tiles are finite. */
static float half_to_float(uint16_t half)
{
    const uint32_t sign = 0x8000;
    const int mantissa_shift = 13;
    const float exponent_shift = 0x1p112F;
    uint32_t bits = (half & (sign - 1)) << mantissa_shift;
    float magnitude = 0;
    memcpy(&magnitude, &bits, sizeof magnitude);
    return magnitude * (half & sign ? -exponent_shift : exponent_shift);
}

typedef struct page_reading {
    const mirror *light;
    uint32_t page, layer;
    float *texels;
} page_reading;

static void rows_read(void *context, size_t first, size_t end)
{
    const page_reading *work = context;
    layout_size size = work->light->layout->pages.items[work->page].size;
    float *texels = work->texels + first * size.width * TILE_CHANNELS;
    for (uint32_t y = (uint32_t)first; y < end; y++) {
        for (uint32_t x = 0; x < size.width; x += TILE_SIDE) {
            const bake_tile *tile =
                mirror_tile_at(work->light, work->page, work->layer, x / TILE_SIDE, y / TILE_SIDE);
            size_t row = (size_t)(y % TILE_SIDE) * TILE_SIDE * TILE_CHANNELS;
            for (size_t i = 0; i < (size_t)MIN(TILE_SIDE, size.width - x) * TILE_CHANNELS; i++) {
                bool is_alpha = i % TILE_CHANNELS == TILE_CHANNELS - 1;
                *texels++ = tile ? half_to_float(tile->halves[row + i]) * (is_alpha ? 1 : tile->scale) : 0;
            }
        }
    }
}

void mirror_read_page(const mirror *light, uint32_t page, uint32_t layer, float *texels)
{
    const size_t rows_per_task = 128;
    parallel_ranges(light->layout->pages.items[page].size.height, rows_per_task, rows_read,
                    &(page_reading){light, page, layer, texels});
}

const bake_probe *mirror_probe_at(const mirror *light, uint32_t grid_slot, uint32_t style, uint32_t index)
{
    if (style == LAYER_STATIC)
        return &light->grids.items[grid_slot].probes.items[index];
    uint32_t within = index % PROBE_BLOCK;
    const mirror_block *block =
        hash_map_get(&light->styled_blocks, probe_block_key(grid_slot, style, index - within));
    return block && block->probes ? &block->probes[within] : NULL;
}

uint32_t mirror_block_size(const mirror *light, const mirror_block *block)
{
    size_t count =
        block->grid_slot < light->grids.count ? light->grids.items[block->grid_slot].probes.count : 0;
    return block->start < count ? (uint32_t)MIN(PROBE_BLOCK, count - block->start) : 0;
}

const mirror_grid *mirror_find_grid(const mirror *light, const char *id)
{
    for (const mirror_grid *held = light->grids.items; held < light->grids.items + light->grids.count; held++)
        if (held->grid && strcmp(held->grid->item.id, id) == 0)
            return held;
    return NULL;
}
