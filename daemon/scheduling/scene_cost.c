#include "daemon/scheduling/scene_cost.h"

#include "atlas/atlas.h"
#include "atlas/slots.h"
#include "base/hash_map.h"
#include "base/parallel.h"

/* These are the growth of the daemon's peak memory for each added item, less its buffers on the device, and
 * rounded up. tests/service/test_memory.py fails if one becomes too low. */
enum {
    /* Each thread unwraps one mesh at a time. */
    UNWRAPPING_BYTES_PER_TRIANGLE = 500,
    /* Small meshes wait for the device together, and then take as much as a mesh of this size on each thread.
     */
    LEAST_TRIANGLES_PER_THREAD = 65536,
    /* A mesh has an unwrap, patches and a tree for each class of scale that it is used at. */
    KEPT_BYTES_PER_TRIANGLE = 200,
    BYTES_PER_OBJECT = 3500,
    BYTES_PER_PROBE = 1500,
    /* Images are converted one after another, so only the largest counts. */
    BYTES_PER_SRGB_PIXEL = 8,
    BYTES_PER_LINEAR_PIXEL = 20,
};

/* Instances share an unwrap when their scales agree within this ratio on each axis. */
#define SCALE_CLASS_RATIO 1.04F

static uint64_t growth(uint64_t next, uint64_t before)
{
    return next - MIN(next, before);
}

static uint64_t triangles_cost(uint64_t triangles, uint64_t largest_mesh)
{
    uint64_t at_once = triangles ? parallel_width() * MAX(largest_mesh, LEAST_TRIANGLES_PER_THREAD) : 0;
    return triangles * KEPT_BYTES_PER_TRIANGLE + MIN(triangles, at_once) * UNWRAPPING_BYTES_PER_TRIANGLE;
}

static uint64_t images_cost(const scene *next, const scene *before)
{
    uint64_t largest = 0;
    if (before && scene_shares(next, before, SCENE_IMAGE))
        return 0;
    for (uint32_t slot = 0; slot < scene_slot_count(next, SCENE_IMAGE); slot++) {
        const scene_image *image = scene_at(next, SCENE_IMAGE, slot);
        if (image && (!before || image != scene_at(before, SCENE_IMAGE, slot)))
            largest = MAX(largest,
                          (uint64_t)image->width * image->height *
                              (image->format == IMAGE_SRGB8 ? BYTES_PER_SRGB_PIXEL : BYTES_PER_LINEAR_PIXEL));
    }
    return largest;
}

static uint64_t items_cost(const scene *next, const scene *before)
{
    uint64_t objects =
        growth(scene_item_count(next, SCENE_OBJECT), before ? scene_item_count(before, SCENE_OBJECT) : 0);
    bool has_same_grids = before && scene_shares(next, before, SCENE_GRID);
    uint64_t probes =
        has_same_grids ? 0
                       : growth(scene_total(next, SCENE_GRID), before ? scene_total(before, SCENE_GRID) : 0);
    return objects * BYTES_PER_OBJECT + probes * BYTES_PER_PROBE + images_cost(next, before);
}

uint64_t scene_cost_estimate_quickly(const scene *next, const scene *before)
{
    uint64_t triangles = 0, largest = 0;
    bool has_same_meshes = before && scene_shares(next, before, SCENE_MESH);
    for (uint32_t slot = 0; !has_same_meshes && slot < scene_slot_count(next, SCENE_MESH); slot++) {
        const scene_mesh *mesh = scene_at(next, SCENE_MESH, slot);
        if (mesh && (!before || mesh != scene_at(before, SCENE_MESH, slot))) {
            triangles += mesh->triangle_count;
            largest = MAX(largest, mesh->triangle_count);
        }
    }
    return items_cost(next, before) + triangles_cost(triangles, largest);
}

/* Names the unwrap that an object will use. Equal keys share one, though unequal ones may too. */
static content_hash unwrap_key(const scene *snapshot, const scene_object *object, const scene_mesh *mesh)
{
    slot_rules slots = slots_of(snapshot, object);
    content_hash key = content_hash_join(mesh->hash, slots_key(&slots, 1, false));
    ARRAY_FREE(slots);
    float classes[3];
    for (int axis = 0; axis < 3; axis++)
        classes[axis] =
            floorf(logf(vec3_length(object->transform.column[axis])) / logf(SCALE_CLASS_RATIO) + 0.5F);
    return content_hash_join(key, content_hash_of(classes, sizeof classes));
}

static bool unwrap_is_kept(content_hash key, const scene *before, uint32_t slot)
{
    const scene_object *object = scene_at(before, SCENE_OBJECT, slot);
    const scene_mesh *mesh = object ? scene_find(before, SCENE_MESH, object->mesh) : NULL;
    return mesh && content_hash_equal(key, unwrap_key(before, object, mesh));
}

/* At worst, every triangle of a double-sided object gets a twin. */
static uint64_t face_count(const scene *snapshot, const scene_object *object, const scene_mesh *mesh)
{
    for (uint32_t slot = 0; slot <= object->materials.count; slot++) {
        const scene_material *material =
            scene_find(snapshot, SCENE_MATERIAL, scene_object_material(object, slot));
        if (material && material->double_sided)
            return 2 * (uint64_t)mesh->triangle_count;
    }
    return mesh->triangle_count;
}

static uint64_t unwraps_cost(const scene *next, const scene *before)
{
    bool has_same_assets =
        before && scene_shares(next, before, SCENE_MESH) && scene_shares(next, before, SCENE_MATERIAL);

    hash_map counted = {0};
    uint64_t triangles = 0, largest = 0;
    EACH_CHANGED_SLOT (slot, has_same_assets ? before : NULL, next, SCENE_OBJECT) {
        const scene_object *object = scene_at(next, SCENE_OBJECT, slot);
        if (!object)
            continue;
        const scene_mesh *mesh = scene_find(next, SCENE_MESH, object->mesh);
        if (!mesh)
            continue;
        content_hash key = unwrap_key(next, object, mesh);
        if (hash_map_find(&counted, key) || (before && unwrap_is_kept(key, before, slot)))
            continue;
        hash_map_insert(&counted, key);
        uint64_t faces = face_count(next, object, mesh);
        triangles += faces;
        largest = MAX(largest, faces);
    }
    hash_map_free(&counted);
    return triangles_cost(triangles, largest);
}

uint64_t scene_cost_estimate(const scene *next, const scene *before)
{
    bool keeps_unwraps = before && content_hash_equal(atlas_rules_key(scene_settings_of(next)),
                                                      atlas_rules_key(scene_settings_of(before)));
    return items_cost(next, before) + unwraps_cost(next, keeps_unwraps ? before : NULL);
}
