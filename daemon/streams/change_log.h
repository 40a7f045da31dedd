/* The change log holds the newest state of every tile and block of probes, in the order of their last change.
 * A client's place in it is one number, so a slow client gets each entry once and nothing is queued for
 * anybody. */
#pragma once

#include "base/hash_map.h"
#include "protocol/update.h"

typedef struct log_entry log_entry;

/* A zeroed log is empty. */
typedef struct change_log {
    hash_map entries;
    log_entry *oldest, *newest;
    uint64_t sequence; /* This is the newest entry's number. */
} change_log;

void change_log_free(change_log *log);

/* Putting the state that is already logged changes nothing. `version` is the scene's. */
void change_log_put_tile(change_log *log, const bake_tile *tile, uint64_t version);
void change_log_put_probes(change_log *log, uint32_t grid_slot, const bake_probe_run *run, uint64_t version);
/* Use these when a baker starts afresh and has forgotten what it published. The first marks every entry as
 * dirty, and the second zeroes those that have not been put since. */
void change_log_mark_dirty(change_log *log);
void change_log_clear_dirty(change_log *log, uint64_t version);
/* Zeroes the tiles that are off their page, or of an output that is no longer asked for. */
void change_log_trim_tiles(change_log *log, const layout *current, uint32_t outputs, uint64_t version);
void change_log_clear_grid(change_log *log, uint32_t grid_slot, uint64_t version);

/* Writes "tiles", "probes", "styled_probes" and "probe_visibility": what changed after `since`, oldest first,
 * within about `budget` bytes. Yields the sequence number reached. The writer borrows from the log. */
uint64_t change_log_write(const change_log *log, uint64_t since, size_t budget, writer *out);
