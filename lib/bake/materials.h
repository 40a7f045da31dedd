/* The scene's materials on the device, and what a change to one of them calls for. */
#pragma once

#include "bake/edit.h"
#include "scene/items.h"

/* Hashes of the three things that a surface does to light, which go out of date separately. */
typedef struct look {
    content_hash paint, glow, cover;
    word flags; /* MATERIAL_ flags */
    bool has_texture;
} look;

typedef struct material_table {
    ARRAY(material_record) records; /* the default material, then by slot */
    ARRAY(look) looks;
} material_table;

void materials_update(level *world);
void materials_free(material_table *materials);

/* The record that fills one of an object's slots. */
uint32_t materials_index(const level *world, const scene_object *object, uint32_t slot);
/* Of all of an object's slots together. */
look materials_look(const level *world, const scene_object *object, uint32_t slot_count);
