#include "formats/bake_folder.h"
#include "formats/field_json.h"
#include "formats/gltf.h"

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

/* Takes over `value`. */
static status json_write(staging *stage, const char *name, json_t *value, size_t indent, error *err)
{
    char *dumped = json_dumps(value, JSON_INDENT(indent) | JSON_REAL_PRECISION(FLT_DECIMAL_DIG));
    char *text = text_format("%s\n", dumped);
    status result = staging_write(stage, name, text, strlen(text), err);
    free(text);
    free(dumped);
    json_decref(value);
    return result;
}

static status layer_write(staging *stage, const char *name, const float_image *light, uint32_t page,
                          const page_layer *layer, const bake_notes *notes, error *err)
{
    float_image image = *light;
    if (layer->layer != LAYER_STATIC) {
        image.pixels = memory_zeroed((size_t)image.width * image.height, IMAGE_CHANNELS * sizeof(float));
        notes->read_layer(notes->source, page, layer->layer, image.pixels);
    }
    byte_array bytes = {0};
    status result = image_encode_exr(&image, layer->channels, &bytes, err);
    if (result == STATUS_OK)
        result = staging_write(stage, name, bytes.items, bytes.count, err);
    ARRAY_FREE(bytes);
    if (image.pixels != light->pixels)
        free(image.pixels);
    return result;
}

static status page_write(staging *stage, const baked_scene *baked, uint32_t page, const bake_notes *notes,
                         json_t *manifest, error *err)
{
    const float_image *light = &baked->pages.items[page];
    json_t *entry = json_pack("{si si ss?}", "width", (int)light->width, "height", (int)light->height,
                              "group", baked->layout->pages.items[page].group);
    json_push(manifest, "pages", entry);
    for (const page_layer *layer = page_layers; layer < page_layers + COUNT_OF(page_layers); layer++) {
        if (layer->output && !(scene_settings_of(baked->snapshot)->outputs & layer->output))
            continue;
        json_put(entry, layer->name, json_sprintf("%s-%u.exr", layer->name, page));
        TRY(layer_write(stage, json_text_at(entry, layer->name), light, page, layer, notes, err));
    }
    return STATUS_OK;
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
            json_push(entry, "pieces", piece_describe(object, piece));
        json_array_append_new(described, entry);
    }
    return described;
}

static json_t *manifest_begin(const baked_scene *baked, const bake_notes *notes)
{
    json_t *manifest = json_pack(
        "{si s{ss ss ss} so so so s[] so s[{si ss}] s[] sO sO s[]}", "format", BAKE_FORMAT, "units", "length",
        "metre", "light", "lux", "color", "linear Rec.709", "settings",
        fields_describe(&scene_settings_of(baked->snapshot)->item), "density",
        json_from_float(baked->layout->density), "white", json_from_float(baked_white(baked)), "pages",
        "objects", objects_describe(baked->layout), "styles", "number", 0, "name", "static", "grids",
        "shadow_channels", notes->shadow_channels, "statistics", notes->statistics, "warnings");
    json_put(manifest, "settings/density", json_from_float(baked->layout->density));
    for (size_t i = 0; i < baked->grids.count; i++)
        json_push(manifest, "grids", grid_describe(baked->grids.items[i].grid));
    for (size_t i = 0; i < notes->warnings->count; i++)
        json_push(manifest, "warnings", json_string(notes->warnings->items[i]));
    return manifest;
}

static status geometry_write(staging *stage, const baked_scene *baked, error *err)
{
    byte_array glb = {0};
    blob *saved = layout_save(baked->layout);
    status result = gltf_export(baked->snapshot, baked->layout, &glb, err);
    if (result == STATUS_OK)
        result = staging_write(stage, BAKE_SCENE_NAME, glb.items, glb.count, err);
    if (result == STATUS_OK)
        result = staging_write(stage, BAKE_LAYOUT_NAME, saved->data, saved->size, err);
    blob_release(saved);
    ARRAY_FREE(glb);
    return result;
}

static status files_write(staging *stage, const baked_scene *baked, const bake_notes *notes, json_t *manifest,
                          error *err)
{
    TRY(geometry_write(stage, baked, err));
    for (uint32_t page = 0; page < baked->pages.count; page++)
        TRY(page_write(stage, baked, page, notes, manifest, err));
    TRY(json_write(stage, BAKE_PROBES_NAME, probes_describe(baked), 0, err));
    TRY(staging_write(stage, "preview.png", notes->preview->items, notes->preview->count, err));
    json_put(manifest, "files", json_copy(stage->files));
    return json_write(stage, MANIFEST_NAME, json_incref(manifest), 1, err);
}

status bake_folder_write(const char *folder, const baked_scene *baked, const bake_notes *notes, error *err)
{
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
