/* A command line, checked against what its command accepts. Every failure here is bad usage. */
#pragma once

#include "base/maths.h"
#include "client/cli/options.h"

typedef struct syntax {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    size_t least_operands, most_operands;
    option_set accepted; /* besides OPTIONS_COMMON */
    option_set required;
    const char *verb; /* a word that must come before the operands, or NULL */
} syntax;

/* Zeroed, it is empty. */
typedef struct arguments {
    ARRAY(const char *) operands;
    option_value options[OPTION_COUNT];
} arguments;

/* `words` follow the command's name, and must outlive `given`. With --help, nothing is required. */
status arguments_parse(const syntax *form, int count, char **words, arguments *given, error *err);
void arguments_free(arguments *given);

/* How many words a common option other than --help takes, with its value; 0 for any other word. */
int arguments_common_length(const char *word);

/* NULL if the option was not given. */
const char *argument_text(const arguments *given, option_id id);
vec3 argument_vector(const arguments *given, option_id id);
/* True if --connect or $LUMEL_URL names a daemon. */
bool arguments_name_daemon(const arguments *given);
