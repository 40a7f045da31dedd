/* Decides which other texels' light a texel may have to show. A buried texel is filled from an open one. A
 * texel that bilinear filtering reads from both sides of a wall has rivals beyond that wall, and shows the
 * darker side. */

/* In texels: how far a buried texel looks for an open one to show. */
#define FILL_REACH 3
/* The cosine between two texels' faces must exceed this, so that light does not come round a corner. */
#define FILL_COSINE 0.5F
/* In texels: a neighbour that lies further than this from its place in the atlas belongs to another chart. */
#define STRAY_NEIGHBOUR 2.0F
/* A point at this fraction of the way to a wall is still in front of it. */
#define WALL_APPROACH 0.95F
/* The bits of the centre of the window of rivals, of the eight texels around it, and of the sixteen around
 * those. */
#define RIVAL_CENTRE 0x1000U
#define RIVAL_INNER_RING 0x729c0U
#define RIVAL_OUTER_RING 0x1f8c63fU
/* All bits of that window but those of its left column, and all but those of its right one. */
#define RIVAL_NOT_LEFT 0x1ef7bdeU
#define RIVAL_NOT_RIGHT 0xf7bdefU

INLINE bool texel_faces_alike(const kernel_globals *kg, uint texel, uint other)
{
    uint own = kg->texels[texel].face, others = kg->texels[other].face;
    return own == others || dot3(normal_unpack(others), normal_unpack(own)) > FILL_COSINE;
}

/* Returns the texel whose light a buried one shows: the nearest open texel of its chart, or else itself. This
 * keeps the rim of a rug, and mip maps, from going dark. */
INLINE uint texel_find_fill(const kernel_globals *kg, uint texel)
{
    __global const texel_record *record = kg->texels + texel;
    float nearest =
        square(FILL_REACH * greater(length3(load3(record->axes[0])), length3(load3(record->axes[1]))));
    uint found = texel;
    for (int y = -FILL_REACH; y <= FILL_REACH; y++) {
        for (int x = -FILL_REACH; x <= FILL_REACH; x++) {
            uint other = texel_beside(kg, texel, (int2)(x, y));
            if (other == NONE || kg->statuses[other].state < STATE_MOVED)
                continue;
            float3 apart = load3(kg->texels[other].position) - load3(record->position);
            if (dot3(apart, apart) < nearest && texel_faces_alike(kg, texel, other))
                nearest = dot3(apart, apart), found = other;
        }
    }
    return found;
}

INLINE int2 rival_offset(uint bit)
{
    return (int2)(bit % RIVAL_WINDOW, bit / RIVAL_WINDOW) - RIVAL_WINDOW / 2;
}

/* Returns the bits of a window that touch one of `bits`. */
INLINE uint window_grow(uint bits)
{
    bits |= (bits & RIVAL_NOT_LEFT) >> 1 | (bits & RIVAL_NOT_RIGHT) << 1;
    return bits | bits >> RIVAL_WINDOW | bits << RIVAL_WINDOW;
}

/* Returns a texel's sample point, raised over any relief. */
INLINE float3 texel_raised(const kernel_globals *kg, uint texel, float height)
{
    float own = kg->statuses[texel].wall_height;
    return load3(kg->texels[texel].position) +
           normal_unpack(kg->texels[texel].face) * (own > 0 ? lesser(own, height) : height);
}

SHARED bool texels_are_connected(kernel_globals *kg, uint a, uint b, float height)
{
    return points_are_connected(kg, texel_raised(kg, a, height), normal_unpack(kg->texels[a].face),
                                texel_raised(kg, b, height), normal_unpack(kg->texels[b].face),
                                instance_lod(kg, kg->blocks[a / LANES].instance));
}

/* A texel whose rivals are sought. */
typedef struct rival_search {
    uint texel, shown;
    float3 centre;          /* of the square in which it is read, wherever it is sampled */
    float size, height;     /* metres: of the texel, and at which walls are looked for */
    uint connected, parted; /* the open neighbours, as bits of the window */
    uint unmoved;           /* those of `connected` that are sampled where they lie */
} rival_search;

/* Returns whether a neighbour's own surroundings show that it reaches one that is connected, which saves a
 * ray. `bit` is its place in the window. */
INLINE bool rival_is_clear(const kernel_globals *kg, const rival_search *search, uint other, uint bit)
{
    if (kg->statuses[other].wall_height == 0)
        return window_grow(bit) & search->unmoved;
    const uint beside[4] = {(bit & RIVAL_NOT_RIGHT) << 1, bit << RIVAL_WINDOW, (bit & RIVAL_NOT_LEFT) >> 1,
                            bit >> RIVAL_WINDOW};
    for (uint direction = 0; direction < 4; direction++)
        if ((beside[direction] & search->unmoved) &&
            texels_are_clear(kg, other, texel_beside(kg, other, direction_offset(direction)), direction))
            return true;
    return false;
}

