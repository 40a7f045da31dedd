/* A running total, and how fast it has grown lately. It needs no timer. */
#pragma once

#include <stdint.h>

#define RATE_SECONDS 5

/* A zeroed rate has counted nothing. */
typedef struct rate {
    uint64_t total;
    uint64_t newest; /* This is the latest second in which anything was counted. */
    uint64_t by_second[RATE_SECONDS];
} rate;

void rate_add(rate *meter, uint64_t amount, double now);
/* Averages over about the last RATE_SECONDS. */
double rate_per_second(rate meter, double now);
