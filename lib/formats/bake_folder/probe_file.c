#include "formats/bake_folder/probe_file.h"

#include <string.h>

#define MAGIC "LUMELPRB"
#define VALIDITY_TAG "VALD"
#define STATIC_TAG "COEF"
#define STYLED_TAG "STYL"
#define VISIBILITY_TAG "VISI"

enum {
    VERSION = 1,
    TAG_SIZE = 4,
    ALIGNMENT = 4,
    PROBE_SIZE = PROBE_FLOATS * sizeof(float)
};

typedef struct file_header {
    char magic[sizeof MAGIC - 1];
    uint32_t version;
    uint32_t size; /* of the whole file in units of ALIGNMENT, since any chunk might be its last */
} file_header;

typedef struct chunk_header {
    char tag[TAG_SIZE];
    uint32_t grid, style;
    uint32_t size; /* in bytes, without this header and the padding that follows */
} chunk_header;

static void chunk_begin(byte_array *file, const char *tag, size_t grid, uint32_t style, size_t size)
{
    chunk_header header = {.grid = (uint32_t)grid, .style = style, .size = (uint32_t)size};
    memcpy(header.tag, tag, TAG_SIZE);
    byte_array_append(file, &header, sizeof header);
}

/* It lists the probes that have any surface in sight. */
static void visibility_encode(const baked_grid *light, size_t grid, byte_array *file)
{
    static const probe_visibility open;
    index_array listed = {0};
    for (uint32_t i = 0; i < grid_probe_count(light->grid); i++)
        if (memcmp(&light->visibility[i], &open, sizeof open) != 0)
            ARRAY_PUSH(listed, i);
    chunk_begin(file, VISIBILITY_TAG, grid, LAYER_STATIC, listed.count * (sizeof(uint32_t) + sizeof open));
    for (size_t i = 0; i < listed.count; i++)
        byte_array_append(file, &listed.items[i], sizeof(uint32_t));
    for (size_t i = 0; i < listed.count; i++)
        byte_array_append(file, &light->visibility[listed.items[i]], sizeof open);
    ARRAY_FREE(listed);
}

static void grid_encode(const baked_grid *light, size_t grid, byte_array *file)
{
    size_t count = grid_probe_count(light->grid);
    chunk_begin(file, VALIDITY_TAG, grid, LAYER_STATIC, count);
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(*file, light->probes[i].valid != 0);
    byte_array_align(file, ALIGNMENT);
    chunk_begin(file, STATIC_TAG, grid, LAYER_STATIC, count * PROBE_SIZE);
    for (size_t i = 0; i < count; i++)
        byte_array_append(file, light->probes[i].sh, PROBE_SIZE);

    const styled_probe *styled = light->styled.items;
    for (size_t first = 0, end = 0; first < light->styled.count; first = end) {
        while (end < light->styled.count && styled[end].style == styled[first].style)
            end++;
        chunk_begin(file, STYLED_TAG, grid, styled[first].style,
                    (end - first) * (sizeof(uint32_t) + PROBE_SIZE));
        for (size_t i = first; i < end; i++)
            byte_array_append(file, &styled[i].index, sizeof(uint32_t));
        for (size_t i = first; i < end; i++)
            byte_array_append(file, styled[i].sh, PROBE_SIZE);
    }
    if (light->visibility)
        visibility_encode(light, grid, file);
}

void probe_file_encode(const baked_scene *baked, byte_array *file)
{
    file_header header = {.version = VERSION};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    byte_array_append(file, &header, sizeof header);
    for (size_t grid = 0; grid < baked->grids.count; grid++)
        grid_encode(&baked->grids.items[grid], grid, file);
    header.size = (uint32_t)(file->count / ALIGNMENT);
    memcpy(file->items, &header, sizeof header);
}

/* Zeroed if the file is of another kind. */
static file_header header_read(const byte_array *file)
{
    file_header header = {0};
    if (file->count >= sizeof header && memcmp(file->items, MAGIC, sizeof header.magic) == 0)
        memcpy(&header, file->items, sizeof header);
    return header;
}

bool probe_file_is_newer(const byte_array *file)
{
    return header_read(file).version > VERSION;
}

static bool coefficients_decode(const uint8_t *bytes, float sh[PROBE_FLOATS])
{
    memcpy(sh, bytes, PROBE_SIZE);
    for (size_t i = 0; i < PROBE_FLOATS; i++)
        if (!isfinite(sh[i]))
            return false;
    return true;
}

