/* Decides in which blocks a style is worth sampling, and gives those a sheet to keep its light in. */
#pragma once

#include "bake/edit.h"
#include "bake/store.h"

/* The two parts of a texel's light, which are sampled and dropped separately. */
typedef enum term {
    TERM_DIRECT, /* of suns and near lamps */
    TERM_BOUNCE, /* all the rest */
    TERM_COUNT
} term;

/* One block in one style. */
typedef struct block_light {
    uint32_t samples[TERM_COUNT];
    float noise[TERM_COUNT];
    float peaks[TERM_COUNT]; /* in the preview, over texels and channels */
    float brightness;        /* the preview's mean luminance */
    bool is_blending;        /* a pass of the running average has reached it */
} block_light;

typedef struct sheet_table {
    ARRAY(block_light) blocks;
    index_array places; /* by block: its sheet, or NONE */
    index_array vacant;
    uint32_t count;
    bool is_sent;
} sheet_table;

/* Follows the instances' blocks, and makes room for the layers' patches. */
void sheets_update(level *world);
void sheets_forget(level *world, range blocks);
void sheets_free(sheet_table *sheets);

/* The stage that looks again at each block whose peaks have changed, and lists the new sheets to be
 * previewed. */
bool sheets_grant(level *world);

static inline bool sheets_hold(const sheet_table *sheets, uint32_t block)
{
    return sheets->places.items[block] != NONE;
}

static inline float block_peak(const block_light *block)
{
    return block->peaks[TERM_DIRECT] + block->peaks[TERM_BOUNCE];
}
