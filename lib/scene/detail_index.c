#include "scene/detail_index.h"

#include "scene/snapshot.h"

#include <string.h>

/* The index is a sorted array of these, or NULL if there are none. */
typedef struct detail_entry {
    content_hash original; /* of its `lod_of` */
    uint32_t slot;
} detail_entry;

static const char *original_at(const scene *snapshot, uint32_t slot)
{
    const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
    return object ? object->lod_of : NULL;
}

static bool details_differ(const scene *next, const scene *before)
{
    EACH_CHANGED_SLOT (slot, before, next, SCENE_OBJECT) {
        const char *was = original_at(before, slot), *now = original_at(next, slot);
        if (was && now ? strcmp(was, now) != 0 : was != now)
            return true;
    }
    return false;
}

static int entry_compare(const void *a, const void *b)
{
    const detail_entry *first = a, *second = b;
    int order = memcmp(first->original.bytes, second->original.bytes, sizeof first->original.bytes);
    return order ? order : (first->slot > second->slot) - (first->slot < second->slot);
}

void detail_index_update(scene *next, const scene *before)
{
    if (!details_differ(next, before))
        return;
    ARRAY(detail_entry) entries = {0};
    for (uint32_t slot = 0; slot < scene_slot_count(next, SCENE_OBJECT); slot++)
        if (original_at(next, slot))
            ARRAY_PUSH(entries, (detail_entry){content_hash_of_text(original_at(next, slot)), slot});
    blob_release(next->details);
    next->details = NULL;
    if (!entries.count)
        return;
    qsort(entries.items, entries.count, sizeof *entries.items, entry_compare);
    next->details = blob_adopt(entries.items, entries.count * sizeof *entries.items);
}

void detail_index_find(const scene *snapshot, const char *id, index_array *slots)
{
    if (!snapshot->details)
        return;
    const detail_entry *entries = snapshot->details->data, wanted = {content_hash_of_text(id), 0};
    size_t count = snapshot->details->size / sizeof *entries, low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (entry_compare(&entries[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && content_hash_equal(entries[low].original, wanted.original); low++)
        ARRAY_PUSH(*slots, entries[low].slot);
}
