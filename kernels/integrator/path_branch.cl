/* The state of a path, and how it leaves a vertex. At a vertex that has guides, the path splits: a guided
 * branch is followed to its end first, and the path then resumes along its BSDF sample. A branch does not
 * split again. */

/* Where a path is, and the ray that it traces next. */
typedef struct path_segment {
    surface_point from;
    ray next;
    float3 throughput;
    uint bounce;                            /* the number of reflections so far */
    uint cranny_crossings;                  /* how many of its last segments in a row were short */
    float emitter_ratio, environment_ratio; /* the MIS ratios for what the ray may find */
} path_segment;

/* A path estimates the radiance that comes back to its starting point. It leaves out what that point samples
 * by itself: the MIS share of next-event estimation and, unless it starts in open space, the light of virtual
 * point lights. */
typedef struct path {
    path_segment now;
    float3 radiance;
    uint bounces; /* the limit */
    bool reads_cache, takes_any_guide;
    uint missed_group;    /* the group whose irradiance cache it needed and found empty, or 0 */
    float first_distance; /* the length of its first BSDF sample; FAR_AWAY for a miss */
    float unfaded;        /* the throughput with which it has reached the limit */
    bool first_is_back;   /* that ray hit a back face */

    bool is_in_branch;
    /* The branch's MIS weight, or 1. It joins the throughput only after the branch's first hit, since Russian
     * roulette would end the branch at once. */
    float branch_weight;
    path_segment waiting; /* what the path resumes with */
    sampler waiting_rng;
    /* The part of the radiance that came through a guide of the starting point, and from which direction. */
    float3 guided_radiance, guided_direction;
} path;

/* Sends the path on in the direction of a BSDF sample, and starts a branch if its vertex has guides. The
 * caller has set the ray's limits. */
INLINE void path_leave(const kernel_globals *kg, path *p, float3 direction, const guide_list *guides,
                       sampler *rng)
{
    path_segment *now = &p->now;
    now->next.direction = point_keep_outside(&now->from, direction);
    now->environment_ratio = 1;
    if (!guides_any(guides))
        return;
    float3 throughput = now->throughput;
    now->environment_ratio =
        guided_path_weight(&now->from, direction, guides_pdf(kg, guides, now->from.position, direction));
    now->throughput *= now->environment_ratio;

    sampler branch_rng = {hash_pair(~rng->seed, rng->pair), rng->reversed_index, 0};
    guide_sample guided = guides_sample(kg, guides, now->from.position, sampler_next(&branch_rng));
    if (!(guided.pdf > 0) || bsdf_pdf(&now->from, guided.direction) <= 0)
        return;
    p->waiting = *now, p->waiting_rng = *rng, p->is_in_branch = true;
    *rng = branch_rng;
    now->next.direction = point_keep_outside(&now->from, guided.direction);
    now->throughput = throughput;
    now->environment_ratio = p->branch_weight = guided_path_weight(&now->from, guided.direction, guided.pdf);
    if (now->bounce == 0)
        p->guided_direction = now->next.direction;
}

/* Returns whether there was a branch to end, so that the path goes on. */
INLINE bool path_end_branch(path *p, sampler *rng)
{
    if (!p->is_in_branch)
        return false;
    p->now = p->waiting, *rng = p->waiting_rng;
    p->is_in_branch = false, p->branch_weight = 1;
    if (p->now.bounce == 0)
        p->guided_radiance = p->radiance;
    return true;
}

/* Starts a path along `first`, whose direction is a BSDF sample that has not been kept outside the surface
 * yet. */
INLINE void path_begin(const kernel_globals *kg, path *p, const surface_point *from, ray first, uint bounces,
                       float emitter_ratio, const guide_list *guides, sampler *rng)
{
    p->now.from = *from, p->now.next = first, p->now.throughput = 1;
    p->now.bounce = p->now.cranny_crossings = 0, p->now.emitter_ratio = emitter_ratio;
    p->radiance = p->guided_radiance = p->guided_direction = 0;
    p->bounces = bounces, p->reads_cache = p->takes_any_guide = false, p->missed_group = 0;
    p->unfaded = 0, p->first_distance = FAR_AWAY, p->first_is_back = false;
    p->is_in_branch = false, p->branch_weight = 1;
    path_leave(kg, p, first.direction, guides, rng);
}
