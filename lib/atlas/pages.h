/* Finds room on the pages for new rectangles, around those that must stay where they are. */
#pragma once

#include "atlas/layout.h"

/* The page of a piece that has yet to be placed. */
#define PAGE_WANTED (LAYOUT_NO_PAGE - 1)

typedef struct page_request {
    layout_object *object; /* whose places are to be filled in */
    const char *group;
} page_request;

/* The layout's objects either are among the requests, with some places on PAGE_WANTED, or have their
 * places. Adds pages as needed and crops them all. Fails only if rectangles that have their places overlap.
 */
status pages_place(layout *result, const page_request *requests, size_t count, uint32_t side, error *err);

bool groups_equal(const char *group, const char *other);
