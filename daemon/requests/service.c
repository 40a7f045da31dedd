#include "daemon/requests/service.h"

#include "base/clock.h"
#include "base/random_name.h"
#include "daemon/requests/open_scene.h"
#include "daemon/store/default_store.h"
#include "transport/url.h"

#include <assert.h>

static void service_on_published(uv_async_t *published)
{
    polls_review(published->data);
    samples_review(published->data);
    checkpointer_review(published->data);
}

static void service_on_sweep(uv_timer_t *timer)
{
    blob_store_sweep(&((service *)timer->data)->store);
}

static void service_on_lease_timer(uv_timer_t *timer)
{
    service *state = timer->data;
    leases_review(state);
    /* A driver that compiles publishes nothing, so nothing else would tell the polls of it. */
    if (device_is_compiling(state->compute))
        polls_review(state);
}

void service_start(service *state, uv_loop_t *loop, device *compute, const options *settings,
                   const logger *log)
{
    *state = (service){.settings = settings, .log = log, .compute = compute, .started = clock_seconds()};
    if (uv_async_init(loop, &state->published, service_on_published))
        memory_exhausted();
    uv_timer_init(loop, &state->poll_timer);
    uv_timer_init(loop, &state->sweep_timer);
    uv_timer_init(loop, &state->lease_timer);
    state->published.data = state->poll_timer.data = state;
    state->sweep_timer.data = state->lease_timer.data = state;
    uv_timer_start(&state->lease_timer, service_on_lease_timer, LEASE_REVIEW_MS, LEASE_REVIEW_MS);
    uv_timer_start(&state->sweep_timer, service_on_sweep, BLOB_STORE_SWEEP_MS, BLOB_STORE_SWEEP_MS);
    state->run = random_name();
    samples_start(state);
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
    state->is_stopping = true;
    changes_stop(state);
    checkpointer_stop(state);
    while (state->scenes.count)
        open_scene_close(state, state->scenes.items[0]);
    ARRAY_FREE(state->scenes);
    scheduler_destroy(state->work);
    crash_record_close(state->crashes);
    samples_stop(state);
    state_folder_close(&state->saver.folder);
    blob_store_free(&state->store);
    uv_close((uv_handle_t *)&state->published, NULL);
    uv_close((uv_handle_t *)&state->poll_timer, NULL);
    uv_close((uv_handle_t *)&state->sweep_timer, NULL);
    uv_close((uv_handle_t *)&state->lease_timer, NULL);
}

/* The store is that of the first address, so that adding an address keeps the scenes. */
static status default_store_open(const options *settings, state_folder *folder, error *err)
{
    char *url = settings->listen.count ? text_copy(settings->listen.items[0]) : url_default();
    char *path = default_store_path(url);
    status result = state_folder_open(path, folder, err);
    if (result == STATUS_CONFLICT)
        error_format(err, result,
                     "%s: another lumeld is listening there, or is still stopping; stop it, or name another "
                     "address",
                     url);
    else if (result != STATUS_OK)
        error_prepend(err, "the default store cannot be used, so give --state DIR or --no-state");
    free(path);
    free(url);
    return result;
}

status service_recall(service *state, error *err)
{
    const options *settings = state->settings;
    if (!settings->state && (settings->has_no_state || settings->is_private))
        return STATUS_OK;
    state_folder folder;
    TRY(settings->state ? state_folder_open(settings->state, &folder, err)
                        : default_store_open(settings, &folder, err));
    checkpointer_start(state, folder);
    journal *disk = NULL;
    scene_record_array found = {0};
    status result = journal_open(&state->saver.folder, &disk, &found, err);
    if (result == STATUS_OK) {
        checkpoint_remove_strays(&folder, &found);
        static_assert(CRASH_RECORD_THREADS == SCHEDULER_WORKERS, "each worker needs a slot");
        state->crashes = crash_record_open(&folder, &found);
        scheduler_show_activity(state->work, crash_record_slots(state->crashes));
        for (size_t i = 0; i < found.count; i++)
            open_scene_recall(state, &found.items[i]);
        changes_start(state, disk);
        log_write(state->log, LOG_INFO, "the store in %s holds %zu scene%s", folder.path, found.count,
                  found.count == 1 ? "" : "s");
    }
    for (size_t i = 0; i < found.count; i++)
        scene_record_free(&found.items[i]);
    ARRAY_FREE(found);
    return result;
}
