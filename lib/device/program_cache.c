#include "device/program_cache.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/random_name.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* An entry is the binary, and then its hash. */

/* PoCL compiles each kernel at its first launch, into a cache of its own. Asked for a binary, it compiles
 * them all. */
#define POCL_PLATFORM "Portable Computing Language"
/* NVIDIA's binary is only PTX. The machine code, which is what takes the time, is in the driver's cache. */
#define NVIDIA_PLATFORM "NVIDIA CUDA"
/* A daemon that has held the lock for this long may have been suspended, and is not waited for. */
#define PATIENCE_SECONDS 180.0

enum {
    LOCK_RETRY_MS = 50,
    /* An entry that has not been used for 90 days is removed. */
    KEPT_SECONDS = 90 * 24 * 3600,
    READ_BYTES = 1 << 16,
};

/* With the folders above it. */
static bool folder_ensure(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
    return access(path, W_OK) == 0;
}

void program_cache_direct_drivers(void)
{
    if (getenv("CUDA_CACHE_PATH") || access("/dev/nvidiactl", F_OK) != 0)
        return;
    char *folder = environment_cache_folder("nvidia");
    if (folder_ensure(folder))
        setenv("CUDA_CACHE_PATH", folder, false);
    free(folder);
}

static content_hash program_key(const device *compute, const char *source, const char *options)
{
    content_hash key = content_hash_join(content_hash_of_text(source), content_hash_of_text(options));
    const cl_device_info facts[] = {CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        char text[1024] = "";
        clGetDeviceInfo(compute->id, facts[i], sizeof text - 1, text, NULL);
        key = content_hash_join(key, content_hash_of_text(text));
    }
    return content_hash_join(key, content_hash_of_text(compute->info.platform));
}

static void entry_read(program_cache *cache)
{
    FILE *file = fopen(cache->path, "rbe");
    if (!file)
        return;
    byte_array *bytes = &cache->binary;
    for (size_t size = READ_BYTES; size == READ_BYTES; bytes->count += size) {
        ARRAY_RESERVE(*bytes, bytes->count + READ_BYTES);
        size = fread(bytes->items + bytes->count, 1, READ_BYTES, file);
    }
    futimens(fileno(file), NULL);
    fclose(file);
    if (bytes->count >= sizeof(content_hash)) {
        bytes->count -= sizeof(content_hash);
        cache->exists = memcmp(content_hash_of(bytes->items, bytes->count).bytes, bytes->items + bytes->count,
                               sizeof(content_hash)) == 0;
    }
    if (!cache->exists)
        ARRAY_FREE(*bytes);
}

/* The system frees the lock of a daemon that dies. */
static void entry_lock(program_cache *cache)
{
    char *path = text_format("%s.lock", cache->path);
    cache->lock =
        folder_ensure(cache->folder) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    free(path);
    double deadline = clock_seconds() + PATIENCE_SECONDS;
    while (cache->lock >= 0 && fcntl(cache->lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
           (errno == EAGAIN || errno == EACCES) && clock_seconds() < deadline)
        uv_sleep(LOCK_RETRY_MS);
}

program_cache program_cache_open(const device *compute, const char *source, const char *options)
{
    program_cache cache = {.takes_binary = strcmp(compute->info.platform, NVIDIA_PLATFORM) != 0, .lock = -1};
    if (strcmp(compute->info.platform, POCL_PLATFORM) == 0)
        return cache;
    cache.folder = environment_cache_folder("kernels");
    cache.path =
        text_format("%s/%s", cache.folder, content_hash_text(program_key(compute, source, options)).digits);
    entry_read(&cache);
    if (!cache.exists) {
        entry_lock(&cache);
        entry_read(&cache);
    }
    return cache;
}

static void folder_prune(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat facts;
        if (fstatat(dirfd(listing), entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(facts.st_mode) && time(NULL) - facts.st_mtime > KEPT_SECONDS)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

/* It is renamed into place, so a reader finds the whole of it or nothing. */
static void entry_write(const program_cache *cache, const uint8_t *binary, size_t size)
{
    content_hash hash = content_hash_of(binary, size);
    char *draft = text_format("%s.%llx", cache->path, (unsigned long long)random_name());
    FILE *file = fopen(draft, "wbe");
    if (file) {
        bool is_whole = fwrite(binary, 1, size, file) == size && fwrite(&hash, sizeof hash, 1, file) == 1;
        if (fclose(file) != 0 || !is_whole || rename(draft, cache->path) != 0)
            unlink(draft);
    }
    free(draft);
}

void program_cache_store(const program_cache *cache, cl_program program)
{
    if (!cache->path || (cache->exists && !cache->takes_binary))
        return;
    size_t size = 0;
    if (cache->takes_binary)
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    uint8_t *binary = NEW(uint8_t, size);
    if (!size ||
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void *)&binary, NULL) == CL_SUCCESS)
        entry_write(cache, binary, size);
    free(binary);
    folder_prune(cache->folder);
}

void program_cache_close(program_cache *cache)
{
    if (cache->lock >= 0)
        close(cache->lock);
    ARRAY_FREE(cache->binary);
    free(cache->path);
    free(cache->folder);
}
