/* The next version of a scene, while a transaction makes it. */
#include "base/array.h"
#include "scene/detail_index.h"
#include "scene/fields.h"
#include "scene/rules.h"
#include "scene/snapshot.h"

struct scene_draft {
    scene *base, *next;
    index_array touched[SCENE_KIND_COUNT]; /* slots; one may be listed twice */
    bool may_dangle;                       /* an item that others can name was removed */
};

scene_draft *scene_draft_begin(const scene *base)
{
    scene_draft *draft = NEW(scene_draft, 1);
    draft->base = scene_retain(base);
    draft->next = scene_after(base);
    return draft;
}

static void draft_put(scene_draft *draft, scene_kind kind, uint32_t slot, scene_item *item)
{
    item_table_put(&draft->next->tables[kind], slot, item);
    ARRAY_PUSH(draft->touched[kind], slot);
}

/* The draft's own item in this slot; NULL if the slot is empty or holds the base's. */
static scene_item *draft_own_item(const scene_draft *draft, scene_kind kind, uint32_t slot)
{
    scene_item *item = item_table_at(draft->next->tables[kind], slot);
    return item == scene_at(draft->base, kind, slot) ? NULL : item;
}

void *scene_draft_edit(scene_draft *draft, scene_kind kind, const char *id)
{
    uint32_t slot = kind_has_ids(kind) ? scene_slot_of(draft->next, kind, id) : 0;
    scene_item *item = draft_own_item(draft, kind, slot);
    if (item)
        return item;
    if (slot != SCENE_NO_SLOT) {
        item = scene_item_clone(scene_at(draft->next, kind, slot));
    } else {
        item = scene_item_create(kind, id);
        /* An item that is removed and set again keeps its slot, if that is still empty. */
        slot = scene_slot_of(draft->base, kind, id);
        if (slot == SCENE_NO_SLOT || scene_at(draft->next, kind, slot))
            slot = item_table_free_slot(draft->next->tables[kind]);
    }
    draft_put(draft, kind, slot, item);
    return item;
}

void *scene_draft_replace(scene_draft *draft, scene_kind kind, const char *id)
{
    uint32_t slot = kind_has_ids(kind) ? scene_slot_of(draft->next, kind, id) : 0;
    if (slot == SCENE_NO_SLOT)
        return scene_draft_edit(draft, kind, id);
    scene_item *item = scene_item_create(kind, id);
    draft_put(draft, kind, slot, item);
    return item;
}

void *scene_draft_copy(scene_draft *draft, const void *original, const char *id)
{
    scene_item *item = scene_item_clone(original);
    free(item->id);
    item->id = text_copy(id);
    scene_draft_edit(draft, item->kind, id);
    draft_put(draft, item->kind, scene_slot_of(draft->next, item->kind, id), item);
    return item;
}

const scene *scene_draft_view(const scene_draft *draft)
{
    return draft->next;
}

const scene *scene_draft_base(const scene_draft *draft)
{
    return draft->base;
}

void scene_draft_remove(scene_draft *draft, scene_kind kind, const char *id)
{
    uint32_t slot = kind_has_ids(kind) ? scene_slot_of(draft->next, kind, id) : SCENE_NO_SLOT;
    if (slot != SCENE_NO_SLOT) {
        draft_put(draft, kind, slot, NULL);
        draft->may_dangle = draft->may_dangle || kind_can_be_named(kind);
    }
}

scene_draft *scene_draft_begin_empty(const scene *base, uint64_t version)
{
    scene *start = base ? scene_retain(base) : scene_create();
    scene_draft *draft = scene_draft_begin(start);
    draft->next->version = version;
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        for (uint32_t slot = 0; slot < scene_slot_count(start, kind); slot++)
            draft_put(draft, kind, slot, kind_has_ids(kind) ? NULL : scene_item_create(kind, ""));
    scene_release(start);
    return draft;
}

