#include "bake/output/encode.h"

#include "bake/output/discard.h"
#include "bake/output/quantize.h"
#include "base/parallel.h"
#include "runtime/halves.h"

#include <stddef.h>
#include <string.h>

/* This many tiles of one layer are 8 MiB, which bounds the size of an update. */
#define MOST_TILES_A_BATCH 1024
/* More styled layers than this are discarded and quantised on several cores. */
#define LAYERS_FOR_THREADS 256

_Static_assert(sizeof(bake_tile) == TILE_WORDS * sizeof(word) &&
                   offsetof(bake_tile, halves) == TILE_HEADER_WORDS * sizeof(word),
               "the device writes tiles in their final layout");
_Static_assert(TILE_HEADER_WORDS <= TILE_BLOCK_COUNT,
               "even a processor has a lane for each word of a header");
_Static_assert((int)TEXEL_VALID == STATE_VALID && TILE_SIDE == TILE_BLOCKS * BLOCK_SIDE, "one numbering");

static const struct {
    uint32_t output, layer;
} EXTRAS[] = {
    [CONTENT_DIRECTION] = {OUTPUT_DIRECTIONAL, LAYER_DIRECTIONAL},
    [CONTENT_OPENNESS] = {OUTPUT_AO, LAYER_AO},
    [CONTENT_VISIBILITY] = {OUTPUT_SHADOWMASK, LAYER_SHADOWMASK},
};

/* One batch of tiles, in all layers. */
typedef struct encoding {
    tile_table *table;
    film_array films;
    float threshold; /* lux: what a texel may lose with the styles that are discarded */
    index_array tiles;
    index_array *styled; /* for each of those tiles, where its styled layers are in `encoded` */
    index_array *lost;   /* and the styles that it had and has no longer */
} encoding;

static void job_add(batch *work, const tile_state *tile, word content, uint32_t layer)
{
    tile_job job = {.content = content,
                    .header = {tile->page, layer, tile->x, tile->y},
                    .scale = layer == LAYER_STATIC ? MAX(tile->scale, 1) : 1};
    memcpy(job.blocks, tile->blocks, sizeof job.blocks);
    batch_add(work, 1, &job, sizeof job);
}

/* Gives each tile the scale that its peak calls for, and returns whether any had another. */
static bool scales_correct(batch *work)
{
    bool was_wrong = false;
    EACH_JOB (tile_job, job, work) {
        float scale = half_scale_for(float_from_bits(job->result.overflow_bits));
        was_wrong |= scale != job->scale;
        job->scale = scale, job->result.overflow_bits = 0;
    }
    return was_wrong;
}

static bool tile_is_sampled(const tile_state *tile, const film *light)
{
    for (int i = 0; i < TILE_BLOCK_COUNT; i++)
        if (tile->blocks[i] != NONE && film_has_slot(light, tile->blocks[i]))
            return true;
    return false;
}

static void static_jobs_add(encoding *all, batch *work)
{
    tile_table *table = all->table;
    while (id_queue_count(&table->map.stale) && all->tiles.count < MOST_TILES_A_BATCH &&
           batch_has_room(work)) {
        uint32_t index = id_queue_pop(&table->map.stale);
        ARRAY_PUSH(all->tiles, index);
        job_add(work, &table->map.tiles.items[index], CONTENT_LIGHT, LAYER_STATIC);
        for (word content = CONTENT_DIRECTION; content < COUNT_OF(EXTRAS); content++)
            if (EXTRAS[content].output & table->outputs)
                job_add(work, &table->map.tiles.items[index], content, EXTRAS[content].layer);
    }
}

static void styled_jobs_add(encoding *all, const film *light, batch *work)
{
    for (size_t i = 0; i < all->tiles.count; i++) {
        const tile_state *tile = &all->table->map.tiles.items[all->tiles.items[i]];
        if (tile_is_sampled(tile, light)) {
            ARRAY_PUSH(all->styled[i], (uint32_t)(all->table->encoded.count + work->count));
            job_add(work, tile, CONTENT_LIGHT, film_style(light));
        }
    }
}

static void jobs_run(tile_table *table, batch *work)
{
    workspace_reserve(work->space, BUFFER_TILES, work->count * TILE_WORDS);
    size_t first = table->encoded.count;
    ARRAY_RESIZE(table->encoded, first + work->count);
    batch_fetch(work, BUFFER_TILES, work->count * TILE_WORDS, table->encoded.items + first);
    batch_run(work);
    if (scales_correct(work))
        batch_run(work);
}

/* A sunlit tile is likely to need the same scale again, which saves encoding it twice. */
static void scales_remember(const encoding *all, const batch *work)
{
    const tile_job *jobs = (const tile_job *)work->jobs.items;
    for (size_t i = 0; i < all->tiles.count; i++) /* each has as many jobs, and its light comes first */
        all->table->map.tiles.items[all->tiles.items[i]].scale =
            jobs[i * work->count / all->tiles.count].scale;
}

