/* lumeld's options. One table describes each of them, for the command line, the configuration file, the help
 * and reloading. */
#pragma once

#include "base/array.h"
#include "daemon/common/log.h"

#include <stdio.h>

/* These limit what clients may ask of the daemon. */
typedef struct quotas {
    uint64_t clients, scenes;
    uint64_t triangles, texels, probes; /* These apply to each scene. */
    uint64_t message_bytes, upload_bytes, array_bytes;
    uint64_t memory_bytes; /* This limits the device's buffers; 0 allows all of its memory. */
    uint64_t parked_bytes; /* This limits the samples that the host keeps for evicted scenes. */
    uint64_t step_seconds;
} quotas;

typedef struct options {
    text_array listen;
    char *state, *device, *config, *group, *tls; /* Each may be NULL. */
    log_level log_level;
    quotas most;
    uint64_t checkpoint_seconds;
    bool has_no_state, is_insecure, is_private, wants_help, wants_version;
    uint64_t given; /* It has a bit for each option that the command line gave. */
} options;

/* Fills in a zeroed struct, which must be freed whether or not this succeeds. */
status options_parse(options *chosen, int count, char **arguments, error *err);
/* Reads the options that the command line did not give from the configuration file, if there is one. */
status options_load_config(options *chosen, error *err);
/* The same, from a file that is open. */
status options_read_config(options *chosen, FILE *file, error *err);
/* Copies from `fresh` the options that can change in a running daemon, and logs any other difference. */
void options_adopt(options *chosen, const options *fresh, const logger *log);
void options_free(options *chosen);

void options_write_help(FILE *out);
