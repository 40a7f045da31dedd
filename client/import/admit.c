#include "client/import/admit.h"

#include "base/maths.h"
#include "client/import/confine.h"
#include "formats/common/file.h"
#include "formats/gltf/scene_file.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    STL_HEADER_BYTES = 84,
    STL_TRIANGLE_BYTES = 50,
    WORD_BYTES = 32,
    HEADER_LINE_BYTES = 256,
};

/* Text, with a zero byte at `end`. */
typedef struct cursor {
    const char *at, *end;
} cursor;

typedef struct ply_property {
    size_t element;
    size_t count_size; /* 0 unless it is a list */
    size_t size;
} ply_property;

typedef struct ply_header {
    bool is_text, is_big_endian;
    ARRAY(size_t) counts; /* by element */
    ARRAY(ply_property) properties;
} ply_header;

static bool stl_is_whole(cursor file)
{
    size_t size = (size_t)(file.end - file.at);
    uint32_t count = 0;
    if (size >= STL_HEADER_BYTES)
        memcpy(&count, file.at + STL_HEADER_BYTES - sizeof count, sizeof count);
    return size >= STL_HEADER_BYTES + (size_t)count * STL_TRIANGLE_BYTES || strstr(file.at, "endsolid");
}

/* Copies the start of the next line that is not blank, and moves past it. False at the end. */
static bool line_take(cursor *file, char line[HEADER_LINE_BYTES])
{
    while (file->at < file->end && isspace((unsigned char)*file->at))
        file->at++;
    const char *stop = memchr(file->at, '\n', (size_t)(file->end - file->at));
    size_t length = MIN((size_t)((stop ? stop : file->end) - file->at), HEADER_LINE_BYTES - 1);
    memcpy(line, file->at, length);
    line[length] = '\0';
    file->at = stop ? stop + 1 : file->end;
    return length > 0;
}

static size_t ply_type_size(const char *type)
{
    return strstr(type, "char") || strchr(type, '8')      ? sizeof(int8_t)
           : strstr(type, "short") || strstr(type, "16")  ? sizeof(int16_t)
           : strstr(type, "double") || strstr(type, "64") ? sizeof(double)
                                                          : sizeof(int32_t);
}

static bool ply_header_read(cursor *file, ply_header *header)
{
    for (char line[HEADER_LINE_BYTES]; line_take(file, line);) {
        char words[4][WORD_BYTES] = {""};
        sscanf(line, "%31s %31s %31s %31s", words[0], words[1], words[2], words[3]);
        bool is_list = strcmp(words[1], "list") == 0;
        if (strcmp(words[0], "end_header") == 0)
            return true;
        if (strcmp(words[0], "format") == 0) {
            header->is_text = strcmp(words[1], "ascii") == 0;
            header->is_big_endian = strcmp(words[1], "binary_big_endian") == 0;
        }
        if (strcmp(words[0], "element") == 0)
            ARRAY_PUSH(header->counts, strtoull(words[2], NULL, 10));
        if (strcmp(words[0], "property") == 0)
            ARRAY_PUSH(header->properties,
                       (ply_property){header->counts.count - 1, is_list ? ply_type_size(words[2]) : 0,
                                      ply_type_size(words[is_list ? 3 : 1])});
    }
    return false;
}

/* Moves past one property. False if the file ends first. */
static bool ply_property_skip(cursor *file, const ply_header *header, const ply_property *property)
{
    size_t count = 1;
    if (header->is_text) {
        for (size_t i = 0; i < count; i++) {
            file->at += strspn(file->at, " \t\r\n");
            if (file->at == file->end)
                return false;
            if (i == 0 && property->count_size)
                count += strtoul(file->at, NULL, 10);
            file->at += MAX(strcspn(file->at, " \t\r\n"), 1);
        }
        return true;
    }
    size_t left = (size_t)(file->end - file->at);
    for (size_t i = 0; i < MIN(property->count_size, left); i++)
        count = (i ? count << CHAR_BIT : 0) |
                (uint8_t)file->at[header->is_big_endian ? i : MIN(property->count_size, left) - 1 - i];
    if (left < property->count_size || count > (left - property->count_size) / property->size)
        return false;
    file->at += property->count_size + count * property->size;
    return true;
}

static bool ply_is_whole(cursor file)
{
    ply_header header = {0};
    bool is_whole = ply_header_read(&file, &header);
    const ply_property *properties = header.properties.items;
    for (size_t first = 0, end = 0; first < header.properties.count && is_whole; first = end) {
        size_t element = properties[first].element;
        while (end < header.properties.count && properties[end].element == element)
            end++;
        for (size_t i = 0; element < header.counts.count && i < header.counts.items[element] && is_whole; i++)
            for (size_t k = first; k < end && is_whole; k++)
                is_whole = ply_property_skip(&file, &header, &properties[k]);
    }
    ARRAY_FREE(header.counts);
    ARRAY_FREE(header.properties);
    return is_whole;
}

static status content_check(const char *format, cursor file, error *err)
{
    if (file.at == file.end)
        return error_set(err, STATUS_INVALID, "the file is empty; export it again");
    if (strncmp(file.at, "\xFF\xFE", 2) == 0 || strncmp(file.at, "\xFE\xFF", 2) == 0)
        return error_set(err, STATUS_INVALID, "the file is UTF-16 text; save it as UTF-8");
    if (strcmp(format, "PLY") == 0 && strncmp(file.at, "ply\r", strlen("ply\r")) == 0 &&
        !strchr("\r\n", file.at[strlen("ply\r")]))
        return error_set(
            err, STATUS_INVALID,
            "its lines end in CR alone, as on classic Mac OS; save it with LF or CR LF line ends");
    if ((strcmp(format, "STL") == 0 && !stl_is_whole(file)) ||
        (strcmp(format, "PLY") == 0 && !ply_is_whole(file)))
        return error_set(err, STATUS_INVALID, "the file is cut short, or is no %s file; export it again",
                         format);
    return STATUS_OK;
}

status file_admit(const char *path, error *err)
{
    byte_array bytes = {0};
    TRY(file_read(path, &bytes, err));
    confine_process(bytes.count);
    const char *text = (const char *)bytes.items;
    status result = content_check(scene_file_foreign_format(path), (cursor){text, text + bytes.count}, err);
    ARRAY_FREE(bytes);
    return result;
}
