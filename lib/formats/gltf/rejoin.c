/* glTF keeps materials in the mesh, so an export copies a mesh for each set of materials that its objects
 * have. Each copy names the mesh in its extras. */
#include "formats/gltf/reader.h"

/* Maps the id of each copy that still equals its mesh to the id of that mesh. */
static json_t *copies_find(const gltf_asset *asset)
{
    json_t *copies = json_object();
    for (size_t i = 0; i < asset->ids[SCENE_MESH].count; i++) {
        const char *named = json_text_at(gltf_element(&asset->document, "meshes", i), ID_EXTRA);
        const scene_mesh *mesh = scene_find(asset->snapshot, SCENE_MESH, named);
        const scene_mesh *copy = scene_find(asset->snapshot, SCENE_MESH, gltf_asset_id(asset, SCENE_MESH, i));
        if (mesh && copy && copy != mesh && content_hash_equal(copy->hash, mesh->hash))
            json_object_set_new(copies, copy->item.id, json_string(named));
    }
    return copies;
}

status gltf_rejoin_meshes(gltf_asset *asset, error *err)
{
    json_t *copies = copies_find(asset);
    if (json_object_size(copies) == 0) {
        json_decref(copies);
        return STATUS_OK;
    }
    scene_draft *draft = scene_draft_begin(asset->snapshot);
    for (uint32_t slot = 0; slot < scene_slot_count(asset->snapshot, SCENE_OBJECT); slot++) {
        const scene_object *object = scene_at(asset->snapshot, SCENE_OBJECT, slot);
        const char *mesh = object ? json_string_value(json_object_get(copies, object->mesh)) : NULL;
        if (!mesh)
            continue;
        scene_object *changed = scene_draft_edit(draft, SCENE_OBJECT, object->item.id);
        free(changed->mesh);
        changed->mesh = text_copy(mesh);
    }
    for (void *at = json_object_iter(copies); at; at = json_object_iter_next(copies, at))
        scene_draft_remove(draft, SCENE_MESH, json_object_iter_key(at));
    json_decref(copies);
    scene *joined = NULL;
    TRY(scene_draft_commit(draft, &joined, err));
    scene_release(asset->snapshot);
    asset->snapshot = joined;
    return STATUS_OK;
}
