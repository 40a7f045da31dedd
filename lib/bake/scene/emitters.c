#include "bake/scene/emitters.h"

#include "bake/scene/device_scene.h"
#include "bake/scene/emission_distribution.h"
#include "bake/scene/light_tree.h"

typedef struct emitter_list {
    ARRAY(emitter_record) records;
    source_array sources;
    index_array places; /* of each emitter in `emitter_lanes` */
    emitting_array instances;
} emitter_list;

/* What one update works on. */
typedef struct emitter_update {
    const device_scene *resident;
    emitter_list *lists;   /* by style */
    hash_map *kept, *used; /* the distributions of the last update, and those of this one */
    pyramid_cache pyramids;
} emitter_update;

/* Shrinks a triangle to the part in which each barycentric weight is at least `least`. */
static void corners_shrink(vec3 corners[3], vec3 least)
{
    vec3 common = vec3_splat(0);
    for (int i = 0; i < 3; i++)
        common = vec3_add(common, vec3_scale(corners[i], least.axis[i]));
    for (int i = 0; i < 3; i++)
        corners[i] = vec3_add(common, vec3_scale(corners[i], 1 - least.x - least.y - least.z));
}

/* Adds a triangle's light to that of its instance. Its power is twice its intensity, summed over three
 * channels. */
static void instance_add_power(emitter_list *list, const instance *item, uint32_t slot,
                               const light_source_bound *source)
{
    emitting_array *instances = &list->instances;
    if (!instances->count || instances->items[instances->count - 1].slot != slot) {
        const content_hash parts[] = {content_hash_of(&item->record.to_world, sizeof(affine)),
                                      item->geometry->key,
                                      content_hash_of(&item->record.lod_of, sizeof(word)),
                                      item->surface.emission, item->surface.opacity};
        ARRAY_PUSH(*instances,
                   (emitting_instance){slot, item->bounds, .state = content_hash_of(parts, sizeof parts)});
    }
    vec3 along = vec3_scale(source->axis, source->power / 6), against = vec3_scale(along, -1);
    vec3 either = vec3_max(along, against), *towards = instances->items[instances->count - 1].towards;
    bool is_one_sided = source->cone == LIGHT_ONE_SIDED;
    towards[0] = vec3_add(towards[0], is_one_sided ? vec3_max(along, vec3_splat(0)) : either);
    towards[1] = vec3_add(towards[1], is_one_sided ? vec3_max(against, vec3_splat(0)) : either);
}

static void triangle_list(emitter_list *list, const instance *item, uint32_t slot,
                          const material_record *material, const emitting_triangle *emitting)
{
    const scene_mesh *mesh = item->geometry->mesh;
    vec3 corners[3];
    for (size_t i = 0; i < 3; i++) {
        vec3 local =
            vec3_subtract(mesh_position(mesh, 3 * (size_t)emitting->triangle + i), box_centre(mesh->bounds));
        corners[i] = affine_point(&item->record.to_world, vec3_multiply(local, item->geometry->scale));
    }
    vec3 doubled_area = triangle_cross(corners[0], corners[1], corners[2]);
    if (emitting->root != NONE)
        corners_shrink(corners, emitting->least_weights);
    light_source_bound source = {
        .centre = vec3_scale(vec3_add(corners[0], vec3_add(corners[1], corners[2])), 1.0F / 3),
        .power = emitting->mean * vec3_dot(material->emission, vec3_splat(vec3_length(doubled_area))),
        .reach = FAR_AWAY,
        .axis =
            vec3_scale(vec3_normalize(doubled_area), affine_determinant(&item->record.to_world) < 0 ? -1 : 1),
        .cone = material->flags & MATERIAL_DOUBLE_SIDED ? LIGHT_ALL_AROUND : LIGHT_ONE_SIDED,
        .id = (word)list->records.count,
    };
    if (!(source.power > 0))
        return;
    for (int i = 0; i < 3; i++)
        source.radius = MAX(source.radius, vec3_length(vec3_subtract(corners[i], source.centre)));
    instance_add_power(list, item, slot, &source);
    ARRAY_PUSH(list->sources, source);
    ARRAY_PUSH(list->records, (emitter_record){slot, emitting->triangle, emitting->root});
    ARRAY_PUSH(list->places, item->record.first_emitter + emitting->triangle);
}

static const emission_distribution *distribution_obtain(emitter_update *update, const emission_source *source)
{
    content_hash key = emission_source_key(source);
    hash_entry *entry = hash_map_insert(update->used, key);
    if (!entry->pointer)
        entry->pointer = hash_map_get(update->kept, key);
    if (!entry->pointer)
        entry->pointer = emission_distribution_create(update->resident->memory, source, &update->pyramids);
    hash_map_remove(update->kept, key);
    return entry->pointer;
}

