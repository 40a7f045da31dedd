/* A glTF file in memory, made self-contained: one buffer holds all of its arrays and images. */
#pragma once

#include "base/array.h"
#include "base/blob.h"
#include "formats/common/json.h"

#define GLTF_LIGHTS "extensions/KHR_lights_punctual/lights"
#define GLTF_NODE_LIGHT "extensions/KHR_lights_punctual/light"
#define GLTF_NODE_VISIBLE "extensions/KHR_node_visibility/visible"
#define GLTF_INSTANCING "extensions/EXT_mesh_gpu_instancing"
#define GLTF_MESHOPT "extensions/EXT_meshopt_compression"
#define GLTF_DRACO "extensions/KHR_draco_mesh_compression"
#define GLTF_EMISSIVE_STRENGTH "extensions/KHR_materials_emissive_strength/emissiveStrength"
#define GLTF_GLOSSINESS "extensions/KHR_materials_pbrSpecularGlossiness"
#define GLTF_TRANSMISSION "extensions/KHR_materials_transmission"
#define GLTF_TRANSLUCENCY "extensions/KHR_materials_diffuse_transmission/diffuseTransmission"
#define GLTF_TEXTURE_TRANSFORM "extensions/KHR_texture_transform"

enum {
    GLTF_WRAP_REPEAT = 10497,
    GLTF_WRAP_CLAMP = 33071,
    GLTF_WRAP_MIRROR = 33648,
};

typedef struct gltf_document {
    json_t *root;
    byte_array binary;
    text_array files; /* the other files that reading it looked for, whether or not they were there */
} gltf_document;

void gltf_document_free(gltf_document *document);
/* The JSON of a new document, with an empty scene. */
json_t *gltf_root_create(void);

/* Appends the document as a .glb file. */
status gltf_document_encode(gltf_document *document, byte_array *glb, error *err);

/* An element of the array at `path`, such as "nodes"; NULL past its end. */
json_t *gltf_element(const gltf_document *document, const char *path, size_t index);
size_t gltf_count(const gltf_document *document, const char *path);
/* The default scene, which a loaded document always has. */
json_t *gltf_scene(const gltf_document *document);

/* Valid until the next view is added. */
const uint8_t *gltf_view_bytes(const gltf_document *document, size_t view, size_t *size);
size_t gltf_view_add(gltf_document *document, const void *data, size_t size);
/* Of the bytes of an image file; NULL if glTF has no use for its format. */
const char *gltf_image_media_type(const byte_array *bytes);
void gltf_image_embed(gltf_document *document, json_t *image, const byte_array *bytes);

bool gltf_extension_is_used(const gltf_document *document, const char *name);
void gltf_extension_use(gltf_document *document, const char *name);
void gltf_extension_require(gltf_document *document, const char *name);
void gltf_extension_drop(gltf_document *document, const char *name);
