/* The daemon's log writes one line for each event to standard error. Under systemd's journal, each line has a
 * priority. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef enum log_level {
    LOG_ERROR,   /* The daemon cannot do its work. */
    LOG_WARNING, /* One piece of work failed, or was refused. */
    LOG_INFO,    /* The daemon starts or stops, or a scene is opened or closed. */
    LOG_DEBUG,   /* A client connects or leaves. */
} log_level;

/* The names are in the order of the levels, and end with NULL. */
extern const char *const log_level_names[];

/* Any thread may use it. */
typedef struct logger {
    _Atomic log_level level; /* Less urgent messages than this are dropped. */
    bool is_journal;
} logger;

void log_start(logger *log, log_level level);
/* Control characters become spaces, so a name from a client cannot forge a line. */
void log_write(const logger *log, log_level level, const char *format, ...) PRINTF_LIKE(3);
