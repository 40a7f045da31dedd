/* Decides where each texel is sampled. One that lies in a solid is moved out to where its light will be seen;
 * one that lies past the edge of its chart goes onto the surface that continues there. */

/* In steps of one texel: bilinear filtering shows no texel that lies deeper in a solid than this. */
#define EXIT_REACH 2.0F
#define EXIT_MARGIN 0.02F /* of that reach */
#define ENCLOSURE_RAYS 32

typedef enum cover {
    COVER_NONE,
    COVER_SHEET,
    COVER_SOLID
} cover;

/* What a hit says about the ray's origin: that it lies behind a sheet, or inside a solid. */
INLINE cover hit_cover(const world *w, const hit *found, float3 direction)
{
    if (found->instance == NONE || dot3(hit_face(w, found), direction) <= 0)
        return COVER_NONE;
    return hit_triangle(w, found)->is_solid ? COVER_SOLID : COVER_SHEET;
}

INLINE cover cover_towards(world *w, const place *at, float3 direction)
{
    float3 step = direction * (4 * w->frame->extent);
    hit found = feel(w, at->position, step, at->viewer, false);
    return hit_cover(w, &found, direction);
}

/* A mesh with holes, like a pillar without a bottom, buries a point only if its back is seen all around. */
SHARED bool is_enclosed(world *w, const place *at)
{
    basis around = basis_around(at->face);
    for (uint i = 0; i < ENCLOSURE_RAYS; i++) {
        float3 direction = basis_apply(around, (float3)(circle_point(unit_float(bits_reverse(i))), 0));
        if (cover_towards(w, at, direction) == COVER_NONE)
            return false;
    }
    return true;
}

typedef struct surroundings {
    bool is_buried;
    uint clearances;
} surroundings;

SHARED surroundings look_around(world *w, const footing *stand)
{
    cover overhead = cover_towards(w, &stand->at, stand->at.face), beside = COVER_NONE;
    surroundings seen = {false, 0};
    for (uint axis = 0; axis < 2; axis++) {
        float3 step = stand->axes[axis] * EXIT_REACH;
        /* Mostly, one ray shows that both ways are open. */
        if (feel(w, stand->at.position - step, 2 * step, stand->at.viewer, true).instance == NONE) {
            seen.clearances |= 0xff00ffU << 8 * axis;
            continue;
        }
        for (uint direction = axis; direction < 4; direction += 2, step = -step) {
            hit found = feel(w, stand->at.position, step, stand->at.viewer, false);
            beside = max(beside, hit_cover(w, &found, step));
            seen.clearances |= (uint)(lesser(found.distance * EXIT_REACH, 1.0F) * 255) << 8 * direction;
        }
    }
    seen.is_buried = max(overhead, beside) == COVER_SOLID ||
                     (max(overhead, beside) == COVER_SHEET && is_enclosed(w, &stand->at));
    return seen;
}

/* Takes the nearest way out that ends in the open and still has surface below it. */
INLINE bool move_out(world *w, footing *stand, float epsilon)
{
    footing best = *stand;
    float nearest = FAR_AWAY;
    for (uint way = 0; way < 8; way++) {
        float3 step = axis_step(stand->axes[0], stand->axes[1], way % 4) * EXIT_REACH;
        if (way >= 4)
            step = 0.75F * (step + axis_step(stand->axes[0], stand->axes[1], (way + 1) % 4) * EXIT_REACH);
        hit found = feel(w, stand->at.position, step, stand->at.viewer, false);
        float length = length3(step);
        if (hit_cover(w, &found, step) == COVER_NONE || found.distance * length >= nearest)
            continue;

        footing outside = *stand;
        outside.at.position += step * found.distance + step * greater(EXIT_MARGIN, 4 * epsilon / length);
        float3 down = stand->at.face * -(0.25F * length + length3(stand->lift) + 2 * epsilon);
        hit below = feel(w, outside.at.position, down, stand->at.viewer, false);
        if (below.instance != NONE && hit_cover(w, &below, down) == COVER_NONE &&
            !look_around(w, &outside).is_buried)
            best = outside, nearest = found.distance * length;
    }
    *stand = best;
    return nearest < FAR_AWAY;
}

