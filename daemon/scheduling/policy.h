/* Which scene the device works on next, and for how long. Arithmetic on times, in seconds: it has no clock,
 * lock or thread of its own. */
#pragma once

#include <stdbool.h>

/* What the scheduling policy knows of one scene. */
typedef struct policy_entry {
    bool is_urgent;         /* its latest version lacks a preview */
    float share;            /* the most of the device's time that it may take */
    double last_turn;       /* when that began */
    double rests_until;     /* to keep within its share, or after a failure */
    double preview_seconds; /* spent on the preview in hand */
    double edited_at;
} policy_entry;

/* Zeroed, nobody is editing. */
typedef struct scheduling_policy {
    const policy_entry *editor; /* that was edited last; only ever compared */
    double holds_until;
    double editing_until;
} scheduling_policy;

void policy_note_edit(scheduling_policy *policy, policy_entry *own, double now);
void policy_entry_set_share(policy_entry *own, float share);
void policy_entry_note_step(policy_entry *own, double start, double end);
/* `watched` says that a client is waiting for it. */
void policy_note_preview(scheduling_policy *policy, policy_entry *own, bool watched, double now);

bool policy_entry_was_edited_lately(const policy_entry *own, double now);
/* The earliest time for its next step. */
double policy_ready_time(const scheduling_policy *policy, const policy_entry *own);
/* Of the entries that are ready, the highest goes first. It grows with waiting, so none starves. */
double policy_entry_priority(const policy_entry *own, double now);
double policy_step_seconds(const scheduling_policy *policy, const policy_entry *own, double now);
