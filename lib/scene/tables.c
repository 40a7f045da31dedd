/* The fields of every kind of item, in the order in which an edit's fields are applied. */
#include "base/memory.h"
#include "scene/fields.h"
#include "scene/scene_limits.h"

#include <float.h>

/* Each table defines RECORD as the struct that it describes. */
#define NAMED(label, member, kind) .name = (label), .offset = offsetof(RECORD, member), .type = (kind)
#define MEMBER(member, kind) NAMED(#member, member, kind)
#define FLOATS(member, length) MEMBER(member, FIELD_FLOAT), .count = (length)
#define FLOAT(member) FLOATS(member, 1)
#define UNSIGNED(member) MEMBER(member, FIELD_UNSIGNED), .count = 1
#define FLAG(member) MEMBER(member, FIELD_FLAG), .count = 1
#define CHOICE(member, list) MEMBER(member, FIELD_CHOICE), .count = 1, .names = (list)
#define ID(member, kind) MEMBER(member, FIELD_ID), .target = (kind)
#define BLOB(member, of, group) MEMBER(member, FIELD_BLOB), .element = (of), .count = (group)
#define TABLE(list)                                                                                          \
    {                                                                                                        \
        .fields = (list), .count = COUNT_OF(list)                                                            \
    }
#define NESTED(member, list) MEMBER(member, FIELD_RECORD), .members = TABLE(list)

#define BETWEEN(low, high) .least = (low), .most = (high)
#define POSITIVE(high) BETWEEN(0, high), .above_least = true
#define ANY BETWEEN(-FLT_MAX, FLT_MAX)
#define COORDINATE BETWEEN(-LIMIT_LENGTH, LIMIT_LENGTH)
#define LENGTH BETWEEN(0, LIMIT_LENGTH)
#define BRIGHTNESS BETWEEN(0, LIMIT_BRIGHTNESS)
#define SHARE BETWEEN(0, 1)

/* Rounded up, so that an angle written with a few digits is accepted. */
#define QUARTER_TURN 1.5708
#define HALF_TURN 3.1416
/* A projector's frame lies on a plane, which a full quarter turn never meets. */
#define WIDEST_PROJECTOR 1.57

_Static_assert(sizeof(light_type) == sizeof(uint32_t), "choices are stored as 32-bit numbers");

const char *const quality_names[] = {"none", "preview", "final", NULL};
const char *const light_type_names[] = {"sun", "point", "spot", "ies", "projector", "area", NULL};
static const char *const format_names[] = {"srgb8", "linear", NULL};
static const char *const wrap_names[] = {"repeat", "clamp", "mirror", NULL};
static const char *const alpha_names[] = {"opaque", "mask", "blend", NULL};
static const char *const part_names[] = {"start", "count", "slot", NULL};
static const char *const mode_names[] = {"baked", "indirect", "off", NULL};
static const char *const shape_names[] = {"rectangle", "disc", NULL};
static const char *const placement_names[] = {"corners", "centres", NULL};
static const char *const unwrap_names[] = {"auto", "keep", "always", "squares", NULL};
static const char *const source_names[] = {"rays", "probes", NULL};
static const char *const output_names[] = {"directional", "ao", "shadowmask", NULL};

#define RECORD scene_image
static const field image_fields[] = {
    {UNSIGNED(width), BETWEEN(1, LIMIT_IMAGE_SIDE)},
    {UNSIGNED(height), BETWEEN(1, LIMIT_IMAGE_SIDE)},
    {CHOICE(format, format_names)},
    {BLOB(pixels, ELEMENT_BYTE, 1), BRIGHTNESS},
};
#undef RECORD

#define RECORD scene_texture
static const field texture_fields[] = {
    {ID(image, SCENE_IMAGE)},        {UNSIGNED(uv_set), BETWEEN(0, 1)},
    {FLOATS(offset, 2), COORDINATE}, {FLOATS(scale, 2), COORDINATE, .initial = {1, 1}},
    {FLOAT(rotation), ANY},          {CHOICE(wrap_s, wrap_names)},
    {CHOICE(wrap_t, wrap_names)},
};
#undef RECORD

