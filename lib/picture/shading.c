#include "picture/shading.h"

#include "formats/images/color.h"
#include "picture/bicubic.h"

#include <string.h>

/* In the lit view, colours brighter than this approach white gradually. */
#define SHOULDER 0.7F
/* How much of the view clear glass still blocks, so that it can be seen. */
#define GLASS_OPACITY 0.25F
/* False colours keep a trace of the light, to show the shapes: this much of them is lost in the dark. */
#define FALSE_COLOR_SHADOW 0.75F
#define HALF_SHADOW_LIGHT 0.4F /* of white */
#define CHECKER_CONTRAST 0.6F
#define BACKDROP vec3_make(0.016F, 0.018F, 0.023F)
#define UNLIT_GREY 0.35F

typedef struct rgba {
    vec3 color;
    float alpha;
} rgba;

shader shader_make(const lit_scene *lit, picture_view view)
{
    shader paint = {lit, view, .white = 1};
    for (size_t i = 0; i < COUNT_OF(paint.linear); i++)
        paint.linear[i] = srgb_decode((uint8_t)i);
    return paint;
}

shaded_triangle shader_prepare(const shader *paint, const lit_object *object, uint32_t index)
{
    const scene *snapshot = paint->lit->baked->snapshot;
    shaded_triangle triangle = {object, index, .material = lit_material(paint->lit, object, index)};
    triangle.albedo_image = scene_find(snapshot, SCENE_IMAGE, triangle.material->albedo_texture.image);
    triangle.emission_image = scene_find(snapshot, SCENE_IMAGE, triangle.material->emission_texture.image);
    const char *style = triangle.material->style;
    size_t number = style ? text_array_find(&paint->lit->baked->styles, style) : LAYER_STATIC;
    triangle.emission = vec3_scale(triangle.material->emission, style_mix_value(&paint->mix, number));
    triangle.cross = lit_triangle(object, index, triangle.corners);
    return triangle;
}

static size_t pixel_wrap(float place, uint32_t size, texture_wrap wrap)
{
    float period = (float)size * (wrap == WRAP_MIRROR ? 2 : 1);
    if (wrap != WRAP_CLAMP)
        place -= floorf(place / period) * period;
    if (wrap == WRAP_MIRROR && place >= (float)size)
        place = period - 1 - place;
    return place > 0 ? (size_t)MIN(place, (float)(size - 1)) : 0;
}

static rgba image_pixel(const shader *paint, const scene_image *image, size_t x, size_t y)
{
    size_t index = y * image->width + x;
    if (image->format == IMAGE_LINEAR)
        return (rgba){((const vec3 *)image->pixels->data)[index], 1};
    const uint8_t *bytes = (const uint8_t *)image->pixels->data + index * IMAGE_CHANNELS;
    return (rgba){vec3_make(paint->linear[bytes[0]], paint->linear[bytes[1]], paint->linear[bytes[2]]),
                  (float)bytes[3] / UINT8_MAX};
}

static rgba image_sample(const shader *paint, const scene_image *image, vec2 uv, texture_wrap wrap_s,
                         texture_wrap wrap_t)
{
    vec2 place = {uv.x * (float)image->width - 0.5F, uv.y * (float)image->height - 0.5F};
    vec2 first = {floorf(place.x), floorf(place.y)};
    rgba sum = {0};
    for (int corner = 0; corner < 4; corner++) {
        vec2 at = {first.x + (float)(corner & 1), first.y + (float)(corner >> 1)};
        float weight = (1 - fabsf(place.x - at.x)) * (1 - fabsf(place.y - at.y));
        rgba pixel = image_pixel(paint, image, pixel_wrap(at.x, image->width, wrap_s),
                                 pixel_wrap(at.y, image->height, wrap_t));
        sum = (rgba){vec3_add(sum.color, vec3_scale(pixel.color, weight)), sum.alpha + pixel.alpha * weight};
    }
    return sum;
}

