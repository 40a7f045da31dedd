/* A copy of a bake folder with its pages in a format that engines load. docs/engines.md describes it. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

typedef enum page_format {
    PAGES_HDR,
    PAGES_RGBM,
    PAGES_RGB9E5,
    PAGES_BC6H,
} page_format;

typedef struct engine_options {
    page_format format;
    bool whole_chain; /* of mipmaps; otherwise only the levels that cannot bleed */
} engine_options;

typedef struct engine_summary {
    size_t page_count;
    float scale;         /* the lux that a decoded value of 1 stands for */
    size_t clean_levels; /* the fewest of any page; 0 for a format without mipmaps */
} engine_summary;

/* Replaces nothing but an earlier conversion. */
status engine_folder_write(const char *bake, const char *destination, const engine_options *options,
                           engine_summary *summary, error *err);
