#include "formats/gltf/material.h"

void gltf_material_set_emission(gltf_document *document, json_t *material, vec3 emission)
{
    float strength = MAX(vec3_largest(emission), 1);
    vec3 factor = vec3_make(emission.x / strength, emission.y / strength, emission.z / strength);
    json_put(material, "emissiveFactor", json_from_floats(factor.axis, 3));
    json_erase(material, GLTF_EMISSIVE_STRENGTH);
    if (strength > 1) {
        json_put(material, GLTF_EMISSIVE_STRENGTH, json_from_float(strength));
        gltf_extension_use(document, "KHR_materials_emissive_strength");
    }
}
