#include "bake/pipeline.h"

#include "bake/film/style_slots.h"

pipeline *pipeline_create(device *compute, bake_profile *profile, import_queue *imports, bool keeps_stale)
{
    pipeline *bake = NEW(pipeline, 1);
    dispatcher *dispatch = &bake->dispatch;
    const device_scene *resident = &bake->scene;
    bake->memory = allocator_create(workspace_create(compute, profile));
    bake->dispatch = (dispatcher){.device = device_describe(compute)};
    device_scene_init(&bake->scene, &bake->memory, profile);
    bake->texels = (texel_table){.dispatch = dispatch, .scene = resident};
    bake->meter = (exposure){.dispatch = dispatch, .scene = resident};
    bake->patches = (patch_table){.dispatch = dispatch, .scene = resident};
    bake->solve = solver_make(dispatch, resident);
    bake->tracer = (integrator){.dispatch = dispatch, .scene = resident};
    bake->visibility = (visibility_table){.dispatch = dispatch, .scene = resident};
    bake->average = (running_average){.dispatch = dispatch, .scene = resident};
    bake->rules = (invalidator){.dispatch = dispatch,
                                .scene = resident,
                                .texels = &bake->texels,
                                .meter = &bake->meter,
                                .patches = &bake->patches,
                                .solve = &bake->solve,
                                .tracer = &bake->tracer,
                                .keeps_stale = keeps_stale};
    bake->shut_in = (confinement){.dispatch = dispatch, .scene = resident, .dome = NONE};
    bake->tiles = (tile_table){.scene = resident, .texels = &bake->texels};
    bake->identity = (chunk_identity){.scene = resident};
    bake->imports = imports;
    return bake;
}

static layer *layer_create(pipeline *bake, uint32_t style)
{
    layer *own = NEW(layer, 1);
    own->space = workspace_create_layer(bake->memory.space);
    own->sources = source_set_make(own->space, style);
    own->film = film_create(&bake->scene, own->space, style);
    own->guides = guides_make(&bake->dispatch, &bake->scene, own->space);
    own->paths = integrator_layer_make(&bake->tracer, own->film, &own->sources);
    own->paths.probes.visibility = &bake->visibility;
    own->dirty = (dirty_layer){
        .sources = &own->sources, .film = own->film, .guides = &own->guides, .paths = &own->paths};
    own->denoiser = (filter){.dispatch = &bake->dispatch, .scene = &bake->scene, .film = own->film};
    own->probes = (probe_output){.probes = &own->paths.probes, .film = own->film};
    return own;
}

static void layer_destroy(layer *own)
{
    probe_output_free(&own->probes);
    filter_free(&own->denoiser);
    dirty_layer_free(&own->dirty);
    integrator_layer_free(&own->paths);
    guides_free(&own->guides);
    film_destroy(own->film);
    source_set_free(&own->sources);
    workspace_destroy(own->space);
    free(own);
}

static void list_add(layer_list *list, layer *own)
{
    ARRAY_PUSH(list->all, own);
    ARRAY_PUSH(list->sources, &own->sources);
    ARRAY_PUSH(list->films, own->film);
    ARRAY_PUSH(list->paths, &own->paths);
    ARRAY_PUSH(list->dirty, &own->dirty);
}

static void list_free(layer_list *list)
{
    free((void *)list->all.items);
    free((void *)list->sources.items);
    free((void *)list->films.items);
    free((void *)list->paths.items);
    free((void *)list->dirty.items);
}

void pipeline_destroy(pipeline *bake)
{
    if (!bake)
        return;
    for (size_t i = 0; i < bake->layers.all.count; i++)
        layer_destroy(bake->layers.all.items[i]);
    list_free(&bake->layers);
    ARRAY_FREE(bake->probe_runs);
    tiles_free(&bake->tiles);
    confinement_free(&bake->shut_in);
    invalidator_free(&bake->rules);
    visibility_free(&bake->visibility);
    solver_free(&bake->solve);
    patches_free(&bake->patches);
    texels_free(&bake->texels);
    device_scene_free(&bake->scene);
    dispatcher_free(&bake->dispatch);
    allocator_destroy(&bake->memory);
    free(bake);
}

