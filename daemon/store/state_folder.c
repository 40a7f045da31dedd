#include "daemon/store/state_folder.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <uv.h>

/* A daemon that has just been killed holds its lock until the system has freed its memory. */
enum {
    LOCK_ATTEMPTS = 20,
    LOCK_PAUSE_MS = 50,
};

static status refuse(const char *verb, const char *path, error *err)
{
    return error_set(err, STATUS_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

static status folders_make(char *path, error *err)
{
    for (char *end = path + 1; end[-1]; end++) {
        if (*end != '/' && *end != '\0')
            continue;
        char separator = *end;
        *end = '\0';
        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            return refuse("make the folder", path, err);
        *end = separator;
    }
    return STATUS_OK;
}

/* The lock is on the folder itself, so that a store which is refused gains no file. */
static status state_folder_lock(state_folder *folder, error *err)
{
    TRY(folders_make(folder->path, err));
    folder->lock = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->lock < 0)
        return refuse("open the folder", folder->path, err);
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (flock(folder->lock, LOCK_EX | LOCK_NB) == 0)
            return STATUS_OK;
        if (errno != EWOULDBLOCK)
            return refuse("lock", folder->path, err);
        uv_sleep(LOCK_PAUSE_MS);
    }
    return error_set(err, STATUS_CONFLICT,
                     "another lumeld keeps its state in %s; stop it, or name another folder", folder->path);
}

status state_folder_open(const char *path, state_folder *opened, error *err)
{
    /* With this signal ignored, passing a limit on the size of files is an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    *opened = (state_folder){text_copy(path), -1};
    status result = state_folder_lock(opened, err);
    if (result != STATUS_OK)
        state_folder_close(opened);
    return result;
}

void state_folder_close(state_folder *folder)
{
    if (folder->path && folder->lock >= 0)
        close(folder->lock);
    free(folder->path);
    *folder = (state_folder){0};
}

char *state_folder_path(const state_folder *folder, const char *name)
{
    return text_format("%s/%s", folder->path, name);
}

int64_t state_folder_size_of(const state_folder *folder, const char *name)
{
    struct stat about;
    return fstatat(folder->lock, name, &about, 0) == 0 ? about.st_size : -1;
}

uint64_t state_folder_free_bytes(const state_folder *folder)
{
    struct statvfs about;
    return fstatvfs(folder->lock, &about) == 0 ? (uint64_t)about.f_bavail * about.f_frsize : UINT64_MAX;
}

status state_draft_begin(const state_folder *folder, const char *name, state_draft *draft, error *err)
{
    *draft = (state_draft){.folder = folder, .destination = state_folder_path(folder, name)};
    draft->path = text_format("%s" STATE_DRAFT_SUFFIX, draft->destination);
    draft->file = open(draft->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return draft->file >= 0 ? STATUS_OK : refuse("create", draft->path, err);
}

status state_draft_append(const state_draft *draft, const void *data, size_t size, error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(draft->file, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return refuse("write", draft->path, err);
        done += written > 0 ? (size_t)written : 0;
    }
    return STATUS_OK;
}

status state_draft_end(state_draft *draft, status outcome, error *err)
{
    if (outcome == STATUS_OK &&
        (fsync(draft->file) || rename(draft->path, draft->destination) || fsync(draft->folder->lock)))
        outcome = refuse("write", draft->destination, err);
    if (outcome != STATUS_OK)
        unlink(draft->path);
    if (draft->file >= 0)
        close(draft->file);
    free(draft->path);
    free(draft->destination);
    return outcome;
}
