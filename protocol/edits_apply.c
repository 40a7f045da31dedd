/* Applies a transaction to a draft: finds the items that each edit is for, and what goes along with them. */
#include "protocol/edits.h"

#include "protocol/protocol.h"
#include "protocol/selection.h"
#include "scene/details.h"
#include "scene/motion.h"
#include "scene/scene_limits.h"

#include <string.h>

static const char *const pose_keys[] = {"translation", "rotation", "scale", "matrix", "move_by", NULL};

/* One transaction as it is being applied. */
typedef struct application {
    scene_draft *draft;
    const scene *now;
    const hash_map *blobs;
    detail_keeper details;
    node_tree tree; /* read when it is first needed */
    bool has_tree, has_tree_moved;
    uint64_t searched;
    error *err;
} application;

/* The loop of a daemon applies edits, so a short transaction must not be able to keep it for long. */
static status search_count(application *run, uint64_t items)
{
    run->searched += items + run->details.work;
    run->details.work = 0;
    if (run->searched > LIMIT_SEARCHED_ITEMS)
        return error_set(run->err, STATUS_LIMIT,
                         "the transaction looks through more than the limit of %d items; split it",
                         LIMIT_SEARCHED_ITEMS);
    return STATUS_OK;
}

/* Roughly what each item that is given this value costs, as a number of items looked through. */
static uint64_t value_weight(const msgpack_object *value)
{
    const uint32_t bytes_an_item = 64;
    uint64_t weight = 1 + value_bytes(value).size / bytes_an_item;
    if (value->type == MSGPACK_OBJECT_STR)
        weight += value->via.str.size / bytes_an_item;
    for (uint32_t i = 0; i < value_array(value).size; i++)
        weight += value_weight(&value->via.array.ptr[i]);
    for (uint32_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++)
        weight += value_weight(&value->via.map.ptr[i].val);
    return weight;
}

static status tree_load(application *run)
{
    if (run->has_tree)
        return STATUS_OK;
    run->has_tree = true;
    TRY(node_tree_of_scene(run->now, &run->tree, run->err));
    return search_count(run, run->tree.nodes.count);
}

static void tree_store(application *run)
{
    if (run->has_tree_moved) {
        scene_source *source = scene_draft_edit(run->draft, SCENE_SOURCE, "");
        blob_release(source->nodes);
        source->nodes = node_tree_encode(&run->tree);
    }
    node_tree_free(&run->tree);
    run->has_tree = run->has_tree_moved = false;
}

static bool edit_names_pose(const msgpack_object *edit)
{
    for (const char *const *key = pose_keys; *key; key++)
        if (value_member(edit, *key))
            return true;
    return false;
}

static status fields_apply(application *run, scene_item *item, const msgpack_object *edit)
{
    TRY(edit_read_fields(edit, run->blobs, item, run->err));
    if (!edit_gives(edit, "move_by"))
        return STATUS_OK;
    vec3 shift;
    if (!kind_has_place(item->kind))
        return error_set(run->err, STATUS_INVALID, "move_by is only for objects, lights and grids");
    if (!value_floats(value_member(edit, "move_by"), shift.axis, 3) || !isfinite(vec3_length(shift)))
        return error_set(run->err, STATUS_INVALID, "move_by must be an array of 3 finite numbers");
    motion move = motion_by(shift);
    item_move(item, &move);
    return STATUS_OK;
}

/* An object that is described whole says nothing of a motion, so its details stay. */
static status item_set(application *run, scene_kind kind, const char *id, const msgpack_object *edit)
{
    bool replaces = value_is_true(value_member(edit, "replace")) && !edit_gives(edit, "copy_of");
    const scene_object *object = kind == SCENE_OBJECT && !replaces ? scene_find(run->now, kind, id) : NULL;
    bool moves = object && edit_names_pose(edit);
    if (moves)
        details_note_move(&run->details, object);
    if (moves || (kind == SCENE_OBJECT && edit_gives(edit, "lod_of")))
        details_pin(&run->details, id);
    scene_item *item = (replaces ? scene_draft_replace : scene_draft_edit)(run->draft, kind, id);
    if (fields_apply(run, item, edit) != STATUS_OK)
        return item_blame(kind, id, run->err);
    if (kind == SCENE_OBJECT)
        details_note_object(&run->details, id);
    return STATUS_OK;
}

