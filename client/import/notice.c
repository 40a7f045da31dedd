#include "client/import/notice.h"

#include "formats/gltf/scene_file.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE_BYTES = 1024
};

/* Names in a file may be in any encoding, and may hold line breaks. */
static void line_print(const char *prefix, char *text)
{
    json_t *checked = json_string(text);
    for (unsigned char *at = (unsigned char *)text; *at; at++)
        *at = *at < ' ' ? ' ' : *at > '~' && !checked ? '?' : *at;
    json_decref(checked);
    fprintf(stderr, "%s%s\n", prefix, text);
}

void notice_warn(const char *format, ...)
{
    char text[LINE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    line_print(IMPORT_WARNING, text);
}

void notice_mention(const char *path)
{
    fprintf(stderr, IMPORT_FILE "%.*s\n", (int)strcspn(path, "\n"), path);
}

void notice_fail(const error *err)
{
    error copy = *err;
    line_print(IMPORT_FAILURE, copy.message);
}
