#include "bake/level.h"

_Static_assert((int)WRAP_CLAMP == EDGE_CLAMP && (int)WRAP_MIRROR == EDGE_MIRROR, "one numbering");

static texture_record texture_make(level *world, const scene_texture *texture, word flags)
{
    texture_record record = images_texture(world, texture->image);
    if (!record.first_pixel)
        return record;
    float cosine = cosf(texture->rotation), sine = sinf(texture->rotation);
    record.flags |= flags | (texture->uv_set ? TEXTURE_SECOND_UVS : 0);
    record.edges[0] = texture->wrap_s, record.edges[1] = texture->wrap_t;
    record.transform[0] = vec3_make(cosine * texture->scale.x, sine * texture->scale.y, texture->offset.x);
    record.transform[1] = vec3_make(-sine * texture->scale.x, cosine * texture->scale.y, texture->offset.y);
    return record;
}

static material_record record_make(level *world, const scene_material *material)
{
    word flags =
        (material->double_sided ? MATERIAL_DOUBLE_SIDED : 0) |
        (material->alpha_mode == ALPHA_MASK ? MATERIAL_MASKED : 0) |
        (material->alpha_mode == ALPHA_BLEND ? MATERIAL_BLENDED : 0) |
        (material->alpha_mode != ALPHA_OPAQUE || material->transmission > 0 ? MATERIAL_SEE_THROUGH : 0) |
        (vec3_largest(material->emission) > 0 ? MATERIAL_EMITS : 0);
    return (material_record){
        .flags = flags,
        .style = scene_style_number(world->scene, material->style),
        .albedo = material->albedo,
        .emission = material->emission,
        .alpha = material->alpha,
        .alpha_cutoff = material->alpha_cutoff,
        .transmission = material->transmission,
        .albedo_texture = texture_make(world, &material->albedo_texture, 0),
        .emission_texture = texture_make(world, &material->emission_texture, 0),
        .transmission_texture = texture_make(world, &material->transmission_texture, TEXTURE_DATA),
    };
}

static content_hash record_hash(const level *world, material_record part, const char *image)
{
    return images_hash(world, content_hash_of(&part, sizeof part), image);
}

static look look_make(const level *world, const scene_material *material, const material_record *record)
{
    material_record paint = {.albedo = record->albedo, .albedo_texture = record->albedo_texture};
    material_record glow = {
        .style = record->style, .emission = record->emission, .emission_texture = record->emission_texture};
    material_record cover = {.flags = record->flags & ~(word)MATERIAL_EMITS};
    look made = {
        .paint = record_hash(world, paint, material->albedo_texture.image),
        .glow = record_hash(world, glow, material->emission_texture.image),
        .cover = record_hash(world, cover, NULL),
        .flags = record->flags,
        .has_texture = record->albedo_texture.first_pixel || record->emission_texture.first_pixel ||
                       record->transmission_texture.first_pixel,
    };
    if (record->flags & MATERIAL_SEE_THROUGH)
        made.cover = images_hash(world, record_hash(world, *record, material->albedo_texture.image),
                                 material->transmission_texture.image);
    return made;
}

void materials_update(level *world)
{
    material_table *table = &world->materials;
    uint32_t count = 1 + scene_slot_count(world->scene, SCENE_MATERIAL);
    ARRAY_RESIZE(table->records, count);
    ARRAY_RESIZE(table->looks, count);
    scene_material *plain = scene_item_create(SCENE_MATERIAL, "");
    plain->albedo = vec3_splat(DEFAULT_ALBEDO);
    for (uint32_t i = 0; i < count; i++) {
        const scene_material *material = i ? scene_at(world->scene, SCENE_MATERIAL, i - 1) : NULL;
        material = material ? material : plain;
        table->records.items[i] = record_make(world, material);
        table->looks.items[i] = look_make(world, material, &table->records.items[i]);
    }
    scene_item_release(plain);
    workspace_write(world->memory.space, BUFFER_MATERIALS, 0, count, table->records.items);
}

void materials_free(material_table *materials)
{
    ARRAY_FREE(materials->records);
    ARRAY_FREE(materials->looks);
}

uint32_t materials_index(const level *world, const scene_object *object, uint32_t slot)
{
    uint32_t found = scene_slot_of(world->scene, SCENE_MATERIAL, scene_object_material(object, slot));
    return found == SCENE_NO_SLOT ? 0 : found + 1;
}

look materials_look(const level *world, const scene_object *object, uint32_t slot_count)
{
    look all = {0};
    for (uint32_t slot = 0; slot < slot_count; slot++) {
        const look *one = &world->materials.looks.items[materials_index(world, object, slot)];
        all = (look){content_hash_join(all.paint, one->paint), content_hash_join(all.glow, one->glow),
                     content_hash_join(all.cover, one->cover), all.flags | one->flags,
                     all.has_texture || one->has_texture};
    }
    return all;
}
