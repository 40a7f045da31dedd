/* Numbers that name something apart from all others of its kind, in any process. */
#pragma once

#include "base/memory.h"

#include <uv.h>

/* Above 0 and at most 2^52, so that any language's numbers hold it. */
static inline uint64_t random_name(void)
{
    const int spare_bits = 12;
    uint64_t bits = 0;
    if (uv_random(NULL, NULL, &bits, sizeof bits, 0, NULL))
        memory_exhausted();
    return (bits >> spare_bits) + 1;
}
