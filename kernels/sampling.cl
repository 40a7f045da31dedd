/* Random numbers that depend on a seed, a sample's index and a dimension alone. The first dimensions are
 * pairs of Owen-scrambled Sobol points (Burley, "Practical hash-based Owen scrambling"); the rest are hashes.
 */

#define STRATIFIED_PAIRS 10
#define GOLDEN_TURN 0.61803398875F

INLINE uint hash(uint x)
{
    x = (x ^ x >> 16) * 0x21f0aaadU;
    x = (x ^ x >> 15) * 0x735a2d97U;
    return x ^ x >> 15;
}

INLINE uint hash_pair(uint a, uint b)
{
    return hash(a + 0x9e3779b9U * (b + 1));
}

/* In [0, 1). */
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

/* Flips each bit by a hash of those below it, then reverses them all. */
INLINE uint bits_scramble(uint x, uint seed)
{
    x ^= x * 0x3d20adeaU;
    x = (x + seed) * (seed >> 16 | 1);
    x ^= x * 0x05526c56U;
    return bits_reverse(x ^ x * 0x53a22864U);
}

/* Sobol's second dimension, with its bits reversed: Pascal's triangle modulo 2. */
INLINE uint sobol_second(uint index)
{
    index ^= index >> 16;
    index ^= (index & 0xff00ff00U) >> 8;
    index ^= (index & 0xf0f0f0f0U) >> 4;
    index ^= (index & 0xccccccccU) >> 2;
    return index ^ (index & 0xaaaaaaaaU) >> 1;
}

typedef struct sampler {
    uint seed, reversed_index, pair;
} sampler;

INLINE sampler sampler_make(uint seed, uint index)
{
    sampler made = {seed, bits_reverse(index), 0};
    return made;
}

SHARED float2 sampler_next(sampler *numbers)
{
    uint seed = hash_pair(numbers->seed, numbers->pair);
    if (numbers->pair++ >= STRATIFIED_PAIRS) {
        uint bits = hash(seed ^ numbers->reversed_index);
        return (float2)(unit_float(bits), unit_float(hash(bits + seed)));
    }
    uint index = bits_scramble(numbers->reversed_index, seed);
    return (float2)(unit_float(bits_scramble(index, seed * 0x2c1b3c6dU + 1)),
                    unit_float(bits_scramble(sobol_second(index), seed * 0x297a2d39U + 2)));
}

/* A number that uses up no dimension, for a choice that only some paths face. */
INLINE float sampler_aside(const sampler *numbers, uint choice)
{
    return unit_float(hash_pair(hash_pair(~numbers->seed, numbers->pair) ^ numbers->reversed_index, choice));
}

INLINE float2 disc_point(float2 random)
{
    return circle_point(random.y) * sqrt(random.x);
}

/* About +Z, with the density cos / pi. */
INLINE float3 cosine_direction(float2 random)
{
    return (float3)(disc_point(random), sqrt(1 - random.x));
}

/* Point `index` of `count` on an equal-area Fibonacci sphere about +Z. */
INLINE float3 fibonacci_direction(uint index, uint count)
{
    float z = 1 - (2 * (float)index + 1) / (float)count;
    return (float3)(circle_point(unit_float(index * 0x9e3779b9U)) * sqrt(1 - z * z), z);
}
