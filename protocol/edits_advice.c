#include "protocol/edits_advice.h"

#include "base/names.h"
#include "protocol/edits.h"
#include "protocol/selection.h"
#include "scene/scene_limits.h"

#include <string.h>

enum {
    /* Of a transaction's unknown ids and selections, since each is compared with all of the scene. */
    MOST_SEARCHES = 32
};

typedef struct adviser {
    const scene *base;
    node_tree tree;
    bool has_tree;
    hash_map seen; /* the unknown items that the transaction has named so far */
    size_t searches;
    text_array *warnings;
} adviser;

/* The search for the id that was meant. */
typedef struct guess {
    const char *typed;
    bool skips_siblings;
    const char *nearest;
    size_t distance, matches;
} guess;

static const node_tree *adviser_tree(adviser *state)
{
    if (!state->has_tree)
        node_tree_of_scene(state->base, &state->tree, &(error){0});
    state->has_tree = true;
    return &state->tree;
}

static void guess_try(guess *best, const char *id)
{
    size_t distance = names_distance(best->typed, id);
    best->matches += name_matches(best->typed, id);
    if (distance < best->distance && !(best->skips_siblings && names_are_siblings(best->typed, id))) {
        best->nearest = id;
        best->distance = distance;
    }
}

/* NULL if nothing in the scene is like the id. An edit that is `deliberate` has what a new item needs. */
static char *hint_find(adviser *state, scene_kind kind, const char *id, bool is_deliberate)
{
    guess best = {id, is_deliberate, .distance = NAMES_UNLIKE};
    for (uint32_t slot = 0; slot < scene_slot_count(state->base, kind); slot++)
        if (scene_at(state->base, kind, slot))
            guess_try(&best, ((const scene_item *)scene_at(state->base, kind, slot))->id);
    const node_tree *tree = kind == SCENE_OBJECT && !is_deliberate ? adviser_tree(state) : NULL;
    for (size_t i = 0; tree && i < tree->nodes.count; i++)
        if (tree->nodes.items[i].is_empty)
            guess_try(&best, tree->nodes.items[i].id);
    if (best.matches > 0)
        return text_format("an id is no pattern, so did you mean \"where\": {\"id\": \"%s\"}?", id);
    if (best.nearest)
        return text_format("did you mean \"%s\"?", best.nearest);
    for (scene_kind other = SCENE_OBJECT; !is_deliberate && other <= SCENE_GRID && kind >= SCENE_OBJECT;
         other++)
        if (scene_find(state->base, other, id))
            return text_format("did you mean the %s of that id?", kind_describe(other)->name);
    bool may_hang_on_node = kind == SCENE_LIGHT || kind == SCENE_GRID;
    if (may_hang_on_node && !is_deliberate && node_tree_find(adviser_tree(state), id) != NO_NODE)
        return text_format("for those below that node, give \"where\": {\"node\": \"%s\"}", id);
    return NULL;
}

static bool id_is_known(adviser *state, scene_kind kind, const char *id)
{
    if (scene_find(state->base, kind, id))
        return true;
    content_hash key =
        content_hash_join(content_hash_of_text(kind_describe(kind)->name), content_hash_of_text(id));
    if (hash_map_find(&state->seen, key))
        return true;
    hash_map_insert(&state->seen, key);
    return false;
}

static bool id_is_empty_node(adviser *state, scene_kind kind, const char *id)
{
    uint32_t node = kind == SCENE_OBJECT ? node_tree_find(adviser_tree(state), id) : NO_NODE;
    return node != NO_NODE && state->tree.nodes.items[node].is_empty;
}

/* An edit that places an item, or gives it its data, may well be adding the next of a numbered series. */
static bool edit_is_deliberate(const msgpack_object *edit)
{
    static const char *const keys[] = {"mesh",   "position", "type",   "positions",
                                       "pixels", "replace",  "copy_of"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (edit_gives(edit, keys[i]))
            return true;
    return false;
}

static void id_advise(adviser *state, scene_kind kind, bool removes, const char *id,
                      const msgpack_object *edit)
{
    if (strlen(id) > LIMIT_ID_BYTES || id_is_known(state, kind, id) || state->searches++ >= MOST_SEARCHES)
        return;
    const char *name = kind_describe(kind)->name;
    bool is_node = id_is_empty_node(state, kind, id);
    if (is_node && (!removes || value_is_true(value_member(edit, "children"))))
        return;
    char *hint = is_node ? text_copy("to remove all that is below that node, add \"children\": true")
                         : hint_find(state, kind, id, !removes && edit_is_deliberate(edit));
    if (removes)
        ARRAY_PUSH(*state->warnings, text_format("there is no %s \"%s\" to remove%s%s", name, id,
                                                 hint ? "; " : "", hint ? hint : ""));
    else if (hint)
        ARRAY_PUSH(*state->warnings, text_format("%s \"%s\" is new; %s", name, id, hint));
    free(hint);
}

static void removal_advise(adviser *state, scene_kind kind, const msgpack_object *where)
{
    selection chosen = {0};
    text_array ids = {0};
    if (state->searches++ < MOST_SEARCHES && selection_read(where, kind, &chosen, &(error){0}) == STATUS_OK) {
        selection_find(&chosen, state->base, chosen.node ? adviser_tree(state) : NULL, kind, &ids);
        if (ids.count == 0)
            ARRAY_PUSH(*state->warnings,
                       text_format("where matches no %s to remove", kind_describe(kind)->name));
    }
    text_array_free(&ids);
    selection_free(&chosen);
}

void edits_advise(const msgpack_object *edits, const scene *base, text_array *warnings)
{
    adviser state = {base, .warnings = warnings};
    msgpack_object_array list = edits_list(edits);
    for (const msgpack_object *edit = list.ptr; edit < list.ptr + list.size && state.searches < MOST_SEARCHES;
         edit++) {
        scene_kind kind = 0;
        bool removes = false;
        if (edit_read_op(edit, &kind, &removes, &(error){0}) != STATUS_OK || !kind_has_ids(kind))
            continue;
        char *id = value_text_copy(value_member(edit, "id"));
        if (id)
            id_advise(&state, kind, removes, id, edit);
        else if (removes)
            removal_advise(&state, kind, value_member(edit, "where"));
        free(id);
    }
    hash_map_free(&state.seen);
    node_tree_free(&state.tree);
}

status advice_explain(const text_array *warnings, error *err)
{
    error cause = *err;
    if (warnings->count > 0)
        error_format(err, cause.code, "%s (%s)", cause.message, warnings->items[0]);
    return err->code;
}
