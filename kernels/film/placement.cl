/* Decides where each texel is sampled, so that it stands for the part of its footprint that can be seen. A
 * texel that lies inside a solid or behind a sheet is moved out. One whose centre lies past the edge of its
 * chart is moved onto the surface that continues there. */

/* As a fraction of EXIT_REACH: a moved texel ends this far outside what hid it, clear of its face. */
#define EXIT_MARGIN 0.02F
/* As a fraction of a step along a surface: how far a curved one may fall away under it. */
#define SURFACE_DROP 0.5F
/* It is still the same surface as long as it has turned by less than 35 degrees, whose cosine this is. */
#define SURFACE_COSINE 0.82F
/* Of 255: a clearance that reaches past its surface is halved down to this, and then given up. */
#define LEAST_HALVED_CLEARANCE 63
/* A way out may lead through this many faces, such as those of a wall and of its skirting. */
#define MOST_EXIT_FACES 3
/* A concealed texel looks along its two axes and its two diagonals, both ways. */
#define EXIT_WAYS 8
/* Scales the sum of two axis steps to a diagonal step of about the same length. */
#define DIAGONAL_SCALE 0.75F

/* Returns the instance whose surface goes on under a point that lies a step along it from a frame, or NONE.
 */
SHARED uint surface_under(kernel_globals *kg, const texel_frame *frame, float3 step, float epsilon)
{
    float3 down = frame->at.face * -(SURFACE_DROP * length3(step) + length3(frame->lift) + 2 * epsilon);
    hit below = trace_segment(kg, frame->at.position + step, down, frame->at.lod, false);
    return below.instance != NONE && dot3(hit_face(kg, &below), frame->at.face) > SURFACE_COSINE
               ? below.instance
               : NONE;
}

/* Returns a texel's clearances, cut back to where its surface ends. */
INLINE uint clearances_keep_on_surface(kernel_globals *kg, uint texel, const texel_frame *frame,
                                       uint clearances, bool is_in_place)
{
    float epsilon = block_instance(kg, texel / LANES)->epsilon;
    for (uint direction = 0; direction < 4; direction++) {
        uint room = clearances >> 8 * direction & 0xff,
             next = texel_beside(kg, texel, direction_offset(direction));
        if (is_in_place && next != NONE && texel_lies_on_chart(kg, next))
            continue;
        float3 step = axis_step(frame->axes[0], frame->axes[1], direction) * (0.5F * TEXEL_FOOTPRINT / 255);
        while (room && surface_under(kg, frame, step * (float)room, epsilon) == NONE)
            room = room > LEAST_HALVED_CLEARANCE ? room / 2 : 0;
        clearances = clearances & ~(0xffU << 8 * direction) | room << 8 * direction;
    }
    return clearances;
}

/* A place to which a concealed texel could be moved. */
typedef struct texel_exit {
    float cost; /* metres: how far away it is, and more if it is concealed too; FAR_AWAY if there is none */
    float3 position;
    surroundings seen;
} texel_exit;

/* Follows one of the eight ways out of a concealed texel. An exit that is concealed no more than `worst`
 * replaces `best`, if it costs less. */
INLINE void exit_try(kernel_globals *kg, const texel_frame *frame, uint index, uint way, concealment worst,
                     texel_exit *best)
{
    float epsilon = kg->instances[index].epsilon;
    float3 step = EXIT_REACH * (way < 4 ? axis_step(frame->axes[0], frame->axes[1], way)
                                        : DIAGONAL_SCALE * corner_step(frame, way - 4));
    float reach = length3(step), margin = greater(EXIT_MARGIN, 4 * epsilon / reach), gone = 0;
    texel_frame outside = *frame;
    for (uint face = 0; face < MOST_EXIT_FACES && gone < 1; face++) {
        hit found = trace_segment(kg, outside.at.position, step * (1 - gone), frame->at.lod, false);
        gone += found.distance * (1 - gone) + margin;
        if (found.instance == NONE || gone * reach >= best->cost)
            return;
        outside.at.position = frame->at.position + step * gone;
        if ((hit_triangle(kg, &found)->is_solid && hit_back_face(kg, &found, step) == BACK_FACE_NONE) ||
            surface_under(kg, frame, step * gone, epsilon) != index)
            continue;
        surroundings there = surroundings_trace(kg, &outside);
        float cost = gone * reach + (there.concealed ? TEXEL_REACH * frame->size : 0.0F);
        if (cost < best->cost && there.concealed <= worst)
            best->cost = cost, best->position = outside.at.position, best->seen = there;
    }
}

