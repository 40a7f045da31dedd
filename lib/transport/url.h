/* A daemon's URL: the usual one, and what one says about who can listen in. */
#pragma once

#include <stdbool.h>

typedef enum url_kind {
    URL_UNKNOWN,
    URL_IPC,
    URL_LOOPBACK, /* plain tcp to 127.0.0.1, [::1] or localhost */
    URL_PLAIN,    /* any other plain tcp, which needs the user's consent */
    URL_TLS,
} url_kind;

url_kind url_kind_of(const char *url);
/* The socket of the user's own daemon. The caller frees it. */
char *url_default(void);
