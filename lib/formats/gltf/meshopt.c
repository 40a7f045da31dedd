#include "formats/gltf/meshopt.h"

#include "formats/common/file.h"
#include "formats/gltf/meshopt_v1.h"

#include <meshoptimizer.h>

enum {
    WIDEST_ELEMENT = 256,
    /* The codecs spend at least two bits on 256 bytes. */
    BEST_RATIO = 1024,
};

typedef struct codec {
    const char *name;
    int (*decode)(void *target, size_t count, size_t stride, const unsigned char *source, size_t size);
    size_t least_stride, most_stride, count_step;
} codec;

typedef struct filter {
    const char *name;
    void (*apply)(void *values, size_t count, size_t stride);
    size_t least_stride, most_stride;
} filter;

static int attributes_decode(void *target, size_t count, size_t stride, const unsigned char *source,
                             size_t size)
{
    return size > 0 && source[0] == MESHOPT_V1_HEADER
               ? meshopt_v1_decode_attributes(target, count, stride, source, size)
               : meshopt_decodeVertexBuffer(target, count, stride, source, size);
}

static const codec codecs[] = {
    {"ATTRIBUTES", attributes_decode, 4, WIDEST_ELEMENT, 1},
    {"TRIANGLES", meshopt_decodeIndexBuffer, 2, 4, 3},
    {"INDICES", meshopt_decodeIndexSequence, 2, 4, 1},
};

static const filter filters[] = {
    {"NONE", NULL, 1, WIDEST_ELEMENT},
    {"OCTAHEDRAL", meshopt_decodeFilterOct, 4, 8},
    {"QUATERNION", meshopt_decodeFilterQuat, 8, 8},
    {"EXPONENTIAL", meshopt_decodeFilterExp, 4, WIDEST_ELEMENT},
    {"COLOR", meshopt_v1_decode_colors, 4, 8},
};

static bool is_multiple(size_t value, size_t step, size_t most)
{
    return step > 0 && value >= step && value <= most && value % step == 0;
}

/* The library asserts what is checked here. */
static status methods_find(const json_t *packed, const codec **coding, const filter **finish, error *err)
{
    size_t stride = json_size_at(packed, "byteStride", 0);
    size_t count = json_size_at(packed, "count", 0);
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (json_text_is(packed, "mode", codecs[i].name) &&
            is_multiple(stride, codecs[i].least_stride, codecs[i].most_stride) &&
            is_multiple(count, codecs[i].count_step, SIZE_MAX))
            *coding = &codecs[i];
    *finish = json_at(packed, "filter") ? NULL : filters;
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (json_text_is(packed, "filter", filters[i].name) &&
            is_multiple(stride, filters[i].least_stride, filters[i].most_stride))
            *finish = &filters[i];
    if (!*coding || !*finish)
        return error_set(err, STATUS_INVALID, "its meshopt mode, filter, count and stride do not agree");
    return STATUS_OK;
}

static status view_decode(gltf_document *document, json_t *view, error *err)
{
    const json_t *packed = json_at(view, GLTF_MESHOPT);
    const codec *coding = NULL;
    const filter *finish = NULL;
    TRY(methods_find(packed, &coding, &finish, err));
    size_t count = json_size_at(packed, "count", 0);
    size_t stride = json_size_at(packed, "byteStride", 0);
    size_t packed_size = json_size_at(packed, "byteLength", 0);
    if (count * stride > BEST_RATIO * packed_size)
        return error_set(err, STATUS_INVALID, "%zu bytes of meshopt data cannot hold its %zu elements",
                         packed_size, count);

    byte_array_align(&document->binary, sizeof(float));
    size_t start = document->binary.count;
    ARRAY_RESIZE(document->binary, start + count * stride);
    uint8_t *target = document->binary.items + start;
    const uint8_t *source = document->binary.items + json_size_at(packed, "byteOffset", 0);
    if (coding->decode(target, count, stride, source, packed_size) != 0)
        return error_set(err, STATUS_INVALID, "its meshopt data is damaged");
    if (finish->apply)
        finish->apply(target, count, stride);
    json_erase(view, GLTF_MESHOPT);
    json_put(view, "buffer", json_integer(0));
    json_put(view, "byteOffset", json_from_size(start));
    json_put(view, "byteLength", json_from_size(count * stride));
    return STATUS_OK;
}

void gltf_meshopt_unify(gltf_document *document)
{
    static const char *const arrays[] = {"buffers", "bufferViews"};
    static const char path[] = "extensions/KHR_meshopt_compression";
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        for (size_t k = 0; k < gltf_count(document, arrays[i]); k++) {
            json_t *element = gltf_element(document, arrays[i], k);
            if (json_at(element, path)) {
                json_put(element, GLTF_MESHOPT, json_incref(json_at(element, path)));
                json_erase(element, path);
            }
        }
    }
}

status gltf_meshopt_decode(gltf_document *document, error *err)
{
    size_t view_count = gltf_count(document, "bufferViews");
    double total = (double)document->binary.count;
    for (size_t i = 0; i < view_count; i++) {
        const json_t *packed = json_at(gltf_element(document, "bufferViews", i), GLTF_MESHOPT);
        total += (double)json_size_at(packed, "count", 0) * (double)json_size_at(packed, "byteStride", 0);
    }
    if (total > FILE_SIZE_LIMIT)
        return error_set(err, STATUS_LIMIT,
                         "its meshopt data unpacks past the limit of 4 GiB; split the scene");

    for (size_t i = 0; i < view_count; i++) {
        json_t *view = gltf_element(document, "bufferViews", i);
        error cause;
        if (json_at(view, GLTF_MESHOPT) && view_decode(document, view, &cause) != STATUS_OK)
            return error_set(err, cause.code, "bufferViews[%zu]: %s; export the file again", i,
                             cause.message);
    }
    gltf_extension_drop(document, "EXT_meshopt_compression");
    gltf_extension_drop(document, "KHR_meshopt_compression");
    return STATUS_OK;
}
