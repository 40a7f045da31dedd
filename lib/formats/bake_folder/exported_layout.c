#include "formats/bake_folder/exported_layout.h"

#include "atlas/slots.h"
#include "base/hash_map.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/common/path.h"
#include "formats/gltf/gltf.h"

#include <string.h>

typedef struct layout_fitter {
    const scene *snapshot;
    scene *exported;
    hash_map unwraps; /* those that were made, which instances share */
    layout *fitted;
} layout_fitter;

static const scene_mesh *object_mesh(const scene *snapshot, const char *id)
{
    const scene_object *object = scene_find(snapshot, SCENE_OBJECT, id);
    return object ? scene_find(snapshot, SCENE_MESH, object->mesh) : NULL;
}

/* Every lit mesh of scene.glb has a second set of UVs. */
static bool object_may_be_exported(const layout_object *placed, const scene *snapshot)
{
    const scene_mesh *mesh = object_mesh(snapshot, placed->id);
    return mesh && mesh->uv1 && !content_hash_equal(mesh->hash, placed->unwrap->mesh);
}

/* The fronts in one piece of an unwrap, for the mesh that holds that piece's triangles in their order. NULL
 * if it does not.
 */
static layout_unwrap *piece_extract(const layout_unwrap *whole, uint32_t piece, const scene_mesh *mesh,
                                    content_hash materials)
{
    uint32_t count = 0;
    for (uint32_t triangle = 0; triangle < whole->triangle_count; triangle++)
        count += whole->triangle_pieces[triangle] == piece;
    if (count != mesh->triangle_count)
        return NULL;
    layout_unwrap *part = layout_unwrap_create(1, count);
    part->mesh = mesh->hash;
    part->materials = materials;
    part->scale = whole->scale;
    part->density = whole->density;
    part->pieces[0] = whole->pieces[piece];
    for (size_t triangle = 0, taken = 0; triangle < whole->triangle_count; triangle++)
        if (whole->triangle_pieces[triangle] == piece)
            memcpy(&part->uvs[3 * taken++], &whole->uvs[3 * triangle], 3 * sizeof *part->uvs);
    layout_unwrap_seal(part);
    return part;
}

/* The whole of an unwrap, backs and all, for a mesh with the same triangles. NULL if it has others. */
static layout_unwrap *unwrap_restate(const layout_unwrap *whole, const scene_mesh *mesh,
                                     content_hash materials)
{
    if (whole->triangle_count != mesh->triangle_count)
        return NULL;
    size_t faces = layout_face_count(whole);
    layout_unwrap *same = layout_unwrap_create(whole->piece_count, (uint32_t)faces);
    layout_unwrap_set_backs(same, blob_retain(whole->backs));
    same->mesh = mesh->hash;
    same->materials = materials;
    same->scale = whole->scale;
    same->density = whole->density;
    memcpy(same->pieces, whole->pieces, whole->piece_count * sizeof *same->pieces);
    memcpy(same->triangle_pieces, whole->triangle_pieces, faces * sizeof *same->triangle_pieces);
    memcpy(same->uvs, whole->uvs, 3 * faces * sizeof *same->uvs);
    layout_unwrap_seal(same);
    return same;
}

/* What the `materials` of an unwrap become for the object that a piece of it was exported as. */
static content_hash piece_materials(const layout_fitter *fitter, const layout_unwrap *whole, const char *id)
{
    if (content_hash_equal(whole->materials, (content_hash){0}))
        return whole->materials;
    slot_rules slots = slots_of(fitter->exported, scene_find(fitter->exported, SCENE_OBJECT, id));
    content_hash key = slots_key(&slots, fitter->fitted->density, true);
    ARRAY_FREE(slots);
    return key;
}

/* False unless the scene has the piece's object as it was exported. */
static bool piece_fit(layout_fitter *fitter, const layout_object *placed, uint32_t piece, const char *id)
{
    const scene_mesh *mesh = object_mesh(fitter->snapshot, id);
    const scene_mesh *exported = object_mesh(fitter->exported, id);
    if (!mesh || !exported || !content_hash_equal(mesh->hash, exported->hash))
        return false;
    content_hash key = content_hash_join(content_hash_join(placed->unwrap->key, mesh->hash),
                                         content_hash_of(&piece, sizeof piece));
    content_hash materials = piece_materials(fitter, placed->unwrap, id);
    hash_entry *made = hash_map_insert(&fitter->unwraps, key);
    if (!made->pointer)
        made->pointer = layout_front_piece_count(placed->unwrap) == 1
                            ? unwrap_restate(placed->unwrap, mesh, materials)
                            : piece_extract(placed->unwrap, piece, mesh, materials);
    if (!made->pointer)
        return false;
    layout_object *fitted = layout_object_create(id, made->pointer);
    memcpy(fitted->places, placed->places + piece, fitted->unwrap->piece_count * sizeof *fitted->places);
    ARRAY_PUSH(fitter->fitted->objects, fitted);
    return true;
}

static void object_fit(layout_fitter *fitter, const layout_object *placed)
{
    bool is_exported = false;
    bool may_be =
        object_may_be_exported(placed, fitter->snapshot) && placed->places[0].page != LAYOUT_NO_PAGE;
    uint32_t piece_count = may_be ? layout_front_piece_count(placed->unwrap) : 0;
    for (uint32_t piece = 0; piece < piece_count; piece++) {
        char *id = gltf_piece_id(placed->id, piece);
        is_exported |= piece_fit(fitter, placed, piece, id);
        free(id);
    }
    if (!is_exported)
        ARRAY_PUSH(fitter->fitted->objects, layout_object_retain(placed));
}

/* NULL if it cannot be read, which a layout does not need. */
static scene *exported_read(const char *folder)
{
    char *path = path_join(folder, BAKE_SCENE_NAME);
    text_array warnings = {0};
    scene *exported = NULL;
    gltf_import(path, NULL, &exported, &warnings, &(error){0});
    text_array_free(&warnings);
    free(path);
    return exported;
}

layout *layout_fit_export(const layout *saved, const char *folder, const scene *snapshot)
{
    bool is_needed = false;
    for (size_t i = 0; i < saved->objects.count; i++)
        is_needed = is_needed || object_may_be_exported(saved->objects.items[i], snapshot);
    layout_fitter fitter = {snapshot, .exported = is_needed ? exported_read(folder) : NULL};
    if (!fitter.exported)
        return NULL;
    fitter.fitted = layout_create();
    fitter.fitted->density = saved->density;
    for (size_t i = 0; i < saved->pages.count; i++)
        ARRAY_PUSH(fitter.fitted->pages,
                   (layout_page){saved->pages.items[i].size, text_copy(saved->pages.items[i].group)});
    for (size_t i = 0; i < saved->objects.count; i++)
        object_fit(&fitter, saved->objects.items[i]);
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&fitter.unwraps, entry));)
        layout_unwrap_release(entry->pointer);
    hash_map_free(&fitter.unwraps);
    scene_release(fitter.exported);
    return fitter.fitted;
}
