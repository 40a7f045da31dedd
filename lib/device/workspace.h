/* One set of the kernels' buffers on a device. Calls take effect in order, and only a read waits. After a
 * failure they do nothing, reads included, so a caller checks once, when it is done. Places and counts
 * are in items. */
#pragma once

#include "device/device.h"
#include "kernels/records.h"

#include "kernels/catalogue.h"

#define AS_BUFFER_NAME(NAME, name, type) BUFFER_##NAME,
#define AS_KERNEL_NAME(NAME, name, width) KERNEL_##NAME,
typedef enum buffer_name {
    BUFFER_CATALOGUE(AS_BUFFER_NAME) BUFFER_COUNT
} buffer_name;
typedef enum kernel_name {
    KERNEL_CATALOGUE(AS_KERNEL_NAME) KERNEL_COUNT
} kernel_name;

typedef struct workspace workspace;

workspace *workspace_create(device *compute);
void workspace_destroy(workspace *space);
status workspace_check(const workspace *space, error *err);
uint64_t workspace_size(const workspace *space);
/* The bytes that this workspace could hold in all, beside the device's others. If that is less than `wanted`,
 * others are first asked to leave. */
uint64_t workspace_room(const workspace *space, uint64_t wanted);
/* While this is set, the limit on memory does not bind it: saving samples is how room is made. */
void workspace_allow_overdraft(workspace *space, bool allowed);

/* A set of the buffers that each style has for itself. All calls go to the set that was made or used last,
 * and one must be before any of them. */
typedef struct bank bank;
bank *workspace_add_bank(workspace *space);
void workspace_use_bank(workspace *space, bank *own);
void workspace_drop_bank(workspace *space, bank *own);

/* Makes room for `count` items. Those that were there stay; new ones are undefined. */
void workspace_reserve(workspace *space, buffer_name buffer, size_t count);
/* These two make room as needed. The items are copied at once. */
void workspace_write(workspace *space, buffer_name buffer, size_t first, size_t count, const void *items);
void workspace_zero(workspace *space, buffer_name buffer, size_t first, size_t count);
void workspace_read(workspace *space, buffer_name buffer, size_t first, size_t count, void *items);

/* Runs a kernel over the first `launch.job_count` jobs. */
void workspace_launch(workspace *space, kernel_name kernel, launch_record launch);
/* The work-items that a job takes. */
uint32_t kernel_width(kernel_name kernel);
