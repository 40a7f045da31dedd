#include "client/cli/inventory.h"

#include "client/lib/remote.h"
#include "client/lib/retry.h"
#include "formats/common/field_json.h"
#include "protocol/edits.h"
#include "scene/motion.h"
#include "scene/rules.h"

enum {
    MATRIX_SIDE = 4
};

/* The member of the fetch's `blobs` that an array names by its hash, or NULL. */
static const msgpack_object *array_entry(const inventory *items, const msgpack_object *array)
{
    const msgpack_object *hash = value_member(array, "hash");
    msgpack_object_array blobs = value_array(value_member(&items->fetched.parsed.root, "blobs"));
    for (uint32_t i = 0; hash && i < blobs.size; i++) {
        const msgpack_object *other = value_member(&blobs.ptr[i], "hash");
        if (other && msgpack_object_equal(*other, *hash))
            return &blobs.ptr[i];
    }
    return NULL;
}

static size_t array_size(const inventory *items, const msgpack_object *array)
{
    return value_bytes(array).size + member_unsigned(array_entry(items, array), "size");
}

static status nodes_add(connection *link, inventory *items, const msgpack_object *array, error *err)
{
    blob *bytes = NULL;
    if (array_entry(items, array))
        TRY(remote_download(link, array_entry(items, array), &bytes, err));
    else if (value_bytes(array).size > 0)
        bytes = blob_copy(value_bytes(array).ptr, value_bytes(array).size);
    status result = node_tree_decode(bytes, &items->tree, err);
    blob_release(bytes);
    for (size_t i = 0; i < items->tree.nodes.count; i++)
        if (items->tree.nodes.items[i].is_empty)
            ARRAY_PUSH(items->entries, (inventory_entry){NODE_KIND, SCENE_SOURCE,
                                                         text_copy(items->tree.nodes.items[i].id), NULL});
    return result;
}

status inventory_fetch(connection *link, const char *name, inventory *items, error *err)
{
    /* The source stands for its nodes. */
    static const scene_kind order[] = {SCENE_OBJECT, SCENE_LIGHT,       SCENE_GRID,
                                       SCENE_SOURCE, SCENE_MATERIAL,    SCENE_MESH,
                                       SCENE_IMAGE,  SCENE_ENVIRONMENT, SCENE_SETTINGS};
    writer request = request_begin("fetch", name);
    TRY(retry_call(link, &request, &items->fetched, err));
    msgpack_object_array edits = value_array(value_member(&items->fetched.parsed.root, "edits"));
    for (size_t place = 0; place < COUNT_OF(order); place++) {
        for (const msgpack_object *edit = edits.ptr; edit < edits.ptr + edits.size; edit++) {
            scene_kind kind = 0;
            TRY(edit_read_op(edit, &kind, &(bool){false}, err));
            if (kind != order[place])
                continue;
            const char *kind_name = kind_describe(kind)->name;
            if (kind == SCENE_SOURCE) {
                TRY(nodes_add(link, items, value_member(edit, "nodes"), err));
            } else {
                char *id = value_text_copy(value_member(edit, "id"));
                ARRAY_PUSH(items->entries,
                           (inventory_entry){kind_name, kind, id ? id : text_copy(kind_name), edit});
            }
        }
    }
    return STATUS_OK;
}

void inventory_free(inventory *items)
{
    for (size_t i = 0; i < items->entries.count; i++)
        free(items->entries.items[i].id);
    ARRAY_FREE(items->entries);
    node_tree_free(&items->tree);
    reply_free(&items->fetched);
}

static json_t *ids_to_json(const id_list *list)
{
    json_t *ids = json_array();
    for (uint32_t i = 0; i < list->count; i++)
        json_array_append_new(ids, list->ids[i] ? json_string(list->ids[i]) : json_null());
    return ids;
}

static json_t *plain_to_json(const field *entry, const void *record)
{
    if (entry->type == FIELD_IDS)
        return ids_to_json(field_place(entry, record));
    bool is_number = entry->type == FIELD_FLOAT || entry->type == FIELD_UNSIGNED;
    if (entry->type == FIELD_MATRIX || (is_number && field_check(entry, record, &(error){0}) != STATUS_OK))
        return json_null();
    return field_to_json(entry, record);
}

/* Reads all but the arrays of `given` into `record`, which is the item or a part of it, and lists every
 * field. */
