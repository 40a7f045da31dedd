/* Times the compositor on a bake folder, against one memcpy of as many bytes as it reads. Prints JSON. */
#include "formats/bake_folder/bake_folder.h"
#include "formats/bake_folder/baked_styles.h"
#include "runtime/compositor.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    ROUNDS = 30 /* even, so that the first frame of a run differs from the last of the one before */
};

/* Time on the processor, which other programs do not add to. */
static double clock_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* Of the tiles that hold one of the styles from `first` up to `end`. */
static size_t bytes_read(const lumel_compositor *compositor, uint32_t first, uint32_t end)
{
    size_t layers = 0;
    for (size_t page = 0; page < compositor->page_count; page++) {
        for (uint32_t i = 0; i < compositor->pages[page].tile_count; i++) {
            const layer_stack *stack = &compositor->pages[page].tiles[i].stack;
            bool is_read = false;
            for (uint32_t k = 0; k < stack->count; k++)
                is_read = is_read || (stack->layers[k].style >= first && stack->layers[k].style < end);
            layers += is_read ? stack->count : 0;
        }
    }
    return layers * TILE_HALVES * sizeof(uint16_t);
}

/* The best time, with its bytes as warm in the caches as repetition makes them. */
static double memcpy_seconds(size_t size)
{
    void *(*volatile copy)(void *, const void *, size_t) = memcpy; /* so that it is not optimised away */
    char *from = memset(NEW(char, size), 1, size);
    char *to = NEW(char, size);
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = clock_seconds();
        copy(to, from, size);
        double seconds = clock_seconds() - start;
        best = MIN(best, seconds);
    }
    free(from);
    free(to);
    return best;
}

/* Times frames in which the styles from `first` up to `end` get new levels. */
static json_t *frames_time(lumel_compositor *compositor, uint32_t first, uint32_t end)
{
    double best = INFINITY;
    size_t tiles = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (uint32_t style = first; style < end; style++)
            lumel_compositor_set_level(compositor, style, round % 2 ? 0.75F : 0.5F);
        double start = clock_seconds();
        tiles = lumel_composite(compositor, 0).tile_count;
        double seconds = clock_seconds() - start;
        best = MIN(best, seconds);
    }
    size_t bytes = bytes_read(compositor, first, end);
    return json_pack("{sf sf sI sI}", "seconds", best, "memcpy_seconds", memcpy_seconds(bytes), "bytes",
                     (json_int_t)bytes, "tiles", (json_int_t)tiles);
}

static void compositor_time(const baked_scene *baked)
{
    lumel_compositor *compositor = lumel_compositor_create();
    if (!compositor)
        memory_exhausted();
    uint32_t count = (uint32_t)baked->styles.count;
    for (uint32_t style = 0; style < count; style++)
        lumel_compositor_set_loop(compositor, style, (lumel_loop){0});
    for (uint32_t page = 0; page < baked->pages.count; page++)
        baked_feed_page(baked, page, compositor);
    json_t *result = json_object();
    json_put(result, "all", frames_time(compositor, 0, count));
    json_put(result, "one", frames_time(compositor, count / 2, count / 2 + 1));
    json_put(result, "none", frames_time(compositor, 0, 0));
    compositor->blend = lumel_blend_portably;
    json_put(result, "all_portably", frames_time(compositor, 0, count));
    json_dumpf(result, stdout, 0);
    json_decref(result);
    lumel_compositor_destroy(compositor);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: composite BAKE_FOLDER\n", stderr);
        return 2;
    }
    error err;
    baked_scene baked = {0};
    status outcome = bake_folder_read(argv[1], &baked, &err);
    if (outcome == STATUS_OK)
        compositor_time(&baked);
    else
        fprintf(stderr, "composite: %s\n", err.message);
    baked_scene_free(&baked);
    return outcome != STATUS_OK;
}
