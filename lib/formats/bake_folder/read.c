#include "formats/bake_folder/bake_folder.h"
#include "formats/bake_folder/baked_styles.h"
#include "formats/bake_folder/exported_layout.h"
#include "formats/bake_folder/probe_file.h"
#include "formats/bake_folder/styles.h"
#include "formats/common/field_json.h"
#include "formats/common/file.h"
#include "formats/gltf/accessor.h"
#include "formats/gltf/load.h"
#include "formats/gltf/reader.h"
#include "scene/scene_limits.h"

static status manifest_read(const char *folder, json_t **manifest, error *err)
{
    status result = json_read_in(folder, MANIFEST_NAME, manifest, err);
    if (result == STATUS_NOT_FOUND)
        return error_set(err, result,
                         "%s is not a bake folder, as it has no " MANIFEST_NAME "; make one with lumel bake",
                         folder);
    if (result == STATUS_OK && json_size_at(*manifest, "format", 0) != BAKE_FORMAT)
        return error_set(err, STATUS_INVALID,
                         "%s: " MANIFEST_NAME " is not of format %d; bake the scene again", folder,
                         BAKE_FORMAT);
    if (result == STATUS_OK && json_at(*manifest, "encoding"))
        return error_set(err, STATUS_INVALID,
                         "%s was converted for an engine; name the bake that it came from", folder);
    return result;
}

status bake_folder_read_layout(const char *folder, const scene *snapshot, blob **saved, error *err)
{
    json_t *manifest = NULL;
    status result = manifest_read(folder, &manifest, err);
    json_decref(manifest);
    TRY(result);
    byte_array bytes = {0};
    TRY(file_read_in(folder, BAKE_LAYOUT_NAME, &bytes, err));
    blob *found = blob_adopt(bytes.items, bytes.count);
    layout *loaded = NULL;
    if (layout_load(found, &loaded, err) != STATUS_OK) {
        blob_release(found);
        return error_wrap(err, "%s: " BAKE_LAYOUT_NAME, folder);
    }
    layout *fitted = layout_fit_export(loaded, folder, snapshot);
    *saved = fitted ? layout_save(fitted) : blob_retain(found);
    layout_release(fitted);
    layout_release(loaded);
    blob_release(found);
    return STATUS_OK;
}

static status layer_read(const char *folder, const char *layer, size_t page, float_image *image, error *err)
{
    char *name = text_format("%s-%zu.exr", layer, page);
    status result = image_read_exr(folder, name, image, err);
    free(name);
    return result;
}

static status page_read(const char *folder, size_t page, baked_scene *baked, error *err)
{
    float_image light;
    TRY(layer_read(folder, "lightmap", page, &light, err));
    ARRAY_PUSH(baked->pages, light);
    ARRAY_PUSH(baked->layout->pages, (layout_page){.size = {light.width, light.height}});

    float_image validity;
    TRY(layer_read(folder, "validity", page, &validity, err));
    bool fits = validity.width == light.width && validity.height == light.height;
    for (size_t i = 0; fits && i < (size_t)light.width * light.height; i++)
        light.pixels[i * IMAGE_CHANNELS + 3] = validity.pixels[i * IMAGE_CHANNELS];
    free(validity.pixels);
    if (!fits)
        return error_set(err, STATUS_INVALID,
                         "%s: the layers of page %zu differ in size; bake the scene again", folder, page);
    return STATUS_OK;
}

/* Writes a primitive's light-map UVs, in texels of its page, for each of its corners. */
static status primitive_read_uvs(const gltf_document *document, const json_t *primitive, const json_t *place,
                                 layout_size page, vec2 *uvs, error *err)
{
    float scale[2];
    float offset[2];
    size_t source = json_size_at(primitive, "attributes/TEXCOORD_1", NO_INDEX);
    if (source == NO_INDEX || !json_floats_at(place, "scale", scale, 2) ||
        !json_floats_at(place, "offset", offset, 2))
        return error_set(err, STATUS_INVALID,
                         "it lacks TEXCOORD_1, a scale or an offset; bake the scene again");
    gltf_accessor accessor;
    TRY(gltf_accessor_open(document, source, &accessor, err));
    index_array corners = {0};
    status result = gltf_corners_read(document, primitive, &corners, err);
    for (size_t i = 0; i < corners.count && result == STATUS_OK; i++) {
        float uv[2] = {0};
        if (corners.items[i] < accessor.count)
            gltf_accessor_floats(&accessor, corners.items[i], uv, 2);
        uvs[i] = (vec2){(uv[0] * scale[0] + offset[0]) * (float)page.width,
                        (uv[1] * scale[1] + offset[1]) * (float)page.height};
    }
    ARRAY_FREE(corners);
    gltf_accessor_close(&accessor);
    return result;
}

