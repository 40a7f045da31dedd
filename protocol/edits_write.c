/* Writes items as edits. */
#include "protocol/edits.h"

void blob_map_add(hash_map *blobs, blob *bytes)
{
    hash_entry *entry = hash_map_insert(blobs, bytes->hash);
    if (!entry->pointer)
        entry->pointer = blob_retain(bytes);
}

static status blob_map_add_field(const field *entry, void *record, void *blobs)
{
    if (entry->type == FIELD_BLOB && !field_is_default(entry, record))
        blob_map_add(blobs, *(blob **)field_place(entry, record));
    return STATUS_OK;
}

void blob_map_add_scene(hash_map *blobs, const scene *snapshot)
{
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        for (uint32_t slot = 0; slot < scene_slot_count(snapshot, kind); slot++)
            if (scene_at(snapshot, kind, slot))
                item_visit(scene_at(snapshot, kind, slot), blob_map_add_field, blobs);
}

void blob_map_free(hash_map *blobs)
{
    for (hash_entry *entry = NULL; (entry = hash_map_next(blobs, entry));)
        blob_release(entry->pointer);
    hash_map_free(blobs);
}

void edit_write_blob(const edit_writer *edits, const char *key, blob *bytes)
{
    if (bytes->size <= edits->inline_bytes) {
        write_bytes(edits->out, key, bytes->data, bytes->size);
        return;
    }
    blob_map_add(edits->blobs, bytes);
    write_map(edits->out, key);
    write_bytes(edits->out, "hash", bytes->hash.bytes, sizeof bytes->hash.bytes);
    write_end(edits->out);
}

static void field_write_numbers(writer *out, const field *entry, const void *record)
{
    size_t depth = out->open.count;
    if (entry->count > 1)
        write_array(out, NULL);
    for (uint32_t i = 0; i < entry->count; i++) {
        if (entry->type == FIELD_FLOAT)
            write_number(out, NULL, field_number(entry, record, i));
        else
            write_signed(out, NULL, (int64_t)field_number(entry, record, i));
    }
    write_end_to(out, depth);
}

static void field_write_list(writer *out, const field *entry, const void *record)
{
    write_array(out, NULL);
    if (entry->type == FIELD_IDS) {
        const id_list *list = field_place(entry, record);
        for (uint32_t i = 0; i < list->count; i++)
            write_text(out, NULL, list->ids[i]);
    } else if (entry->type == FIELD_CHOICES) {
        for (uint32_t i = 0; entry->names[i]; i++)
            if ((uint32_t)field_number(entry, record, 0) & 1U << i)
                write_text(out, NULL, entry->names[i]);
    } else {
        for (uint32_t column = 0; column < 4; column++)
            for (uint32_t row = 0; row < 4; row++)
                write_number(out, NULL,
                             row < 3 ? field_number(entry, record, 3 * column + row) : column == 3);
    }
    write_end(out);
}

/* Writes nothing for a field at its default. */
static void field_write(const edit_writer *edits, const field *entry, const void *record)
{
    if (field_is_default(entry, record))
        return;
    writer *out = edits->out;
    const void *place = field_place(entry, record);
    write_text(out, NULL, entry->name);
    switch (entry->type) {
    case FIELD_FLAG:
        write_flag(out, NULL, *(const bool *)place);
        break;
    case FIELD_CHOICE:
        write_text(out, NULL, entry->names[*(const uint32_t *)place]);
        break;
    case FIELD_TEXT:
    case FIELD_ID:
        write_text(out, NULL, *(char *const *)place);
        break;
    case FIELD_BLOB:
        edit_write_blob(edits, NULL, *(blob *const *)place);
        break;
    case FIELD_CHOICES:
    case FIELD_IDS:
    case FIELD_MATRIX:
        field_write_list(out, entry, record);
        break;
    case FIELD_RECORD:
        write_map(out, NULL);
        for (size_t i = 0; i < entry->members.count; i++)
            field_write(edits, &entry->members.fields[i], place);
        write_end(out);
        break;
    default:
        field_write_numbers(out, entry, record);
    }
}

static void edit_write_start(writer *out, scene_kind kind, const char *verb, const char *id)
{
    char *op = text_format("%s.%s", kind_describe(kind)->name, verb);
    write_map(out, NULL);
    write_text(out, "op", op);
    if (kind_has_ids(kind))
        write_text(out, "id", id);
    free(op);
}

void edit_write_item(const edit_writer *edits, const scene_item *item)
{
    edit_write_start(edits->out, item->kind, "set", item->id);
    write_flag(edits->out, "replace", true);
    field_table table = kind_describe(item->kind)->table;
    for (size_t i = 0; i < table.count; i++)
        if (field_applies(&table.fields[i], item))
            field_write(edits, &table.fields[i], item);
    write_end(edits->out);
}

void edit_write_removal(writer *out, scene_kind kind, const char *id)
{
    edit_write_start(out, kind, "remove", id);
    write_end(out);
}

void edits_write_scene(const edit_writer *edits, const char *key, const scene *snapshot)
{
    write_array(edits->out, key);
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        for (uint32_t slot = 0; slot < scene_slot_count(snapshot, kind); slot++)
            if (scene_at(snapshot, kind, slot))
                edit_write_item(edits, scene_at(snapshot, kind, slot));
    write_end(edits->out);
}
