/* What must hold of any input, besides not crashing. */
#include "fuzz.h"

#include "atlas/atlas.h"
#include "formats/gltf/gltf.h"
#include "protocol/edits.h"

#include <stdio.h>

/* So that the time goes to reading, not to packing large pages. */
#define SMALL_PAGE 128

void promise_holds(const char *promise, status result, const error *err)
{
    if (result == STATUS_OK)
        return;
    fprintf(stderr, "Broken promise: %s: %s\n", promise, err->message);
    abort();
}

bool promise_answered(status result, const error *err)
{
    if (result != STATUS_OK && (err->code != result || !err->message[0]))
        promise_holds("a refusal has its status and a message", result, err);
    return result == STATUS_OK;
}

static void promise_travels(const scene *snapshot)
{
    writer out = {0};
    hash_map blobs = {0};
    edits_write_scene(&(edit_writer){&out, &blobs, 0}, NULL, snapshot);
    void *bytes = memory_zeroed(writer_size(&out), 1);
    writer_gather(&out, bytes);
    message sent;
    scene *copy = NULL;
    error err = {0};
    promise_holds("a scene's edits parse", message_parse(bytes, writer_size(&out), &sent, &err), &err);
    promise_holds("a scene's edits apply", edits_commit(&sent.root, &blobs, NULL, &copy, &err), &err);
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++) {
        for (uint32_t slot = 0; slot < scene_slot_count(snapshot, kind); slot++) {
            const scene_item *item = scene_at(snapshot, kind, slot);
            if (item && !item_equal(item, scene_find(copy, kind, item->id)))
                promise_holds("an item arrives as it was",
                              error_set(&err, STATUS_INVALID, "%s %s", kind_describe(kind)->name, item->id),
                              &err);
        }
    }
    scene_release(copy);
    message_free(&sent);
    free(bytes);
    blob_map_free(&blobs);
    writer_free(&out);
}

static void promise_exports(const scene *snapshot, const layout *laid_out)
{
    error err = {0};
    byte_array glb = {0};
    bool is_exported = promise_answered(gltf_export(snapshot, laid_out, &glb, &err), &err);
    folder_add("exported.glb", glb);
    if (!is_exported)
        return;
    scene *again = NULL;
    text_array warnings = {0};
    promise_holds("an exported scene loads", gltf_import("exported.glb", NULL, &again, &warnings, &err),
                  &err);
    text_array_free(&warnings);
    scene_release(again);
}

static scene *scene_on_a_small_page(const scene *snapshot)
{
    scene_draft *draft = scene_draft_begin(snapshot);
    scene_settings *settings = scene_draft_edit(draft, SCENE_SETTINGS, "");
    settings->page = MIN(settings->page, SMALL_PAGE);
    settings->max_pages = 2;
    scene *small = NULL;
    error err = {0};
    promise_answered(scene_draft_commit(draft, &small, &err), &err);
    return small;
}

void promise_usable_in(atlas *packer, const scene *snapshot)
{
    promise_travels(snapshot);
    scene *small = scene_on_a_small_page(snapshot);
    layout *laid_out = NULL;
    error err = {0};
    if (small && promise_answered(atlas_update(packer, small, &laid_out, &err), &err))
        promise_exports(small, laid_out);
    layout_release(laid_out);
    scene_release(small);
}

void promise_usable(const scene *snapshot)
{
    atlas *packer = atlas_create();
    promise_usable_in(packer, snapshot);
    atlas_destroy(packer);
}
