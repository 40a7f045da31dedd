#include "atlas/front.h"

void front_push(front *steps, front_step step)
{
    ARRAY_PUSH(*steps, step);
    size_t at = steps->count - 1;
    for (; at > 0 && steps->items[(at - 1) / 2].cost > step.cost; at = (at - 1) / 2)
        steps->items[at] = steps->items[(at - 1) / 2];
    steps->items[at] = step;
}

front_step front_pop(front *steps)
{
    front_step cheapest = steps->items[0];
    front_step last = steps->items[--steps->count];
    size_t at = 0;
    for (size_t child = 1; child < steps->count; child = 2 * at + 1) {
        child += child + 1 < steps->count && steps->items[child + 1].cost < steps->items[child].cost;
        if (steps->items[child].cost >= last.cost)
            break;
        steps->items[at] = steps->items[child];
        at = child;
    }
    steps->items[at] = last;
    return cheapest;
}
