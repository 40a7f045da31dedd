/* Evaluates a material at a hit: its albedo, its emission, and how much light passes straight through. */

/* Reads a material's texture at the barycentric `weights` of a triangle. Returns white if there is no
 * texture. */
INLINE float4 material_texture(const kernel_globals *kg, __global const attribute_record *attributes,
                               __global const texture_record *texture, float3 weights)
{
    if (!texture->first_pixel)
        return 1;
    __global const vec2 *uvs = attributes->uvs[texture->flags & TEXTURE_SECOND_UVS ? 1 : 0];
    return texture_read(kg, texture,
                        load2(uvs[0]) * weights.x + load2(uvs[1]) * weights.y + load2(uvs[2]) * weights.z);
}

typedef struct evaluated_material {
    float3 albedo;          /* applies to the light that does not pass through */
    float3 emission;        /* zero unless it belongs to this layer's style */
    float3 transmittance;   /* the fraction of the light that goes straight on */
    float pass_probability; /* with which a path goes straight on */
    uint flags;
    float3 translucency; /* as the albedo, for the light that leaves from the other side */
} evaluated_material;

/* Moves a translucent material's share of the diffuse light from its albedo to its other side. */
INLINE void material_apply_translucency(const kernel_globals *kg, const hit *found,
                                        evaluated_material *evaluated)
{
    __global const instance_record *instance = kg->instances + found->instance;
    __global const material_record *material = triangle_material(kg, instance, found->triangle);
    float share = material->translucency;
    float3 color = load3(material->translucency_color);
    if (instance->first_attribute != NONE) {
        __global const attribute_record *attributes =
            kg->attributes + instance->first_attribute + found->triangle;
        share *= material_texture(kg, attributes, &material->translucency_texture, hit_weights(found)).w;
        color *=
            material_texture(kg, attributes, &material->translucency_color_texture, hit_weights(found)).xyz;
    }
    evaluated->albedo *= 1 - share;
    evaluated->translucency = LESSER(color, (float3)(1)) * share;
}

SHARED evaluated_material material_evaluate(const kernel_globals *kg, const hit *found)
{
    __global const instance_record *instance = kg->instances + found->instance;
    __global const material_record *material = triangle_material(kg, instance, found->triangle);
    float4 color = (float4)(load3(material->albedo), material->alpha);
    float3 emission = material->style == kg->sources->style ? load3(material->emission) : (float3)(0);
    float transmission = material->transmission;
    if (instance->first_attribute != NONE) {
        __global const attribute_record *attributes =
            kg->attributes + instance->first_attribute + found->triangle;
        float3 weights = hit_weights(found);
        color *= vload4(0, attributes->colors[0]) * weights.x + vload4(0, attributes->colors[1]) * weights.y +
                 vload4(0, attributes->colors[2]) * weights.z;
        color *= material_texture(kg, attributes, &material->albedo_texture, weights);
        emission *= material_texture(kg, attributes, &material->emission_texture, weights).xyz;
        transmission *= material_texture(kg, attributes, &material->transmission_texture, weights).x;
    }

    float coverage = material->flags & MATERIAL_MASKED    ? (color.w >= material->alpha_cutoff ? 1.0F : 0.0F)
                     : material->flags & MATERIAL_BLENDED ? saturate(color.w)
                                                          : 1.0F;
    float3 tint = LESSER(GREATER(color.xyz, (float3)(0)), (float3)(1));
    evaluated_material evaluated = {LESSER(tint * kg->scene->albedo_boost, (float3)(1)), emission * coverage,
                                    1 - coverage + coverage * transmission * tint,
                                    1 - coverage + coverage * transmission, material->flags};
    if (material->flags & MATERIAL_TRANSLUCENT)
        material_apply_translucency(kg, found, &evaluated);
    return evaluated;
}

INLINE bool hit_is_opaque(const kernel_globals *kg, const hit *found)
{
    __global const instance_record *instance = kg->instances + found->instance;
    return !(instance->flags & INSTANCE_SEE_THROUGH) ||
           !(triangle_material(kg, instance, found->triangle)->flags & MATERIAL_SEE_THROUGH);
}
