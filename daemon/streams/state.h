/* The two sides of a stream share this: stream.c fills it, and write.c tells clients of it. */
#pragma once

#include "daemon/streams/change_log.h"
#include "daemon/streams/stream.h"

#include <uv.h>

/* Each part carries the value that `news` had when the part last changed. */
struct stream {
    uv_mutex_t lock;
    uint64_t epoch, news;
    change_log log;
    bool has_dirty_entries;

    scene *baked; /* All of the stream is for this version. */
    layout *current;
    ARRAY(uint64_t) object_stamps;
    text_array warnings, styles;
    float white;
    ARRAY(int8_t) shadow_channels;
    uint64_t layout_stamp, grids_stamp, warnings_stamp, channels_stamp, styles_stamp;

    bake_progress progress;
    bake_progress settled; /* This describes the logged light, and outlasts steps that change none. */
    double progress_told;
    error failure;

    bool is_withheld;
    stream_outline saved;
    uint32_t awaited_chunks;
};
