#include "client/cli/watch_difference.h"

#include "formats/gltf/accessor.h"
#include "formats/gltf/load.h"
#include "formats/gltf/nodes.h"

#include <string.h>

/* True if the node's place is that of an object or a light, and of nothing else. */
static bool node_places_only_an_item(const gltf_document *document, const json_t *node)
{
    if (json_at(node, "children") || json_at(node, "camera") || json_at(node, "skin"))
        return false;
    const json_t *mesh = gltf_element(document, "meshes", json_size_at(node, "mesh", NO_INDEX));
    if (!mesh)
        return json_at(node, GLTF_NODE_LIGHT);
    const json_t *first = json_array_get(json_at(mesh, "primitives"), 0);
    return first && gltf_corner_count(document, first) > 0;
}

/* Fills a zeroed document, which is to be freed in any case. */
static bool source_read_without_places(const scene_source *source, gltf_document *document)
{
    static const char *const members[] = {"translation", "rotation", "scale", "matrix"};
    gltf_tree tree = {0};
    error ignored;
    bool is_read = gltf_document_parse(source->document->data, source->document->size, NULL, document,
                                       &ignored) == STATUS_OK &&
                   gltf_tree_build(document, &tree, &ignored) == STATUS_OK;
    for (size_t i = 0; is_read && i < tree.order.count; i++) {
        json_t *node = gltf_element(document, "nodes", tree.order.items[i]);
        if (node_places_only_an_item(document, node))
            for (size_t k = 0; k < COUNT_OF(members); k++)
                json_erase(node, members[k]);
    }
    gltf_tree_free(&tree);
    return is_read;
}

bool saves_differ_only_in_places(const scene *earlier, const scene *later)
{
    const scene_source *before = scene_at(earlier, SCENE_SOURCE, 0);
    const scene_source *after = scene_at(later, SCENE_SOURCE, 0);
    gltf_document first = {0};
    gltf_document second = {0};
    bool is_alike =
        source_read_without_places(before, &first) && source_read_without_places(after, &second) &&
        json_equal(first.root, second.root) && first.binary.count == second.binary.count &&
        (first.binary.count == 0 || memcmp(first.binary.items, second.binary.items, first.binary.count) == 0);
    gltf_document_free(&first);
    gltf_document_free(&second);
    return is_alike;
}
