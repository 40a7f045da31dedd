/* Spreads independent tasks over the processor's cores. A task may spread tasks of its own, which the same
 * threads then share. Work is cut up by its size alone, so no result depends on the number of cores. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The most tasks that run at once. */
size_t parallel_width(void);

typedef void parallel_task(void *context, size_t index);

/* Calls `task` once for each index below `count`, starting them in order, and returns when all are done. */
void parallel_run(size_t count, parallel_task *task, void *context);
/* The same, but on this thread alone unless the work `is_large` enough to repay waking another. */
void parallel_run_if(bool is_large, size_t count, parallel_task *task, void *context);

typedef void parallel_range_task(void *context, size_t first, size_t end);

/* Cuts the indices below `count` into ranges of `grain`, and runs a task for each. */
void parallel_ranges(size_t count, size_t grain, parallel_range_task *task, void *context);

static inline size_t parallel_range_count(size_t count, size_t grain)
{
    return (count + grain - 1) / grain;
}
