/* Reads the journal's scenes back, and checks every byte of them. */
#include "daemon/store/journal_format.h"

#include "device/host_memory.h"
#include "protocol/edits.h"

/* The bytes of a column, which last until the next row. */
static msgpack_object_bin column_bytes(sqlite3_stmt *row, int column)
{
    const char *data = sqlite3_column_blob(row, column);
    return (msgpack_object_bin){(uint32_t)sqlite3_column_bytes(row, column), data};
}

static uint64_t column_number(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

/* An array is filed under the hash of what was read, so the item that names a damaged one is refused. */
static void array_read(database *db, msgpack_object_bin hash, hash_map *arrays)
{
    byte_array bytes = {0};
    ARRAY_RESERVE(bytes, database_number(db, "SELECT sum(length(bytes)) FROM arrays WHERE hash = ?",
                                         &SQL_BYTES(hash.ptr, hash.size)));
    sqlite3_stmt *parts = database_query(db, "SELECT bytes FROM arrays WHERE hash = ? ORDER BY start",
                                         &SQL_BYTES(hash.ptr, hash.size));
    while (database_next(db, parts)) {
        msgpack_object_bin part = column_bytes(parts, 0);
        byte_array_append(&bytes, part.ptr, part.size);
    }
    blob *whole = blob_adopt(memory_resize(bytes.items, bytes.count, 1), bytes.count);
    blob_map_add(arrays, whole);
    blob_release(whole);
}

static status item_read(sqlite3_stmt *row, uint64_t identity, const hash_map *arrays, scene_draft *draft,
                        error *err)
{
    uint64_t kind = column_number(row, 0);
    uint64_t slot = column_number(row, 1);
    msgpack_object_bin bytes = column_bytes(row, 2);
    if (column_number(row, 3) != journal_item_checksum(identity, kind, slot, bytes.ptr, bytes.size))
        return error_set(err, STATUS_INVALID, "an edit does not match its checksum");
    message edit;
    TRY(message_parse(bytes.ptr, bytes.size, &edit, err));
    status result = edit_apply_in_slot(&edit.root, slot, arrays, draft, err);
    if (result == STATUS_NOT_FOUND)
        error_format(err, STATUS_INVALID, "an array does not match its hash");
    message_free(&edit);
    return result;
}

static status items_read(database *db, uint64_t identity, uint64_t expected, const hash_map *arrays,
                         scene_draft *draft, error *err)
{
    sqlite3_stmt *rows = database_query(
        db, "SELECT kind, slot, edit, checksum FROM journal WHERE scene = ? ORDER BY kind, slot",
        &SQL_NUMBER(identity));
    uint64_t count = 0;
    for (; database_next(db, rows); count++)
        TRY(item_read(rows, identity, arrays, draft, err));
    TRY(database_check(db, err));
    return count == expected ? STATUS_OK : error_set(err, STATUS_INVALID, "some of its edits are missing");
}

static status notes_read(const msgpack_object *notes, scene_record *record, scene_draft *draft, error *err)
{
    record->paused = value_is_true(value_member(notes, "paused"));
    msgpack_object_array receipts = value_array(value_member(notes, "receipts"));
    for (uint32_t i = 0; i < receipts.size; i++)
        ARRAY_PUSH(record->receipts, (receipt){member_unsigned(&receipts.ptr[i], "sender"),
                                               member_unsigned(&receipts.ptr[i], "serial"),
                                               member_unsigned(&receipts.ptr[i], "version")});
    msgpack_object_array styles = value_array(value_member(notes, "styles"));
    status result = STATUS_OK;
    for (uint32_t i = 0; result == STATUS_OK && i < styles.size; i++) {
        char *name = value_text_copy(&styles.ptr[i]);
        result = scene_draft_number_style(draft, name, err);
        free(name);
    }
    return result;
}

static status scene_read(database *db, sqlite3_stmt *row, const hash_map *arrays, scene_record *record,
                         error *err)
{
    uint64_t version = column_number(row, 2);
    msgpack_object_bin bytes = column_bytes(row, 3);
    if (column_number(row, 4) !=
        journal_scene_checksum(record->identity, record->name, version, bytes.ptr, bytes.size))
        return error_set(err, STATUS_INVALID, "it does not match its checksum");
    message notes;
    TRY(message_parse(bytes.ptr, bytes.size, &notes, err));
    scene_draft *draft = scene_draft_begin_empty(NULL, version);
    /* Release 1.0.0 did not note it, so any transaction after the first may have been such an edit. */
    record->unexported = version > 1 ? version : 0;
    value_unsigned(value_member(&notes.root, "unexported"), &record->unexported);
    record->lease_ms = member_unsigned(&notes.root, "lease_ms");
    status result = notes_read(&notes.root, record, draft, err);
    if (result == STATUS_OK)
        result = items_read(db, record->identity, member_unsigned(&notes.root, "items"), arrays, draft, err);
    message_free(&notes);
    if (result == STATUS_OK)
        return scene_draft_commit(draft, &record->content, err);
    scene_draft_abandon(draft);
    return result;
}

static status scenes_read(database *db, const hash_map *arrays, scene_record_array *found, error *err)
{
    sqlite3_stmt *rows = database_query(
        db, "SELECT identity, name, version, notes, checksum FROM scenes ORDER BY rowid", NULL);
    while (database_next(db, rows)) {
        const char *name = (const char *)sqlite3_column_text(rows, 1);
        ARRAY_PUSH(*found, (scene_record){column_number(rows, 0), .name = text_copy(name ? name : "")});
        scene_record *record = &found->items[found->count - 1];
        if (scene_read(db, rows, arrays, record, err) != STATUS_OK) {
            err->code = err->code == STATUS_IO ? STATUS_IO : STATUS_INVALID;
            return error_wrap(err, "scene \"%s\"", record->name);
        }
    }
    uint64_t strays = database_number(
        db, "SELECT count(*) FROM journal WHERE scene NOT IN (SELECT identity FROM scenes)", NULL);
    TRY(database_check(db, err));
    return strays ? error_set(err, STATUS_INVALID, "it has edits of a scene that is missing") : STATUS_OK;
}

status journal_read(database *db, scene_record_array *found, error *err)
{
    uint64_t array_bytes = database_number(db, "SELECT sum(length(bytes)) FROM arrays", NULL);
    /* The caller takes STATUS_LIMIT for a store of a newer format. */
    if (host_memory_check(array_bytes, "reading its meshes and images", err) != STATUS_OK)
        return err->code = STATUS_IO;
    hash_map arrays = {0};
    sqlite3_stmt *hashes = database_query(db, "SELECT DISTINCT hash FROM uses", NULL);
    while (database_next(db, hashes))
        array_read(db, column_bytes(hashes, 0), &arrays);
    status result = scenes_read(db, &arrays, found, err);
    blob_map_free(&arrays);
    return result;
}
