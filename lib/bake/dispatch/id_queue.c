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

/* The runs are taken in the order of their numbers with the bits reversed. */
void id_queue_scatter(id_queue *queue, size_t run_length)
{
    size_t count = id_queue_count(queue), runs = 1;
    while (runs * run_length < count)
        runs *= 2;
    index_array scattered = {0};
    for (size_t turn = 0; turn < runs; turn++) {
        size_t run = 0;
        for (size_t bit = 1; bit < runs; bit *= 2)
            run = 2 * run + (turn & bit ? 1 : 0);
        for (size_t place = run * run_length; place < (run + 1) * run_length && place < count; place++)
            ARRAY_PUSH(scattered, id_queue_at(queue, place));
    }
    ARRAY_FREE(queue->ids);
    queue->ids = scattered, queue->head = 0;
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
