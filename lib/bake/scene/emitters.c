#include "bake/scene/emitters.h"

#include "bake/scene/device_scene.h"
#include "bake/scene/light_tree.h"

typedef struct emitter_list {
    ARRAY(emitter_record) records;
    source_array sources;
    index_array places; /* of each emitter in `emitter_lanes` */
} emitter_list;

static void triangle_list(emitter_list *list, const instance *item, emitter_record record,
                          const material_record *material)
{
    const scene_mesh *mesh = item->geometry->mesh;
    vec3 corners[3];
    for (size_t i = 0; i < 3; i++) {
        vec3 local =
            vec3_subtract(mesh_position(mesh, 3 * (size_t)record.triangle + i), box_centre(mesh->bounds));
        corners[i] = affine_point(&item->record.to_world, vec3_multiply(local, item->geometry->scale));
    }
    vec3 doubled_area = triangle_cross(corners[0], corners[1], corners[2]);
    light_source_bound source = {
        .centre = vec3_scale(vec3_add(corners[0], vec3_add(corners[1], corners[2])), 1.0F / 3),
        .power = vec3_dot(material->emission, vec3_splat(vec3_length(doubled_area))),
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
    ARRAY_PUSH(list->sources, source);
    ARRAY_PUSH(list->records, record);
    ARRAY_PUSH(list->places, item->record.first_emitter + record.triangle);
}

/* Adds each emitting triangle of an instance to the list of its style. */
static void instance_list(const device_scene *resident, emitter_list *lists, uint32_t slot)
{
    const instance *item = &resident->instances.slots.items[slot];
    const scene_mesh *mesh = item->geometry->mesh;
    const mesh_part *part = mesh->parts ? mesh->parts->data : NULL;
    size_t parts_left = part ? mesh->parts->size / sizeof *part : 0;
    const material_record *material = NULL;
    for (uint32_t triangle = 0, material_slot = NONE; triangle < mesh->triangle_count; triangle++) {
        for (; parts_left && part->start + part->count <= 3 * triangle; parts_left--)
            part++;
        uint32_t wanted = parts_left && part->start <= 3 * triangle ? part->slot : 0;
        if (wanted != material_slot || !material)
            material =
                &resident->materials.records.items[materials_index(resident->snapshot, item->object, wanted)];
        material_slot = wanted;
        if (material->flags & MATERIAL_EMITS)
            triangle_list(&lists[material->style], item, (emitter_record){slot, triangle}, material);
    }
}

static void list_send(source_set *sources, emitter_list *list, size_t lane_count)
{
    workspace *space = sources->space;
    sources->emission_changed |= sources->constants.has_emitters || list->records.count;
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

void emitters_update(device_scene *resident, source_set_array styles)
{
    emitter_list *lists = NEW(emitter_list, scene_styles(resident->snapshot)->count);
    size_t lane_count = 0;
    for (uint32_t slot = 0; slot < resident->instances.slots.count; slot++) {
        const instance *item = device_scene_instance(resident, slot);
        if (!item->geometry)
            continue;
        bool emits = item->casts && (item->surface.flags & MATERIAL_EMITS);
        instances_set_first_emitter(&resident->instances, resident, slot, emits ? (word)lane_count : NONE);
        if (emits) {
            instance_list(resident, lists, slot);
            lane_count += item->geometry->mesh->triangle_count;
        }
    }
    for (size_t i = 0; i < styles.count; i++)
        list_send(styles.items[i], &lists[styles.items[i]->constants.style], lane_count);
    free(lists);
}
