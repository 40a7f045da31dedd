#include "bake/id_queue.h"

#include <string.h>

void id_queue_push(id_queue *queue, uint32_t id)
{
    if (id_queue_has(queue, id))
        return;
    if (id >= queue->is_waiting.count)
        ARRAY_RESIZE(queue->is_waiting, (size_t)id + 1);
    queue->is_waiting.items[id] = true;
    ARRAY_PUSH(queue->ids, id);
}

uint32_t id_queue_pop(id_queue *queue)
{
    uint32_t id = queue->ids.items[queue->head++];
    queue->is_waiting.items[id] = false;
    if (queue->head > id_queue_count(queue)) {
        queue->ids.count = id_queue_count(queue);
        memmove(queue->ids.items, queue->ids.items + queue->head, queue->ids.count * sizeof id);
        queue->head = 0;
    }
    return id;
}

void id_queue_free(id_queue *queue)
{
    ARRAY_FREE(queue->ids);
    ARRAY_FREE(queue->is_waiting);
    queue->head = 0;
}
