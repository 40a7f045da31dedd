/* Keeps a scene laid out as it is edited: unwraps what is new, and leaves every other rectangle where it is.
 */
#pragma once

#include "atlas/layout.h"
#include "scene/scene.h"

typedef struct atlas atlas;

atlas *atlas_create(void);
void atlas_destroy(atlas *packer);

/* The first step of atlas_update(), for a caller that wants to time it apart. */
void atlas_choose_backs(atlas *packer, const scene *snapshot);
/* Yields a reference to the layout of `snapshot`: the same pointer as last time if nothing in it changed, as
 * after a move. The same scenes in the same order give the same bytes. After a failure, which names the
 * object and the remedy, the atlas is as it was. */
status atlas_update(atlas *packer, const scene *snapshot, layout **result, error *err);

/* A layout that an atlas yielded before a restart. It depends on the order of the edits, so it cannot be
 * worked out again from the scene. */
typedef struct atlas_memory {
    layout *places;     /* from layout_load() */
    uint64_t version;   /* of the scene */
    content_hash rules; /* of that version's settings */
} atlas_memory;

/* Differs between settings that call for different layouts. */
content_hash atlas_rules_key(const scene_settings *settings);
/* Retains the layout. Up to the first update for its version or a later one, objects that are as they were
 * then get their rectangles from it, and the density is kept. Updates under other rules ignore it. */
void atlas_resume(atlas *packer, const atlas_memory *saved);
