/* The scheduling policy decides which scene the device works on next, and for how long. It is only arithmetic
 * on times in seconds, with no clock, lock or thread of its own. */
#pragma once

#include <stdbool.h>

/* An entry holds what the policy knows of one scene. */
typedef struct policy_entry {
    bool is_urgent;   /* The scene's latest version has no preview yet. */
    float share;      /* This is the largest fraction of the device's time that the scene may take. */
    double last_turn; /* This is when its latest turn began. */
    /* It takes no step before this time, to keep within its share or after a failure. */
    double rests_until;
    double preview_seconds; /* This much time has gone into the unfinished preview. */
    double edited_at;
} policy_entry;

/* In a zeroed policy, nobody is editing. */
typedef struct scheduling_policy {
    /* This entry was edited last. The pointer is only compared, never followed. */
    const policy_entry *editor;
    double holds_until;
    double edited_at;
} scheduling_policy;

void policy_note_edit(scheduling_policy *policy, policy_entry *own, double now);
void policy_entry_set_share(policy_entry *own, float share);
void policy_entry_note_step(policy_entry *own, double start, double end);
/* Notes a finished preview. `watched` says that a client is waiting for it. */
void policy_note_preview(scheduling_policy *policy, policy_entry *own, bool watched, double now);

bool policy_entry_was_edited_lately(const policy_entry *own, double now);
/* Yields the earliest time at which the scene may take its next step. */
double policy_ready_time(const scheduling_policy *policy, const policy_entry *own);
/* Of the entries that are ready, the one of highest priority goes first. Priority grows with waiting, so no
 * scene starves. */
double policy_entry_priority(const policy_entry *own, double now);
double policy_step_seconds(const scheduling_policy *policy, const policy_entry *own, double now);
