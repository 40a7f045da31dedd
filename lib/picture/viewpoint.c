/* Cameras around the scene, and cameras that stand on its floors, each take a thumbnail of its largest
 * triangles. The one that sees the most different lit faces, evenly and not from too close, wins. */
#include "picture/viewpoint.h"

enum {
    SCOUT_TRIANGLES = 3000,
    SCOUT_HEIGHT = 18,
    HEADINGS = 8,
    STANDPOINTS = 24,
    FACE_CLASSES = 509,
    AREA_CLASSES = 256, /* powers of two */
    PLANE_STEPS = 64,   /* across the scene; parallel faces closer than one step are the same face */
};

#define OUTSIDE_FIELD 0.7F
#define OUTSIDE_MARGIN 1.06F
#define OUTSIDE_PREFERENCE 1.25F
#define EYE_HEIGHT 1.6F       /* metres */
#define EYE_HEIGHT_SHARE 0.5F /* of a lower scene's height */
#define EYE_PITCH 0.14F
#define FLOOR_COSINE 0.9F
#define LEAST_ENCLOSURE 0.7F /* of a picture from within, what is not sky */
#define DARK 0.002F          /* of white */
#define GOLDEN_SHARE 0.618034F

typedef struct scout_triangle {
    vec3 corners[3];
    float floor_area; /* 0 unless one can stand on it */
    float brightness; /* from 0 for black to nearly 1 */
    uint32_t face;    /* shared by triangles that look like one surface */
    bool is_mirrored, is_double_sided;
} scout_triangle;

typedef struct scout {
    ARRAY(scout_triangle) triangles;
    frame thumbnail;
    box bounds;
    float eye_height;
    picture_camera best;
    float best_score;
} scout;

static int area_class(vec3 normal)
{
    float size = vec3_largest(normal);
    return size > 0 && isfinite(size) ? CLAMP(ilogbf(size) + AREA_CLASSES / 2, 1, AREA_CLASSES - 1) : 0;
}

static scout_triangle triangle_describe(const lit_scene *lit, const lit_object *object, uint32_t index,
                                        float white)
{
    const scene_material *material = lit_material(lit, object, index);
    scout_triangle triangle = {.is_mirrored = object->is_mirrored, .is_double_sided = material->double_sided};
    vec3 cross = lit_triangle(object, index, triangle.corners);
    vec3 normal = vec3_normalize(cross);
    float light = vec3_luminance(lit_irradiance(lit, (surface_point){object, index, vec3_splat(1.0F / 3)}));
    triangle.brightness = light > 0 ? light / (light + DARK * white) : 0;
    triangle.floor_area = normal.y > FLOOR_COSINE ? vec3_length(cross) * triangle.brightness : 0;

    vec3 facing = vec3_make(roundf(normal.x), roundf(normal.y), roundf(normal.z));
    float depth = vec3_dot(facing, vec3_subtract(triangle.corners[0], lit->bounds.low));
    long traits[] = {lroundf(facing.x), lroundf(facing.y), lroundf(facing.z),
                     lroundf(depth * PLANE_STEPS / vec3_length(box_size(lit->bounds))),
                     lroundf(vec3_luminance(material->albedo) * PLANE_STEPS)};
    content_hash hash = content_hash_of(traits, sizeof traits);
    triangle.face = (hash.bytes[0] * (UINT8_MAX + 1U) + hash.bytes[1]) % FACE_CLASSES;
    return triangle;
}

