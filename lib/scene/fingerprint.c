#include "scene/fingerprint.h"

#include "base/array.h"
#include "scene/fields.h"

#include <string.h>

typedef struct digest {
    byte_array bytes;
    scene_kind kind;
    field_filter *is_ignored;
    const void *record;
    uint8_t record_number; /* tells apart the members of an item's records, which share their names */
} digest;

static void text_add(byte_array *bytes, const char *text)
{
    byte_array_append(bytes, text ? text : "", text ? strlen(text) + 1 : 1);
}

static status field_add(const field *entry, void *record, void *context)
{
    digest *sum = context;
    sum->record_number += record != sum->record;
    sum->record = record;
    if (field_is_default(entry, record) || sum->is_ignored(sum->kind, entry->name))
        return STATUS_OK;
    const void *place = field_place(entry, record);
    text_add(&sum->bytes, entry->name);
    ARRAY_PUSH(sum->bytes, sum->record_number);
    if (entry->type == FIELD_TEXT || entry->type == FIELD_ID) {
        text_add(&sum->bytes, *(char *const *)place);
    } else if (entry->type == FIELD_IDS) {
        const id_list *list = place;
        for (uint32_t i = 0; i < list->count; i++)
            text_add(&sum->bytes, list->ids[i]);
    } else if (entry->type == FIELD_BLOB) {
        byte_array_append(&sum->bytes, &(*(blob *const *)place)->hash, sizeof(content_hash));
    } else {
        for (uint32_t i = 0; i < entry->count; i++)
            byte_array_append(&sum->bytes, &(double){field_number(entry, record, i) + 0.0}, sizeof(double));
    }
    return STATUS_OK;
}

content_hash scene_fingerprint(const scene *snapshot, field_filter *is_ignored)
{
    digest sum = {.is_ignored = is_ignored};
    for (sum.kind = 0; sum.kind < SCENE_KIND_COUNT; sum.kind++) {
        for (uint32_t slot = 0; slot < scene_slot_count(snapshot, sum.kind); slot++) {
            const scene_item *item = scene_at(snapshot, sum.kind, slot);
            if (!item)
                continue;
            byte_array_append(&sum.bytes, (uint32_t[]){sum.kind, slot}, 2 * sizeof(uint32_t));
            text_add(&sum.bytes, item->id);
            sum.record = item, sum.record_number = 0;
            item_visit(item, field_add, &sum);
        }
    }
    content_hash hash = content_hash_of(sum.bytes.items, sum.bytes.count);
    ARRAY_FREE(sum.bytes);
    return hash;
}
