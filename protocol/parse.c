/* msgpack-c believes the lengths that a message claims, so a walk that allocates nothing goes first. */
#include "protocol/protocol.h"

/* The ranges and single values of a msgpack value's first byte. */
enum {
    TAG_FIXED_MAP = 0x80,
    TAG_FIXED_ARRAY = 0x90,
    TAG_FIXED_TEXT = 0xa0,
    TAG_NIL = 0xc0,
    TAG_NEGATIVE = 0xe0,
};

typedef enum payload {
    PAYLOAD_REFUSED,
    PAYLOAD_BYTES,
    PAYLOAD_TEXT,
    PAYLOAD_ARRAY,
    PAYLOAD_MAP,
} payload;

typedef struct value_shape {
    payload holds;
    uint8_t length_bytes; /* that follow the tag and give the length */
    uint8_t length;       /* where there are none */
} value_shape;

typedef struct walk {
    const uint8_t *next, *end;
    uint64_t values;
} walk;

/* Extension types are refused. */
static value_shape shape_of(uint8_t tag)
{
    static const value_shape shapes[TAG_NEGATIVE] = {
        [0xc0] = {PAYLOAD_BYTES, 0, 0}, [0xc2] = {PAYLOAD_BYTES, 0, 0}, [0xc3] = {PAYLOAD_BYTES, 0, 0},
        [0xc4] = {PAYLOAD_BYTES, 1, 0}, [0xc5] = {PAYLOAD_BYTES, 2, 0}, [0xc6] = {PAYLOAD_BYTES, 4, 0},
        [0xca] = {PAYLOAD_BYTES, 0, 4}, [0xcb] = {PAYLOAD_BYTES, 0, 8}, [0xcc] = {PAYLOAD_BYTES, 0, 1},
        [0xcd] = {PAYLOAD_BYTES, 0, 2}, [0xce] = {PAYLOAD_BYTES, 0, 4}, [0xcf] = {PAYLOAD_BYTES, 0, 8},
        [0xd0] = {PAYLOAD_BYTES, 0, 1}, [0xd1] = {PAYLOAD_BYTES, 0, 2}, [0xd2] = {PAYLOAD_BYTES, 0, 4},
        [0xd3] = {PAYLOAD_BYTES, 0, 8}, [0xd9] = {PAYLOAD_TEXT, 1, 0},  [0xda] = {PAYLOAD_TEXT, 2, 0},
        [0xdb] = {PAYLOAD_TEXT, 4, 0},  [0xdc] = {PAYLOAD_ARRAY, 2, 0}, [0xdd] = {PAYLOAD_ARRAY, 4, 0},
        [0xde] = {PAYLOAD_MAP, 2, 0},   [0xdf] = {PAYLOAD_MAP, 4, 0},
    };
    if (tag < TAG_FIXED_MAP || tag >= TAG_NEGATIVE)
        return (value_shape){PAYLOAD_BYTES, 0, 0};
    if (tag < TAG_FIXED_ARRAY)
        return (value_shape){PAYLOAD_MAP, 0, (uint8_t)(tag - TAG_FIXED_MAP)};
    if (tag < TAG_FIXED_TEXT)
        return (value_shape){PAYLOAD_ARRAY, 0, (uint8_t)(tag - TAG_FIXED_ARRAY)};
    if (tag < TAG_NIL)
        return (value_shape){PAYLOAD_TEXT, 0, (uint8_t)(tag - TAG_FIXED_TEXT)};
    return shapes[tag];
}

/* The length of the well-formed UTF-8 sequence at `text`, other than NUL; or 0. */
static size_t utf8_sequence(const uint8_t *text, size_t left)
{
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return text[0] != 0;
    size_t length = 0;
    while (text[0] & 0x80 >> length)
        length++;
    if (length < 2 || length >= COUNT_OF(least_of_length) || length > left)
        return 0;
    uint32_t point = text[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= least_of_length[length] && point <= 0x10ffff && !surrogate ? length : 0;
}

static status walk_text(const uint8_t *text, size_t size, error *err)
{
    for (size_t i = 0, length = 0; i < size; i += length) {
        length = utf8_sequence(text + i, size - i);
        if (!length)
            return error_set(err, STATUS_INVALID, "it has text that is not UTF-8, or holds a NUL");
    }
    return STATUS_OK;
}

static status walk_need(const walk *state, uint64_t bytes, error *err)
{
    if (bytes > (uint64_t)(state->end - state->next))
        return error_set(err, STATUS_INVALID, "it is cut short, or claims a length past its end");
    return STATUS_OK;
}

static status walk_value(walk *state, int depth, error *err)
{
    TRY(walk_need(state, 1, err));
    uint8_t tag = *state->next++;
    value_shape shape = shape_of(tag);
    if (shape.holds == PAYLOAD_REFUSED)
        return error_set(err, STATUS_INVALID, "it has the msgpack type 0x%02x, which is not used here", tag);
    TRY(walk_need(state, shape.length_bytes, err));
    uint64_t length = shape.length;
    for (int i = 0; i < shape.length_bytes; i++)
        length = length << 8 | *state->next++;
    length *= shape.holds == PAYLOAD_MAP ? 2 : 1;
    TRY(walk_need(state, length, err));

    if (shape.holds == PAYLOAD_BYTES || shape.holds == PAYLOAD_TEXT) {
        state->next += length;
        return shape.holds == PAYLOAD_TEXT ? walk_text(state->next - length, length, err) : STATUS_OK;
    }
    if (depth == LIMIT_MESSAGE_DEPTH)
        return error_set(err, STATUS_LIMIT, "it is nested deeper than the limit of %d", LIMIT_MESSAGE_DEPTH);
    state->values += length;
    if (state->values > LIMIT_MESSAGE_VALUES)
        return error_set(err, STATUS_LIMIT, "it has more values than the limit of %d; send arrays as bytes",
                         LIMIT_MESSAGE_VALUES);
    for (uint64_t i = 0; i < length; i++)
        TRY(walk_value(state, depth + 1, err));
    return STATUS_OK;
}

status message_parse(const void *bytes, size_t size, message *parsed, error *err)
{
    *parsed = (message){0};
    walk state = {.next = bytes, .end = (const uint8_t *)bytes + size};
    if (walk_value(&state, 0, err) != STATUS_OK)
        return error_wrap(err, "malformed message");
    if (state.next != state.end)
        return error_set(err, STATUS_INVALID, "malformed message: more bytes follow its one value");

    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    if (msgpack_unpack_next(&unpacked, bytes, size, NULL) != MSGPACK_UNPACK_SUCCESS)
        return error_set(err, STATUS_LIMIT, "there is not enough memory to decode a message");
    *parsed = (message){.zone = unpacked.zone, .root = unpacked.data};
    return STATUS_OK;
}

void message_free(message *parsed)
{
    if (parsed->zone)
        msgpack_zone_free(parsed->zone);
    *parsed = (message){0};
}
