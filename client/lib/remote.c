#include "client/lib/remote.h"

#include "base/maths.h"
#include "client/lib/retry.h"
#include "client/lib/upload.h"
#include "protocol/edits.h"
#include "protocol/protocol.h"

#include <string.h>
#include <uv.h>

/* `warnings` may be NULL. */
static status call_for_version(connection *link, writer *request, uint64_t *version, text_array *warnings,
                               error *err)
{
    reply answer;
    TRY(connection_call(link, request, &answer, err));
    *version = member_unsigned(&answer.parsed.root, "version");
    msgpack_object_array listed = value_array(value_member(&answer.parsed.root, "warnings"));
    for (uint32_t i = 0; warnings && i < listed.size; i++)
        if (listed.ptr[i].type == MSGPACK_OBJECT_STR)
            ARRAY_PUSH(*warnings, value_text_copy(&listed.ptr[i]));
    reply_free(&answer);
    return STATUS_OK;
}

char *remote_passing_name(void)
{
    return text_format("bake-%d-%llx", (int)uv_os_getpid(), (unsigned long long)uv_hrtime());
}

static status open_send(connection *link, const char *name, uint64_t lease_ms, uint64_t *version, error *err)
{
    retry attempt = retry_begin(link);
    status result;
    do {
        writer request = request_begin("open", name);
        if (lease_ms)
            write_unsigned(&request, "lease_ms", lease_ms);
        result = call_for_version(link, &request, version, NULL, err);
    } while (retry_is_due(&attempt, result));
    return result;
}

status remote_open(connection *link, const char *name, uint64_t *version, error *err)
{
    return open_send(link, name, 0, version, err);
}

status remote_open_passing(connection *link, const char *name, error *err)
{
    const double shortest_seconds = 1, longest_seconds = 1e6, milliseconds = 1e3;
    double patience = connection_life(link)->patience;
    double seconds = CLAMP(patience, shortest_seconds, longest_seconds);
    return open_send(link, name, (uint64_t)(seconds * milliseconds), &(uint64_t){0}, err);
}

/* Edits that build a whole scene are uploaded like an array, so that the daemon knows them the next time. */
static status edits_name(connection *link, transaction *edits, bool is_scene, writer *request, error *err)
{
    const writer *sealed = transaction_seal(edits);
    if (!is_scene || writer_size(sealed) <= INLINE_BLOB_BYTES) {
        write_nested(request, "edits", sealed);
        return STATUS_OK;
    }
    blob *packed = blob_copy(sealed->bytes.items, sealed->bytes.count);
    write_bytes(request, "edits_hash", packed->hash.bytes, sizeof packed->hash.bytes);
    status result = upload_composite(link, packed, err);
    blob_release(packed);
    if (result != STATUS_OK)
        writer_free(request);
    return result;
}

static status send_once(connection *link, const char *name, transaction *edits, bool create, uint64_t serial,
                        uint64_t *version, error *err)
{
    TRY(upload_missing(link, &edits->blobs, err));
    writer request = request_begin("edit", name);
    write_flag(&request, "create", create);
    write_unsigned(&request, "sender", connection_life(link)->sender);
    write_unsigned(&request, "serial", serial);
    if (edits->is_from_file)
        write_flag(&request, "from_file", true);
    if (edits->wants_advice)
        write_flag(&request, "advise", true);
    if (edits->is_conditional)
        write_unsigned(&request, "if_version", edits->if_version);
    TRY(edits_name(link, edits, create, &request, err));
    return call_for_version(link, &request, version, &edits->warnings, err);
}

/* The daemon knows a transaction again by its serial, so none is applied twice. */
static status send_transaction(connection *link, const char *name, transaction *edits, bool create,
                               uint64_t *version, error *err)
{
    retry attempt = retry_begin(link);
    uint64_t serial = ++connection_life(link)->serial;
    status result;
    do
        result = send_once(link, name, edits, create, serial, version, err);
    while (retry_is_due(&attempt, result));
    return result;
}

