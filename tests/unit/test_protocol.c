/* The msgpack reader and writer, and scenes as edits. */
#include "wire_support.h"

#include "protocol/protocol.h"

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *bytes;
    size_t size;
    const char *cause;
} MALFORMED[] = {
    {BYTES(""), "cut short"},
    {BYTES("\xdd\xff\xff\xff\xff"), "past its end"},
    {BYTES("\xdf\x80\x00\x00\x00"), "past its end"},
    {BYTES("\xc6\xff\xff\xff\xff"), "past its end"},
    {BYTES("\xdb\x00\x00"), "cut short"},
    {BYTES("\x81\xa1k"), "cut short"},
    {BYTES("\x80\x80"), "more bytes follow"},
    {BYTES("\xc1"), "type 0xc1"},
    {BYTES("\xd4\x01\x01"), "type 0xd4"},
    {BYTES("\xa1\xff"), "UTF-8"},
    {BYTES("\xa1\x80"), "UTF-8"},
    {BYTES("\xa2\xc0\xaf"), "UTF-8"},
    {BYTES("\xa2\xe2\x82"), "UTF-8"},
    {BYTES("\xa3\xed\xa0\x80"), "UTF-8"},
    {BYTES("\xa4\xf4\x90\x80\x80"), "UTF-8"},
    {BYTES("\xa2k\x00"), "NUL"},
    {BYTES("\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x90"), "nested deeper"},
};

static const char EVERY_KIND[] =
    "[{'op': 'image.set', 'id': 'wood', 'width': 1, 'height': 2, 'pixels': [1, 2, 3, 4, 5, 6, 7, 255]},"
    " {'op': 'image.set', 'id': 'sky', 'width': 1, 'height': 1, 'format': 'linear', 'pixels': [0.1, 2, 3]},"
    " {'op': 'material.set', 'id': 'ch\xC3\xAAne', 'albedo': [0.6, 0.45, 0.3], 'alpha_mode': 'mask', "
    "'style': 'pulse',"
    "  'double_sided': true, 'albedo_texture': {'image': 'wood', 'scale': [2, 3], 'wrap_t': 'mirror', "
    "'uv_set': 1}},"
    " {'op': 'mesh.set', 'id': 'quad', 'positions': [0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0], 'indices': [0, 1, "
    "2, 0, 2, 3],"
    "  'uv0': [0, 0, 1, 0, 1, 1, 0, 1], 'parts': [3, 3, 1]},"
    " {'op': 'object.set', 'id': 'wall', 'mesh': 'quad', 'materials': [null, 'ch\xC3\xAAne'], 'group': "
    "'hall',"
    "  'matrix': [1, 0.1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 4, 5, 6, 1]},"
    " {'op': 'object.set', 'id': 'far', 'mesh': 'quad', 'lod_of': 'wall', 'rotation': [0, 1, 0, 1], 'casts': "
    "false},"
    " {'op': 'light.set', 'id': 'sun', 'type': 'sun', 'direction': [0.3, -1, 0], 'angle': 0.01, 'mode': "
    "'indirect'},"
    " {'op': 'light.set', 'id': 'down', 'type': 'ies', 'rotation': [1, 0, 0, 1], 'peak': 90, 'map': 'wood',"
    "  'profile': {'rows': 2, 'columns': 1, 'candela': [10, 0]}},"
    " {'op': 'light.set', 'id': 'slide', 'type': 'projector', 'aspect': 1.5, 'shadows': false},"
    " {'op': 'light.set', 'id': 'panel', 'type': 'area', 'shape': 'disc', 'radius': 0},"
    " {'op': 'grid.set', 'id': 'hall', 'counts': [2, 3, 4], 'bounces': 0, 'priority': -3, 'far': 9},"
    " {'op': 'environment.set', 'image': 'sky', 'rotation': -1},"
    " {'op': 'settings.set', 'seed': 4294967295, 'outputs': ['shadowmask', 'ao'], 'quality': 'preview'},"
    " {'op': 'source.set', 'document': [1, 2, 3], 'scale': 0.01}]";

START_TEST(a_malformed_message_is_refused_with_its_cause)
{
    message parsed;
    error err = {0};
    ck_assert_int_ne(message_parse(MALFORMED[_i].bytes, MALFORMED[_i].size, &parsed, &err), STATUS_OK);
    assert_says(err, MALFORMED[_i].cause);
}
END_TEST

START_TEST(an_honest_array_of_too_many_values_is_refused)
{
    const size_t header = 5, count = LIMIT_MESSAGE_VALUES + 1;
    uint8_t *bytes = NEW(uint8_t, header + count);
    bytes[0] = 0xdd;
    for (size_t i = 1; i < header; i++)
        bytes[i] = (uint8_t)(count >> 8 * (header - 1 - i));
    message parsed;
    error err = {0};
    ck_assert_int_eq(message_parse(bytes, header + count, &parsed, &err), STATUS_LIMIT);
    assert_says(err, "send arrays as bytes");
    free(bytes);
}
END_TEST

START_TEST(every_numeric_type_is_a_number)
{
    const char bytes[] = "\x94\x02\xfe\xca\x3f\x00\x00\x00\xcb\x3f\xd0\x00\x00\x00\x00\x00\x00";
    message parsed;
    error err = {0};
    assert_ok(message_parse(BYTES(bytes), &parsed, &err), err);
    float numbers[4];
    ck_assert(value_floats(&parsed.root, numbers, 4));
    ck_assert(numbers[0] == 2 && numbers[1] == -2 && numbers[2] == 0.5F && numbers[3] == 0.25F);
    message_free(&parsed);
}
END_TEST

