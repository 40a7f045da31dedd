#include "bake/level.h"

void layers_mark_styles(const scene *snapshot, byte_array *is_used)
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

static layer *layer_create(level *world, uint32_t style)
{
    layer *made = NEW(layer, 1);
    made->style = style;
    made->buffers = workspace_add_bank(world->memory.space);
    made->drops_all = true;
    made->group_flags = JOB_DROP | JOB_GLOW | JOB_LAMPS;
    workspace_zero(world->memory.space, BUFFER_EXITANCES, NO_PATCH, LANES);
    workspace_zero(world->memory.space, BUFFER_SMOOTHED, NO_PATCH, LANES);
    world->instances.emitters_changed = true;
    return made;
}

static void layer_destroy(level *world, layer *gone)
{
    probes_free(world, &gone->probes);
    refine_queues_free(&gone->refine);
    cache_free(&gone->cache);
    sheets_free(&gone->sheets);
    id_queue_free(&gone->let_off);
    job_set_free(&gone->relit);
    job_set_free(&gone->reviewed);
    ARRAY_FREE(gone->lights);
    ARRAY_FREE(gone->dropped);
    workspace_drop_bank(world->memory.space, gone->buffers);
    free(gone);
}

void layers_update(level *world)
{
    byte_array is_used = {0};
    layers_mark_styles(world->scene, &is_used);
    layer_array next = {0};
    ARRAY_PUSH(next, world->layers.count ? world->layers.items[0] : layer_create(world, LAYER_STATIC));
    for (uint32_t style = LAYER_STATIC + 1; style < is_used.count; style++) {
        layer *found = is_used.items[style] ? layers_find(world, style) : NULL;
        if (is_used.items[style])
            ARRAY_PUSH(next, found ? found : layer_create(world, style));
    }
    EACH_LAYER (old, world) {
        if (old->style < is_used.count && is_used.items[old->style])
            continue;
        tiles_touch_style(world, old->style);
        grids_withdraw(world, old->style);
        layer_destroy(world, old);
    }
    free((void *)world->layers.items);
    world->layers = next;
    layer_select(world, next.items[0]);
    ARRAY_FREE(is_used);
}

void layers_free(level *world)
{
    EACH_LAYER (gone, world)
        layer_destroy(world, gone);
    free((void *)world->layers.items);
    world->layers = (layer_array){0};
}

layer *layers_find(const level *world, uint32_t style)
{
    EACH_LAYER (candidate, world)
        if (candidate->style == style)
            return candidate;
    return NULL;
}
