#include "atlas/classes.h"

#include "atlas/unwrap_backs.h"
#include "base/parallel.h"

#include <float.h>
#include <uv.h>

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
    };
    ARRAY_PUSH(store->unmeasured, founded);
    entry->pointer = founded;
    return founded;
}

static void class_measure(void *classes, size_t index)
{
    scale_class *kind = ((scale_class **)classes)[index];
    kind->map = zones_create(kind->mesh, kind->scale);
    kind->square_side = unwrap_square_side(kind->mesh, kind->map.whole.area);
}

void class_store_measure(class_store *store)
{
    parallel_run(store->unmeasured.count, class_measure, (void *)store->unmeasured.items);
    ARRAY_FREE(store->unmeasured);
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

static class_unwrap *class_unwrap_create(const unwrap_order *order, const unwrap_rules *rules,
                                         layout_unwrap *unwrap, char *warning)
{
    class_unwrap *created = NEW(class_unwrap, 1);
    *created = (class_unwrap){
        .recipe = recipe_of(order, unwrap->backs, rules),
        .unwrap = unwrap,
        .lit_pieces = unwrap_lit_pieces(unwrap, order),
        .warning = warning,
    };
    return created;
}

static class_unwrap *class_add(scale_class *kind, class_unwrap *added)
{
    added->next = kind->unwraps;
    return kind->unwraps = added;
}

/* An unwrap that no class has yet. */
typedef struct missing_unwrap {
    const unwrap_request *request; /* the first that wants it */
    size_t rank;                   /* among the missing ones, in the order of the requests */
    unwrap_order order;
    class_unwrap *made; /* NULL if it has failed, or was not tried */
} missing_unwrap;

typedef struct unwrapping {
    const unwrap_rules *rules;
    ARRAY(missing_unwrap) missing;
    uv_mutex_t lock;    /* over the next two */
    size_t failed_rank; /* the lowest so far, or SIZE_MAX. Nothing of a higher rank is tried. */
    error *err;
} unwrapping;

static void missing_make(void *context, size_t index)
{
    unwrapping *work = context;
    missing_unwrap *wanted = &work->missing.items[index];
    uv_mutex_lock(&work->lock);
    bool is_needless = work->failed_rank < wanted->rank;
    uv_mutex_unlock(&work->lock);
    if (is_needless)
        return;
    layout_unwrap *unwrap;
    char *warning;
    error failure;
    if (unwrap_make_with_backs(&wanted->order, wanted->request->backs, work->rules, &unwrap, &warning,
                               &failure) == STATUS_OK) {
        wanted->made = class_unwrap_create(&wanted->order, work->rules, unwrap, warning);
        return;
    }
    const scene_object *object = wanted->request->object;
    error_prepend(&failure, "mesh '%s' of object '%s'", object->mesh, object->item.id);
    uv_mutex_lock(&work->lock);
    if (wanted->rank < work->failed_rank)
        work->failed_rank = wanted->rank, *work->err = failure;
    uv_mutex_unlock(&work->lock);
}

/* The first request is the likeliest to be refused, and a refusal must come at once. After it go the largest
 * meshes, so that the cores finish together. */
static int missing_compare(const void *a, const void *b)
{
    const missing_unwrap *first = a, *second = b;
    if (first->order.mesh->triangle_count != second->order.mesh->triangle_count)
        return first->order.mesh->triangle_count > second->order.mesh->triangle_count ? -1 : 1;
    return (first->rank > second->rank) - (first->rank < second->rank);
}

/* Returns each request's recipe, and lists those that its class lacks. */
static content_hash *missing_list(unwrapping *work, const unwrap_request *requests, size_t count,
                                  const scene *snapshot)
{
    content_hash *recipes = NEW(content_hash, count);
    hash_map listed = {0};
    for (size_t i = 0; i < count; i++) {
        const scale_class *kind = requests[i].kind;
        unwrap_order order = class_order(kind, snapshot, requests[i].object);
        recipes[i] = recipe_of(&order, requests[i].backs, work->rules);
        if (!class_unwrap_with(kind, recipes[i]))
            hash_map_insert(&listed,
                            content_hash_join(recipes[i], content_hash_of(&(uintptr_t){(uintptr_t)kind},
                                                                          sizeof(uintptr_t))));
        if (listed.count > work->missing.count)
            ARRAY_PUSH(work->missing, (missing_unwrap){&requests[i], listed.count, order, NULL});
        else
            ARRAY_FREE(order.slots);
    }
    hash_map_free(&listed);
    return recipes;
}

status class_unwraps_find(const unwrap_request *requests, size_t count, const scene *snapshot,
                          const unwrap_rules *rules, error *err)
{
    unwrapping work = {.rules = rules, .failed_rank = SIZE_MAX, .err = err};
    if (uv_mutex_init(&work.lock))
        memory_exhausted();
    content_hash *recipes = missing_list(&work, requests, count, snapshot);
    if (work.missing.count > 1)
        qsort(work.missing.items + 1, work.missing.count - 1, sizeof *work.missing.items, missing_compare);
    parallel_run(work.missing.count, missing_make, &work);
    for (size_t i = 0; i < work.missing.count; i++) {
        missing_unwrap *wanted = &work.missing.items[i];
        if (wanted->made)
            class_add(wanted->request->kind, wanted->made);
        ARRAY_FREE(wanted->order.slots);
    }
    for (size_t i = 0; i < count; i++)
        *requests[i].found = class_unwrap_with(requests[i].kind, recipes[i]);
    free(recipes);
    ARRAY_FREE(work.missing);
    uv_mutex_destroy(&work.lock);
    return work.failed_rank == SIZE_MAX ? STATUS_OK : err->code;
}

status class_unwrap_find(scale_class *kind, const scene *snapshot, const scene_object *object, blob *backs,
                         const unwrap_rules *rules, class_unwrap **found, error *err)
{
    return class_unwraps_find(&(unwrap_request){kind, object, backs, found}, 1, snapshot, rules, err);
}

class_unwrap *class_unwrap_adopt(scale_class *kind, const scene *snapshot, const scene_object *object,
                                 const unwrap_rules *rules, const layout_unwrap *unwrap)
{
    unwrap_order order = class_order(kind, snapshot, object);
    class_unwrap *known = class_unwrap_with(kind, recipe_of(&order, unwrap->backs, rules));
    if (!known)
        known = class_add(kind, class_unwrap_create(&order, rules, layout_unwrap_retain(unwrap), NULL));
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
