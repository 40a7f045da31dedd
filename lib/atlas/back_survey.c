/* A back is judged by random walks that start on it and bounce about the mesh. A walk gets out if it leaves
 * the mesh, or crosses from one front to another that is well away, which happens only in the open. */
#include "atlas/back_survey.h"

#include "atlas/sight_lines.h"
#include "base/parallel.h"

#include <xxhash.h>

/* A sheet's back is seen if this share of its walks get out. */
#define SEEN_SHARE 0.33F
/* In metres: two fronts that are this far apart have open space between them. */
#define OPEN_DISTANCE 0.5F
/* A back that is not sealed in is the wall of a room, however small its openings, if it faces this many
 * metres of space in the mean, and this share of the backs that it faces have the outdoors on their other
 * side. The hollow between a building's inner and outer skins fails the second test. */
#define ROOM_DISTANCE 0.7F
#define ROOM_OUTER_SHARE 0.75F
#define WALKS_PER_SQUARE_METRE 4.0F
/* A point stands in a cavity if this share of its view is that cavity's backs. */
#define CAVITY_VIEW_SHARE 0.25F
/* In epsilons: how far off its surface a ray starts. */
#define RAY_OFFSET 2.0F
#define GOLDEN_TURN 0.618034F

enum {
    FEWEST_WALKS = 6,
    MOST_WALKS = 256,
    WALK_STEPS = 3,
    VIEW_RAYS = 64,
    SHEETS_PER_TASK = 16,
    MOST_LAZY_TRIANGLES = 32768,
};

typedef struct verdict {
    bool is_seen;
    uint32_t facing; /* the shell whose backs it mostly faces, or else its own */
} verdict;

struct back_survey {
    scene_mesh *mesh;
    surface shape;
    sheet_set set;
    index_array blockers; /* until the tree takes them over */
    sight_tree tree;      /* zeroed until it is needed, which for a mesh of solids may be never */
    verdict *verdicts;    /* by sheet */
    uint32_t *cavities;   /* by sheet: an index in `cavity_bounds`, or SURFACE_NONE */
    ARRAY(box) cavity_bounds;
    blob *open_backs; /* those that are seen with no room */
};

static void tree_ensure(back_survey *survey)
{
    if (!survey->tree.shape) {
        survey->tree = sight_tree_build(&survey->shape, survey->blockers);
        survey->blockers = (index_array){0};
    }
}

/* Returns two numbers in [0, 1), and moves on. */
static vec2 random_next(uint64_t *state)
{
    *state = XXH3_64bits(state, sizeof *state);
    return (vec2){(float)(*state >> 40) * 0x1p-24F, (float)(*state & 0xffffff) * 0x1p-24F};
}

static vec3 sphere_point(vec2 random)
{
    float height = 1 - 2 * random.x, radius = sqrtf(1 - height * height), turn = 2 * PI * random.y;
    return vec3_make(radius * cosf(turn), height, radius * sinf(turn));
}

static vec3 step_along(vec3 origin, vec3 direction, float distance)
{
    return vec3_add(origin, vec3_scale(direction, distance));
}

/* What the walks from one sheet have found. */
typedef struct tally {
    uint32_t out;
    uint32_t backs, outer_backs; /* that their first steps have hit */
    float distance;              /* the sum of their first steps */
    uint32_t facing, lead;       /* the shell that leads Boyer and Moore's majority vote, and by how much */
} tally;

static void tally_vote(tally *sums, uint32_t shell)
{
    if (sums->lead == 0)
        sums->facing = shell;
    sums->lead = sums->facing == shell ? sums->lead + 1 : sums->lead - 1;
}

/* Counts a back that a first step has hit at `point`. */
static void tally_back(const back_survey *survey, uint32_t triangle, vec3 point, tally *sums)
{
    vec3 normal = survey->shape.faces[triangle].normal;
    vec3 outside = step_along(point, normal, RAY_OFFSET * survey->tree.epsilon);
    sums->backs++;
    sums->outer_backs += sight_cast(&survey->tree, outside, normal, INFINITY).triangle == SURFACE_NONE;
    tally_vote(sums, survey->set.shells[triangle]);
}

