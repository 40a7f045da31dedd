/* The edges across which a growing chart may take its next triangle, cheapest first. */
#pragma once

#include "base/array.h"

typedef struct front_step {
    float cost;
    uint32_t from, to; /* an edge of the chart, and the linked edge outside it */
} front_step;

/* A binary heap. */
typedef ARRAY(front_step) front;

void front_push(front *steps, front_step step);
/* The front must not be empty. */
front_step front_pop(front *steps);