/* Records where one side of a seam lies in the atlas, for stitching. */
INLINE void seam_record(const kernel_globals *kg, __global texel_status *status, uint side, const hit *point,
                        float2 uv)
{
    float2 corner = floor(uv - 0.5F), part = (uv - 0.5F - corner) * 65535;
    status->seam_texels[side] =
        kg->instances[point->instance].first_block * LANES + shape_texel(hit_triangle(kg, point), corner);
    status->seam_fractions[side] = (uint)part.x | (uint)part.y << 16;
}

/* Returns the step from a texel's sample point, whose frame is given, to the texel's centre. */
INLINE float3 texel_centre_step(const kernel_globals *kg, uint texel, const hit *point,
                                const texel_frame *frame)
{
    int2 coordinates = texel_coordinates(kg, texel);
    float2 beyond = (float2)(coordinates.x, coordinates.y) + 0.5F - hit_uv(kg, point);
    return frame->axes[0] * beyond.x + frame->axes[1] * beyond.y;
}

/* Moves a texel whose centre lies past its chart from `edge`, the nearest point of the chart, to where that
 * centre lies on the adjoining surface. The texels on both sides of a seam then sample the same light, each
 * at its true position. The seam is recorded if `records`. */
INLINE void texel_cross_seam(kernel_globals *kg, uint texel, const hit *edge, bool records,
                             texel_frame *frame)
{
    float3 step = texel_centre_step(kg, texel, edge, frame);
    __global const instance_record *instance = kg->instances + edge->instance;
    float3 inset = frame->at.position - hit_position(kg, edge);
    inset -= frame->at.face * dot3(inset, frame->at.face);
    hit reached = surface_step(kg, &frame->at, step - inset, instance->epsilon);
    if (reached.instance == NONE)
        return;
    texel_frame there = texel_frame_at(kg, reached, frame->at.lod);
    if (!normals_agree(&frame->at, &there.at))
        return;

    if (records && hit_has_texels(kg, &reached)) {
        float2 back = (float2)(dot3(step, there.axes[0]) / dot3(there.axes[0], there.axes[0]),
                               dot3(step, there.axes[1]) / dot3(there.axes[1], there.axes[1]));
        seam_record(kg, kg->write.statuses + texel, 0, edge, hit_uv(kg, edge));
        seam_record(kg, kg->write.statuses + texel, 1, &reached, hit_uv(kg, &reached) - back);
    }
    frame->at = there.at, frame->lift = there.lift;
    for (int i = 0; i < 2; i++)
        frame->axes[i] -= there.at.face * dot3(frame->axes[i], there.at.face);
}

/* Returns the frame at which a texel is sampled if nothing conceals it. */
SHARED texel_frame texel_frame_find(kernel_globals *kg, uint texel, bool records_seam)
{
    uint index = kg->blocks[texel / LANES].instance;
    sample_point_record sample_point = texel_sample_point(kg, texel);
    hit point = sample_point_hit(sample_point, index);
    texel_frame frame = texel_frame_at(kg, point, instance_lod(kg, index));
    if (sample_point.mesh_patch & SAMPLE_POINT_OUTSIDE)
        texel_cross_seam(kg, texel, &point, records_seam, &frame);
    if (largest(magnitudes(frame.lift)) > 0) {
        hit over = trace_segment(kg, frame.at.position, frame.lift, frame.at.lod, false);
        frame.lift *= over.instance == NONE ? 1.0F : 0.5F * over.distance;
        frame.at.position += frame.lift;
    }
    return frame;
}

/* Returns a hash of all that a texel's samples take from its place. */
INLINE uint texel_place_hash(const kernel_globals *kg, uint texel)
{
    __global const texel_record *record = kg->texels + texel;
    __global const texel_status *status = kg->statuses + texel;
    uint3 position = as_uint3(load3(record->position));
    uint key = hash_pair(hash_pair(hash_pair(hash(texel), position.x), position.y), position.z);
    key = hash_pair(hash_pair(key, record->normal), record->clearances);
    return hash_pair(hash_pair(key, status->state), status->has_relief);
}

/* Lifts a texel over any cover, and stores its place. It stays bound to its patches only if it was valid
 * before and still is. */
INLINE void texel_store(kernel_globals *kg, __global texel_placement_job *job, uint texel, texel_frame frame,
                        surroundings seen, uint state)
{
    __global texel_status *status = kg->write.statuses + texel;
    if (seen.rise > 0) {
        float3 rise = frame.at.face * (seen.rise + 2 * block_instance(kg, texel / LANES)->epsilon);
        frame.at.position += rise, frame.lift += rise;
        seen = surroundings_trace(kg, &frame);
    }
    if (seen.clearances != ALL_CLEAR && seen.concealed != CONCEALMENT_BURIED)
        seen.clearances =
            clearances_keep_on_surface(kg, texel, &frame, seen.clearances, state != STATE_MOVED);
    texel_record record = {store3(frame.at.position),
                           {store3(frame.axes[0]), store3(frame.axes[1])},
                           normal_pack(frame.at.normal),
                           normal_pack(frame.at.face),
                           seen.clearances};
    uint before = job->is_moved ? 0 : texel_place_hash(kg, texel);
    kg->write.texels[texel] = record;
    if (state != STATE_VALID || status->state != STATE_VALID)
        kg->write.bindings[texel].weights = 0;
    status->state = state, status->wall_height = seen.wall_height, status->has_relief = seen.has_relief;
    if (!job->is_moved)
        JOB_ADD(&job->result.displacement, texel_place_hash(kg, texel) - before);
}

