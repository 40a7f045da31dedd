/* The UVs of single meshes: new charts, kept UVs, squares, and the texels that they own. */
#include "atlas_checks.h"

#ifndef ROUNDS
#define ROUNDS 42
#endif

static patch *const PATCHES[] = {patch_plane,    patch_sphere, patch_torus, patch_spiral,
                                 patch_cylinder, patch_cone,   patch_hills};

/* The share of the surface whose edges are all within `ratio` of their true length in the page. */
static double undistorted_share(const stage *level, const char *id, double density, double ratio)
{
    double good = 0;
    double area = 0;
    for (size_t i = 0; i < stage_placed(level, id)->unwrap->triangle_count; i++) {
        laid_triangle laid = laid_triangle_of(level, id, i);
        double worst = 1;
        for (int j = 0; j < 3; j++) {
            int next = (j + 1) % 3;
            double stretch = hypotf(laid.uv[j].x - laid.uv[next].x, laid.uv[j].y - laid.uv[next].y) /
                             (density * vec3_length(vec3_subtract(laid.corner[j], laid.corner[next])));
            worst = fmax(worst, fmax(stretch, 1 / stretch));
        }
        area += laid_area(laid);
        good += worst <= ratio ? laid_area(laid) : 0;
    }
    return good / area;
}

START_TEST(curved_surfaces_unwrap_evenly_and_without_overlap)
{
    uint64_t seed = (uint64_t)_i;
    float density = random_in(&seed, 8, 40);
    stage level = stage_create(density);
    stage_settings(&level)->padding = random_below(&seed, 6);
    uint32_t columns = 12 + random_below(&seed, 40);
    soup shape = soup_patch(PATCHES[_i % COUNT_OF(PATCHES)], columns, 6 + random_below(&seed, 20));
    if (random_below(&seed, 3) == 0)
        ARRAY_FREE(shape.normals);
    scene_object *object = stage_add(&level, "shape", shape);
    object->scale = random_point(&seed, 0.7F, 2);
    object->scale.x *= random_below(&seed, 2) ? 1 : -1;
    stage_commit(&level);
    check_unwrap(&level, "shape");
    ck_assert_double_eq_tol(measured_density(&level, "shape") / density, 1, 0.04);
    ck_assert_double_gt(undistorted_share(&level, "shape", density, 1.3), 0.9);
    stage_free(&level);
}
END_TEST

/* Crumpled, so that it has folds, slivers and saddles everywhere, with some faces doubled or turned over. */
START_TEST(a_broken_mesh_never_overlaps)
{
    uint64_t seed = (uint64_t)_i;
    stage level = stage_create(expf(random_in(&seed, 0, 3.5F)));
    stage_settings(&level)->page = 64 << random_below(&seed, 3);
    soup shape = soup_patch(PATCHES[_i % COUNT_OF(PATCHES)], 24, 12);
    float roughness = random_in(&seed, 0, 0.15F);
    size_t corners = shape.positions.count;
    for (size_t i = 0; i < corners; i++) {
        uint64_t vertex =
            (uint64_t)(shape.uv0.items[i].x * 1000) * 1000 + (uint64_t)(shape.uv0.items[i].y * 999);
        shape.positions.items[i] = vec3_add(shape.positions.items[i], random_point(&vertex, 0, roughness));
    }
    for (int extra = 0; extra < 40; extra++) {
        size_t first = 3 * (size_t)random_below(&seed, (uint32_t)corners / 3);
        for (int i = 0; i < 3; i++) {
            size_t copied = first + random_below(&seed, 3);
            ARRAY_PUSH(shape.positions, shape.positions.items[copied]);
            ARRAY_PUSH(shape.normals, shape.normals.items[copied]);
        }
    }
    ARRAY_FREE(shape.uv0);
    stage_add(&level, "shape", shape)->material = text_copy("skin");
    scene_draft_edit(level.draft, SCENE_MATERIAL, "skin");
    stage_commit(&level);
    for (uint32_t piece = 0; piece < stage_placed(&level, "shape")->unwrap->piece_count; piece++)
        check_no_overlap(&level, "shape", piece);
    /* Only now can the faces that point inwards be seen, and so need texels of their own. */
    ((scene_material *)scene_draft_edit(level.draft, SCENE_MATERIAL, "skin"))->transmission = 1;
    stage_commit(&level);
    check_unwrap(&level, "shape");
    stage_free(&level);
}
END_TEST

