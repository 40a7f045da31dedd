/* Holds back the first Ctrl-C, or like signal, so that a command leaves nothing half done. A second one acts
 * at once. */
#pragma once

#include "client/lib/connection.h"

typedef struct interruption interruption;

/* Unless `link` is NULL, a signal closes the resident scene of that name, which ends any wait for it. */
interruption *interruption_hold(connection *link, const char *name);
bool interruption_has_come(const interruption *guard);
/* Yields the signal that was held back, or 0. */
int interruption_release(interruption *guard);
