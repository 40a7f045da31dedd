/* A queue of blocks, groups, tiles or probes, in which each waits at most once. A zeroed queue is empty. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

/* An id may carry marks below this bit, which say what is to be done with it. */
#define ID_QUEUE_WAITING 0x80U

typedef struct id_queue {
    index_array ids; /* those from `head` on are waiting */
    size_t head;
    byte_array marks; /* by id: ID_QUEUE_WAITING and the id's marks, or 0 */
} id_queue;

/* Queues the id unless it is waiting already, and adds to its marks. */
void id_queue_mark(id_queue *queue, uint32_t id, uint32_t marks);
/* The queue must not be empty. `marks` may be NULL. */
uint32_t id_queue_pop_marked(id_queue *queue, uint32_t *marks);
/* Reorders the ids in runs of `run_length`, so that any stretch of the queue has runs from all over it. */
void id_queue_scatter(id_queue *queue, size_t run_length);
void id_queue_clear(id_queue *queue);
void id_queue_free(id_queue *queue);

static inline void id_queue_push(id_queue *queue, uint32_t id)
{
    id_queue_mark(queue, id, 0);
}

static inline uint32_t id_queue_pop(id_queue *queue)
{
    return id_queue_pop_marked(queue, NULL);
}

static inline size_t id_queue_count(const id_queue *queue)
{
    return queue->ids.count - queue->head;
}

/* The id that is `place` from the front. */
static inline uint32_t id_queue_at(const id_queue *queue, size_t place)
{
    return queue->ids.items[queue->head + place];
}

static inline bool id_queue_has(const id_queue *queue, uint32_t id)
{
    return id < queue->marks.count && queue->marks.items[id];
}

/* The id must be waiting. */
static inline uint32_t id_queue_marks(const id_queue *queue, uint32_t id)
{
    return queue->marks.items[id] & ~ID_QUEUE_WAITING;
}
