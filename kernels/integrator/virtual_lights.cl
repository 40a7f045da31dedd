/* Virtual point lights (VPLs). A source close to a surface makes a small, bright spot on it, which a path
 * would seldom hit and would then show as a firefly. That light is therefore traced from the other end: a
 * light path leaves the source, its first hit becomes a VPL, and a shadow ray connects that to the receiver.
 * point_is_covered_by_vpls() and emitter_is_covered_by_vpls() make the paths leave out the same light. */

/* The lamps and the emitters have separate light trees, so each kind gets a light path of its own. */
enum {
    VPL_OF_LAMPS,
    VPL_OF_EMITTERS,
    VPL_KINDS
};

/* The first ray of a light path. */
typedef struct light_ray {
    float3 origin, direction;
    float3 flux; /* divided by the pdf of the origin and the direction */
    float range;
    float exclusion; /* a receiver within this squared distance takes no light from it */
} light_ray;

INLINE light_ray lamp_emit(const kernel_globals *kg, __global const light_record *lamp, float2 origin_random,
                           float2 direction_random)
{
    light_ray out = {load3(lamp->frame.translation), (float3)(0), (float3)(0), lamp->range};
    if (!(lamp->flags & LIGHT_HAS_SHADOWS))
        return out;
    if (lamp->kind >= LIGHT_KIND_RECTANGLE) {
        float2 offset = (lamp->kind == LIGHT_KIND_DISC ? disc_point(origin_random) : 2 * origin_random - 1) *
                        load2(lamp->extent);
        out.origin += transform_direction(&lamp->frame, (float3)(offset, 0));
        out.direction = transform_direction(&lamp->frame, -cosine_direction(direction_random));
        out.flux = load3(lamp->intensity) * (PI * light_area(lamp) * lamp->indirect);
        return out;
    }
    out.direction = transform_direction(&lamp->frame, lamp_direction(lamp, direction_random));
    out.flux = lamp_intensity(kg, lamp, -out.direction) * (2 * PI * lamp_opening(lamp) * lamp->indirect);
    return out;
}

INLINE light_ray emitter_emit(const kernel_globals *kg, emitter_record emitter, uint lod,
                              float2 origin_random, float2 direction_random)
{
    float density;
    hit point = emitter_point(kg, emitter, origin_random, &density);
    evaluated_material material = material_evaluate(kg, &point);
    float3 face = hit_face(kg, &point);
    float sides = material.flags & MATERIAL_DOUBLE_SIDED ? 2 : 1;
    if (direction_random.y * sides >= 1)
        face = -face;
    light_ray out = {
        hit_position(kg, &point) + face * kg->instances[emitter.instance].epsilon,
        basis_apply(basis_around(face),
                    cosine_direction((float2)(direction_random.x, fraction(direction_random.y * sides)))),
        material.emission * (PI * sides * 0.5F * length3(emitter_doubled_area(kg, &point)) / density),
        FAR_AWAY, emitter_vpl_exclusion(kg, &point)};
    if (!instance_is_visible(kg, emitter.instance, lod))
        out.flux = 0;
    return out;
}

/* Traces one light path from a lamp or an emitter, and returns the shadowed light that its VPL gives a point.
 * `pass_random` decides which see-through surfaces the light path passes. */
SHARED light_sample vpl_sample(kernel_globals *kg, const surface_point *at, bool of_emitters,
                               float2 origin_random, float2 direction_random, float pass_random)
{
    selection selected = of_emitters
                             ? light_tree_select(kg->emitter_nodes, at, SELECT_FOR_VPL, origin_random.x)
                             : lamp_select(kg, at, SELECT_FOR_VPL, origin_random.x);
    if (selected.index == NONE)
        return light_sample_none();
    origin_random.x = selected.random;
    light_ray out =
        of_emitters ? emitter_emit(kg, kg->emitters[selected.index], at->lod, origin_random, direction_random)
                    : lamp_emit(kg, kg->lights + selected.index, origin_random, direction_random);
    if (largest(out.flux) <= 0 || dot3(out.origin - at->position, out.origin - at->position) <= out.exclusion)
        return light_sample_none();

    ray r = ray_make(out.origin, out.direction,
                     lesser(VPL_REACH * length3(out.origin - at->position), out.range), at->lod);
    surface_point source = {out.origin};
    path_hit end = trace_path_hit(kg, &r, &source, 0, pass_random);
    if (end.found.instance == NONE)
        return light_sample_none();
    surface_point vpl = hit_point(kg, &r, &end.found, end.face);
    if (largest(end.translucency) > 0 && dot3(vpl.face, at->position - vpl.position) < 0)
        vpl = path_hit_cross(kg, &r, &end);
    float3 step = vpl.position - at->position;
    light_sample sample = {unit(step), length3(step), out.flux * end.tint * end.albedo};
    sample.light *= range_fade(out.range, end.found.distance) *
                    greater(-dot3(vpl.face, sample.direction), 0.0F) /
                    (PI * dot3(step, step) * selected.probability);
    light_sample_trace_shadow(kg, &sample, at);
    return sample;
}

INLINE bool vpl_has_sources(const kernel_globals *kg, bool of_emitters)
{
    return of_emitters ? kg->sources->has_emitters : kg->sources->light_count > kg->sources->sun_count;
}
