#include "formats/gltf/uri.h"

#include "formats/common/file.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

enum {
    BASE64_BITS = 6,
    HEXADECIMAL = 16,
};

static status base64_decode(const char *text, byte_array *bytes, error *err)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t pending = 0;
    int pending_bits = 0;
    ARRAY_RESERVE(*bytes, strlen(text));
    for (; *text && *text != '='; text++) {
        const char *digit = strchr(alphabet, *text);
        if (!digit && isspace((unsigned char)*text))
            continue;
        if (!digit) {
            ARRAY_FREE(*bytes);
            return error_set(err, STATUS_INVALID, "its data URI is not valid base64; export the file again");
        }
        pending = pending << BASE64_BITS | (uint32_t)(digit - alphabet);
        pending_bits += BASE64_BITS;
        if (pending_bits >= CHAR_BIT) {
            pending_bits -= CHAR_BIT;
            bytes->items[bytes->count++] = (uint8_t)(pending >> pending_bits);
        }
    }
    return STATUS_OK;
}

/* A percent sign that starts no escape stands for itself. Some Windows exporters write backslashes. */
static char *uri_unescape(const char *uri)
{
    char *name = text_copy(uri);
    char *end = name;
    for (; *uri; uri++) {
        if (uri[0] == '%' && isxdigit((unsigned char)uri[1]) && isxdigit((unsigned char)uri[2])) {
            *end++ = (char)strtol((char[]){uri[1], uri[2], '\0'}, NULL, HEXADECIMAL);
            uri += 2;
        } else {
            *end++ = *uri == '\\' ? '/' : *uri;
        }
    }
    *end = '\0';
    return name;
}

status gltf_uri_read(gltf_document *document, const char *uri, const char *folder, byte_array *bytes,
                     error *err)
{
    if (strncmp(uri, "data:", strlen("data:")) == 0) {
        const char *marker = strstr(uri, ";base64,");
        if (!marker)
            return error_set(err, STATUS_INVALID, "its data URI is not base64; export the file again");
        return base64_decode(marker + strlen(";base64,"), bytes, err);
    }
    if (!folder || strstr(uri, "://"))
        return error_set(err, STATUS_NOT_FOUND, "%s is not a local file; save it beside the scene", uri);

    char *name = uri_unescape(uri);
    char *path = path_join(folder, name);
    bool may_never_end = file_exists(path) && !file_is_regular(path); /* a device or a pipe */
    status result = may_never_end ? error_set(err, STATUS_INVALID, "%s is not a plain file", path)
                                  : file_read(path, bytes, err);
    ARRAY_PUSH(document->files, path);
    free(name);
    return result;
}
