#include "bake/output/chunk.h"

#include "scene/fingerprint.h"

#include <string.h>

/* Samples do not depend on these settings. Each block is checked against its unwrap, which covers the
 * layout's. */
static bool leaves_samples_alone(scene_kind kind, const char *name)
{
    static const char *const SETTINGS[] = {"density", "page",  "unwrap",      "padding",     "max_pages",
                                           "quality", "shard", "shard_count", "layout_from", "device_share"};
    for (size_t i = 0; i < COUNT_OF(SETTINGS) && kind == SCENE_SETTINGS; i++)
        if (strcmp(name, SETTINGS[i]) == 0)
            return true;
    return kind == SCENE_SOURCE;
}

chunk_header chunk_header_make(chunk_identity *identity, const film *light, bool of_probes)
{
    const device_scene *resident = identity->scene;
    if (identity->edit != resident->constants.edit)
        identity->fingerprint = scene_fingerprint(resident->snapshot, leaves_samples_alone);
    identity->edit = resident->constants.edit;
    /* The near lamps decide which term holds a lamp's light. They are counted at the layout's blocks, which
     * the fingerprint leaves out, and a stored chunk may come from a release that counted them otherwise. */
    content_hash near_lamps =
        content_hash_of(&resident->lights.near_threshold, sizeof resident->lights.near_threshold);
    return (chunk_header){
        .magic = CHUNK_MAGIC,
        .format = CHUNK_FORMAT,
        .content = content_hash_join(identity->fingerprint, near_lamps),
        .style = content_hash_of_text(scene_styles(resident->snapshot)->items[film_style(light)]),
        .kind = of_probes                ? CHUNK_PROBES
                : film_has_extras(light) ? CHUNK_BLOCKS_WITH_EXTRAS
                                         : CHUNK_BLOCKS,
    };
}
