#include "daemon/store/default_store.h"

#include "base/environment.h"
#include "base/memory.h"
#include "base/text.h"

#include <uv.h>

/* A relative path names another socket in each working folder, and links give one socket several names. */
static char *socket_path_resolve(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char *folder = text_format("%.*s.", (int)(name - path), path);
    uv_fs_t request;
    char *resolved = uv_fs_realpath(NULL, &request, folder, NULL) == 0
                         ? text_format("%s/%s", (const char *)request.ptr, name)
                         : text_copy(path);
    uv_fs_req_cleanup(&request);
    free(folder);
    return resolved;
}

char *default_store_path(const char *url)
{
    const char *path = text_after(url, "ipc://");
    char *address = path ? socket_path_resolve(path) : text_copy(url);
    char *folder = environment_state_folder("daemons", address);
    free(address);
    return folder;
}
