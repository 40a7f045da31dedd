#include "client/cli/view_requests.h"

#include "base/clock.h"
#include "base/environment.h"
#include "client/cli/capture.h"
#include "client/cli/export.h"
#include "client/cli/output_file.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/common/field_json.h"
#include "formats/common/file.h"
#include "formats/common/staging.h"
#include "formats/ies/ies.h"
#include "picture/picture.h"
#include "runtime/lumel_compositor.h"
#include "scene/scene_limits.h"

#include <uv.h>

enum {
    PATH_BYTES = 4096,
    /* Of the picture that chooses a viewpoint. Only its shape counts. */
    SCOUT_WIDTH = 16,
    SCOUT_HEIGHT = 10,
};

static void names_write(writer *out, const char *key, const char *const *names, uint32_t chosen)
{
    write_array(out, key);
    for (uint32_t i = 0; names[i]; i++)
        if (chosen & 1U << i)
            write_text(out, NULL, names[i]);
    write_end(out);
}

/* Writes nothing for a default that only means "not given". */
static void numbers_write_default(writer *out, const field *entry)
{
    bool is_zero = true;
    for (uint32_t i = 0; i < entry->count; i++) {
        if (field_check_number(entry, entry->initial[i], &(error){0}) != STATUS_OK)
            return;
        is_zero = is_zero && entry->initial[i] == 0;
    }
    if (is_zero && entry->nonzero)
        return;
    size_t depth = out->open.count;
    write_text(out, NULL, "initial");
    if (entry->count > 1)
        write_array(out, NULL);
    for (uint32_t i = 0; i < entry->count; i++)
        write_number(out, NULL, entry->initial[i]);
    write_end_to(out, depth);
}

static void field_describe(writer *out, const field *entry)
{
    write_map(out, NULL);
    write_text(out, "name", entry->name);
    if (entry->type == FIELD_FLOAT || entry->type == FIELD_UNSIGNED || entry->type == FIELD_SIGNED) {
        numbers_write_default(out, entry);
        write_number(out, "least", entry->least);
        write_number(out, "most", entry->most);
        write_flag(out, "above", entry->above_least);
        write_flag(out, "whole", entry->type != FIELD_FLOAT);
    }
    if (entry->type == FIELD_FLAG)
        write_flag(out, "initial", entry->initial[0] != 0);
    if (entry->type == FIELD_CHOICE)
        write_text(out, "initial", entry->names[(size_t)entry->initial[0]]);
    if (entry->type == FIELD_CHOICE || entry->type == FIELD_CHOICES)
        names_write(out, "choices", entry->names, UINT32_MAX);
    if (entry->light_types)
        names_write(out, "light_types", light_type_names, entry->light_types);
    write_end(out);
}

static void kinds_describe(writer *out)
{
    write_map(out, "fields");
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++) {
        const kind_description *description = kind_describe(kind);
        write_array(out, description->name);
        for (size_t i = 0; i < description->table.count; i++)
            field_describe(out, &description->table.fields[i]);
        write_end(out);
    }
    write_end(out);
}

static void camera_write(writer *out, vec3 eye, vec3 target)
{
    write_map(out, "camera");
    write_floats(out, "eye", eye.axis, 3);
    write_floats(out, "target", target.axis, 3);
    write_end(out);
}

static status serve_describe(view_call *call, error *err)
{
    (void)err;
    const arguments *given = &call->subject->task->given;
    writer *out = &call->answer;
    char folder[PATH_BYTES] = "";
    uv_cwd(folder, &(size_t){sizeof folder});
    write_text(out, "scene", call->subject->name);
    write_flag(out, "from_file", call->subject->file != NULL);
    write_text(out, "folder", folder);
    write_text(out, "show", argument_text(given, OPTION_SHOW));
    if (argument_text(given, OPTION_EYE))
        camera_write(out, argument_vector(given, OPTION_EYE), argument_vector(given, OPTION_TARGET));
    write_unsigned(out, "most_probes", LIMIT_PROBES);
    write_array(out, "loops");
    for (uint32_t style = 0; style < LUMEL_STYLE_FIRST_SWITCHABLE; style++)
        write_bytes(out, NULL, lumel_default_loop(style).steps, lumel_default_loop(style).count);
    write_end(out);
    kinds_describe(out);
    return STATUS_OK;
}

/* A job of the call's own borrows its link. */
static void errand_free(job *errand)
{
    errand->link = NULL;
    job_free(errand);
}

static status serve_viewpoint(view_call *call, error *err)
{
    job errand = {.link = call->link};
    status result = capture_resident(&errand, call->subject->name, err);
    if (result == STATUS_OK) {
        baked_scene baked = capture_baked(&errand);
        picture_options options = {.width = SCOUT_WIDTH, .height = SCOUT_HEIGHT};
        byte_array png = {0};
        picture_draw(&baked, &options, &png);
        camera_write(&call->answer, options.eye, options.target);
        ARRAY_FREE(png);
        baked_scene_free(&baked);
    }
    errand_free(&errand);
    return result;
}

