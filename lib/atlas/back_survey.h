/* Finds the backs of a mesh's double-sided triangles that can be seen. It looks at that mesh alone, so that
 * moving one object never changes the texels of another. Hidden backs line cavities, such as the inside of a
 * solid, and are seen after all if someone stands in theirs. */
#pragma once

#include "atlas/sheets.h"

typedef struct back_survey back_survey;

/* `scale` takes the mesh to about metres, and `sides` has SIDES_ flags for each triangle. */
back_survey *back_survey_create(const scene_mesh *mesh, vec3 scale, const uint8_t *sides);
void back_survey_destroy(back_survey *survey);

/* Returns the cavity that a point of the mesh's space stands in, or SURFACE_NONE. */
uint32_t back_survey_cavity_at(back_survey *survey, vec3 point);
/* In the mesh's space. */
box back_survey_cavity_bounds(const back_survey *survey, uint32_t cavity);

/* Returns a reference to the list of the backs that are seen if the cavities in `rooms` are too. */
blob *back_survey_backs(const back_survey *survey, const index_array *rooms);
