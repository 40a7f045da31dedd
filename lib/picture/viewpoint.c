/* Cameras around the scene, and cameras that stand on its floors, each take a thumbnail of its largest
 * triangles. The one that sees the most different lit faces and tones, evenly and not from too close, wins.
 */
#include "picture/viewpoint.h"

#include "base/parallel.h"

enum {
    SCOUT_TRIANGLES = 3000,
    SCOUT_HEIGHT = 18,
    OUTLINE_STRIDE = 61, /* triangles */
    TRIANGLES_PER_TASK = 4096,
    HEADINGS = 8,
    STANDPOINTS = 20,
    STROLL_ROUNDS = 10,
    FACE_CLASSES = 509,
    OCTAVES_A_TONE = 2, /* the sunlit part of a face counts as another face */
    AREA_CLASSES = 256, /* powers of two */
    PLANE_STEPS = 64,   /* across the scene; parallel faces closer than one step are the same face */
};

#define OUTSIDE_FIELD 0.7F
#define OUTSIDE_MARGIN 1.12F
#define OUTSIDE_PREFERENCE 1.5F
#define EYE_HEIGHT 1.6F       /* metres */
#define EYE_HEIGHT_SHARE 0.5F /* of a lower scene's height */
#define EYE_PITCH 0.14F
#define FLOOR_COSINE 0.9F
#define LEAST_ENCLOSURE 0.7F /* of a picture from within, what is not sky */
#define DARK 0.002F          /* of white */
#define GOLDEN_SHARE 0.618034F

typedef struct scout_triangle {
    vec3 corners[3];
    surface_point middle;
    float floor_area; /* 0 unless one can stand on it */
    uint32_t face;    /* shared by triangles that look like one surface */
    bool is_double_sided;
} scout_triangle;

typedef struct scout {
    const lit_scene *lit;
    float white;
    ARRAY(scout_triangle) triangles;
    ARRAY(vec3) outline; /* the corners of those, and a few of all the others */
    float eye_height;
} scout;

/* Where someone stands in the scene, and how good the view is from there. */
typedef struct stance {
    vec3 eye;
    float heading;
    float score;
} stance;

static int area_class(vec3 normal)
{
    float size = vec3_largest(normal);
    return size > 0 && isfinite(size) ? CLAMP(ilogbf(size) + AREA_CLASSES / 2, 1, AREA_CLASSES - 1) : 0;
}

/* As a share of white. */
static float light_at(const scout *search, surface_point point)
{
    float light = vec3_luminance(lit_irradiance(search->lit, point)) / search->white;
    return light > 0 && isfinite(light) ? light : 0;
}

/* From 0 for black to nearly 1. */
static float brightness_of(float light)
{
    return light / (light + DARK);
}

static scout_triangle triangle_describe(const scout *search, const lit_object *object, uint32_t index)
{
    const lit_scene *lit = search->lit;
    const scene_material *material = lit_material(lit, object, index);
    scout_triangle triangle = {.middle = {object, index, vec3_splat(1.0F / 3), false},
                               .is_double_sided = lit_shows_back(object, index, material)};
    vec3 cross = lit_triangle(object, index, triangle.corners);
    vec3 normal = vec3_normalize(cross);
    if (normal.y > FLOOR_COSINE)
        triangle.floor_area = vec3_length(cross) * brightness_of(light_at(search, triangle.middle));

    vec3 facing = vec3_make(roundf(normal.x), roundf(normal.y), roundf(normal.z));
    float depth = vec3_dot(facing, vec3_subtract(triangle.corners[0], lit->bounds.low));
    long traits[] = {lroundf(facing.x), lroundf(facing.y), lroundf(facing.z),
                     lroundf(depth * PLANE_STEPS / vec3_length(box_size(lit->bounds))),
                     lroundf(vec3_luminance(material->albedo) * PLANE_STEPS)};
    content_hash hash = content_hash_of(traits, sizeof traits);
    triangle.face = (hash.bytes[0] * (UINT8_MAX + 1U) + hash.bytes[1]) % FACE_CLASSES;
    return triangle;
}

