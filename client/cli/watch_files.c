#include "client/cli/watch_files.h"

#include "base/clock.h"
#include "formats/common/file.h"

#include <string.h>
#include <time.h>

enum {
    LOOK_INTERVAL_MS = 50,
    NANOSECONDS = 1000000000,
};

static file_stamp stamp_of(const char *path)
{
    uv_fs_t request;
    if (file_request_finish(&request, uv_fs_stat(NULL, &request, path, NULL)) != 0)
        return (file_stamp){0};
    const uv_stat_t *found = &request.statbuf;
    return (file_stamp){found->st_ino, found->st_size,
                        (uint64_t)found->st_mtim.tv_sec * NANOSECONDS + (uint64_t)found->st_mtim.tv_nsec,
                        (uint64_t)found->st_ctim.tv_sec * NANOSECONDS + (uint64_t)found->st_ctim.tv_nsec};
}

static double stamp_age(file_stamp stamp)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + ((double)now.tv_nsec - (double)stamp.changed) / NANOSECONDS;
}

void watched_files_free(watched_files *files)
{
    text_array_free(&files->paths);
    ARRAY_FREE(files->stamps);
}

bool watched_files_add(watched_files *files, const text_array *paths, double seconds)
{
    bool is_recent = false;
    for (size_t i = 0; i < paths->count; i++) {
        if (text_array_find(&files->paths, paths->items[i]) < files->paths.count)
            continue;
        file_stamp stamp = stamp_of(paths->items[i]);
        ARRAY_PUSH(files->paths, text_copy(paths->items[i]));
        ARRAY_PUSH(files->stamps, stamp);
        is_recent |= stamp_age(stamp) < seconds;
    }
    return is_recent;
}

void watched_files_keep(watched_files *files, const text_array *paths)
{
    size_t kept = 1;
    for (size_t i = 1; i < files->paths.count; i++) {
        if (text_array_find(paths, files->paths.items[i]) == paths->count) {
            free(files->paths.items[i]);
            continue;
        }
        files->paths.items[kept] = files->paths.items[i];
        files->stamps.items[kept++] = files->stamps.items[i];
    }
    files->paths.count = files->stamps.count = kept;
}

static bool watched_files_look(watched_files *files)
{
    bool has_changed = false;
    for (size_t i = 0; i < files->paths.count; i++) {
        file_stamp stamp = stamp_of(files->paths.items[i]);
        has_changed |= memcmp(&stamp, &files->stamps.items[i], sizeof stamp) != 0;
        files->stamps.items[i] = stamp;
    }
    return has_changed;
}

bool watched_files_wait(watched_files *files, double seconds)
{
    double deadline = clock_seconds() + seconds;
    while (!watched_files_look(files)) {
        if (clock_seconds() >= deadline)
            return false;
        uv_sleep(LOOK_INTERVAL_MS);
    }
    return true;
}