/* Finds what each block of a tile lacks before anything is discarded, going by the previews of the styles
 * that it does not sample. */
static void spent_measure(film_array films, const tile_state *tile, float spent[TILE_BLOCK_COUNT])
{
    for (size_t index = 1; index < films.count; index++) {
        const film *light = films.items[index];

        for (int i = 0; i < TILE_BLOCK_COUNT; i++) {
            if (tile->blocks[i] == NONE || film_has_slot(light, tile->blocks[i]))
                continue;
            spent[i] += film_block_peak(film_block_at(light, tile->blocks[i]));
        }
    }
}

/* Discarded layers become NONE. */
static void tile_discard(void *context, size_t index)
{
    const encoding *all = context;
    tile_table *table = all->table;
    tile_state *tile = &table->map.tiles.items[all->tiles.items[index]];
    const index_array *styled = &all->styled[index];
    if (!styled->count && !tile->styles.count)
        return;
    const bake_tile **layers = NEW(const bake_tile *, styled->count);
    bool *is_kept = NEW(bool, styled->count);
    for (size_t i = 0; i < styled->count; i++)
        layers[i] = &table->encoded.items[styled->items[i]];
    float spent[TILE_BLOCK_COUNT] = {0};
    spent_measure(all->films, tile, spent);
    discard_choose(layers, styled->count, spent, (1 - QUANTIZE_SHARE) * all->threshold, is_kept);

    index_array before = tile->styles;
    tile->styles = (index_array){0};
    for (size_t i = 0; i < styled->count; i++) {
        if (is_kept[i])
            ARRAY_PUSH(tile->styles, layers[i]->layer);
        else
            table->encoded.items[styled->items[i]].layer = NONE;
    }
    for (size_t i = 0; i < styled->count; i++)
        if (is_kept[i])
            quantize_tile(&table->encoded.items[styled->items[i]],
                          QUANTIZE_SHARE * all->threshold / (float)tile->styles.count);
    for (size_t old = 0, kept = 0; old < before.count; old++) {
        while (kept < tile->styles.count && tile->styles.items[kept] < before.items[old])
            kept++;
        if (kept == tile->styles.count || tile->styles.items[kept] != before.items[old])
            ARRAY_PUSH(all->lost[index], before.items[old]);
    }
    ARRAY_FREE(before);
    free(is_kept);
    free((void *)layers);
}

/* Each style that a tile has lost gets a blank. */
static void tiles_discard(encoding *all, size_t first_encoded)
{
    tile_table *table = all->table;
    all->lost = NEW(index_array, all->tiles.count);
    parallel_run_if(table->encoded.count - first_encoded > all->tiles.count + LAYERS_FOR_THREADS,
                    all->tiles.count, tile_discard, all);
    for (size_t i = 0; i < all->tiles.count; i++) {
        const tile_state *tile = &table->map.tiles.items[all->tiles.items[i]];
        for (size_t old = 0; old < all->lost[i].count; old++)
            ARRAY_PUSH(table->encoded,
                       (bake_tile){tile->page, all->lost[i].items[old], tile->x, tile->y, 1, {0}});
        ARRAY_FREE(all->lost[i]);
        ARRAY_FREE(all->styled[i]);
    }
    free(all->lost);
    for (size_t i = table->encoded.count; i-- > first_encoded;)
        if (table->encoded.items[i].layer == NONE)
            table->encoded.items[i] = table->encoded.items[--table->encoded.count];
}

bool encode_tiles(tile_table *table, dispatcher *dispatch, film_array films, float discard_threshold)
{
    for (size_t i = 0; i < films.count; i++)
        for (id_queue *redrawn = film_events(films.items[i], FILM_REDRAWN); id_queue_count(redrawn);)
            tiles_touch(table, id_queue_pop(redrawn));

    size_t first = table->encoded.count;
    encoding all = {.table = table, .films = films, .threshold = discard_threshold};
    batch *work = batch_begin(dispatch, film_workspace(films.items[0]), KERNEL_ENCODE_TILES);
    static_jobs_add(&all, work);
    jobs_run(table, work);
    scales_remember(&all, work);
    all.styled = NEW(index_array, all.tiles.count);
    for (size_t i = 1; i < films.count; i++) {
        work = batch_begin(dispatch, film_workspace(films.items[i]), KERNEL_ENCODE_TILES);
        styled_jobs_add(&all, films.items[i], work);
        jobs_run(table, work);
    }
    tiles_discard(&all, first);
    free(all.styled);
    ARRAY_FREE(all.tiles);
    return !id_queue_count(&table->map.stale);
}
