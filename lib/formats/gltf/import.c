/* The glTF importer: gives elements their ids, and turns nodes into objects, lights and grids. */
#include "formats/gltf/gltf.h"
#include "scene/motion.h"

#include "formats/common/field_json.h"
#include "formats/common/file.h"
#include "formats/gltf/accessor.h"
#include "formats/gltf/check.h"
#include "formats/gltf/pose.h"
#include "formats/gltf/reader.h"
#include "formats/gltf/scene_file.h"
#include "formats/gltf/sides.h"

#include <ctype.h>
#include <string.h>

#define DEFAULT_OUTER_CONE (PI / 4)

static bool mesh_has_triangles(const gltf_document *document, size_t mesh)
{
    const json_t *primitives = json_at(gltf_element(document, "meshes", mesh), "primitives");
    for (size_t i = 0; i < json_array_size(primitives); i++)
        if (gltf_corner_count(document, json_array_get(primitives, i)) > 0)
            return true;
    return false;
}

static bool node_is_grid(const json_t *node)
{
    if (json_at(node, "extras/lumel_type"))
        return json_text_is(node, "extras/lumel_type", "grid");
    bool is_empty = !json_at(node, "mesh") && !json_at(node, GLTF_NODE_LIGHT);
    return is_empty && (json_at(node, "extras/lumel_counts") || json_at(node, "extras/lumel_size"));
}

/* Whether the element at `index` of the kind's array becomes an item of that kind. */
static bool element_is_item(const gltf_asset *asset, scene_kind kind, size_t index)
{
    if (kind == SCENE_IMAGE)
        return true;
    if (kind == SCENE_MATERIAL)
        return !gltf_is_removed(gltf_element(&asset->document, "materials", index));
    if (kind == SCENE_MESH)
        return !gltf_is_removed(gltf_element(&asset->document, "meshes", index)) &&
               mesh_has_triangles(&asset->document, index);
    const json_t *node = gltf_element(&asset->document, "nodes", index);
    if (!asset->tree.nodes.items[index].in_scene)
        return false;
    if (node_is_grid(node))
        return kind == SCENE_GRID;
    if (asset->tree.nodes.items[index].is_hidden)
        return false;
    if (kind == SCENE_OBJECT)
        return gltf_asset_id(asset, SCENE_MESH, json_size_at(node, "mesh", NO_INDEX));
    return kind == SCENE_LIGHT && (json_at(node, GLTF_NODE_LIGHT) || json_at(node, "extras/lumel_type"));
}

char *gltf_id_make_unique(json_t *taken, const char *stem)
{
    char *id = text_copy(stem);
    while (json_object_get(taken, id)) {
        size_t number = json_to_size(json_object_get(taken, stem), 0) + 1;
        json_object_set_new(taken, stem, json_from_size(number));
        free(id);
        id = text_format("%s.%zu", stem, number);
    }
    json_object_set_new(taken, id, json_integer(1));
    return id;
}

/* The first element of each name keeps it; only then do the others get ids, so that none takes a name. */
static void ids_assign(gltf_asset *asset, scene_kind kind)
{
    static const char *const arrays[] = {
        [SCENE_IMAGE] = "images", [SCENE_MATERIAL] = "materials", [SCENE_MESH] = "meshes"};
    const char *array = kind < SCENE_OBJECT ? arrays[kind] : "nodes";
    text_array *ids = &asset->ids[kind];
    ARRAY_RESIZE(*ids, gltf_count(&asset->document, array));
    json_t *taken = json_object();
    for (size_t step = 0; step < 2 * ids->count; step++) {
        size_t index = step < ids->count ? step : step - ids->count;
        const json_t *element = gltf_element(&asset->document, array, index);
        const char *name =
            json_text_at(element, json_at(element, gltf_id_extra(kind)) ? gltf_id_extra(kind) : "name");
        bool is_named = name && *name;
        bool must_wait = step < ids->count && (!is_named || json_object_get(taken, name));
        if (ids->items[index] || must_wait || !element_is_item(asset, kind, index))
            continue;
        const char *noun = kind < SCENE_OBJECT ? kind_describe(kind)->name : "node";
        char *stem = is_named ? text_copy(name) : text_format("%s-%zu", noun, index);
        ids->items[index] = gltf_id_make_unique(taken, stem);
        free(stem);
    }
    json_decref(taken);
}

static status object_read(gltf_reader *reader, const json_t *node, const gltf_node *place, void *item)
{
    scene_object *object = item;
    size_t mesh_index = json_size_at(node, "mesh", 0);
    const json_t *mesh = gltf_element(reader->document, "meshes", mesh_index);
    object->mesh = text_copy(gltf_asset_id(reader->asset, SCENE_MESH, mesh_index));
    gltf_read_mesh_materials(reader, mesh, object);

    gltf_pose pose = gltf_node_pose(node);
    bool is_plain_root = place->parent == NO_INDEX && !json_at(node, "matrix");
    object->has_matrix = !is_plain_root && !gltf_decompose(&place->world, &pose);
    object->transform = place->world;
    object->translation = pose.translation;
    if (!object->has_matrix) {
        object->rotation = pose.rotation;
        object->scale = pose.scale;
    }
    return gltf_read_extras(reader, node, object);
}

