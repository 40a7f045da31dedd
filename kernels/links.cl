/* What each patch sees along its links: other patches, emitters and the sky.
 * Its rays are fixed, so an edit retraces only those that it crosses, and what changes is free of noise. */

/* A link's length is FAR_AWAY if it meets nothing. It is negative if the link must be retraced to know its
 * light, having met something that emits or is see-through. */

#define AIMED_SAMPLES 16
/* In patch sizes: a change this near to where a link lands can come between it and its patch. */
#define LANDING_MARGIN 1.0F
/* Of the harmonic mean distance to what a patch sees. */
#define CALM_SHARE 0.5F

typedef struct lookout {
    place at;
    basis axes;  /* turned by a chance angle about the normal */
    float shift; /* of the links' elevations, in [0, 1) */
    uint seed;
    float3 low, high; /* its reach */
    float3 far_low, far_high;
    float size;
    float nearest; /* squared: a nearer source would light its middle more than it can light the whole */
} lookout;

INLINE lookout lookout_make(const world *w, uint patch)
{
    __global const instance_record *instance = patch_instance(w, patch);
    lookout view;
    view.at = patch_place(w, patch);
    uint number = patch - instance->first_patch + instance->seed;
    view.seed = hash(number);
    view.size = instance->patch_size;
    view.nearest = square(instance->patch_size) / (2 * PI);
    /* Neighbours in the numbering are neighbours in space, and the R2 sequence makes them cover each other's
     * gaps. */
    view.shift = unit_float(number * 0xc13fa9a9U);
    float2 turn = circle_point(unit_float(number * 0x91e10da5U));
    basis around = basis_around(view.at.normal);
    view.axes.x = around.x * turn.x + around.y * turn.y;
    view.axes.y = around.y * turn.x - around.x * turn.y;
    view.axes.z = around.z;
    view.low = load3(w->outlooks[patch].reach.low), view.high = load3(w->outlooks[patch].reach.high);
    view.far_low = load3(w->outlooks[patch].far_reach.low),
    view.far_high = load3(w->outlooks[patch].far_reach.high);
    return view;
}

INLINE void lookout_reach(lookout *view, float3 origin, float3 direction, float length, float margin)
{
    if (length == FAR_AWAY) {
        float3 inverse = safe_reciprocal(direction);
        float3 exit = origin + direction * -largest(-GREATER((view->low - origin) * inverse,
                                                             (view->high - origin) * inverse));
        float3 end = origin + direction * FAR_AWAY;
        view->far_low = LESSER(view->far_low, LESSER(exit, end));
        view->far_high = GREATER(view->far_high, GREATER(exit, end));
        return;
    }
    float3 point = origin + direction * length;
    view->low = LESSER(view->low, point - margin);
    view->high = GREATER(view->high, point + margin);
}

INLINE float3 lookout_irradiance(const lookout *view, const arrival *sample)
{
    return arrival_irradiance(sample, &view->at) * lesser(square(sample->distance) / view->nearest, 1.0F);
}

INLINE float3 link_direction(const lookout *view, uint link)
{
    float2 spot = (float2)(((float)link + view->shift) / PATCH_LINKS, fraction((float)link * GOLDEN_TURN));
    return place_keep_outside(&view->at, basis_apply(view->axes, cosine_direction(spot)));
}

INLINE landing link_land(world *w, const lookout *view, uint link, ray *r)
{
    *r = ray_make(view->at.position, link_direction(view, link), FAR_AWAY, view->at.viewer);
    return ray_land(w, r, &view->at, (float)AIMED_SAMPLES / PATCH_LINKS,
                    unit_float(hash_pair(view->seed, link)));
}

INLINE float8 safe_reciprocals(float8 direction)
{
    return 1 / (GREATER(direction, -direction) < 1e-18F ? (float8)(1e-18F) : direction);
}

/* A bit for each of eight links that crosses a changed box or ends within `margin` of one. */
INLINE uint links_meet_change(const world *w, float3 origin, float8 x, float8 y, float8 z, float8 length,
                              float margin)
{
    float8 inverse_x = safe_reciprocals(x), inverse_y = safe_reciprocals(y), inverse_z = safe_reciprocals(z);
    int8 met = 0;
    for (uint i = 0; i < w->frame->change_count; i++) {
        float3 low = load3(w->changes[i].low), high = load3(w->changes[i].high);
        float8 entry = 0, exit = length;
        int8 ends_near = -1;
#define CLIP(axis)                                                                                           \
    {                                                                                                        \
        float8 a = (low.axis - origin.axis) * inverse_##axis,                                                \
               b = (high.axis - origin.axis) * inverse_##axis;                                               \
        float8 end = origin.axis + axis * length, first = LESSER(a, b), last = GREATER(a, b);                \
        entry = GREATER(entry, first), exit = LESSER(exit, last);                                            \
        ends_near &= (end >= low.axis - margin) & (end <= high.axis + margin);                               \
    }
        CLIP(x);
        CLIP(y);
        CLIP(z);
#undef CLIP
        met |= (entry <= exit) | ends_near;
    }
    return MASK_OF_8(met);
}