static double distance_to_edge(vec2 point, vec2 start, vec2 end)
{
    double x = end.x - start.x;
    double y = end.y - start.y;
    double share = CLAMP(((point.x - start.x) * x + (point.y - start.y) * y) / (x * x + y * y), 0, 1);
    return hypot(start.x + share * x - point.x, start.y + share * y - point.y);
}

/* Each face of a box is a chart, and the pieces of all objects end up side by side. */
START_TEST(charts_keep_the_padding_between_them)
{
    uint64_t seed = (uint64_t)_i;
    stage level = stage_create(10);
    stage_settings(&level)->padding = (uint32_t)_i;
    const char *ids[] = {"a", "b", "c"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        soup shape = {0};
        for (int added = 0; added < 5; added++) {
            vec3 low = random_point(&seed, 0, 9);
            soup_add_box(&shape, low, random_point(&seed, 0.01F, 2));
        }
        stage_add(&level, ids[i], shape);
    }
    stage_commit(&level);
    ARRAY(vec2) corners = {0};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const layout_object *placed = stage_placed(&level, ids[i]);
        for (const vec2 *uv = placed->unwrap->uvs; uv < placed->unwrap->uvs + 3 * 60; uv++)
            ARRAY_PUSH(corners, (vec2){uv->x + (float)placed->places->x, uv->y + (float)placed->places->y});
    }
    double least = INFINITY;
    for (size_t i = 0; i < corners.count; i++)
        for (size_t j = 0; j < corners.count; j++)
            if (i / 6 != j / 6)
                least = fmin(least, distance_to_edge(corners.items[i], corners.items[j],
                                                     corners.items[j / 3 * 3 + (j + 1) % 3]));
    ck_assert_double_ge(least, MAX(_i, 1));
    ck_assert_double_lt(least, MAX(_i, 1) + 0.1);
    ARRAY_FREE(corners);
    stage_free(&level);
}
END_TEST

/* The share of the mesh's corners that have another UV than the first corner in the same place. */
static double seam_share(const stage *level, const char *id)
{
    size_t corners = 3 * (size_t)stage_placed(level, id)->unwrap->triangle_count;
    vec3 *positions = NEW(vec3, corners);
    const vec2 *uvs = stage_placed(level, id)->unwrap->uvs;
    size_t cut = 0;
    for (size_t i = 0; i < corners; i++) {
        positions[i] = laid_triangle_of(level, id, i / 3).corner[i % 3];
        size_t first = 0;
        while (!vec3_equal(positions[first], positions[i]))
            first++;
        cut += hypotf(uvs[i].x - uvs[first].x, uvs[i].y - uvs[first].y) > 0.01F;
    }
    free(positions);
    return (double)cut / (double)corners;
}

START_TEST(smooth_surfaces_have_few_seams)
{
    stage level = stage_create(20);
    stage_add(&level, "plane", soup_patch(patch_plane, 9, 7));
    stage_add(&level, "cylinder", soup_patch(patch_cylinder, 32, 4));
    stage_add(&level, "sphere", soup_patch(patch_sphere, 48, 24));
    soup junction = soup_quad(2, 1);
    soup_add_quad(&junction, vec3_make(0, 1, 0), vec3_make(0.7F, 0, 0), vec3_make(0, 1, 0));
    stage_add(&level, "junction", junction);
    stage_commit(&level);
    ck_assert_double_eq(seam_share(&level, "plane"), 0);
    ck_assert_double_eq(seam_share(&level, "junction"), 0);
    ck_assert_double_lt(seam_share(&level, "cylinder"), 1.0 / 32);
    ck_assert_double_lt(seam_share(&level, "sphere"), 0.15);
    stage_free(&level);
}
END_TEST

