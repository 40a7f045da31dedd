#include "client/cli/watch_difference.h"

#include "formats/gltf/accessor.h"
#include "formats/gltf/load.h"
#include "formats/gltf/nodes.h"
#include "protocol/edits.h"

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

static bool sources_differ_only_in_places(const scene_source *before, const scene_source *after)
{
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

static const void *counterpart(const scene *other, const scene_item *item)
{
    return kind_has_ids(item->kind) ? scene_find(other, item->kind, item->id)
                                    : scene_at(other, item->kind, 0);
}

static bool item_is_news(const scene *before, const void *item)
{
    const scene_item *head = item;
    const void *earlier = counterpart(before, head);
    if (earlier && item_equal(earlier, head))
        return false;
    return !earlier || head->kind != SCENE_SOURCE || !sources_differ_only_in_places(earlier, item);
}

transaction *difference_of_saves(const scene *before, const scene *after)
{
    transaction *edits = transaction_create();
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++) {
        for (uint32_t slot = 0; slot < scene_slot_count(before, kind); slot++) {
            const scene_item *item = scene_at(before, kind, slot);
            if (item && !counterpart(after, item))
                edit_write_removal(transaction_next_edit(edits), kind, item->id);
        }
        for (uint32_t slot = 0; slot < scene_slot_count(after, kind); slot++) {
            const scene_item *item = scene_at(after, kind, slot);
            if (item && item_is_news(before, item))
                transaction_set_item(edits, item);
        }
    }
    return edits;
}
