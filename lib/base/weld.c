#include "base/weld.h"

#include "base/memory.h"

#include <stdlib.h>
#include <xxhash.h>

uint32_t *weld_firsts(const vec3 *points, uint32_t count)
{
    size_t capacity = 1;
    while (capacity < 2 * (size_t)count)
        capacity *= 2;
    /* A hash table with linear probing, in which 0 is free and any other entry is 1 + a point. */
    uint32_t *table = NEW(uint32_t, capacity), *firsts = NEW(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        vec3 point = vec3_add(points[i], vec3_splat(0)); /* Adding zero turns -0 into 0. */
        size_t place = (size_t)XXH3_64bits(&point, sizeof point) & (capacity - 1);
        while (table[place] && !vec3_equal(points[table[place] - 1], point))
            place = (place + 1) & (capacity - 1);
        if (!table[place])
            table[place] = i + 1;
        firsts[i] = table[place] - 1;
    }
    free(table);
    return firsts;
}
