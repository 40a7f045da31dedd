/* Finds the occluders around a probe, with a short ray through each vertex of its map.
 * lib/runtime/probe_visibility.h describes what is found. Lengths are in spacings, as they are there. */

/* A hit lies on a plane if it is this near to it, and their normals agree to this cosine. */
#define COPLANAR_DISTANCE 0.003F
#define COPLANAR_COSINE 0.95F
/* A plane with this many hits is flat enough to be kept, though another plane could stand for it. */
#define FLAT_HITS 3
/* A plane may stand for a hit that lies up to this far behind it. */
#define STAND_IN_DEPTH 0.15F
/* The octahedron is this fraction of the distance to its nearest hit, as surfaces come nearer between rays.
 */
#define OCTAHEDRON_FRACTION 0.8F
/* The largest 1-norm of a ray's end, which is that of the vertex (2, 2, 1). */
#define FARTHEST_HIT (2.5F * PROBE_SIGHT)
/* A triangle is flat if the normals of its vertices agree with its own to this cosine. */
#define FLAT_COSINE 0.9995F
/* A plane has an edge in sight, as at a door, if a ray beside its hits ends this far behind it. A point may
 * then walk through it, so it is stored at this scale, which makes the probe fade from view that much more
 * slowly. */
#define PASSING_DEPTH 0.05F
#define EDGED_SCALE 0.1F
#define NO_OCCLUDER 0xff

typedef struct probe_surroundings {
    float4 planes[MAP_VERTICES]; /* each distinct plane once: a normal and a distance */
    uchar hit_counts[MAP_VERTICES];
    uchar occluders[MAP_VERTICES]; /* the number that each plane is given */
    uint plane_count;
    /* These two are by vertex. */
    uchar hit_planes[MAP_VERTICES]; /* or NO_OCCLUDER */
    float3 hits[MAP_VERTICES];
} probe_surroundings;

/* Returns a vertex of the map as a point of the octahedron, whose 1-norm is PROBE_MAP_STEPS. */
INLINE int3 map_point(int vertex)
{
    int x = vertex % PROBE_MAP_SIDE - PROBE_MAP_STEPS, y = vertex / PROBE_MAP_SIDE - PROBE_MAP_STEPS;
    int z = PROBE_MAP_STEPS - (int)abs(x) - (int)abs(y), fold = min(z, 0);
    return (int3)(x < 0 ? x - fold : x + fold, y < 0 ? y - fold : y + fold, z);
}

/* The inverse. The vertices on the map's border are there more than once, and this is one of them. */
INLINE int map_vertex(int3 point)
{
    int fold = min(point.z, 0);
    int x = point.x < 0 ? point.x + fold : point.x - fold, y = point.y < 0 ? point.y + fold : point.y - fold;
    return (y + PROBE_MAP_STEPS) * PROBE_MAP_SIDE + x + PROBE_MAP_STEPS;
}

/* Whether a hit is on a small triangle of a smooth surface. */
INLINE bool hit_is_on_curve(const kernel_globals *kg, const hit *found, float spacing)
{
    __global const triangle_record *triangle = hit_triangle(kg, found);
    bool is_curved = false, is_small = true;
    for (int i = 0; i < 3; i++) {
        float3 edge = load3(triangle->corners[i]) - load3(triangle->corners[(i + 1) % 3]);
        is_small &= length3(transform_direction(&kg->instances[found->instance].to_world, edge)) < spacing;
        is_curved |= dot3(unit(load3(triangle->normals[i])), unit(load3(triangle->face))) < FLAT_COSINE;
    }
    return is_curved && is_small;
}

/* Returns the first surface that hides what lies behind it. What the probes light themselves would get bands
 * from hiding its own surface, so its curves hide nothing, and as a solid it hides only what lies beyond it.
 */
