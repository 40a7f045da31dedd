#include "client/farm/shard_bake.h"

#include "base/clock.h"
#include "client/farm/shard_folder.h"
#include "client/lib/remote.h"
#include "client/lib/retry.h"
#include "protocol/update.h"

enum {
    SHORTEST_REST_MS = 5,
    LONGEST_REST_MS = 250,
    REST_MS_PER_SECOND = 20, /* of the wait so far, so that the end is seen at most 2% late */
};

/* Also notes the device and the rays. */
static status progress_ask(connection *link, const char *name, bake_progress *progress, json_t *notes,
                           error *err)
{
    writer request = request_begin("status", name);
    reply answer;
    TRY(retry_call(link, &request, &answer, err));
    const msgpack_object *root = &answer.parsed.root;
    *progress = read_progress(value_member(root, "progress"));
    progress->quality = read_quality(value_member(root, "quality"));
    char *device = value_text_copy(value_member(value_member(root, "device"), "name"));
    json_put(notes, "device", json_string(device ? device : ""));
    json_put(notes, "rays", json_integer((json_int_t)progress->total_rays));
    free(device);
    status result = read_error(value_member(root, "failure"), err);
    reply_free(&answer);
    return result;
}

/* It asks for the status, since a poll would bring the layout and tiles, which mean nothing for a shard. */
static status share_await(connection *link, const char *name, const shard_order *order, json_t *notes,
                          error *err)
{
    for (double started = clock_seconds();;) {
        bake_progress progress;
        TRY(progress_ask(link, name, &progress, notes, err));
        if (progress.quality == QUALITY_FINAL)
            return STATUS_OK;
        float fraction = progress.version ? CLAMP(progress.fraction, 0, 1) : 0;
        if (!order->observe(order->context, progress.quality, fraction))
            return error_set(err, STATUS_INVALID, "interrupted");
        double rest = (clock_seconds() - started) * REST_MS_PER_SECOND;
        uv_sleep((unsigned)CLAMP(rest, SHORTEST_REST_MS, LONGEST_REST_MS));
    }
}

static status share_fetch(connection *link, const char *name, const shard_order *order, json_t *notes,
                          error *err)
{
    shard_writer out = {0};
    status result = shard_writer_begin(&out, order->folder, order->plan, order->index, err);
    json_object_update(out.manifest, notes);
    if (result == STATUS_OK)
        result = remote_get_samples(link, name, shard_writer_add_samples, &out, err);
    if (result == STATUS_OK)
        result = shard_writer_publish(&out, err);
    shard_writer_end(&out);
    return result;
}

status shard_bake(connection *link, const shard_order *order, json_t **facts, error *err)
{
    scene *share = NULL;
    TRY(plan_shard_scene(order->plan, order->index, &share, err));
    char *name = remote_passing_name();
    json_t *notes =
        json_pack("{si si}", "shard", (int)order->index, "shard_count", (int)order->plan->shard_count);
    status result = remote_open_passing(link, name, err);
    if (result == STATUS_OK)
        result = remote_match(link, name, share, &(uint64_t){0}, err);
    if (result == STATUS_OK)
        result = share_await(link, name, order, notes, err);
    if (result == STATUS_OK)
        result = share_fetch(link, name, order, notes, err);
    if (result != STATUS_UNREACHABLE) {
        writer request = request_begin("close", name);
        connection_call(link, &request, NULL, &(error){0});
    }
    if (result == STATUS_OK && facts)
        *facts = json_incref(notes);
    json_decref(notes);
    free(name);
    scene_release(share);
    return result;
}
