#include "formats/gltf/accessor.h"
#include "formats/gltf/sides.h"
#include "formats/gltf/writer.h"

json_t *gltf_material_one_side(const json_t *material)
{
    json_t *copy = json_deep_copy(material);
    json_erase(copy, "doubleSided");
    json_erase(copy, "extras/lumel_double_sided");
    gltf_extras_of(copy);
    json_put(copy, ONE_SIDE_EXTRA, json_true());
    return copy;
}

json_t *gltf_material_users(json_t *primitive)
{
    json_t *users = json_pack("[O]", primitive);
    json_array_extend(users, json_at(primitive, "extensions/KHR_materials_variants/mappings"));
    return users;
}

static size_t one_side_obtain(gltf_document *document, const json_t *material)
{
    json_t *copy = gltf_material_one_side(material);
    for (size_t i = gltf_count(document, "materials"); i-- > 0;) {
        if (json_equal(copy, gltf_element(document, "materials", i))) {
            json_decref(copy);
            return i;
        }
    }
    return json_push(document->root, "materials", copy);
}

static void primitive_show_one_side(gltf_document *document, json_t *primitive)
{
    json_t *users = gltf_material_users(primitive);
    for (size_t i = 0; i < json_array_size(users); i++) {
        json_t *user = json_array_get(users, i);
        const json_t *material =
            gltf_element(document, "materials", json_size_at(user, "material", NO_INDEX));
        if (material)
            json_put(user, "material", json_from_size(one_side_obtain(document, material)));
    }
    json_decref(users);
}

static void primitive_set_triangles(gltf_document *document, json_t *primitive, const index_array *corners)
{
    json_erase(primitive, "mode");
    json_put(primitive, "indices",
             json_from_size(gltf_add_indices(document, corners->items, corners->count)));
}

/* Appends a primitive to `primitives`. Those of its triangles that have backs become single-sided, for which
 * they may have to be split off. */
static status fronts_write(gltf_document *document, json_t *primitive, const byte_array *has_back,
                           json_t *primitives, error *err)
{
    json_array_append(primitives, primitive);
    size_t count = 0;
    for (size_t i = 0; i < has_back->count; i++)
        count += has_back->items[i];
    if (count > 0 && count == has_back->count)
        primitive_show_one_side(document, primitive);
    if (count == 0 || count == has_back->count)
        return STATUS_OK;

    index_array corners = {0}, halves[2] = {0};
    status result = gltf_corners_read(document, primitive, &corners, err);
    if (result == STATUS_OK) {
        json_t *split = json_deep_copy(primitive);
        gltf_extras_of(split);
        for (size_t end = 0, half = 0; end < has_back->count; half = !half) {
            size_t start = end;
            for (; end < has_back->count && has_back->items[end] == half; end++)
                for (size_t corner = 3 * end; corner < 3 * end + 3; corner++)
                    ARRAY_PUSH(halves[half], corners.items[corner]);
            json_push(split, RUNS_EXTRA, json_from_size(end - start));
        }
        primitive_set_triangles(document, primitive, &halves[0]);
        primitive_set_triangles(document, split, &halves[1]);
        primitive_show_one_side(document, split);
        json_array_append_new(primitives, split);
    }
    ARRAY_FREE(corners);
    ARRAY_FREE(halves[0]);
    ARRAY_FREE(halves[1]);
    return result;
}

/* Reverses the normals and the tangents of all vertices but those of cards. */
static status directions_reverse(gltf_document *document, json_t *attributes, const byte_array *is_card,
                                 error *err)
{
    static const char *const names[] = {"NORMAL", "TANGENT"};
    for (size_t name = 0; name < COUNT_OF(names); name++) {
        size_t source = json_size_at(attributes, names[name], NO_INDEX);
        if (source == NO_INDEX)
            continue;
        gltf_accessor accessor;
        TRY(gltf_accessor_open(document, source, &accessor, err));
        size_t width = accessor.width, count = MIN(accessor.count, is_card->count);
        float *values = NEW(float, count *width);
        for (size_t i = 0; i < count; i++) {
            gltf_accessor_floats(&accessor, i, values + i * width, width);
            for (size_t k = 0; k < width && !is_card->items[i]; k++)
                values[i * width + k] = 0 - values[i * width + k];
        }
        gltf_accessor_close(&accessor);
        json_put(attributes, names[name], json_from_size(gltf_add_floats(document, values, count, width)));
        free(values);
    }
    return STATUS_OK;
}

