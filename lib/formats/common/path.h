/* The names of files, as text. */
#pragma once

/* The caller frees these. The folder of a bare name is ".", and an absolute `name` is joined as it is. */
char *path_folder(const char *path);
char *path_join(const char *folder, const char *name);
