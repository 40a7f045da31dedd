/* An OpenCL device with Lumel's kernels built for it. Only this module calls OpenCL. Different workspaces may
 * be used on different threads at once. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>

/* The unit of memory in messages. */
#define MEBIBYTE 1048576.0

typedef struct device device;

typedef struct device_info {
    uint32_t index; /* over all platforms, for --device N */
    char name[128];
    char platform[128];
    bool is_gpu;
    uint32_t compute_units;
    uint64_t memory; /* bytes */
} device_info;

typedef ARRAY(device_info) device_info_array;

/* Every device of every platform; none is not an error. The caller frees the array. */
device_info_array device_list(void);

/* `choice` is "auto" (a GPU if there is one), "cpu", "gpu" or an index. With no such device, the message says
 * what to install. Quick: the kernels are built at their first use. */
status device_open(const char *choice, device **opened, error *err);
void device_close(device *compute);

/* Constant while the device is open, so any thread may read it. */
const device_info *device_describe(const device *compute);

/* Builds the kernels now, so that the first bake need not wait for them. */
status device_prepare(device *compute, error *err);
/* Starts afresh after a fault, which some drivers never forgive. No workspace may exist. */
status device_reconnect(device *compute, error *err);

/* Called when a workspace would pass the limit by `missing` bytes, on its thread. It may destroy others. */
typedef void memory_relief(void *context, uint64_t missing);
/* Call it before any workspace exists. */
void device_on_shortage(device *compute, memory_relief *relieve, void *context);
/* For all workspaces together; at first the device's whole memory. It may be less than they hold already. */
void device_limit_memory(device *compute, uint64_t bytes);
uint64_t device_memory_in_use(const device *compute);
