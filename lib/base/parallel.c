#include "base/parallel.h"

#include "base/maths.h"

#include <stdatomic.h>
#include <uv.h>

enum {
    MOST_THREADS = 16
};

typedef struct task_queue {
    parallel_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
} task_queue;

static void queue_drain(void *argument)
{
    task_queue *queue = argument;
    for (size_t index; (index = queue->next++) < queue->count;)
        queue->task(queue->context, index);
}

void parallel_run(size_t count, parallel_task *task, void *context)
{
    task_queue queue = {task, context, count, .next = 0};
    size_t cores = uv_available_parallelism();
    size_t wanted = MIN(MIN(cores, count), MOST_THREADS);
    uv_thread_t helpers[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && uv_thread_create(&helpers[started], queue_drain, &queue) == 0)
        started++;
    queue_drain(&queue);
    while (started > 0)
        uv_thread_join(&helpers[--started]);
}
