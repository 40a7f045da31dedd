#include "bake/film/film.h"

#include "scene/result.h"

#include <string.h>

static const buffer_name CELL_BUFFERS[] = {BUFFER_DIRECT,         BUFFER_BOUNCE,   BUFFER_WITNESSES,
                                           BUFFER_FIRST_PREVIEWS, BUFFER_FILTERED, BUFFER_SHOWN};

struct film {
    const device_scene *scene;
    workspace *space;
    uint32_t style;
    film_constants constants;
    bool is_new, has_new_changes;
    ARRAY(film_block) blocks;
    index_array slots; /* by block; NONE if it has none */
    index_array free_slots;
    uint32_t slot_count;
    bool are_slots_sent;
    id_queue events[FILM_EVENT_COUNT];
    id_queue unfinished; /* the blocks that have been sampled since film_finish() */
    id_queue doubted;    /* this holds all the blocks that are in doubt, and some that were */
};

film *film_create(const device_scene *resident, workspace *layer, uint32_t style)
{
    film *light = NEW(film, 1);
    *light = (film){.scene = resident, .space = layer, .style = style, .is_new = true};
    return light;
}

void film_destroy(film *light)
{
    ARRAY_FREE(light->blocks);
    ARRAY_FREE(light->slots);
    ARRAY_FREE(light->free_slots);
    for (film_event event = 0; event < FILM_EVENT_COUNT; event++)
        id_queue_free(&light->events[event]);
    id_queue_free(&light->unfinished);
    id_queue_free(&light->doubted);
    free(light);
}

static void slot_take(film *light, uint32_t block)
{
    index_array *vacant = &light->free_slots;
    light->slots.items[block] = vacant->count ? vacant->items[--vacant->count] : light->slot_count++;
    light->are_slots_sent = false;
}

static void slot_return(film *light, uint32_t block)
{
    ARRAY_PUSH(light->free_slots, light->slots.items[block]);
    light->slots.items[block] = NONE;
    light->are_slots_sent = false;
}

static void constants_set(film *light, film_constants wanted)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
    if (light->is_new || memcmp(&wanted, &light->constants, sizeof wanted) != 0)
        workspace_write(light->space, BUFFER_FILM, 0, 1, &wanted);
    light->constants = wanted;
}

void film_follow(film *light, const scene_change *change)
{
    uint32_t block_count = device_scene_block_count(light->scene);
    ARRAY_RESIZE(light->blocks, block_count);
    while (light->slots.count < block_count)
        ARRAY_PUSH(light->slots, NONE), light->are_slots_sent = false;
    for (size_t i = 0; i < change->freed.count; i++) {
        range freed = change->freed.items[i].blocks;
        for (uint32_t block = freed.first; block < range_end(freed); block++) {
            light->blocks.items[block] = (film_block){0};
            if (film_has_slot(light, block))
                slot_return(light, block);
        }
    }

    bool is_dense = light->style == LAYER_STATIC || device_scene_averages(light->scene);
    bool may_lack_slots = is_dense && (light->is_new || change->blocks_moved || change->is_fresh);
    for (uint32_t block = 0; block < block_count && may_lack_slots; block++)
        if (device_scene_block(light->scene, block)->texel_count && !film_has_slot(light, block))
            slot_take(light, block);
    film_send_slots(light);
    film_constants constants = light->constants;
    constants.has_extras = light->style == LAYER_STATIC && light->scene->settings->outputs;
    constants.change_cube = BLOCK_SIDE / light->scene->layout->density;
    if (light->is_new) {
        constants.change_stamp = 1;
        workspace_zero(light->space, BUFFER_CHANGED_CUBES, 0, CHANGED_CUBE_PLACES);
    }
    constants_set(light, constants);
    light->is_new = false;
}

void film_set_floors(film *light, float noise_floor, float least_noise_floor, float negligible_light)
{
    film_constants constants = light->constants;
    constants.noise_floor = noise_floor, constants.least_noise_floor = least_noise_floor;
    constants.negligible_light = negligible_light;
    constants_set(light, constants);
}

uint32_t film_style(const film *light)
{
    return light->style;
}

workspace *film_workspace(const film *light)
{
    return light->space;
}

bool film_has_extras(const film *light)
{
    return light->constants.has_extras;
}

const film_block *film_block_at(const film *light, uint32_t block)
{
    return &light->blocks.items[block];
}

id_queue *film_events(film *light, film_event event)
{
    return &light->events[event];
}

