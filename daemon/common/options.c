#include "daemon/common/options.h"

#include "atlas/layout.h"
#include "protocol/protocol.h"
#include "scene/scene_limits.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

typedef enum option_kind {
    OPTION_FLAG,  /* The member is a bool, written `yes` or `no` in a file. */
    OPTION_TEXT,  /* The member is a char *. */
    OPTION_LIST,  /* The member is a text_array. */
    OPTION_COUNT, /* The member is a uint64_t, and may be written with K, M, G or T. */
    OPTION_LEVEL, /* The member is a log_level. */
} option_kind;

typedef enum option_scope {
    SCOPE_START,        /* The option takes effect only when the daemon starts. */
    SCOPE_RELOAD,       /* The option also takes effect at a reload. */
    SCOPE_COMMAND_LINE, /* The option is not allowed in a file. */
} option_scope;

typedef struct option {
    const char *name, *value_name;
    option_kind kind;
    size_t offset;
    option_scope scope;
    const char *help;
    struct {
        uint64_t least, usual, most;
    } count;
} option;

#define FIELD(name) offsetof(options, name)
#define UNBOUNDED (1ULL << 53)
#define CONFIG_LINE_BYTES 65536

// clang-format off
static const option OPTIONS[] = {
    {"listen", "URL", OPTION_LIST, FIELD(listen), SCOPE_START,
     .help = "ipc://PATH, tls+tcp://HOST:PORT or tcp://HOST:PORT (default ipc://$XDG_RUNTIME_DIR/lumel.sock)"},
    {"tls", "DIR", OPTION_TEXT, FIELD(tls), SCOPE_START,
     .help = "this node's certificate from `lumel certs`, for tls+tcp://; each client needs one too"},
    {"insecure", NULL, OPTION_FLAG, FIELD(is_insecure), SCOPE_START,
     .help = "allow tcp:// beyond 127.0.0.1, where anyone who reaches the port controls the daemon"},
    {"group", "NAME", OPTION_TEXT, FIELD(group), SCOPE_START,
     .help = "let this group use the ipc sockets too, and not only their owner"},
    {"device", "NAME", OPTION_TEXT, FIELD(device), SCOPE_START,
     .help = "auto prefers a discrete GPU; `lumel devices` lists the numbers (default auto)"},
    {"state", "DIR", OPTION_TEXT, FIELD(state), SCOPE_START,
     .help = "keep scenes and their samples here (default: under $XDG_STATE_HOME/lumel, by the first address)"},
    {"no-state", NULL, OPTION_FLAG, FIELD(has_no_state), SCOPE_START,
     .help = "keep nothing on disk, so that the scenes go when the daemon stops"},
    {"checkpoint-seconds", "N", OPTION_COUNT, FIELD(checkpoint_seconds), SCOPE_RELOAD,
     "how much baking a crash may lose (default 60)", {1, 60, UNBOUNDED}},
    {"config", "FILE", OPTION_TEXT, FIELD(config), SCOPE_COMMAND_LINE,
     .help = "these options as lines of `name = value`; the command line wins; SIGHUP reloads it"},
    {"log-level", "LEVEL", OPTION_LEVEL, FIELD(log_level), SCOPE_RELOAD,
     .help = "error, warning, info or debug (default info)"},
    {"max-memory", "SIZE", OPTION_COUNT, FIELD(most.memory_bytes), SCOPE_RELOAD,
     "device memory for all scenes; idle ones leave to make room (default all of it)", {0, 0, UNBOUNDED}},
    {"max-parked", "SIZE", OPTION_COUNT, FIELD(most.parked_bytes), SCOPE_RELOAD,
     "samples kept for the scenes that have left the device (default 2G)", {0, 2ULL << 30, UNBOUNDED}},
    {"max-arrays", "SIZE", OPTION_COUNT, FIELD(most.array_bytes), SCOPE_RELOAD,
     "meshes and images of all scenes (default 16G)", {1, LIMIT_STORE_BYTES, UNBOUNDED}},
    {"max-upload", "SIZE", OPTION_COUNT, FIELD(most.upload_bytes), SCOPE_RELOAD,
     "one array of a mesh or an image (default 2000M)", {1, LIMIT_BLOB_BYTES, LIMIT_BLOB_BYTES}},
    {"max-message", "SIZE", OPTION_COUNT, FIELD(most.message_bytes), SCOPE_START,
     "one request (default 64M)", {2ULL * LIMIT_CHUNK_BYTES, LIMIT_MESSAGE_BYTES, LIMIT_MESSAGE_BYTES}},
    {"max-clients", "N", OPTION_COUNT, FIELD(most.clients), SCOPE_RELOAD,
     "connections that are served at once (default 512)", {1, 512, 65536}},
    {"max-scenes", "N", OPTION_COUNT, FIELD(most.scenes), SCOPE_RELOAD,
     "open scenes (default 256)", {1, LIMIT_SCENES, LIMIT_SCENES}},
    {"max-triangles", "N", OPTION_COUNT, FIELD(most.triangles), SCOPE_RELOAD,
     "triangles in one scene's meshes (default 50000000)", {1, LIMIT_TRIANGLES, LIMIT_TRIANGLES}},
    {"max-texels", "N", OPTION_COUNT, FIELD(most.texels), SCOPE_RELOAD,
     "texels of one scene (default 128M)", {1, LAYOUT_MAX_TEXELS, LAYOUT_MAX_TEXELS}},
    {"max-probes", "N", OPTION_COUNT, FIELD(most.probes), SCOPE_RELOAD,
     "probes of one scene (default 1M)", {0, LIMIT_PROBES, LIMIT_PROBES}},
    {"max-step", "SECONDS", OPTION_COUNT, FIELD(most.step_seconds), SCOPE_RELOAD,
     "after one step this long, the watchdog hears of a hang (default 900)", {1, 900, UNBOUNDED}},
    {"private", NULL, OPTION_FLAG, FIELD(is_private), SCOPE_COMMAND_LINE,
     .help = "listen on a new socket, print \"ready URL\", and end when standard input closes"},
    {"version", NULL, OPTION_FLAG, FIELD(wants_version), SCOPE_COMMAND_LINE,
     .help = "print the release"},
    {"help", NULL, OPTION_FLAG, FIELD(wants_help), SCOPE_COMMAND_LINE,
     .help = "print this"},
};
// clang-format on

