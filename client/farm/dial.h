/* Connects as liblumel does, with better advice when a certificate is at fault. */
#pragma once

#include "client/lib/connection.h"

status dial_daemon(const connection_def *def, connection **opened, error *err);
/* For one node of several. Its calls fail as soon as it is gone, and never wait for it to come back. */
status dial_node(const connection_def *def, connection **opened, error *err);