/* Makes a layer for each style that has come into use, and withdraws the light of those that have gone out of
 * it. */
static void layers_follow(pipeline *bake, const scene *snapshot)
{
    const scene *before = bake->scene.snapshot;
    if (before && scene_shares(snapshot, before, SCENE_LIGHT) &&
        scene_shares(snapshot, before, SCENE_MATERIAL))
        return;
    byte_array is_used = {0};
    source_set_mark_styles(snapshot, &is_used);
    layer_list old = bake->layers;
    bake->layers = (layer_list){0};
    for (uint32_t style = 0, next = 0; style < is_used.count || next < old.all.count; style++) {
        layer *own =
            next < old.all.count && film_style(old.films.items[next]) == style ? old.all.items[next++] : NULL;
        if (style < is_used.count && is_used.items[style]) {
            list_add(&bake->layers, own ? own : layer_create(bake, style));
        } else if (own) {
            tiles_touch_style(&bake->tiles, style);
            probe_output_withdraw(snapshot, style, &bake->probe_runs);
            layer_destroy(own);
            bake->meter.is_outdated = true;
        }
    }
    list_free(&old);
    ARRAY_FREE(is_used);
}

void pipeline_update(pipeline *bake, const scene *snapshot, const layout *places)
{
    const layer_list *layers = &bake->layers;
    layers_follow(bake, snapshot);
    const scene_change *change = device_scene_update(&bake->scene, snapshot, places, layers->sources);
    bake->is_settled = false;

    texels_follow(&bake->texels, change);
    patches_follow(&bake->patches);
    visibility_follow(&bake->visibility, change);
    for (size_t i = 0; i < layers->all.count; i++) {
        layer *own = layers->all.items[i];
        film_follow(own->film, change);
        patches_follow_layer(&bake->patches, &own->sources);
        guides_follow(&own->guides, change);
        probes_follow(&own->paths.probes, change);
        probe_output_follow(&own->probes);
        bake->meter.is_outdated |= source_set_has_changed(&own->sources);
    }
    bake->meter.is_outdated |= change->instances.count || change->blocks_moved;
    exposure_apply(&bake->meter, layers->films);
    integrator_follow(&bake->tracer, layers->paths);
    running_average_follow(&bake->average, layers->films);
    invalidator_begin(&bake->rules, layers->dirty, change);
    confinement_follow(&bake->shut_in, change);
    tiles_follow(&bake->tiles, change);
}

void pipeline_end_preview(pipeline *bake)
{
    invalidator_end_preview(&bake->rules, bake->layers.dirty);
    device_scene_end_edit(&bake->scene, bake->layers.sources);
}

void pipeline_end_refining(pipeline *bake)
{
    for (size_t i = 0; i < bake->layers.films.count; i++)
        film_forget_changes(bake->layers.films.items[i]);
}

bool pipeline_is_judged(pipeline *bake)
{
    for (size_t i = 0; i < bake->layers.films.count; i++)
        if (film_has_doubts(bake->layers.films.items[i]))
            return false;
    return bake->is_settled;
}

void pipeline_begin_step(pipeline *bake, double seconds)
{
    bake->tiles.encoded.count = bake->probe_runs.count = 0;
    bake->dispatch.rays = 0;
    bake->dispatch.slice = seconds;
}

void pipeline_expose(pipeline *bake, bool measures)
{
    const layer_list *layers = &bake->layers;
    if (measures)
        exposure_measure(&bake->meter, layers->films);
    exposure_apply(&bake->meter, layers->films);
    if (!invalidate_for_exposure(&bake->rules, layers->dirty) || layers->all.count == 1)
        return;
    if (!device_scene_averages(&bake->scene))
        style_slots_update(&bake->meter, layers->films, true);
    tiles_touch_all(&bake->tiles);
    for (size_t i = 1; i < layers->all.count; i++)
        probe_output_reshow(&layers->all.items[i]->probes);
}
