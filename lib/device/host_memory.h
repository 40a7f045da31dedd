/* How much more of the host's memory this process may take. Linux refuses an allocation past a resource
 * limit, but kills a process that outgrows its cgroup or the machine, so the only safe way is to look first.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* The limit that leaves the least room. All sizes are in bytes. */
typedef struct host_memory {
    const char *name; /* For messages, as in "its cgroup". */
    uint64_t limit;
    uint64_t unused;
    /* The part of `unused` that is kept for what nobody counts: requests, replies and the driver's compiler.
     */
    uint64_t reserve;
} host_memory;

/* Reads the resource limits, the cgroup and its ancestors, and the machine's available memory. `promised` is
 * memory that the process has allocated and will touch, though the system may not have charged for it yet. */
host_memory host_memory_measure(uint64_t promised);
/* The same, with /proc and /sys looked for under `root`. */
host_memory host_memory_measure_under(const char *root, uint64_t promised);

/* What is unused beyond the reserve. */
uint64_t host_memory_room(host_memory memory);
/* Refuses `bytes` that do not fit. A small amount may take half of the reserve, so that a full daemon can
 * still be edited. `what` begins the message, as in "the upload". */
status host_memory_admit(host_memory memory, uint64_t bytes, const char *what, error *err);
/* Measures and admits, unless the amount is too small to be worth the measuring. */
status host_memory_check(uint64_t bytes, const char *what, error *err);
