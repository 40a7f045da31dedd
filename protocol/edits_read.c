/* Reads one edit: its op, and its fields into an item. */
#include "protocol/edits.h"

#include "scene/rules.h"

#include <stdio.h>
#include <string.h>

/* The keys of an edit that are not fields. */
static const char *const edit_keys[] = {"op",       "id",      "replace", "where",
                                        "children", "copy_of", "move_by", NULL};

status edit_read_op(const msgpack_object *edit, scene_kind *kind, bool *removes, error *err)
{
    if (edit->type != MSGPACK_OBJECT_MAP)
        return error_set(err, STATUS_INVALID, "an edit must be a map with an \"op\", not %s",
                         value_type_name(edit));
    const msgpack_object *op = value_member(edit, "op");
    if (!op || op->type != MSGPACK_OBJECT_STR)
        return error_set(err, STATUS_INVALID, "an edit needs an \"op\", such as \"object.set\"");
    for (*kind = 0; *kind < SCENE_KIND_COUNT; (*kind)++) {
        const char *name = kind_describe(*kind)->name;
        uint32_t length = (uint32_t)strlen(name);
        if (op->via.str.size < length || memcmp(op->via.str.ptr, name, length) != 0)
            continue;
        msgpack_object verb = {op->type, .via.str = {op->via.str.size - length, op->via.str.ptr + length}};
        *removes = value_is_text(&verb, ".remove");
        if (*removes ? kind_has_ids(*kind) : value_is_text(&verb, ".set"))
            return STATUS_OK;
    }
    return error_set(
        err, STATUS_INVALID,
        "unknown op \"%.*s\"; use .set or .remove on object, mesh, material, image, light or grid, "
        "or .set on environment or settings",
        (int)op->via.str.size, op->via.str.ptr);
}

static status key_refuse(const msgpack_object *key, field_table table, const scene_item *item, error *err)
{
    char known[sizeof err->message] = "";
    int length = 0;
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++) {
        if (value_is_text(key, entry->name))
            return error_set(err, STATUS_INVALID,
                             "a light of type %s has no use for %s; leave it out, or change the type",
                             light_type_names[((const scene_light *)item)->type], entry->name);
        if (field_applies(entry, item))
            length += snprintf(known + length, sizeof known - (size_t)length, "%s%s", length ? ", " : "",
                               entry->name);
    }
    return error_set(err, STATUS_INVALID, "unknown field \"%.*s\"; the fields are: %s",
                     (int)key->via.str.size, key->via.str.ptr, known);
}

/* Null is accepted for a field of another type of light, which is as good as reset. */
static bool key_is_field(const msgpack_object_kv *member, field_table table, const scene_item *item)
{
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++)
        if (value_is_text(&member->key, entry->name) &&
            (field_applies(entry, item) || value_is_nil(&member->val)))
            return true;
    return false;
}

static status keys_check(const msgpack_object *map, field_table table, const scene_item *item, bool is_edit,
                         error *err)
{
    const msgpack_object_kv *members = map->via.map.ptr;
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object *key = &members[i].key;
        if (key->type != MSGPACK_OBJECT_STR)
            return error_set(err, STATUS_INVALID, "a field's name must be text, not %s",
                             value_type_name(key));
        if (!(is_edit && value_choice(key, edit_keys) >= 0) && !key_is_field(&members[i], table, item))
            return key_refuse(key, table, item, err);
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (msgpack_object_equal(members[earlier].key, *key))
                return error_set(err, STATUS_INVALID, "%.*s is given twice", (int)key->via.str.size,
                                 key->via.str.ptr);
    }
    return STATUS_OK;
}

static status fields_read(field_table table, scene_item *item, void *record, const msgpack_object *map,
                          const hash_map *blobs, error *err);

