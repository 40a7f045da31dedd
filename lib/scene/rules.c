/* The rules for one item. */
#include "scene/rules.h"

#include "base/memory.h"
#include "scene/fields.h"
#include "scene/scene_limits.h"

#include <string.h>

enum {
    COLOR_CHANNELS = 4,
    SRGB8_PIXEL_BYTES = 4,
};

/* The sine of the angle within which a direction counts as vertical. */
#define VERTICAL_TOLERANCE 1e-6F

static status image_finish(const scene_image *image, error *err)
{
    if (!image->pixels || !image->width || !image->height)
        return error_set(err, STATUS_INVALID, "an image needs width, height and pixels");
    size_t pixel_bytes = image->format == IMAGE_LINEAR ? sizeof(vec3) : SRGB8_PIXEL_BYTES;
    size_t expected = pixel_bytes * image->width * image->height;
    if (image->pixels->size != expected)
        return error_set(err, STATUS_INVALID,
                         "pixels has %zu bytes, but %u x %u pixels of %zu bytes need %zu",
                         image->pixels->size, image->width, image->height, pixel_bytes, expected);
    return STATUS_OK;
}

static status mesh_check_attribute(const scene_mesh *mesh, const char *name, const blob *values, size_t width,
                                   error *err)
{
    if (!values || values->size == width * sizeof(float) * mesh->vertex_count)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID, "%s has %zu numbers, but %u vertices need %zu each", name,
                     values->size / sizeof(float), mesh->vertex_count, width);
}

/* RGB vertex colours become opaque RGBA ones. */
static void mesh_widen_colors(scene_mesh *mesh)
{
    if (!mesh->colors || mesh->colors->size != mesh->vertex_count * sizeof(vec3))
        return;
    const vec3 *narrow = mesh->colors->data;
    float *wide = NEW(float, (size_t)COLOR_CHANNELS * mesh->vertex_count);
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        memcpy(&wide[COLOR_CHANNELS * i], &narrow[i], sizeof *narrow);
        wide[COLOR_CHANNELS * i + 3] = 1;
    }
    blob_release(mesh->colors);
    mesh->colors = blob_adopt(wide, COLOR_CHANNELS * sizeof(float) * mesh->vertex_count);
}

static status mesh_check_parts(const scene_mesh *mesh, error *err)
{
    size_t count = mesh->parts ? mesh->parts->size / sizeof(mesh_part) : 0;
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        mesh_part part = ((const mesh_part *)mesh->parts->data)[i];
        if (part.start % 3 || part.count % 3)
            return error_set(err, STATUS_INVALID, "part %zu: start and count must be multiples of 3", i);
        if (part.start < end)
            return error_set(err, STATUS_INVALID, "part %zu starts before the one before it ends", i);
        end = (uint64_t)part.start + part.count;
        if (end > 3 * (uint64_t)mesh->triangle_count)
            return error_set(err, STATUS_INVALID, "part %zu ends past the mesh's %u indices", i,
                             3 * mesh->triangle_count);
        if (part.slot >= LIMIT_MATERIAL_SLOTS)
            return error_set(err, STATUS_LIMIT, "part %zu: slot %u is past the limit of %d slots", i,
                             part.slot, LIMIT_MATERIAL_SLOTS);
    }
    return STATUS_OK;
}

static status mesh_measure(scene_mesh *mesh, error *err)
{
    size_t vertices = mesh->positions ? mesh->positions->size / sizeof(vec3) : 0;
    size_t corners = mesh->indices ? mesh->indices->size / sizeof(uint32_t) : vertices;
    if (vertices == 0 || corners == 0)
        return error_set(err, STATUS_INVALID, "a mesh needs positions, and at least one triangle");
    if (corners % 3)
        return error_set(err, STATUS_INVALID, "%zu vertices make no whole triangles; give indices", vertices);
    if (MAX(corners, vertices) / 3 > LIMIT_TRIANGLES)
        return error_set(err, STATUS_LIMIT, "it has more triangles than the limit of %d", LIMIT_TRIANGLES);
    mesh->vertex_count = (uint32_t)vertices;
    mesh->triangle_count = (uint32_t)(corners / 3);
    box bounds = box_empty();
    for (size_t corner = 0; corner < corners; corner++) {
        if (mesh_vertex(mesh, corner) >= vertices)
            return error_set(err, STATUS_INVALID, "indices names vertex %u, but there are only %zu vertices",
                             mesh_vertex(mesh, corner), vertices);
        bounds = box_include(bounds, mesh_position(mesh, corner));
    }
    mesh->bounds = bounds;
    return STATUS_OK;
}