/* Each object is one piece that covers its whole page. */
static status node_read_place(const gltf_asset *asset, const json_t *node, const char *id, layout *pages,
                              error *err)
{
    const json_t *place = json_at(node, LIGHTMAP_EXTRA);
    size_t page = json_size_at(place, "page", NO_INDEX);
    if (page >= pages->pages.count)
        return error_set(err, STATUS_INVALID, "its page is not in " MANIFEST_NAME "; bake the scene again");
    const scene_object *object = scene_find(asset->snapshot, SCENE_OBJECT, id);
    const scene_mesh *mesh = scene_find(asset->snapshot, SCENE_MESH, object->mesh);
    layout_unwrap *unwrap = layout_unwrap_create(1, mesh->triangle_count);
    unwrap->pieces[0] = pages->pages.items[page].size;
    layout_object *placed = layout_object_create(id, unwrap);
    layout_unwrap_release(unwrap);
    placed->places[0] = (layout_place){.page = (uint32_t)page};
    ARRAY_PUSH(pages->objects, placed);

    const json_t *primitives =
        json_at(gltf_element(&asset->document, "meshes", json_size_at(node, "mesh", 0)), "primitives");
    vec2 *uvs = placed->unwrap->uvs;
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        const json_t *primitive = json_array_get(primitives, i);
        size_t count = gltf_corner_count(&asset->document, primitive);
        if (count > 0)
            TRY(primitive_read_uvs(&asset->document, primitive, place, placed->unwrap->pieces[0], uvs, err));
        uvs += count;
    }
    return STATUS_OK;
}

static status asset_read_places(gltf_asset *asset, baked_scene *baked, error *err)
{
    text_array warnings = {0}; /* the bake gave them already */
    status result = gltf_asset_read(asset, NULL, &warnings, err);
    text_array_free(&warnings);
    TRY(result);
    baked->snapshot = scene_retain(asset->snapshot);
    for (size_t i = 0; i < gltf_count(&asset->document, "nodes"); i++) {
        const json_t *node = gltf_element(&asset->document, "nodes", i);
        const char *id = gltf_asset_id(asset, SCENE_OBJECT, i);
        if (id && json_at(node, LIGHTMAP_EXTRA) &&
            node_read_place(asset, node, id, baked->layout, err) != STATUS_OK)
            return item_blame(SCENE_OBJECT, id, err);
    }
    return STATUS_OK;
}

static status scene_read(const char *folder, baked_scene *baked, error *err)
{
    char *path = path_join(folder, BAKE_SCENE_NAME);
    gltf_asset asset = {0};
    status result = gltf_document_read(path, &asset.document, err);
    if (result == STATUS_OK && asset_read_places(&asset, baked, err) != STATUS_OK)
        result = error_wrap(err, "%s", path);
    gltf_asset_free(&asset);
    free(path);
    return result;
}

/* Adds a grid without its probes. */
static status grid_add(const json_t *entry, baked_scene *baked, error *err)
{
    const char *id = json_text_at(entry, "id");
    scene_grid *grid = scene_item_create(SCENE_GRID, id ? id : "");
    ARRAY_PUSH(baked->grids, (baked_grid){.grid = grid});
    const field_table *table = &kind_describe(SCENE_GRID)->table;
    for (const field *member = table->fields; member < table->fields + table->count; member++)
        if (json_at(entry, member->name))
            TRY(field_from_json(member, grid, json_at(entry, member->name), err));
    double count = (double)grid->counts[0] * grid->counts[1] * grid->counts[2];
    if (count == 0 || count > LIMIT_PROBES)
        return error_set(err, STATUS_INVALID, "its counts are missing or too large; bake the scene again");
    for (int axis = 0; axis < 3; axis++)
        grid->resolved_counts[axis] = grid->counts[axis];
    return STATUS_OK;
}

