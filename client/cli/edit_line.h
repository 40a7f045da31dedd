/* One line of an edit file, as a transaction in which data has taken the place of file names. */
#pragma once

#include "client/lib/transaction.h"

/* Zeroed, it is empty. */
typedef struct edit_line {
    transaction *edits;
    char *origin;      /* the file and the line */
    char *absent_file; /* an image's name that is no file, so it had better be an id; or NULL */
} edit_line;

/* Fills an empty line from one edit or an array of them, whose files are looked for in `folder` first. It
 * takes over `parsed` and `origin`, and leaves the line empty if it fails. */
status edit_line_create(json_t *parsed, const char *folder, char *origin, edit_line *line, error *err);
/* Adds to the message of a refusal where the line is, and yields its status. */
status edit_line_blame(const edit_line *line, error *err);
/* Prints the advice that the line got when it was applied. */
void edit_line_warn(const edit_line *line);
void edit_line_free(edit_line *line);
