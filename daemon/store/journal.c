/* Starts, checks, syncs and compacts the journal. */
#include "daemon/store/journal_format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DATABASE_NAME "lumel.db"
#define LOG_NAME DATABASE_NAME "-wal"
/* SQLite mistakes a damaged or missing log for one that ended early. This file repeats the number of commits,
 * which shows the loss. */
#define WITNESS_NAME "commits"

enum {
    APPLICATION_ID = 0x4C554D4C, /* These are the letters "LUML". */
    FORMAT_VERSION = 1,
    WITNESS_DIGITS = 20,
    /* SQLite reuses free pages, so they are given back to the system only once there is a megabyte of
     * them. */
    SPARE_PAGES = 256,
    MOST_TIDIED_PAGES = 2048,
    PAGES_TO_DELETE_A_PART = 64, /* Deleting one part of an array writes at most this many pages. */
};

static const char SCHEMA[] =
    "CREATE TABLE scenes (identity INTEGER NOT NULL UNIQUE, name TEXT NOT NULL UNIQUE,"
    "  version INTEGER NOT NULL, notes BLOB NOT NULL, checksum INTEGER NOT NULL);"
    "CREATE TABLE journal (scene INTEGER, kind INTEGER, slot INTEGER, edit BLOB NOT NULL,"
    "  checksum INTEGER NOT NULL, PRIMARY KEY (scene, kind, slot));"
    "CREATE TABLE arrays (hash BLOB, start INTEGER, bytes BLOB NOT NULL, PRIMARY KEY (hash, start));"
    "CREATE TABLE uses (scene INTEGER, kind INTEGER, slot INTEGER, hash BLOB,"
    "  PRIMARY KEY (scene, kind, slot, hash)) WITHOUT ROWID;"
    "CREATE TABLE commits (count INTEGER NOT NULL);"
    "INSERT INTO commits VALUES (0);";

void scene_record_free(scene_record *record)
{
    free(record->name);
    scene_release(record->content);
    ARRAY_FREE(record->receipts);
}

static status schema_write(const char *path, error *err)
{
    char *script = text_format("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                               "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = %d;"
                               "PRAGMA user_version = %d; %s PRAGMA journal_mode = WAL;",
                               APPLICATION_ID, FORMAT_VERSION, SCHEMA);
    database db;
    database_open(&db, path);
    database_script(&db, script);
    database_close(&db);
    free(script);
    return database_check(&db, err) == STATUS_OK ? STATUS_OK : error_wrap(err, "cannot write %s", path);
}

/* A new database is renamed into place only when it is complete, so an empty file is a damaged one. */
static status journal_create(const state_folder *folder, error *err)
{
    state_draft draft;
    status result = state_draft_begin(folder, DATABASE_NAME, &draft, err);
    return state_draft_end(&draft, result == STATUS_OK ? schema_write(draft.path, err) : result, err);
}

static uint64_t witness_read(const state_folder *folder)
{
    const int decimal = 10;
    char digits[WITNESS_DIGITS + 1] = "";
    int file = openat(folder->lock, WITNESS_NAME, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    bool is_whole = read(file, digits, WITNESS_DIGITS) == WITNESS_DIGITS;
    close(file);
    return is_whole ? strtoull(digits, NULL, decimal) : 0;
}

/* The count is written after a sync, so it may lag behind the database but is never ahead. */
static bool witness_write(const journal *disk)
{
    char line[WITNESS_DIGITS + 2];
    int length = snprintf(line, sizeof line, "%0*" PRIu64 "\n", WITNESS_DIGITS, disk->commits);
    return pwrite(disk->witness, line, (size_t)length, 0) == length;
}

static status format_check(database *db, error *err)
{
    uint64_t application = database_number(db, "PRAGMA application_id", NULL);
    uint64_t format = database_number(db, "PRAGMA user_version", NULL);
    TRY(database_check(db, err));
    if (application != APPLICATION_ID)
        return error_set(err, STATUS_INVALID, "it is some other program's database");
    if (format > FORMAT_VERSION)
        return error_set(err, STATUS_LIMIT,
                         "it has format %" PRIu64
                         ", from a newer version of Lumel, and this one reads format %d",
                         format, FORMAT_VERSION);
    return format == FORMAT_VERSION ? STATUS_OK : error_set(err, STATUS_INVALID, "it has no format version");
}

static status structure_check(database *db, error *err)
{
    sqlite3_stmt *query = database_query(db, "PRAGMA integrity_check(1)", NULL);
    const char *verdict = database_next(db, query) ? (const char *)sqlite3_column_text(query, 0) : NULL;
    if (verdict && strcmp(verdict, "ok") != 0)
        return error_set(err, STATUS_INVALID, "%s",
                         strrchr(verdict, '\n') ? strrchr(verdict, '\n') + 1 : verdict);
    sqlite3_reset(query);
    return database_check(db, err);
}

static status commits_check(journal *disk, uint64_t witnessed, error *err)
{
    disk->commits = database_number(&disk->db, "SELECT count FROM commits", NULL);
    TRY(database_check(&disk->db, err));
    if (disk->commits >= witnessed)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "it lacks its last %" PRIu64 " commits, which were in " LOG_NAME
                     "; to go on without them, delete the file " WITNESS_NAME,
                     witnessed - disk->commits);
}

