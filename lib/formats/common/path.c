#include "formats/common/path.h"

#include "base/maths.h"
#include "base/memory.h"

#include <string.h>

#if defined(_WIN32)
#define SEPARATORS "/\\"
#else
#define SEPARATORS "/"
#endif

static bool is_separator(char character)
{
    return character && strchr(SEPARATORS, character);
}

char *path_folder(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && !is_separator(path[length - 1]))
        length--;
    return length ? text_format("%.*s", (int)MAX(length - 1, 1), path) : text_copy(".");
}

char *path_join(const char *folder, const char *name)
{
    bool has_drive = name[0] && name[1] == ':' && is_separator(name[2]);
    if (is_separator(name[0]) || has_drive || strcmp(folder, ".") == 0)
        return text_copy(name);
    return text_format("%s/%s", folder, name);
}
