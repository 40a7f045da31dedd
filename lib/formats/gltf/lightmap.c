/* Puts a layout into a glTF document: TEXCOORD_1 on meshes, and each node's place in its page. */
#include "formats/gltf/accessor.h"
#include "formats/gltf/gltf.h"
#include "formats/gltf/sides.h"
#include "formats/gltf/writer.h"

#include <string.h>

/* How far, in texels, a mesh's own UVs may lie from the layout's and still count as the same. */
#define KEPT_UV_TOLERANCE 0.01F

static bool is_texture_use(const char *key)
{
    size_t length = strlen(key);
    return length >= strlen("Texture") && strcmp(key + length - strlen("Texture"), "Texture") == 0;
}

/* Points every texture that samples TEXCOORD_1 at another set. True if there was one. */
static bool textures_redirect(json_t *object, size_t set)
{
    static const char *const paths[] = {"texCoord", GLTF_TEXTURE_TRANSFORM "/texCoord"};
    bool found = false;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        json_t *member = json_object_iter_value(at);
        for (size_t i = 0; is_texture_use(key) && i < COUNT_OF(paths); i++) {
            if (json_size_at(member, paths[i], 0) == 1) {
                json_put(member, paths[i], json_from_size(set));
                found = true;
            }
        }
        if (!is_texture_use(key) && strcmp(key, "extras") != 0)
            found = textures_redirect(member, set) || found;
    }
    return found;
}

static size_t uv_set_count(const json_t *primitive)
{
    size_t count = 0;
    json_t *attributes = json_at(primitive, "attributes");
    for (void *at = json_object_iter(attributes); at; at = json_object_iter_next(attributes, at))
        count += strncmp(json_object_iter_key(at), "TEXCOORD_", strlen("TEXCOORD_")) == 0;
    return count;
}

/* Frees TEXCOORD_1 for the light map, by moving it wherever a material samples it. */
static void second_uvs_vacate(gltf_document *document)
{
    json_t *primitives = json_array();
    for (size_t i = 0; i < gltf_count(document, "meshes"); i++)
        json_array_extend(primitives, json_at(gltf_element(document, "meshes", i), "primitives"));
    size_t free_set = 2;
    for (size_t i = 0; i < json_array_size(primitives); i++)
        free_set = MAX(free_set, uv_set_count(json_array_get(primitives, i)));

    size_t material_count = gltf_count(document, "materials");
    bool *follows = NEW(bool, material_count);
    bool any_follows = false;
    for (size_t i = 0; i < material_count; i++) {
        follows[i] = textures_redirect(gltf_element(document, "materials", i), free_set);
        any_follows = any_follows || follows[i];
    }
    for (size_t i = 0; any_follows && i < json_array_size(primitives); i++) {
        json_t *primitive = json_array_get(primitives, i);
        size_t material = json_size_at(primitive, "material", NO_INDEX);
        size_t uvs = json_size_at(primitive, "attributes/TEXCOORD_1", NO_INDEX);
        bool may_sample = (material != NO_INDEX && follows[material]) ||
                          json_at(primitive, "extensions/KHR_materials_variants");
        if (may_sample && uvs != NO_INDEX)
            gltf_set_uvs(primitive, free_set, uvs);
    }
    free(follows);
    json_decref(primitives);
}

static float vec2_axis(vec2 value, int axis)
{
    return axis ? value.y : value.x;
}

