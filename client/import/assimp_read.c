#include "client/import/assimp_read.h"

#include "base/maths.h"
#include "client/import/notice.h"
#include "client/import/obj.h"
#include "formats/common/file.h"
#include "formats/gltf/scene_file.h"

#include <assimp/cfileio.h>
#include <assimp/cimport.h>
#include <ctype.h>
#include <string.h>

typedef struct open_file {
    struct aiFile handle; /* first, so that the two pointers are one */
    byte_array bytes;
    size_t start, place; /* `start` is past the mark, and `place` counts from there */
} open_file;

typedef struct scene_files {
    const char *path;
    obj_texts obj;
} scene_files;

static size_t file_size(struct aiFile *handle)
{
    const open_file *file = (open_file *)handle;
    return file->bytes.count - file->start;
}

static size_t file_tell(struct aiFile *handle)
{
    return ((open_file *)handle)->place;
}

static size_t file_take(struct aiFile *handle, char *target, size_t size, size_t count)
{
    open_file *file = (open_file *)handle;
    count = size ? MIN(count, (file_size(handle) - file->place) / size) : 0;
    memcpy(target, file->bytes.items + file->start + file->place, size * count);
    file->place += size * count;
    return count;
}

static aiReturn file_seek(struct aiFile *handle, size_t offset, enum aiOrigin origin)
{
    open_file *file = (open_file *)handle;
    size_t place = offset + (origin == aiOrigin_CUR   ? file->place
                             : origin == aiOrigin_END ? file_size(handle)
                                                      : 0);
    if (place > file_size(handle))
        return aiReturn_FAILURE;
    file->place = place;
    return aiReturn_SUCCESS;
}

/* Assimp 5.2 refuses a COLLADA number that has a blank before it, at the start of an element. */
static void elements_trim(byte_array *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->count; i++)
        if (kept == 0 || text->items[kept - 1] != '>' || !isspace(text->items[i]))
            text->items[kept++] = text->items[i];
    text->count = kept;
}

static void bytes_insert(byte_array *bytes, size_t place, const char *text)
{
    size_t length = strlen(text), moved = bytes->count - place;
    ARRAY_RESIZE(*bytes, bytes->count + length);
    memmove(bytes->items + place + length, bytes->items + place, moved);
    memcpy(bytes->items + place, text, length);
}

/* Assimp takes binary data that starts with a CR or an LF for the end of the header. So the data is made to
 * start with another byte, which belongs to an element that it reads and ignores. */
static void ply_delimit(byte_array *bytes)
{
    const char *text = (const char *)bytes->items;
    const char *last_line = strstr(text, "\nend_header");
    const char *header_end = last_line ? strchr(last_line + 1, '\n') : NULL;
    const char *format = strstr(text, "binary_");
    const char *first_element = strstr(text, "\nelement");
    if (header_end && format && first_element && format < first_element && first_element < last_line &&
        (header_end[1] == '\r' || header_end[1] == '\n')) {
        size_t element_place = (size_t)(first_element + 1 - text);
        bytes_insert(bytes, (size_t)(header_end + 1 - text), "x");
        bytes_insert(bytes, element_place, "element edge 1\nproperty uchar red\n");
    }
    ARRAY_PUSH(*bytes, '\n');
}

static void quirks_avoid(const char *format, byte_array *bytes)
{
    if (strcmp(format, "DAE") == 0)
        elements_trim(bytes);
    else if (strcmp(format, "PLY") == 0)
        ply_delimit(bytes);
}

/* Any file but the scene's own is an OBJ's library of materials. */
static bool file_load(const scene_files *files, const char *path, byte_array *bytes)
{
    bool is_scene = strcmp(path, files->path) == 0;
    const char *format = scene_file_foreign_format(files->path);
    if (strcmp(format, "OBJ") == 0) {
        const byte_array *text = is_scene ? &files->obj.model : &files->obj.library;
        byte_array_append(bytes, text->items, text->count);
        ARRAY_PUSH(*bytes, '\n');
        return true;
    }
    if (!is_scene || !file_is_regular(path) || file_read(path, bytes, &(error){0}) != STATUS_OK)
        return false;
    quirks_avoid(format, bytes);
    return true;
}

static struct aiFile *file_open(struct aiFileIO *system, const char *path, const char *mode)
{
    (void)mode;
    byte_array bytes = {0};
    if (!file_load((const scene_files *)system->UserData, path, &bytes))
        return NULL;
    open_file *file = NEW(open_file, 1);
    *file = (open_file){
        {.ReadProc = file_take, .TellProc = file_tell, .FileSizeProc = file_size, .SeekProc = file_seek},
        bytes,
        .start = json_mark_length(bytes.items, bytes.count)};
    return &file->handle;
}

static void file_close(struct aiFileIO *system, struct aiFile *handle)
{
    (void)system;
    ARRAY_FREE(((open_file *)handle)->bytes);
    free(handle);
}

static status outcome_of(const struct aiScene *loaded, error *err)
{
    if (loaded)
        return STATUS_OK;
    const char *cause = aiGetErrorString();
    if (strstr(cause, "bad_alloc") || strstr(cause, "bad_array_new_length"))
        return error_set(
            err, STATUS_LIMIT,
            "the importer passed its limit of memory, so a count in the file may be wrong; export "
            "it again");
    return error_set(err, STATUS_INVALID, "cannot be imported (%.300s); export it again, as glTF if you can",
                     cause);
}

static status files_import(scene_files *files, unsigned steps, const struct aiScene **loaded, error *err)
{
    if (strcmp(scene_file_foreign_format(files->path), "OBJ") == 0)
        TRY(obj_read(files->path, &files->obj, err));
    struct aiFileIO system = {.OpenProc = file_open, .CloseProc = file_close, .UserData = (aiUserData)files};
    struct aiPropertyStore *properties = aiCreatePropertyStore();
    aiSetImportPropertyInteger(properties, AI_CONFIG_IMPORT_NO_SKELETON_MESHES, 1);
    aiSetImportPropertyInteger(properties, AI_CONFIG_IMPORT_FBX_READ_ANIMATIONS, 0);
    aiSetImportPropertyInteger(properties, AI_CONFIG_IMPORT_COLLADA_USE_COLLADA_NAMES, 1);
    *loaded = aiImportFileExWithProperties(files->path, steps, &system, properties);
    aiReleasePropertyStore(properties);
    return outcome_of(*loaded, err);
}

status assimp_read_file(const char *path, unsigned steps, const struct aiScene **loaded, error *err)
{
    scene_files files = {.path = path};
    notice_mention(path);
    status result = files_import(&files, steps, loaded, err);
    obj_texts_free(&files.obj);
    return result;
}

status assimp_read_glb(const byte_array *glb, const struct aiScene **loaded, error *err)
{
    *loaded = aiImportFileFromMemory((const char *)glb->items, (unsigned)glb->count, 0, "glb");
    return outcome_of(*loaded, err);
}
