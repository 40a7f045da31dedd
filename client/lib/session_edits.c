/* The public API: transactions. */
#include "client/lib/session.h"

lumel_transaction *lumel_transaction_create(void)
{
    return transaction_create();
}

void lumel_transaction_destroy(lumel_transaction *edits)
{
    transaction_destroy(edits);
}

void lumel_require_version(lumel_transaction *edits, uint64_t version)
{
    transaction_require_version(edits, version);
}

void lumel_edit(lumel_transaction *edits, const char *op, const char *id)
{
    transaction_begin_edit(edits, op, id);
}

void lumel_set_number(lumel_transaction *edits, const char *field, double value)
{
    write_number(&edits->edits, field, value);
}

void lumel_set_vector(lumel_transaction *edits, const char *field, const float *values, size_t count)
{
    write_floats(&edits->edits, field, values, count);
}

void lumel_set_flag(lumel_transaction *edits, const char *field, bool value)
{
    write_flag(&edits->edits, field, value);
}

void lumel_set_text(lumel_transaction *edits, const char *field, const char *text)
{
    write_text(&edits->edits, field, text);
}

void lumel_set_texts(lumel_transaction *edits, const char *field, const char *const *texts, size_t count)
{
    write_array(&edits->edits, field);
    for (size_t i = 0; i < count; i++)
        write_text(&edits->edits, NULL, texts[i]);
    write_end(&edits->edits);
}

void lumel_set_data(lumel_transaction *edits, const char *field, const void *data, size_t bytes)
{
    blob *copy = blob_copy(data, bytes);
    transaction_write_blob(edits, field, copy);
    blob_release(copy);
}

void lumel_begin_record(lumel_transaction *edits, const char *field)
{
    write_map(&edits->edits, field);
}

void lumel_end_record(lumel_transaction *edits)
{
    const size_t edit_depth = 2;
    write_end_to(&edits->edits, edit_depth);
}

lumel_status lumel_edit_json(lumel_transaction *edits, const char *json, lumel_error *failure)
{
    json_error_t cause;
    json_t *parsed = json_loads(json, JSON_REJECT_DUPLICATES, &cause);
    if (!parsed) {
        error err;
        error_format(&err, STATUS_INVALID, "not JSON at line %d, column %d: %s", cause.line, cause.column,
                     cause.text);
        return session_report(err.code, &err, failure);
    }
    transaction_add_json(edits, parsed);
    json_decref(parsed);
    return LUMEL_OK;
}
