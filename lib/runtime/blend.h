/* The compositor's inner loop: weighs the layers of one tile, combines them and rounds them to half floats.
 */
#pragma once

#include "lumel_compositor.h"

enum {
    BLEND_CHANNELS = 4,
    BLEND_TEXELS = LUMEL_TILE_SIDE * LUMEL_TILE_SIDE,
    BLEND_VALUES = BLEND_TEXELS * BLEND_CHANNELS,
};

typedef struct blend_source {
    const uint16_t *halves;
    float gain; /* of R, G and B */
} blend_source;

typedef struct blend_job {
    const blend_source *sources;
    size_t source_count;
    lumel_combine combine;
    const float *glow; /* RGBA to add to the combined layers, or NULL */
    float scale;       /* a power of two that R, G and B are divided by, before they are clamped to a half */
} blend_job;

typedef struct blend_result {
    float peak;   /* the largest R, G or B, before it was divided */
    bool changed; /* `halves` held something else */
} blend_result;

typedef blend_result blend_function(const blend_job *job, uint16_t *halves);

/* In plain C, for any processor. */
blend_function lumel_blend_portably;
/* The fastest that this processor has. All give the same bits. */
blend_function *lumel_blend_choose(void);