static status original_refuse(application *run, scene_kind kind, const char *original)
{
    if (kind == SCENE_OBJECT)
        TRY(tree_load(run));
    uint32_t node = kind == SCENE_OBJECT ? node_tree_find(&run->tree, original) : NO_NODE;
    if (node != NO_NODE && run->tree.nodes.items[node].is_empty)
        return error_set(run->err, STATUS_INVALID,
                         "\"%s\" is a parent node, which cannot be copied; copy each item below it",
                         original);
    return error_set(run->err, STATUS_INVALID, "there is no %s \"%s\" to copy", kind_describe(kind)->name,
                     original);
}

static status item_copy(application *run, scene_kind kind, const char *id, const char *original)
{
    if (!original || strcmp(original, id) == 0)
        return error_set(run->err, STATUS_INVALID, "copy_of must be the id of another %s",
                         kind_describe(kind)->name);
    if (!scene_find(run->now, kind, original))
        return original_refuse(run, kind, original);
    if (kind != SCENE_OBJECT) {
        scene_draft_copy(run->draft, scene_find(run->now, kind, original), id);
        return STATUS_OK;
    }
    const scene_object *object = scene_find(run->now, kind, original);
    TRY(search_count(run, object->materials.count));
    details_follow(&run->details);
    scene_draft_copy(run->draft, scene_find(run->now, kind, original), id);
    return details_copy(&run->details, original, id, run->err);
}

static void item_remove_with_details(application *run, scene_kind kind, const char *id)
{
    if (kind == SCENE_OBJECT)
        details_remove(&run->details, id);
    scene_draft_remove(run->draft, kind, id);
}

/* A view of the edit without these keys. The caller frees its members. */
static msgpack_object edit_without(const msgpack_object *edit, const char *const *keys)
{
    msgpack_object rest = {MSGPACK_OBJECT_MAP, .via.map.ptr = NEW(msgpack_object_kv, edit->via.map.size)};
    for (uint32_t i = 0; i < edit->via.map.size; i++)
        if (value_choice(&edit->via.map.ptr[i].key, keys) < 0)
            rest.via.map.ptr[rest.via.map.size++] = edit->via.map.ptr[i];
    return rest;
}

static void material_swap(const selection *chosen, char **slot, const msgpack_object *next)
{
    if (selection_has_material(chosen, *slot)) {
        free(*slot);
        *slot = value_text_copy(next);
    }
}

/* Of an object that was chosen by a material, `material` replaces only that one. */
static status chosen_set(application *run, scene_kind kind, const char *id, const selection *chosen,
                         const msgpack_object *edit)
{
    const msgpack_object *material = value_member(edit, "material");
    if (!chosen->material || !material || (material->type != MSGPACK_OBJECT_STR && !value_is_nil(material)))
        return item_set(run, kind, id, edit);
    scene_object *object = scene_draft_edit(run->draft, kind, id);
    material_swap(chosen, &object->material, material);
    for (uint32_t slot = 0; slot < object->materials.count; slot++)
        material_swap(chosen, &object->materials.ids[slot], material);
    msgpack_object rest = edit_without(edit, (const char *[]){"material", NULL});
    status result = item_set(run, kind, id, &rest);
    free(rest.via.map.ptr);
    return result;
}

static status selection_apply(application *run, scene_kind kind, bool removes, const selection *chosen,
                              const msgpack_object *edit)
{
    if (chosen->node)
        TRY(tree_load(run));
    TRY(search_count(run, scene_slot_count(run->now, kind) + (chosen->node ? run->tree.nodes.count : 0)));
    text_array ids = {0};
    selection_find(chosen, run->now, &run->tree, kind, &ids);
    status result = search_count(run, ids.count * value_weight(edit));
    if (result == STATUS_OK && !removes && ids.count == 0)
        result = error_set(run->err, STATUS_INVALID, "where matches no %s; lumel list shows the ids",
                           kind_describe(kind)->name);
    for (size_t i = 0; result == STATUS_OK && i < ids.count; i++) {
        if (removes)
            item_remove_with_details(run, kind, ids.items[i]);
        else
            result = chosen_set(run, kind, ids.items[i], chosen, edit);
    }
    text_array_free(&ids);
    return result;
}

static status where_apply(application *run, scene_kind kind, bool removes, const msgpack_object *edit)
{
    if (edit_gives(edit, "id") || edit_gives(edit, "copy_of") || edit_gives(edit, "children"))
        return error_set(run->err, STATUS_INVALID,
                         "where chooses the items, so leave out id, copy_of and children");
    selection chosen = {0};
    status result = selection_read(value_member(edit, "where"), kind, &chosen, run->err);
    if (result == STATUS_OK)
        result = selection_apply(run, kind, removes, &chosen, edit);
    selection_free(&chosen);
    return result;
}

