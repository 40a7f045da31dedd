#include "atlas/bends.h"

#include "atlas/unfold.h"
#include "base/parallel.h"

/* This makes a square corner two texels wide, so that the faces on either side read none in common. */
#define TEXELS_PER_RADIAN 1.5F
/* In radians a texel: bilinear filtering follows a gentler curve as it is. */
#define TIGHT_BEND 0.5F

typedef struct bend_survey {
    const surface *shape;
    float *reaches; /* by point: the longest side of any face there */
    float *bends;
} bend_survey;

/* The change of the shading normal from the start of an edge to its end, and to the third corner. */
static void edge_turns(const surface *shape, uint32_t edge, vec3 turns[2])
{
    vec3 normal = surface_normal(shape, edge);
    turns[0] = vec3_subtract(surface_normal(shape, corner_next(edge)), normal);
    turns[1] = vec3_subtract(surface_normal(shape, corner_previous(edge)), normal);
}

/* A bevel runs along an edge, so there are long faces at its corners. Among small faces alone, the turns are
 * the roughness of a fine mesh, and widening them would crumple its chart. */
static void faces_survey(void *context, size_t first, size_t end)
{
    const bend_survey *survey = context;
    const surface *shape = survey->shape;
    for (uint32_t triangle = (uint32_t)first; triangle < end; triangle++) {
        vec3 turns[2];
        edge_turns(shape, 3 * triangle, turns);
        float gentle = TIGHT_BEND * shape->faces[triangle].width, reach = 0;
        if (MAX(vec3_dot(turns[0], turns[0]), vec3_dot(turns[1], turns[1])) <= gentle * gentle)
            continue;
        for (uint32_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++)
            reach = MAX(reach, survey->reaches[shape->points[corner]]);
        survey->bends[triangle] = MIN(reach, TEXELS_PER_RADIAN);
    }
}

float *bends_measure(const surface *shape)
{
    bend_survey survey = {shape, NEW(float, shape->point_count), NEW(float, shape->triangle_count)};
    for (uint32_t triangle = 0; triangle < shape->triangle_count; triangle++) {
        const surface_face *face = &shape->faces[triangle];
        float longest = face->area > 0 ? 2 * face->area / face->width : 0;
        for (uint32_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++)
            survey.reaches[shape->points[corner]] = MAX(survey.reaches[shape->points[corner]], longest);
    }
    parallel_ranges(shape->triangle_count, TRIANGLES_PER_TASK, faces_survey, &survey);
    free(survey.reaches);
    return survey.bends;
}

flat_triangle bends_unfold(const surface *shape, const float *bends, uint32_t edge)
{
    flat_triangle truth = unfold_true(shape->positions, edge);
    if (bends[edge / 3] == 0)
        return truth;
    vec3 turns[2];
    edge_turns(shape, edge, turns);
    vec3 along = vec3_scale(turns[0], bends[edge / 3]), aside = vec3_scale(turns[1], bends[edge / 3]);
    double base = truth.corner[1].x, square = base * base + vec3_dot(along, along);
    flat_point apex = truth.corner[2];
    double foot = (base * apex.x + vec3_dot(along, aside)) / square;
    vec3 rise = vec3_subtract(aside, vec3_scale(along, (float)foot));
    apex.x -= base * foot;
    double length = sqrt(square), height = sqrt(flat_dot(apex, apex) + vec3_dot(rise, rise));
    return (flat_triangle){{{0, 0}, {length, 0}, {foot * length, height}}};
}
