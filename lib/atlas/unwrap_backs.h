/* Unwraps a mesh together with the backs that get texels. */
#pragma once

#include "atlas/unwrap.h"

/* As unwrap_make(), which it is if `backs` is NULL. New charts of backs are packed among those of the fronts.
 * Beside UVs that came with the mesh, the backs get pieces of their own. */
status unwrap_make_with_backs(const unwrap_order *order, blob *backs, const unwrap_rules *rules,
                              layout_unwrap **made, char **warning, error *err);

/* Yields a copy of an unwrap that has no backs, with more pieces that hold them. */
status unwrap_add_backs(const layout_unwrap *fronts, const unwrap_order *order, blob *backs,
                        const unwrap_rules *rules, layout_unwrap **made, error *err);
