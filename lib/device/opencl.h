/* The inside of a device, for the files of this module alone. */
#pragma once

#include "device/device.h"
#include "device/workspace.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <uv.h>

/* Which buffers a kernel was last given, by the numbers of a scene's workspace and of a layer's. */
typedef struct kernel_binding {
    uint64_t shared, layer;
} kernel_binding;

struct device {
    device_info info;
    uint64_t largest_buffer;                      /* bytes */
    _Atomic uint64_t memory_limit, memory_in_use; /* by all workspaces */
    memory_relief *relieve;                       /* or NULL */
    void *relief_context;
    ARRAY(struct device_candidate)
    candidates;            /* The devices that the user's choice allows, the best first. */
    _Atomic size_t chosen; /* The candidate that `info` and `id` are copied from. */
    text_array passed_over;
    bool has_built;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    _Atomic uint64_t last_binding;
    /* When the driver was given the program, or a kernel that it has not run yet; 0 once it is done with
     * that. */
    _Atomic double compile_start;

    uv_mutex_t lock;    /* over the rest: a kernel has one set of arguments for all threads */
    cl_program program; /* NULL until it is built */
    cl_kernel kernels[KERNEL_COUNT];
    kernel_binding bindings[KERNEL_COUNT];
    uint64_t launches, first_failing_launch, last_failing_launch; /* from 1 */
};

/* As clCreateBuffer(), but a buffer that would exhaust the host's memory fails here instead of later. */
cl_mem opencl_create_buffer(const device *compute, size_t size, cl_int *code);
status opencl_failure(const device *compute, cl_int code, const char *action, error *err);
