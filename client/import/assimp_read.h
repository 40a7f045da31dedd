/* Calls Assimp. It reads through Lumel's own functions, so that it sees no byte-order mark, and never waits
 * on a pipe or a device that a file names. */
#pragma once

#include "base/array.h"

#include <assimp/scene.h>

/* Both yield a scene for aiReleaseImport(). `steps` are Assimp's post-processing flags. */
status assimp_read_file(const char *path, unsigned steps, const struct aiScene **loaded, error *err);
status assimp_read_glb(const byte_array *glb, const struct aiScene **loaded, error *err);
