/* The typed arrays of a glTF document, and the triangles of its primitives. */
#pragma once

#include "formats/gltf/document.h"

/* Of one accessor, and of the triangle corners of all the meshes of a file. */
#define GLTF_ELEMENT_LIMIT 150000000

typedef enum gltf_component {
    GLTF_BYTE = 5120,
    GLTF_UNSIGNED_BYTE = 5121,
    GLTF_SHORT = 5122,
    GLTF_UNSIGNED_SHORT = 5123,
    GLTF_UNSIGNED_INT = 5125,
    GLTF_FLOAT = 5126,
} gltf_component;

/* Valid until a view is added to its document. */
typedef struct gltf_accessor {
    const uint8_t *data;
    size_t count, stride;
    size_t width; /* components in an element */
    gltf_component component;
    bool normalized;
    uint8_t *storage; /* holds the data of a sparse accessor */
} gltf_accessor;

status gltf_accessor_open(const gltf_document *document, size_t index, gltf_accessor *accessor, error *err);
void gltf_accessor_close(gltf_accessor *accessor);
/* Reads the first `width` components of an element. Values that it lacks are left alone. */
void gltf_accessor_floats(const gltf_accessor *accessor, size_t element, float *values, size_t width);

/* These add an accessor, and yield its index. */
size_t gltf_add_floats(gltf_document *document, const float *values, size_t count, size_t width);
size_t gltf_add_indices(gltf_document *document, const uint32_t *indices, size_t count);
/* With the type and the components of the accessor `model`. Each element starts `step` floats after the last.
 */
size_t gltf_add_like(gltf_document *document, const json_t *model, const float *values, size_t count,
                     size_t step);
/* A copy of the accessor `source`, in the same encoding, with only the listed elements. */
status gltf_add_selection(gltf_document *document, size_t source, const index_array *elements, size_t *added,
                          error *err);

/* The number of triangle corners of a primitive; 0 for points and lines. */
size_t gltf_corner_count(const gltf_document *document, const json_t *primitive);
size_t gltf_vertex_count(const gltf_document *document, const json_t *primitive);
/* Fills an empty array with three vertices a triangle, whether they come as a list, a strip or a fan. */
status gltf_corners_read(const gltf_document *document, const json_t *primitive, index_array *corners,
                         error *err);
