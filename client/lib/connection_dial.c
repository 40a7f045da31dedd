/* Reaches a daemon, or says why it cannot be reached. */
#include "client/lib/connection_state.h"

#include "transport/tls.h"
#include "transport/url.h"

enum {
    /* The system would try a machine that is switched off for minutes. */
    DIAL_TIMEOUT_MS = 10000,
};

status connection_lost(const connection *link, int cause, error *err)
{
    return error_set(err, STATUS_UNREACHABLE,
                     "no daemon answers at %s (%s); start lumeld, or name another URL", link->url,
                     nng_strerror(cause));
}

static status connection_refuse_url(const connection *link, error *err)
{
    return error_set(
        err, STATUS_UNREACHABLE,
        "\"%s\" is not a daemon's URL; write one as ipc:///path/to/socket or tls+tcp://HOST:PORT", link->url);
}

static status connection_blame_dial(const connection *link, int cause, error *err)
{
    if (cause == NNG_EINVAL || cause == NNG_ENOTSUP)
        return connection_refuse_url(link, err);
    /* nng does not say which end gave up the handshake. */
    bool was_refused = cause == NNG_ECRYPTO || cause == NNG_EPEERAUTH || cause == NNG_ECONNSHUT ||
                       cause == NNG_ECONNRESET || cause == NNG_EPROTO || cause == NNG_ECLOSED;
    if (was_refused && url_kind_of(link->url) == URL_TLS)
        return error_set(err, STATUS_UNREACHABLE,
                         "the TLS handshake with %s failed; the node's certificate and the one in %s must be "
                         "from one authority and in date, and the node's must name this host",
                         link->url, link->tls);
    if (was_refused && url_kind_of(link->url) != URL_IPC)
        return error_set(err, STATUS_UNREACHABLE, "%s hung up; if it listens with TLS, write tls+tcp://",
                         link->url);
    return connection_lost(link, cause, err);
}

typedef struct dial_deadline {
    nng_dialer dialer;
    nng_aio *timer;
} dial_deadline;

static void dial_deadline_pass(void *argument)
{
    dial_deadline *deadline = argument;
    if (nng_aio_result(deadline->timer) == 0)
        nng_dialer_close(deadline->dialer);
}

/* The result is nng's. */
static int dialer_start_in_time(nng_dialer dialer)
{
    dial_deadline deadline = {.dialer = dialer};
    if (nng_aio_alloc(&deadline.timer, dial_deadline_pass, &deadline))
        memory_exhausted();
    nng_sleep_aio(DIAL_TIMEOUT_MS, deadline.timer);
    int cause = nng_dialer_start(dialer, 0);
    nng_aio_stop(deadline.timer);
    if (nng_aio_result(deadline.timer) == 0)
        cause = NNG_ETIMEDOUT;
    nng_aio_free(deadline.timer);
    return cause;
}

status connection_dial(connection *link, nng_dialer *dialer, error *err)
{
    int cause = nng_dialer_create(dialer, link->socket, link->url);
    if (!cause && url_kind_of(link->url) == URL_TLS && tls_secure_dialer(*dialer, link->url, link->tls, err))
        return error_wrap(err, "%s", link->url);
    if (!cause)
        cause = dialer_start_in_time(*dialer);
    return cause ? connection_blame_dial(link, cause, err) : STATUS_OK;
}

status connection_admit(const connection *link, bool insecure, error *err)
{
    if (url_kind_of(link->url) == URL_UNKNOWN)
        return connection_refuse_url(link, err);
    if (url_kind_of(link->url) == URL_PLAIN && !insecure)
        return error_set(
            err, STATUS_INVALID,
            "%s is plain tcp, which anyone on the network can read and forge; use tls+tcp://, or "
            "allow it with --insecure (LUMEL_INSECURE=1)",
            link->url);
    return STATUS_OK;
}
