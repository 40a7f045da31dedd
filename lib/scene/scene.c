#include "scene/scene.h"

#include "base/memory.h"
#include "scene/fields.h"
#include "scene/snapshot.h"

scene *scene_after(const scene *base)
{
    scene *next = NEW(scene, 1);
    atomic_init(&next->references, 1);
    next->version = base ? base->version + 1 : 0;
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        next->tables[kind] = base ? item_table_retain(base->tables[kind]) : item_table_create();
    next->styles = base ? style_table_retain(base->styles) : style_table_create();
    next->details = base ? blob_retain(base->details) : NULL;
    return next;
}

scene *scene_create(void)
{
    scene *empty = scene_after(NULL);
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        if (!kind_has_ids(kind))
            item_table_put(&empty->tables[kind], 0, scene_item_create(kind, ""));
    return empty;
}

scene *scene_retain(const scene *snapshot)
{
    scene *shared = (scene *)snapshot;
    if (shared)
        atomic_fetch_add(&shared->references, 1);
    return shared;
}

void scene_release(const scene *snapshot)
{
    scene *shared = (scene *)snapshot;
    if (!shared || atomic_fetch_sub(&shared->references, 1) != 1)
        return;
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        item_table_release(shared->tables[kind]);
    style_table_release(shared->styles);
    blob_release(shared->details);
    free(shared);
}

uint64_t scene_version(const scene *snapshot)
{
    return snapshot->version;
}

uint32_t scene_slot_count(const scene *snapshot, scene_kind kind)
{
    return item_table_slot_count(snapshot->tables[kind]);
}

uint32_t scene_item_count(const scene *snapshot, scene_kind kind)
{
    return item_table_item_count(snapshot->tables[kind]);
}

const void *scene_at(const scene *snapshot, scene_kind kind, uint32_t slot)
{
    return item_table_at(snapshot->tables[kind], slot);
}

uint32_t scene_slot_of(const scene *snapshot, scene_kind kind, const char *id)
{
    return item_table_slot_of(snapshot->tables[kind], id);
}

const void *scene_find(const scene *snapshot, scene_kind kind, const char *id)
{
    return scene_at(snapshot, kind, scene_slot_of(snapshot, kind, id));
}

bool scene_shares(const scene *a, const scene *b, scene_kind kind)
{
    return a->tables[kind] == b->tables[kind];
}

uint32_t scene_next_change(const scene *before, const scene *now, scene_kind kind, uint32_t from)
{
    if (!before)
        return from < scene_slot_count(now, kind) ? from : SCENE_NO_SLOT;
    return item_table_next_change(before->tables[kind], now->tables[kind], from);
}

const scene_settings *scene_settings_of(const scene *snapshot)
{
    return scene_at(snapshot, SCENE_SETTINGS, 0);
}

const scene_environment *scene_environment_of(const scene *snapshot)
{
    return scene_at(snapshot, SCENE_ENVIRONMENT, 0);
}

const char *scene_object_material(const scene_object *object, uint32_t slot)
{
    const char *id = slot < object->materials.count ? object->materials.ids[slot] : NULL;
    return id ? id : object->material;
}

const text_array *scene_styles(const scene *snapshot)
{
    return style_table_names(snapshot->styles);
}

uint32_t scene_style_number(const scene *snapshot, const char *name)
{
    return style_table_number(snapshot->styles, name);
}
