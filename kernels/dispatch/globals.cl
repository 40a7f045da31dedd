/* What every kernel starts from: the device's buffers, and its own job. */

#define HISTOGRAM_SIZE 257

#define STATE_BUFFERS(X) SHARED_STATE_BUFFERS(X) LAYER_STATE_BUFFERS(X)

#define AS_CONST_MEMBER(NAME, name, type) __global const type *name;
#define AS_MEMBER(NAME, name, type) __global type *name;
#define AS_PARAMETER(NAME, name, type) __global type *restrict name,
#define AS_VALUE(NAME, name, type) name,

/* Any buffer can be read as `kg->name`. A state buffer is written as `kg->write.name`, and the scene cannot
 * be written at all. In the comment above a kernel, "Writes" lists the state buffers that it may change, and
 * "Reads" those that it only reads. */
typedef struct kernel_globals {
    BUFFER_CATALOGUE(AS_CONST_MEMBER)
    struct {
        STATE_BUFFERS(AS_MEMBER)
    } write;
    uint job_index;          /* among the jobs of this launch */
    uint ray_count;          /* traced by this work-item for the current job */
    __local float4 *shared;  /* one element for each work-item of the work-group */
    __local uint *histogram; /* HISTOGRAM_SIZE counts, which the lanes of a job share */
} kernel_globals;

/* A job has a fixed number of lanes, such as one for each texel of a block. A GPU gives each lane its own
 * work-item. A processor runs a few work-items that take whole jobs by drawing tickets, which saves the
 * set-up and the atomics, and keeps all its cores busy to the end. */
#ifdef ON_CPU
#define GROUP_SIZE 1
#define GROUP_ATTRIBUTE __attribute__((reqd_work_group_size(1, 1, 1)))
#define EACH_OWN_JOB(width)                                                                                  \
    for (uint first;                                                                                         \
         (first = (atomic_inc(tickets) - launch.first_ticket) * launch.jobs_per_ticket) < launch.job_count;) \
        for (uint index = first; index < min(first + launch.jobs_per_ticket, launch.job_count); index++)
#define EACH_OWN_LANE(width) _Pragma("nounroll") for (uint lane = 0; lane < (width); lane++)
#define JOB_ADD(total, value) (*(total) += (value))
#define JOB_OR(bits, value) (*(bits) |= (value))
#define JOB_MAX(most, value) (*(most) < (value) ? *(most) = (value) : 0)
#else
#define GROUP_SIZE LANES
#define GROUP_ATTRIBUTE
#define EACH_OWN_JOB(width)                                                                                  \
    for (uint index = (uint)get_global_id(0) / (width); index < launch.job_count; index = NONE)
#define EACH_OWN_LANE(width) for (uint lane = (uint)get_global_id(0) % (width); lane != NONE; lane = NONE)
#define JOB_ADD atomic_add
#define JOB_OR atomic_or
#define JOB_MAX atomic_max
#endif

/* Defines a kernel whose body follows. The body runs once for each of the `width` lanes of each job that
 * meets the condition, and sees `kg`, `job`, `lane` and `launch`. */
#define KERNEL_WHERE(name, job_type, width, condition)                                                       \
    INLINE void name##_lane(kernel_globals *kg, __global job_type *job, uint lane, launch_record launch);    \
    __kernel GROUP_ATTRIBUTE void name(BUFFER_CATALOGUE(AS_PARAMETER) launch_record launch)                  \
    {                                                                                                        \
        __local float4 shared[GROUP_SIZE];                                                                   \
        __local uint histogram[HISTOGRAM_SIZE];                                                              \
        kernel_globals globals = {BUFFER_CATALOGUE(AS_VALUE){STATE_BUFFERS(AS_VALUE)}, 0, 0, shared,         \
                                  histogram};                                                                \
        kernel_globals *kg = &globals;                                                                       \
        EACH_OWN_JOB(width)                                                                                  \
        {                                                                                                    \
            __global job_type *job = (__global job_type *)jobs + index;                                      \
            kg->job_index = index;                                                                           \
            kg->ray_count = 0;                                                                               \
            if (condition)                                                                                   \
                EACH_OWN_LANE(width) name##_lane(kg, job, lane, launch);                                     \
            if (kg->ray_count)                                                                               \
                JOB_ADD(&job->result.rays, kg->ray_count);                                                   \
        }                                                                                                    \
    }                                                                                                        \
    INLINE void name##_lane(kernel_globals *kg, __global job_type *job, uint lane, launch_record launch)

#define KERNEL(name, job_type, width) KERNEL_WHERE(name, job_type, width, true)

/* A kernel that sums over a block or a group has GROUP_SIZE lanes, and each lane takes this many of its
 * texels or patches. */
#define MEMBERS_PER_LANE (LANES / GROUP_SIZE)

/* Lets every lane of such a kernel see what the others have written. */
INLINE void lanes_wait(void)
{
#ifndef ON_CPU
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

/* Sums a value over all lanes of such a kernel. The order is fixed, so the result is reproducible. */
INLINE float4 lanes_sum(const kernel_globals *kg, uint lane, float4 value)
{
#ifndef ON_CPU
    kg->shared[lane] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = 0;
    for (uint i = 0; i < GROUP_SIZE; i++)
        value += kg->shared[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

/* Sets bits in a word that the lanes of a job share, so that the order in which they run cannot matter. */
INLINE void lanes_set_bits(__global word *flags, uint bits)
{
    if ((*flags & bits) != bits)
        JOB_OR(flags, bits);
}
