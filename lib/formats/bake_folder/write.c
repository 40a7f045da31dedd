#include "base/parallel.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/bake_folder/probe_file.h"
#include "formats/bake_folder/styles.h"
#include "formats/common/field_json.h"
#include "formats/gltf/gltf.h"

#include <float.h>
#include <string.h>

typedef struct page_layer {
    const char *name, *channels;
    uint32_t layer;
    uint32_t output; /* the OUTPUT_ flag that asks for it; 0: always written */
} page_layer;

static const page_layer page_layers[] = {
    {"lightmap", "RGB", LAYER_STATIC, 0},
    {"validity", "A", LAYER_STATIC, 0},
    {"directional", "RGB", LAYER_DIRECTIONAL, OUTPUT_DIRECTIONAL},
    {"ao", "RGB", LAYER_AO, OUTPUT_AO},
    {"shadowmask", "RGBA", LAYER_SHADOWMASK, OUTPUT_SHADOWMASK},
};

/* One file of the folder. They are encoded side by side. */
typedef struct member member;
typedef status member_encoder(const member *file, byte_array *bytes, error *err);

struct member {
    char *name;
    member_encoder *encode;
    const baked_scene *baked;
    const bake_notes *notes;
    const staging *stage;
    uint32_t page; /* or sheet */
    const page_layer *layer;
    content_hash hash; /* of the scene's file alone */
    error outcome;
};

typedef ARRAY(member) member_list;

/* Takes over `value`. */
static void json_append(json_t *value, size_t indent, byte_array *bytes)
{
    char *text = json_dumps(value, JSON_INDENT(indent) | JSON_REAL_PRECISION(FLT_DECIMAL_DIG));
    byte_array_append(bytes, text, strlen(text));
    ARRAY_PUSH(*bytes, '\n');
    free(text);
    json_decref(value);
}

/* A field that was not given, and has no value of its own then, is null. */
static json_t *fields_describe(const scene_item *item)
{
    json_t *described = json_object();
    const field_table *table = &kind_describe(item->kind)->table;
    for (const field *entry = table->fields; entry < table->fields + table->count; entry++) {
        json_t *value = field_to_json(entry, item);
        if (value)
            json_put(described, entry->name, value);
        if (value && field_check(entry, item, &(error){0}) != STATUS_OK)
            json_put(described, entry->name, json_null());
    }
    return described;
}

static json_t *grid_describe(const scene_grid *grid)
{
    json_t *described = json_pack("{ss}", "id", grid->item.id);
    json_object_update_new(described, fields_describe(&grid->item));
    const uint32_t *counts = grid->resolved_counts;
    json_put(described, "counts", json_pack("[iii]", (int)counts[0], (int)counts[1], (int)counts[2]));
    return described;
}

static json_t *probes_describe(const baked_scene *baked)
{
    json_t *described = json_pack("{s[]}", "grids");
    for (size_t i = 0; i < baked->grids.count; i++) {
        const baked_grid *light = &baked->grids.items[i];
        json_t *valid = json_array();
        json_t *coefficients = json_array();
        for (size_t probe = 0; probe < grid_probe_count(light->grid); probe++) {
            json_array_append_new(valid, json_boolean(light->probes[probe].valid));
            for (size_t k = 0; k < PROBE_FLOATS; k++)
                json_array_append_new(coefficients, json_real(light->probes[probe].sh[k]));
        }
        json_t *entry = grid_describe(light->grid);
        json_put(entry, "valid", valid);
        json_put(entry, "sh", coefficients);
        if (light->styled.count)
            json_put(entry, "styles", styled_probes_describe(light));
        json_push(described, "grids", entry);
    }
    return described;
}

static json_t *piece_describe(const layout_object *object, uint32_t piece)
{
    layout_place place = object->places[piece];
    layout_size size = object->unwrap->pieces[piece];
    return json_pack("{si s[iiii]}", "page", (int)place.page, "rectangle", (int)place.x, (int)place.y,
                     (int)size.width, (int)size.height);
}

