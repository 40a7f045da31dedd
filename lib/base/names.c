#include "base/names.h"

#include "base/maths.h"

#include <ctype.h>
#include <string.h>

enum {
    /* A name of this many bytes may have one slip, or two. */
    ONE_SLIP_BYTES = 3,
    TWO_SLIPS_BYTES = 8,
    UTF8_MARK_BITS = 0xC0,
    UTF8_CONTINUATION = 0x80,
};

static const char *character_skip(const char *text)
{
    do
        text++;
    while ((*text & UTF8_MARK_BITS) == UTF8_CONTINUATION);
    return text;
}

/* `set` is at its opening bracket, and `end` at its closing one. */
static bool set_holds(const char *set, const char *end, char character)
{
    bool is_negated = *++set == '!';
    bool holds = false;
    for (set += is_negated; set < end; set++) {
        bool is_range = set + 2 < end && set[1] == '-';
        holds = holds || (character >= set[0] && character <= set[is_range ? 2 : 0]);
        set += is_range ? 2 : 0;
    }
    return holds != is_negated;
}

/* Moves both past one element of the pattern, other than a star, if it matches the start of the name. */
static bool element_take(const char **pattern, const char **name)
{
    const char *set_end = **pattern == '[' ? strchr(*pattern, ']') : NULL;
    if (set_end ? !set_holds(*pattern, set_end, **name) : **pattern != '?' && **pattern != **name)
        return false;
    *name = set_end || **pattern == '?' ? character_skip(*name) : *name + 1;
    *pattern = (set_end ? set_end : *pattern) + 1;
    return true;
}

/* After a mismatch, only the latest star needs to take more of the name. */
bool name_matches(const char *pattern, const char *name)
{
    if (strcmp(pattern, name) == 0)
        return true;
    const char *after_star = NULL;
    const char *star_end = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = name;
        } else if (!element_take(&pattern, &name)) {
            if (!after_star)
                return false;
            pattern = after_star;
            name = star_end = character_skip(star_end);
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static bool letters_agree(char a, char b)
{
    return a && tolower((unsigned char)a) == tolower((unsigned char)b);
}

static bool names_are_within(const char *a, const char *b, size_t slips)
{
    for (; letters_agree(*a, *b); a++)
        b++;
    if (!*a || !*b)
        return strlen(*a ? a : b) <= slips;
    if (slips == 0)
        return false;
    bool is_swap = letters_agree(a[0], b[1]) && letters_agree(a[1], b[0]);
    return names_are_within(a + 1, b + 1, slips - 1) || names_are_within(a + 1, b, slips - 1) ||
           names_are_within(a, b + 1, slips - 1) || (is_swap && names_are_within(a + 2, b + 2, slips - 1));
}

size_t names_distance(const char *a, const char *b)
{
    size_t length = MAX(strlen(a), strlen(b));
    size_t most = (size_t)(length >= ONE_SLIP_BYTES) + (length >= TWO_SLIPS_BYTES);
    for (size_t slips = 0; slips <= most; slips++)
        if (names_are_within(a, b, slips))
            return slips;
    return NAMES_UNLIKE;
}

static const char *numbering_skip(const char *name)
{
    const char *digits = name + strspn(name, "._- ");
    return isdigit((unsigned char)*digits) ? digits + strspn(digits, "0123456789") : name;
}

bool names_are_siblings(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = numbering_skip(a);
        b = numbering_skip(b);
        if (*a != *b || !*a)
            return *a == *b;
    }
}
