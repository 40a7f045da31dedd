/* probes.bin: the numbers of probes.json and what each probe can see, in chunks that need no parsing.
 * docs/bake-folder.md describes it.
 */
#pragma once

#include "formats/bake_folder/baked.h"

#define PROBE_FILE_NAME "probes.bin"

void probe_file_encode(const baked_scene *baked, byte_array *file);
/* Whether it is of a later version than this program reads. probes.json then serves. */
bool probe_file_is_newer(const byte_array *file);
/* Fills in the probes of grids that have their counts. The styles must have their names. */
status probe_file_decode(const byte_array *file, baked_scene *baked, error *err);