START_TEST(degenerate_triangles_change_nothing)
{
    stage level = stage_create(10);
    stage_add(&level, "clean", soup_quad(2, 1));
    soup shape = soup_quad(2, 1);
    soup_add_quad(&shape, vec3_splat(0), vec3_make(1, 0, 0), vec3_make(0.5F, 0, 0));
    soup_add_quad(&shape, vec3_splat(7), vec3_splat(0), vec3_splat(0));
    stage_add(&level, "dirty", shape);
    stage_add(&level, "line", soup_quad(1, 0));
    stage_commit(&level);
    const layout_unwrap *clean = stage_placed(&level, "clean")->unwrap;
    const layout_unwrap *dirty = stage_placed(&level, "dirty")->unwrap;
    ck_assert_mem_eq(clean->pieces, dirty->pieces, sizeof *clean->pieces);
    ck_assert_mem_eq(clean->uvs, dirty->uvs, 6 * sizeof *clean->uvs);
    for (size_t i = 2; i < dirty->triangle_count; i++)
        ck_assert_double_eq(laid_texels(laid_triangle_of(&level, "dirty", i)), 0);
    ck_assert_ptr_null(stage_placed(&level, "line"));
    stage_free(&level);
}
END_TEST

START_TEST(a_tiny_part_owns_texels_and_draws_a_warning)
{
    stage level = stage_create(10);
    soup wall = soup_quad(10, 10);
    soup_add_box(&wall, vec3_make(5, 5, 1), vec3_splat(0.001F));
    stage_add(&level, "wall", wall);
    stage_add(&level, "screw", soup_cube(0.001F));
    stage_commit(&level);
    check_unwrap(&level, "wall");
    check_unwrap(&level, "screw");
    ck_assert(stage_warns(&level, "'screw'", "too few texels"));
    ck_assert_uint_eq(level.result->warnings.count, 1);
    stage_free(&level);
}
END_TEST

START_TEST(units_and_distance_from_the_origin_do_not_matter)
{
    const float units[] = {1e-3F, 1e3F, 1};
    const float offsets[] = {0, 0, 1e4F};
    stage level = stage_create(20 / units[_i]);
    soup shape = soup_patch(patch_torus, 32, 16);
    for (vec3 *corner = shape.positions.items; corner < shape.positions.items + shape.positions.count;
         corner++)
        *corner = vec3_add(vec3_scale(*corner, units[_i]), vec3_splat(offsets[_i]));
    stage_add(&level, "torus", shape);
    stage_commit(&level);
    check_unwrap(&level, "torus");
    ck_assert_double_eq_tol(measured_density(&level, "torus") * units[_i], 20, 0.5);
    ck_assert_double_lt(seam_share(&level, "torus"), 0.2);
    stage_free(&level);
}
END_TEST

START_TEST(a_mesh_too_large_for_a_page_is_split)
{
    stage level = stage_create(50);
    stage_settings(&level)->page = 64;
    stage_add(&level, "land", soup_patch(PATCHES[_i], 24, 12));
    stage_commit(&level);
    ck_assert_uint_gt(stage_placed(&level, "land")->unwrap->piece_count, 1);
    check_unwrap(&level, "land");
    ck_assert_double_eq_tol(measured_density(&level, "land"), 50, 1);
    stage_free(&level);
}
END_TEST

START_TEST(a_triangle_too_large_is_refused_with_a_density_that_fits)
{
    stage level = stage_create(0);
    float density = 10;
    for (int attempt = 0; attempt < 2; attempt++) {
        stage_settings(&level)->density = density;
        stage_settings(&level)->page = 256;
        stage_add(&level, "road", soup_quad(300, 8));
        stage_add(&level, "desert", soup_quad(1000, 1000));
        if (attempt > 0)
            break;
        stage_assert_refused(&level, "'desert'", "would fit");
        density = strtof(strstr(level.err.message, "; density ") + strlen("; density "), NULL);
    }
    stage_commit(&level);
    ck_assert_float_eq(density, 0.25F);
    stage_free(&level);
}
END_TEST

