#include "formats/common/field_json.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

const field *field_named(scene_kind kind, const char *name, const scene_item *item)
{
    const field_table *table = &kind_describe(kind)->table;
    const field *found = NULL;
    for (const field *entry = table->fields; entry < table->fields + table->count; entry++)
        if (strcmp(entry->name, name) == 0 && (!found || (item && field_applies(entry, item))))
            found = entry;
    return found;
}

static json_t *number_to_json(const field *entry, const void *item, uint32_t index)
{
    double value = field_number(entry, item, index);
    return entry->type == FIELD_FLOAT ? json_from_float((float)value) : json_integer((json_int_t)value);
}

json_t *field_to_json(const field *entry, const void *item)
{
    const void *place = field_place(entry, item);
    json_t *list = NULL;
    switch (entry->type) {
    case FIELD_FLOAT:
    case FIELD_UNSIGNED:
    case FIELD_SIGNED:
        if (entry->count <= 1)
            return number_to_json(entry, item, 0);
        list = json_array();
        for (uint32_t i = 0; i < entry->count; i++)
            json_array_append_new(list, number_to_json(entry, item, i));
        return list;
    case FIELD_FLAG:
        return json_boolean(*(const bool *)place);
    case FIELD_CHOICE:
        return json_string(entry->names[*(const uint32_t *)place]);
    case FIELD_CHOICES:
        list = json_array();
        for (uint32_t bit = 0; entry->names[bit]; bit++)
            if (*(const uint32_t *)place >> bit & 1)
                json_array_append_new(list, json_string(entry->names[bit]));
        return list;
    case FIELD_TEXT:
    case FIELD_ID:
        return *(char *const *)place ? json_string(*(char *const *)place) : json_null();
    default:
        return NULL;
    }
}

static status numbers_from_json(const field *entry, void *item, const json_t *value, error *err)
{
    bool is_vector = entry->count > 1;
    for (uint32_t i = 0; i < MAX(entry->count, 1); i++) {
        const json_t *number = is_vector ? json_array_get(value, i) : value;
        if (is_vector && (json_array_size(value) != entry->count || !json_is_number(number)))
            return error_set(err, STATUS_INVALID, "%s must be %u numbers", entry->name, entry->count);
        if (!json_is_number(number))
            return error_set(err, STATUS_INVALID, "%s must be a number", entry->name);
        TRY(field_check_number(entry, json_number_value(number), err));
        field_set_number(entry, item, i, json_number_value(number));
    }
    return field_check(entry, item, err);
}

static status choice_from_json(const field *entry, const json_t *value, uint32_t *choice, error *err)
{
    char listed[sizeof err->message] = "";
    for (uint32_t i = (uint32_t)entry->least; entry->names[i]; i++) {
        if (json_is_string(value) && strcmp(json_string_value(value), entry->names[i]) == 0) {
            *choice = i;
            return STATUS_OK;
        }
        size_t end = strlen(listed);
        snprintf(listed + end, sizeof listed - end, "%s%s", end ? ", " : "", entry->names[i]);
    }
    return error_set(err, STATUS_INVALID, "%s must be one of %s", entry->name, listed);
}

static status choices_from_json(const field *entry, const json_t *value, uint32_t *bits, error *err)
{
    if (!json_is_array(value))
        return error_set(err, STATUS_INVALID, "%s must be a list", entry->name);
    *bits = 0;
    for (size_t i = 0; i < json_array_size(value); i++) {
        uint32_t bit = 0;
        TRY(choice_from_json(entry, json_array_get(value, i), &bit, err));
        *bits |= 1U << bit;
    }
    return STATUS_OK;
}

status field_from_json(const field *entry, void *item, const json_t *value, error *err)
{
    void *place = field_place(entry, item);
    field_reset(entry, item);
    if (json_is_null(value))
        return STATUS_OK;
    switch (entry->type) {
    case FIELD_FLOAT:
    case FIELD_UNSIGNED:
    case FIELD_SIGNED:
        return numbers_from_json(entry, item, value, err);
    case FIELD_FLAG:
        /* Blender saves its custom flags as 0 and 1. */
        if (!json_is_boolean(value) && json_to_size(value, NO_INDEX) > 1)
            return error_set(err, STATUS_INVALID, "%s must be true or false", entry->name);
        *(bool *)place = json_is_true(value) || json_number_value(value) == 1;
        return STATUS_OK;
    case FIELD_CHOICE:
        return choice_from_json(entry, value, place, err);
    case FIELD_CHOICES:
        return choices_from_json(entry, value, place, err);
    case FIELD_TEXT:
    case FIELD_ID:
        if (!json_is_string(value))
            return error_set(err, STATUS_INVALID, "%s must be text", entry->name);
        *(char **)place = text_copy(json_string_value(value));
        return field_check(entry, item, err);
    default:
        return error_set(err, STATUS_INVALID, "%s can be set only by an edit", entry->name);
    }
}
