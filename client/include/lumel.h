/* liblumel keeps a copy of a resident scene's light in your process, and sends your edits to the daemon.
 *
 * Only lumel_open(), lumel_wait(), lumel_close() and the calls for raw samples ever wait for the daemon; all
 * else suits a frame loop. A session rides out the restart of a daemon that has a store.
 * One thread at a time may use a session. Pointers that a session hands out are its own, and last until its
 * next lumel_update(), lumel_wait() or lumel_close(). Light is irradiance in lux; lengths are metres. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum lumel_status {
    LUMEL_OK,
    LUMEL_INVALID,     /* a refused edit, or a scene that cannot be baked */
    LUMEL_NOT_FOUND,   /* no such scene */
    LUMEL_LIMIT,       /* past a stated limit */
    LUMEL_IO,          /* the system refused a read or a write */
    LUMEL_DEVICE,      /* OpenCL failed */
    LUMEL_UNREACHABLE, /* no daemon answers */
    LUMEL_CONFLICT,    /* the scene was not at the version that a transaction required */
} lumel_status;

/* Filled in by a call that fails. Every call accepts NULL in its place. */
typedef struct lumel_error {
    lumel_status status;
    char message[512];
} lumel_error;

typedef enum lumel_quality {
    LUMEL_QUALITY_NONE,
    LUMEL_QUALITY_PREVIEW,
    LUMEL_QUALITY_FINAL,
} lumel_quality;

/* Sessions */

typedef struct lumel_session lumel_session;

typedef struct lumel_session_def {
    const char *url;   /* NULL: $LUMEL_URL, else the user's own daemon */
    const char *scene; /* the resident scene's name */
    bool create;       /* open an empty scene if there is none of that name; true by default */
    /* Tiles and probes arrive only while the light is at least this good. By default they always do. */
    lumel_quality least_quality;
} lumel_session_def;

lumel_session_def lumel_default_session_def(void);

/* Connects, and starts to follow the scene. */
lumel_status lumel_open(const lumel_session_def *def, lumel_session **session, lumel_error *failure);
/* Sends the transactions that are still queued, then disconnects. The scene stays resident. Accepts NULL. */
void lumel_close(lumel_session *session);

/* Takes in what has arrived, without waiting. Call it once a frame. Each refused transaction, failed bake and
 * lost connection is reported once, by one call; the session stays usable, and reconnects by itself. */
lumel_status lumel_update(lumel_session *session, lumel_error *failure);

/* Blocks until every submitted transaction is answered, and the session holds every tile and probe of that
 * quality for the scene as it then is, or for a later version. A paused scene keeps it waiting. */
lumel_status lumel_wait(lumel_session *session, lumel_quality quality, lumel_error *failure);

/* Edits. The vocabulary is in docs/protocol.md. */

/* Edits that are applied whole or not at all. The calls that fill one copy their arguments. */
typedef struct lumel_transaction lumel_transaction;

lumel_transaction *lumel_transaction_create(void);
/* For a transaction that will not be submitted. */
void lumel_transaction_destroy(lumel_transaction *edits);

/* Stands for the version that the session's latest accepted transaction has made by the time this one is
 * sent. */
#define LUMEL_OWN_VERSION UINT64_MAX

/* Has the transaction refused, with LUMEL_CONFLICT, unless the scene is at this version. */
void lumel_require_version(lumel_transaction *edits, uint64_t version);

/* Starts an edit, such as "object.set". `id` is NULL for the environment and the settings. */
void lumel_edit(lumel_transaction *edits, const char *op, const char *id);
/* These give the edit that was started last one field each. */
void lumel_set_number(lumel_transaction *edits, const char *field, double value);
void lumel_set_vector(lumel_transaction *edits, const char *field, const float *values, size_t count);
void lumel_set_flag(lumel_transaction *edits, const char *field, bool value);
/* NULL resets the field, whatever its type. */
void lumel_set_text(lumel_transaction *edits, const char *field, const char *text);
void lumel_set_texts(lumel_transaction *edits, const char *field, const char *const *texts, size_t count);
/* A bulk array: floats, 32-bit indices or pixels. A large one is uploaded only if the daemon lacks it. */
void lumel_set_data(lumel_transaction *edits, const char *field, const void *data, size_t bytes);
/* The calls between these two set the members of a field that is a record: a texture or a profile. */
void lumel_begin_record(lumel_transaction *edits, const char *field);
void lumel_end_record(lumel_transaction *edits);

