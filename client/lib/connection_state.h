/* What the parts of a connection share. */
#pragma once

#include "client/lib/connection.h"
#include "transport/requester.h"

struct connection {
    requester *sender;
    char *url, *tls;
    bool compress;
    size_t message_limit;
    atomic_uint readers;
    bool is_greeted; /* The first request has had its reply. */
    daemon_life life;
};

/* Refuses a URL that is malformed, or that needs a consent which was not given. */
status connection_admit(const connection *link, bool insecure, error *err);
/* Makes the requester, which dials at the first request. */
status connection_prepare(connection *link, error *err);
/* STATUS_UNREACHABLE, for nng's `cause`. */
status connection_lost(const connection *link, int cause, error *err);
