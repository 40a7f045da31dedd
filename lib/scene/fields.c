/* What can be done to one field, whatever item it is in. */
#include "scene/fields.h"

#include "base/memory.h"
#include "scene/scene_limits.h"

#include <string.h>

bool field_applies(const field *entry, const scene_item *item)
{
    return !entry->light_types || (entry->light_types & 1U << ((const scene_light *)item)->type);
}

const field *field_lookup(field_table table, const scene_item *item, const char *name)
{
    for (size_t i = 0; i < table.count; i++)
        if (field_applies(&table.fields[i], item) && strcmp(table.fields[i].name, name) == 0)
            return &table.fields[i];
    return NULL;
}

blob_element field_element(const field *entry, const void *record)
{
    /* Only items, which start with their kind, have blobs of bytes. */
    const scene_image *image = record;
    if (entry->element == ELEMENT_BYTE && image->item.kind == SCENE_IMAGE && image->format == IMAGE_LINEAR)
        return ELEMENT_FLOAT;
    return entry->element;
}

double field_number(const field *entry, const void *record, uint32_t index)
{
    const void *place = field_place(entry, record);
    switch (entry->type) {
    case FIELD_FLOAT:
    case FIELD_MATRIX:
        return ((const float *)place)[index];
    case FIELD_SIGNED:
        return ((const int32_t *)place)[index];
    case FIELD_FLAG:
        return ((const bool *)place)[index];
    default:
        return ((const uint32_t *)place)[index];
    }
}

void field_set_number(const field *entry, void *record, uint32_t index, double value)
{
    void *place = field_place(entry, record);
    switch (entry->type) {
    case FIELD_FLOAT:
    case FIELD_MATRIX:
        ((float *)place)[index] = (float)value;
        break;
    case FIELD_SIGNED:
        ((int32_t *)place)[index] = (int32_t)value;
        break;
    case FIELD_FLAG:
        ((bool *)place)[index] = value != 0;
        break;
    default:
        ((uint32_t *)place)[index] = (uint32_t)value;
    }
}

static void id_list_free(id_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        free(list->ids[i]);
    free(list->ids);
    *list = (id_list){0};
}

void field_reset(const field *entry, void *record)
{
    void *place = field_place(entry, record);
    switch (entry->type) {
    case FIELD_TEXT:
    case FIELD_ID:
        free(*(char **)place);
        *(char **)place = NULL;
        break;
    case FIELD_IDS:
        id_list_free(place);
        break;
    case FIELD_BLOB:
        blob_release(*(blob **)place);
        *(blob **)place = NULL;
        break;
    case FIELD_MATRIX:
        *(affine *)place = affine_identity();
        ((scene_object *)record)->has_matrix = false;
        break;
    case FIELD_RECORD:
        for (size_t i = 0; i < entry->members.count; i++)
            field_reset(&entry->members.fields[i], place);
        break;
    default:
        for (uint32_t i = 0; i < entry->count; i++)
            field_set_number(entry, record, i, entry->initial[i]);
    }
}

bool field_is_default(const field *entry, const void *record)
{
    const void *place = field_place(entry, record);
    switch (entry->type) {
    case FIELD_TEXT:
    case FIELD_ID:
        return !*(char *const *)place;
    case FIELD_IDS:
        return ((const id_list *)place)->count == 0;
    case FIELD_BLOB:
        return !*(blob *const *)place;
    case FIELD_MATRIX:
        return !((const scene_object *)record)->has_matrix;
    case FIELD_RECORD:
        for (size_t i = 0; i < entry->members.count; i++)
            if (!field_is_default(&entry->members.fields[i], place))
                return false;
        return true;
    default:
        for (uint32_t i = 0; i < entry->count; i++) {
            double initial = entry->type == FIELD_FLOAT ? (float)entry->initial[i] : entry->initial[i];
            if (field_number(entry, record, i) != initial)
                return false;
        }
        return true;
    }
}

