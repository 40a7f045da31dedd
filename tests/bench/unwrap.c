/* Lays out a scene and prints, as one JSON line, how long that took, how much of the pages it covers, and
 * what edits then cost. */
#include "atlas/atlas.h"
#include "atlas/raster.h"
#include "base/clock.h"
#include "formats/gltf/gltf.h"

#include <stdio.h>
#include <time.h>

enum {
    REPEATS = 3
};

/* The least seconds that an edit, and its undoing, took. */
typedef struct round_trip {
    double there, back;
} round_trip;

typedef struct timings {
    double seconds, processor_seconds; /* from scratch; the second is summed over all threads */
    round_trip move, removal;
} timings;

typedef struct tally {
    double uv_area; /* of the triangles, in texels */
    double owned;   /* texels that bilinear filtering can read */
    double charts;
} tally;

static uint32_t root_of(uint32_t *parents, uint32_t index)
{
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

/* Charts are counted as islands of owned texels, which the default padding keeps apart. */
static void tally_piece(tally *sum, const layout_unwrap *unwrap, const scene_mesh *mesh, uint32_t piece)
{
    layout_size size = unwrap->pieces[piece];
    uint32_t count = size.width * size.height;
    raster_texel *texels = NEW(raster_texel, count);
    uint32_t *parents = NEW(uint32_t, count);
    raster_piece(unwrap, mesh, piece, texels);
    for (uint32_t y = 0, i = 0; y < size.height; y++)
        for (uint32_t x = 0; x < size.width; x++, i++) {
            parents[i] = i;
            if (texels[i].triangle == RASTER_EMPTY)
                continue;
            sum->owned++;
            if (x > 0 && texels[i - 1].triangle != RASTER_EMPTY)
                parents[root_of(parents, i - 1)] = i;
            if (y > 0 && texels[i - size.width].triangle != RASTER_EMPTY)
                parents[root_of(parents, i - size.width)] = i;
        }
    for (uint32_t i = 0; i < count; i++)
        sum->charts += texels[i].triangle != RASTER_EMPTY && parents[i] == i;
    free(parents);
    free(texels);
}

static void tally_object(tally *sum, const layout_object *placed, const scene_mesh *mesh)
{
    const layout_unwrap *unwrap = placed->unwrap;
    for (const vec2 *uv = unwrap->uvs; uv < unwrap->uvs + 3 * (size_t)unwrap->triangle_count; uv += 3)
        sum->uv_area +=
            fabsf((uv[1].x - uv[0].x) * (uv[2].y - uv[0].y) - (uv[2].x - uv[0].x) * (uv[1].y - uv[0].y)) / 2;
    for (uint32_t piece = 0; piece < unwrap->piece_count; piece++)
        if (layout_piece_is_lit(placed, piece))
            tally_piece(sum, unwrap, mesh, piece);
}

/* Times the step from the scene to an edited one, and back. Takes over the draft. */
static status edit_time(atlas *packer, const scene *snapshot, scene_draft *draft, round_trip *cost,
                        error *err)
{
    scene *edited;
    TRY(scene_draft_commit(draft, &edited, err));
    *cost = (round_trip){INFINITY, INFINITY};
    status outcome = STATUS_OK;
    for (int step = 0; step < 2 * REPEATS && outcome == STATUS_OK; step++) {
        layout *result = NULL;
        double start = clock_seconds();
        outcome = atlas_update(packer, step % 2 ? snapshot : edited, &result, err);
        double *least = step % 2 ? &cost->back : &cost->there;
        *least = fmin(*least, clock_seconds() - start);
        layout_release(result);
    }
    scene_release(edited);
    return outcome;
}

/* Moves the last object, then removes it and adds it again. */
static status edits_time(atlas *packer, const scene *snapshot, timings *times, error *err)
{
    uint32_t slots = scene_slot_count(snapshot, SCENE_OBJECT);
    if (slots == 0)
        return STATUS_OK;
    const scene_item *item = scene_at(snapshot, SCENE_OBJECT, slots - 1);
    scene_draft *draft = scene_draft_begin(snapshot);
    scene_object *object = scene_draft_edit(draft, SCENE_OBJECT, item->id);
    object->translation.x += 1;
    TRY(edit_time(packer, snapshot, draft, &times->move, err));
    draft = scene_draft_begin(snapshot);
    scene_draft_remove(draft, SCENE_OBJECT, item->id);
    return edit_time(packer, snapshot, draft, &times->removal, err);
}

static void report(const scene *snapshot, const layout *result, const timings *times)
{
    tally sum = {0};
    for (uint32_t slot = 0; slot < result->objects.count; slot++) {
        const layout_object *placed = result->objects.items[slot];
        const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
        if (placed && layout_piece_is_lit(placed, 0))
            tally_object(&sum, placed, scene_find(snapshot, SCENE_MESH, object->mesh));
    }
    double texels = 0;
    for (size_t page = 0; page < result->pages.count; page++)
        texels += (double)result->pages.items[page].size.width * result->pages.items[page].size.height;
    printf("{\"seconds\": %.3f, \"coverage\": %.4f, \"uv_coverage\": %.4f, \"pages\": %zu, \"charts\": %.0f, "
           "\"texels\": %.0f, \"density\": %g, \"move_seconds\": %.6f, \"remove_seconds\": %.6f, "
           "\"add_seconds\": %.6f, \"processor_seconds\": %.3f}\n",
           times->seconds, sum.owned / fmax(texels, 1), sum.uv_area / fmax(texels, 1), result->pages.count,
           sum.charts, texels, result->density, times->move.there, times->removal.there, times->removal.back,
           times->processor_seconds);
}

static status measure(const scene *imported, float density, error *err)
{
    scene_draft *draft = scene_draft_begin(imported);
    scene_settings *settings = scene_draft_edit(draft, SCENE_SETTINGS, "");
    settings->density = density;
    scene *snapshot;
    TRY(scene_draft_commit(draft, &snapshot, err));
    atlas *packer = atlas_create();
    layout *result = NULL;
    double start = clock_seconds();
    clock_t ticks = clock();
    status outcome = atlas_update(packer, snapshot, &result, err);
    timings times = {.seconds = clock_seconds() - start,
                     .processor_seconds = (double)(clock() - ticks) / CLOCKS_PER_SEC};
    if (outcome == STATUS_OK)
        outcome = edits_time(packer, snapshot, &times, err);
    if (outcome == STATUS_OK)
        report(snapshot, result, &times);
    layout_release(result);
    atlas_destroy(packer);
    scene_release(snapshot);
    return outcome;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: unwrap SCENE DENSITY\n", stderr);
        return 2;
    }
    error err;
    scene *imported = NULL;
    text_array warnings = {0};
    status outcome = gltf_import(argv[1], NULL, &imported, &warnings, &err);
    if (outcome == STATUS_OK)
        outcome = measure(imported, strtof(argv[2], NULL), &err);
    if (outcome != STATUS_OK)
        fprintf(stderr, "unwrap: %s\n", err.message);
    text_array_free(&warnings);
    scene_release(imported);
    return outcome != STATUS_OK;
}
