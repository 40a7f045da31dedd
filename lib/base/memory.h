/* Allocation. Sizes that come from outside are checked against a limit before they get here, so running out
 * of memory ends the process, as in GLib. Everything is released with free(). */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdlib.h>

/* Ends the process. For a library's call that can fail only for want of memory. */
_Noreturn void memory_exhausted(void);

/* Zeroed and never NULL, even for a count of 0. */
void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
void *memory_copy(const void *source, size_t size);

/* A copy of `text`; NULL gives NULL. */
char *text_copy(const char *text);
char *text_format(const char *format, ...) PRINTF_LIKE(1);

#define NEW(type, count) ((type *)memory_zeroed((count), sizeof(type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
