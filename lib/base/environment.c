#include "base/environment.h"

#include "base/blob.h"
#include "base/memory.h"

#include <ctype.h>
#include <string.h>
#include <uv.h>

enum {
    VALUE_BYTES = 4096,
    LONGEST_LABEL = 64,
    HASH_DIGITS = 16,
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

/* The folder that a variable names, or else `usual` in the home. The XDG specification has a relative path
 * ignored. */
static char *xdg_home(const char *variable, const char *usual)
{
    char *given = environment_variable(variable);
    if (given && *given == '/')
        return given;
    char *home = environment_home();
    char *folder = text_format("%s/%s", home, usual);
    free(home);
    free(given);
    return folder;
}

char *environment_cache_folder(const char *group)
{
    char *home = xdg_home("XDG_CACHE_HOME", ".cache");
    char *folder = text_format("%s/lumel/%s", home, group);
    free(home);
    return folder;
}

char *environment_state_folder(const char *group, const char *key)
{
    const char *slash = strrchr(key, '/');
    char *label = text_format("%.*s", LONGEST_LABEL, slash ? slash + 1 : key);
    for (char *letter = label; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && *letter != '.')
            *letter = '_';
    char *home = xdg_home("XDG_STATE_HOME", ".local/state");
    char *folder = text_format("%s/lumel/%s/%s-%.*s", home, group, label, HASH_DIGITS,
                               content_hash_text(content_hash_of_text(key)).digits);
    free(home);
    free(label);
    return folder;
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
