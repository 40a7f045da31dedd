/* Runs another program to its end, and keeps what it writes. */
#pragma once

#include "base/array.h"

/* Zeroed, it is empty. A zero byte follows each array, uncounted, so that text can be used in place. */
typedef struct child_outcome {
    byte_array output, messages; /* its standard output and error */
    int64_t exit_status;
    int signal_number;
} child_outcome;

/* `arguments` start with the program, which is looked for along $PATH, and end with NULL. The result is
 * libuv's, and negative if the program could not be started. */
int child_run(char **arguments, child_outcome *outcome);
void child_outcome_free(child_outcome *outcome);
