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

size_t gltf_texture_add(gltf_document *document, size_t image, texture_wrap wrap_s, texture_wrap wrap_t)
{
    static const int wraps[] = {
        [WRAP_REPEAT] = GLTF_WRAP_REPEAT, [WRAP_CLAMP] = GLTF_WRAP_CLAMP, [WRAP_MIRROR] = GLTF_WRAP_MIRROR};
    size_t sampler = json_push(document->root, "samplers",
                               json_pack("{si si}", "wrapS", wraps[wrap_s], "wrapT", wraps[wrap_t]));
    return json_push(document->root, "textures",
                     json_pack("{sI sI}", "source", (json_int_t)image, "sampler", (json_int_t)sampler));
}
