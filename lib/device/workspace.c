#include "device/opencl.h"

#include "base/clock.h"

#include <stddef.h>

/* In bytes: a larger write waits for the device instead of keeping a copy. */
#define LARGEST_COPIED_WRITE (1 << 20)
/* Once the copies have this many bytes, the device catches up, so that their memory is used again. */
#define MOST_COPIED_BYTES (16 << 20)

/* On a processor, a driver may hand one thread several work-items, so there are more of them than cores. */
#define ITEMS_A_CORE 3
/* A launch is cut into about this many tickets for each core, so that all cores finish together. */
#define TICKETS_A_CORE 64
/* A GPU's compute unit holds no more persistent threads than this at once. */
#define MOST_ITEMS_A_GPU_UNIT 2048U
#define SECONDS_A_TICK 1e-9

#define AS_SIZE(NAME, name, type) sizeof(type),
#define AS_INFO(NAME, name, job, width, grouping)                                                            \
    {#name, width, grouping, sizeof(job), offsetof(job, result.rays)},
static const size_t ITEM_SIZES[] = {BUFFER_CATALOGUE(AS_SIZE)};
static const kernel_info KERNELS[] = {KERNEL_CATALOGUE(AS_INFO)};

_Static_assert(KERNEL_COUNT <= PROFILE_MOST_ENTRIES, "every kernel has an entry in the profile");

typedef struct timed_launch {
    kernel_name kernel;
    cl_event event;
} timed_launch;

/* What a scene's workspace has in common with its layers. */
typedef struct workspace_state {
    device *compute;
    workspace *shared;
    bake_profile *profile;
    error failure;
    uint64_t size; /* bytes */
    word tickets;  /* how many have been drawn */
    bool may_overdraw;
    bool is_reading;      /* a read has been begun, and may not have finished */
    ARRAY(void *) copies; /* of writes that the device may not have read yet */
    size_t copied_bytes;
    ARRAY(timed_launch) launches; /* that may not have finished yet */
} workspace_state;

struct workspace {
    workspace_state *state;
    cl_mem buffers[BUFFER_COUNT];
    size_t sizes[BUFFER_COUNT]; /* bytes */
    uint64_t binding;           /* a number that is new on the device whenever one of these buffers is */
};

const kernel_info *kernel_describe(kernel_name kernel)
{
    return &KERNELS[kernel];
}

static workspace *owner_of(workspace *space, buffer_name buffer)
{
    return buffer < FIRST_LAYER_BUFFER ? space->state->shared : space;
}

static bool has_failed(const workspace_state *state)
{
    return state->failure.code != STATUS_OK;
}

static bool succeeded(workspace_state *state, cl_int code, const char *action)
{
    if (code != CL_SUCCESS && !has_failed(state)) {
        opencl_failure(state->compute, code, action, &state->failure);
        state->compute->compile_start = 0;
    }
    return code == CL_SUCCESS;
}

static void launch_account(bake_profile *profile, timed_launch launch)
{
    cl_ulong start = 0, end = 0;
    clGetEventProfilingInfo(launch.event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(launch.event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(launch.event);
    double seconds = end > start ? (double)(end - start) * SECONDS_A_TICK : 0;
    kernel_profile *entry = &profile->kernels[launch.kernel];
    entry->name = KERNELS[launch.kernel].name;
    entry->launches++;
    entry->seconds += seconds;
    entry->longest_seconds = MAX(entry->longest_seconds, seconds);
    profile->kernel_seconds += seconds;
}

/* The device has caught up with all calls so far. */
static void pending_retire(workspace_state *state)
{
    if (state->launches.count)
        state->compute->compile_start = 0;
    while (state->copies.count)
        free(state->copies.items[--state->copies.count]);
    state->copied_bytes = 0;
    while (state->launches.count)
        launch_account(state->profile, state->launches.items[--state->launches.count]);
}

workspace *workspace_create(device *compute, bake_profile *profile)
{
    workspace *space = NEW(workspace, 1);
    space->state = NEW(workspace_state, 1);
    *space->state = (workspace_state){.compute = compute, .shared = space, .profile = profile};
    device_prepare(compute, &space->state->failure);
    for (int buffer = 0; buffer < FIRST_LAYER_BUFFER; buffer++)
        workspace_reserve(space, buffer, 1);
    workspace_zero(space, BUFFER_TICKETS, 0, 1);
    return space;
}

workspace *workspace_create_layer(workspace *shared)
{
    workspace *layer = NEW(workspace, 1);
    layer->state = shared->state;
    for (int buffer = FIRST_LAYER_BUFFER; buffer < BUFFER_COUNT; buffer++)
        workspace_reserve(layer, buffer, 1);
    return layer;
}

void workspace_destroy(workspace *space)
{
    if (!space)
        return;
    workspace_state *state = space->state;
    if (space == state->shared)
        clFinish(state->compute->queue);
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        if (space->buffers[buffer])
            clReleaseMemObject(space->buffers[buffer]);
        state->size -= space->sizes[buffer];
        state->compute->memory_in_use -= space->sizes[buffer];
    }
    if (space == state->shared) {
        pending_retire(state);
        free((void *)state->copies.items);
        ARRAY_FREE(state->launches);
        free(state);
    }
    free(space);
}

status workspace_check(const workspace *space, error *err)
{
    if (has_failed(space->state))
        *err = space->state->failure;
    return space->state->failure.code;
}

uint64_t workspace_size(const workspace *space)
{
    return space->state->size;
}

uint64_t workspace_room(const workspace *space, uint64_t wanted)
{
    const workspace_state *state = space->state;
    const device *compute = state->compute;
    if (state->may_overdraw)
        return MAX(wanted, state->size);
    uint64_t limit = compute->memory_limit, others = compute->memory_in_use - state->size;
    if (others + wanted > limit && compute->relieve) {
        compute->relieve(compute->relief_context, others + wanted - limit);
        others = compute->memory_in_use - state->size;
    }
    return limit - MIN(others, limit);
}

void workspace_allow_overdraft(workspace *space, bool allowed)
{
    space->state->may_overdraw = allowed;
}

void workspace_reserve(workspace *space, buffer_name buffer, size_t count)
{
    workspace_state *state = space->state;
    device *compute = state->compute;
    workspace *owner = owner_of(space, buffer);
    size_t before = owner->sizes[buffer], needed = count * ITEM_SIZES[buffer];
    if (needed <= before || has_failed(state))
        return;
    uint64_t rest = state->size - before, room = workspace_room(space, rest + needed);
    uint64_t most = MIN(compute->largest_buffer, room - MIN(rest, room));
    if (needed > most) {
        error_format(
            &state->failure, STATUS_LIMIT,
            "the scene needs a buffer of %.4g MiB and %s has memory for %.4g; lower the density, or close "
            "other scenes",
            (double)needed / MEBIBYTE, compute->info.name, (double)most / MEBIBYTE);
        return;
    }

    /* A buffer grows by a quarter, so that it is seldom copied; but by no more than an eighth of the room
     * that is left. */
    size_t size = MAX(needed, before + MIN(before / 4, (most - before) / 8));
    cl_int code = CL_SUCCESS;
    cl_mem grown = opencl_create_buffer(compute, size, &code);
    if (!succeeded(state, code, "make a buffer"))
        return;
    if (before) {
        succeeded(
            state,
            clEnqueueCopyBuffer(compute->queue, owner->buffers[buffer], grown, 0, 0, before, 0, NULL, NULL),
            "grow a buffer");
        clReleaseMemObject(owner->buffers[buffer]);
    }
    owner->buffers[buffer] = grown;
    owner->sizes[buffer] = size;
    owner->binding = ++compute->last_binding;
    state->size += size - before;
    compute->memory_in_use += size - before;
}

void workspace_write(workspace *space, buffer_name buffer, size_t first, size_t count, const void *items)
{
    workspace_state *state = space->state;
    workspace_reserve(space, buffer, first + count);
    size_t size = count * ITEM_SIZES[buffer];
    if (!size || has_failed(state))
        return;
    if (state->copied_bytes > MOST_COPIED_BYTES &&
        succeeded(state, clFinish(state->compute->queue), "take the scene"))
        pending_retire(state);
    bool waits = size > LARGEST_COPIED_WRITE;
    if (!waits) {
        void *copy = memory_copy(items, size);
        ARRAY_PUSH(state->copies, copy);
        state->copied_bytes += size;
        items = copy;
    }
    succeeded(state,
              clEnqueueWriteBuffer(state->compute->queue, owner_of(space, buffer)->buffers[buffer], waits,
                                   first * ITEM_SIZES[buffer], size, items, 0, NULL, NULL),
              "take the scene");
}

void workspace_zero(workspace *space, buffer_name buffer, size_t first, size_t count)
{
    void *zeros = memory_zeroed(count, ITEM_SIZES[buffer]);
    workspace_write(space, buffer, first, count, zeros);
    free(zeros);
}

static bool read_enqueue(workspace *space, buffer_name buffer, size_t first, size_t count, void *items,
                         bool waits)
{
    workspace_state *state = space->state;
    size_t size = count * ITEM_SIZES[buffer];
    return size && !has_failed(state) &&
           succeeded(state,
                     clEnqueueReadBuffer(state->compute->queue, owner_of(space, buffer)->buffers[buffer],
                                         waits, first * ITEM_SIZES[buffer], size, items, 0, NULL, NULL),
                     "bake");
}

void workspace_begin_read(workspace *space, buffer_name buffer, size_t first, size_t count, void *items)
{
    space->state->is_reading |= read_enqueue(space, buffer, first, count, items, false);
}

void workspace_read(workspace *space, buffer_name buffer, size_t first, size_t count, void *items)
{
    workspace_state *state = space->state;
    if (read_enqueue(space, buffer, first, count, items, true))
        pending_retire(state);
    else if (state->is_reading)
        clFinish(state->compute->queue);
    state->is_reading = false;
}

/* Returns the work-items of a launch, as the KERNEL macros expect them. Each that draws tickets draws one too
 * many. */
static size_t items_plan(workspace_state *state, kernel_name kernel, launch_record *launch)
{
    const device_info *info = &state->compute->info;
    bool is_pooled = KERNELS[kernel].width == POOLED;
    if (info->is_gpu && !is_pooled)
        return ((size_t)launch->job_count * KERNELS[kernel].width + LANES - 1) / LANES * LANES;
    word units = MAX(info->compute_units, 1), count = is_pooled ? launch->path_count : launch->job_count;
    word items = info->is_gpu ? (MIN(count, units * MOST_ITEMS_A_GPU_UNIT) + LANES - 1) / LANES * LANES
                 : count > 1  ? ITEMS_A_CORE * units
                              : 1;
    launch->first_ticket = state->tickets;
    launch->jobs_per_ticket = info->is_gpu ? 1 : count / (TICKETS_A_CORE * units) + 1;
    state->tickets += (count - 1) / launch->jobs_per_ticket + 1 + items;
    return items;
}

/* A kernel keeps its arguments, so it is given the buffers only when they differ from those of its last
 * launch. */
static cl_int arguments_set(workspace *layer, kernel_name kernel, const launch_record *launch)
{
    device *compute = layer->state->compute;
    kernel_binding *bound = &compute->bindings[kernel],
                   wanted = {layer->state->shared->binding, layer->binding};
    cl_uint first = bound->shared != wanted.shared ? 0
                    : bound->layer != wanted.layer ? FIRST_LAYER_BUFFER
                                                   : BUFFER_COUNT;
    /* Some drivers compile a kernel at its first launch. */
    if (!bound->shared && compute->compile_start == 0)
        compute->compile_start = clock_seconds();
    cl_int code = clSetKernelArg(compute->kernels[kernel], BUFFER_COUNT, sizeof *launch, launch);
    for (cl_uint i = first; i < BUFFER_COUNT && code == CL_SUCCESS; i++)
        code = clSetKernelArg(compute->kernels[kernel], i, sizeof(cl_mem),
                              (const void *)&owner_of(layer, i)->buffers[i]);
    *bound = wanted;
    return code;
}

static size_t gpu_group_size(const kernel_info *kernel, bool is_small)
{
    if (kernel->grouping == IN_CREWS)
        return GPU_CREW_SIZE;
    if (kernel->grouping == MAY_THIN && is_small)
        return GPU_TEAM_SIZE;
    return kernel->width == POOLED ? POOL_LANES : LANES;
}

static cl_int kernel_enqueue(workspace *layer, kernel_name kernel, launch_record launch)
{
    workspace_state *state = layer->state;
    device *compute = state->compute;
    if (++compute->launches >= compute->first_failing_launch &&
        compute->launches <= compute->last_failing_launch)
        return CL_OUT_OF_RESOURCES;
    size_t group = compute->info.is_gpu ? gpu_group_size(&KERNELS[kernel], launch.is_small) : 1;
    size_t items = items_plan(state, kernel, &launch);
    cl_event event = NULL;
    cl_int code = arguments_set(layer, kernel, &launch);
    if (code == CL_SUCCESS)
        code = clEnqueueNDRangeKernel(compute->queue, compute->kernels[kernel], 1, NULL, &items, &group, 0,
                                      NULL, &event);
    if (code == CL_SUCCESS)
        ARRAY_PUSH(state->launches, (timed_launch){kernel, event});
    return code;
}

void workspace_launch(workspace *layer, kernel_name kernel, launch_record launch)
{
    workspace_state *state = layer->state;
    if (!(KERNELS[kernel].width == POOLED ? launch.path_count : launch.job_count) || has_failed(state))
        return;
    uv_mutex_lock(&state->compute->lock);
    cl_int code = kernel_enqueue(layer, kernel, launch);
    uv_mutex_unlock(&state->compute->lock);
    succeeded(state, code, "start a kernel");
}

void workspace_count_rays(workspace *space, kernel_name kernel, uint64_t rays)
{
    space->state->profile->kernels[kernel].rays += rays;
}
