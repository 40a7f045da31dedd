/* Changes an input one value at a time, since nearly every change of a byte would stop at the first parser.
 * Every input is msgpack. */
#include "fuzz.h"

#include <float.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed);

enum {
    ODDS_OF_RAW_BYTES = 4,
    ODDS_OF_STOPPING = 6, /* on the way down the tree */
    ODDS_OF_A_NEW_TYPE = 8,
    ROOM_TO_GROW = 64,
};

typedef struct mutation {
    unsigned seed;
    msgpack_packer out;
    const msgpack_object *root;
    bool grafts; /* it takes something from the other input */
} mutation;

static uint32_t below(mutation *change, size_t count)
{
    return (uint32_t)((size_t)rand_r(&change->seed) % count);
}

static bool one_in(mutation *change, size_t odds)
{
    return below(change, odds) == 0;
}

static uint32_t member_count(const msgpack_object *value)
{
    return value && value->type == MSGPACK_OBJECT_MAP ? value->via.map.size : value_array(value).size;
}

/* An array's members have nil for a key. */
static msgpack_object_kv member_at(const msgpack_object *value, uint32_t index)
{
    return value->type == MSGPACK_OBJECT_MAP ? value->via.map.ptr[index]
                                             : (msgpack_object_kv){.val = value->via.array.ptr[index]};
}

static msgpack_object_kv member_any(mutation *change, const msgpack_object *value)
{
    return member_at(value, below(change, member_count(value)));
}

static msgpack_object value_any(mutation *change)
{
    msgpack_object value = *change->root;
    while (member_count(&value) && !one_in(change, ODDS_OF_STOPPING))
        value = member_any(change, &value).val;
    return value;
}

/* Images are decoded by libraries, which are not ours to fuzz. */
static bool names_an_image(const msgpack_object *key)
{
    static const char *const endings[] = {".exr", ".png", ".hdr"};
    const size_t length = strlen(endings[0]);
    for (size_t i = 0; key->type == MSGPACK_OBJECT_STR && i < COUNT_OF(endings); i++)
        if (key->via.str.size >= length &&
            memcmp(key->via.str.ptr + key->via.str.size - length, endings[i], length) == 0)
            return true;
    return false;
}

static void number_mutate(mutation *change, double number)
{
    static const double edges[] = {0,       1,      2,      3,       4,        5,       6,    16,    255,
                                   256,     5120,   5121,   5122,    5123,     5125,    5126, 16384, 65535,
                                   65536,   0x1p31, 0x1p32, 0x1p52,  0x1p53,   0x1p63,  0.5,  1e-6,  1e-20,
                                   FLT_MIN, 1e-44,  1e9,    FLT_MAX, INFINITY, DBL_MAX, NAN};
    double edge = edges[below(change, COUNT_OF(edges))];
    const double choices[] = {edge,       edge,       edge - 1,   -edge,  number + 1,
                              number - 1, number * 2, number / 2, -number};
    number = choices[below(change, COUNT_OF(choices))];
    if (fabs(number) < 0x1p63 && number == floor(number))
        msgpack_pack_int64(&change->out, (int64_t)number);
    else
        msgpack_pack_double(&change->out, number);
}

/* Text and bytes have the same members. */
static void bytes_mutate(mutation *change, msgpack_object value)
{
    size_t size = value.via.bin.size;
    char *bytes = memcpy(NEW(char, size + ROOM_TO_GROW), size ? value.via.bin.ptr : "", size);
    value.via.bin.ptr = bytes;
    value.via.bin.size = (uint32_t)LLVMFuzzerMutate((uint8_t *)bytes, size, size + ROOM_TO_GROW);
    msgpack_pack_object(&change->out, value);
    free(bytes);
}

static void leaf_mutate(mutation *change, const msgpack_object *value)
{
    double number = 0;
    if (value_number(value, &number))
        number_mutate(change, number);
    else if (value->type == MSGPACK_OBJECT_STR || value->type == MSGPACK_OBJECT_BIN)
        bytes_mutate(change, *value);
    else
        (value_is_true(value) ? msgpack_pack_false : msgpack_pack_true)(&change->out);
}

static void container_begin(mutation *change, const msgpack_object *value, uint32_t count)
{
    (value->type == MSGPACK_OBJECT_MAP ? msgpack_pack_map : msgpack_pack_array)(&change->out, count);
}

