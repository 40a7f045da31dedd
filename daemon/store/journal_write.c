/* Writes the difference between two versions of a scene. */
#include "daemon/store/journal_format.h"

#include "protocol/edits.h"

enum {
    PART_BYTES = 1 << 20, /* One row holds this much of an array. */
    TURN_BYTES = 8 << 20,
};

typedef struct changed_slot {
    scene_kind kind;
    uint32_t slot;
    const scene_item *item; /* It is NULL if the slot is now empty. */
} changed_slot;

typedef ARRAY(changed_slot) changed_slot_array;

static changed_slot_array slots_compare(const scene *before, const scene *after)
{
    changed_slot_array changed = {0};
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        EACH_CHANGED_SLOT (slot, before, after, kind)
            if (before || scene_at(after, kind, slot))
                ARRAY_PUSH(changed, (changed_slot){kind, slot, scene_at(after, kind, slot)});
    return changed;
}

/* Writes the item as an edit. `named` gains the arrays that it names by hash. */
static writer item_encode(const scene_item *item, hash_map *named)
{
    writer edit = {0};
    edit_write_item(&(edit_writer){&edit, named, INLINE_BLOB_BYTES}, item);
    return edit;
}

/* An array of which the journal holds only the bytes before `start`. */
typedef struct missing_array {
    const blob *bytes;
    uint64_t start;
} missing_array;

typedef ARRAY(missing_array) missing_list;

/* The list borrows from the items. Yields the bytes that are missing. */
static uint64_t arrays_survey(database *db, const changed_slot_array *changed, missing_list *missing)
{
    hash_map named = {0};
    for (size_t i = 0; i < changed->count; i++) {
        writer edit = changed->items[i].item ? item_encode(changed->items[i].item, &named) : (writer){0};
        writer_free(&edit);
    }
    uint64_t total = 0;
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&named, entry));) {
        missing_array array = {entry->pointer, 0};
        array.start = database_number(
            db, "SELECT start + length(bytes) FROM arrays WHERE hash = ? ORDER BY start DESC LIMIT 1",
            &SQL_BYTES(&entry->key, sizeof entry->key));
        if (array.start < array.bytes->size) {
            ARRAY_PUSH(*missing, array);
            total += array.bytes->size - array.start;
        }
    }
    blob_map_free(&named);
    return total;
}

/* Writes some megabytes of the missing arrays, and yields whether that was all. */
static bool arrays_write(database *db, const missing_list *missing)
{
    size_t written = 0;
    for (const missing_array *array = missing->items; array < missing->items + missing->count; array++) {
        const blob *bytes = array->bytes;
        for (uint64_t start = array->start; start < bytes->size; start += PART_BYTES) {
            if (written >= TURN_BYTES)
                return false;
            size_t size = MIN(bytes->size - start, PART_BYTES);
            database_run(db, "INSERT INTO arrays VALUES (?, ?, ?)",
                         SQL_VALUES(SQL_BYTES(&bytes->hash, sizeof bytes->hash), SQL_NUMBER(start),
                                    SQL_BYTES((const char *)bytes->data + start, size)));
            written += size;
        }
    }
    return true;
}

/* Arrays pass through SQLite's log, so the disk needs room for both. If the log could not be emptied into
 * the database, the arrays could not even be deleted. */
static void room_check(journal *disk, uint64_t bytes)
{
    const double mebibyte = 1 << 20;
    uint64_t needed = bytes + MIN(bytes, TURN_BYTES) + PART_BYTES;
    if (bytes && needed > state_folder_free_bytes(disk->folder))
        error_format(&disk->db.failure, STATUS_IO, "the disk is too full: the new arrays need %.0f MiB",
                     ceil((double)needed / mebibyte));
}

static void slot_write(journal *disk, uint64_t identity, changed_slot changed)
{
    database *db = &disk->db;
    const sql_value key[] = {SQL_NUMBER(identity), SQL_NUMBER(changed.kind), SQL_NUMBER(changed.slot)};
    database_run(db, "DELETE FROM uses WHERE scene = ? AND kind = ? AND slot = ?", key);
    disk->is_untidy = disk->is_untidy || sqlite3_changes(db->handle) > 0 || !changed.item;
    if (!changed.item) {
        database_run(db, "DELETE FROM journal WHERE scene = ? AND kind = ? AND slot = ?", key);
        return;
    }
    hash_map named = {0};
    writer edit = item_encode(changed.item, &named);
    uint64_t checksum =
        journal_item_checksum(identity, changed.kind, changed.slot, edit.bytes.items, edit.bytes.count);
    database_run(db,
                 "INSERT INTO journal VALUES (?, ?, ?, ?4, ?5)"
                 "  ON CONFLICT (scene, kind, slot) DO UPDATE SET edit = ?4, checksum = ?5",
                 SQL_VALUES(key[0], key[1], key[2], SQL_BYTES(edit.bytes.items, edit.bytes.count),
                            SQL_NUMBER(checksum)));
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&named, entry));)
        database_run(db, "INSERT INTO uses VALUES (?, ?, ?, ?)",
                     SQL_VALUES(key[0], key[1], key[2], SQL_BYTES(&entry->key, sizeof entry->key)));
    writer_free(&edit);
    blob_map_free(&named);
}