/* link_direction() for eight links at a time: most of an edit's cost would go here otherwise. */
INLINE ulong links_changed(const world *w, const lookout *view, __global const float *lengths, float margin)
{
    lanes8 cosines, sines;
#pragma unroll
    for (uint i = 0; i < 8; i++) {
        float2 around = circle_point(fraction((float)i * GOLDEN_TURN));
        cosines.lane[i] = around.x, sines.lane[i] = around.y;
    }
    const float2 advance = circle_point(fraction(8 * GOLDEN_TURN));
    float8 cosine = cosines.all, sine = sines.all;
    float3 face = view->at.face;

    ulong changed = 0;
    for (uint first = 0; first < PATCH_LINKS; first += 8) {
        float8 spread = ((float8)(0, 1, 2, 3, 4, 5, 6, 7) + ((float)first + view->shift)) / PATCH_LINKS;
        float8 radius = sqrt(spread), a = cosine * radius, b = sine * radius,
               c = sqrt(GREATER(1 - spread, (float8)(0)));
        float8 x = view->axes.x.x * a + view->axes.y.x * b + view->axes.z.x * c;
        float8 y = view->axes.x.y * a + view->axes.y.y * b + view->axes.z.y * c;
        float8 z = view->axes.x.z * a + view->axes.y.z * b + view->axes.z.z * c;
        float8 inwards = 2 * LESSER(x * face.x + y * face.y + z * face.z, (float8)(0));
        float8 length = ROW(lengths + first);
        changed |= (ulong)links_meet_change(w, view->at.position, x - face.x * inwards, y - face.y * inwards,
                                            z - face.z * inwards, GREATER(length, -length), margin)
                   << first;
        float8 turned = cosine * advance.x - sine * advance.y;
        sine = sine * advance.x + cosine * advance.y, cosine = turned;
    }
    return changed;
}

/* Yields whether any link came out differently. */
INLINE bool links_retrace(world *w, uint patch, lookout *view, ulong chosen, float margin)
{
    __global word *targets = w->links + patch * (ulong)PATCH_LINKS;
    __global float *lengths = w->link_lengths + patch * (ulong)PATCH_LINKS;
    bool differs = false;
    for (uint link = 0; link < PATCH_LINKS && chosen >> link; link++) {
        if (!(chosen >> link & 1))
            continue;
        ray r;
        landing end = link_land(w, view, link, &r);
        uint target = end.is_lit_side ? patch_met(w, &r, &end) : NO_PATCH;
        float length = end.is_plain ? end.found.distance : -end.found.distance;
        differs |= targets[link] != target || lengths[link] != length;
        targets[link] = target, lengths[link] = length;
        if (end.found.distance < FAR_AWAY)
            lookout_reach(view, r.origin, r.direction, end.found.distance, margin);
    }
    /* These come last, when the reach has its full size. */
    for (uint link = 0; link < PATCH_LINKS && chosen >> link; link++)
        if ((chosen >> link & 1) && greater(lengths[link], -lengths[link]) == FAR_AWAY)
            lookout_reach(view, view->at.position, link_direction(view, link), FAR_AWAY, 0);
    return differs;
}

/* A patch in a solid sees nothing that reflects. Also measures its openness, and its calm, from the harmonic
 * mean of the links' lengths (Ward and others, "A ray tracing solution for diffuse interreflection"). */
INLINE void links_summarise(const world *w, uint patch)
{
    float8 dead = 0, open = 0, nearness = 0;
    for (ulong link = patch * (ulong)PATCH_LINKS; link < (patch + 1) * (ulong)PATCH_LINKS; link += 8) {
        float8 length = GREATER(ROW(w->link_lengths + link), -ROW(w->link_lengths + link));
        dead += as_uint8(ROW(w->links + link)) == NO_PATCH & length < FAR_AWAY ? (float8)(1) : (float8)(0);
        open += length > w->frame->ao_distance ? (float8)(1) : (float8)(0);
        nearness += 1 / GREATER(length, (float8)(1e-18F));
    }
    __global outlook_record *outlook = w->outlooks + patch;
    bool is_buried = sum8(dead) > PATCH_LINKS * 3 / 4;
    outlook->flags = outlook->flags & ~PATCH_BURIED | (is_buried ? PATCH_BURIED : 0);
    outlook->openness = sum8(open) / PATCH_LINKS;

    __global patch_record *record = w->patches + patch;
    float calm = is_buried ? 0.0F : lesser(CALM_SHARE * PATCH_LINKS / sum8(nearness), record->clearance);
    if (record->calm != calm)
        record->calm = calm;
}

INLINE float3 glow_gather(world *w, uint patch, lookout *view)
{
    const float ratio = (float)AIMED_SAMPLES / PATCH_LINKS;
    __global const float *lengths = w->link_lengths + patch * (ulong)PATCH_LINKS;
    float3 radiance = 0, aimed = 0;
    for (uint link = 0; link < PATCH_LINKS; link++) {
        float3 tint = lengths[link] == FAR_AWAY ? 1.0F : 0.0F;
        if (lengths[link] < 0) {
            ray r;
            landing end = link_land(w, view, link, &r);
            radiance += end.emitted;
            tint = end.found.instance == NONE ? end.tint : (float3)(0);
        }
        if (largest(tint) > 0)
            radiance +=
                tint * (w->frame->sky.first_pixel ? sky_met(w, &view->at, link_direction(view, link), ratio)
                                                  : load3(w->frame->sky.color));
    }
    for (uint kind = 0; kind < GLOW_KINDS; kind++) {
        for (uint i = 0; i < AIMED_SAMPLES && glow_is_aimed_at(w, kind); i++) {
            sampler numbers = sampler_make(view->seed + kind, i);
            arrival sample = glow_aim(w, kind, &view->at, sampler_next(&numbers), ratio);
            arrival_shade(w, &sample, &view->at);
            aimed += lookout_irradiance(view, &sample);
            lookout_reach(view, view->at.position, sample.direction, sample.distance, 0);
        }
    }
    return radiance * (PI / PATCH_LINKS) + aimed / AIMED_SAMPLES;
}
