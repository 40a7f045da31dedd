#include "formats/gltf/vertex_split.h"

#include "formats/gltf/accessor.h"
#include "formats/gltf/writer.h"

#define NO_VERTEX UINT32_MAX

vertex_split gltf_vertices_split(const index_array *corners, size_t vertex_count, const layout_unwrap *unwrap,
                                 size_t first, uint32_t piece)
{
    vertex_split split = {0};
    index_array earlier = {0};                      /* for each new vertex, the copy before it */
    uint32_t *latest = NEW(uint32_t, vertex_count); /* for each old vertex, 1 + its latest copy */
    layout_size size = unwrap->pieces[piece];
    ARRAY_RESERVE(split.uvs, vertex_count);
    ARRAY_RESERVE(earlier, vertex_count);
    for (size_t corner = 0; corner < corners->count; corner++) {
        if (unwrap->triangle_pieces[first + corner / 3] != piece)
            continue;
        uint32_t source = corners->items[corner];
        vec2 texel = unwrap->uvs[3 * first + corner];
        vec2 uv = {texel.x / (float)size.width, texel.y / (float)size.height};
        uint32_t copy = latest[source] - 1;
        while (copy != NO_VERTEX && (split.uvs.items[copy].x != uv.x || split.uvs.items[copy].y != uv.y))
            copy = earlier.items[copy];
        if (copy == NO_VERTEX) {
            copy = (uint32_t)split.sources.count;
            split.has_copies = split.has_copies || latest[source] > 0;
            ARRAY_PUSH(earlier, latest[source] - 1);
            ARRAY_PUSH(split.sources, source);
            ARRAY_PUSH(split.uvs, uv);
            latest[source] = copy + 1;
        }
        ARRAY_PUSH(split.indices, copy);
    }
    free(latest);
    ARRAY_FREE(earlier);
    return split;
}

void gltf_vertex_split_free(vertex_split *split)
{
    ARRAY_FREE(split->sources);
    ARRAY_FREE(split->uvs);
    ARRAY_FREE(split->indices);
}

static status attributes_select(gltf_document *document, json_t *attributes, const index_array *vertices,
                                error *err)
{
    for (void *at = json_object_iter(attributes); at; at = json_object_iter_next(attributes, at)) {
        size_t added = 0;
        TRY(gltf_add_selection(document, json_to_size(json_object_iter_value(at), 0), vertices, &added, err));
        json_object_iter_set_new(attributes, at, json_from_size(added));
    }
    return STATUS_OK;
}

status gltf_primitive_rebuild(gltf_document *document, json_t *primitive, const vertex_split *split,
                              error *err)
{
    json_erase(primitive, "attributes/TEXCOORD_1");
    TRY(attributes_select(document, json_at(primitive, "attributes"), &split->sources, err));
    const json_t *targets = json_at(primitive, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++)
        TRY(attributes_select(document, json_array_get(targets, i), &split->sources, err));
    json_erase(primitive, "mode");
    json_put(primitive, "indices",
             json_from_size(gltf_add_indices(document, split->indices.items, split->indices.count)));
    gltf_set_uvs(primitive, 1, gltf_add_floats(document, &split->uvs.items->x, split->uvs.count, 2));
    return STATUS_OK;
}
