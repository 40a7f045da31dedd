#include "client/cli/edit_line.h"

#include "formats/common/file.h"
#include "formats/common/json.h"
#include "formats/ies/ies.h"
#include "formats/images/image.h"
#include "scene/fields.h"

#include <stdio.h>
#include <string.h>

/* A line as it is being resolved. */
typedef struct resolver {
    const char *folder;
    edit_line *line;
    json_t *set_images;   /* by id: those that the line sets itself */
    json_t *named_images; /* by id: those that it refers to */
    error *err;
} resolver;

/* A name is looked for beside the edit file, and then in the working folder. */
static char *name_to_path(const resolver *state, const char *name)
{
    char *beside = path_join(state->folder, name);
    if (file_is_regular(beside) || !file_is_regular(name))
        return beside;
    free(beside);
    return text_copy(name);
}

static status profile_resolve(resolver *state, json_t *edit, const char *name)
{
    if (!name[strspn(name, " \t")])
        return error_set(state->err, STATUS_INVALID, "the profile is blank; name an IES file, or give null");
    char *path = name_to_path(state, name);
    light_profile profile = {0};
    status result = ies_read(path, &profile, state->err);
    free(path);
    TRY(result);
    json_put(edit, "profile",
             json_pack("{si si so}", "rows", (int)profile.rows, "columns", (int)profile.columns, "candela",
                       transaction_attach(state->line->edits, profile.candela)));
    blob_release(profile.candela);
    return STATUS_OK;
}

/* Replaces the member "file" of an image.set. */
static status pixels_resolve(resolver *state, json_t *edit, const char *name)
{
    char *path = name_to_path(state, name);
    scene_image *image = scene_item_create(SCENE_IMAGE, "");
    status result = image_read(path, image, state->err);
    if (result == STATUS_OK) {
        const field *format = field_lookup(kind_describe(SCENE_IMAGE)->table, &image->item, "format");
        json_object_del(edit, "file");
        json_object_update_new(edit,
                               json_pack("{si si ss so}", "width", (int)image->width, "height",
                                         (int)image->height, "format", format->names[image->format], "pixels",
                                         transaction_attach(state->line->edits, image->pixels)));
    }
    scene_item_release(image);
    free(path);
    return result;
}

static void images_note(resolver *state, field_table table, json_t *record)
{
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++) {
        json_t *value = json_object_get(record, entry->name);
        if (entry->type == FIELD_RECORD)
            images_note(state, entry->members, value);
        else if (entry->type == FIELD_ID && entry->target == SCENE_IMAGE && json_is_string(value))
            json_object_set(state->named_images, json_string_value(value), value);
    }
}

static status edit_resolve(resolver *state, json_t *edit)
{
    if (json_text_is(edit, "op", "material.set"))
        images_note(state, kind_describe(SCENE_MATERIAL)->table, edit);
    if (json_text_is(edit, "op", "environment.set"))
        images_note(state, kind_describe(SCENE_ENVIRONMENT)->table, edit);
    const char *id = json_text_at(edit, "id");
    if (json_text_is(edit, "op", "light.set")) {
        images_note(state, kind_describe(SCENE_LIGHT)->table, edit);
        const char *name = json_text_at(edit, "profile");
        if (name && profile_resolve(state, edit, name) != STATUS_OK)
            return id ? item_blame(SCENE_LIGHT, id, state->err) : state->err->code;
    }
    if (id && json_text_is(edit, "op", "image.set")) {
        json_object_set_new(state->set_images, id, json_true());
        const char *name = json_text_at(edit, "file");
        if (name && pixels_resolve(state, edit, name) != STATUS_OK)
            return item_blame(SCENE_IMAGE, id, state->err);
    }
    return STATUS_OK;
}

/* A name that is a file becomes an image with that name as its id. Any other is left to be an id already. */
static status image_add(resolver *state, const char *name, json_t *edits)
{
    char *path = name_to_path(state, name);
    bool is_file = file_is_regular(path);
    free(path);
    if (!is_file) {
        if (!state->line->absent_file)
            state->line->absent_file = text_copy(name);
        return STATUS_OK;
    }
    json_t *edit = json_pack("{ss ss}", "op", "image.set", "id", name);
    json_array_append_new(edits, edit);
    return pixels_resolve(state, edit, name);
}

static status edits_resolve(resolver *state, json_t *edits)
{
    for (size_t i = 0; i < json_array_size(edits); i++)
        TRY(edit_resolve(state, json_array_get(edits, i)));
    json_t *named = state->named_images;
    for (void *at = json_object_iter(named); at; at = json_object_iter_next(named, at))
        if (!json_object_get(state->set_images, json_object_iter_key(at)))
            TRY(image_add(state, json_object_iter_key(at), edits));
    transaction_add_json(state->line->edits, edits);
    return STATUS_OK;
}

status edit_line_create(json_t *parsed, const char *folder, char *origin, edit_line *line, error *err)
{
    json_t *edits = json_is_array(parsed) ? parsed : json_pack("[o]", parsed);
    line->edits = transaction_create();
    line->edits->wants_advice = true;
    line->origin = origin;
    resolver state = {folder, line, json_object(), json_object(), err};
    status result = edits_resolve(&state, edits);
    if (result != STATUS_OK) {
        error_prepend(err, "%s", line->origin);
        edit_line_free(line);
    }
    json_decref(state.named_images);
    json_decref(state.set_images);
    json_decref(edits);
    return result;
}

status edit_line_blame(const edit_line *line, error *err)
{
    error cause = *err;
    if (line->absent_file && strstr(cause.message, line->absent_file))
        error_format(err, cause.code, "%s (nor is there a file named %s)", cause.message, line->absent_file);
    return error_wrap(err, "%s", line->origin);
}

void edit_line_warn(const edit_line *line)
{
    for (size_t i = 0; i < line->edits->warnings.count; i++)
        fprintf(stderr, "lumel: warning: %s: %s\n", line->origin, line->edits->warnings.items[i]);
}

void edit_line_free(edit_line *line)
{
    transaction_destroy(line->edits);
    free(line->origin);
    free(line->absent_file);
    *line = (edit_line){0};
}
