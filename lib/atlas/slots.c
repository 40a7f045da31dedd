#include "atlas/slots.h"

uint32_t slots_count(const scene_mesh *mesh)
{
    uint32_t count = 1;
    for (size_t i = 0; mesh->parts && i < mesh->parts->size / sizeof(mesh_part); i++)
        count = MAX(count, ((const mesh_part *)mesh->parts->data)[i].slot + 1);
    return count;
}

static slot_rule rule_of(const scene_object *object, const scene_material *material)
{
    if (!material)
        return (slot_rule){object->density_scale, object->lightmapped, true, false};
    return (slot_rule){
        .density_scale = object->density_scale * material->density_scale,
        .is_lit = object->lightmapped && material->lightmapped,
        .is_opaque = material->alpha_mode == ALPHA_OPAQUE && material->transmission == 0,
        .is_double_sided = material->double_sided,
    };
}

slot_rules slots_of(const scene *snapshot, const scene_object *object)
{
    slot_rules slots = {0};
    ARRAY_RESIZE(slots, slots_count(scene_find(snapshot, SCENE_MESH, object->mesh)));
    for (uint32_t slot = 0; slot < slots.count; slot++)
        slots.items[slot] =
            rule_of(object, scene_find(snapshot, SCENE_MATERIAL, scene_object_material(object, slot)));
    return slots;
}

content_hash slots_key(const slot_rules *slots, float density, bool with_hiding)
{
    slot_rule *rules = memory_copy(slots->items, slots->count * sizeof *rules);
    for (size_t slot = 0; slot < slots->count; slot++) {
        rules[slot].density_scale *= density;
        rules[slot].is_opaque &= with_hiding;
        rules[slot].is_double_sided &= with_hiding;
    }
    content_hash key = content_hash_of(rules, slots->count * sizeof *rules);
    free(rules);
    return key;
}

bool slots_have_key(const slot_rules *slots, float density, content_hash key)
{
    return content_hash_equal(key, slots_key(slots, density, false)) ||
           content_hash_equal(key, slots_key(slots, density, true));
}
