/* Learns from which directions a block's light comes, and sends its later paths there, in the manner of
 * Müller and others, "Practical path guiding". This finds a sunlit yard that is seen through an arcade, where
 * neither the source nor any one opening is small. The map is a histogram over the octahedral square. It is
 * learnt in integers, so the order of the paths cannot matter, and it changes only before a round. */

#if HISTOGRAM_SIZE <= MAP_BINS
#error "a job gathers its moments in the histogram"
#endif

/* The square runs from -1 to 1 each way. */
#define MAP_BIN_AREA (4.0F / MAP_BINS)
/* A sample as bright as its texel's preview adds about this much to its bin. */
#define MOMENT_UNIT 4.0F
/* No sample adds more than this, so that a job's sums cannot overflow. */
#define LARGEST_MOMENT 131072.0F
/* A bin borrows this much from each neighbour, since a few hits cannot outline a source. */
#define MAP_BLUR 0.125F
/* A map is used once it has learnt from this many paths a texel, and only if it should divide the variance by
 * LEAST_MAP_GAIN. Below that, well stratified BSDF samples are better. */
#define LEAST_LEARNT_SAMPLES 32
#define LEAST_MAP_GAIN 2.0F
/* The other paths stay BSDF samples, which bounds the harm of a wrong map. */
#define MOST_MAP_SHARE 0.75F
/* The last entry of a map's distribution function is about this. */
#define MAP_CDF_TOTAL 65000.0F

/* Folds the lower half of the octahedron out to the square's corners, or back. */
INLINE float2 octahedron_fold(float2 point)
{
    float2 folded = 1 - GREATER(point, -point).yx;
    return point < 0 ? -folded : folded;
}

INLINE uint direction_bin(float3 direction)
{
    float2 point = direction.xz / sum3(magnitudes(direction));
    point = ((direction.y < 0 ? octahedron_fold(point) : point) + 1) * (MAP_SIDE / 2);
    return min((uint)point.x, MAP_SIDE - 1) + min((uint)point.y, MAP_SIDE - 1) * MAP_SIDE;
}

/* Returns the area of the square that a unit of solid angle covers around a direction. */
INLINE float square_per_solid_angle(float3 direction)
{
    float size = sum3(magnitudes(direction));
    return 1 / (size * size * size);
}

/* Returns the sum of the weights of all bins before this one. */
INLINE float map_cdf(__global const direction_map *map, uint bin)
{
    return bin ? (float)map->cdf[bin - 1] : 0.0F;
}

INLINE float direction_map_pdf(__global const direction_map *map, float3 direction)
{
    uint bin = direction_bin(direction);
    return (map_cdf(map, bin + 1) - map_cdf(map, bin)) / (map_cdf(map, MAP_BINS) * MAP_BIN_AREA) *
           square_per_solid_angle(direction);
}

/* Chooses one of MAP_SIDE runs of `stride` bins from `first` on. Returns its number, plus a fraction. */
INLINE float map_choose(__global const direction_map *map, uint first, uint stride, float random)
{
    float low = map_cdf(map, first), high = map_cdf(map, first + MAP_SIDE * stride);
    float target = lesser(low + random * (high - low), high - 0.01F);
    uint run = 0;
    for (uint step = MAP_SIDE / 2; step > 0; step /= 2)
        run += map_cdf(map, first + (run + step) * stride) <= target ? step : 0;
    low = map_cdf(map, first + run * stride), high = map_cdf(map, first + (run + 1) * stride);
    return (float)run + 0.0001F + 0.9998F * (target - low) / (high - low);
}

INLINE float3 direction_map_sample(__global const direction_map *map, float2 random)
{
    float row = map_choose(map, 0, MAP_SIDE, random.x);
    float2 point = (float2)(map_choose(map, (uint)row * MAP_SIDE, 1, random.y), row) / (MAP_SIDE / 2) - 1;
    float height = 1 - greater(point.x, -point.x) - greater(point.y, -point.y);
    point = height < 0 ? octahedron_fold(point) : point;
    return unit((float3)(point.x, height, point.y));
}

/* The direction in which a path leaves a texel. */
typedef struct first_direction {
    float3 direction;
    float pdf;
    float weight; /* the BSDF's pdf over that one */
    bool is_bsdf_sample;
} first_direction;