/* Leaves `values` alone if the mesh lacks the attribute. */
static void attribute_blend(const shaded_triangle *triangle, const blob *attribute, vec3 weights,
                            float *values, size_t width)
{
    if (!attribute)
        return;
    memset(values, 0, width * sizeof *values);
    for (size_t corner = 0; corner < 3; corner++) {
        size_t vertex = mesh_vertex(triangle->object->mesh, 3 * (size_t)triangle->index + corner);
        for (size_t i = 0; i < width; i++)
            values[i] += weights.axis[corner] * ((const float *)attribute->data)[vertex * width + i];
    }
}

static rgba texture_sample(const shader *paint, const shaded_triangle *triangle, const scene_texture *texture,
                           const scene_image *image, vec3 weights)
{
    if (!image)
        return (rgba){vec3_splat(1), 1};
    const scene_mesh *mesh = triangle->object->mesh;
    float given[2] = {0};
    attribute_blend(triangle, texture->uv_set ? mesh->uv1 : mesh->uv0, weights, given, COUNT_OF(given));
    vec2 scaled = {given[0] * texture->scale.x, given[1] * texture->scale.y};
    float cosine = cosf(texture->rotation);
    float sine = sinf(texture->rotation);
    vec2 uv = {cosine * scaled.x + sine * scaled.y + texture->offset.x,
               cosine * scaled.y - sine * scaled.x + texture->offset.y};
    return image_sample(paint, image, uv, texture->wrap_s, texture->wrap_t);
}

static rgba albedo_of(const shader *paint, const shaded_triangle *triangle, vec3 weights)
{
    const scene_material *material = triangle->material;
    float tint[] = {1, 1, 1, 1};
    attribute_blend(triangle, triangle->object->mesh->colors, weights, tint, COUNT_OF(tint));
    rgba texel = texture_sample(paint, triangle, &material->albedo_texture, triangle->albedo_image, weights);
    return (rgba){
        vec3_multiply(vec3_multiply(material->albedo, texel.color), vec3_make(tint[0], tint[1], tint[2])),
        material->alpha * texel.alpha * tint[3]};
}

float shade_opacity(const shader *paint, const shaded_triangle *triangle, vec3 weights)
{
    const scene_material *material = triangle->material;
    float alpha = material->alpha_mode == ALPHA_OPAQUE ? 1 : albedo_of(paint, triangle, weights).alpha;
    if (material->alpha_mode == ALPHA_MASK)
        alpha = alpha >= material->alpha_cutoff ? 1 : 0;
    return alpha * MAX(1 - material->transmission, GLASS_OPACITY);
}

static vec3 highlights_soften(vec3 color)
{
    for (int i = 0; i < 3; i++) {
        float excess = color.axis[i] - SHOULDER;
        if (excess > 0)
            color.axis[i] = SHOULDER + (1 - SHOULDER) * excess / (excess + 1 - SHOULDER);
    }
    return color;
}

/* Only to show a shape in the false-colour views; it is not the scene's light. */
static float relief(const shaded_triangle *triangle)
{
    const float mean = 0.72F;
    return mean + vec3_dot(vec3_normalize(triangle->cross), vec3_make(0.09F, 0.22F, 0.14F));
}

/* Green at the scene's density, blue at half of it, red at twice. */
static vec3 density_color(const shader *paint, const shaded_triangle *triangle)
{
    const vec3 even = vec3_make(0.1F, 0.7F, 0.16F);
    const vec3 sparse = vec3_make(0.05F, 0.2F, 0.95F);
    const vec3 dense = vec3_make(0.95F, 0.1F, 0.05F);
    const vec2 *uvs = triangle->object->placed->unwrap->uvs + 3 * (size_t)triangle->index;
    float texels =
        fabsf((uvs[1].x - uvs[0].x) * (uvs[2].y - uvs[0].y) - (uvs[2].x - uvs[0].x) * (uvs[1].y - uvs[0].y));
    float octaves = log2f(sqrtf(texels / vec3_length(triangle->cross)) / paint->lit->baked->layout->density);
    float share = MIN(fabsf(octaves), 1);
    return vec3_add(vec3_scale(even, 1 - share), vec3_scale(octaves < 0 ? sparse : dense, share));
}

