#include "client/cli/interruption.h"

#include <signal.h>
#include <uv.h>

static const int held_signals[] = {SIGINT, SIGTERM};

struct interruption {
    connection *link;
    const char *name;
    atomic_int signal_number;
    uv_thread_t thread;
    uv_loop_t loop;
    uv_async_t release;
    uv_signal_t watchers[COUNT_OF(held_signals)];
};

static void interruption_on_signal(uv_signal_t *watcher, int signal_number)
{
    interruption *guard = watcher->loop->data;
    guard->signal_number = signal_number;
    for (size_t i = 0; i < COUNT_OF(guard->watchers); i++)
        uv_signal_stop(&guard->watchers[i]);
    if (guard->link) {
        connection_life(guard->link)->patience = 0;
        writer request = request_begin("close", guard->name);
        connection_call(guard->link, &request, NULL, &(error){0});
    }
}

static void interruption_on_release(uv_async_t *release)
{
    interruption *guard = release->loop->data;
    for (size_t i = 0; i < COUNT_OF(guard->watchers); i++)
        uv_close((uv_handle_t *)&guard->watchers[i], NULL);
    uv_close((uv_handle_t *)release, NULL);
}

static void interruption_run(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
}

interruption *interruption_hold(connection *link, const char *name)
{
    interruption *guard = NEW(interruption, 1);
    guard->link = link;
    guard->name = name;
    if (uv_loop_init(&guard->loop) || uv_async_init(&guard->loop, &guard->release, interruption_on_release))
        memory_exhausted();
    guard->loop.data = guard;
    for (size_t i = 0; i < COUNT_OF(held_signals); i++) {
        uv_signal_init(&guard->loop, &guard->watchers[i]);
        uv_signal_start(&guard->watchers[i], interruption_on_signal, held_signals[i]);
    }
    if (uv_thread_create(&guard->thread, interruption_run, &guard->loop))
        memory_exhausted();
    return guard;
}

bool interruption_has_come(const interruption *guard)
{
    return guard->signal_number != 0;
}

int interruption_release(interruption *guard)
{
    uv_async_send(&guard->release);
    uv_thread_join(&guard->thread);
    uv_loop_close(&guard->loop);
    int signal_number = guard->signal_number;
    free(guard);
    return signal_number;
}
