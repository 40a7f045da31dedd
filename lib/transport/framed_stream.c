#include "transport/framed_stream.h"

#include "base/clock.h"

#include <string.h>
#include <uv.h>

enum {
    HANDSHAKE_BYTES = 8,
    LENGTH_BYTES = 8,
    IPC_MESSAGE_MARK = 1,
};

static const uint8_t REQUESTER_HANDSHAKE[HANDSHAKE_BYTES] = {0, 'S', 'P', 0, 0, 0x30, 0, 0};
static const uint8_t REPLIER_HANDSHAKE[HANDSHAKE_BYTES] = {0, 'S', 'P', 0, 0, 0x31, 0, 0};

typedef enum receive_state {
    RECEIVE_HANDSHAKE,
    RECEIVE_HEADER,
    RECEIVE_BODY,
    RECEIVE_COMPLETE, /* The message waits to be taken. */
} receive_state;

typedef struct frame {
    struct frame *next;
    uint8_t header[1 + LENGTH_BYTES];
    size_t header_size;
    byte_array body;
    size_t done; /* The bytes that have been sent, of the header and the body together. */
} frame;

struct framed_stream {
    framed_stream_def def;
    nng_aio *receiving, *sending;

    uv_mutex_t lock;
    bool is_closing, cannot_send;
    receive_state state;
    int end_cause;
    bool has_shaken_hands;
    uint8_t header[1 + LENGTH_BYTES];
    byte_array body;
    nng_iov unfilled; /* The rest of the part that is being read. */
    frame *oldest, *newest;
    send_backlog backlog;
};

static const uint8_t *handshake_of(bool is_requester)
{
    return is_requester ? REQUESTER_HANDSHAKE : REPLIER_HANDSHAKE;
}

static size_t header_size(const framed_stream *framed)
{
    return framed->def.is_ipc ? 1 + LENGTH_BYTES : LENGTH_BYTES;
}

/* The functions from here to framed_stream_open() need the lock, except for the two callbacks. */
static void receive_start(framed_stream *framed, receive_state state, void *destination, size_t size)
{
    framed->state = state;
    framed->unfilled = (nng_iov){destination, size};
    nng_aio_set_iov(framed->receiving, 1, &framed->unfilled);
    nng_stream_recv(framed->def.bytes, framed->receiving);
}

static bool receive_start_body(framed_stream *framed)
{
    uint64_t size = 0;
    for (size_t i = header_size(framed) - LENGTH_BYTES; i < header_size(framed); i++)
        size = size << 8 | framed->header[i];
    if ((framed->def.is_ipc && framed->header[0] != IPC_MESSAGE_MARK) || size == 0 ||
        size > framed->def.most_message_bytes)
        return false;
    /* The size is the peer's choice, so a lack of memory ends only this stream. */
    uint8_t *body = malloc(size);
    if (!body)
        return false;
    framed->body = (byte_array){body, size, size};
    receive_start(framed, RECEIVE_BODY, body, size);
    return true;
}

/* False if the peer has broken the protocol. */
static bool receive_advance(framed_stream *framed, size_t count)
{
    if (count < framed->unfilled.iov_len) {
        receive_start(framed, framed->state, (uint8_t *)framed->unfilled.iov_buf + count,
                      framed->unfilled.iov_len - count);
    } else if (framed->state == RECEIVE_HANDSHAKE) {
        if (memcmp(framed->header, handshake_of(!framed->def.is_requester), HANDSHAKE_BYTES) != 0)
            return false;
        framed->has_shaken_hands = true;
        receive_start(framed, RECEIVE_HEADER, framed->header, header_size(framed));
    } else if (framed->state == RECEIVE_HEADER) {
        return receive_start_body(framed);
    } else {
        framed->state = RECEIVE_COMPLETE;
    }
    return true;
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
    if (!framed->end_cause && !receive_advance(framed, count))
        framed->end_cause = NNG_EPROTO;
    bool has_news = !framed->is_closing && (framed->state == RECEIVE_COMPLETE || framed->end_cause != 0);
    uv_mutex_unlock(&framed->lock);
    if (has_news)
        framed->def.notify(framed->def.context);
}

