/* Writes the daemon's status: its device, limits, scenes, clients, memory and throughput. */
#pragma once

#include "daemon/requests/service.h"

void status_write_device(writer *out, const char *key, device_info info);
void status_write_limits(writer *out, const char *key, const quotas *most);

/* These two write members into the map that is open. */
void status_write_scene(writer *out, const open_scene *subject);
void status_write_profile(writer *out, const open_scene *subject);
void status_write_daemon(writer *out, const service *state, const server *front);
