#include "bake/warnings.h"

/* An object gets a warning if more than this fraction of its texels is buried. A wall between two rooms has a
 * good part of its faces inside others. */
#define MOSTLY_BURIED 0.75
/* A block with fewer open texels than this cannot measure its noise well enough for a warning. */
#define FEWEST_NOISY_TEXELS 8

static void shut_in_list(const pipeline *bake, text_array *warnings)
{
    for (uint32_t slot = 0; slot < bake->shut_in.lights.count; slot++) {
        uint32_t shell = bake->shut_in.lights.items[slot].shell;
        if (shell == NONE)
            continue;
        const scene_light *light = scene_at(bake->scene.snapshot, SCENE_LIGHT, slot);
        const char *object = device_scene_instance(&bake->scene, shell)->object->item.id;
        ARRAY_PUSH(
            *warnings,
            light->type == LIGHT_SUN
                ? text_format("light '%s' is shut out by object '%s', and lights nothing inside it; if "
                              "that is a sky dome, remove it or set casts to false on it",
                              light->item.id, object)
                : text_format("light '%s' is shut in by object '%s', and lights nothing; move the light "
                              "out, or set casts to false on that object, or check its winding",
                              light->item.id, object));
    }
}

static bool is_mostly_buried(const pipeline *bake, size_t slot)
{
    return bake->texels.buried_counts.items[slot] >
           MOSTLY_BURIED * bake->scene.instances.slots.items[slot].texel_count;
}

/* Whether an instance that has changed its count has a warning, or should have. */
static bool buried_may_differ(const warning_list *list, pipeline *bake)
{
    bool differs = false;
    while (id_queue_count(&bake->texels.recounted)) {
        uint32_t slot = id_queue_pop(&bake->texels.recounted);
        differs |= id_queue_has(&list->buried_slots, slot) || is_mostly_buried(bake, slot);
    }
    return differs;
}

static void buried_list(const pipeline *bake, warning_list *list)
{
    text_array_free(&list->buried);
    id_queue_clear(&list->buried_slots);
    for (uint32_t slot = 0; slot < bake->scene.instances.slots.count; slot++) {
        const instance *item = &bake->scene.instances.slots.items[slot];
        double texels = item->texel_count, buried = bake->texels.buried_counts.items[slot];
        if (!is_mostly_buried(bake, slot))
            continue;
        id_queue_push(&list->buried_slots, slot);
        ARRAY_PUSH(list->buried,
                   text_format("object '%s' is mostly buried: %.0f%% of its texels lie inside geometry; move "
                               "it out, check its winding, or set lightmapped to false",
                               item->object->item.id, 100 * buried / texels));
    }
}

/* The blocks of one object that have not reached the noise target. */
typedef struct noisy_part {
    uint32_t texels, worst_block;
    float worst_noise;
} noisy_part;

static void noisy_list(const pipeline *bake, text_array *warnings)
{
    const device_scene *resident = &bake->scene;
    noisy_part *parts = NEW(noisy_part, resident->instances.slots.count);
    for (uint32_t id = 0; id < device_scene_block_count(resident); id++) {
        const scene_block *block = device_scene_block(resident, id);
        uint32_t open_texels = block->texel_count - bake->texels.coverage.items[id].buried;
        for (size_t i = 0;
             i < bake->layers.films.count && block->texel_count && open_texels >= FEWEST_NOISY_TEXELS; i++) {
            const film_block *state = film_block_at(bake->layers.films.items[i], id);
            if (!stopping_rule_has_failed(&bake->tracer.rule, state))
                continue;
            noisy_part *part = &parts[block->instance];
            part->texels += open_texels;
            if (state->noise[TERM_BOUNCE] > part->worst_noise)
                part->worst_noise = state->noise[TERM_BOUNCE], part->worst_block = id;
            break;
        }
    }
    for (uint32_t slot = 0; slot < resident->instances.slots.count; slot++) {
        if (!parts[slot].texels)
            continue;
        vec3 place =
            vec3_add(device_scene_block(resident, parts[slot].worst_block)->centre, resident->origin);
        ARRAY_PUSH(*warnings,
                   text_format("object '%s' is still noisy at %u texels, by up to %.0f%% near (%.2f, %.2f, "
                               "%.2f): paths seldom find the light that gets there; give a lower noise, "
                               "which allows more paths, or add a light there",
                               device_scene_instance(resident, slot)->object->item.id, parts[slot].texels,
                               100 * parts[slot].worst_noise, place.x, place.y, place.z));
    }
    free(parts);
}

static void others_list(const pipeline *bake, bool is_final, text_array *warnings)
{
    if (is_final && !device_scene_averages(&bake->scene))
        noisy_list(bake, warnings);
    if (bake->scene.settings->source == SOURCE_PROBES && !bake->scene.reads_probes)
        ARRAY_PUSH(
            *warnings,
            text_copy("the source is probes but the scene has no grid, so texels trace their own rays; "
                      "add a grid, or give --probes"));
    if (bake->scene.lights.unmasked_count)
        ARRAY_PUSH(
            *warnings,
            text_format("the shadow mask has four channels, and none is left for %u of the lights; give "
                        "the lights ranges, so that fewer overlap",
                        bake->scene.lights.unmasked_count));
}

/* Takes over `fresh`, and returns whether it differs. */
static bool texts_replace(text_array *texts, text_array fresh)
{
    bool differs = !text_array_equal(texts, &fresh);
    text_array_free(texts);
    *texts = fresh;
    return differs;
}

bool warnings_update(warning_list *list, pipeline *bake, bool is_final)
{
    bool differs = buried_may_differ(list, bake) || list->places != bake->scene.layout;
    if (differs)
        buried_list(bake, list);
    layout_release(list->places);
    list->places = layout_retain(bake->scene.layout);
    text_array shut_in = {0}, others = {0};
    shut_in_list(bake, &shut_in);
    others_list(bake, is_final, &others);
    differs |= texts_replace(&list->shut_in, shut_in);
    differs |= texts_replace(&list->others, others);
    if (!differs)
        return false;

    text_array_free(&list->all);
    const text_array *kinds[] = {&list->shut_in, &list->places->warnings, &list->buried, &list->others};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (size_t i = 0; i < kinds[kind]->count; i++)
            ARRAY_PUSH(list->all, text_copy(kinds[kind]->items[i]));
    return true;
}

void warnings_free(warning_list *list)
{
    text_array_free(&list->all);
    text_array_free(&list->shut_in);
    text_array_free(&list->buried);
    text_array_free(&list->others);
    id_queue_free(&list->buried_slots);
    layout_release(list->places);
    list->places = NULL;
}
