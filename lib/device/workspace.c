#include "device/opencl.h"

/* A write of more bytes waits for the device instead of keeping a copy. */
#define LARGEST_COPIED_WRITE (1 << 20)

/* On a processor. A driver may hand one thread several work-items, so there are more than it has cores. */
#define ITEMS_A_CORE 3
#define TICKETS_A_CORE 64

#define AS_SIZE(NAME, name, type) sizeof(type),
#define AS_WIDTH(NAME, name, width) width,
static const size_t ITEM_SIZES[] = {BUFFER_CATALOGUE(AS_SIZE)};
static const uint32_t KERNEL_WIDTHS[] = {KERNEL_CATALOGUE(AS_WIDTH)};

struct bank {
    cl_mem buffers[BUFFER_COUNT];
    size_t sizes[BUFFER_COUNT]; /* bytes */
};

struct workspace {
    device *compute;
    error failure;
    bank common, *own;
    uint64_t size, binding;
    word tickets; /* that have been drawn */
    bool may_overdraw;
    ARRAY(void *) copies; /* of writes that the device may not have read yet */
};

static bank *bank_of(workspace *space, buffer_name buffer)
{
    return buffer < BUFFER_FRAME ? &space->common : space->own;
}

static bool has_failed(const workspace *space)
{
    return space->failure.code != STATUS_OK;
}

static bool succeeded(workspace *space, cl_int code, const char *action)
{
    if (code != CL_SUCCESS && !has_failed(space))
        opencl_failure(space->compute, code, action, &space->failure);
    return code == CL_SUCCESS;
}

static void copies_free(workspace *space)
{
    while (space->copies.count)
        free(space->copies.items[--space->copies.count]);
}

workspace *workspace_create(device *compute)
{
    workspace *space = NEW(workspace, 1);
    space->compute = compute;
    device_prepare(compute, &space->failure);
    for (int buffer = 0; buffer < BUFFER_FRAME; buffer++)
        workspace_reserve(space, buffer, 1);
    workspace_zero(space, BUFFER_TICKETS, 0, 1);
    return space;
}

static void bank_release(workspace *space, const bank *buffers)
{
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        if (buffers->buffers[buffer])
            clReleaseMemObject(buffers->buffers[buffer]);
        space->size -= buffers->sizes[buffer];
        space->compute->memory_in_use -= buffers->sizes[buffer];
    }
}

bank *workspace_add_bank(workspace *space)
{
    workspace_use_bank(space, NEW(bank, 1));
    for (int buffer = BUFFER_FRAME; buffer < BUFFER_COUNT; buffer++)
        workspace_reserve(space, buffer, 1);
    return space->own;
}

void workspace_use_bank(workspace *space, bank *own)
{
    if (own != space->own)
        space->binding = ++space->compute->last_binding;
    space->own = own;
}

void workspace_drop_bank(workspace *space, bank *own)
{
    bank_release(space, own);
    if (space->own == own)
        space->own = NULL;
    free(own);
}

void workspace_destroy(workspace *space)
{
    if (!space)
        return;
    clFinish(space->compute->queue);
    copies_free(space);
    free((void *)space->copies.items);
    bank_release(space, &space->common);
    free(space);
}

status workspace_check(const workspace *space, error *err)
{
    if (has_failed(space))
        *err = space->failure;
    return space->failure.code;
}

uint64_t workspace_size(const workspace *space)
{
    return space->size;
}

uint64_t workspace_room(const workspace *space, uint64_t wanted)
{
    const device *compute = space->compute;
    if (space->may_overdraw)
        return MAX(wanted, space->size);
    uint64_t limit = compute->memory_limit, others = compute->memory_in_use - space->size;
    if (others + wanted > limit && compute->relieve) {
        compute->relieve(compute->relief_context, others + wanted - limit);
        others = compute->memory_in_use - space->size;
    }
    return limit - MIN(others, limit);
}

void workspace_allow_overdraft(workspace *space, bool allowed)
{
    space->may_overdraw = allowed;
}

