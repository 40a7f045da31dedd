#include "daemon/tenant.h"

#include "base/environment.h"

#include <malloc.h>
#include <string.h>

static void scene_assign(scene **place, const scene *snapshot)
{
    scene *before = *place;
    *place = scene_retain(snapshot);
    scene_release(before);
}

/* glibc would keep what was freed, in an arena for each thread, for as long as the daemon runs. */
static void memory_return_to_system(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void tenant_start(tenant *guest, device *compute)
{
    *guest = (tenant){.oven = baker_create(compute), .feed = stream_create()};
    /* For the test that shows that stale light would be noticed. */
    char *keep_stale = environment_variable("LUMEL_KEEP_STALE");
    if (keep_stale && strcmp(keep_stale, "1") == 0)
        baker_keep_stale(guest->oven);
    free(keep_stale);
}

void tenant_free(tenant *guest)
{
    baker_destroy(guest->oven);
    stream_destroy(guest->feed);
    scene_release(guest->latest);
    scene_release(guest->sampled);
    memory_return_to_system();
}

void tenant_set_scene(tenant *guest, const scene *snapshot)
{
    scene_assign(&guest->latest, snapshot);
    guest->failures = 0;
    guest->owes_light = guest->is_away;
    if (!guest->is_away && !guest->is_returning)
        baker_set_scene(guest->oven, snapshot);
}

bool tenant_has_work(const tenant *guest)
{
    return guest->is_away ? guest->owes_light : baker_has_work(guest->oven);
}

bool tenant_is_urgent(const tenant *guest)
{
    return guest->is_away ? guest->owes_light : guest->is_returning || baker_is_urgent(guest->oven);
}

/* The version that was sampled is baked first, so that a later edit costs only what it changed. */
static void tenant_come_back(tenant *guest)
{
    guest->is_away = guest->owes_light = false;
    guest->is_returning = guest->sampled && baker_offered_bytes(guest->oven) > 0;
    stream_doubt_light(guest->feed);
    baker_set_scene(guest->oven, guest->is_returning ? guest->sampled : guest->latest);
}

static void tenant_settle_in(tenant *guest)
{
    guest->is_returning = false;
    if (guest->latest != guest->sampled)
        baker_set_scene(guest->oven, guest->latest);
}

static step_outcome tenant_note_failure(tenant *guest)
{
    if (baker_memory(guest->oven) == 0) {
        baker_leave_device(guest->oven);
        guest->is_away = true;
        guest->is_returning = false;
        guest->failures++;
        return STEP_INTERRUPTED;
    }
    if (!guest->is_returning)
        return STEP_REFUSED;
    /* The edit may be the very one that makes the scene fit. */
    bool has_other_version = guest->latest != guest->sampled;
    tenant_settle_in(guest);
    return has_other_version ? STEP_QUIET : STEP_REFUSED;
}

step_outcome tenant_step(tenant *guest, double seconds, bake_progress *progress, error *err)
{
    if (guest->is_away)
        tenant_come_back(guest);
    bake_update update = {0};
    status result = baker_step(guest->oven, seconds, &update, err);
    *progress = update.progress;
    if (result != STATUS_OK)
        return tenant_note_failure(guest);
    /* The baker starts afresh after a shard. */
    if (guest->sampled && guest->sampled != update.scene && scene_settings_of(guest->sampled)->shard_count)
        stream_doubt_light(guest->feed);
    bool has_news = stream_publish(guest->feed, &update);
    scene_assign(&guest->sampled, update.scene);
    if (guest->is_returning && (!baker_offered_bytes(guest->oven) || !baker_has_work(guest->oven)))
        tenant_settle_in(guest);
    return has_news ? STEP_PUBLISHED : STEP_QUIET;
}

void tenant_retry(tenant *guest)
{
    guest->owes_light = true;
}

void tenant_give_up(tenant *guest, uint64_t version, const error *failure)
{
    stream_fail(guest->feed, guest->is_away ? scene_version(guest->latest) : version, failure);
}

bool tenant_leave(tenant *guest, uint64_t allowance)
{
    guest->owes_light = tenant_has_work(guest);
    guest->is_away = true;
    guest->is_returning = false;
    bool keeps_samples = baker_park_samples(guest->oven, allowance);
    baker_leave_device(guest->oven);
    memory_return_to_system();
    return keeps_samples;
}

void tenant_offer_samples(tenant *guest, blob *piece)
{
    baker_offer_samples(guest->oven, piece);
    guest->owes_light = guest->is_away;
    if (guest->is_away)
        scene_assign(&guest->sampled, guest->latest);
}
