#include "device/opencl.h"

#include <stdio.h>
#include <string.h>

#define MOST_PLATFORMS 16
#define MOST_DEVICES 64
#define BUILD_OPTIONS "-cl-std=CL1.2 -cl-mad-enable -cl-denorms-are-zero -w"
#define INSTALL_ADVICE                                                                                       \
    "install your GPU's OpenCL driver, or PoCL to bake on the CPU (Debian and Ubuntu: apt install "          \
    "pocl-opencl-icd)"

extern const char kernel_source[];

#define AS_TEXT(NAME, name, width) #name,
static const char *const KERNEL_NAMES[] = {KERNEL_CATALOGUE(AS_TEXT)};

status opencl_failure(const device *compute, cl_int code, const char *action, error *err)
{
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
        return error_set(err, STATUS_LIMIT, "%s is out of memory; lower the density, or close other scenes",
                         compute->info.name);
    return error_set(err, STATUS_DEVICE, "%s failed to %s (OpenCL error %d)", compute->info.name, action,
                     code);
}

static uint32_t ids_list(cl_device_id ids[MOST_DEVICES])
{
    /* PoCL would otherwise compile each kernel twice, the second time in the middle of some later edit. */
    uv_os_setenv("POCL_WORK_GROUP_SPECIALIZATION", "0");
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0, count = 0;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (cl_uint i = 0; i < MIN(platform_count, MOST_PLATFORMS) && count < MOST_DEVICES; i++) {
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES - count, ids + count, &found) ==
            CL_SUCCESS)
            count = MIN(count + found, MOST_DEVICES);
    }
    return count;
}

/* A simulator claims to be of every type. It is a processor unless a GPU is wanted. */
static device_info info_read(cl_device_id id, uint32_t index, bool wants_gpu)
{
    device_info info = {.index = index};
    char text[1024] = "";
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof text, text, NULL);
    snprintf(info.name, sizeof info.name, "%.127s", text);
    cl_platform_id platform = NULL;
    clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), (void *)&platform, NULL);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof text, text, NULL);
    snprintf(info.platform, sizeof info.platform, "%.127s", text);

    cl_device_type type = 0;
    clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    info.is_gpu = (type & CL_DEVICE_TYPE_GPU) && (wants_gpu || !(type & CL_DEVICE_TYPE_CPU));
    clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof info.compute_units, &info.compute_units, NULL);
    clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof info.memory, &info.memory, NULL);
    uint64_t allowed = uv_get_constrained_memory();
    if (!info.is_gpu && allowed)
        info.memory = MIN(info.memory, allowed / 4 * 3);
    return info;
}

device_info_array device_list(void)
{
    cl_device_id ids[MOST_DEVICES];
    device_info_array infos = {0};
    for (uint32_t count = ids_list(ids), i = 0; i < count; i++)
        ARRAY_PUSH(infos, info_read(ids[i], i, false));
    return infos;
}

/* 0 if the device is not what was asked for. Among GPUs, the one with most compute units is taken. */
static uint64_t choice_score(const char *choice, const device_info *info)
{
    char number[16];
    snprintf(number, sizeof number, "%u", info->index);
    bool fits = strcmp(choice, "auto") == 0 || strcmp(choice, info->is_gpu ? "gpu" : "cpu") == 0 ||
                strcmp(choice, number) == 0;
    return !fits ? 0 : info->is_gpu ? 2 + (uint64_t)info->compute_units : 1;
}

static status device_choose(const char *choice, device *compute, error *err)
{
    bool is_index = *choice && !choice[strspn(choice, "0123456789")];
    if (!is_index && strcmp(choice, "auto") != 0 && strcmp(choice, "cpu") != 0 && strcmp(choice, "gpu") != 0)
        return error_set(err, STATUS_INVALID, "the device is '%s'; use auto, cpu, gpu or a number", choice);

    cl_device_id ids[MOST_DEVICES];
    uint32_t count = ids_list(ids);
    uint64_t best = 0;
    for (uint32_t i = 0; i < count; i++) {
        device_info info = info_read(ids[i], i, strcmp(choice, "gpu") == 0);
        if (choice_score(choice, &info) > best)
            best = choice_score(choice, &info), compute->id = ids[i], compute->info = info;
    }
    if (!count)
        return error_set(err, STATUS_DEVICE, "there is no OpenCL device; " INSTALL_ADVICE);
    if (!best)
        return error_set(err, STATUS_DEVICE,
                         "no OpenCL device matches '%s'; pick one from `lumel devices`, or " INSTALL_ADVICE,
                         choice);
    return STATUS_OK;
}

