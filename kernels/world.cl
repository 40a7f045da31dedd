/* What every kernel starts from: the buffers, its job, and the boxes that the last edit changed. */

#define AS_MEMBER(NAME, name, type) __global type *name;
#define AS_PARAMETER(NAME, name, type) __global type *name,
#define AS_VALUE(NAME, name, type) name,

typedef struct world {
    BUFFER_CATALOGUE(AS_MEMBER)
    uint ray_count;
} world;

/* Defines a kernel by the body that follows, which runs once for each of a job's `width` lanes. */
#define KERNEL(name, width)                                                                                  \
    INLINE void name##_lane(world *w, __global job_record *job, uint lane, launch_record launch);            \
    __kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) void name(BUFFER_CATALOGUE(AS_PARAMETER)     \
                                                                              launch_record launch)          \
    {                                                                                                        \
        uint item = (uint)get_global_id(0);                                                                  \
        if (item / (width) >= launch.job_count)                                                              \
            return;                                                                                          \
        world w = {BUFFER_CATALOGUE(AS_VALUE) 0};                                                            \
        name##_lane(&w, jobs + item / (width), item % (width), launch);                                      \
        if (w.ray_count)                                                                                     \
            atomic_add(&jobs[item / (width)].rays, w.ray_count);                                             \
    }                                                                                                        \
    INLINE void name##_lane(world *w, __global job_record *job, uint lane, launch_record launch)

/* Lanes report into their job with this, so that the order in which they run cannot matter. */
INLINE void job_report(__global job_record *job, uint bits)
{
    if ((job->found & bits) != bits)
        atomic_or(&job->found, bits);
}

INLINE bool change_overlaps(const world *w, float3 low, float3 high)
{
    for (uint i = 0; i < w->frame->change_count; i++)
        if (largest(GREATER(load3(w->changes[i].low) - high, low - load3(w->changes[i].high))) <= 0)
            return true;
    return false;
}

INLINE bool change_is_near(const world *w, float3 point, float margin)
{
    return change_overlaps(w, point - margin, point + margin);
}

/* Keeps the sign, and keeps the reciprocal finite. */
INLINE float3 safe_reciprocal(float3 a)
{
    const float3 tiny = (float3)(1e-18F);
    return 1.0F / (magnitudes(a) < tiny ? tiny : a);
}

/* Whether a segment passes within `margin` of a changed box. */
INLINE bool change_is_crossed(const world *w, float3 origin, float3 direction, float length, float margin)
{
    float3 inverse = safe_reciprocal(direction);
    for (uint i = 0; i < w->frame->change_count; i++) {
        float3 a = (load3(w->changes[i].low) - margin - origin) * inverse;
        float3 b = (load3(w->changes[i].high) + margin - origin) * inverse;
        if (greater(largest(LESSER(a, b)), 0.0F) <= lesser(-largest(-GREATER(a, b)), length))
            return true;
    }
    return false;
}