#define OPTIONS_END (OPTIONS + COUNT_OF(OPTIONS))
_Static_assert(COUNT_OF(OPTIONS) <= 64, "options.given has a bit for each");

static const option *option_find(const char *name, size_t length)
{
    for (const option *row = OPTIONS; row < OPTIONS_END; row++)
        if (strlen(row->name) == length && strncmp(row->name, name, length) == 0)
            return row;
    return NULL;
}

static void *option_field(const option *row, const options *chosen)
{
    return (char *)chosen + row->offset;
}

static uint64_t option_bit(const option *row)
{
    return 1ULL << (row - OPTIONS);
}

static status count_read(const option *row, const char *text, uint64_t *count, error *err)
{
    static const char units[] = "KMGT";
    const int bits_a_unit = 10;
    char *end = NULL;
    uint64_t number = strtoull(text, &end, 10);
    const char *unit = *end && !end[1] ? strchr(units, *end) : NULL;
    int shift = unit ? bits_a_unit * (int)(unit - units + 1) : 0;
    if (!isdigit((unsigned char)*text) || (*end && !unit) || number > row->count.most >> shift ||
        number << shift < row->count.least)
        return error_set(err, STATUS_INVALID,
                         "%s is '%s'; use a whole number from %" PRIu64 " to %" PRIu64
                         ", which may end in K, M, G or T",
                         row->name, text, row->count.least, row->count.most);
    *count = number << shift;
    return STATUS_OK;
}

static status level_read(const char *text, log_level *level, error *err)
{
    for (*level = LOG_ERROR; log_level_names[*level]; ++*level)
        if (strcmp(text, log_level_names[*level]) == 0)
            return STATUS_OK;
    return error_set(err, STATUS_INVALID, "log-level is '%s'; use error, warning, info or debug", text);
}