#define RECORD scene_material
static const field material_fields[] = {
    {FLOATS(albedo, 3), SHARE, .initial = {DEFAULT_ALBEDO, DEFAULT_ALBEDO, DEFAULT_ALBEDO}},
    {FLOATS(emission, 3), BRIGHTNESS},
    {NESTED(albedo_texture, texture_fields)},
    {NESTED(emission_texture, texture_fields)},
    {NESTED(transmission_texture, texture_fields)},
    {CHOICE(alpha_mode, alpha_names)},
    {FLOAT(alpha), SHARE, .initial = {1}},
    {FLOAT(alpha_cutoff), BETWEEN(0, FLT_MAX), .initial = {0.5}},
    {FLOAT(transmission), SHARE},
    {FLOAT(translucency), SHARE},
    {FLOATS(translucency_color, 3), SHARE, .initial = {1, 1, 1}},
    {NESTED(translucency_texture, texture_fields)},
    {NESTED(translucency_color_texture, texture_fields)},
    {FLAG(double_sided)},
    {MEMBER(style, FIELD_TEXT)},
    {FLOAT(density_scale), POSITIVE(LIMIT_LENGTH), .initial = {1}},
    {FLAG(lightmapped), .initial = {true}},
};
#undef RECORD

#define RECORD scene_mesh
static const field mesh_fields[] = {
    {BLOB(positions, ELEMENT_FLOAT, 3), COORDINATE},
    {BLOB(indices, ELEMENT_UNSIGNED, 3), BETWEEN(0, UINT32_MAX)},
    {BLOB(normals, ELEMENT_FLOAT, 3), ANY},
    {BLOB(uv0, ELEMENT_FLOAT, 2), ANY},
    {BLOB(uv1, ELEMENT_FLOAT, 2), ANY},
    {BLOB(colors, ELEMENT_FLOAT, 1), BRIGHTNESS},
    {BLOB(parts, ELEMENT_UNSIGNED, 3), BETWEEN(0, UINT32_MAX), .names = part_names},
};
#undef RECORD

#define RECORD scene_object
static const field object_fields[] = {
    {ID(mesh, SCENE_MESH)},
    {ID(material, SCENE_MATERIAL)},
    {MEMBER(materials, FIELD_IDS), .target = SCENE_MATERIAL},
    {NAMED("matrix", transform, FIELD_MATRIX), .count = 12, COORDINATE},
    {FLOATS(translation, 3), COORDINATE},
    {FLOATS(rotation, 4), ANY, .nonzero = true, .initial = {0, 0, 0, 1}},
    {FLOATS(scale, 3), COORDINATE, .initial = {1, 1, 1}},
    {FLOAT(density_scale), POSITIVE(LIMIT_LENGTH), .initial = {1}},
    {FLAG(lightmapped), .initial = {true}},
    {FLAG(casts), .initial = {true}},
    {MEMBER(group, FIELD_TEXT)},
    {ID(lod_of, SCENE_OBJECT)},
};
#undef RECORD

#define RECORD light_profile
static const field profile_fields[] = {
    {UNSIGNED(rows), BETWEEN(2, LIMIT_PROFILE_SIDE)},
    {UNSIGNED(columns), BETWEEN(1, LIMIT_PROFILE_SIDE)},
    {BLOB(candela, ELEMENT_FLOAT, 1), BRIGHTNESS},
};
#undef RECORD

enum {
    FOR_SUN = 1 << LIGHT_SUN,
    FOR_IES = 1 << LIGHT_IES,
    FOR_PROJECTOR = 1 << LIGHT_PROJECTOR,
    FOR_AREA = 1 << LIGHT_AREA,
    FOR_CONES = 1 << LIGHT_SPOT | FOR_IES,
    FOR_BEAMS = FOR_CONES | FOR_PROJECTOR,
    FOR_LAMPS = 1 << LIGHT_POINT | FOR_BEAMS,
    FOR_AIMED = FOR_SUN | FOR_BEAMS | FOR_AREA,
};

