#include "daemon/service.h"

#include "base/clock.h"
#include "daemon/reuse.h"

#include <string.h>

static void service_on_published(uv_async_t *published)
{
    polls_review(published->data);
}

static void service_on_sweep(uv_timer_t *timer)
{
    blob_store_sweep(&((service *)timer->data)->store);
}

void service_start(service *state, uv_loop_t *loop, device *compute, const options *settings,
                   const logger *log)
{
    *state = (service){
        .settings = settings, .log = log, .device = device_describe(compute), .started = clock_seconds()};
    if (uv_async_init(loop, &state->published, service_on_published))
        memory_exhausted();
    uv_timer_init(loop, &state->poll_timer);
    uv_timer_init(loop, &state->sweep_timer);
    state->published.data = state->poll_timer.data = state->sweep_timer.data = state;
    uv_timer_start(&state->sweep_timer, service_on_sweep, BLOB_STORE_SWEEP_MS, BLOB_STORE_SWEEP_MS);
    state->work = scheduler_create(compute, &state->published, log);
    service_reload(state);
}

void service_reload(service *state)
{
    const quotas *most = &state->settings->most;
    state->store.most_bytes = most->array_bytes;
    state->store.most_upload_bytes = most->upload_bytes;
    scheduler_set_quotas(state->work, most);
}

void service_stop(service *state)
{
    /* The server has closed, so parked polls have nobody to answer. */
    ARRAY_FREE(state->polls);
    while (state->residents.count)
        resident_close(state, state->residents.items[0]);
    ARRAY_FREE(state->residents);
    scheduler_destroy(state->work);
    blob_store_free(&state->store);
    uv_close((uv_handle_t *)&state->published, NULL);
    uv_close((uv_handle_t *)&state->poll_timer, NULL);
    uv_close((uv_handle_t *)&state->sweep_timer, NULL);
}

resident *resident_find(const service *state, const char *name)
{
    for (size_t i = 0; i < state->residents.count; i++)
        if (strcmp(state->residents.items[i]->name, name) == 0)
            return state->residents.items[i];
    return NULL;
}

status resident_open(service *state, const char *name, resident **opened, error *err)
{
    if (state->residents.count >= state->settings->most.scenes)
        return error_set(err, STATUS_LIMIT, "the daemon holds its limit of %zu scenes; close one",
                         (size_t)state->settings->most.scenes);
    log_write(state->log, LOG_INFO, "scene \"%s\" is open", name);
    resident *subject = *opened = NEW(resident, 1);
    subject->name = text_copy(name);
    subject->latest = scene_create();
    subject->task = job_open(state->work, name);
    ARRAY_PUSH(state->residents, subject);
    return STATUS_OK;
}

void resident_close(service *state, resident *subject)
{
    error closed;
    error_format(&closed, STATUS_NOT_FOUND, "scene \"%s\" was closed", subject->name);
    log_write(state->log, LOG_INFO, "%s", closed.message);
    polls_refuse(state, subject, &closed);
    size_t kept = 0;
    for (size_t i = 0; i < state->residents.count; i++)
        if (state->residents.items[i] != subject)
            state->residents.items[kept++] = state->residents.items[i];
    state->residents.count = kept;
    job_close(subject->task);
    reuse_keep_scene(&state->store, subject->latest);
    scene_release(subject->latest);
    free(subject->name);
    free(subject);
}
