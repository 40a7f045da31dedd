#include "transport/requester.h"

#include "base/clock.h"
#include "base/maths.h"

#include <string.h>
#include <uv.h>

/* The system would try a machine that is switched off for minutes. */
#define FIRST_DIAL_SECONDS 10.0
/* A request waits this long for a daemon that has gone to come back. */
#define REDIAL_SECONDS 3.0
#define REDIAL_PAUSE_MS 50
#define MILLISECONDS 1e3
#define NANOSECONDS 1e9

struct requester {
    requester_def def;
    nng_aio *dialling;

    uv_mutex_t lock;
    uv_cond_t ticket_done;
    framed_stream *framed; /* NULL without a connection. One that has ended stays until the next request. */
    ARRAY(request_ticket *) tickets;
    uint32_t last_number;
    bool is_dialling, is_pausing, has_connected, is_closing;
};

/* The functions from here to requester_create() need the lock, except for the two callbacks. */
static void ticket_end(requester *sender, request_ticket *ticket, int failure)
{
    size_t kept = 0;
    for (size_t i = 0; i < sender->tickets.count; i++)
        if (sender->tickets.items[i] != ticket)
            sender->tickets.items[kept++] = sender->tickets.items[i];
    sender->tickets.count = kept;
    ticket->is_done = true;
    ticket->failure = failure;
    uv_cond_broadcast(&sender->ticket_done);
}

static void tickets_fail(requester *sender, bool those_sent, int failure)
{
    for (size_t i = sender->tickets.count; i-- > 0;)
        if (sender->tickets.items[i]->is_sent == those_sent)
            ticket_end(sender, sender->tickets.items[i], failure);
}

static void ticket_transmit(requester *sender, request_ticket *ticket)
{
    framed_stream_send(sender->framed, ticket->message);
    ticket->message = (byte_array){0};
    ticket->is_sent = true;
    ticket->deadline = clock_seconds() + sender->def.reply_seconds;
}

static void reply_deliver(requester *sender, byte_array reply)
{
    for (size_t i = 0; reply.count >= ROUTE_WORD_BYTES && i < sender->tickets.count; i++) {
        request_ticket *ticket = sender->tickets.items[i];
        if (ticket->is_sent && memcmp(ticket->route, reply.items, ROUTE_WORD_BYTES) == 0) {
            ticket->message = reply;
            ticket_end(sender, ticket, 0);
            return;
        }
    }
    ARRAY_FREE(reply);
}

/* If the connection has ended, fails the requests that were sent over it and yields true. */
static bool requester_notice_end(requester *sender)
{
    int cause = sender->framed ? framed_stream_end_cause(sender->framed) : 0;
    if (cause)
        tickets_fail(sender, true, cause);
    return cause != 0;
}

static void requester_on_news(void *context)
{
    requester *sender = context;
    uv_mutex_lock(&sender->lock);
    byte_array reply;
    if (sender->framed && framed_stream_take(sender->framed, &reply))
        reply_deliver(sender, reply);
    requester_notice_end(sender);
    uv_mutex_unlock(&sender->lock);
}

static void requester_dial(requester *sender)
{
    sender->is_dialling = true;
    sender->is_pausing = false;
    nng_stream_dialer_dial(sender->def.dialer, sender->dialling);
}

static void requester_adopt(requester *sender, nng_stream *bytes)
{
    sender->has_connected = true;
    framing_def frames = {.is_requester = true, .is_ipc = sender->def.is_ipc, .most_message_bytes = SIZE_MAX};
    sender->framed = framed_stream_open(&(framed_stream_def){bytes, frames, requester_on_news, sender});
    for (size_t i = 0; i < sender->tickets.count; i++)
        ticket_transmit(sender, sender->tickets.items[i]);
}

static void requester_on_dial(void *context)
{
    requester *sender = context;
    uv_mutex_lock(&sender->lock);
    int cause = nng_aio_result(sender->dialling);
    sender->is_dialling = false;
    if (!sender->is_pausing && cause == 0) {
        requester_adopt(sender, nng_aio_get_output(sender->dialling, 0));
    } else if (!sender->has_connected) {
        tickets_fail(sender, false, cause);
    } else if (sender->tickets.count && !sender->is_closing) {
        if (sender->is_pausing) {
            requester_dial(sender);
        } else {
            sender->is_dialling = sender->is_pausing = true;
            nng_sleep_aio(REDIAL_PAUSE_MS, sender->dialling);
        }
    }
    uv_mutex_unlock(&sender->lock);
}

