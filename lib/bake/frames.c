#include "bake/frames.h"

#include "bake/level.h"

void layer_select(level *world, layer *chosen)
{
    world->layer = chosen;
    workspace_use_bank(world->memory.space, chosen->buffers);
}

/* The noise of a dim style need be no smaller than half the light that a tile may discard anyway. */
void layer_send_frame(level *world)
{
    const layer *own = world->layer;
    frame_record frame = world->frame;
    frame.style = own->style;
    frame.sun_count = own->sun_count, frame.light_count = own->light_count;
    frame.suspect_count = own->suspect_count, frame.audited_count = own->audited_count;
    frame.has_far_lamps = own->has_far_lamps, frame.has_emitters = own->has_emitters;
    if (own->style != LAYER_STATIC) {
        frame.sky = (sky_record){0}, frame.has_extras = false;
        frame.darkness = MAX(frame.darkness, level_allowance(world) / DEFAULT_NOISE / 2);
    }
    workspace_write(world->memory.space, BUFFER_FRAME, 0, 1, &frame);
}

void level_send_frames(level *world)
{
    EACH_LAYER (own, world) {
        layer_select(world, own);
        layer_send_frame(world);
    }
}