static status record_read(const field *entry, scene_item *item, const msgpack_object *value,
                          const hash_map *blobs, error *err)
{
    if (value_is_text(value, ""))
        return error_set(err, STATUS_INVALID, "the %s is blank; use null for none", entry->name);
    if (value->type != MSGPACK_OBJECT_MAP)
        return error_set(err, STATUS_INVALID, "%s must be a map, not %s; the daemon opens no files",
                         entry->name, value_type_name(value));
    if (fields_read(entry->members, item, field_place(entry, item), value, blobs, err) != STATUS_OK)
        return error_wrap(err, "%s", entry->name);
    if (item->kind == SCENE_LIGHT && field_is_default(entry, item))
        return error_set(err, STATUS_INVALID, "the profile is blank; use null for none");
    return STATUS_OK;
}

static status fields_read(field_table table, scene_item *item, void *record, const msgpack_object *map,
                          const hash_map *blobs, error *err)
{
    TRY(keys_check(map, table, item, record == item, err));
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++) {
        const msgpack_object *value = field_applies(entry, item) ? value_member(map, entry->name) : NULL;
        if (value && value_is_nil(value))
            field_reset(entry, record);
        else if (value && entry->type == FIELD_RECORD)
            TRY(record_read(entry, item, value, blobs, err));
        else if (value)
            TRY(field_read(entry, record, value, blobs, err));
    }
    return STATUS_OK;
}

bool edit_gives(const msgpack_object *edit, const char *key)
{
    return !value_is_nil(value_member(edit, key));
}

/* A light's type decides which other fields it has, and its direction and rotation replace each other. */
static status light_apply(scene_light *light, const msgpack_object *edit, const hash_map *blobs, error *err)
{
    field_table table = kind_describe(SCENE_LIGHT)->table;
    const msgpack_object *type = value_member(edit, "type");
    if (type) {
        scene_light chosen = {.type = LIGHT_POINT};
        if (!value_is_nil(type))
            TRY(field_read(field_lookup(table, &light->item, "type"), &chosen, type, blobs, err));
        light_change_type(light, chosen.type);
    }
    TRY(fields_read(table, &light->item, light, edit, blobs, err));
    if (edit_gives(edit, "direction") && edit_gives(edit, "rotation"))
        return error_set(err, STATUS_INVALID, "direction and rotation say the same thing; give one of them");
    if (edit_gives(edit, "direction"))
        light->rotation = (quaternion){0};
    if (edit_gives(edit, "rotation"))
        light->direction = vec3_splat(0);
    return STATUS_OK;
}

/* A matrix stands for translation, rotation and scale together. */
static status object_apply(scene_object *object, const msgpack_object *edit, const hash_map *blobs,
                           error *err)
{
    bool gives_matrix = edit_gives(edit, "matrix");
    if (gives_matrix && (edit_gives(edit, "rotation") || edit_gives(edit, "scale")))
        return error_set(err, STATUS_INVALID,
                         "matrix takes the place of rotation and scale; give one or the other");
    if (value_member(edit, "matrix") && (gives_matrix || object->has_matrix)) {
        object->translation = vec3_splat(0);
        object->rotation = (quaternion){.w = 1};
        object->scale = vec3_splat(1);
    } else if (value_member(edit, "rotation") || value_member(edit, "scale")) {
        object_drop_matrix(object);
    }
    TRY(fields_read(kind_describe(SCENE_OBJECT)->table, &object->item, object, edit, blobs, err));
    if (edit_gives(edit, "translation") || (value_member(edit, "translation") && !gives_matrix))
        object->transform.translation = object->translation;
    return STATUS_OK;
}

status edit_read_fields(const msgpack_object *edit, const hash_map *blobs, scene_item *item, error *err)
{
    if (item->kind == SCENE_LIGHT)
        return light_apply((scene_light *)item, edit, blobs, err);
    if (item->kind == SCENE_OBJECT)
        return object_apply((scene_object *)item, edit, blobs, err);
    return fields_read(kind_describe(item->kind)->table, item, item, edit, blobs, err);
}

msgpack_object_array edits_list(const msgpack_object *edits)
{
    return edits->type == MSGPACK_OBJECT_ARRAY ? edits->via.array
                                               : (msgpack_object_array){1, (msgpack_object *)edits};
}