/* Writes one random value with our writer, and the same with msgpack-c's packer. */
static void write_random(uint64_t *seed, int depth, writer *ours, msgpack_packer *theirs)
{
    static const char bulk[70000] = "bulk";
    uint32_t choice = random_below(seed, depth < 4 ? 8 : 6);
    uint32_t size = random_below(seed, sizeof bulk) >> random_below(seed, 17);
    int64_t whole =
        ((int64_t)random_below(seed, UINT32_MAX) - INT32_MAX) * (1LL << random_below(seed, 30)) / (size + 1);
    if (choice == 0) {
        write_signed(ours, NULL, whole);
        msgpack_pack_int64(theirs, whole);
    } else if (choice == 1) {
        write_number(ours, NULL, size + 0.1);
        msgpack_pack_double(theirs, size + 0.1);
    } else if (choice == 2) {
        write_flag(ours, NULL, size % 2);
        (size % 2 ? msgpack_pack_true : msgpack_pack_false)(theirs);
    } else if (choice == 3) {
        write_text(ours, NULL, bulk + size % 5);
        msgpack_pack_str_with_body(theirs, bulk + size % 5, 4 - size % 5);
    } else if (choice < 6) {
        (choice == 4 ? write_bytes : write_borrowed)(ours, NULL, bulk, size);
        msgpack_pack_bin_with_body(theirs, bulk, size);
    } else {
        bool is_map = choice == 6;
        (is_map ? write_map : write_array)(ours, NULL);
        (is_map ? msgpack_pack_map : msgpack_pack_array)(theirs, size % 7);
        for (uint32_t i = 0; i < size % 7 * (is_map ? 2 : 1); i++)
            write_random(seed, depth + 1, ours, theirs);
        write_end(ours);
    }
}

START_TEST(the_writer_agrees_with_msgpacks_packer)
{
    uint64_t seed = 1;
    for (int i = 0; i < 300; i++) {
        writer ours = {0};
        msgpack_sbuffer theirs = {0};
        write_random(&seed, 0, &ours, &(msgpack_packer){&theirs, msgpack_sbuffer_write});
        parcel written = parcel_of(&ours);
        message expected;
        error err = {0};
        assert_ok(message_parse(theirs.data, theirs.size, &expected, &err), err);
        ck_assert(msgpack_object_equal(written.parsed.root, expected.root));
        message_free(&expected);
        parcel_free(&written);
        msgpack_sbuffer_destroy(&theirs);
    }
}
END_TEST

static void assert_survives_as_edits(const scene *original, size_t inline_bytes)
{
    writer out = {0};
    hash_map blobs = {0};
    edits_write_scene(&(edit_writer){&out, &blobs, inline_bytes}, NULL, original);
    parcel written = parcel_of(&out);
    scene *copy = NULL;
    error err = {0};
    assert_ok(edits_commit(&written.parsed.root, &blobs, NULL, &copy, &err), err);
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++) {
        ck_assert_uint_eq(scene_item_count(copy, kind), scene_item_count(original, kind));
        for (uint32_t slot = 0; slot < scene_slot_count(copy, kind); slot++) {
            const scene_item *item = scene_at(copy, kind, slot);
            ck_assert_msg(item_equal(item, scene_find(original, kind, item->id)), "%s differs", item->id);
        }
    }
    scene_release(copy);
    parcel_free(&written);
    blob_map_free(&blobs);
}

START_TEST(a_scene_survives_as_edits)
{
    scene *world = NULL;
    apply(&world, EVERY_KIND);
    assert_survives_as_edits(world, _i ? INLINE_BLOB_BYTES : 0);
    scene_release(world);
}
END_TEST

START_TEST(a_damaged_transaction_is_refused_or_gives_a_sound_scene)
{
    uint64_t seed = (uint64_t)_i;
    scene *world = NULL;
    apply(&world, EVERY_KIND);
    parcel whole = _i % 2 ? parcel_of_scene(world) : parcel_of_text(EVERY_KIND);
    int accepted = 0, refused = 0;
    for (int i = 0; i < 2000; i++) {
        parcel damaged = {.bytes = memory_copy(whole.bytes, whole.size), .size = whole.size};
        ((uint8_t *)damaged.bytes)[random_below(&seed, (uint32_t)whole.size)] ^= 1U << random_below(&seed, 8);
        scene *next = scene_retain(world);
        error err = {0};
        if (message_parse(damaged.bytes, damaged.size, &damaged.parsed, &err) != STATUS_OK) {
            parcel_free(&damaged);
        } else if (try_parcel(&next, damaged, &err) == STATUS_OK) {
            assert_survives_as_edits(next, INLINE_BLOB_BYTES);
            accepted++;
        } else {
            ck_assert(*err.message);
            refused++;
        }
        scene_release(next);
    }
    ck_assert(accepted > 100 && refused > 100);
    parcel_free(&whole);
    scene_release(world);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("protocol");
    TCase *cases = tcase_create("protocol");
    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, a_malformed_message_is_refused_with_its_cause, 0, COUNT_OF(MALFORMED));
    tcase_add_test(cases, an_honest_array_of_too_many_values_is_refused);
    tcase_add_test(cases, every_numeric_type_is_a_number);
    tcase_add_test(cases, the_writer_agrees_with_msgpacks_packer);
    tcase_add_loop_test(cases, a_scene_survives_as_edits, 0, 2);
    tcase_add_loop_test(cases, a_damaged_transaction_is_refused_or_gives_a_sound_scene, 0, 2);
    suite_add_tcase(suite, cases);
    return suite;
}