/* A 4 x 4 m plane whose TEXCOORD_1 is its TEXCOORD_0 times `scale`. */
static soup plane_with_uv1(vec2 scale)
{
    soup shape = soup_patch(patch_plane, 4, 4);
    for (size_t i = 0; i < shape.uv0.count; i++)
        ARRAY_PUSH(shape.uv1, (vec2){shape.uv0.items[i].x * scale.x, shape.uv0.items[i].y * scale.y});
    return shape;
}

/* Whether the object's UVs are those given, but for a positive scale and an offset on each axis. */
static bool uvs_follow(const stage *level, const char *id, const blob *given)
{
    const vec2 *from = given->data;
    const vec2 *to = stage_placed(level, id)->unwrap->uvs;
    vec2 scale = {(to[2].x - to[0].x) / (from[2].x - from[0].x),
                  (to[2].y - to[0].y) / (from[2].y - from[0].y)};
    for (size_t i = 0; i < given->size / sizeof *from; i++)
        if (!(hypotf(to[0].x + (from[i].x - from[0].x) * scale.x - to[i].x,
                     to[0].y + (from[i].y - from[0].y) * scale.y - to[i].y) < 1e-3F))
            return false;
    return scale.x > 0 && scale.y > 0;
}

START_TEST(sound_uvs_are_kept_unless_the_mode_is_always)
{
    stage level = stage_create(10);
    stage_settings(&level)->unwrap = (unwrap_mode)_i;
    soup shape = plane_with_uv1((vec2){0.9F, 0.3F});
    for (size_t i = 0; i < shape.uv1.count; i++)
        shape.uv1.items[i].x += 0.1F * shape.uv0.items[i].y * shape.uv0.items[i].y;
    stage_add(&level, "floor", shape);
    stage_add(&level, "crate", soup_cube(1));
    stage_commit(&level);
    const scene_mesh *mesh = scene_find(level.snapshot, SCENE_MESH, "floor");
    ck_assert(uvs_follow(&level, "floor", mesh->uv1) == (_i != UNWRAP_ALWAYS));
    check_unwrap(&level, "floor");
    check_unwrap(&level, "crate");
    ck_assert_double_eq_tol(measured_density(&level, "floor"), 10, 0.2);
    ck_assert_double_eq(undistorted_share(&level, "floor", 10, 1.2), 1);
    ck_assert(stage_warns(&level, "'crate'", "no TEXCOORD_1") == (_i == UNWRAP_KEEP));
    ck_assert(!stage_warns(&level, "'floor'", ""));
    stage_free(&level);
}
END_TEST

START_TEST(unusable_uvs_are_named_and_replaced)
{
    stage level = stage_create(10);
    stage_settings(&level)->unwrap = (unwrap_mode)_i;
    stage_add(&level, "line", plane_with_uv1((vec2){1, 0}));
    stage_add(&level, "tiled", plane_with_uv1((vec2){3, 1}));
    soup folded = plane_with_uv1((vec2){1, 1});
    for (size_t i = 0; i < folded.uv1.count; i++)
        folded.uv1.items[i].x = fabsf(folded.uv1.items[i].x - 0.25F);
    stage_add(&level, "folded", folded);
    stage_commit(&level);
    ck_assert(stage_warns(&level, "mesh 'line'", "collapsed"));
    ck_assert(stage_warns(&level, "mesh 'tiled'", "outside 0..1"));
    ck_assert(stage_warns(&level, "mesh 'folded'", "overlaps"));
    const char *ids[] = {"line", "tiled", "folded"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        check_unwrap(&level, ids[i]);
        ck_assert_double_eq(undistorted_share(&level, ids[i], 10, 1.01), 1);
    }
    stage_free(&level);
}
END_TEST

