#include "base/environment.h"

#include "base/memory.h"

#include <uv.h>

enum {
    VALUE_BYTES = 4096
};

char *environment_variable(const char *name)
{
    char value[VALUE_BYTES];
    size_t size = sizeof value;
    return uv_os_getenv(name, value, &size) == 0 && size > 0 ? text_copy(value) : NULL;
}

char *environment_home(void)
{
    char home[VALUE_BYTES];
    size_t size = sizeof home;
    return text_copy(uv_os_homedir(home, &size) == 0 ? home : ".");
}
