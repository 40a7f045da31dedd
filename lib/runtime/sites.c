#include "sites.h"

#include "halves.h"

#include <stdlib.h>

/* Bilinear filtering on a triangle reads texels whose centres are up to the root of 2 away from it. */
#define REACH 1.5F

/* Writes the weights of the corners at the triangle's point nearest to (x, y), and yields the distance. */
static float triangle_nearest(const lumel_corner corners[3], float x, float y, float weights[3])
{
    float offsets[3][2];
    for (int i = 0; i < 3; i++) {
        offsets[i][0] = corners[i].texel[0] - x;
        offsets[i][1] = corners[i].texel[1] - y;
    }
    float areas[3];
    for (int i = 0; i < 3; i++) {
        const float *a = offsets[(i + 1) % 3];
        const float *b = offsets[(i + 2) % 3];
        areas[i] = a[0] * b[1] - a[1] * b[0];
    }
    float total = areas[0] + areas[1] + areas[2];
    if (total != 0 && areas[0] * total >= 0 && areas[1] * total >= 0 && areas[2] * total >= 0) {
        for (int i = 0; i < 3; i++)
            weights[i] = areas[i] / total;
        return 0;
    }
    float least = INFINITY;
    for (int i = 0; i < 3; i++) {
        const float *from = offsets[i];
        float edge[2] = {offsets[(i + 1) % 3][0] - from[0], offsets[(i + 1) % 3][1] - from[1]};
        float along = -(from[0] * edge[0] + from[1] * edge[1]) / (edge[0] * edge[0] + edge[1] * edge[1]);
        along = float_min(float_max(along, 0), 1);
        float gap[2] = {from[0] + along * edge[0], from[1] + along * edge[1]};
        float squared = gap[0] * gap[0] + gap[1] * gap[1];
        if (squared < least) {
            least = squared;
            weights[i] = 1 - along;
            weights[(i + 1) % 3] = along;
            weights[(i + 2) % 3] = 0;
        }
    }
    return sqrtf(least);
}

/* Of equally near triangles the latest wins, so that placing one again moves its texels. */
static void site_offer(tile_sites *sites, uint32_t x, uint32_t y, const lumel_corner corners[3],
                       const float weights[3], uint8_t nearness)
{
    site_patch *patch = &sites->patches[y / PATCH_SIDE * PATCHES_ACROSS + x / PATCH_SIDE];
    uint32_t texel = y % PATCH_SIDE * PATCH_SIDE + x % PATCH_SIDE;
    if (nearness < patch->nearness[texel])
        return;
    float normal[3] = {0};
    for (int axis = 0; axis < 3; axis++) {
        float origin = corners[0].position[axis];
        float offset = 0;
        for (int i = 0; i < 3; i++) {
            offset += weights[i] * (corners[i].position[axis] - origin);
            normal[axis] += weights[i] * corners[i].normal[axis];
        }
        patch->position[axis][texel] = origin + offset;
    }
    float length = sqrtf(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
    for (int axis = 0; axis < 3; axis++)
        patch->normal[axis][texel] = length > 0 ? normal[axis] / length : 0;
    patch->nearness[texel] = nearness;
    sites->has_moved = true;
}

static bool triangle_place(lumel_compositor *compositor, uint32_t page, const lumel_corner corners[3])
{
    const float size[2] = {(float)compositor->pages[page].width, (float)compositor->pages[page].height};
    uint32_t first[2];
    uint32_t end[2];
    for (int axis = 0; axis < 2; axis++) {
        float low =
            float_min(float_min(corners[0].texel[axis], corners[1].texel[axis]), corners[2].texel[axis]);
        float high =
            float_max(float_max(corners[0].texel[axis], corners[1].texel[axis]), corners[2].texel[axis]);
        first[axis] = (uint32_t)float_min(float_max(low + 0.5F - REACH, 0), size[axis]);
        end[axis] = (uint32_t)float_min(float_max(high + 0.5F + REACH, 0), size[axis]);
    }
    for (uint32_t y = first[1]; y < end[1]; y++) {
        for (uint32_t x = first[0]; x < end[0]; x++) {
            float weights[3] = {0};
            float distance = triangle_nearest(corners, (float)x + 0.5F, (float)y + 0.5F, weights);
            if (distance >= REACH)
                continue;
            tile_state *tile = lumel_tiles_open(compositor, page, x, y);
            if (!tile || (!tile->sites && !(tile->sites = calloc(1, sizeof *tile->sites))))
                return false;
            uint8_t nearness = (uint8_t)(1 + (UINT8_MAX - 1) * (1 - distance / REACH));
            site_offer(tile->sites, x % LUMEL_TILE_SIDE, y % LUMEL_TILE_SIDE, corners, weights, nearness);
            tile->stack.is_stale = true;
        }
    }
    return true;
}

static bool corner_is_sound(const lumel_corner *corner)
{
    bool is_sound = true;
    for (int axis = 0; axis < 3; axis++)
        is_sound = is_sound && fabsf(corner->position[axis]) <= LENGTH_LIMIT &&
                   fabsf(corner->normal[axis]) <= LENGTH_LIMIT &&
                   fabsf(corner->texel[axis % 2]) <= LENGTH_LIMIT;
    return is_sound;
}

bool lumel_compositor_place_triangles(lumel_compositor *compositor, uint32_t page,
                                      const lumel_corner *corners, size_t triangle_count)
{
    bool is_sound = page < compositor->page_count;
    for (size_t i = 0; is_sound && i < 3 * triangle_count; i++)
        is_sound = corner_is_sound(&corners[i]);
    for (size_t i = 0; is_sound && i < triangle_count; i++)
        is_sound = triangle_place(compositor, page, &corners[3 * i]);
    return is_sound;
}

void lumel_compositor_forget_triangles(lumel_compositor *compositor)
{
    for (size_t page = 0; page < compositor->page_count; page++) {
        for (uint32_t i = 0; i < compositor->pages[page].tile_count; i++) {
            tile_state *tile = &compositor->pages[page].tiles[i];
            tile->stack.is_stale |= tile->sites != NULL;
            free(tile->sites);
            tile->sites = NULL;
        }
    }
}

static void bounds_include(site_bounds *bounds, int axis, float low, float high)
{
    bounds->low[axis] = float_min(bounds->low[axis], low);
    bounds->high[axis] = float_max(bounds->high[axis], high);
}

void lumel_sites_measure(tile_sites *sites)
{
    const site_bounds empty = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    sites->bounds = empty;
    for (int index = 0; index < TILE_PATCHES; index++) {
        const site_patch *patch = &sites->patches[index];
        site_bounds *bounds = &sites->patch_bounds[index];
        *bounds = empty;
        for (int axis = 0; axis < 3; axis++) {
            for (int texel = 0; texel < PATCH_TEXELS; texel++)
                if (patch->nearness[texel])
                    bounds_include(bounds, axis, patch->position[axis][texel], patch->position[axis][texel]);
            bounds_include(&sites->bounds, axis, bounds->low[axis], bounds->high[axis]);
        }
    }
    sites->has_moved = false;
}
