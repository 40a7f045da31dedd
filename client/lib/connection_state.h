/* What the parts of a connection share. */
#pragma once

#include "client/lib/connection.h"

struct connection {
    nng_socket socket;
    char *url, *tls;
    bool compress;
    size_t message_limit;
    atomic_uint readers;
    atomic_int pipes;
    daemon_life life;
};

/* Refuses a URL that is malformed, or that needs a consent which was not given. */
status connection_admit(const connection *link, bool insecure, error *err);
/* Reaches the daemon, within a deadline. It does not say hello. */
status connection_dial(connection *link, nng_dialer *dialer, error *err);
/* STATUS_UNREACHABLE, for nng's `cause`. */
status connection_lost(const connection *link, int cause, error *err);
