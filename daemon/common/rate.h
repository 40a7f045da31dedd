/* A running total, and how fast it has grown lately. It needs no timer. */
#pragma once

#include <stdint.h>

#define RATE_SECONDS 5

/* Zeroed, nothing has been counted. */
typedef struct rate {
    uint64_t total;
    uint64_t newest; /* the second that was counted in last */
    uint64_t by_second[RATE_SECONDS];
} rate;

void rate_add(rate *meter, uint64_t amount, double now);
/* Over the last RATE_SECONDS or so. */
double rate_per_second(rate meter, double now);
