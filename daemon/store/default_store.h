/* Where a daemon keeps its scenes when no option says so. */
#pragma once

/* A folder under the user's state folder that is this listening address's alone. The caller frees it. */
char *default_store_path(const char *url);