/* Takes whole classes of size, the largest first, and an even spread of the class that no longer fits. */
static void triangles_gather(scout *search, const lit_scene *lit, float white)
{
    size_t counts[AREA_CLASSES] = {0};
    int *largest = NEW(int, lit->objects.count); /* each object's class */
    vec3 corners[3];
    for (size_t owner = 0; owner < lit->objects.count; owner++) {
        const lit_object *object = &lit->objects.items[owner];
        for (uint32_t i = 0; i < object->mesh->triangle_count; i++) {
            int size = area_class(lit_triangle(object, i, corners));
            largest[owner] = MAX(largest[owner], size);
            counts[size]++;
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
        for (uint32_t i = 0; largest[owner] >= last && i < object->mesh->triangle_count; i++) {
            int size = area_class(lit_triangle(object, i, corners));
            if (size > last || (size == last && seen++ % stride == 0))
                ARRAY_PUSH(search->triangles, triangle_describe(lit, object, i, white));
        }
    }
    free(largest);
}

/* From outside, the backs of single-sided faces are cut away, as in the picture. From within, to see one
 * means to stand in a wall. A sample's part says whether it shows a front. */
static void thumbnail_draw(scout *search, picture_camera camera, bool from_within)
{
    frame_aim(&search->thumbnail, camera);
    for (uint32_t i = 0; i < search->triangles.count; i++) {
        const scout_triangle *triangle = &search->triangles.items[i];
        frame_triangle shape;
        if (!frame_project(&search->thumbnail, triangle->corners, &shape))
            continue;
        bool is_front = shape.is_clockwise == triangle->is_mirrored;
        if (is_front || from_within || triangle->is_double_sided)
            frame_draw(&search->thumbnail, &shape, i, is_front, NULL, NULL);
    }
}

static void camera_try(scout *search, picture_camera camera, bool from_within)
{
    thumbnail_draw(search, camera, from_within);
    size_t count = (size_t)search->thumbnail.width * search->thumbnail.height;
    float seen[FACE_CLASSES] = {0};
    float covered = 0;
    float worth = 0;
    for (size_t i = 0; i < count; i++) {
        frame_sample sample = search->thumbnail.samples[i];
        if (sample.owner == FRAME_NOTHING)
            continue;
        const scout_triangle *triangle = &search->triangles.items[sample.owner];
        float room = from_within ? MIN(1 / (sample.nearness * 2 * search->eye_height), 1) : 1;
        covered++;
        seen[triangle->face]++;
        worth += sample.part ? triangle->brightness * room : 0;
    }
    float share = covered / (float)count;
    if (covered == 0 || (from_within && share < LEAST_ENCLOSURE))
        return;
    float variety = 1; /* plus the entropy of the faces */
    for (size_t i = 0; i < FACE_CLASSES; i++)
        variety -= seen[i] > 0 ? seen[i] / covered * logf(seen[i] / covered) : 0;
    float score =
        variety * worth / covered * (from_within ? share : OUTSIDE_PREFERENCE * MIN(sqrtf(3 * share), 1));
    if (score > search->best_score) {
        search->best_score = score;
        search->best = camera;
    }
}

static vec3 direction_of(float heading, float pitch)
{
    return vec3_make(-sinf(heading) * cosf(pitch), -sinf(pitch), -cosf(heading) * cosf(pitch));
}

/* Stands back just far enough to see the whole box. */
static picture_camera camera_around(box bounds, vec3 direction, float aspect)
{
    picture_camera camera = picture_camera_aim(vec3_splat(0), direction, OUTSIDE_FIELD);
    vec3 half = vec3_scale(box_size(bounds), 0.5F);
    float distance = 0;
    for (int corner = 0; corner < 1 << 3; corner++) {
        vec3 offset =
            vec3_multiply(half, vec3_make(corner & 1 ? 1 : -1, corner & 2 ? 1 : -1, corner & 4 ? 1 : -1));
        float aside = MAX(fabsf(vec3_dot(offset, camera.right)) / aspect, fabsf(vec3_dot(offset, camera.up)));
        distance = MAX(distance, OUTSIDE_MARGIN * aside / camera.spread - vec3_dot(offset, direction));
    }
    camera.eye = vec3_subtract(box_centre(bounds), vec3_scale(direction, distance));
    return camera;
}

static void standpoints_try(scout *search)
{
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
            for (int heading = 0; heading < HEADINGS; heading++) {
                vec3 direction = direction_of(((float)heading + 0.5F) * 2 * PI / HEADINGS, EYE_PITCH);
                picture_camera camera = picture_camera_aim(vec3_splat(0), direction, VIEWPOINT_FIELD);
                camera.eye = eye;
                camera_try(search, camera, true);
            }
        }
    }
}

picture_camera viewpoint_choose(const lit_scene *lit, float aspect, float white)
{
    static const struct {
        float turn, pitch;
    } angles[] = {
        {0.5F, 0.55F}, {-0.5F, 0.55F}, {0.25F, 0.2F}, {0.5F, -0.4F}}; /* from each side of the box */
    scout search = {.bounds = box_is_empty(lit->bounds) ? (box){vec3_splat(-1), vec3_splat(1)} : lit->bounds};
    search.best = camera_around(search.bounds, direction_of(angles[0].turn, angles[0].pitch), aspect);
    search.eye_height = MIN(EYE_HEIGHT, EYE_HEIGHT_SHARE * box_size(search.bounds).y);
    search.thumbnail = frame_create(2 * SCOUT_HEIGHT, SCOUT_HEIGHT);
    triangles_gather(&search, lit, white);
    for (size_t i = 0; i < COUNT_OF(angles); i++) {
        bool is_last_resort = angles[i].pitch < 0;
        for (int side = 0; side < 4 && (!is_last_resort || search.best_score == 0); side++) {
            vec3 direction = direction_of((float)side * PI / 2 + angles[i].turn, angles[i].pitch);
            camera_try(&search, camera_around(search.bounds, direction, aspect), false);
        }
    }
    standpoints_try(&search);
    frame_free(&search.thumbnail);
    ARRAY_FREE(search.triangles);
    return search.best;
}
