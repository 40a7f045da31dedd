#include "bake/beams.h"
#include "bake/level.h"
#include "bake/light_tree.h"

#include <string.h>

/* How many lamps a texel is near to, in the mean. A threshold is kept while it is within a factor of these.
 */
#define NEAR_LAMPS 8.0F
#define FEWEST_NEAR_LAMPS 3.0F
#define MOST_NEAR_LAMPS 16.0F
#define SURVEY_POINTS 256
#define EXPONENTS 256 /* of a float */

#define MOST_SUSPECTS 16
#define MASK_CHANNELS 4

static bool is_lamp(const resident_light *light)
{
    return light->is_on && light->record.beam != BEAM_SUN;
}

static float distance_to(const light_record *light, vec3 point)
{
    return vec3_length(vec3_subtract(light->frame.translation, point));
}

/* Yields a bit for each channel that an earlier light within reach of this one has taken. */
static uint32_t channels_taken(const light_table *table, const index_array *masked, const light_record *light)
{
    uint32_t taken = 0;
    for (size_t i = 0; i < masked->count; i++) {
        const light_record *other = &table->slots.items[masked->items[i]].record;
        if (distance_to(other, light->frame.translation) < beam_reach(light) + beam_reach(other))
            taken |= 1U << other->channel;
    }
    return taken;
}

/* Lights that the engine draws choose first. Lights whose ranges do not meet share a channel. */
static void channels_assign(level *world)
{
    light_table *table = &world->lights;
    table->channels.count = table->unmasked_count = 0;
    if (!(world->settings->outputs & OUTPUT_SHADOWMASK))
        return;
    while (table->channels.count < table->slots.count)
        ARRAY_PUSH(table->channels, -1);
    index_array masked = {0};
    for (word direct = 0; direct <= LIGHT_IS_DIRECT; direct += LIGHT_IS_DIRECT) {
        for (uint32_t slot = 0; slot < table->slots.count; slot++) {
            light_record *light = &table->slots.items[slot].record;
            if (!table->slots.items[slot].is_on || table->slots.items[slot].style != LAYER_STATIC ||
                (light->flags & LIGHT_IS_DIRECT) != direct)
                continue;
            word channel = 0;
            for (uint32_t taken = channels_taken(table, &masked, light); taken & 1; taken >>= 1)
                channel++;
            table->unmasked_count += channel == MASK_CHANNELS;
            if (channel < MASK_CHANNELS) {
                light->channel = channel, table->channels.items[slot] = (int8_t)channel;
                ARRAY_PUSH(masked, slot);
            }
        }
    }
    ARRAY_FREE(masked);
}

/* 0 for no light at all. */
static int exponent_of(float lux)
{
    return lux > 0 ? CLAMP(ilogbf(lux), 1 - EXPONENTS / 2, EXPONENTS / 2 - 1) + EXPONENTS / 2 : 0;
}

/* For each power of two, the mean number of lamps that could give a texel at least that many lux. */
static void lamps_survey(const level *world, float counts[EXPONENTS])
{
    const light_table *table = &world->lights;
    size_t block_count = world->instances.blocks.count, points = 0;
    for (size_t i = 0; i < block_count; i += block_count / SURVEY_POINTS + 1) {
        const block_state *block = &world->instances.blocks.items[i];
        points += block->texel_count > 0;
        for (size_t slot = 0; slot < table->slots.count && block->texel_count; slot++) {
            const resident_light *light = &table->slots.items[slot];
            float distance = MAX(distance_to(&light->record, block->centre), block->radius);
            if (is_lamp(light) && distance < beam_reach(&light->record))
                counts[exponent_of(light->strength / (distance * distance))]++;
        }
    }
    for (int i = EXPONENTS - 1; i >= 0; i--)
        counts[i] = counts[i] / (float)MAX(points, 1) + (i + 1 < EXPONENTS ? counts[i + 1] : 0);
}

static void threshold_choose(level *world)
{
    float counts[EXPONENTS] = {0}, *threshold = &world->lights.threshold;
    lamps_survey(world, counts);
    float near_now = counts[exponent_of(*threshold)];
    if (!world->change.is_fresh && near_now <= MOST_NEAR_LAMPS &&
        (near_now >= FEWEST_NEAR_LAMPS || *threshold == 0))
        return;
    int exponent = 0;
    while (exponent < EXPONENTS - 1 && counts[exponent] > NEAR_LAMPS)
        exponent++;
    *threshold = exponent ? ldexpf(1, exponent - EXPONENTS / 2) : 0;
}

static float near_radius_of(const level *world, const resident_light *light)
{
    const light_record *record = &light->record;
    float all = MIN(beam_reach(record) / NEAR_FADE_START, FAR_AWAY);
    if (!is_lamp(light) || world->lights.threshold == 0 || record->channel != NONE ||
        level_reads_probes(world))
        return all;
    return CLAMP(sqrtf(light->strength / world->lights.threshold), 2 * beam_size(record), all);
}

static bool is_in(const resident_light *light, const layer *own)
{
    return light->is_on && light->style == own->style;
}