typedef struct sizing {
    const lit_object *object;
    byte_array *classes; /* by triangle */
} sizing;

static void triangles_size(void *context, size_t first, size_t end)
{
    const sizing *work = context;
    vec3 corners[3];
    for (size_t i = first; i < end; i++)
        work->classes->items[i] = (uint8_t)area_class(lit_triangle(work->object, (uint32_t)i, corners));
}

static void object_size(const lit_object *object, byte_array *classes)
{
    ARRAY_RESIZE(*classes, object->mesh->triangle_count);
    parallel_ranges(classes->count, TRIANGLES_PER_TASK, triangles_size, &(sizing){object, classes});
}

/* Takes whole classes of size, the largest first, and an even spread of the class that no longer fits. */
static void triangles_gather(scout *search)
{
    const lit_scene *lit = search->lit;
    size_t counts[AREA_CLASSES] = {0};
    int *largest = NEW(int, lit->objects.count); /* each object's class */
    byte_array sizes = {0};
    for (size_t owner = 0; owner < lit->objects.count; owner++) {
        const lit_object *object = &lit->objects.items[owner];
        object_size(object, &sizes);
        for (uint32_t i = 0; i < sizes.count; i++) {
            largest[owner] = MAX(largest[owner], sizes.items[i]);
            counts[sizes.items[i]]++;
        }
        for (uint32_t i = 0; i < sizes.count; i += OUTLINE_STRIDE) {
            vec3 corners[3];
            lit_triangle(object, i, corners);
            ARRAY_PUSH(search->outline, corners[0]);
        }
    }
    size_t room = SCOUT_TRIANGLES;
    int last = AREA_CLASSES - 1;
    for (; last > 1 && counts[last] < room; last--)
        room -= counts[last];

    size_t stride = counts[last] / room + 1;
    size_t seen = 0;
    for (size_t owner = 0; owner < lit->objects.count; owner++) {
        const lit_object *object = &lit->objects.items[owner];
        if (largest[owner] < last)
            continue;
        object_size(object, &sizes);
        for (uint32_t i = 0; i < sizes.count; i++)
            if (sizes.items[i] > last || (sizes.items[i] == last && seen++ % stride == 0))
                ARRAY_PUSH(search->triangles, triangle_describe(search, object, i));
    }
    ARRAY_FREE(sizes);
    free(largest);
    for (size_t i = 0; i < 3 * search->triangles.count; i++)
        ARRAY_PUSH(search->outline, search->triangles.items[i / 3].corners[i % 3]);
}

/* From outside, the backs of single-sided faces are cut away, as in the picture. From within, to see one
 * means to stand in a wall. A sample's part says whether it shows a front. */
static frame thumbnail_draw(const scout *search, picture_camera camera, bool from_within)
{
    frame thumbnail = frame_create(2 * SCOUT_HEIGHT, SCOUT_HEIGHT);
    frame_aim(&thumbnail, camera);
    for (uint32_t i = 0; i < search->triangles.count; i++) {
        const scout_triangle *triangle = &search->triangles.items[i];
        frame_triangle shape;
        if (!frame_project(&thumbnail, triangle->corners, &shape))
            continue;
        bool is_front = shape.is_clockwise == triangle->middle.object->is_mirrored;
        if (is_front || from_within || triangle->is_double_sided)
            frame_draw(&thumbnail, &shape, i, is_front, NULL, NULL);
    }
    return thumbnail;
}

