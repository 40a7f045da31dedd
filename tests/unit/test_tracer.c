/* The tracer, on the real device: against Embree, and against leaks. */
#include "atlas_scenes.h"

#include "tests/tracers.h"

enum {
    RAY_COUNT = 40 * RAYS_PER_JOB
};

typedef struct range_of_fire {
    device *compute;
    tracers both;
} range_of_fire;

static range_of_fire range_open(stage *setting)
{
    range_of_fire field;
    error err;
    ck_assert_msg(stage_try(setting) == STATUS_OK, "%s", setting->err.message);
    ck_assert_msg(device_open("auto", &field.compute, &err) == STATUS_OK, "%s", err.message);
    ck_assert_msg(tracers_create(field.compute, setting->snapshot, &field.both, &err) == STATUS_OK, "%s",
                  err.message);
    stage_free(setting);
    return field;
}

static void range_fire(range_of_fire *field, ray_record *rays)
{
    tracers_send(&field->both, rays, RAY_COUNT);
    tracers_trace(&field->both);
    tracers_collect(&field->both, rays, RAY_COUNT);
    error err;
    ck_assert_msg(workspace_check(field->both.bake->memory.space, &err) == STATUS_OK, "%s", err.message);
}

static void range_close(range_of_fire *field)
{
    tracers_destroy(&field->both);
    device_close(field->compute);
}

static void object_turn(scene_object *object, uint64_t *seed)
{
    vec3 axis = random_point(seed, -1, 1);
    object->rotation = (quaternion){axis.x, axis.y, axis.z, random_in(seed, 0.1F, 1)};
    object->scale = random_point(seed, 0.5F, 2);
    object->scale.x *= random_below(seed, 2) ? 1 : -1;
}

/* With few objects the top tree leads to their faces, and with many to their trees. */
static const int OBJECT_COUNTS[] = {1, 20, 200};

START_TEST(it_agrees_with_embree)
{
    uint64_t seed = (uint64_t)_i;
    stage setting = stage_create(1);
    const char *meshes[] = {"torus", "cube", "quad", "hills"};
    stage_mesh(&setting, "torus", soup_patch(patch_torus, 40, 20));
    stage_mesh(&setting, "cube", soup_cube(1));
    stage_mesh(&setting, "quad", soup_quad(3, 1));
    stage_mesh(&setting, "hills", soup_patch(patch_hills, 30, 30));
    float reach = 2 * cbrtf((float)OBJECT_COUNTS[_i]);
    for (int i = 0; i < OBJECT_COUNTS[_i]; i++) {
        char id[16];
        snprintf(id, sizeof id, "%d", i);
        scene_object *object = stage_object(&setting, id, meshes[(size_t)i % COUNT_OF(meshes)]);
        object->translation = random_point(&seed, -reach / 2, reach / 2);
        if (i % 3)
            object_turn(object, &seed);
    }
    range_of_fire field = range_open(&setting);

    ray_record *ours = NEW(ray_record, RAY_COUNT);
    for (size_t i = 0; i < RAY_COUNT; i++) {
        vec3 direction = random_point(&seed, -1, 1);
        if (i % 5 == 0)
            direction.axis[i % 3] = 0;
        ours[i] = (ray_record){random_point(&seed, -reach, reach),
                               vec3_normalize(direction),
                               i % 4 ? FAR_AWAY : reach,
                               i % 2,
                               NONE,
                               NONE};
    }
    ray_record *theirs = memory_copy(ours, RAY_COUNT * sizeof *ours);
    range_fire(&field, ours);
    size_t hits = 0, disagreeing = 0;
    for (size_t i = 0; i < RAY_COUNT; i++) {
        tracers_ask_embree(&field.both, &theirs[i]);
        hits += theirs[i].instance != NONE;
        disagreeing += !tracers_agree(&ours[i], &theirs[i], 1e-4F * reach) ||
                       (!ours[i].any &&
                        (ours[i].instance != theirs[i].instance || ours[i].triangle != theirs[i].triangle));
    }
    ck_assert_uint_gt(hits, RAY_COUNT / 20);
    ck_assert_msg(disagreeing <= 2, "%zu rays disagree; only one that grazes an edge may", disagreeing);
    free(ours), free(theirs);
    range_close(&field);
}
END_TEST

/* An octahedron whose faces are cut up and pushed out to a lumpy ball. Corners that meet are the same floats.
 */
