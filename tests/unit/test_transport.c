/* Which URLs are safe, and that compression loses nothing. */
#include "wire_support.h"

#include "protocol/compression.h"
#include "transport/url.h"

START_TEST(only_this_machine_is_reached_plainly_without_consent)
{
    static const struct {
        const char *url;
        url_kind kind;
    } cases[] = {
        {"ipc:///run/socket", URL_IPC},
        {"tcp://127.0.0.1:7420", URL_LOOPBACK},
        {"tcp://[::1]:7420", URL_LOOPBACK},
        {"tcp://localhost:7420", URL_LOOPBACK},
        {"tcp://localhost.example:7420", URL_PLAIN},
        {"tcp://127.0.0.1:1@node.example:7420", URL_PLAIN},
        {"tcp://127.0.0.1:0;node.example:7420", URL_PLAIN},
        {"tcp4://0.0.0.0:7420", URL_PLAIN},
        {"tcp://:7420", URL_PLAIN},
        {"tls+tcp://node.example:7420", URL_TLS},
        {"ws://127.0.0.1:7420", URL_UNKNOWN},
        {"", URL_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(url_kind_of(cases[i].url) == cases[i].kind, "%s", cases[i].url);
}
END_TEST

START_TEST(bytes_of_any_length_survive_compression_and_a_cut_frame_is_refused)
{
    uint8_t data[40];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)(i * i * 37);
    for (size_t size = 1; size <= sizeof data; size++) {
        byte_array packed = compression_pack(data, size);
        byte_array plain = {0};
        error err = {0};
        ck_assert_int_eq(compression_unpack(packed.items, packed.count - 1, size, &plain, &err),
                         STATUS_INVALID);
        ck_assert_int_eq(compression_unpack(packed.items, packed.count, size - 1, &plain, &err),
                         STATUS_INVALID);
        ck_assert_int_eq(compression_unpack(data, size, size, &plain, &err), STATUS_INVALID);
        assert_ok(compression_unpack(packed.items, packed.count, size, &plain, &err), err);
        ck_assert_uint_eq(plain.count, size);
        ck_assert_mem_eq(plain.items, data, size);
        ARRAY_FREE(plain);
        ARRAY_FREE(packed);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("transport");
    TCase *cases = tcase_create("transport");
    tcase_add_test(cases, only_this_machine_is_reached_plainly_without_consent);
    tcase_add_test(cases, bytes_of_any_length_survive_compression_and_a_cut_frame_is_refused);
    suite_add_tcase(suite, cases);
    return suite;
}
