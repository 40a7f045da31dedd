#include "formats/common/folder.h"

#include "formats/common/file.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>

enum {
    FOLDER_PERMISSIONS = 0777,
    LOCK_PERMISSIONS = 0666,
};

int folder_list(const char *path, text_array *names)
{
    uv_fs_t request;
    int result = uv_fs_scandir(NULL, &request, path, 0, NULL);
    for (uv_dirent_t entry; result > 0 && uv_fs_scandir_next(&request, &entry) == 0;)
        ARRAY_PUSH(*names, text_copy(entry.name));
    return file_request_finish(&request, result);
}

int folder_make(const char *path)
{
    if (file_exists(path))
        return 0;
    char *parent = path_folder(path);
    int result = strcmp(parent, path) != 0 ? folder_make(parent) : 0;
    free(parent);
    uv_fs_t request;
    if (result == 0)
        result = file_request_finish(&request, uv_fs_mkdir(NULL, &request, path, FOLDER_PERMISSIONS, NULL));
    return result == UV_EEXIST ? 0 : result;
}

void folder_remove(const char *path, int depth)
{
    text_array names = {0};
    uv_fs_t request;
    folder_list(path, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *member = path_join(path, names.items[i]);
        if (file_request_finish(&request, uv_fs_unlink(NULL, &request, member, NULL)) < 0 && depth > 0)
            folder_remove(member, depth - 1);
        free(member);
    }
    file_request_finish(&request, uv_fs_rmdir(NULL, &request, path, NULL));
    text_array_free(&names);
}

uv_file lock_take(const char *path, int flags, bool waits)
{
    uv_fs_t request;
    uv_file lock =
        file_request_finish(&request, uv_fs_open(NULL, &request, path, flags, LOCK_PERMISSIONS, NULL));
    if (lock < 0 || flock(lock, waits ? LOCK_EX : LOCK_EX | LOCK_NB) == 0)
        return lock;
    int cause = uv_translate_sys_error(errno);
    lock_release(lock);
    return cause;
}

void lock_release(uv_file lock)
{
    uv_fs_t request;
    if (lock >= 0)
        file_request_finish(&request, uv_fs_close(NULL, &request, lock, NULL));
}