static status light_read_type(const json_t *node, const json_t *entry, scene_light *light, error *err)
{
    const json_t *type = json_at(json_at(node, "extras/lumel_type") ? node : entry, "extras/lumel_type");
    if (type)
        TRY(field_from_json(field_named(SCENE_LIGHT, "type", NULL), light, type, err));
    else if (json_text_is(entry, "type", "directional"))
        light->type = LIGHT_SUN;
    else if (json_text_is(entry, "type", "spot"))
        light->type = LIGHT_SPOT;
    else if (!json_text_is(entry, "type", "point"))
        return error_set(err, STATUS_INVALID, "the type \"%s\" is not directional, point or spot",
                         json_text_at(entry, "type"));

    const field_table *table = &kind_describe(SCENE_LIGHT)->table;
    for (size_t i = 0; i < table->count; i++)
        if (table->fields[i].light_types && field_applies(&table->fields[i], &light->item))
            field_reset(&table->fields[i], light);
    return STATUS_OK;
}

/* Committing drops what glTF says that the light's own type has no use for. */
static status light_read(gltf_reader *reader, const json_t *node, const gltf_node *place, void *item)
{
    scene_light *light = item;
    const json_t *entry =
        gltf_element(reader->document, GLTF_LIGHTS, json_size_at(node, GLTF_NODE_LIGHT, NO_INDEX));
    if (light_read_type(node, entry, light, reader->err) != STATUS_OK)
        return item_blame(SCENE_LIGHT, light->item.id, reader->err);
    json_floats_at(entry, "color", light->color.axis, 3);
    light->intensity = json_float_at(entry, "intensity", 1);
    light->range = json_float_at(entry, "range", 0);
    light->outer = json_float_at(entry, "spot/outerConeAngle", DEFAULT_OUTER_CONE);
    light->inner = MIN(json_float_at(entry, "spot/innerConeAngle", 0), light->outer);
    light->position = place->world.translation;
    if (!json_at(node, "extras/lumel_direction") && !json_at(entry, "extras/lumel_direction"))
        light->rotation = gltf_orientation(&place->world);

    gltf_warn_of_extras(reader, entry, 1U << SCENE_LIGHT);
    TRY(gltf_read_extras(reader, entry, light));
    return gltf_read_extras(reader, node, light);
}

/* Unless its size is given, a grid fills the cube from -1 to 1 that editors draw for an empty node. */
static status grid_read(gltf_reader *reader, const json_t *node, const gltf_node *place, void *item)
{
    scene_grid *grid = item;
    grid_fit_pose(grid, &place->world);
    return gltf_read_extras(reader, node, grid);
}

static status node_read(gltf_reader *reader, size_t index)
{
    static status (*const readers[])(gltf_reader *, const json_t *, const gltf_node *, void *) = {
        [SCENE_OBJECT] = object_read, [SCENE_LIGHT] = light_read, [SCENE_GRID] = grid_read};
    const json_t *node = gltf_element(reader->document, "nodes", index);
    const gltf_node *place = &reader->asset->tree.nodes.items[index];
    unsigned kinds = 0;
    for (scene_kind kind = SCENE_OBJECT; kind <= SCENE_GRID; kind++) {
        const char *id = gltf_asset_id(reader->asset, kind, index);
        if (id)
            TRY(readers[kind](reader, node, place, scene_draft_edit(reader->draft, kind, id)));
        kinds |= id ? 1U << kind : 0;
    }
    if (place->in_scene && !place->is_hidden)
        gltf_warn_of_extras(reader, node, kinds);
    return STATUS_OK;
}

/* The name without its mark of a level of detail: "Tree_LOD2.001" is level 2 of "Tree.001". */
static char *lod_family(const char *name, unsigned long *level)
{
    const char *mark = strstr(name, LOD_MARK);
    while (mark && !isdigit((unsigned char)mark[strlen(LOD_MARK)]))
        mark = strstr(mark + 1, LOD_MARK);
    *level = 0;
    if (!mark)
        return text_copy(name);
    char *rest = NULL;
    *level = strtoul(mark + strlen(LOD_MARK), &rest, 10);
    return text_format("%.*s%s", (int)(mark - name), name, rest);
}

/* A lower detail belongs to the full one of its family: to a sibling if there is one. */
static void lods_link(gltf_reader *reader)
{
    const text_array *ids = &reader->asset->ids[SCENE_OBJECT];
    json_t *full_details = json_object();
    for (size_t step = 0; step < 2 * ids->count; step++) {
        size_t index = step < ids->count ? step : step - ids->count;
        const json_t *node = gltf_element(reader->document, "nodes", index);
        if (!ids->items[index] || !json_at(node, "name") || json_at(node, "extras/lumel_lod_of"))
            continue;
        unsigned long level = 0;
        char *family = lod_family(json_text_at(node, "name"), &level);
        char *near_key = text_format("%zu/%s", reader->asset->tree.nodes.items[index].parent, family);
        char *far_key = text_format("/%s", family);
        if (step < ids->count && level == 0) {
            json_object_set_new(full_details, near_key, json_string(ids->items[index]));
            json_object_set_new(full_details, far_key, json_string(ids->items[index]));
        } else if (step >= ids->count && level > 0) {
            const char *key = json_object_get(full_details, near_key) ? near_key : far_key;
            scene_object *object = scene_draft_edit(reader->draft, SCENE_OBJECT, ids->items[index]);
            object->lod_of = text_copy(json_string_value(json_object_get(full_details, key)));
        }
        free(far_key);
        free(near_key);
        free(family);
    }
    json_decref(full_details);
}

