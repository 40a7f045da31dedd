#include "transport/framed_stream.h"

#include <uv.h>

struct framed_stream {
    framed_stream_def def;
    nng_aio *receiving, *sending;

    uv_mutex_t lock;
    bool is_closing;
    int end_cause;
    framing *frames;
};

/* The two functions that start a step need the lock. This one is false if a message waits to be taken. */
static bool receive_start(framed_stream *framed)
{
    nng_iov room = framing_unfilled(framed->frames);
    if (room.iov_len == 0)
        return false;
    nng_aio_set_iov(framed->receiving, 1, &room);
    nng_stream_recv(framed->def.bytes, framed->receiving);
    return true;
}

static void send_start(framed_stream *framed)
{
    nng_iov parts[FRAME_PARTS];
    unsigned count = framing_unsent(framed->frames, parts);
    if (count == 0)
        return;
    nng_aio_set_iov(framed->sending, count, parts);
    nng_stream_send(framed->def.bytes, framed->sending);
}

static void receive_on_step(void *argument)
{
    framed_stream *framed = argument;
    uv_mutex_lock(&framed->lock);
    size_t count = nng_aio_count(framed->receiving);
    framed->end_cause = framed->is_closing ? NNG_ECLOSED : nng_aio_result(framed->receiving);
    /* TLS reports an orderly end as a read of no bytes. */
    if (!framed->end_cause && count == 0)
        framed->end_cause = NNG_ECONNSHUT;
    if (!framed->end_cause && !framing_note_received(framed->frames, count))
        framed->end_cause = NNG_EPROTO;
    bool has_news = !framed->is_closing && (framed->end_cause != 0 || !receive_start(framed));
    uv_mutex_unlock(&framed->lock);
    if (has_news)
        framed->def.notify(framed->def.context);
}

/* A failure does not end the stream, so that what the peer sent before it went can still be read. */
static void send_on_step(void *argument)
{
    framed_stream *framed = argument;
    uv_mutex_lock(&framed->lock);
    framing_note_sent(framed->frames, nng_aio_count(framed->sending));
    if (framed->is_closing || nng_aio_result(framed->sending) != 0)
        framing_stop_sending(framed->frames);
    send_start(framed);
    uv_mutex_unlock(&framed->lock);
}

framed_stream *framed_stream_open(const framed_stream_def *def)
{
    framed_stream *framed = NEW(framed_stream, 1);
    framed->def = *def;
    if (uv_mutex_init(&framed->lock) || nng_aio_alloc(&framed->receiving, receive_on_step, framed) ||
        nng_aio_alloc(&framed->sending, send_on_step, framed))
        memory_exhausted();
    framed->frames = framing_create(def->frames);
    uv_mutex_lock(&framed->lock);
    send_start(framed);
    receive_start(framed);
    uv_mutex_unlock(&framed->lock);
    return framed;
}

void framed_stream_close(framed_stream *framed)
{
    uv_mutex_lock(&framed->lock);
    framed->is_closing = true;
    uv_mutex_unlock(&framed->lock);
    /* This completes the steps that have started, and their callbacks start no others. */
    nng_stream_close(framed->def.bytes);
    nng_aio_stop(framed->receiving);
    nng_aio_stop(framed->sending);
    nng_aio_free(framed->receiving);
    nng_aio_free(framed->sending);
    nng_stream_free(framed->def.bytes);
    framing_destroy(framed->frames);
    uv_mutex_destroy(&framed->lock);
    free(framed);
}

bool framed_stream_take(framed_stream *framed, byte_array *message)
{
    uv_mutex_lock(&framed->lock);
    bool has_message = framing_take(framed->frames, message);
    if (has_message)
        receive_start(framed);
    uv_mutex_unlock(&framed->lock);
    return has_message;
}

int framed_stream_end_cause(framed_stream *framed)
{
    uv_mutex_lock(&framed->lock);
    int cause = framed->end_cause;
    uv_mutex_unlock(&framed->lock);
    return cause;
}

bool framed_stream_has_shaken_hands(framed_stream *framed)
{
    uv_mutex_lock(&framed->lock);
    bool has_shaken_hands = framing_has_shaken_hands(framed->frames);
    uv_mutex_unlock(&framed->lock);
    return has_shaken_hands;
}

void framed_stream_send(framed_stream *framed, byte_array message)
{
    uv_mutex_lock(&framed->lock);
    bool was_idle = framing_backlog(framed->frames).messages == 0;
    framing_queue(framed->frames, message);
    if (was_idle)
        send_start(framed);
    uv_mutex_unlock(&framed->lock);
}

send_backlog framed_stream_backlog(framed_stream *framed)
{
    uv_mutex_lock(&framed->lock);
    send_backlog backlog = framing_backlog(framed->frames);
    uv_mutex_unlock(&framed->lock);
    return backlog;
}
