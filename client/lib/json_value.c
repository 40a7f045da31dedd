#include "client/lib/json_value.h"

#include <math.h>

void write_json(writer *out, const char *key, json_t *value)
{
    const char *name = NULL;
    json_t *member = NULL;
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        write_map(out, key);
        json_object_foreach(value, name, member) write_json(out, name, member);
        write_end(out);
        break;
    case JSON_ARRAY:
        write_array(out, key);
        for (size_t i = 0; i < json_array_size(value); i++)
            write_json(out, NULL, json_array_get(value, i));
        write_end(out);
        break;
    case JSON_STRING:
        write_text(out, key, json_string_value(value));
        break;
    case JSON_INTEGER:
        write_signed(out, key, json_integer_value(value));
        break;
    case JSON_REAL:
        write_number(out, key, json_real_value(value));
        break;
    case JSON_NULL:
        write_nil(out, key);
        break;
    default:
        write_flag(out, key, json_is_true(value));
    }
}

static json_t *map_to_json(msgpack_object_map map)
{
    json_t *object = json_object();
    for (uint32_t i = 0; i < map.size; i++) {
        char *key = value_text_copy(&map.ptr[i].key);
        if (key)
            json_object_set_new(object, key, value_to_json(&map.ptr[i].val));
        free(key);
    }
    return object;
}

static json_t *array_to_json(msgpack_object_array list)
{
    json_t *array = json_array();
    for (uint32_t i = 0; i < list.size; i++)
        json_array_append_new(array, value_to_json(&list.ptr[i]));
    return array;
}

json_t *value_to_json(const msgpack_object *value)
{
    double number = 0;
    switch (value->type) {
    case MSGPACK_OBJECT_MAP:
        return map_to_json(value->via.map);
    case MSGPACK_OBJECT_ARRAY:
        return array_to_json(value->via.array);
    case MSGPACK_OBJECT_STR:
        return json_stringn(value->via.str.ptr, value->via.str.size);
    case MSGPACK_OBJECT_BOOLEAN:
        return json_boolean(value->via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return json_integer(value->via.i64);
    default:
        return value_number(value, &number) && isfinite(number) ? json_real(number) : json_null();
    }
}
