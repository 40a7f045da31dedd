/* An OBJ file and its material libraries, as text that Assimp cannot misread. Assimp passes in silence over a
 * material or a library that it does not find. */
#pragma once

#include "base/array.h"

typedef struct obj_texts {
    byte_array model;   /* It names one library, and spells each material as that does. */
    byte_array library; /* It holds all of the libraries that the file named. */
} obj_texts;

/* Fills a zeroed struct, which is to be freed even after a failure. Warns of what the libraries lack. */
status obj_read(const char *path, obj_texts *texts, error *err);
void obj_texts_free(obj_texts *texts);
