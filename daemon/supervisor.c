#include "daemon/supervisor.h"

#include <systemd/sd-daemon.h>

enum {
    BEATS_A_PERIOD = 3,
    MICROSECONDS_A_MILLISECOND = 1000,
};

static void supervisor_on_heartbeat(uv_timer_t *timer)
{
    const supervisor *watch = timer->data;
    if (watch->is_healthy(watch->context))
        sd_notify(0, "WATCHDOG=1");
}

void supervisor_start(supervisor *watch, uv_loop_t *loop, health_check *is_healthy, void *context)
{
    uint64_t period = 0;
    if (sd_watchdog_enabled(0, &period) <= 0)
        return;
    *watch = (supervisor){.is_healthy = is_healthy, .context = context};
    uv_timer_init(loop, &watch->heartbeat);
    watch->heartbeat.data = watch;
    uv_timer_start(&watch->heartbeat, supervisor_on_heartbeat, 0,
                   period / BEATS_A_PERIOD / MICROSECONDS_A_MILLISECOND + 1);
}

void supervisor_tell_reloading(void)
{
    sd_notify(0, "RELOADING=1");
}

void supervisor_tell_ready(const char *summary)
{
    sd_notifyf(0, "READY=1\nSTATUS=%s", summary);
}

void supervisor_tell_stopping(void)
{
    sd_notify(0, "STOPPING=1");
}
