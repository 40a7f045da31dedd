/* A point is enclosed if rays from it meet the backs of faces, and none leaves the mesh. A chart is enclosed
 * if all its points are. Most charts are cleared by their first ray. */
#include "atlas/enclosure.h"

#include "base/parallel.h"

/* In texels: a smaller chart has too little to gain. */
#define SMALLEST_AREA 16.0
/* A chart is tested at one point for this many texels of its area, and of its outline's length. */
#define AREA_A_POINT 4.0
#define LENGTH_A_POINT 2.0
/* In texels: rays start this far off the surface, and twice as far inside its outline. */
#define CLEARANCE 0.02F

enum {
    /* A point from which a ray meets a front gets this many more, most of which must meet backs. */
    RETRIES = 5,
    /* However small a chart is, so many rays must agree. */
    FEWEST_POINTS = 32,
};

typedef enum sight {
    SIGHT_OPEN, /* nothing, or a face that hides nothing */
    SIGHT_FRONT,
    SIGHT_BACK,
} sight;

typedef struct survey {
    const surface *shape;
    const chart_set *set;
    const sight_tree *tree;
    uint32_t draws; /* of the sequence that spreads the rays */
} survey;

/* The next point of an additive recurrence on the plastic number, in the unit square. */
static vec2 sequence_point(uint32_t index)
{
    return (vec2){(float)(index * 0xc13fa9a9U >> 8) * 0x1p-24F, (float)(index * 0x91e10da5U >> 8) * 0x1p-24F};
}

static sight survey_trace(survey *look, vec3 point, vec3 normal)
{
    vec2 draw = sequence_point(++look->draws);
    float height = 2 * draw.x - 1, radius = sqrtf(1 - height * height), angle = 2 * PI * draw.y;
    vec3 on_sphere = vec3_make(radius * cosf(angle), radius * sinf(angle), height);
    vec3 direction = vec3_normalize(vec3_add(vec3_scale(normal, 1 + CLEARANCE), on_sphere));
    sight_hit found =
        sight_cast(look->tree, vec3_add(point, vec3_scale(normal, CLEARANCE)), direction, INFINITY);
    if (found.triangle == SURFACE_NONE)
        return SIGHT_OPEN;
    return !found.is_back ? SIGHT_FRONT : look->shape->faces[found.triangle].hides ? SIGHT_BACK : SIGHT_OPEN;
}

static bool point_is_enclosed(survey *look, vec3 point, vec3 normal)
{
    sight first = survey_trace(look, point, normal);
    if (first != SIGHT_FRONT)
        return first == SIGHT_BACK;
    for (int backs = 0, fronts = 0; 2 * backs <= RETRIES;) {
        sight seen = survey_trace(look, point, normal);
        if (seen == SIGHT_OPEN || (seen == SIGHT_FRONT && 2 * ++fronts > RETRIES))
            return false;
        backs += seen == SIGHT_BACK;
    }
    return true;
}

static bool inside_is_enclosed(survey *look, uint32_t triangle, double points)
{
    const vec3 *corners = &look->tree->shape->positions[3 * (size_t)triangle];
    for (uint32_t i = 0; i < points; i++) {
        vec2 draw = sequence_point(i + 1);
        if (draw.x + draw.y > 1)
            draw = (vec2){1 - draw.x, 1 - draw.y};
        vec3 point = vec3_add(vec3_add(corners[0], vec3_scale(vec3_subtract(corners[1], corners[0]), draw.x)),
                              vec3_scale(vec3_subtract(corners[2], corners[0]), draw.y));
        if (!point_is_enclosed(look, point, look->shape->faces[triangle].normal))
            return false;
    }
    return true;
}

/* A face that is sunk into a solid most often shows along one of its edges. */
static bool edge_is_enclosed(survey *look, uint32_t edge)
{
    const surface_face *face = &look->shape->faces[edge / 3];
    vec3 along =
        vec3_subtract(look->tree->shape->positions[corner_next(edge)], look->tree->shape->positions[edge]);
    vec3 inset = vec3_scale(vec3_cross(face->normal, vec3_normalize(along)), 2 * CLEARANCE);
    uint32_t steps = 1 + (uint32_t)(vec3_length(along) * face->scale / LENGTH_A_POINT);
    for (uint32_t step = 0; step < steps; step++) {
        vec3 offset = vec3_add(vec3_scale(along, ((float)step + 0.5F) / (float)steps), inset);
        if (!point_is_enclosed(look, vec3_add(look->tree->shape->positions[edge], offset), face->normal))
            return false;
    }
    return true;
}

static bool chart_is_enclosed(survey *look, chart tested, double area)
{
    const uint32_t *triangles = look->set->triangles.items + tested.first;
    for (uint32_t i = 0; i < tested.count; i++)
        if (!inside_is_enclosed(look, triangles[i], 1))
            return false;
    for (uint32_t i = 0; i < tested.count; i++)
        for (uint32_t edge = 3 * triangles[i]; edge < 3 * triangles[i] + 3; edge++)
            if (!chart_edge_is_inner(look->shape, look->set, edge) && !edge_is_enclosed(look, edge))
                return false;
    double points_a_texel = MAX(1 / AREA_A_POINT, FEWEST_POINTS / area);
    for (uint32_t i = 0; i < tested.count; i++)
        if (!inside_is_enclosed(look, triangles[i], points_a_texel * look->shape->faces[triangles[i]].area))
            return false;
    return true;
}

void enclosure_init(enclosure *walls, const surface *shape)
{
    bool is_scaled = false, can_enclose = false;
    for (size_t triangle = 0; triangle < shape->triangle_count; triangle++) {
        is_scaled |= shape->faces[triangle].scale != 1;
        can_enclose |= shape->faces[triangle].hides;
    }
    if (!can_enclose)
        return;
    if (is_scaled) {
        walls->unscaled = surface_create(shape->mesh, shape->stretch);
        shape = &walls->unscaled;
    }
    index_array blockers = {0};
    for (uint32_t triangle = 0; triangle < shape->triangle_count; triangle++)
        if (shape->faces[triangle].area > 0)
            ARRAY_PUSH(blockers, triangle);
    walls->tree = sight_tree_build(shape, blockers);
}

void enclosure_free(enclosure *walls)
{
    sight_tree_free(&walls->tree);
    surface_free(&walls->unscaled);
}

static void charts_mark(void *context, size_t first, size_t end)
{
    survey look = *(const survey *)context;
    for (chart *tested = look.set->charts.items + first; tested < look.set->charts.items + end; tested++) {
        double area = chart_area(look.shape, look.set, *tested);
        look.draws = tested->first;
        tested->is_enclosed = area >= SMALLEST_AREA && chart_is_enclosed(&look, *tested, area);
    }
}

bool enclosure_mark(const enclosure *walls, const surface *shape, chart_set *set)
{
    if (!walls->tree.shape)
        return false;
    parallel_ranges(set->charts.count, CHARTS_PER_TASK, charts_mark, &(survey){shape, set, &walls->tree, 0});
    bool has_found = false;
    for (size_t i = 0; i < set->charts.count; i++)
        has_found |= set->charts.items[i].is_enclosed;
    return has_found;
}
