/* Decodes the value of one field. */
#include "protocol/edits.h"

#include <stdio.h>
#include <string.h>

enum {
    MATRIX_SIDE = 4
};

/* How far a matrix's last row may be from 0, 0, 0, 1 through rounding. */
#define MATRIX_ROW_TOLERANCE 1e-5F

static status field_refuse(const field *entry, const char *expected, const msgpack_object *value, error *err)
{
    return error_set(err, STATUS_INVALID, "%s must be %s, not %s", entry->name, expected,
                     value_type_name(value));
}

static status field_read_numbers(const field *entry, void *record, const msgpack_object *value, error *err)
{
    if (entry->count > 1 && value_array(value).size != entry->count)
        return error_set(err, STATUS_INVALID, "%s must be an array of %u numbers", entry->name, entry->count);
    const msgpack_object *values = entry->count > 1 ? value->via.array.ptr : value;
    for (uint32_t i = 0; i < entry->count; i++) {
        double number = 0;
        if (!value_number(&values[i], &number))
            return field_refuse(entry, entry->count > 1 ? "made of numbers" : "a number", &values[i], err);
        TRY(field_check_number(entry, number, err));
        field_set_number(entry, record, i, number);
    }
    return STATUS_OK;
}

static status field_read_name(const field *entry, const msgpack_object *value, int *choice, error *err)
{
    *choice = value_choice(value, entry->names);
    if (*choice >= entry->least)
        return STATUS_OK;
    char known[sizeof err->message] = "";
    for (int i = (int)entry->least, length = 0; entry->names[i]; i++)
        length += snprintf(known + length, sizeof known - (size_t)length, "%s%s", length ? ", " : "",
                           entry->names[i]);
    if (value->type != MSGPACK_OBJECT_STR)
        return error_set(err, STATUS_INVALID, "%s must be one of: %s", entry->name, known);
    return error_set(err, STATUS_INVALID, "unknown %s \"%.*s\"; use one of: %s", entry->name,
                     (int)value->via.str.size, value->via.str.ptr, known);
}

static status field_read_choices(const field *entry, void *record, const msgpack_object *value, error *err)
{
    if (value->type != MSGPACK_OBJECT_ARRAY)
        return field_refuse(entry, "an array of names", value, err);
    uint32_t flags = 0;
    for (uint32_t i = 0; i < value->via.array.size; i++) {
        int choice = 0;
        TRY(field_read_name(entry, &value->via.array.ptr[i], &choice, err));
        flags |= 1U << choice;
    }
    field_set_number(entry, record, 0, flags);
    return STATUS_OK;
}

static status field_read_ids(const field *entry, id_list *list, const msgpack_object *value, error *err)
{
    if (value->type != MSGPACK_OBJECT_ARRAY)
        return field_refuse(entry, "an array of ids", value, err);
    list->count = value->via.array.size;
    list->ids = NEW(char *, list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        const msgpack_object *id = &value->via.array.ptr[i];
        list->ids[i] = value_text_copy(id);
        if (!list->ids[i] && !value_is_nil(id))
            return field_refuse(entry, "made of ids and nulls", id, err);
    }
    return STATUS_OK;
}

static status field_read_matrix(const field *entry, scene_object *object, const msgpack_object *value,
                                error *err)
{
    float numbers[MATRIX_SIDE * MATRIX_SIDE];
    if (!value_floats(value, numbers, COUNT_OF(numbers)))
        return error_set(err, STATUS_INVALID, "matrix must be an array of 16 numbers, column by column");
    for (uint32_t column = 0; column < MATRIX_SIDE; column++) {
        for (uint32_t row = 0; row < 3; row++)
            field_set_number(entry, object, 3 * column + row, numbers[MATRIX_SIDE * column + row]);
        if (!(fabsf(numbers[MATRIX_SIDE * column + 3] - (float)(column == 3)) <= MATRIX_ROW_TOLERANCE))
            return error_set(
                err, STATUS_INVALID,
                "matrix must have the last row 0, 0, 0, 1; write it column by column, as glTF does");
    }
    object->has_matrix = true;
    return STATUS_OK;
}