static writer notes_encode(const scene_record *record)
{
    writer notes = {0};
    write_map(&notes, NULL);
    write_unsigned(&notes, "items", journal_item_count(record->content));
    write_flag(&notes, "paused", record->paused);
    write_unsigned(&notes, "unexported", record->unexported);
    write_unsigned(&notes, "lease_ms", record->lease_ms);
    write_texts(&notes, "styles", scene_styles(record->content));
    write_array(&notes, "receipts");
    for (size_t i = 0; i < record->receipts.count; i++) {
        write_map(&notes, NULL);
        write_unsigned(&notes, "sender", record->receipts.items[i].sender);
        write_unsigned(&notes, "serial", record->receipts.items[i].serial);
        write_unsigned(&notes, "version", record->receipts.items[i].version);
        write_end(&notes);
    }
    write_end_to(&notes, 0);
    return notes;
}

static void heading_write(database *db, const scene_record *record)
{
    writer notes = notes_encode(record);
    uint64_t version = scene_version(record->content);
    uint64_t checksum =
        journal_scene_checksum(record->identity, record->name, version, notes.bytes.items, notes.bytes.count);
    database_run(db,
                 "INSERT INTO scenes VALUES (?, ?, ?3, ?4, ?5)"
                 "  ON CONFLICT (identity) DO UPDATE SET version = ?3, notes = ?4, checksum = ?5",
                 SQL_VALUES(SQL_NUMBER(record->identity), SQL_TEXT(record->name), SQL_NUMBER(version),
                            SQL_BYTES(notes.bytes.items, notes.bytes.count), SQL_NUMBER(checksum)));
    writer_free(&notes);
}

static bool scene_write(journal *disk, const scene *before, const scene_record *after)
{
    changed_slot_array changed = slots_compare(before, after->content);
    missing_list missing = {0};
    room_check(disk, arrays_survey(&disk->db, &changed, &missing));
    bool is_done = arrays_write(&disk->db, &missing);
    ARRAY_FREE(missing);
    for (size_t i = 0; is_done && i < changed.count; i++)
        slot_write(disk, after->identity, changed.items[i]);
    if (is_done)
        heading_write(&disk->db, after);
    ARRAY_FREE(changed);
    return is_done;
}

static bool scene_erase(journal *disk, uint64_t identity)
{
    database_run(&disk->db, "DELETE FROM uses WHERE scene = ?", &SQL_NUMBER(identity));
    database_run(&disk->db, "DELETE FROM journal WHERE scene = ?", &SQL_NUMBER(identity));
    database_run(&disk->db, "DELETE FROM scenes WHERE identity = ?", &SQL_NUMBER(identity));
    disk->is_untidy = true;
    return true;
}

static status journal_commit(journal *disk, const scene *before, const scene_record *after, bool *is_done,
                             error *err)
{
    database_run(&disk->db, "BEGIN IMMEDIATE", NULL);
    *is_done = after->content ? scene_write(disk, before, after) : scene_erase(disk, after->identity);
    database_run(&disk->db, "UPDATE commits SET count = ?", &SQL_NUMBER(disk->commits + 1));
    TRY(database_end_transaction(&disk->db, err));
    disk->commits++;
    return STATUS_OK;
}

status journal_write(journal *disk, const scene *before, const scene_record *after, bool *is_done, error *err)
{
    if (disk->breakdown.code != STATUS_OK)
        return error_set(err, STATUS_IO, "the disk of %s has failed (%s); repair it, and restart lumeld",
                         disk->path, disk->breakdown.message);
    error cause;
    status result = journal_commit(disk, before, after, is_done, &cause);
    /* Closing a scene is a way to make room, so it is tried again in the space that the log has already. */
    if (result != STATUS_OK && !after->content) {
        database_script(&disk->db, "PRAGMA wal_checkpoint(PASSIVE)");
        result = journal_commit(disk, before, after, is_done, &cause);
    }
    if (result == STATUS_OK)
        return STATUS_OK;
    disk->is_untidy = true;
    return error_set(err, STATUS_IO, "cannot write %s (%s); make room on its disk, and try again", disk->path,
                     cause.message);
}
