/* The product's samplers, each beside its density. The daemon's device code loads this in place of the
 * product's program.
 *
 * To add a sampler, list it in jobs.h, write its two functions here, and add a row to CASES in
 * test_samplers.c. For one of directions, bsdf_draw() and bsdf_density() are the pattern. */
// clang-format off
#include "kernels/catalogue.h"
#include "tests/samplers/jobs.h"

#define trace_rays replaced_trace_rays
#include "kernels/dispatch/maths.cl"
#include "kernels/dispatch/simd.cl"
#include "kernels/dispatch/prefetch.cl"
#include "kernels/dispatch/globals.cl"
#include "kernels/dispatch/sampler.cl"
#include "kernels/scene/edit_boxes.cl"
#include "kernels/scene/intersect.cl"
#include "kernels/scene/trace.cl"
#include "kernels/scene/surface_point.cl"
#include "kernels/scene/sides.cl"
#include "kernels/scene/textures.cl"
#include "kernels/scene/materials.cl"
#include "kernels/scene/visibility.cl"
#include "kernels/scene/light_sample.cl"
#include "kernels/scene/light_tree.cl"
#include "kernels/scene/lights.cl"
#include "kernels/scene/light_selection.cl"
#include "kernels/scene/environment.cl"
#include "kernels/scene/emitters.cl"
#include "kernels/scene/emission.cl"
#include "kernels/scene/path_hit.cl"
#include "kernels/guiding/guides.cl"
#include "kernels/guiding/direction_map.cl"
#include "kernels/integrator/virtual_lights.cl"
#undef trace_rays
// clang-format on

/* This MIS ratio gives next-event estimation all the weight. */
#define ONLY_NEE 1e15F

typedef struct trial {
    kernel_globals *kg;
    surface_point at;
    float parameter;
} trial;

typedef struct draw {
    float2 place;
    float claimed;
} draw;

INLINE draw draw_none(void)
{
    draw none = {(float2)(-1), 0};
    return none;
}

/* ---- Mappings onto the unit square ---- */

#define SPHERE (4 * PI)

/* `claimed` is per solid angle. */
INLINE draw draw_direction(float3 direction, float claimed)
{
    draw made = {(float2)((1 - direction.y) / 2, atan2(-direction.z, -direction.x) / (2 * PI) + 0.5F),
                 claimed * SPHERE};
    return made;
}

INLINE float3 direction_at(float2 place)
{
    float y = 1 - 2 * place.x, across = sqrt(greater(1 - y * y, 0.0F));
    return (float3)(across * cos(2 * PI * place.y), y, across * sin(2 * PI * place.y));
}

/* Takes a point from -1 to 1 each way. */
INLINE draw draw_centred(float2 point)
{
    draw made = {(point + 1) / 2, 0};
    return made;
}

INLINE draw draw_choice(selection selected)
{
    draw made = {((float2)(selected.index % BINS, selected.index / BINS) + 0.5F) / BINS,
                 selected.probability * BINS * BINS};
    return selected.index == NONE ? draw_none() : made;
}

INLINE uint choice_at(float2 place)
{
    return (uint)(place.x * BINS) + BINS * (uint)(place.y * BINS);
}

/* Returns the pdf that next-event estimation must have, if a BSDF sample has this MIS weight against it. */
INLINE float nee_pdf_from_weight(const trial *t, float3 direction, float weight)
{
    return bsdf_pdf(&t->at, direction) * sqrt(greater(1 / weight - 1, 0.0F));
}

/* ---- The samplers ---- */

/* The parameter is the pair of dimensions. */
draw sobol_draw(const trial *t, sampler *rng)
{
    rng->pair = (uint)t->parameter;
    draw made = {sampler_next(rng), 0};
    return made;
}

float sobol_density(const trial *t, float2 place)
{
    return 1;
}

draw disc_draw(const trial *t, sampler *rng)
{
    return draw_centred(disc_point(sampler_next(rng)));
}

float disc_density(const trial *t, float2 place)
{
    return length(2 * place - 1) < 1 ? 4 / PI : 0;
}

draw bsdf_draw(const trial *t, sampler *rng)
{
    return draw_direction(bsdf_sample(&t->at, sampler_next(rng)), 0);
}

