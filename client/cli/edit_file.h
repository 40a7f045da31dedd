/* Reads an edit file, one transaction a line, and turns the file names in it into data. */
#pragma once

#include "client/lib/transaction.h"

#include <stdio.h>

typedef struct edit_file {
    const char *name; /* for messages */
    char *folder;
    FILE *stream;
    char *line;
    size_t capacity, line_number;
} edit_file;

/* One line's transaction. Zeroed, it is empty. */
typedef struct edit_line {
    transaction *edits;
    char *origin; /* the file and the line */
    char
        *absent_file; /* a name that stands for an image and is no file, so it had better be an id; or NULL */
} edit_line;

/* "-" is standard input. `file` starts zeroed, and is to be closed even after a failure. */
status edit_file_open(const char *path, edit_file *file, error *err);
void edit_file_close(edit_file *file);
/* Fills an empty line, and reads no further than its end. It stays empty after a failure, and after the last.
 */
status edit_file_next(edit_file *file, edit_line *line, error *err);

/* Adds to the message of a refusal where the line is, and yields its status. */
status edit_line_blame(const edit_line *line, error *err);
void edit_line_free(edit_line *line);
