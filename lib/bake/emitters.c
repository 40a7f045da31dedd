#include "bake/emitters.h"

#include "bake/level.h"
#include "bake/light_tree.h"

typedef struct emitter_list {
    ARRAY(emitter_record) records;
    source_array sources;
    index_array places; /* of each emitter, among the lanes */
} emitter_list;

static void triangle_list(emitter_list *list, const instance *item, emitter_record record,
                          const material_record *material)
{
    const scene_mesh *mesh = item->form->mesh;
    vec3 corners[3];
    for (size_t i = 0; i < 3; i++) {
        vec3 local =
            vec3_subtract(mesh_position(mesh, 3 * (size_t)record.triangle + i), box_centre(mesh->bounds));
        corners[i] = affine_point(&item->record.to_world, vec3_multiply(local, item->form->scale));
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

/* `lists` is by style. */
static void instance_list(const level *world, emitter_list *lists, uint32_t slot)
{
    const instance *item = &world->instances.slots.items[slot];
    const scene_mesh *mesh = item->form->mesh;
    const mesh_part *part = mesh->parts ? mesh->parts->data : NULL;
    size_t parts_left = part ? mesh->parts->size / sizeof *part : 0;
    const material_record *material = NULL;
    for (uint32_t triangle = 0, material_slot = NONE; triangle < mesh->triangle_count; triangle++) {
        for (; parts_left && part->start + part->count <= 3 * triangle; parts_left--)
            part++;
        uint32_t wanted = parts_left && part->start <= 3 * triangle ? part->slot : 0;
        if (wanted != material_slot || !material)
            material = &world->materials.records.items[materials_index(world, item->object, wanted)];
        material_slot = wanted;
        if (material->flags & MATERIAL_EMITS)
            triangle_list(&lists[material->style], item, (emitter_record){slot, triangle}, material);
    }
}

static void list_send(level *world, emitter_list *list, size_t lane_count)
{
    workspace *space = world->memory.space;
    layer *own = world->layer;
    if (own->has_emitters || list->records.count)
        own->group_flags |= JOB_GLOW;
    own->has_emitters = list->records.count > 0;
    if (!own->has_emitters)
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

void emitters_update(level *world)
{
    emitter_list *lists = NEW(emitter_list, scene_styles(world->scene)->count);
    size_t lane_count = 0;
    for (uint32_t slot = 0; slot < world->instances.slots.count; slot++) {
        instance *item = &world->instances.slots.items[slot];
        if (!item->form)
            continue;
        bool emits = item->casts && (item->surface.flags & MATERIAL_EMITS);
        word first = emits ? (word)lane_count : NONE;
        if (item->record.first_emitter != first) {
            item->record.first_emitter = first;
            instance_send(world, slot);
        }
        if (emits) {
            instance_list(world, lists, slot);
            lane_count += item->form->mesh->triangle_count;
        }
    }
    EACH_LAYER (own, world) {
        layer_select(world, own);
        list_send(world, &lists[own->style], lane_count);
    }
    free(lists);
}
