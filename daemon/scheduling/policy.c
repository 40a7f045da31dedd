#include "daemon/scheduling/policy.h"

#include "base/maths.h"

#define STEP_SECONDS 0.010
/* While somebody is editing, other work takes shorter steps: the next edit must wait for the one in hand.
 * That edit is likeliest just after the last, so the steps grow to this fraction of the time since then. */
#define EDITING_STEP_SECONDS 0.003
#define PAUSE_FRACTION 0.2
/* Refinement pauses for this long after a preview, so that the preview's delivery and the next edit get the
 * processors. */
#define PREVIEW_HOLD_SECONDS 0.015
/* A drag would renew that pause for ever, so a scene still gets a step this often. */
#define LONGEST_HELD_SECONDS 0.25
/* A step is charged to `device_share` only up to this length, since a longer one was spent on the host,
 * laying out meshes. */
#define LONGEST_CHARGED_SECONDS 0.25
/* A preview loses its high priority after this long, so that a large scene's first bake does not keep editors
 * waiting. */
#define QUICK_PREVIEW_SECONDS 0.25
#define RECENT_EDIT_SECONDS 10.0

/* These weights are roughly the ratios in which the kinds of work share the device. */
enum {
    WEIGHT_QUICK_PREVIEW = 64,
    WEIGHT_AWAITED = 4, /* This is for a long preview, or the refinement of a recent edit. */
    WEIGHT_BATCH = 1,
};

void policy_note_edit(scheduling_policy *policy, policy_entry *own, double now)
{
    own->edited_at = now;
    policy->editor = own;
    policy->edited_at = now;
}

void policy_entry_set_share(policy_entry *own, float share)
{
    if (share != own->share)
        own->rests_until = 0;
    own->share = share;
}

void policy_entry_note_step(policy_entry *own, double start, double end)
{
    own->rests_until = end + MIN(end - start, LONGEST_CHARGED_SECONDS) * (1 / (double)own->share - 1);
    own->preview_seconds = own->is_urgent ? own->preview_seconds + (end - start) : 0;
}

void policy_note_preview(scheduling_policy *policy, policy_entry *own, bool watched, double now)
{
    own->preview_seconds = 0;
    if (watched)
        policy->holds_until = now + PREVIEW_HOLD_SECONDS;
}

bool policy_entry_was_edited_lately(const policy_entry *own, double now)
{
    return own->edited_at > 0 && now < own->edited_at + RECENT_EDIT_SECONDS;
}

double policy_ready_time(const scheduling_policy *policy, const policy_entry *own)
{
    double held_until = own->is_urgent ? 0 : MIN(policy->holds_until, own->last_turn + LONGEST_HELD_SECONDS);
    return MAX(own->rests_until, held_until);
}

double policy_entry_priority(const policy_entry *own, double now)
{
    bool is_quick = own->is_urgent && own->preview_seconds < QUICK_PREVIEW_SECONDS;
    bool is_awaited = own->is_urgent || policy_entry_was_edited_lately(own, now);
    int weight = is_quick ? WEIGHT_QUICK_PREVIEW : is_awaited ? WEIGHT_AWAITED : WEIGHT_BATCH;
    return (now - own->last_turn + STEP_SECONDS) * weight;
}

double policy_step_seconds(const scheduling_policy *policy, const policy_entry *own, double now)
{
    bool answers_the_edit = own == policy->editor && own->is_urgent;
    return answers_the_edit
               ? STEP_SECONDS
               : CLAMP(PAUSE_FRACTION * (now - policy->edited_at), EDITING_STEP_SECONDS, STEP_SECONDS);
}
