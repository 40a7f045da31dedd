/* The daemon's log: one line an event on standard error, with a priority where that is the journal. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef enum log_level {
    LOG_ERROR,   /* the daemon cannot do its work */
    LOG_WARNING, /* one piece of work failed, or was refused */
    LOG_INFO,    /* starting, stopping, and scenes that come and go */
    LOG_DEBUG,   /* clients that come and go */
} log_level;

/* By level, and then NULL. */
extern const char *const log_level_names[];

/* Any thread may use it. */
typedef struct logger {
    _Atomic log_level level; /* the least urgent that is written */
    bool is_journal;
} logger;

void log_start(logger *log, log_level level);
/* Control characters become spaces, so a name from a client cannot forge a line. */
void log_write(const logger *log, log_level level, const char *format, ...) PRINTF_LIKE(3);
