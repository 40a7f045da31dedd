/* An item's random numbers depend on its id alone, so no other edit can change them. */
#pragma once

#include "scene/items.h"

#include <string.h>

static inline uint32_t seed_of(const scene_item *item)
{
    uint32_t seed;
    content_hash name = content_hash_of_text(item->id);
    memcpy(&seed, name.bytes, sizeof seed);
    return seed;
}