static soup soup_ball(int cuts)
{
    soup faces = {0};
    for (int cell = 0; cell < 8 * cuts * cuts; cell++) {
        int octant = cell % 8, a = cell / 8 % cuts, b = cell / 8 / cuts;
        const int corners[][2] = {{0, 0}, {1, 0}, {0, 1}, {1, 0}, {1, 1}, {0, 1}};
        for (int i = 0; i < 6 && a + b + i / 3 < cuts; i++) {
            int x = a + corners[i][0], y = b + corners[i][1], z = cuts - x - y;
            vec3 point = vec3_make((float)(octant & 1 ? -x : x), (float)(octant & 2 ? -y : y),
                                   (float)(octant & 4 ? -z : z));
            ARRAY_PUSH(faces.positions,
                       vec3_scale(vec3_normalize(point), 1 + 0.02F * sinf(point.x + 2 * point.y)));
        }
    }
    return faces;
}

/* Two cones on a slanted axis, whose faces are slivers that the tree chops up. */
static soup soup_spindle(int sides)
{
    const affine slant = affine_compose(vec3_splat(0), (quaternion){0.3F, 0.1F, 0.4F, 1}, vec3_splat(2));
    soup faces = {0};
    for (int face = 0; face < 2 * sides; face++) {
        ARRAY_PUSH(faces.positions, affine_point(&slant, vec3_make(0, face < sides ? 1 : -1, 0)));
        for (int i = 0; i < 2; i++)
            ARRAY_PUSH(faces.positions,
                       affine_point(&slant, around_y(1, (float)((face + i) % sides) / (float)sides, 0)));
    }
    return faces;
}

static const struct {
    float scale, distance;
} PLACEMENTS[] = {{1, 0}, {0.001F, 0}, {1000, 0}, {1, 10000}};

enum {
    BOX,
    BALL,
    SPINDLE,
    CLOSED_FORMS
};

/* Every ray is aimed from inside at a vertex, or at a point of an edge. */
START_TEST(no_ray_escapes_a_closed_mesh)
{
    uint64_t seed = (uint64_t)_i;
    int form = _i % CLOSED_FORMS, place = _i / CLOSED_FORMS;
    float scale = PLACEMENTS[place].scale;
    soup faces = {0};
    if (form == BALL)
        faces = soup_ball(12);
    else if (form == SPINDLE)
        faces = soup_spindle(600);
    else
        soup_add_box(&faces, vec3_splat(-1), vec3_splat(2));
    stage setting = stage_create(1 / scale);
    scene_object *placed = stage_add(&setting, "closed", faces);
    if (place % 2 == 0)
        object_turn(placed, &seed);
    placed->scale = vec3_scale(placed->scale, scale);
    placed->translation = vec3_splat(PLACEMENTS[place].distance);
    range_of_fire field = range_open(&setting);

    const scene_mesh *mesh = scene_find(field.both.bake->scene.snapshot, SCENE_MESH, "closed");
    affine transform =
        ((const scene_object *)scene_find(field.both.bake->scene.snapshot, SCENE_OBJECT, "closed"))
            ->transform;
    transform.translation = vec3_subtract(transform.translation, field.both.bake->scene.origin);
    ray_record *rays = NEW(ray_record, RAY_COUNT);
    for (size_t i = 0; i < RAY_COUNT; i++) {
        size_t triangle = random_below(&seed, mesh->triangle_count), corner = i % 3;
        vec3 from = mesh_position(mesh, 3 * triangle + corner),
             to = mesh_position(mesh, 3 * triangle + (corner + 1) % 3);
        vec3 target = vec3_add(from, vec3_scale(vec3_subtract(to, from), i % 4 ? random_in(&seed, 0, 1) : 0));
        vec3 origin = affine_point(&transform, i % 5 ? random_point(&seed, -0.5F, 0.5F) : vec3_splat(0));
        rays[i] =
            (ray_record){origin,   vec3_normalize(vec3_subtract(affine_point(&transform, target), origin)),
                         FAR_AWAY, i % 2,
                         NONE,     NONE};
    }
    range_fire(&field, rays);
    size_t escapes = 0;
    for (size_t i = 0; i < RAY_COUNT; i++)
        escapes += rays[i].instance == NONE;
    ck_assert_uint_eq(escapes, 0);
    free(rays);
    range_close(&field);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("tracer");
    TCase *cases = tcase_create("tracer");
    tcase_set_timeout(cases, 300);
    tcase_add_loop_test(cases, it_agrees_with_embree, 0, COUNT_OF(OBJECT_COUNTS));
    tcase_add_loop_test(cases, no_ray_escapes_a_closed_mesh, 0, CLOSED_FORMS * COUNT_OF(PLACEMENTS));
    suite_add_tcase(suite, cases);
    return suite;
}
