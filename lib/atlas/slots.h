/* What an object and its materials ask of its unwrap, for each material slot of its mesh. */
#pragma once

#include "base/array.h"
#include "scene/scene.h"

/* No padding bytes, so it can be hashed. */
typedef struct slot_rule {
    float density_scale; /* the object's times the material's */
    uint16_t is_lit;     /* both are lightmapped */
    bool is_opaque, is_double_sided;
} slot_rule;

typedef ARRAY(slot_rule) slot_rules;

uint32_t slots_count(const scene_mesh *mesh);
/* The caller frees them. */
slot_rules slots_of(const scene *snapshot, const scene_object *object);
/* Differs between rules that call for different unwraps at a scene's density. Whether slots are opaque or
 * double-sided, which decides what they hide, counts only `with_hiding`. */
content_hash slots_key(const slot_rules *slots, float density, bool with_hiding);
/* Whether an unwrap that was made for a key, of either sort, suits these rules. */
bool slots_have_key(const slot_rules *slots, float density, content_hash key);
