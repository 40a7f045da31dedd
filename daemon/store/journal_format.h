/* What the parts of the journal share. */
#pragma once

#include "daemon/store/database.h"
#include "daemon/store/journal.h"

struct journal {
    const state_folder *folder;
    database db;
    char *path;
    uint64_t commits; /* since the journal was started */
    int witness;      /* the file that repeats their number */
    bool is_untidy;
    unsigned tidy_pages; /* that the next step of tidying may write; 0 for the usual */
    error breakdown;     /* a failed sync */
};

/* SQLite notices damage to its own structure, but not to the content of a row. */
uint64_t journal_item_checksum(uint64_t identity, uint64_t kind, uint64_t slot, const void *edit,
                               size_t size);
uint64_t journal_scene_checksum(uint64_t identity, const char *name, uint64_t version, const void *notes,
                                size_t size);
/* Of all kinds. */
uint64_t journal_item_count(const scene *content);

status journal_read(database *db, scene_record_array *found, error *err);
