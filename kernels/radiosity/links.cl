/* A patch's links, which take the place of form factors: cosine-distributed rays that remember the patch they
 * hit. The rays are fixed, so an edit retraces only those that it crosses, and the change in light is free of
 * noise.
 *
 * A link that hits nothing has the length FAR_AWAY. The length is negated if the link has hit something that
 * emits or is see-through, because it must then be traced again to find its light. */

/* The links are tested in rows of eight. */
#define LINK_ROWS (PATCH_LINKS / 8)
/* A patch takes this many next-event samples of the emitters, and as many of an environment image. */
#define PATCH_NEE_SAMPLES 16
/* The links are the BSDF samples that MIS weighs those against. */
#define PATCH_NEE_RATIO ((float)PATCH_NEE_SAMPLES / PATCH_LINKS)
/* A patch's validity radius is this fraction of the harmonic mean of its links' lengths. */
#define VALIDITY_FRACTION 0.5F
/* A patch is buried if more than this many of its links hit something that has no patch, such as the inside
 * of a solid. */
#define BURIED_LINKS (PATCH_LINKS * 3 / 4)
/* With more than this many such links, or links to hidden backs, it is backstage: a player there would look
 * at the backs of faces. */
#define BACKSTAGE_LINKS (PATCH_LINKS * 3 / 8)

/* In a patch's view distance, a link that hits nothing counts as OPEN_DISTANCE patch sizes, with this weight.
 */
#define OPEN_DISTANCE 12.0F
#define OPEN_LINK_WEIGHT 0.1F

/* The links lie on a Fibonacci spiral. */
INLINE float3 link_direction(const patch_receiver *receiver, uint link)
{
    float2 spiral =
        (float2)(((float)link + receiver->shift) / PATCH_LINKS, fraction((float)link * GOLDEN_TURN));
    return point_keep_outside(&receiver->at, basis_apply(receiver->axes, cosine_direction(spiral)));
}

/* The directions of eight links, and their lengths without signs. */
typedef struct link_row {
    lanes8 x, y, z;
    float8 length;
} link_row;

/* Computes the directions of link_direction() eight at a time, since they would otherwise be much of an
 * edit's cost. */
INLINE link_row link_row_at(const kernel_globals *kg, uint patch, const patch_receiver *receiver, uint row)
{
    lanes8 cosines, sines;
#pragma unroll
    for (uint i = 0; i < 8; i++) {
        float2 around = circle_point(fraction((float)i * GOLDEN_TURN));
        cosines.lane[i] = around.x, sines.lane[i] = around.y;
    }
    float first = (float)(8 * row);
    float2 turn = circle_point(fraction(first * GOLDEN_TURN));
    float8 stratum = ((float8)(0, 1, 2, 3, 4, 5, 6, 7) + (first + receiver->shift)) / PATCH_LINKS;
    float8 radius = sqrt(stratum), a = (cosines.all * turn.x - sines.all * turn.y) * radius,
           b = (sines.all * turn.x + cosines.all * turn.y) * radius,
           c = sqrt(GREATER(1 - stratum, (float8)(0)));
    float8 x = receiver->axes.x.x * a + receiver->axes.y.x * b + receiver->axes.z.x * c;
    float8 y = receiver->axes.x.y * a + receiver->axes.y.y * b + receiver->axes.z.y * c;
    float8 z = receiver->axes.x.z * a + receiver->axes.y.z * b + receiver->axes.z.z * c;
    float3 face = receiver->at.face;
    float8 inwards = 2 * LESSER(x * face.x + y * face.y + z * face.z, (float8)(0));
    float8 length = ROW(kg->link_lengths + patch * (ulong)PATCH_LINKS + 8 * row);
    link_row links = {
        {x - face.x * inwards}, {y - face.y * inwards}, {z - face.z * inwards}, GREATER(length, -length)};
    return links;
}

INLINE float3 link_row_direction(const link_row *links, uint lane)
{
    return (float3)(links->x.lane[lane], links->y.lane[lane], links->z.lane[lane]);
}

