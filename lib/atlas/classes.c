#include "atlas/classes.h"

#include "atlas/unwrap_backs.h"

#include <float.h>

/* The largest ratio, on any axis, between an instance's scale and its class's. */
#define CLASS_TOLERANCE 1.04F
/* An axis that is flattened counts as this share of the longest. */
#define FLATTEST 1e-6F

vec3 class_scale_of(const scene_object *object)
{
    vec3 scale = affine_scales(&object->transform);
    return vec3_max(scale, vec3_splat(fmaxf(FLATTEST * vec3_largest(scale), FLT_MIN)));
}

static float scales_ratio(vec3 scale, vec3 other)
{
    float ratio = 1;
    for (int axis = 0; axis < 3; axis++) {
        float apart = MAX(scale.axis[axis], other.axis[axis]) / MIN(scale.axis[axis], other.axis[axis]);
        ratio = MAX(ratio, apart);
    }
    return ratio;
}

bool class_scales_agree(vec3 scale, vec3 other)
{
    return scales_ratio(scale, other) <= CLASS_TOLERANCE;
}

unwrap_order class_order(const scale_class *kind, const scene *snapshot, const scene_object *object)
{
    return (unwrap_order){
        .mesh = kind->mesh, .scale = kind->scale, .map = &kind->map, .slots = slots_of(snapshot, object)};
}

scale_class *class_find(class_store *store, const scene_mesh *mesh, vec3 scale)
{
    hash_entry *entry = hash_map_insert(&store->by_mesh, mesh->hash);
    scale_class *best = NULL;
    for (scale_class *kind = entry->pointer; kind; kind = kind->next)
        if (!best || scales_ratio(scale, kind->scale) < scales_ratio(scale, best->scale))
            best = kind;
    if (best && class_scales_agree(scale, best->scale))
        return best;
    scale_class *founded = NEW(scale_class, 1);
    *founded = (scale_class){
        .next = entry->pointer,
        .mesh = scene_item_retain(mesh),
        .scale = scale,
        .map = zones_create(mesh, scale),
    };
    founded->square_side = unwrap_square_side(mesh, founded->map.whole.area);
    entry->pointer = founded;
    return founded;
}

static content_hash recipe_of(const unwrap_order *order, const blob *backs, const unwrap_rules *rules)
{
    content_hash plain =
        content_hash_join(content_hash_of(rules, sizeof *rules), slots_key(&order->slots, 1, true));
    return backs ? content_hash_join(plain, backs->hash) : plain;
}

static class_unwrap *class_unwrap_with(const scale_class *kind, content_hash recipe)
{
    class_unwrap *known = kind->unwraps;
    while (known && !content_hash_equal(known->recipe, recipe))
        known = known->next;
    return known;
}

static class_unwrap *class_unwrap_add(scale_class *kind, const unwrap_order *order, const unwrap_rules *rules,
                                      layout_unwrap *unwrap, char *warning)
{
    class_unwrap *added = NEW(class_unwrap, 1);
    *added = (class_unwrap){
        .next = kind->unwraps,
        .recipe = recipe_of(order, unwrap->backs, rules),
        .unwrap = unwrap,
        .lit_pieces = unwrap_lit_pieces(unwrap, order),
        .warning = warning,
    };
    kind->unwraps = added;
    return added;
}

status class_unwrap_find(scale_class *kind, const scene *snapshot, const scene_object *object, blob *backs,
                         const unwrap_rules *rules, class_unwrap **found, error *err)
{
    unwrap_order order = class_order(kind, snapshot, object);
    *found = class_unwrap_with(kind, recipe_of(&order, backs, rules));
    layout_unwrap *unwrap;
    char *warning;
    if (!*found && unwrap_make_with_backs(&order, backs, rules, &unwrap, &warning, err) == STATUS_OK)
        *found = class_unwrap_add(kind, &order, rules, unwrap, warning);
    ARRAY_FREE(order.slots);
    return *found ? STATUS_OK : error_wrap(err, "mesh '%s' of object '%s'", object->mesh, object->item.id);
}

class_unwrap *class_unwrap_adopt(scale_class *kind, const scene *snapshot, const scene_object *object,
                                 const unwrap_rules *rules, const layout_unwrap *unwrap)
{
    unwrap_order order = class_order(kind, snapshot, object);
    class_unwrap *known = class_unwrap_with(kind, recipe_of(&order, unwrap->backs, rules));
    if (!known)
        known = class_unwrap_add(kind, &order, rules, layout_unwrap_retain(unwrap), NULL);
    ARRAY_FREE(order.slots);
    return known;
}

static void class_sweep_unwraps(scale_class *kind)
{
    for (class_unwrap **link = &kind->unwraps; *link;) {
        class_unwrap *known = *link;
        if (known->in_use) {
            known->in_use = false;
            link = &known->next;
            continue;
        }
        *link = known->next;
        layout_unwrap_release(known->unwrap);
        free(known->lit_pieces);
        free(known->warning);
        free(known);
    }
}

/* Returns the first that is left. */
static scale_class *classes_sweep(scale_class *first)
{
    for (scale_class **link = &first; *link;) {
        scale_class *kind = *link;
        class_sweep_unwraps(kind);
        if (kind->in_use) {
            kind->in_use = false;
            link = &kind->next;
            continue;
        }
        *link = kind->next;
        scene_item_release(kind->mesh);
        zones_free(&kind->map);
        free(kind);
    }
    return first;
}

void class_store_sweep(class_store *store)
{
    hash_map left = {0};
    for (hash_entry *entry = NULL; (entry = hash_map_next(&store->by_mesh, entry));) {
        scale_class *first = classes_sweep(entry->pointer);
        if (first)
            hash_map_insert(&left, entry->key)->pointer = first;
    }
    hash_map_free(&store->by_mesh);
    store->by_mesh = left;
}
