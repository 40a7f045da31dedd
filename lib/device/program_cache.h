/* Keeps the compiled kernels on disk, so that they are compiled once for each device, driver and version. Any
 * number of daemons may share the folder. Nothing here can fail: at worst, the kernels are compiled again. */
#pragma once

#include "base/blob.h"
#include "device/opencl.h"

/* One program's entry. */
typedef struct program_cache {
    char *folder, *path; /* NULL if the driver needs no help */
    bool takes_binary;   /* Otherwise the driver keeps the code, and the entry only says that it has. */
    bool exists;
    byte_array binary;
    int lock; /* the file that makes other daemons wait for this one's result, or -1 */
} program_cache;

/* Gives drivers with a cache of their own a folder where other programs do not evict the kernels. It changes
 * the environment, so it must be called before the first call of OpenCL, and before any thread starts. */
void program_cache_direct_drivers(void);
/* If another daemon is compiling the same program, this waits for it. A damaged entry counts as absent. */
program_cache program_cache_open(const device *compute, const char *source, const char *options);
void program_cache_store(const program_cache *cache, cl_program program);
void program_cache_close(program_cache *cache);
