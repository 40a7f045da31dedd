/* What each patch sees: its links to other patches, and the light that comes to it straight from a source.
 * Its rays are fixed, so an edit retraces only those that it crosses, and what changes is free of noise. */

/* A link's length is FAR_AWAY if it meets nothing. It is negative if the link must be retraced to know its
 * light, having met something that emits or is see-through. */

#define AIMED_SAMPLES 16
#define SPREAD_SAMPLES 4 /* for suns, whose shadows are sharp, and for soft lights */
/* A lamp is always tested within this many near radii, and beyond by a chance that falls so fast that a
 * larger level adds few rays. */
#define CERTAIN_RADII 1.5F
#define LEAST_POOL_RADIUS 1.3F /* in patch sizes */
/* For a lamp that gives a patch all its light. */
#define MOST_PREFERENCE 0.85F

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

INLINE float8 slab_distance(float plane, float origin, float8 direction)
{
    return (plane - origin) / (GREATER(direction, -direction) < 1e-18F ? (float8)(1e-18F) : direction);
}

/* A bit for each of eight links that crosses a changed box or ends within `margin` of one. */
INLINE uint links_meet_change(const world *w, float3 origin, float8 x, float8 y, float8 z, float8 length,
                              float margin)
{
    int8 met = 0;
    for (uint i = 0; i < w->frame->change_count; i++) {
        float3 low = load3(w->changes[i].low), high = load3(w->changes[i].high);
        float8 entry = 0, exit = length;
        int8 ends_near = -1;
#define CLIP(axis)                                                                                           \
    {                                                                                                        \
        float8 a = slab_distance(low.axis, origin.axis, axis),                                               \
               b = slab_distance(high.axis, origin.axis, axis);                                              \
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

/* A patch in a solid sees nothing that reflects. Also measures the openness. */
INLINE void links_summarise(const world *w, uint patch)
{
    uint dead = 0, open = 0;
    for (ulong link = patch * (ulong)PATCH_LINKS; link < (patch + 1) * (ulong)PATCH_LINKS; link++) {
        float length = greater(w->link_lengths[link], -w->link_lengths[link]);
        dead += w->links[link] == NO_PATCH & length < FAR_AWAY;
        open += length > w->frame->ao_distance;
    }
    __global outlook_record *record = w->outlooks + patch;
    record->flags = record->flags & ~PATCH_BURIED | (dead > PATCH_LINKS * 3 / 4 ? PATCH_BURIED : 0);
    record->openness = (float)open / PATCH_LINKS;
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

/* The weight of each of a patch's samples of a light, and their number. Each light decides by itself whether
 * it is tested, so that changing one leaves the estimates of the others as they were. */
INLINE uint lamp_samples(__global const light_record *light, const lookout *view, float *weight)
{
    uint count = light->beam == BEAM_SUN || (light->flags & LIGHT_IS_SOFT) ? SPREAD_SAMPLES : 1;
    float chance = 1;
    if (light->near_radius < FAR_AWAY) {
        float3 apart = load3(light->frame.translation) - view->at.position;
        float closeness = lesser(CERTAIN_RADII * light->near_radius / greater(length3(apart), 1e-9F), 1.0F);
        chance = closeness * closeness * closeness;
        if (unit_float(hash_pair(view->seed, light->seed)) >= chance)
            return 0;
    }
    *weight = 1 / (chance * (float)count);
    return count;
}

/* A narrow beam could fall between the patches. So they see it widened to their size, with the same flux:
 * this draws a point towards the beam's axis, and yields by what factor. */
INLINE float beam_widen(__global const light_record *light, float size, float3 *point)
{
    if (light->cone <= 0)
        return 1;
    float3 axis = load3(light->frame.column[2]), from_lamp = *point - load3(light->frame.translation);
    float depth = -dot3(from_lamp, axis), radius = depth * sqrt(1 - square(light->cone)) / light->cone;
    if (depth <= size || radius >= LEAST_POOL_RADIUS * size)
        return 1;
    float narrowing = radius / (LEAST_POOL_RADIUS * size);
    *point += (from_lamp + axis * depth) * (narrowing - 1);
    return narrowing;
}

/* Unshadowed. Several samples spread over the patch, as far as it is clear. */
INLINE float3 lamp_irradiance(const world *w, __global const light_record *light, const lookout *view,
                              uint index, float spread, ray *shadow)
{
    float2 random = (float2)(((float)index + view->shift) / SPREAD_SAMPLES,
                             fraction((float)index * GOLDEN_TURN + view->shift));
    float3 eye = view->at.position;
    if (light->beam == BEAM_SUN) {
        float3 aside = axis_step(view->axes.x, view->axes.y, index) * spread;
        eye += aside - view->at.face * dot3(aside, view->at.face);
    }
    place lit = view->at;
    float narrowing = beam_widen(light, view->size, &lit.position);
    arrival sample = light_arrival(w, light, &lit, eye, random, shadow);
    return lookout_irradiance(view, &sample) * square(narrowing);
}

INLINE void lamps_gather(world *w, __global patch_light *record, lookout *view, float spread)
{
    float3 bounced = 0, far = 0;
    float most = 0, of_lamps = 0;
    record->favourite = NONE;
    for (__global const light_record *light = w->lights; light < w->lights + w->frame->light_count; light++) {
        float weight;
        float3 sum = 0;
        for (uint count = lamp_samples(light, view, &weight), i = 0; i < count; i++) {
            ray shadow;
            float3 irradiance = lamp_irradiance(w, light, view, i, spread, &shadow);
            if (largest(irradiance) <= 0)
                continue;
            /* The nearest blocker keeps the reach small. */
            sum += irradiance * weight *
                   (light->flags & LIGHT_HAS_SHADOWS ? transmittance(w, &shadow, light->beam == BEAM_SUN)
                                                     : (float3)(1));
            if (light->beam != BEAM_SUN)
                lookout_reach(view, shadow.origin, shadow.direction, shadow.end, 0);
        }
        bounced += sum * light->indirect;
        float given = light->beam == BEAM_SUN ? 0.0F : sum3(sum) * light->indirect;
        of_lamps += given;
        if (given > most)
            most = given, record->favourite = light->slot;
        if (largest(sum) > 0 && (light->flags & LIGHT_IS_DIRECT))
            far += sum * (1 - light_near_share(light, view->at.position));
    }
    record->preference = most > 0 ? MOST_PREFERENCE * square(most / of_lamps) : 0.0F;
    record->lamp_light = store3(bounced), record->far_lamp_light = store3(far);
}

/* Whether a shadow ray is in doubt that crosses the edit, or belongs to a light that was edited. */
INLINE bool lamps_changed(world *w, const lookout *view, float spread, bool is_reached)
{
    uint light_count = w->frame->light_count, tried = is_reached               ? light_count
                                                      : w->frame->change_count ? w->frame->sun_count
                                                                               : 0;
    for (uint entry = 0; entry < tried + w->frame->suspect_count; entry++) {
        uint index = entry < tried ? entry : entry - tried + light_count;
        __global const light_record *light = w->lights + index;
        float weight;
        uint count = lamp_samples(light, view, &weight);
        if (!count || (index < light_count && !light_passes_change(w, light, view->at.position, spread)))
            continue;
        for (uint i = 0; i < count; i++) {
            ray shadow;
            if (largest(lamp_irradiance(w, light, view, i, spread, &shadow)) <= 0)
                continue;
            if ((index >= light_count ||
                 change_is_crossed(w, shadow.origin, shadow.direction, shadow.end, 0)) &&
                shadow_is_in_doubt(w, light, &shadow))
                return true;
        }
    }
    return false;
}

INLINE bool suns_pass_change(const world *w, __global const patch_record *record)
{
    for (uint i = 0; i < w->frame->sun_count; i++)
        if (light_passes_change(w, w->lights + i, load3(record->position), record->clearance))
            return true;
    return false;
}

INLINE void neighbours_connect(world *w, uint patch, const place *at)
{
    __global const instance_record *instance = patch_instance(w, patch);
    __global const word *neighbours = patch_site(w, patch)->neighbours;
    uint first = side_first_patch(instance, patch), flags = w->outlooks[patch].flags % PATCH_FIRST_NEIGHBOUR;
    for (uint i = 0; i < SITE_NEIGHBOURS && neighbours[i] != NONE; i++)
        if (patch_is_connected(w, first + neighbours[i], at, instance->epsilon))
            flags |= PATCH_FIRST_NEIGHBOUR << i;
    w->outlooks[patch].flags = flags;
}

/* Has a patch's group, and those that smooth with it, smoothed again after this solve. */
INLINE void patch_stir(const world *w, uint patch, uint solve)
{
    if (w->patch_lights[patch].stirred_at == solve)
        return;
    w->patch_lights[patch].stirred_at = solve;
    __global const word *neighbours = patch_site(w, patch)->neighbours;
    uint first = side_first_patch(patch_instance(w, patch), patch);
    for (int i = -1; i < SITE_NEIGHBOURS && (i < 0 || neighbours[i] != NONE); i++) {
        __global group_record *group = w->groups + (i < 0 ? patch : first + neighbours[i]) / LANES;
        if (group->stirred_at != solve)
            group->stirred_at = solve;
    }
}

INLINE void group_wake(const world *w, uint group, uint sweep)
{
    if (w->groups[group].awake_at[sweep & 1] != sweep)
        w->groups[group].awake_at[sweep & 1] = sweep;
}

/* The static style comes first and retraces the links. Yields whether any has changed. */
INLINE bool links_update(world *w, uint patch, lookout *view, bool is_whole, bool is_near, float margin)
{
    __global outlook_record *outlook = w->outlooks + patch;
    if (w->frame->style != 0)
        return outlook->relinked_at == w->frame->edit;
    if (is_whole) {
        view->low = view->at.position - margin, view->high = view->at.position + margin;
        view->far_low = FAR_AWAY, view->far_high = -FAR_AWAY;
    }
    if (is_near)
        neighbours_connect(w, patch, &view->at);
    ulong chosen =
        is_whole ? ~0UL : links_changed(w, view, w->link_lengths + patch * (ulong)PATCH_LINKS, margin);
    if (!links_retrace(w, patch, view, chosen, margin) && !is_whole)
        return false;
    outlook->relinked_at = w->frame->edit;
    return true;
}

KERNEL(light_patches, LANES)
{
    uint patch = job->id * LANES + lane;
    __global outlook_record *outlook = w->outlooks + patch;
    bool is_whole = job->flags & JOB_WHOLE;
    if (!patch_is_in_use(w, patch))
        return;
    bool is_reached = is_whole || change_overlaps(w, load3(outlook->reach.low), load3(outlook->reach.high));
    bool is_touched =
        is_reached || change_overlaps(w, load3(outlook->far_reach.low), load3(outlook->far_reach.high));
    if (!is_touched && !job->flags && !w->frame->suspect_count && !suns_pass_change(w, w->patches + patch))
        return;

    __global patch_light *light = w->patch_lights + patch;
    if (job->flags & JOB_DROP) {
        light->gathered = store3((float3)(0)), light->stirred_at = 0;
        w->exitances[patch] = 0;
    }
    lookout view = lookout_make(w, patch);
    float size = patch_instance(w, patch)->patch_size, margin = PATCH_SPREAD * size;
    float spread = lesser(w->patches[patch].clearance, 0.35F * size);
    bool is_near = is_whole || (is_reached && change_is_near(w, view.at.position, margin));
    bool is_relinked = is_touched && links_update(w, patch, &view, is_whole, is_near, margin);
    bool is_aimed = glow_is_aimed_at(w, GLOW_EMITTERS) || glow_is_aimed_at(w, GLOW_SKY);
    bool needs_glow = is_relinked || (job->flags & JOB_GLOW) || (is_touched && is_aimed);
    bool needs_lamps = is_near || (job->flags & JOB_LAMPS) || lamps_changed(w, &view, spread, is_reached);
    if (needs_glow && w->frame->style == 0)
        links_summarise(w, patch);
    if (needs_glow)
        light->glow = store3(w->frame->style == 0 || is_aimed ? glow_gather(w, patch, &view) : (float3)(0));
    if (needs_lamps)
        lamps_gather(w, light, &view, spread);
    job_report(job, is_touched ? GROUP_REACHED : 0);
    if (needs_glow || needs_lamps || (job->flags & JOB_PAINT)) {
        outlook->reach.low = store3(view.low), outlook->reach.high = store3(view.high);
        outlook->far_reach.low = store3(view.far_low), outlook->far_reach.high = store3(view.far_high);
        group_wake(w, job->id, launch.sweep);
        patch_stir(w, patch, launch.solve);
        job_report(job, GROUP_RELIT);
    }
}
