/* The scene file "scene", which is .glb or .gltf, with the files that it names. */
#include "fuzz.h"

#include "formats/gltf/gltf.h"
#include "formats/gltf/load.h"

const bool input_is_message = false;

/* Or the bake would fail only at its end, when the scene is exported. */
static void promise_source_loads(const scene *imported)
{
    const blob *glb = ((const scene_source *)scene_at(imported, SCENE_SOURCE, 0))->document;
    gltf_document document = {0};
    error err = {0};
    promise_holds("the kept source loads", gltf_document_parse(glb->data, glb->size, NULL, &document, &err),
                  &err);
    gltf_document_free(&document);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!folder_mount(data, size))
        return 0;
    scene *imported = NULL;
    text_array warnings = {0};
    error err = {0};
    gltf_options options = {.scale = size % 2 ? 1 : 2};
    if (promise_answered(gltf_import("scene", &options, &imported, &warnings, &err), &err)) {
        promise_source_loads(imported);
        promise_usable(imported);
    }
    scene_release(imported);
    text_array_free(&warnings);
    folder_unmount();
    return 0;
}
