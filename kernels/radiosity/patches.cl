/* Addresses the radiosity patches, and finds the patch that a point of a surface belongs to. A patch may
 * straddle a wall, so a point takes only a patch that it is connected to. */

/* In patch sizes: the height over a surface at which walls are looked for, where there is room. */
#define EYE_HEIGHT 0.25F
/* If a wall parts a hit from its own patch, it tries this many neighbours, each of which may cost rays. */
#define MOST_NEIGHBOUR_TRIES 3
/* A point lies on a patch's surface if its slope from the patch's plane is under the first of these, plus the
 * second times the distance between their normals. On a sphere, that factor would be exactly one half. */
#define PLANE_SLOPE 0.001F
#define CURVE_SLOPE 0.6F
/* In a patch's weight, the squared distance along the normal counts this many extra times, which favours
 * patches in the point's own plane. */
#define OFF_PLANE_PENALTY 4
/* The falloff of that weight with distance stops here, so that a point with only far patches still gets
 * light. */
#define LEAST_FALLOFF 0.02F

INLINE uint patch_owner(const kernel_globals *kg, uint patch)
{
    return kg->patch_owners[patch] & ~PATCH_ON_BACK;
}

INLINE __global const instance_record *patch_instance(const kernel_globals *kg, uint patch)
{
    return kg->instances + patch_owner(kg, patch);
}

/* Returns the first patch of the instance's front or of its back, whichever `patch` is on. */
INLINE uint side_first_patch(__global const instance_record *instance, uint patch)
{
    return instance->first_patch +
           (patch - instance->first_patch >= instance->mesh_patch_count ? instance->mesh_patch_count : 0);
}

INLINE __global const mesh_patch_record *patch_mesh_patch(const kernel_globals *kg, uint patch)
{
    __global const instance_record *instance = patch_instance(kg, patch);
    return kg->mesh_patches + instance->first_mesh_patch + patch - side_first_patch(instance, patch);
}

INLINE bool patch_is_in_use(const kernel_globals *kg, uint patch)
{
    return kg->patches[patch].clearance >= 0;
}

INLINE surface_point patch_point(const kernel_globals *kg, uint patch)
{
    __global const patch_record *record = kg->patches + patch;
    surface_point at = {load3(record->position), load3(record->normal), load3(record->face),
                        instance_lod(kg, patch_owner(kg, patch))};
    return at;
}

/* Returns the irradiance of a patch from all but the suns and lamps. */
INLINE float3 patch_indirect_light(__global const patch_light *light)
{
    return GREATER(load3(light->emitted_light) + load3(light->gathered) + load3(light->guided_light),
                   (float3)(0));
}

/* Returns whether a point lies on a patch's own surface, less than `radius` from its centre. */
INLINE bool patch_is_within(__global const patch_record *record, const surface_point *at, float radius,
                            float epsilon)
{
    float3 apart = at->position - load3(record->position);
    float distance = length3(apart), height = dot3(apart, load3(record->face));
    float curve =
        distance * (PLANE_SLOPE + CURVE_SLOPE * length3(load3(record->normal) - at->normal)) + 2 * epsilon;
    return distance < radius & square(height) <= square(curve);
}

/* Returns whether a point lies in a patch's own plane and within its clearance. This is the usual case of
 * patch_is_connected(), and needs no normal and no square root. */
INLINE bool patch_is_flush(__global const patch_record *record, float3 position, float epsilon)
{
    float3 apart = position - load3(record->position);
    float radius = greater(record->clearance, 0.0F), height = dot3(apart, load3(record->face));
    return dot3(apart, apart) < radius * radius & height * height <= 4 * epsilon * epsilon;
}

INLINE float3 patch_eye(const kernel_globals *kg, uint patch)
{
    return load3(kg->patches[patch].position) +
           load3(kg->patches[patch].face) * kg->link_summaries[patch].eye_height;
}

/* Returns whether no wall parts a point from a patch's centre. `eye` lies in the open over the point, and the
 * ray runs from there to the patch's own eye. So it passes over trim, but neither under a curtain nor into a
 * crack. Within the patch's clearance, this takes no ray. */
