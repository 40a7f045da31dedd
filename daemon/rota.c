#include "daemon/rota.h"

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

void rota_note_edit(rota *turns, claim *own, double now)
{
    own->edited_at = now;
    turns->editor = own;
    turns->editing_until = now + EDITING_SECONDS;
}

void claim_set_share(claim *own, float share)
{
    if (share != own->share)
        own->rests_until = 0;
    own->share = share;
}

void claim_note_step(claim *own, double start, double end)
{
    own->rests_until = end + MIN(end - start, LONGEST_CHARGED_SECONDS) * (1 / (double)own->share - 1);
    own->preview_seconds = own->is_urgent ? own->preview_seconds + (end - start) : 0;
}

void rota_note_preview(rota *turns, claim *own, bool watched, double now)
{
    own->preview_seconds = 0;
    if (watched)
        turns->holds_until = now + PREVIEW_HOLD_SECONDS;
}

bool claim_was_edited_lately(const claim *own, double now)
{
    return own->edited_at > 0 && now < own->edited_at + RECENT_EDIT_SECONDS;
}

double rota_ready_time(const rota *turns, const claim *own)
{
    double held_until = own->is_urgent ? 0 : MIN(turns->holds_until, own->last_turn + LONGEST_HELD_SECONDS);
    return MAX(own->rests_until, held_until);
}

double claim_priority(const claim *own, double now)
{
    bool is_quick = own->is_urgent && own->preview_seconds < QUICK_PREVIEW_SECONDS;
    bool is_awaited = own->is_urgent || claim_was_edited_lately(own, now);
    int weight = is_quick ? WEIGHT_QUICK_PREVIEW : is_awaited ? WEIGHT_AWAITED : WEIGHT_BATCH;
    return (now - own->last_turn + STEP_SECONDS) * weight;
}

double rota_step_seconds(const rota *turns, const claim *own, double now)
{
    bool answers_the_edit = own == turns->editor && own->is_urgent;
    return now < turns->editing_until && !answers_the_edit ? EDITING_STEP_SECONDS : STEP_SECONDS;
}
