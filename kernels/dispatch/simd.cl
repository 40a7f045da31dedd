/* Helpers for vectors of four and eight floats, which test several boxes, triangles or lights at once. */

/* Reads an aligned array of eight floats as one vector. */
#define ROW(values) (*(__global const float8 *)(values))

/* MASK_OF_8 and MASK_OF_4 turn the result of a vector comparison into one bit for each lane. */
#if defined(ON_CPU) && defined(__AVX__)
#define MASK_OF_8(lanes) ((uint)__builtin_ia32_movmskps256(as_float8(lanes)))
#define MASK_OF_4(lanes) ((uint)__builtin_ia32_movmskps(as_float4(lanes)))
#define LOWEST_BIT(mask) ((uint)__builtin_ctz(mask))
#else
INLINE uint mask_of_4(int4 lanes)
{
    lanes &= (int4)(1, 2, 4, 8);
    return (uint)(lanes.x | lanes.y | lanes.z | lanes.w);
}
#define MASK_OF_8(lanes) (mask_of_4((lanes).lo) | mask_of_4((lanes).hi) << 4)
#define MASK_OF_4(lanes) mask_of_4(lanes)
#define LOWEST_BIT(mask) (31 - clz((mask) & -(mask)))
#endif

/* OpenCL C 1.2 cannot index a vector by a variable, so these unions also show it as an array. */
typedef union lanes8 {
    float8 all;
    float lane[8];
} lanes8;

typedef union lanes4 {
    float4 all;
    float lane[4];
} lanes4;

INLINE float sum8(float8 a)
{
    float4 folded = a.lo + a.hi;
    return (folded.x + folded.y) + (folded.z + folded.w);
}

INLINE float largest8(float8 a)
{
    float4 folded = GREATER(a.lo, a.hi);
    return greater(largest(folded.xyz), folded.w);
}

INLINE float8 safe_reciprocal8(float8 a)
{
    return 1 / (GREATER(a, -a) < TINY_LENGTH ? (float8)(TINY_LENGTH) : a);
}