START_TEST(meshes_without_uvs_do_not_hide_a_fault_in_another)
{
    stage level = stage_create(10);
    stage_settings(&level)->unwrap = UNWRAP_KEEP;
    for (char id[] = "a"; id[0] <= 'p'; id[0]++)
        stage_add(&level, id, soup_cube(1 + 0.1F * (float)(id[0] - 'a')));
    stage_add(&level, "tiled", plane_with_uv1((vec2){3, 1}));
    stage_commit(&level);
    ck_assert(stage_warns(&level, "mesh 'tiled'", "outside 0..1"));
    ck_assert(stage_warns(&level, "object 'p'", "no TEXCOORD_1"));
    stage_free(&level);
}
END_TEST

START_TEST(uvs_too_large_for_a_page_are_split_by_auto_and_shrunk_by_keep)
{
    stage level = stage_create(30);
    stage_settings(&level)->unwrap = (unwrap_mode)_i;
    stage_settings(&level)->page = 64;
    stage_add(&level, "floor", plane_with_uv1((vec2){1, 1}));
    stage_commit(&level);
    check_unwrap(&level, "floor");
    ck_assert(stage_warns(&level, "'floor'", "page"));
    ck_assert_double_eq_tol(measured_density(&level, "floor"), _i == UNWRAP_KEEP ? 61 / 4.0 : 30, 0.1);
    stage_free(&level);
}
END_TEST

/* Two quads far apart in space, whose islands are 2% of the UV square apart. */
static soup close_islands(void)
{
    soup shape = soup_quad(1, 2);
    soup_add_quad(&shape, vec3_splat(5), vec3_make(1, 0, 0), vec3_make(0, 2, 0));
    for (size_t i = 0; i < shape.positions.count; i++)
        ARRAY_PUSH(shape.uv1,
                   (vec2){QUAD_CORNERS[i % 6].x * 0.49F + (i < 6 ? 0 : 0.51F), QUAD_CORNERS[i % 6].y});
    return shape;
}

START_TEST(islands_that_would_share_texels_never_do_so_unannounced)
{
    stage level = stage_create(5);
    stage_settings(&level)->unwrap = (unwrap_mode)_i;
    stage_add(&level, "coarse", close_islands());
    stage_object(&level, "fine", "coarse")->density_scale = 20;
    stage_commit(&level);
    ck_assert(stage_warns(&level, "object 'coarse'", "share texels"));
    ck_assert(!stage_warns(&level, "object 'fine'", ""));
    check_unwrap(&level, "fine");
    stage_free(&level);
}
END_TEST

START_TEST(squares_are_equal_and_hold_texcoord_0)
{
    stage level = stage_create(10);
    stage_settings(&level)->unwrap = UNWRAP_SQUARES;
    stage_settings(&level)->padding = (uint32_t)_i;
    stage_add(&level, "floor", soup_patch(patch_plane, 2, 2));
    stage_add(&level, "pipe", soup_patch(patch_cylinder, 12, 2));
    soup cube = soup_cube(1);
    for (size_t i = 0; i < cube.positions.count; i++)
        ARRAY_PUSH(cube.uv0, QUAD_CORNERS[i % 6]);
    stage_add(&level, "cube", cube);
    stage_commit(&level);
    uint32_t side = stage_placed(&level, "floor")->unwrap->pieces[0].width;
    const char *ids[] = {"floor", "pipe", "cube"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const layout_unwrap *unwrap = stage_placed(&level, ids[i])->unwrap;
        ck_assert(unwrap->piece_count == 1 && unwrap->pieces->width == side &&
                  unwrap->pieces->height == side);
        for (const vec2 *uv = unwrap->uvs; uv < unwrap->uvs + 3 * unwrap->triangle_count; uv++)
            ck_assert(MIN(uv->x, uv->y) >= _i && MAX(uv->x, uv->y) <= side - _i);
        check_unwrap(&level, ids[i]);
        ck_assert(measured_density(&level, ids[i]) > 9.5 || stage_warns(&level, ids[i], "reaches only"));
    }
    const scene_mesh *pipe = scene_find(level.snapshot, SCENE_MESH, "pipe");
    ck_assert(uvs_follow(&level, "pipe", pipe->uv0));
    ck_assert(stage_warns(&level, "'cube'", "TEXCOORD_0 is unusable"));

    stage_add(&level, "bare", soup_cube(1));
    stage_assert_refused(&level, "'bare'", "needs a TEXCOORD_0");
    stage_free(&level);
}
END_TEST

