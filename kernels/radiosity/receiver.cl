/* A patch as a receiver of light: the frame of its rays, and the link bounds, which hold every ray that its
 * light depends on. An edit outside those bounds cannot change the patch's links or its lamps' shadows. */

/* The steps of the R2 low-discrepancy sequence, in units of 2^-32. */
#define R2_FIRST_STEP 0xc13fa9a9U
#define R2_SECOND_STEP 0x91e10da5U

typedef struct patch_receiver {
    surface_point at;
    basis axes;  /* rotated about the normal, by a different angle for each patch */
    float shift; /* in [0, 1): the offset of its links' elevations within their strata */
    uint seed;
    float3 hit_low, hit_high; /* the two boxes of its link_summary, while they grow */
    float3 miss_low, miss_high;
    float miss_reach;
    float size; /* metres */
    /* In square metres. A source nearer than this would give the centre more light than it can give the patch
     * on average, so its inverse square is clamped here. */
    float least_distance_squared;
} patch_receiver;

INLINE patch_receiver receiver_make(const kernel_globals *kg, uint patch)
{
    __global const instance_record *instance = patch_instance(kg, patch);
    patch_receiver receiver;
    receiver.at = patch_point(kg, patch);
    uint number = patch - instance->first_patch + instance->seed;
    receiver.seed = hash(number);
    receiver.size = instance->patch_size;
    receiver.least_distance_squared = square(instance->patch_size) / (2 * PI);
    /* Patches with consecutive numbers lie close together, so with the R2 sequence each one's rays fill the
     * gaps between its neighbours' rays. */
    receiver.shift = unit_float(number * R2_FIRST_STEP);
    float2 turn = circle_point(unit_float(number * R2_SECOND_STEP));
    basis around = basis_around(receiver.at.normal);
    receiver.axes.x = around.x * turn.x + around.y * turn.y;
    receiver.axes.y = around.y * turn.x - around.x * turn.y;
    receiver.axes.z = around.z;
    __global const link_summary *summary = kg->link_summaries + patch;
    receiver.hit_low = load3(summary->hit_bounds.low), receiver.hit_high = load3(summary->hit_bounds.high);
    receiver.miss_low = load3(summary->miss_bounds.low),
    receiver.miss_high = load3(summary->miss_bounds.high);
    receiver.miss_reach = summary->miss_reach;
    return receiver;
}

INLINE void receiver_reset_bounds(patch_receiver *receiver, float margin)
{
    receiver->hit_low = receiver->at.position - margin, receiver->hit_high = receiver->at.position + margin;
    receiver->miss_low = FAR_AWAY, receiver->miss_high = -FAR_AWAY;
    receiver->miss_reach = 0;
}

/* Returns the point after which a ray is no longer in a box. */
INLINE float3 ray_leave_box(float3 origin, float3 direction, float3 low, float3 high)
{
    float3 inverse = safe_reciprocal(direction);
    float distance = -largest(-GREATER((low - origin) * inverse, (high - origin) * inverse));
    return origin + direction * greater(distance, 0.0F);
}

/* Grows the link bounds to hold a ray. A ray that hits nothing has the length FAR_AWAY, and goes into the
 * miss bounds from where it leaves the hit bounds. */
INLINE void receiver_bound_ray(const kernel_globals *kg, patch_receiver *receiver, float3 origin,
                               float3 direction, float length)
{
    if (length == FAR_AWAY) {
        float3 last =
            ray_leave_box(origin, direction, load3(kg->scene->arena.low), load3(kg->scene->arena.high));
        receiver->miss_reach =
            greater(receiver->miss_reach, largest(magnitudes(last - receiver->at.position)));
        float3 exit = ray_leave_box(origin, direction, receiver->hit_low, receiver->hit_high);
        float3 end = origin + direction * FAR_AWAY;
        receiver->miss_low = LESSER(receiver->miss_low, LESSER(exit, end));
        receiver->miss_high = GREATER(receiver->miss_high, GREATER(exit, end));
        return;
    }
    float3 point = origin + direction * length;
    receiver->hit_low = LESSER(receiver->hit_low, point);
    receiver->hit_high = GREATER(receiver->hit_high, point);
}

INLINE void receiver_store_bounds(const kernel_globals *kg, uint patch, const patch_receiver *receiver)
{
    __global link_summary *summary = kg->write.link_summaries + patch;
    summary->hit_bounds.low = store3(receiver->hit_low),
    summary->hit_bounds.high = store3(receiver->hit_high);
    summary->miss_bounds.low = store3(receiver->miss_low),
    summary->miss_bounds.high = store3(receiver->miss_high);
    summary->miss_reach = receiver->miss_reach;
}

INLINE float3 receiver_irradiance(const patch_receiver *receiver, const light_sample *sample)
{
    return light_sample_irradiance(sample, &receiver->at) *
           lesser(square(sample->distance) / receiver->least_distance_squared, 1.0F);
}
