/* A layout as bytes. After the signature come, as 32-bit little-endian words and counted strings: the
 * version, the density, the pages, the distinct unwraps and the objects. A hash of all that ends the file.
 * In version 2 each unwrap ends with its list of backs. A layout without any is written as version 1. */
#include "atlas/layout.h"

#include "scene/scene_limits.h"

#include <limits.h>
#include <string.h>

static const char SIGNATURE[] = "LUMELUVS";

enum {
    SIGNATURE_SIZE = sizeof SIGNATURE - 1,
    PLAIN_VERSION = 1,
    FULL_VERSION = 2, /* whose unwraps also have `backs` and `materials` */
    WORD_SIZE = 4,
    PIECE_WORDS = 2,
    TRIANGLE_WORDS = 7,
};

#define NO_TEXT UINT32_MAX

typedef ARRAY(layout_unwrap *) unwrap_array;

static void write_word(byte_array *out, uint32_t word)
{
    uint8_t bytes[WORD_SIZE];
    for (int i = 0; i < WORD_SIZE; i++)
        bytes[i] = (uint8_t)(word >> (CHAR_BIT * i));
    byte_array_append(out, bytes, sizeof bytes);
}

static void write_float(byte_array *out, float value)
{
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    write_word(out, word);
}

static void write_text(byte_array *out, const char *text)
{
    write_word(out, text ? (uint32_t)strlen(text) : NO_TEXT);
    if (text)
        byte_array_append(out, text, strlen(text));
}

static void write_size(byte_array *out, layout_size size)
{
    write_word(out, size.width);
    write_word(out, size.height);
}

static void write_unwrap(byte_array *out, const layout_unwrap *unwrap, uint32_t version)
{
    write_word(out, unwrap->piece_count);
    write_word(out, (uint32_t)layout_face_count(unwrap));
    byte_array_append(out, &unwrap->mesh, sizeof unwrap->mesh);
    if (version == FULL_VERSION)
        byte_array_append(out, &unwrap->materials, sizeof unwrap->materials);
    for (int axis = 0; axis < 3; axis++)
        write_float(out, unwrap->scale.axis[axis]);
    write_float(out, unwrap->density);
    for (uint32_t piece = 0; piece < unwrap->piece_count; piece++)
        write_size(out, unwrap->pieces[piece]);
    for (size_t triangle = 0; triangle < layout_face_count(unwrap); triangle++) {
        write_word(out, unwrap->triangle_pieces[triangle]);
        for (size_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++) {
            write_float(out, unwrap->uvs[corner].x);
            write_float(out, unwrap->uvs[corner].y);
        }
    }
    if (version == FULL_VERSION)
        write_word(out, backs_count(unwrap->backs));
    for (size_t back = 0; back < backs_count(unwrap->backs); back++)
        write_word(out, backs_front(unwrap->backs, back));
}

static int unwrap_compare(const void *a, const void *b)
{
    const layout_unwrap *first = *(layout_unwrap *const *)a;
    const layout_unwrap *second = *(layout_unwrap *const *)b;
    return memcmp(&first->key, &second->key, sizeof first->key);
}

/* Sorts by key, and leaves one of each. */
static void unwraps_deduplicate(unwrap_array *unwraps)
{
    if (unwraps->count == 0)
        return;
    qsort(unwraps->items, unwraps->count, sizeof(layout_unwrap *), unwrap_compare);
    size_t kept = 1;
    for (size_t i = 1; i < unwraps->count; i++)
        if (unwrap_compare(&unwraps->items[i], &unwraps->items[kept - 1]) != 0)
            unwraps->items[kept++] = unwraps->items[i];
    unwraps->count = kept;
}

static void write_object(byte_array *out, const layout_object *object, const unwrap_array *unwraps)
{
    layout_unwrap **found =
        bsearch(&object->unwrap, unwraps->items, unwraps->count, sizeof(layout_unwrap *), unwrap_compare);
    write_word(out, (uint32_t)(found - unwraps->items));
    write_text(out, object->id);
    for (uint32_t piece = 0; piece < object->unwrap->piece_count; piece++) {
        write_word(out, object->places[piece].page);
        write_word(out, object->places[piece].x);
        write_word(out, object->places[piece].y);
    }
}

static uint32_t version_for(const layout *shared)
{
    for (size_t i = 0; i < shared->objects.count; i++) {
        const layout_unwrap *unwrap = shared->objects.items[i] ? shared->objects.items[i]->unwrap : NULL;
        if (unwrap && (unwrap->backs || !content_hash_equal(unwrap->materials, (content_hash){0})))
            return FULL_VERSION;
    }
    return PLAIN_VERSION;
}

