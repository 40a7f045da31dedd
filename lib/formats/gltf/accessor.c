#include "formats/gltf/accessor.h"

#include "base/maths.h"

#include <limits.h>
#include <string.h>

enum {
    MODE_TRIANGLES = 4,
    MODE_STRIP = 5,
    MODE_FAN = 6,
    TARGET_VERTICES = 34962,
    TARGET_INDICES = 34963,
    VERTEX_ALIGNMENT = 4,
    WIDEST_ELEMENT = 16,
    /* The elements that an accessor without data may have, beyond one for each byte of the file. */
    FREE_ELEMENTS = 1 << 20,
};

static const char *const type_names[] = {
    [1] = "SCALAR", [2] = "VEC2", [3] = "VEC3", [4] = "VEC4", [WIDEST_ELEMENT] = "MAT4"};

static size_t component_size(size_t component)
{
    switch (component) {
    case GLTF_BYTE:
    case GLTF_UNSIGNED_BYTE:
        return sizeof(uint8_t);
    case GLTF_SHORT:
    case GLTF_UNSIGNED_SHORT:
        return sizeof(uint16_t);
    case GLTF_UNSIGNED_INT:
    case GLTF_FLOAT:
        return sizeof(uint32_t);
    default:
        return 0;
    }
}

static size_t element_size(const gltf_accessor *accessor)
{
    return accessor->width * component_size(accessor->component);
}

static double component_read(const gltf_accessor *accessor, size_t element, size_t component, bool normalized)
{
    const uint8_t *bytes = accessor->data + element * accessor->stride;
#define COMPONENT(type) (*(type *)memcpy(&(type){0}, bytes + component * sizeof(type), sizeof(type)))
    switch (accessor->component) {
    case GLTF_BYTE:
        return normalized ? MAX(COMPONENT(int8_t) / (double)INT8_MAX, -1) : COMPONENT(int8_t);
    case GLTF_UNSIGNED_BYTE:
        return normalized ? COMPONENT(uint8_t) / (double)UINT8_MAX : COMPONENT(uint8_t);
    case GLTF_SHORT:
        return normalized ? MAX(COMPONENT(int16_t) / (double)INT16_MAX, -1) : COMPONENT(int16_t);
    case GLTF_UNSIGNED_SHORT:
        return normalized ? COMPONENT(uint16_t) / (double)UINT16_MAX : COMPONENT(uint16_t);
    case GLTF_UNSIGNED_INT:
        return COMPONENT(uint32_t);
    default:
        return COMPONENT(float);
    }
#undef COMPONENT
}

void gltf_accessor_floats(const gltf_accessor *accessor, size_t element, float *values, size_t width)
{
    for (size_t i = 0; i < MIN(width, accessor->width); i++)
        values[i] = (float)component_read(accessor, element, i, accessor->normalized);
}

static bool holds_indices(const gltf_accessor *accessor)
{
    return accessor->width == 1 &&
           (accessor->component == GLTF_UNSIGNED_BYTE || accessor->component == GLTF_UNSIGNED_SHORT ||
            accessor->component == GLTF_UNSIGNED_INT);
}

static uint32_t index_read(const gltf_accessor *accessor, size_t element)
{
    return (uint32_t)component_read(accessor, element, 0, false);
}

/* Points an accessor whose type and count are known at the view and offset that `place` names. */
static status accessor_locate(const gltf_document *document, const json_t *place, gltf_accessor *accessor,
                              error *err)
{
    static const uint8_t zeros[WIDEST_ELEMENT * sizeof(float)];
    size_t view = json_size_at(place, "bufferView", NO_INDEX);
    if (view == NO_INDEX) {
        accessor->data = zeros;
        return STATUS_OK;
    }
    size_t room = 0;
    const uint8_t *bytes = gltf_view_bytes(document, view, &room);
    size_t size = element_size(accessor);
    size_t offset = json_size_at(place, "byteOffset", 0);
    size_t stride = json_size_at(gltf_element(document, "bufferViews", view), "byteStride", 0);
    if (stride > 0 && stride < size)
        return error_set(err, STATUS_INVALID, "its elements are larger than the stride of bufferViews[%zu]",
                         view);
    accessor->stride = stride ? stride : size;
    if (accessor->count > 0 && offset + (accessor->count - 1) * accessor->stride + size > room)
        return error_set(err, STATUS_INVALID, "its %zu elements run past the end of bufferViews[%zu]",
                         accessor->count, view);
    accessor->data = bytes + MIN(offset, room);
    return STATUS_OK;
}

