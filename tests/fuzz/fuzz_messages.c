/* Messages in both directions: a map of "requests" for a daemon, and of "replies" to a client's polls. */
#include "fuzz.h"
#include "inner_daemon.h"

#include "client/lib/json_value.h"
#include "client/lib/mirror.h"
#include "protocol/compression.h"

enum {
    MOST_TEXELS_READ = 128 * 128,
    MOST_UNPACKED_BYTES = 1 << 20,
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

static void reply_take(mirror *light, const msgpack_object *reply)
{
    msgpack_object_bin packed = value_bytes(value_member(reply, COMPRESSION_NAME));
    byte_array unpacked = {0};
    error err = {0};
    if (packed.size)
        promise_answered(compression_unpack(packed.ptr, packed.size, MOST_UNPACKED_BYTES, &unpacked, &err),
                         &err);
    ARRAY_FREE(unpacked);
    json_decref(value_to_json(reply));
    if (promise_answered(mirror_apply(light, reply, &err), &err))
        mirror_use(light);
    mirror_forget_changes(light);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    message input;
    error err = {0};
    if (!promise_answered(message_parse(data, size, &input, &err), &err))
        return 0;
    msgpack_object_array requests = value_array(value_member(&input.root, "requests"));
    for (uint32_t i = 0; i < requests.size; i++)
        inner_daemon_ask(&requests.ptr[i]);
    inner_daemon_reset();

    msgpack_object_array replies = value_array(value_member(&input.root, "replies"));
    mirror light = {0};
    for (uint32_t i = 0; i < replies.size; i++)
        reply_take(&light, &replies.ptr[i]);
    mirror_free(&light);
    message_free(&input);
    return 0;
}