static status device_connect(device *compute, error *err)
{
    cl_int code = CL_SUCCESS;
    compute->context = clCreateContext(NULL, 1, &compute->id, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        compute->queue = clCreateCommandQueue(compute->context, compute->id, 0, &code);
    if (code == CL_SUCCESS)
        code = clGetDeviceInfo(compute->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof compute->largest_buffer,
                               &compute->largest_buffer, NULL);
    return code == CL_SUCCESS ? STATUS_OK : opencl_failure(compute, code, "start", err);
}

/* For tests, LUMEL_FAIL_LAUNCH=N makes the Nth launch fail, and N-M all from the Nth to the Mth. */
static void device_plan_faults(device *compute)
{
    char text[64];
    size_t size = sizeof text;
    if (uv_os_getenv("LUMEL_FAIL_LAUNCH", text, &size) != 0)
        return;
    char *rest = NULL;
    compute->first_failing_launch = strtoull(text, &rest, 10);
    compute->last_failing_launch =
        *rest == '-' ? strtoull(rest + 1, NULL, 10) : compute->first_failing_launch;
}

status device_open(const char *choice, device **opened, error *err)
{
    device *compute = NEW(device, 1);
    if (uv_mutex_init(&compute->lock))
        memory_exhausted();
    device_plan_faults(compute);
    status outcome = device_choose(choice, compute, err);
    compute->memory_limit = compute->info.memory;
    if (outcome == STATUS_OK)
        outcome = device_connect(compute, err);
    if (outcome == STATUS_OK)
        *opened = compute;
    else
        device_close(compute);
    return outcome;
}

static void program_release(device *compute)
{
    for (int i = 0; i < KERNEL_COUNT; i++) {
        if (compute->kernels[i])
            clReleaseKernel(compute->kernels[i]);
        compute->kernels[i] = NULL;
    }
    if (compute->program)
        clReleaseProgram(compute->program);
    compute->program = NULL;
}

static void device_disconnect(device *compute)
{
    program_release(compute);
    if (compute->queue)
        clReleaseCommandQueue(compute->queue);
    if (compute->context)
        clReleaseContext(compute->context);
    compute->queue = NULL;
    compute->context = NULL;
}

void device_close(device *compute)
{
    if (!compute)
        return;
    device_disconnect(compute);
    uv_mutex_destroy(&compute->lock);
    free(compute);
}

status device_reconnect(device *compute, error *err)
{
    device_disconnect(compute);
    return device_connect(compute, err);
}

void device_on_shortage(device *compute, memory_relief *relieve, void *context)
{
    compute->relieve = relieve;
    compute->relief_context = context;
}

void device_limit_memory(device *compute, uint64_t bytes)
{
    compute->memory_limit = bytes;
}

uint64_t device_memory_in_use(const device *compute)
{
    return compute->memory_in_use;
}

const device_info *device_describe(const device *compute)
{
    return &compute->info;
}

static status build_failure(const device *compute, error *err)
{
    size_t size = 0;
    clGetProgramBuildInfo(compute->program, compute->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = NEW(char, size + 1);
    clGetProgramBuildInfo(compute->program, compute->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    error_format(err, STATUS_DEVICE, "%s cannot build the kernels: %s", compute->info.name, log);
    free(log);
    return STATUS_DEVICE;
}

static status program_build(device *compute, error *err)
{
    const char *source = kernel_source;
    cl_int code = CL_SUCCESS;
    compute->program = clCreateProgramWithSource(compute->context, 1, &source, NULL, &code);
    if (code == CL_SUCCESS)
        code = clBuildProgram(compute->program, 1, &compute->id,
                              compute->info.is_gpu ? BUILD_OPTIONS : BUILD_OPTIONS " -DON_CPU", NULL, NULL);
    for (int i = 0; i < KERNEL_COUNT && code == CL_SUCCESS; i++)
        compute->kernels[i] = clCreateKernel(compute->program, KERNEL_NAMES[i], &code);
    if (code == CL_SUCCESS)
        return STATUS_OK;
    status outcome = code == CL_BUILD_PROGRAM_FAILURE
                         ? build_failure(compute, err)
                         : opencl_failure(compute, code, "load the kernels", err);
    program_release(compute);
    return outcome;
}

status device_prepare(device *compute, error *err)
{
    uv_mutex_lock(&compute->lock);
    status outcome = compute->program ? STATUS_OK : program_build(compute, err);
    uv_mutex_unlock(&compute->lock);
    return outcome;
}
