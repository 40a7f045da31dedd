/* Places the patches in world space, and measures their albedo and the room around them. */

/* A patch measures its clearance with this many rays along its surface. */
#define CLEARANCE_RAYS 16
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

/* Returns the distance along the surface to the nearest wall, looking no further than `reach`. */
INLINE float clearance_measure(kernel_globals *kg, const surface_point *at, float reach)
{
    basis around = basis_around(at->face);
    float nearest = 1;
    for (uint i = 0; i < CLEARANCE_RAYS; i++) {
        float3 step =
            basis_apply(around, (float3)(circle_point((float)i / CLEARANCE_RAYS) * reach * nearest, 0));
        nearest *= trace_segment(kg, at->position, step, at->lod, false).distance;
    }
    return nearest * reach * CLEARANCE_MARGIN;
}

/* Records which of a patch's neighbours no wall parts from it. Its light is smoothed with those only. */
INLINE void patch_connect_neighbours(kernel_globals *kg, uint patch, const surface_point *at)
{
    __global const instance_record *instance = patch_instance(kg, patch);
    __global const word *neighbours = patch_mesh_patch(kg, patch)->neighbours;
    uint first = side_first_patch(instance, patch),
         flags = kg->link_summaries[patch].flags % PATCH_FIRST_NEIGHBOUR;
    for (uint i = 0; i < PATCH_NEIGHBOURS && neighbours[i] != NONE; i++)
        if (patch_is_connected(kg, first + neighbours[i], at, instance->epsilon))
            flags |= PATCH_FIRST_NEIGHBOUR << i;
    kg->write.link_summaries[patch].flags = flags;
}

/* Updates the position, the albedo and the clearance of each patch of a group, as far as they are dirty.
 *
 * Reads: groups.
 * Writes: patches. */
KERNEL(place_patches, patch_placement_job, LANES)
{
    uint patch = job->group * LANES + lane, index = kg->groups[job->group].instance;
    __global const instance_record *instance = kg->instances + index;
    __global const mesh_patch_record *mesh_patch = patch_mesh_patch(kg, patch);
    __global patch_record *record = kg->write.patches + patch;
    bool is_back = patch - instance->first_patch >= instance->mesh_patch_count;
    if (mesh_patch->sample_points[0] == NONE) {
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
    }
    if (job->dirty & (GROUP_MOVED | GROUP_REPAINTED))
        patch_paint(kg, record, mesh_patch, index, is_back);

    surface_point at = patch_point(kg, patch);
    float reach = PATCH_SPREAD * instance->patch_size;
    if ((job->dirty & GROUP_MOVED) || edit_is_near(kg, at.position, reach))
        record->clearance = clearance_measure(kg, &at, reach);
}
