/* Finds the lights that light nothing because they are shut in: a lamp inside its bulb or inside a ceiling,
 * and a sun outside a sky dome. Nearly every light is cleared by its first few rays. */

/* In metres, and as a fraction of the scene's extent: faces nearer than both to a lamp, on opposite sides of
 * it, are its casing and no room. */
#define CASING_REACH 0.5F
#define CASING_SHARE 0.1F
/* In the same two measures: a lamp between the backs of two parallel faces no further apart is in a slab. */
#define SLAB_THICKNESS 0.75F
#define SLAB_SHARE 0.5F
/* The cosine between the normals of two such faces is below this. */
#define SLAB_COSINE (-0.9F)
/* As a fraction of a ray's length: the point at which its end is tested for lying in a slab. */
#define END_SHARE 0.99F
/* In a solid, this fraction of a lamp's rays may meet the fronts of others that reach into it. */
#define STRAY_SHARE 0.05F
/* A test ends once this many rays more than that fraction have lit something. */
#define STRAY_SLACK 3
/* In scene extents: a ray starts this far from its lamp. */
#define MOUNTING_GAP 1e-5F
/* In scene extents: a ray this long crosses the whole scene from any point in it. */
#define CROSSING_EXTENTS 4

INLINE float slab_thickness(const kernel_globals *kg)
{
    return lesser(SLAB_THICKNESS, SLAB_SHARE * kg->scene->extent);
}

INLINE bool hit_is_double_sided(const kernel_globals *kg, const hit *found)
{
    return triangle_material(kg, kg->instances + found->instance, found->triangle)->flags &
           MATERIAL_DOUBLE_SIDED;
}

/* Traces against opaque geometry, for `length` metres. The hit's distance is in metres. */
SHARED hit confinement_trace(kernel_globals *kg, float3 origin, float3 direction, float length)
{
    ray r = {origin, direction, 0, length, FAR_AWAY, TRIANGLE_SLACK, NONE};
    return trace(kg, &r, false);
}

/* One of a lamp's rays, and what it meets. */
typedef struct lamp_ray {
    bool is_in_beam; /* if not, it was not traced */
    float3 origin, direction;
    hit ahead;
} lamp_ray;

/* Picks a direction in a lamp's cone, and the point of the lamp from which a ray leaves that way. `reached`
 * grows to hold the ray.  */
SHARED lamp_ray lamp_ray_trace(kernel_globals *kg, __global const light_record *light, uint index,
                               __global box *reached)
{
    sampler rng = sampler_make(0, index);
    float2 turn = sampler_next(&rng), place = sampler_next(&rng);
    float3 out = lamp_direction(light, turn);
    lamp_ray sent = {true, load3(light->frame.translation), transform_direction(&light->frame, out)};
    float2 on_light = light->kind == LIGHT_KIND_RECTANGLE ? 2 * place - 1 : disc_point(place);
    if (light->kind >= LIGHT_KIND_RECTANGLE) {
        sent.origin += transform_direction(&light->frame, (float3)(on_light * load2(light->extent), 0));
    } else {
        sent.origin += basis_apply(basis_around(sent.direction), (float3)(on_light * light->radius, 0));
        sent.is_in_beam = largest(lamp_intensity(kg, light, -sent.direction)) > 0;
    }
    /* A surface on which the lamp is mounted does not block it. */
    sent.origin += sent.direction * (MOUNTING_GAP * kg->scene->extent);
    if (sent.is_in_beam)
        sent.ahead = confinement_trace(kg, sent.origin, sent.direction,
                                       lesser(light->range, CROSSING_EXTENTS * kg->scene->extent));
    float3 end = sent.origin + sent.direction * sent.ahead.distance;
    reached->low = store3(LESSER(load3(reached->low), LESSER(sent.origin, end) - SLAB_THICKNESS));
    reached->high = store3(GREATER(load3(reached->high), GREATER(sent.origin, end) + SLAB_THICKNESS));
    return sent;
}

/* Returns whether every ray of a lamp ends between faces that lie close on either side along `normal`. */
INLINE bool slab_holds_lamp(kernel_globals *kg, __global const light_record *light, float3 normal,
                            __global box *reached)
{
    for (uint i = 0; i < CONFINEMENT_RAYS; i++) {
        lamp_ray sent = lamp_ray_trace(kg, light, i, reached);
        if (!sent.is_in_beam)
            continue;
        float3 end = sent.origin + sent.direction * (END_SHARE * sent.ahead.distance);
        if (sent.ahead.instance == NONE ||
            confinement_trace(kg, end, normal, slab_thickness(kg)).instance == NONE ||
            confinement_trace(kg, end, -normal, slab_thickness(kg)).instance == NONE)
            return false;
    }
    return true;
}

