/* The preview's patches: where they stand, and which of them a point of a surface belongs to. A patch may
 * straddle a wall, so a point takes only one that it is connected to. Patch p lies in group p / LANES. */

#define CLEARANCE_RAYS 8
#define CLEARANCE_MARGIN 0.9F /* for a wall that stands between two of those rays */
#define MOST_CANDIDATES 3
/* Keeps a closed white room's solve from running away. */
#define BRIGHTEST_COARSE_ALBEDO 0.99F

INLINE __global const instance_record *patch_instance(const world *w, uint patch)
{
    return w->instances + w->groups[patch / LANES].instance;
}

/* The first patch of the side of an instance that `patch` is on. */
INLINE uint side_first_patch(__global const instance_record *instance, uint patch)
{
    return instance->first_patch +
           (patch - instance->first_patch >= instance->site_count ? instance->site_count : 0);
}

INLINE __global const site_record *patch_site(const world *w, uint patch)
{
    __global const instance_record *instance = patch_instance(w, patch);
    return w->sites + instance->first_site + patch - side_first_patch(instance, patch);
}

INLINE bool patch_is_in_use(const world *w, uint patch)
{
    return w->patches[patch].clearance >= 0;
}

INLINE place patch_place(const world *w, uint patch)
{
    __global const patch_record *record = w->patches + patch;
    place at = {load3(record->position), load3(record->normal), load3(record->face),
                instance_viewer(w, w->groups[patch / LANES].instance)};
    return at;
}

/* Whether a place lies on a patch's own surface, less than `radius` from its middle. */
INLINE bool patch_is_within(__global const patch_record *record, const place *at, float radius, float epsilon)
{
    float3 apart = at->position - load3(record->position);
    float distance = length3(apart), height = dot3(apart, load3(record->face));
    float curve = distance * (0.001F + 0.6F * length3(load3(record->normal) - at->normal)) + 2 * epsilon;
    return distance < radius & square(height) <= square(curve);
}

INLINE bool patch_is_connected(world *w, uint patch, const place *at, float epsilon)
{
    __global const patch_record *record = w->patches + patch;
    return patch_is_within(record, at, record->clearance, epsilon) ||
           are_connected(w, at->position, at->normal, load3(record->position), load3(record->normal),
                         at->viewer);
}

/* Of the texel where a ray landed, or of one beside it; NONE if there is none. */
INLINE uint hit_site(const world *w, const hit *found)
{
    uint seat =
        w->instances[found->instance].first_seat + shape_texel(hit_triangle(w, found), hit_uv(w, found));
    uint site = w->quads[seat_quad(seat)];
    if (site != QUAD_MIXED)
        return site;
    return w->seats[seat].triangle == NONE ? NONE : w->seats[seat].site & ~SEAT_OUTSIDE;
}

/* The patch of that texel, on the side that the ray met. */
INLINE uint landing_patch(const world *w, const landing *end)
{
    __global const instance_record *instance = w->instances + end->found.instance;
    uint site = !end->is_back || (instance->flags & INSTANCE_TWO_SIDED) ? hit_site(w, &end->found) : NONE;
    return site == NONE ? NO_PATCH : instance->first_patch + (end->is_back ? instance->site_count : 0) + site;
}

INLINE bool patches_have_favourites(const world *w)
{
    return w->frame->light_count > w->frame->sun_count + 1 && w->frame->blend == 0;
}

/* Has a place prefer the lamp that a patch nearby gets most from. */
INLINE void place_take_favourite(const world *w, place *at, uint patch)
{
    __global const patch_light *light = w->patch_lights + patch;
    at->favourite = light->favourite < w->frame->slot_count ? w->lamp_indices[light->favourite] : NONE;
    at->preference = at->favourite == NONE ? 0.0F : light->preference;
}

/* The patch that stands for the point where a ray landed. */
SHARED uint patch_met(world *w, const ray *r, const landing *end)
{
    __global const instance_record *instance = w->instances + end->found.instance;
    uint own = landing_patch(w, end), first = side_first_patch(instance, own);
    place at = hit_place(w, r, &end->found, end->face);
    if (own == NO_PATCH || patch_is_connected(w, own, &at, instance->epsilon))
        return own;

    __global const word *neighbours = w->sites[instance->first_site + own - first].neighbours;
    uint tried = 0;
    for (uint attempt = 0; attempt < MOST_CANDIDATES; attempt++) {
        uint best = NONE;
        float nearest = FAR_AWAY;
        for (uint i = 0; i < SITE_NEIGHBOURS && neighbours[i] != NONE; i++) {
            float3 apart = load3(w->patches[first + neighbours[i]].position) - at.position;
            if (!(tried >> i & 1) && dot3(apart, apart) < nearest)
                nearest = dot3(apart, apart), best = i;
        }
        if (best == NONE)
            break;
        if (patch_is_connected(w, first + neighbours[best], &at, instance->epsilon))
            return first + neighbours[best];
        tried |= 1U << best;
    }
    return NO_PATCH;
}

INLINE float3 site_albedo(const world *w, __global const site_record *site, uint instance, bool is_back)
{
    float3 sum = 0;
    float cover = 0;
    for (uint i = 0; i < SITE_SEATS; i++) {
        hit point = seat_point(w->seats[w->instances[instance].first_seat + site->seats[i]], instance);
        coating coat = coating_at(w, &point);
        float weight = 1.001F - coat.pass_chance;
        sum += !is_back || (coat.flags & MATERIAL_DOUBLE_SIDED) ? coat.albedo * weight : (float3)(0);
        cover += weight;
    }
    return LESSER(sum / cover, (float3)(BRIGHTEST_COARSE_ALBEDO));
}

INLINE float clearance_measure(world *w, const place *at, float reach)
{
    basis around = basis_around(at->face);
    float nearest = 1;
    for (uint i = 0; i < CLEARANCE_RAYS; i++) {
        float3 step =
            basis_apply(around, (float3)(circle_point((float)i / CLEARANCE_RAYS) * reach * nearest, 0));
        nearest *= feel(w, at->position, step, at->viewer, false).distance;
    }
    return nearest * reach * CLEARANCE_MARGIN;
}

KERNEL(place_patches, LANES)
{
    uint patch = job->id * LANES + lane, index = w->groups[job->id].instance;
    __global const instance_record *instance = w->instances + index;
    __global const site_record *site = patch_site(w, patch);
    __global patch_record *record = w->patches + patch;
    bool is_back = patch - instance->first_patch >= instance->site_count;
    if (site->seats[0] == NONE) {
        record->clearance = -1;
        return;
    }

    if (job->flags & JOB_WHOLE) {
        hit point = seat_point(w->seats[instance->first_seat + site->seats[0]], index);
        place at = footing_at(w, point, NONE).at;
        float side = is_back ? -1.0F : 1.0F;
        record->position = store3(at.position + at.face * ((side - 1) * instance->epsilon));
        record->normal = store3(at.normal * side);
        record->face = store3(at.face * side);
    }
    if (job->flags & (JOB_WHOLE | JOB_PAINT))
        record->albedo = store3(site_albedo(w, site, index, is_back));

    place at = patch_place(w, patch);
    float reach = PATCH_SPREAD * instance->patch_size;
    if ((job->flags & JOB_WHOLE) || change_is_near(w, at.position, reach))
        record->clearance = clearance_measure(w, &at, reach);
}
