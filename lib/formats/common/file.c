#include "formats/common/file.h"

#include "base/maths.h"

enum {
    TRANSFER_SIZE = 1 << 20,
    FILE_PERMISSIONS = 0666,
};

int file_request_finish(uv_fs_t *request, int result)
{
    uv_fs_req_cleanup(request);
    return result;
}

static int file_drain(uv_file file, byte_array *bytes)
{
    uv_fs_t request;
    int result = file_request_finish(&request, uv_fs_fstat(NULL, &request, file, NULL));
    if (result < 0 || request.statbuf.st_size > FILE_SIZE_LIMIT)
        return result < 0 ? result : UV_EFBIG;
    ARRAY_RESERVE(*bytes, request.statbuf.st_size + TRANSFER_SIZE);
    do {
        ARRAY_RESERVE(*bytes, bytes->count + TRANSFER_SIZE);
        uv_buf_t buffer = uv_buf_init((char *)bytes->items + bytes->count, TRANSFER_SIZE);
        result = file_request_finish(&request, uv_fs_read(NULL, &request, file, &buffer, 1, -1, NULL));
        bytes->count += (size_t)MAX(result, 0);
    } while (result > 0 && bytes->count <= FILE_SIZE_LIMIT);
    return result > 0 ? UV_EFBIG : result;
}

status file_read(const char *path, byte_array *bytes, error *err)
{
    uv_fs_t request;
    int result = file_request_finish(&request, uv_fs_open(NULL, &request, path, UV_FS_O_RDONLY, 0, NULL));
    if (result >= 0) {
        uv_file file = result;
        result = file_drain(file, bytes);
        file_request_finish(&request, uv_fs_close(NULL, &request, file, NULL));
    }
    if (result >= 0) {
        bytes->items[bytes->count] = 0;
        return STATUS_OK;
    }
    ARRAY_FREE(*bytes);
    if (result == UV_EFBIG)
        return error_set(err, STATUS_LIMIT, "%s: larger than the limit of 4 GiB; split it", path);
    status code = result == UV_ENOENT ? STATUS_NOT_FOUND : STATUS_IO;
    return error_set(err, code, "%s: cannot be read: %s", path,
                     result == UV_EISDIR ? "it is a folder, not a file" : uv_strerror(result));
}

static int file_fill(uv_file file, const char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        uv_fs_t request;
        uv_buf_t buffer = uv_buf_init((char *)data + done, (unsigned)MIN(size - done, TRANSFER_SIZE));
        int result = file_request_finish(&request, uv_fs_write(NULL, &request, file, &buffer, 1, -1, NULL));
        if (result < 0)
            return result;
        done += (size_t)result;
    }
    return 0;
}

status file_write(const char *path, const void *data, size_t size, error *err)
{
    uv_fs_t request;
    int flags = UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_TRUNC;
    int result =
        file_request_finish(&request, uv_fs_open(NULL, &request, path, flags, FILE_PERMISSIONS, NULL));
    if (result >= 0) {
        uv_file file = result;
        result = file_fill(file, data, size);
        int closed = file_request_finish(&request, uv_fs_close(NULL, &request, file, NULL));
        result = result < 0 ? result : closed;
    }
    if (result < 0)
        return error_set(err, STATUS_IO, "%s: cannot be written: %s", path, uv_strerror(result));
    return STATUS_OK;
}

int file_rename(const char *from, const char *to)
{
    uv_fs_t request;
    return file_request_finish(&request, uv_fs_rename(NULL, &request, from, to, NULL));
}

bool file_exists(const char *path)
{
    uv_fs_t request;
    return file_request_finish(&request, uv_fs_stat(NULL, &request, path, NULL)) == 0;
}

bool file_is_regular(const char *path)
{
    uv_fs_t request;
    return file_request_finish(&request, uv_fs_stat(NULL, &request, path, NULL)) == 0 &&
           S_ISREG(request.statbuf.st_mode);
}

status file_read_in(const char *folder, const char *name, byte_array *bytes, error *err)
{
    char *path = path_join(folder, name);
    status result = file_read(path, bytes, err);
    free(path);
    return result;
}
