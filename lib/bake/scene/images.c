#include "bake/scene/images.h"

typedef struct resident_image {
    blob *source; /* NULL until it is sent */
    range pixels;
} resident_image;

struct image_table {
    allocator *memory;
    ARRAY(resident_image) slots;
};

float images_linear(uint8_t byte)
{
    float value = (float)byte / UINT8_MAX;
    return value <= 0.04045F ? value / 12.92F : powf((value + 0.055F) / 1.055F, 2.4F);
}

image_table *images_create(allocator *memory)
{
    float table[SRGB_TABLE_SIZE];
    for (int byte = 0; byte < SRGB_TABLE_SIZE; byte++)
        table[byte] = images_linear((uint8_t)byte);
    allocator_add(memory, BUFFER_PIXELS, SRGB_TABLE_SIZE, table);
    image_table *images = NEW(image_table, 1);
    images->memory = memory;
    return images;
}

void images_update(image_table *images, const scene *snapshot)
{
    for (uint32_t slot = 0; slot < images->slots.count; slot++) {
        resident_image *resident = &images->slots.items[slot];
        const scene_image *image = scene_at(snapshot, SCENE_IMAGE, slot);
        if (image && blob_equal(image->pixels, resident->source))
            continue;
        allocator_return(images->memory, BUFFER_PIXELS, &resident->pixels);
        blob_release(resident->source);
        resident->source = NULL;
    }
    ARRAY_RESIZE(images->slots, scene_slot_count(snapshot, SCENE_IMAGE));
}

void images_destroy(image_table *images)
{
    for (size_t slot = 0; slot < images->slots.count; slot++)
        blob_release(images->slots.items[slot].source);
    ARRAY_FREE(images->slots);
    free(images);
}

texture_record images_texture(image_table *images, const scene *snapshot, const char *id)
{
    uint32_t slot = scene_slot_of(snapshot, SCENE_IMAGE, id);
    if (slot == SCENE_NO_SLOT)
        return (texture_record){0};
    const scene_image *image = scene_at(snapshot, SCENE_IMAGE, slot);
    resident_image *resident = &images->slots.items[slot];
    if (!resident->source) {
        resident->source = blob_retain(image->pixels);
        resident->pixels = allocator_add(images->memory, BUFFER_PIXELS, image->pixels->size / sizeof(word),
                                         image->pixels->data);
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

content_hash images_hash(const scene *snapshot, content_hash record, const char *id)
{
    const scene_image *image = scene_find(snapshot, SCENE_IMAGE, id);
    return content_hash_join(record, image ? image->pixels->hash : record);
}
