#include "client/cli/three_way.h"

#include "protocol/edits.h"

#include <string.h>

/* One item's edit on each side, or NULL where that side lacks the item. */
typedef struct item_sides {
    scene_kind kind;
    const msgpack_object *earlier, *resident, *file;
} item_sides;

/* Fields that have a meaning only together. */
static const char *const placement[] = {"matrix", "translation", "rotation", "scale", NULL};
static const char *const aim[] = {"direction", "rotation", NULL};

status scene_listing_make(const scene *snapshot, scene_listing *listing, error *err)
{
    hash_map named = {0};
    *listing = (scene_listing){0};
    edits_write_scene(&(edit_writer){&listing->packed, &named, INLINE_BLOB_BYTES}, NULL, snapshot);
    blob_map_free(&named);
    return message_parse(listing->packed.bytes.items, listing->packed.bytes.count, &listing->parsed, err);
}

void scene_listing_free(scene_listing *listing)
{
    message_free(&listing->parsed);
    writer_free(&listing->packed);
}

static bool values_equal(const msgpack_object *a, const msgpack_object *b)
{
    return a && b ? msgpack_object_equal(*a, *b) : a == b;
}

static content_hash item_key(scene_kind kind, const char *id)
{
    return content_hash_join(content_hash_of_text(kind_describe(kind)->name),
                             content_hash_of_text(id ? id : ""));
}

/* Maps the key of each item to its edit. */
static hash_map listing_index(msgpack_object_array edits)
{
    hash_map index = {0};
    for (msgpack_object *edit = edits.ptr; edit < edits.ptr + edits.size; edit++) {
        scene_kind kind = 0;
        char *id = value_text_copy(value_member(edit, "id"));
        if (edit_read_op(edit, &kind, &(bool){false}, &(error){0}) == STATUS_OK)
            hash_map_insert(&index, item_key(kind, id))->pointer = edit;
        free(id);
    }
    return index;
}

/* Whether two edits agree in a field, and in those that go with it. */
static bool field_agrees(scene_kind kind, const char *name, const msgpack_object *a, const msgpack_object *b)
{
    const char *const *group = kind == SCENE_OBJECT ? placement : kind == SCENE_LIGHT ? aim : NULL;
    bool is_grouped = false, group_agrees = true;
    for (; group && *group; group++) {
        is_grouped = is_grouped || strcmp(*group, name) == 0;
        group_agrees = group_agrees && values_equal(value_member(a, *group), value_member(b, *group));
    }
    return is_grouped ? group_agrees : values_equal(value_member(a, name), value_member(b, name));
}

/* The arrays of a mesh or an image belong together, and a light's type decides which fields it has. */
static bool item_merges_by_field(const item_sides *item)
{
    return item->earlier && item->resident && item->kind != SCENE_MESH && item->kind != SCENE_IMAGE &&
           field_agrees(item->kind, "type", item->resident, item->file);
}

/* True if both sides changed one field, and differently. */
static bool fields_merge(const item_sides *item, const scene_item *read, bool file_wins, transaction *edits)
{
    writer *out = transaction_next_edit(edits);
    write_map(out, NULL);
    write_parsed(out, "op", value_member(item->file, "op"));
    if (kind_has_ids(item->kind))
        write_text(out, "id", read->id);
    write_flag(out, "replace", true);
    bool has_conflict = false;
    const field_table *table = &kind_describe(item->kind)->table;
    for (const field *entry = table->fields; entry < table->fields + table->count; entry++) {
        if (!field_applies(entry, read))
            continue;
        bool was_saved = !field_agrees(item->kind, entry->name, item->earlier, item->file);
        bool was_edited = !field_agrees(item->kind, entry->name, item->earlier, item->resident);
        has_conflict |=
            was_saved && was_edited && !field_agrees(item->kind, entry->name, item->file, item->resident);
        const msgpack_object *value =
            value_member(was_saved && (!was_edited || file_wins) ? item->file : item->resident, entry->name);
        if (value)
            write_parsed(out, entry->name, value);
    }
    return has_conflict;
}

/* True for a conflict. `named` holds the large arrays of the file's item. */
static bool item_merge(const three_way *sides, const item_sides *item, const scene_item *read,
                       const hash_map *named, transaction *edits)
{
    if (values_equal(item->file, item->earlier) || values_equal(item->file, item->resident) ||
        (item->kind == SCENE_SOURCE && sides->keeps_source))
        return false;
    bool was_edited = item->kind != SCENE_SOURCE && !values_equal(item->resident, item->earlier);
    if (was_edited && item_merges_by_field(item)) {
        for (const hash_entry *entry = NULL; (entry = hash_map_next(named, entry));)
            blob_map_add(&edits->blobs, entry->pointer);
        return fields_merge(item, read, sides->file_wins, edits);
    }
    if (!was_edited || sides->file_wins)
        transaction_set_item(edits, read);
    return was_edited;
}

typedef struct merger {
    const three_way *sides;
    hash_map earlier, resident; /* edits by key; an item leaves `earlier` once the file is seen to have it */
    transaction *edits;
    text_array *conflicts;
} merger;

static void conflict_note(const merger *work, scene_kind kind, const char *id)
{
    const char *noun = kind_describe(kind)->name;
    ARRAY_PUSH(*work->conflicts, kind_has_ids(kind) ? text_format("%s \"%s\"", noun, id) : text_copy(noun));
}

static void file_item_take(merger *work, const scene_item *read)
{
    content_hash key = item_key(read->kind, read->id);
    writer packed = {0};
    hash_map named = {0};
    message parsed = {0};
    edit_write_item(&(edit_writer){&packed, &named, INLINE_BLOB_BYTES}, read);
    item_sides item = {read->kind, hash_map_get(&work->earlier, key), hash_map_get(&work->resident, key),
                       &parsed.root};
    /* The daemon will name the fault of an item that does not parse. */
    if (message_parse(packed.bytes.items, packed.bytes.count, &parsed, &(error){0}) != STATUS_OK)
        transaction_set_item(work->edits, read);
    else if (item_merge(work->sides, &item, read, &named, work->edits))
        conflict_note(work, read->kind, read->id);
    hash_map_remove(&work->earlier, key);
    message_free(&parsed);
    blob_map_free(&named);
    writer_free(&packed);
}

/* The file no longer has the item of this edit. */
static void removal_take(const merger *work, content_hash key, const msgpack_object *earlier)
{
    const msgpack_object *resident = hash_map_get(&work->resident, key);
    scene_kind kind = 0;
    edit_read_op(earlier, &kind, &(bool){false}, &(error){0});
    if (!resident || (kind < SCENE_OBJECT && work->sides->keeps_assets))
        return;
    char *id = value_text_copy(value_member(earlier, "id"));
    bool was_edited = !values_equal(resident, earlier);
    if (was_edited)
        conflict_note(work, kind, id);
    if (!was_edited || work->sides->file_wins)
        edit_write_removal(transaction_next_edit(work->edits), kind, id);
    free(id);
}

transaction *three_way_merge(const three_way *sides, text_array *conflicts)
{
    merger work = {sides, listing_index(sides->earlier), listing_index(sides->resident), transaction_create(),
                   conflicts};
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        for (uint32_t slot = 0; slot < scene_slot_count(sides->file, kind); slot++)
            if (scene_at(sides->file, kind, slot))
                file_item_take(&work, scene_at(sides->file, kind, slot));
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&work.earlier, entry));)
        removal_take(&work, entry->key, entry->pointer);
    hash_map_free(&work.earlier);
    hash_map_free(&work.resident);
    return work.edits;
}