static void posers_find(gltf_asset *asset)
{
    ARRAY_RESIZE(asset->posers, gltf_count(&asset->document, "meshes"));
    for (size_t i = 0; i < asset->posers.count; i++)
        asset->posers.items[i] = NO_INDEX;
    for (size_t i = 0; i < asset->tree.order.count; i++) {
        const json_t *node = gltf_element(&asset->document, "nodes", asset->tree.order.items[i]);
        if (gltf_node_is_posed(&asset->document, node))
            asset->posers.items[json_size_at(node, "mesh", 0)] = asset->tree.order.items[i];
    }
}

static status elements_read(gltf_reader *reader)
{
    const text_array *ids = reader->asset->ids;
    TRY(gltf_check_triangles(reader));
    TRY(gltf_check_pixels(reader));
    posers_find(reader->asset);
    TRY(gltf_read_materials(reader));
    TRY(gltf_read_meshes(reader));
    for (size_t i = 0; i < ids[SCENE_OBJECT].count; i++)
        TRY(node_read(reader, i));
    lods_link(reader);
    TRY(gltf_read_settings(reader));
    return gltf_read_sky(reader);
}

/* Takes over the document of `source`, if it has one. */
static status asset_read(gltf_asset *asset, const char *folder, scene_source source, text_array *warnings,
                         error *err)
{
    scene *empty = scene_create();
    gltf_reader reader = {asset,    &asset->document, folder,    scene_draft_begin(empty),
                          warnings, json_object(),    .err = err};
    if (source.document) {
        scene_source *kept = scene_draft_edit(reader.draft, SCENE_SOURCE, "");
        kept->document = source.document;
        kept->scale = source.scale;
    }
    status result = gltf_tree_build(&asset->document, &asset->tree, err);
    for (scene_kind kind = 0; kind_has_ids(kind) && result == STATUS_OK; kind++)
        ids_assign(asset, kind);
    if (result == STATUS_OK && source.document)
        ((scene_source *)scene_draft_edit(reader.draft, SCENE_SOURCE, ""))->nodes = gltf_read_nodes(asset);
    if (result == STATUS_OK)
        result = elements_read(&reader);
    if (result == STATUS_OK)
        result = scene_draft_commit(reader.draft, &asset->snapshot, err);
    else
        scene_draft_abandon(reader.draft);
    json_decref(reader.image_outcomes);
    scene_release(empty);
    return result;
}

status gltf_asset_read(gltf_asset *asset, const char *folder, text_array *warnings, error *err)
{
    return asset_read(asset, folder, (scene_source){0}, warnings, err);
}

void gltf_asset_free(gltf_asset *asset)
{
    gltf_document_free(&asset->document);
    gltf_tree_free(&asset->tree);
    ARRAY_FREE(asset->posers);
    scene_release(asset->snapshot);
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        text_array_free(&asset->ids[kind]);
}

static status asset_import(gltf_asset *asset, const char *folder, float scale, text_array *warnings,
                           error *err)
{
    TRY(gltf_backs_remove(&asset->document, err));
    TRY(gltf_instances_expand(&asset->document, err));
    gltf_poses_separate(&asset->document);
    if (scale != 1) {
        gltf_rescale(&asset->document, scale);
        if (gltf_check(asset->document.root, err) != STATUS_OK)
            return error_wrap(err, "scaled by %g", scale);
    }
    byte_array glb = {0};
    TRY(gltf_document_encode(&asset->document, &glb, err));
    scene_source source = {.document = blob_adopt(glb.items, glb.count), .scale = scale};
    TRY(asset_read(asset, folder, source, warnings, err));
    return gltf_rejoin_meshes(asset, err);
}

status gltf_import(const char *path, const gltf_options *options, scene **imported, text_array *warnings,
                   error *err)
{
    gltf_asset asset = {0};
    char *folder = path_folder(path);
    float scale = options && options->scale != 0 ? options->scale : 1;
    status result = scene_file_read(path, &asset.document, warnings, err);
    if (result == STATUS_OK && asset_import(&asset, folder, scale, warnings, err) != STATUS_OK)
        result = error_wrap(err, "%s", path);
    if (result == STATUS_OK)
        *imported = scene_retain(asset.snapshot);
    for (size_t i = 0; options && options->files && i < asset.document.files.count; i++)
        ARRAY_PUSH(*options->files, text_copy(asset.document.files.items[i]));
    gltf_asset_free(&asset);
    free(folder);
    return result;
}
