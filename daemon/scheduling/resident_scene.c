#include "daemon/scheduling/resident_scene.h"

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

void resident_scene_start(resident_scene *resident, device *compute)
{
    *resident = (resident_scene){.baker = baker_create(compute), .feed = stream_create()};
    /* A test sets this to show that stale light would be noticed. */
    char *keep_stale = environment_variable("LUMEL_KEEP_STALE");
    if (keep_stale && strcmp(keep_stale, "1") == 0)
        baker_keep_stale(resident->baker);
    free(keep_stale);
}

void resident_scene_free(resident_scene *resident)
{
    baker_destroy(resident->baker);
    stream_destroy(resident->feed);
    scene_release(resident->latest);
    scene_release(resident->sampled);
    memory_return_to_system();
}

void resident_scene_set_scene(resident_scene *resident, const scene *snapshot)
{
    scene_assign(&resident->latest, snapshot);
    resident->failures = 0;
    resident->admission = ADMISSION_PENDING;
    resident->owes_light = resident->is_away;
    if (!resident->is_away && !resident->is_returning)
        baker_set_scene(resident->baker, snapshot);
}

bool resident_scene_has_work(const resident_scene *resident)
{
    if (resident->admission == ADMISSION_REFUSED)
        return false;
    return resident->is_away ? resident->owes_light : baker_has_work(resident->baker);
}

bool resident_scene_is_urgent(const resident_scene *resident)
{
    if (resident->admission == ADMISSION_REFUSED)
        return false;
    return resident->is_away ? resident->owes_light
                             : resident->is_returning || baker_is_urgent(resident->baker);
}

/* The version that was sampled is baked first, so that a later edit costs only what it changed. */
static void resident_scene_come_back(resident_scene *resident)
{
    resident->is_away = resident->owes_light = false;
    resident->is_returning = resident->sampled && baker_import_bytes(resident->baker) > 0;
    stream_mark_dirty(resident->feed);
    baker_set_scene(resident->baker, resident->is_returning ? resident->sampled : resident->latest);
}

static void resident_scene_settle_in(resident_scene *resident)
{
    resident->is_returning = false;
    if (resident->latest != resident->sampled)
        baker_set_scene(resident->baker, resident->latest);
}

static step_outcome resident_scene_note_failure(resident_scene *resident)
{
    if (baker_memory(resident->baker) == 0) {
        baker_leave_device(resident->baker);
        resident->is_away = true;
        resident->is_returning = false;
        resident->failures++;
        return STEP_INTERRUPTED;
    }
    if (!resident->is_returning)
        return STEP_REFUSED;
    /* The old version does not fit, but a waiting edit may be the one that makes the scene fit. */
    bool has_other_version = resident->latest != resident->sampled;
    resident_scene_settle_in(resident);
    return has_other_version ? STEP_QUIET : STEP_REFUSED;
}

step_outcome resident_scene_step(resident_scene *resident, double seconds, bake_progress *progress,
                                 error *err)
{
    if (resident->is_away)
        resident_scene_come_back(resident);
    bake_update update = {0};
    status result = baker_step(resident->baker, seconds, &update, err);
    *progress = update.progress;
    if (result != STATUS_OK)
        return resident_scene_note_failure(resident);
    /* After baking a shard, the baker forgets what it has published. */
    if (resident->sampled && resident->sampled != update.scene &&
        scene_settings_of(resident->sampled)->shard_count)
        stream_mark_dirty(resident->feed);
    bool has_news = stream_publish(resident->feed, &update);
    scene_assign(&resident->sampled, update.scene);
    if (resident->is_returning && (!baker_import_bytes(resident->baker) || !baker_has_work(resident->baker)))
        resident_scene_settle_in(resident);
    return has_news ? STEP_PUBLISHED : STEP_QUIET;
}

void resident_scene_retry(resident_scene *resident)
{
    resident->owes_light = true;
}

void resident_scene_give_up(resident_scene *resident, uint64_t version, const error *failure)
{
    stream_fail(resident->feed, resident->is_away ? scene_version(resident->latest) : version, failure);
}

bool resident_scene_leave(resident_scene *resident, uint64_t allowance)
{
    resident->owes_light = resident_scene_has_work(resident);
    resident->is_away = true;
    resident->is_returning = false;
    bool keeps_samples = baker_park_samples(resident->baker, allowance);
    baker_leave_device(resident->baker);
    memory_return_to_system();
    return keeps_samples;
}

void resident_scene_import_samples(resident_scene *resident, blob *chunk)
{
    baker_import_samples(resident->baker, chunk);
    resident->owes_light = resident->is_away;
    if (resident->is_away)
        scene_assign(&resident->sampled, resident->latest);
}
