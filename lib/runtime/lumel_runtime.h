/* What a game links to use a bake: the probe look-up and the sun's shadow cascades. They need only libc and
 * libm, allocate nothing and keep no state, so any thread may call them. Styles are in lumel_compositor.h.
 * Metres, radians, +Y up, right-handed; colours are linear Rec.709. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Nine RGB coefficients of radiance, at 3 * coefficient + channel. */
#define LUMEL_PROBE_FLOATS 27

typedef enum lumel_placement {
    LUMEL_PLACEMENT_CORNERS, /* the outer probes stand on the box's faces */
    LUMEL_PLACEMENT_CENTRES, /* the probes stand in the middle of equal cells */
} lumel_placement;

/* One entry of probes.json. Start from lumel_probe_grid_defaults(). */
typedef struct lumel_probe_grid {
    float position[3];  /* the middle of the box */
    float size[3];      /* positive */
    uint32_t counts[3]; /* at least 1 */
    lumel_placement placement;
    float intensity;
    float falloff; /* metres outside the box over which the light fades out; 0: no fade */
    int32_t priority;
    const float *sh; /* the caller's; probes run x fastest, then y, then z */
    size_t stride;   /* floats from one probe to the next */
} lumel_probe_grid;

/* A unit box at the origin with 2 x 2 x 2 tightly packed probes on its corners. Set `sh`. */
lumel_probe_grid lumel_probe_grid_defaults(void);

/* Where probe number `index` stands. */
void lumel_probe_position(const lumel_probe_grid *grid, uint32_t index, float position[3]);

/* The lux that one probe gives a surface with the unit `normal`; never negative. */
void lumel_probe_irradiance(const float sh[LUMEL_PROBE_FLOATS], const float normal[3], float irradiance[3]);

/* The grid that lights `point`: of those that hold it, the one of highest priority, then the smallest, then
 * the first; if none does, the nearest. NULL only if `count` is 0. */
const lumel_probe_grid *lumel_probes_choose(const lumel_probe_grid *grids, size_t count,
                                            const float point[3]);

/* The plain blend, as in three.js's LightProbeGrid: the lux on a surface at `point` with the unit `normal`,
 * from the grid that lights it; 0 with no grids. Light leaks through walls, so prefer lumel_volumes_sample().
 */
void lumel_probes_sample(const lumel_probe_grid *grids, size_t count, const float point[3],
                         const float normal[3], float irradiance[3]);

#define LUMEL_VISIBILITY_BYTES 192

/* What one probe can see, as probes.bin and liblumel give it. Zeroed, it sees everything. */
typedef struct lumel_probe_visibility {
    uint16_t words[LUMEL_VISIBILITY_BYTES / sizeof(uint16_t)];
} lumel_probe_visibility;

/* A grid, with its rotation and what its probes can see. Start from lumel_probe_volume_defaults(). */
typedef struct lumel_probe_volume {
    lumel_probe_grid grid;
    float rotation[4];                        /* of the box about its middle: a quaternion x, y, z, w */
    const lumel_probe_visibility *visibility; /* the caller's, one for each probe; NULL for the plain blend */
} lumel_probe_volume;

/* The default grid, with no rotation. Set `grid.sh` and `visibility`. */
lumel_probe_volume lumel_probe_volume_defaults(void);

/* These two are lumel_probe_position() and lumel_probes_choose() for volumes. */
void lumel_volume_position(const lumel_probe_volume *volume, uint32_t index, float position[3]);
const lumel_probe_volume *lumel_volumes_choose(const lumel_probe_volume *volumes, size_t count,
                                               const float point[3]);

/* The lux on a surface at `point` with the unit `normal`, from the probes that no surface hides from it; 0
 * with no volumes. */
void lumel_volumes_sample(const lumel_probe_volume *volumes, size_t count, const float point[3],
                          const float normal[3], float irradiance[3]);

#define LUMEL_CASCADE_COUNT 2

/* A camera. It looks along -back, and its three axes are orthonormal. */
typedef struct lumel_pose {
    float position[3];
    float right[3], up[3], back[3];
} lumel_pose;

/* What the player sees. */
typedef struct lumel_view {
    lumel_pose pose;
    bool orthographic;
    float left, right, bottom, top;    /* the window on the near plane, as for glFrustum or glOrtho */
    float near_distance, far_distance; /* far may be INFINITY */
} lumel_view;

/* A symmetric perspective view; `aspect` is width over height. */
lumel_view lumel_view_perspective(lumel_pose pose, float vertical_field, float aspect, float near_distance,
                                  float far_distance);

/* Start from lumel_sun_shadow_defaults(). */
typedef struct lumel_sun_shadow {
    float direction[3];  /* that the light travels in; of any length but 0 */
    uint32_t map_size;   /* texels along a side of each cascade's map */
    float filter_radius; /* texels that the shadow filter reaches */
    float near_distance; /* of the shadow cameras */
    float far_distance;  /* the view depth at which shadows end */
} lumel_sun_shadow;

/* Straight down, 1024 texels, a filter radius of 1, near 0.5 m and far 500 m. */
lumel_sun_shadow lumel_sun_shadow_defaults(void);

/* An orthographic shadow camera, and the view depths that it serves. */
typedef struct lumel_cascade {
    lumel_pose pose;
    float radius; /* half the side of its square window */
    float near_distance, far_distance;
    uint32_t inset;               /* render into the map less this many texels on every side */
    float begin, fade_begin, end; /* view depths; from `fade_begin` to `end` it fades into the next */
} lumel_cascade;

/* Fits the cascades to a view. False, with `cascades` untouched, if a number is out of its range. */
bool lumel_cascades_fit(const lumel_sun_shadow *sun, const lumel_view *view,
                        lumel_cascade cascades[LUMEL_CASCADE_COUNT]);

/* Each cascade's share of the shadow at a view depth, and last the share of no shadow. They sum to 1. */
void lumel_cascades_shares(const lumel_cascade cascades[LUMEL_CASCADE_COUNT], float depth,
                           float shares[LUMEL_CASCADE_COUNT + 1]);

#ifdef __cplusplus
}
#endif
