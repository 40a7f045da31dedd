/* Remembers which scenes were being baked when the daemon crashed, so that one which causes crashes is not
 * baked again at every start. The record is a small mapped file, so it outlives the process. */
#pragma once

#include "daemon/store/journal.h"

#include <stdatomic.h>

/* A scene is held back once the daemon has crashed this often while baking one version of it. */
#define CRASHES_TO_HOLD_BACK 2
#define CRASH_RECORD_THREADS 8

typedef struct crash_record crash_record;

/* Blames the last run's crash, if it had one, and starts to watch this run. A process may open only one. NULL
 * if the file cannot be made; the calls below accept that. */
crash_record *crash_record_open(const state_folder *folder, const scene_record_array *scenes);
void crash_record_close(crash_record *record);

/* One slot for each baking thread, which holds the identity of the scene that it is working on, or 0. */
_Atomic uint64_t *crash_record_slots(crash_record *record);
bool crash_record_holds_back(const crash_record *record, uint64_t identity);
/* Gives a scene that was held back another try. */
void crash_record_forgive(crash_record *record, uint64_t identity);
