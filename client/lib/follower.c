#include "client/lib/follower.h"

#include "base/clock.h"
#include "client/lib/json_value.h"
#include "client/lib/retry.h"
#include "protocol/protocol.h"
#include "scene/fields.h"

#include <string.h>

enum {
    /* Small enough for one frame to take in. */
    POLL_BUDGET_BYTES = 8 << 20,
};

struct follower {
    connection *link;
    char *name;
    uint32_t reader;
    bake_quality least_quality;
    mirror light;
    byte_array cursor;
    pending_call *poll;
    bool polling;
    json_t *changes; /* or NULL */
};

static void follower_poll(follower *stream, bake_quality least_quality, bool may_park)
{
    writer request = request_begin("poll", stream->name);
    write_bytes(&request, "cursor", stream->cursor.items, stream->cursor.count);
    write_text(&request, "quality", quality_names[least_quality]);
    write_unsigned(&request, "reader", stream->reader);
    write_unsigned(&request, "budget", POLL_BUDGET_BYTES);
    write_unsigned(&request, "wait_ms", may_park ? LIMIT_POLL_WAIT_MS : 0);
    if (stream->changes && stream->cursor.count > 0)
        write_unsigned(&request, "changes_since", stream->light.scene_version);
    pending_call_start(stream->poll, &request);
    stream->polling = true;
}

/* Gives up the poll that is out, whose reply may be old, for one that is answered at once. */
static void follower_poll_afresh(follower *stream, bake_quality least_quality)
{
    pending_call_destroy(stream->poll);
    stream->poll = pending_call_create(stream->link);
    follower_poll(stream, least_quality, false);
}

/* Takes in the reply to the poll that is out, and sends the next. */
static status follower_receive(follower *stream, bake_quality least_quality, error *err)
{
    stream->polling = false;
    reply answer;
    TRY(pending_call_finish(stream->poll, &answer, err));
    status result = mirror_apply(&stream->light, &answer.parsed.root, err);
    stream->light.byte_total += answer.wire_size;
    msgpack_object_array changes = value_array(value_member(&answer.parsed.root, "changes"));
    for (uint32_t i = 0; stream->changes && i < changes.size; i++)
        json_array_append_new(stream->changes, value_to_json(&changes.ptr[i]));
    /* After a reply that could not be taken in, start from nothing. */
    msgpack_object_bin cursor = value_bytes(value_member(&answer.parsed.root, "cursor"));
    ARRAY_RESIZE(stream->cursor, result == STATUS_OK ? cursor.size : 0);
    memcpy(stream->cursor.items, cursor.ptr, stream->cursor.count);
    if (result == STATUS_OK)
        follower_poll(stream, least_quality, true);
    reply_free(&answer);
    return result;
}

static status follower_receive_patiently(follower *stream, bake_quality least_quality, error *err)
{
    retry attempt = retry_begin(stream->link);
    status result;
    while ((result = follower_receive(stream, least_quality, err)) == STATUS_UNREACHABLE &&
           retry_is_due(&attempt, result))
        follower_poll(stream, least_quality, false);
    return result;
}

follower *follower_create(connection *link, const char *name, bake_quality least_quality)
{
    follower *stream = NEW(follower, 1);
    stream->link = link;
    stream->name = text_copy(name);
    stream->reader = connection_new_reader(link);
    stream->least_quality = least_quality;
    stream->poll = pending_call_create(link);
    return stream;
}

void follower_destroy(follower *stream)
{
    if (!stream)
        return;
    pending_call_destroy(stream->poll);
    mirror_free(&stream->light);
    ARRAY_FREE(stream->cursor);
    free(stream->name);
    free(stream);
}

void follower_collect_changes(follower *stream, json_t *changes)
{
    stream->changes = changes;
}

mirror *follower_mirror(const follower *stream)
{
    return (mirror *)&stream->light;
}

status follower_update(follower *stream, double seconds, bool *updated, error *err)
{
    if (!stream->polling)
        follower_poll(stream, stream->least_quality, false);
    *updated = pending_call_is_done(stream->poll, seconds);
    if (!*updated)
        return STATUS_OK;
    return (isinf(seconds) ? follower_receive_patiently : follower_receive)(stream, stream->least_quality,
                                                                            err);
}

/* Fails if the light that is waited for will never come. */
static status follower_check_outlook(const follower *stream, uint64_t version, bake_quality quality,
                                     error *err)
{
    const mirror *light = &stream->light;
    if (light->failure.code != STATUS_OK && light->progress.version >= MAX(version, light->scene_version))
        return (*err = light->failure).code;
    if (light->scene_version >= version && light->goal < quality)
        return error_set(err, STATUS_INVALID,
                         "scene \"%s\" is never refined past its preview; set its setting quality to final",
                         stream->name);
    return STATUS_OK;
}

status follower_wait(follower *stream, uint64_t version, bake_quality quality, follower_observer *observer,
                     void *context, error *err)
{
    const mirror *light = &stream->light;
    bake_quality least_quality = MIN(quality, stream->least_quality);
    /* What the mirror holds cannot say whether the wait is over, or hopeless, unless it is up to date. */
    if (!stream->polling || version <= light->scene_version || least_quality != stream->least_quality)
        follower_poll_afresh(stream, least_quality);
    uint64_t scenes = light->scene_count + (stream->cursor.count == 0);
    for (;;) {
        TRY(follower_receive_patiently(stream, least_quality, err));
        if (observer)
            observer(light, context);
        if (version && light->scene_count > scenes)
            return error_set(err, STATUS_NOT_FOUND, "scene \"%s\" was closed and opened again", stream->name);
        version = version ? version : light->scene_version;
        scenes = light->scene_count;
        if (light->complete && light->held.version >= version && light->held.quality >= quality)
            return STATUS_OK;
        TRY(follower_check_outlook(stream, version, quality, err));
    }
}

status follower_catch_up(follower *stream, error *err)
{
    follower_poll_afresh(stream, QUALITY_NONE);
    do
        TRY(follower_receive_patiently(stream, QUALITY_NONE, err));
    while (!stream->light.complete);
    if (stream->least_quality != QUALITY_NONE)
        follower_poll_afresh(stream, stream->least_quality);
    return STATUS_OK;
}

edit_cost follower_mark(const follower *stream)
{
    const double milliseconds = 1e3;
    const mirror *light = &stream->light;
    return (edit_cost){clock_seconds() * milliseconds, light->tile_total, light->byte_total,
                       light->held.rays};
}

edit_cost follower_cost_since(const follower *stream, edit_cost mark)
{
    edit_cost now = follower_mark(stream);
    return (edit_cost){now.ms - mark.ms, now.tiles - mark.tiles, now.bytes - mark.bytes, now.rays};
}
