/* Samples directions through a point's guides. A direction goes to a uniform point on the faces of a guide's
 * box that are turned towards the point. Its pdf is then t^3 / W, where t is the distance at which it enters
 * the box, and W sums each such face's area times the point's distance from its plane. */

/* The entries of a guide_choice that are in use. */
typedef struct guide_list {
    __global const ushort *entries;
    uint count;
} guide_list;

INLINE guide_list guides_none(void)
{
    guide_list none = {0, 0};
    return none;
}

INLINE guide_list guides_of(__global const guide_choice *choice, uint count)
{
    guide_list list = {choice->entries, count};
    return list;
}

INLINE bool guides_any(const guide_list *list)
{
    return list->count > 0;
}

INLINE uint guides_index(const guide_list *list, uint entry)
{
    return list->entries[entry] % MOST_GUIDES;
}

INLINE float guides_weight(const guide_list *list, uint entry)
{
    return (float)(list->entries[entry] / MOST_GUIDES);
}

INLINE bool scene_has_guides(const kernel_globals *kg)
{
    return kg->guiding->guide_count > 0;
}

/* A branch nearly doubles the cost of a path. So only a block's first paths take any guides; the others take
 * a patch's only if one of them is vital. */
INLINE guide_list patch_guides(const kernel_globals *kg, uint patch, bool takes_any)
{
    if (patch == NO_PATCH || !scene_has_guides(kg) || !(takes_any || kg->patch_lights[patch].has_vital_guide))
        return guides_none();
    return guides_of(kg->guide_choices + patch, kg->patch_lights[patch].guide_count);
}

INLINE float3 guide_to_local(__global const guide_record *guide, float3 a)
{
    return (float3)(dot3(load3(guide->axes[0]), a), dot3(load3(guide->axes[1]), a),
                    dot3(load3(guide->axes[2]), a));
}

/* Returns the term of W for each axis. They are all zero for a point inside the box. */
INLINE float3 guide_face_weights(__global const guide_record *guide, float3 origin)
{
    float3 size = load3(guide->half_size);
    return 4 * size.yzx * size.zxy * GREATER(magnitudes(origin) - size, (float3)(0));
}

INLINE float guide_pdf(__global const guide_record *guide, float3 position, float3 direction)
{
    float3 origin = guide_to_local(guide, position - load3(guide->centre)), size = load3(guide->half_size);
    float3 inverse = safe_reciprocal(guide_to_local(guide, direction));
    float3 a = (-size - origin) * inverse, b = (size - origin) * inverse;
    float entry = largest(LESSER(a, b)), exit = -largest(-GREATER(a, b));
    return entry > 0 && entry <= exit
               ? entry * entry * entry / greater(sum3(guide_face_weights(guide, origin)), TINY)
               : 0.0F;
}

typedef struct guide_sample {
    float3 direction;
    float distance; /* to the box */
    float pdf;      /* per solid angle; 0 if the point lies inside the box */
} guide_sample;

INLINE guide_sample guide_sample_one(__global const guide_record *guide, float3 position, float2 random)
{
    float3 origin = guide_to_local(guide, position - load3(guide->centre));
    float3 weights = guide_face_weights(guide, origin), side = origin < 0 ? (float3)(-1) : (float3)(1);
    float total = sum3(weights), target = random.x * total, across = 2 * random.y - 1;
    guide_sample sample = {(float3)(0, 0, 1), 0, 0};
    if (!(total > 0))
        return sample;
    float3 point;
    if (target < weights.x)
        point = (float3)(side.x, 2 * target / weights.x - 1, across);
    else if (target < weights.x + weights.y || weights.z == 0)
        point = (float3)(2 * saturate((target - weights.x) / greater(weights.y, TINY)) - 1, side.y, across);
    else
        point = (float3)(2 * saturate((target - weights.x - weights.y) / weights.z) - 1, across, side.z);
    float3 step = point * load3(guide->half_size) - origin;
    sample.distance = length3(step);
    sample.direction = unit(load3(guide->axes[0]) * step.x + load3(guide->axes[1]) * step.y +
                            load3(guide->axes[2]) * step.z);
    sample.pdf = sample.distance * sample.distance * sample.distance / total;
    return sample;
}

INLINE float guides_total_weight(const guide_list *list)
{
    float total = 0;
    for (uint i = 0; i < list->count; i++)
        total += guides_weight(list, i);
    return total;
}

/* Returns the pdf, per solid angle, with which guides_sample() returns a direction. */
SHARED float guides_pdf(const kernel_globals *kg, const guide_list *list, float3 position, float3 direction)
{
    float sum = 0;
    for (uint i = 0; i < list->count; i++)
        sum += guides_weight(list, i) * guide_pdf(kg->guides + guides_index(list, i), position, direction);
    return sum > 0 ? sum / guides_total_weight(list) : 0.0F;
}

/* Samples a direction through one of the guides, which must not be none. */
SHARED guide_sample guides_sample(const kernel_globals *kg, const guide_list *list, float3 position,
                                  float2 random)
{
    float total = guides_total_weight(list), target = random.x * total;
    uint entry = 0;
    for (; entry + 1 < list->count && target >= guides_weight(list, entry); entry++)
        target -= guides_weight(list, entry);
    float weight = guides_weight(list, entry);
    guide_sample sample = guide_sample_one(kg->guides + guides_index(list, entry), position,
                                           (float2)(lesser(target / weight, ONE_MINUS_EPSILON), random.y));
    /* At the very edge of a box, rounding can make guides_pdf() miss the box that was sampled. */
    if (sample.pdf > 0)
        sample.pdf = greater(sample.pdf * weight / total, guides_pdf(kg, list, position, sample.direction));
    return sample;
}

/* Returns the weight of a path that leaves a point in a direction, when the point sends one BSDF sample and
 * one guided sample. By the balance heuristic, it is the same whichever of the two the path is. */
INLINE float guided_path_weight(const surface_point *at, float3 direction, float guided_pdf)
{
    float pdf = bsdf_pdf(at, direction);
    return guided_pdf > 0 ? pdf / (pdf + guided_pdf) : 1.0F;
}

/* Takes a next-event sample of the emitters or of the environment. Guided paths find the environment too, so
 * through a guide the sample counts for less. */
INLINE light_sample guided_emission_sample(const kernel_globals *kg, uint kind, const surface_point *at,
                                           const guide_list *guides, float2 random, float nee_ratio)
{
    light_sample sample;
    for (uint attempt = 0; attempt < 2; attempt++) {
        sample = emission_sample_unshadowed(kg, kind, at, random, nee_ratio);
        if (attempt > 0 || kind != EMISSION_ENVIRONMENT || !guides_any(guides))
            break;
        float weight =
            guided_path_weight(at, sample.direction, guides_pdf(kg, guides, at->position, sample.direction));
        if (weight == 1)
            break;
        nee_ratio *= weight;
    }
    return sample;
}
