/* Shows a wait on stderr: as a bar on a terminal, and otherwise as plain lines. A short wait shows nothing.
 */
#pragma once

#include "client/lib/mirror.h"

typedef struct progress_display {
    uint64_t version; /* that is waited for; 0: the latest */
    bool is_terminal, is_drawn, is_paused, has_told_of_compiling;
    double next_time;
    /* What is being worked on, and how far along it was when first seen. */
    const char *stage;
    double stage_start;
    float stage_fraction;
} progress_display;

progress_display progress_begin(uint64_t version);
/* A follower_observer, whose context is the display. */
void progress_show(const mirror *light, void *context);
/* For any other wait. `stage` is a constant, and `detail` follows the percentage. */
void progress_advance(progress_display *display, const char *stage, float fraction, const char *detail);
void progress_end(progress_display *display);
