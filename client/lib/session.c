/* The public API: sessions. */
#include "client/lib/session.h"

#include "client/lib/retry.h"

#include <stdio.h>
#include <string.h>

_Static_assert((int)LUMEL_CONFLICT == STATUS_CONFLICT && (int)LUMEL_QUALITY_FINAL == QUALITY_FINAL,
               "the public enumerations repeat the inner ones");

lumel_status session_report(status result, const error *err, lumel_error *reported)
{
    if (result != STATUS_OK && reported) {
        reported->status = (lumel_status)result;
        snprintf(reported->message, sizeof reported->message, "%s", err->message);
    }
    return (lumel_status)result;
}

lumel_session_def lumel_default_session_def(void)
{
    return (lumel_session_def){.create = true};
}

static status session_connect(const lumel_session_def *def, connection **link, error *err)
{
    if (!def->scene)
        return error_set(err, STATUS_INVALID, "a session needs the name of a scene");
    TRY(connection_open(def->url, link, err));
    uint64_t version = 0;
    if (def->create)
        return remote_open(*link, def->scene, &version, err);
    writer request = request_begin("status", def->scene);
    return retry_call(*link, &request, NULL, err);
}

lumel_status lumel_open(const lumel_session_def *def, lumel_session **session, lumel_error *failure)
{
    error err;
    connection *link = NULL;
    status result = session_connect(def, &link, &err);
    if (result != STATUS_OK) {
        connection_close(link);
        *session = NULL;
        return session_report(result, &err, failure);
    }
    lumel_session *opened = *session = NEW(lumel_session, 1);
    opened->name = text_copy(def->scene);
    opened->link = link;
    opened->queue = outbox_create(link, def->scene);
    opened->stream = follower_create(link, def->scene, (bake_quality)def->least_quality);
    opened->light = follower_mirror(opened->stream);
    return LUMEL_OK;
}

void lumel_close(lumel_session *session)
{
    if (!session)
        return;
    follower_destroy(session->stream);
    outbox_destroy(session->queue);
    connection_close(session->link);
    ARRAY_FREE(session->page_sizes);
    ARRAY_FREE(session->rectangles);
    free(session->name);
    free(session);
}

static void session_send_camera(lumel_session *session)
{
    writer request = request_begin("camera", session->name);
    write_floats(&request, "position", session->camera.position, 3);
    write_floats(&request, "direction", session->camera.direction, 3);
    write_number(&request, "field", session->camera.field);
    outbox_send_hint(session->queue, request);
    /* The first reset is the stream's start. */
    session->camera.reset_count = MAX(session->light->reset_count, 1);
}

static void session_renew_camera(const mirror *light, void *context)
{
    lumel_session *session = context;
    if (session->camera.is_set && light->reset_count > session->camera.reset_count)
        session_send_camera(session);
}

static status session_update(lumel_session *session, error *err)
{
    bool updated = false;
    status result = follower_update(session->stream, 0, &updated, err);
    session_renew_camera(session->light, session);
    if (updated && result != session->stream_status) {
        session->stream_status = result;
        TRY(result);
    }
    const mirror *light = session->light;
    if (light->failure.code != STATUS_OK && light->progress.version != session->failed_version) {
        session->failed_version = light->progress.version;
        return (*err = light->failure).code;
    }
    return outbox_take_failure(session->queue, err);
}

lumel_status lumel_update(lumel_session *session, lumel_error *failure)
{
    error err;
    return session_report(session_update(session, &err), &err, failure);
}

lumel_status lumel_wait(lumel_session *session, lumel_quality quality, lumel_error *failure)
{
    error err;
    outbox_flush(session->queue);
    status result = outbox_take_failure(session->queue, &err);
    if (result == STATUS_OK)
        result =
            follower_wait(session->stream, 0, (bake_quality)quality, session_renew_camera, session, &err);
    if (result != STATUS_OK && result == session->light->failure.code)
        session->failed_version = session->light->progress.version;
    return session_report(result, &err, failure);
}

void lumel_submit(lumel_session *session, lumel_transaction *edits)
{
    outbox_send_edits(session->queue, edits);
}

void lumel_set_camera(lumel_session *session, const float position[3], const float direction[3], float field)
{
    memcpy(session->camera.position, position, sizeof session->camera.position);
    memcpy(session->camera.direction, direction, sizeof session->camera.direction);
    session->camera.field = field;
    session->camera.is_set = true;
    session_send_camera(session);
}

void lumel_set_paused(lumel_session *session, bool paused)
{
    outbox_send_request(session->queue, request_begin(paused ? "pause" : "resume", session->name));
}

lumel_progress lumel_get_progress(const lumel_session *session)
{
    const mirror *light = session->light;
    outbox_tally sent = outbox_get_tally(session->queue);
    return (lumel_progress){
        .pending = sent.pending,
        .acknowledged = sent.version,
        .version = light->held.version,
        .quality = (lumel_quality)light->held.quality,
        .fraction = light->progress.fraction,
        .paused = light->paused,
        .rays = light->progress.rays,
        .tiles = light->tile_total,
        .bytes = light->byte_total,
    };
}

uint64_t lumel_get_scene_version(const lumel_session *session)
{
    return session->light->scene_version;
}

const char *lumel_get_warning(const lumel_session *session, size_t index)
{
    return index < session->light->warnings.count ? session->light->warnings.items[index] : NULL;
}
