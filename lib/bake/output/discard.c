#include "bake/output/discard.h"

#include "base/memory.h"

#include "runtime/halves.h"

/* These bits of a half are all but its sign. */
#define MAGNITUDE_BITS 0x7fffU

static float tile_peak(const bake_tile *tile)
{
    uint16_t most = 0;
    for (int i = 0; i < TILE_HALVES; i++)
        most = MAX(most, tile->halves[i] & MAGNITUDE_BITS);
    return half_decode(most) * tile->scale;
}

/* Returns false, and spoils `lost`, if the layer does not fit. */
static bool loss_add(float lost[TILE_HALVES], const bake_tile *tile, float threshold)
{
    int excesses = 0;
    for (int i = 0; i < TILE_HALVES; i++) {
        lost[i] += half_decode(tile->halves[i]) * tile->scale;
        excesses += lost[i] >= threshold;
    }
    return !excesses;
}

void discard_choose(const bake_tile *const *layers, size_t count, const float spent[TILE_BLOCK_COUNT],
                    float threshold, bool *is_kept)
{
    float lost[TILE_HALVES], *peaks = NEW(float, count);
    for (int i = 0; i < TILE_HALVES; i++) {
        int x = i / TILE_CHANNELS % TILE_SIDE, y = i / TILE_CHANNELS / TILE_SIDE;
        lost[i] = spent[y / BLOCK_SIDE * TILE_BLOCKS + x / BLOCK_SIDE];
    }
    for (size_t i = 0; i < count; i++)
        peaks[i] = tile_peak(layers[i]), is_kept[i] = peaks[i] > 0;

    for (;;) {
        size_t dimmest = count;
        for (size_t i = 0; i < count; i++)
            if (is_kept[i] && (dimmest == count || peaks[i] < peaks[dimmest]))
                dimmest = i;
        if (dimmest == count || peaks[dimmest] >= threshold || !loss_add(lost, layers[dimmest], threshold))
            break;
        is_kept[dimmest] = false;
    }
    free(peaks);
}
