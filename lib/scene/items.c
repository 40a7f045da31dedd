/* The life of an item, from its table of fields. */
#include "base/memory.h"
#include "scene/fields.h"

#include <string.h>

status item_visit(const scene_item *item, field_visitor *visit, void *context)
{
    field_table table = kind_describe(item->kind)->table;
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++) {
        if (!field_applies(entry, item))
            continue;
        if (entry->type != FIELD_RECORD)
            TRY(visit(entry, (void *)item, context));
        for (size_t i = 0; i < entry->members.count; i++)
            TRY(visit(&entry->members.fields[i], field_place(entry, item), context));
    }
    return STATUS_OK;
}

void *scene_item_create(scene_kind kind, const char *id)
{
    scene_item *item = memory_zeroed(1, kind_describe(kind)->size);
    atomic_init(&item->references, 1);
    item->kind = kind;
    item->id = text_copy(kind_has_ids(kind) ? id : "");
    field_table table = kind_describe(kind)->table;
    /* Backwards, so that of two fields that share a place the first gives the default. */
    for (size_t i = table.count; i-- > 0;)
        field_reset(&table.fields[i], item);
    return item;
}

/* Makes a field that was copied bit for bit own what it points to. */
static void field_take_ownership(const field *entry, void *record)
{
    void *place = field_place(entry, record);
    if (entry->type == FIELD_TEXT || entry->type == FIELD_ID) {
        *(char **)place = text_copy(*(char **)place);
    } else if (entry->type == FIELD_BLOB) {
        blob_retain(*(blob **)place);
    } else if (entry->type == FIELD_IDS) {
        id_list *list = place;
        list->ids = list->count ? memory_copy(list->ids, list->count * sizeof *list->ids) : NULL;
        for (uint32_t i = 0; i < list->count; i++)
            list->ids[i] = text_copy(list->ids[i]);
    }
    for (size_t i = 0; i < entry->members.count; i++)
        field_take_ownership(&entry->members.fields[i], place);
}

void *scene_item_clone(const void *item)
{
    const scene_item *original = item;
    const kind_description *description = kind_describe(original->kind);
    scene_item *copy = memory_zeroed(1, description->size);
    atomic_init(&copy->references, 1);
    copy->kind = original->kind;
    copy->id = text_copy(original->id);
    /* The count of references is left out: other threads may be changing it. */
    memcpy(copy + 1, original + 1, description->size - sizeof *copy);
    for (size_t i = 0; i < description->table.count; i++)
        field_take_ownership(&description->table.fields[i], copy);
    return copy;
}

void *scene_item_retain(const void *item)
{
    scene_item *shared = (scene_item *)item;
    if (shared)
        atomic_fetch_add(&shared->references, 1);
    return shared;
}

void scene_item_release(const void *item)
{
    scene_item *shared = (scene_item *)item;
    if (!shared || atomic_fetch_sub(&shared->references, 1) != 1)
        return;
    field_table table = kind_describe(shared->kind)->table;
    for (size_t i = 0; i < table.count; i++)
        field_reset(&table.fields[i], shared);
    free(shared->id);
    free(shared);
}

void light_drop_unused(scene_light *light)
{
    field_table table = kind_describe(SCENE_LIGHT)->table;
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++) {
        if (field_applies(entry, &light->item) || field_lookup(table, &light->item, entry->name))
            continue;
        field_reset(entry, light);
        for (uint32_t i = 0; entry->type == FIELD_FLOAT && i < entry->count; i++)
            field_set_number(entry, light, i, 0);
    }
}

void light_change_type(scene_light *light, light_type type)
{
    field_table table = kind_describe(SCENE_LIGHT)->table;
    uint32_t before = 1U << light->type;
    light->type = type;
    light_drop_unused(light);
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++)
        if (entry->light_types && !(entry->light_types & before) && field_applies(entry, &light->item))
            field_reset(entry, light);
}

bool item_equal(const scene_item *a, const scene_item *b)
{
    if (a->kind != b->kind || strcmp(a->id, b->id) != 0)
        return false;
    field_table table = kind_describe(a->kind)->table;
    for (size_t i = 0; i < table.count; i++)
        if (field_applies(&table.fields[i], a) && !field_equal(&table.fields[i], a, b))
            return false;
    return true;
}

status item_blame(scene_kind kind, const char *id, error *err)
{
    const char *name = kind_describe(kind)->name;
    return kind_has_ids(kind) ? error_wrap(err, "%s \"%s\"", name, id) : error_wrap(err, "%s", name);
}
