/* Corners are numbered three to a triangle. These go round one. */
#pragma once

#include <stdint.h>

static inline uint32_t corner_next(uint32_t corner)
{
    return corner % 3 == 2 ? corner - 2 : corner + 1;
}

static inline uint32_t corner_previous(uint32_t corner)
{
    return corner % 3 == 0 ? corner + 2 : corner - 1;
}