/* What would enter the face is mirrored out of it. */
float bsdf_density(const trial *t, float2 place)
{
    float3 direction = direction_at(place),
           mirrored = direction - 2 * dot(direction, t->at.face) * t->at.face;
    return dot(direction, t->at.face) > 0
               ? SPHERE * (bsdf_pdf(&t->at, direction) + bsdf_pdf(&t->at, mirrored))
               : 0;
}

/* The parameter is the share of BSDF samples that is expected. */
draw area_draw(const trial *t, sampler *rng)
{
    light_sample sample = area_light_sample(t->kg->lights, &t->at, sampler_next(rng));
    return sample.distance > 0 ? draw_direction(sample.direction, t->kg->lights->intensity.x / sample.light.x)
                               : draw_none();
}

float area_density(const trial *t, float2 place)
{
    __global const light_record *light = t->kg->lights;
    float3 direction = direction_at(place), back = load3(light->frame.column[2]);
    float3 to_centre = load3(light->frame.translation) - t->at.position;
    float cosine = dot(direction, back), distance = dot(to_centre, back) / cosine;
    float2 extent = load2(light->extent);
    float2 within = transform_transposed(&light->frame, direction * distance - to_centre).xy / extent;
    bool is_disc = light->kind == LIGHT_KIND_DISC;
    if (cosine <= 0 || (is_disc ? length(within) : fmax(fabs(within.x), fabs(within.y))) > 1)
        return 0;
    float area = (is_disc ? PI : 4) * extent.x * extent.y;
    return SPHERE * mix(distance * distance / (area * cosine), bsdf_pdf(&t->at, direction), t->parameter);
}

draw sky_draw(const trial *t, sampler *rng)
{
    light_sample sample = environment_sample(t->kg, &t->at, sampler_next(rng), ONLY_NEE);
    return sample.distance > 0
               ? draw_direction(sample.direction,
                                environment_evaluate(t->kg, &t->at, sample.direction, 0).x / sample.light.x)
               : draw_none();
}

float sky_density(const trial *t, float2 place)
{
    float3 direction = direction_at(place);
    float whole = environment_evaluate(t->kg, &t->at, direction, 0).x;
    return whole > 0 ? SPHERE * nee_pdf_from_weight(
                                    t, direction, environment_evaluate(t->kg, &t->at, direction, 1).x / whole)
                     : 0;
}

INLINE hit hit_towards(const trial *t, float3 direction)
{
    ray r = ray_make(t->at.position, direction, FAR_AWAY, NONE);
    return trace(t->kg, &r, false);
}

draw emitters_draw(const trial *t, sampler *rng)
{
    light_sample sample = emitters_sample(t->kg, &t->at, sampler_next(rng), ONLY_NEE);
    if (!(sample.distance > 0))
        return draw_none();
    hit found = hit_towards(t, sample.direction);
    bool tells = found.instance != NONE && sample.light.x > 0;
    return draw_direction(sample.direction,
                          tells ? material_evaluate(t->kg, &found).emission.x / sample.light.x : 0);
}

float emitters_density(const trial *t, float2 place)
{
    float3 direction = direction_at(place);
    hit found = hit_towards(t, direction);
    return found.instance == NONE
               ? 0
               : SPHERE * nee_pdf_from_weight(t, direction,
                                              emitter_hit_weight(t->kg, &t->at, direction, &found, 1));
}

/* The place is the barycentric one of a light ray's origin on the first emitter, which is double-sided. */
draw emitter_origin_draw(const trial *t, sampler *rng)
{
    float2 random = sampler_next(rng);
    float density;
    hit point = emitter_point(t->kg, t->kg->emitters[0], random, &density);
    float flux = emitter_emit(t->kg, t->kg->emitters[0], NONE, random, sampler_next(rng)).flux.x;
    float exitance = 2 * PI * material_evaluate(t->kg, &point).emission.x;
    draw made = {(float2)(point.u, point.v),
                 flux > 0 ? exitance * length(emitter_doubled_area(t->kg, &point)) / flux : 0};
    return made;
}

