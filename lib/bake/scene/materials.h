/* The scene's materials on the device. */
#pragma once

#include "bake/scene/source_set.h"

/* Hashes of the three things that a surface does to light. Each can change without the others. */
typedef struct material_hashes {
    content_hash albedo, emission;
    content_hash opacity; /* what it does to a ray that would pass it */
    word flags;           /* MATERIAL_ flags */
    bool has_texture;
} material_hashes;

/* Both arrays hold the default material, and then the scene's by slot. */
typedef struct material_table {
    ARRAY(material_record) records;
    ARRAY(material_hashes) hashes;
} material_table;

void materials_update(material_table *table, const device_scene *resident);
void materials_free(material_table *table);

/* Returns the index of the record that fills one of an object's slots. */
uint32_t materials_index(const scene *snapshot, const scene_object *object, uint32_t slot);
/* Returns the hashes of all of an object's slots together. */
material_hashes materials_of_object(const material_table *table, const scene *snapshot,
                                    const scene_object *object, uint32_t slot_count);
