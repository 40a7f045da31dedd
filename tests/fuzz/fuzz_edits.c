/* The edit file "edits.jsonl", applied to "scene" if that loads and else to an empty one. */
#include "fuzz.h"

#include "client/cli/edit_file.h"
#include "formats/common/file.h"
#include "formats/gltf/gltf.h"

const bool input_is_message = false;

static void line_apply(const edit_line *line, scene **current)
{
    scene_draft *draft = scene_draft_begin(*current);
    scene *next = NULL;
    error err = {0};
    if (!promise_answered(transaction_apply(line->edits, draft, &err), &err)) {
        scene_draft_abandon(draft);
    } else if (promise_answered(scene_draft_commit(draft, &next, &err), &err)) {
        scene_release(*current);
        *current = next;
    }
}

static void lines_apply(byte_array text, scene **current)
{
    edit_file file = {
        .name = "edits.jsonl", .folder = text_copy("."), .stream = fmemopen(text.items, text.count, "r")};
    error err = {0};
    for (edit_line line = {0}; !feof(file.stream); edit_line_free(&line))
        if (promise_answered(edit_file_next(&file, &line, &err), &err) && line.edits)
            line_apply(&line, current);
    edit_file_close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!folder_mount(data, size))
        return 0;
    scene *current = NULL;
    text_array warnings = {0};
    if (gltf_import("scene", NULL, &current, &warnings, &(error){0}) != STATUS_OK)
        current = scene_create();
    byte_array text = {0};
    if (file_read("edits.jsonl", &text, &(error){0}) == STATUS_OK && text.count > 0) {
        lines_apply(text, &current);
        promise_usable(current);
    }
    ARRAY_FREE(text);
    scene_release(current);
    text_array_free(&warnings);
    folder_unmount();
    return 0;
}
