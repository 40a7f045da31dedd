#include "bake/scene/near_threshold.h"

#include <string.h>
#include <xxhash.h>

/* The threshold is the lowest at which a texel has no more than this many near lamps, in the mean. */
#define NEAR_LAMPS 8
/* The lamps are counted at no more than about this many blocks, and at half as many or more. */
#define COUNTING_POINTS 256
/* A float's exponent has this many values and this bias, and lies above this many bits. */
#define EXPONENTS 256
#define EXPONENT_BIAS 127
#define FRACTION_BITS 23

/* The lamps are held in rows of this many, over which the compiler can use vector instructions. */
#define ROW_LAMPS 8

typedef struct lamp_row {
    float position[3][ROW_LAMPS];
    float strength[ROW_LAMPS], reach_squared[ROW_LAMPS]; /* 0 past the last lamp */
} lamp_row;

typedef struct lamp_census {
    ARRAY(lamp_row) rows;
    uint32_t point_count;
    /* How often a lamp could give a point an irradiance with each exponent. Each lane has its own counts. */
    uint32_t counts[ROW_LAMPS][EXPONENTS];
} lamp_census;

static void census_list_lamps(lamp_census *census, const resident_light *lights, size_t light_count)
{
    size_t listed = 0;
    for (const resident_light *light = lights; light < lights + light_count; light++) {
        if (!resident_light_is_lamp(light))
            continue;
        size_t lane = listed++ % ROW_LAMPS;
        if (lane == 0)
            ARRAY_PUSH(census->rows, (lamp_row){0});
        lamp_row *row = &census->rows.items[census->rows.count - 1];
        for (int axis = 0; axis < 3; axis++)
            row->position[axis][lane] = light->record.frame.translation.axis[axis];
        row->strength[lane] = light->strength;
        row->reach_squared[lane] = light_reach(&light->record) * light_reach(&light->record);
    }
}

/* A lamp that does not reach the block is counted under the exponent 0. */
static void census_add_block(lamp_census *census, scene_block block)
{
    census->point_count++;
    float least = block.radius * block.radius;
    for (size_t i = 0; i < census->rows.count; i++) {
        const lamp_row *row = &census->rows.items[i];
        uint32_t exponents[ROW_LAMPS];
        for (size_t lane = 0; lane < ROW_LAMPS; lane++) {
            float x = row->position[0][lane] - block.centre.x, y = row->position[1][lane] - block.centre.y,
                  z = row->position[2][lane] - block.centre.z;
            float distance_squared = MAX(x * x + y * y + z * z, least);
            float lux = row->strength[lane] / distance_squared;
            uint32_t bits;
            memcpy(&bits, &lux, sizeof bits);
            exponents[lane] = (bits >> FRACTION_BITS) % EXPONENTS &
                              -(uint32_t)(distance_squared < row->reach_squared[lane]);
        }
        for (size_t lane = 0; lane < ROW_LAMPS; lane++)
            census->counts[lane][exponents[lane]]++;
    }
}

/* One block is taken from each run of `stride` blocks of an instance. Its place in the run follows from the
 * object's id, so it is the same wherever the blocks were allocated, and while other objects come and go. */
void near_threshold_pick_blocks(const instance_table *instances, index_array *blocks)
{
    blocks->count = 0;
    uint64_t block_count = 0, stride = 1;
    for (size_t slot = 0; slot < instances->slots.count; slot++)
        block_count += instances->slots.items[slot].blocks.count;
    while (stride * COUNTING_POINTS < block_count)
        stride *= 2;
    for (size_t slot = 0; slot < instances->slots.count; slot++) {
        const instance *item = &instances->slots.items[slot];
        for (uint64_t run = 0; run < item->blocks.count; run += stride) {
            uint64_t place = run + XXH3_64bits_withSeed(&run, sizeof run, item->record.seed) % stride;
            if (place < item->blocks.count && instances->blocks.items[item->blocks.first + place].texel_count)
                ARRAY_PUSH(*blocks, item->blocks.first + (uint32_t)place);
        }
    }
}

float near_threshold_choose(const resident_light *lights, size_t light_count, const instance_table *instances)
{
    size_t lamp_count = 0;
    for (size_t i = 0; i < light_count; i++)
        lamp_count += resident_light_is_lamp(&lights[i]);
    if (lamp_count <= NEAR_LAMPS)
        return 0;

    lamp_census census = {0};
    census_list_lamps(&census, lights, light_count);
    for (size_t i = 0; i < instances->lamp_counting.count; i++)
        census_add_block(&census, instances->blocks.items[instances->lamp_counting.items[i]]);
    ARRAY_FREE(census.rows);
    uint64_t brighter = 0;
    for (int exponent = EXPONENTS - 1; exponent > 0; exponent--) {
        for (size_t lane = 0; lane < ROW_LAMPS; lane++)
            brighter += census.counts[lane][exponent];
        if (brighter > (uint64_t)NEAR_LAMPS * census.point_count)
            return ldexpf(1, MIN(exponent + 1 - EXPONENT_BIAS, EXPONENT_BIAS));
    }
    return 0;
}
