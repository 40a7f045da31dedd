#include "client/import/obj.h"

#include "base/text.h"
#include "client/import/notice.h"
#include "formats/common/file.h"
#include "formats/common/json.h"
#include "scene/items.h"

#include <assimp/material.h>
#include <ctype.h>
#include <strings.h>

#define BLANKS " \t"
#define LIBRARY_SUFFIX ".mtl"

typedef struct obj_reader {
    const char *path;
    obj_texts *texts;
    text_array libraries; /* as the file names them */
    bool has_warned_of_library;
    json_t *spellings; /* For each name that was met, the library's spelling of it. */
    json_t *folded;    /* For each lower-case name, the library's spelling, or null if it has several. */
} obj_reader;

/* Turns a file's text into trimmed lines, with a zero byte after each. Lines end in LF, CR LF or CR. */
static void lines_split(byte_array *text)
{
    size_t kept = 0;
    size_t start = json_mark_length(text->items, text->count);
    ARRAY_PUSH(*text, '\n');
    for (size_t i = start; i < text->count; i++) {
        uint8_t byte = text->items[i];
        bool ends_line = byte == '\n' || byte == '\r' || byte == '\0';
        while (ends_line && kept > 0 && isspace(text->items[kept - 1]))
            kept--;
        if ((kept > 0 && text->items[kept - 1]) || !(ends_line || isspace(byte)))
            text->items[kept++] = ends_line ? '\0' : byte;
    }
    text->count = kept;
}

/* The line after `line`, or the first if that is NULL. It yields NULL after the last. */
static const char *line_next(const byte_array *lines, const char *line)
{
    const char *next = line ? line + strlen(line) + 1 : (const char *)lines->items;
    return next < (const char *)lines->items + lines->count ? next : NULL;
}

/* What follows the keyword, or NULL if the line is another kind of statement. */
static const char *line_argument(const char *line, const char *keyword)
{
    const char *rest = text_after(line, keyword);
    return rest && isblank((unsigned char)*rest) ? rest + strspn(rest, BLANKS) : NULL;
}

static void line_append(byte_array *text, const char *keyword, const char *rest)
{
    byte_array_append(text, keyword, strlen(keyword));
    byte_array_append(text, rest, strlen(rest));
    ARRAY_PUSH(*text, '\n');
}

static char *text_fold_case(const char *text)
{
    char *folded = text_copy(text);
    for (char *at = folded; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return folded;
}

static void material_declare(obj_reader *reader, const char *name)
{
    if (json_object_get(reader->spellings, name))
        return;
    char *key = text_fold_case(name);
    json_object_set_new_nocheck(reader->spellings, name, json_string_nocheck(name));
    json_object_set_new_nocheck(
        reader->folded, key, json_object_get(reader->folded, key) ? json_null() : json_string_nocheck(name));
    free(key);
}

/* Paths are often those of the author's machine, and files are renamed in pairs. So the name alone is tried
 * too, and then the model's own name. Yields the path that was read, or NULL. */
static char *library_find(const char *model_path, const char *name, byte_array *bytes)
{
    char *folder = path_folder(model_path);
    char *given = text_copy(name);
    for (char *slash = given; (slash = strchr(slash, '\\'));)
        *slash = '/';
    const char *last_slash = strrchr(given, '/');
    char *paths[] = {
        path_join(folder, given), path_join(folder, last_slash ? last_slash + 1 : given),
        text_format("%.*s" LIBRARY_SUFFIX, (int)(strrchr(model_path, '.') - model_path), model_path)};
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!found)
            notice_mention(paths[i]);
        if (!found && file_is_regular(paths[i]) && file_read(paths[i], bytes, &(error){0}) == STATUS_OK)
            found = text_copy(paths[i]);
        free(paths[i]);
    }
    free(given);
    free(folder);
    return found;
}

/* One number stands for a grey, of which Assimp would make a red. */
static void property_append(byte_array *library, const char *line)
{
    bool is_color = strncasecmp(line, "Kd", 2) == 0 || strncasecmp(line, "Ke", 2) == 0;
    const char *red = is_color ? line_argument(line + 2, "") : NULL;
    int length = red ? (int)strcspn(red, BLANKS "#") : 0;
    const char *rest = red ? red + length + strspn(red + length, BLANKS) : NULL;
    if (rest && (*rest == '\0' || *rest == '#')) {
        char *grey = text_format("%.2s %.*s %.*s %.*s", line, length, red, length, red, length, red);
        line_append(library, "", grey);
        free(grey);
    } else {
        line_append(library, "", line);
    }
}

/* Yields whether the text defines any material. */
static bool library_append(obj_reader *reader, byte_array *text)
{
    bool has_material = false;
    lines_split(text);
    for (const char *line = NULL; (line = line_next(text, line));) {
        const char *name = line_argument(line, "newmtl");
        if (name) {
            material_declare(reader, name);
            line_append(&reader->texts->library, "newmtl ", name);
            has_material = true;
        } else if (has_material) {
            property_append(&reader->texts->library, line);
        }
    }
    return has_material;
}

