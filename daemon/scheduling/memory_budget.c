/* Keeps the bakes within the host's memory. The device's limit follows what the host has left, so the baker
 * refuses texels that would not fit. A new version is admitted only if there is room to lay it out. */
#include "daemon/scheduling/state.h"

#include "base/clock.h"
#include "daemon/scheduling/scene_cost.h"

/* The host's bytes for each byte on the device: the published light, the baker's records of its blocks, and
 * the holes that growing buffers leave in the heap. */
#define HOST_BYTES_PER_DEVICE_BYTE 0.4
#define MEASUREMENT_SECONDS 0.1

/* `room` is the host's memory that the bakes may take beyond what they have. */
static void budget_set_limit(scheduler *work, double room)
{
    device_info info = device_in_use(work->compute);
    double further = room / (HOST_BYTES_PER_DEVICE_BYTE + (info.shares_host_memory ? 1 : 0));
    uint64_t limit = work->most.memory_bytes ? MIN(work->most.memory_bytes, info.memory) : info.memory;
    limit = MIN(limit, device_memory_in_use(work->compute) + (uint64_t)MIN(further, (double)limit));
    device_limit_memory(work->compute, limit);
    work->report.memory_limit = limit;
    work->measured_at = clock_seconds();
}

void budget_measure(scheduler *work)
{
    budget_set_limit(work, (double)host_memory_room(device_host_memory(work->compute)));
}

void budget_refresh(scheduler *work)
{
    if (clock_seconds() > work->measured_at + MEASUREMENT_SECONDS)
        budget_measure(work);
}

status budget_admit(job *task, error *err)
{
    scheduler *work = task->work;
    const resident_scene *resident = &task->resident;
    job_take(task);
    uint64_t cost = scene_cost_estimate(resident->latest, resident->is_away ? NULL : resident->sampled);
    job_give_back(task);
    if (cost == 0)
        return STATUS_OK;
    host_memory host = device_host_memory(work->compute);
    if (cost > host_memory_room(host) && device_in_use(work->compute).shares_host_memory) {
        eviction_free_for(task, cost - host_memory_room(host));
        host = device_host_memory(work->compute);
    }
    TRY(host_memory_admit(host, cost, "laying out the scene", err));
    budget_set_limit(work, (double)(MAX(host_memory_room(host), cost) - cost));
    return STATUS_OK;
}

status scheduler_check_memory(scheduler *work, const scene *next, const scene *before, error *err)
{
    uint64_t cost = scene_cost_estimate_quickly(next, before);
    if (cost == 0)
        return STATUS_OK;
    host_memory host = device_host_memory(work->compute);
    /* Other scenes can leave the device to make room. */
    if (device_in_use(work->compute).shares_host_memory)
        host.unused += device_memory_in_use(work->compute);
    return host_memory_admit(host, cost, "the edit", err);
}
