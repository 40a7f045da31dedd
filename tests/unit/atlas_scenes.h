/* Generated meshes for the atlas's tests, and a scene that is laid out after each edit. */
#pragma once

#include "suite.h"

#include "atlas/atlas.h"

#include <stdio.h>
#include <string.h>

/* SplitMix64, in [low, high). */
static inline float random_in(uint64_t *state, float low, float high)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return low + (high - low) * (float)((bits ^ bits >> 31) >> 40) * 0x1p-24F;
}

static inline uint32_t random_below(uint64_t *state, uint32_t count)
{
    uint32_t value = (uint32_t)random_in(state, 0, (float)count);
    return value < count ? value : 0;
}

static inline vec3 random_point(uint64_t *state, float low, float high)
{
    vec3 point;
    for (int axis = 0; axis < 3; axis++)
        point.axis[axis] = random_in(state, low, high);
    return point;
}

/* Triangles with corners of their own. Normals and UVs are left empty, or given for every corner. */
typedef struct soup {
    ARRAY(vec3) positions, normals;
    ARRAY(vec2) uv0, uv1;
} soup;

static const vec2 QUAD_CORNERS[] = {{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}, {0, 1}};

static inline void soup_add_quad(soup *shape, vec3 origin, vec3 across, vec3 up)
{
    for (size_t i = 0; i < COUNT_OF(QUAD_CORNERS); i++) {
        vec3 offset = vec3_add(vec3_scale(across, QUAD_CORNERS[i].x), vec3_scale(up, QUAD_CORNERS[i].y));
        ARRAY_PUSH(shape->positions, vec3_add(origin, offset));
    }
}

static inline void soup_add_box(soup *shape, vec3 low, vec3 size)
{
    for (int axis = 0; axis < 3; axis++) {
        vec3 edges[3] = {0};
        for (int i = 0; i < 3; i++)
            edges[i].axis[(axis + i) % 3] = size.axis[(axis + i) % 3];
        soup_add_quad(shape, vec3_add(low, edges[0]), edges[1], edges[2]);
        soup_add_quad(shape, low, edges[2], edges[1]);
    }
}

static inline soup soup_quad(float width, float height)
{
    soup shape = {0};
    soup_add_quad(&shape, vec3_splat(0), vec3_make(width, 0, 0), vec3_make(0, height, 0));
    return shape;
}

static inline soup soup_cube(float side)
{
    soup shape = {0};
    soup_add_box(&shape, vec3_splat(0), vec3_splat(side));
    return shape;
}

/* Maps the unit square onto a surface. */
typedef vec3 patch(float u, float v);

static inline vec3 patch_normal(patch *surface, float u, float v)
{
    const float step = 1e-3F;
    v = CLAMP(v, step, 1 - step);
    return vec3_normalize(vec3_cross(vec3_subtract(surface(u + step, v), surface(u - step, v)),
                                     vec3_subtract(surface(u, v + step), surface(u, v - step))));
}

/* Smooth, with the patch's parameters as TEXCOORD_0. */
static inline soup soup_patch(patch *surface, uint32_t columns, uint32_t rows)
{
    soup shape = {0};
    for (uint32_t row = 0; row < rows; row++)
        for (uint32_t column = 0; column < columns; column++)
            for (size_t i = 0; i < COUNT_OF(QUAD_CORNERS); i++) {
                vec2 uv = {((float)column + QUAD_CORNERS[i].x) / (float)columns,
                           ((float)row + QUAD_CORNERS[i].y) / (float)rows};
                ARRAY_PUSH(shape.positions, surface(uv.x, uv.y));
                ARRAY_PUSH(shape.normals, patch_normal(surface, uv.x, uv.y));
                ARRAY_PUSH(shape.uv0, uv);
            }
    return shape;
}

static inline vec3 around_y(float radius, float turns, float height)
{
    return vec3_make(radius * cosf(2 * PI * turns), height, -radius * sinf(2 * PI * turns));
}

static inline vec3 patch_plane(float u, float v)
{
    return vec3_make(4 * u, 0, -4 * v);
}

static inline vec3 patch_sphere(float u, float v)
{
    return around_y(sinf(PI * v), u, -cosf(PI * v));
}

