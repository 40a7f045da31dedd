/* The items that each of a scene's latest versions changed, for the clients that ask in their polls. */
#pragma once

#include "protocol/writer.h"
#include "scene/scene.h"

typedef struct logged_version {
    uint64_t version;
    writer entry; /* as a poll's reply has it */
} logged_version;

/* Zeroed, it is empty. */
typedef struct version_log {
    ARRAY(logged_version) versions; /* oldest first */
    size_t bytes;
} version_log;

/* `after` is the version that follows `before`, or is the same. */
void version_log_add(version_log *log, const scene *before, const scene *after);
/* Writes an array of the versions after `since` that it still has. */
void version_log_write(const version_log *log, uint64_t since, writer *out, const char *key);
void version_log_free(version_log *log);
