/* Blocks, tiles or probes that wait their turn, each at most once. A zeroed queue is empty. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

typedef struct id_queue {
    index_array ids; /* from `head` on */
    size_t head;
    byte_array is_waiting; /* by id */
} id_queue;

void id_queue_push(id_queue *queue, uint32_t id);
/* The queue must not be empty. */
uint32_t id_queue_pop(id_queue *queue);
void id_queue_free(id_queue *queue);

static inline size_t id_queue_count(const id_queue *queue)
{
    return queue->ids.count - queue->head;
}

static inline bool id_queue_has(const id_queue *queue, uint32_t id)
{
    return id < queue->is_waiting.count && queue->is_waiting.items[id];
}
