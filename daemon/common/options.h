/* lumeld's options. One table describes each of them, for the command line, the configuration file, the help
 * and reloading. */
#pragma once

#include "base/array.h"
#include "daemon/common/log.h"

#include <stdio.h>

/* What clients may ask of the daemon. */
typedef struct quotas {
    uint64_t clients, scenes;
    uint64_t triangles, texels, probes; /* of one scene */
    uint64_t message_bytes, upload_bytes, array_bytes;
    uint64_t memory_bytes; /* on the device; 0: all that it has */
    uint64_t parked_bytes; /* of samples on the host, for scenes that have left the device */
    uint64_t step_seconds;
} quotas;

typedef struct options {
    text_array listen;
    char *state, *device, *config, *group, *tls; /* or NULL */
    log_level log_level;
    quotas most;
    uint64_t checkpoint_seconds;
    bool has_no_state, is_insecure, is_private, wants_help, wants_version;
    uint64_t given; /* a bit for each option on the command line */
} options;

/* Fills in a zeroed struct, which must be freed whether or not this succeeds. */
status options_parse(options *chosen, int count, char **arguments, error *err);
/* Takes from the configuration file, if there is one, what the command line left open. */
status options_load_config(options *chosen, error *err);
/* The same, from a file that is open. */
status options_read_config(options *chosen, FILE *file, error *err);
/* Takes from `fresh` what can change in a running daemon, and logs any other difference. */
void options_adopt(options *chosen, const options *fresh, const logger *log);
void options_free(options *chosen);

void options_write_help(FILE *out);
