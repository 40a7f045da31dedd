#include "daemon/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

const char options_help[] =
    "Usage: lumeld [--listen URL]... [--state DIR] [--device auto|cpu|gpu|N] [--config FILE]\n"
    "\n"
    "Keeps scenes resident on an OpenCL device, and their baked light true while they are edited.\n"
    "\n"
    "  --listen URL   ipc://PATH or tcp://127.0.0.1:PORT (default ipc://$XDG_RUNTIME_DIR/lumel.sock)\n"
    "  --device NAME  auto takes a GPU if there is one; `lumel devices` lists the numbers (default auto)\n"
    "  --state DIR    accepted, but nothing is stored yet: scenes last as long as the daemon\n"
    "  --config FILE  lines of `listen = URL`, `device = NAME` and `state = DIR`; options override them\n"
    "  --private      listen on a new socket, print \"ready URL\", and end when standard input closes\n"
    "  --help         print this\n";

void options_free(options *chosen)
{
    text_array_free(&chosen->listen);
    free(chosen->state);
    free(chosen->device);
    free(chosen->config);
}

static bool options_set(options *chosen, const char *name, const char *value)
{
    char **place = NULL;
    if (strcmp(name, "listen") == 0)
        ARRAY_PUSH(chosen->listen, text_copy(value));
    else if (strcmp(name, "state") == 0)
        place = &chosen->state;
    else if (strcmp(name, "device") == 0)
        place = &chosen->device;
    else if (strcmp(name, "config") == 0)
        place = &chosen->config;
    else
        return false;
    if (place) {
        free(*place);
        *place = text_copy(value);
    }
    return true;
}

/* Takes "--name value" or "--name=value" at `*index`, and leaves that at its last word. */
static status options_take(options *chosen, int count, char **arguments, int *index, error *err)
{
    const char *word = arguments[*index];
    const char *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : NULL;
    if (!equals && *index + 1 < count)
        value = arguments[++*index];
    char *name = text_format("%.*s", (int)strcspn(word, "="), word);
    bool known = strncmp(name, "--", 2) == 0 && options_set(chosen, name + 2, value);
    free(name);
    if (!known)
        return error_set(err, STATUS_INVALID, "unknown option %s; see lumeld --help", word);
    if (!value || !*value)
        return error_set(err, STATUS_INVALID, "%s needs a value; see lumeld --help", word);
    return STATUS_OK;
}

status options_parse(options *chosen, int count, char **arguments, error *err)
{
    for (int i = 1; i < count; i++) {
        if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0)
            chosen->wants_help = true;
        else if (strcmp(arguments[i], "--private") == 0)
            chosen->is_private = true;
        else
            TRY(options_take(chosen, count, arguments, &i, err));
    }
    return STATUS_OK;
}

static char *text_trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

static bool config_take_line(options *found, char *line)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    line = text_trim(line);
    if (!*line || *line == '#')
        return true;
    char *equals = strchr(line, '=');
    if (!equals || !equals[1])
        return false;
    *equals = '\0';
    return options_set(found, text_trim(line), text_trim(equals + 1)) && !found->config;
}

static status config_read(options *found, FILE *file, error *err)
{
    char *line = NULL;
    size_t capacity = 0;
    status result = STATUS_OK;
    for (int number = 1; result == STATUS_OK && getline(&line, &capacity, file) >= 0; number++)
        if (!config_take_line(found, line))
            result = error_set(err, STATUS_INVALID,
                               "line %d: expected listen, device or state, then = and a value", number);
    if (ferror(file))
        result = error_set(err, STATUS_IO, "%s", strerror(errno));
    free(line);
    return result;
}

status options_load_config(options *chosen, error *err)
{
    if (!chosen->config)
        return STATUS_OK;
    FILE *file = fopen(chosen->config, "r");
    if (!file)
        return error_set(err, STATUS_IO, "%s: %s", chosen->config, strerror(errno));
    options found = {0};
    status result = config_read(&found, file, err);
    fclose(file);
    bool listens = chosen->listen.count > 0;
    for (size_t i = 0; !listens && i < found.listen.count; i++)
        options_set(chosen, "listen", found.listen.items[i]);
    if (!chosen->state)
        options_set(chosen, "state", found.state);
    if (!chosen->device)
        options_set(chosen, "device", found.device);
    options_free(&found);
    return result == STATUS_OK ? result : error_wrap(err, "%s", chosen->config);
}