static void walk(const back_survey *survey, vec3 point, vec3 normal, uint64_t *random, tally *sums)
{
    float offset = RAY_OFFSET * survey->tree.epsilon;
    point = step_along(point, normal, offset);
    bool was_back = true;
    for (int step = 0; step < WALK_STEPS; step++) {
        vec3 direction = vec3_normalize(vec3_add(normal, sphere_point(random_next(random))));
        sight_hit hit = sight_cast(&survey->tree, point, direction, INFINITY);
        if (hit.triangle == SURFACE_NONE || (!was_back && !hit.is_back && hit.distance > OPEN_DISTANCE)) {
            sums->out++;
            return;
        }
        if (step == 0)
            sums->distance += hit.distance;
        if (step == 0 && hit.is_back)
            tally_back(survey, hit.triangle, step_along(point, direction, hit.distance), sums);
        normal = vec3_scale(survey->shape.faces[hit.triangle].normal, hit.is_back ? -1 : 1);
        float clearance = offset / -vec3_dot(normal, direction);
        point = step_along(point, direction, hit.distance - MIN(clearance, hit.distance));
        was_back = hit.is_back;
    }
}

static vec3 triangle_point(const vec3 *corners, vec2 random)
{
    float reach = sqrtf(random.x);
    vec3 point = step_along(corners[0], vec3_subtract(corners[1], corners[0]), reach * random.y);
    return step_along(point, vec3_subtract(corners[2], corners[0]), reach * (1 - random.y));
}

static uint32_t sheet_shell(const sheet_set *set, size_t index)
{
    return set->shells[set->triangles.items[set->sheets.items[index].first]];
}

static verdict sheet_judge(const back_survey *survey, size_t index)
{
    const sheet *part = &survey->set.sheets.items[index];
    const uint32_t *triangle = survey->set.triangles.items + part->first, *last = triangle + part->count - 1;
    const surface_face *faces = survey->shape.faces;
    tally sums = {.facing = sheet_shell(&survey->set, index)};
    if (survey->set.is_solid[sums.facing])
        return (verdict){.facing = sums.facing};

    uint32_t count = (uint32_t)MIN(FEWEST_WALKS + WALKS_PER_SQUARE_METRE * part->area, MOST_WALKS);
    uint64_t random = index;
    float passed = faces[*triangle].area;
    for (uint32_t i = 0; i < count; i++) {
        while (triangle < last && passed < ((float)i + 0.5F) / (float)count * part->area)
            passed += faces[*++triangle].area;
        walk(survey, triangle_point(survey->shape.positions + 3 * (size_t)*triangle, random_next(&random)),
             vec3_scale(faces[*triangle].normal, -1), &random, &sums);
    }
    bool lines_room = sums.distance >= ROOM_DISTANCE * (float)count &&
                      (float)sums.outer_backs >= ROOM_OUTER_SHARE * (float)sums.backs;
    return (verdict){lines_room || (float)sums.out >= SEEN_SHARE * (float)count, sums.facing};
}

static void sheets_judge(void *context, size_t first, size_t end)
{
    back_survey *survey = context;
    for (size_t index = first; index < end; index++)
        survey->verdicts[index] = sheet_judge(survey, index);
}

/* Hidden backs share a cavity with the rest of their shell, and with the backs that they face. */
static void cavities_find(back_survey *survey)
{
    const sheet_set *set = &survey->set;
    uint32_t *parents = forest_create(survey->shape.point_count);
    for (size_t i = 0; i < set->sheets.count; i++)
        if (!survey->verdicts[i].is_seen)
            forest_join(parents, sheet_shell(set, i), survey->verdicts[i].facing);

    uint32_t *numbers = NEW(uint32_t, survey->shape.point_count); /* 1 + the cavity of each root */
    survey->cavities = NEW(uint32_t, set->sheets.count);
    for (size_t i = 0; i < set->sheets.count; i++) {
        uint32_t *number = &numbers[forest_root(parents, sheet_shell(set, i))];
        if (!*number && !survey->verdicts[i].is_seen) {
            ARRAY_PUSH(survey->cavity_bounds, box_empty());
            *number = (uint32_t)survey->cavity_bounds.count;
        }
    }
    for (size_t i = 0; i < set->sheets.count; i++)
        survey->cavities[i] = numbers[forest_root(parents, sheet_shell(set, i))] - 1;
    for (size_t triangle = 0; triangle < survey->shape.triangle_count; triangle++) {
        uint32_t owner = set->owners[triangle];
        if (owner == SURFACE_NONE || survey->cavities[owner] == SURFACE_NONE)
            continue;
        box *bounds = &survey->cavity_bounds.items[survey->cavities[owner]], grown = *bounds;
        for (size_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++)
            grown = box_include(grown, mesh_position(survey->mesh, corner));
        *bounds = grown;
    }
    free(numbers);
    free(parents);
}

