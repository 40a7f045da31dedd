/* Examines what is around a texel's sample point: whether a player can see the point, and how much of the
 * texel's footprint is open. */

/* In texels: how far a texel looks along its surface for walls, and a hidden one for a way out. Bilinear
 * filtering shows no texel that lies deeper in a solid than this. */
#define EXIT_REACH 2.0F
/* This many rays around a point must all hit back faces before an open mesh buries it. */
#define ENCLOSURE_RAYS 32
/* In scene extents: a ray this long crosses the whole scene from any point in it. */
#define SCENE_CROSSING 4
/* In texels, and at most in metres: nobody sees under something that lies this close over a surface, such as
 * a rug or a poster. */
#define COVER_TEXELS 0.25F
#define COVER_METRES 0.05F
/* As a fraction of that: the same for a solid, which may stand on short feet. */
#define SOLID_COVER 0.4F
/* A cover is parallel to its surface, within 25 degrees. */
#define COVER_COSINE 0.9F
/* In texels: an obstacle that is lower than this is relief, such as trim, and one that reaches it is a wall.
 */
#define WALL_HEIGHT 0.6F
/* In texels: a wall that is upright to this height, within UPRIGHT_LEAN, shades the surface smoothly. */
#define TALL_HEIGHT 2.0F
#define UPRIGHT_LEAN 0.1F
/* In texels: a point's view is judged by VIEW_RAYS rays of this length. The first GLANCE_RAYS of them go four
 * ways, which is enough to show that most points are in the open. */
#define VIEW_REACH 3.0F
#define VIEW_RAYS 16
#define GLANCE_RAYS 4
/* A point is behind a sheet if more of its rays than this meet a back face. */
#define MOST_BACK_RAYS 3
/* A point is cramped, as in the gap behind a cupboard, unless LEAST_FREE_RAYS of its rays meet nothing
 * within this many metres, or in all their length. */
#define CRAMPED_METRES 0.4F
#define LEAST_FREE_RAYS 2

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

/* Does the same for what lies `headroom` metres over a point. Where one solid is stacked on another, rounding
 * decides which of their two faces a ray reports, so a short ray back down looks for the lower one. */
INLINE back_face overhead_back_face(kernel_globals *kg, const surface_point *at, const hit *overhead,
                                    float headroom)
{
    back_face side = hit_back_face(kg, overhead, at->face);
    if (side != BACK_FACE_NONE || overhead->instance == NONE || !hit_triangle(kg, overhead)->is_solid)
        return side;
    float margin = lesser(kg->instances[overhead->instance].epsilon, 0.5F * headroom);
    ray down = ray_make(at->position + at->face * (headroom + margin), -at->face, 2 * margin, at->lod);
    down.fronts_only = true;
    hit lower = trace(kg, &down, false);
    bool is_stacked = lower.instance != NONE && hit_triangle(kg, &lower)->is_solid &&
                      dot3(hit_face(kg, &lower), hit_face(kg, overhead)) < -COVER_COSINE;
    return is_stacked ? BACK_FACE_SOLID : BACK_FACE_NONE;
}

/* A mesh with holes, such as a pillar without a bottom, buries a point only if the point sees back faces all
 * around. */
SHARED bool point_is_enclosed(kernel_globals *kg, const surface_point *at)
{
    basis around = basis_around(at->face);
    for (uint i = 0; i < ENCLOSURE_RAYS; i++) {
        float3 step = basis_apply(around, (float3)(circle_point(unit_float(bits_reverse(i))), 0)) *
                      (SCENE_CROSSING * kg->scene->extent);
        hit found = trace_segment(kg, at->position, step, at->lod, false);
        if (hit_back_face(kg, &found, step) == BACK_FACE_NONE)
            return false;
    }
    return true;
}

typedef enum point_view {
    VIEW_OPEN,
    VIEW_CRAMPED,
    VIEW_OF_BACKS
} point_view;

/* Finds whether a point lies behind a sheet or in a narrow space. It looks from a step `away` from the walls,
 * if there is room, so that it sees over their trim. `size` is that of a texel. */