static status accessor_apply_sparse(const gltf_document *document, const json_t *sparse,
                                    gltf_accessor *accessor, error *err)
{
    size_t count = json_size_at(sparse, "count", 0);
    gltf_accessor places = {
        .count = count, .width = 1, .component = json_size_at(sparse, "indices/componentType", 0)};
    gltf_accessor values = {.count = count, .width = accessor->width, .component = accessor->component};
    if (!holds_indices(&places) || count > accessor->count)
        return error_set(err, STATUS_INVALID, "its sparse indices are too many, or not unsigned integers");
    TRY(accessor_locate(document, json_at(sparse, "indices"), &places, err));
    TRY(accessor_locate(document, json_at(sparse, "values"), &values, err));
    for (size_t i = 0; i < count; i++)
        if (index_read(&places, i) >= accessor->count)
            return error_set(err, STATUS_INVALID, "sparse index %u is past its %zu elements",
                             index_read(&places, i), accessor->count);

    size_t size = element_size(accessor);
    accessor->storage = memory_zeroed(accessor->count, size);
    for (size_t i = 0; accessor->stride > 0 && i < accessor->count; i++)
        memcpy(accessor->storage + i * size, accessor->data + i * accessor->stride, size);
    for (size_t i = 0; i < count; i++)
        memcpy(accessor->storage + index_read(&places, i) * size, values.data + i * values.stride, size);
    accessor->data = accessor->storage;
    accessor->stride = size;
    return STATUS_OK;
}

/* All but where its data is. The width is 0 for a type that is of no use. */
static gltf_accessor accessor_describe(const json_t *entry)
{
    gltf_accessor accessor = {.count = json_size_at(entry, "count", 0),
                              .component = json_size_at(entry, "componentType", 0),
                              .normalized = json_is_true(json_at(entry, "normalized"))};
    for (size_t width = 1; width < COUNT_OF(type_names); width++)
        if (type_names[width] && json_text_is(entry, "type", type_names[width]))
            accessor.width = width;
    return accessor;
}

static status accessor_load(const gltf_document *document, const json_t *entry, gltf_accessor *accessor,
                            error *err)
{
    *accessor = accessor_describe(entry);
    if (element_size(accessor) == 0)
        return error_set(err, STATUS_INVALID, "type %s of componentType %u cannot be used here",
                         json_text_at(entry, "type"), (unsigned)accessor->component);
    if (accessor->count > GLTF_ELEMENT_LIMIT)
        return error_set(err, STATUS_LIMIT, "its %zu elements pass the limit of %d", accessor->count,
                         GLTF_ELEMENT_LIMIT);
    if (!json_at(entry, "bufferView") && accessor->count > FREE_ELEMENTS + document->binary.count)
        return error_set(err, STATUS_LIMIT, "it claims %zu elements, but the file has no data for them",
                         accessor->count);
    TRY(accessor_locate(document, entry, accessor, err));
    const json_t *sparse = json_at(entry, "sparse");
    return sparse ? accessor_apply_sparse(document, sparse, accessor, err) : STATUS_OK;
}

status gltf_accessor_open(const gltf_document *document, size_t index, gltf_accessor *accessor, error *err)
{
    error cause;
    status result = accessor_load(document, gltf_element(document, "accessors", index), accessor, &cause);
    if (result != STATUS_OK)
        return error_set(err, result, "accessors[%zu]: %s; export the file again", index, cause.message);
    return STATUS_OK;
}

