/* The member `where` of an edit, which chooses items by their ids, their materials or the nodes above them.
 */
#pragma once

#include "protocol/node_tree.h"
#include "protocol/reader.h"

/* Patterns, as name_matches() takes them. NULL chooses everything. */
typedef struct selection {
    char *id, *material, *node;
} selection;

/* Fills a zeroed selection, which is to be freed even after a failure. */
status selection_read(const msgpack_object *where, scene_kind kind, selection *chosen, error *err);
void selection_free(selection *chosen);

/* Appends the ids of the items that meet every condition. The tree is needed only with a `node`. */
void selection_find(const selection *chosen, const scene *snapshot, const node_tree *tree, scene_kind kind,
                    text_array *ids);
/* Whether the selection names this material, which may be NULL. */
bool selection_has_material(const selection *chosen, const char *material);