SHARED point_view point_look_around(kernel_globals *kg, const surface_point *at, float3 away, float size)
{
    /* The rays form four rings of equal projected solid angle. These are their squared sines. */
    const float rings[VIEW_RAYS / GLANCE_RAYS] = {0.625F, 0.125F, 0.875F, 0.375F};
    basis around = basis_around(at->face);
    float reach = VIEW_REACH * size;
    float3 eye = at->position + away * trace_segment(kg, at->position, 2 * away, at->lod, false).distance;
    uint backs = 0, free = 0;
    for (uint i = 0; i < VIEW_RAYS && backs <= MOST_BACK_RAYS; i++) {
        if (i == GLANCE_RAYS && !backs && free >= LEAST_FREE_RAYS)
            return VIEW_OPEN;
        float2 place = (float2)(rings[i / GLANCE_RAYS], unit_float(bits_reverse(i)) + 0.5F / VIEW_RAYS);
        float3 step = basis_apply(around, cosine_direction(place)) * reach;
        hit found = trace_segment(kg, eye, step, at->lod, false);
        backs += hit_back_face(kg, &found, step) != BACK_FACE_NONE;
        free += found.instance == NONE || found.distance * reach >= CRAMPED_METRES;
    }
    return backs > MOST_BACK_RAYS ? VIEW_OF_BACKS : free < LEAST_FREE_RAYS ? VIEW_CRAMPED : VIEW_OPEN;
}

/* How well a point can be seen, from best to worst. */
typedef enum concealment {
    CONCEALMENT_NONE,
    CONCEALMENT_CRAMPED, /* it is in a low space, such as under a tent, and is sampled where it is */
    CONCEALMENT_LIKELY,  /* it is behind a sheet, or in a crack that is narrower than a texel */
    CONCEALMENT_COVERED,
    CONCEALMENT_BURIED
} concealment;

typedef struct surroundings {
    concealment concealed;
    float rise;        /* metres: it is better sampled this far up, above a cover on it or beside it */
    float wall_height; /* metres: as in a texel_status */
    uint clearances;   /* as in a texel_record */
    bool has_relief;   /* as in a texel_status */
} surroundings;

/* Returns the step to a corner of the square in which bilinear filtering reads a texel. It lies between the
 * directions `corner` and `corner + 1`. */
INLINE float3 corner_step(const texel_frame *frame, uint corner)
{
    return axis_step(frame->axes[0], frame->axes[1], corner) +
           axis_step(frame->axes[0], frame->axes[1], (corner + 1) % 4);
}

/* What rays along the surface have found. */
typedef struct floor_plan {
    float clearances[4]; /* in steps, at most 1 */
    back_face beside;
    bool is_obstructed;
    float cover; /* metres: the height of the highest cover */
} floor_plan;

INLINE void plan_trace_axes(kernel_globals *kg, const texel_frame *frame, float height, floor_plan *plan)
{
    float3 origin = frame->at.position + frame->at.face * height;
    for (uint axis = 0; axis < 2; axis++) {
        float3 step = frame->axes[axis] * EXIT_REACH;
        /* For most texels, one ray shows that both directions of the axis are open. */
        if (trace_segment(kg, origin - step, 2 * step, frame->at.lod, true).instance == NONE)
            continue;
        plan->is_obstructed = true;
        for (uint direction = axis; direction < 4; direction += 2, step = -step) {
            hit found = trace_segment(kg, origin, step, frame->at.lod, false);
            plan->beside = max(plan->beside, height > 0 ? BACK_FACE_NONE : hit_back_face(kg, &found, step));
            plan->clearances[direction] = lesser(plan->clearances[direction], found.distance * EXIT_REACH);
        }
    }
}

/* Traces from `height` over the point down to each corner. That meets a curtain that hangs clear of the
 * floor, the end of a wall that lies between the axes, and a cover no higher than `highest_cover`. A ray
 * along the surface passes under a cover, which tells it from a step. */
INLINE void plan_trace_corners(kernel_globals *kg, const texel_frame *frame, float height,
                               float highest_cover, floor_plan *plan)
{
    const surface_point *at = &frame->at;
    for (uint corner = 0; corner < 4; corner++) {
        float3 step = corner_step(frame, corner), up = at->face * height;
        hit from_above = trace_segment(kg, at->position + up, step - up, at->lod, false);
        if (from_above.instance == NONE)
            continue;
        plan->is_obstructed = true;
        float along = trace_segment(kg, at->position, step, at->lod, false).distance;
        float top = (1 - from_above.distance) * height;
        if (top < highest_cover && along > from_above.distance &&
            dot3(hit_face(kg, &from_above), at->face) > COVER_COSINE) {
            plan->cover = greater(plan->cover, top);
            continue;
        }
        float *first = plan->clearances + corner, *second = plan->clearances + (corner + 1) % 4;
        float shrink = lesser(2 * along / greater(lesser(*first, *second), TINY), 1.0F);
        *first *= shrink, *second *= shrink;
    }
}

