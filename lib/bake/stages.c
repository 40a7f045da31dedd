#include "bake/stages.h"

#include "bake/film/style_slots.h"
#include "bake/output/encode.h"

/* Each stage hands one part of the baker what it needs. Few need both of their arguments. */
#define STAGE(name)                                                                                          \
    static bool name(pipeline *bake __attribute__((unused)), layer *own __attribute__((unused)))

STAGE(place_texels)
{
    return texels_place(&bake->texels, own->space);
}

STAGE(join_texels)
{
    return texels_join(&bake->texels, own->space);
}

STAGE(place_patches)
{
    return patches_place(&bake->patches, own->space);
}

STAGE(bind_texels)
{
    return patches_bind(&bake->patches, &bake->texels, own->space);
}

STAGE(light_patches)
{
    return invalidate_patch_light(&bake->rules, &own->dirty);
}

STAGE(settle_patches)
{
    return invalidate_settled_light(&bake->rules, &own->dirty);
}

STAGE(list_searches)
{
    invalidate_searches(&bake->rules, &own->dirty);
    return true;
}

STAGE(search_sources)
{
    return source_search_run(&own->guides.search);
}

STAGE(make_guides)
{
    invalidate_thin_pools(&bake->rules, &own->dirty);
    return true;
}

STAGE(choose_guides)
{
    return invalidate_guided_light(&bake->rules, &own->dirty);
}

/* The exposure is measured when the light settles. A preview measures it only if it cannot wait: if there is
 * no white yet, if there will be no settling, or if the sources have changed in a scene whose styles depend
 * on white. */
STAGE(expose_preview)
{
    bool measures = bake->meter.measured_white == 0 || bake->scene.settings->quality == QUALITY_PREVIEW;
    for (size_t i = 0; i < bake->layers.sources.count && bake->layers.sources.count > 1; i++)
        measures |= source_set_has_changed(bake->layers.sources.items[i]);
    pipeline_expose(bake, measures && !device_scene_averages(&bake->scene));
    return true;
}

STAGE(expose_search)
{
    if (bake->meter.is_outdated)
        pipeline_expose(bake, true);
    return true;
}

STAGE(expose)
{
    bool measures = bake->meter.measured_white == 0 || bake->meter.is_outdated;
    for (size_t i = 0; i < bake->layers.dirty.count; i++)
        measures |= bake->layers.dirty.items[i]->has_unseen_edits;
    pipeline_expose(bake, measures);
    return true;
}

STAGE(allocate_styles)
{
    style_slots_update(&bake->meter, bake->layers.films, false);
    return true;
}

STAGE(list_blocks)
{
    invalidate_list_blocks(&bake->rules, &own->dirty);
    return true;
}

STAGE(review_direct)
{
    return invalidate_review_direct(&bake->rules, &own->dirty);
}

STAGE(preview_direct)
{
    return invalidate_preview_direct(&bake->rules, &own->dirty);
}

STAGE(review_bounce)
{
    return invalidate_review_bounce(&bake->rules, &own->dirty);
}

STAGE(list_blind)
{
    invalidate_list_blind(&bake->rules, &own->dirty);
    invalidator_end_settling(&own->dirty);
    return true;
}

STAGE(review_cache)
{
    return invalidate_cache(&bake->rules, &own->dirty);
}

STAGE(find_occluders)
{
    bool is_done = visibility_find(&bake->visibility, own->space, &bake->probe_runs);
    for (size_t i = 0; is_done && i < bake->layers.paths.count; i++)
        probes_follow_visibility(&bake->layers.paths.items[i]->probes);
    return is_done;
}

STAGE(review_probes)
{
    return invalidate_probes(&bake->rules, &own->dirty);
}

STAGE(find_shut_in)
{
    return confinement_test(&bake->shut_in, &own->sources);
}

STAGE(import_samples)
{
    return imports_take(bake->imports, &bake->identity, bake->layers.paths);
}

/* Once the blocks in doubt are judged, the changes that were found may put more in doubt. */
STAGE(trace_paths)
{
    bool is_time_to_show = integrator_sample(&bake->tracer, bake->layers.paths), has_new_work = false;
    for (size_t i = 0; i < bake->layers.dirty.count; i++)
        has_new_work |= invalidate_spread_doubt(&bake->rules, bake->layers.dirty.items[i]);
    return is_time_to_show && !has_new_work;
}

STAGE(average_direct)
{
    return running_average_direct(&bake->average, own->film);
}

STAGE(average_bounce)
{
    return running_average_bounce(&bake->average, &own->paths);
}

STAGE(average_probes)
{
    return running_average_probes(&bake->average, &own->paths.probes);
}

STAGE(end_pass)
{
    running_average_end_pass(&bake->average);
    return true;
}

STAGE(denoise)
{
    return filter_denoise(&own->denoiser);
}