static status fields_describe(const inventory *items, field_table table, const msgpack_object *given,
                              scene_item *item, void *record, json_t *fields, error *err)
{
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++) {
        if (record == item && !field_applies(entry, item))
            continue;
        const msgpack_object *value = value_member(given, entry->name);
        json_t *described = json_null();
        if (entry->type == FIELD_BLOB && value) {
            described = json_pack("{so}", "bytes", json_from_size(array_size(items, value)));
        } else if (entry->type == FIELD_RECORD && value) {
            described = json_object();
        } else if (entry->type != FIELD_BLOB && entry->type != FIELD_RECORD) {
            if (value)
                TRY(field_read(entry, record, value, NULL, err));
            else
                field_reset(entry, record);
            described = plain_to_json(entry, record);
        }
        json_object_set_new(fields, entry->name, described);
        if (entry->type == FIELD_RECORD && value)
            TRY(fields_describe(items, entry->members, value, item, field_place(entry, item), described,
                                err));
    }
    return STATUS_OK;
}

/* In both of its forms. */
static void pose_describe(const scene_object *object, json_t *record)
{
    affine pose = object_pose(object);
    scene_object *parts = scene_item_clone(object);
    object_drop_matrix(parts);
    for (const char *const *name = (const char *[]){"translation", "rotation", "scale", NULL}; *name; name++)
        json_put(record, *name, field_to_json(field_named(SCENE_OBJECT, *name, NULL), parts));
    scene_item_release(parts);
    float matrix[MATRIX_SIDE][MATRIX_SIDE] = {[3][3] = 1};
    for (int column = 0; column < MATRIX_SIDE; column++)
        for (int row = 0; row < 3; row++)
            matrix[column][row] = (column < 3 ? pose.column[column] : pose.translation).axis[row];
    json_put(record, "matrix", json_from_floats((const float *)matrix, sizeof matrix / sizeof(float)));
}

static void aim_describe(const scene_light *light, json_t *record)
{
    scene_object turned = {.has_matrix = true, .transform = light_frame(light)};
    object_drop_matrix(&turned);
    vec3 direction = vec3_subtract(vec3_splat(0), turned.transform.column[2]);
    if (json_is_null(json_at(record, "direction")))
        json_put(record, "direction", json_from_floats(direction.axis, 3));
    if (json_is_null(json_at(record, "rotation")))
        json_put(record, "rotation", field_to_json(field_named(SCENE_OBJECT, "rotation", NULL), &turned));
}

static status grid_describe(scene_grid *grid, json_t *record, error *err)
{
    TRY(rules_finish_item(&grid->item, err));
    const uint32_t *counts = grid->resolved_counts;
    json_put(record, "counts", json_pack("[iii]", (int)counts[0], (int)counts[1], (int)counts[2]));
    json_put(record, "count",
             json_from_size(grid->count ? grid->count : grid_probe_count(grid) - grid->start));
    return STATUS_OK;
}

static void mesh_describe(json_t *record)
{
    size_t vertices = json_size_at(record, "positions/bytes", 0) / sizeof(vec3);
    size_t corners = json_size_at(record, "indices/bytes", vertices * sizeof(uint32_t)) / sizeof(uint32_t);
    json_put(record, "vertices", json_from_size(vertices));
    json_put(record, "triangles", json_from_size(corners / 3));
}

static status item_describe(const inventory *items, const msgpack_object *edit, scene_item *item,
                            json_t *record, error *err)
{
    TRY(fields_describe(items, kind_describe(item->kind)->table, edit, item, item, record, err));
    if (item->kind == SCENE_OBJECT)
        pose_describe((scene_object *)item, record);
    if (item->kind == SCENE_LIGHT)
        aim_describe((scene_light *)item, record);
    if (item->kind == SCENE_MESH)
        mesh_describe(record);
    return item->kind == SCENE_GRID ? grid_describe((scene_grid *)item, record, err) : STATUS_OK;
}

static void node_describe(const node_tree *tree, const char *id, json_t *record)
{
    uint32_t place = node_tree_find(tree, id);
    const tree_node *node = &tree->nodes.items[place];
    scene_object *handle = scene_item_create(SCENE_OBJECT, id);
    object_set_pose(handle, &node->pose);
    pose_describe(handle, record);
    scene_item_release(handle);
    json_put(record, "parent",
             node->parent == NO_NODE ? json_null() : json_string(tree->nodes.items[node->parent].id));
    for (size_t i = place; i < tree->nodes.count; i++)
        if (tree->nodes.items[i].parent == place)
            json_push(record, "children", json_string(tree->nodes.items[i].id));
}

status inventory_describe(const inventory *items, const inventory_entry *entry, json_t **record, error *err)
{
    *record = json_pack("{ss ss}", "kind", entry->kind_name, "id", entry->id);
    if (!entry->edit) {
        node_describe(&items->tree, entry->id, *record);
        return STATUS_OK;
    }
    scene_item *item = scene_item_create(entry->kind, entry->id);
    status result = item_describe(items, entry->edit, item, *record, err);
    scene_item_release(item);
    if (result != STATUS_OK)
        json_decref(*record);
    return result;
}