/* Adds one edit, or an array of them, written as JSON. Fails only if the text is not JSON. */
lumel_status lumel_edit_json(lumel_transaction *edits, const char *json, lumel_error *failure);

/* Queues the transaction and takes it over. Transactions reach the daemon in order, in the background. */
void lumel_submit(lumel_session *session, lumel_transaction *edits);

/* What the camera sees is refined first. `field` is the full angle of a cone that holds the view. */
void lumel_set_camera(lumel_session *session, const float position[3], const float direction[3], float field);
/* Stops or restarts all baking of this scene. Edits are still accepted. */
void lumel_set_paused(lumel_session *session, bool paused);

/* Light */

#define LUMEL_TILE_SIDE 32
#define LUMEL_PROBE_FLOATS 27

/* A layer below LUMEL_LAYER_DIRECTIONAL is the light of the style with that number. */
enum {
    LUMEL_LAYER_STATIC = 0,
    LUMEL_LAYER_DIRECTIONAL = 0x1000,
    LUMEL_LAYER_AO,
    LUMEL_LAYER_SHADOWMASK,
};

typedef struct lumel_progress {
    uint32_t pending;      /* transactions that the daemon has yet to answer */
    uint64_t acknowledged; /* the version that this session's latest accepted transaction made */
    uint64_t version;      /* all of the session's light is for this version of the scene, or a later one */
    lumel_quality quality; /* and at least this good */
    float fraction;        /* an estimate of the way to the next quality */
    bool paused;
    uint64_t rays;         /* traced for the version that is being baked */
    uint64_t tiles, bytes; /* received since the session opened */
} lumel_progress;

lumel_progress lumel_get_progress(const lumel_session *session);
/* The latest version that the session has heard of, whoever made it. Its light may be yet to come. */
uint64_t lumel_get_scene_version(const lumel_session *session);
/* NULL past the last warning. */
const char *lumel_get_warning(const lumel_session *session, size_t index);

/* A part of a page that changed, at most LUMEL_TILE_SIDE texels a side. */
typedef struct lumel_rectangle {
    uint32_t page, layer;
    uint32_t x, y, width, height; /* in texels, from the top left */
    const uint16_t *texels;       /* RGBA half floats, in rows of LUMEL_TILE_SIDE texels */
    float scale;                  /* multiplies R, G and B; 1 unless a value exceeds 65504 */
} lumel_rectangle;

typedef struct lumel_changes {
    /* Pages, places or UVs changed. Every tile that holds light is then among the rectangles of any page that
     * is new or has a new size, so such a page's texture can start again from zero. */
    bool layout;
    bool probes;
    const lumel_rectangle *rectangles; /* each once, however often it changed */
    size_t rectangle_count;
} lumel_changes;

/* What changed since the last call of this function. */
lumel_changes lumel_take_changes(lumel_session *session);

typedef struct lumel_page {
    uint32_t width, height;
    const char *group; /* or NULL */
} lumel_page;

uint32_t lumel_get_page_count(const lumel_session *session);
/* All zero past the last page. */
lumel_page lumel_get_page(const lumel_session *session, uint32_t page);
/* Writes one layer of a whole page as width * height RGBA floats, first row on top. */
void lumel_read_page(const lumel_session *session, uint32_t page, uint32_t layer, float *texels);

/* Where an object's light is. An object is one piece unless it is too large for a page, or only some of its
 * materials are lightmapped. */
typedef struct lumel_surface {
    const char *id;
    uint32_t piece_count, triangle_count;
    const uint32_t *triangle_pieces; /* the piece of each of the mesh's triangles */
    const float *uvs;                /* 6 a triangle, in texels from its piece's top left corner */
} lumel_surface;

