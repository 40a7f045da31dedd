/* The items of one kind in one version of a scene. Versions share a table until it is changed, and then still
 * share its index of ids and most of its slots, so a change costs little however large the scene is. */
#pragma once

#include "scene/scene.h"

typedef struct item_table item_table;

item_table *item_table_create(void);
item_table *item_table_retain(item_table *table);
void item_table_release(item_table *table);

uint32_t item_table_slot_count(const item_table *table);
uint32_t item_table_item_count(const item_table *table);
scene_item *item_table_at(const item_table *table, uint32_t slot);
uint32_t item_table_slot_of(const item_table *table, const char *id);
/* As scene_next_change(). */
uint32_t item_table_next_change(const item_table *a, const item_table *b, uint32_t from);
/* The lowest empty slot, which may be one past the end. */
uint32_t item_table_free_slot(const item_table *table);

/* Takes over a reference to `item`, which has the id of any item that it replaces; NULL empties the slot. A
 * table that is shared is replaced by a copy. */
void item_table_put(item_table **table, uint32_t slot, scene_item *item);
