#include "client/lib/transaction.h"

#include "client/lib/json_value.h"
#include "protocol/edits.h"
#include "protocol/edits_advice.h"
#include "protocol/protocol.h"

#include <string.h>

transaction *transaction_create(void)
{
    transaction *edits = NEW(transaction, 1);
    write_array(&edits->edits, NULL);
    return edits;
}

void transaction_destroy(transaction *edits)
{
    if (!edits)
        return;
    writer_free(&edits->edits);
    blob_map_free(&edits->blobs);
    text_array_free(&edits->warnings);
    free(edits);
}

void transaction_require_version(transaction *edits, uint64_t version)
{
    edits->is_conditional = true;
    edits->if_version = version;
}

/* Once half of a message is full, even small arrays travel by themselves. */
static edit_writer transaction_writer(transaction *edits)
{
    bool roomy = writer_size(&edits->edits) < LIMIT_MESSAGE_BYTES / 2;
    return (edit_writer){&edits->edits, &edits->blobs, roomy ? INLINE_BLOB_BYTES : 0};
}

writer *transaction_next_edit(transaction *edits)
{
    write_end_to(&edits->edits, 1);
    edits->edit_count++;
    return &edits->edits;
}

void transaction_begin_edit(transaction *edits, const char *op, const char *id)
{
    writer *out = transaction_next_edit(edits);
    write_map(out, NULL);
    write_text(out, "op", op);
    if (id)
        write_text(out, "id", id);
}

void transaction_write_blob(transaction *edits, const char *key, blob *bytes)
{
    edit_writer out = transaction_writer(edits);
    edit_write_blob(&out, key, bytes);
}

void transaction_set_item(transaction *edits, const void *item)
{
    transaction_next_edit(edits);
    edit_writer out = transaction_writer(edits);
    edit_write_item(&out, item);
}

json_t *transaction_attach(transaction *edits, blob *bytes)
{
    blob_map_add(&edits->blobs, bytes);
    return json_pack("{ss}", "hash", content_hash_text(bytes->hash).digits);
}

/* A mesh's array of numbers as bytes. NULL for any other member, and for one that the daemon will refuse. */
static blob *mesh_array_from_json(const char *name, json_t *value)
{
    scene_mesh mesh = {.item.kind = SCENE_MESH};
    const field *entry = field_lookup(kind_describe(SCENE_MESH)->table, &mesh.item, name);
    if (!entry || !json_is_array(value))
        return NULL;
    writer packed = {0};
    write_json(&packed, NULL, value);
    message parsed;
    error ignored;
    if (message_parse(packed.bytes.items, packed.bytes.count, &parsed, &ignored) != STATUS_OK ||
        field_read(entry, &mesh, &parsed.root, &(hash_map){0}, &ignored) != STATUS_OK)
        field_reset(entry, &mesh);
    message_free(&parsed);
    writer_free(&packed);
    return *(blob **)field_place(entry, &mesh);
}

static void transaction_add_json_edit(transaction *edits, json_t *edit)
{
    writer *out = transaction_next_edit(edits);
    const char *op = json_string_value(json_object_get(edit, "op"));
    if (!op || strcmp(op, "mesh.set") != 0) {
        write_json(out, NULL, edit);
        return;
    }
    write_map(out, NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(edit, name, value)
    {
        blob *bytes = mesh_array_from_json(name, value);
        if (bytes)
            transaction_write_blob(edits, name, bytes);
        else
            write_json(out, name, value);
        blob_release(bytes);
    }
    write_end(out);
}

void transaction_add_json(transaction *edits, json_t *edit)
{
    if (!json_is_array(edit))
        transaction_add_json_edit(edits, edit);
    for (size_t i = 0; i < json_array_size(edit); i++)
        transaction_add_json_edit(edits, json_array_get(edit, i));
}

const writer *transaction_seal(transaction *edits)
{
    write_end_to(&edits->edits, 0);
    return &edits->edits;
}

status transaction_apply(transaction *edits, scene_draft *draft, error *err)
{
    const byte_array *bytes = &transaction_seal(edits)->bytes;
    message parsed;
    TRY(message_parse(bytes->items, bytes->count, &parsed, err));
    if (edits->wants_advice)
        edits_advise(&parsed.root, scene_draft_view(draft), &edits->warnings);
    status result = edits_apply(&parsed.root, &edits->blobs, draft, err);
    message_free(&parsed);
    return result;
}
