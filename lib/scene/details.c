#include "scene/details.h"

#include "scene/motion.h"

#include <string.h>

#define NO_ORIGIN UINT32_MAX
#define FULL_DETAIL_MARK LOD_MARK "0"

void object_moves_pin(object_moves *moves, const char *id)
{
    content_hash key = content_hash_of_text(id);
    if (!hash_map_find(&moves->by_id, key))
        hash_map_insert(&moves->by_id, key)->number = NO_ORIGIN;
}

void object_moves_add(object_moves *moves, const scene_object *object)
{
    content_hash key = content_hash_of_text(object->item.id);
    const hash_entry *known = hash_map_find(&moves->by_id, key);
    if (known && known->number != NO_ORIGIN)
        return;
    hash_map_insert(&moves->by_id, key)->number = (uint32_t)moves->origins.count;
    ARRAY_PUSH(moves->origins, object_pose(object));
}

void object_moves_free(object_moves *moves)
{
    hash_map_free(&moves->by_id);
    ARRAY_FREE(moves->origins);
    *moves = (object_moves){0};
}

/* A detail that stands where its object has gone was moved there by an earlier transaction, and stays. */
static void detail_follow(scene_draft *draft, const object_moves *moves, const scene_object *detail)
{
    const hash_entry *moved = hash_map_find(&moves->by_id, content_hash_of_text(detail->lod_of));
    const scene_object *full = scene_find(scene_draft_view(draft), SCENE_OBJECT, detail->lod_of);
    if (!moved || moved->number == NO_ORIGIN || !full ||
        hash_map_find(&moves->by_id, content_hash_of_text(detail->item.id)))
        return;
    motion move = {moves->origins.items[moved->number], object_pose(full)};
    affine pose = object_pose(detail);
    if (!affine_equal(&pose, &move.to))
        item_move(scene_draft_edit(draft, SCENE_OBJECT, detail->item.id), &move);
}

void details_follow(scene_draft *draft, object_moves *moves)
{
    const scene *now = scene_draft_view(draft);
    for (uint32_t slot = 0; moves->origins.count > 0 && slot < scene_slot_count(now, SCENE_OBJECT); slot++) {
        const scene_object *object = scene_at(now, SCENE_OBJECT, slot);
        if (object && object->lod_of)
            detail_follow(draft, moves, object);
    }
    object_moves_free(moves);
}

/* The copy "elm" or "elm_LOD0" gets "elm_LOD1" for "oak_LOD1", and "elm.far" for "far". */
static char *detail_copy_id(const char *detail, const char *copy)
{
    const char *mark = strstr(detail, LOD_MARK);
    const char *own_mark = strstr(copy, FULL_DETAIL_MARK);
    int stem = (int)(own_mark ? (size_t)(own_mark - copy) : strlen(copy));
    const char *rest = own_mark ? own_mark + strlen(FULL_DETAIL_MARK) : "";
    return mark ? text_format("%.*s%s%s", stem, copy, mark, rest) : text_format("%s.%s", copy, detail);
}

static status detail_copy(scene_draft *draft, const scene_object *detail, const char *copy, error *err)
{
    char *id = detail_copy_id(detail->item.id, copy);
    const scene_object *holder = scene_find(scene_draft_view(draft), SCENE_OBJECT, id);
    status result = STATUS_OK;
    if (holder && (!holder->lod_of || strcmp(holder->lod_of, copy) != 0)) {
        result = error_set(err, STATUS_INVALID,
                           "the copy of its lower detail would replace \"%s\"; give the copy another id", id);
    } else {
        scene_object *made = scene_draft_copy(draft, detail, id);
        free(made->lod_of);
        made->lod_of = text_copy(copy);
    }
    free(id);
    return result;
}

status details_copy(scene_draft *draft, const char *original, const char *copy, error *err)
{
    const scene *now = scene_draft_view(draft);
    for (uint32_t slot = 0; slot < scene_slot_count(now, SCENE_OBJECT); slot++) {
        const scene_object *object = scene_at(now, SCENE_OBJECT, slot);
        if (object && object->lod_of && strcmp(object->lod_of, original) == 0)
            TRY(detail_copy(draft, object, copy, err));
    }
    return STATUS_OK;
}

void details_remove(scene_draft *draft, const text_array *ids)
{
    hash_map chosen = {0};
    for (size_t i = 0; i < ids->count; i++)
        hash_map_insert(&chosen, content_hash_of_text(ids->items[i]));
    const scene *now = scene_draft_view(draft);
    for (uint32_t slot = 0; slot < scene_slot_count(now, SCENE_OBJECT); slot++) {
        const scene_object *object = scene_at(now, SCENE_OBJECT, slot);
        if (object && object->lod_of && hash_map_find(&chosen, content_hash_of_text(object->lod_of)))
            scene_draft_remove(draft, SCENE_OBJECT, object->item.id);
    }
    hash_map_free(&chosen);
}
