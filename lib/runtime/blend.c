#include "blend.h"

#include "halves.h"

/* The sums of one row stay in the nearest cache, and loops of a fixed length become vector code. */
enum {
    ROW_VALUES = LUMEL_TILE_SIDE * BLEND_CHANNELS,
    LANES = 2 * BLEND_CHANNELS,
};

/* For two texels: `color` in R, G and B, and 1 in alpha. */
typedef struct factors {
    float lane[LANES];
} factors;

static factors factors_of(float color)
{
    return (factors){{color, color, color, 1, color, color, color, 1}};
}

static void row_add(float *restrict sums, const uint16_t *restrict halves, factors gain)
{
    for (int i = 0; i < ROW_VALUES; i += LANES)
        for (int k = 0; k < LANES; k++)
            sums[i + k] += half_decode(halves[i + k]) * gain.lane[k];
}

static void row_raise(float *restrict sums, const uint16_t *restrict halves, factors gain)
{
    for (int i = 0; i < ROW_VALUES; i += LANES)
        for (int k = 0; k < LANES; k++)
            sums[i + k] = float_max(sums[i + k], half_decode(halves[i + k]) * gain.lane[k]);
}

/* Yields whether the halves changed. */
static bool row_store(const float *restrict sums, factors shrink, float *restrict peaks, uint16_t *halves)
{
    float clamped[ROW_VALUES];
    for (int i = 0; i < ROW_VALUES; i += LANES) {
        for (int k = 0; k < LANES; k++) {
            peaks[k] = float_max(peaks[k], sums[i + k]);
            clamped[i + k] = float_min(sums[i + k] * shrink.lane[k], HALF_LARGEST);
        }
    }
    uint16_t fresh[ROW_VALUES];
    for (int i = 0; i < ROW_VALUES; i++)
        fresh[i] = half_encode(clamped[i]);
    bool changed = memcmp(halves, fresh, sizeof fresh) != 0;
    memcpy(halves, fresh, sizeof fresh);
    return changed;
}

static float peak_of(const float peaks[LANES])
{
    float peak = 0;
    for (int k = 0; k < LANES; k++)
        if (k % BLEND_CHANNELS != BLEND_CHANNELS - 1)
            peak = float_max(peak, peaks[k]);
    return peak;
}

blend_result lumel_blend_portably(const blend_job *job, uint16_t *halves)
{
    float peaks[LANES] = {0};
    bool changed = false;
    for (int row = 0; row < BLEND_VALUES; row += ROW_VALUES) {
        float sums[ROW_VALUES] = {0};
        for (const blend_source *source = job->sources; source < job->sources + job->source_count; source++) {
            if (job->combine == LUMEL_COMBINE_MAX)
                row_raise(sums, source->halves + row, factors_of(source->gain));
            else
                row_add(sums, source->halves + row, factors_of(source->gain));
        }
        if (job->glow)
            for (int i = 0; i < ROW_VALUES; i++)
                sums[i] += job->glow[row + i];
        changed |= row_store(sums, factors_of(1 / job->scale), peaks, halves + row);
    }
    return (blend_result){peak_of(peaks), changed};
}

#if defined(__x86_64__) && defined(__GNUC__)

#include <cpuid.h>
#include <immintrin.h>

#define ALPHA_LANES 0x88
#define WITH_F16C __attribute__((target("avx,f16c")))

/* So many vectors of sums stay in registers while every layer is read. */
enum {
    VECTORS = 8
};
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares its argument */
#define EACH_VECTOR(index) _Pragma("GCC unroll 8") for (int index = 0; (index) < VECTORS; (index)++)

WITH_F16C static inline __m256 vector_of(float color)
{
    return _mm256_blend_ps(_mm256_set1_ps(color), _mm256_set1_ps(1), ALPHA_LANES);
}

WITH_F16C static inline __m256 vector_decode(const uint16_t *halves)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)halves));
}

WITH_F16C static blend_result blend_with_f16c(const blend_job *given, uint16_t *halves)
{
    const blend_job job = *given;
    const __m256 shrink = vector_of(1 / job.scale);
    __m256 peak = _mm256_setzero_ps();
    __m128i difference = _mm_setzero_si128();
    for (int at = 0; at < BLEND_VALUES; at += VECTORS * LANES) {
        __m256 sums[VECTORS];
        EACH_VECTOR (i)
            sums[i] = _mm256_setzero_ps();
        for (const blend_source *source = job.sources; source < job.sources + job.source_count; source++) {
            __m256 gain = vector_of(source->gain);
            if (job.combine == LUMEL_COMBINE_MAX)
                EACH_VECTOR (i)
                    sums[i] = _mm256_max_ps(sums[i], vector_decode(source->halves + at + i * LANES) * gain);
            else
                EACH_VECTOR (i)
                    sums[i] += vector_decode(source->halves + at + i * LANES) * gain;
        }
        if (job.glow)
            EACH_VECTOR (i)
                sums[i] += _mm256_loadu_ps(job.glow + at + i * LANES);
        EACH_VECTOR (i) {
            __m128i *held = (__m128i *)(halves + at + i * LANES);
            __m256 clamped = _mm256_min_ps(sums[i] * shrink, _mm256_set1_ps(HALF_LARGEST));
            __m128i fresh = _mm256_cvtps_ph(clamped, _MM_FROUND_TO_NEAREST_INT);
            peak = _mm256_max_ps(peak, sums[i]);
            difference |= fresh ^ _mm_loadu_si128(held);
            _mm_storeu_si128(held, fresh);
        }
    }
    float peaks[LANES];
    _mm256_storeu_ps(peaks, peak);
    return (blend_result){peak_of(peaks), !_mm_testz_si128(difference, difference)};
}

/* The system too must save the wide registers. */
__attribute__((target("xsave"))) static bool processor_has_f16c(void)
{
    const unsigned features = bit_AVX | bit_F16C | bit_OSXSAVE;
    const unsigned wide_registers = 6;
    unsigned unused = 0;
    unsigned found = 0;
    return __get_cpuid(1, &unused, &unused, &found, &unused) && (found & features) == features &&
           (_xgetbv(0) & wide_registers) == wide_registers;
}

blend_function *lumel_blend_choose(void)
{
    return processor_has_f16c() ? blend_with_f16c : lumel_blend_portably;
}

#else

blend_function *lumel_blend_choose(void)
{
    return lumel_blend_portably;
}

#endif