static json_t *objects_describe(const layout *atlas_layout)
{
    json_t *described = json_array();
    for (size_t i = 0; i < atlas_layout->objects.count; i++) {
        const layout_object *object = atlas_layout->objects.items[i];
        if (!object || object->places[0].page == LAYOUT_NO_PAGE)
            continue;
        json_t *entry =
            json_pack("{ss so}", "id", object->id, "density", json_from_float(object->unwrap->density));
        json_object_update_new(entry, piece_describe(object, 0));
        for (uint32_t piece = 0; object->unwrap->piece_count > 1 && piece < object->unwrap->piece_count;
             piece++)
            if (layout_piece_is_lit(object, piece))
                json_push(entry, "pieces", piece_describe(object, piece));
        json_array_append_new(described, entry);
    }
    return described;
}

static json_t *manifest_begin(const baked_scene *baked, const bake_notes *notes)
{
    json_t *manifest =
        json_pack("{si s{ss ss ss} so so so s[] so s[] s[] sO sO s[]}", "format", BAKE_FORMAT, "units",
                  "length", "metre", "light", "lux", "color", "linear Rec.709", "settings",
                  fields_describe(&scene_settings_of(baked->snapshot)->item), "density",
                  json_from_float(baked->layout->density), "white", json_from_float(baked_white(baked)),
                  "pages", "objects", objects_describe(baked->layout), "styles", "grids", "shadow_channels",
                  notes->shadow_channels, "statistics", notes->statistics, "warnings");
    json_put(manifest, "settings/density", json_from_float(baked->layout->density));
    for (size_t i = 0; i < baked->styles.count; i++)
        json_push(manifest, "styles", json_pack("{si ss}", "number", (int)i, "name", baked->styles.items[i]));
    for (size_t i = 0; i < baked->grids.count; i++)
        json_push(manifest, "grids", grid_describe(baked->grids.items[i].grid));
    for (size_t i = 0; i < notes->warnings->count; i++)
        json_push(manifest, "warnings", json_string(notes->warnings->items[i]));
    return manifest;
}

static status layer_encode(const member *file, byte_array *bytes, error *err)
{
    float_image image = file->baked->pages.items[file->page];
    if (file->layer->layer == LAYER_STATIC)
        return image_encode_exr(&image, file->layer->channels, bytes, err);
    image.pixels = memory_zeroed((size_t)image.width * image.height, IMAGE_CHANNELS * sizeof(float));
    file->notes->read_layer(file->notes->source, file->page, file->layer->layer, image.pixels);
    status result = image_encode_exr(&image, file->layer->channels, bytes, err);
    free(image.pixels);
    return result;
}

static status sheet_encode(const member *file, byte_array *bytes, error *err)
{
    float_image image = sheet_draw(file->baked, file->page);
    status result = image_encode_exr(&image, "RGB", bytes, err);
    free(image.pixels);
    return result;
}

static status styled_tiles_encode(const member *file, byte_array *bytes, error *err)
{
    (void)err;
    json_append(styled_tiles_describe(file->baked), 0, bytes);
    return STATUS_OK;
}

static status scene_encode(const member *file, byte_array *bytes, error *err)
{
    const scene *authored = file->notes->authored;
    return gltf_export(authored ? authored : file->baked->snapshot, file->baked->layout, bytes, err);
}

static status layout_encode(const member *file, byte_array *bytes, error *err)
{
    (void)err;
    blob *saved = layout_save(file->baked->layout);
    byte_array_append(bytes, saved->data, saved->size);
    blob_release(saved);
    return STATUS_OK;
}

static status probes_encode(const member *file, byte_array *bytes, error *err)
{
    (void)err;
    json_append(probes_describe(file->baked), 0, bytes);
    return STATUS_OK;
}

static status binary_probes_encode(const member *file, byte_array *bytes, error *err)
{
    (void)err;
    probe_file_encode(file->baked, bytes);
    return STATUS_OK;
}

static status preview_encode(const member *file, byte_array *bytes, error *err)
{
    (void)err;
    file->notes->draw_preview(file->notes->source, file->baked, bytes);
    return STATUS_OK;
}

/* Takes over `name`. */
static void member_add(member_list *files, member file, char *name, member_encoder *encode)
{
    file.name = name;
    file.encode = encode;
    ARRAY_PUSH(*files, file);
}

