/* Preloaded into lumeld, it makes every sync wait while the file $LUMEL_DISK.stalls exists, and fail while
 * $LUMEL_DISK.fails does. A sync that waits makes the file $LUMEL_DISK.stalled. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): for syscall() */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NAP_MICROSECONDS = 2000
};

static bool sign_open(const char *suffix, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.%s", getenv("LUMEL_DISK"), suffix);
    int file = open(path, flags, S_IRUSR | S_IWUSR);
    return file >= 0 && close(file) == 0;
}

static int sync_faultily(long call, int file)
{
    while (sign_open("stalls", O_RDONLY)) {
        sign_open("stalled", O_WRONLY | O_CREAT);
        usleep(NAP_MICROSECONDS);
    }
    if (!sign_open("fails", O_RDONLY))
        return (int)syscall(call, file);
    errno = EIO;
    return -1;
}

int fsync(int fd)
{
    return sync_faultily(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    return sync_faultily(SYS_fdatasync, fildes);
}
