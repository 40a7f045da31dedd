/* Which scene the device works on next, and for how long. Arithmetic on times, in seconds: it has no clock,
 * lock or thread of its own. */
#pragma once

#include <stdbool.h>

/* One scene's claim on the device. */
typedef struct claim {
    bool is_urgent;         /* its latest version lacks a preview */
    float share;            /* the most of the device's time that it may take */
    double last_turn;       /* when that began */
    double rests_until;     /* to keep within its share, or after a failure */
    double preview_seconds; /* spent on the preview in hand */
    double edited_at;
} claim;

/* Zeroed, nobody is editing. */
typedef struct rota {
    const claim *editor; /* that was edited last; only ever compared */
    double holds_until;
    double editing_until;
} rota;

void rota_note_edit(rota *turns, claim *own, double now);
void claim_set_share(claim *own, float share);
void claim_note_step(claim *own, double start, double end);
/* `watched` says that a client is waiting for it. */
void rota_note_preview(rota *turns, claim *own, bool watched, double now);

bool claim_was_edited_lately(const claim *own, double now);
/* The earliest time for its next step. */
double rota_ready_time(const rota *turns, const claim *own);
/* Of the claims that are ready, the highest goes first. It grows with waiting, so none starves. */
double claim_priority(const claim *own, double now);
double rota_step_seconds(const rota *turns, const claim *own, double now);