/* Also describes the page in the manifest. */
static void page_add(member_list *files, member file, json_t *manifest)
{
    const float_image *light = &file.baked->pages.items[file.page];
    json_t *entry = json_pack("{si si ss?}", "width", (int)light->width, "height", (int)light->height,
                              "group", file.baked->layout->pages.items[file.page].group);
    json_push(manifest, "pages", entry);
    for (file.layer = page_layers; file.layer < page_layers + COUNT_OF(page_layers); file.layer++) {
        if (file.layer->output && !(scene_settings_of(file.baked->snapshot)->outputs & file.layer->output))
            continue;
        char *name = text_format("%s-%u.exr", file.layer->name, file.page);
        json_put(entry, file.layer->name, json_string(name));
        member_add(files, file, name, layer_encode);
    }
}

/* Also names them in the manifest. */
static void sheets_add(member_list *files, member file, json_t *manifest)
{
    json_put(manifest, "styled_tiles/index", json_string(STYLES_INDEX_NAME));
    member_add(files, file, text_copy(STYLES_INDEX_NAME), styled_tiles_encode);
    for (file.page = 0; file.page < sheet_count(file.baked); file.page++) {
        char *name = sheet_name(file.page);
        json_push(manifest, "styled_tiles/sheets", json_string(name));
        member_add(files, file, name, sheet_encode);
    }
}

static void member_write(void *files, size_t index)
{
    member *file = (member *)files + index;
    byte_array bytes = {0};
    const byte_array *given = file->encode == scene_encode ? file->notes->scene_file : NULL;
    const byte_array *content = given ? given : &bytes;
    status result = given ? STATUS_OK : file->encode(file, &bytes, &file->outcome);
    if (result == STATUS_OK)
        result = staging_write(file->stage, file->name, content->items, content->count, &file->outcome);
    if (file->encode == scene_encode)
        file->hash = content_hash_of(content->items, content->count);
    file->outcome.code = result;
    ARRAY_FREE(bytes);
}

static status files_write(const staging *stage, const baked_scene *baked, const bake_notes *notes,
                          json_t *manifest, error *err)
{
    member_list files = {0};
    member common = {.baked = baked, .notes = notes, .stage = stage};
    member_add(&files, common, text_copy("preview.png"), preview_encode);
    for (common.page = 0; common.page < baked->pages.count; common.page++)
        page_add(&files, common, manifest);
    if (baked->styled_tiles.count)
        sheets_add(&files, common, manifest);
    member_add(&files, common, text_copy(BAKE_SCENE_NAME), scene_encode);
    member_add(&files, common, text_copy(BAKE_LAYOUT_NAME), layout_encode);
    member_add(&files, common, text_copy(BAKE_PROBES_NAME), probes_encode);
    if (baked->grids.count) {
        json_put(manifest, "binary_probes", json_string(PROBE_FILE_NAME));
        member_add(&files, common, text_copy(PROBE_FILE_NAME), binary_probes_encode);
    }
    parallel_run(files.count, member_write, files.items);

    status result = STATUS_OK;
    for (member *file = files.items; file < files.items + files.count; file++) {
        if (result == STATUS_OK && file->outcome.code != STATUS_OK)
            result = (*err = file->outcome).code;
        json_push(manifest, "files", json_string(file->name));
        if (file->encode == scene_encode)
            manifest_note_scene(manifest, file->hash);
        free(file->name);
    }
    ARRAY_FREE(files);
    TRY(result);

    byte_array text = {0};
    json_append(json_incref(manifest), 1, &text);
    result = staging_write(stage, MANIFEST_NAME, text.items, text.count, err);
    ARRAY_FREE(text);
    return result;
}

status bake_folder_check(const char *folder, error *err)
{
    json_t *manifest = NULL;
    json_read_in(folder, MANIFEST_NAME, &manifest, &(error){0});
    bool is_conversion = json_at(manifest, "encoding");
    json_decref(manifest);
    if (is_conversion)
        return error_set(err, STATUS_INVALID,
                         "%s holds what lumel convert wrote, which is left alone; choose another folder",
                         folder);
    return staging_check(folder, err);
}

status bake_folder_write(const char *folder, const baked_scene *baked, const bake_notes *notes, error *err)
{
    TRY(bake_folder_check(folder, err));
    staging stage = {0};
    json_t *manifest = manifest_begin(baked, notes);
    status result = staging_begin(folder, &stage, err);
    if (result == STATUS_OK)
        result = files_write(&stage, baked, notes, manifest, err);
    if (result == STATUS_OK)
        result = staging_publish(&stage, err);
    staging_end(&stage);
    json_decref(manifest);
    return result;
}