INLINE bool patch_is_connected(kernel_globals *kg, uint patch, const surface_point *at, float3 eye,
                               float epsilon)
{
    __global const patch_record *record = kg->patches + patch;
    return patch_is_within(record, at, record->clearance, epsilon) ||
           trace_segment(kg, eye, patch_eye(kg, patch) - eye, at->lod, true).instance == NONE;
}

/* Returns a patch's interpolation weight at a point. It falls with distance, and as the normals diverge. */
INLINE float patch_weight(__global const patch_record *record, float3 position, float3 normal, float radius)
{
    float3 apart = load3(record->position) - position;
    float distance_squared = dot3(apart, apart) + OFF_PLANE_PENALTY * square(dot3(apart, normal));
    float facing = greater(dot3(load3(record->normal), normal), 0.0F);
    return square(greater(1 - distance_squared * (1 / square(radius)), LEAST_FALLOFF)) *
           square(square(square(facing)));
}

/* Returns the mesh patch of the texel that a ray has hit, or of a texel beside it. Returns NONE if there is
 * none. */
INLINE uint hit_mesh_patch(const kernel_globals *kg, const hit *found)
{
    uint sample_point = kg->instances[found->instance].first_sample_point +
                        shape_texel(hit_triangle(kg, found), hit_uv(kg, found));
    uint mesh_patch = kg->patch_map[patch_map_index(sample_point)];
    if (mesh_patch != PATCH_MAP_MIXED)
        return mesh_patch;
    return kg->sample_points[sample_point].triangle == NONE
               ? NONE
               : kg->sample_points[sample_point].mesh_patch & ~SAMPLE_POINT_OUTSIDE;
}

/* Returns the patch under a hit, on the side that the ray came from, or NO_PATCH. It does not test for
 * walls. */
INLINE uint hit_patch(const kernel_globals *kg, const path_hit *end)
{
    __global const instance_record *instance = kg->instances + end->found.instance;
    uint mesh_patch =
        !end->is_back || (instance->flags & INSTANCE_TWO_SIDED) ? hit_mesh_patch(kg, &end->found) : NONE;
    return mesh_patch == NONE
               ? NO_PATCH
               : instance->first_patch + (end->is_back ? instance->mesh_patch_count : 0) + mesh_patch;
}

/* Returns a hit's eye, which lies back along its ray, where that is known to be open. */
INLINE float3 hit_eye(const kernel_globals *kg, const ray *r, const path_hit *end, const surface_point *at)
{
    float height = EYE_HEIGHT * kg->instances[end->found.instance].patch_size;
    return at->position - r->direction * lesser(height, 0.5F * end->found.distance);
}

/* Returns the patch under a hit if it is connected to the hit, or else the nearest of its neighbours that is.
 * Returns NO_PATCH if none is found. */
SHARED uint hit_connected_patch(kernel_globals *kg, const ray *r, const path_hit *end)
{
    __global const instance_record *instance = kg->instances + end->found.instance;
    uint own = hit_patch(kg, end), first = side_first_patch(instance, own);
    surface_point at = hit_point(kg, r, &end->found, end->face);
    float3 eye = hit_eye(kg, r, end, &at);
    if (own == NO_PATCH || patch_is_connected(kg, own, &at, eye, instance->epsilon))
        return own;

    __global const word *neighbours = kg->mesh_patches[instance->first_mesh_patch + own - first].neighbours;
    uint tried = 0;
    for (uint attempt = 0; attempt < MOST_NEIGHBOUR_TRIES; attempt++) {
        uint best = NONE;
        float nearest = FAR_AWAY;
        for (uint i = 0; i < PATCH_NEIGHBOURS && neighbours[i] != NONE; i++) {
            float3 apart = load3(kg->patches[first + neighbours[i]].position) - at.position;
            if (!(tried >> i & 1) && dot3(apart, apart) < nearest)
                nearest = dot3(apart, apart), best = i;
        }
        if (best == NONE)
            break;
        if (patch_is_connected(kg, first + neighbours[best], &at, eye, instance->epsilon))
            return first + neighbours[best];
        tried |= 1U << best;
    }
    return NO_PATCH;
}
