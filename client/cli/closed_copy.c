#include "client/cli/closed_copy.h"

#include "base/environment.h"
#include "client/cli/capture.h"
#include "formats/common/file.h"
#include "formats/common/folder.h"
#include "formats/common/staging.h"
#include "formats/gltf/gltf.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    KEPT_COPIES = 10,
    OWNER_ONLY = 0700,
};

/* The names start with the time, so the oldest are listed first. A hidden one is a workspace. */
static void copies_prune(const char *folder)
{
    text_array names = {0};
    folder_list(folder, &names);
    for (size_t i = names.count, seen = 0; i-- > 0;) {
        if (names.items[i][0] == '.' || ++seen <= KEPT_COPIES)
            continue;
        char *path = path_join(folder, names.items[i]);
        uv_fs_t request;
        file_request_finish(&request, uv_fs_unlink(NULL, &request, path, NULL));
        free(path);
    }
    text_array_free(&names);
}

static void copy_write(job *task, const char *name)
{
    char *usual = environment_state_folder("closed", name);
    char *folder = path_folder(usual);
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    char *path = text_format("%s/%" PRId64 ".%06d-%s.glb", folder, now.tv_sec, (int)now.tv_usec,
                             strrchr(usual, '/') + 1);
    uv_fs_t request;
    if (folder_make(folder) == 0)
        file_request_finish(&request, uv_fs_chmod(NULL, &request, folder, OWNER_ONLY, NULL));
    byte_array glb = {0};
    error failure;
    if (gltf_export(task->snapshot, NULL, &glb, &failure) == STATUS_OK &&
        staging_replace_file(path, glb.items, glb.count, &failure) == STATUS_OK) {
        fprintf(stderr, "lumel: %s has edits that were never exported, so a copy is in %s\n", name, path);
        copies_prune(folder);
    } else {
        /* Closing a scene is the remedy for a full disk, so it must not need room. */
        job_warn_once(task, text_format("%s has edits that were never exported, and no copy can be kept: %s",
                                        name, failure.message));
    }
    ARRAY_FREE(glb);
    free(path);
    free(folder);
    free(usual);
}

status closed_copy_keep(job *task, const char *name, error *err)
{
    json_t *answer = NULL;
    TRY(job_ask(task, "status", name, &answer, err));
    bool has_unexported = json_is_true(json_at(answer, "unexported"));
    json_decref(answer);
    if (!has_unexported)
        return STATUS_OK;
    if (capture_scene(task, name, &(remote_mark){0}, err) != STATUS_OK)
        return error_wrap(err, "the edits of %s cannot be copied, so give --force to drop them", name);
    copy_write(task, name);
    return STATUS_OK;
}
