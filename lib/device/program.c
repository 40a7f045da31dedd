#include "device/program.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "device/program_cache.h"

#include <string.h>

#define BUILD_OPTIONS "-cl-std=CL1.2 -cl-mad-enable -cl-denorms-are-zero -w"
/* NVIDIA's driver takes over a minute, on one core for each program. So the kernels are dealt out to this
 * many programs there. */
#define NVIDIA_PARTS 12

extern const char kernel_source[];

/* One program, which has every `count`-th kernel. */
typedef struct program_part {
    device *compute;
    int index, count;
    char *options;
    cl_program program;
    error failure;
} program_part;

static void kernels_release(device *compute, int first, int stride)
{
    for (int i = first; i < KERNEL_COUNT; i += stride) {
        if (compute->kernels[i])
            clReleaseKernel(compute->kernels[i]);
        compute->kernels[i] = NULL;
    }
}

void program_release(device *compute)
{
    kernels_release(compute, 0, 1);
}

/* Builds the program, which has just been created with the outcome `code`, and takes its kernels. */
static cl_int part_finish(const program_part *part, cl_int code)
{
    device *compute = part->compute;
    if (code == CL_SUCCESS)
        code = clBuildProgram(part->program, 1, &compute->id, part->options, NULL, NULL);
    for (int i = part->index; i < KERNEL_COUNT && code == CL_SUCCESS; i += part->count)
        compute->kernels[i] = clCreateKernel(part->program, kernel_describe(i)->name, &code);
    return code;
}

/* False if there is no binary, or the driver will not have it. */
static bool part_load(program_part *part, const byte_array *binary)
{
    if (!binary->count)
        return false;
    cl_int code = CL_SUCCESS;
    const unsigned char *bytes = binary->items;
    part->program = clCreateProgramWithBinary(part->compute->context, 1, &part->compute->id, &binary->count,
                                              &bytes, NULL, &code);
    if (part_finish(part, code) == CL_SUCCESS)
        return true;
    kernels_release(part->compute, part->index, part->count);
    if (part->program)
        clReleaseProgram(part->program);
    return false;
}

static void part_report_log(program_part *part)
{
    const device *compute = part->compute;
    size_t size = 0;
    clGetProgramBuildInfo(part->program, compute->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = NEW(char, size + 1);
    clGetProgramBuildInfo(part->program, compute->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    error_format(&part->failure, STATUS_DEVICE, "%s cannot build the kernels: %s", compute->info.name, log);
    free(log);
}

static bool part_compile(program_part *part)
{
    const char *source = kernel_source;
    cl_int code = CL_SUCCESS;
    part->program = clCreateProgramWithSource(part->compute->context, 1, &source, NULL, &code);
    code = part_finish(part, code);
    if (code == CL_BUILD_PROGRAM_FAILURE)
        part_report_log(part);
    else if (code != CL_SUCCESS)
        opencl_failure(part->compute, code, "load the kernels", &part->failure);
    return code == CL_SUCCESS;
}

static bool is_nvidia(const device *compute)
{
    return compute->info.is_gpu && strstr(compute->info.platform, "NVIDIA");
}

/* Left to itself, NVIDIA's compiler gives the path tracer so many registers that too few threads fit. */
static const char *device_options(const device *compute)
{
    return !compute->info.is_gpu ? "-DON_CPU" : is_nvidia(compute) ? "-cl-nv-maxrregcount=128" : "";
}

/* The kernels keep their program alive. */
static void part_build(void *parts, size_t index)
{
    program_part *part = (program_part *)parts + index;
    part->options = text_format(BUILD_OPTIONS " %s -DPROGRAM_PART=%d -DPROGRAM_PARTS=%d",
                                device_options(part->compute), part->index, part->count);
    program_cache cache = program_cache_open(part->compute, kernel_source, part->options);
    if (!part_load(part, &cache.binary) && part_compile(part))
        program_cache_store(&cache, part->program);
    program_cache_close(&cache);
    if (part->program)
        clReleaseProgram(part->program);
    free(part->options);
}

status program_build(device *compute, error *err)
{
    int count = is_nvidia(compute) ? NVIDIA_PARTS : 1;
    program_part *parts = NEW(program_part, count);
    for (int i = 0; i < count; i++)
        parts[i] = (program_part){.compute = compute, .index = i, .count = count};
    compute->compile_start = clock_seconds();
    parallel_run((size_t)count, part_build, parts);
    compute->compile_start = 0;
    status outcome = STATUS_OK;
    for (int i = 0; i < count && outcome == STATUS_OK; i++)
        if ((outcome = parts[i].failure.code) != STATUS_OK)
            *err = parts[i].failure;
    free(parts);
    if (outcome != STATUS_OK)
        program_release(compute);
    return outcome;
}