/* A name appears twice where it means different things to different types. */
#define RECORD scene_light
static const field light_fields[] = {
    {CHOICE(type, light_type_names), .initial = {LIGHT_POINT}},
    {CHOICE(mode, mode_names)},
    {FLOATS(color, 3), BRIGHTNESS, .initial = {1, 1, 1}},
    {FLOAT(intensity), BRIGHTNESS, .initial = {1}},
    {FLOATS(position, 3), COORDINATE},
    {FLOATS(direction, 3), COORDINATE, .nonzero = true, .light_types = FOR_AIMED},
    {FLOATS(rotation, 4), ANY, .nonzero = true, .light_types = FOR_AIMED},
    {FLOAT(angle), BETWEEN(0, HALF_TURN), .light_types = FOR_SUN},
    {FLOAT(angle), POSITIVE(WIDEST_PROJECTOR), .initial = {PI / 3}, .light_types = FOR_PROJECTOR},
    {FLOAT(radius), LENGTH, .light_types = FOR_LAMPS},
    {FLOAT(radius), LENGTH, .initial = {0.5}, .light_types = FOR_AREA},
    {FLOAT(range), LENGTH, .light_types = FOR_LAMPS},
    {FLOAT(inner), BETWEEN(0, QUARTER_TURN), .light_types = FOR_CONES},
    {FLOAT(outer), POSITIVE(QUARTER_TURN), .initial = {PI / 4}, .light_types = FOR_CONES},
    {FLOAT(aspect), LENGTH, .light_types = FOR_BEAMS},
    {FLOAT(penumbra), SHARE, .light_types = FOR_PROJECTOR},
    {NESTED(profile, profile_fields), .light_types = FOR_IES},
    {FLOAT(peak), POSITIVE(LIMIT_BRIGHTNESS), .light_types = FOR_IES},
    {ID(map, SCENE_IMAGE), .light_types = FOR_BEAMS},
    {CHOICE(shape, shape_names), .light_types = FOR_AREA},
    {FLOATS(size, 2), POSITIVE(LIMIT_LENGTH), .initial = {1, 1}, .light_types = FOR_AREA},
    {FLOAT(indirect), BRIGHTNESS, .initial = {1}},
    {FLAG(shadows), .initial = {true}},
    {MEMBER(style, FIELD_TEXT)},
};
#undef RECORD

#define RECORD scene_grid
static const field grid_fields[] = {
    {FLOATS(position, 3), COORDINATE},
    {FLOATS(size, 3), POSITIVE(LIMIT_LENGTH), .initial = {1, 1, 1}},
    {FLOATS(rotation, 4), ANY, .nonzero = true, .initial = {0, 0, 0, 1}},
    {MEMBER(counts, FIELD_UNSIGNED), .count = 3, BETWEEN(1, UINT32_MAX)},
    {CHOICE(placement, placement_names)},
    {FLAG(adaptive)},
    {UNSIGNED(sample_count), BETWEEN(1, LIMIT_PROBE_SAMPLES), .initial = {512}},
    {NAMED("near", near_distance, FIELD_FLOAT), .count = 1, LENGTH},
    {NAMED("far", far_distance, FIELD_FLOAT), .count = 1, POSITIVE(LIMIT_LENGTH)},
    {UNSIGNED(bounces), BETWEEN(0, LIMIT_BOUNCES), .initial = {BOUNCES_OF_SCENE}},
    {UNSIGNED(start), BETWEEN(0, UINT32_MAX)},
    {UNSIGNED(count), BETWEEN(1, UINT32_MAX)},
    {FLOAT(intensity), BRIGHTNESS, .initial = {1}},
    {FLOAT(falloff), LENGTH},
    {MEMBER(priority, FIELD_SIGNED), .count = 1, BETWEEN(INT32_MIN, INT32_MAX)},
};
#undef RECORD

