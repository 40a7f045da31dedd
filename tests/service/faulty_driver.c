/* Preloaded into lumeld, it disguises PoCL's devices and gives them faults.
 *
 * $LUMEL_DEVICES has a letter for each device: `c` leaves it a processor, `i` makes it an integrated GPU with
 * many compute units, and `d` a discrete GPU with few. A capital letter marks one that cannot build the
 * kernels. While the file that $LUMEL_CRASH names exists, any launch of a kernel aborts the process.
 *
 * With $LUMEL_COMPILES, the driver is another than PoCL, whose binaries are the source itself. It adds a
 * letter to that file for each program that it makes from source, and then stalls for as long as the file
 * $LUMEL_STALL exists. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT */
#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

enum {
    MOST_DEVICES = 8,
    INTEGRATED_UNITS = 96,
    DISCRETE_UNITS = 20,
    STALL_MICROSECONDS = 10000,
};

static char device_letter(cl_device_id device)
{
    const char *letters = getenv("LUMEL_DEVICES");
    cl_platform_id platform = NULL;
    cl_device_id all[MOST_DEVICES] = {0};
    REAL(clGetDeviceInfo)(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), (void *)&platform, NULL);
    REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, all, NULL);
    for (int i = 0; letters && letters[i] && i < MOST_DEVICES; i++)
        if (all[i] == device)
            return letters[i];
    return 'c';
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    cl_int code =
        REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value, param_value_size_ret);
    int kind = tolower(device_letter(device));
    if (code != CL_SUCCESS || !param_value || kind == 'c')
        return code;
    if (param_name == CL_DEVICE_TYPE)
        *(cl_device_type *)param_value = CL_DEVICE_TYPE_GPU;
    if (param_name == CL_DEVICE_HOST_UNIFIED_MEMORY)
        *(cl_bool *)param_value = kind == 'i';
    if (param_name == CL_DEVICE_MAX_COMPUTE_UNITS)
        *(cl_uint *)param_value = kind == 'i' ? INTEGRATED_UNITS : DISCRETE_UNITS;
    if (param_name == CL_DEVICE_NAME)
        snprintf(param_value, param_value_size, kind == 'i' ? "integrated" : "discrete");
    return code;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void(CL_CALLBACK *pfn_notify)(cl_program, void *), void *user_data)
{
    if (isupper(device_letter(device_list[0])))
        return CL_BUILD_PROGRAM_FAILURE;
    return REAL(clBuildProgram)(program, num_devices, device_list, options, pfn_notify, user_data);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    const char *sign = getenv("LUMEL_CRASH");
    if (sign && access(sign, F_OK) == 0)
        abort();
    return REAL(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset, global_work_size,
                                        local_work_size, num_events_in_wait_list, event_wait_list, event);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info param_name, size_t param_value_size,
                         void *param_value, size_t *param_value_size_ret)
{
    cl_int code =
        REAL(clGetPlatformInfo)(platform, param_name, param_value_size, param_value, param_value_size_ret);
    if (getenv("LUMEL_COMPILES") && param_name == CL_PLATFORM_NAME && param_value)
        snprintf(param_value, param_value_size, "forgetful");
    return code;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    const char *tally = getenv("LUMEL_COMPILES"), *stall = getenv("LUMEL_STALL");
    FILE *file = tally ? fopen(tally, "a") : NULL;
    if (file) {
        fputc('c', file);
        fclose(file);
    }
    while (stall && access(stall, F_OK) == 0)
        usleep(STALL_MICROSECONDS);
    return REAL(clCreateProgramWithSource)(context, count, strings, lengths, errcode_ret);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices, const cl_device_id *device_list,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *binary_status, cl_int *errcode_ret)
{
    (void)device_list, (void)binary_status;
    return REAL(clCreateProgramWithSource)(context, num_devices, (const char **)binaries, lengths,
                                           errcode_ret);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret)
{
    if (param_name != CL_PROGRAM_BINARY_SIZES && param_name != CL_PROGRAM_BINARIES)
        return REAL(clGetProgramInfo)(program, param_name, param_value_size, param_value,
                                      param_value_size_ret);
    size_t size = 0;
    REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
    char *source = malloc(size);
    cl_int code = REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, size, source, NULL);
    if (param_name == CL_PROGRAM_BINARY_SIZES)
        *(size_t *)param_value = size - 1;
    else
        memcpy(*(void **)param_value, source, size - 1);
    free(source);
    return code;
}