float emitter_origin_density(const trial *t, float2 place)
{
    float3 weights = (float3)(1 - place.x - place.y, place);
    return weights.x > 0 ? 2 * emitter_point_density(t->kg, t->kg->emitters[0], weights) : 0;
}

/* The parameter is the number of sides that emit. */
draw emitter_ray_draw(const trial *t, sampler *rng)
{
    float2 origin_random = sampler_next(rng);
    return draw_direction(
        emitter_emit(t->kg, t->kg->emitters[0], NONE, origin_random, sampler_next(rng)).direction, 0);
}

float emitter_ray_density(const trial *t, float2 place)
{
    hit point = {0, 0, 0, t->kg->emitters[0].instance, t->kg->emitters[0].triangle};
    float cosine = dot(direction_at(place), hit_face(t->kg, &point));
    return SPHERE / PI * (t->parameter == 2 ? fabs(cosine) / 2 : fmax(cosine, 0));
}

draw lamp_tree_draw(const trial *t, sampler *rng)
{
    return draw_choice(light_tree_select(t->kg->lamp_nodes, &t->at, SELECT_ANY, sampler_next(rng).x));
}

float lamp_tree_density(const trial *t, float2 place)
{
    uint lamp = choice_at(place), lane = 0;
    if (lamp >= t->kg->sources->light_count)
        return 0;
    while (t->kg->lamp_nodes[lane / BVH_WIDTH].children[lane % BVH_WIDTH] != (BVH_LEAF | lamp))
        lane++;
    return BINS * BINS * light_tree_probability(t->kg->lamp_nodes, &t->at, lane);
}

/* The parameter is the probability of the guided lamp, which is the first. */
draw lamp_choice_draw(const trial *t, sampler *rng)
{
    surface_point at = t->at;
    at.guided_lamp = 0, at.guide_probability = t->parameter;
    return draw_choice(lamp_select(t->kg, &at, SELECT_ANY, sampler_next(rng).x));
}

float lamp_choice_density(const trial *t, float2 place)
{
    return mix(lamp_tree_density(t, place), choice_at(place) == 0 ? BINS * BINS : 0, t->parameter);
}

INLINE light_ray first_lamp_emit(const trial *t, sampler *rng)
{
    float2 origin_random = sampler_next(rng);
    return lamp_emit(t->kg, t->kg->lights, origin_random, sampler_next(rng));
}

draw lamp_origin_draw(const trial *t, sampler *rng)
{
    __global const light_record *lamp = t->kg->lights;
    float3 offset = first_lamp_emit(t, rng).origin - load3(lamp->frame.translation);
    return draw_centred(transform_transposed(&lamp->frame, offset).xy / load2(lamp->extent));
}

float lamp_origin_density(const trial *t, float2 place)
{
    return t->kg->lights->kind == LIGHT_KIND_DISC ? disc_density(t, place) : 1;
}

/* The parameter is a punctual lamp's half-angle, or an area light's area. */
draw lamp_ray_draw(const trial *t, sampler *rng)
{
    __global const light_record *lamp = t->kg->lights;
    light_ray out = first_lamp_emit(t, rng);
    float candela = lamp->kind >= LIGHT_KIND_RECTANGLE
                        ? lamp->intensity.x * t->parameter * -dot(out.direction, load3(lamp->frame.column[2]))
                        : lamp_intensity(t->kg, lamp, -out.direction).x;
    return draw_direction(out.direction, out.flux.x > 0 ? candela / out.flux.x : 0);
}

float lamp_ray_density(const trial *t, float2 place)
{
    float cosine = -dot(direction_at(place), load3(t->kg->lights->frame.column[2]));
    if (t->kg->lights->kind >= LIGHT_KIND_RECTANGLE)
        return SPHERE * fmax(cosine, 0) / PI;
    return cosine >= cos(t->parameter) ? 2 / (1 - cos(t->parameter)) : 0;
}

/* The parameter is the number of guides in the first choice. */
draw guided_draw(const trial *t, sampler *rng)
{
    guide_list guides = guides_of(t->kg->guide_choices, (uint)t->parameter);
    guide_sample sample = guides_sample(t->kg, &guides, t->at.position, sampler_next(rng));
    return sample.pdf > 0 ? draw_direction(sample.direction, sample.pdf) : draw_none();
}