void gltf_accessor_close(gltf_accessor *accessor)
{
    free(accessor->storage);
    accessor->storage = NULL;
}

static void bounds_put(json_t *entry, const gltf_accessor *accessor)
{
    json_t *least = json_array();
    json_t *greatest = json_array();
    for (size_t component = 0; component < accessor->width; component++) {
        double low = INFINITY;
        double high = -INFINITY;
        for (size_t i = 0; i < accessor->count; i++) {
            double value = component_read(accessor, i, component, false);
            low = MIN(value, low);
            high = MAX(value, high);
        }
        bool whole = accessor->component != GLTF_FLOAT;
        json_array_append_new(least, whole ? json_integer((json_int_t)low) : json_real(low));
        json_array_append_new(greatest, whole ? json_integer((json_int_t)high) : json_real(high));
    }
    json_put(entry, "min", least);
    json_put(entry, "max", greatest);
}

static size_t accessor_add(gltf_document *document, const gltf_accessor *accessor, int target)
{
    size_t view_index = gltf_view_add(document, accessor->data, accessor->count * accessor->stride);
    json_t *view = gltf_element(document, "bufferViews", view_index);
    json_put(view, "target", json_integer(target));
    if (accessor->stride != element_size(accessor))
        json_put(view, "byteStride", json_from_size(accessor->stride));

    json_t *entry = json_pack("{sI si sI ss}", "bufferView", (json_int_t)view_index, "componentType",
                              (int)accessor->component, "count", (json_int_t)accessor->count, "type",
                              type_names[accessor->width]);
    if (accessor->normalized)
        json_put(entry, "normalized", json_true());
    if (accessor->width == 3) /* glTF demands the bounds of positions */
        bounds_put(entry, accessor);
    return json_push(document->root, "accessors", entry);
}

size_t gltf_add_floats(gltf_document *document, const float *values, size_t count, size_t width)
{
    gltf_accessor accessor = {(const uint8_t *)values, count, width * sizeof *values, width,
                              .component = GLTF_FLOAT};
    return accessor_add(document, &accessor, TARGET_VERTICES);
}

size_t gltf_add_indices(gltf_document *document, const uint32_t *indices, size_t count)
{
    gltf_accessor accessor = {(const uint8_t *)indices, count, sizeof *indices, 1,
                              .component = GLTF_UNSIGNED_INT};
    return accessor_add(document, &accessor, TARGET_INDICES);
}

static size_t vertex_stride(const gltf_accessor *accessor)
{
    return (element_size(accessor) + VERTEX_ALIGNMENT - 1) / VERTEX_ALIGNMENT * VERTEX_ALIGNMENT;
}

size_t gltf_add_like(gltf_document *document, const json_t *model, const float *values, size_t count,
                     size_t step)
{
    gltf_accessor accessor = accessor_describe(model);
    accessor.count = count;
    accessor.width = CLAMP(accessor.width, 1, step);
    if (component_size(accessor.component) == 0)
        accessor.component = GLTF_FLOAT;
    accessor.stride = vertex_stride(&accessor);
    accessor.data = accessor.storage = memory_zeroed(count, accessor.stride);

    size_t size = component_size(accessor.component);
    bool is_signed = accessor.component == GLTF_BYTE || accessor.component == GLTF_SHORT;
    double unit = accessor.normalized ? exp2((double)(CHAR_BIT * size - is_signed)) - 1 : 1;
    for (size_t i = 0; i < count * accessor.width; i++)
        if (fabsf(values[i / accessor.width * step + i % accessor.width]) > 1)
            unit = 1; /* they are whole numbers already */
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < accessor.width; k++) {
            const float *value = &values[i * step + k];
            int64_t whole =
                llround(*value * unit); /* little-endian, so its first bytes are its narrow form */
            memcpy(accessor.storage + i * accessor.stride + k * size,
                   accessor.component == GLTF_FLOAT ? (const void *)value : &whole, size);
        }
    }
    size_t added = accessor_add(document, &accessor, TARGET_VERTICES);
    gltf_accessor_close(&accessor);
    return added;
}

