/* Mutual TLS: each end shows a certificate, and admits only one that its own authority has signed. */
#pragma once

#include "base/error.h"

#include <nng/nng.h>

/* The files of a folder of credentials. */
#define TLS_AUTHORITY_NAME "ca.pem"
#define TLS_IDENTITY_NAME "identity.pem" /* a certificate, then its private key */

/* For an endpoint that has been created and not started. */
status tls_secure_listener(nng_stream_listener *endpoint, const char *folder, error *err);
/* The node's certificate must name the host of `url`. */
status tls_secure_dialer(nng_stream_dialer *endpoint, const char *url, const char *folder, error *err);
