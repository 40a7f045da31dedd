#include "base/weld.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <xxhash.h>

enum {
    POINTS_PER_TASK = 16384,
    /* A point's entry in the table is fetched this many points before its turn. */
    LOOKAHEAD = 16,
};

typedef struct hashing {
    const vec3 *points;
    uint32_t *hashes;
} hashing;

static void points_hash(void *context, size_t first, size_t end)
{
    const hashing *work = context;
    for (size_t i = first; i < end; i++) {
        vec3 point = vec3_add(work->points[i], vec3_splat(0)); /* Adding zero turns -0 into 0. */
        work->hashes[i] = (uint32_t)XXH3_64bits(&point, sizeof point);
    }
}

uint32_t *weld_firsts(const vec3 *points, uint32_t count)
{
    size_t capacity = 1;
    while (capacity < 2 * (size_t)count)
        capacity *= 2;
    /* A hash table with linear probing, in which 0 is free and any other entry is 1 + a point. */
    uint32_t *table = NEW(uint32_t, capacity), *firsts = NEW(uint32_t, count), *hashes = firsts;
    parallel_ranges(count, POINTS_PER_TASK, points_hash, &(hashing){points, hashes});
    for (uint32_t i = 0; i < count; i++) {
        if (count - i > LOOKAHEAD)
            __builtin_prefetch(&table[hashes[i + LOOKAHEAD] & (capacity - 1)]);
        size_t place = hashes[i] & (capacity - 1);
        while (table[place] && !vec3_equal(points[table[place] - 1], points[i]))
            place = (place + 1) & (capacity - 1);
        if (!table[place])
            table[place] = i + 1;
        firsts[i] = table[place] - 1;
    }
    free(table);
    return firsts;
}
