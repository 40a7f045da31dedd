/* What a baked scene looks like at a time, and with some styles switched. The runtime's compositor does the
 * work, so it is what a game would show. */
#pragma once

#include "formats/bake_folder/baked.h"
#include "runtime/lumel_compositor.h"

/* Zeroed, it has every style on in full. */
typedef struct style_mix {
    bool has_time; /* the default loops play */
    double seconds;
    float_array levels; /* by style; those past the end are 1 */
} style_mix;

/* What a style's light is multiplied by. */
float style_mix_value(const style_mix *mix, size_t style);

/* True if a style other than 0 has any light. */
bool baked_has_styles(const baked_scene *baked);

/* Hands a compositor all the layers of one page. */
void baked_feed_page(const baked_scene *baked, uint32_t page, lumel_compositor *compositor);

/* A scene whose pages and probes hold the mixed light. That is `baked` itself if there is nothing to mix, and
 * otherwise `storage`, which starts zeroed and is to be freed. */
const baked_scene *baked_mix(const baked_scene *baked, const style_mix *mix, baked_scene *storage);