static void send_start(framed_stream *framed)
{
    frame *next = framed->oldest;
    nng_iov parts[2];
    unsigned count = 0;
    size_t body_done = next->done > next->header_size ? next->done - next->header_size : 0;
    if (next->done < next->header_size)
        parts[count++] = (nng_iov){next->header + next->done, next->header_size - next->done};
    if (body_done < next->body.count)
        parts[count++] = (nng_iov){next->body.items + body_done, next->body.count - body_done};
    nng_aio_set_iov(framed->sending, count, parts);
    nng_stream_send(framed->def.bytes, framed->sending);
}

static void send_enqueue(framed_stream *framed, frame *added)
{
    framed->backlog.messages++;
    framed->backlog.bytes += added->body.count;
    if (framed->oldest) {
        framed->newest = framed->newest->next = added;
        return;
    }
    framed->oldest = framed->newest = added;
    framed->backlog.last_progress = clock_seconds();
    send_start(framed);
}

static void send_drop_oldest(framed_stream *framed)
{
    frame *dropped = framed->oldest;
    framed->oldest = dropped->next;
    framed->backlog.messages--;
    framed->backlog.bytes -= dropped->body.count;
    ARRAY_FREE(dropped->body);
    free(dropped);
}

/* A failure does not end the stream, so that what the peer sent before it went can still be read. */
static void send_on_step(void *argument)
{
    framed_stream *framed = argument;
    uv_mutex_lock(&framed->lock);
    framed->cannot_send = framed->is_closing || nng_aio_result(framed->sending) != 0;
    framed->backlog.last_progress = clock_seconds();
    frame *current = framed->oldest;
    current->done += nng_aio_count(framed->sending);
    if (current->done == current->header_size + current->body.count)
        send_drop_oldest(framed);
    while (framed->cannot_send && framed->oldest)
        send_drop_oldest(framed);
    if (framed->oldest)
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
    frame *handshake = NEW(frame, 1);
    handshake->header_size = HANDSHAKE_BYTES;
    memcpy(handshake->header, handshake_of(def->is_requester), HANDSHAKE_BYTES);
    uv_mutex_lock(&framed->lock);
    send_enqueue(framed, handshake);
    receive_start(framed, RECEIVE_HANDSHAKE, framed->header, HANDSHAKE_BYTES);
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
    ARRAY_FREE(framed->body);
    uv_mutex_destroy(&framed->lock);
    free(framed);
}

bool framed_stream_take(framed_stream *framed, byte_array *message)
{
    uv_mutex_lock(&framed->lock);
    bool has_message = framed->state == RECEIVE_COMPLETE;
    if (has_message) {
        *message = framed->body;
        framed->body = (byte_array){0};
        receive_start(framed, RECEIVE_HEADER, framed->header, header_size(framed));
    }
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
    bool has_shaken_hands = framed->has_shaken_hands;
    uv_mutex_unlock(&framed->lock);
    return has_shaken_hands;
}

void framed_stream_send(framed_stream *framed, byte_array message)
{
    uv_mutex_lock(&framed->lock);
    if (framed->cannot_send) {
        ARRAY_FREE(message);
    } else {
        frame *added = NEW(frame, 1);
        *added = (frame){.header = {IPC_MESSAGE_MARK}, .header_size = header_size(framed), .body = message};
        for (size_t i = 0; i < LENGTH_BYTES; i++)
            added->header[added->header_size - 1 - i] = (uint8_t)((uint64_t)message.count >> 8 * i);
        send_enqueue(framed, added);
    }
    uv_mutex_unlock(&framed->lock);
}

send_backlog framed_stream_backlog(framed_stream *framed)
{
    uv_mutex_lock(&framed->lock);
    send_backlog backlog = framed->backlog;
    uv_mutex_unlock(&framed->lock);
    return backlog;
}
