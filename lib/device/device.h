/* An OpenCL device with Lumel's kernels built for it. Only this module calls OpenCL. Different workspaces may
 * be used on different threads at once. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "device/host_memory.h"

#include <stdbool.h>

/* The unit of memory in messages. */
#define MEBIBYTE 1048576.0

typedef struct device device;

typedef struct device_info {
    uint32_t index; /* over all platforms, for --device N */
    char name[128];
    char platform[128];
    bool is_gpu;
    bool shares_host_memory; /* True for a processor or an integrated GPU. */
    uint32_t compute_units;
    uint64_t memory; /* bytes */
} device_info;

typedef ARRAY(device_info) device_info_array;

/* Every device of every platform; none is not an error. The caller frees the array. */
device_info_array device_list(void);

/* `choice` is "auto", "cpu", "gpu" or an index. Of the devices that it allows, a discrete GPU is preferred to
 * an integrated one, and that to a processor. With none, the message says what to install. The call is quick,
 * because the device is started and the kernels are built at their first use. */
status device_open(const char *choice, device **opened, error *err);
/* Starts it now. If it will not start, the next one that the choice allows takes its place. */
status device_start(device *compute, error *err);
void device_close(device *compute);

/* Constant once the kernels are built, as they are for any workspace. Any thread may read it then. */
const device_info *device_describe(const device *compute);
/* The same as a copy, which any thread may take at any time. */
device_info device_in_use(const device *compute);
/* Why each better device was not used. Call it after device_prepare(). */
const text_array *device_passed_over(const device *compute);

/* Builds the kernels now, so that the first bake need not wait for them. If the device cannot build them, the
 * next one that the choice allows takes its place. */
status device_prepare(device *compute, error *err);
/* Whether the driver has been at the kernels for longer than its cache would take. Any thread may ask. */
bool device_is_compiling(const device *compute);
/* Starts afresh after a fault, which some drivers never forgive. No workspace may exist. */
status device_reconnect(device *compute, error *err);

/* Called when a workspace would pass the limit by `missing` bytes, on its thread. It may destroy others. */
typedef void memory_relief(void *context, uint64_t missing);
/* Call it before any workspace exists. */
void device_on_shortage(device *compute, memory_relief *relieve, void *context);
/* For all workspaces together; at first the device's whole memory. It may be less than they hold already. */
void device_limit_memory(device *compute, uint64_t bytes);
uint64_t device_memory_in_use(const device *compute);
/* Measures the host's memory, and counts in full the buffers of a device that shares it. */
host_memory device_host_memory(const device *compute);
