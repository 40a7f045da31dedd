/* The journal's files share these. */
#pragma once

#include "daemon/store/database.h"
#include "daemon/store/journal.h"

struct journal {
    const state_folder *folder;
    database db;
    char *path;
    uint64_t commits; /* This counts the commits since the journal was started. */
    int witness;      /* This file repeats the number of commits. */
    bool is_untidy;
    unsigned tidy_pages; /* The next step of tidying may write this many pages; 0 means the usual number. */
    error breakdown;     /* A failed sync is kept here, and refuses all later writes. */
};

/* Rows have checksums, because SQLite notices damage to its own structure but not to the content of a row. */
uint64_t journal_item_checksum(uint64_t identity, uint64_t kind, uint64_t slot, const void *edit,
                               size_t size);
uint64_t journal_scene_checksum(uint64_t identity, const char *name, uint64_t version, const void *notes,
                                size_t size);
/* Counts the items of all kinds. */
uint64_t journal_item_count(const scene *content);

status journal_read(database *db, scene_record_array *found, error *err);
