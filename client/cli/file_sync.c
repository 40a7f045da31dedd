#include "client/cli/file_sync.h"

#include "client/cli/three_way.h"
#include "client/lib/remote.h"

enum {
    /* Each fails only if another client edits the scene just then. */
    SYNC_ATTEMPTS = 50
};

#define KEEP_ADVICE "keep them with lumel export or lumel save, or give --force to drop them"

char *conflicts_describe(const text_array *conflicts)
{
    return conflicts->count == 1 ? text_copy(conflicts->items[0])
                                 : text_format("%s and %zu more", conflicts->items[0], conflicts->count - 1);
}

/* `is_overtaken` becomes true if the scene changed after it was listed. */
static status edits_send(file_sync *sync, const remote_listing *resident, transaction *edits,
                         bool *is_overtaken, error *err)
{
    sync->version = resident->mark.version;
    sync->edit_count = edits->edit_count;
    transaction_require_version(edits, resident->mark.version);
    status result = remote_send_file(sync->link, sync->name, sync->file, edits, &sync->version, err);
    *is_overtaken = result == STATUS_CONFLICT;
    return result;
}

static status replace_once(file_sync *sync, bool *is_overtaken, error *err)
{
    remote_listing resident;
    TRY(remote_list(sync->link, sync->name, &resident, err));
    transaction *edits = transaction_create();
    status result = remote_difference(&resident, sync->file, edits, err);
    if (result == STATUS_OK && edits->edit_count && resident.mark.has_unexported &&
        sync->fate == EDITS_REFUSE)
        result = error_set(
            err, STATUS_CONFLICT,
            "scene \"%s\" has edits that were never exported, which the file would undo; " KEEP_ADVICE,
            sync->name);
    if (result == STATUS_OK)
        result = edits_send(sync, &resident, edits, is_overtaken, err);
    if (result == STATUS_OK)
        result = remote_note_export(sync->link, sync->name, resident.mark, err);
    transaction_destroy(edits);
    remote_listing_free(&resident);
    return result;
}

status file_sync_replace(file_sync *sync, error *err)
{
    for (int attempt = 1;; attempt++) {
        bool is_overtaken = false;
        status result = replace_once(sync, &is_overtaken, err);
        if (!is_overtaken || attempt == SYNC_ATTEMPTS)
            return result;
    }
}

static status conflicts_refuse(const file_sync *sync, const text_array *conflicts, error *err)
{
    char *items = conflicts_describe(conflicts);
    error_format(
        err, STATUS_CONFLICT,
        "scene \"%s\" has edits that were never exported, and the file would undo those of %s; " KEEP_ADVICE,
        sync->name, items);
    free(items);
    return STATUS_CONFLICT;
}

static status merge_once(file_sync *sync, three_way sides, text_array *conflicts, bool *is_overtaken,
                         error *err)
{
    remote_listing resident;
    TRY(remote_list(sync->link, sync->name, &resident, err));
    sides.resident = resident.edits;
    text_array_free(conflicts);
    transaction *edits = three_way_merge(&sides, conflicts);
    status result;
    if (!resident.exists)
        result = error_set(err, STATUS_NOT_FOUND, "no scene named \"%s\" is open", sync->name);
    else if (conflicts->count && resident.mark.has_unexported && sync->fate == EDITS_REFUSE)
        result = conflicts_refuse(sync, conflicts, err);
    else
        result = edits_send(sync, &resident, edits, is_overtaken, err);
    transaction_destroy(edits);
    remote_listing_free(&resident);
    return result;
}

status file_sync_merge(file_sync *sync, msgpack_object_array earlier, bool keeps_source,
                       text_array *conflicts, error *err)
{
    three_way sides = {earlier, .file = sync->file, .file_wins = sync->fate != EDITS_KEEP,
                       .keeps_source = keeps_source};
    for (int attempt = 1;; attempt++) {
        bool is_overtaken = false;
        status result = merge_once(sync, sides, conflicts, &is_overtaken, err);
        if (result == STATUS_INVALID && !sides.keeps_assets)
            sides.keeps_assets = true;
        else if (!is_overtaken || attempt >= SYNC_ATTEMPTS)
            return result;
    }
}
