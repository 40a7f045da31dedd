/* What a user should know about a bake that has nonetheless worked. */
#pragma once

#include "bake/pipeline.h"

/* A level may have a warning for each of its objects, so each kind is listed again only when it may have
 * changed. A zeroed one is empty. */
typedef struct warning_list {
    text_array all;
    /* What `all` was joined from. */
    const layout *places;
    text_array shut_in, buried, others;
    id_queue buried_slots;
} warning_list;

/* Brings `all` up to those that hold after a preview or at `final`, and returns whether it may have changed.
 */
bool warnings_update(warning_list *list, pipeline *bake, bool is_final);
void warnings_free(warning_list *list);
