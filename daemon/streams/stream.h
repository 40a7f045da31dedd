/* A stream holds all that has been published of one scene's bake. A worker publishes to it, and the loop
 * answers polls from it. Its lock is held only for copying, never while the device works. */
#pragma once

#include "bake/baker.h"
#include "protocol/update.h"

typedef struct stream stream;

/* These are the reasons for which a bake may stand still. */
enum {
    HOLDUP_PAUSED = 1,
    HOLDUP_COMPILING = 2,
};

/* A cursor records what a client has received. The client holds it as opaque bytes. */
typedef struct stream_cursor {
    uint64_t epoch;   /* This tells the scene from any other of its name. */
    uint64_t news;    /* This counts the changes to everything but tiles and probes. */
    uint64_t light;   /* This is a place in the change log. */
    uint64_t holdups; /* These are the HOLDUP_ flags that the client was told of. */
} stream_cursor;

typedef struct stream_query {
    stream_cursor cursor;
    bake_quality least_quality; /* Tiles and probes of a lower quality are held back. */
    size_t budget;
} stream_query;

/* An outline is what a status reports of light that is still on disk. */
typedef struct stream_outline {
    uint64_t version;
    bake_quality quality;
    uint64_t pages;
    float density;
} stream_outline;

/* A view is the stream's state at one moment. It holds references. */
typedef struct stream_view {
    scene *baked;
    layout *current;
    bake_progress progress;
    bool has_failed, is_withheld;
} stream_view;

stream *stream_create(void);
void stream_destroy(stream *feed);

/* Yields true if there is something new to tell. */
bool stream_publish(stream *feed, const bake_update *update);
/* Call it when the baker has forgotten what it published. Whatever its next preview does not publish again is
 * then zeroed. */
void stream_mark_dirty(stream *feed);
void stream_fail(stream *feed, uint64_t version, const error *failure);
/* Call it for a failed version that is about to be tried again. */
void stream_clear_failure(stream *feed);

/* After a restart, these keep clients from getting light until the saved light is restored. That is when the
 * baker has imported the number of chunks that the second call names, or has failed. */
void stream_withhold(stream *feed, const scene *latest, stream_outline saved);
void stream_await_chunks(stream *feed, uint32_t count);

stream_view stream_look(stream *feed);
void stream_view_release(stream_view *view);

/* The calls below need the lock, and a writer borrows from the stream until it is gathered. */
void stream_lock(stream *feed);
void stream_unlock(stream *feed);

bool stream_has_news(const stream *feed, const stream_query *query, uint64_t holdups);
/* Writes the members of a poll's reply. */
void stream_write_news(const stream *feed, const stream_query *query, uint64_t holdups, writer *out);
/* Writes the members of a status that concern the light. `version` is the scene's latest. */
void stream_write_status(const stream *feed, uint64_t version, writer *out);
