/* Sorts the instances of each mesh into classes of scale, and keeps the unwraps that each class shares. */
#pragma once

#include "atlas/unwrap.h"
#include "base/hash_map.h"

/* One class's unwrap under some rules. */
typedef struct class_unwrap {
    struct class_unwrap *next;
    content_hash recipe;
    layout_unwrap *unwrap;
    bool *lit_pieces; /* by piece: whether it goes on a page */
    char *warning;    /* or NULL */
    bool in_use;
} class_unwrap;

typedef struct scale_class {
    struct scale_class *next; /* of the same mesh */
    scene_mesh *mesh;
    vec3 scale;
    zone_map map;
    double square_side; /* see unwrap_square_side() */
    class_unwrap *unwraps;
    bool in_use;
} scale_class;

/* A zeroed one is empty. */
typedef struct class_store {
    hash_map by_mesh; /* the first class of each */
    ARRAY(scale_class *) unmeasured;
} class_store;

/* An object's column lengths, all positive. */
vec3 class_scale_of(const scene_object *object);
/* Whether an instance of one scale may use an unwrap made for another. */
bool class_scales_agree(vec3 scale, vec3 other);

/* The class that suits the scale best, which is founded if none does. */
scale_class *class_find(class_store *store, const scene_mesh *mesh, vec3 scale);
/* Gives the classes that have been founded their `map` and `square_side`. */
void class_store_measure(class_store *store);
/* What to unwrap for an object of the class. The caller frees its `slots`. */
unwrap_order class_order(const scale_class *kind, const scene *snapshot, const scene_object *object);
/* The class's unwrap for this object, which is made if need be. An error names the object. */
status class_unwrap_find(scale_class *kind, const scene *snapshot, const scene_object *object, blob *backs,
                         const unwrap_rules *rules, class_unwrap **found, error *err);
typedef struct unwrap_request {
    scale_class *kind;
    const scene_object *object;
    blob *backs;
    class_unwrap **found;
} unwrap_request;

/* The same for many objects, side by side. The error is that of the first request that fails. */
status class_unwraps_find(const unwrap_request *requests, size_t count, const scene *snapshot,
                          const unwrap_rules *rules, error *err);
/* Makes an unwrap from an earlier bake the one that class_unwrap_find() yields, unless there is one. */
class_unwrap *class_unwrap_adopt(scale_class *kind, const scene *snapshot, const scene_object *object,
                                 const unwrap_rules *rules, const layout_unwrap *unwrap);
/* Frees all that is not marked `in_use`, and clears the marks. */
void class_store_sweep(class_store *store);