/* Sorts the open neighbours among `bits` by whether the texel that is shown sees them. */
INLINE void rivals_sort(kernel_globals *kg, rival_search *search, uint bits)
{
    for (bits = team_share(bits); bits; bits &= bits - 1) {
        uint bit = bits & -bits;
        int2 offset = rival_offset(LOWEST_BIT(bits));
        uint other = texel_beside(kg, search->texel, offset);
        if (other == NONE || kg->statuses[other].state < STATE_MOVED ||
            !texel_faces_alike(kg, search->texel, other))
            continue;
        float3 u = load3(kg->texels[search->texel].axes[0]), v = load3(kg->texels[search->texel].axes[1]);
        float3 stray =
            load3(kg->texels[other].position) - (search->centre + u * (float)offset.x + v * (float)offset.y);
        if (dot3(stray, stray) > square(STRAY_NEIGHBOUR) * greater(dot3(u, u), dot3(v, v)))
            continue;
        if (other != search->shown && !rival_is_clear(kg, search, other, bit) &&
            !texels_are_connected(kg, search->shown, other, search->height)) {
            search->parted |= bit;
            continue;
        }
        search->connected |= bit;
        search->unmoved |= kg->statuses[other].state == STATE_VALID ? bit : 0;
    }
    search->unmoved = team_unite(kg, search->unmoved);
}

/* A post or the end of a wall parts nothing, since light goes round it. */
INLINE void rivals_walk_round(kernel_globals *kg, rival_search *search)
{
    for (uint fresh = search->connected; teams_any(kg, fresh && search->parted);) {
        uint reached = 0;
        for (uint bits = team_share(search->parted & window_grow(fresh)); bits; bits &= bits - 1) {
            uint bit = bits & -bits, to = texel_beside(kg, search->texel, rival_offset(LOWEST_BIT(bits)));
            for (uint from = window_grow(bit) & fresh; from && !(reached & bit); from &= from - 1)
                if (texels_are_connected(kg, texel_beside(kg, search->texel, rival_offset(LOWEST_BIT(from))),
                                         to, search->height))
                    reached |= bit;
        }
        fresh = team_unite(kg, reached);
        search->parted &= ~fresh;
    }
}

/* Returns whether the texel is read on the side of a wall where `other` lies, and a player can see that side.
 * The latter is judged near the wall, where its back or a crack would fill the view. */
INLINE bool rival_reads(kernel_globals *kg, const rival_search *search, uint other)
{
    __global const texel_record *record = kg->texels + search->texel;
    surface_point at = texel_point(kg, other);
    float3 from = texel_raised(kg, other, search->height);
    float3 step = texel_raised(kg, search->shown, search->height) - from;
    hit wall = trace_segment(kg, from, step, at.lod, false);
    if (wall.instance == NONE || hit_back_face(kg, &wall, step) != BACK_FACE_NONE)
        return false;
    float3 face = hit_face(kg, &wall);
    float depth = dot3(face, from + step * wall.distance - search->centre);
    if (depth >= fabs(dot3(face, load3(record->axes[0]))) + fabs(dot3(face, load3(record->axes[1]))))
        return false;
    at.position = from + step * (WALL_APPROACH * wall.distance);
    return point_look_around(kg, &at, face * (0.5F * search->size), search->size) == VIEW_OPEN;
}

INLINE bool texel_may_have_rivals(const kernel_globals *kg, uint texel)
{
    uint shown = kg->statuses[texel].source;
    return kg->statuses[shown].state != STATE_BURIED &&
           (shown != texel || kg->statuses[texel].wall_height > 0);
}

/* Returns a texel's `rivals`. A team that has no texel to search for keeps in step with the others. */
INLINE uint texel_find_rivals(kernel_globals *kg, uint texel, bool searches)
{
    rival_search search = {texel};
    if (searches) {
        hit point = sample_point_hit(texel_sample_point(kg, texel), kg->blocks[texel / LANES].instance);
        texel_frame frame = texel_frame_at(kg, point, NONE);
        search.shown = kg->statuses[texel].source;
        search.centre = frame.at.position + texel_centre_step(kg, texel, &point, &frame);
        search.size = frame.size, search.height = WALL_HEIGHT * frame.size;
    }
    const uint rings[] = {RIVAL_CENTRE, RIVAL_INNER_RING, RIVAL_OUTER_RING};
#pragma nounroll
    for (uint ring = 0; ring < 3; ring++)
        rivals_sort(kg, &search, searches ? rings[ring] : 0);
    search.connected = team_unite(kg, search.connected), search.parted = team_unite(kg, search.parted);
    rivals_walk_round(kg, &search);

    /* The light of a side is taken from its texels that lie nearest. */
    uint rivals = 0;
#pragma nounroll
    for (uint is_outer = 0; is_outer < 2; is_outer++) {
        uint ring = is_outer ? ~RIVAL_INNER_RING & ~window_grow(rivals) : RIVAL_INNER_RING;
        for (uint bits = team_share(search.parted & ring); bits; bits &= bits - 1)
            if (rival_reads(kg, &search, texel_beside(kg, texel, rival_offset(LOWEST_BIT(bits)))))
                rivals |= bits & -bits;
        rivals = team_unite(kg, rivals);
    }
    return rivals;
}