static bool styled_decode(chunk_header chunk, const uint8_t *bytes, baked_grid *light)
{
    size_t count = chunk.size / (sizeof(uint32_t) + PROBE_SIZE);
    for (size_t i = 0; i < count; i++) {
        styled_probe probe = {.style = chunk.style};
        memcpy(&probe.index, bytes + i * sizeof(uint32_t), sizeof probe.index);
        if (probe.index >= grid_probe_count(light->grid) ||
            !coefficients_decode(bytes + count * sizeof(uint32_t) + i * PROBE_SIZE, probe.sh))
            return false;
        ARRAY_PUSH(light->styled, probe);
    }
    return chunk.size == count * (sizeof(uint32_t) + PROBE_SIZE);
}

static bool visibility_decode(chunk_header chunk, const uint8_t *bytes, baked_grid *light)
{
    size_t count = chunk.size / (sizeof(uint32_t) + sizeof(probe_visibility));
    light->visibility = NEW(probe_visibility, grid_probe_count(light->grid));
    for (size_t i = 0; i < count; i++) {
        uint32_t index = 0;
        memcpy(&index, bytes + i * sizeof index, sizeof index);
        if (index >= grid_probe_count(light->grid))
            return false;
        memcpy(&light->visibility[index], bytes + count * sizeof index + i * sizeof(probe_visibility),
               sizeof(probe_visibility));
    }
    return chunk.size == count * (sizeof(uint32_t) + sizeof(probe_visibility));
}

/* False if it does not fit the bake. A chunk of an unknown kind is passed over. */
static bool chunk_decode(chunk_header chunk, const uint8_t *bytes, baked_scene *baked)
{
    if (chunk.grid >= baked->grids.count)
        return false;
    baked_grid *light = &baked->grids.items[chunk.grid];
    size_t count = grid_probe_count(light->grid);
    if (memcmp(chunk.tag, VALIDITY_TAG, TAG_SIZE) == 0) {
        if (chunk.size != count || light->probes)
            return false;
        light->probes = NEW(bake_probe, count);
        for (size_t i = 0; i < count; i++)
            light->probes[i].valid = bytes[i] != 0;
    } else if (memcmp(chunk.tag, STATIC_TAG, TAG_SIZE) == 0) {
        bool fits = light->probes && chunk.size == count * PROBE_SIZE;
        for (size_t i = 0; fits && i < count; i++)
            fits = coefficients_decode(bytes + i * PROBE_SIZE, light->probes[i].sh);
        return fits;
    } else if (memcmp(chunk.tag, STYLED_TAG, TAG_SIZE) == 0) {
        return chunk.style > 0 && chunk.style < baked->styles.count && styled_decode(chunk, bytes, light);
    } else if (memcmp(chunk.tag, VISIBILITY_TAG, TAG_SIZE) == 0) {
        return !light->visibility && visibility_decode(chunk, bytes, light);
    }
    return true;
}

status probe_file_decode(const byte_array *file, baked_scene *baked, error *err)
{
    file_header header = header_read(file);
    if (header.version != VERSION)
        return error_set(err, STATUS_INVALID, "it is not a file of probes; bake the scene again");
    if ((size_t)header.size * ALIGNMENT != file->count)
        return error_set(err, STATUS_INVALID, "it is cut short or too long; bake the scene again");
    size_t lit_grids = 0;
    for (size_t at = sizeof header; at < file->count;) {
        chunk_header chunk = {0};
        size_t left = file->count - at;
        memcpy(&chunk, file->items + at, MIN(sizeof chunk, left));
        if (sizeof chunk + chunk.size > left || !chunk_decode(chunk, file->items + at + sizeof chunk, baked))
            return error_set(
                err, STATUS_INVALID,
                "the chunk at byte %zu does not fit the bake's grids or styles; bake the scene again", at);
        lit_grids += memcmp(chunk.tag, STATIC_TAG, TAG_SIZE) == 0 && chunk.grid == lit_grids;
        at += sizeof chunk + ((size_t)chunk.size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    if (lit_grids < baked->grids.count)
        return error_set(err, STATUS_INVALID, "it lacks the probes of grid \"%s\"; bake the scene again",
                         baked->grids.items[lit_grids].grid->item.id);
    return STATUS_OK;
}
