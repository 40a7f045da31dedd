#include "client/cli/bounds.h"

box bounds_of_object(const scene *snapshot, uint32_t slot)
{
    const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
    const scene_mesh *mesh = object ? scene_find(snapshot, SCENE_MESH, object->mesh) : NULL;
    return mesh ? affine_box(&object->transform, mesh->bounds) : box_empty();
}

box bounds_of_scene(const scene *snapshot)
{
    box bounds = box_empty();
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_OBJECT); slot++)
        bounds = box_union(bounds, bounds_of_object(snapshot, slot));
    return bounds;
}
