/* The editor's web site, on loopback: the files of its page, and a WebSocket that admits only that page. */
#pragma once

#include "base/error.h"

#include <nng/nng.h>

/* Open at once; one more is refused. */
#define SITE_MOST_PAGES 16

typedef struct site site;

/* Port 0 takes any that is free. */
status site_open(uint16_t port, site **opened, error *err);
/* Accepts NULL. */
void site_close(site *web);

/* Where a browser goes, with the token. */
const char *site_url(const site *web);
/* The REP socket on which the pages' requests arrive. The site closes it, unless somebody did already. */
nng_socket site_socket(const site *web);
/* Asks the desktop to show the page, and does not wait. */
void site_show(const site *web);