static status mesh_finish(scene_mesh *mesh, error *err)
{
    TRY(mesh_measure(mesh, err));
    mesh_widen_colors(mesh);
    TRY(mesh_check_attribute(mesh, "normals", mesh->normals, 3, err));
    TRY(mesh_check_attribute(mesh, "uv0", mesh->uv0, 2, err));
    TRY(mesh_check_attribute(mesh, "uv1", mesh->uv1, 2, err));
    TRY(mesh_check_attribute(mesh, "colors", mesh->colors, COLOR_CHANNELS, err));
    TRY(mesh_check_parts(mesh, err));

    const blob *arrays[] = {mesh->positions, mesh->indices, mesh->normals, mesh->uv0,
                            mesh->uv1,       mesh->colors,  mesh->parts};
    content_hash hashes[COUNT_OF(arrays)] = {0};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        if (arrays[i])
            hashes[i] = arrays[i]->hash;
    mesh->hash = content_hash_of(hashes, sizeof hashes);
    return STATUS_OK;
}

static status object_finish(scene_object *object, error *err)
{
    if (!object->mesh)
        return error_set(err, STATUS_INVALID, "it has no mesh; name one, or check the object's id");
    if (object->has_matrix) {
        object->translation = object->transform.translation;
        object->rotation = (quaternion){.w = 1};
        object->scale = vec3_splat(1);
    } else {
        object->transform = affine_compose(object->translation, object->rotation, object->scale);
    }
    return STATUS_OK;
}

/* Of three unit axes. The symmetric matrix below is 4 q q', so its heaviest row is a multiple of q. */
static quaternion rotation_of_axes(vec3 x, vec3 y, vec3 z)
{
    const float rows[4][4] = {{1 + x.x - y.y - z.z, x.y + y.x, x.z + z.x, y.z - z.y},
                              {x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y, z.x - x.z},
                              {x.z + z.x, y.z + z.y, 1 - x.x - y.y + z.z, x.y - y.x},
                              {y.z - z.y, z.x - x.z, x.y - y.x, 1 + x.x + y.y + z.z}};
    int heaviest = 0;
    for (int i = 1; i < 4; i++)
        if (rows[i][i] > rows[heaviest][heaviest])
            heaviest = i;
    const float *row = rows[heaviest];
    float length = 2 * sqrtf(row[heaviest]);
    return (quaternion){row[0] / length, row[1] / length, row[2] / length, row[3] / length};
}

void object_drop_matrix(scene_object *object)
{
    if (!object->has_matrix)
        return;
    const affine *matrix = &object->transform;
    float handedness = affine_determinant(matrix) < 0 ? -1 : 1;
    object->has_matrix = false;
    object->translation = matrix->translation;
    object->scale = vec3_multiply(affine_scales(matrix), vec3_make(handedness, 1, 1));
    object->rotation = rotation_of_axes(vec3_scale(vec3_normalize(matrix->column[0]), handedness),
                                        vec3_normalize(matrix->column[1]), vec3_normalize(matrix->column[2]));
}

static status profile_check(const light_profile *profile, error *err)
{
    if (!profile->candela && !profile->rows && !profile->columns)
        return STATUS_OK;
    size_t count = profile->candela ? profile->candela->size / sizeof(float) : 0;
    if (count != (size_t)profile->rows * profile->columns)
        return error_set(err, STATUS_INVALID, "the profile has %zu values, not its %u rows times %u columns",
                         count, profile->rows, profile->columns);
    for (size_t i = 0; i < count; i++)
        if (((const float *)profile->candela->data)[i] > 0)
            return STATUS_OK;
    return error_set(err, STATUS_INVALID, "the profile is blank: it gives no light in any direction");
}

static affine frame_looking_along(vec3 direction, vec3 position)
{
    vec3 back = vec3_scale(vec3_normalize(direction), -1);
    bool vertical = hypotf(back.x, back.z) < VERTICAL_TOLERANCE;
    vec3 right = vec3_normalize(vec3_cross(vertical ? vec3_make(0, 0, -1) : vec3_make(0, 1, 0), back));
    return (affine){.column = {right, vec3_cross(back, right), back}, .translation = position};
}