#define RECORD scene_environment
static const field environment_fields[] = {
    {FLOATS(color, 3), BRIGHTNESS},
    {ID(image, SCENE_IMAGE)},
    {FLOAT(intensity), BRIGHTNESS, .initial = {1}},
    {FLOAT(rotation), ANY},
};
#undef RECORD

#define RECORD scene_settings
static const field settings_fields[] = {
    {FLOAT(density), POSITIVE(LIMIT_LENGTH)},
    {UNSIGNED(page), BETWEEN(16, LIMIT_PAGE_SIDE), .initial = {2048}},
    {CHOICE(unwrap, unwrap_names)},
    {UNSIGNED(padding), BETWEEN(0, LIMIT_PADDING), .initial = {3}},
    {UNSIGNED(max_pages), BETWEEN(1, UINT32_MAX)},
    {BLOB(layout_from, ELEMENT_BYTE, 1)},
    {CHOICE(quality, quality_names), .least = QUALITY_PREVIEW, .initial = {QUALITY_FINAL}},
    {FLOAT(noise), POSITIVE(1)},
    {UNSIGNED(samples), BETWEEN(1, LIMIT_SAMPLES)},
    {UNSIGNED(bounces), BETWEEN(0, LIMIT_BOUNCES), .initial = {128}},
    {UNSIGNED(seed), BETWEEN(0, UINT32_MAX)},
    {FLAG(denoise), .initial = {true}},
    {FLAG(full_paths)},
    {FLAG(indirect_only)},
    {FLOAT(albedo_boost), BRIGHTNESS, .initial = {1}},
    {FLOAT(blend_window), POSITIVE(LIMIT_SAMPLES)},
    {CHOICE(source, source_names)},
    {MEMBER(outputs, FIELD_CHOICES), .count = 1, .names = output_names},
    {FLOAT(ao_distance), POSITIVE(LIMIT_LENGTH), .initial = {1}},
    {FLOAT(white), POSITIVE(LIMIT_BRIGHTNESS)},
    {FLOAT(style_threshold), SHARE, .initial = {0.0052}},
    {FLOAT(device_share), POSITIVE(1), .initial = {1}},
    {UNSIGNED(shard), BETWEEN(0, LIMIT_SHARDS - 1)},
    {UNSIGNED(shard_count), BETWEEN(1, LIMIT_SHARDS)},
};
#undef RECORD

#define RECORD scene_source
static const field source_fields[] = {
    {BLOB(document, ELEMENT_BYTE, 1)},
    {FLOAT(scale), POSITIVE(LIMIT_LENGTH), .initial = {1}},
    {BLOB(nodes, ELEMENT_BYTE, 1)},
};
#undef RECORD

const kind_description *kind_describe(scene_kind kind)
{
    static const kind_description kinds[SCENE_KIND_COUNT] = {
        [SCENE_IMAGE] = {"image", sizeof(scene_image), TABLE(image_fields)},
        [SCENE_MATERIAL] = {"material", sizeof(scene_material), TABLE(material_fields)},
        [SCENE_MESH] = {"mesh", sizeof(scene_mesh), TABLE(mesh_fields)},
        [SCENE_OBJECT] = {"object", sizeof(scene_object), TABLE(object_fields)},
        [SCENE_LIGHT] = {"light", sizeof(scene_light), TABLE(light_fields)},
        [SCENE_GRID] = {"grid", sizeof(scene_grid), TABLE(grid_fields)},
        [SCENE_ENVIRONMENT] = {"environment", sizeof(scene_environment), TABLE(environment_fields)},
        [SCENE_SETTINGS] = {"settings", sizeof(scene_settings), TABLE(settings_fields)},
        [SCENE_SOURCE] = {"source", sizeof(scene_source), TABLE(source_fields)},
    };
    return &kinds[kind];
}
