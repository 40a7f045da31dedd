/* Reading text. What allocates it is in memory.h. */
#pragma once

#include <string.h>

/* What follows `prefix`, or NULL if the text does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}
