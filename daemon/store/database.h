/* Wraps SQLite in one error convention: after a failure every statement does nothing, until database_check()
 * reports it. One thread at a time may use a database. */
#pragma once

#include "base/array.h"

#include <sqlite3.h>
#include <stdbool.h>

typedef struct prepared_statement {
    const char *sql;
    sqlite3_stmt *statement;
} prepared_statement;

typedef struct database {
    sqlite3 *handle;
    ARRAY(prepared_statement) prepared;
    error failure;
} database;

/* This is a statement's parameter. Bytes and text are borrowed while the statement runs. */
typedef struct sql_value {
    int type;
    uint64_t number; /* For bytes, this is their size. */
    const void *data;
} sql_value;

#define SQL_NUMBER(value) ((sql_value){SQLITE_INTEGER, (value), NULL})
#define SQL_BYTES(data, size) ((sql_value){SQLITE_BLOB, (size), (data)})
#define SQL_TEXT(text) ((sql_value){SQLITE_TEXT, 0, (text)})
#define SQL_VALUES(...) ((const sql_value[]){__VA_ARGS__})

/* Opens a file that exists. It must be closed, even after a failure. */
void database_open(database *db, const char *path);
/* Accepts a zeroed one. */
void database_close(database *db);

/* Yields the first failure since the last check. What is wrong with the file's content is STATUS_INVALID. */
status database_check(database *db, error *err);

/* Runs statements that take no parameters, without keeping them compiled. */
void database_script(database *db, const char *sql);
/* In these, `sql` is a constant, which is compiled once, and `values` has one entry for each parameter. */
void database_run(database *db, const char *sql, const sql_value *values);
/* Yields the first value of the first row, or 0. */
uint64_t database_number(database *db, const char *sql, const sql_value *values);
sqlite3_stmt *database_query(database *db, const char *sql, const sql_value *values);
/* Yields false after the last row, and after a failure. */
bool database_next(database *db, sqlite3_stmt *query);

/* Commits, or rolls back if anything has failed, and then works as database_check() does. */
status database_end_transaction(database *db, error *err);
/* Waits until the disk holds all that has been committed to the write-ahead log. */
void database_sync(database *db);