float guided_density(const trial *t, float2 place)
{
    guide_list guides = guides_of(t->kg->guide_choices, (uint)t->parameter);
    return SPHERE * guides_pdf(t->kg, &guides, t->at.position, direction_at(place));
}

/* The parameter is the share of paths that follow the first map. */
draw mapped_draw(const trial *t, sampler *rng)
{
    first_direction first =
        first_direction_sample(&t->kg->histories->map, t->parameter, &t->at, sampler_next(rng));
    return draw_direction(first.direction,
                          first.weight > 0 ? bsdf_pdf(&t->at, first.direction) / first.weight : 0);
}

float mapped_density(const trial *t, float2 place)
{
    float3 direction = direction_at(place);
    return SPHERE * mix(bsdf_pdf(&t->at, direction), direction_map_pdf(&t->kg->histories->map, direction),
                        t->parameter);
}

/* ---- The kernel ---- */

#define AS_DRAW(NAME, name)                                                                                  \
    case SAMPLER_##NAME:                                                                                     \
        return name##_draw(t, rng);
#define AS_DENSITY(NAME, name)                                                                               \
    case SAMPLER_##NAME:                                                                                     \
        return name##_density(t, place);

SHARED draw any_draw(uint kind, const trial *t, sampler *rng)
{
    switch (kind) {
        SAMPLER_CATALOGUE(AS_DRAW)
    }
    return draw_none();
}

SHARED float any_density(uint kind, const trial *t, float2 place)
{
    switch (kind) {
        SAMPLER_CATALOGUE(AS_DENSITY)
    }
    return 0;
}

INLINE float bin_integrate(uint kind, const trial *t, uint bin)
{
    float sum = 0;
    for (uint i = 0; i < STRATA * STRATA; i++) {
        uint bits = hash_pair(bin, i);
        /* The jitter stays clear of the next bin, into which rounding could carry it. */
        float2 jitter = 0.001F + 0.998F * (float2)(unit_float(bits), unit_float(hash(bits)));
        float2 within = ((float2)(i % STRATA, i / STRATA) + jitter) / STRATA;
        sum += any_density(kind, t, ((float2)(bin % BINS, bin / BINS) + within) / BINS);
    }
    return sum / (STRATA * STRATA * BINS * BINS);
}

INLINE void job_run(kernel_globals *kg, __global const sampler_job *job, uint lane)
{
    if (job->task == TASK_BUILD_MAP) {
        if (lane == 0)
            direction_map_rebuild(&kg->write.histories->map, LEAST_LEARNT_SAMPLES);
        return;
    }
    sampler_setup setup = job->setup;
    trial t = {kg,
               {load3(setup.position), unit(load3(setup.normal)), unit(load3(setup.face)), NONE},
               setup.parameter};
    uint index = kg->job_index * LANES + lane;
    __global sampler_answer *answer = (__global sampler_answer *)kg->write.rays + index;
    if (job->task == TASK_INTEGRATE) {
        answer->density = bin_integrate(setup.sampler, &t, index);
        return;
    }
    sampler rng =
        job->task == TASK_SEQUENCE ? sampler_make(GOLDEN_BITS, index) : sampler_make(hash(index), 0);
    draw made = any_draw(setup.sampler, &t, &rng);
    answer->place.x = made.place.x, answer->place.y = made.place.y;
    answer->claimed = made.claimed;
    answer->density = made.claimed > 0 ? any_density(setup.sampler, &t, made.place) : 0;
}

/* The device wants every kernel of the catalogue. `trace_rays` runs the tests' jobs, and the others are
 * empty. */
#define AS_KERNEL_NAME(NAME, name, job_type, width, grouping) KERNEL_##NAME,
enum {
    KERNEL_CATALOGUE(AS_KERNEL_NAME)
};
#define AS_TEST_KERNEL(NAME, name, job_type, width, grouping)                                                \
    KERNEL(name, sampler_job, LANES)                                                                         \
    {                                                                                                        \
        if (KERNEL_##NAME == KERNEL_TRACE_RAYS)                                                              \
            job_run(kg, job, lane);                                                                          \
    }
KERNEL_CATALOGUE(AS_TEST_KERNEL)