INLINE path_hit link_trace_along(kernel_globals *kg, const patch_receiver *receiver, uint link,
                                 float3 direction, ray *r)
{
    *r = ray_make(receiver->at.position, direction, FAR_AWAY, receiver->at.lod);
    return trace_path_hit(kg, r, &receiver->at, PATCH_NEE_RATIO, unit_float(hash_pair(receiver->seed, link)));
}

INLINE path_hit link_trace(kernel_globals *kg, const patch_receiver *receiver, uint link, ray *r)
{
    return link_trace_along(kg, receiver, link, link_direction(receiver, link), r);
}

/* Grows the link bounds to hold all of a patch's links. The misses are bounded last, when the hit bounds have
 * their full size. */
INLINE void links_bound(const kernel_globals *kg, uint patch, patch_receiver *receiver, float margin)
{
    float8 low[3] = {0, 0, 0}, high[3] = {0, 0, 0};
    uint rows_with_misses = 0;
    for (uint row = 0; row < LINK_ROWS; row++) {
        link_row links = link_row_at(kg, patch, receiver, row);
        rows_with_misses |= MASK_OF_8(links.length == FAR_AWAY) ? 1U << row : 0;
        float8 length = links.length < FAR_AWAY ? links.length : (float8)(0);
        float8 ends[3] = {links.x.all * length, links.y.all * length, links.z.all * length};
#pragma unroll
        for (uint axis = 0; axis < 3; axis++)
            low[axis] = LESSER(low[axis], ends[axis]), high[axis] = GREATER(high[axis], ends[axis]);
    }
    float3 origin = receiver->at.position;
    float3 behind = (float3)(largest8(-low[0]), largest8(-low[1]), largest8(-low[2])) + margin,
           ahead = (float3)(largest8(high[0]), largest8(high[1]), largest8(high[2])) + margin;
    receiver->hit_low = LESSER(receiver->hit_low, origin - behind);
    receiver->hit_high = GREATER(receiver->hit_high, origin + ahead);
    for (; rows_with_misses; rows_with_misses &= rows_with_misses - 1) {
        link_row links = link_row_at(kg, patch, receiver, LOWEST_BIT(rows_with_misses));
        for (uint bits = MASK_OF_8(links.length == FAR_AWAY); bits; bits &= bits - 1)
            receiver_bound_ray(kg, receiver, origin, link_row_direction(&links, LOWEST_BIT(bits)), FAR_AWAY);
    }
}

/* Counts the links that hit the back of a double-sided face that has no texels there. */
INLINE uint links_count_hidden_backs(const kernel_globals *kg, uint patch)
{
    uint count = 0;
    for (ulong link = patch * (ulong)PATCH_LINKS; link < (patch + 1) * (ulong)PATCH_LINKS; link++) {
        uint target = kg->links[link];
        count += kg->patch_owners[target] >= PATCH_ON_BACK;
    }
    return count;
}

/* Derives from a patch's links whether it is buried, its ambient occlusion, its view distance, and its
 * validity radius for the irradiance cache (Ward and others, "A ray tracing solution for diffuse
 * interreflection"). */
