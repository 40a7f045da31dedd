/* Light that a translucent patch takes from the patch on the other side of its surface. */

/* A patch keeps its translucency in one word, with this many bits for each channel. */
#define TRANSLUCENCY_BITS 10
#define TRANSLUCENCY_STEPS ((1U << TRANSLUCENCY_BITS) - 1)

INLINE uint translucency_pack(float3 color)
{
    uint3 steps = convert_uint3(color * TRANSLUCENCY_STEPS + 0.5F);
    return steps.x | steps.y << TRANSLUCENCY_BITS | steps.z << 2 * TRANSLUCENCY_BITS;
}

INLINE float3 translucency_unpack(uint packed)
{
    uint3 steps =
        (uint3)(packed) >> (uint3)(0, TRANSLUCENCY_BITS, 2 * TRANSLUCENCY_BITS) & TRANSLUCENCY_STEPS;
    return convert_float3(steps) / TRANSLUCENCY_STEPS;
}

/* Returns the patch behind a patch's centre, or NO_PATCH. */
INLINE uint patch_opposite(const kernel_globals *kg, uint patch)
{
    uint index = patch_owner(kg, patch);
    __global const instance_record *instance = kg->instances + index;
    if (side_first_patch(instance, patch) != instance->first_patch)
        return patch - instance->mesh_patch_count;
    hit centre = sample_point_hit(
        kg->sample_points[instance->first_sample_point + patch_mesh_patch(kg, patch)->sample_points[0]],
        index);
    if (hit_triangle(kg, &centre)->twin == NONE)
        return instance->flags & INSTANCE_TWO_SIDED ? patch + instance->mesh_patch_count : NO_PATCH;
    hit behind = hit_twin(kg, &centre);
    uint mesh_patch = hit_mesh_patch(kg, &behind);
    return mesh_patch == NONE ? NO_PATCH : instance->first_patch + mesh_patch;
}

/* Returns the exitance that a patch owes to light from behind. */
INLINE float3 patch_transmitted_light(const kernel_globals *kg, uint patch)
{
    uint packed = kg->patches[patch].translucency, opposite = packed ? patch_opposite(kg, patch) : NO_PATCH;
    if (opposite == NO_PATCH)
        return 0;
    __global const patch_light *behind = kg->patch_lights + opposite;
    return translucency_unpack(packed) * (load3(behind->lamp_light) + patch_indirect_light(behind));
}

/* Such a group's exitance can change while it is not active, since the light behind it has. */
INLINE bool group_is_translucent(const kernel_globals *kg, uint group)
{
    return kg->groups[group].instance_flags & INSTANCE_TRANSLUCENT;
}
