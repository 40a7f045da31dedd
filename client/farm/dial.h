/* Connects as liblumel does, with better advice when a certificate is at fault. */
#pragma once

#include "client/lib/connection.h"

status dial_daemon(const connection_def *def, connection **opened, error *err);
