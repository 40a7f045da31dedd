/* Small vector maths. PoCL's library versions of these functions are slow, so a processor gets plain
 * expressions. */

#define PI 3.14159265358979323846F
/* Keeps a divisor above zero without changing any value that matters. */
#define TINY 1e-30F
/* The same for a length, whose square and reciprocal must also fit a float. */
#define TINY_LENGTH 1e-18F

#ifdef ON_CPU
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
/* Marks a large function with many callers. One copy compiles faster and fits the instruction cache. */
#define SHARED __attribute__((noinline))
#else
#define LESSER(a, b) fmin(a, b)
#define GREATER(a, b) fmax(a, b)
#define SHARED
#endif
#define INLINE static inline __attribute__((always_inline))

INLINE float lesser(float a, float b)
{
    return LESSER(a, b);
}

INLINE float greater(float a, float b)
{
    return GREATER(a, b);
}

INLINE float saturate(float value)
{
    return lesser(greater(value, 0.0F), 1.0F);
}

INLINE float square(float value)
{
    return value * value;
}

INLINE float3 load3(vec3 a)
{
    return (float3)(a.x, a.y, a.z);
}

INLINE float2 load2(vec2 a)
{
    return (float2)(a.x, a.y);
}

INLINE vec3 store3(float3 a)
{
    vec3 stored = {a.x, a.y, a.z};
    return stored;
}

INLINE float dot3(float3 a, float3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

INLINE float3 cross3(float3 a, float3 b)
{
    return a.yzx * b.zxy - a.zxy * b.yzx;
}

INLINE float length3(float3 a)
{
    return sqrt(dot3(a, a));
}

/* Normalises a vector. The zero vector stays zero. */
INLINE float3 unit(float3 a)
{
    return a * (1.0F / sqrt(greater(dot3(a, a), 1e-36F)));
}

INLINE float3 magnitudes(float3 a)
{
    return as_float3(as_uint3(a) & 0x7fffffffU);
}

INLINE float largest(float3 a)
{
    return greater(greater(a.x, a.y), a.z);
}

INLINE float sum3(float3 a)
{
    return a.x + a.y + a.z;
}

/* Returns the reciprocal of each component, and a large finite number where that is nearly zero. */
INLINE float3 safe_reciprocal(float3 a)
{
    const float3 tiny = (float3)(TINY_LENGTH);
    return 1.0F / (magnitudes(a) < tiny ? tiny : a);
}

/* The weights are those of Rec. 709. */
INLINE float luminance(float3 color)
{
    return dot3(color, (float3)(0.2126F, 0.7152F, 0.0722F));
}

INLINE float3 transform_direction(__global const affine *transform, float3 a)
{
    return load3(transform->column[0]) * a.x + load3(transform->column[1]) * a.y +
           load3(transform->column[2]) * a.z;
}

INLINE float3 transform_point(__global const affine *transform, float3 a)
{
    return transform_direction(transform, a) + load3(transform->translation);
}

/* Multiplies by the transpose. This undoes a rotation, and it takes a normal in the opposite direction to the
 * one in which the transform takes points. */
INLINE float3 transform_transposed(__global const affine *transform, float3 a)
{
    return (float3)(dot3(load3(transform->column[0]), a), dot3(load3(transform->column[1]), a),
                    dot3(load3(transform->column[2]), a));
}

/* Returns the point of the unit circle at `turn`, a fraction of a full turn in [0, 1]. It sums the Taylor
 * series for half the angle, and then doubles the angle. */
INLINE float2 circle_point(float turn)
{
    float x = (turn - 0.5F) * PI, x2 = x * x;
    float sine = x * (1 + x2 * (-1.0F / 6 + x2 * (1.0F / 120 + x2 * (-1.0F / 5040 + x2 * (1.0F / 362880)))));
    float cosine =
        1 +
        x2 * (-0.5F + x2 * (1.0F / 24 + x2 * (-1.0F / 720 + x2 * (1.0F / 40320 - x2 * (1.0F / 3628800)))));
    return (float2)(sine * sine - cosine * cosine, -2 * sine * cosine);
}

INLINE float fraction(float positive)
{
    return positive - (float)(int)positive;
}

typedef struct basis {
    float3 x, y, z;
} basis;

/* Completes a unit vector to a basis, as in Duff and others, "Building an orthonormal basis, revisited". */
INLINE basis basis_around(float3 z)
{
    float sign = z.z < 0 ? -1.0F : 1.0F;
    float a = -1 / (sign + z.z), b = z.x * z.y * a;
    basis around = {(float3)(1 + sign * z.x * z.x * a, sign * b, -sign * z.x),
                    (float3)(b, sign + z.y * z.y * a, -z.y), z};
    return around;
}

INLINE float3 basis_apply(basis axes, float3 a)
{
    return axes.x * a.x + axes.y * a.y + axes.z * a.z;
}

/* Packs a normal into two 16-bit numbers by the octahedral mapping. The six axes stay exact. */
INLINE uint normal_pack(float3 normal)
{
    float3 size = magnitudes(normal);
    float3 flat = normal / sum3(size);
    size /= sum3(size);
    if (flat.z < 0)
        flat.xy = (float2)(flat.x < 0 ? size.y - 1 : 1 - size.y, flat.y < 0 ? size.x - 1 : 1 - size.x);
    return (uint)(flat.x * 32767 + 32768.5F) | (uint)(flat.y * 32767 + 32768.5F) << 16;
}

INLINE float3 normal_unpack(uint packed)
{
    float x = (float)((int)(packed & 0xffff) - 32768), y = (float)((int)(packed >> 16) - 32768);
    float z = 32767 - greater(x, -x) - greater(y, -y), fold = greater(-z, 0.0F);
    return unit((float3)(x < 0 ? x + fold : x - fold, y < 0 ? y + fold : y - fold, z));
}
