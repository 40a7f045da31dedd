/* The inside of a scene, for the files of this module alone. */
#pragma once

#include "scene/item_table.h"

struct scene {
    atomic_int references;
    uint64_t version;
    item_table *tables[SCENE_KIND_COUNT];
    style_table *styles;
    blob *details; /* see detail_index.h; a draft has that of its base */
};

/* Shares the tables of `base`, which may be NULL. */
scene *scene_after(const scene *base);
