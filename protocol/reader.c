#include "protocol/reader.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

static bool value_is(const msgpack_object *value, msgpack_object_type type)
{
    return value && value->type == type;
}

static bool value_spells(const msgpack_object *value, const char *text, size_t length)
{
    return value_is(value, MSGPACK_OBJECT_STR) && value->via.str.size == length &&
           memcmp(value->via.str.ptr, text, length) == 0;
}

const msgpack_object *value_member(const msgpack_object *map, const char *key)
{
    size_t length = strlen(key);
    for (uint32_t i = 0; value_is(map, MSGPACK_OBJECT_MAP) && i < map->via.map.size; i++)
        if (value_spells(&map->via.map.ptr[i].key, key, length))
            return &map->via.map.ptr[i].val;
    return NULL;
}

bool value_is_text(const msgpack_object *value, const char *text)
{
    return value_spells(value, text, strlen(text));
}

bool value_is_true(const msgpack_object *value)
{
    return value_is(value, MSGPACK_OBJECT_BOOLEAN) && value->via.boolean;
}

bool value_is_nil(const msgpack_object *value)
{
    return !value || value->type == MSGPACK_OBJECT_NIL;
}

bool value_number(const msgpack_object *value, double *number)
{
    if (value_is(value, MSGPACK_OBJECT_POSITIVE_INTEGER))
        *number = (double)value->via.u64;
    else if (value_is(value, MSGPACK_OBJECT_NEGATIVE_INTEGER))
        *number = (double)value->via.i64;
    else if (value_is(value, MSGPACK_OBJECT_FLOAT32) || value_is(value, MSGPACK_OBJECT_FLOAT64))
        *number = value->via.f64;
    else
        return false;
    return true;
}

bool value_unsigned(const msgpack_object *value, uint64_t *number)
{
    /* Some languages write every large integer as a double. */
    const double exact_below = 0x1p53;
    double real = 0;
    if (!value_number(value, &real) || !(real >= 0 && real < exact_below) || real != (double)(uint64_t)real)
        return false;
    *number = (uint64_t)real;
    return true;
}

bool value_floats(const msgpack_object *value, float *numbers, size_t count)
{
    msgpack_object_array list = value_array(value);
    for (size_t i = 0; list.size == count && i < count; i++) {
        double number = 0;
        if (!value_number(&list.ptr[i], &number))
            return false;
        numbers[i] = (float)number;
    }
    return list.size == count;
}

bool value_hash(const msgpack_object *value, content_hash *hash)
{
    const int hexadecimal = 16;
    if (value_bytes(value).size == sizeof hash->bytes) {
        memcpy(hash->bytes, value->via.bin.ptr, sizeof hash->bytes);
        return true;
    }
    if (!value_is(value, MSGPACK_OBJECT_STR) || value->via.str.size != 2 * sizeof hash->bytes)
        return false;
    for (size_t i = 0; i < sizeof hash->bytes; i++) {
        const char digits[] = {value->via.str.ptr[2 * i], value->via.str.ptr[2 * i + 1], '\0'};
        if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
            return false;
        hash->bytes[i] = (uint8_t)strtoul(digits, NULL, hexadecimal);
    }
    return true;
}

char *value_text_copy(const msgpack_object *value)
{
    if (!value_is(value, MSGPACK_OBJECT_STR))
        return NULL;
    return memcpy(NEW(char, (size_t)value->via.str.size + 1), value->via.str.ptr, value->via.str.size);
}

msgpack_object_array value_array(const msgpack_object *value)
{
    return value_is(value, MSGPACK_OBJECT_ARRAY) ? value->via.array : (msgpack_object_array){0};
}

msgpack_object_bin value_bytes(const msgpack_object *value)
{
    return value_is(value, MSGPACK_OBJECT_BIN) ? value->via.bin : (msgpack_object_bin){.ptr = ""};
}

const char *value_type_name(const msgpack_object *value)
{
    switch (value ? value->type : MSGPACK_OBJECT_NIL) {
    case MSGPACK_OBJECT_NIL:
        return "null";
    case MSGPACK_OBJECT_BOOLEAN:
        return "true or false";
    case MSGPACK_OBJECT_STR:
        return "text";
    case MSGPACK_OBJECT_ARRAY:
        return "an array";
    case MSGPACK_OBJECT_MAP:
        return "a map";
    case MSGPACK_OBJECT_BIN:
        return "bytes";
    default:
        return "a number";
    }
}

uint64_t member_unsigned(const msgpack_object *map, const char *key)
{
    uint64_t number = 0;
    return value_unsigned(value_member(map, key), &number) ? number : 0;
}

double member_number(const msgpack_object *map, const char *key)
{
    double number = 0;
    return value_number(value_member(map, key), &number) ? number : 0;
}

int value_choice(const msgpack_object *value, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (value_is_text(value, names[i]))
            return i;
    return -1;
}