static blob *backs_list(const back_survey *survey, const index_array *rooms)
{
    bool *is_room = NEW(bool, survey->cavity_bounds.count);
    for (size_t i = 0; i < rooms->count; i++)
        is_room[rooms->items[i]] = true;
    index_array backs = {0};
    for (uint32_t triangle = 0; triangle < survey->shape.triangle_count; triangle++) {
        uint32_t owner = survey->set.owners[triangle];
        if (owner != SURFACE_NONE &&
            (survey->verdicts[owner].is_seen ||
             (survey->cavities[owner] != SURFACE_NONE && is_room[survey->cavities[owner]])))
            ARRAY_PUSH(backs, triangle);
    }
    free(is_room);
    return backs.count ? blob_adopt(backs.items, backs.count * sizeof *backs.items) : NULL;
}

typedef struct preparing {
    back_survey *survey;
    const uint8_t *sides;
    bool is_large;
} preparing;

/* Few large meshes are all solids, so their trees are built before that is known. */
static void survey_prepare(void *context, size_t half)
{
    const preparing *work = context;
    back_survey *survey = work->survey;
    if (half == 1) {
        survey->set = sheets_find(&survey->shape, work->sides);
        return;
    }
    for (uint32_t triangle = 0; triangle < survey->shape.triangle_count; triangle++)
        if (!(work->sides[triangle] & SIDES_SEE_THROUGH) && survey->shape.faces[triangle].area > 0)
            ARRAY_PUSH(survey->blockers, triangle);
    if (work->is_large)
        tree_ensure(survey);
}

back_survey *back_survey_create(const scene_mesh *mesh, vec3 scale, const uint8_t *sides)
{
    back_survey *survey = NEW(back_survey, 1);
    survey->mesh = scene_item_retain(mesh);
    survey->shape = surface_create(mesh, scale);
    preparing work = {survey, sides, .is_large = mesh->triangle_count > MOST_LAZY_TRIANGLES};
    parallel_run_if(work.is_large, 2, survey_prepare, &work);
    size_t count = survey->set.sheets.count;
    for (size_t i = 0; i < count; i++)
        if (!survey->set.is_solid[sheet_shell(&survey->set, i)])
            tree_ensure(survey);
    survey->verdicts = NEW(verdict, count);
    parallel_ranges(count, SHEETS_PER_TASK, sheets_judge, survey);
    cavities_find(survey);
    survey->open_backs = backs_list(survey, &(index_array){0});
    return survey;
}

void back_survey_destroy(back_survey *survey)
{
    blob_release(survey->open_backs);
    ARRAY_FREE(survey->cavity_bounds);
    free(survey->cavities);
    free(survey->verdicts);
    sight_tree_free(&survey->tree);
    ARRAY_FREE(survey->blockers);
    sheets_free(&survey->set);
    surface_free(&survey->shape);
    scene_item_release(survey->mesh);
    free(survey);
}

uint32_t back_survey_cavity_at(back_survey *survey, vec3 point)
{
    if (survey->cavity_bounds.count == 0 || !box_overlaps(survey->mesh->bounds, (box){point, point}))
        return SURFACE_NONE;
    tree_ensure(survey);
    uint32_t seen[VIEW_RAYS];
    for (int i = 0; i < VIEW_RAYS; i++) {
        vec2 spiral = {((float)i + 0.5F) / VIEW_RAYS, fmodf((float)i * GOLDEN_TURN, 1)};
        sight_hit hit = sight_cast(&survey->tree, vec3_multiply(point, survey->shape.stretch),
                                   sphere_point(spiral), INFINITY);
        uint32_t owner = hit.is_back ? survey->set.owners[hit.triangle] : SURFACE_NONE;
        seen[i] =
            owner == SURFACE_NONE || survey->verdicts[owner].is_seen ? SURFACE_NONE : survey->cavities[owner];
    }
    uint32_t best = SURFACE_NONE;
    int most = (int)(CAVITY_VIEW_SHARE * VIEW_RAYS) - 1;
    for (int i = 0; i < VIEW_RAYS; i++) {
        int count = 0;
        for (int k = i; k < VIEW_RAYS && seen[i] != SURFACE_NONE; k++)
            count += seen[k] == seen[i];
        if (count > most)
            most = count, best = seen[i];
    }
    return best;
}

box back_survey_cavity_bounds(const back_survey *survey, uint32_t cavity)
{
    return survey->cavity_bounds.items[cavity];
}

blob *back_survey_backs(const back_survey *survey, const index_array *rooms)
{
    return rooms->count ? backs_list(survey, rooms) : blob_retain(survey->open_backs);
}