/* How the edit moves a node, which its object stands for if it has one. */
static status node_motion(application *run, const tree_node *node, const msgpack_object *edit, motion *move)
{
    const scene_object *own = scene_find(run->now, SCENE_OBJECT, node->items[SCENE_OBJECT]);
    scene_object *handle = own ? scene_item_clone(own) : scene_item_create(SCENE_OBJECT, node->id);
    if (!own)
        object_set_pose(handle, &node->pose);
    move->from = object_pose(handle);
    status result = fields_apply(run, &handle->item, edit);
    move->to = object_pose(handle);
    scene_item_release(handle);
    if (result == STATUS_OK && affine_determinant(&move->to) == 0 && !affine_equal(&move->from, &move->to))
        result = error_set(run->err, STATUS_INVALID, "a scale of 0 would lose the places of its children");
    return result == STATUS_OK ? result : error_wrap(run->err, "node \"%s\"", node->id);
}

static status node_set(application *run, tree_node *node, const motion *move, const msgpack_object *rest)
{
    bool has_moved = !affine_equal(&move->from, &move->to);
    if (node->is_empty && has_moved) {
        node->pose = motion_apply(move, &node->pose);
        run->has_tree_moved = true;
    }
    for (scene_kind kind = SCENE_OBJECT; kind <= SCENE_GRID; kind++) {
        const void *item = scene_find(run->now, kind, node->items[kind]);
        if (item && has_moved && kind == SCENE_OBJECT)
            details_note_move(&run->details, item);
        if (item && has_moved)
            item_move(scene_draft_edit(run->draft, kind, node->items[kind]), move);
        if (item && kind == SCENE_OBJECT)
            TRY(item_set(run, kind, node->items[kind], rest));
    }
    return STATUS_OK;
}

/* A pose moves the whole branch as one body. Every other field is set on each of its objects. */
static status branch_set(application *run, const index_array *branch, const msgpack_object *edit)
{
    details_follow(&run->details);
    tree_node *root = &run->tree.nodes.items[branch->items[0]];
    motion move;
    TRY(node_motion(run, root, edit, &move));
    msgpack_object rest = edit_without(edit, pose_keys);
    status result = search_count(run, branch->count * value_weight(&rest));
    for (size_t i = 0; i < branch->count && result == STATUS_OK; i++)
        result = node_set(run, &run->tree.nodes.items[branch->items[i]], &move, &rest);
    free(rest.via.map.ptr);
    if (root->is_empty && !affine_equal(&move.from, &move.to))
        root->pose = move.to;
    /* A detail that went with the branch must still follow a later move of its own object. */
    details_follow(&run->details);
    return result;
}

static status branch_remove(application *run, const index_array *branch)
{
    for (size_t i = 0; i < branch->count; i++) {
        const tree_node *node = &run->tree.nodes.items[branch->items[i]];
        for (scene_kind kind = SCENE_OBJECT; kind <= SCENE_GRID; kind++)
            if (node->items[kind])
                item_remove_with_details(run, kind, node->items[kind]);
    }
    return search_count(run, branch->count);
}

static status branch_apply(application *run, uint32_t root, bool removes, const msgpack_object *edit)
{
    index_array branch = node_tree_branch(&run->tree, root);
    status result = removes ? branch_remove(run, &branch) : branch_set(run, &branch, edit);
    ARRAY_FREE(branch);
    return result;
}

/* An edit of an object is for a whole branch if it asks for the children, or if it sets an empty node. A
 * removal must ask, since a parent whose object was removed is an empty node once it has been exported. */
static status branch_find(application *run, const char *id, bool removes, const msgpack_object *edit,
                          uint32_t *root)
{
    bool exists = scene_find(run->now, SCENE_OBJECT, id);
    bool creates = (!exists && edit_gives(edit, "mesh")) || value_is_true(value_member(edit, "replace"));
    if (creates || ((exists || removes) && !value_is_true(value_member(edit, "children"))))
        return STATUS_OK;
    TRY(tree_load(run));
    uint32_t found = node_tree_find(&run->tree, id);
    if (found != NO_NODE && run->tree.nodes.items[found].is_empty != exists)
        *root = found;
    return STATUS_OK;
}