/* Reads through a connection that writes nothing. It is exclusive, so that SQLite makes no file of shared
 * memory. */
static status journal_inspect(journal *disk, const state_folder *folder, scene_record_array *found,
                              error *err)
{
    if (state_folder_size_of(folder, DATABASE_NAME) <= 0)
        return error_set(err, STATUS_INVALID, "it is empty or missing");
    database *db = &disk->db;
    bool has_log = state_folder_size_of(folder, LOG_NAME) >= 0;
    database_open(db, disk->path);
    if (db->handle)
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log, NULL);
    database_script(db,
                    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA query_only = ON; PRAGMA temp_store = MEMORY");
    TRY(format_check(db, err));
    TRY(structure_check(db, err));
    TRY(commits_check(disk, witness_read(folder), err));
    return journal_read(db, found, err);
}

static status journal_blame(const journal *disk, error *err)
{
    error cause = *err;
    if (cause.code == STATUS_INVALID)
        return error_set(
            err, STATUS_INVALID,
            "%s is damaged (%s). It was left untouched; restore a backup, or name another folder", disk->path,
            cause.message);
    if (cause.code == STATUS_LIMIT)
        return error_set(err, STATUS_LIMIT,
                         "%s was left untouched: %s; upgrade lumeld, or name another folder", disk->path,
                         cause.message);
    return error_wrap(err, "cannot use %s", disk->path);
}

/* Commits do not wait for the disk, so that baking need not; journal_sync() does. */
static status journal_resume(journal *disk, const state_folder *folder, error *err)
{
    database_open(&disk->db, disk->path);
    database_script(&disk->db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                               "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
                               "PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 2097152");
    TRY(database_check(&disk->db, err));
    disk->witness = openat(folder->lock, WITNESS_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (disk->witness < 0)
        return error_set(err, STATUS_IO, WITNESS_NAME ": %s", strerror(errno));
    disk->is_untidy = true;
    return journal_sync(disk, err);
}

status journal_open(const state_folder *folder, journal **opened, scene_record_array *found, error *err)
{
    if (state_folder_size_of(folder, DATABASE_NAME) < 0 && state_folder_size_of(folder, LOG_NAME) < 0 &&
        witness_read(folder) == 0)
        TRY(journal_create(folder, err));
    journal *disk = NEW(journal, 1);
    *disk = (journal){folder, .path = state_folder_path(folder, DATABASE_NAME), .witness = -1};
    status result = journal_inspect(disk, folder, found, err);
    database_close(&disk->db);
    if (result == STATUS_OK)
        result = journal_resume(disk, folder, err);
    if (result == STATUS_OK) {
        *opened = disk;
        return STATUS_OK;
    }
    result = journal_blame(disk, err);
    journal_close(disk);
    return result;
}

void journal_close(journal *disk)
{
    if (!disk)
        return;
    database_close(&disk->db);
    if (disk->witness >= 0)
        close(disk->witness);
    free(disk->path);
    free(disk);
}

/* A system that fails to sync may have dropped the pages, so a later success would prove nothing. */
status journal_sync(journal *disk, error *err)
{
    database_sync(&disk->db);
    database_check(&disk->db, &disk->breakdown);
    if (disk->breakdown.code != STATUS_OK)
        return (*err = disk->breakdown).code;
    witness_write(disk);
    return STATUS_OK;
}

bool journal_is_untidy(const journal *disk)
{
    return disk->is_untidy && disk->breakdown.code == STATUS_OK;
}

/* Yields whether there was anything to delete. An array loses its last parts first, so that what is left can
 * be continued by a later write. */
static bool journal_tidy_some(database *db, unsigned pages)
{
    database_run(db,
                 "DELETE FROM arrays WHERE rowid IN (SELECT rowid FROM arrays"
                 "  WHERE hash NOT IN (SELECT hash FROM uses) ORDER BY hash DESC, start DESC LIMIT ?)",
                 &SQL_NUMBER(MAX(pages / PAGES_TO_DELETE_A_PART, 1)));
    if (sqlite3_changes(db->handle) > 0)
        return true;
    uint64_t spare = database_number(db, "PRAGMA freelist_count", NULL);
    if (spare <= SPARE_PAGES)
        return false;
    char *script = text_format("PRAGMA incremental_vacuum(%u); PRAGMA wal_checkpoint(PASSIVE)", pages);
    database_script(db, script);
    free(script);
    return database_number(db, "PRAGMA freelist_count", NULL) < spare;
}

/* Giving space back needs some space in the log, so on a full disk it goes in smaller steps. A failure costs
 * only space, and the next write tries again. */
void journal_tidy(journal *disk)
{
    unsigned pages = disk->tidy_pages ? disk->tidy_pages : MOST_TIDIED_PAGES;
    disk->is_untidy = journal_tidy_some(&disk->db, pages);
    disk->tidy_pages = MIN(2 * pages, MOST_TIDIED_PAGES);
    if (database_check(&disk->db, &(error){0}) == STATUS_OK)
        return;
    database_script(&disk->db, "PRAGMA wal_checkpoint(PASSIVE)");
    disk->tidy_pages = pages / 2;
    disk->is_untidy = database_check(&disk->db, &(error){0}) == STATUS_OK && disk->tidy_pages > 0;
}
