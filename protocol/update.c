#include "protocol/update.h"

#include "base/hash_map.h"
#include "scene/fields.h"
#include "scene/scene_limits.h"

#include <string.h>

static void write_sizes(writer *out, const char *key, const layout_size *sizes, uint32_t count)
{
    write_array(out, key);
    for (uint32_t piece = 0; piece < count; piece++) {
        write_map(out, NULL);
        write_unsigned(out, "width", sizes[piece].width);
        write_unsigned(out, "height", sizes[piece].height);
        write_end(out);
    }
    write_end(out);
}

static void write_unwrap(writer *out, const layout_unwrap *unwrap)
{
    write_map(out, NULL);
    write_bytes(out, "key", unwrap->key.bytes, sizeof unwrap->key.bytes);
    write_bytes(out, "mesh", unwrap->mesh.bytes, sizeof unwrap->mesh.bytes);
    write_bytes(out, "materials", unwrap->materials.bytes, sizeof unwrap->materials.bytes);
    write_floats(out, "scale", unwrap->scale.axis, 3);
    write_number(out, "density", unwrap->density);
    write_borrowed(out, "triangle_pieces", unwrap->triangle_pieces,
                   unwrap->triangle_count * sizeof(uint32_t));
    write_borrowed(out, "uvs", unwrap->uvs, 3 * sizeof(vec2) * unwrap->triangle_count);
    uint32_t front_count = layout_front_piece_count(unwrap);
    write_sizes(out, "pieces", unwrap->pieces, front_count);
    if (unwrap->backs) {
        size_t first = unwrap->triangle_count, count = backs_count(unwrap->backs);
        write_map(out, "backs");
        write_borrowed(out, "triangles", unwrap->backs->data, unwrap->backs->size);
        write_borrowed(out, "triangle_pieces", unwrap->triangle_pieces + first, count * sizeof(uint32_t));
        write_borrowed(out, "uvs", unwrap->uvs + 3 * first, 3 * sizeof(vec2) * count);
        write_sizes(out, "pieces", unwrap->pieces + front_count, unwrap->piece_count - front_count);
        write_end(out);
    }
    write_end(out);
}

static void write_unwraps(writer *out, const layout *current, const uint64_t *stamps, uint64_t since)
{
    hash_map known = {0};
    for (size_t slot = 0; slot < current->objects.count; slot++)
        if (current->objects.items[slot] && stamps[slot] <= since)
            hash_map_insert(&known, current->objects.items[slot]->unwrap->key);
    write_array(out, "unwraps");
    for (size_t slot = 0; slot < current->objects.count; slot++) {
        const layout_object *object = current->objects.items[slot];
        if (object && !hash_map_find(&known, object->unwrap->key)) {
            hash_map_insert(&known, object->unwrap->key);
            write_unwrap(out, object->unwrap);
        }
    }
    write_end(out);
    hash_map_free(&known);
}

static void write_places(writer *out, const char *key, const layout_place *places, uint32_t count)
{
    write_array(out, key);
    for (uint32_t piece = 0; piece < count; piece++) {
        layout_place place = places[piece];
        write_map(out, NULL);
        if (place.page != LAYOUT_NO_PAGE)
            write_unsigned(out, "page", place.page);
        write_unsigned(out, "x", place.x);
        write_unsigned(out, "y", place.y);
        write_end(out);
    }
    write_end(out);
}

static void write_object(writer *out, const layout_object *object)
{
    const layout_unwrap *unwrap = object->unwrap;
    uint32_t front_count = layout_front_piece_count(unwrap);
    write_text(out, "id", object->id);
    write_bytes(out, "unwrap", unwrap->key.bytes, sizeof unwrap->key.bytes);
    write_places(out, "places", object->places, front_count);
    if (front_count < unwrap->piece_count)
        write_places(out, "back_places", object->places + front_count, unwrap->piece_count - front_count);
}

void write_layout(writer *out, const char *key, const layout *current, const uint64_t *stamps, uint64_t since)
{
    write_map(out, key);
    write_number(out, "density", current->density);
    write_array(out, "pages");
    for (size_t page = 0; page < current->pages.count; page++) {
        write_map(out, NULL);
        write_unsigned(out, "width", current->pages.items[page].size.width);
        write_unsigned(out, "height", current->pages.items[page].size.height);
        write_text(out, "group", current->pages.items[page].group);
        write_end(out);
    }
    write_end(out);
    write_unwraps(out, current, stamps, since);
    write_unsigned(out, "slots", current->objects.count);
    write_array(out, "objects");
    for (size_t slot = 0; slot < current->objects.count; slot++) {
        if (stamps[slot] <= since)
            continue;
        write_map(out, NULL);
        write_unsigned(out, "slot", slot);
        if (current->objects.items[slot])
            write_object(out, current->objects.items[slot]);
        write_end(out);
    }
    write_end(out);
    write_end(out);
}

