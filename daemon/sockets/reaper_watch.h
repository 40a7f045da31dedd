/* nng frees every closed connection on one thread, its reaper. In 1.5 that thread can hang for good, when a
 * connection is closed in the middle of receiving a message. Requests are still served then, but no
 * connection ends and no socket closes. This notices, and bounds the wait. */
#pragma once

#include <nng/nng.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>

typedef void reaper_alarm(void *context);

/* Now and then it closes a connection to itself, and expects to hear that it is gone. */
typedef struct reaper_watch {
    nng_socket caller, callee;
    nng_dialer call;
    atomic_bool has_reaped, hangs_on_purpose;
    int misses;
    uv_timer_t timer; /* which the owner of the loop closes */
    reaper_alarm *raise;
    void *context;
} reaper_watch;

/* `raise` is called at most once, on the loop. */
void reaper_watch_start(reaper_watch *watch, uv_loop_t *loop, reaper_alarm *raise, void *context);
/* Only while the reaper works. */
void reaper_watch_stop(reaper_watch *watch);

/* nng_close(), but false if that has not ended after some seconds. The socket's callbacks may still come
 * then. */
bool reaper_close_socket(nng_socket socket);
