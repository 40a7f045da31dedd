#include "daemon/scheduling/policy.h"

#include "base/maths.h"

#define STEP_SECONDS 0.010
/* While somebody is editing, other work takes shorter steps: the next edit must wait for the one in hand. */
#define EDITING_STEP_SECONDS 0.003
#define EDITING_SECONDS 1.0
/* After a preview, refinement stands back, so that its delivery and the next edit get the processors. */
#define PREVIEW_HOLD_SECONDS 0.015
/* A drag would renew that for ever. */
#define LONGEST_HELD_SECONDS 0.25
/* A longer step was spent on the host, laying out meshes, and is not charged in full to `device_share`. */
#define LONGEST_CHARGED_SECONDS 0.25
/* A preview that takes longer is no answer to an edit but a bake, and must not keep editors waiting. */
#define QUICK_PREVIEW_SECONDS 0.25
#define RECENT_EDIT_SECONDS 10.0

/* Roughly the shares of the device that they get against each other. */
enum {
    WEIGHT_QUICK_PREVIEW = 64,
    WEIGHT_AWAITED = 4, /* a long preview, or the refinement of a recent edit */
    WEIGHT_BATCH = 1,
};

void policy_note_edit(scheduling_policy *policy, policy_entry *own, double now)
{
    own->edited_at = now;
    policy->editor = own;
    policy->editing_until = now + EDITING_SECONDS;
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
    return now < policy->editing_until && !answers_the_edit ? EDITING_STEP_SECONDS : STEP_SECONDS;
}