static status option_set(const option *row, options *chosen, const char *value, error *err)
{
    void *field = option_field(row, chosen);
    switch (row->kind) {
    case OPTION_FLAG:
        if (strcmp(value, "yes") != 0 && strcmp(value, "no") != 0)
            return error_set(err, STATUS_INVALID, "%s is '%s'; use yes or no", row->name, value);
        *(bool *)field = strcmp(value, "yes") == 0;
        break;
    case OPTION_TEXT:
        free(*(char **)field);
        *(char **)field = text_copy(value);
        break;
    case OPTION_LIST:
        ARRAY_PUSH(*(text_array *)field, text_copy(value));
        break;
    case OPTION_COUNT:
        return count_read(row, value, field, err);
    case OPTION_LEVEL:
        return level_read(value, field, err);
    }
    return STATUS_OK;
}

/* Takes "--flag", "--name value" or "--name=value" at `*index`, and leaves that at its last word. */
static status options_take(options *chosen, int count, char **arguments, int *index, error *err)
{
    const char *word = strcmp(arguments[*index], "-h") == 0 ? "--help" : arguments[*index];
    const option *row = strncmp(word, "--", 2) == 0 ? option_find(word + 2, strcspn(word + 2, "=")) : NULL;
    if (!row)
        return error_set(err, STATUS_INVALID, "unknown option %s; see lumeld --help", word);
    const char *value = "";
    if (strchr(word, '='))
        value = strchr(word, '=') + 1;
    else if (row->kind == OPTION_FLAG)
        value = "yes";
    else if (*index + 1 < count)
        value = arguments[++*index];
    if (!*value)
        return error_set(err, STATUS_INVALID, "%s needs a value; see lumeld --help", word);
    chosen->given |= option_bit(row);
    return option_set(row, chosen, value, err);
}

static bool option_is_given(const options *chosen, const char *name)
{
    return chosen->given & option_bit(option_find(name, strlen(name)));
}

status options_parse(options *chosen, int count, char **arguments, error *err)
{
    for (const option *row = OPTIONS; row < OPTIONS_END; row++)
        if (row->kind == OPTION_COUNT)
            *(uint64_t *)option_field(row, chosen) = row->count.usual;
    for (int i = 1; i < count; i++)
        TRY(options_take(chosen, count, arguments, &i, err));
    if (chosen->state && chosen->has_no_state)
        return error_set(err, STATUS_INVALID, "--state and --no-state contradict each other; give one");
    if (!option_is_given(chosen, "log-level"))
        chosen->log_level = chosen->is_private ? LOG_ERROR : LOG_INFO;
    return STATUS_OK;
}

static char *text_trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

/* An option that the command line has already given is still checked, but its value goes into
 * `overridden`. */
static status config_take_line(options *chosen, options *overridden, char *line, error *err)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    line = text_trim(line);
    if (!*line || *line == '#')
        return STATUS_OK;
    char *equals = strchr(line, '=');
    if (!equals || !equals[1])
        return error_set(err, STATUS_INVALID, "expected a name, then = and a value");
    *equals = '\0';
    const option *row = option_find(line, strlen(text_trim(line)));
    if (!row || row->scope == SCOPE_COMMAND_LINE)
        return error_set(err, STATUS_INVALID, "'%s' is no option for a file; see lumeld --help", line);
    return option_set(row, chosen->given & option_bit(row) ? overridden : chosen, text_trim(equals + 1), err);
}

/* Reads a line that ends in LF, CR LF or CR, without its end. Yields false after the last. */
static bool config_line_read(FILE *file, byte_array *line)
{
    int byte = 0;
    line->count = 0;
    while (line->count <= CONFIG_LINE_BYTES && (byte = getc(file)) != EOF && byte != '\n' && byte != '\r')
        ARRAY_PUSH(*line, (uint8_t)byte);
    int next = byte == '\r' ? getc(file) : '\n';
    if (next != '\n')
        ungetc(next, file);
    return byte != EOF || line->count > 0;
}

