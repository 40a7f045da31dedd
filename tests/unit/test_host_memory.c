/* The memory that is left under cgroups of both versions and on the machine, read from a made-up /proc and
 * /sys. */
#include "suite.h"

#include "base/array.h"
#include "device/host_memory.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MIB ((uint64_t)1 << 20)

static char *root;
static text_array made;

static void file_put(const char *name, const char *content)
{
    char *path = text_format("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, S_IRWXU) == 0)
            ARRAY_PUSH(made, text_copy(path));
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(content, file) >= 0 && fclose(file) == 0);
    ARRAY_PUSH(made, path);
}

/* The machine has 8,192 MiB and 1,024 of swap, and 4,096 and 512 of them are available. The process has 100.
 */
static void machine_make(void)
{
    root = text_copy("/tmp/lumel-test-XXXXXX");
    ck_assert(mkdtemp(root));
    file_put("proc/meminfo", "MemTotal: 8388608 kB\nMemFree: 1 kB\nMemAvailable: 4194304 kB\n"
                             "SwapTotal: 1048576 kB\nSwapFree: 524288 kB\n");
    file_put("proc/self/status", "Name:\tlumeld\nRssAnon:\t  102400 kB\n");
}

static void machine_remove(void)
{
    for (size_t i = made.count; i-- > 0;)
        remove(made.items[i]);
    text_array_free(&made);
    remove(root);
    free(root);
}

START_TEST(without_a_cgroup_the_machine_is_the_limit_and_untouched_buffers_count)
{
    host_memory memory = host_memory_measure_under(root, 0);
    ck_assert_str_eq(memory.name, "the machine");
    ck_assert_uint_eq(memory.unused, 4608 * MIB);
    ck_assert_uint_eq(host_memory_measure_under(root, 60 * MIB).unused, 4608 * MIB);
    ck_assert_uint_eq(host_memory_measure_under(root, 400 * MIB).unused, 4308 * MIB);
}
END_TEST

START_TEST(a_limit_on_an_ancestor_applies_and_cached_files_are_free)
{
    file_put("proc/self/cgroup", "0::/bake.slice/lumeld.service\n");
    file_put("sys/fs/cgroup/bake.slice/lumeld.service/memory.max", "max\n");
    file_put("sys/fs/cgroup/bake.slice/memory.max", "1073741824\n");
    file_put("sys/fs/cgroup/bake.slice/memory.current", "943718400\n");
    file_put("sys/fs/cgroup/bake.slice/memory.stat",
             "anon 1\ninactive_file 209715200\nactive_file 104857600\n");
    host_memory memory = host_memory_measure_under(root, 0);
    ck_assert_str_eq(memory.name, "its cgroup");
    ck_assert_uint_eq(memory.limit, 1024 * MIB);
    ck_assert_uint_eq(memory.unused, (1024 - 900 + 300) * MIB);
}
END_TEST

START_TEST(a_container_with_version_1_finds_its_limit_at_the_root)
{
    file_put("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n0::/\n");
    file_put("sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n");
    file_put("sys/fs/cgroup/memory/memory.usage_in_bytes", "209715200\n");
    file_put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 52428800\n");
    ck_assert_uint_eq(host_memory_measure_under(root, 0).unused, (512 - 200 + 50) * MIB);
}
END_TEST

START_TEST(only_a_small_amount_may_take_from_the_reserve)
{
    host_memory memory = {"the test", 1000 * MIB, 90 * MIB, 100 * MIB};
    error err;
    ck_assert_int_eq(host_memory_admit(memory, MIB, "it", &err), STATUS_OK);
    ck_assert_int_eq(host_memory_admit(memory, 20 * MIB, "it", &err), STATUS_LIMIT);
    memory.unused = 50 * MIB;
    ck_assert_int_eq(host_memory_admit(memory, MIB, "it", &err), STATUS_LIMIT);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("host memory");
    TCase *cases = tcase_create("host memory");
    tcase_add_checked_fixture(cases, machine_make, machine_remove);
    tcase_add_test(cases, without_a_cgroup_the_machine_is_the_limit_and_untouched_buffers_count);
    tcase_add_test(cases, a_limit_on_an_ancestor_applies_and_cached_files_are_free);
    tcase_add_test(cases, a_container_with_version_1_finds_its_limit_at_the_root);
    tcase_add_test(cases, only_a_small_amount_may_take_from_the_reserve);
    suite_add_tcase(suite, cases);
    return suite;
}
