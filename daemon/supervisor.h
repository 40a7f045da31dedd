/* Tells systemd that the daemon is ready, reloading, stopping or still alive. Without systemd, these calls do
 * nothing. */
#pragma once

#include <stdbool.h>
#include <uv.h>

typedef bool health_check(void *context);

typedef struct supervisor {
    uv_timer_t heartbeat;
    health_check *is_healthy;
    void *context;
} supervisor;

/* Feeds the watchdog from the loop for as long as `is_healthy` agrees. The
 * owner of the loop closes the timer. */
void supervisor_start(supervisor *watch, uv_loop_t *loop, health_check *is_healthy, void *context);

void supervisor_tell_reloading(void);
/* `summary` is what `systemctl status` shows. */
void supervisor_tell_ready(const char *summary);
void supervisor_tell_stopping(void);
