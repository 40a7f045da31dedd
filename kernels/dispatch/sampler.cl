/* The sampler, and the mappings from its numbers to directions. A number depends only on a seed, the sample's
 * index and a dimension. The first dimensions are pairs of Owen-scrambled Sobol points (Burley, "Practical
 * hash-based Owen scrambling"), and the rest are hashes. */

/* This many pairs of dimensions are stratified. Later ones carry too little light to repay the cost. */
#define STRATIFIED_PAIRS 10
/* As a fraction of a turn: the golden angle, whose multiples cover a circle evenly. */
#define GOLDEN_TURN 0.61803398875F
/* The same fraction in units of 2^-32. */
#define GOLDEN_BITS 0x9e3779b9U
/* The largest float below 1. */
#define ONE_MINUS_EPSILON 0x1.fffffep-1F
/* The multipliers of the integer hash, chosen for low bias. */
#define HASH_FIRST_FACTOR 0x21f0aaadU
#define HASH_SECOND_FACTOR 0x735a2d97U

INLINE uint hash(uint x)
{
    x = (x ^ x >> 16) * HASH_FIRST_FACTOR;
    x = (x ^ x >> 15) * HASH_SECOND_FACTOR;
    return x ^ x >> 15;
}

INLINE uint hash_pair(uint a, uint b)
{
    return hash(a + GOLDEN_BITS * (b + 1));
}

/* Turns the upper 24 bits into a number in [0, 1). */
INLINE float unit_float(uint bits)
{
    return (float)(int)(bits >> 8) * 0x1p-24F;
}

INLINE uint bits_reverse(uint x)
{
    x = x << 16 | x >> 16;
    x = (x & 0x00ff00ffU) << 8 | (x >> 8 & 0x00ff00ffU);
    x = (x & 0x0f0f0f0fU) << 4 | (x >> 4 & 0x0f0f0f0fU);
    x = (x & 0x33333333U) << 2 | (x >> 2 & 0x33333333U);
    return (x & 0x55555555U) << 1 | (x >> 1 & 0x55555555U);
}

/* Owen-scrambles a number whose bits are reversed: flips each bit by a hash of the bits below it, and then
 * puts them back in order. */
INLINE uint bits_scramble(uint x, uint seed)
{
    x ^= x * 0x3d20adeaU;
    x = (x + seed) * (seed >> 16 | 1);
    x ^= x * 0x05526c56U;
    return bits_reverse(x ^ x * 0x53a22864U);
}

/* Returns the second dimension of the Sobol sequence, with its bits reversed. Its generator matrix is
 * Pascal's triangle modulo 2. */
INLINE uint sobol_second(uint index)
{
    index ^= index >> 16;
    index ^= (index & 0xff00ff00U) >> 8;
    index ^= (index & 0xf0f0f0f0U) >> 4;
    index ^= (index & 0xccccccccU) >> 2;
    return index ^ (index & 0xaaaaaaaaU) >> 1;
}

typedef struct sampler {
    uint seed, reversed_index;
    uint pair; /* the next pair of dimensions */
} sampler;

INLINE sampler sampler_make(uint seed, uint index)
{
    sampler made = {seed, bits_reverse(index), 0};
    return made;
}

/* Returns the sample's next two dimensions. */
SHARED float2 sampler_next(sampler *rng)
{
    uint seed = hash_pair(rng->seed, rng->pair);
    if (rng->pair++ >= STRATIFIED_PAIRS) {
        uint bits = hash(seed ^ rng->reversed_index);
        return (float2)(unit_float(bits), unit_float(hash(bits + seed)));
    }
    uint index = bits_scramble(rng->reversed_index, seed);
    return (float2)(unit_float(bits_scramble(index, seed * 0x2c1b3c6dU + 1)),
                    unit_float(bits_scramble(sobol_second(index), seed * 0x297a2d39U + 2)));
}

/* Returns an unstratified number without using up a dimension, for a decision that only some paths face.
 * Decisions between the same two dimensions need different values of `decision`. */
INLINE float sampler_extra(const sampler *rng, uint decision)
{
    return unit_float(hash_pair(hash_pair(~rng->seed, rng->pair) ^ rng->reversed_index, decision));
}

/* Samples the unit disc uniformly. */
INLINE float2 disc_point(float2 random)
{
    return circle_point(random.y) * sqrt(random.x);
}

/* Samples the hemisphere about +Z, with a pdf of cos / pi. */
INLINE float3 cosine_direction(float2 random)
{
    return (float3)(disc_point(random), sqrt(1 - random.x));
}

/* Returns point `index` of `count` on an equal-area Fibonacci sphere about +Z. */
INLINE float3 fibonacci_direction(uint index, uint count)
{
    float z = 1 - (2 * (float)index + 1) / (float)count;
    return (float3)(circle_point(unit_float(index * GOLDEN_BITS)) * sqrt(1 - z * z), z);
}

/* Returns a strategy's weight in multiple importance sampling (MIS), by Veach's power heuristic. Each
 * argument is a strategy's pdf times its number of samples. */
INLINE float power_heuristic(float own, float other)
{
    return own > 0 ? 1 / (1 + square(lesser(other / own, 1e18F))) : 0.0F;
}
