#include "daemon/common/rate.h"

#include "base/maths.h"

void rate_add(rate *meter, uint64_t amount, double now)
{
    uint64_t second = MAX((uint64_t)now, meter->newest);
    for (uint64_t lapsed = 0; lapsed < MIN(second - meter->newest, RATE_SECONDS); lapsed++)
        meter->by_second[(second - lapsed) % RATE_SECONDS] = 0;
    meter->newest = second;
    meter->by_second[second % RATE_SECONDS] += amount;
    meter->total += amount;
}

double rate_per_second(rate meter, double now)
{
    rate_add(&meter, 0, now);
    uint64_t sum = 0;
    for (int i = 0; i < RATE_SECONDS; i++)
        sum += meter.by_second[i];
    return (double)sum / (RATE_SECONDS - 1 + now - floor(now));
}
