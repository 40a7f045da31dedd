#include "scene/details.h"

#include "scene/detail_index.h"
#include "scene/motion.h"

#include <string.h>

#define FULL_DETAIL_MARK LOD_MARK "0"

enum {
    /* A copy takes memory, so it counts as this many items looked through. */
    COPY_WORK = 16,
};

static const scene_object *object_at(const detail_keeper *keeper, uint32_t slot)
{
    return scene_at(scene_draft_view(keeper->draft), SCENE_OBJECT, slot);
}

static void index_add(detail_keeper *keeper, uint32_t slot)
{
    const scene_object *detail = object_at(keeper, slot);
    if (!detail || !detail->lod_of)
        return;
    content_hash key = content_hash_of_text(detail->lod_of);
    content_hash pair = content_hash_join(key, content_hash_of(&slot, sizeof slot));
    if (hash_map_find(&keeper->indexed, pair))
        return;
    hash_map_insert(&keeper->indexed, pair);
    hash_entry *entry = hash_map_insert(&keeper->slots, key);
    if (!entry->pointer)
        entry->pointer = NEW(index_array, 1);
    index_array *slots = entry->pointer;
    ARRAY_PUSH(*slots, slot);
}

static bool slot_is_detail_of(const detail_keeper *keeper, uint32_t slot, const char *id)
{
    const scene_object *detail = object_at(keeper, slot);
    return detail && detail->lod_of && strcmp(detail->lod_of, id) == 0;
}

static int slot_compare(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

/* The slots of the object's details, in rising order. The caller frees them. */
static index_array details_find(detail_keeper *keeper, const char *id)
{
    const scene *base = scene_draft_base(keeper->draft);
    if (!keeper->has_index)
        EACH_CHANGED_SLOT (slot, base, scene_draft_view(keeper->draft), SCENE_OBJECT)
            index_add(keeper, slot);
    keeper->has_index = true;
    index_array found = {0};
    detail_index_find(base, id, &found);
    const index_array *changed = hash_map_get(&keeper->slots, content_hash_of_text(id));
    if (changed) {
        ARRAY_APPEND(found, *changed);
        qsort(found.items, found.count, sizeof *found.items, slot_compare);
    }
    size_t kept = 0;
    for (size_t i = 0; i < found.count; i++, keeper->work++)
        if (slot_is_detail_of(keeper, found.items[i], id) &&
            (!kept || found.items[kept - 1] != found.items[i]))
            found.items[kept++] = found.items[i];
    found.count = kept;
    return found;
}

void details_note_move(detail_keeper *keeper, const scene_object *object)
{
    content_hash key = content_hash_of_text(object->item.id);
    if (hash_map_find(&keeper->moved, key))
        return;
    hash_map_insert(&keeper->moved, key);
    ARRAY_PUSH(keeper->moves, (object_move){text_copy(object->item.id), object_pose(object)});
}

void details_note_object(detail_keeper *keeper, const char *id)
{
    if (keeper->has_index)
        index_add(keeper, scene_slot_of(scene_draft_view(keeper->draft), SCENE_OBJECT, id));
}

void details_pin(detail_keeper *keeper, const char *id)
{
    hash_map_insert(&keeper->pinned, content_hash_of_text(id));
}

/* A detail that stands where its object has gone was moved there by an earlier transaction, and stays. One
 * that has a pose of its own is not flattened with its object, since no later motion could restore it. */
static void detail_follow(detail_keeper *keeper, const scene_object *detail, motion move)
{
    content_hash key = content_hash_of_text(detail->item.id);
    affine pose = object_pose(detail);
    if (hash_map_find(&keeper->pinned, key) || hash_map_find(&keeper->moved, key) ||
        affine_equal(&pose, &move.to))
        return;
    if (affine_determinant(&move.to) == 0 && !affine_equal(&pose, &move.from))
        move = motion_by(vec3_subtract(move.to.translation, move.from.translation));
    item_move(scene_draft_edit(keeper->draft, SCENE_OBJECT, detail->item.id), &move);
}

static void moves_clear(detail_keeper *keeper)
{
    for (size_t i = 0; i < keeper->moves.count; i++)
        free(keeper->moves.items[i].id);
    keeper->moves.count = 0;
    hash_map_free(&keeper->moved);
    keeper->moved = (hash_map){0};
}

void details_follow(detail_keeper *keeper)
{
    for (size_t i = 0; i < keeper->moves.count; i++) {
        const object_move *moved = &keeper->moves.items[i];
        const scene_object *full = scene_find(scene_draft_view(keeper->draft), SCENE_OBJECT, moved->id);
        if (!full)
            continue;
        motion move = {moved->origin, object_pose(full)};
        index_array slots = details_find(keeper, moved->id);
        for (size_t k = 0; k < slots.count; k++)
            detail_follow(keeper, object_at(keeper, slots.items[k]), move);
        ARRAY_FREE(slots);
    }
    moves_clear(keeper);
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

static status detail_copy(detail_keeper *keeper, const scene_object *detail, const char *copy, error *err)
{
    char *id = detail_copy_id(detail->item.id, copy);
    const scene_object *holder = scene_find(scene_draft_view(keeper->draft), SCENE_OBJECT, id);
    status result = STATUS_OK;
    if (holder && (!holder->lod_of || strcmp(holder->lod_of, copy) != 0)) {
        result = error_set(err, STATUS_INVALID,
                           "the copy of its lower detail would replace \"%s\"; give the copy another id", id);
    } else {
        scene_object *made = scene_draft_copy(keeper->draft, detail, id);
        free(made->lod_of);
        made->lod_of = text_copy(copy);
        keeper->work += COPY_WORK + made->materials.count;
        hash_map_remove(&keeper->pinned, content_hash_of_text(id));
        details_note_object(keeper, id);
    }
    free(id);
    return result;
}

status details_copy(detail_keeper *keeper, const char *original, const char *copy, error *err)
{
    index_array slots = details_find(keeper, original);
    status result = STATUS_OK;
    for (size_t i = 0; i < slots.count && result == STATUS_OK; i++)
        result = detail_copy(keeper, object_at(keeper, slots.items[i]), copy, err);
    ARRAY_FREE(slots);
    return result;
}

void details_remove(detail_keeper *keeper, const char *id)
{
    index_array slots = details_find(keeper, id);
    for (size_t i = 0; i < slots.count; i++)
        scene_draft_remove(keeper->draft, SCENE_OBJECT, object_at(keeper, slots.items[i])->item.id);
    ARRAY_FREE(slots);
}

void detail_keeper_free(detail_keeper *keeper)
{
    moves_clear(keeper);
    ARRAY_FREE(keeper->moves);
    for (hash_entry *entry = NULL; (entry = hash_map_next(&keeper->slots, entry));) {
        index_array *slots = entry->pointer;
        ARRAY_FREE(*slots);
        free(slots);
    }
    hash_map_free(&keeper->slots);
    hash_map_free(&keeper->indexed);
    hash_map_free(&keeper->pinned);
}