bool film_has_slot(const film *light, uint32_t block)
{
    return light->slots.items[block] != NONE;
}

void film_allocate(film *light, uint32_t block)
{
    slot_take(light, block);
    id_queue_push(&light->events[FILM_ALLOCATED], block);
}

void film_release(film *light, uint32_t block)
{
    slot_return(light, block);
    film_note_redrawn(light, block);
}

void film_send_slots(film *light)
{
    if (light->are_slots_sent)
        return;
    workspace_write(light->space, BUFFER_FILM_SLOTS, 0, light->slots.count, light->slots.items);
    for (size_t i = 0; i < COUNT_OF(CELL_BUFFERS); i++)
        workspace_reserve(light->space, CELL_BUFFERS[i], (size_t)light->slot_count * LANES);
    workspace_reserve(light->space, BUFFER_HISTORIES, light->slot_count);
    light->are_slots_sent = true;
}

static void doubt_clear(film_block *state)
{
    state->is_doubted = state->is_sentinel = state->is_near_edit = state->is_shifted = false;
    state->drift = (vec3){0};
}

void film_set_samples(film *light, uint32_t block, term which, uint32_t samples, float noise)
{
    if (which == TERM_BOUNCE) {
        if (!light->blocks.items[block].samples[TERM_BOUNCE])
            light->blocks.items[block].judged_at = light->scene->constants.edit;
        film_forget_witness(light, block);
        doubt_clear(&light->blocks.items[block]);
    }
    light->blocks.items[block].samples[which] = samples;
    film_set_noise(light, block, which, noise);
    film_refilter(light, block);
}

void film_add_round(film *light, uint32_t block, film_round round, float noise, float half_noise)
{
    vec3 drift = light->blocks.items[block].drift;
    film_set_samples(light, block, TERM_BOUNCE, round.first_sample + round.sample_count, noise);
    light->blocks.items[block].drift = drift;
    light->blocks.items[block].witness = round;
    light->blocks.items[block].witnessed_noise = half_noise;
}

void film_doubt(film *light, uint32_t block, vec3 drift, bool is_shifted)
{
    film_block *state = &light->blocks.items[block];
    state->is_sentinel = false, state->is_doubted = true, state->is_shifted |= is_shifted;
    state->drift = vec3_add(state->drift, drift);
    id_queue_push(&light->doubted, block);
    id_queue_push(&light->events[FILM_UNCHECKED], block);
    if (is_shifted)
        film_note_redrawn(light, block);
}

void film_doubt_near_edit(film *light, uint32_t block)
{
    film_doubt(light, block, (vec3){0}, false);
    light->blocks.items[block].is_near_edit = true;
    film_refilter(light, block);
    film_note_redrawn(light, block);
}

void film_post_sentinel(film *light, uint32_t block)
{
    film_doubt(light, block, (vec3){0}, false);
    light->blocks.items[block].is_sentinel = true;
}

void film_end_doubt(film *light, uint32_t block, float noise, bool is_corrected, vec3 drift)
{
    if (is_corrected || light->blocks.items[block].is_shifted)
        film_refilter(light, block);
    doubt_clear(&light->blocks.items[block]);
    light->blocks.items[block].judged_at = light->scene->constants.edit;
    light->blocks.items[block].drift = drift;
    light->has_new_changes |= is_corrected;
    film_set_noise(light, block, TERM_BOUNCE, noise);
}

bool film_has_doubts(film *light)
{
    for (; id_queue_count(&light->doubted); id_queue_pop(&light->doubted)) {
        uint32_t block = id_queue_at(&light->doubted, 0);
        if (light->blocks.items[block].is_doubted && film_has_slot(light, block))
            return true;
    }
    return false;
}

void film_forget_witness(film *light, uint32_t block)
{
    light->blocks.items[block].witness = (film_round){0};
    light->blocks.items[block].discount = 0;
}

bool film_take_new_changes(film *light)
{
    bool has_any = light->has_new_changes;
    light->has_new_changes = false;
    return has_any;
}

void film_forget_changes(film *light)
{
    film_constants constants = light->constants;
    constants.change_stamp = constants.change_stamp % UINT8_MAX + 1;
    constants_set(light, constants);
    if (constants.change_stamp == 1)
        workspace_zero(light->space, BUFFER_CHANGED_CUBES, 0, CHANGED_CUBE_PLACES);
}

