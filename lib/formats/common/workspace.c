#include "formats/common/workspace.h"

#include "base/text.h"
#include "formats/common/file.h"
#include "formats/common/folder.h"

#include <time.h>

#define PREFIX ".lumel-"
#define RANDOM_PART "XXXXXX"
/* Its maker holds this file locked. It says "HOST/NAME": the maker's machine, and the destination. */
#define LOCK_NAME "lock"

enum {
    /* A lock need not reach across a network, so another machine's workspace must be this old to be cleared.
     */
    ABANDONED_SECONDS = 7 * 24 * 60 * 60,
};

static char *host_prefix(void)
{
    char host[UV_MAXHOSTNAMESIZE] = "";
    uv_os_gethostname(host, &(size_t){sizeof host});
    return text_format("%s/", host);
}

static bool names_have(const text_array *names, const char *name)
{
    return text_array_find(names, name) < names->count;
}

/* A process that died between its two renames left the destination in the workspace. True unless it is still
 * there, and the only copy. */
static bool replaced_restore(const char *path, const char *label)
{
    const char *slash = label ? strrchr(label, '/') : NULL;
    if (!slash)
        return false;
    char *parent = path_folder(path);
    char *destination = path_join(parent, slash + 1);
    char *old = path_join(path, WORKSPACE_OLD);
    bool is_safe = file_exists(destination) || file_rename(old, destination) == 0;
    free(old);
    free(destination);
    free(parent);
    return is_safe;
}

static void workspace_clear(const char *path, const text_array *names, bool is_old)
{
    char *lock_path = path_join(path, LOCK_NAME);
    char *host = host_prefix();
    byte_array content = {0};
    const char *label =
        file_read(lock_path, &content, &(error){0}) == STATUS_OK ? (char *)content.items : NULL;
    bool has_lock = names_have(names, LOCK_NAME);
    uv_file lock =
        is_old || (label && text_after(label, host)) ? lock_take(lock_path, UV_FS_O_RDWR, false) : -1;
    /* The lock is made first, so an empty workspace may be one that is just starting. */
    bool is_abandoned = has_lock ? lock >= 0 : is_old || names->count > 0;
    bool is_midway = names_have(names, WORKSPACE_NEW) && names_have(names, WORKSPACE_OLD);
    bool may_go = is_abandoned && (!is_midway || replaced_restore(path, label));
    lock_release(lock);
    if (may_go)
        folder_remove(path, 1);
    ARRAY_FREE(content);
    free(host);
    free(lock_path);
}

/* Leaves alone whatever only has a workspace's name. */
static void candidate_clear(const char *path)
{
    uv_fs_t request;
    if (file_request_finish(&request, uv_fs_lstat(NULL, &request, path, NULL)) < 0 ||
        !S_ISDIR(request.statbuf.st_mode))
        return;
    text_array names = {0};
    folder_list(path, &names);
    size_t known = (size_t)names_have(&names, LOCK_NAME) + names_have(&names, WORKSPACE_NEW) +
                   names_have(&names, WORKSPACE_OLD);
    if (known == names.count)
        workspace_clear(path, &names, time(NULL) - request.statbuf.st_mtim.tv_sec > ABANDONED_SECONDS);
    text_array_free(&names);
}

static void abandoned_clear(const char *parent)
{
    text_array names = {0};
    folder_list(parent, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (!text_after(names.items[i], PREFIX) || strlen(names.items[i]) != strlen(PREFIX RANDOM_PART))
            continue;
        char *path = path_join(parent, names.items[i]);
        candidate_clear(path);
        free(path);
    }
    text_array_free(&names);
}

/* Where the file system has no locks, the label stays empty, and so nobody takes the workspace for abandoned.
 */
static void workspace_claim(hidden_workspace *space, const char *destination)
{
    char *path = path_join(space->path, LOCK_NAME);
    space->lock = lock_take(path, UV_FS_O_RDWR | UV_FS_O_CREAT, true);
    free(path);
    if (space->lock < 0)
        return;
    const char *slash = strrchr(destination, '/');
    char *host = host_prefix();
    char *label = text_format("%s%s", host, slash ? slash + 1 : destination);
    uv_fs_t request;
    uv_buf_t buffer = uv_buf_init(label, (unsigned)strlen(label));
    file_request_finish(&request, uv_fs_write(NULL, &request, space->lock, &buffer, 1, 0, NULL));
    free(label);
    free(host);
}

int hidden_workspace_make(const char *destination, hidden_workspace *made)
{
    char *parent = path_folder(destination);
    char *pattern = path_join(parent, PREFIX RANDOM_PART);
    abandoned_clear(parent);
    int cause = folder_make(parent);
    if (cause == 0) {
        uv_fs_t request;
        cause = uv_fs_mkdtemp(NULL, &request, pattern, NULL);
        made->path = cause == 0 ? text_copy(request.path) : NULL;
        uv_fs_req_cleanup(&request);
    }
    if (cause == 0)
        workspace_claim(made, destination);
    free(pattern);
    free(parent);
    return cause;
}

void hidden_workspace_remove(hidden_workspace *space)
{
    if (!space->path)
        return;
    /* NFS cannot delete a file that is open. */
    lock_release(space->lock);
    folder_remove(space->path, 1);
    free(space->path);
    *space = (hidden_workspace){0};
}