status remote_edit(connection *link, const char *name, transaction *edits, uint64_t *version, error *err)
{
    return send_transaction(link, name, edits, false, version, err);
}

/* True if the daemon's edit for an item is the one that we would write for ours. */
static bool item_matches(const scene_item *item, const msgpack_object *resident)
{
    writer out = {0};
    hash_map blobs = {0};
    edit_write_item(&(edit_writer){&out, &blobs, INLINE_BLOB_BYTES}, item);
    message ours;
    error ignored;
    bool matches = message_parse(out.bytes.items, out.bytes.count, &ours, &ignored) == STATUS_OK &&
                   msgpack_object_equal(ours.root, *resident);
    message_free(&ours);
    blob_map_free(&blobs);
    writer_free(&out);
    return matches;
}

/* Removes the resident items that the target lacks, and notes those of its items that need no edit. */
static status difference_compare(msgpack_object_array resident, const scene *target, bool *const *matched,
                                 transaction *edits, error *err)
{
    for (const msgpack_object *edit = resident.ptr; edit < resident.ptr + resident.size; edit++) {
        scene_kind kind = 0;
        bool removes = false;
        TRY(edit_read_op(edit, &kind, &removes, err));
        char *id = value_text_copy(value_member(edit, "id"));
        uint32_t slot = kind_has_ids(kind) ? scene_slot_of(target, kind, id) : 0;
        if (slot == SCENE_NO_SLOT)
            edit_write_removal(transaction_next_edit(edits), kind, id);
        else
            matched[kind][slot] = item_matches(scene_at(target, kind, slot), edit);
        free(id);
    }
    return STATUS_OK;
}

status remote_difference(const remote_listing *resident, const scene *target, transaction *edits, error *err)
{
    bool *matched[SCENE_KIND_COUNT];
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        matched[kind] = NEW(bool, scene_slot_count(target, kind));
    status result = difference_compare(resident->edits, target, matched, edits, err);
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++) {
        for (uint32_t slot = 0; slot < scene_slot_count(target, kind); slot++)
            if (!matched[kind][slot] && scene_at(target, kind, slot))
                transaction_set_item(edits, scene_at(target, kind, slot));
        free(matched[kind]);
    }
    return result;
}

/* The scene's file holds every mesh and image once more, and is new after any change. */
static status document_upload(connection *link, const scene *target, const transaction *edits, error *err)
{
    blob *document = ((const scene_source *)scene_at(target, SCENE_SOURCE, 0))->document;
    if (!document || !hash_map_find(&edits->blobs, document->hash))
        return STATUS_OK;
    retry attempt = retry_begin(link);
    status result;
    do
        result = upload_composite(link, document, err);
    while (retry_is_due(&attempt, result));
    return result;
}

static remote_mark mark_read(const msgpack_object *fetched)
{
    return (remote_mark){member_unsigned(fetched, "identity"), member_unsigned(fetched, "version"),
                         value_is_true(value_member(fetched, "unexported"))};
}

status remote_list(connection *link, const char *name, remote_listing *resident, error *err)
{
    writer request = request_begin("fetch", name);
    *resident = (remote_listing){0};
    status result = retry_call(link, &request, &resident->answer, err);
    resident->exists = result == STATUS_OK;
    resident->mark = mark_read(&resident->answer.parsed.root);
    resident->edits = value_array(value_member(&resident->answer.parsed.root, "edits"));
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}

void remote_listing_free(remote_listing *resident)
{
    reply_free(&resident->answer);
}

status remote_send_file(connection *link, const char *name, const scene *file, transaction *edits,
                        uint64_t *version, error *err)
{
    if (edits->edit_count == 0)
        return STATUS_OK;
    edits->is_from_file = true;
    TRY(document_upload(link, file, edits, err));
    return send_transaction(link, name, edits, true, version, err);
}

