#include "daemon/store/checkpoint_file.h"

#include "base/text.h"
#include "protocol/compression.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_PREFIX "scene-"
#define DAMAGED_SUFFIX ".damaged"

enum {
    /* A checkpoint leaves this much of the disk free. */
    RESERVED_BYTES = 8 << 20,
};

/* The last character is the version of the format. */
static const char SIGNATURE[] = "LUMELCP1";

/* A size of 0 ends the file. */
typedef struct frame_header {
    uint64_t size;
    content_hash check;
} frame_header;

static char *name_of(uint64_t identity, checkpoint_kind kind)
{
    return text_format(NAME_PREFIX "%" PRIu64 ".%s", identity,
                       kind == CHECKPOINT_LAYOUT ? "layout" : "samples");
}

status checkpoint_begin(const state_folder *folder, uint64_t identity, checkpoint_kind kind,
                        state_draft *draft, error *err)
{
    char *name = name_of(identity, kind);
    status result = state_draft_begin(folder, name, draft, err);
    free(name);
    return result == STATUS_OK ? state_draft_append(draft, SIGNATURE, strlen(SIGNATURE), err) : result;
}

static status frame_write(const state_draft *draft, const byte_array *packed, error *err)
{
    if (state_folder_free_bytes(draft->folder) < packed->count + RESERVED_BYTES)
        return error_set(err, STATUS_IO, "the disk of %s is almost full; make room on it",
                         draft->folder->path);
    frame_header header = {packed->count, content_hash_of(packed->items, packed->count)};
    TRY(state_draft_append(draft, &header, sizeof header, err));
    return state_draft_append(draft, packed->items, packed->count, err);
}

status checkpoint_append(const state_draft *draft, const void *data, size_t size, error *err)
{
    byte_array packed = compression_pack(data, size);
    status result = frame_write(draft, &packed, err);
    ARRAY_FREE(packed);
    return result;
}

status checkpoint_end(state_draft *draft, status outcome, error *err)
{
    if (outcome == STATUS_OK)
        outcome = state_draft_append(draft, &(frame_header){0}, sizeof(frame_header), err);
    return state_draft_end(draft, outcome, err);
}

static status reader_take(checkpoint_reader *reader, void *data, size_t size, error *err)
{
    if (size > reader->left)
        return error_set(err, STATUS_INVALID, "it is cut short");
    reader->left -= size;
    return fread(data, 1, size, reader->file) == size ? STATUS_OK
                                                      : error_set(err, STATUS_IO, "%s", strerror(errno));
}

status checkpoint_open(const state_folder *folder, uint64_t identity, checkpoint_kind kind,
                       checkpoint_reader *reader, error *err)
{
    char *name = name_of(identity, kind);
    *reader = (checkpoint_reader){.path = state_folder_path(folder, name)};
    free(name);
    struct stat about;
    reader->file = fopen(reader->path, "rbe");
    if (!reader->file || fstat(fileno(reader->file), &about) != 0)
        return error_set(err, errno == ENOENT ? STATUS_NOT_FOUND : STATUS_IO, "%s", strerror(errno));
    reader->left = (uint64_t)about.st_size;
    char signature[sizeof SIGNATURE] = "";
    TRY(reader_take(reader, signature, strlen(SIGNATURE), err));
    return strcmp(signature, SIGNATURE) == 0 ? STATUS_OK
                                             : error_set(err, STATUS_INVALID, "its format is unknown");
}

static status frame_read(checkpoint_reader *reader, frame_header header, void *packed, byte_array *plain,
                         error *err)
{
    TRY(reader_take(reader, packed, header.size, err));
    if (!content_hash_equal(content_hash_of(packed, header.size), header.check))
        return error_set(err, STATUS_INVALID, "a part does not match its checksum");
    return compression_unpack(packed, header.size, LIMIT_BLOB_BYTES, plain, err);
}

status checkpoint_next(checkpoint_reader *reader, blob **frame, error *err)
{
    *frame = NULL;
    frame_header header;
    TRY(reader_take(reader, &header, sizeof header, err));
    if (header.size == 0)
        return reader->left ? error_set(err, STATUS_INVALID, "something follows its end") : STATUS_OK;
    void *packed = memory_resize(NULL, header.size <= reader->left ? header.size : 0, 1);
    byte_array plain = {0};
    status result = frame_read(reader, header, packed, &plain, err);
    free(packed);
    if (result == STATUS_OK)
        *frame = blob_adopt(plain.items, plain.count);
    return result;
}

status checkpoint_close(checkpoint_reader *reader, status outcome, error *err)
{
    if (reader->file)
        fclose(reader->file);
    if (outcome == STATUS_INVALID) {
        char *aside = text_format("%s" DAMAGED_SUFFIX, reader->path);
        rename(reader->path, aside);
        error_prepend(err, "it is damaged, and is now %s", aside);
        free(aside);
    } else if (outcome != STATUS_OK) {
        error_prepend(err, "%s", reader->path);
    }
    free(reader->path);
    return outcome;
}

void checkpoint_remove(const state_folder *folder, uint64_t identity)
{
    for (checkpoint_kind kind = 0; kind < CHECKPOINT_KIND_COUNT; kind++) {
        char *name = name_of(identity, kind);
        unlinkat(folder->lock, name, 0);
        free(name);
    }
}

/* Only names of our own form can be strays, since any other file in the folder is the user's. */
static bool name_is_stray(const char *name, const scene_record_array *scenes)
{
    const int decimal = 10;
    const char *number = text_after(name, NAME_PREFIX);
    if (!number)
        return false;
    uint64_t identity = strtoull(number, NULL, decimal);
    bool is_open = false;
    for (size_t i = 0; i < scenes->count; i++)
        is_open = is_open || scenes->items[i].identity == identity;
    bool is_stray = false;
    for (checkpoint_kind kind = 0; kind < CHECKPOINT_KIND_COUNT; kind++) {
        char *own = name_of(identity, kind);
        const char *suffix = text_after(name, own);
        is_stray = is_stray || (suffix && (*suffix ? strcmp(suffix, STATE_DRAFT_SUFFIX) == 0 : !is_open));
        free(own);
    }
    return is_stray;
}

void checkpoint_remove_strays(const state_folder *folder, const scene_record_array *scenes)
{
    DIR *listing = opendir(folder->path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (name_is_stray(entry->d_name, scenes))
            unlinkat(folder->lock, entry->d_name, 0);
    if (listing)
        closedir(listing);
}
