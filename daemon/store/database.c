#include "daemon/store/database.h"

#include <string.h>

enum {
    /* A statement waits this long for a lock, which a backup may hold. */
    BUSY_WAIT_MS = 5000,
};

static bool database_is_sound(const database *db)
{
    return db->failure.code == STATUS_OK;
}

/* Yields whether `code` is no failure. */
static bool database_note(database *db, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    bool is_damage = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
    int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(db->handle) : 0;
    const char *reason =
        code == sqlite3_errcode(db->handle) ? sqlite3_errmsg(db->handle) : sqlite3_errstr(code);
    if (database_is_sound(db))
        error_format(&db->failure, is_damage ? STATUS_INVALID : STATUS_IO, "%s",
                     cause ? strerror(cause) : reason);
    return false;
}

void database_open(database *db, const char *path)
{
    *db = (database){0};
    /* A relative path could otherwise be taken for a URI. */
    char *plain = text_format("%s%s", *path == '/' ? "" : "./", path);
    if (database_note(db, sqlite3_open_v2(plain, &db->handle, SQLITE_OPEN_READWRITE, NULL)))
        sqlite3_busy_timeout(db->handle, BUSY_WAIT_MS);
    free(plain);
}

void database_close(database *db)
{
    for (size_t i = 0; i < db->prepared.count; i++)
        sqlite3_finalize(db->prepared.items[i].statement);
    ARRAY_FREE(db->prepared);
    sqlite3_close(db->handle);
    db->handle = NULL;
}

status database_check(database *db, error *err)
{
    status result = db->failure.code;
    if (result != STATUS_OK)
        *err = db->failure;
    db->failure.code = STATUS_OK;
    return result;
}

void database_script(database *db, const char *sql)
{
    if (database_is_sound(db))
        database_note(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *database_prepare(database *db, const char *sql)
{
    for (size_t i = 0; i < db->prepared.count; i++)
        if (db->prepared.items[i].sql == sql)
            return db->prepared.items[i].statement;
    sqlite3_stmt *statement = NULL;
    if (database_note(db, sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL)))
        ARRAY_PUSH(db->prepared, (prepared_statement){sql, statement});
    return statement;
}

static int statement_bind(sqlite3_stmt *statement, int place, sql_value value)
{
    if (value.type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, place, (int64_t)value.number);
    if (value.type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, place, value.data, -1, SQLITE_STATIC);
    return sqlite3_bind_blob64(statement, place, value.data, value.number, SQLITE_STATIC);
}

sqlite3_stmt *database_query(database *db, const char *sql, const sql_value *values)
{
    sqlite3_stmt *query = database_is_sound(db) ? database_prepare(db, sql) : NULL;
    sqlite3_reset(query);
    for (int i = 0; values && i < sqlite3_bind_parameter_count(query); i++)
        database_note(db, statement_bind(query, i + 1, values[i]));
    return query;
}

bool database_next(database *db, sqlite3_stmt *query)
{
    int code = database_is_sound(db) ? sqlite3_step(query) : SQLITE_DONE;
    if (database_note(db, code) && code == SQLITE_ROW)
        return true;
    sqlite3_reset(query);
    return false;
}

void database_run(database *db, const char *sql, const sql_value *values)
{
    sqlite3_stmt *query = database_query(db, sql, values);
    while (database_next(db, query))
        continue;
}

uint64_t database_number(database *db, const char *sql, const sql_value *values)
{
    sqlite3_stmt *query = database_query(db, sql, values);
    uint64_t number = database_next(db, query) ? (uint64_t)sqlite3_column_int64(query, 0) : 0;
    sqlite3_reset(query);
    return number;
}

status database_end_transaction(database *db, error *err)
{
    database_run(db, "COMMIT", NULL);
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    return database_check(db, err);
}

void database_sync(database *db)
{
    sqlite3_file *log = NULL;
    if (database_is_sound(db) &&
        database_note(db, sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log)) &&
        log->pMethods)
        database_note(db, log->pMethods->xSync(log, SQLITE_SYNC_NORMAL));
}
