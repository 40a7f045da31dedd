/* What lumel-import tells lumel, which passes it on to the user. */
#pragma once

#include "base/error.h"

void notice_warn(const char *format, ...) PRINTF_LIKE(1);
/* Of a file that the scene depends on. */
void notice_mention(const char *path);
void notice_fail(const error *err);
