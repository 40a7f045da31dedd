#include "daemon/sockets/reaper_watch.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/memory.h"

#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>

#define OWN_URL "inproc://lumeld-reaper"
/* For tests: set, it hangs the reaper, but not that of the daemon which replaces this one. */
#define HANG_VARIABLE "LUMEL_HANG_REAPER"
#define CLOSE_SECONDS 5.0

enum {
    CHECK_INTERVAL_MS = 3000,
    MOST_MISSES = 4,
};

/* Runs on the reaper. */
static void reaper_watch_on_reaped(nng_pipe pipe, nng_pipe_ev event, void *argument)
{
    (void)pipe;
    (void)event;
    reaper_watch *watch = argument;
    while (watch->hangs_on_purpose)
        uv_sleep(CHECK_INTERVAL_MS);
    watch->has_reaped = true;
}

static void reaper_watch_check(uv_timer_t *timer)
{
    reaper_watch *watch = timer->data;
    watch->misses = atomic_exchange(&watch->has_reaped, false) ? 0 : watch->misses + 1;
    if (watch->misses > MOST_MISSES) {
        watch->raise(watch->context);
        return;
    }
    nng_dialer_close(watch->call);
    nng_dial(watch->caller, OWN_URL, &watch->call, NNG_FLAG_NONBLOCK);
    uv_update_time(timer->loop);
    uv_timer_start(timer, reaper_watch_check, CHECK_INTERVAL_MS, 0);
}

void reaper_watch_start(reaper_watch *watch, uv_loop_t *loop, reaper_alarm *raise, void *context)
{
    char *hangs = environment_variable(HANG_VARIABLE);
    *watch = (reaper_watch){.hangs_on_purpose = hangs != NULL, .raise = raise, .context = context};
    if (hangs)
        uv_os_unsetenv(HANG_VARIABLE);
    free(hangs);
    if (nng_rep0_open(&watch->callee) || nng_req0_open(&watch->caller) ||
        nng_pipe_notify(watch->caller, NNG_PIPE_EV_REM_POST, reaper_watch_on_reaped, watch) ||
        nng_listen(watch->callee, OWN_URL, NULL, 0))
        memory_exhausted();
    uv_timer_init(loop, &watch->timer);
    watch->timer.data = watch;
    uv_timer_start(&watch->timer, reaper_watch_check, 0, 0);
}

void reaper_watch_stop(reaper_watch *watch)
{
    nng_close(watch->caller);
    nng_close(watch->callee);
}

typedef struct closing {
    nng_socket socket;
    atomic_bool has_ended;
} closing;

static void closing_run(void *argument)
{
    closing *task = argument;
    nng_close(task->socket);
    task->has_ended = true;
}

bool reaper_close_socket(nng_socket socket)
{
    closing *task = NEW(closing, 1);
    task->socket = socket;
    uv_thread_t thread;
    if (uv_thread_create(&thread, closing_run, task))
        memory_exhausted();
    for (double until = clock_seconds() + CLOSE_SECONDS; !task->has_ended; uv_sleep(1))
        if (clock_seconds() > until)
            return false; /* the thread keeps `task` */
    uv_thread_join(&thread);
    free(task);
    return true;
}
