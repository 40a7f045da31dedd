#include "bake/film/style_slots.h"

/* Going by their previews, the styles that a block does not sample stay under this fraction of the discard
 * threshold together. The rest is left for the previews' error. */
#define UNSAMPLED_FRACTION 0.6F
/* A slot is given up only once its style would fit under this fraction, so that it does not come and go. */
#define RELEASE_FRACTION 0.3F

typedef struct style_ranking {
    float unsampled; /* lux: the summed peaks of the styles without a slot */
    film *brightest; /* of those, or NULL */
    film *dimmest;   /* of the styles with a slot, or NULL */
} style_ranking;

static style_ranking styles_rank(film_array films, uint32_t block)
{
    style_ranking found = {0};
    float most = -1, least = INFINITY;
    for (size_t i = 1; i < films.count; i++) {
        float peak = film_block_peak(film_block_at(films.items[i], block));
        bool has_slot = film_has_slot(films.items[i], block);
        found.unsampled += has_slot ? 0 : peak;
        if (has_slot && peak < least)
            least = peak, found.dimmest = films.items[i];
        if (!has_slot && peak > most)
            most = peak, found.brightest = films.items[i];
    }
    return found;
}

static void block_update(film_array films, uint32_t block, float threshold)
{
    for (;;) {
        style_ranking styles = styles_rank(films, block);
        if (styles.brightest && styles.unsampled >= UNSAMPLED_FRACTION * threshold)
            film_allocate(styles.brightest, block);
        else if (styles.dimmest && styles.unsampled + film_block_peak(film_block_at(styles.dimmest, block)) <
                                       RELEASE_FRACTION * threshold)
            film_release(styles.dimmest, block);
        else
            return;
    }
}

void style_slots_update(const exposure *meter, film_array films, bool all)
{
    id_queue blocks = {0};
    if (all && films.count > 1)
        instances_queue_blocks(&meter->scene->instances, &blocks, 0);
    for (size_t i = 1; i < films.count; i++)
        for (id_queue *changed = film_events(films.items[i], FILM_PEAK_CHANGED); id_queue_count(changed);)
            id_queue_push(&blocks, id_queue_pop(changed));
    while (id_queue_count(&blocks)) {
        uint32_t block = id_queue_pop(&blocks);
        if (device_scene_block(meter->scene, block)->texel_count)
            block_update(films, block, exposure_discard_threshold(meter));
    }
    id_queue_free(&blocks);
    for (size_t i = 1; i < films.count; i++)
        film_send_slots(films.items[i]);
}
