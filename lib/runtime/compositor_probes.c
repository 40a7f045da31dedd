/* The compositor's grids of probes, whose layers are kept in blocks. */
#include "compositor.h"
#include "halves.h"

#include <stdlib.h>

enum {
    GRID_LIMIT = 1 << 20,
    BLOCK_PROBES = 64,
    BLOCK_FLOATS = BLOCK_PROBES * LUMEL_PROBE_FLOATS,
};

static size_t block_count(const grid_state *grid)
{
    return ((size_t)grid->probe_count + BLOCK_PROBES - 1) / BLOCK_PROBES;
}

static bool grids_make_room(lumel_compositor *compositor, size_t count)
{
    if (count <= compositor->grid_count)
        return true;
    uint32_t *room = lumel_lengthen(compositor->changed_grids, compositor->grid_count, count, sizeof *room);
    if (!room)
        return false;
    compositor->changed_grids = room;
    grid_state *grids = lumel_lengthen(compositor->grids, compositor->grid_count, count, sizeof *grids);
    if (!grids)
        return false;
    compositor->grids = grids;
    compositor->grid_count = count;
    return true;
}

bool lumel_compositor_set_grid(lumel_compositor *compositor, uint32_t grid, uint32_t probe_count)
{
    if (grid >= GRID_LIMIT || !grids_make_room(compositor, grid + 1))
        return false;
    grid_state *old = &compositor->grids[grid];
    if (old->probe_count == probe_count)
        return true;
    grid_state next = {.probe_count = probe_count};
    if (probe_count) {
        next.blocks = calloc(block_count(&next), sizeof *next.blocks);
        next.sh = next.blocks ? calloc(block_count(&next), BLOCK_FLOATS * sizeof *next.sh) : NULL;
        if (!next.sh) {
            free(next.blocks);
            return false;
        }
    }
    for (size_t block = 0; block < block_count(old); block++)
        lumel_stack_free(&old->blocks[block]);
    free(old->blocks);
    free(old->sh);
    *old = next;
    return true;
}

bool lumel_compositor_set_probes(lumel_compositor *compositor, uint32_t grid, uint32_t style, uint32_t start,
                                 uint32_t count, const float *sh, size_t stride)
{
    if (grid >= compositor->grid_count || style >= LUMEL_STYLE_LIMIT ||
        (uint64_t)start + count > compositor->grids[grid].probe_count)
        return false;
    for (uint32_t done = 0; done < count;) {
        layer_stack *block = &compositor->grids[grid].blocks[(start + done) / BLOCK_PROBES];
        const style_layer *old = lumel_stack_find(block, style);
        float values[BLOCK_PROBES][LUMEL_PROBE_FLOATS] = {0};
        if (old)
            memcpy(values, old->values, sizeof values);
        for (uint32_t at = (start + done) % BLOCK_PROBES; at < BLOCK_PROBES && done < count; at++, done++)
            for (size_t k = 0; k < LUMEL_PROBE_FLOATS; k++)
                values[at][k] = sh && isfinite(sh[done * stride + k]) ? sh[done * stride + k] : 0;
        if (!lumel_stack_put(block, style, values, sizeof values, 1))
            return false;
    }
    return true;
}

const float *lumel_compositor_probes(const lumel_compositor *compositor, uint32_t grid)
{
    return grid < compositor->grid_count ? compositor->grids[grid].sh : NULL;
}

static void block_add(float *restrict sums, const float *restrict sh, float value)
{
    for (size_t i = 0; i < BLOCK_FLOATS; i++)
        sums[i] += value * sh[i];
}

/* The largest of each coefficient would be no light at all, so a channel takes all nine from the layer whose
 * mean is brightest. */
static void block_raise(float *restrict sums, const float *restrict sh, float value)
{
    for (size_t probe = 0; probe < BLOCK_FLOATS; probe += LUMEL_PROBE_FLOATS)
        for (size_t mean = probe; mean < probe + 3; mean++)
            if (value * sh[mean] > sums[mean])
                for (size_t i = mean; i < probe + LUMEL_PROBE_FLOATS; i += 3)
                    sums[i] = value * sh[i];
}

/* Yields whether `sh` changed. */
static bool block_composite(const lumel_compositor *compositor, layer_stack *block, void *sh)
{
    float sums[BLOCK_FLOATS] = {0};
    for (uint32_t i = 0; i < block->count; i++) {
        float value = compositor->styles[block->layers[i].style].value;
        if (value > 0 && compositor->combine == LUMEL_COMBINE_MAX)
            block_raise(sums, block->layers[i].values, value);
        else if (value > 0)
            block_add(sums, block->layers[i].values, value);
    }
    block->is_stale = false;
    bool changed = memcmp(sh, (const void *)sums, sizeof sums) != 0;
    memcpy(sh, sums, sizeof sums);
    return changed;
}

size_t lumel_grids_composite(lumel_compositor *compositor)
{
    size_t count = 0;
    for (uint32_t number = 0; number < compositor->grid_count; number++) {
        const grid_state *grid = &compositor->grids[number];
        bool changed = false;
        for (size_t block = 0; block < block_count(grid); block++)
            if (stack_needs_compositing(&grid->blocks[block], compositor))
                changed |= block_composite(compositor, &grid->blocks[block], grid->sh + block * BLOCK_FLOATS);
        if (changed)
            compositor->changed_grids[count++] = number;
    }
    return count;
}