/* Whether the unwrap is the mesh's own UV set, only scaled and shifted. The user's values are then kept. */
static bool mapping_fit(const scene_mesh *mesh, const blob *set, const layout_unwrap *unwrap,
                        uv_mapping *mapping)
{
    if (!set || layout_front_piece_count(unwrap) != 1)
        return false;
    const vec2 *own = set->data;
    size_t corner_count = 3 * (size_t)mesh->triangle_count;
    for (int axis = 0; axis < 2; axis++) {
        size_t low = 0;
        size_t high = 0;
        for (size_t corner = 0; corner < corner_count; corner++) {
            low = vec2_axis(unwrap->uvs[corner], axis) < vec2_axis(unwrap->uvs[low], axis) ? corner : low;
            high = vec2_axis(unwrap->uvs[corner], axis) > vec2_axis(unwrap->uvs[high], axis) ? corner : high;
        }
        float start = vec2_axis(own[mesh_vertex(mesh, low)], axis);
        float scale = (vec2_axis(unwrap->uvs[high], axis) - vec2_axis(unwrap->uvs[low], axis)) /
                      (vec2_axis(own[mesh_vertex(mesh, high)], axis) - start);
        float offset = vec2_axis(unwrap->uvs[low], axis) - start * scale;
        for (size_t corner = 0; corner < corner_count; corner++) {
            float fitted = vec2_axis(own[mesh_vertex(mesh, corner)], axis) * scale + offset;
            if (!(scale > 0 && fabsf(fitted - vec2_axis(unwrap->uvs[corner], axis)) <= KEPT_UV_TOLERANCE))
                return false;
        }
        mapping->scale[axis] = scale;
        mapping->offset[axis] = offset;
    }
    return true;
}

/* Where no vertex is split or left out, the primitive keeps its arrays. */
static void primitive_extend(gltf_document *document, json_t *primitive, const vertex_split *split)
{
    vec2 *uvs = NEW(vec2, split->uvs.count);
    for (size_t i = 0; i < split->uvs.count; i++)
        uvs[split->sources.items[i]] = split->uvs.items[i];
    gltf_set_uvs(primitive, 1, gltf_add_floats(document, &uvs->x, split->uvs.count, 2));
    free(uvs);
}

/* Appends to `mesh` what lies in `piece` of the primitive. Points and lines go with the first piece. */
static status primitive_unwrap(gltf_document *document, const json_t *original, const layout_unwrap *unwrap,
                               size_t first, uint32_t piece, json_t *mesh, error *err)
{
    index_array corners = {0};
    size_t vertex_count = gltf_vertex_count(document, original);
    status result = gltf_corner_count(document, original)
                        ? gltf_corners_read(document, original, &corners, err)
                        : STATUS_OK;
    vertex_split split = {0};
    if (result == STATUS_OK && corners.count > 0)
        split = gltf_vertices_split(&corners, vertex_count, unwrap, first, piece);
    if (split.indices.count > 0 || (corners.count == 0 && piece == 0)) {
        json_t *primitive = json_deep_copy(original);
        json_push(mesh, "primitives", primitive);
        bool is_whole =
            !split.has_copies && split.indices.count == corners.count && split.sources.count == vertex_count;
        if (split.indices.count > 0 && is_whole)
            primitive_extend(document, primitive, &split);
        else if (split.indices.count > 0)
            result = gltf_primitive_rebuild(document, primitive, &split, err);
    }
    ARRAY_FREE(corners);
    gltf_vertex_split_free(&split);
    return result;
}

static status piece_write(gltf_writer *writer, size_t origin, const layout_unwrap *unwrap, uint32_t piece,
                          size_t *added, error *err)
{
    const json_t *original = gltf_element(writer->document, "meshes", origin);
    const json_t *primitives = json_at(original, "primitives");
    json_t *mesh = json_deep_copy(original);
    json_put(mesh, "primitives", json_array());
    *added = gltf_mesh_add(writer, mesh, origin);
    size_t first = 0;
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        TRY(primitive_unwrap(writer->document, json_array_get(primitives, i), unwrap, first, piece, mesh,
                             err));
        first += gltf_corner_count(writer->document, json_array_get(primitives, i)) / 3;
    }
    return STATUS_OK;
}

/* A copy of the mesh whose TEXCOORD_1 is the set that the scene knows as `set`; NO_INDEX if a primitive lacks
 * it. */
