#include "bake/dispatch/allocator.h"

#include <string.h>

allocator allocator_create(workspace *space)
{
    return (allocator){.space = space};
}

void allocator_destroy(allocator *memory)
{
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
        ARRAY_FREE(memory->lists[buffer].gaps);
    workspace_destroy(memory->space);
}

static void gap_remove(free_list *ranges, size_t index)
{
    range *gap = ranges->gaps.items + index;
    memmove(gap, gap + 1, (--ranges->gaps.count - index) * sizeof *gap);
}

range allocator_take(allocator *memory, buffer_name buffer, size_t count)
{
    free_list *ranges = &memory->lists[buffer];
    range taken = {ranges->end, (uint32_t)count};
    for (size_t i = 0; i < ranges->gaps.count && count; i++) {
        range *gap = &ranges->gaps.items[i];
        if (gap->count < count)
            continue;
        taken.first = gap->first;
        gap->first += taken.count, gap->count -= taken.count;
        if (!gap->count)
            gap_remove(ranges, i);
        return taken;
    }
    ranges->end += taken.count;
    return taken;
}

range allocator_add(allocator *memory, buffer_name buffer, size_t count, const void *items)
{
    range taken = allocator_take(memory, buffer, count);
    workspace_write(memory->space, buffer, taken.first, count, items);
    return taken;
}

void allocator_return(allocator *memory, buffer_name buffer, range *taken)
{
    free_list *ranges = &memory->lists[buffer];
    range freed = *taken;
    *taken = (range){0};
    if (!freed.count)
        return;

    size_t index = ranges->gaps.count;
    while (index > 0 && ranges->gaps.items[index - 1].first > freed.first)
        index--;
    if (index < ranges->gaps.count && ranges->gaps.items[index].first == range_end(freed)) {
        freed.count += ranges->gaps.items[index].count;
        gap_remove(ranges, index);
    }
    if (index > 0 && range_end(ranges->gaps.items[index - 1]) == freed.first) {
        index--;
        freed = (range){ranges->gaps.items[index].first, ranges->gaps.items[index].count + freed.count};
        gap_remove(ranges, index);
    }
    if (range_end(freed) == ranges->end) {
        ranges->end = freed.first;
        return;
    }
    ARRAY_PUSH(ranges->gaps, freed);
    range *gap = ranges->gaps.items + index;
    memmove(gap + 1, gap, (ranges->gaps.count - 1 - index) * sizeof *gap);
    *gap = freed;
}