STAGE(balance)
{
    return filter_balance(&own->denoiser);
}

STAGE(show_probes)
{
    /* All styles together must not lose more than a tile may discard. */
    float negligible = exposure_discard_threshold(&bake->meter) / (float)bake->layers.all.count;
    probe_output_show(&own->probes, negligible, &bake->probe_runs);
    return true;
}

STAGE(look_up_probes)
{
    return probe_output_look_up(&own->probes, &bake->tiles);
}

STAGE(encode)
{
    return encode_tiles(&bake->tiles, &bake->dispatch, bake->layers.films,
                        exposure_discard_threshold(&bake->meter));
}

// clang-format off
#define RUN(name, flags) {#name, name, flags}

const stage PREVIEW[] = {
    RUN(place_texels, 0),            /* finds where the texels near the edit are sampled */
    RUN(place_patches, 0),           /* does the same for the radiosity patches */
    RUN(light_patches, EACH_STYLE),  /* retraces their rays that cross the edit, and solves for the difference */
    RUN(bind_texels, 0),             /* finds the patches that the texels near the edit interpolate */
    RUN(list_searches, EACH_STYLE),
    RUN(list_blocks, EACH_STYLE),
    RUN(review_direct, EACH_STYLE),  /* finds where the direct light has changed */
    RUN(preview_direct, EACH_STYLE), /* takes one sample of it there */
    RUN(review_bounce, EACH_STYLE),  /* shows the patches' light wherever that has changed */
    RUN(expose_preview, 0),
    RUN(allocate_styles, 0),         /* finds where a style has become bright enough to be sampled */
    RUN(preview_direct, EACH_STYLE), /* these two preview it there */
    RUN(review_bounce, EACH_STYLE),
    RUN(find_shut_in, EACH_STYLE),   /* finds the lights that light nothing, for a warning */
    RUN(find_occluders, 0),          /* finds what the probes near the edit can see */
    RUN(review_probes, EACH_STYLE),
    RUN(show_probes, EACH_STYLE | ONLY_SHOWS),
    RUN(look_up_probes, EACH_STYLE | ONLY_SHOWS),
    RUN(encode, ONLY_SHOWS),
    {0},
};

/* This finds the rest of the samples that are stale. */
const stage SETTLE[] = {
    RUN(join_texels, INTERRUPTIBLE),                 /* makes the texel graph, for the filter */
    RUN(expose_search, 0),                           /* backstage, the search goes by the noise floor */
    RUN(search_sources, EACH_STYLE | INTERRUPTIBLE), /* looks for small openings and pools of light */
    RUN(make_guides, EACH_STYLE | INTERRUPTIBLE),    /* puts boxes around those */
    RUN(choose_guides, EACH_STYLE | INTERRUPTIBLE),  /* gives each patch its guides, and their light */
    RUN(settle_patches, EACH_STYLE | INTERRUPTIBLE), /* solves for the changes that were too small for the preview */
    RUN(expose, 0),
    RUN(review_cache, EACH_STYLE),
    RUN(review_bounce, EACH_STYLE),
    RUN(list_blind, EACH_STYLE),                     /* finds the blocks that the preview cannot speak for */
    RUN(allocate_styles, 0),
    RUN(preview_direct, EACH_STYLE),
    RUN(review_bounce, EACH_STYLE),
    RUN(review_probes, EACH_STYLE | INTERRUPTIBLE),
    {0},
};

const stage REFINE[] = {
    RUN(import_samples, INTERRUPTIBLE), /* takes those of a checkpoint or of shards */
    RUN(trace_paths, INTERRUPTIBLE),    /* samples direct light, the irradiance cache, the bounce and the probes */
    RUN(denoise, EACH_STYLE | INTERRUPTIBLE | ONLY_SHOWS),
    RUN(balance, EACH_STYLE | INTERRUPTIBLE | ONLY_SHOWS),
    RUN(show_probes, EACH_STYLE | INTERRUPTIBLE | ONLY_SHOWS),
    RUN(look_up_probes, EACH_STYLE | INTERRUPTIBLE | ONLY_SHOWS),
    RUN(encode, INTERRUPTIBLE | ONLY_SHOWS),
    {0},
};

const stage AVERAGE_START[] = {
    RUN(place_texels, 0),
    RUN(bind_texels, 0),
    RUN(expose_preview, 0),
    RUN(find_shut_in, EACH_STYLE),
    RUN(find_occluders, 0),
    {0},
};

const stage AVERAGE_PASS[] = {
    RUN(average_direct, EACH_STYLE),
    RUN(average_bounce, EACH_STYLE),
    RUN(average_probes, EACH_STYLE),
    RUN(denoise, EACH_STYLE),
    RUN(end_pass, 0),
    RUN(show_probes, EACH_STYLE),
    RUN(look_up_probes, EACH_STYLE),
    RUN(encode, 0),
    {0},
};
// clang-format on
