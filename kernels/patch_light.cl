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

/* Each light draws its own lot for whether a patch tests it, so that changing one leaves the estimates of the
 * others as they were. The lights are in rows, and the suspects in rows of their own after them. */
typedef struct lottery {
    uint row, end; /* the row that is drawn, and that of none */
    uint winners;  /* a bit for each that is left in the row */
    lanes8 chances;
} lottery;

INLINE uint row_count(uint lights)
{
    return (lights + BVH_WIDTH - 1) / BVH_WIDTH;
}

INLINE lottery lottery_begin(uint first_row, uint end)
{
    lottery begun = {first_row - 1, end, 0};
    return begun;
}

/* The next light that the patch tests, as its place among the rows; NONE after the last. */
INLINE uint lottery_next(const world *w, lottery *draw, const lookout *view, float *chance)
{
    while (!draw->winners) {
        if (++draw->row >= draw->end)
            return NONE;
        __global const light_row *row = w->light_rows + draw->row;
        float8 x = ROW(row->position[0]) - view->at.position.x,
               y = ROW(row->position[1]) - view->at.position.y,
               z = ROW(row->position[2]) - view->at.position.z;
        float8 closeness = CERTAIN_RADII * ROW(row->near_radius) / sqrt(x * x + y * y + z * z + 1e-18F);
        closeness = LESSER(closeness, (float8)(1));
        draw->chances.all = closeness * closeness * closeness;
        uint8 lots = (as_uint8(ROW(row->seed)) ^ view->seed) * 0x21f0aaadU;
        lots = (lots ^ lots >> 15) * 0x735a2d97U;
        /* Their upper bits make a float from 1 to 2. */
        draw->winners = MASK_OF_8(as_float8(lots >> 9 | 0x3f800000U) - 1 < draw->chances.all);
    }
    uint lane = LOWEST_BIT(draw->winners);
    draw->winners &= draw->winners - 1;
    *chance = draw->chances.lane[lane];
    return draw->row * BVH_WIDTH + lane;
}

INLINE uint lamp_sample_count(__global const light_record *light)
{
    return light->beam == BEAM_SUN || (light->flags & LIGHT_IS_SOFT) ? SPREAD_SAMPLES : 1;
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
    float chance;
    lottery draw = lottery_begin(0, row_count(w->frame->light_count));
    for (uint index; (index = lottery_next(w, &draw, view, &chance)) != NONE;) {
        __global const light_record *light = w->lights + index;
        uint count = lamp_sample_count(light);
        float weight = 1 / (chance * (float)count);
        float3 sum = 0;
        for (uint i = 0; i < count; i++) {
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
    uint rows = row_count(w->frame->light_count);
    uint tried = is_reached ? w->frame->light_count : w->frame->change_count ? w->frame->sun_count : 0;
    for (uint of_suspects = 0; of_suspects < 2; of_suspects++) {
        lottery draw = of_suspects ? lottery_begin(rows, rows + row_count(w->frame->suspect_count))
                                   : lottery_begin(0, row_count(tried));
        float chance;
        for (uint index; (index = lottery_next(w, &draw, view, &chance)) != NONE;) {
            __global const light_record *light =
                w->lights + (of_suspects ? index - rows * BVH_WIDTH + w->frame->light_count : index);
            if (!of_suspects && !light_passes_change(w, light, view->at.position, spread))
                continue;
            for (uint i = 0; i < lamp_sample_count(light); i++) {
                ray shadow;
                if (largest(lamp_irradiance(w, light, view, i, spread, &shadow)) > 0 &&
                    (of_suspects || change_is_crossed(w, shadow.origin, shadow.direction, shadow.end, 0)) &&
                    shadow_is_in_doubt(w, light, &shadow))
                    return true;
            }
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
    ulong chosen = is_whole ? ~0UL
                            : links_changed(w, view, w->link_lengths + patch * (ulong)PATCH_LINKS,
                                            LANDING_MARGIN * view->size);
    if (!links_retrace(w, patch, view, chosen, margin) && !is_whole)
        return false;
    outlook->relinked_at = w->frame->edit;
    return true;
}

/* Reports 1 if any patch has new light. */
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
    if (job->flags & (JOB_WHOLE | JOB_DROP))
        w->smoothed[patch] = NO_SAMPLES;
    lookout view = lookout_make(w, patch);
    float size = patch_instance(w, patch)->patch_size, margin = PATCH_SPREAD * size;
    float spread = lesser(w->patches[patch].clearance, 0.35F * size);
    bool is_near = is_whole || (is_reached && change_is_near(w, view.at.position, margin));
    bool is_relinked = is_touched && links_update(w, patch, &view, is_whole, is_near, margin);
    bool is_aimed = glow_is_aimed_at(w, GLOW_EMITTERS) || glow_is_aimed_at(w, GLOW_SKY);
    bool needs_glow = is_relinked || (job->flags & JOB_GLOW) || (is_touched && is_aimed);
    bool needs_lamps = is_near || (job->flags & JOB_LAMPS) || lamps_changed(w, &view, spread, is_reached);
    if ((needs_glow || is_near) && w->frame->style == 0)
        links_summarise(w, patch);
    if (needs_glow)
        light->glow = store3(w->frame->style == 0 || is_aimed ? glow_gather(w, patch, &view) : (float3)(0));
    if (needs_lamps)
        lamps_gather(w, light, &view, spread);
    if (needs_glow || needs_lamps || (job->flags & JOB_PAINT)) {
        outlook->reach.low = store3(view.low), outlook->reach.high = store3(view.high);
        outlook->far_reach.low = store3(view.far_low), outlook->far_reach.high = store3(view.far_high);
        group_wake(w, job->id, launch.sweep);
        patch_stir(w, patch, launch.solve);
        job_report(job, 1);
    }
}

/* Into `vistas`, job after job. */
KERNEL(sum_outlooks, 1)
{
    float3 lows[3] = {FAR_AWAY, FAR_AWAY, FAR_AWAY}, highs[3] = {-FAR_AWAY, -FAR_AWAY, -FAR_AWAY};
    for (uint patch = job->id * LANES; patch < (job->id + 1) * LANES; patch++) {
        if (!patch_is_in_use(w, patch))
            continue;
        __global const outlook_record *outlook = w->outlooks + patch;
        float3 position = load3(w->patches[patch].position);
        lows[0] = LESSER(lows[0], position), highs[0] = GREATER(highs[0], position);
        lows[1] = LESSER(lows[1], load3(outlook->far_reach.low)),
        highs[1] = GREATER(highs[1], load3(outlook->far_reach.high));
        lows[2] = LESSER(lows[2], load3(outlook->reach.low)),
        highs[2] = GREATER(highs[2], load3(outlook->reach.high));
    }
    float margin = PATCH_SPREAD * patch_instance(w, job->id * LANES)->patch_size;
    vista_record vista = {{store3(lows[0] - margin), store3(highs[0] + margin)},
                          {store3(lows[1]), store3(highs[1])},
                          {store3(lows[2]), store3(highs[2])}};
    w->vistas[job - w->jobs] = vista;
}