static size_t own_uvs_write(gltf_writer *writer, size_t origin, size_t set)
{
    json_t *mesh = json_deep_copy(gltf_element(writer->document, "meshes", origin));
    const json_t *primitives = json_at(mesh, "primitives");
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        json_t *primitive = json_array_get(primitives, i);
        if (gltf_corner_count(writer->document, primitive) == 0)
            continue;
        const json_t *material =
            gltf_element(writer->document, "materials", json_size_at(primitive, "material", NO_INDEX));
        char *path = text_format("attributes/TEXCOORD_%zu", set ? gltf_second_uv_set(material) : 0);
        size_t uvs = json_size_at(primitive, path, NO_INDEX);
        free(path);
        if (uvs == NO_INDEX) {
            json_decref(mesh);
            return NO_INDEX;
        }
        gltf_set_uvs(primitive, 1, uvs);
    }
    return gltf_mesh_add(writer, mesh, origin);
}

static json_t *piece_describe(size_t mesh, uv_mapping mapping)
{
    return json_pack("{sI so so}", "mesh", (json_int_t)mesh, "scale", json_from_floats(mapping.scale, 2),
                     "offset", json_from_floats(mapping.offset, 2));
}

/* A mesh whose own UVs are the unwrap's, and their mapping; or NO_INDEX. */
static size_t kept_piece_write(gltf_writer *writer, size_t origin, const scene_mesh *mesh,
                               const layout_unwrap *unwrap, uv_mapping *mapping)
{
    for (size_t set = 2; set-- > 0;) {
        uv_mapping fitted;
        bool fits = mapping_fit(mesh, set ? mesh->uv1 : mesh->uv0, unwrap, &fitted);
        size_t added = fits ? own_uvs_write(writer, origin, set) : NO_INDEX;
        if (added != NO_INDEX) {
            *mapping = fitted;
            return added;
        }
    }
    return NO_INDEX;
}

/* Appends to `pieces` each piece's glTF mesh and uv_mapping. */
static status pieces_write(gltf_writer *writer, size_t origin, const scene_mesh *mesh,
                           const layout_unwrap *unwrap, json_t *pieces, error *err)
{
    for (uint32_t piece = 0; piece < unwrap->piece_count; piece++) {
        layout_size size = unwrap->pieces[piece];
        sided_piece job = {mesh, unwrap, piece,
                           .mapping = {.scale = {(float)size.width, (float)size.height}}};
        size_t added = piece == 0 ? kept_piece_write(writer, origin, mesh, unwrap, &job.mapping) : NO_INDEX;
        if (added == NO_INDEX)
            TRY(piece_write(writer, origin, unwrap, piece, &added, err));
        job.original = gltf_element(writer->document, "meshes", origin);
        job.written = gltf_element(writer->document, "meshes", added);
        TRY(gltf_backs_write(writer->document, &job, err));
        json_array_append_new(pieces, piece_describe(added, job.mapping));
    }
    return STATUS_OK;
}

static void node_light(json_t *node, const json_t *piece, layout_place place, layout_size page)
{
    uv_mapping mapping = {0};
    json_floats_at(piece, "scale", mapping.scale, 2);
    json_floats_at(piece, "offset", mapping.offset, 2);
    json_put(gltf_extras_of(node), "lumel_lightmap",
             json_pack("{si s[ff] s[ff]}", "page", (int)place.page, "scale",
                       (double)mapping.scale[0] / page.width, (double)mapping.scale[1] / page.height,
                       "offset", (place.x + (double)mapping.offset[0]) / page.width,
                       (place.y + (double)mapping.offset[1]) / page.height));
}

/* The first piece takes the object's id, so that what refers to the object still finds one. */
char *gltf_piece_id(const char *object, uint32_t piece)
{
    return piece ? text_format("%s.piece-%u", object, piece) : text_copy(object);
}

static json_t *child_add(gltf_writer *writer, size_t parent, const scene_object *object, uint32_t piece)
{
    char *name = gltf_piece_id(object->item.id, piece);
    json_t *child = gltf_element(writer->document, "nodes", gltf_node_add(writer->document, parent, name));
    free(name);
    gltf_write_object_extras(child, object);
    json_t *node = gltf_element(writer->document, "nodes", parent);
    json_object_set(child, "skin", json_at(node, "skin"));
    json_object_set(child, "weights", json_at(node, "weights"));
    return child;
}

