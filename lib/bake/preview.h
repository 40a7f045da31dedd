/* The stages that bring the texels up to an edit, and decide which of their samples it has put out of date.
 * Each yields whether it is done. */
#pragma once

#include "bake/edit.h"

bool preview_survey(level *world);
bool preview_bind(level *world);

/* These work on the selected layer. */
bool preview_audit(level *world);
bool preview_direct(level *world);
bool preview_review(level *world);
/* Lists the blocks that no patch can vouch for to be dropped, where those around them have been. */
bool preview_doubt_blind(level *world);
