/* The state folder holds a store. One daemon at a time may use it, and each file is whole or absent. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct state_folder {
    char *path;
    int lock;
} state_folder;

/* Makes the folder if need be, and changes nothing in it. STATUS_CONFLICT if another daemon has it. */
status state_folder_open(const char *path, state_folder *opened, error *err);
/* Accepts a zeroed one. */
void state_folder_close(state_folder *folder);

/* The caller frees the path. */
char *state_folder_path(const state_folder *folder, const char *name);
/* Yields the size in bytes, or -1 if the file is absent. */
int64_t state_folder_size_of(const state_folder *folder, const char *name);
uint64_t state_folder_free_bytes(const state_folder *folder);

/* A file is written as a draft, which then takes the place of the old one. */
typedef struct state_draft {
    const state_folder *folder;
    char *path, *destination;
    int file;
} state_draft;

#define STATE_DRAFT_SUFFIX ".new"

/* Starts an empty file that only its owner can read. It must be ended, even after a failure. */
status state_draft_begin(const state_folder *folder, const char *name, state_draft *draft, error *err);
status state_draft_append(const state_draft *draft, const void *data, size_t size, error *err);
/* Puts the draft in place, durably, if `outcome` is STATUS_OK, and otherwise removes it. */
status state_draft_end(state_draft *draft, status outcome, error *err);
