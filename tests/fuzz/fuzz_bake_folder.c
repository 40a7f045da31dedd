/* A bake folder, read as `render`, `sample`, `convert` and `--layout-from` do. */
#include "fuzz.h"

#include "engines/unlit.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/common/file.h"
#include "picture/meter.h"
#include "picture/picture.h"

enum {
    PICTURE_SIDE = 6
};

const bool input_is_message = false;

static void layout_file_reseal(void)
{
    byte_array bytes = {0};
    if (file_read(BAKE_LAYOUT_NAME, &bytes, &(error){0}) != STATUS_OK)
        return;
    layout_reseal(bytes.items, bytes.count);
    folder_add(BAKE_LAYOUT_NAME, bytes);
}

/* One use for each input, since they take far longer than reading. */
static void baked_use(const baked_scene *baked, size_t choice)
{
    const vec3 up = vec3_make(0, 1, 0);
    meter_reading reading;
    error err = {0};
    promise_answered(meter_read_surface(baked, vec3_splat(0), up, &reading, &err), &err);
    promise_answered(meter_read_probes(baked, up, up, &reading, &err), &err);
    byte_array bytes = {0};
    picture_options options = {choice % (PICTURE_PROBES + 2), PICTURE_SIDE, PICTURE_SIDE,
                               .eye = vec3_splat(2)};
    options.has_camera = options.view != PICTURE_LIT;
    if (options.view <= PICTURE_PROBES)
        picture_draw(baked, &options, &bytes);
    else
        promise_answered(unlit_encode(baked, &(unlit_options){.detail = 1}, &bytes, &err), &err);
    ARRAY_FREE(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!folder_mount(data, size))
        return 0;
    error err = {0};
    blob *saved = NULL;
    layout_file_reseal();
    scene *empty = scene_create();
    promise_answered(bake_folder_read_layout(".", empty, &saved, &err), &err);
    scene_release(empty);
    blob_release(saved);
    baked_scene baked = {0};
    if (promise_answered(bake_folder_read(".", &baked, &err), &err))
        baked_use(&baked, content_hash_of(data, size).bytes[0]);
    baked_scene_free(&baked);
    folder_unmount();
    return 0;
}
