#include "protocol/selection.h"

#include "base/names.h"
#include "scene/fields.h"
#include "scene/motion.h"
#include "scene/scene_limits.h"

#include <string.h>

status selection_read(const msgpack_object *where, scene_kind kind, selection *chosen, error *err)
{
    chosen->id = value_text_copy(value_member(where, "id"));
    chosen->material = value_text_copy(value_member(where, "material"));
    chosen->node = value_text_copy(value_member(where, "node"));
    const char *patterns[] = {chosen->id, chosen->material, chosen->node};
    uint32_t given = 0;
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        given += patterns[i] && strlen(patterns[i]) <= LIMIT_ID_BYTES;
    if (given == 0 || given != where->via.map.size)
        return error_set(
            err, STATUS_INVALID,
            "where must be a map of one or more of id, material and node, each a pattern of up to %d "
            "bytes, such as {\"id\": \"crate*\"}",
            LIMIT_ID_BYTES);
    if (chosen->material && kind != SCENE_OBJECT)
        return error_set(err, STATUS_INVALID, "only objects can be chosen by material; choose by id");
    if (chosen->node && !kind_has_place(kind))
        return error_set(err, STATUS_INVALID,
                         "only objects, lights and grids can be chosen by node; choose by id");
    return STATUS_OK;
}

void selection_free(selection *chosen)
{
    free(chosen->id);
    free(chosen->material);
    free(chosen->node);
}

bool selection_has_material(const selection *chosen, const char *material)
{
    return material && chosen->material && name_matches(chosen->material, material);
}

static bool selection_takes(const selection *chosen, const scene_item *item)
{
    if (!item || (chosen->id && !name_matches(chosen->id, item->id)))
        return false;
    if (!chosen->material)
        return true;
    const scene_object *object = (const scene_object *)item;
    for (uint32_t slot = 0; slot < object->materials.count; slot++)
        if (selection_has_material(chosen, object->materials.ids[slot]))
            return true;
    return selection_has_material(chosen, object->material);
}

/* Sets the flag of each slot whose item is on or below a chosen node. */
static void slots_mark(const char *pattern, const scene *snapshot, const node_tree *tree, scene_kind kind,
                       bool *slots)
{
    bool *marks = NEW(bool, tree->nodes.count);
    for (size_t i = 0; i < tree->nodes.count; i++)
        marks[i] = name_matches(pattern, tree->nodes.items[i].id);
    node_tree_mark_below(tree, marks);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        uint32_t slot =
            marks[i] ? scene_slot_of(snapshot, kind, tree->nodes.items[i].items[kind]) : SCENE_NO_SLOT;
        if (slot != SCENE_NO_SLOT)
            slots[slot] = true;
    }
    free(marks);
}

void selection_find(const selection *chosen, const scene *snapshot, const node_tree *tree, scene_kind kind,
                    text_array *ids)
{
    bool *is_below = NEW(bool, scene_slot_count(snapshot, kind));
    if (chosen->node)
        slots_mark(chosen->node, snapshot, tree, kind, is_below);
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, kind); slot++) {
        const scene_item *item = scene_at(snapshot, kind, slot);
        if (selection_takes(chosen, item) &&
            (!chosen->node || is_below[slot] || name_matches(chosen->node, item->id)))
            ARRAY_PUSH(*ids, text_copy(item->id));
    }
    free(is_below);
}
