/* Mipmaps of a page in which each texel holds the light of one chart alone. A level is clean if bilinear
 * filtering, anywhere on a chart, reads only that chart's texels. How many are clean depends on the padding.
 */
#pragma once

#include "formats/bake_folder/baked.h"

#define NO_CHART 0

typedef struct chart_map {
    layout_size size;
    uint32_t *charts; /* for each texel, the chart that reads it, or NO_CHART */
} chart_map;

/* Zeroed, it is empty. */
typedef struct mip_plan {
    ARRAY(chart_map) levels; /* from the page itself down */
    size_t clean_count;      /* at least 1 */
} mip_plan;

/* Stops after the last clean level, unless the whole chain is wanted. */
mip_plan mip_plan_make(const layout *atlas_layout, uint32_t page, bool whole_chain);
void mip_plan_free(mip_plan *plan);

/* One level, from 1 on, of a layer of that page. The caller frees the pixels. */
float_image mip_level_make(const mip_plan *plan, size_t level, const float_image *layer);
