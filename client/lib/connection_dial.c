/* Reaches a daemon, or says why it cannot be reached. */
#include "client/lib/connection_state.h"

#include "protocol/protocol.h"
#include "transport/tls.h"
#include "transport/url.h"

/* The daemon answers even the longest poll within half of this. */
#define REPLY_SECONDS (2 * LIMIT_POLL_WAIT_MS / 1e3)

static status connection_blame_absence(const connection *link, int cause, error *err)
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
    return connection_blame_absence(link, cause, err);
}

status connection_lost(const connection *link, int cause, error *err)
{
    return (link->is_greeted ? connection_blame_absence : connection_blame_dial)(link, cause, err);
}

status connection_prepare(connection *link, error *err)
{
    url_kind kind = url_kind_of(link->url);
    nng_stream_dialer *dialer = NULL;
    int cause = nng_stream_dialer_alloc(&dialer, link->url);
    if (cause)
        return connection_blame_dial(link, cause, err);
    link->sender = requester_create(&(requester_def){dialer, kind == URL_IPC, REPLY_SECONDS});
    if (kind != URL_IPC)
        nng_stream_dialer_set_bool(dialer, NNG_OPT_TCP_NODELAY, true);
    if (kind == URL_TLS && tls_secure_dialer(dialer, link->url, link->tls, err) != STATUS_OK)
        return error_wrap(err, "%s", link->url);
    return STATUS_OK;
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