static void key_write(mutation *change, const msgpack_object *container, msgpack_object key)
{
    if (container->type == MSGPACK_OBJECT_MAP)
        msgpack_pack_object(&change->out, key);
}

static void members_copy(mutation *change, const msgpack_object *value, uint32_t start, uint32_t end)
{
    for (uint32_t i = start; i < end; i++) {
        key_write(change, value, member_at(value, i).key);
        msgpack_pack_object(&change->out, member_at(value, i).val);
    }
}

/* Loses a member, or gains one of its peer's. */
static void container_mutate(mutation *change, const msgpack_object *value, const msgpack_object *peer)
{
    uint32_t count = member_count(value);
    uint32_t place = below(change, count);
    bool gains = peer->type == value->type && member_count(peer) && (change->grafts || one_in(change, 2));
    container_begin(change, value, gains ? count + 1 : count - 1);
    members_copy(change, value, 0, place);
    if (gains) {
        uint32_t gift = below(change, member_count(peer));
        members_copy(change, peer, gift, gift + 1);
    }
    members_copy(change, value, gains ? place : place + 1, count);
}

/* What stands in the peer where `key` leads, or else nil. In an array that is any member. */
static msgpack_object peer_follow(mutation *change, const msgpack_object *peer, msgpack_object key)
{
    if (value_array(peer).size)
        return member_any(change, peer).val;
    for (uint32_t i = 0; i < member_count(peer); i++)
        if (msgpack_object_equal(member_at(peer, i).key, key))
            return member_at(peer, i).val;
    return (msgpack_object){0};
}

static void value_mutate(mutation *change, const msgpack_object *value, const msgpack_object *peer);

static void member_mutate(mutation *change, const msgpack_object *value, const msgpack_object *peer)
{
    uint32_t place = below(change, member_count(value));
    msgpack_object_kv member = member_at(value, place);
    msgpack_object its_peer = peer_follow(change, peer, member.key);
    container_begin(change, value, member_count(value));
    members_copy(change, value, 0, place);
    key_write(change, value, member.key);
    if (names_an_image(&member.key))
        msgpack_pack_object(&change->out, its_peer);
    else
        value_mutate(change, &member.val, &its_peer);
    members_copy(change, value, place + 1, member_count(value));
}

/* Writes `value` with one change. `peer` is a value from a like place, in this input or another. */
static void value_mutate(mutation *change, const msgpack_object *value, const msgpack_object *peer)
{
    if (member_count(value) && !one_in(change, ODDS_OF_STOPPING))
        member_mutate(change, value, peer);
    else if (one_in(change, ODDS_OF_A_NEW_TYPE))
        msgpack_pack_object(&change->out, value_any(change));
    else if (member_count(value))
        container_mutate(change, value, peer);
    else if (change->grafts || one_in(change, ODDS_OF_A_NEW_TYPE))
        msgpack_pack_object(&change->out, *peer);
    else
        leaf_mutate(change, value);
}

/* The size of the result, or 0 if there is none. */
static size_t input_mutate(mutation *change, const uint8_t *data, size_t size, const msgpack_object *peer,
                           uint8_t *out, size_t room)
{
    message input;
    if (message_parse(data, size, &input, &(error){0}) != STATUS_OK)
        return 0;
    msgpack_sbuffer written = {0};
    msgpack_packer_init(&change->out, &written, msgpack_sbuffer_write);
    change->root = &input.root;
    value_mutate(change, &input.root, peer ? peer : &input.root);
    size = written.size <= room ? written.size : 0;
    memcpy(out, written.data, size);
    msgpack_sbuffer_destroy(&written);
    message_free(&input);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    mutation change = {.seed = seed};
    if (input_is_message && one_in(&change, ODDS_OF_RAW_BYTES))
        return LLVMFuzzerMutate(data, size, room);
    size_t changed = input_mutate(&change, data, size, NULL, data, room);
    return changed ? changed : size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed)
{
    message donor;
    if (message_parse(other, other_size, &donor, &(error){0}) != STATUS_OK)
        return 0;
    size = input_mutate(&(mutation){.seed = seed, .grafts = true}, data, size, &donor.root, out, room);
    message_free(&donor);
    return size;
}