static float camera_score(const scout *search, picture_camera camera, bool from_within)
{
    frame thumbnail = thumbnail_draw(search, camera, from_within);
    uint32_t width = thumbnail.width;
    uint32_t count = width * thumbnail.height;
    float seen[FACE_CLASSES] = {0};
    float covered = 0;
    float worth = 0;
    for (uint32_t i = 0; i < count; i++) {
        frame_sample sample = thumbnail.samples[i];
        if (sample.owner == FRAME_NOTHING)
            continue;
        const scout_triangle *triangle = &search->triangles.items[sample.owner];
        float room = from_within ? MIN(1 / (sample.nearness * 2 * search->eye_height), 1) : 1;
        surface_point point = triangle->middle;
        frame_triangle shape;
        frame_project(&thumbnail, triangle->corners, &shape);
        point.weights = frame_weights(&shape, i % width, i / width);
        float light = sample.part ? light_at(search, point) : 0;
        uint32_t tone = (uint32_t)ilogbf(1 + light / DARK) / OCTAVES_A_TONE;
        covered++;
        seen[(triangle->face + tone) % FACE_CLASSES]++;
        worth += brightness_of(light) * room;
    }
    frame_free(&thumbnail);
    float share = covered / (float)count;
    if (covered == 0 || (from_within && share < LEAST_ENCLOSURE))
        return 0;
    float entropy = 0; /* its exponential counts the faces, were they all of one size */
    for (size_t i = 0; i < FACE_CLASSES; i++)
        entropy -= seen[i] > 0 ? seen[i] / covered * logf(seen[i] / covered) : 0;
    float fullness = from_within ? share : OUTSIDE_PREFERENCE * MIN(sqrtf(3 * share), 1);
    return expf(entropy) * worth / covered * fullness;
}

static vec3 direction_of(float heading, float pitch)
{
    return vec3_make(-sinf(heading) * cosf(pitch), -sinf(pitch), -cosf(heading) * cosf(pitch));
}

/* Pushes each side of the view up to the outline, and stands where the tighter pair of them meets. */
static picture_camera camera_around(const scout *search, vec3 direction, float aspect)
{
    picture_camera camera = picture_camera_aim(vec3_splat(0), direction, OUTSIDE_FIELD);
    float depth = INFINITY;
    for (int axis = 0; axis < 2; axis++) {
        vec3 across = axis ? camera.up : camera.right;
        float slope = camera.spread * (axis ? 1 : aspect) / OUTSIDE_MARGIN;
        float low = INFINITY;
        float high = -INFINITY;
        for (size_t i = 0; i < search->outline.count; i++) {
            float aside = vec3_dot(search->outline.items[i], across);
            float allowed = slope * vec3_dot(search->outline.items[i], direction);
            low = MIN(low, aside + allowed);
            high = MAX(high, aside - allowed);
        }
        camera.eye = vec3_add(camera.eye, vec3_scale(across, (low + high) / 2));
        depth = MIN(depth, (low - high) / (2 * slope));
    }
    camera.eye = vec3_add(camera.eye, vec3_scale(direction, depth));
    return camera;
}

static picture_camera stance_camera(stance place)
{
    picture_camera camera =
        picture_camera_aim(vec3_splat(0), direction_of(place.heading, EYE_PITCH), VIEWPOINT_FIELD);
    camera.eye = place.eye;
    return camera;
}

/* Stances that are scored side by side. */
typedef struct audition {
    const scout *search;
    ARRAY(stance) stances;
} audition;

static void stance_score(void *context, size_t index)
{
    const audition *trial = context;
    stance *place = &trial->stances.items[index];
    place->score = camera_score(trial->search, stance_camera(*place), true);
}

static void stance_enter(audition *trial, vec3 eye, float heading)
{
    ARRAY_PUSH(trial->stances, (stance){eye, heading, .score = 0});
}

/* Empties the audition, and improves on `best` if it can. */
static void audition_hold(audition *trial, stance *best)
{
    parallel_run(trial->stances.count, stance_score, trial);
    for (size_t i = 0; i < trial->stances.count; i++)
        if (trial->stances.items[i].score > best->score)
            *best = trial->stances.items[i];
    ARRAY_FREE(trial->stances);
}