static status library_read(obj_reader *reader, const char *name, error *err)
{
    byte_array text = {0};
    char *path = library_find(reader->path, name, &text);
    status result = STATUS_OK;
    if (!path) {
        notice_warn("cannot find %s; put it beside the scene", name);
        reader->has_warned_of_library = true;
    } else if (memchr(text.items, 0, text.count / 2)) { /* Some programs pad the end with zeros. */
        result = error_set(err, STATUS_INVALID, "%s is UTF-16 text, or no text; save it as UTF-8", path);
    } else if (!library_append(reader, &text)) {
        notice_warn("%s %s; export it again; until then its materials count as %g", path,
                    text.count ? "has no newmtl line" : "is empty", DEFAULT_ALBEDO);
        reader->has_warned_of_library = true;
    }
    ARRAY_FREE(text);
    free(path);
    return result;
}

/* A name may hold blanks, so only the suffix ends it. */
static const char *library_name_end(const char *name)
{
    const size_t suffix = strlen(LIBRARY_SUFFIX);
    const char *end = name;
    do {
        end += strspn(end, BLANKS);
        end += strcspn(end, BLANKS);
    } while (*end &&
             ((size_t)(end - name) < suffix || strncasecmp(end - suffix, LIBRARY_SUFFIX, suffix) != 0));
    return end;
}

/* A statement may name several libraries, each with quotes or without. A comment may follow. */
static void libraries_note(text_array *libraries, const char *names)
{
    while (*names && (*names != '#' || libraries->count == 0)) {
        const char *quote = *names == '"' ? strchr(names + 1, '"') : NULL;
        const char *start = quote ? names + 1 : names;
        const char *end = quote ? quote : library_name_end(names);
        char *name = text_format("%.*s", (int)(end - start), start);
        if (text_array_find(libraries, name) == libraries->count)
            ARRAY_PUSH(*libraries, text_copy(name));
        free(name);
        names = quote ? quote + 1 : end;
        names += strspn(names, BLANKS);
    }
}

static void material_warn(obj_reader *reader, const char *name, bool is_ambiguous)
{
    const text_array *libraries = &reader->libraries;
    const char *place = libraries->count == 1 ? libraries->items[0] : "its .mtl files";
    if (is_ambiguous) {
        notice_warn("material \"%s\" is in %s only in other cases, and in several; spell it as one of them; "
                    "until then it counts as %g",
                    name, place, DEFAULT_ALBEDO);
    } else if (libraries->count > 0 && !reader->has_warned_of_library) {
        notice_warn("material \"%s\" is not in %s; add it there; until then it counts as %g", name, place,
                    DEFAULT_ALBEDO);
    } else if (!reader->has_warned_of_library) {
        notice_warn(
            "material \"%s\" is not defined, as no mtllib line names a .mtl file; add one; until then "
            "every material counts as %g",
            name, DEFAULT_ALBEDO);
        reader->has_warned_of_library = true;
    }
}

static const char *material_spelling(obj_reader *reader, const char *name)
{
    if (!json_object_get(reader->spellings, name)) {
        char *key = text_fold_case(name);
        const json_t *near = json_object_get(reader->folded, key);
        if (!json_is_string(near))
            material_warn(reader, name, near);
        json_object_set_new_nocheck(
            reader->spellings, name,
            json_string_nocheck(json_is_string(near) ? json_string_value(near) : name));
        free(key);
    }
    return json_string_value(json_object_get(reader->spellings, name));
}

static status model_rewrite(obj_reader *reader, const byte_array *lines, error *err)
{
    bool names_material = false;
    for (const char *line = NULL; (line = line_next(lines, line));) {
        names_material = names_material || line_argument(line, "usemtl");
        if (line_argument(line, "mtllib"))
            libraries_note(&reader->libraries, line_argument(line, "mtllib"));
    }
    for (size_t i = 0; i < reader->libraries.count; i++)
        TRY(library_read(reader, reader->libraries.items[i], err));

    byte_array *model = &reader->texts->model;
    if (reader->texts->library.count > 0)
        line_append(model, "mtllib ", "all" LIBRARY_SUFFIX);
    /* Assimp gives faces that name no material the library's last one, which may be an emitter. That is only
     * what was meant if the library has no other, and nothing names it. */
    bool needs_stand_in = json_object_size(reader->folded) > 1 || names_material;
    for (const char *line = NULL; (line = line_next(lines, line));) {
        const char *material = line_argument(line, "usemtl");
        if (needs_stand_in && line_argument(line, "f"))
            line_append(model, "usemtl ", AI_DEFAULT_MATERIAL_NAME);
        if (material || line_argument(line, "f"))
            needs_stand_in = false;
        if (material)
            line_append(model, "usemtl ", material_spelling(reader, material));
        else if (strcmp(line, "usemtl") == 0)
            needs_stand_in = true;
        else if (!line_argument(line, "mtllib"))
            line_append(model, "", line);
    }
    return STATUS_OK;
}

status obj_read(const char *path, obj_texts *texts, error *err)
{
    byte_array lines = {0};
    TRY(file_read(path, &lines, err));
    lines_split(&lines);
    obj_reader reader = {path, texts, .spellings = json_object(), .folded = json_object()};
    /* Blender writes this name for faces that have no material. */
    json_object_set_new(reader.spellings, "(null)", json_string("(null)"));
    status result = model_rewrite(&reader, &lines, err);
    json_decref(reader.folded);
    json_decref(reader.spellings);
    text_array_free(&reader.libraries);
    ARRAY_FREE(lines);
    return result;
}

void obj_texts_free(obj_texts *texts)
{
    ARRAY_FREE(texts->model);
    ARRAY_FREE(texts->library);
}
