/* Extras that start with "lumel_" set the fields of items. Where a field holds a profile or an image, the
 * extra is a file's name, or {"bufferView": ...} as scene.glb has it. */
#include "base/text.h"
#include "formats/common/field_json.h"
#include "formats/common/file.h"
#include "formats/gltf/reader.h"
#include "formats/ies/ies.h"
#include "formats/images/image.h"

#include <string.h>

static status embedded_bytes(const gltf_reader *reader, const json_t *value, const uint8_t **bytes,
                             size_t *size)
{
    size_t view = json_size_at(value, "bufferView", NO_INDEX);
    if (view >= gltf_count(reader->document, "bufferViews"))
        return error_set(reader->err, STATUS_INVALID, "must be the name of a file");
    *bytes = gltf_view_bytes(reader->document, view, size);
    return STATUS_OK;
}

/* The document keeps the path. */
static const char *file_locate(gltf_reader *reader, const json_t *name)
{
    char *path = path_join(reader->folder, json_string_value(name));
    ARRAY_PUSH(reader->asset->document.files, path);
    return path;
}

static status profile_read(gltf_reader *reader, const json_t *value, light_profile *profile)
{
    if (json_is_string(value))
        return reader->folder ? ies_read(file_locate(reader, value), profile, reader->err) : STATUS_OK;
    const uint8_t *bytes = NULL;
    size_t size = 0;
    TRY(embedded_bytes(reader, value, &bytes, &size));
    *profile = (light_profile){(uint32_t)json_size_at(value, "rows", 0),
                               (uint32_t)json_size_at(value, "columns", 0), blob_copy(bytes, size)};
    return STATUS_OK;
}

static status image_load(gltf_reader *reader, const json_t *value, scene_image *image)
{
    if (json_is_string(value))
        return image_read(file_locate(reader, value), image, reader->err);
    const uint8_t *bytes = NULL;
    size_t size = 0;
    TRY(embedded_bytes(reader, value, &bytes, &size));
    return image_decode(bytes, size, image, reader->err);
}

/* The image's id is the file's name. */
static status image_extra_read(gltf_reader *reader, const json_t *value, char **id)
{
    if (json_is_string(value) && !reader->folder)
        return STATUS_OK;
    const char *name = json_is_string(value) ? json_string_value(value) : json_text_at(value, "name");
    if (!name || !*name)
        return error_set(reader->err, STATUS_INVALID, "must be the name of a file");
    scene_image *image = scene_draft_edit(reader->draft, SCENE_IMAGE, name);
    if (!image->pixels)
        TRY(image_load(reader, value, image));
    *id = text_copy(name);
    return STATUS_OK;
}

static status extra_read(gltf_reader *reader, const field *entry, const json_t *value, scene_item *item)
{
    void *place = field_place(entry, item);
    bool is_profile = item->kind == SCENE_LIGHT && entry->offset == offsetof(scene_light, profile);
    bool is_image = entry->type == FIELD_ID && entry->target == SCENE_IMAGE;
    if (!field_applies(entry, item))
        return error_set(reader->err, STATUS_INVALID,
                         "a light of type %s has no use for it; remove it or set lumel_type",
                         light_type_names[((const scene_light *)item)->type]);
    if (entry->type == FIELD_ID && entry->target == SCENE_MESH)
        return error_set(reader->err, STATUS_INVALID, "a node's mesh is its own; remove this extra");
    if (json_is_null(value) || (!is_profile && !is_image))
        return field_from_json(entry, item, value, reader->err);
    field_reset(entry, item);
    return is_profile ? profile_read(reader, value, place) : image_extra_read(reader, value, place);
}

/* The name of the field that a key of the extras stands for, or NULL if the key is someone else's. */
static const char *field_name_of(const char *key)
{
    return text_after(key, EXTRA_PREFIX);
}

status gltf_read_extras(gltf_reader *reader, const json_t *owner, void *item)
{
    scene_item *head = item;
    json_t *extras = json_at(owner, "extras");
    for (void *at = json_object_iter(extras); at; at = json_object_iter_next(extras, at)) {
        const char *name = field_name_of(json_object_iter_key(at));
        const field *entry = name ? field_named(head->kind, name, head) : NULL;
        bool is_read_already =
            head->kind == SCENE_LIGHT && entry && entry->offset == offsetof(scene_light, type);
        if (entry && !is_read_already &&
            extra_read(reader, entry, json_object_iter_value(at), head) != STATUS_OK) {
            error_prepend(reader->err, "%s", json_object_iter_key(at));
            return item_blame(head->kind, head->id, reader->err);
        }
    }
    return STATUS_OK;
}

void gltf_warn_of_extras(gltf_reader *reader, const json_t *owner, unsigned kinds)
{
    json_t *extras = json_at(owner, "extras");
    for (void *at = json_object_iter(extras); at; at = json_object_iter_next(extras, at)) {
        const char *name = field_name_of(json_object_iter_key(at));
        bool used = !name || strcmp(name, "lightmap") == 0 || strcmp(name, "type") == 0 ||
                    strcmp(name, "id") == 0 || strcmp(name, "light_id") == 0;
        for (scene_kind kind = 0; kind < SCENE_KIND_COUNT && !used; kind++)
            used = (kinds >> kind & 1) && field_named(kind, name, NULL);
        const char *owner_name = json_text_at(owner, "name");
        if (!used)
            ARRAY_PUSH(
                *reader->warnings,
                text_format("\"%s\": the extra %s means nothing here and is ignored; check its spelling",
                            owner_name ? owner_name : "", json_object_iter_key(at)));
    }
}

status gltf_read_sky(gltf_reader *reader)
{
    const json_t *extras = json_at(gltf_scene(reader->document), "extras");
    const json_t *sky = json_at(extras, "lumel_sky");
    const struct {
        const char *key, *field_name;
    } parts[] = {{"lumel_sky", json_is_string(sky) || json_is_object(sky) ? "image" : "color"},
                 {"lumel_sky_color", "color"},
                 {"lumel_sky_intensity", "intensity"},
                 {"lumel_sky_rotation", "rotation"}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const json_t *value = json_at(extras, parts[i].key);
        if (value && extra_read(reader, field_named(SCENE_ENVIRONMENT, parts[i].field_name, NULL), value,
                                scene_draft_edit(reader->draft, SCENE_ENVIRONMENT, "")) != STATUS_OK)
            return error_wrap(reader->err, "%s", parts[i].key);
    }
    return STATUS_OK;
}

status gltf_read_settings(gltf_reader *reader)
{
    scene_settings *settings = scene_draft_edit(reader->draft, SCENE_SETTINGS, "");
    TRY(gltf_read_extras(reader, gltf_scene(reader->document), settings));
    /* Only a command decides which shard it bakes. */
    settings->shard = settings->shard_count = 0;
    return STATUS_OK;
}
