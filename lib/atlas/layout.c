#include "atlas/layout.h"

layout *layout_create(void)
{
    layout *created = NEW(layout, 1);
    atomic_init(&created->references, 1);
    return created;
}

layout *layout_retain(const layout *shared)
{
    layout *held = (layout *)shared;
    if (held)
        atomic_fetch_add(&held->references, 1);
    return held;
}

void layout_release(const layout *shared)
{
    layout *held = (layout *)shared;
    if (!held || atomic_fetch_sub(&held->references, 1) != 1)
        return;
    for (size_t i = 0; i < held->pages.count; i++)
        free(held->pages.items[i].group);
    for (size_t i = 0; i < held->objects.count; i++)
        layout_object_release(held->objects.items[i]);
    ARRAY_FREE(held->pages);
    ARRAY_FREE(held->objects);
    text_array_free(&held->warnings);
    free(held);
}

layout_object *layout_object_create(const char *id, const layout_unwrap *unwrap)
{
    layout_object *object = NEW(layout_object, 1);
    atomic_init(&object->references, 1);
    object->id = text_copy(id);
    object->unwrap = layout_unwrap_retain(unwrap);
    object->places = NEW(layout_place, unwrap->piece_count);
    return object;
}

layout_object *layout_object_retain(const layout_object *object)
{
    layout_object *held = (layout_object *)object;
    if (held)
        atomic_fetch_add(&held->references, 1);
    return held;
}

void layout_object_release(const layout_object *object)
{
    layout_object *held = (layout_object *)object;
    if (!held || atomic_fetch_sub(&held->references, 1) != 1)
        return;
    layout_unwrap_release(held->unwrap);
    free(held->places);
    free(held->id);
    free(held);
}

layout_unwrap *layout_unwrap_create(uint32_t piece_count, uint32_t triangle_count)
{
    layout_unwrap *unwrap = NEW(layout_unwrap, 1);
    atomic_init(&unwrap->references, 1);
    unwrap->piece_count = piece_count;
    unwrap->pieces = NEW(layout_size, piece_count);
    unwrap->triangle_count = triangle_count;
    unwrap->triangle_pieces = NEW(uint32_t, triangle_count);
    unwrap->uvs = NEW(vec2, 3 * (size_t)triangle_count);
    return unwrap;
}

void layout_unwrap_set_backs(layout_unwrap *unwrap, blob *backs)
{
    unwrap->backs = backs;
    unwrap->triangle_count -= backs_count(backs);
}

uint32_t layout_front_piece_count(const layout_unwrap *unwrap)
{
    uint32_t count = unwrap->backs ? 1 : unwrap->piece_count;
    for (size_t triangle = 0; count < unwrap->piece_count && triangle < unwrap->triangle_count; triangle++)
        count = MAX(count, unwrap->triangle_pieces[triangle] + 1);
    return count;
}

layout_unwrap layout_unwrap_flatten(const layout_unwrap *unwrap)
{
    return (layout_unwrap){.key = unwrap->key,
                           .scale = unwrap->scale,
                           .density = unwrap->density,
                           .piece_count = unwrap->piece_count,
                           .pieces = unwrap->pieces,
                           .triangle_count = (uint32_t)layout_face_count(unwrap),
                           .triangle_pieces = unwrap->triangle_pieces,
                           .uvs = unwrap->uvs};
}

void layout_unwrap_seal(layout_unwrap *unwrap)
{
    size_t triangles = layout_face_count(unwrap);
    content_hash parts[] = {
        unwrap->mesh,
        content_hash_of(&unwrap->scale, sizeof unwrap->scale),
        content_hash_of(&unwrap->density, sizeof unwrap->density),
        content_hash_of(unwrap->pieces, unwrap->piece_count * sizeof *unwrap->pieces),
        content_hash_of(unwrap->triangle_pieces, triangles * sizeof *unwrap->triangle_pieces),
        content_hash_of(unwrap->uvs, 3 * triangles * sizeof *unwrap->uvs),
    };
    unwrap->key = content_hash_of(parts, sizeof parts);
    if (unwrap->backs)
        unwrap->key = content_hash_join(unwrap->key, unwrap->backs->hash);
    if (!content_hash_equal(unwrap->materials, (content_hash){0}))
        unwrap->key = content_hash_join(unwrap->key, unwrap->materials);
}

layout_unwrap *layout_unwrap_retain(const layout_unwrap *unwrap)
{
    layout_unwrap *held = (layout_unwrap *)unwrap;
    if (held)
        atomic_fetch_add(&held->references, 1);
    return held;
}

void layout_unwrap_release(const layout_unwrap *unwrap)
{
    layout_unwrap *held = (layout_unwrap *)unwrap;
    if (!held || atomic_fetch_sub(&held->references, 1) != 1)
        return;
    blob_release(held->backs);
    free(held->pieces);
    free(held->triangle_pieces);
    free(held->uvs);
    free(held);
}
