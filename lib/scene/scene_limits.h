/* The limits of a scene. A transaction that passes one is refused before anything is allocated for it. */
#pragma once

enum {
    LIMIT_ID_BYTES = 1024,
    LIMIT_ITEMS = 500000,       /* of each kind */
    LIMIT_TRIANGLES = 50000000, /* of all meshes together; instances are free */
    LIMIT_MATERIAL_SLOTS = 65536,
    LIMIT_IMAGE_SIDE = 16384,
    LIMIT_PROFILE_SIDE = 4096,
    LIMIT_PROBES = 1048576, /* of all grids together */
    LIMIT_PROBE_SAMPLES = 1048576,
    LIMIT_PAGE_SIDE = 16384,
    LIMIT_PADDING = 64,
    LIMIT_SAMPLES = 16777216,
    LIMIT_BOUNCES = 65536,
    LIMIT_SHARDS = 4096,
    LIMIT_STYLES = 1024, /* with the four built-in ones, and those no longer in use */
    /* In one transaction, by its edits that choose by `where`, copy an object or name a parent node. */
    LIMIT_SEARCHED_ITEMS = 16777216,
};

/* These keep squares and products within the range of a float. */
#define LIMIT_LENGTH 1e9
#define LIMIT_BRIGHTNESS 1e12