static void lamps_list(level *world)
{
    layer *own = world->layer;
    source_array sources = {0};
    word *indices = NEW(word, world->lights.slots.count);
    own->has_far_lamps = false;
    for (size_t slot = 0; slot < world->lights.slots.count; slot++) {
        const resident_light *light = &world->lights.slots.items[slot];
        const light_record *record = &light->record;
        indices[slot] = is_lamp(light) && is_in(light, own) ? (word)own->lights.count : NONE;
        if (indices[slot] == NONE)
            continue;
        ARRAY_PUSH(sources, (light_source_bound){.centre = record->frame.translation,
                                                 .radius = beam_size(record),
                                                 .power = light->strength,
                                                 .reach = beam_reach(record),
                                                 .near_radius = record->near_radius,
                                                 .near_reach = record->near_radius,
                                                 .axis = vec3_scale(record->frame.column[2], -1),
                                                 .cone = record->cone,
                                                 .id = (word)own->lights.count});
        ARRAY_PUSH(own->lights, *record);
        own->has_far_lamps |= (record->flags & LIGHT_IS_DIRECT) &&
                              record->near_radius < MIN(beam_reach(record) / NEAR_FADE_START, FAR_AWAY);
    }
    light_tree_send(world->memory.space, BUFFER_LAMP_NODES, &sources, NULL);
    workspace_write(world->memory.space, BUFFER_LAMP_INDICES, 0, world->lights.slots.count, indices);
    free(indices);
    ARRAY_FREE(sources);
}

/* Lists a light as it was and as it is, if they differ. The old one's map and profile may be gone, so it is
 * listed as lighting all that they could have. */
static void suspects_list(layer *own, const resident_light *before, const resident_light *after)
{
    if (!is_in(before, own) && !is_in(after, own))
        return;
    bool keeps_beam = is_in(before, own) && is_in(after, own) &&
                      content_hash_equal(before->beam, after->beam) &&
                      before->record.channel == after->record.channel;
    if (keeps_beam && vec3_equal(before->record.intensity, after->record.intensity) &&
        before->record.indirect == after->record.indirect &&
        before->record.near_radius == after->record.near_radius)
        return;
    light_record old = before->record, new = after->record;
    old.map.first_pixel = 0;
    old.beam = old.beam == BEAM_PROFILE ? BEAM_POINT : old.beam;
    if (keeps_beam) {
        new.near_radius = MAX(old.near_radius, new.near_radius);
        new.intensity = vec3_max(old.intensity, new.intensity);
    } else if (is_in(before, own)) {
        ARRAY_PUSH(own->lights, old);
    }
    if (is_in(after, own))
        ARRAY_PUSH(own->lights, new);
}

/* Yields the row after the last. */
static size_t rows_send(level *world, const light_record *lights, size_t count, size_t first_row)
{
    size_t row_count = (count + BVH_WIDTH - 1) / BVH_WIDTH;
    light_row *rows = NEW(light_row, row_count);
    for (size_t i = 0; i < count; i++) {
        light_row *row = &rows[i / BVH_WIDTH];
        for (int axis = 0; axis < 3; axis++)
            row->position[axis][i % BVH_WIDTH] = lights[i].frame.translation.axis[axis];
        row->near_radius[i % BVH_WIDTH] = lights[i].near_radius;
        row->seed[i % BVH_WIDTH] = lights[i].seed;
    }
    workspace_write(world->memory.space, BUFFER_LIGHT_ROWS, first_row, row_count, rows);
    free(rows);
    return first_row + row_count;
}

/* For the selected layer. `before` is by slot. */
static void lights_send(level *world, const resident_light *before)
{
    const light_table *table = &world->lights;
    layer *own = world->layer;
    own->lights.count = 0;
    for (size_t slot = 0; slot < table->slots.count; slot++)
        if (is_in(&table->slots.items[slot], own) && !is_lamp(&table->slots.items[slot]))
            ARRAY_PUSH(own->lights, table->slots.items[slot].record);
    own->sun_count = (word)own->lights.count;
    lamps_list(world);
    own->light_count = (word)own->lights.count;

    for (size_t slot = 0; slot < table->slots.count; slot++)
        suspects_list(own, &before[slot], &table->slots.items[slot]);
    if (own->lights.count - own->light_count > MOST_SUSPECTS) {
        own->lights.count = own->light_count;
        own->relights_all = true;
        own->group_flags |= JOB_LAMPS;
    }
    own->suspect_count = (word)own->lights.count - own->light_count;
    size_t rows = rows_send(world, own->lights.items, own->light_count, 0);
    rows_send(world, own->lights.items + own->light_count, own->suspect_count, rows);
    workspace_write(world->memory.space, BUFFER_LIGHTS, 0, own->lights.count, own->lights.items);
}

void lights_update(level *world)
{
    light_table *table = &world->lights;
    ARRAY_RESIZE(table->slots, MAX(table->slots.count, scene_slot_count(world->scene, SCENE_LIGHT)));
    resident_light *before = memory_copy(table->slots.items, table->slots.count * sizeof *before);
    for (uint32_t slot = 0; slot < table->slots.count; slot++)
        beam_update(world, scene_at(world->scene, SCENE_LIGHT, slot), &table->slots.items[slot]);
    world->frame.slot_count = (word)table->slots.count;
    channels_assign(world);
    threshold_choose(world);
    table->has_soft = false;
    for (size_t slot = 0; slot < table->slots.count; slot++) {
        resident_light *light = &table->slots.items[slot];
        light->record.slot = (word)slot;
        light->record.near_radius = near_radius_of(world, light);
        table->has_soft |= light->is_on && (light->record.flags & LIGHT_IS_SOFT);
    }
    EACH_LAYER (own, world) {
        layer_select(world, own);
        lights_send(world, before);
    }
    free(before);
}

void lights_free(light_table *lights)
{
    for (size_t slot = 0; slot < lights->slots.count; slot++)
        blob_release(lights->slots.items[slot].profile);
    ARRAY_FREE(lights->slots);
    ARRAY_FREE(lights->channels);
}
