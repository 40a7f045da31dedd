#include "device/opencl.h"

#include "base/clock.h"
#include "device/program_cache.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_PLATFORMS 16
#define MOST_DEVICES 64
/* The host's reserve of memory covers buffers up to this size. */
#define SMALL_BUFFER_BYTES (1 << 20)
/* A driver that has the kernels in its cache is done with them sooner than this. */
#define CACHED_BUILD_SECONDS 1.0
#define BUILD_OPTIONS "-cl-std=CL1.2 -cl-mad-enable -cl-denorms-are-zero -w"
#define INSTALL_ADVICE                                                                                       \
    "install your GPU's OpenCL driver, or PoCL to bake on the CPU (Debian and Ubuntu: apt install "          \
    "pocl-opencl-icd)"

extern const char kernel_source[];

status opencl_failure(const device *compute, cl_int code, const char *action, error *err)
{
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
        return error_set(err, STATUS_LIMIT, "%s is out of memory; lower the density, or close other scenes",
                         compute->info.name);
    return error_set(err, STATUS_DEVICE, "%s failed to %s (OpenCL error %d)", compute->info.name, action,
                     code);
}

typedef struct device_candidate {
    cl_device_id id;
    device_info info;
} device_candidate;

/* PoCL pins its nth thread to the machine's nth core, which is right only if it has them all. */
static bool pocl_has_all_cores(void)
{
    return (long)uv_available_parallelism() == sysconf(_SC_NPROCESSORS_ONLN) &&
           !getenv("POCL_MAX_PTHREAD_COUNT") && !getenv("POCL_CPU_MAX_CU_COUNT");
}

/* PoCL reads its settings from the environment, when its devices are first asked for. */
static void pocl_configure(cl_platform_id platform)
{
    char version[1024] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version, version, NULL);
    /* It would otherwise compile each kernel twice, the second time in the middle of some later edit. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", false);
    /* Linux often wakes two of its threads on one core, and a preview's launches are over before they part.
     */
    if (pocl_has_all_cores())
        setenv("POCL_AFFINITY", "1", false);
    /* With its usual method, version 6 aborts in LLVM: "Instruction Combining did not reach a fixpoint". */
    if (strstr(version, "PoCL 6."))
        setenv("POCL_WORK_GROUP_METHOD", "cbs", false);
}