status remote_match(connection *link, const char *name, const scene *target, uint64_t *version, error *err)
{
    remote_listing resident;
    TRY(remote_list(link, name, &resident, err));
    transaction *edits = transaction_create();
    *version = resident.mark.version;
    status result = remote_difference(&resident, target, edits, err);
    remote_listing_free(&resident);
    if (result == STATUS_OK)
        result = remote_send_file(link, name, target, edits, version, err);
    transaction_destroy(edits);
    return result;
}

status remote_note_export(connection *link, const char *name, remote_mark mark, error *err)
{
    if (!mark.has_unexported)
        return STATUS_OK;
    writer request = request_begin("exported", name);
    write_unsigned(&request, "identity", mark.identity);
    write_unsigned(&request, "version", mark.version);
    status result = retry_call(link, &request, NULL, err);
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}

static status download_chunks(connection *link, content_hash hash, uint8_t *data, size_t size, error *err)
{
    for (size_t offset = 0; offset < size;) {
        writer request = request_begin("download", NULL);
        write_bytes(&request, "hash", hash.bytes, sizeof hash.bytes);
        write_unsigned(&request, "offset", offset);
        reply answer;
        TRY(connection_call(link, &request, &answer, err));
        msgpack_object_bin chunk = value_bytes(value_member(&answer.parsed.root, "data"));
        size_t taken = MIN(chunk.size, size - offset);
        memcpy(data + offset, chunk.ptr, taken);
        reply_free(&answer);
        if (taken == 0)
            return error_set(err, STATUS_INVALID, "the daemon sent less data than it announced");
        offset += taken;
    }
    return STATUS_OK;
}

status remote_download(connection *link, const msgpack_object *entry, blob **bytes, error *err)
{
    content_hash hash;
    size_t size = member_unsigned(entry, "size");
    if (!value_hash(value_member(entry, "hash"), &hash) || size > LIMIT_BLOB_BYTES)
        return error_set(err, STATUS_INVALID, "the daemon sent a malformed list of arrays");
    uint8_t *data = NEW(uint8_t, size);
    status result = download_chunks(link, hash, data, size, err);
    if (result == STATUS_OK)
        *bytes = blob_adopt(data, size);
    else
        free(data);
    return result;
}

static status download_missing(connection *link, msgpack_object_array wanted, hash_map *blobs, error *err)
{
    for (uint32_t i = 0; i < wanted.size; i++) {
        content_hash hash;
        if (value_hash(value_member(&wanted.ptr[i], "hash"), &hash) && hash_map_find(blobs, hash))
            continue;
        blob *bytes = NULL;
        TRY(remote_download(link, &wanted.ptr[i], &bytes, err));
        blob_map_add(blobs, bytes);
        blob_release(bytes);
    }
    return STATUS_OK;
}

static status fetch_once(connection *link, const char *name, const scene *known, scene **copy,
                         remote_mark *mark, error *err)
{
    writer request = request_begin("fetch", name);
    reply resident;
    TRY(connection_call(link, &request, &resident, err));
    const msgpack_object *root = &resident.parsed.root;
    hash_map blobs = {0};
    if (known)
        blob_map_add_scene(&blobs, known);
    status result = download_missing(link, value_array(value_member(root, "blobs")), &blobs, err);
    if (result == STATUS_OK)
        result = edits_commit(value_member(root, "edits"), &blobs, NULL, copy, err);
    *mark = mark_read(root);
    blob_map_free(&blobs);
    reply_free(&resident);
    return result;
}

status remote_fetch(connection *link, const char *name, const scene *known, scene **copy, remote_mark *mark,
                    error *err)
{
    retry attempt = retry_begin(link);
    status result;
    do
        result = fetch_once(link, name, known, copy, mark, err);
    while (retry_is_due(&attempt, result));
    return result;
}