/* Returns whether the edit can have changed the place of a texel that did not move with it. If it is within
 * TEXEL_REACH at all, the job reports that. */
INLINE bool texel_is_disturbed(const kernel_globals *kg, __global texel_placement_job *job, uint texel)
{
    __global const texel_record *before = kg->texels + texel;
    __global const texel_status *status = kg->statuses + texel;
    float size = kg->blocks[job->block].texel_size;
    float3 sampled = load3(before->position);
    /* A texel of a coarse smooth mesh is sampled far above its triangle, and an edit near either place can
     * change that. */
    hit point = sample_point_hit(texel_sample_point(kg, texel), kg->blocks[job->block].instance);
    float distance = lesser(edit_distance(kg, sampled), edit_distance(kg, hit_position(kg, &point)));
    if (distance > TEXEL_REACH * size)
        return false;
    lanes_set_bits(&job->result.is_near_edit, 1);
    float longer_axis = greater(length3(load3(before->axes[0])), length3(load3(before->axes[1])));
    /* A texel with something near it has looked around, and a concealed one from each of its exits too. */
    float looked = status->wall_height > 0 ? EXIT_REACH * longer_axis + VIEW_REACH * size
                                           : EXIT_REACH * greater(longer_axis, size);
    return status->state != STATE_VALID || distance <= looked;
}

/* Places the texels of a block in world space, each as if it had no way out of what conceals it.
 *
 * Reads: nothing.
 * Writes: texels, statuses, bindings. */
KERNEL(place_texels, texel_placement_job, LANES)
{
    uint texel = job->block * LANES + lane;
    __global texel_status *status = kg->write.statuses + texel;
    sample_point_record sample_point = texel_sample_point(kg, texel);
    if (sample_point.triangle == NONE) {
        status->state = sample_point.padded_from == NONE ? STATE_UNUSED : STATE_PADDING;
        status->source = sample_point.padded_from == NONE
                             ? texel
                             : block_instance(kg, job->block)->first_block * LANES + sample_point.padded_from;
        return;
    }
    if (!job->is_moved && !texel_is_disturbed(kg, job, texel))
        return;
    if (job->is_new)
        status->state = STATE_UNUSED;
    status->seam_texels[0] = NONE;
    texel_frame frame = texel_frame_find(kg, texel, true);
    surroundings seen = surroundings_trace(kg, &frame);
    if (seen.concealed >= CONCEALMENT_LIKELY)
        JOB_OR(job->result.concealed + lane / 32, 1U << lane % 32);
    if (seen.concealed == CONCEALMENT_BURIED)
        JOB_OR(job->result.enclosed + lane / 32, 1U << lane % 32);
    texel_store(kg, job, texel, frame, seen,
                seen.concealed <= CONCEALMENT_LIKELY ? STATE_VALID : STATE_BURIED);
}

/* Moves each concealed texel through the nearest exit that ends in the open. One that is inside a solid also
 * takes an exit into a crack, if there is no other.
 *
 * Reads: nothing.
 * Writes: texels, statuses, bindings. */
KERNEL_WHERE(free_texels, texel_placement_job, LANES *TEAM_SIZE,
             job->result.concealed[0] | job->result.concealed[1])
{
    uint own = lane / TEAM_SIZE, texel = job->block * LANES + own;
    texel_frame frame;
    texel_exit best = {FAR_AWAY};
    if (job->result.concealed[own / 32] >> own % 32 & 1) {
        concealment worst =
            job->result.enclosed[own / 32] >> own % 32 & 1 ? CONCEALMENT_LIKELY : CONCEALMENT_NONE;
        frame = texel_frame_find(kg, texel, false);
        for (uint way = team_member(); way < EXIT_WAYS; way += TEAM_SIZE)
            exit_try(kg, &frame, kg->blocks[job->block].instance, way, worst, &best);
    }
    if (team_is_cheapest(kg, best.cost) && best.cost < FAR_AWAY) {
        frame.at.position = best.position;
        texel_store(kg, job, texel, frame, best.seen, STATE_MOVED);
    }
}
