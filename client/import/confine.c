#include "client/import/confine.h"

#include "formats/gltf/scene_file.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define MEBIBYTE ((rlim_t)1 << 20)

/* docs/files.md states these. */
enum {
    BASE_MEBIBYTES = 1024,
    MEMORY_PER_BYTE = 256,
    BASE_SECONDS = 3,
    SECONDS_PER_MEBIBYTE = 2,
};

static void on_time_out(int signal_number)
{
    (void)signal_number;
    static const char message[] =
        "\n" IMPORT_FAILURE "the importer passed its limit of time, so the file may be "
        "damaged or cyclic; export it again, as glTF if you can\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written; /* there is nobody else to tell */
    _exit(EXIT_FAILURE);
}

static void limit_lower(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > most) {
        limit.rlim_cur = most;
        setrlimit(resource, &limit);
    }
}

void confine_process(size_t size)
{
    signal(SIGXCPU, on_time_out);
    limit_lower(RLIMIT_CORE, 0);
    limit_lower(RLIMIT_CPU, BASE_SECONDS + SECONDS_PER_MEBIBYTE * size / MEBIBYTE);
#if !defined(__SANITIZE_ADDRESS__) /* whose own tables are past any limit */
    limit_lower(RLIMIT_DATA, BASE_MEBIBYTES * MEBIBYTE + (rlim_t)MEMORY_PER_BYTE * size);
#endif
}
