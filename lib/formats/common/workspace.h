/* The hidden folder beside a destination, in which its replacement is written. One that a killed process left
 * is cleared by the next process that writes there. */
#pragma once

#include <uv.h>

/* What a workspace may hold, besides its lock. */
#define WORKSPACE_NEW "new"
#define WORKSPACE_OLD "old"

/* Zeroed, there is none. */
typedef struct hidden_workspace {
    char *path;
    uv_file lock;
} hidden_workspace;

/* Clears the abandoned workspaces beside `destination`, and makes one. The result is libuv's. */
int hidden_workspace_make(const char *destination, hidden_workspace *made);
/* Deletes it with all that it holds. */
void hidden_workspace_remove(hidden_workspace *space);
