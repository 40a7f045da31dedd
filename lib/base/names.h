/* Compares names as people type them: with wildcards, or with a slip. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In the pattern, * stands for any text, ? for one character, and [a-f] or [!0-9] for one in or outside a set
 * of ASCII characters. A name also matches itself, whatever it holds. */
bool name_matches(const char *pattern, const char *name);

#define NAMES_UNLIKE ((size_t)-1)

/* How many characters must be added, dropped, changed or swapped to turn one name into the other, whatever
 * their case; or NAMES_UNLIKE if that is more than a slip of the fingers explains. */
size_t names_distance(const char *a, const char *b);
/* True for two members of a numbered series, such as "lamp", "lamp2" and "lamp.3". */
bool names_are_siblings(const char *a, const char *b);
