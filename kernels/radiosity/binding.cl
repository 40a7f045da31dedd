/* Binds each texel to the patches around it, and interpolates its preview from them. */

/* A binding's weights are reduced by this fraction of the weight of the first patch that is left out, so that
 * the preview has no step where the choice of patches changes. It is just under 1, so that equal weights do
 * not all vanish. */
#define BINDING_CUTOFF 0.98F
/* This is added to each weight, so that their sum is never zero. */
#define LEAST_BINDING_WEIGHT 1e-12F

/* A texel's own patch and that patch's neighbours, ranked by weight. */
typedef struct candidates {
    /* The keys are in descending order. Each has the bits of a weight, but its lowest four bits are 15 less
     * an index in `patches`. */
    union {
        uint16 all;
        uint key[16];
    } ranks;
    uint patches[1 + PATCH_NEIGHBOURS], count;
} candidates;

INLINE void candidates_list(const kernel_globals *kg, uint texel, const surface_point *at, candidates *list)
{
    __global const instance_record *instance = block_instance(kg, texel / LANES);
    uint own = texel_sample_point(kg, texel).mesh_patch & ~SAMPLE_POINT_OUTSIDE, count = 0;
    __global const word *neighbours = kg->mesh_patches[instance->first_mesh_patch + own].neighbours;
    uint16 ranks = 0;
    for (int i = -1; i < PATCH_NEIGHBOURS && (i < 0 || neighbours[i] != NONE); i++, count++) {
        uint patch = list->patches[count] = instance->first_patch + (i < 0 ? own : neighbours[i]);
        float weight =
            patch_weight(kg->patches + patch, at->position, at->normal, PATCH_SPREAD * instance->patch_size);
        /* This is a branchless insertion: each rank takes the new key, takes the key above it, or keeps its
         * own. */
        uint16 key = (uint16)(as_uint(weight) & ~15U | (15 - count)), above = ranks.s00123456789abcde;
        above.s0 = NONE;
        above = above < key ? above : key;
        ranks = ranks > above ? ranks : above;
    }
    list->ranks.all = ranks, list->count = count;
}

INLINE uint candidate_patch(const candidates *list, uint rank)
{
    return list->patches[15 - list->ranks.key[rank] % 16];
}

/* Returns 0 for a rank past the last candidate. */
INLINE float candidate_weight(const candidates *list, uint rank)
{
    return as_float(list->ranks.key[rank] & ~15U);
}

INLINE bool binding_is_full(__global const binding_record *binding)
{
    return binding->weights && binding->patches[BINDING_SIZE - 1] != NO_PATCH;
}

/* Answers for binding_holds() in the middle of a flat face, from the texel's position alone. */
INLINE bool binding_plainly_holds(const kernel_globals *kg, __global const binding_record *binding,
                                  float3 position, float epsilon)
{
    if (!binding_is_full(binding))
        return false;
    bool holds = true;
    for (uint i = 0; i < BINDING_SIZE; i++)
        holds &= patch_is_flush(kg->patches + binding->patches[i], position, epsilon);
    return holds;
}

/* A full binding can be kept as long as the texel is still connected to all its patches. */
INLINE bool binding_holds(kernel_globals *kg, __global const binding_record *binding, const surface_point *at,
                          float3 eye, float epsilon)
{
    bool holds = binding_is_full(binding);
    for (uint i = 0; i < BINDING_SIZE && holds; i++)
        holds = patch_is_connected(kg, binding->patches[i], at, eye, epsilon);
    return holds;
}

/* Takes those of a texel's heaviest candidates that are connected to it, and tries the lighter ones only if
 * none is. An open texel that is connected to no patch stays unbound, and lists the heaviest that are not
 * buried. */
