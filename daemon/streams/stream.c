/* Takes in what the baker publishes, and stamps each part that has changed. */
#include "daemon/streams/state.h"

#include "base/clock.h"

#include <string.h>

/* Progress that only moves a bar wakes clients no more often than this. */
#define PROGRESS_INTERVAL_SECONDS 0.1

/* Copies the texts, and yields false if they were the same already. */
static bool texts_assign(text_array *texts, const text_array *given)
{
    if (text_array_equal(given, texts))
        return false;
    text_array_free(texts);
    *texts = text_array_copy(given);
    return true;
}

stream *stream_create(void)
{
    stream *feed = NEW(stream, 1);
    if (uv_mutex_init(&feed->lock) || uv_random(NULL, NULL, &feed->epoch, sizeof feed->epoch, 0, NULL))
        memory_exhausted();
    feed->baked = scene_create();
    feed->current = layout_create();
    feed->styles = text_array_copy(scene_styles(feed->baked));
    feed->news = feed->layout_stamp = feed->grids_stamp = 1;
    feed->warnings_stamp = feed->channels_stamp = feed->styles_stamp = 1;
    /* Version 0 is empty, so it needs no bake. */
    feed->progress = feed->settled = (bake_progress){.quality = QUALITY_FINAL, .fraction = 1};
    return feed;
}

void stream_destroy(stream *feed)
{
    change_log_free(&feed->log);
    scene_release(feed->baked);
    layout_release(feed->current);
    ARRAY_FREE(feed->object_stamps);
    text_array_free(&feed->warnings);
    text_array_free(&feed->styles);
    ARRAY_FREE(feed->shadow_channels);
    uv_mutex_destroy(&feed->lock);
    free(feed);
}

void stream_lock(stream *feed)
{
    uv_mutex_lock(&feed->lock);
}

void stream_unlock(stream *feed)
{
    uv_mutex_unlock(&feed->lock);
}

static void stream_take_layout(stream *feed, const layout *next)
{
    feed->layout_stamp = ++feed->news;
    ARRAY_RESIZE(feed->object_stamps, next->objects.count);
    for (size_t slot = 0; slot < next->objects.count; slot++)
        if (slot >= feed->current->objects.count ||
            feed->current->objects.items[slot] != next->objects.items[slot])
            feed->object_stamps.items[slot] = feed->news;
    layout_release(feed->current);
    feed->current = layout_retain(next);
}

static void stream_take_grids(stream *feed, const scene *next)
{
    feed->grids_stamp = ++feed->news;
    for (uint32_t slot = 0; slot < scene_slot_count(feed->baked, SCENE_GRID); slot++) {
        const scene_grid *old = scene_at(feed->baked, SCENE_GRID, slot);
        const scene_grid *grid = scene_at(next, SCENE_GRID, slot);
        if (old && (!grid || grid_probe_count(grid) != grid_probe_count(old) ||
                    strcmp(grid->item.id, old->item.id) != 0))
            change_log_clear_grid(&feed->log, slot, scene_version(next));
    }
}

static bool layout_is_cropped(const layout *next, const layout *before)
{
    bool cropped = next->pages.count < before->pages.count;
    for (size_t page = 0; !cropped && page < before->pages.count; page++)
        cropped = next->pages.items[page].size.width < before->pages.items[page].size.width ||
                  next->pages.items[page].size.height < before->pages.items[page].size.height;
    return cropped;
}

static void stream_take_scene(stream *feed, const scene *next, const layout *next_layout)
{
    uint32_t outputs = scene_settings_of(next)->outputs;
    if (layout_is_cropped(next_layout, feed->current) || outputs != scene_settings_of(feed->baked)->outputs)
        change_log_trim_tiles(&feed->log, next_layout, outputs, scene_version(next));
    if (next_layout != feed->current)
        stream_take_layout(feed, next_layout);
    if (!scene_shares(next, feed->baked, SCENE_GRID))
        stream_take_grids(feed, next);
    if (feed->shadow_channels.count && !scene_shares(next, feed->baked, SCENE_LIGHT))
        feed->channels_stamp = ++feed->news;
    scene *previous = feed->baked;
    feed->baked = scene_retain(next);
    scene_release(previous);
}

static void stream_take_styles(stream *feed, const text_array *styles, float white)
{
    if (texts_assign(&feed->styles, styles))
        feed->styles_stamp = ++feed->news;
    feed->news += white != feed->white;
    feed->white = white;
}

