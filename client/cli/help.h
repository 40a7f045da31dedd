/* What --help prints. client/package/interface.py reads it, to write the man page and the completions. */
#pragma once

#include "client/cli/arguments.h"

#include <stdio.h>

void help_print_overview(FILE *stream);
void help_print_command(const syntax *form);
