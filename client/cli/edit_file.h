/* Reads an edit file, one transaction a line. */
#pragma once

#include "client/cli/edit_line.h"

#include <stdio.h>

typedef struct edit_file {
    const char *name; /* for messages */
    char *folder;
    FILE *stream;
    char *line;
    size_t capacity, line_number;
    bool is_after_return; /* the last byte was a CR */
} edit_file;

/* "-" is standard input. `file` starts zeroed, and is to be closed even after a failure. */
status edit_file_open(const char *path, edit_file *file, error *err);
void edit_file_close(edit_file *file);
/* Fills an empty line, and reads no further than its end. It stays empty after a failure or the last. */
status edit_file_next(edit_file *file, edit_line *line, error *err);
