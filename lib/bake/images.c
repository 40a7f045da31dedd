#include "bake/level.h"

float images_linear(uint8_t byte)
{
    float value = (float)byte / UINT8_MAX;
    return value <= 0.04045F ? value / 12.92F : powf((value + 0.055F) / 1.055F, 2.4F);
}

void images_start(level *world)
{
    float table[SRGB_TABLE_SIZE];
    for (int byte = 0; byte < SRGB_TABLE_SIZE; byte++)
        table[byte] = images_linear((uint8_t)byte);
    store_add(&world->memory, BUFFER_PIXELS, SRGB_TABLE_SIZE, table);
}

void images_update(level *world)
{
    for (uint32_t slot = 0; slot < world->images.count; slot++) {
        resident_image *resident = &world->images.items[slot];
        const scene_image *image = scene_at(world->scene, SCENE_IMAGE, slot);
        if (image && blob_equal(image->pixels, resident->source))
            continue;
        store_return(&world->memory, BUFFER_PIXELS, &resident->pixels);
        blob_release(resident->source);
        resident->source = NULL;
    }
    ARRAY_RESIZE(world->images, scene_slot_count(world->scene, SCENE_IMAGE));
}

void images_free(image_table *images)
{
    for (size_t slot = 0; slot < images->count; slot++)
        blob_release(images->items[slot].source);
    ARRAY_FREE(*images);
}

texture_record images_texture(level *world, const char *id)
{
    uint32_t slot = scene_slot_of(world->scene, SCENE_IMAGE, id);
    if (slot == SCENE_NO_SLOT)
        return (texture_record){0};
    const scene_image *image = scene_at(world->scene, SCENE_IMAGE, slot);
    resident_image *resident = &world->images.items[slot];
    if (!resident->source) {
        resident->source = blob_retain(image->pixels);
        resident->pixels =
            store_add(&world->memory, BUFFER_PIXELS, image->pixels->size / sizeof(word), image->pixels->data);
    }
    return (texture_record){
        .first_pixel = resident->pixels.first,
        .width = image->width,
        .height = image->height,
        .flags = image->format == IMAGE_LINEAR ? TEXTURE_FLOATS : 0,
        .edges = {EDGE_CLAMP, EDGE_CLAMP},
        .transform = {vec3_make(1, 0, 0), vec3_make(0, 1, 0)},
    };
}

content_hash images_hash(const level *world, content_hash record, const char *id)
{
    const scene_image *image = scene_find(world->scene, SCENE_IMAGE, id);
    return content_hash_join(record, image ? image->pixels->hash : record);
}
