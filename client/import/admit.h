/* Looks a file over before Assimp does, which makes up the missing part of a PLY file, never returns from
 * half of its header, and takes UTF-16 for an empty scene. */
#pragma once

#include "base/error.h"

/* Refuses what Assimp would misread, and confines the process to what the file can need. */
status file_admit(const char *path, error *err);
