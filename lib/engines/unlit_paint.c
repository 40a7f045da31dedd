#include "engines/unlit_paint.h"

#include "atlas/raster.h"
#include "base/parallel.h"
#include "formats/images/color.h"

#include <string.h>

typedef struct canvas {
    const shader *paint;
    uint32_t page, detail;
    layout_size size;
    uint8_t (*pixels)[IMAGE_CHANNELS];
    bool *is_painted;
} canvas;

/* The part of the canvas that one object lies in. */
typedef struct patch {
    canvas *target;
    const lit_object *object;
    layout_place corner;
    layout_size size;
    raster_texel *texels;
} patch;

static void patch_paint_row(void *context, size_t y)
{
    const patch *part = context;
    const canvas *target = part->target;
    shaded_triangle triangle = {.index = RASTER_EMPTY};
    for (size_t x = 0; x < part->size.width; x++) {
        raster_texel texel = part->texels[y * part->size.width + x];
        if (texel.triangle == RASTER_EMPTY)
            continue;
        if (texel.triangle != triangle.index)
            triangle = shader_prepare(target->paint, part->object, texel.triangle);
        vec3 weights = vec3_make(1 - texel.u - texel.v, texel.u, texel.v);
        vec3 color = shade_surface(target->paint, &triangle, weights);
        size_t index = (part->corner.y + y) * target->size.width + part->corner.x + x;
        for (int i = 0; i < 3; i++)
            target->pixels[index][i] = srgb_encode(color.axis[i]);
        target->pixels[index][3] =
            (uint8_t)lroundf(shade_opacity(target->paint, &triangle, weights) * UINT8_MAX);
        target->is_painted[index] = true;
    }
}

static void object_paint(canvas *target, const lit_object *object)
{
    const layout_unwrap *placed = object->placed->unwrap;
    size_t corner_count = 3 * (size_t)placed->triangle_count;
    box bounds = box_empty();
    for (size_t i = 0; i < corner_count; i++)
        bounds = box_include(
            bounds, vec3_scale(vec3_make(placed->uvs[i].x, placed->uvs[i].y, 0), (float)target->detail));
    bounds = box_grow(bounds, 1);
    vec3 most = vec3_make((float)target->size.width, (float)target->size.height, 0);
    vec3 low = vec3_min(vec3_max(bounds.low, vec3_splat(0)), most);
    vec3 high = vec3_min(vec3_max(bounds.high, low), most);
    patch part = {target, object, .corner = {.x = (uint32_t)low.x, .y = (uint32_t)low.y}};
    part.size =
        (layout_size){(uint32_t)ceilf(high.x) - part.corner.x, (uint32_t)ceilf(high.y) - part.corner.y};

    layout_unwrap *enlarged = layout_unwrap_create(1, placed->triangle_count);
    enlarged->pieces[0] = part.size;
    for (size_t i = 0; i < corner_count; i++)
        enlarged->uvs[i] = (vec2){placed->uvs[i].x * (float)target->detail - (float)part.corner.x,
                                  placed->uvs[i].y * (float)target->detail - (float)part.corner.y};
    part.texels = NEW(raster_texel, (size_t)part.size.width * part.size.height);
    raster_piece(enlarged, object->mesh, 0, part.texels);
    parallel_run(part.size.height, patch_paint_row, &part);
    free(part.texels);
    layout_unwrap_release(enlarged);
}

/* Gives every other pixel the nearest painted one's colour, since viewers make mipmaps. */
static void canvas_flood(canvas *target)
{
    size_t width = target->size.width;
    size_t count = width * target->size.height;
    index_array queue = {0};
    ARRAY_RESERVE(queue, count);
    for (size_t i = 0; i < count; i++)
        if (target->is_painted[i])
            ARRAY_PUSH(queue, (uint32_t)i);
    for (size_t next = 0; next < queue.count; next++) {
        size_t at = queue.items[next];
        size_t neighbours[] = {at % width ? at - 1 : at, (at + 1) % width ? at + 1 : at, at - width,
                               at + width};
        for (const size_t *other = neighbours; other < neighbours + COUNT_OF(neighbours); other++) {
            if (*other >= count || target->is_painted[*other])
                continue;
            memcpy(target->pixels[*other], target->pixels[at], sizeof *target->pixels);
            target->is_painted[*other] = true;
            ARRAY_PUSH(queue, (uint32_t)*other);
        }
    }
    ARRAY_FREE(queue);
}

void unlit_paint(const shader *paint, uint32_t page, uint32_t detail, byte_array *png)
{
    const lit_scene *lit = paint->lit;
    const float_image *light = &lit->baked->pages.items[page];
    canvas target = {paint, page, detail, .size = {light->width * detail, light->height * detail}};
    size_t count = (size_t)target.size.width * target.size.height;
    target.pixels = memory_zeroed(count, sizeof *target.pixels);
    target.is_painted = NEW(bool, count);
    for (const lit_object *object = lit->objects.items; object < lit->objects.items + lit->objects.count;
         object++)
        if (object->placed && object->placed->places[0].page == page)
            object_paint(&target, object);
    canvas_flood(&target);
    image_encode_png(*target.pixels, target.size.width, target.size.height, IMAGE_CHANNELS, png);
    free(target.is_painted);
    free(target.pixels);
}