void film_set_noise(film *light, uint32_t block, term which, float noise)
{
    light->blocks.items[block].noise[which] = noise;
    light->blocks.items[block].is_unmeasured &= which != TERM_BOUNCE;
    id_queue_push(&light->events[FILM_UNCHECKED], block);
}

void film_discount_samples(film *light, uint32_t block, uint32_t samples)
{
    film_block *state = &light->blocks.items[block];
    film_forget_witness(light, block);
    state->discount = 1 - (float)samples / (float)state->samples[TERM_BOUNCE];
    state->samples[TERM_BOUNCE] = samples, state->resting_count = 0;
    state->sequence++;
    film_set_noise(light, block, TERM_BOUNCE, INFINITY);
}

void film_drop_samples(film *light, uint32_t block, term which)
{
    film_block *state = &light->blocks.items[block];
    state->samples[which] = 0;
    if (which == TERM_DIRECT) {
        state->reached_lights = 0;
    } else {
        film_note_paths(light, block, 0, 0, false);
        film_forget_witness(light, block);
        doubt_clear(state);
        state->sequence = 0;
    }
    id_queue_push(&light->events[FILM_UNCHECKED], block);
}

void film_forget_noise(film *light, uint32_t block, term which)
{
    light->blocks.items[block].noise[which] = INFINITY;
    light->blocks.items[block].is_unmeasured |= which == TERM_BOUNCE;
    id_queue_push(&light->events[FILM_UNCHECKED], block);
}

void film_set_peak(film *light, uint32_t block, term which, float lux)
{
    light->blocks.items[block].peaks[which] = lux;
    id_queue_push(&light->events[FILM_PEAK_CHANGED], block);
}

void film_set_brightness(film *light, uint32_t block, float lux)
{
    light->blocks.items[block].brightness = lux;
}

void film_add_reached_lights(film *light, uint32_t block, uint32_t lights)
{
    light->blocks.items[block].reached_lights |= lights;
}

void film_note_paths(film *light, uint32_t block, uint32_t learnt_samples, uint32_t resting_count,
                     bool is_unexplained)
{
    film_block *state = &light->blocks.items[block];
    state->learnt_samples = learnt_samples;
    state->resting_count = (uint8_t)resting_count;
    state->is_unexplained = is_unexplained;
}

void film_read_history(const film *light, uint32_t block, film_history *history)
{
    block_history whole;
    workspace_read(light->space, BUFFER_HISTORIES, light->slots.items[block], 1, &whole);
    memcpy(history->moments, whole.map.moments, sizeof history->moments);
    memcpy(history->squares, whole.squares, sizeof history->squares);
    memcpy(history->path_counts, whole.path_counts, sizeof history->path_counts);
}

void film_write_history(film *light, uint32_t block, const film_history *history)
{
    block_history whole = {0};
    memcpy(whole.map.moments, history->moments, sizeof history->moments);
    memcpy(whole.squares, history->squares, sizeof history->squares);
    memcpy(whole.path_counts, history->path_counts, sizeof history->path_counts);
    workspace_write(light->space, BUFFER_HISTORIES, light->slots.items[block], 1, &whole);
}

void film_set_thin_pool(film *light, uint32_t block, bool has_one)
{
    if (light->blocks.items[block].has_thin_pool != has_one)
        id_queue_push(&light->events[FILM_UNCHECKED], block);
    light->blocks.items[block].has_thin_pool = has_one;
}

void film_recheck_all(film *light)
{
    instances_queue_blocks(&light->scene->instances, &light->events[FILM_UNCHECKED], 0);
}

void film_note_redrawn(film *light, uint32_t block)
{
    id_queue_push(&light->events[FILM_REDRAWN], block);
}

void film_refilter(film *light, uint32_t block)
{
    id_queue_push(&light->events[FILM_UNFILTERED], block);
    id_queue_push(&light->unfinished, block);
}

void film_finish(film *light)
{
    while (id_queue_count(&light->unfinished))
        id_queue_push(&light->events[FILM_UNFILTERED], id_queue_pop(&light->unfinished));
}

bool film_is_finished(const film *light)
{
    return !id_queue_count(&light->unfinished) && !id_queue_count(&light->events[FILM_UNCHECKED]);
}

void film_note_averaged(film *light, uint32_t block)
{
    light->blocks.items[block].is_averaged = true;
    id_queue_push(&light->events[FILM_UNFILTERED], block);
}

void film_restart_average(film *light)
{
    for (size_t i = 0; i < light->blocks.count; i++)
        light->blocks.items[i].is_averaged = false;
}
