/* Measures any rectangle of a texture in constant time, from a mipmap of one value and of its square. */
#pragma once

#include "base/hash_map.h"
#include "kernels/scene/records.h"
#include "scene/scene.h"

typedef struct moments {
    float mean, mean_square;
} moments;

/* Turns a pixel into the value that is measured. */
typedef struct pixel_measure {
    float weights[4]; /* of linear red, green, blue and alpha */
    float cutoff;     /* if this is positive, the value is 1 where the weighted sum reaches it, and else 0 */
} pixel_measure;

typedef struct image_pyramid image_pyramid;

/* A zeroed one is empty. It must not outlast the images. */
typedef struct pyramid_cache {
    hash_map pyramids;
    size_t pixel_count; /* of all their images */
} pyramid_cache;

const image_pyramid *pyramid_cache_get(pyramid_cache *cache, const scene_image *image, pixel_measure measure);
/* Empties the cache if it has grown large. */
void pyramid_cache_trim(pyramid_cache *cache);
void pyramid_cache_free(pyramid_cache *cache);

/* Returns the moments over a rectangle, which is given in pixels and wraps by the EDGE_ modes. They are
 * approximate, but positive if bilinear filtering finds any value in the rectangle. */
moments image_pyramid_measure(const image_pyramid *pyramid, const double low[2], const double high[2],
                              const word edges[2]);