/* Gives the animations of a node's morph weights to its last `count` children. It keeps them if it has a
 * mesh. */
static void morph_channels_share(gltf_document *document, size_t node, size_t count)
{
    size_t first = gltf_count(document, "nodes") - count;
    for (size_t i = 0; i < gltf_count(document, "animations"); i++) {
        json_t *channels = json_at(gltf_element(document, "animations", i), "channels");
        for (size_t k = json_array_size(channels); k-- > 0;) {
            json_t *channel = json_array_get(channels, k);
            if (json_size_at(channel, "target/node", NO_INDEX) != node ||
                !json_text_is(channel, "target/path", "weights"))
                continue;
            for (size_t child = first; child < first + count; child++) {
                json_t *copy = json_deep_copy(channel);
                json_put(copy, "target/node", json_from_size(child));
                json_array_append_new(channels, copy);
            }
            if (!json_at(gltf_element(document, "nodes", node), "mesh"))
                json_array_remove(channels, k);
        }
    }
}

static status object_light(gltf_writer *writer, const layout *atlas_layout, const layout_object *placed,
                           error *err)
{
    const scene_object *object = scene_find(writer->snapshot, SCENE_OBJECT, placed->id);
    const scene_mesh *mesh = object ? scene_find(writer->snapshot, SCENE_MESH, object->mesh) : NULL;
    const layout_unwrap *unwrap = placed->unwrap;
    if (!mesh || mesh->triangle_count != unwrap->triangle_count)
        return error_set(err, STATUS_INVALID, "the layout is for another version of the scene; try again");
    size_t index = gltf_index_of(writer, SCENE_OBJECT, placed->id);
    json_t *node = gltf_element(writer->document, "nodes", index);
    struct {
        uint64_t origin;
        content_hash unwrap;
    } key = {json_size_at(node, "mesh", 0), unwrap->key};
    json_t *written = json_object_ensure(writer->written, "unwraps");
    json_t *pieces = json_object_getn(written, (const char *)&key, sizeof key);
    if (!pieces) {
        pieces = json_array();
        json_object_setn_new_nocheck(written, (const char *)&key, sizeof key, pieces);
        TRY(pieces_write(writer, key.origin, mesh, unwrap, pieces, err));
    }

    uint32_t front_count = layout_front_piece_count(unwrap), first_child = front_count == 1 ? 1 : 0;
    for (uint32_t piece = 0; piece < unwrap->piece_count; piece++) {
        layout_place place = placed->places[piece];
        json_t *holder = piece < first_child ? node : child_add(writer, index, object, piece);
        json_put(holder, "mesh", json_copy(json_at(json_array_get(pieces, piece), "mesh")));
        if (place.page != LAYOUT_NO_PAGE)
            node_light(holder, json_array_get(pieces, piece), place,
                       atlas_layout->pages.items[place.page].size);
        if (piece >= front_count)
            json_put(holder, SIDE_EXTRA, json_string("back"));
    }
    if (front_count > 1)
        gltf_node_drop_mesh(node);
    if (unwrap->piece_count > 1)
        morph_channels_share(writer->document, index, unwrap->piece_count - first_child);
    return STATUS_OK;
}

status gltf_write_lightmaps(gltf_writer *writer, const layout *atlas_layout, error *err)
{
    for (size_t i = 0; i < gltf_count(writer->document, "nodes"); i++)
        json_erase(gltf_element(writer->document, "nodes", i), LIGHTMAP_EXTRA);
    if (!atlas_layout)
        return STATUS_OK;
    second_uvs_vacate(writer->document);
    for (size_t i = 0; i < atlas_layout->objects.count; i++) {
        const layout_object *placed = atlas_layout->objects.items[i];
        if (placed && placed->places[0].page != LAYOUT_NO_PAGE &&
            object_light(writer, atlas_layout, placed, err) != STATUS_OK)
            return error_wrap(err, "object \"%s\"", placed->id);
    }
    return STATUS_OK;
}
