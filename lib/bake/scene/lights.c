#include "bake/scene/lights.h"

#include "bake/scene/device_scene.h"
#include "bake/scene/light_tree.h"
#include "bake/scene/near_threshold.h"
#include "scene/result.h"

#include <string.h>

/* With more edited lights, following each one costs more than lighting everything again. */
#define MOST_EDITED_LIGHTS 16
#define MASK_CHANNELS 4

static float distance_to(const light_record *light, vec3 point)
{
    return vec3_length(vec3_subtract(light->frame.translation, point));
}

/* Returns a bit for each channel that an earlier light within reach of this one has taken. */
static uint32_t channels_taken(const light_table *table, const index_array *masked, const light_record *light)
{
    uint32_t taken = 0;
    for (size_t i = 0; i < masked->count; i++) {
        const light_record *other = &table->slots.items[masked->items[i]].record;
        if (distance_to(other, light->frame.translation) < light_reach(light) + light_reach(other))
            taken |= 1U << other->channel;
    }
    return taken;
}

/* Lights that the engine draws choose first. Lights whose ranges do not meet share a channel. */
static void channels_assign(light_table *table, const scene_settings *settings)
{
    table->channels.count = table->unmasked_count = 0;
    if (!(settings->outputs & OUTPUT_SHADOWMASK))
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

static float near_radius_of(const light_table *table, const device_scene *resident,
                            const resident_light *light)
{
    const light_record *record = &light->record;
    float all = MIN(light_reach(record) / NEAR_FADE_START, FAR_AWAY);
    if (!resident_light_is_lamp(light) || table->near_threshold == 0 || record->channel != NONE ||
        resident->reads_probes)
        return all;
    return CLAMP(sqrtf(light->strength / table->near_threshold), 2 * light_size(record), all);
}

static bool is_in(const resident_light *light, const source_set *sources)
{
    return light->is_on && light->style == sources->constants.style;
}

static void lamps_list(const light_table *table, source_set *sources)
{
    source_array bounds = {0};
    word *indices = NEW(word, table->slots.count);
    sources->constants.has_far_lamps = false;
    for (size_t slot = 0; slot < table->slots.count; slot++) {
        const resident_light *light = &table->slots.items[slot];
        const light_record *record = &light->record;
        indices[slot] =
            resident_light_is_lamp(light) && is_in(light, sources) ? (word)sources->lights.count : NONE;
        if (indices[slot] == NONE)
            continue;
        ARRAY_PUSH(bounds, (light_source_bound){.centre = record->frame.translation,
                                                .radius = light_size(record),
                                                .power = light->strength,
                                                .reach = light_reach(record),
                                                .near_radius = record->near_radius,
                                                .near_reach = record->near_radius,
                                                .axis = vec3_scale(record->frame.column[2], -1),
                                                .cone = record->cone,
                                                .id = (word)sources->lights.count});
        ARRAY_PUSH(sources->lights, *record);
        sources->constants.has_far_lamps |=
            (record->flags & LIGHT_IS_DIRECT) &&
            record->near_radius < MIN(light_reach(record) / NEAR_FADE_START, FAR_AWAY);
    }
    light_tree_send(sources->space, BUFFER_LAMP_NODES, &bounds, NULL);
    workspace_write(sources->space, BUFFER_LAMP_INDICES, 0, table->slots.count, indices);
    free(indices);
    ARRAY_FREE(bounds);
}

/* Lists a light as it was and as it is, if they differ. The old one's map and profile may be gone, so it is
 * listed as lighting all that they could have. */
static void edits_list(source_set *sources, const resident_light *before, const resident_light *after)
{
    if (!is_in(before, sources) && !is_in(after, sources))
        return;
    bool keeps_beam = is_in(before, sources) && is_in(after, sources) &&
                      content_hash_equal(before->beam, after->beam) &&
                      before->record.channel == after->record.channel;
    if (keeps_beam && vec3_equal(before->record.intensity, after->record.intensity) &&
        before->record.indirect == after->record.indirect &&
        before->record.near_radius == after->record.near_radius)
        return;
    light_record old = before->record, new = after->record;
    old.map.first_pixel = 0;
    old.kind = old.kind == LIGHT_KIND_PROFILE ? LIGHT_KIND_POINT : old.kind;
    if (keeps_beam) {
        new.near_radius = MAX(old.near_radius, new.near_radius);
        new.intensity = vec3_max(old.intensity, new.intensity);
    } else if (is_in(before, sources)) {
        ARRAY_PUSH(sources->lights, old);
    }
    if (is_in(after, sources))
        ARRAY_PUSH(sources->lights, new);
}

/* Returns the row after the last. */
static size_t rows_send(workspace *space, const light_record *lights, size_t count, size_t first_row)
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
    workspace_write(space, BUFFER_LIGHT_ROWS, first_row, row_count, rows);
    free(rows);
    return first_row + row_count;
}

