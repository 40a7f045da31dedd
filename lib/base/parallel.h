/* Spreads independent tasks over the processor's cores. */
#pragma once

#include <stddef.h>

typedef void parallel_task(void *context, size_t index);

/* Calls `task` once for each index below `count`, starting them in order, and returns when all are done. */
void parallel_run(size_t count, parallel_task *task, void *context);
