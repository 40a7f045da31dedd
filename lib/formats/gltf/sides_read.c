#include "formats/gltf/accessor.h"
#include "formats/gltf/reader.h"
#include "formats/gltf/sides.h"

static bool is_back(const json_t *element)
{
    return json_text_is(element, SIDE_EXTRA, "back");
}

static size_t mesh_back_count(const json_t *mesh)
{
    const json_t *primitives = json_at(mesh, "primitives");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(primitives); i++)
        count += is_back(json_array_get(primitives, i));
    return count;
}

static void element_remove(json_t *element)
{
    if (!json_is_object(json_at(element, "extras")))
        json_erase(element, "extras");
    json_put(element, ID_EXTRA, json_null());
}

/* Returns the material that stands for each. A copy that was changed since stays, and is double-sided again.
 */
static size_t *materials_restore(gltf_document *document)
{
    size_t count = gltf_count(document, "materials"), *originals = NEW(size_t, count);
    json_t *expected = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *material = gltf_element(document, "materials", i);
        bool is_copy = json_at(material, ONE_SIDE_EXTRA);
        json_array_append_new(expected, is_copy ? json_null() : gltf_material_one_side(material));
        originals[i] = is_copy ? 0 : i;
        while (originals[i] < i && !json_equal(material, json_array_get(expected, originals[i])))
            originals[i]++;
        json_erase(material, ONE_SIDE_EXTRA);
        if (originals[i] != i)
            element_remove(material);
        else if (is_copy)
            json_put(material, "doubleSided", json_true());
    }
    json_decref(expected);
    return originals;
}

static void primitive_restore_materials(json_t *primitive, const size_t *originals, size_t count)
{
    json_t *users = gltf_material_users(primitive);
    for (size_t i = 0; i < json_array_size(users); i++) {
        size_t material = json_size_at(json_array_get(users, i), "material", NO_INDEX);
        if (material < count)
            json_put(json_array_get(users, i), "material", json_from_size(originals[material]));
    }
    json_decref(users);
}

/* Returns the corners of two primitives, taken in turn by the runs; or none if the runs do not fit them. */
static index_array corners_interleave(const index_array halves[2], const json_t *runs)
{
    index_array whole = {0};
    size_t taken[2] = {0};
    for (size_t i = 0; i < json_array_size(runs); i++) {
        size_t half = i % 2, length = json_to_size(json_array_get(runs, i), NO_INDEX);
        if (length > (halves[half].count - taken[half]) / 3)
            break;
        for (size_t corner = 0; corner < 3 * length; corner++)
            ARRAY_PUSH(whole, halves[half].items[taken[half]++]);
    }
    if (whole.count != halves[0].count + halves[1].count)
        ARRAY_FREE(whole);
    return whole;
}

/* Gives `first` the triangles of `second` too, unless another program has changed either. */
static status primitives_join(gltf_document *document, json_t *first, const json_t *second, bool *is_joined,
                              error *err)
{
    if (!first || !json_at(second, RUNS_EXTRA) || !gltf_corner_count(document, first) ||
        !gltf_corner_count(document, second) ||
        !json_equal(json_at(first, "attributes"), json_at(second, "attributes")) ||
        !json_equal(json_at(first, "material"), json_at(second, "material")))
        return STATUS_OK;
    index_array halves[2] = {0}, whole = {0};
    status result = gltf_corners_read(document, first, &halves[0], err);
    if (result == STATUS_OK)
        result = gltf_corners_read(document, second, &halves[1], err);
    if (result == STATUS_OK)
        whole = corners_interleave(halves, json_at(second, RUNS_EXTRA));
    *is_joined = whole.count > 0;
    if (*is_joined) {
        json_erase(first, "mode");
        json_put(first, "indices", json_from_size(gltf_add_indices(document, whole.items, whole.count)));
    }
    ARRAY_FREE(whole);
    ARRAY_FREE(halves[0]);
    ARRAY_FREE(halves[1]);
    return result;
}

static status mesh_restore(gltf_document *document, json_t *mesh, const size_t *originals, error *err)
{
    const json_t *primitives = json_at(mesh, "primitives");
    json_t *kept = json_array(), *last = NULL;
    status result = STATUS_OK;
    for (size_t i = 0; i < json_array_size(primitives) && result == STATUS_OK; i++) {
        json_t *primitive = json_array_get(primitives, i);
        primitive_restore_materials(primitive, originals, gltf_count(document, "materials"));
        bool is_joined = false;
        result = primitives_join(document, last, primitive, &is_joined, err);
        json_erase(primitive, RUNS_EXTRA);
        if (!is_joined && !is_back(primitive))
            json_array_append(kept, last = primitive);
    }
    if (last)
        json_object_set(mesh, "primitives", kept);
    else
        element_remove(mesh);
    json_decref(kept);
    return result;
}

static void channels_remove(gltf_document *document, size_t node)
{
    for (size_t i = 0; i < gltf_count(document, "animations"); i++) {
        json_t *channels = json_at(gltf_element(document, "animations", i), "channels");
        for (size_t k = json_array_size(channels); k-- > 0;)
            if (json_size_at(json_array_get(channels, k), "target/node", NO_INDEX) == node)
                json_array_remove(channels, k);
    }
}

/* Other nodes keep their numbers. */
static void nodes_remove(gltf_document *document)
{
    for (size_t parent = 0; parent < gltf_count(document, "nodes"); parent++) {
        const json_t *owner = gltf_element(document, "nodes", parent);
        for (size_t i = json_array_size(json_at(owner, "children")); i-- > 0;) {
            size_t child = json_to_size(json_array_get(json_at(owner, "children"), i), NO_INDEX);
            json_t *node = gltf_element(document, "nodes", child);
            if (!is_back(node) || json_at(node, "children"))
                continue;
            gltf_node_unlink(document, parent, child);
            json_object_clear(node);
            channels_remove(document, child);
        }
    }
}

status gltf_backs_remove(gltf_document *document, error *err)
{
    size_t back_count = 0;
    for (size_t i = 0; i < gltf_count(document, "meshes"); i++)
        back_count += mesh_back_count(gltf_element(document, "meshes", i));
    if (back_count == 0)
        return STATUS_OK;
    size_t *originals = materials_restore(document);
    status result = STATUS_OK;
    for (size_t i = 0; i < gltf_count(document, "meshes") && result == STATUS_OK; i++)
        result = mesh_restore(document, gltf_element(document, "meshes", i), originals, err);
    free(originals);
    nodes_remove(document);
    return result;
}
