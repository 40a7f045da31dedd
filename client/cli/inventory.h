/* A resident scene's items as the daemon describes them, without their meshes and images. */
#pragma once

#include "client/lib/connection.h"
#include "protocol/node_tree.h"

/* The kind of a parent node that has no object. It is no item, but edits can name it. */
#define NODE_KIND "node"

typedef struct inventory_entry {
    const char *kind_name;
    scene_kind kind;
    char *id;                   /* for a kind that has no ids, the kind's name */
    const msgpack_object *edit; /* NULL for a node */
} inventory_entry;

/* Zeroed, it is empty. */
typedef struct inventory {
    reply fetched;
    node_tree tree;
    ARRAY(inventory_entry) entries; /* objects, lights and grids first; in the daemon's order within a kind */
} inventory;

/* Fills an empty inventory, which is to be freed even after a failure. */
status inventory_fetch(connection *link, const char *name, inventory *items, error *err);
void inventory_free(inventory *items);

/* The entry's kind, its id and all of its fields: defaults filled in, and derived values worked out. A field
 * that stands for "none" is null, and an array of data is `{"bytes": its size}`. */
status inventory_describe(const inventory *items, const inventory_entry *entry, json_t **record, error *err);
