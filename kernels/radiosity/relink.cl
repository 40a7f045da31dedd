/* Traces links, and stores the patches that they lead to. */

#ifdef ON_CPU
/* A link whose ray has been traced to its first hit. */
typedef struct link_cast {
    float3 direction;
    hit first;
    uint link;
    uint patch; /* under that hit, on its front; or NO_PATCH */
} link_cast;
#endif

/* The links of one patch that a lane is tracing. */
typedef struct relinking {
    uint patch;
    patch_receiver receiver;
    float coarsest; /* the largest patch size that a link has hit */
    bool differs;   /* a link has come out differently */
#ifdef ON_CPU
    uint cast_count;
    link_cast casts[PATCH_LINKS];
#endif
} relinking;

INLINE void link_store(const kernel_globals *kg, relinking *work, uint link, uint target, float length)
{
    ulong at = work->patch * (ulong)PATCH_LINKS + link;
    work->differs |= kg->links[at] != target | kg->link_lengths[at] != length;
    kg->write.links[at] = target, kg->write.link_lengths[at] = length;
}

INLINE void link_end_at(kernel_globals *kg, relinking *work, uint link, const ray *r, const path_hit *end)
{
    uint target = end->is_lit_side ? max(hit_connected_patch(kg, r, end), (uint)LOST_PATCH) : NO_PATCH;
    if (end->is_lit_side)
        work->coarsest = greater(work->coarsest, kg->instances[end->found.instance].patch_size);
    link_store(kg, work, link, target, end->is_plain ? end->found.distance : -end->found.distance);
}

INLINE void link_retrace(kernel_globals *kg, relinking *work, uint link, float3 direction)
{
    ray r;
    path_hit end = link_trace_along(kg, &work->receiver, link, direction, &r);
    link_end_at(kg, work, link, &r, &end);
}

INLINE void relinking_begin(const kernel_globals *kg, relinking *work, uint patch, float coarsest)
{
    PREFETCH(kg->links + patch * (ulong)PATCH_LINKS, PATCH_LINKS);
    PREFETCH(kg->link_lengths + patch * (ulong)PATCH_LINKS, PATCH_LINKS);
    work->patch = patch;
    work->receiver = receiver_make(kg, patch);
    work->coarsest = coarsest;
    work->differs = false;
#ifdef ON_CPU
    work->cast_count = 0;
#endif
}

#ifdef ON_CPU
/* Finding a hit's patch takes two reads that miss the cache. So a processor traces all the rays first, and
 * then makes those reads for all of them together. */
INLINE void relinking_add(kernel_globals *kg, relinking *work, uint link, float3 direction)
{
    link_cast *cast = work->casts + work->cast_count++;
    ray r = ray_make(work->receiver.at.position, direction, FAR_AWAY, work->receiver.at.lod);
    cast->direction = direction, cast->link = link;
    cast->first = trace(kg, &r, false);
}

/* Most links end on the front of something that neither emits nor is see-through, and flush with its patch.
 * These need neither a material nor a shading normal. */
INLINE void link_cast_end(kernel_globals *kg, relinking *work, const link_cast *cast)
{
    const hit *first = &cast->first;
    if (first->instance == NONE) {
        link_store(kg, work, cast->link, NO_PATCH, FAR_AWAY);
        return;
    }
    __global const instance_record *instance = kg->instances + first->instance;
    ray r = ray_make(work->receiver.at.position, cast->direction, FAR_AWAY, work->receiver.at.lod);
    float3 face = hit_face(kg, first);
    if (dot3(face, r.direction) > 0 ||
        (triangle_material(kg, instance, first->triangle)->flags & (MATERIAL_EMITS | MATERIAL_SEE_THROUGH))) {
        link_retrace(kg, work, cast->link, r.direction);
    } else if (cast->patch != NO_PATCH &&
               patch_is_flush(kg->patches + cast->patch, hit_point(kg, &r, first, face).position,
                              instance->epsilon)) {
        work->coarsest = greater(work->coarsest, instance->patch_size);
        link_store(kg, work, cast->link, cast->patch, first->distance);
    } else {
        path_hit end = {*first, face, .is_lit_side = true, .is_plain = true};
        link_end_at(kg, work, cast->link, &r, &end);
    }
}

INLINE void relinking_end(kernel_globals *kg, relinking *work)
{
    for (link_cast *cast = work->casts; cast < work->casts + work->cast_count; cast++) {
        uint mesh_patch = cast->first.instance == NONE ? NONE : hit_mesh_patch(kg, &cast->first);
        cast->patch =
            mesh_patch == NONE ? NO_PATCH : kg->instances[cast->first.instance].first_patch + mesh_patch;
        PREFETCH(kg->patches + cast->patch, 1);
    }
    for (uint i = 0; i < work->cast_count; i++)
        link_cast_end(kg, work, work->casts + i);
}
#else
INLINE void relinking_add(kernel_globals *kg, relinking *work, uint link, float3 direction)
{
    link_retrace(kg, work, link, direction);
}

INLINE void relinking_end(kernel_globals *kg, relinking *work)
{
}
#endif