static layout_size read_size(const msgpack_object *value)
{
    uint64_t width = member_unsigned(value, "width");
    uint64_t height = member_unsigned(value, "height");
    return (layout_size){(uint32_t)MIN(width, LIMIT_PAGE_SIDE), (uint32_t)MIN(height, LIMIT_PAGE_SIDE)};
}

/* The members that an unwrap has once for its fronts, and again for its backs. */
typedef struct sent_faces {
    msgpack_object_array pieces;
    msgpack_object_bin triangle_pieces, uvs;
    uint32_t count;
} sent_faces;

/* False if the arrays differ in length. */
static bool read_faces(const msgpack_object *value, sent_faces *faces)
{
    faces->pieces = value_array(value_member(value, "pieces"));
    faces->triangle_pieces = value_bytes(value_member(value, "triangle_pieces"));
    faces->uvs = value_bytes(value_member(value, "uvs"));
    faces->count = faces->triangle_pieces.size / sizeof(uint32_t);
    return faces->uvs.size == 3 * sizeof(vec2) * faces->count;
}

static void faces_copy(const sent_faces *faces, layout_unwrap *unwrap, size_t first, uint32_t first_piece)
{
    if (faces->count > 0) {
        memcpy(unwrap->triangle_pieces + first, faces->triangle_pieces.ptr, faces->count * sizeof(uint32_t));
        memcpy(unwrap->uvs + 3 * first, faces->uvs.ptr, faces->uvs.size);
    }
    for (uint32_t piece = 0; piece < faces->pieces.size; piece++)
        unwrap->pieces[first_piece + piece] = read_size(&faces->pieces.ptr[piece]);
}

/* NULL if it is malformed. */
static layout_unwrap *read_unwrap(const msgpack_object *value)
{
    sent_faces fronts, backs;
    msgpack_object_bin listed = value_bytes(value_member(value_member(value, "backs"), "triangles"));
    if (!read_faces(value, &fronts) || !read_faces(value_member(value, "backs"), &backs) ||
        listed.size != backs.count * sizeof(uint32_t))
        return NULL;
    layout_unwrap *unwrap =
        layout_unwrap_create(fronts.pieces.size + backs.pieces.size, fronts.count + backs.count);
    faces_copy(&fronts, unwrap, 0, 0);
    faces_copy(&backs, unwrap, fronts.count, fronts.pieces.size);
    layout_unwrap_set_backs(unwrap, backs.count ? blob_copy(listed.ptr, listed.size) : NULL);
    unwrap->density = (float)member_number(value, "density");
    value_hash(value_member(value, "materials"), &unwrap->materials);
    bool sound = value_hash(value_member(value, "key"), &unwrap->key) &&
                 value_hash(value_member(value, "mesh"), &unwrap->mesh) &&
                 value_floats(value_member(value, "scale"), unwrap->scale.axis, 3) &&
                 backs_are_valid(unwrap->backs, fronts.count);
    for (size_t face = 0; face < layout_face_count(unwrap); face++)
        sound = sound && unwrap->triangle_pieces[face] < unwrap->piece_count;
    if (sound)
        return unwrap;
    layout_unwrap_release(unwrap);
    return NULL;
}

static void unwraps_add(hash_map *unwraps, const layout_unwrap *unwrap)
{
    hash_entry *entry = hash_map_insert(unwraps, unwrap->key);
    if (!entry->pointer)
        entry->pointer = layout_unwrap_retain(unwrap);
}

static bool read_object(const msgpack_object *value, const hash_map *unwraps, layout *next)
{
    uint64_t slot = member_unsigned(value, "slot");
    if (slot >= next->objects.count)
        return false;
    layout_object_release(next->objects.items[slot]);
    next->objects.items[slot] = NULL;
    content_hash key;
    if (!value_hash(value_member(value, "unwrap"), &key))
        return true;

    const layout_unwrap *unwrap = hash_map_get(unwraps, key);
    msgpack_object_array places = value_array(value_member(value, "places"));
    msgpack_object_array back_places = value_array(value_member(value, "back_places"));
    char *id = value_text_copy(value_member(value, "id"));
    bool sound = id && unwrap && places.size + back_places.size == unwrap->piece_count;
    layout_object *object = next->objects.items[slot] = sound ? layout_object_create(id, unwrap) : NULL;
    for (uint32_t piece = 0; sound && piece < unwrap->piece_count; piece++) {
        const msgpack_object *place =
            piece < places.size ? &places.ptr[piece] : &back_places.ptr[piece - places.size];
        uint64_t page = LAYOUT_NO_PAGE;
        sound = !value_unsigned(value_member(place, "page"), &page) || page < next->pages.count;
        object->places[piece] = (layout_place){(uint32_t)page, (uint32_t)member_unsigned(place, "x"),
                                               (uint32_t)member_unsigned(place, "y")};
    }
    free(id);
    return sound;
}

