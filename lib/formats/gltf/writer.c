/* Tells the exporter's parts what the edits left as the source has it. */
#include "formats/gltf/writer.h"

#include "scene/fields.h"

#include <string.h>

bool gltf_is_unchanged(const gltf_writer *writer, scene_kind kind, const char *id)
{
    const scene_item *before = scene_find(writer->source.snapshot, kind, id);
    const scene_item *after = scene_find(writer->snapshot, kind, id);
    return before && after ? item_equal(before, after) : before == after;
}

bool gltf_keeps_source_mesh(const gltf_writer *writer, const scene_object *object)
{
    if (!gltf_is_unchanged(writer, SCENE_MESH, object->mesh))
        return false;
    size_t poser = writer->source.posers.items[gltf_index_of(writer, SCENE_MESH, object->mesh)];
    const json_t *posing = gltf_element(writer->document, "nodes", poser);
    const scene_object *before = gltf_original(writer, &object->item);
    if (poser == NO_INDEX || !before || strcmp(before->mesh, object->mesh) != 0)
        return poser == NO_INDEX;
    return !json_at(posing, "skin") || affine_equal(&before->transform, &object->transform);
}