INLINE void seam_note(const world *w, __global finish_record *finish, uint side, const hit *point, float2 uv)
{
    float2 corner = floor(uv - 0.5F), part = (uv - 0.5F - corner) * 65535;
    finish->seam_texels[side] =
        w->instances[point->instance].first_block * LANES + shape_texel(hit_triangle(w, point), corner);
    finish->seam_fractions[side] = (uint)part.x | (uint)part.y << 16;
}

/* For a texel whose centre lies past the edge of its chart, at `edge`. Both sides of a seam then sample the
 * same light at their own true places. */
INLINE void cross_seam(world *w, uint texel, const hit *edge, footing *stand)
{
    int2 coordinates = texel_coordinates(w, texel);
    float2 uv = hit_uv(w, edge), beyond = (float2)(coordinates.x, coordinates.y) + 0.5F - uv;
    float3 step = stand->axes[0] * beyond.x + stand->axes[1] * beyond.y;
    __global const instance_record *instance = w->instances + edge->instance;
    float3 inset = stand->at.position - hit_position(w, edge);
    inset -= stand->at.face * dot3(inset, stand->at.face);
    hit landed = surface_walk(w, &stand->at, step - inset, instance->epsilon);
    if (landed.instance == NONE)
        return;
    footing there = footing_at(w, landed, stand->at.viewer);
    if (!places_agree(&stand->at, &there.at))
        return;

    if (w->instances[landed.instance].first_block != NONE) {
        float2 back = (float2)(dot3(step, there.axes[0]) / dot3(there.axes[0], there.axes[0]),
                               dot3(step, there.axes[1]) / dot3(there.axes[1], there.axes[1]));
        seam_note(w, w->finishes + texel, 0, edge, uv);
        seam_note(w, w->finishes + texel, 1, &landed, hit_uv(w, &landed) - back);
    }
    stand->at = there.at, stand->lift = there.lift;
    for (int i = 0; i < 2; i++)
        stand->axes[i] -= there.at.face * dot3(stand->axes[i], there.at.face);
}

/* Reports 1 if any texel is close enough to an edit to lose its samples. */
KERNEL(survey_texels, LANES)
{
    uint texel = job->id * LANES + lane, index = w->blocks[job->id].instance;
    __global const instance_record *instance = w->instances + index;
    __global finish_record *finish = w->finishes + texel;
    seat_record seat = texel_seat(w, texel);
    if (seat.triangle == NONE) {
        finish->state = seat.site == NONE ? STATE_UNUSED : STATE_PADDING;
        finish->source = seat.site == NONE ? texel : instance->first_block * LANES + seat.site;
        return;
    }
    if (!(job->flags & JOB_WHOLE)) {
        __global const texel_record *before = w->texels + texel;
        if (!change_is_near(w, load3(before->position), TOUCH_DISTANCE * instance->texel_size))
            return;
        job_report(job, 1);
        float longer_axis = greater(length3(load3(before->axes[0])), length3(load3(before->axes[1])));
        if (!change_is_near(w, load3(before->position), (EXIT_REACH + 1) * longer_axis))
            return;
    }

    hit point = seat_point(seat, index);
    footing stand = footing_at(w, point, instance_viewer(w, index));
    finish->seam_texels[0] = NONE;
    if (seat.site & SEAT_OUTSIDE)
        cross_seam(w, texel, &point, &stand);
    if (largest(magnitudes(stand.lift)) > 0) {
        hit over = feel(w, stand.at.position, stand.lift, stand.at.viewer, false);
        stand.lift *= over.instance == NONE ? 1.0F : 0.5F * over.distance;
        stand.at.position += stand.lift;
    }

    surroundings seen = look_around(w, &stand);
    uint state = !seen.is_buried                          ? STATE_VALID
                 : move_out(w, &stand, instance->epsilon) ? STATE_MOVED
                                                          : STATE_BURIED;
    texel_record record = {store3(stand.at.position),
                           {store3(stand.axes[0]), store3(stand.axes[1])},
                           normal_pack(stand.at.normal),
                           normal_pack(stand.at.face),
                           state == STATE_MOVED ? 0 : seen.clearances};
    w->texels[texel] = record;
    if ((job->flags & JOB_DROP) || state != STATE_VALID || finish->state != STATE_VALID)
        w->bindings[texel].weights = 0;
    finish->state = state;
}
