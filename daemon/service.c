#include "daemon/service.h"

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
    *state = (service){.settings = settings, .log = log, .device = device_describe(compute)};
    if (uv_async_init(loop, &state->published, service_on_published))
        memory_exhausted();
    uv_timer_init(loop, &state->poll_timer);
    uv_timer_init(loop, &state->sweep_timer);
    state->published.data = state->poll_timer.data = state->sweep_timer.data = state;
    uv_timer_start(&state->sweep_timer, service_on_sweep, BLOB_STORE_SWEEP_MS, BLOB_STORE_SWEEP_MS);
    state->work = scheduler_create(compute, &state->published);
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
    if (state->residents.count == LIMIT_SCENES)
        return error_set(err, STATUS_LIMIT, "the daemon holds its limit of %d scenes; close one",
                         LIMIT_SCENES);
    resident *subject = *opened = NEW(resident, 1);
    subject->name = text_copy(name);
    subject->latest = scene_create();
    subject->task = job_open(state->work);
    ARRAY_PUSH(state->residents, subject);
    return STATUS_OK;
}

void resident_close(service *state, resident *subject)
{
    error closed;
    error_format(&closed, STATUS_NOT_FOUND, "scene \"%s\" was closed", subject->name);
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