/* Steps and turns while the view improves, and by less once it does not. */
static void stance_improve(scout *search, stance *best)
{
    audition trial = {.search = search};
    float reach = 1;
    for (int round = 0; round < STROLL_ROUNDS && best->score > 0; round++) {
        stance start = *best;
        for (int side = 0; side < 4; side++) {
            vec3 step = direction_of(start.heading + (float)side * PI / 2, 0);
            stance_enter(&trial, vec3_add(start.eye, vec3_scale(step, reach * search->eye_height)),
                         start.heading);
        }
        stance_enter(&trial, start.eye, start.heading + reach * PI / HEADINGS);
        stance_enter(&trial, start.eye, start.heading - reach * PI / HEADINGS);
        audition_hold(&trial, best);
        reach /= best->score > start.score ? 1 : 2;
    }
}

static stance stance_choose(scout *search)
{
    audition trial = {.search = search};
    stance best = {0};
    float total = 0;
    for (size_t i = 0; i < search->triangles.count; i++)
        total += search->triangles.items[i].floor_area;
    float passed = 0;
    int placed = 0;
    for (size_t i = 0; i < search->triangles.count; i++) {
        const scout_triangle *ground = &search->triangles.items[i];
        passed += ground->floor_area;
        for (; placed < STANDPOINTS && ((float)placed + 0.5F) * total < passed * STANDPOINTS; placed++) {
            float reach =
                sqrtf(1 - (passed - ((float)placed + 0.5F) * total / STANDPOINTS) / ground->floor_area);
            float turn = fmodf((float)(placed + 1) * GOLDEN_SHARE, 1);
            affine span = {{ground->corners[0], ground->corners[1], ground->corners[2]},
                           vec3_make(0, search->eye_height, 0)};
            vec3 eye = affine_point(&span, vec3_make(1 - reach, reach * turn, reach * (1 - turn)));
            for (int heading = 0; heading < HEADINGS; heading++)
                stance_enter(&trial, eye, ((float)heading + 0.5F) * 2 * PI / HEADINGS);
        }
    }
    audition_hold(&trial, &best);
    stance_improve(search, &best);
    return best;
}

static picture_camera overview_choose(scout *search, float aspect, float *best_score)
{
    static const struct {
        float turn, pitch; /* from each side of the box */
    } angles[] = {{0.5F, 0.55F}, {-0.5F, 0.55F}, {0.3F, 1}, {0.18F, 0.15F}, {0.5F, -0.4F}};
    picture_camera best = camera_around(search, direction_of(angles[0].turn, angles[0].pitch), aspect);
    *best_score = 0;
    for (size_t i = 0; i < COUNT_OF(angles); i++) {
        bool is_last_resort = angles[i].pitch < 0;
        for (int side = 0; side < 4 && (!is_last_resort || *best_score == 0); side++) {
            vec3 direction = direction_of((float)side * PI / 2 + angles[i].turn, angles[i].pitch);
            picture_camera camera = camera_around(search, direction, aspect);
            float score = camera_score(search, camera, false);
            if (score > *best_score) {
                *best_score = score;
                best = camera;
            }
        }
    }
    return best;
}

/* The best view from outside and the best from within, which are sought side by side. */
typedef struct contest {
    scout *search;
    float aspect;
    picture_camera outside;
    float outside_score;
    stance inside;
} contest;

static void contestant_choose(void *context, size_t is_inside)
{
    contest *best = context;
    if (is_inside)
        best->inside = stance_choose(best->search);
    else
        best->outside = overview_choose(best->search, best->aspect, &best->outside_score);
}

picture_camera viewpoint_choose(const lit_scene *lit, float aspect, float white)
{
    if (box_is_empty(lit->bounds))
        return stance_camera((stance){0});
    scout search = {lit, white, .eye_height = MIN(EYE_HEIGHT, EYE_HEIGHT_SHARE * box_size(lit->bounds).y)};
    triangles_gather(&search);
    contest best = {.search = &search, .aspect = aspect};
    parallel_run(2, contestant_choose, &best);

    ARRAY_FREE(search.triangles);
    ARRAY_FREE(search.outline);
    return best.inside.score > best.outside_score ? stance_camera(best.inside) : best.outside;
}
