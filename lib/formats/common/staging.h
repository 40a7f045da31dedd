/* A folder that is written beside its destination and renamed into place, so that it is whole or absent. */
#pragma once

#include "base/array.h"
#include "base/blob.h"
#include "formats/common/json.h"
#include "formats/common/workspace.h"

/* The manifest of a folder that may be replaced. Its member "files" lists all else that the folder holds. */
#define MANIFEST_NAME "bake.json"
#define BAKE_SCENE_NAME "scene.glb"

/* Notes the hash of the scene's file, so that the folder is not replaced once that file has been changed. */
void manifest_note_scene(json_t *manifest, content_hash hash);

/* For a folder that is no bake: true if a file of this name is part of it, and may be replaced. */
typedef bool staging_owner(const char *name);

typedef struct staging {
    char *destination;
    hidden_workspace workspace;
    char *folder;        /* inside the workspace */
    staging_owner *owns; /* NULL for a bake or a conversion of one */
} staging;

/* Refuses a destination that cannot be written, or that holds anything but an earlier bake or conversion. */
status staging_check(const char *destination, error *err);
/* Likewise, for a folder of another kind. */
status staging_check_owned(const char *destination, staging_owner *owns, error *err);

/* Fills a stage that is zeroed but for `owns`, and is to be ended even after a failure. Creates missing
 * parent folders. */
status staging_begin(const char *destination, staging *stage, error *err);
status staging_write(const staging *stage, const char *name, const void *data, size_t size, error *err);
status staging_publish(staging *stage, error *err);
/* Deletes whatever was not published, and whatever was replaced. */
void staging_end(staging *stage);

/* Deletes a folder that holds nothing but the owner's files, and leaves any other alone. */
void staging_discard(const char *folder, staging_owner *owns);
/* Without links or a closing slash, so that it can be renamed and has a parent. The caller frees it. */
char *staging_resolve(const char *destination);

/* Writes a single file in the same way. */
status staging_replace_file(const char *path, const void *data, size_t size, error *err);