/* Returns the instance that shuts a lamp in, or NONE. That is a slab that holds it, or else the one on which
 * most of its rays are wasted, if all are: on a casing, or on the backs of single-sided faces. */
INLINE uint lamp_find_shell(kernel_globals *kg, __global const light_record *light, __global box *reached)
{
    reached->low = reached->high = light->frame.translation;
    uint total = 0, useful = 0, solid_backs = 0, shell = NONE, votes = 0;
    float casing = lesser(CASING_REACH, CASING_SHARE * kg->scene->extent);
    bool may_be_slab = true;
    for (uint i = 0; i < CONFINEMENT_RAYS; i++) {
        lamp_ray sent = lamp_ray_trace(kg, light, i, reached);
        if (!sent.is_in_beam)
            continue;
        if (sent.ahead.instance == NONE)
            return NONE;
        hit behind = {0, 0, 0, NONE, NONE};
        if (sent.ahead.distance < slab_thickness(kg))
            behind = confinement_trace(kg, sent.origin, -sent.direction, slab_thickness(kg));
        float3 face = hit_face(kg, &sent.ahead);
        bool is_back = dot3(face, sent.direction) > 0, is_between = behind.instance != NONE;
        if (may_be_slab && is_back && is_between && dot3(face, hit_face(kg, &behind)) < SLAB_COSINE) {
            if (slab_holds_lamp(kg, light, face, reached))
                return sent.ahead.instance;
            may_be_slab = false;
        }
        bool is_lost = is_back && !hit_is_double_sided(kg, &sent.ahead);
        total++;
        useful += !is_lost && !(is_between && greater(sent.ahead.distance, behind.distance) < casing);
        solid_backs += is_lost && hit_triangle(kg, &sent.ahead)->is_solid;
        if ((float)useful > STRAY_SLACK + STRAY_SHARE * (float)total)
            return NONE;
        /* This is the majority vote of Boyer and Moore. */
        shell = votes == 0 ? sent.ahead.instance : shell;
        votes = shell == sent.ahead.instance ? votes + 1 : votes - 1;
    }
    /* Anywhere but in a solid, a useful ray has gone through an opening. */
    return (float)useful <= lesser(STRAY_SHARE * (float)total, (float)solid_backs) ? shell : NONE;
}

/* Returns whether a sun's ray lights something in the dome, or lights the dome as it would a building. */
INLINE bool sun_ray_gets_in(kernel_globals *kg, __global const confinement_job *job, float3 origin,
                            float3 to_sun, bool *meets_dome)
{
    float crossing = CROSSING_EXTENTS * kg->scene->extent;
    hit first = confinement_trace(kg, origin + to_sun * crossing, -to_sun, 2 * crossing);
    if (first.instance == NONE)
        return false;
    float3 position = hit_position(kg, &first), face = hit_face(kg, &first);
    if (first.instance != job->dome) {
        float3 above = position + to_sun * kg->instances[first.instance].epsilon;
        return confinement_trace(kg, above, (float3)(0, 1, 0), crossing).instance == job->dome;
    }
    *meets_dome = true;
    float facing = dot3(face, to_sun), outward = dot3(face, position - load3(job->centre));
    return (facing > 0 && !hit_is_double_sided(kg, &first)) || facing * outward < 0;
}

/* Returns the dome if one round of a sun's rays all stay outside it, or NONE. */
INLINE uint sun_find_shell(kernel_globals *kg, __global const light_record *light,
                           __global const confinement_job *job)
{
    float3 to_sun = load3(light->frame.column[2]);
    bool meets_dome = false;
    for (uint i = 0; i < CONFINEMENT_RAYS; i++) {
        sampler rng = sampler_make(0, job->round * CONFINEMENT_RAYS + i);
        float3 across = (float3)(disc_point(sampler_next(&rng)) * job->radius, 0);
        float3 origin = load3(job->centre) + basis_apply(basis_around(to_sun), across);
        if (sun_ray_gets_in(kg, job, origin, to_sun, &meets_dome))
            return NONE;
    }
    return meets_dome ? job->dome : NONE;
}

/* Tests whether a light is shut in.
 *
 * Reads: nothing.
 * Writes: nothing. */
KERNEL(find_shell, confinement_job, 1)
{
    __global const light_record *light = kg->lights + job->light;
    job->result.shell = light->kind == LIGHT_KIND_SUN ? sun_find_shell(kg, light, job)
                                                      : lamp_find_shell(kg, light, &job->result.reached);
}
