/* lumeld's command line and configuration file. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

typedef struct options {
    text_array listen;
    char *state, *device, *config; /* or NULL */
    bool is_private, wants_help;
} options;

extern const char options_help[];

/* These fill in a zeroed struct. The file gives only what the command line left open. */
status options_parse(options *chosen, int count, char **arguments, error *err);
status options_load_config(options *chosen, error *err);
void options_free(options *chosen);
