/* What a user should know about a bake that has nonetheless worked. */
#pragma once

#include "bake/edit.h"

/* Replaces `warnings` with all that hold after a preview, the layout's among them. */
void warnings_list(const level *world, text_array *warnings);
