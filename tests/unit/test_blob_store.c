/* How long the daemon keeps the arrays that clients upload. */
#include "wire_support.h"

#include "daemon/requests/blob_store.h"

static const char DATA[] = "a large array";

static content_hash upload(blob_store *store, size_t size)
{
    upload_chunk chunk = {content_hash_of(DATA, sizeof DATA), sizeof DATA, 0, DATA, size};
    uint64_t received = 0;
    error err = {0};
    assert_ok(blob_store_upload(store, &chunk, &received, &err), err);
    ck_assert_uint_eq(received, size);
    return chunk.hash;
}

START_TEST(an_unused_upload_outlives_one_sweep_but_not_two)
{
    blob_store store = {0};
    size_t size = _i ? sizeof DATA : sizeof DATA / 2;
    upload(&store, size);
    blob_store_collect(&store);
    blob_store_sweep(&store);
    ck_assert_uint_eq(store.bytes, size);
    blob_store_sweep(&store);
    ck_assert_uint_eq(store.bytes + store.blobs.count + store.uploads.count, 0);
    blob_store_free(&store);
}
END_TEST

START_TEST(an_array_stays_for_as_long_as_a_scene_holds_it)
{
    blob_store store = {0};
    content_hash hash = upload(&store, sizeof DATA);
    blob *held = blob_retain(hash_map_get(&store.blobs, hash));
    for (int i = 0; i < 3; i++)
        blob_store_sweep(&store);
    ck_assert_ptr_eq(hash_map_get(&store.blobs, hash), held);
    blob_release(held);
    blob_store_collect(&store);
    ck_assert_ptr_null(blob_store_promise(&store, hash));
    blob_store_free(&store);
}
END_TEST

START_TEST(a_spare_stays_for_a_day_but_not_two)
{
    const int sweeps_a_day = 24 * 60 * 60 * 1000 / BLOB_STORE_SWEEP_MS;
    blob_store store = {0};
    blob_store_spare(&store, upload(&store, sizeof DATA));
    for (int sweep = 1; sweep <= 2 * sweeps_a_day; sweep++) {
        ck_assert_uint_eq(store.bytes, sizeof DATA);
        blob_store_sweep(&store);
    }
    ck_assert_uint_eq(store.bytes + store.blobs.count, 0);
    blob_store_free(&store);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("blob store");
    TCase *cases = tcase_create("blob store");
    tcase_add_loop_test(cases, an_unused_upload_outlives_one_sweep_but_not_two, 0, 2);
    tcase_add_test(cases, an_array_stays_for_as_long_as_a_scene_holds_it);
    tcase_add_test(cases, a_spare_stays_for_a_day_but_not_two);
    suite_add_tcase(suite, cases);
    return suite;
}