requester *requester_create(const requester_def *def)
{
    requester *sender = NEW(requester, 1);
    sender->def = *def;
    if (uv_mutex_init(&sender->lock) || uv_cond_init(&sender->ticket_done) ||
        nng_aio_alloc(&sender->dialling, requester_on_dial, sender))
        memory_exhausted();
    nng_aio_set_timeout(sender->dialling, (nng_duration)(FIRST_DIAL_SECONDS * MILLISECONDS));
    return sender;
}

/* Releases the lock first, because closing waits for a callback that needs it. */
static void requester_unlock_and_hang_up(requester *sender)
{
    framed_stream *framed = sender->framed;
    sender->framed = NULL;
    uv_mutex_unlock(&sender->lock);
    if (framed)
        framed_stream_close(framed);
}

void requester_destroy(requester *sender)
{
    uv_mutex_lock(&sender->lock);
    sender->is_closing = true;
    uv_mutex_unlock(&sender->lock);
    nng_stream_dialer_close(sender->def.dialer);
    nng_aio_stop(sender->dialling);
    uv_mutex_lock(&sender->lock);
    requester_unlock_and_hang_up(sender);
    nng_aio_free(sender->dialling);
    nng_stream_dialer_free(sender->def.dialer);
    uv_cond_destroy(&sender->ticket_done);
    uv_mutex_destroy(&sender->lock);
    ARRAY_FREE(sender->tickets);
    free(sender);
}

void requester_send(requester *sender, request_ticket *ticket, byte_array message)
{
    uv_mutex_lock(&sender->lock);
    if (requester_notice_end(sender)) {
        requester_unlock_and_hang_up(sender);
        uv_mutex_lock(&sender->lock);
    }
    double patience = sender->has_connected ? REDIAL_SECONDS : FIRST_DIAL_SECONDS;
    *ticket = (request_ticket){.message = message, .deadline = clock_seconds() + patience};
    sender->last_number++;
    for (int i = 0; i < ROUTE_WORD_BYTES; i++)
        ticket->route[ROUTE_WORD_BYTES - 1 - i] = (uint8_t)(sender->last_number >> 8 * i);
    ticket->route[0] |= ROUTE_END_BIT;
    memcpy(message.items, ticket->route, ROUTE_WORD_BYTES);
    ARRAY_PUSH(sender->tickets, ticket);
    if (sender->framed)
        ticket_transmit(sender, ticket);
    else if (!sender->is_dialling)
        requester_dial(sender);
    requester_notice_end(sender);
    uv_mutex_unlock(&sender->lock);
}

/* A request may be waiting behind others on a slow link, so the time counts from when bytes last went out. */
static void ticket_check_deadline(requester *sender, request_ticket *ticket, double now)
{
    if (now >= ticket->deadline && ticket->is_sent)
        ticket->deadline = framed_stream_backlog(sender->framed).last_progress + sender->def.reply_seconds;
    if (now < ticket->deadline)
        return;
    if (!ticket->is_sent) {
        ticket_end(sender, ticket, NNG_ETIMEDOUT);
        return;
    }
    /* A connection that is silent for so long is broken, and the next request makes a new one. */
    tickets_fail(sender, true, NNG_ETIMEDOUT);
    requester_unlock_and_hang_up(sender);
    uv_mutex_lock(&sender->lock);
}

bool requester_wait(requester *sender, request_ticket *ticket, double seconds)
{
    double until = clock_seconds() + seconds;
    uv_mutex_lock(&sender->lock);
    while (!ticket->is_done) {
        double now = clock_seconds();
        ticket_check_deadline(sender, ticket, now);
        if (ticket->is_done || now >= until)
            break;
        uv_cond_timedwait(&sender->ticket_done, &sender->lock,
                          (uint64_t)((MIN(until, ticket->deadline) - now) * NANOSECONDS));
    }
    bool is_done = ticket->is_done;
    uv_mutex_unlock(&sender->lock);
    return is_done;
}

void requester_cancel(requester *sender, request_ticket *ticket)
{
    uv_mutex_lock(&sender->lock);
    ticket_end(sender, ticket, NNG_ECANCELED);
    uv_mutex_unlock(&sender->lock);
    ARRAY_FREE(ticket->message);
}

bool requester_has_peer(requester *sender)
{
    uv_mutex_lock(&sender->lock);
    bool has_peer = sender->framed && framed_stream_has_shaken_hands(sender->framed);
    uv_mutex_unlock(&sender->lock);
    return has_peer;
}