static bool read_objects(const msgpack_object *value, const layout *previous, hash_map *unwraps, layout *next)
{
    uint64_t slots = member_unsigned(value, "slots");
    if (slots > LIMIT_MESSAGE_VALUES)
        return false;
    ARRAY_RESIZE(next->objects, slots);
    for (size_t slot = 0; previous && slot < MIN(slots, previous->objects.count); slot++) {
        next->objects.items[slot] = layout_object_retain(previous->objects.items[slot]);
        if (next->objects.items[slot])
            unwraps_add(unwraps, next->objects.items[slot]->unwrap);
    }
    msgpack_object_array sent = value_array(value_member(value, "unwraps"));
    for (uint32_t i = 0; i < sent.size; i++) {
        layout_unwrap *unwrap = read_unwrap(&sent.ptr[i]);
        if (!unwrap)
            return false;
        unwraps_add(unwraps, unwrap);
        layout_unwrap_release(unwrap);
    }
    msgpack_object_array objects = value_array(value_member(value, "objects"));
    for (uint32_t i = 0; i < objects.size; i++)
        if (!read_object(&objects.ptr[i], unwraps, next))
            return false;
    return true;
}

status read_layout(const msgpack_object *value, const layout *previous, layout **next, error *err)
{
    layout *result = layout_create();
    result->density = (float)member_number(value, "density");
    msgpack_object_array pages = value_array(value_member(value, "pages"));
    for (uint32_t i = 0; i < pages.size; i++)
        ARRAY_PUSH(result->pages,
                   (layout_page){.size = read_size(&pages.ptr[i]),
                                 .group = value_text_copy(value_member(&pages.ptr[i], "group"))});
    hash_map unwraps = {0};
    bool sound = read_objects(value, previous, &unwraps, result);
    for (hash_entry *entry = NULL; (entry = hash_map_next(&unwraps, entry));)
        layout_unwrap_release(entry->pointer);
    hash_map_free(&unwraps);
    if (!sound) {
        layout_release(result);
        return error_set(err, STATUS_INVALID, "the daemon sent a malformed layout");
    }
    *next = result;
    return STATUS_OK;
}

void write_tile(writer *out, tile_place place, const bake_tile *tile, uint64_t version)
{
    write_map(out, NULL);
    write_unsigned(out, "page", place.page);
    write_unsigned(out, "layer", place.layer);
    write_unsigned(out, "x", place.x);
    write_unsigned(out, "y", place.y);
    write_unsigned(out, "version", version);
    write_number(out, "scale", tile ? tile->scale : 1);
    if (tile)
        write_borrowed(out, "halves", tile->halves, sizeof tile->halves);
    write_end(out);
}

void write_progress(writer *out, const char *key, const bake_progress *progress)
{
    write_map(out, key);
    write_unsigned(out, "version", progress->version);
    write_text(out, "quality", quality_names[progress->quality]);
    write_number(out, "fraction", progress->fraction);
    write_unsigned(out, "rays", progress->rays);
    write_unsigned(out, "total_rays", progress->total_rays);
    write_unsigned(out, "largest_launch", progress->largest_launch);
    write_number(out, "seconds", progress->seconds);
    write_unsigned(out, "pieces_taken", progress->pieces_taken);
    write_unsigned(out, "pieces_ignored", progress->pieces_ignored);
    write_end(out);
}

bake_progress read_progress(const msgpack_object *value)
{
    return (bake_progress){
        .version = member_unsigned(value, "version"),
        .quality = read_quality(value_member(value, "quality")),
        .fraction = (float)member_number(value, "fraction"),
        .rays = member_unsigned(value, "rays"),
        .total_rays = member_unsigned(value, "total_rays"),
        .largest_launch = member_unsigned(value, "largest_launch"),
        .seconds = member_number(value, "seconds"),
        .pieces_taken = (uint32_t)member_unsigned(value, "pieces_taken"),
        .pieces_ignored = (uint32_t)member_unsigned(value, "pieces_ignored"),
    };
}

bake_quality read_quality(const msgpack_object *value)
{
    int quality = value_choice(value, quality_names);
    return quality < 0 ? QUALITY_NONE : (bake_quality)quality;
}

content_hash tile_key(tile_place place)
{
    content_hash key;
    _Static_assert(sizeof key.bytes == sizeof place, "a place fills a key");
    memcpy(key.bytes, &place, sizeof key.bytes);
    return key;
}

/* A block is keyed like a tile, in a layer of its own. */
content_hash probe_block_key(uint32_t grid_slot, uint32_t style, uint32_t start)
{
    return tile_key((tile_place){grid_slot, UINT32_MAX, start, style});
}
