/* Decides where each texel is sampled, so that light does not leak. A texel that lies inside a solid is moved
 * out to where its light will be seen. One whose centre lies past the edge of its chart is moved onto the
 * surface that continues there. */

/* In texels: how far a buried texel looks for a way out. Bilinear filtering shows no texel that lies deeper
 * in a solid than this. */
#define EXIT_REACH 2.0F
/* As a fraction of that reach: a moved texel ends this far outside the solid, clear of its face. */
#define EXIT_MARGIN 0.02F
/* As a fraction of that reach: how far below a moved texel its surface may lie. */
#define EXIT_DROP 0.25F
/* Scales the sum of two axis steps to a diagonal step of about the same length. */
#define DIAGONAL_SCALE 0.75F
/* This many rays around a point must all hit back faces before an open mesh buries it. */
#define ENCLOSURE_RAYS 32
/* In scene extents: a ray this long crosses the whole scene from any point in it. */
#define SCENE_CROSSING 4

/* What a ray has hit from behind. Later values are stronger evidence that its origin is buried. */
typedef enum back_face {
    BACK_FACE_NONE,
    BACK_FACE_OPEN_MESH,
    BACK_FACE_SOLID
} back_face;

INLINE back_face hit_back_face(const kernel_globals *kg, const hit *found, float3 direction)
{
    if (found->instance == NONE || dot3(hit_face(kg, found), direction) <= 0)
        return BACK_FACE_NONE;
    return hit_triangle(kg, found)->is_solid ? BACK_FACE_SOLID : BACK_FACE_OPEN_MESH;
}

INLINE back_face back_face_towards(kernel_globals *kg, const surface_point *at, float3 direction)
{
    float3 step = direction * (SCENE_CROSSING * kg->scene->extent);
    hit found = trace_segment(kg, at->position, step, at->lod, false);
    return hit_back_face(kg, &found, direction);
}

/* A mesh with holes, such as a pillar without a bottom, buries a point only if the point sees back faces all
 * around. */
SHARED bool point_is_enclosed(kernel_globals *kg, const surface_point *at)
{
    basis around = basis_around(at->face);
    for (uint i = 0; i < ENCLOSURE_RAYS; i++) {
        float3 direction = basis_apply(around, (float3)(circle_point(unit_float(bits_reverse(i))), 0));
        if (back_face_towards(kg, at, direction) == BACK_FACE_NONE)
            return false;
    }
    return true;
}

typedef struct surroundings {
    bool is_buried;
    uint clearances; /* as in a texel_record */
} surroundings;

/* Traces along the normal and along both axes, to find whether a point is buried and how much room it has. */
SHARED surroundings surroundings_trace(kernel_globals *kg, const texel_frame *frame)
{
    back_face overhead = back_face_towards(kg, &frame->at, frame->at.face), beside = BACK_FACE_NONE;
    surroundings seen = {false, 0};
    for (uint axis = 0; axis < 2; axis++) {
        float3 step = frame->axes[axis] * EXIT_REACH;
        /* For most texels, one ray shows that both directions of the axis are open. */
        if (trace_segment(kg, frame->at.position - step, 2 * step, frame->at.lod, true).instance == NONE) {
            seen.clearances |= 0xff00ffU << 8 * axis;
            continue;
        }
        for (uint direction = axis; direction < 4; direction += 2, step = -step) {
            hit found = trace_segment(kg, frame->at.position, step, frame->at.lod, false);
            beside = max(beside, hit_back_face(kg, &found, step));
            seen.clearances |= (uint)(lesser(found.distance * EXIT_REACH, 1.0F) * 255) << 8 * direction;
        }
    }
    seen.is_buried = max(overhead, beside) == BACK_FACE_SOLID ||
                     (max(overhead, beside) == BACK_FACE_OPEN_MESH && point_is_enclosed(kg, &frame->at));
    return seen;
}

/* Moves a buried texel through the nearest of eight exits that ends in the open and has surface below it.
 * Returns whether there is one. */
