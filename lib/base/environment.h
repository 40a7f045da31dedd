/* What the process was started with. The caller frees each result. */
#pragma once

/* NULL if it is unset or empty. */
char *environment_variable(const char *name);
/* The user's home folder, or "." if there is none. */
char *environment_home(void);
/* $XDG_STATE_HOME/lumel/GROUP/NAME, where NAME is the last part of the path or URL `key`, and a hash of all
 * of it. The folder need not exist. */
char *environment_state_folder(const char *group, const char *key);
/* $XDG_CACHE_HOME/lumel/GROUP, which need not exist. */
char *environment_cache_folder(const char *group);
/* The path of `name`, taken from the folder of the running program. */
char *environment_beside_program(const char *name);