blob *layout_save(const layout *shared)
{
    uint32_t version = version_for(shared);
    byte_array out = {0};
    byte_array_append(&out, SIGNATURE, SIGNATURE_SIZE);
    write_word(&out, version);
    write_float(&out, shared->density);
    write_word(&out, (uint32_t)shared->pages.count);
    for (size_t i = 0; i < shared->pages.count; i++) {
        write_size(&out, shared->pages.items[i].size);
        write_text(&out, shared->pages.items[i].group);
    }

    unwrap_array unwraps = {0};
    for (size_t i = 0; i < shared->objects.count; i++)
        if (shared->objects.items[i])
            ARRAY_PUSH(unwraps, shared->objects.items[i]->unwrap);
    size_t object_count = unwraps.count;
    unwraps_deduplicate(&unwraps);
    write_word(&out, (uint32_t)unwraps.count);
    for (size_t i = 0; i < unwraps.count; i++)
        write_unwrap(&out, unwraps.items[i], version);
    write_word(&out, (uint32_t)object_count);
    for (size_t i = 0; i < shared->objects.count; i++)
        if (shared->objects.items[i])
            write_object(&out, shared->objects.items[i], &unwraps);
    ARRAY_FREE(unwraps);

    content_hash check = content_hash_of(out.items, out.count);
    byte_array_append(&out, &check, sizeof check);
    return blob_adopt(out.items, out.count);
}

/* Once `fault` is set, every read yields zero. */
typedef struct reader {
    const uint8_t *next;
    size_t left;
    const char *fault;
    uint32_t version;
} reader;

static bool read_require(reader *in, bool condition, const char *fault)
{
    if (!condition && !in->fault)
        in->fault = fault;
    return !in->fault;
}

static bool read_has(reader *in, uint64_t size)
{
    return read_require(in, size <= in->left, "it is cut short");
}

static void read_bytes(reader *in, void *data, size_t size)
{
    if (!read_has(in, size))
        return;
    memcpy(data, in->next, size);
    in->next += size;
    in->left -= size;
}

static uint32_t read_word(reader *in)
{
    uint8_t bytes[WORD_SIZE] = {0};
    read_bytes(in, bytes, sizeof bytes);
    uint32_t word = 0;
    for (int i = 0; i < WORD_SIZE; i++)
        word |= (uint32_t)bytes[i] << (CHAR_BIT * i);
    return word;
}

static float read_float(reader *in, float low, float high)
{
    uint32_t word = read_word(in);
    float value;
    memcpy(&value, &word, sizeof value);
    read_require(in, isfinite(value) && value >= low && value <= high, "a number is out of range");
    return value;
}

static char *read_text(reader *in)
{
    uint32_t length = read_word(in);
    if (length == NO_TEXT || !read_has(in, length))
        return NULL;
    char *text = NEW(char, (size_t)length + 1);
    read_bytes(in, text, length);
    read_require(in, strlen(text) == length, "a name holds a zero byte");
    return text;
}

static uint32_t read_texels(reader *in, uint32_t least)
{
    uint32_t texels = read_word(in);
    read_require(in, texels >= least && texels <= LIMIT_PAGE_SIDE && texels % LAYOUT_BLOCK == 0,
                 "a rectangle has an impossible size or place");
    return texels;
}

static layout_size read_size(reader *in)
{
    uint32_t width = read_texels(in, LAYOUT_BLOCK);
    return (layout_size){width, read_texels(in, LAYOUT_BLOCK)};
}

static void read_triangle(reader *in, layout_unwrap *unwrap, size_t triangle)
{
    uint32_t piece = read_word(in);
    if (!read_require(in, piece < unwrap->piece_count, "a triangle names a missing piece"))
        return;
    unwrap->triangle_pieces[triangle] = piece;
    for (size_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++) {
        unwrap->uvs[corner].x = read_float(in, 0, (float)unwrap->pieces[piece].width);
        unwrap->uvs[corner].y = read_float(in, 0, (float)unwrap->pieces[piece].height);
    }
}

static void read_backs(reader *in, layout_unwrap *unwrap)
{
    uint32_t count = in->version == FULL_VERSION ? read_word(in) : 0;
    if (count == 0 || !read_require(in, count <= unwrap->triangle_count / 2, "an unwrap has too many backs"))
        return;
    uint32_t *fronts = NEW(uint32_t, count);
    for (uint32_t back = 0; back < count; back++)
        fronts[back] = read_word(in);
    layout_unwrap_set_backs(unwrap, blob_adopt(fronts, count * sizeof *fronts));
    read_require(in, backs_are_valid(unwrap->backs, unwrap->triangle_count),
                 "a back names a missing triangle");
}

