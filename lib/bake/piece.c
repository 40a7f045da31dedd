#include "bake/piece.h"

#include "bake/level.h"
#include "scene/fingerprint.h"

#include <string.h>

/* What the layout's settings come to is checked for each block, by its unwrap. */
static bool leaves_samples_alone(scene_kind kind, const char *name)
{
    static const char *const SETTINGS[] = {"density", "page",  "unwrap",      "padding",     "max_pages",
                                           "quality", "shard", "shard_count", "layout_from", "device_share"};
    for (size_t i = 0; i < COUNT_OF(SETTINGS) && kind == SCENE_SETTINGS; i++)
        if (strcmp(name, SETTINGS[i]) == 0)
            return true;
    return kind == SCENE_SOURCE;
}

piece_header piece_header_make(level *world, bool of_probes)
{
    if (!world->change.has_fingerprint)
        world->change.fingerprint = scene_fingerprint(world->scene, leaves_samples_alone);
    world->change.has_fingerprint = true;
    /* Which lamps count as direct light depends on the edits that led to the scene. */
    content_hash near_lamps = content_hash_of(&world->lights.threshold, sizeof world->lights.threshold);
    uint32_t style = world->layer->style;
    bool has_extras = world->frame.has_extras && style == LAYER_STATIC;
    return (piece_header){
        .magic = PIECE_MAGIC,
        .format = PIECE_FORMAT,
        .content = content_hash_join(world->change.fingerprint, near_lamps),
        .style = content_hash_of_text(scene_styles(world->scene)->items[style]),
        .kind = of_probes    ? PIECE_PROBES
                : has_extras ? PIECE_BLOCKS_WITH_EXTRAS
                             : PIECE_BLOCKS,
    };
}