/* Lists the triangles of an instance from `first` up to `end`, which have the material in one slot. */
static void run_list(emitter_update *update, uint32_t slot, uint32_t material_slot, uint32_t first,
                     uint32_t end)
{
    const device_scene *resident = update->resident;
    const instance *item = device_scene_instance(resident, slot);
    uint32_t index = materials_index(resident->snapshot, item->object, material_slot);
    const material_record *material = &resident->materials.records.items[index];
    if (first == end || !(material->flags & MATERIAL_EMITS))
        return;
    emitter_list *list = &update->lists[material->style];
    emission_source source = {.mesh = item->geometry->mesh, .triangles = {first, end - first}};
    if (!emission_source_set_material(&source, resident->snapshot,
                                      scene_at(resident->snapshot, SCENE_MATERIAL, index - 1), material)) {
        for (uint32_t triangle = first; triangle < end; triangle++)
            triangle_list(list, item, slot, material, &(emitting_triangle){triangle, NONE, .mean = 1});
        return;
    }
    const emission_distribution *distribution = distribution_obtain(update, &source);
    for (size_t i = 0; i < distribution->triangles.count; i++)
        triangle_list(list, item, slot, material, &distribution->triangles.items[i]);
}

/* Adds each emitting triangle of an instance to the list of its style. What no part covers has slot 0. */
static void instance_list(emitter_update *update, uint32_t slot)
{
    const scene_mesh *mesh = device_scene_instance(update->resident, slot)->geometry->mesh;
    uint32_t listed = 0;
    for (size_t i = 0; mesh->parts && i < mesh->parts->size / sizeof(mesh_part); i++) {
        const mesh_part *part = (const mesh_part *)mesh->parts->data + i;
        run_list(update, slot, 0, listed, part->start / 3);
        listed = (part->start + part->count) / 3;
        run_list(update, slot, part->slot, part->start / 3, listed);
    }
    run_list(update, slot, 0, listed, mesh->triangle_count);
}

/* Gives a style its new list of emitting instances, and notes those that differ from the old one's. */
static void instances_replace(source_set *sources, emitting_array now)
{
    emitting_array before = sources->emitters;
    for (size_t old = 0, new = 0; old < before.count || new < now.count;) {
        uint32_t old_slot = old < before.count ? before.items[old].slot : NONE,
                 new_slot = new < now.count ? now.items[new].slot : NONE;
        bool differs =
            old_slot != new_slot || !content_hash_equal(before.items[old].state, now.items[new].state);
        if (differs && old_slot <= new_slot)
            ARRAY_PUSH(sources->edited_emitters, before.items[old]);
        if (differs && new_slot <= old_slot)
            ARRAY_PUSH(sources->edited_emitters, now.items[new]);
        old += old_slot <= new_slot, new += new_slot <= old_slot;
    }
    ARRAY_FREE(before);
    sources->emitters = now;
}

static void list_send(source_set *sources, emitter_list *list, size_t lane_count)
{
    workspace *space = sources->space;
    instances_replace(sources, list->instances);
    sources->emission_changed |= sources->edited_emitters.count > 0;
    sources->constants.has_emitters = list->records.count > 0;
    if (!list->records.count)
        return;

    word *tree_lanes = NEW(word, list->sources.count), *lanes = NEW(word, lane_count);
    light_tree_send(space, BUFFER_EMITTER_NODES, &list->sources, tree_lanes);
    for (size_t i = 0; i < lane_count; i++)
        lanes[i] = NONE;
    for (size_t i = 0; i < list->places.count; i++)
        lanes[list->places.items[i]] = tree_lanes[i];
    workspace_write(space, BUFFER_EMITTER_LANES, 0, lane_count, lanes);
    workspace_write(space, BUFFER_EMITTERS, 0, list->records.count, list->records.items);
    free(lanes);
    free(tree_lanes);
    ARRAY_FREE(list->records);
    ARRAY_FREE(list->sources);
    ARRAY_FREE(list->places);
}

void emitters_update(emitter_table *table, device_scene *resident, source_set_array styles)
{
    emitter_list *lists = NEW(emitter_list, scene_styles(resident->snapshot)->count);
    hash_map used = {0};
    emitter_update update = {
        .resident = resident, .lists = lists, .kept = &table->distributions, .used = &used};
    size_t lane_count = 0;
    for (uint32_t slot = 0; slot < resident->instances.slots.count; slot++) {
        const instance *item = device_scene_instance(resident, slot);
        if (!item->geometry)
            continue;
        bool emits = item->casts && (item->surface.flags & MATERIAL_EMITS);
        instances_set_first_emitter(&resident->instances, resident, slot, emits ? (word)lane_count : NONE);
        if (emits) {
            instance_list(&update, slot);
            lane_count += item->geometry->mesh->triangle_count;
        }
    }
    for (size_t i = 0; i < styles.count; i++)
        list_send(styles.items[i], &lists[styles.items[i]->constants.style], lane_count);
    free(lists);
    pyramid_cache_free(&update.pyramids);
    emitters_free(table, resident->memory);
    table->distributions = used;
}

void emitters_free(emitter_table *table, allocator *memory)
{
    for (hash_entry *entry = NULL; (entry = hash_map_next(&table->distributions, entry));)
        emission_distribution_destroy(memory, entry->pointer);
    hash_map_free(&table->distributions);
}