status gltf_add_selection(gltf_document *document, size_t source, const index_array *elements, size_t *added,
                          error *err)
{
    gltf_accessor original;
    TRY(gltf_accessor_open(document, source, &original, err));
    size_t size = element_size(&original);
    gltf_accessor selection = original;
    selection.count = elements->count;
    selection.stride = vertex_stride(&original);
    selection.data = selection.storage = memory_zeroed(selection.count, selection.stride);
    size_t copied = 0;
    for (; copied < elements->count && elements->items[copied] < original.count; copied++)
        memcpy(selection.storage + copied * selection.stride,
               original.data + elements->items[copied] * original.stride, size);
    if (copied == elements->count)
        *added = accessor_add(document, &selection, TARGET_VERTICES);
    gltf_accessor_close(&selection);
    gltf_accessor_close(&original);
    if (copied < elements->count)
        return error_set(err, STATUS_INVALID,
                         "accessors[%zu] is shorter than its primitive; export the file again", source);
    return STATUS_OK;
}

static size_t accessor_count(const gltf_document *document, const json_t *primitive, const char *path)
{
    return json_size_at(gltf_element(document, "accessors", json_size_at(primitive, path, NO_INDEX)), "count",
                        0);
}

size_t gltf_vertex_count(const gltf_document *document, const json_t *primitive)
{
    return accessor_count(document, primitive, "attributes/POSITION");
}

size_t gltf_corner_count(const gltf_document *document, const json_t *primitive)
{
    size_t count = gltf_vertex_count(document, primitive);
    if (count > 0 && json_at(primitive, "indices"))
        count = accessor_count(document, primitive, "indices");
    size_t mode = json_size_at(primitive, "mode", MODE_TRIANGLES);
    if (mode == MODE_TRIANGLES)
        return count - count % 3;
    return (mode == MODE_STRIP || mode == MODE_FAN) && count >= 3 ? 3 * (count - 2) : 0;
}

/* Where in a primitive's list of vertices a triangle corner is. */
static size_t corner_place(size_t mode, size_t corner)
{
    size_t triangle = corner / 3;
    size_t within = corner % 3;
    if (mode == MODE_STRIP)
        return triangle + (within > 0 && triangle % 2 ? 3 - within : within);
    if (mode == MODE_FAN)
        return within == 2 ? 0 : triangle + within + 1;
    return corner;
}

status gltf_corners_read(const gltf_document *document, const json_t *primitive, index_array *corners,
                         error *err)
{
    size_t source = json_size_at(primitive, "indices", NO_INDEX);
    gltf_accessor indices = {0};
    if (source != NO_INDEX)
        TRY(gltf_accessor_open(document, source, &indices, err));

    status result = STATUS_OK;
    if (source != NO_INDEX && !holds_indices(&indices))
        result = error_set(err, STATUS_INVALID,
                           "the indices in accessors[%zu] are not unsigned integers; export the file again",
                           source);
    size_t mode = json_size_at(primitive, "mode", MODE_TRIANGLES);
    size_t vertex_count = gltf_vertex_count(document, primitive);
    size_t count = gltf_corner_count(document, primitive);
    for (size_t corner = 0; corner < count && result == STATUS_OK; corner++) {
        size_t place = corner_place(mode, corner);
        uint32_t vertex = source == NO_INDEX ? (uint32_t)place : index_read(&indices, place);
        if (vertex >= vertex_count)
            result =
                error_set(err, STATUS_INVALID, "index %u is past the %zu vertices; export the file again",
                          vertex, vertex_count);
        ARRAY_PUSH(*corners, vertex);
    }
    gltf_accessor_close(&indices);
    return result;
}