bool scene_draft_place(scene_draft *draft, scene_kind kind, uint32_t slot, const char *id)
{
    if (scene_at(draft->next, kind, slot) || scene_find(draft->next, kind, id))
        return false;
    while (scene_slot_count(draft->next, kind) < slot)
        draft_put(draft, kind, scene_slot_count(draft->next, kind), NULL);
    draft_put(draft, kind, slot, scene_item_create(kind, id));
    return true;
}

status scene_draft_number_style(scene_draft *draft, const char *name, error *err)
{
    return style_table_enter(&draft->next->styles, name, err);
}

static status draft_finish_item(scene_draft *draft, scene_item *item, error *err)
{
    TRY(rules_finish_item(item, err));
    if (item->kind == SCENE_MATERIAL)
        return style_table_enter(&draft->next->styles, ((const scene_material *)item)->style, err);
    if (item->kind == SCENE_LIGHT)
        return style_table_enter(&draft->next->styles, ((const scene_light *)item)->style, err);
    return STATUS_OK;
}

/* Finishes the changed items of one kind, and gives the base's back to those that equal them. */
static status draft_finish_kind(scene_draft *draft, scene_kind kind, error *err)
{
    bool changed = false;
    for (size_t i = 0; i < draft->touched[kind].count; i++) {
        uint32_t slot = draft->touched[kind].items[i];
        const scene_item *old = scene_at(draft->base, kind, slot);
        scene_item *item = draft_own_item(draft, kind, slot);
        if (item && draft_finish_item(draft, item, err) != STATUS_OK)
            return item_blame(kind, item->id, err);
        if (item && old && item_equal(item, old))
            item_table_put(&draft->next->tables[kind], slot, scene_item_retain(old));
        changed = changed || scene_at(draft->next, kind, slot) != old;
    }
    if (!changed) {
        item_table_release(draft->next->tables[kind]);
        draft->next->tables[kind] = item_table_retain(draft->base->tables[kind]);
    }
    return STATUS_OK;
}

/* True if an object has just become a lower detail, which others may not name as their `lod_of`. */
static bool draft_lowers_detail(const scene_draft *draft)
{
    const index_array *touched = &draft->touched[SCENE_OBJECT];
    for (size_t i = 0; i < touched->count; i++) {
        const scene_object *object = scene_at(draft->next, SCENE_OBJECT, touched->items[i]);
        const scene_object *old = object ? scene_find(draft->base, SCENE_OBJECT, object->item.id) : NULL;
        if (old && !old->lod_of && object->lod_of)
            return true;
    }
    return false;
}

static status draft_check_references(const scene_draft *draft, error *err)
{
    bool check_all = draft->may_dangle || draft_lowers_detail(draft);
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++) {
        size_t count = check_all ? scene_slot_count(draft->next, kind) : draft->touched[kind].count;
        for (uint32_t i = 0; i < count; i++) {
            const scene_item *item =
                scene_at(draft->next, kind, check_all ? i : draft->touched[kind].items[i]);
            if (item && rules_check_references(item, draft->next, draft->base, err) != STATUS_OK)
                return item_blame(kind, item->id, err);
        }
    }
    return STATUS_OK;
}

static status draft_finish(scene_draft *draft, error *err)
{
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        TRY(draft_finish_kind(draft, kind, err));
    TRY(draft_check_references(draft, err));
    detail_index_update(draft->next, draft->base);
    return rules_check_totals(draft->next, draft->base, err);
}

status scene_draft_commit(scene_draft *draft, scene **next, error *err)
{
    status result = draft_finish(draft, err);
    if (result == STATUS_OK)
        *next = scene_retain(draft->next);
    scene_draft_abandon(draft);
    return result;
}

void scene_draft_abandon(scene_draft *draft)
{
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        ARRAY_FREE(draft->touched[kind]);
    scene_release(draft->next);
    scene_release(draft->base);
    free(draft);
}
