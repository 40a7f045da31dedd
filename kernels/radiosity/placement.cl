/* Places the patches in world space, and measures their albedo and the room around them. */

/* A patch measures its clearance with this many rays along its surface. */
#define CLEARANCE_RAYS 16
/* This many more leave its eye, for what hangs clear of the surface. */
#define OVERHANG_RAYS 6
/* The shortest of those rays is scaled by this, to allow for the square corner of a building that points in
 * between two of them: sin(45 degrees - half their spacing) / sin(45 degrees). */
#define CLEARANCE_MARGIN 0.78F
/* A patch's albedo is clamped to this, so that the solver converges even in a closed white room. */
#define BRIGHTEST_PATCH_ALBEDO 0.99F
/* A sample point weighs this, less its probability of letting a ray pass. The excess over 1 keeps the mean
 * defined on a patch that is wholly transparent. */
#define OPAQUE_WEIGHT 1.001F

INLINE hit footprint_hit(footprint_point point, uint instance)
{
    hit found = {0, ((float)(point.place % FOOTPRINT_STEPS) + 0.5F) / FOOTPRINT_STEPS,
                 ((float)(point.place / FOOTPRINT_STEPS) + 0.5F) / FOOTPRINT_STEPS, instance, point.triangle};
    return found;
}

/* Sets the mean albedo and translucency over a patch's footprint, or over its sample points if those are
 * more. */
INLINE void patch_paint(const kernel_globals *kg, __global patch_record *record,
                        __global const mesh_patch_record *mesh_patch, uint instance, bool is_back)
{
    float3 sum = 0, through = 0;
    float total = 0;
    bool has_footprint = mesh_patch->footprint_point_count >= PATCH_SAMPLE_POINTS;
    for (uint i = 0; i < max(mesh_patch->footprint_point_count, (uint)PATCH_SAMPLE_POINTS); i++) {
        hit point = has_footprint
                        ? footprint_hit(kg->footprints[mesh_patch->first_footprint_point + i], instance)
                        : sample_point_hit(kg->sample_points[kg->instances[instance].first_sample_point +
                                                             mesh_patch->sample_points[i]],
                                           instance);
        evaluated_material material = material_evaluate(kg, &point);
        float weight = OPAQUE_WEIGHT - material.pass_probability;
        sum += !is_back || (material.flags & MATERIAL_DOUBLE_SIDED) ? material.albedo * weight : (float3)(0);
        through += material.translucency * weight;
        total += weight;
    }
    float3 albedo = LESSER(sum / total, (float3)(BRIGHTEST_PATCH_ALBEDO));
    record->albedo = store3(albedo);
    record->translucency = translucency_pack(LESSER(through / total, BRIGHTEST_PATCH_ALBEDO - albedo));
}

/* Returns how far `count` rays get, parallel to the surface and `height` over it, before any meets a wall. It
 * looks no further than `reach`. */
INLINE float clearance_trace(kernel_globals *kg, const surface_point *at, float height, float reach,
                             uint count)
{
    basis around = basis_around(at->face);
    for (uint i = 0; i < count; i++) {
        float3 step = basis_apply(around, (float3)(circle_point((float)i / (float)count) * reach, 0));
        reach *= trace_segment(kg, at->position + at->face * height, step, at->lod, false).distance;
    }
    return reach;
}

/* Measures the height of a patch's eye, which is at most half way to whatever lies over it, and its
 * clearance. A patch without the room for that has none, since rays along the surface would not find the
 * mouth of its crack.
 */
INLINE void patch_look_around(kernel_globals *kg, uint patch, float size)
{
    surface_point at = patch_point(kg, patch);
    float height = EYE_HEIGHT * size;
    float headroom = trace_segment(kg, at.position, at.face * (2 * height), at.lod, false).distance,
          reach = headroom == 1 ? PATCH_SPREAD * size : 0;
    bool traces = headroom == 1;
#ifdef ON_CPU
    traces = traces && !point_is_in_the_open(kg, &at, reach + magnitudes(at.face) * height);
#endif
    if (traces) {
        reach = clearance_trace(kg, &at, 0, reach, CLEARANCE_RAYS);
        reach = clearance_trace(kg, &at, height, reach, OVERHANG_RAYS);
    }
    kg->write.patches[patch].clearance = CLEARANCE_MARGIN * reach;
    kg->write.link_summaries[patch].eye_height = headroom * height;
}

/* Records which of a patch's neighbours no wall parts from it. Its light is smoothed with those only. */
INLINE void patch_connect_neighbours(kernel_globals *kg, uint patch, const surface_point *at)
{
    __global const instance_record *instance = patch_instance(kg, patch);
    __global const word *neighbours = patch_mesh_patch(kg, patch)->neighbours;
    uint first = side_first_patch(instance, patch),
         flags = kg->link_summaries[patch].flags % PATCH_FIRST_NEIGHBOUR;
    for (uint i = 0; i < PATCH_NEIGHBOURS && neighbours[i] != NONE; i++)
        if (dot3(load3(kg->patches[first + neighbours[i]].normal), at->normal) > 0 &&
            patch_is_connected(kg, first + neighbours[i], at, patch_eye(kg, patch), instance->epsilon))
            flags |= PATCH_FIRST_NEIGHBOUR << i;
    kg->write.link_summaries[patch].flags = flags;
}

/* Updates the position, the albedo and the clearance of each patch of a group, as far as they are dirty.
 *
 * Reads: nothing.
 * Writes: patches, link_summaries. */
KERNEL(place_patches, patch_placement_job, LANES)
{
    uint patch = job->group * LANES + lane, index = patch_owner(kg, patch);
    __global const instance_record *instance = kg->instances + index;
    __global const mesh_patch_record *mesh_patch = patch_mesh_patch(kg, patch);
    __global patch_record *record = kg->write.patches + patch;
    bool is_back = kg->patch_owners[patch] >= PATCH_ON_BACK;
    if ((!is_back && patch - instance->first_patch >= instance->mesh_patch_count) ||
        mesh_patch->sample_points[0] == NONE) {
        record->clearance = -1;
        return;
    }

    if (job->dirty & GROUP_MOVED) {
        hit point = sample_point_hit(
            kg->sample_points[instance->first_sample_point + mesh_patch->sample_points[0]], index);
        surface_point at = texel_frame_at(kg, point, NONE).at;
        float side = is_back ? -1.0F : 1.0F;
        record->position = store3(at.position + at.face * ((side - 1) * instance->epsilon));
        record->normal = store3(at.normal * side);
        record->face = store3(at.face * side);
        kg->write.link_summaries[patch].coarsest_hit_bits = as_uint(instance->patch_size);
    }
    if (job->dirty & (GROUP_MOVED | GROUP_REPAINTED))
        patch_paint(kg, record, mesh_patch, index, is_back);

    if ((job->dirty & GROUP_MOVED) ||
        edit_is_near(kg, load3(record->position), PATCH_SPREAD * instance->patch_size))
        patch_look_around(kg, patch, instance->patch_size);
}
