/* Writes the fields that glTF has no place for as extras. */
#include "formats/common/field_json.h"
#include "formats/gltf/writer.h"

#include <string.h>

json_t *gltf_extras_of(json_t *owner)
{
    json_t *extras = json_at(owner, "extras");
    if (!json_is_object(extras))
        json_put(owner, "extras", json_pack("{sO*}", "value", extras));
    return json_at(owner, "extras");
}

void gltf_erase_extras(json_t *owner, scene_kind kind)
{
    const field_table *table = &kind_describe(kind)->table;
    for (size_t i = 0; i < table->count; i++) {
        char *path = text_format("extras/" EXTRA_PREFIX "%s", table->fields[i].name);
        json_erase(owner, path);
        free(path);
    }
}

void gltf_write_extras(json_t *owner, const scene_item *item, const char *const *carried)
{
    gltf_erase_extras(owner, item->kind);
    const field_table *table = &kind_describe(item->kind)->table;
    for (const field *entry = table->fields; entry < table->fields + table->count; entry++) {
        const char *const *name = carried;
        while (*name && strcmp(*name, entry->name) != 0)
            name++;
        bool is_needed = !*name && field_applies(entry, item) && !field_is_default(entry, item);
        json_t *value = is_needed ? field_to_json(entry, item) : NULL;
        if (value) {
            char *key = text_format(EXTRA_PREFIX "%s", entry->name);
            json_put(gltf_extras_of(owner), key, value);
            free(key);
        }
    }
}

void gltf_write_object_extras(json_t *node, const scene_object *object)
{
    static const char *const carried[] = {"mesh", "material", "translation", "rotation", "scale", NULL};
    gltf_write_extras(node, &object->item, carried);
    if (!object->lod_of && strstr(object->item.id, LOD_MARK)) /* or its name could make it a lower detail */
        json_put(gltf_extras_of(node), "lumel_lod_of", json_null());
}

void gltf_node_drop_mesh(json_t *node)
{
    json_erase(node, "mesh");
    json_erase(node, "skin");
    json_erase(node, "weights");
    json_erase(node, ID_EXTRA);
    gltf_erase_extras(node, SCENE_OBJECT);
}
