/* The life of a resident scene: how it comes, changes and goes. */
#pragma once

#include "daemon/service.h"

/* NULL if there is none of this name. */
resident *resident_find(const service *state, const char *name);
status resident_open(service *state, const char *name, resident **opened, error *err);
/* One that the store holds. Takes over the receipts. No limit applies, so that a lowered one loses nothing.
 */
void resident_recall(service *state, scene_record *record);

/* These two are the effects of changes; see changes.h. */
void resident_update(service *state, resident *subject, const scene *content, bool paused);
void resident_close(service *state, resident *subject);
