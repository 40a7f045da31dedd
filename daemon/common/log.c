#include "daemon/common/log.h"

#include "base/environment.h"
#include "base/memory.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum {
    LINE_BYTES = 2048
};

const char *const log_level_names[] = {
    [LOG_ERROR] = "error", [LOG_WARNING] = "warning", [LOG_INFO] = "info", [LOG_DEBUG] = "debug", NULL};

/* JOURNAL_STREAM is inherited even by programs whose output goes elsewhere, so it is compared with our own
 * standard error. */
static bool standard_error_is_journal(void)
{
    char *named = environment_variable("JOURNAL_STREAM");
    struct stat found = {0};
    fstat(STDERR_FILENO, &found);
    char *actual = text_format("%ju:%ju", (uintmax_t)found.st_dev, (uintmax_t)found.st_ino);
    bool is_journal = named && strcmp(named, actual) == 0;
    free(actual);
    free(named);
    return is_journal;
}

void log_start(logger *log, log_level level)
{
    log->level = level;
    log->is_journal = standard_error_is_journal();
}

void log_write(const logger *log, log_level level, const char *format, ...)
{
    static const struct {
        const char *journal, *plain;
    } prefixes[] = {
        [LOG_ERROR] = {SD_ERR, "lumeld: "},
        [LOG_WARNING] = {SD_WARNING, "lumeld: warning: "},
        [LOG_INFO] = {SD_INFO, "lumeld: "},
        [LOG_DEBUG] = {SD_DEBUG, "lumeld: debug: "},
    };
    if (level > log->level)
        return;
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *letter = line; *letter; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = ' ';
    fprintf(stderr, "%s%s\n", log->is_journal ? prefixes[level].journal : prefixes[level].plain, line);
}
