/* An array of a daemon's replies to polls, as a client takes them in. */
#include "fuzz.h"

#include "client/lib/json_value.h"
#include "client/lib/mirror.h"

enum {
    MOST_TEXELS_READ = 128 * 128
};

const bool input_is_message = true;

static void mirror_use(const mirror *light)
{
    if (light->layout && light->layout->pages.count > 0) {
        layout_size size = light->layout->pages.items[0].size;
        static float texels[MOST_TEXELS_READ * TILE_CHANNELS];
        if ((size_t)size.width * size.height <= MOST_TEXELS_READ)
            mirror_read_page(light, 0, LAYER_STATIC, texels);
    }
    if (light->layout)
        blob_release(layout_save(light->layout));
    for (uint32_t slot = 0; slot < light->grids.count; slot++)
        if (light->grids.items[slot].grid)
            mirror_probe_at(light, slot, 1, grid_probe_count(light->grids.items[slot].grid) - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    message replies;
    error err = {0};
    if (!promise_answered(message_parse(data, size, &replies, &err), &err))
        return 0;
    json_decref(value_to_json(&replies.root));
    mirror light = {0};
    for (uint32_t i = 0; i < value_array(&replies.root).size; i++) {
        if (promise_answered(mirror_apply(&light, &replies.root.via.array.ptr[i], &err), &err))
            mirror_use(&light);
        mirror_forget_changes(&light);
    }
    mirror_free(&light);
    message_free(&replies);
    return 0;
}
