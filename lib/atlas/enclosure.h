/* Finds the charts that their own mesh encloses, such as the end of a beam inside a wall. No edit to another
 * object can bring them to light, so they need next to no texels. */
#pragma once

#include "atlas/chart_set.h"
#include "atlas/sight_lines.h"

/* The faces that rays are cast at. */
typedef struct enclosure {
    surface unscaled; /* the surface with every face at a scale of 1; empty if it is so already */
    sight_tree tree;  /* empty if no face hides anything */
} enclosure;

/* Fills in a zeroed one, which must stay where it is. It borrows the surface, and does not read its links. */
void enclosure_init(enclosure *walls, const surface *shape);
void enclosure_free(enclosure *walls);

/* Sets `is_enclosed` of those charts, and returns whether there are any. */
bool enclosure_mark(const enclosure *walls, const surface *shape, chart_set *set);