static vec3 false_color(const shader *paint, const shaded_triangle *triangle, surface_point point)
{
    static const vec3 state_colors[] = {
        [TEXEL_UNUSED] = {.axis = {0.9F, 0.02F, 0.9F}},   [TEXEL_PADDING] = {.axis = {0.05F, 0.2F, 0.95F}},
        [TEXEL_BURIED] = {.axis = {0.95F, 0.04F, 0.03F}}, [TEXEL_MOVED] = {.axis = {0.95F, 0.6F, 0.03F}},
        [TEXEL_VALID] = {.axis = {0.14F, 0.6F, 0.18F}},
    };
    if (!lit_has_texels(point.object, point.triangle))
        return vec3_splat(UNLIT_GREY);
    vec2 place;
    const float_image *page = lit_locate(paint->lit, point, &place);
    if (paint->view == PICTURE_VALIDITY)
        return state_colors[baked_texel_state(page_texel(page, place))];
    bool is_odd = fmodf(floorf(place.x) + floorf(place.y), 2) != 0;
    return vec3_scale(density_color(paint, triangle), is_odd ? CHECKER_CONTRAST : 1);
}

static vec3 shown_irradiance(const lit_scene *lit, surface_point point)
{
    if (!lit_has_texels(point.object, point.triangle))
        return lit_irradiance(lit, point);
    vec2 place;
    const float_image *page = lit_locate(lit, point, &place);
    return bicubic_sample(page, place);
}

vec3 shade_surface(const shader *paint, const shaded_triangle *triangle, vec3 weights)
{
    surface_point point = {triangle->object, triangle->index, weights, triangle->is_back};
    vec3 light = vec3_scale(shown_irradiance(paint->lit, point), 1 / paint->white);
    if (paint->view == PICTURE_DENSITY || paint->view == PICTURE_VALIDITY) {
        float shadow = FALSE_COLOR_SHADOW / (1 + vec3_luminance(light) / HALF_SHADOW_LIGHT);
        return vec3_scale(false_color(paint, triangle, point), relief(triangle) * (1 - shadow));
    }
    if (paint->view == PICTURE_LIGHT)
        return light;
    const scene_material *material = triangle->material;
    rgba glow =
        texture_sample(paint, triangle, &material->emission_texture, triangle->emission_image, weights);
    vec3 emitted = vec3_scale(vec3_multiply(triangle->emission, glow.color), PI / paint->white);
    return highlights_soften(
        vec3_add(vec3_multiply(albedo_of(paint, triangle, weights).color, light), emitted));
}

vec3 shade_probe(const shader *paint, const bake_probe *probe, float intensity, vec3 normal)
{
    if (!probe->valid)
        return vec3_make(0.8F, 0.03F, 0.02F);
    vec3 irradiance;
    lumel_probe_irradiance(probe->sh, normal.axis, irradiance.axis);
    return highlights_soften(vec3_scale(irradiance, intensity / paint->white));
}

vec3 shade_background(const shader *paint, vec3 direction)
{
    const scene *snapshot = paint->lit->baked->snapshot;
    const scene_environment *sky = scene_environment_of(snapshot);
    if (paint->view != PICTURE_LIT && paint->view != PICTURE_PROBES)
        return BACKDROP;
    vec3 radiance = sky->color;
    const scene_image *image = scene_find(snapshot, SCENE_IMAGE, sky->image);
    if (image) {
        vec3 toward = vec3_normalize(direction);
        vec2 uv = {(atan2f(toward.z, toward.x) + sky->rotation) / (2 * PI) + 0.5F,
                   acosf(CLAMP(toward.y, -1, 1)) / PI};
        radiance = image_sample(paint, image, uv, WRAP_REPEAT, WRAP_CLAMP).color;
    }
    return vec3_max(highlights_soften(vec3_scale(radiance, style_mix_value(&paint->mix, LAYER_STATIC) *
                                                               sky->intensity * PI / paint->white)),
                    BACKDROP);
}
