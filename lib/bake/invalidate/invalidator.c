#include "bake/invalidate/invalidator.h"

void invalidator_free(invalidator *rules)
{
    id_queue_free(&rules->dirty_groups);
    id_queue_free(&rules->groups_to_update);
    ARRAY_FREE(rules->relit_groups);
}

void dirty_layer_free(dirty_layer *layer)
{
    id_queue *queues[] = {&layer->direct_to_review, &layer->direct_to_preview, &layer->bounce_to_review,
                          &layer->deferred,         &layer->cache_to_review,   &layer->probes_to_review};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        id_queue_free(queues[i]);
    ARRAY_FREE(layer->dropped);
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

/* Samples outlast a change of the stopping rule, unless there are more than an exact number allows. Their
 * noise was measured with the filter's gain and against the discard threshold, so it does not outlast a
 * change of those. */
static void stopping_changes_apply(const invalidator *rules, dirty_layer *layer, bool refilters,
                                   bool recounts)
{
    bool is_stricter = film_style(layer->film) != LAYER_STATIC &&
                       exposure_discard_threshold(rules->meter) < rules->meter->settled_threshold;
    if (is_stricter)
        irradiance_cache_drop_all(&layer->paths->cache);
    uint32_t exactly = rules->tracer->rule.exactly;
    for (uint32_t block = 0;
         block < device_scene_block_count(rules->scene) && (refilters || recounts || is_stricter); block++) {
        if (exactly && film_block_at(layer->film, block)->samples[TERM_BOUNCE] > exactly)
            film_drop_samples(layer->film, block, TERM_BOUNCE);
        if (refilters || is_stricter)
            film_forget_noise(layer->film, block, TERM_BOUNCE);
        if (refilters)
            film_refilter(layer->film, block);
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

void invalidator_begin(invalidator *rules, dirty_layer_array layers, const scene_change *change)
{
    content_hash sampling = sampling_hash(rules->scene);
    bool refilters = rules->denoised != rules->scene->constants.denoises;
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
        moved_cache_drop(rules, layer);
        stopping_changes_apply(rules, layer, refilters, recounts);
    }
}

void invalidator_end_preview(invalidator *rules, dirty_layer_array layers)
{
    rules->is_previewed = true;
    for (size_t i = 0; i < layers.count; i++)
        layers.items[i]->relights_all = false;
}

void invalidate_for_white(invalidator *rules, dirty_layer_array layers)
{
    bool has_new_light = false;
    for (size_t i = 0; i < layers.count; i++)
        has_new_light |= layers.items[i]->has_new_light;
    if (rules->meter->measured_white > 0 || !has_new_light)
        return;
    exposure_begin_white(rules->meter);
    for (size_t i = 0; i < layers.count; i++) {
        layers.items[i]->relights_all = true;
        instances_queue_blocks(&rules->scene->instances, &layers.items[i]->bounce_to_review, 0);
    }
}

void invalidate_dark_blocks(const invalidator *rules, dirty_layer *layer, float old_floor)
{
    if (rules->keeps_stale)
        return;
    layer->is_unsettled = true;
    irradiance_cache_drop_all(&layer->paths->cache);
    for (uint32_t block = 0; block < device_scene_block_count(rules->scene); block++) {
        if (film_has_slot(layer->film, block) && film_block_at(layer->film, block)->brightness < old_floor) {
            film_forget_noise(layer->film, block, TERM_DIRECT);
            film_forget_noise(layer->film, block, TERM_BOUNCE);
            id_queue_push(&layer->bounce_to_review, block);
        }
    }
}