/* The backs of a surface's double-sided triangles that have light of their own. Draw each as one more
 * triangle, with its front's corners in the order 0, 2, 1, and cull the back faces of both. */
typedef struct lumel_backs {
    uint32_t count;
    const uint32_t *triangles;       /* the front of each, in rising order */
    const uint32_t *triangle_pieces; /* a piece with only backs has a number past the surface's piece_count */
    const float *uvs;                /* 6 a back */
} lumel_backs;

typedef struct lumel_piece {
    uint32_t page;
    uint32_t x, y, width, height; /* in texels */
} lumel_piece;

/* Surfaces are numbered below this count. An object keeps its number for as long as it exists. */
uint32_t lumel_get_surface_count(const lumel_session *session);
/* False if no lightmapped object has this number. */
bool lumel_get_surface(const lumel_session *session, uint32_t number, lumel_surface *surface);
/* All zero if the surface has none. */
lumel_backs lumel_get_backs(const lumel_session *session, uint32_t number);
/* All zero if there is no such piece, or if its triangles have a material that is not lightmapped. */
lumel_piece lumel_get_piece(const lumel_session *session, uint32_t number, uint32_t piece);

typedef struct lumel_probe {
    float sh[LUMEL_PROBE_FLOATS]; /* radiance; 3 * coefficient + channel */
    uint32_t valid;               /* 0: buried and filled from its neighbours, or not baked */
} lumel_probe;

/* Style 0's probes of the grid with this id, x fastest, and how many there are along each axis; or NULL. */
const lumel_probe *lumel_get_probes(const lumel_session *session, const char *grid, uint32_t counts[3]);

/* Of lumel_runtime.h. */
struct lumel_probe_visibility;

/* What each of those probes can see, for a lumel_probe_volume; or NULL. */
const struct lumel_probe_visibility *lumel_get_probe_visibility(const lumel_session *session,
                                                                const char *grid);

/* Styles. A name keeps its number for as long as the scene is open. */

#define LUMEL_NOT_THERE UINT32_MAX

/* NULL past the last style. */
const char *lumel_get_style_name(const lumel_session *session, uint32_t style);
/* LUMEL_NOT_THERE until light has arrived for a version that uses the name. */
uint32_t lumel_find_style(const lumel_session *session, const char *name);
/* The irradiance shown as white, as set or as measured; 0 until it is known. */
float lumel_get_white(const lumel_session *session);

/* Yields how many styles other than 0 the tile that holds a texel has kept, and writes up to `capacity` of
 * their numbers, in order. */
uint32_t lumel_get_tile_styles(const lumel_session *session, uint32_t page, uint32_t x, uint32_t y,
                               uint32_t *styles, uint32_t capacity);
/* Writes one style's light in all of a grid's probes, LUMEL_PROBE_FLOATS each. False if there is no such
 * grid. */
bool lumel_read_probes(const lumel_session *session, const char *grid, uint32_t style, float *sh);

/* Of lumel_compositor.h. */
struct lumel_compositor;

/* Hands a compositor the pages, tiles and probes of `changes`, which were the last to be taken; or, given
 * NULL, all that the session holds, as a new compositor needs. False if memory ran out. */
bool lumel_feed_compositor(const lumel_session *session, const lumel_changes *changes,
                           struct lumel_compositor *compositor);
/* The number under which a compositor is fed the grid with this id, or LUMEL_NOT_THERE. */
uint32_t lumel_find_grid(const lumel_session *session, const char *grid);

/* Raw samples, as opaque pieces of a few megabytes. These calls wait for the daemon. */

/* The bytes last until it returns. False ends the transfer, with LUMEL_IO. */
typedef bool lumel_sample_sink(void *context, const void *piece, size_t bytes);

/* Hands over each piece of the scene's samples so far. */
lumel_status lumel_save_samples(lumel_session *session, lumel_sample_sink *take, void *context,
                                lumel_error *failure);
/* A piece of a scene with the same content, on any daemon, spares this one that work. Others are ignored. */
lumel_status lumel_offer_samples(lumel_session *session, const void *piece, size_t bytes,
                                 lumel_error *failure);

#ifdef __cplusplus
}
#endif