/* Takes the sources of `split` from twice a vertex, plus 1 on a card, to that vertex. */
static status backs_rebuild(gltf_document *document, const sided_piece *job, json_t *primitive,
                            vertex_split *split, error *err)
{
    byte_array is_card = {0};
    layout_size size = job->unwrap->pieces[job->piece];
    const uv_mapping *mapping = &job->mapping;
    for (size_t i = 0; i < split->sources.count; i++) {
        ARRAY_PUSH(is_card, split->sources.items[i] % 2);
        split->sources.items[i] /= 2;
        vec2 *uv = &split->uvs.items[i];
        *uv = (vec2){(float)(((double)uv->x * size.width - mapping->offset[0]) / mapping->scale[0]),
                     (float)(((double)uv->y * size.height - mapping->offset[1]) / mapping->scale[1])};
    }
    status result = gltf_primitive_rebuild(document, primitive, split, err);
    if (result == STATUS_OK)
        result = directions_reverse(document, json_at(primitive, "attributes"), &is_card, err);
    const json_t *targets = json_at(primitive, "targets");
    for (size_t i = 0; i < json_array_size(targets) && result == STATUS_OK; i++)
        result = directions_reverse(document, json_array_get(targets, i), &is_card, err);
    ARRAY_FREE(is_card);
    return result;
}

/* A primitive's share of a mesh's triangles, and of its list of backs. */
typedef struct primitive_span {
    size_t first, end, first_back, end_back;
} primitive_span;

/* Appends to `primitives` one with the backs of `original` that lie in the piece, if there are any. */
static status backs_write(gltf_document *document, const sided_piece *job, const json_t *original,
                          primitive_span span, json_t *primitives, error *err)
{
    const layout_unwrap *unwrap = job->unwrap;
    index_array fronts = {0}, corners = {0};
    status result = gltf_corners_read(document, original, &fronts, err);
    for (size_t back = span.first_back; back < span.end_back && result == STATUS_OK; back++) {
        bool is_card = mesh_triangle_is_card(job->mesh, backs_front(unwrap->backs, back));
        for (size_t corner = 3 * back; corner < 3 * back + 3; corner++)
            ARRAY_PUSH(corners,
                       2 * fronts.items[backs_corner(unwrap->backs, corner) - 3 * span.first] + is_card);
    }
    vertex_split split = {0};
    if (result == STATUS_OK)
        split = gltf_vertices_split(&corners, 2 * gltf_vertex_count(document, original), unwrap,
                                    unwrap->triangle_count + span.first_back, job->piece);
    if (split.indices.count > 0) {
        json_t *primitive = json_deep_copy(original);
        json_array_append_new(primitives, primitive);
        gltf_extras_of(primitive);
        json_put(primitive, SIDE_EXTRA, json_string("back"));
        primitive_show_one_side(document, primitive);
        result = backs_rebuild(document, job, primitive, &split, err);
    }
    gltf_vertex_split_free(&split);
    ARRAY_FREE(corners);
    ARRAY_FREE(fronts);
    return result;
}

/* Moves on to the next primitive, which has `count` triangles. Returns, for each of them that lies in the
 * piece, whether it has a back. */
static byte_array span_advance(const sided_piece *job, primitive_span *span, size_t count)
{
    const blob *backs = job->unwrap->backs;
    *span = (primitive_span){span->end, span->end + count, span->end_back, span->end_back};
    byte_array has_back = {0};
    for (size_t triangle = span->first; triangle < span->end; triangle++) {
        bool is_listed =
            span->end_back < backs_count(backs) && backs_front(backs, span->end_back) == triangle;
        span->end_back += is_listed;
        if (job->unwrap->triangle_pieces[triangle] == job->piece)
            ARRAY_PUSH(has_back, is_listed);
    }
    return has_back;
}

status gltf_backs_write(gltf_document *document, const sided_piece *job, error *err)
{
    if (!job->unwrap->backs)
        return STATUS_OK;
    const json_t *originals = json_at(job->original, "primitives");
    json_t *fronts = json_array(), *backs = json_array();
    primitive_span span = {0};
    status result = STATUS_OK;
    for (size_t i = 0, taken = 0; i < json_array_size(originals) && result == STATUS_OK; i++) {
        const json_t *original = json_array_get(originals, i);
        size_t count = gltf_corner_count(document, original) / 3;
        byte_array has_back = span_advance(job, &span, count);
        if (has_back.count > 0 || (count == 0 && job->piece == 0))
            result = fronts_write(document, json_array_get(json_at(job->written, "primitives"), taken++),
                                  &has_back, fronts, err);
        if (result == STATUS_OK && span.end_back > span.first_back)
            result = backs_write(document, job, original, span, backs, err);
        ARRAY_FREE(has_back);
    }
    json_array_extend(fronts, backs);
    json_decref(backs);
    json_put(job->written, "primitives", fronts);
    return result;
}