static status named_apply(application *run, scene_kind kind, bool removes, const char *id,
                          const msgpack_object *edit)
{
    if (kind_has_ids(kind) && !removes && edit_gives(edit, "copy_of")) {
        char *original = value_text_copy(value_member(edit, "copy_of"));
        status result = item_copy(run, kind, id, original);
        free(original);
        return result == STATUS_OK ? item_set(run, kind, id, edit) : item_blame(kind, id, run->err);
    }
    uint32_t root = NO_NODE;
    if (kind == SCENE_OBJECT)
        TRY(branch_find(run, id, removes, edit, &root));
    if (root != NO_NODE)
        return branch_apply(run, root, removes, edit);
    if (kind == SCENE_SOURCE)
        tree_store(run);
    if (!removes)
        return item_set(run, kind, id, edit);
    scene_draft_remove(run->draft, kind, id);
    return STATUS_OK;
}

static status keys_suit(const msgpack_object *edit, scene_kind kind, error *err)
{
    for (const char *const *key = (const char *[]){"replace", "children", NULL}; *key; key++) {
        const msgpack_object *flag = value_member(edit, *key);
        if (!value_is_nil(flag) && flag->type != MSGPACK_OBJECT_BOOLEAN)
            return error_set(err, STATUS_INVALID, "%s must be true or false, not %s", *key,
                             value_type_name(flag));
    }
    if (kind != SCENE_OBJECT && edit_gives(edit, "children"))
        return error_set(err, STATUS_INVALID,
                         "children is only for objects; choose by {\"where\": {\"node\": ...}}");
    if (value_is_true(value_member(edit, "children")) &&
        (edit_gives(edit, "copy_of") || value_is_true(value_member(edit, "replace"))))
        return error_set(err, STATUS_INVALID,
                         "copy_of and replace are for one object, so leave out children");
    if (!kind_has_ids(kind) && (edit_gives(edit, "where") || edit_gives(edit, "copy_of")))
        return error_set(err, STATUS_INVALID, "a scene has only one, so leave out where and copy_of");
    return STATUS_OK;
}

static status edit_apply(application *run, const msgpack_object *edit)
{
    scene_kind kind = 0;
    bool removes = false;
    TRY(edit_read_op(edit, &kind, &removes, run->err));
    char *id = value_text_copy(value_member(edit, "id"));
    status result = keys_suit(edit, kind, run->err);
    if (result != STATUS_OK)
        result = item_blame(kind, id ? id : "", run->err);
    else if (edit_gives(edit, "where"))
        result = where_apply(run, kind, removes, edit);
    else if (kind_has_ids(kind) && !id)
        result = error_set(run->err, STATUS_INVALID, "%s.%s needs an \"id\" that is text, or a \"where\"",
                           kind_describe(kind)->name, removes ? "remove" : "set");
    else
        result = named_apply(run, kind, removes, id, edit);
    free(id);
    return result;
}

status edits_apply(const msgpack_object *edits, const hash_map *blobs, scene_draft *draft, error *err)
{
    application run = {draft, scene_draft_view(draft), blobs, .details.draft = draft, .err = err};
    msgpack_object_array list = edits_list(edits);
    status result = STATUS_OK;
    for (uint32_t i = 0; i < list.size && result == STATUS_OK; i++) {
        result = edit_apply(&run, &list.ptr[i]);
        if (result != STATUS_OK && list.size > 1)
            error_prepend(err, "edit %u", i + 1);
    }
    details_follow(&run.details);
    detail_keeper_free(&run.details);
    tree_store(&run);
    return result;
}

status edit_apply_in_slot(const msgpack_object *edit, uint64_t slot, const hash_map *blobs,
                          scene_draft *draft, error *err)
{
    scene_kind kind = 0;
    TRY(edit_read_op(edit, &kind, &(bool){false}, err));
    char *id = value_text_copy(value_member(edit, "id"));
    /* A transaction can take a slot for each of its values, before it is held to the limit of items. */
    bool is_placed = !kind_has_ids(kind) || (id && slot <= LIMIT_ITEMS + LIMIT_MESSAGE_VALUES &&
                                             scene_draft_place(draft, kind, (uint32_t)slot, id));
    free(id);
    return is_placed ? edits_apply(edit, blobs, draft, err)
                     : error_set(err, STATUS_INVALID, "an item has no id or slot of its own");
}

status edits_commit(const msgpack_object *edits, const hash_map *blobs, const scene *base, scene **next,
                    error *err)
{
    if (!edits)
        return error_set(err, STATUS_INVALID, "the message has no \"edits\"");
    scene *start = base ? scene_retain(base) : scene_create();
    scene_draft *draft = scene_draft_begin(start);
    scene_release(start);
    if (edits_apply(edits, blobs, draft, err) == STATUS_OK)
        return scene_draft_commit(draft, next, err);
    scene_draft_abandon(draft);
    return err->code;
}