INLINE bool texel_move_out(kernel_globals *kg, texel_frame *frame, float epsilon)
{
    texel_frame best = *frame;
    float nearest = FAR_AWAY;
    for (uint way = 0; way < 8; way++) {
        float3 step = axis_step(frame->axes[0], frame->axes[1], way % 4) * EXIT_REACH;
        if (way >= 4)
            step = DIAGONAL_SCALE *
                   (step + axis_step(frame->axes[0], frame->axes[1], (way + 1) % 4) * EXIT_REACH);
        hit found = trace_segment(kg, frame->at.position, step, frame->at.lod, false);
        float length = length3(step);
        if (hit_back_face(kg, &found, step) == BACK_FACE_NONE || found.distance * length >= nearest)
            continue;

        texel_frame outside = *frame;
        outside.at.position += step * found.distance + step * greater(EXIT_MARGIN, 4 * epsilon / length);
        float3 down = frame->at.face * -(EXIT_DROP * length + length3(frame->lift) + 2 * epsilon);
        hit below = trace_segment(kg, outside.at.position, down, frame->at.lod, false);
        if (below.instance != NONE && hit_back_face(kg, &below, down) == BACK_FACE_NONE &&
            !surroundings_trace(kg, &outside).is_buried)
            best = outside, nearest = found.distance * length;
    }
    *frame = best;
    return nearest < FAR_AWAY;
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

/* Moves a texel whose centre lies past its chart from `edge`, the nearest point of the chart, to where that
 * centre lies on the adjoining surface. The texels on both sides of a seam then sample the same light, each
 * at its true position. */
INLINE void texel_cross_seam(kernel_globals *kg, uint texel, const hit *edge, texel_frame *frame)
{
    int2 coordinates = texel_coordinates(kg, texel);
    float2 uv = hit_uv(kg, edge), beyond = (float2)(coordinates.x, coordinates.y) + 0.5F - uv;
    float3 step = frame->axes[0] * beyond.x + frame->axes[1] * beyond.y;
    __global const instance_record *instance = kg->instances + edge->instance;
    float3 inset = frame->at.position - hit_position(kg, edge);
    inset -= frame->at.face * dot3(inset, frame->at.face);
    hit reached = surface_step(kg, &frame->at, step - inset, instance->epsilon);
    if (reached.instance == NONE)
        return;
    texel_frame there = texel_frame_at(kg, reached, frame->at.lod);
    if (!normals_agree(&frame->at, &there.at))
        return;

    if (hit_has_texels(kg, &reached)) {
        float2 back = (float2)(dot3(step, there.axes[0]) / dot3(there.axes[0], there.axes[0]),
                               dot3(step, there.axes[1]) / dot3(there.axes[1], there.axes[1]));
        seam_record(kg, kg->write.statuses + texel, 0, edge, uv);
        seam_record(kg, kg->write.statuses + texel, 1, &reached, hit_uv(kg, &reached) - back);
    }
    frame->at = there.at, frame->lift = there.lift;
    for (int i = 0; i < 2; i++)
        frame->axes[i] -= there.at.face * dot3(frame->axes[i], there.at.face);
}

/* Places the texels of a block in world space. A texel stays bound to its patches only if it was valid before
 * and still is.
 *
 * Reads: nothing.
 * Writes: texels, statuses, bindings. */
KERNEL(place_texels, texel_placement_job, LANES)
{
    uint texel = job->block * LANES + lane, index = kg->blocks[job->block].instance;
    __global const instance_record *instance = kg->instances + index;
    __global texel_status *status = kg->write.statuses + texel;
    sample_point_record sample_point = texel_sample_point(kg, texel);
    if (sample_point.triangle == NONE) {
        status->state = sample_point.padded_from == NONE ? STATE_UNUSED : STATE_PADDING;
        status->source = sample_point.padded_from == NONE
                             ? texel
                             : instance->first_block * LANES + sample_point.padded_from;
        return;
    }
    if (!job->is_moved) {
        __global const texel_record *before = kg->texels + texel;
        if (!edit_is_near(kg, load3(before->position), TEXEL_REACH * instance->texel_size))
            return;
        lanes_set_bits(&job->result.is_near_edit, 1);
        float longer_axis = greater(length3(load3(before->axes[0])), length3(load3(before->axes[1])));
        if (!edit_is_near(kg, load3(before->position), (EXIT_REACH + 1) * longer_axis))
            return;
    }

    hit point = sample_point_hit(sample_point, index);
    texel_frame frame = texel_frame_at(kg, point, instance_lod(kg, index));
    status->seam_texels[0] = NONE;
    if (sample_point.mesh_patch & SAMPLE_POINT_OUTSIDE)
        texel_cross_seam(kg, texel, &point, &frame);
    if (largest(magnitudes(frame.lift)) > 0) {
        hit over = trace_segment(kg, frame.at.position, frame.lift, frame.at.lod, false);
        frame.lift *= over.instance == NONE ? 1.0F : 0.5F * over.distance;
        frame.at.position += frame.lift;
    }

    surroundings seen = surroundings_trace(kg, &frame);
    uint state = !seen.is_buried                                 ? STATE_VALID
                 : texel_move_out(kg, &frame, instance->epsilon) ? STATE_MOVED
                                                                 : STATE_BURIED;
    texel_record record = {store3(frame.at.position),
                           {store3(frame.axes[0]), store3(frame.axes[1])},
                           normal_pack(frame.at.normal),
                           normal_pack(frame.at.face),
                           state == STATE_MOVED ? 0 : seen.clearances};
    kg->write.texels[texel] = record;
    if (job->is_new || state != STATE_VALID || status->state != STATE_VALID)
        kg->write.bindings[texel].weights = 0;
    status->state = state;
}

/* In texels: how far a buried texel looks for an open one to show. */
#define FILL_REACH 3
/* The cosine between the two texels' faces must exceed this, so that the fill does not come round a
 * corner. */
#define FILL_COSINE 0.5F

/* Returns the texel whose light a buried one shows: the nearest open texel of its chart, or else itself. This
 * keeps mip maps from going dark where objects touch. */
INLINE uint texel_find_fill(const kernel_globals *kg, uint texel)
{
    __global const texel_record *record = kg->texels + texel;
    float nearest = square(FILL_REACH * length3(load3(record->axes[0])));
    uint found = texel;
    for (int y = -FILL_REACH; y <= FILL_REACH; y++) {
        for (int x = -FILL_REACH; x <= FILL_REACH; x++) {
            uint other = texel_beside(kg, texel, (int2)(x, y));
            if (other == NONE || kg->statuses[other].state < STATE_MOVED)
                continue;
            float3 apart = load3(kg->texels[other].position) - load3(record->position);
            if (dot3(apart, apart) < nearest &&
                dot3(normal_unpack(kg->texels[other].face), normal_unpack(record->face)) > FILL_COSINE)
                nearest = dot3(apart, apart), found = other;
        }
    }
    return found;
}
