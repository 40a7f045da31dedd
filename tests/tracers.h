/* One scene in Lumel's tracer and in Embree, so that both can be asked the same rays. */
#pragma once

#include "atlas/atlas.h"
#include "bake/pipeline.h"
#include "tests/embree.h"

/* Texels play no part, so there are few. */
#define TRACERS_DENSITY 1

typedef struct tracers {
    pipeline *bake;
    bake_profile *profile;
    batch *jobs; /* those that tracers_send() has sent */
    RTCDevice embree_device;
    RTCScene embree; /* in the device's coordinates, with a geometry for each object slot */
} tracers;

static inline void tracers_add_object(tracers *both, uint32_t slot)
{
    const scene_object *object = scene_at(both->bake->scene.snapshot, SCENE_OBJECT, slot);
    const scene_mesh *mesh = scene_find(both->bake->scene.snapshot, SCENE_MESH, object->mesh);
    RTCGeometry geometry = rtcNewGeometry(both->embree_device, RTC_GEOMETRY_TYPE_TRIANGLE);
    vec3 *positions = rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                                              sizeof(vec3), mesh->vertex_count);
    uint32_t *indices = rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                                                3 * sizeof(uint32_t), mesh->triangle_count);
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++) {
        indices[corner] = mesh_vertex(mesh, corner);
        positions[indices[corner]] = vec3_subtract(
            affine_point(&object->transform, mesh_position(mesh, corner)), both->bake->scene.origin);
    }
    rtcCommitGeometry(geometry);
    rtcAttachGeometryByID(both->embree, geometry, slot);
    rtcReleaseGeometry(geometry);
}

static inline status tracers_create(device *compute, const scene *given, tracers *both, error *err)
{
    scene_draft *draft = scene_draft_begin(given);
    scene_settings *settings = scene_draft_edit(draft, SCENE_SETTINGS, "");
    settings->density = settings->density > 0 ? settings->density : TRACERS_DENSITY;
    scene *snapshot;
    TRY(scene_draft_commit(draft, &snapshot, err));
    atlas *packer = atlas_create();
    layout *places = NULL;
    *both = (tracers){.profile = NEW(bake_profile, 1), .embree_device = rtcNewDevice(NULL)};
    both->bake = pipeline_create(compute, both->profile, NULL, false);
    both->embree = rtcNewScene(both->embree_device);
    status outcome = atlas_update(packer, snapshot, &places, err);
    if (outcome == STATUS_OK)
        pipeline_update(both->bake, snapshot, places);
    for (uint32_t slot = 0; slot < both->bake->scene.instances.slots.count; slot++)
        if (both->bake->scene.instances.slots.items[slot].casts)
            tracers_add_object(both, slot);
    rtcCommitScene(both->embree);
    layout_release(places);
    atlas_destroy(packer);
    scene_release(snapshot);
    return outcome == STATUS_OK ? workspace_check(both->bake->memory.space, err) : outcome;
}

static inline void tracers_destroy(tracers *both)
{
    rtcReleaseScene(both->embree);
    rtcReleaseDevice(both->embree_device);
    pipeline_destroy(both->bake);
    free(both->profile);
}

/* Answers a ray as the kernel does, apart from naming what blocks a shadow ray. Returns the face's normal. */
static inline vec3 tracers_ask_embree(const tracers *both, ray_record *ray)
{
    struct RTCRayHit query = {
        .ray = {.org_x = ray->origin.x,
                .org_y = ray->origin.y,
                .org_z = ray->origin.z,
                .dir_x = ray->direction.x,
                .dir_y = ray->direction.y,
                .dir_z = ray->direction.z,
                .tfar = ray->distance,
                .mask = ~0U},
        .hit = {.primID = RTC_INVALID_GEOMETRY_ID, .geomID = RTC_INVALID_GEOMETRY_ID},
    };
    if (ray->any) {
        embree_occluded(both->embree, &query.ray);
        ray->instance = query.ray.tfar < 0 ? 0 : NONE;
        return vec3_splat(0);
    }
    embree_intersect(both->embree, &query);
    ray->distance = query.ray.tfar, ray->instance = query.hit.geomID, ray->triangle = query.hit.primID;
    return vec3_make(query.hit.Ng_x, query.hit.Ng_y, query.hit.Ng_z);
}

/* Lumel's answers take three steps, so that the middle one can be timed. The count is a multiple of
 * RAYS_PER_JOB. */
static inline void tracers_send(tracers *both, const ray_record *rays, size_t count)
{
    workspace *space = both->bake->layers.all.items[0]->space;
    both->jobs = batch_begin(&both->bake->dispatch, space, KERNEL_TRACE_RAYS);
    for (word first = 0; first < count; first += RAYS_PER_JOB)
        BATCH_ADD(both->jobs, 1, ray_job, .first_ray = first);
    workspace_write(space, BUFFER_RAYS, 0, count, rays);
    batch_send(both->jobs);
    workspace_read(space, BUFFER_JOBS, 0, 1, &(word){0});
}

static inline void tracers_trace(tracers *both)
{
    batch_launch(both->jobs, KERNEL_TRACE_RAYS, (sweep_record){0});
    workspace_read(both->jobs->space, BUFFER_JOBS, 0, 1, &(word){0});
}

static inline void tracers_collect(tracers *both, ray_record *rays, size_t count)
{
    workspace_read(both->bake->memory.space, BUFFER_RAYS, 0, count, rays);
}

/* Two triangles can lie in one place, so only distances are compared. */
static inline bool tracers_agree(const ray_record *a, const ray_record *b, float tolerance)
{
    if (a->any || a->instance == NONE || b->instance == NONE)
        return (a->instance == NONE) == (b->instance == NONE);
    return fabsf(a->distance - b->distance) <= tolerance;
}