void workspace_reserve(workspace *space, buffer_name buffer, size_t count)
{
    device *compute = space->compute;
    size_t before = bank_of(space, buffer)->sizes[buffer], needed = count * ITEM_SIZES[buffer];
    if (needed <= before || has_failed(space))
        return;
    uint64_t rest = space->size - before, room = workspace_room(space, rest + needed);
    uint64_t most = MIN(compute->largest_buffer, room - MIN(rest, room));
    if (needed > most) {
        error_format(
            &space->failure, STATUS_LIMIT,
            "the scene needs a buffer of %.4g MiB and %s has memory for %.4g; lower the density, or close "
            "other scenes",
            (double)needed / MEBIBYTE, compute->info.name, (double)most / MEBIBYTE);
        return;
    }

    size_t size = MAX(needed, before + MIN(before / 4, (most - before) / 8));
    cl_int code = CL_SUCCESS;
    cl_mem grown = opencl_create_buffer(compute, size, &code);
    if (!succeeded(space, code, "make a buffer"))
        return;
    if (before) {
        succeeded(space,
                  clEnqueueCopyBuffer(compute->queue, bank_of(space, buffer)->buffers[buffer], grown, 0, 0,
                                      before, 0, NULL, NULL),
                  "grow a buffer");
        clReleaseMemObject(bank_of(space, buffer)->buffers[buffer]);
    }
    bank_of(space, buffer)->buffers[buffer] = grown;
    bank_of(space, buffer)->sizes[buffer] = size;
    space->size += size - before;
    compute->memory_in_use += size - before;
    space->binding = ++compute->last_binding;
}

void workspace_write(workspace *space, buffer_name buffer, size_t first, size_t count, const void *items)
{
    workspace_reserve(space, buffer, first + count);
    size_t size = count * ITEM_SIZES[buffer];
    if (!size || has_failed(space))
        return;
    bool waits = size > LARGEST_COPIED_WRITE;
    if (!waits) {
        void *copy = memory_copy(items, size);
        ARRAY_PUSH(space->copies, copy);
        items = copy;
    }
    succeeded(space,
              clEnqueueWriteBuffer(space->compute->queue, bank_of(space, buffer)->buffers[buffer], waits,
                                   first * ITEM_SIZES[buffer], size, items, 0, NULL, NULL),
              "take the scene");
}

void workspace_zero(workspace *space, buffer_name buffer, size_t first, size_t count)
{
    void *zeros = memory_zeroed(count, ITEM_SIZES[buffer]);
    workspace_write(space, buffer, first, count, zeros);
    free(zeros);
}

void workspace_read(workspace *space, buffer_name buffer, size_t first, size_t count, void *items)
{
    size_t size = count * ITEM_SIZES[buffer];
    if (!size)
        return;
    if (!has_failed(space) &&
        succeeded(space,
                  clEnqueueReadBuffer(space->compute->queue, bank_of(space, buffer)->buffers[buffer], CL_TRUE,
                                      first * ITEM_SIZES[buffer], size, items, 0, NULL, NULL),
                  "bake"))
        copies_free(space);
}

/* Yields the work-items of a launch, as KERNEL_WHERE expects them. Each draws one ticket too many. */
static size_t items_plan(workspace *space, kernel_name kernel, launch_record *launch)
{
    const device_info *info = &space->compute->info;
    if (info->is_gpu)
        return ((size_t)launch->job_count * KERNEL_WIDTHS[kernel] + LANES - 1) / LANES * LANES;
    word cores = MAX(info->compute_units, 1), items = launch->job_count > 1 ? ITEMS_A_CORE * cores : 1;
    launch->first_ticket = space->tickets;
    launch->jobs_a_ticket = launch->job_count / (TICKETS_A_CORE * cores) + 1;
    space->tickets += (launch->job_count - 1) / launch->jobs_a_ticket + 1 + items;
    return items;
}

static cl_int kernel_enqueue(workspace *space, kernel_name kernel, launch_record launch)
{
    device *compute = space->compute;
    if (++compute->launches >= compute->first_failing_launch &&
        compute->launches <= compute->last_failing_launch)
        return CL_OUT_OF_RESOURCES;
    size_t group = compute->info.is_gpu ? LANES : 1, items = items_plan(space, kernel, &launch);
    cl_int code = clSetKernelArg(compute->kernels[kernel], BUFFER_COUNT, sizeof launch, &launch);
    for (cl_uint i = 0; i < BUFFER_COUNT && code == CL_SUCCESS && compute->bindings[kernel] != space->binding;
         i++)
        code = clSetKernelArg(compute->kernels[kernel], i, sizeof(cl_mem),
                              (const void *)&bank_of(space, i)->buffers[i]);
    compute->bindings[kernel] = space->binding;

    if (code == CL_SUCCESS)
        code = clEnqueueNDRangeKernel(compute->queue, compute->kernels[kernel], 1, NULL, &items, &group, 0,
                                      NULL, NULL);
    return code;
}

void workspace_launch(workspace *space, kernel_name kernel, launch_record launch)
{
    if (!launch.job_count || has_failed(space))
        return;
    uv_mutex_lock(&space->compute->lock);
    cl_int code = kernel_enqueue(space, kernel, launch);
    uv_mutex_unlock(&space->compute->lock);
    succeeded(space, code, "start a kernel");
}

uint32_t kernel_width(kernel_name kernel)
{
    return KERNEL_WIDTHS[kernel];
}
