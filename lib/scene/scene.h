/* A scene is an immutable snapshot that any thread may hold. A transaction drafts the next one, which shares
 * all that it leaves alone. */
#pragma once

#include "base/error.h"
#include "scene/items.h"
#include "scene/style_table.h"

#define SCENE_NO_SLOT UINT32_MAX

typedef struct scene scene;
typedef struct scene_draft scene_draft;

/* Empty, at version 0. */
scene *scene_create(void);
/* These two accept NULL. */
scene *scene_retain(const scene *snapshot);
void scene_release(const scene *snapshot);

uint64_t scene_version(const scene *snapshot);

/* An item keeps its slot for as long as it exists. A removed item's slot is empty until a new item takes it.
 */
uint32_t scene_slot_count(const scene *snapshot, scene_kind kind);
uint32_t scene_item_count(const scene *snapshot, scene_kind kind);
/* The triangles of all meshes for SCENE_MESH, or the probes of all grids for SCENE_GRID. */
uint64_t scene_total(const scene *snapshot, scene_kind kind);
/* NULL for an empty slot, or one past the end. */
const void *scene_at(const scene *snapshot, scene_kind kind, uint32_t slot);
/* SCENE_NO_SLOT, or NULL, if the id is NULL or unknown. */
uint32_t scene_slot_of(const scene *snapshot, scene_kind kind, const char *id);
const void *scene_find(const scene *snapshot, scene_kind kind, const char *id);
/* True only if every slot of this kind holds the same item in both. Takes constant time. */
bool scene_shares(const scene *a, const scene *b, scene_kind kind);
/* The first slot from `from` on that holds different items in the two versions, or SCENE_NO_SLOT. It leaps
 * over the runs of slots that they share. If `before` is NULL, every slot of `now` counts as changed. */
uint32_t scene_next_change(const scene *before, const scene *now, scene_kind kind, uint32_t from);

#define EACH_CHANGED_SLOT(slot, before, now, kind)                                                           \
    for (uint32_t slot = scene_next_change(before, now, kind, 0); (slot) != SCENE_NO_SLOT;                   \
         (slot) = scene_next_change(before, now, kind, (slot) + 1))

const scene_settings *scene_settings_of(const scene *snapshot);
const scene_environment *scene_environment_of(const scene *snapshot);
/* The id of the material in one of an object's slots; NULL for the default material. */
const char *scene_object_material(const scene_object *object, uint32_t slot);

/* The names of all the styles that this version and earlier ones have used, by number. */
const text_array *scene_styles(const scene *snapshot);
/* Of an item's `style`: 0 for NULL, and NO_STYLE for a name that was never used. */
uint32_t scene_style_number(const scene *snapshot, const char *name);

scene_draft *scene_draft_begin(const scene *base);
/* The item to change, created with defaults if it is absent. The draft owns it. */
void *scene_draft_edit(scene_draft *draft, scene_kind kind, const char *id);
/* Likewise, but with every field at its default whether or not the item exists. */
void *scene_draft_replace(scene_draft *draft, scene_kind kind, const char *id);
/* Likewise, but with the fields of `original`, which has another id. */
void *scene_draft_copy(scene_draft *draft, const void *original, const char *id);
/* The scene as the draft has it so far, without the derived fields of changed items. It lasts as long as the
 * draft. */
const scene *scene_draft_view(const scene_draft *draft);
const scene *scene_draft_base(const scene_draft *draft);
void scene_draft_remove(scene_draft *draft, scene_kind kind, const char *id);
/* Checks the changed items and all that refers to them, derives their derived fields, and yields the next
 * version. An item that ends up equal to what it was keeps its pointer. Consumes the draft, whether it
 * succeeds or not. */
status scene_draft_commit(scene_draft *draft, scene **next, error *err);
void scene_draft_abandon(scene_draft *draft);

/* These rebuild a scene that was saved, with its version, its slots and the numbers of its styles. */

/* A draft with no items, which becomes `version`. It has the styles of `base`, which may be NULL, and shares
 * the items that end up equal to those in the same slots there. */
scene_draft *scene_draft_begin_empty(const scene *base, uint64_t version);
/* Creates an item with defaults in this slot. False if the slot or the id is taken. */
bool scene_draft_place(scene_draft *draft, scene_kind kind, uint32_t slot, const char *id);
/* Gives the name the next number, unless it has one. */
status scene_draft_number_style(scene_draft *draft, const char *name, error *err);