INLINE hit trace_occluder(kernel_globals *kg, ray *r, float spacing, float3 *face)
{
    hit found;
    for (uint i = 0; i < MOST_SEE_THROUGH_HITS; i++) {
        found = trace(kg, r, false);
        if (found.instance == NONE)
            break;
        *face = hit_face(kg, &found);
        __global const instance_record *instance = kg->instances + found.instance;
        bool enters_solid = hit_triangle(kg, &found)->is_solid && dot3(*face, r->direction) < 0;
        if (!hit_is_opaque(kg, &found) && material_evaluate(kg, &found).pass_probability > 0.5F)
            ray_pass_through(kg, r, &found);
        else if (instance->first_block == NONE && (enters_solid || hit_is_on_curve(kg, &found, spacing)))
            r->start = found.distance + instance->epsilon;
        else
            break;
    }
    return found;
}

/* Returns the end of the ray through a vertex. */
INLINE float3 map_ray_end(int vertex)
{
    int3 point = map_point(vertex);
    float3 way = (float3)((float)point.x, (float)point.y, (float)point.z);
    return way * (PROBE_SIGHT / largest(magnitudes(way)));
}

/* Leaves for each vertex the normal of the occluder that its ray meets, and the fraction of the ray that is
 * open; or -1 for that.
 *
 * Reads: nothing.
 * Writes: occluder_hits. */
KERNEL(trace_occluders, visibility_job, LANES)
{
    float3 x = load3(job->steps[0]), y = load3(job->steps[1]), z = load3(job->steps[2]);
    float spacing = greater(length3(x), greater(length3(y), length3(z)));
    for (int vertex = (int)lane; vertex < MAP_VERTICES; vertex += LANES) {
        __global vec4 *met = kg->write.occluder_hits + kg->job_index * MAP_VERTICES + vertex;
        *met = (float4)(-1);
        if (map_vertex(map_point(vertex)) != vertex)
            continue;
        float3 end = map_ray_end(vertex), step = x * end.x + y * end.y + z * end.z, face;
        float length = length3(step);
        ray r = ray_make(load3(job->position), step / length, length, NONE);
        r.start = job->near_distance;
        hit found = trace_occluder(kg, &r, spacing, &face);
        if (found.instance == NONE)
            continue;
        float3 normal = unit((float3)(dot3(face, x), dot3(face, y), dot3(face, z)));
        *met = (float4)(dot3(normal, end) < 0 ? -normal : normal, found.distance / length);
    }
}

/* Returns the number of the plane through a hit, which is added if it is new. */
INLINE uint hit_plane_find(probe_surroundings *around, float3 point, float3 normal)
{
    uint plane = 0;
    while (plane < around->plane_count &&
           (dot3(around->planes[plane].xyz, normal) < COPLANAR_COSINE ||
            fabs(dot3(around->planes[plane].xyz, point) - around->planes[plane].w) > COPLANAR_DISTANCE))
        plane++;
    if (plane == around->plane_count) {
        around->planes[around->plane_count++] = (float4)(normal, dot3(normal, point));
        around->hit_counts[plane] = 0, around->occluders[plane] = NO_OCCLUDER;
    }
    around->hit_counts[plane]++;
    return plane;
}

INLINE void hits_group(__global const vec4 *met, probe_surroundings *around)
{
    around->plane_count = 0;
    for (int vertex = 0; vertex < MAP_VERTICES; vertex++) {
        around->hit_planes[vertex] = NO_OCCLUDER;
        if (met[vertex].w < 0)
            continue;
        around->hits[vertex] = map_ray_end(vertex) * met[vertex].w;
        around->hit_planes[vertex] = (uchar)hit_plane_find(around, around->hits[vertex], met[vertex].xyz);
    }
}

/* Returns the chosen plane that a hit lies least far behind, or PROBE_PLANES if none may stand for it. */
INLINE uint stand_in_for(float3 point, const float4 *chosen, uint count)
{
    uint best = PROBE_PLANES;
    float least = STAND_IN_DEPTH;
    for (uint i = 0; i < count; i++) {
        float depth = dot3(chosen[i].xyz, point) - chosen[i].w;
        if (depth >= -COPLANAR_DISTANCE && depth < least)
            best = i, least = depth;
    }
    return best;
}

