/* The kernels' buffers on a device. Calls take effect in order, and only a read waits. After a failure they
 * do nothing, reads included, so a caller checks once, when it is done. Places and counts are in items.
 *
 * A scene's workspace has the buffers that all styles share. A layer's workspace adds those of one style, and
 * reaches the shared ones too. */
#pragma once

#include "device/device.h"
#include "kernels/catalogue.h"
#include "scene/profile.h"

#define AS_BUFFER_NAME(NAME, name, type) BUFFER_##NAME,
#define AS_KERNEL_NAME(NAME, name, job, width, grouping) KERNEL_##NAME,
typedef enum buffer_name {
    BUFFER_CATALOGUE(AS_BUFFER_NAME) BUFFER_COUNT
} buffer_name;
typedef enum kernel_name {
    KERNEL_CATALOGUE(AS_KERNEL_NAME) KERNEL_COUNT
} kernel_name;

typedef struct kernel_info {
    const char *name;
    uint32_t width; /* the work-items that a job takes on a GPU */
    work_grouping grouping;
    size_t job_size, rays_offset; /* bytes */
} kernel_info;

const kernel_info *kernel_describe(kernel_name kernel);

typedef struct workspace workspace;

/* Every launch is added to `profile`, which must outlast the workspace. */
workspace *workspace_create(device *compute, bake_profile *profile);
workspace *workspace_create_layer(workspace *shared);
/* The layers go before the workspace that they share. */
void workspace_destroy(workspace *space);

/* These four concern a scene's workspace and its layers together. */
status workspace_check(const workspace *space, error *err);
uint64_t workspace_size(const workspace *space);
/* Returns the bytes that they could hold in all, beside the device's other workspaces. If that is less than
 * `wanted`, the others are first asked to leave. */
uint64_t workspace_room(const workspace *space, uint64_t wanted);
/* While this is set, the limit on memory does not apply, because saving samples is how room is made. */
void workspace_allow_overdraft(workspace *space, bool allowed);

/* Makes room for `count` items. Those that were there stay, and new ones are undefined. */
void workspace_reserve(workspace *space, buffer_name buffer, size_t count);
/* These two make room as needed. The items are copied at once. */
void workspace_write(workspace *space, buffer_name buffer, size_t first, size_t count, const void *items);
void workspace_zero(workspace *space, buffer_name buffer, size_t first, size_t count);
void workspace_read(workspace *space, buffer_name buffer, size_t first, size_t count, void *items);
/* Does not wait. The items have arrived once the next workspace_read() returns, which must follow. */
void workspace_begin_read(workspace *space, buffer_name buffer, size_t first, size_t count, void *items);

/* Runs a kernel over the first `launch.job_count` jobs, with a layer's buffers. */
void workspace_launch(workspace *layer, kernel_name kernel, launch_record launch);
/* Adds to a kernel's profile the rays that its jobs have reported. */
void workspace_count_rays(workspace *space, kernel_name kernel, uint64_t rays);