static bool light_has_rotation(const scene_light *light)
{
    quaternion turn = light->rotation;
    return turn.x != 0 || turn.y != 0 || turn.z != 0 || turn.w != 0;
}

bool light_is_aimed_by_position(const scene_light *light)
{
    return light->type == LIGHT_SUN && !light_has_rotation(light) && vec3_largest(light->direction) == 0;
}

affine light_frame(const scene_light *light)
{
    if (light_has_rotation(light))
        return affine_compose(light->position, light->rotation, vec3_splat(1));
    vec3 direction = light_is_aimed_by_position(light) ? vec3_scale(light->position, -1) : light->direction;
    return frame_looking_along(vec3_largest(direction) > 0 ? direction : vec3_make(0, 0, -1),
                               light->position);
}

static status light_orient(scene_light *light, error *err)
{
    if (light_is_aimed_by_position(light) && vec3_largest(light->position) == 0)
        return error_set(err, STATUS_INVALID,
                         "a sun at the origin has no direction; give it a direction or another position");
    if (light_has_rotation(light))
        light->direction = vec3_splat(0);
    light->frame = light_frame(light);
    return STATUS_OK;
}

static status light_finish(scene_light *light, error *err)
{
    light_drop_unused(light);
    if (light->inner > light->outer)
        return error_set(err, STATUS_INVALID, "inner (%g) must not be wider than outer (%g)", light->inner,
                         light->outer);
    TRY(profile_check(&light->profile, err));
    return light_orient(light, err);
}

static status grid_finish(scene_grid *grid, error *err)
{
    double total = 1;
    for (int axis = 0; axis < 3; axis++) {
        double count = grid->counts[axis] ? grid->counts[axis] : fmax(2, round(grid->size.axis[axis]) + 1);
        grid->resolved_counts[axis] = (uint32_t)count;
        total *= count;
    }
    if (total > LIMIT_PROBES)
        return error_set(err, STATUS_LIMIT, "%.0f probes are more than the limit of %d; lower its counts",
                         total, LIMIT_PROBES);
    if (grid->start >= total || (double)grid->start + grid->count > total)
        return error_set(err, STATUS_INVALID,
                         "the probe range (start %u, count %u) is outside the grid, which has %.0f probes",
                         grid->start, grid->count, total);
    if (grid->far_distance > 0 && grid->far_distance <= grid->near_distance)
        return error_set(err, STATUS_INVALID, "far (%g) must be beyond near (%g)", grid->far_distance,
                         grid->near_distance);
    return STATUS_OK;
}

static status field_check_unless_default(const field *entry, void *record, void *err)
{
    return field_is_default(entry, record) ? STATUS_OK : field_check(entry, record, err);
}

static status settings_finish(const scene_settings *settings, error *err)
{
    if (settings->shard >= MAX(settings->shard_count, 1))
        return error_set(err, STATUS_INVALID,
                         "shard is %u, but must be less than shard_count; they count from 0",
                         settings->shard);
    if (settings->shard_count && settings->blend_window > 0)
        return error_set(err, STATUS_INVALID,
                         "a running average cannot be baked in shards; leave out blend_window");
    return STATUS_OK;
}

status rules_finish_item(scene_item *item, error *err)
{
    if (kind_has_ids(item->kind) && (!*item->id || strlen(item->id) > LIMIT_ID_BYTES))
        return error_set(err, STATUS_INVALID, "an id must have 1 to %d bytes", LIMIT_ID_BYTES);
    TRY(item_visit(item, field_check_unless_default, err));
    switch (item->kind) {
    case SCENE_IMAGE:
        return image_finish((scene_image *)item, err);
    case SCENE_MESH:
        return mesh_finish((scene_mesh *)item, err);
    case SCENE_OBJECT:
        return object_finish((scene_object *)item, err);
    case SCENE_LIGHT:
        return light_finish((scene_light *)item, err);
    case SCENE_GRID:
        return grid_finish((scene_grid *)item, err);
    case SCENE_SETTINGS:
        return settings_finish((scene_settings *)item, err);
    default:
        return STATUS_OK;
    }
}