static bool text_equal(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool id_list_equal(const id_list *a, const id_list *b)
{
    if (a->count != b->count)
        return false;
    for (uint32_t i = 0; i < a->count; i++)
        if (!text_equal(a->ids[i], b->ids[i]))
            return false;
    return true;
}

static bool field_numbers_equal(const field *entry, const void *a, const void *b)
{
    for (uint32_t i = 0; i < entry->count; i++)
        if (field_number(entry, a, i) != field_number(entry, b, i))
            return false;
    return true;
}

bool field_equal(const field *entry, const void *a, const void *b)
{
    const void *first = field_place(entry, a);
    const void *second = field_place(entry, b);
    switch (entry->type) {
    case FIELD_TEXT:
    case FIELD_ID:
        return text_equal(*(char *const *)first, *(char *const *)second);
    case FIELD_IDS:
        return id_list_equal(first, second);
    case FIELD_BLOB:
        return blob_equal(*(blob *const *)first, *(blob *const *)second);
    case FIELD_MATRIX:
        return field_is_default(entry, a) == field_is_default(entry, b) && field_numbers_equal(entry, a, b);
    case FIELD_RECORD:
        for (size_t i = 0; i < entry->members.count; i++)
            if (!field_equal(&entry->members.fields[i], first, second))
                return false;
        return true;
    default:
        return field_numbers_equal(entry, a, b);
    }
}

status field_check_number(const field *entry, double value, error *err)
{
    const char *name = entry->name;
    if (!isfinite(value))
        return error_set(err, STATUS_INVALID, "%s must be a finite number, not %g", name, value);
    bool whole = entry->type == FIELD_UNSIGNED || entry->type == FIELD_SIGNED;
    if (whole && value != floor(value))
        return error_set(err, STATUS_INVALID, "%s must be a whole number, not %g", name, value);
    /* What counts is the number as it will be stored: a tiny one becomes 0. */
    if (entry->above_least && (value <= entry->least || (value < 1 && (float)value <= entry->least)))
        return error_set(err, STATUS_INVALID, "%s must be positive, not %g", name, value);
    if (value < 0 && entry->least == 0)
        return error_set(err, STATUS_INVALID, "%s must not be negative, and is %g", name, value);
    if (value < entry->least)
        return error_set(err, STATUS_INVALID, "%s must be at least %.10g, not %g", name, entry->least, value);
    if (value > (whole ? entry->most : MAX(entry->most, (float)entry->most)))
        return error_set(err, STATUS_INVALID, "%s must be at most %.10g, not %g", name, entry->most, value);
    return STATUS_OK;
}

static status field_check_numbers(const field *entry, const void *record, error *err)
{
    bool all_zero = true;
    for (uint32_t i = 0; i < entry->count; i++) {
        double value = field_number(entry, record, i);
        TRY(field_check_number(entry, value, err));
        all_zero = all_zero && value == 0;
    }
    if (entry->nonzero && all_zero)
        return error_set(err, STATUS_INVALID, "%s must not be zero: it would point nowhere", entry->name);
    return STATUS_OK;
}

static status field_check_blob(const field *entry, const void *record, error *err)
{
    const blob *bytes = *(blob *const *)field_place(entry, record);
    blob_element element = field_element(entry, record);
    if (!bytes || element == ELEMENT_BYTE)
        return STATUS_OK;
    if (bytes->size % sizeof(float))
        return error_set(err, STATUS_INVALID, "%s has %zu bytes, which is no whole count of 4-byte numbers",
                         entry->name, bytes->size);
    size_t count = bytes->size / sizeof(float);
    if (count % entry->count)
        return error_set(err, STATUS_INVALID, "%s has %zu numbers, which is not a multiple of %u",
                         entry->name, count, entry->count);
    const float *values = bytes->data;
    for (size_t i = 0; element == ELEMENT_FLOAT && i < count; i++) {
        bool plainly_good = values[i] >= entry->least && values[i] <= entry->most;
        if (!plainly_good && field_check_number(entry, values[i], err) != STATUS_OK)
            return error_wrap(err, "at index %zu", i);
    }
    return STATUS_OK;
}

static status field_check_text(const field *entry, const char *text, error *err)
{
    if (text && !*text)
        return error_set(err, STATUS_INVALID, "%s is blank; use null for none", entry->name);
    if (text && strlen(text) > LIMIT_ID_BYTES)
        return error_set(err, STATUS_LIMIT, "%s is longer than the limit of %d bytes", entry->name,
                         LIMIT_ID_BYTES);
    return STATUS_OK;
}

status field_check(const field *entry, const void *record, error *err)
{
    const void *place = field_place(entry, record);
    switch (entry->type) {
    case FIELD_FLOAT:
    case FIELD_UNSIGNED:
    case FIELD_MATRIX:
        return field_check_numbers(entry, record, err);
    case FIELD_TEXT:
    case FIELD_ID:
        return field_check_text(entry, *(char *const *)place, err);
    case FIELD_IDS:
        if (((const id_list *)place)->count > LIMIT_MATERIAL_SLOTS)
            return error_set(err, STATUS_LIMIT, "%s has more entries than the limit of %d", entry->name,
                             LIMIT_MATERIAL_SLOTS);
        return STATUS_OK;
    case FIELD_BLOB:
        return field_check_blob(entry, record, err);
    default:
        return STATUS_OK;
    }
}