/* Returns whether anything but tall, upright walls limits a point's clearances. */
INLINE bool plan_has_relief(kernel_globals *kg, const texel_frame *frame, const floor_plan *plan,
                            float headroom)
{
    if (headroom <= TALL_HEIGHT * frame->size)
        return true;
    floor_plan above = {{1, 1, 1, 1}};
    plan_trace_axes(kg, frame, TALL_HEIGHT * frame->size, &above);
    bool differs = false;
    for (uint direction = 0; direction < 4; direction++)
        differs |= fabs(above.clearances[direction] - plan->clearances[direction]) > UPRIGHT_LEAN;
    return differs;
}

/* Judges a point that is neither buried nor covered, but has something near it. */
INLINE concealment plan_concealment(kernel_globals *kg, const texel_frame *frame, const floor_plan *plan,
                                    float height)
{
    const float *room = plan->clearances;
    float3 away = frame->at.face * height +
                  0.5F * (frame->axes[0] * (room[0] - room[2]) + frame->axes[1] * (room[1] - room[3]));
    point_view view = point_look_around(kg, &frame->at, away, frame->size);
    if (view == VIEW_CRAMPED && lesser(room[0] + room[2], room[1] + room[3]) >= 1)
        return CONCEALMENT_CRAMPED;
    return view == VIEW_OPEN ? CONCEALMENT_NONE : CONCEALMENT_LIKELY;
}

SHARED surroundings surroundings_trace(kernel_globals *kg, const texel_frame *frame)
{
    float crossing = SCENE_CROSSING * kg->scene->extent, size = frame->size;
    hit overhead = trace_segment(kg, frame->at.position, frame->at.face * crossing, frame->at.lod, false);
    float headroom = overhead.distance * crossing, cover = lesser(COVER_TEXELS * size, COVER_METRES);
    float wall_height = lesser(WALL_HEIGHT * size, 0.5F * headroom);

    bool is_covered = headroom < cover && (!hit_triangle(kg, &overhead)->is_solid ||
                                           headroom + length3(frame->lift) < SOLID_COVER * cover);

    floor_plan plan = {{1, 1, 1, 1},
                       overhead_back_face(kg, &frame->at, &overhead, headroom),
                       wall_height < WALL_HEIGHT * size,
                       0};
#ifdef ON_CPU
    /* Since EXIT_REACH is at least 2, this holds the corners too. */
    float3 reach = EXIT_REACH * GREATER(magnitudes(frame->axes[0]), magnitudes(frame->axes[1]));
    if (!plan.is_obstructed && plan.beside == BACK_FACE_NONE &&
        point_is_in_the_open(kg, &frame->at, GREATER(reach, magnitudes(frame->at.face) * wall_height)))
        return (surroundings){.concealed = CONCEALMENT_NONE, .clearances = ALL_CLEAR};
#endif
    plan_trace_axes(kg, frame, 0, &plan);
    if (!is_covered && plan.beside != BACK_FACE_SOLID) {
        plan_trace_corners(kg, frame, wall_height, cover, &plan);
        if (plan.is_obstructed)
            plan_trace_axes(kg, frame, wall_height, &plan);
    }
    bool has_near = plan.is_obstructed || plan.beside == BACK_FACE_SOLID;
    surroundings seen = {CONCEALMENT_NONE, plan.cover, has_near ? wall_height : 0.0F, 0};
    for (uint direction = 0; direction < 4; direction++)
        seen.clearances |= (uint)(plan.clearances[direction] * 255) << 8 * direction;

    if (plan.beside == BACK_FACE_SOLID ||
        (plan.beside == BACK_FACE_OPEN_MESH && point_is_enclosed(kg, &frame->at))) {
        seen.concealed = CONCEALMENT_BURIED, seen.rise = 0;
    } else if (is_covered) {
        seen.concealed = CONCEALMENT_COVERED;
        seen.rise = hit_triangle(kg, &overhead)->is_solid ? 0.0F : headroom;
    } else if (plan.is_obstructed) {
        seen.concealed = plan_concealment(kg, frame, &plan, wall_height);
        seen.has_relief = seen.clearances != ALL_CLEAR && plan_has_relief(kg, frame, &plan, headroom);
    }
    return seen;
}
