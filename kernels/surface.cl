/* What a ray finds where it hits: normals, textures, and how much gets through. */

/* A ray that has passed this many see-through surfaces counts as blocked. */
#define MOST_LAYERS 64

/* A point that light is gathered at. In open space, both normals are zero. */
typedef struct place {
    float3 position, normal, face;
    uint viewer;
    float3 watcher; /* the way to the point before it on a path, if that gathers splashes; else zero */
    uint favourite;
    float preference; /* the chance of taking that lamp instead of asking the tree */
} place;

/* A splash is the part of a surface within this share of the distance from its source to the point that sees
 * it. */
#define SPLASH_REACH 0.2F

/* Whether the light of a source, which lies `step` away, is a splash to the watcher. */
INLINE bool place_sees_splash(const place *at, float3 step)
{
    return dot3(step, step) < square(SPLASH_REACH) * dot3(step - at->watcher, step - at->watcher);
}

INLINE bool place_is_in_space(const place *at)
{
    return dot3(at->normal, at->normal) == 0;
}

/* What light from a direction is weighed by. */
INLINE float place_cosine(const place *at, float3 direction)
{
    return place_is_in_space(at) ? 1.0F : greater(dot3(at->normal, direction), 0.0F);
}

/* With which a path leaves in a direction. */
INLINE float place_density(const place *at, float3 direction)
{
    return place_is_in_space(at) ? 1 / (4 * PI) : greater(dot3(at->normal, direction), 0.0F) / PI;
}

/* A smooth normal can send a ray into its own face. Mirroring it back out loses no energy. */
INLINE float3 place_keep_outside(const place *at, float3 direction)
{
    return direction - at->face * (2 * lesser(dot3(direction, at->face), 0.0F));
}

INLINE float4 pixel_read(const world *w, uint first_pixel, uint flags, uint index)
{
    __global const float *values = (__global const float *)w->pixels;
    if (flags & TEXTURE_FLOATS) {
        values += first_pixel + 3 * index;
        return (float4)(values[0], values[1], values[2], 1);
    }
    uint4 bytes = (uint4)(w->pixels[first_pixel + index]) >> (uint4)(0, 8, 16, 24) & 0xff;
    if (flags & TEXTURE_DATA)
        return (float4)(bytes.x, bytes.y, bytes.z, bytes.w) / 255;
    return (float4)(values[bytes.x], values[bytes.y], values[bytes.z], (float)bytes.w / 255);
}

INLINE uint edge_apply(int at, int size, uint edge)
{
    if (at >= 0 && at < size)
        return (uint)at;
    if (edge == EDGE_CLAMP)
        return at < 0 ? 0 : (uint)size - 1;
    int period = edge == EDGE_MIRROR ? 2 * size : size;
    at = (at % period + period) % period;
    return (uint)(at < size ? at : period - 1 - at);
}

/* Bilinear. */
SHARED float4 texture_read(const world *w, __global const texture_record *texture, float2 uv)
{
    float3 given = (float3)(uv, 1);
    float2 at = (float2)(dot3(load3(texture->transform[0]), given) * (float)texture->width,
                         dot3(load3(texture->transform[1]), given) * (float)texture->height) -
                0.5F;
    at = LESSER(GREATER(at, (float2)(-1e9F)), (float2)(1e9F));
    float2 corner = floor(at), part = at - corner;
    float4 sum = 0;
    for (int i = 0; i < 4; i++) {
        uint x = edge_apply((int)corner.x + i % 2, (int)texture->width, texture->edges[0]);
        uint y = edge_apply((int)corner.y + i / 2, (int)texture->height, texture->edges[1]);
        sum += pixel_read(w, texture->first_pixel, texture->flags, y * texture->width + x) *
               ((i % 2 ? part.x : 1 - part.x) * (i / 2 ? part.y : 1 - part.y));
    }
    return sum;
}

/* `weights` are those of the triangle's corners. White without a texture. */
INLINE float4 paint_read(const world *w, __global const paint_record *paint,
                         __global const texture_record *texture, float3 weights)
{
    if (!texture->first_pixel)
        return 1;
    __global const vec2 *uvs = paint->uvs[texture->flags & TEXTURE_SECOND_UVS ? 1 : 0];
    return texture_read(w, texture,
                        load2(uvs[0]) * weights.x + load2(uvs[1]) * weights.y + load2(uvs[2]) * weights.z);
}

INLINE float3 hit_weights(const hit *found)
{
    return (float3)(1 - found->u - found->v, found->u, found->v);
}

typedef struct coating {
    float3 albedo; /* for the light that does not pass */
    float3 emission;
    float3 passed; /* the share that goes straight on */
    float pass_chance;
    uint flags;
} coating;

