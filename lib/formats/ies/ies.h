/* IES LM-63 photometric files, 1986 to 2019, resampled to the even grid that lights carry. */
#pragma once

#include "base/error.h"
#include "scene/items.h"

/* On success the caller owns one reference to `profile->candela`. A message names the file and the line. */
status ies_read(const char *path, light_profile *profile, error *err);

/* The same for a file's bytes; a message names the line. */
status ies_parse(const char *text, size_t size, light_profile *profile, error *err);
