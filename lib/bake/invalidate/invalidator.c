#include "bake/invalidate/invalidator.h"

#include <string.h>

void invalidator_free(invalidator *rules)
{
    id_queue_free(&rules->dirty_groups);
    id_queue_free(&rules->groups_to_update);
}

void dirty_layer_free(dirty_layer *layer)
{
    id_queue *queues[] = {
        &layer->direct_to_review, &layer->direct_to_preview, &layer->bounce_to_review, &layer->deferred,
        &layer->cache_to_review,  &layer->probes_to_review,  &layer->thin_pools,       &layer->blind};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        id_queue_free(queues[i]);
}

/* A change to any of these settings drops every sample. */
static content_hash sampling_hash(const device_scene *resident)
{
    const scene_constants *constants = &resident->constants;
    bool has_extras = resident->settings->outputs != 0;
    struct {
        word bounces, seed, uses_cache, has_extras, reads_probes;
        float albedo_boost, ao_distance;
    } settings = {constants->bounces,
                  constants->seed,
                  constants->uses_cache,
                  has_extras,
                  resident->reads_probes,
                  constants->albedo_boost,
                  has_extras ? constants->ao_distance : 0};
    return content_hash_of(&settings, sizeof settings);
}

/* Samples outlast a change of the stopping rule, unless there are more than an exact number allows, or some
 * texels may have rested and so have fewer. Their noise was measured with the filter's gain, so it does not
 * outlast a change of the filter. */
static void stopping_changes_apply(const invalidator *rules, dirty_layer *layer, bool refilters,
                                   bool recounts, bool was_adaptive)
{
    uint32_t exactly = rules->tracer->rule.exactly;
    uint32_t most = was_adaptive ? MIN(exactly, RARE_LIGHT_SAMPLES) : exactly;
    for (uint32_t block = 0; block < device_scene_block_count(rules->scene) && (refilters || recounts);
         block++) {
        if (exactly && film_block_at(layer->film, block)->samples[TERM_BOUNCE] > most)
            film_drop_samples(layer->film, block, TERM_BOUNCE);
        if (refilters) {
            film_forget_noise(layer->film, block, TERM_BOUNCE);
            film_refilter(layer->film, block);
        }
    }
}

static void moved_cache_drop(const invalidator *rules, dirty_layer *layer)
{
    if (rules->drops_all)
        irradiance_cache_drop_all(&layer->paths->cache);
    for (size_t i = 0; i < id_queue_count(&rules->dirty_groups); i++) {
        uint32_t group = id_queue_at(&rules->dirty_groups, i);
        if (id_queue_marks(&rules->dirty_groups, group) & GROUP_MOVED)
            irradiance_cache_drop(&layer->paths->cache, group);
    }
}

/* The edited lights are listed both as they were and as they are. One that has come or gone counts as a
 * change of strength. */
static bool lights_have_moved(const source_set *sources)
{
    const light_record *edited = sources->lights.items + sources->constants.light_count;
    for (word i = 0; i < sources->constants.edited_light_count; i++)
        for (word other = 0; other < i; other++)
            if (edited[other].slot == edited[i].slot && !affine_equal(&edited[other].frame, &edited[i].frame))
                return true;
    return false;
}

static void edits_note(dirty_layer *layer, const scene_change *change)
{
    const source_set *sources = layer->sources;
    if (!layer->has_unseen_edits)
        layer->edited = box_empty();
    for (size_t i = 0; i < change->boxes.count; i++)
        layer->edited = box_union(layer->edited, change->boxes.items[i]);
    for (size_t i = sources->constants.light_count;
         i < sources->constants.light_count + sources->constants.edited_light_count; i++)
        if (sources->lights.items[i].kind != LIGHT_KIND_SUN)
            layer->edited = box_include(layer->edited, sources->lights.items[i].frame.translation);
    layer->has_moving_light |= change->boxes.count > 0 || lights_have_moved(sources);
}

void invalidator_begin(invalidator *rules, dirty_layer_array layers, const scene_change *change)
{
    content_hash sampling = sampling_hash(rules->scene);
    bool refilters = rules->denoised != rules->scene->constants.denoises;
    bool was_adaptive = !rules->exact_samples;
    bool recounts = rules->exact_samples != rules->tracer->rule.exactly;
    rules->drops_all = change->is_fresh || !content_hash_equal(sampling, rules->sampling_hash);
    rules->sampling_hash = sampling;
    rules->denoised = rules->scene->constants.denoises;
    rules->exact_samples = rules->tracer->rule.exactly;
    rules->is_previewed = false;
    rules->phase = PATCHES_IDLE;

    texels_queue_near(rules->texels, change);
    invalidate_patch_places(rules, change);
    for (size_t i = 0; i < layers.count; i++) {
        dirty_layer *layer = layers.items[i];
        layer->relights_all = layer->sources->lamps_changed;
        layer->has_unseen_moves |= change->instances.count > 0;
        edits_note(layer, change);
        moved_cache_drop(rules, layer);
        stopping_changes_apply(rules, layer, refilters, recounts, was_adaptive);
    }
}

void invalidator_end_preview(invalidator *rules, dirty_layer_array layers)
{
    rules->is_previewed = true;
    for (size_t i = 0; i < layers.count; i++)
        layers.items[i]->relights_all = false;
}

void invalidator_end_settling(dirty_layer *layer)
{
    layer->has_unseen_edits = layer->has_moving_light = false;
}

static void dark_blocks_recheck(const invalidator *rules, dirty_layer *layer, float old_floor)
{
    layer->is_unsettled = true;
    irradiance_cache_forget_noise(&layer->paths->cache);
    for (uint32_t block = 0; block < device_scene_block_count(rules->scene); block++) {
        if (film_has_slot(layer->film, block) && film_block_at(layer->film, block)->brightness < old_floor) {
            film_forget_noise(layer->film, block, TERM_DIRECT);
            film_forget_noise(layer->film, block, TERM_BOUNCE);
            id_queue_push(&layer->bounce_to_review, block);
        }
    }
}

bool invalidate_for_exposure(invalidator *rules, dirty_layer_array layers)
{
    float floor = rules->meter->noise_floor, threshold = exposure_discard_threshold(rules->meter);
    for (size_t i = 0; i < layers.count && !rules->keeps_stale; i++) {
        if (floor < rules->noise_floor)
            invalidate_dim_sources(rules, layers.items[i]);
        if (i != LAYER_STATIC && threshold < rules->discard_threshold)
            dark_blocks_recheck(rules, layers.items[i], INFINITY);
        else if (floor < rules->noise_floor)
            dark_blocks_recheck(rules, layers.items[i], rules->noise_floor);
    }
    bool has_changed = threshold != rules->discard_threshold;
    rules->noise_floor = floor, rules->discard_threshold = threshold;
    return has_changed;
}
