/* What a user should know about a bake that has nonetheless worked. */
#pragma once

#include "bake/pipeline.h"

/* Replaces `warnings` with all that hold after a preview or at `final`, the layout's among them. */
void warnings_list(const pipeline *bake, bool is_final, text_array *warnings);
