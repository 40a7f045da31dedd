/* Tells a client what a stream holds beyond its cursor. */
#include "daemon/streams/state.h"

#include "protocol/edits.h"

#include <string.h>

static bool stream_gives_light(const stream *feed, const stream_query *query)
{
    return !feed->is_withheld && feed->settled.quality >= query->least_quality;
}

static bool stream_knows(const stream *feed, stream_cursor cursor)
{
    return cursor.epoch == feed->epoch && cursor.news <= feed->news && cursor.light <= feed->log.sequence;
}

bool stream_has_news(const stream *feed, const stream_query *query, uint64_t holdups)
{
    stream_cursor cursor = query->cursor;
    return !stream_knows(feed, cursor) || cursor.news != feed->news || cursor.holdups != holdups ||
           (cursor.light != feed->log.sequence && stream_gives_light(feed, query));
}

/* With its counts, even where they were left to their default. */
static void grid_write(const scene_grid *grid, writer *out)
{
    scene_grid *counted = scene_item_clone(grid);
    memcpy(counted->counts, grid->resolved_counts, sizeof counted->counts);
    edit_write_item(&(edit_writer){.out = out}, &counted->item);
    scene_item_release(counted);
}

static void stream_write_grids(const stream *feed, writer *out)
{
    write_array(out, "grids");
    for (uint32_t slot = 0; slot < scene_slot_count(feed->baked, SCENE_GRID); slot++) {
        const scene_grid *grid = scene_at(feed->baked, SCENE_GRID, slot);
        if (grid)
            grid_write(grid, out);
        else
            write_nil(out, NULL);
    }
    write_end(out);
}

static void stream_write_channels(const stream *feed, writer *out)
{
    write_array(out, "shadow_channels");
    for (uint32_t slot = 0; slot < feed->shadow_channels.count; slot++) {
        const scene_item *light = scene_at(feed->baked, SCENE_LIGHT, slot);
        if (!light || feed->shadow_channels.items[slot] < 0)
            continue;
        write_map(out, NULL);
        write_text(out, "light", light->id);
        write_signed(out, "channel", feed->shadow_channels.items[slot]);
        write_end(out);
    }
    write_end(out);
}

static void stream_write_progress(const stream *feed, writer *out)
{
    write_progress(out, "progress", &feed->progress);
    if (feed->failure.code != STATUS_OK)
        write_error(out, "failure", &feed->failure);
}

void stream_write_news(const stream *feed, const stream_query *query, uint64_t holdups, writer *out)
{
    bool known = stream_knows(feed, query->cursor);
    stream_cursor had = known ? query->cursor : (stream_cursor){0};
    stream_cursor next = {feed->epoch, feed->news, had.light, holdups};
    write_flag(out, "reset", !known);
    if (feed->layout_stamp > had.news)
        write_layout(out, "layout", feed->current, feed->object_stamps.items, had.news);
    if (feed->grids_stamp > had.news)
        stream_write_grids(feed, out);
    if (feed->styles_stamp > had.news)
        write_texts(out, "styles", &feed->styles);
    write_number(out, "white", feed->white);
    if (stream_gives_light(feed, query))
        next.light = change_log_write(&feed->log, had.light, query->budget, out);
    if (feed->warnings_stamp > had.news)
        write_texts(out, "warnings", &feed->warnings);
    if (feed->channels_stamp > had.news)
        stream_write_channels(feed, out);
    stream_write_progress(feed, out);
    if (next.light == feed->log.sequence && !feed->is_withheld)
        write_progress(out, "held", &feed->settled);
    write_flag(out, "paused", holdups & HOLDUP_PAUSED);
    write_flag(out, "compiling", holdups & HOLDUP_COMPILING);
    write_bytes(out, "cursor", &next, sizeof next);
}

void stream_write_status(const stream *feed, uint64_t version, writer *out)
{
    stream_outline light = feed->is_withheld
                               ? feed->saved
                               : (stream_outline){feed->settled.version, feed->settled.quality,
                                                  feed->current->pages.count, feed->current->density};
    write_text(out, "quality", quality_names[light.version == version ? light.quality : QUALITY_NONE]);
    write_unsigned(out, "pages", light.pages);
    write_number(out, "density", light.density);
    write_texts(out, "styles", &feed->styles);
    write_number(out, "white", feed->white);
    stream_write_progress(feed, out);
    write_texts(out, "warnings", &feed->warnings);
}