static void stream_take_channels(stream *feed, const int8_t *channels, size_t count)
{
    if (count == feed->shadow_channels.count &&
        (!count || !memcmp(channels, feed->shadow_channels.items, count)))
        return;
    feed->shadow_channels.count = 0;
    for (size_t slot = 0; slot < count; slot++)
        ARRAY_PUSH(feed->shadow_channels, channels[slot]);
    feed->channels_stamp = ++feed->news;
}

static void stream_take_progress(stream *feed, bake_progress progress, bool light_changed)
{
    bake_progress before = feed->settled;
    if (light_changed || progress.quality != QUALITY_NONE)
        feed->settled = progress;
    bool is_milestone = feed->settled.version != before.version || feed->settled.quality != before.quality ||
                        feed->failure.code != STATUS_OK;
    double now = clock_seconds();
    if (is_milestone || now - feed->progress_told >= PROGRESS_INTERVAL_SECONDS) {
        feed->news++;
        feed->progress_told = now;
    }
    feed->progress = progress;
    feed->failure.code = STATUS_OK;
}

static void stream_consider_release(stream *feed, const bake_update *update)
{
    const bake_progress *progress = &update->progress;
    if (feed->is_withheld && update->ends_pass &&
        (progress->pieces_taken + progress->pieces_ignored >= feed->awaited_chunks ||
         progress->quality >= scene_settings_of(feed->baked)->quality)) {
        feed->is_withheld = false;
        feed->news++;
    }
}

bool stream_publish(stream *feed, const bake_update *update)
{
    stream_lock(feed);
    uint64_t news = feed->news;
    uint64_t light = feed->log.sequence;
    uint64_t version = update->progress.version;
    if (update->scene && update->layout)
        stream_take_scene(feed, update->scene, update->layout);
    for (size_t i = 0; i < update->tile_count; i++)
        change_log_put_tile(&feed->log, &update->tiles[i], version);
    for (size_t i = 0; i < update->probe_run_count; i++) {
        const bake_probe_run *run = &update->probe_runs[i];
        change_log_put_probes(&feed->log, scene_slot_of(feed->baked, SCENE_GRID, run->grid->item.id), run,
                              version);
    }
    if (feed->has_dirty_entries && update->progress.quality != QUALITY_NONE) {
        change_log_clear_dirty(&feed->log, version);
        feed->has_dirty_entries = false;
    }
    bool light_changed = feed->log.sequence != light || MAX(feed->layout_stamp, feed->grids_stamp) > news;
    if (update->warnings && texts_assign(&feed->warnings, update->warnings))
        feed->warnings_stamp = ++feed->news;
    if (update->styles)
        stream_take_styles(feed, update->styles, update->white);
    stream_take_channels(feed, update->shadow_channels, update->shadow_channel_count);
    stream_take_progress(feed, update->progress, light_changed);
    stream_consider_release(feed, update);
    bool changed = light_changed || feed->news != news;
    stream_unlock(feed);
    return changed;
}

void stream_mark_dirty(stream *feed)
{
    stream_lock(feed);
    change_log_mark_dirty(&feed->log);
    feed->has_dirty_entries = true;
    stream_unlock(feed);
}

void stream_fail(stream *feed, uint64_t version, const error *failure)
{
    stream_lock(feed);
    feed->progress = (bake_progress){.version = version,
                                     .total_rays = feed->progress.total_rays,
                                     .largest_launch = feed->progress.largest_launch};
    feed->failure = *failure;
    feed->is_withheld = false;
    feed->news++;
    stream_unlock(feed);
}

void stream_clear_failure(stream *feed)
{
    stream_lock(feed);
    feed->failure.code = STATUS_OK;
    feed->news++;
    stream_unlock(feed);
}

void stream_withhold(stream *feed, const scene *latest, stream_outline saved)
{
    stream_lock(feed);
    feed->is_withheld = true;
    feed->saved = saved;
    feed->progress = feed->settled = (bake_progress){0};
    texts_assign(&feed->styles, scene_styles(latest));
    stream_unlock(feed);
}

void stream_await_chunks(stream *feed, uint32_t count)
{
    stream_lock(feed);
    feed->awaited_chunks = count;
    stream_unlock(feed);
}

stream_view stream_look(stream *feed)
{
    stream_lock(feed);
    stream_view view = {scene_retain(feed->baked), layout_retain(feed->current), feed->progress,
                        feed->failure.code != STATUS_OK, feed->is_withheld};
    stream_unlock(feed);
    return view;
}

void stream_view_release(stream_view *view)
{
    scene_release(view->baked);
    layout_release(view->current);
}