INLINE binding_record binding_make(kernel_globals *kg, uint texel, const surface_point *at, float3 eye,
                                   bool is_buried, float epsilon)
{
    candidates list;
    candidates_list(kg, texel, at, &list);
    uint count = list.count, taken = 0, next = 0;

    binding_record binding = {{NO_PATCH, NO_PATCH, NO_PATCH, NO_PATCH}, 0};
    float weights[BINDING_SIZE] = {0, 0, 0, 0}, total = 0;
    for (; next < count && taken < BINDING_SIZE && (next < BINDING_SIZE || (!taken && !is_buried)); next++) {
        if (patch_is_connected(kg, candidate_patch(&list, next), at, eye, epsilon)) {
            binding.patches[taken] = candidate_patch(&list, next);
            weights[taken++] = candidate_weight(&list, next);
        }
    }
    for (uint i = 0; i < taken; i++)
        total += weights[i] =
            weights[i] - BINDING_CUTOFF * candidate_weight(&list, next) + LEAST_BINDING_WEIGHT;
    for (uint i = 0; i < taken; i++)
        binding.weights |= (uint)(weights[i] / total * 255 + 0.5F) << 8 * i;

    for (uint i = 0; i < count && taken < BINDING_SIZE && !binding.weights && !is_buried; i++)
        if (!(kg->link_summaries[candidate_patch(&list, i)].flags & PATCH_BURIED))
            binding.patches[taken++] = candidate_patch(&list, i);
    return binding;
}

INLINE bool job_has_texel(const kernel_globals *kg, __global const binding_job *job, uint texel)
{
    return texel_is_sampled(kg, texel) &&
           (job->is_moved || edit_is_near(kg, load3(kg->texels[texel].position),
                                          TEXEL_REACH * kg->blocks[job->block].texel_size));
}

/* Binds the texels of a block that have moved or lie near the edit, and fills those that are buried. A
 * running average has no patches, so it does only the latter.
 *
 * Reads: texels, patches, link_summaries.
 * Writes: statuses, bindings. */
KERNEL(bind_texels, binding_job, LANES)
{
    uint texel = job->block * LANES + lane;
    if (!job_has_texel(kg, job, texel))
        return;
    bool is_buried = kg->statuses[texel].state == STATE_BURIED;
    kg->write.statuses[texel].source = is_buried ? texel_find_fill(kg, texel) : texel;
    kg->write.statuses[texel].rivals = 0;
    float epsilon = block_instance(kg, job->block)->epsilon;
    if (kg->scene->average_weight > 0 ||
        binding_plainly_holds(kg, kg->bindings + texel, load3(kg->texels[texel].position), epsilon))
        return;
    surface_point at = texel_point(kg, texel);
    float shorter_axis =
        lesser(length3(load3(kg->texels[texel].axes[0])), length3(load3(kg->texels[texel].axes[1])));
    float3 eye = texel_raised(kg, texel, WALL_HEIGHT * shorter_axis);
    if (!binding_holds(kg, kg->bindings + texel, &at, eye, epsilon))
        kg->write.bindings[texel] = binding_make(kg, texel, &at, eye, is_buried, epsilon);
}

/* Finds the rivals of the same texels.
 *
 * Reads: texels.
 * Writes: statuses. */
KERNEL(find_rivals, binding_job, LANES *TEAM_SIZE)
{
    uint texel = job->block * LANES + lane / TEAM_SIZE;
    bool searches =
        texel_is_sampled(kg, texel) && texel_may_have_rivals(kg, texel) && job_has_texel(kg, job, texel);
    if (!teams_any(kg, searches))
        return;
    uint rivals = texel_find_rivals(kg, texel, searches);
    if (searches && team_member() == 0)
        kg->write.statuses[texel].rivals = rivals;
}

/* Returns the preview of a texel's bounce term, and its openness. An unbound texel takes the darkest of its
 * patches, so that light cannot leak to it. */
INLINE float4 texel_preview(const kernel_globals *kg, uint texel)
{
    __global const binding_record *binding = kg->bindings + texel;
    uint packed = binding->weights;
    float4 sum = kg->smoothed[binding->patches[0]];
    if (!packed) {
        for (uint i = 1; i < BINDING_SIZE && binding->patches[i] != NO_PATCH; i++)
            sum = LESSER(sum, kg->smoothed[binding->patches[i]]);
        return sum;
    }
    float a = (float)(packed & 0xff), b = (float)(packed >> 8 & 0xff), c = (float)(packed >> 16 & 0xff),
          d = (float)(packed >> 24);
    return (sum * a + kg->smoothed[binding->patches[1]] * b + kg->smoothed[binding->patches[2]] * c +
            kg->smoothed[binding->patches[3]] * d) *
           (1 / (a + b + c + d));
}
