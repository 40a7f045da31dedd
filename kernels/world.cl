/* What every kernel starts from: the buffers, its job, and the boxes that the last edit changed. */

#define AS_MEMBER(NAME, name, type) __global type *name;
#define AS_PARAMETER(NAME, name, type) __global type *restrict name,
#define AS_VALUE(NAME, name, type) name,

typedef struct world {
    BUFFER_CATALOGUE(AS_MEMBER)
    uint ray_count;
    __local float4 *shared; /* one for each item of the work-group */
} world;

/* A GPU gives each lane of a job a work-item. A processor has a few work-items that take whole jobs, ticket
 * by ticket: that saves it the set-up and the atomics, and keeps all its cores busy to the end. */
#ifdef ON_CPU
#define GROUP_SIZE 1
#define EACH_OWN_JOB(width)                                                                                  \
    for (uint first;                                                                                         \
         (first = (atomic_inc(tickets) - launch.first_ticket) * launch.jobs_a_ticket) < launch.job_count;)   \
        for (uint index = first; index < min(first + launch.jobs_a_ticket, launch.job_count); index++)
#define EACH_OWN_LANE(width) _Pragma("nounroll") for (uint lane = 0; lane < (width); lane++)
#define JOB_ADD(total, value) (*(total) += (value))
#define JOB_OR(bits, value) (*(bits) |= (value))
#define JOB_MAX(most, value) (*(most) < (value) ? *(most) = (value) : 0)
#else
#define GROUP_SIZE LANES
#define EACH_OWN_JOB(width)                                                                                  \
    for (uint index = (uint)get_global_id(0) / (width); index < launch.job_count; index = NONE)
#define EACH_OWN_LANE(width) for (uint lane = (uint)get_global_id(0) % (width); lane != NONE; lane = NONE)
#define JOB_ADD atomic_add
#define JOB_OR atomic_or
#define JOB_MAX atomic_max
#endif

/* Defines a kernel by the body that follows, which runs once for each of the `width` lanes of each job that
 * meets the condition. */
#define KERNEL_WHERE(name, width, condition)                                                                 \
    INLINE void name##_lane(world *w, __global job_record *job, uint lane, launch_record launch);            \
    __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void name(                              \
        BUFFER_CATALOGUE(AS_PARAMETER) launch_record launch)                                                 \
    {                                                                                                        \
        __local float4 shared[GROUP_SIZE];                                                                   \
        world all = {BUFFER_CATALOGUE(AS_VALUE) 0, shared}, *w = &all;                                       \
        EACH_OWN_JOB(width)                                                                                  \
        {                                                                                                    \
            __global job_record *job = jobs + index;                                                         \
            w->ray_count = 0;                                                                                \
            if (condition)                                                                                   \
                EACH_OWN_LANE(width) name##_lane(w, job, lane, launch);                                      \
            if (w->ray_count)                                                                                \
                JOB_ADD(&job->rays, w->ray_count);                                                           \
        }                                                                                                    \
    }                                                                                                        \
    INLINE void name##_lane(world *w, __global job_record *job, uint lane, launch_record launch)

#define KERNEL(name, width) KERNEL_WHERE(name, width, true)

/* For a kernel that adds up over a block: it has GROUP_SIZE lanes, and each takes this many texels. */
#define TEXELS_AN_ITEM (LANES / GROUP_SIZE)

/* Over all lanes of such a kernel, in a fixed order. */
INLINE float4 lanes_sum(const world *w, uint lane, float4 value)
{
#ifndef ON_CPU
    w->shared[lane] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = 0;
    for (uint i = 0; i < GROUP_SIZE; i++)
        value += w->shared[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

/* Lanes report into their job with this, so that the order in which they run cannot matter. */
INLINE void job_report(__global job_record *job, uint bits)
{
    if ((job->found & bits) != bits)
        JOB_OR(&job->found, bits);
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
