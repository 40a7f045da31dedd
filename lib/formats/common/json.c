#include "formats/common/json.h"

#include "formats/common/file.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Past this, a double no longer holds every whole number. */
#define LARGEST_WHOLE 9007199254740992.0

size_t json_mark_length(const void *text, size_t size)
{
    static const char mark[] = "\xEF\xBB\xBF";
    return size >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}

status json_parse(const void *text, size_t size, size_t first_line, json_t **value, error *err)
{
    size_t skipped = json_mark_length(text, size);
    json_error_t reason;
    *value = json_loadb((const char *)text + skipped, size - skipped, JSON_DECODE_ANY, &reason);
    if (!*value)
        return error_set(err, STATUS_INVALID, "not valid UTF-8 JSON at line %zu, column %d: %s",
                         first_line + (size_t)reason.line - 1, reason.column, reason.text);
    return STATUS_OK;
}

status json_read_file(const char *path, json_t **value, error *err)
{
    byte_array bytes = {0};
    TRY(file_read(path, &bytes, err));
    status result = json_parse(bytes.items, bytes.count, 1, value, err);
    ARRAY_FREE(bytes);
    return result == STATUS_OK ? result : error_wrap(err, "%s", path);
}

status json_read_in(const char *folder, const char *name, json_t **value, error *err)
{
    char *path = path_join(folder, name);
    status result = json_read_file(path, value, err);
    free(path);
    return result;
}

json_t *json_at(const json_t *object, const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(path, '/')) {
        object = json_object_getn(object, path, (size_t)(slash - path));
        path = slash + 1;
    }
    return json_object_get(object, path);
}

const char *json_text_at(const json_t *object, const char *path)
{
    return json_string_value(json_at(object, path));
}

bool json_text_is(const json_t *object, const char *path, const char *text)
{
    const char *found = json_text_at(object, path);
    return found && strcmp(found, text) == 0;
}

float json_float_at(const json_t *object, const char *path, float fallback)
{
    const json_t *value = json_at(object, path);
    return json_is_number(value) ? (float)json_number_value(value) : fallback;
}

size_t json_to_size(const json_t *value, size_t fallback)
{
    double number = json_number_value(value);
    bool in_range = json_is_number(value) && number >= 0 && number < LARGEST_WHOLE;
    return in_range && (double)(size_t)number == number ? (size_t)number : fallback;
}

size_t json_size_at(const json_t *object, const char *path, size_t fallback)
{
    return json_to_size(json_at(object, path), fallback);
}

bool json_floats_at(const json_t *object, const char *path, float *values, size_t count)
{
    const json_t *array = json_at(object, path);
    if (json_array_size(array) != count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!json_is_number(json_array_get(array, i)))
            return false;
    for (size_t i = 0; i < count; i++)
        values[i] = (float)json_number_value(json_array_get(array, i));
    return true;
}

json_t *json_from_float(float value)
{
    char text[sizeof "-1.23456789e-123"];
    for (int digits = FLT_DIG; digits < FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        double shorter = strtod(text, NULL);
        if (fabs(shorter) <= FLT_MAX && (float)shorter == value) /* readers refuse what rounded up past it */
            return json_real(shorter);
    }
    return json_real(value);
}

json_t *json_from_floats(const float *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_from_float(values[i]));
    return array;
}

json_t *json_from_size(size_t value)
{
    return json_integer((json_int_t)value);
}

void json_put(json_t *object, const char *path, json_t *value)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(path, '/')) {
        size_t length = (size_t)(slash - path);
        if (!json_is_object(json_object_getn(object, path, length)))
            json_object_setn_new(object, path, length, json_object());
        object = json_object_getn(object, path, length);
        path = slash + 1;
    }
    json_object_set_new(object, path, value);
}

json_t *json_object_ensure(json_t *object, const char *path)
{
    if (!json_is_object(json_at(object, path)))
        json_put(object, path, json_object());
    return json_at(object, path);
}

size_t json_push(json_t *object, const char *path, json_t *value)
{
    if (!json_is_array(json_at(object, path)))
        json_put(object, path, json_array());
    json_t *array = json_at(object, path);
    json_array_append_new(array, value);
    return json_array_size(array) - 1;
}

void json_erase(json_t *object, const char *path)
{
    size_t length = strcspn(path, "/");
    json_t *member = json_object_getn(object, path, length);
    if (path[length]) {
        if (json_object_size(member) == 0)
            return;
        json_erase(member, path + length + 1);
        if (json_object_size(member) > 0)
            return;
    }
    json_object_deln(object, path, length);
}
