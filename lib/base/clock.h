/* A monotonic clock. */
#pragma once

#include <uv.h>

static inline double clock_seconds(void)
{
    return (double)uv_hrtime() * 1e-9;
}