/* Chooses the planes with the most hits, then the nearest, and returns how many there are. */
INLINE uint planes_choose(probe_surroundings *around, float4 *chosen)
{
    for (uint count = 0; count < PROBE_PLANES; count++) {
        uint best = NONE;
        float most = 0;
        for (int vertex = 0; vertex < MAP_VERTICES; vertex++) {
            uint plane = around->hit_planes[vertex];
            if (plane == NO_OCCLUDER || around->occluders[plane] != NO_OCCLUDER)
                continue;
            float3 point = around->hits[vertex];
            float merit = (float)around->hit_counts[plane] + 1 / (2 + dot3(point, point));
            if (merit > most && (around->hit_counts[plane] >= FLAT_HITS ||
                                 stand_in_for(point, chosen, count) == PROBE_PLANES))
                best = plane, most = merit;
        }
        if (best == NONE)
            return count;
        around->occluders[best] = (uchar)count;
        chosen[count] = around->planes[best];
    }
    return PROBE_PLANES;
}

/* Returns the occluders of a vertex and of its neighbours. An occluder that any corner of a triangle has met
 * then covers the whole triangle, so nothing is seen between the rays. */
INLINE uint mask_dilate(const uchar *masks, int vertex)
{
    int3 point = map_point(vertex);
    uint mask = masks[map_vertex(point)];
    for (int way = 0; way < 4; way++) {
        int a = way & 1 ? 1 : -1, b = way & 2 ? 1 : -1;
        int3 others[3] = {point + (int3)(a, b, 0), point + (int3)(0, a, b), point + (int3)(b, 0, a)};
        for (int i = 0; i < 3; i++)
            if (abs(others[i].x) + abs(others[i].y) + abs(others[i].z) == PROBE_MAP_STEPS)
                mask |= masks[map_vertex(others[i])];
    }
    return mask;
}

INLINE void occluder_store(__global probe_visibility *seen, uint number, float4 occluder)
{
    float4 words = occluder * PROBE_UNIT + (PROBE_ZERO + 0.5F);
    seen->occluders[number][0] = (ushort)words.x, seen->occluders[number][1] = (ushort)words.y;
    seen->occluders[number][2] = (ushort)words.z, seen->occluders[number][3] = (ushort)(words.w - 1);
}

/* Makes a probe's record from those hits. Distances are rounded down, so that no wall is seen through.
 *
 * Reads: occluder_hits.
 * Writes: nothing. */
KERNEL(choose_occluders, visibility_job, 1)
{
    probe_surroundings around;
    hits_group(kg->occluder_hits + kg->job_index * MAP_VERTICES, &around);
    if (!around.plane_count)
        return;
    float4 chosen[PROBE_PLANES];
    uint count = planes_choose(&around, chosen);
    uchar masks[MAP_VERTICES];
    float radius = FARTHEST_HIT;
    for (int vertex = 0; vertex < MAP_VERTICES; vertex++) {
        uint plane = around.hit_planes[vertex];
        masks[vertex] = 0;
        if (plane == NO_OCCLUDER)
            continue;
        uint number = around.occluders[plane] != NO_OCCLUDER
                          ? around.occluders[plane]
                          : stand_in_for(around.hits[vertex], chosen, count);
        masks[vertex] = (uchar)(1 << number);
        if (number == PROBE_PLANES)
            radius = lesser(radius, sum3(magnitudes(around.hits[vertex])));
    }
    uint edged = 0;
    for (int vertex = 0; vertex < MAP_VERTICES; vertex++) {
        uint mask = mask_dilate(masks, vertex);
        job->result.seen.masks[vertex] = (uchar)mask;
        if (!(mask & ~masks[vertex]) || map_vertex(map_point(vertex)) != vertex)
            continue;
        float3 end = masks[vertex] ? around.hits[vertex] : map_ray_end(vertex);
        for (uint i = 0; i < count; i++)
            edged |=
                dot3(chosen[i].xyz, end) - chosen[i].w > PASSING_DEPTH ? mask & ~masks[vertex] & 1 << i : 0;
    }
    for (uint i = 0; i < count; i++)
        occluder_store(&job->result.seen, i, chosen[i] * (edged >> i & 1 ? EDGED_SCALE : 1));
    occluder_store(&job->result.seen, PROBE_PLANES, (float4)(0, 0, 0, OCTAHEDRON_FRACTION * radius));
}
