/* Makes the elements of an exported document come back as the scene's items: none that was removed, and each
 * under its id. */
#include "formats/gltf/writer.h"

/* An id that came from an element's number, or that was made unique, changes when other elements go. */
void gltf_pin_id(json_t *element, scene_kind kind, const char *id)
{
    json_erase(element, gltf_id_extra(kind));
    if (json_text_is(element, "name", id))
        return;
    gltf_extras_of(element);
    json_put(element, gltf_id_extra(kind), json_string(id));
}

static bool item_is_removed(const gltf_writer *writer, scene_kind kind, size_t index)
{
    const char *id = gltf_asset_id(&writer->source, kind, index);
    return id && !scene_find(writer->snapshot, kind, id);
}

void gltf_mark_removals(gltf_writer *writer, scene_kind kind, const char *array)
{
    size_t count = writer->source.ids[kind].count;
    bool removes_any = false;
    for (size_t i = 0; i < count; i++)
        removes_any = removes_any || item_is_removed(writer, kind, i);
    for (size_t i = 0; i < count; i++) {
        json_t *element = gltf_element(writer->document, array, i);
        const char *id = gltf_asset_id(&writer->source, kind, i);
        /* Copies of a mesh take their ids from its name, so they could take that of a namesake. */
        bool is_at_risk = removes_any || (kind == SCENE_MESH && json_at(element, "name"));
        if (item_is_removed(writer, kind, i))
            json_put(gltf_extras_of(element), "lumel_id", json_null());
        else if (id && is_at_risk)
            gltf_pin_id(element, kind, id);
    }
}

void gltf_forget_removed_materials(gltf_document *document)
{
    for (size_t i = 0; i < gltf_count(document, "meshes"); i++) {
        const json_t *primitives = json_at(gltf_element(document, "meshes", i), "primitives");
        for (size_t k = 0; k < json_array_size(primitives); k++) {
            json_t *primitive = json_array_get(primitives, k);
            size_t material = json_size_at(primitive, "material", NO_INDEX);
            if (gltf_is_removed(gltf_element(document, "materials", material)))
                json_erase(primitive, "material");
        }
    }
}