/* Samples the mixture of the BSDF and a `share` of the map. */
INLINE first_direction first_direction_sample(__global const direction_map *map, float share,
                                              const surface_point *at, float2 random)
{
    first_direction first;
    first.is_bsdf_sample = random.x >= share;
    first.direction = first.is_bsdf_sample
                          ? bsdf_direction(at, (float2)((random.x - share) / (1 - share), random.y))
                          : direction_map_sample(map, (float2)(random.x / share, random.y));
    first.pdf = bsdf_pdf(at, first.direction), first.weight = 1;
    if (share > 0) {
        float mixed = (1 - share) * first.pdf + share * direction_map_pdf(map, first.direction);
        first.weight = first.pdf / greater(mixed, TINY), first.pdf = mixed;
    }
    return first;
}

INLINE first_direction_record first_direction_note(const first_direction *first)
{
    first_direction_record record = {first->weight, first->pdf / square_per_solid_angle(first->direction),
                                     (ushort)direction_bin(first->direction), first->is_bsdf_sample};
    return record;
}

/* Every lane must call this before a job's first sample. */
INLINE void direction_map_begin(const kernel_globals *kg, uint lane)
{
    for (uint bin = lane; bin <= MAP_BINS; bin += GROUP_SIZE)
        kg->histogram[bin] = 0;
    lanes_wait();
}

/* Records a path. `light` is its weighted luminance, relative to the texel's own light. */
INLINE void direction_map_record(const kernel_globals *kg, first_direction_record first, float light)
{
    float moment = MOMENT_UNIT * square(light);
    if (!(moment > 0))
        return;
    JOB_ADD(kg->histogram + first.bin, (uint)(lesser(moment * first.density, LARGEST_MOMENT) + 0.5F));
    JOB_ADD(kg->histogram + MAP_BINS, (uint)(lesser(moment / first.weight, LARGEST_MOMENT) + 0.5F));
}

/* The pdf of least variance is proportional to the root of the second moment. */
INLINE float map_bin_weight(__global const direction_map *map, uint bin)
{
    uint x = bin % MAP_SIDE, y = bin / MAP_SIDE, row = bin - x, last = MAP_SIDE - 1;
    /* Each edge of the square joins itself, reversed. */
    uint across = (last - y) * MAP_SIDE + x, along = row + last - x;
    float around = (float)map->moments[x > 0 ? bin - 1 : across] +
                   (float)map->moments[x < last ? bin + 1 : across] +
                   (float)map->moments[y > 0 ? bin - MAP_SIDE : along] +
                   (float)map->moments[y < last ? bin + MAP_SIDE : along];
    return sqrt((1 - 4 * MAP_BLUR) * (float)map->moments[bin] + MAP_BLUR * around);
}

/* `learnt` is the number of paths a texel that the map has learnt from. */
INLINE void direction_map_rebuild(__global direction_map *map, uint learnt)
{
    map->share = 0;
    if (learnt < LEAST_LEARNT_SAMPLES)
        return;
    float total = 0, sum = 0;
    for (uint bin = 0; bin < MAP_BINS; bin++)
        total += map_bin_weight(map, bin);
    float gain = (float)map->moments[MAP_BINS] / (square(total) * MAP_BIN_AREA + TINY);
    map->share = total > 0 && gain >= LEAST_MAP_GAIN
                     ? lesser(1 - (LEAST_MAP_GAIN - 0.5F) / gain, MOST_MAP_SHARE)
                     : 0.0F;
    for (uint bin = 0; bin < MAP_BINS && map->share > 0; bin++) {
        sum += map_bin_weight(map, bin);
        map->cdf[bin] = (ushort)(MAP_CDF_TOTAL * sum / total);
    }
}

/* Adds a job's records to a map that has learnt from `learnt` paths a texel before it. Every lane must call
 * this. */
INLINE void direction_map_commit(const kernel_globals *kg, __global direction_map *map, uint lane,
                                 uint learnt)
{
    lanes_wait();
    for (uint bin = lane; bin <= MAP_BINS; bin += GROUP_SIZE)
        map->moments[bin] = add_sat(learnt ? map->moments[bin] : 0U, kg->histogram[bin]);
}
