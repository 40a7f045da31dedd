/* Writes msgpack. Maps and arrays count their own members, and bulk data can be left where it lies until the
 * whole message is gathered, so that it is copied once. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct msgpack_object;

typedef struct writer_container {
    size_t header; /* where in `bytes` it starts */
    uint32_t values;
    bool is_map;
} writer_container;

typedef struct writer_loan {
    size_t place; /* where in `bytes` it belongs */
    const void *data;
    size_t size;
} writer_loan;

/* Zeroed, it is empty. */
typedef struct writer {
    byte_array bytes;
    ARRAY(writer_container) open;
    ARRAY(writer_loan) loans;
    size_t borrowed; /* the loans' sizes together */
} writer;

void writer_free(writer *out);
size_t writer_size(const writer *out);
/* Copies writer_size() bytes. Every map and array must have ended. */
void writer_gather(const writer *out, void *destination);

/* The same bytes where they lie: the writer's own and its loans, in turn. */
typedef struct writer_piece {
    const void *data;
    size_t size;
} writer_piece;

size_t writer_piece_count(const writer *out);
writer_piece writer_piece_at(const writer *out, size_t index);

/* Each of these writes `key` first, unless it is NULL. */
void write_map(writer *out, const char *key);
void write_array(writer *out, const char *key);
void write_nil(writer *out, const char *key);
void write_flag(writer *out, const char *key, bool value);
void write_unsigned(writer *out, const char *key, uint64_t value);
void write_signed(writer *out, const char *key, int64_t value);
void write_number(writer *out, const char *key, double value);
void write_floats(writer *out, const char *key, const float *values, size_t count);
/* NULL is written as nil. */
void write_text(writer *out, const char *key, const char *text);
void write_texts(writer *out, const char *key, const text_array *texts);
void write_bytes(writer *out, const char *key, const void *data, size_t size);
/* As write_bytes(), but the data must stay as it is until the message is gathered. */
void write_borrowed(writer *out, const char *key, const void *data, size_t size);
/* Copies a value that was read. */
void write_parsed(writer *out, const char *key, const struct msgpack_object *value);
/* Borrows the one whole value that another writer holds, which has no loans itself. */
void write_nested(writer *out, const char *key, const writer *value);

/* Ends the innermost map or array. */
void write_end(writer *out);
/* Ends maps and arrays until `depth` of them are open. */
void write_end_to(writer *out, size_t depth);