/* `before` has the lights as they were, by slot. */
static void lights_send(const light_table *table, source_set *sources, const resident_light *before)
{
    sources->lights.count = 0;
    for (size_t slot = 0; slot < table->slots.count; slot++)
        if (is_in(&table->slots.items[slot], sources) && !resident_light_is_lamp(&table->slots.items[slot]))
            ARRAY_PUSH(sources->lights, table->slots.items[slot].record);
    sources->constants.slot_count = (word)table->slots.count;
    sources->constants.sun_count = (word)sources->lights.count;
    lamps_list(table, sources);
    sources->constants.light_count = (word)sources->lights.count;

    for (size_t slot = 0; slot < table->slots.count; slot++)
        edits_list(sources, &before[slot], &table->slots.items[slot]);
    if (sources->lights.count - sources->constants.light_count > MOST_EDITED_LIGHTS) {
        sources->lights.count = sources->constants.light_count;
        sources->lamps_changed = true;
    }
    sources->constants.edited_light_count = (word)sources->lights.count - sources->constants.light_count;
    size_t rows = rows_send(sources->space, sources->lights.items, sources->constants.light_count, 0);
    rows_send(sources->space, sources->lights.items + sources->constants.light_count,
              sources->constants.edited_light_count, rows);
    workspace_write(sources->space, BUFFER_LIGHTS, 0, sources->lights.count, sources->lights.items);
}

void lights_update(light_table *table, const device_scene *resident, source_set_array styles)
{
    ARRAY_RESIZE(table->slots, MAX(table->slots.count, scene_slot_count(resident->snapshot, SCENE_LIGHT)));
    resident_light *before = memory_copy(table->slots.items, table->slots.count * sizeof *before);
    for (uint32_t slot = 0; slot < table->slots.count; slot++)
        resident_light_update(&table->slots.items[slot], resident,
                              scene_at(resident->snapshot, SCENE_LIGHT, slot));
    channels_assign(table, resident->settings);
    table->near_threshold =
        near_threshold_choose(table->slots.items, table->slots.count, &resident->instances);
    for (size_t slot = 0; slot < table->slots.count; slot++) {
        resident_light *light = &table->slots.items[slot];
        light->record.slot = (word)slot;
        light->record.near_radius = near_radius_of(table, resident, light);
    }
    for (size_t i = 0; i < styles.count; i++)
        lights_send(table, styles.items[i], before);
    free(before);
}

bool lights_need_new_threshold(const light_table *table, const device_scene *resident)
{
    return table->near_threshold !=
           near_threshold_choose(table->slots.items, table->slots.count, &resident->instances);
}

void lights_free(light_table *table)
{
    for (size_t slot = 0; slot < table->slots.count; slot++)
        blob_release(table->slots.items[slot].profile);
    ARRAY_FREE(table->slots);
    ARRAY_FREE(table->channels);
}