/* A texel names the point that its centre is mapped to, and those that hold a centre add up to the area. */
START_TEST(texels_stand_for_the_point_under_their_centre)
{
    stage level = stage_create(40);
    stage_add(&level, "shape", soup_patch(PATCHES[_i], 24, 12));
    stage_commit(&level);
    const layout_unwrap *unwrap = stage_placed(&level, "shape")->unwrap;
    layout_size size = unwrap->pieces[0];
    raster_texel *texels = NEW(raster_texel, (size_t)size.width * size.height);
    raster_piece(unwrap, scene_find(level.snapshot, SCENE_MESH, "shape"), 0, texels);
    double held = 0;
    for (uint32_t y = 0; y < size.height; y++)
        for (uint32_t x = 0; x < size.width; x++) {
            raster_texel texel = texels[y * size.width + x];
            if (texel.triangle == RASTER_EMPTY)
                continue;
            vec2 uv = laid_uv(laid_triangle_of(&level, "shape", texel.triangle), texel.u, texel.v);
            double miss = hypot(uv.x - (x + 0.5), uv.y - (y + 0.5));
            REQUIRE(miss < (texel.holds_centre ? 1e-3 : 1.42), "texel %u, %u is off by %g", x, y, miss);
            REQUIRE(texel.u >= 0 && texel.v >= 0 && texel.u + texel.v <= 1 + 1e-6, "a point is outside");
            held += texel.holds_centre;
        }
    double area = 0;
    for (size_t i = 0; i < unwrap->triangle_count; i++)
        area += laid_texels(laid_triangle_of(&level, "shape", i));
    ck_assert_double_eq_tol(held / area, 1, 0.03);
    free(texels);
    stage_free(&level);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("unwrap");
    TCase *cases = tcase_create("unwrap");
    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, curved_surfaces_unwrap_evenly_and_without_overlap, 0, ROUNDS);
    tcase_add_loop_test(cases, a_broken_mesh_never_overlaps, 0, ROUNDS);
    tcase_add_loop_test(cases, charts_keep_the_padding_between_them, 0, 8);
    tcase_add_test(cases, smooth_surfaces_have_few_seams);
    tcase_add_test(cases, degenerate_triangles_change_nothing);
    tcase_add_test(cases, a_tiny_part_owns_texels_and_draws_a_warning);
    tcase_add_loop_test(cases, units_and_distance_from_the_origin_do_not_matter, 0, 3);
    tcase_add_loop_test(cases, a_mesh_too_large_for_a_page_is_split, 0, COUNT_OF(PATCHES));
    tcase_add_test(cases, a_triangle_too_large_is_refused_with_a_density_that_fits);
    tcase_add_loop_test(cases, sound_uvs_are_kept_unless_the_mode_is_always, UNWRAP_AUTO, UNWRAP_SQUARES);
    tcase_add_loop_test(cases, unusable_uvs_are_named_and_replaced, UNWRAP_AUTO, UNWRAP_ALWAYS);
    tcase_add_test(cases, meshes_without_uvs_do_not_hide_a_fault_in_another);
    tcase_add_loop_test(cases, uvs_too_large_for_a_page_are_split_by_auto_and_shrunk_by_keep, UNWRAP_AUTO,
                        UNWRAP_ALWAYS);
    tcase_add_loop_test(cases, islands_that_would_share_texels_never_do_so_unannounced, UNWRAP_AUTO,
                        UNWRAP_ALWAYS);
    tcase_add_loop_test(cases, squares_are_equal_and_hold_texcoord_0, 0, 6);
    tcase_add_loop_test(cases, texels_stand_for_the_point_under_their_centre, 0, COUNT_OF(PATCHES));
    suite_add_tcase(suite, cases);
    return suite;
}