static status config_line_check(const byte_array *line, error *err)
{
    if (line->count > 0 && memchr(line->items, 0, line->count))
        return error_set(err, STATUS_INVALID, "the file is UTF-16 text, or no text; save it as UTF-8");
    if (line->count > CONFIG_LINE_BYTES)
        return error_set(err, STATUS_LIMIT, "it is longer than %d bytes; give each option a line",
                         CONFIG_LINE_BYTES);
    return STATUS_OK;
}

status options_read_config(options *chosen, FILE *file, error *err)
{
    options overridden = {0};
    byte_array line = {0};
    status result = STATUS_OK;
    for (int number = 1; result == STATUS_OK && config_line_read(file, &line); number++) {
        result = config_line_check(&line, err);
        ARRAY_PUSH(line, 0);
        if (result != STATUS_OK ||
            config_take_line(chosen, &overridden, (char *)line.items, err) != STATUS_OK)
            result = error_wrap(err, "line %d", number);
    }
    if (ferror(file))
        result = error_set(err, STATUS_IO, "%s", strerror(errno));
    ARRAY_FREE(line);
    options_free(&overridden);
    return result;
}

/* Either of state and no-state on the command line wins over the other in the file. */
static status config_settle_state(options *chosen, error *err)
{
    if (!chosen->state || !chosen->has_no_state)
        return STATUS_OK;
    if (option_is_given(chosen, "state")) {
        chosen->has_no_state = false;
    } else if (option_is_given(chosen, "no-state")) {
        free(chosen->state);
        chosen->state = NULL;
    } else {
        return error_set(err, STATUS_INVALID, "state and no-state contradict each other; give one");
    }
    return STATUS_OK;
}

status options_load_config(options *chosen, error *err)
{
    if (!chosen->config)
        return STATUS_OK;
    FILE *file = fopen(chosen->config, "r");
    if (!file)
        return error_set(err, STATUS_IO, "%s: %s", chosen->config, strerror(errno));
    status result = options_read_config(chosen, file, err);
    fclose(file);
    if (result == STATUS_OK)
        result = config_settle_state(chosen, err);
    return result == STATUS_OK ? result : error_wrap(err, "%s", chosen->config);
}

static bool option_differs(const option *row, const options *before, const options *after)
{
    const void *a = option_field(row, before), *b = option_field(row, after);
    if (row->kind == OPTION_TEXT)
        return strcmp(*(char **)a ? *(char **)a : "", *(char **)b ? *(char **)b : "") != 0;
    if (row->kind == OPTION_LIST)
        return !text_array_equal(a, b);
    return row->kind == OPTION_FLAG ? *(bool *)a != *(bool *)b : *(uint64_t *)a != *(uint64_t *)b;
}

void options_adopt(options *chosen, const options *fresh, const logger *log)
{
    chosen->log_level = fresh->log_level;
    for (const option *row = OPTIONS; row < OPTIONS_END; row++) {
        if (row->scope == SCOPE_RELOAD && row->kind == OPTION_COUNT)
            *(uint64_t *)option_field(row, chosen) = *(uint64_t *)option_field(row, fresh);
        else if (row->scope == SCOPE_START && option_differs(row, chosen, fresh))
            log_write(log, LOG_WARNING, "the new value of %s takes effect when lumeld restarts", row->name);
    }
}

void options_free(options *chosen)
{
    for (const option *row = OPTIONS; row < OPTIONS_END; row++) {
        if (row->kind == OPTION_TEXT)
            free(*(char **)option_field(row, chosen));
        else if (row->kind == OPTION_LIST)
            text_array_free(option_field(row, chosen));
    }
}

void options_write_help(FILE *out)
{
    fputs("Usage: lumeld [--listen URL]... [--state DIR | --no-state] [--device auto|cpu|gpu|N] "
          "[--config FILE] [OPTION]...\n"
          "\n"
          "Keeps scenes resident on an OpenCL device, and their baked light true while they are edited.\n"
          "\n",
          out);
    for (const option *row = OPTIONS; row < OPTIONS_END; row++) {
        char *usage = text_format("--%s %s", row->name, row->value_name ? row->value_name : "");
        fprintf(out, "  %-20s  %s\n", usage, row->help);
        free(usage);
    }
}
