#include "bake/dispatch/id_queue.h"

#include <assert.h>
#include <string.h>

void id_queue_mark(id_queue *queue, uint32_t id, uint32_t marks)
{
    assert(marks < ID_QUEUE_WAITING);
    if (id >= queue->marks.count)
        ARRAY_RESIZE(queue->marks, (size_t)id + 1);
    if (!queue->marks.items[id])
        ARRAY_PUSH(queue->ids, id);
    queue->marks.items[id] |= ID_QUEUE_WAITING | marks;
}

uint32_t id_queue_pop_marked(id_queue *queue, uint32_t *marks)
{
    uint32_t id = queue->ids.items[queue->head++];
    if (marks)
        *marks = id_queue_marks(queue, id);
    queue->marks.items[id] = 0;
    if (queue->head > id_queue_count(queue)) {
        queue->ids.count = id_queue_count(queue);
        memmove(queue->ids.items, queue->ids.items + queue->head, queue->ids.count * sizeof id);
        queue->head = 0;
    }
    return id;
}

void id_queue_clear(id_queue *queue)
{
    for (size_t i = 0; i < id_queue_count(queue); i++)
        queue->marks.items[id_queue_at(queue, i)] = 0;
    queue->ids.count = queue->head = 0;
}

void id_queue_free(id_queue *queue)
{
    ARRAY_FREE(queue->ids);
    ARRAY_FREE(queue->marks);
    queue->head = 0;
}
