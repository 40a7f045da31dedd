#include "bake/scene/materials.h"

#include "bake/scene/device_scene.h"

_Static_assert((int)WRAP_CLAMP == EDGE_CLAMP && (int)WRAP_MIRROR == EDGE_MIRROR, "one numbering");

static texture_record texture_make(const device_scene *resident, const scene_texture *texture, word flags)
{
    texture_record record = images_texture(resident->images, resident->snapshot, texture->image);
    if (!record.first_pixel)
        return record;
    float cosine = cosf(texture->rotation), sine = sinf(texture->rotation);
    record.flags |= flags | (texture->uv_set ? TEXTURE_SECOND_UVS : 0);
    record.edges[0] = texture->wrap_s, record.edges[1] = texture->wrap_t;
    record.transform[0] = vec3_make(cosine * texture->scale.x, sine * texture->scale.y, texture->offset.x);
    record.transform[1] = vec3_make(-sine * texture->scale.x, cosine * texture->scale.y, texture->offset.y);
    return record;
}

static material_record record_make(const device_scene *resident, const scene_material *material)
{
    word flags =
        (material->double_sided ? MATERIAL_DOUBLE_SIDED : 0) |
        (material->translucency > 0 ? MATERIAL_TRANSLUCENT | MATERIAL_DOUBLE_SIDED : 0) |
        (material->alpha_mode == ALPHA_MASK ? MATERIAL_MASKED : 0) |
        (material->alpha_mode == ALPHA_BLEND ? MATERIAL_BLENDED : 0) |
        (material->alpha_mode != ALPHA_OPAQUE || material->transmission > 0 ? MATERIAL_SEE_THROUGH : 0) |
        (vec3_largest(material->emission) > 0 ? MATERIAL_EMITS : 0);
    return (material_record){
        .flags = flags,
        .style = scene_style_number(resident->snapshot, material->style),
        .albedo = material->albedo,
        .emission = material->emission,
        .alpha = material->alpha,
        .alpha_cutoff = material->alpha_cutoff,
        .transmission = material->transmission,
        .albedo_texture = texture_make(resident, &material->albedo_texture, 0),
        .emission_texture = texture_make(resident, &material->emission_texture, 0),
        .transmission_texture = texture_make(resident, &material->transmission_texture, TEXTURE_DATA),
        .translucency = material->translucency,
        .translucency_color = material->translucency_color,
        .translucency_texture = texture_make(resident, &material->translucency_texture, 0),
        .translucency_color_texture = texture_make(resident, &material->translucency_color_texture, 0),
    };
}

static content_hash record_hash(const device_scene *resident, material_record part, const char *image)
{
    return images_hash(resident->snapshot, content_hash_of(&part, sizeof part), image);
}

static material_hashes hashes_make(const device_scene *resident, const scene_material *material,
                                   const material_record *record)
{
    material_record albedo = {.albedo = record->albedo, .albedo_texture = record->albedo_texture};
    material_record emission = {
        .style = record->style, .emission = record->emission, .emission_texture = record->emission_texture};
    material_record opacity = {.flags = record->flags & ~(word)MATERIAL_EMITS};
    material_hashes made = {
        .albedo = record_hash(resident, albedo, material->albedo_texture.image),
        .emission = record_hash(resident, emission, material->emission_texture.image),
        .opacity = record_hash(resident, opacity, NULL),
        .flags = record->flags,
        .has_texture = record->albedo_texture.first_pixel || record->emission_texture.first_pixel ||
                       record->transmission_texture.first_pixel || record->translucency_texture.first_pixel ||
                       record->translucency_color_texture.first_pixel,
    };
    if (record->flags & MATERIAL_TRANSLUCENT) {
        material_record through = {.translucency = record->translucency,
                                   .translucency_color = record->translucency_color,
                                   .translucency_texture = record->translucency_texture,
                                   .translucency_color_texture = record->translucency_color_texture};
        content_hash scattering = images_hash(
            resident->snapshot, record_hash(resident, through, material->translucency_texture.image),
            material->translucency_color_texture.image);
        made.albedo = content_hash_join(made.albedo, scattering);
    }
    if (record->flags & MATERIAL_SEE_THROUGH)
        made.opacity =
            images_hash(resident->snapshot, record_hash(resident, *record, material->albedo_texture.image),
                        material->transmission_texture.image);
    return made;
}

void materials_update(material_table *table, const device_scene *resident)
{
    uint32_t count = 1 + scene_slot_count(resident->snapshot, SCENE_MATERIAL);
    ARRAY_RESIZE(table->records, count);
    ARRAY_RESIZE(table->hashes, count);
    scene_material *plain = scene_item_create(SCENE_MATERIAL, "");
    plain->albedo = vec3_splat(DEFAULT_ALBEDO);
    for (uint32_t i = 0; i < count; i++) {
        const scene_material *material = i ? scene_at(resident->snapshot, SCENE_MATERIAL, i - 1) : NULL;
        material = material ? material : plain;
        table->records.items[i] = record_make(resident, material);
        table->hashes.items[i] = hashes_make(resident, material, &table->records.items[i]);
    }
    scene_item_release(plain);
    workspace_write(resident->memory->space, BUFFER_MATERIALS, 0, count, table->records.items);
}

void materials_free(material_table *table)
{
    ARRAY_FREE(table->records);
    ARRAY_FREE(table->hashes);
}

uint32_t materials_index(const scene *snapshot, const scene_object *object, uint32_t slot)
{
    uint32_t found = scene_slot_of(snapshot, SCENE_MATERIAL, scene_object_material(object, slot));
    return found == SCENE_NO_SLOT ? 0 : found + 1;
}

material_hashes materials_of_object(const material_table *table, const scene *snapshot,
                                    const scene_object *object, uint32_t slot_count)
{
    material_hashes all = {0};
    for (uint32_t slot = 0; slot < slot_count; slot++) {
        const material_hashes *one = &table->hashes.items[materials_index(snapshot, object, slot)];
        all = (material_hashes){content_hash_join(all.albedo, one->albedo),
                                content_hash_join(all.emission, one->emission),
                                content_hash_join(all.opacity, one->opacity), all.flags | one->flags,
                                all.has_texture || one->has_texture};
    }
    return all;
}