/* No shell has seen what was typed into the page, so a leading ~ is expanded here. */
static status path_expand(const char *typed, const char *noun, char **path, error *err)
{
    if (!typed || !*typed)
        return error_set(err, STATUS_INVALID, "name a %s to export to", noun);
    if (typed[0] != '~') {
        *path = text_copy(typed);
        return STATUS_OK;
    }
    if (typed[1] && typed[1] != '/')
        return error_set(err, STATUS_INVALID,
                         "%s: start it with ~/ for your home folder, or give its whole path", typed);
    char *home = environment_home();
    *path = text_format("%s%s", home, typed + 1);
    free(home);
    return STATUS_OK;
}

/* Fills in a job that writes to the path in this member of the request. */
static status errand_begin(const view_call *call, const char *member, job *errand, error *err)
{
    char *typed = value_text_copy(value_member(call->request, member));
    char *path = NULL;
    status result = path_expand(typed, member, &path, err);
    free(typed);
    TRY(result);
    *errand = (job){.link = call->link, .is_cancelled = call->is_stopping};
    ARRAY_PUSH(errand->given.options[OPTION_OUTPUT].texts, path);
    if (argument_text(&call->subject->task->given, OPTION_JSON))
        ARRAY_PUSH(errand->given.options[OPTION_JSON].texts, text_copy(""));
    return STATUS_OK;
}

/* True, and says so in the answer, if the request asks to keep this file of an earlier export and it exists.
 */
static bool call_keeps(view_call *call, const char *path)
{
    bool keeps = value_is_true(value_member(call->request, "keep")) && file_exists(path);
    if (keeps)
        write_flag(&call->answer, "kept", true);
    return keeps;
}

static status serve_export(view_call *call, error *err)
{
    double started = clock_seconds();
    bool takes_preview = value_is_text(value_member(call->request, "quality"), "preview");
    job errand;
    TRY(errand_begin(call, "folder", &errand, err));
    const char *folder = argument_text(&errand.given, OPTION_OUTPUT);
    char *manifest = path_join(folder, MANIFEST_NAME);
    status result = bake_folder_check(folder, err);
    if (result == STATUS_OK && !call_keeps(call, manifest)) {
        result = export_resident(&errand, call->subject->name,
                                 takes_preview ? QUALITY_PREVIEW : QUALITY_FINAL, started, err);
        if (result == STATUS_OK)
            write_text(&call->answer, "quality", quality_names[follower_mirror(errand.stream)->held.quality]);
    }
    free(manifest);
    errand_free(&errand);
    return result;
}

static status serve_save(view_call *call, error *err)
{
    job errand;
    TRY(errand_begin(call, "file", &errand, err));
    const char *path = argument_text(&errand.given, OPTION_OUTPUT);
    status result = output_file_check(path, OUTPUT_FILE_SCENE, err);
    if (result == STATUS_OK && !call_keeps(call, path))
        result = export_scene(&errand, call->subject->name, err);
    errand_free(&errand);
    return result;
}

static status serve_discard(view_call *call, error *err)
{
    if (!call->subject->file)
        return error_set(err, STATUS_INVALID, "this scene was not opened from a file by lumel view");
    return viewed_file_discard(call->subject->file, call->link, err);
}

/* With its hash, so that the page can upload it. */
static void array_write(writer *out, const char *key, const blob *bytes)
{
    write_map(out, key);
    write_bytes(out, "hash", bytes->hash.bytes, sizeof bytes->hash.bytes);
    write_bytes(out, "data", bytes->data, bytes->size);
    write_end(out);
}

static status serve_image(view_call *call, error *err)
{
    msgpack_object_bin file = value_bytes(value_member(call->request, "data"));
    scene_image *image = scene_item_create(SCENE_IMAGE, "");
    status result = image_decode((const uint8_t *)file.ptr, file.size, image, err);
    if (result == STATUS_OK) {
        write_unsigned(&call->answer, "width", image->width);
        write_unsigned(&call->answer, "height", image->height);
        write_text(&call->answer, "format", field_named(SCENE_IMAGE, "format", NULL)->names[image->format]);
        array_write(&call->answer, "pixels", image->pixels);
    }
    scene_item_release(image);
    return result;
}

static status serve_profile(view_call *call, error *err)
{
    msgpack_object_bin file = value_bytes(value_member(call->request, "data"));
    light_profile profile = {0};
    TRY(ies_parse(file.size ? file.ptr : "", file.size, &profile, err));
    write_unsigned(&call->answer, "rows", profile.rows);
    write_unsigned(&call->answer, "columns", profile.columns);
    array_write(&call->answer, "candela", profile.candela);
    blob_release(profile.candela);
    return STATUS_OK;
}

view_handler *view_handler_for(const msgpack_object *request)
{
    static const struct {
        const char *type;
        view_handler *serve;
    } handlers[] = {{"view.describe", serve_describe}, {"view.viewpoint", serve_viewpoint},
                    {"view.export", serve_export},     {"view.save", serve_save},
                    {"view.discard", serve_discard},   {"view.image", serve_image},
                    {"view.profile", serve_profile}};
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (value_is_text(value_member(request, "type"), handlers[i].type))
            return handlers[i].serve;
    return NULL;
}
