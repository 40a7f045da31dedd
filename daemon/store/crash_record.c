#include "daemon/store/crash_record.h"

#include "base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "crashes"

enum {
    MOST_SUSPECTS = 160,
    LINE_BYTES = 128,
};

typedef struct suspect {
    uint64_t identity, version, crashes;
} suspect;

/* This is the file's content. Zeroed, it records nothing, and damage can at worst hold a scene back. */
struct crash_record {
    _Atomic uint64_t fatal_signal;
    uint64_t memory_kills; /* The system's count when the run began. */
    _Atomic uint64_t baking[CRASH_RECORD_THREADS];
    suspect suspects[MOST_SUSPECTS];
};

/* SIGFPE is left to PoCL, which handles it for its kernels. The watchdog of systemd sends SIGABRT. */
static const int FATAL_SIGNALS[] = {SIGABRT, SIGBUS, SIGILL, SIGSEGV};

/* A signal handler can reach its data in no other way. */
static crash_record *_Atomic watched;
static struct sigaction earlier_actions[COUNT_OF(FATAL_SIGNALS)];

static void crash_record_on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    crash_record *record = watched;
    if (record)
        record->fatal_signal = (uint64_t)number;
    for (size_t i = 0; i < COUNT_OF(FATAL_SIGNALS); i++)
        sigaction(FATAL_SIGNALS[i], &earlier_actions[i], NULL);
    /* A fault happens again when the handler returns, but a signal that was sent does not. */
    if (info->si_code <= 0)
        raise(number);
}

/* A process that is killed for lack of memory gets no signal to handle, but the system counts such kills. */
static uint64_t memory_kills_count(void)
{
    FILE *counts = fopen("/proc/vmstat", "re");
    uint64_t kills = 0;
    for (char line[LINE_BYTES]; counts && fgets(line, sizeof line, counts);)
        if (text_after(line, "oom_kill "))
            kills = strtoull(text_after(line, "oom_kill "), NULL, 10);
    if (counts)
        fclose(counts);
    return kills;
}

/* Yields MOST_SUSPECTS if the scene is not among them. */
static size_t suspect_find(const crash_record *record, uint64_t identity)
{
    size_t place = 0;
    while (place < MOST_SUSPECTS && record->suspects[place].identity != identity)
        place++;
    return place;
}

static bool scene_was_baking(const crash_record *record, uint64_t identity)
{
    for (size_t i = 0; i < CRASH_RECORD_THREADS; i++)
        if (record->baking[i] == identity)
            return true;
    return false;
}

/* A run that was killed by a person, or by a loss of power, is no scene's fault. */
static void crash_record_begin_run(crash_record *record, const scene_record_array *scenes)
{
    uint64_t memory_kills = memory_kills_count();
    bool has_crashed = record->fatal_signal || memory_kills > record->memory_kills;
    suspect kept[MOST_SUSPECTS] = {0};
    for (size_t i = 0, count = 0; i < scenes->count && count < MOST_SUSPECTS; i++) {
        suspect current = {scenes->items[i].identity, scene_version(scenes->items[i].content), 0};
        size_t place = suspect_find(record, current.identity);
        if (place < MOST_SUSPECTS && record->suspects[place].version == current.version)
            current.crashes = record->suspects[place].crashes;
        current.crashes += has_crashed && scene_was_baking(record, current.identity);
        if (current.crashes)
            kept[count++] = current;
    }
    memset(record, 0, sizeof *record);
    memcpy(record->suspects, kept, sizeof kept);
    record->memory_kills = memory_kills;
}

crash_record *crash_record_open(const state_folder *folder, const scene_record_array *scenes)
{
    char *path = state_folder_path(folder, FILE_NAME);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    free(path);
    if (file < 0)
        return NULL;
    crash_record *record = posix_fallocate(file, 0, sizeof *record) == 0
                               ? mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                               : MAP_FAILED;
    close(file);
    if (record == MAP_FAILED)
        return NULL;
    crash_record_begin_run(record, scenes);
    watched = record;
    struct sigaction action = {.sa_sigaction = crash_record_on_signal, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(FATAL_SIGNALS); i++)
        sigaction(FATAL_SIGNALS[i], &action, &earlier_actions[i]);
    return record;
}

void crash_record_close(crash_record *record)
{
    watched = NULL;
    if (record)
        munmap(record, sizeof *record);
}

_Atomic uint64_t *crash_record_slots(crash_record *record)
{
    return record ? record->baking : NULL;
}

bool crash_record_holds_back(const crash_record *record, uint64_t identity)
{
    size_t place = record ? suspect_find(record, identity) : MOST_SUSPECTS;
    return place < MOST_SUSPECTS && record->suspects[place].crashes >= CRASHES_TO_HOLD_BACK;
}

void crash_record_forgive(crash_record *record, uint64_t identity)
{
    if (crash_record_holds_back(record, identity))
        record->suspects[suspect_find(record, identity)].crashes = CRASHES_TO_HOLD_BACK - 1;
}
