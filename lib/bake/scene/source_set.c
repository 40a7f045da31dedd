#include "bake/scene/source_set.h"

#include "scene/result.h"

#include <string.h>

void source_set_mark_styles(const scene *snapshot, byte_array *is_used)
{
    ARRAY_RESIZE(*is_used, scene_styles(snapshot)->count);
    is_used->items[LAYER_STATIC] = true;
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_LIGHT); slot++) {
        const scene_light *light = scene_at(snapshot, SCENE_LIGHT, slot);
        if (light && light->mode != LIGHT_OFF)
            is_used->items[scene_style_number(snapshot, light->style)] = true;
    }
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_MATERIAL); slot++) {
        const scene_material *material = scene_at(snapshot, SCENE_MATERIAL, slot);
        if (material && vec3_largest(material->emission) > 0)
            is_used->items[scene_style_number(snapshot, material->style)] = true;
    }
}

source_set source_set_make(workspace *layer, uint32_t style)
{
    return (source_set){.space = layer, .constants = {.style = style}, .is_new = true};
}

void source_set_free(source_set *sources)
{
    ARRAY_FREE(sources->lights);
    ARRAY_FREE(sources->emitters);
    ARRAY_FREE(sources->edited_emitters);
}

void source_set_send(source_set *sources)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
    if (!sources->is_sent || memcmp(&sources->constants, &sources->sent, sizeof sources->sent) != 0)
        workspace_write(sources->space, BUFFER_SOURCES, 0, 1, &sources->constants);
    sources->sent = sources->constants;
    sources->is_sent = true;
}

bool source_set_has_changed(const source_set *sources)
{
    return sources->is_new || sources->emission_changed || sources->lamps_changed ||
           sources->constants.edited_light_count;
}

void source_set_end_edit(source_set *sources)
{
    sources->is_new = sources->emission_changed = sources->environment_changed = sources->lamps_changed =
        false;
    sources->constants.edited_light_count = 0;
    sources->edited_emitters.count = 0;
}
