/* A layout knows a mesh by its hash, and scene.glb has other meshes than those that were baked: they have
 * gained UVs and seams, and one that is too large for a page has become an object for each piece. */
#pragma once

#include "atlas/layout.h"
#include "scene/scene.h"

/* The folder's layout, restated for those objects of `snapshot` that are as its scene.glb has them. NULL if
 * there can be none. */
layout *layout_fit_export(const layout *saved, const char *folder, const scene *snapshot);
