#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A message that was cut to fit must not end inside a UTF-8 sequence: it travels as JSON and msgpack text. */
static void error_end_on_character(error *err)
{
    size_t length = strlen(err->message);
    if (length < sizeof err->message - 1)
        return;
    while (length > 0 && (err->message[length - 1] & 0xC0) == 0x80)
        length--;
    if (length > 0 && (err->message[length - 1] & 0x80))
        length--;
    err->message[length] = '\0';
}

void error_format(error *err, status code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    error_end_on_character(err);
    err->code = code;
}

void error_prepend(error *err, const char *format, ...)
{
    error context = {0};
    error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.message, sizeof context.message, format, arguments);
    va_end(arguments);
    error_format(err, cause.code, "%s: %s", context.message, cause.message);
}
