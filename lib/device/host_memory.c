#include "device/host_memory.h"

#include "base/maths.h"
#include "device/device.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum {
    KIBIBYTE = 1024,
    /* The largest poll reply is held twice while it is built, and PoCL compiles a kernel at its first launch.
     */
    LARGEST_RESERVE_BYTES = 192 << 20,
    LIMITS_PER_RESERVE = 4,
    SMALL_BYTES = 8 << 20,
    NEGLIGIBLE_BYTES = 256 << 10,
    FILE_BYTES = 8192,
};

/* The two versions of cgroups keep the same figures under different names. */
typedef struct cgroup_format {
    const char *membership; /* What precedes the group's path in /proc/self/cgroup. */
    const char *mount, *limit, *usage, *active_cache, *inactive_cache;
} cgroup_format;

static const cgroup_format CGROUP_FORMATS[] = {
    {"\n0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\nactive_file ", "\ninactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "\ntotal_active_file ", "\ntotal_inactive_file "},
};

/* Every line follows a line break, the first one too. A file that is missing has no lines. */
typedef struct system_file {
    char text[FILE_BYTES];
} system_file;

static void system_file_read(system_file *file, const char *folder, const char *name)
{
    char *path = text_format("%s/%s", folder, name);
    FILE *stream = fopen(path, "re");
    size_t size = stream ? fread(file->text + 1, 1, sizeof file->text - 2, stream) : 0;
    file->text[0] = '\n';
    file->text[1 + size] = '\0';
    if (stream)
        fclose(stream);
    free(path);
}

/* The number that follows `label`, or 0. */
static uint64_t system_file_number(const system_file *file, const char *label)
{
    const char *found = strstr(file->text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static uint64_t difference_or_zero(uint64_t a, uint64_t b)
{
    return a - MIN(a, b);
}

uint64_t host_memory_room(host_memory memory)
{
    return difference_or_zero(memory.unused, memory.reserve);
}

static void limit_consider(host_memory *tightest, const char *name, uint64_t limit, uint64_t used)
{
    host_memory other = {name, limit, difference_or_zero(limit, used),
                         MIN(limit / LIMITS_PER_RESERVE, LARGEST_RESERVE_BYTES)};
    if (other.unused + tightest->reserve < tightest->unused + other.reserve)
        *tightest = other;
}

static void resource_consider(host_memory *tightest, const char *name, int resource, uint64_t used)
{
    struct rlimit allowed;
    if (getrlimit(resource, &allowed) == 0 && allowed.rlim_cur != RLIM_INFINITY)
        limit_consider(tightest, name, allowed.rlim_cur, used);
}

/* Cached files count as unused, since the system drops them before it kills a process. */
static void cgroup_consider(host_memory *tightest, const cgroup_format *format, const char *folder,
                            uint64_t uncharged)
{
    system_file file;
    system_file_read(&file, folder, format->limit);
    uint64_t limit = system_file_number(&file, "\n");
    /* No limit is written as "max", or as a number near 2^63. */
    if (limit == 0 || limit > INT64_MAX / 2)
        return;
    system_file_read(&file, folder, format->usage);
    uint64_t usage = system_file_number(&file, "\n");
    system_file_read(&file, folder, "memory.stat");
    uint64_t cache =
        system_file_number(&file, format->active_cache) + system_file_number(&file, format->inactive_cache);
    limit_consider(tightest, "its cgroup", limit, difference_or_zero(usage, cache) + uncharged);
}

static void cgroups_consider(host_memory *tightest, const char *root, uint64_t uncharged)
{
    system_file memberships;
    system_file_read(&memberships, root, "proc/self/cgroup");
    for (const cgroup_format *format = CGROUP_FORMATS; format < CGROUP_FORMATS + COUNT_OF(CGROUP_FORMATS);
         format++) {
        const char *group = strstr(memberships.text, format->membership);
        if (!group)
            continue;
        group += strlen(format->membership);
        char *folder = text_format("%s%s%.*s/", root, format->mount, (int)strcspn(group, "\n"), group);
        for (char *slash; (slash = strrchr(folder + strlen(root) + strlen(format->mount), '/'));) {
            *slash = '\0';
            cgroup_consider(tightest, format, folder, uncharged);
        }
        free(folder);
    }
}

host_memory host_memory_measure_under(const char *root, uint64_t promised)
{
    host_memory tightest = {"the machine", INT64_MAX, INT64_MAX, 0};
    system_file file;
    system_file_read(&file, root, "proc/self/status");
    uint64_t uncharged = difference_or_zero(promised, system_file_number(&file, "\nRssAnon:") * KIBIBYTE);
    resource_consider(&tightest, "its limit of address space (ulimit -v)", RLIMIT_AS,
                      system_file_number(&file, "\nVmSize:") * KIBIBYTE);
    resource_consider(&tightest, "its limit of data (ulimit -d)", RLIMIT_DATA,
                      system_file_number(&file, "\nVmData:") * KIBIBYTE);

    system_file_read(&file, root, "proc/meminfo");
    uint64_t total = system_file_number(&file, "\nMemTotal:") + system_file_number(&file, "\nSwapTotal:");
    uint64_t unused = system_file_number(&file, "\nMemAvailable:") + system_file_number(&file, "\nSwapFree:");
    if (total)
        limit_consider(&tightest, "the machine", total * KIBIBYTE,
                       difference_or_zero(total, unused) * KIBIBYTE + uncharged);
    cgroups_consider(&tightest, root, uncharged);
    return tightest;
}

host_memory host_memory_measure(uint64_t promised)
{
    return host_memory_measure_under("", promised);
}

status host_memory_admit(host_memory memory, uint64_t bytes, const char *what, error *err)
{
    memory.reserve /= bytes < SMALL_BYTES ? 2 : 1;
    if (bytes <= host_memory_room(memory))
        return STATUS_OK;
    return error_set(err, STATUS_LIMIT,
                     "%s needs about %.0f MiB more memory, and the daemon has %.0f left of the %.0f that %s "
                     "allows; use less, close other scenes, or give lumeld more memory",
                     what, ceil((double)bytes / MEBIBYTE), (double)host_memory_room(memory) / MEBIBYTE,
                     (double)memory.limit / MEBIBYTE, memory.name);
}

status host_memory_check(uint64_t bytes, const char *what, error *err)
{
    return bytes < NEGLIGIBLE_BYTES ? STATUS_OK : host_memory_admit(host_memory_measure(0), bytes, what, err);
}
