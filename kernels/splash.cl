/* A source close to a surface makes a small, bright spot on it, which a path would seldom find and would then
 * show as a firefly. So that light is followed from the other end: out of the source, onto the surface, and
 * from there to the point. place_sees_splash() tells the paths which light to leave out. */

/* A ray out of a source. */
typedef struct spray {
    float3 origin, direction;
    float3 flux; /* over the density of both */
    float range;
} spray;

INLINE spray lamp_spray(const world *w, __global const light_record *lamp, float2 where, float2 whither)
{
    spray out = {load3(lamp->frame.translation), (float3)(0), (float3)(0), lamp->range};
    if (!(lamp->flags & LIGHT_HAS_SHADOWS))
        return out;
    if (lamp->beam >= BEAM_RECTANGLE) {
        float2 spot = (lamp->beam == BEAM_DISC ? disc_point(where) : 2 * where - 1) * load2(lamp->extent);
        out.origin += transform_direction(&lamp->frame, (float3)(spot, 0));
        out.direction = transform_direction(&lamp->frame, -cosine_direction(whither));
        out.flux = load3(lamp->intensity) * (PI * area_of(lamp) * lamp->indirect);
        return out;
    }
    float opening = 1 - greater(lamp->cone, -1.0F), cosine = 1 - opening * whither.x;
    float2 around = circle_point(whither.y) * sqrt(greater(1 - cosine * cosine, 0.0F));
    out.direction = transform_direction(&lamp->frame, (float3)(around, -cosine));
    out.flux = lamp_beam(w, lamp, -out.direction) * (2 * PI * opening * lamp->indirect);
    return out;
}

INLINE spray emitter_spray(const world *w, emitter_record emitter, uint viewer, float2 where, float2 whither)
{
    hit point = emitter_point(emitter, where);
    coating coat = coating_at(w, &point);
    float3 face = hit_face(w, &point);
    float sides = coat.flags & MATERIAL_DOUBLE_SIDED ? 2 : 1;
    if (whither.y * sides >= 1)
        face = -face;
    spray out = {
        hit_position(w, &point) + face * w->instances[emitter.instance].epsilon,
        basis_apply(basis_around(face), cosine_direction((float2)(whither.x, fraction(whither.y * sides)))),
        coat.emission * (PI * sides * 0.5F * length3(emitter_doubled_area(w, &point))), FAR_AWAY};
    if (!instance_is_seen(w, emitter.instance, viewer))
        out.flux = 0;
    return out;
}

/* One sample of the splashes of the lamps, or of the emitters, with its shadow. */
SHARED arrival splash_sample(world *w, const place *at, bool of_emitters, float2 where, float2 whither,
                             float passing)
{
    choice chosen = of_emitters ? light_tree_choose(w->emitter_nodes, at, CHOOSE_SPLASH, where.x)
                                : lamp_choose(w, at, CHOOSE_SPLASH, where.x);
    if (chosen.index == NONE)
        return arrival_none();
    where.x = chosen.random;
    spray out = of_emitters ? emitter_spray(w, w->emitters[chosen.index], at->viewer, where, whither)
                            : lamp_spray(w, w->lights + chosen.index, where, whither);
    if (largest(out.flux) <= 0)
        return arrival_none();

    ray r = ray_make(out.origin, out.direction,
                     lesser(SPLASH_REACH * length3(out.origin - at->position), out.range), at->viewer);
    place source = {out.origin};
    landing end = ray_land(w, &r, &source, 0, passing);
    if (end.found.instance == NONE)
        return arrival_none();
    place spot = hit_place(w, &r, &end.found, end.face);
    float3 step = spot.position - at->position;
    arrival sample = {unit(step), length3(step), out.flux * end.tint * end.albedo};
    sample.light *= range_fade(out.range, end.found.distance) *
                    greater(-dot3(spot.face, sample.direction), 0.0F) /
                    (PI * dot3(step, step) * chosen.chance);
    arrival_shade(w, &sample, at);
    return sample;
}

INLINE bool splash_has_sources(const world *w, bool of_emitters)
{
    return of_emitters ? w->frame->has_emitters : w->frame->light_count > w->frame->sun_count;
}
