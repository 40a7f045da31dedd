/* The rules between items. */
#include "scene/fields.h"
#include "scene/rules.h"
#include "scene/scene_limits.h"

typedef struct reference_check {
    const scene *next, *before;
    error *err;
} reference_check;

static status reference_check_id(const reference_check *check, scene_kind kind, const char *id)
{
    if (!id || scene_find(check->next, kind, id))
        return STATUS_OK;
    const char *name = kind_describe(kind)->name;
    if (scene_find(check->before, kind, id))
        return error_set(check->err, STATUS_INVALID,
                         "%s \"%s\" is still in use and cannot be removed; change or remove this user first",
                         name, id);
    return error_set(check->err, STATUS_INVALID, "%s \"%s\" is missing; create it with %s.set", name, id,
                     name);
}

static status reference_check_field(const field *entry, void *record, void *check)
{
    const void *place = field_place(entry, record);
    if (entry->type == FIELD_ID)
        return reference_check_id(check, entry->target, *(char *const *)place);
    const id_list *list = place;
    for (uint32_t i = 0; entry->type == FIELD_IDS && i < list->count; i++)
        TRY(reference_check_id(check, entry->target, list->ids[i]));
    return STATUS_OK;
}

status rules_check_references(const scene_item *item, const scene *next, const scene *before, error *err)
{
    TRY(item_visit(item, reference_check_field, &(reference_check){next, before, err}));
    if (item->kind != SCENE_OBJECT)
        return STATUS_OK;
    const scene_object *detailed = scene_find(next, SCENE_OBJECT, ((const scene_object *)item)->lod_of);
    if (detailed && detailed->lod_of)
        return error_set(err, STATUS_INVALID,
                         "lod_of names \"%s\", which is itself a lower detail; name the most detailed object",
                         detailed->item.id);
    return STATUS_OK;
}

/* What an item counts towards its kind's limit. */
static uint64_t item_weight(const scene_item *item)
{
    if (!item)
        return 0;
    if (item->kind == SCENE_MESH)
        return ((const scene_mesh *)item)->triangle_count;
    return grid_probe_count((const scene_grid *)item);
}

uint64_t scene_total(const scene *snapshot, scene_kind kind)
{
    uint64_t total = 0;
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, kind); slot++)
        total += item_weight(scene_at(snapshot, kind, slot));
    return total;
}

static status total_check(const scene *next, scene_kind kind, const char *unit, int limit, error *err)
{
    unsigned long long total = scene_total(next, kind);
    if (total > (unsigned long long)limit)
        return error_set(err, STATUS_LIMIT, "the scene would have %llu %s, more than the limit of %d", total,
                         unit, limit);
    return STATUS_OK;
}

status rules_check_totals(const scene *next, const scene *before, error *err)
{
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        if (scene_item_count(next, kind) > LIMIT_ITEMS)
            return error_set(err, STATUS_LIMIT, "the scene would pass the limit of %d items of the kind %s",
                             LIMIT_ITEMS, kind_describe(kind)->name);
    if (!scene_shares(next, before, SCENE_MESH))
        TRY(total_check(next, SCENE_MESH, "triangles", LIMIT_TRIANGLES, err));
    if (!scene_shares(next, before, SCENE_GRID))
        TRY(total_check(next, SCENE_GRID, "probes", LIMIT_PROBES, err));
    return STATUS_OK;
}
