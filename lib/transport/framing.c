#include "transport/framing.h"

#include "base/clock.h"

#include <string.h>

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

struct framing {
    framing_def def;
    receive_state state;
    uint8_t header[1 + LENGTH_BYTES];
    byte_array body;
    nng_iov unfilled; /* The rest of the part that is being read. */

    bool cannot_send;
    frame *oldest, *newest;
    send_backlog backlog;
};

static const uint8_t *handshake_of(bool is_requester)
{
    return is_requester ? REQUESTER_HANDSHAKE : REPLIER_HANDSHAKE;
}

static size_t header_size(const framing *frames)
{
    return frames->def.is_ipc ? 1 + LENGTH_BYTES : LENGTH_BYTES;
}

static void receive_expect(framing *frames, receive_state state, void *destination, size_t size)
{
    frames->state = state;
    frames->unfilled = (nng_iov){destination, size};
}

static bool receive_expect_body(framing *frames)
{
    uint64_t size = 0;
    for (size_t i = header_size(frames) - LENGTH_BYTES; i < header_size(frames); i++)
        size = size << 8 | frames->header[i];
    if ((frames->def.is_ipc && frames->header[0] != IPC_MESSAGE_MARK) || size == 0 ||
        size > frames->def.most_message_bytes)
        return false;
    /* The size is the peer's choice, so a lack of memory ends only this connection. */
    uint8_t *body = malloc(size);
    if (!body)
        return false;
    frames->body = (byte_array){body, size, size};
    receive_expect(frames, RECEIVE_BODY, body, size);
    return true;
}

nng_iov framing_unfilled(const framing *frames)
{
    return frames->unfilled;
}

bool framing_note_received(framing *frames, size_t count)
{
    if (count < frames->unfilled.iov_len) {
        receive_expect(frames, frames->state, (uint8_t *)frames->unfilled.iov_buf + count,
                       frames->unfilled.iov_len - count);
    } else if (frames->state == RECEIVE_HANDSHAKE) {
        if (memcmp(frames->header, handshake_of(!frames->def.is_requester), HANDSHAKE_BYTES) != 0)
            return false;
        receive_expect(frames, RECEIVE_HEADER, frames->header, header_size(frames));
    } else if (frames->state == RECEIVE_HEADER) {
        return receive_expect_body(frames);
    } else {
        receive_expect(frames, RECEIVE_COMPLETE, NULL, 0);
    }
    return true;
}

bool framing_take(framing *frames, byte_array *message)
{
    if (frames->state != RECEIVE_COMPLETE)
        return false;
    *message = frames->body;
    frames->body = (byte_array){0};
    receive_expect(frames, RECEIVE_HEADER, frames->header, header_size(frames));
    return true;
}

bool framing_has_shaken_hands(const framing *frames)
{
    return frames->state != RECEIVE_HANDSHAKE;
}

static void send_enqueue(framing *frames, frame *added)
{
    frames->backlog.messages++;
    frames->backlog.bytes += added->body.count;
    if (frames->oldest) {
        frames->newest = frames->newest->next = added;
        return;
    }
    frames->oldest = frames->newest = added;
    frames->backlog.last_progress = clock_seconds();
}

static void send_drop_oldest(framing *frames)
{
    frame *dropped = frames->oldest;
    frames->oldest = dropped->next;
    frames->backlog.messages--;
    frames->backlog.bytes -= dropped->body.count;
    ARRAY_FREE(dropped->body);
    free(dropped);
}

void framing_queue(framing *frames, byte_array message)
{
    if (frames->cannot_send) {
        ARRAY_FREE(message);
        return;
    }
    frame *added = NEW(frame, 1);
    *added = (frame){.header = {IPC_MESSAGE_MARK}, .header_size = header_size(frames), .body = message};
    for (size_t i = 0; i < LENGTH_BYTES; i++)
        added->header[added->header_size - 1 - i] = (uint8_t)((uint64_t)message.count >> 8 * i);
    send_enqueue(frames, added);
}

unsigned framing_unsent(const framing *frames, nng_iov parts[FRAME_PARTS])
{
    frame *next = frames->oldest;
    if (!next)
        return 0;
    unsigned count = 0;
    size_t body_done = next->done > next->header_size ? next->done - next->header_size : 0;
    if (next->done < next->header_size)
        parts[count++] = (nng_iov){next->header + next->done, next->header_size - next->done};
    if (body_done < next->body.count)
        parts[count++] = (nng_iov){next->body.items + body_done, next->body.count - body_done};
    return count;
}

void framing_note_sent(framing *frames, size_t count)
{
    frames->backlog.last_progress = clock_seconds();
    frame *current = frames->oldest;
    current->done += count;
    if (current->done == current->header_size + current->body.count)
        send_drop_oldest(frames);
}

void framing_stop_sending(framing *frames)
{
    frames->cannot_send = true;
    while (frames->oldest)
        send_drop_oldest(frames);
}

send_backlog framing_backlog(const framing *frames)
{
    return frames->backlog;
}

framing *framing_create(framing_def def)
{
    framing *frames = NEW(framing, 1);
    frames->def = def;
    frame *handshake = NEW(frame, 1);
    handshake->header_size = HANDSHAKE_BYTES;
    memcpy(handshake->header, handshake_of(def.is_requester), HANDSHAKE_BYTES);
    send_enqueue(frames, handshake);
    receive_expect(frames, RECEIVE_HANDSHAKE, frames->header, HANDSHAKE_BYTES);
    return frames;
}

void framing_destroy(framing *frames)
{
    framing_stop_sending(frames);
    ARRAY_FREE(frames->body);
    free(frames);
}
