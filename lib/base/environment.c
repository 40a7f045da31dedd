#include "base/environment.h"

#include "base/memory.h"

#include <string.h>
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

char *environment_beside_program(const char *name)
{
    char path[VALUE_BYTES] = "";
    size_t length = sizeof path;
    if (uv_exepath(path, &length) != 0)
        length = 0;
    while (length > 0 && !strchr("/\\", path[length - 1]))
        length--;
    return text_format("%.*s%s", (int)length, path, name);
}
