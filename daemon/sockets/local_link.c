#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for struct ucred */
#include "daemon/sockets/local_link.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* Linux doubles this, within wmem_max, so that a usual preview goes out in one call. */
    SEND_BUFFER_BYTES = 1 << 20,
};

struct local_link {
    local_link_def def;
    framing *frames;
    uv_poll_t watch;
    int events; /* Those that are watched. */
};

static void link_on_ready(uv_poll_t *watch, int result, int events);

/* False if the socket has taken nothing. */
static bool link_write(local_link *link, struct iovec *vectors, size_t count)
{
    struct msghdr gathered = {.msg_iov = vectors, .msg_iovlen = count};
    ssize_t sent = sendmsg(link->def.socket, &gathered, MSG_NOSIGNAL);
    if (sent > 0)
        framing_note_sent(link->frames, (size_t)sent);
    else if (errno != EAGAIN && errno != EINTR)
        framing_stop_sending(link->frames);
    return sent > 0;
}

static void link_flush(local_link *link)
{
    nng_iov parts[FRAME_PARTS];
    for (unsigned count; (count = framing_unsent(link->frames, parts));) {
        struct iovec vectors[FRAME_PARTS];
        for (unsigned i = 0; i < count; i++)
            vectors[i] = (struct iovec){parts[i].iov_buf, parts[i].iov_len};
        if (!link_write(link, vectors, count))
            break;
    }
    int events = UV_READABLE | (framing_backlog(link->frames).messages ? UV_WRITABLE : 0);
    if (events != link->events)
        uv_poll_start(&link->watch, link->events = events, link_on_ready);
}

/* Reads no further than the end of one message, so that the clients take turns. Returns whether there is one,
 * or the connection has ended. */
static bool link_fill(local_link *link)
{
    for (nng_iov room; (room = framing_unfilled(link->frames)).iov_len;) {
        ssize_t count = recv(link->def.socket, room.iov_buf, room.iov_len, 0);
        if (count < 0)
            return errno != EAGAIN && errno != EINTR;
        if (count == 0 || !framing_note_received(link->frames, (size_t)count))
            break;
    }
    return true;
}

/* libuv stops watching a socket that has an error, but what the peer has sent can still be read. */
static void link_on_ready(uv_poll_t *watch, int result, int events)
{
    local_link *link = watch->data;
    if (result < 0)
        link->events = 0;
    if (result < 0 || (events & UV_WRITABLE))
        link_flush(link);
    if (link_fill(link))
        link->def.notify(link->def.context);
}

local_link *local_link_open(uv_loop_t *loop, const local_link_def *def)
{
    local_link *link = NEW(local_link, 1);
    link->def = *def;
    link->frames =
        framing_create((framing_def){.is_ipc = true, .most_message_bytes = def->most_message_bytes});
    if (uv_poll_init(loop, &link->watch, def->socket))
        memory_exhausted();
    link->watch.data = link;
    setsockopt(def->socket, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    link_flush(link);
    return link;
}

static void link_free(uv_handle_t *watch)
{
    free(watch->data);
}

void local_link_close(local_link *link)
{
    uv_close((uv_handle_t *)&link->watch, link_free);
    close(link->def.socket);
    framing_destroy(link->frames);
}

bool local_link_take(local_link *link, byte_array *message)
{
    return framing_take(link->frames, message);
}

/* Writes the header of the oldest frame, and the reply's own pieces in place of its body. */
static void link_write_pieces(local_link *link, const routed_reply *reply)
{
    nng_iov parts[FRAME_PARTS];
    framing_unsent(link->frames, parts);
    struct iovec vectors[IOV_MAX];
    size_t count = 0;
    vectors[count++] = (struct iovec){parts[0].iov_buf, parts[0].iov_len};
    vectors[count++] = (struct iovec){(void *)reply->route, reply->route_size};
    for (size_t i = 0; i < writer_piece_count(reply->body) && count < IOV_MAX; i++) {
        writer_piece piece = writer_piece_at(reply->body, i);
        vectors[count++] = (struct iovec){(void *)piece.data, piece.size};
    }
    link_write(link, vectors, count);
}

/* The reply is queued as room that is not filled yet. The queue frees that room if the socket takes the whole
 * reply or has broken, and otherwise it is filled before anything reads it. */
void local_link_send(local_link *link, const routed_reply *reply)
{
    byte_array copy = routed_reply_allocate(reply);
    framing_queue(link->frames, copy);
    if (framing_backlog(link->frames).messages == 1)
        link_write_pieces(link, reply);
    if (framing_backlog(link->frames).messages == 0)
        return;
    routed_reply_gather(reply, copy.items);
    link_flush(link);
}

send_backlog local_link_backlog(const local_link *link)
{
    return framing_backlog(link->frames);
}

void local_link_identify(const local_link *link, uint64_t *process, uint64_t *user)
{
    struct ucred peer;
    if (getsockopt(link->def.socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0)
        *process = (uint64_t)peer.pid, *user = peer.uid;
}