static void read_unwrap(reader *in, unwrap_array *unwraps)
{
    uint64_t pieces = read_word(in);
    uint64_t triangles = read_word(in);
    if (!read_require(in, pieces > 0, "an unwrap has no piece") ||
        !read_has(in, WORD_SIZE * (PIECE_WORDS * pieces + TRIANGLE_WORDS * triangles)))
        return;
    layout_unwrap *unwrap = layout_unwrap_create((uint32_t)pieces, (uint32_t)triangles);
    ARRAY_PUSH(*unwraps, unwrap);
    read_bytes(in, &unwrap->mesh, sizeof unwrap->mesh);
    if (in->version == FULL_VERSION)
        read_bytes(in, &unwrap->materials, sizeof unwrap->materials);
    for (int axis = 0; axis < 3; axis++)
        unwrap->scale.axis[axis] = read_float(in, nextafterf(0, 1), INFINITY);
    unwrap->density = read_float(in, 0, INFINITY);
    for (size_t piece = 0; piece < pieces; piece++)
        unwrap->pieces[piece] = read_size(in);
    for (size_t triangle = 0; triangle < triangles; triangle++)
        read_triangle(in, unwrap, triangle);
    read_backs(in, unwrap);
    layout_unwrap_seal(unwrap);
}

static layout_place read_place(reader *in, const layout *loaded, layout_size size)
{
    layout_place place = {.page = read_word(in)};
    place.x = read_texels(in, 0);
    place.y = read_texels(in, 0);
    if (place.page != LAYOUT_NO_PAGE &&
        read_require(in, place.page < loaded->pages.count, "an object names a missing page")) {
        layout_size page = loaded->pages.items[place.page].size;
        read_require(in, place.x + size.width <= page.width && place.y + size.height <= page.height,
                     "a rectangle leaves its page");
    }
    return place;
}

static void read_object(reader *in, layout *loaded, const unwrap_array *unwraps)
{
    uint32_t index = read_word(in);
    char *id = read_text(in);
    if (read_require(in, id && index < unwraps->count, "an object lacks its name or its unwrap")) {
        layout_object *object = layout_object_create(id, unwraps->items[index]);
        ARRAY_PUSH(loaded->objects, object);
        for (uint32_t piece = 0; piece < object->unwrap->piece_count; piece++)
            object->places[piece] = read_place(in, loaded, object->unwrap->pieces[piece]);
    }
    free(id);
}

static void read_layout(reader *in, layout *loaded)
{
    loaded->density = read_float(in, 0, INFINITY);
    for (uint32_t left = read_word(in); left > 0 && !in->fault; left--) {
        layout_page page = {.size = read_size(in)};
        page.group = read_text(in);
        ARRAY_PUSH(loaded->pages, page);
    }
    read_require(in, loaded->pages.count <= LAYOUT_MAX_PAGES, "it has too many pages");
    unwrap_array unwraps = {0};
    for (uint32_t left = read_word(in); left > 0 && !in->fault; left--)
        read_unwrap(in, &unwraps);
    for (uint32_t left = read_word(in); left > 0 && !in->fault; left--)
        read_object(in, loaded, &unwraps);
    read_require(in, in->left == 0, "something follows its end");
    for (size_t i = 0; i < unwraps.count; i++)
        layout_unwrap_release(unwraps.items[i]);
    ARRAY_FREE(unwraps);
}

status layout_load(const blob *bytes, layout **loaded, error *err)
{
    const uint8_t *data = bytes->data;
    content_hash check;
    if (bytes->size < SIGNATURE_SIZE + WORD_SIZE + sizeof check ||
        memcmp(data, SIGNATURE, SIGNATURE_SIZE) != 0)
        return error_set(err, STATUS_INVALID, "this is not a saved layout; take one from a bake folder");
    size_t size = bytes->size - sizeof check;
    reader in = {.next = data + SIGNATURE_SIZE, .left = size - SIGNATURE_SIZE};
    in.version = read_word(&in);
    if (in.version != PLAIN_VERSION && in.version != FULL_VERSION)
        return error_set(
            err, STATUS_INVALID,
            "the saved layout has format %u, and this Lumel reads up to format %d; bake without it",
            in.version, FULL_VERSION);
    memcpy(&check, data + size, sizeof check);
    read_require(&in, content_hash_equal(check, content_hash_of(data, size)), "its checksum is wrong");

    layout *result = layout_create();
    read_layout(&in, result);
    if (in.fault) {
        layout_release(result);
        return error_set(err, STATUS_INVALID, "the saved layout is damaged (%s); bake without it", in.fault);
    }
    *loaded = result;
    return STATUS_OK;
}
