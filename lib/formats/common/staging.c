#include "formats/common/staging.h"

#include "formats/common/file.h"
#include "formats/common/folder.h"

#include <string.h>

#define SCENE_HASH_KEY "scene_hash"

enum {
    ACCESS_WRITE = 2,
};

static bool manifest_lists(const json_t *manifest, const char *name)
{
    const json_t *files = json_at(manifest, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *listed = json_string_value(json_array_get(files, i));
        if (listed && strcmp(listed, name) == 0)
            return true;
    }
    return files && json_at(manifest, "format") && json_at(manifest, "units") &&
           strcmp(name, MANIFEST_NAME) == 0;
}

void manifest_note_scene(json_t *manifest, content_hash hash)
{
    json_put(manifest, SCENE_HASH_KEY, json_string(content_hash_text(hash).digits));
}

/* The light can be baked again, but the scene may hold a user's work. Release 1.0.0 noted no hash. */
static status scene_check(const char *destination, const json_t *manifest, error *err)
{
    const char *noted = json_text_at(manifest, SCENE_HASH_KEY);
    byte_array bytes = {0};
    bool is_changed = noted && file_read_in(destination, BAKE_SCENE_NAME, &bytes, &(error){0}) == STATUS_OK &&
                      strcmp(noted, content_hash_text(content_hash_of(bytes.items, bytes.count)).digits) != 0;
    ARRAY_FREE(bytes);
    if (is_changed)
        return error_set(err, STATUS_INVALID,
                         "%s holds a " BAKE_SCENE_NAME
                         " that was changed after it was written, so it is left alone; move that file out, "
                         "or choose another folder",
                         destination);
    return STATUS_OK;
}

static status contents_check(const char *destination, const text_array *names, staging_owner *owns,
                             error *err)
{
    json_t *manifest = NULL;
    json_read_in(destination, MANIFEST_NAME, &manifest, &(error){0}); /* without one, no file is a bake's */
    size_t known = 0;
    while (known < names->count &&
           (owns ? owns(names->items[known]) : manifest_lists(manifest, names->items[known])))
        known++;
    status result = scene_check(destination, manifest, err);
    json_decref(manifest);
    if (known < names->count)
        return error_set(err, STATUS_INVALID,
                         "%s holds %s, which is not part of an earlier %s, so it is left alone; choose "
                         "another folder",
                         destination, names->items[known], owns ? "one of this kind" : "bake");
    return result;
}

char *staging_resolve(const char *destination)
{
    uv_fs_t request;
    char *path =
        text_copy(uv_fs_realpath(NULL, &request, destination, NULL) == 0 ? request.ptr : destination);
    uv_fs_req_cleanup(&request);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    return path;
}

static int ancestor_check(const char *path)
{
    char *parent = path_folder(path);
    uv_fs_t request;
    int result = file_request_finish(&request, uv_fs_access(NULL, &request, parent, ACCESS_WRITE, NULL));
    if (result == UV_ENOENT && strcmp(parent, path) != 0)
        result = ancestor_check(parent);
    free(parent);
    return result;
}

static status refuse(const char *destination, int cause, error *err)
{
    return error_set(err, STATUS_IO, "%s: cannot be written: %s; choose another folder", destination,
                     uv_strerror(cause));
}

status staging_check(const char *destination, error *err)
{
    return staging_check_owned(destination, NULL, err);
}

status staging_check_owned(const char *destination, staging_owner *owns, error *err)
{
    char *path = staging_resolve(destination);
    text_array names = {0};
    int cause = folder_list(path, &names);
    if (cause >= 0 || cause == UV_ENOENT)
        cause = ancestor_check(path);
    status result =
        cause < 0 ? refuse(destination, cause, err) : contents_check(destination, &names, owns, err);
    text_array_free(&names);
    free(path);
    return result;
}

status staging_begin(const char *destination, staging *stage, error *err)
{
    stage->destination = staging_resolve(destination);
    int cause = hidden_workspace_make(stage->destination, &stage->workspace);
    if (cause == 0) {
        stage->folder = path_join(stage->workspace.path, WORKSPACE_NEW);
        cause = folder_make(stage->folder);
    }
    return cause < 0 ? refuse(destination, cause, err) : STATUS_OK;
}

status staging_write(const staging *stage, const char *name, const void *data, size_t size, error *err)
{
    char *path = path_join(stage->folder, name);
    status result = file_write(path, data, size, err);
    free(path);
    return result == STATUS_OK ? result : error_wrap(err, "%s is unchanged", stage->destination);
}

status staging_publish(staging *stage, error *err)
{
    TRY(staging_check_owned(stage->destination, stage->owns, err));
    char *old = path_join(stage->workspace.path, WORKSPACE_OLD);
    int cause = file_rename(stage->destination, old);
    bool has_old = cause == 0;
    if (has_old || cause == UV_ENOENT)
        cause = file_rename(stage->folder, stage->destination);
    if (cause < 0 && has_old)
        file_rename(old, stage->destination);
    free(old);
    return cause < 0 ? refuse(stage->destination, cause, err) : STATUS_OK;
}

void staging_end(staging *stage)
{
    hidden_workspace_remove(&stage->workspace);
    free(stage->destination);
    free(stage->folder);
}

void staging_discard(const char *folder, staging_owner *owns)
{
    if (staging_check_owned(folder, owns, &(error){0}) == STATUS_OK)
        folder_remove(folder, 0);
}

status staging_replace_file(const char *path, const void *data, size_t size, error *err)
{
    static const char name[] = "file";
    staging stage = {0};
    status result = staging_begin(path, &stage, err);
    if (result == STATUS_OK)
        result = staging_write(&stage, name, data, size, err);
    if (result == STATUS_OK) {
        char *written = path_join(stage.folder, name);
        int cause = file_rename(written, stage.destination);
        result = cause < 0 ? refuse(path, cause, err) : STATUS_OK;
        free(written);
    }
    staging_end(&stage);
    return result;
}