static inline vec3 patch_torus(float u, float v)
{
    return around_y(1 + 0.4F * cosf(2 * PI * v), u, 0.4F * sinf(2 * PI * v));
}

/* A ramp of two turns. */
static inline vec3 patch_spiral(float u, float v)
{
    return around_y(1.5F - v, 2 * u, u);
}

static inline vec3 patch_cylinder(float u, float v)
{
    return around_y(0.5F, u, 2 * v);
}

static inline vec3 patch_cone(float u, float v)
{
    return around_y(1 - v, u, 2 * v);
}

static inline vec3 patch_hills(float u, float v)
{
    return vec3_make(4 * u, 0.3F * sinf(11 * u) * cosf(8 * v), -4 * v);
}

/* Edits go into `draft`. */
typedef struct stage {
    atlas *packer;
    scene *snapshot;
    scene_draft *draft;
    layout *result;
    error err;
} stage;

static inline scene_settings *stage_settings(stage *level)
{
    return scene_draft_edit(level->draft, SCENE_SETTINGS, "");
}

static inline stage stage_create(float density)
{
    stage level = {.packer = atlas_create(), .snapshot = scene_create()};
    level.draft = scene_draft_begin(level.snapshot);
    stage_settings(&level)->density = density;
    return level;
}

static inline void stage_free(stage *level)
{
    scene_draft_abandon(level->draft);
    layout_release(level->result);
    scene_release(level->snapshot);
    atlas_destroy(level->packer);
}

#define BLOB_OF(array)                                                                                       \
    ((array).count ? blob_adopt((array).items, (array).count * sizeof *(array).items) : NULL)

/* Takes over the soup. */
static inline void stage_mesh(stage *level, const char *id, soup shape)
{
    scene_mesh *mesh = scene_draft_replace(level->draft, SCENE_MESH, id);
    mesh->positions = BLOB_OF(shape.positions);
    mesh->normals = BLOB_OF(shape.normals);
    mesh->uv0 = BLOB_OF(shape.uv0);
    mesh->uv1 = BLOB_OF(shape.uv1);
}

static inline scene_object *stage_edit(stage *level, const char *id)
{
    return scene_draft_edit(level->draft, SCENE_OBJECT, id);
}

static inline scene_object *stage_object(stage *level, const char *id, const char *mesh)
{
    scene_object *object = scene_draft_replace(level->draft, SCENE_OBJECT, id);
    object->mesh = text_copy(mesh);
    return object;
}

/* An object and a mesh of one name. */
static inline scene_object *stage_add(stage *level, const char *id, soup shape)
{
    stage_mesh(level, id, shape);
    return stage_object(level, id, id);
}

/* Commits the edits and lays the scene out. If the atlas refuses, the edits are dropped. */
static inline status stage_try(stage *level)
{
    scene *next = NULL;
    layout *result = NULL;
    ck_assert_msg(scene_draft_commit(level->draft, &next, &level->err) == STATUS_OK, "%s",
                  level->err.message);
    status outcome = atlas_update(level->packer, next, &result, &level->err);
    if (outcome == STATUS_OK) {
        scene_release(level->snapshot);
        level->snapshot = scene_retain(next);
        layout_release(level->result);
        level->result = result;
    }
    scene_release(next);
    level->draft = scene_draft_begin(level->snapshot);
    return outcome;
}

static inline const layout_object *stage_placed(const stage *level, const char *id)
{
    return level->result->objects.items[scene_slot_of(level->snapshot, SCENE_OBJECT, id)];
}

static inline bool stage_warns(const stage *level, const char *name, const char *cause)
{
    const text_array *warnings = &level->result->warnings;
    for (size_t i = 0; i < warnings->count; i++)
        if (strstr(warnings->items[i], name) && strstr(warnings->items[i], cause))
            return true;
    return false;
}

static inline void stage_assert_refused(stage *level, const char *name, const char *remedy)
{
    ck_assert_int_ne(stage_try(level), STATUS_OK);
    ck_assert_msg(strstr(level->err.message, name) && strstr(level->err.message, remedy), "%s",
                  level->err.message);
}