SHARED coating coating_at(const world *w, const hit *found)
{
    __global const instance_record *instance = w->instances + found->instance;
    __global const material_record *material = material_at(w, instance, found->triangle);
    float4 color = (float4)(load3(material->albedo), material->alpha);
    float3 emission = material->style == w->frame->style ? load3(material->emission) : (float3)(0);
    float transmission = material->transmission;
    if (instance->first_paint != NONE) {
        __global const paint_record *paint = w->paints + instance->first_paint + found->triangle;
        float3 weights = hit_weights(found);
        color *= vload4(0, paint->colors[0]) * weights.x + vload4(0, paint->colors[1]) * weights.y +
                 vload4(0, paint->colors[2]) * weights.z;
        color *= paint_read(w, paint, &material->albedo_texture, weights);
        emission *= paint_read(w, paint, &material->emission_texture, weights).xyz;
        transmission *= paint_read(w, paint, &material->transmission_texture, weights).x;
    }

    float cover = material->flags & MATERIAL_MASKED    ? (color.w >= material->alpha_cutoff ? 1.0F : 0.0F)
                  : material->flags & MATERIAL_BLENDED ? saturate(color.w)
                                                       : 1.0F;
    float3 tint = LESSER(GREATER(color.xyz, (float3)(0)), (float3)(1));
    coating coat = {LESSER(tint * w->frame->albedo_boost, (float3)(1)), emission * cover,
                    1 - cover + cover * transmission * tint, 1 - cover + cover * transmission,
                    material->flags};
    return coat;
}

INLINE __global const triangle_record *hit_triangle(const world *w, const hit *found)
{
    return w->triangles + w->instances[found->instance].first_triangle + found->triangle;
}

/* The normal of the triangle's front. */
INLINE float3 hit_face(const world *w, const hit *found)
{
    return unit(transform_back(&w->instances[found->instance].to_local, load3(hit_triangle(w, found)->face)));
}

INLINE float3 corners_blend(__global const vec3 *values, float3 weights)
{
    return load3(values[0]) * weights.x + load3(values[1]) * weights.y + load3(values[2]) * weights.z;
}

INLINE float3 hit_position(const world *w, const hit *found)
{
    return transform_point(&w->instances[found->instance].to_world,
                           corners_blend(hit_triangle(w, found)->corners, hit_weights(found)));
}

/* The smooth normal of the triangle's front. */
INLINE float3 hit_normal(const world *w, const hit *found)
{
    float3 unplaced = corners_blend(hit_triangle(w, found)->normals, hit_weights(found));
    return unit(transform_back(&w->instances[found->instance].to_local, unplaced));
}

/* Where a path goes on from, on the side that the ray came from. It backs off along the ray, which is known
 * to be in the open; a step along the normal could cross the other wall of a sharp corner. */
INLINE place hit_place(const world *w, const ray *r, const hit *found, float3 face)
{
    float approach = dot3(face, r->direction), side = approach > 0 ? -1.0F : 1.0F;
    float epsilon = w->instances[found->instance].epsilon + found->distance * BOX_ROUNDING;
    float back_off = lesser(epsilon / greater(-side * approach, 1e-6F), found->distance);
    place at = {r->origin + r->direction * (found->distance - back_off), hit_normal(w, found) * side,
                face * side, r->viewer};
    return at;
}

/* Goes on behind a see-through surface. An opaque one in the same plane, like the wall under a decal, still
 * counts. */
INLINE void ray_pass(const world *w, ray *r, const hit *found)
{
    float margin = w->instances[found->instance].epsilon + found->distance * BOX_ROUNDING;
    r->start = greater(r->start, found->distance - 2 * margin);
    r->skip = found->distance + margin;
}

INLINE bool hit_is_opaque(const world *w, const hit *found)
{
    __global const instance_record *instance = w->instances + found->instance;
    return !(instance->flags & INSTANCE_SEE_THROUGH) ||
           !(material_at(w, instance, found->triangle)->flags & MATERIAL_SEE_THROUGH);
}

/* The share of light that gets along a ray. Its end is drawn in to something opaque, which is the nearest
 * such thing unless `any` will do. */
SHARED float3 transmittance(world *w, ray *r, bool any)
{
    float3 passed = 1;
    for (uint layer = 0; layer < MOST_LAYERS && largest(passed) > 0; layer++) {
        hit found = trace(w, r, any);
        if (found.instance == NONE)
            return passed;
        if (hit_is_opaque(w, &found)) {
            r->end = found.distance;
            break;
        }
        if (!any) {
            passed *= coating_at(w, &found).passed;
            ray_pass(w, r, &found);
        }
        any = false;
    }
    return 0;
}

/* Feels for opaque geometry exactly where it is, from `origin` to `origin + step`. Distances are in steps. */
INLINE hit feel(world *w, float3 origin, float3 step, uint viewer, bool any)
{
    ray r = {origin, step, 0, 1, FAR_AWAY, 0, viewer};
    return trace(w, &r, any);
}

/* Whether two nearby points of a surface are on the same side of everything. The way between them arches over
 * the surface's curve. */
SHARED bool are_connected(world *w, float3 a, float3 a_normal, float3 b, float3 b_normal, uint viewer)
{
    float3 step = b - a, up = unit(a_normal + b_normal);
    float rise = 0.5F * length3(step) * length3(a_normal - b_normal) +
                 square(dot3(step, up)) / greater(length3(step), 1e-18F);
    if (rise > 1e-4F * length3(step)) {
        float3 apex = a + 0.5F * step + up * rise;
        if (feel(w, a, apex - a, viewer, true).instance != NONE)
            return false;
        a = apex;
    }
    return feel(w, a, b - a, viewer, true).instance == NONE;
}