INLINE void links_summarise(const kernel_globals *kg, uint patch)
{
    float8 dead = 0, lost = 0, open = 0, reciprocals = 0, hits = 0, hit_lengths = 0;
    for (ulong link = patch * (ulong)PATCH_LINKS; link < (patch + 1) * (ulong)PATCH_LINKS; link += 8) {
        float8 length = GREATER(ROW(kg->link_lengths + link), -ROW(kg->link_lengths + link));
        uint8 targets = as_uint8(ROW(kg->links + link));
        dead += targets <= LOST_PATCH & length < FAR_AWAY ? (float8)(1) : (float8)(0);
        lost += targets == LOST_PATCH ? (float8)(1) : (float8)(0);
        open += length > kg->scene->ao_distance ? (float8)(1) : (float8)(0);
        hits += length < FAR_AWAY ? (float8)(1) : (float8)(0);
        hit_lengths += length < FAR_AWAY ? length : (float8)(0);
        reciprocals += 1 / GREATER(length, (float8)(TINY_LENGTH));
    }
    __global link_summary *summary = kg->write.link_summaries + patch;
    bool is_buried = sum8(dead) > BURIED_LINKS;
    bool is_backstage = (uint)sum8(dead) + links_count_hidden_backs(kg, patch) > BACKSTAGE_LINKS;
    summary->flags = summary->flags & ~(PATCH_BURIED | PATCH_BACKSTAGE) | (is_buried ? PATCH_BURIED : 0) |
                     (is_backstage ? PATCH_BACKSTAGE : 0);
    summary->openness = sum8(open) / PATCH_LINKS;
    float live = sum8(hits - dead);
    summary->link_weight = live > 0 ? (1 + lesser(sum8(lost) / live, 1.0F)) / PATCH_LINKS : 0.0F;

    __global patch_record *record = kg->write.patches + patch;
    float radius =
        is_buried ? 0.0F : lesser(VALIDITY_FRACTION * PATCH_LINKS / sum8(reciprocals), record->clearance);
    if (record->validity_radius != radius)
        record->validity_radius = radius;
    /* The misses count as a few links into the open, which is also what a patch gets if all its links miss.
     */
    float misses = OPEN_LINK_WEIGHT * (PATCH_LINKS - sum8(hits));
    float view_distance =
        (sum8(hit_lengths) + misses * OPEN_DISTANCE * patch_instance(kg, patch)->patch_size) /
        (sum8(hits) + misses);
    if (record->view_distance != view_distance)
        record->view_distance = view_distance;
}

/* Returns a bit for each link that misses, or hits something that emits or is see-through. */
INLINE ulong links_to_sources(__global const float *lengths)
{
    ulong bits = 0;
    for (uint link = 0; link < PATCH_LINKS; link += 8)
        bits |= (ulong)MASK_OF_8(ROW(lengths + link) < 0 | ROW(lengths + link) == FAR_AWAY) << link;
    return bits;
}

/* Returns a patch's irradiance from emitters and the environment, by MIS between its links and next-event
 * estimation. */
INLINE float3 patch_gather_emission(kernel_globals *kg, uint patch, patch_receiver *receiver)
{
    __global const float *lengths = kg->link_lengths + patch * (ulong)PATCH_LINKS;
    float3 radiance = 0, next_event = 0;
    if (!kg->sources->has_emitters && largest(load3(kg->sources->environment.color)) <= 0)
        return 0;
    for (ulong bits = links_to_sources(lengths); bits; bits &= bits - 1) {
        uint link = (uint)bits ? LOWEST_BIT((uint)bits) : 32 + LOWEST_BIT((uint)(bits >> 32));
        float3 tint = lengths[link] == FAR_AWAY ? 1.0F : 0.0F;
        if (lengths[link] < 0 && (kg->sources->has_emitters || lengths[link] == -FAR_AWAY)) {
            ray r;
            path_hit end = link_trace(kg, receiver, link, &r);
            radiance += end.emitted;
            tint = end.found.instance == NONE ? end.tint : (float3)(0);
        }
        if (largest(tint) > 0)
            radiance += tint * (kg->sources->environment.first_pixel
                                    ? environment_evaluate(kg, &receiver->at, link_direction(receiver, link),
                                                           PATCH_NEE_RATIO)
                                    : load3(kg->sources->environment.color));
    }
    for (uint kind = 0; kind < EMISSION_KINDS; kind++) {
        for (uint i = 0; i < PATCH_NEE_SAMPLES && emission_is_sampled(kg, kind); i++) {
            sampler rng = sampler_make(receiver->seed + kind, i);
            light_sample sample =
                emission_sample_unshadowed(kg, kind, &receiver->at, sampler_next(&rng), PATCH_NEE_RATIO);
            float3 irradiance = receiver_irradiance(receiver, &sample);
            if (largest(irradiance) <= 0)
                continue;
            /* It looks for the nearest blocker, which keeps the link bounds small. */
            ray shadow = ray_make(receiver->at.position, sample.direction, sample.distance, receiver->at.lod);
            next_event += irradiance * trace_transmittance(kg, &shadow, false);
            receiver_bound_ray(kg, receiver, shadow.origin, shadow.direction, shadow.end);
        }
    }
    return radiance * (PI / PATCH_LINKS) + next_event / PATCH_NEE_SAMPLES;
}