static uint32_t ids_list(cl_device_id ids[MOST_DEVICES])
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0, count = 0;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (cl_uint i = 0; i < MIN(platform_count, MOST_PLATFORMS) && count < MOST_DEVICES; i++) {
        pocl_configure(platforms[i]);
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
    cl_bool is_unified = CL_FALSE;
    clGetDeviceInfo(id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_unified, &is_unified, NULL);
    info.shares_host_memory = !info.is_gpu || is_unified;
    if (info.shares_host_memory)
        info.memory = MIN(info.memory, host_memory_measure(0).limit);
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

static bool choice_allows(const char *choice, const device_info *info)
{
    char number[16];
    snprintf(number, sizeof number, "%u", info->index);
    return strcmp(choice, "auto") == 0 || strcmp(choice, info->is_gpu ? "gpu" : "cpu") == 0 ||
           strcmp(choice, number) == 0;
}

/* Discrete GPUs come first, then integrated ones, then processors in the drivers' order. Compute units decide
 * only between GPUs of one kind, because an integrated GPU may count more of them than a far faster card. */
static int candidate_compare(const void *first, const void *second)
{
    const device_info *a = &((const device_candidate *)first)->info;
    const device_info *b = &((const device_candidate *)second)->info;
    if (a->is_gpu != b->is_gpu)
        return a->is_gpu ? -1 : 1;
    if (a->shares_host_memory != b->shares_host_memory)
        return a->shares_host_memory ? 1 : -1;
    if (a->is_gpu && a->compute_units != b->compute_units)
        return a->compute_units > b->compute_units ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static status candidates_list(const char *choice, device *compute, error *err)
{
    bool is_index = *choice && !choice[strspn(choice, "0123456789")];
    if (!is_index && strcmp(choice, "auto") != 0 && strcmp(choice, "cpu") != 0 && strcmp(choice, "gpu") != 0)
        return error_set(err, STATUS_INVALID, "the device is '%s'; use auto, cpu, gpu or a number", choice);

    cl_device_id ids[MOST_DEVICES];
    uint32_t count = ids_list(ids);
    for (uint32_t i = 0; i < count; i++) {
        device_info info = info_read(ids[i], i, strcmp(choice, "gpu") == 0);
        if (choice_allows(choice, &info))
            ARRAY_PUSH(compute->candidates, (device_candidate){ids[i], info});
    }
    if (!count)
        return error_set(err, STATUS_DEVICE, "there is no OpenCL device; " INSTALL_ADVICE);
    if (!compute->candidates.count)
        return error_set(err, STATUS_DEVICE,
                         "no OpenCL device matches '%s'; pick one from `lumel devices`, or " INSTALL_ADVICE,
                         choice);
    qsort(compute->candidates.items, compute->candidates.count, sizeof(device_candidate), candidate_compare);
    return STATUS_OK;
}

static status device_connect(device *compute, error *err)
{
    cl_int code = CL_SUCCESS;
    compute->context = clCreateContext(NULL, 1, &compute->id, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        compute->queue =
            clCreateCommandQueue(compute->context, compute->id, CL_QUEUE_PROFILING_ENABLE, &code);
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

static void candidate_choose(device *compute, size_t place)
{
    device_disconnect(compute);
    compute->chosen = place;
    compute->id = compute->candidates.items[place].id;
    compute->info = compute->candidates.items[place].info;
    compute->memory_limit = place ? MIN(compute->memory_limit, compute->info.memory) : compute->info.memory;
}

/* After the failure in `err`, connects to the next candidate that will start. False if there is none. */
static bool device_fall_back(device *compute, error *err)
{
    while (compute->chosen + 1 < compute->candidates.count) {
        ARRAY_PUSH(compute->passed_over, text_copy(err->message));
        candidate_choose(compute, compute->chosen + 1);
        if (device_connect(compute, err) == STATUS_OK)
            return true;
    }
    return false;
}

status device_open(const char *choice, device **opened, error *err)
{
    device *compute = NEW(device, 1);
    if (uv_mutex_init(&compute->lock))
        memory_exhausted();
    device_plan_faults(compute);
    program_cache_direct_drivers();
    status outcome = candidates_list(choice, compute, err);
    if (outcome != STATUS_OK) {
        device_close(compute);
        return outcome;
    }
    candidate_choose(compute, 0);
    *opened = compute;
    return STATUS_OK;
}

status device_start(device *compute, error *err)
{
    if (compute->queue || device_reconnect(compute, err) == STATUS_OK)
        return STATUS_OK;
    return !compute->has_built && device_fall_back(compute, err) ? STATUS_OK : err->code;
}

void device_close(device *compute)
{
    if (!compute)
        return;
    device_disconnect(compute);
    uv_mutex_destroy(&compute->lock);
    ARRAY_FREE(compute->candidates);
    text_array_free(&compute->passed_over);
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

device_info device_in_use(const device *compute)
{
    return compute->candidates.items[compute->chosen].info;
}

const text_array *device_passed_over(const device *compute)
{
    return &compute->passed_over;
}

host_memory device_host_memory(const device *compute)
{
    return host_memory_measure(device_in_use(compute).shares_host_memory ? compute->memory_in_use : 0);
}

cl_mem opencl_create_buffer(const device *compute, size_t size, cl_int *code)
{
    bool is_on_host = compute->info.shares_host_memory;
    if (is_on_host && size > SMALL_BUFFER_BYTES && size > host_memory_room(device_host_memory(compute))) {
        *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    /* Without this flag PoCL allocates at the buffer's first use, and aborts the process if it cannot. */
    cl_mem_flags allocation = compute->info.is_gpu ? 0 : CL_MEM_ALLOC_HOST_PTR;
    return clCreateBuffer(compute->context, CL_MEM_READ_WRITE | allocation, size, NULL, code);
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

/* Builds the program, which has just been created with the outcome `code`, and takes its kernels. */
static cl_int program_finish(device *compute, const char *options, cl_int code)
{
    if (code == CL_SUCCESS)
        code = clBuildProgram(compute->program, 1, &compute->id, options, NULL, NULL);
    for (int i = 0; i < KERNEL_COUNT && code == CL_SUCCESS; i++)
        compute->kernels[i] = clCreateKernel(compute->program, kernel_describe(i)->name, &code);
    return code;
}

/* False if there is no binary, or the driver will not have it. */
static bool program_load(device *compute, const byte_array *binary, const char *options)
{
    if (!binary->count)
        return false;
    cl_int code = CL_SUCCESS;
    const unsigned char *bytes = binary->items;
    compute->program =
        clCreateProgramWithBinary(compute->context, 1, &compute->id, &binary->count, &bytes, NULL, &code);
    if (program_finish(compute, options, code) == CL_SUCCESS)
        return true;
    program_release(compute);
    return false;
}

static status program_compile(device *compute, const char *options, error *err)
{
    const char *source = kernel_source;
    cl_int code = CL_SUCCESS;
    compute->program = clCreateProgramWithSource(compute->context, 1, &source, NULL, &code);
    code = program_finish(compute, options, code);
    if (code == CL_SUCCESS)
        return STATUS_OK;
    status outcome = code == CL_BUILD_PROGRAM_FAILURE
                         ? build_failure(compute, err)
                         : opencl_failure(compute, code, "load the kernels", err);
    program_release(compute);
    return outcome;
}

/* Left to itself, NVIDIA's compiler gives the path tracer so many registers that too few threads fit. */
static const char *build_options(const device *compute)
{
    return !compute->info.is_gpu                      ? BUILD_OPTIONS " -DON_CPU"
           : strstr(compute->info.platform, "NVIDIA") ? BUILD_OPTIONS " -cl-nv-maxrregcount=128"
                                                      : BUILD_OPTIONS;
}

static status program_build(device *compute, error *err)
{
    const char *options = build_options(compute);
    compute->compile_start = clock_seconds();
    program_cache cache = program_cache_open(compute, kernel_source, options);
    bool is_loaded = program_load(compute, &cache.binary, options);
    status outcome = is_loaded ? STATUS_OK : program_compile(compute, options, err);
    if (outcome == STATUS_OK && !is_loaded)
        program_cache_store(&cache, compute->program);
    program_cache_close(&cache);
    compute->compile_start = 0;
    return outcome;
}

bool device_is_compiling(const device *compute)
{
    double start = compute->compile_start;
    return start > 0 && clock_seconds() - start > CACHED_BUILD_SECONDS;
}

status device_prepare(device *compute, error *err)
{
    uv_mutex_lock(&compute->lock);
    status outcome = device_start(compute, err);
    if (outcome == STATUS_OK && !compute->program)
        outcome = program_build(compute, err);
    /* A device that has worked is never given up, since scenes may hold its samples. */
    while (outcome != STATUS_OK && !compute->has_built && device_fall_back(compute, err))
        outcome = program_build(compute, err);
    compute->has_built |= outcome == STATUS_OK;
    uv_mutex_unlock(&compute->lock);
    return outcome;
}