static status grid_read(const json_t *entry, baked_scene *baked, error *err)
{
    TRY(grid_add(entry, baked, err));
    baked_grid *light = &baked->grids.items[baked->grids.count - 1];
    const json_t *valid = json_at(entry, "valid");
    const json_t *coefficients = json_at(entry, "sh");
    size_t count = grid_probe_count(light->grid);
    if (json_array_size(valid) != count || json_array_size(coefficients) != count * PROBE_FLOATS)
        return error_set(err, STATUS_INVALID, "its probes do not match its counts; bake the scene again");
    light->probes = NEW(bake_probe, count);
    for (size_t probe = 0; probe < count; probe++) {
        light->probes[probe].valid = json_is_true(json_array_get(valid, probe));
        for (size_t k = 0; k < PROBE_FLOATS; k++)
            light->probes[probe].sh[k] =
                (float)json_number_value(json_array_get(coefficients, probe * PROBE_FLOATS + k));
    }
    return styled_probes_read(json_at(entry, "styles"), baked, light, err);
}

static status json_probes_read(const char *folder, baked_scene *baked, error *err)
{
    json_t *root = NULL;
    status result = json_read_in(folder, BAKE_PROBES_NAME, &root, err);
    const json_t *grids = json_at(root, "grids");
    for (size_t i = 0; i < json_array_size(grids) && result == STATUS_OK; i++)
        if (grid_read(json_array_get(grids, i), baked, err) != STATUS_OK)
            result = error_wrap(err, "%s: " BAKE_PROBES_NAME ": grids[%zu]", folder, i);
    json_decref(root);
    return result;
}

static status binary_probes_read(const char *folder, const json_t *grids, const byte_array *file,
                                 baked_scene *baked, error *err)
{
    for (size_t i = 0; i < json_array_size(grids); i++)
        if (grid_add(json_array_get(grids, i), baked, err) != STATUS_OK)
            return error_wrap(err, "%s: " MANIFEST_NAME ": grids[%zu]", folder, i);
    if (probe_file_decode(file, baked, err) != STATUS_OK)
        return error_wrap(err, "%s: " PROBE_FILE_NAME, folder);
    return STATUS_OK;
}

static status probes_read(const char *folder, const json_t *manifest, baked_scene *baked, error *err)
{
    if (!json_at(manifest, "binary_probes"))
        return json_probes_read(folder, baked, err);
    byte_array file = {0};
    TRY(file_read_in(folder, PROBE_FILE_NAME, &file, err));
    status result = probe_file_is_newer(&file)
                        ? json_probes_read(folder, baked, err)
                        : binary_probes_read(folder, json_at(manifest, "grids"), &file, baked, err);
    ARRAY_FREE(file);
    return result;
}

static status style_names_read(const char *folder, const json_t *styles, baked_scene *baked, error *err)
{
    for (size_t i = 0; i < json_array_size(styles); i++) {
        const json_t *entry = json_array_get(styles, i);
        if (i >= LIMIT_STYLES || !json_text_at(entry, "name") || json_size_at(entry, "number", NO_INDEX) != i)
            return error_set(err, STATUS_INVALID,
                             "%s: " MANIFEST_NAME ": styles[%zu] is malformed; bake the scene again", folder,
                             i);
        ARRAY_PUSH(baked->styles, text_copy(json_text_at(entry, "name")));
    }
    return STATUS_OK;
}

static status members_read(const char *folder, const json_t *manifest, baked_scene *baked, error *err)
{
    baked->layout = layout_create();
    baked->layout->density = json_float_at(manifest, "density", 1);
    TRY(style_names_read(folder, json_at(manifest, "styles"), baked, err));
    for (size_t page = 0; page < json_array_size(json_at(manifest, "pages")); page++)
        TRY(page_read(folder, page, baked, err));
    if (json_at(manifest, "styled_tiles"))
        TRY(styled_tiles_read(folder, baked, err));
    TRY(scene_read(folder, baked, err));
    TRY(probes_read(folder, manifest, baked, err));
    baked->white = json_float_at(manifest, baked_has_styles(baked) ? "white" : "settings/white", 0);
    return STATUS_OK;
}

status bake_folder_read(const char *folder, baked_scene *baked, error *err)
{
    json_t *manifest = NULL;
    status result = manifest_read(folder, &manifest, err);
    if (result == STATUS_OK)
        result = members_read(folder, manifest, baked, err);
    json_decref(manifest);
    return result;
}