static status blob_append_number(const field *entry, blob_element element, double number, byte_array *bytes,
                                 error *err)
{
    union {
        float real;
        uint32_t whole;
        uint8_t byte;
    } stored = {.real = (float)number};
    if (element != ELEMENT_FLOAT) {
        const field whole = {entry->name, .type = FIELD_UNSIGNED,
                             .most = element == ELEMENT_BYTE ? UINT8_MAX : UINT32_MAX};
        TRY(field_check_number(&whole, number, err));
        if (element == ELEMENT_BYTE)
            stored.byte = (uint8_t)number;
        else
            stored.whole = (uint32_t)number;
    }
    byte_array_append(bytes, &stored, element == ELEMENT_BYTE ? sizeof stored.byte : sizeof stored.whole);
    return STATUS_OK;
}

/* Numbers may be grouped in inner arrays, or in maps where the field names a group's elements. */
static status blob_append(const field *entry, blob_element element, const msgpack_object *value,
                          byte_array *bytes, error *err)
{
    double number = 0;
    if (value_number(value, &number))
        return blob_append_number(entry, element, number, bytes, err);
    if (value->type == MSGPACK_OBJECT_ARRAY) {
        for (uint32_t i = 0; i < value->via.array.size; i++)
            TRY(blob_append(entry, element, &value->via.array.ptr[i], bytes, err));
        return STATUS_OK;
    }
    if (value->type != MSGPACK_OBJECT_MAP || !entry->names)
        return field_refuse(entry, "made of numbers", value, err);
    for (const char *const *name = entry->names; *name; name++) {
        if (!value_number(value_member(value, *name), &number))
            return error_set(err, STATUS_INVALID, "each of %s needs the number \"%s\"", entry->name, *name);
        TRY(blob_append_number(entry, element, number, bytes, err));
    }
    return STATUS_OK;
}

static status field_read_blob(const field *entry, void *record, const msgpack_object *value,
                              const hash_map *blobs, error *err)
{
    blob **place = field_place(entry, record);
    content_hash hash;
    if (value->type == MSGPACK_OBJECT_BIN) {
        *place = blob_copy(value->via.bin.ptr, value->via.bin.size);
    } else if (value->type == MSGPACK_OBJECT_ARRAY) {
        byte_array bytes = {0};
        status result = blob_append(entry, field_element(entry, record), value, &bytes, err);
        *place = blob_adopt(memory_resize(bytes.items, bytes.count, 1), bytes.count);
        return result;
    } else if (value_hash(value_member(value, "hash"), &hash)) {
        *place = blob_retain(hash_map_get(blobs, hash));
        if (!*place)
            return error_set(err, STATUS_NOT_FOUND, "%s names data that was not uploaded; upload it first",
                             entry->name);
    } else {
        return field_refuse(entry, "an array of numbers, bytes, or the hash of an upload", value, err);
    }
    return STATUS_OK;
}

static status field_decode(const field *entry, void *record, const msgpack_object *value,
                           const hash_map *blobs, error *err)
{
    int choice = 0;
    switch (entry->type) {
    case FIELD_FLAG:
        field_set_number(entry, record, 0, value_is_true(value));
        return value->type == MSGPACK_OBJECT_BOOLEAN ? STATUS_OK
                                                     : field_refuse(entry, "true or false", value, err);
    case FIELD_CHOICE:
        TRY(field_read_name(entry, value, &choice, err));
        field_set_number(entry, record, 0, choice);
        return STATUS_OK;
    case FIELD_CHOICES:
        return field_read_choices(entry, record, value, err);
    case FIELD_TEXT:
    case FIELD_ID:
        *(char **)field_place(entry, record) = value_text_copy(value);
        return value->type == MSGPACK_OBJECT_STR ? STATUS_OK : field_refuse(entry, "text", value, err);
    case FIELD_IDS:
        return field_read_ids(entry, field_place(entry, record), value, err);
    case FIELD_BLOB:
        return field_read_blob(entry, record, value, blobs, err);
    case FIELD_MATRIX:
        return field_read_matrix(entry, record, value, err);
    default:
        return field_read_numbers(entry, record, value, err);
    }
}

status field_read(const field *entry, void *record, const msgpack_object *value, const hash_map *blobs,
                  error *err)
{
    field_reset(entry, record);
    TRY(field_decode(entry, record, value, blobs, err));
    /* The commit checks arrays, which can be long. */
    return entry->type == FIELD_BLOB ? STATUS_OK : field_check(entry, record, err);
}
