/* The film of one style: how many samples each block has, how noisy they are, and where they accumulate on
 * the device. Only film.c writes this. It lists the blocks that have changed in queues, which the other parts
 * of the baker empty. */
#pragma once

#include "bake/scene/device_scene.h"
#include "kernels/integrator/records.h"

/* The two parts of a texel's light, which are sampled and dropped separately. */
typedef enum term {
    TERM_DIRECT, /* the direct light of suns and near lamps */
    TERM_BOUNCE, /* all other light */
    TERM_COUNT
} term;

/* Some paths from each texel of a block, as in a bounce_job. */
typedef struct film_round {
    uint32_t first_sample;
    uint16_t sample_count;
    uint8_t run_length, resting_count;
} film_round;

typedef struct film_block {
    uint32_t samples[TERM_COUNT];
    float noise[TERM_COUNT]; /* relative; infinite until it is measured again */
    float peaks[TERM_COUNT]; /* lux, in the preview, over texels and channels; kept only for styles */
    float brightness;        /* lux: the preview's mean luminance */
    uint32_t learnt_samples; /* how many of its paths a texel its direction map holds */
    uint32_t reached_lights; /* a LIGHT_BIT() for each light that its direct term may hold */
    word judged_at;          /* the version in which its bounce term was begun, or last found to be right */
    film_round witness;      /* its last round; empty if the device does not hold that */
    float witnessed_noise;   /* of its bounce term after that round, between the halves of its samples */
    vec3 drift;        /* by channel: the relative change in its preview that no correction has followed */
    float discount;    /* as in its next bounce_job */
    uint16_t sequence; /* as in a bounce_job */
    uint8_t resting_count; /* of the texels that may rest in its next round */
    bool is_doubted;       /* an edit may have changed its bounce term, so its witness is to be replayed */
    bool is_sentinel;      /* it is in doubt though nothing has shown a change there */
    bool is_near_edit;     /* it is in doubt, and so near the edit that single texels may have changed */
    bool is_shifted;       /* it shows the change in its preview meanwhile */
    bool is_unmeasured;    /* the noise of its bounce term is to be measured again before it may stop */
    bool is_unexplained;   /* its bounce term holds far more light than its preview */
    bool has_thin_pool;    /* a pool of light that is narrower than a texel may lie in it */
    bool is_averaged;      /* a pass of the running average has reached it */
} film_block;

/* The part of a block_history that cannot be worked out again. */
typedef struct film_history {
    word moments[MAP_BINS + 1];
    word path_counts[LANES];
    float squares[LANES];
} film_history;

/* Each of these names a queue of blocks. */
typedef enum film_event {
    FILM_PEAK_CHANGED, /* it may have become worth a slot, or ceased to be */
    FILM_ALLOCATED,    /* it has been given a slot, which holds nothing yet */
    FILM_UNCHECKED,    /* it may need more samples */
    FILM_UNFILTERED,   /* it has samples that are not shown yet */
    FILM_REDRAWN,      /* the light that it shows has changed */
    FILM_SURPRISED,    /* it was a sentinel, and its light has changed greatly */
    FILM_EVENT_COUNT
} film_event;

typedef struct film film;
/* These are in the order of their styles, so the static one is the first. */
typedef ARRAY(film *) film_array;

film *film_create(const device_scene *resident, workspace *layer, uint32_t style);
void film_destroy(film *light);
/* Forgets the blocks that were freed. In the static style, and in a running average, every block gets a slot.
 */
void film_follow(film *light, const scene_change *change);
/* These are as in film_constants. */
void film_set_floors(film *light, float noise_floor, float least_noise_floor, float negligible_light);

uint32_t film_style(const film *light);
workspace *film_workspace(const film *light);
bool film_has_extras(const film *light);
const film_block *film_block_at(const film *light, uint32_t block);
id_queue *film_events(film *light, film_event event);

/* A block without a slot is not sampled, and is black. */
bool film_has_slot(const film *light, uint32_t block);
void film_allocate(film *light, uint32_t block);
void film_release(film *light, uint32_t block);
/* Tells the device of the slots that were allocated or released. */
void film_send_slots(film *light);

/* After the device has added samples to a term, or has been given saved ones: `samples` is their new total.
 */
void film_set_samples(film *light, uint32_t block, term which, uint32_t samples, float noise);
/* After the device has added a round to the bounce term. */
void film_add_round(film *light, uint32_t block, film_round round, float noise, float half_noise);
/* Puts the bounce term in doubt, after its preview has moved by `drift`. */
void film_doubt(film *light, uint32_t block, vec3 drift, bool is_shifted);
/* Also has it filtered and shown again, since its texels may have other neighbours now. */
void film_doubt_near_edit(film *light, uint32_t block);
void film_post_sentinel(film *light, uint32_t block);
/* After its witness has been replayed. `drift` is what is left of that. */
void film_end_doubt(film *light, uint32_t block, float noise, bool is_corrected, vec3 drift);
bool film_has_doubts(film *light);
/* After a round was planned but not added, so that the last one can no longer be replayed, and any discount
 * has been applied. */
void film_forget_witness(film *light, uint32_t block);
/* Returns whether a replay has found a change since the last call. */
bool film_take_new_changes(film *light);
/* Empties the set of places where the light has changed. */
void film_forget_changes(film *light);
/* Has the bounce term count as only so many samples, which is the start of a round, and go on from there. */
void film_discount_samples(film *light, uint32_t block, uint32_t samples);
void film_drop_samples(film *light, uint32_t block, term which);
void film_set_noise(film *light, uint32_t block, term which, float noise);
/* The term keeps its samples, but may not stop until its noise has been measured again. */
void film_forget_noise(film *light, uint32_t block, term which);
void film_set_peak(film *light, uint32_t block, term which, float lux);
void film_set_brightness(film *light, uint32_t block, float lux);
void film_add_reached_lights(film *light, uint32_t block, uint32_t lights);
void film_note_paths(film *light, uint32_t block, uint32_t learnt_samples, uint32_t resting_count,
                     bool is_unexplained);
/* These copy a block's history from and to the device, for saved samples. */
void film_read_history(const film *light, uint32_t block, film_history *history);
void film_write_history(film *light, uint32_t block, const film_history *history);
void film_set_thin_pool(film *light, uint32_t block, bool has_one);
/* Has every block put to the stopping rule again. */
void film_recheck_all(film *light);
/* After the device has changed what a block shows. */
void film_note_redrawn(film *light, uint32_t block);

/* Has a block filtered again, now and once more at the end. */
void film_refilter(film *light, uint32_t block);
/* A block is filtered with its neighbours' samples. So once all sampling is done, this queues for the filter
 * every block that has been sampled since the last call. */
void film_finish(film *light);
bool film_is_finished(const film *light);

void film_note_averaged(film *light, uint32_t block);
/* Has the next pass of the running average start from black. */
void film_restart_average(film *light);

static inline float film_block_peak(const film_block *block)
{
    return block->peaks[TERM_DIRECT] + block->peaks[TERM_BOUNCE];
}
