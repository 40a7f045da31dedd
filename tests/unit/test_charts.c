/* What charts cost, and what they keep: trim, enclosed faces, materials of their own density, and ground. */
#include "atlas_checks.h"

static double page_texels(const stage *level)
{
    double texels = 0;
    for (size_t page = 0; page < level->result->pages.count; page++)
        texels += (double)level->result->pages.items[page].size.width *
                  level->result->pages.items[page].size.height;
    return texels;
}

/* The bounds in the page of `count` triangles, at z = 0. */
static box uv_bounds(const stage *level, const char *id, size_t first, size_t count)
{
    box bounds = box_empty();
    const vec2 *uvs = stage_placed(level, id)->unwrap->uvs;
    for (size_t corner = 3 * first; corner < 3 * (first + count); corner++)
        bounds = box_include(bounds, vec3_make(uvs[corner].x, uvs[corner].y, 0));
    return bounds;
}

static double part_density(const stage *level, const char *id, size_t first, size_t count)
{
    double texels = 0, area = 0;
    for (size_t i = first; i < first + count; i++) {
        texels += fabs(laid_texels(laid_triangle_of(level, id, i)));
        area += laid_area(laid_triangle_of(level, id, i));
    }
    return sqrt(texels / area);
}

/* A flat band round a regular polygon, with mitred corners. Each side is two triangles. */
static soup soup_cornice(uint32_t sides, float radius, float width)
{
    soup shape = {0};
    for (uint32_t side = 0; side < sides; side++)
        for (size_t i = 0; i < COUNT_OF(QUAD_CORNERS); i++)
            ARRAY_PUSH(shape.positions,
                       around_y(radius - width * QUAD_CORNERS[i].y,
                                (float)((side + (uint32_t)QUAD_CORNERS[i].x) % sides) / (float)sides, 0));
    return shape;
}

START_TEST(trim_becomes_straight_strips_a_whole_texel_wide)
{
    uint64_t seed = (uint64_t)_i;
    uint32_t sides = 3 + random_below(&seed, 6);
    float radius = random_in(&seed, 8, 20), width = random_in(&seed, 0.005F, 0.09F);
    stage level = stage_create(10);
    stage_add(&level, "cornice", soup_cornice(sides, radius, width));
    stage_commit(&level);
    check_unwrap(&level, "cornice");
    double length = 10 * 2 * radius * sin(PI / sides);
    for (size_t side = 0; side < sides; side++) {
        vec3 size = box_size(uv_bounds(&level, "cornice", 2 * side, 2));
        ck_assert_double_eq_tol(MIN(size.x, size.y), 1, 0.02);
        ck_assert_double_eq_tol(MAX(size.x, size.y), length, 1);
    }
    /* A strip takes four rows with its padding, and the rectangle ends on whole blocks. */
    ck_assert_double_le(page_texels(&level), (length + 12) * (4 * sides + 8));
    stage_free(&level);
}
END_TEST

START_TEST(a_wide_ring_is_not_cut)
{
    stage level = stage_create(10);
    stage_add(&level, "road", soup_cornice(8, 20, 3));
    stage_commit(&level);
    for (size_t side = 0; side < 8; side++) {
        const vec2 *uvs = stage_placed(&level, "road")->unwrap->uvs;
        ck_assert_mem_eq(&uvs[6 * side + 1], &uvs[6 * ((side + 1) % 8)], sizeof *uvs);
    }
    stage_free(&level);
}
END_TEST

/* Its bounds are tightest along the slope, which would leave three of its four edges with stairs. */
START_TEST(a_chart_is_square_to_most_of_its_outline)
{
    static const vec2 CORNERS[] = {{0, 0}, {2, 0}, {0.1F, 2}, {0, 0}, {0.1F, 2}, {0, 2}};
    stage level = stage_create(10);
    soup gable = {0};
    for (size_t i = 0; i < COUNT_OF(CORNERS); i++)
        ARRAY_PUSH(gable.positions, around_y(CORNERS[i].x, 0.1F * (float)_i, CORNERS[i].y));
    stage_add(&level, "gable", gable);
    stage_commit(&level);
    const vec2 *uvs = stage_placed(&level, "gable")->unwrap->uvs;
    ck_assert_double_lt(MIN(fabsf(uvs[1].x - uvs[0].x), fabsf(uvs[1].y - uvs[0].y)), 1e-3);
    stage_free(&level);
}
END_TEST

/* Half a pipe, 1 cm across and 4 m long. */
static vec3 patch_bead(float u, float v)
{
    return around_y(0.005F, u / 2, 4 * v);
}

START_TEST(a_moulding_gets_texels_for_its_turning)
{
    stage level = stage_create(10);
    stage_add(&level, "bead", soup_patch(patch_bead, 8, 1));
    stage_commit(&level);
    check_unwrap(&level, "bead");
    vec3 size = box_size(uv_bounds(&level, "bead", 0, 16));
    ck_assert_double_eq_tol(MIN(size.x, size.y), 3, 0.02);
    ck_assert_double_eq_tol(MAX(size.x, size.y), 40, 0.02);
    stage_free(&level);
}
END_TEST

static scene_material *stage_material(stage *level, const char *id)
{
    return scene_draft_edit(level->draft, SCENE_MATERIAL, id);
}

/* Gives the triangles from `split` on the material "second", and those before them "first". */
static void stage_add_two_parts(stage *level, const char *id, soup shape, uint32_t split)
{
    mesh_part parts[] = {{0, 3 * split, 0}, {3 * split, (uint32_t)shape.positions.count - 3 * split, 1}};
    scene_object *object = stage_add(level, id, shape);
    scene_mesh *mesh = scene_draft_edit(level->draft, SCENE_MESH, id);
    mesh->parts = blob_adopt(memory_copy(parts, sizeof parts), sizeof parts);
    char *names[] = {text_copy("first"), text_copy("second")};
    object->materials = (id_list){memory_copy(names, sizeof names), COUNT_OF(names)};
    stage_material(level, "first");
    stage_material(level, "second");
}

/* Lays the scene out as a new bake would, from the layout that it has now, and returns whether that is kept.
 */
static bool stage_keeps_from_saved(const stage *level, const layout *saved, const char *id)
{
    scene_draft *draft = scene_draft_begin(level->snapshot);
    ((scene_settings *)scene_draft_edit(draft, SCENE_SETTINGS, ""))->layout_from = layout_save(saved);
    stage again = {.packer = atlas_create(), .draft = draft};
    ck_assert_int_eq(stage_try(&again), STATUS_OK);
    const layout_object *before = saved->objects.items[scene_slot_of(level->snapshot, SCENE_OBJECT, id)];
    bool keeps = !stage_warns(&again, "no object is as it was", "") &&
                 content_hash_equal(stage_placed(&again, id)->unwrap->key, before->unwrap->key);
    stage_free(&again);
    return keeps;
}

/* A box of 4 m, and one of 3 m whose top lies this far above the first one's. */
static soup soup_nested(float protrusion)
{
    soup shape = soup_cube(4);
    soup_add_box(&shape, vec3_make(0.5F, 1 + protrusion, 0.5F), vec3_splat(3));
    return shape;
}

START_TEST(only_faces_that_are_wholly_enclosed_lose_their_texels)
{
    stage level = stage_create(10);
    stage_add(&level, "buried", soup_nested(-0.5F));
    stage_add(&level, "showing", soup_nested(0.02F));
    stage_commit(&level);
    ck_assert_double_eq_tol(part_density(&level, "buried", 0, 12), 10, 0.1);
    ck_assert_double_lt(part_density(&level, "buried", 12, 12), 0.5);
    for (size_t face = 0; face < 6; face++) {
        bool is_bottom = face == 3;
        ck_assert((part_density(&level, "showing", 12 + 2 * face, 2) > 9.9) == !is_bottom);
    }
    check_no_overlap(&level, "buried", 0);
    stage_free(&level);
}
END_TEST

/* The room's walls face inwards, inside a shell that faces outwards, and a table stands in it. */
START_TEST(a_room_inside_a_shell_is_not_enclosed)
{
    stage level = stage_create(10);
    soup house = soup_cube(4);
    soup_add_box(&house, vec3_splat(3.8F), vec3_splat(-3.6F));
    soup_add_box(&house, vec3_splat(1), vec3_splat(1));
    stage_add(&level, "house", house);
    stage_commit(&level);
    for (size_t face = 0; face < 18; face++)
        ck_assert_double_gt(part_density(&level, "house", 2 * face, 2), 9.9);
    stage_free(&level);
}
END_TEST

START_TEST(a_face_gets_its_texels_back_when_its_cover_stops_hiding_it)
{
    stage level = stage_create(10);
    stage_add_two_parts(&level, "case", soup_nested(-0.5F), 12);
    stage_object(&level, "crate", "crate")->material = text_copy("first");
    stage_mesh(&level, "crate", soup_cube(1));
    stage_edit(&level, "crate")->translation.x = 9;
    stage_material(&level, "first")->double_sided = _i == 2;
    stage_commit(&level);
    ck_assert_double_lt(part_density(&level, "case", 12, 12), 0.5);
    layout *opaque = layout_retain(level.result);
    ck_assert(stage_keeps_from_saved(&level, opaque, "case"));
    const layout_object *crate = stage_placed(&level, "crate");

    scene_material *cover = stage_material(&level, "first");
    cover->transmission = _i == 0 ? 0.5F : 0;
    cover->alpha_mode = _i == 1 ? ALPHA_MASK : ALPHA_OPAQUE;
    if (_i == 2) { /* A lamp makes a room of a double-sided solid. */
        scene_light *lamp = scene_draft_edit(level.draft, SCENE_LIGHT, "lamp");
        lamp->type = LIGHT_POINT;
        lamp->position = vec3_splat(0.25F);
    }
    stage_commit(&level);
    ck_assert_double_eq_tol(part_density(&level, "case", 12, 12), 10, 0.1);
    ck_assert_ptr_eq(stage_placed(&level, "crate"), crate);
    ck_assert(!stage_keeps_from_saved(&level, opaque, "case"));
    layout_release(opaque);
    stage_free(&level);
}
END_TEST

/* Two quads of 2 m side by side, which one chart could hold. */
static soup soup_floor(void)
{
    soup shape = soup_quad(2, 2);
    soup_add_quad(&shape, vec3_make(2, 0, 0), vec3_make(2, 0, 0), vec3_make(0, 2, 0));
    return shape;
}

START_TEST(a_material_scales_the_density_of_its_own_faces)
{
    stage level = stage_create(10);
    stage_add_two_parts(&level, "floor", soup_floor(), 2);
    stage_edit(&level, "floor")->density_scale = 2;
    stage_add(&level, "crate", soup_cube(1));
    stage_commit(&level);
    layout *even = layout_retain(level.result);
    const layout_object *crate = stage_placed(&level, "crate");

    const float scales[] = {0.25F, 3};
    stage_material(&level, "second")->density_scale = scales[_i];
    stage_commit(&level);
    ck_assert_double_eq_tol(part_density(&level, "floor", 0, 2), 20, 0.1);
    ck_assert_double_eq_tol(part_density(&level, "floor", 2, 2), 20 * scales[_i], 0.1);
    check_no_overlap(&level, "floor", 0);
    ck_assert_ptr_eq(stage_placed(&level, "crate"), crate);
    ck_assert(stage_keeps_from_saved(&level, level.result, "floor"));
    ck_assert(!stage_keeps_from_saved(&level, even, "floor"));

    const layout *before = level.result;
    stage_material(&level, "second")->albedo = vec3_splat(0.1F);
    stage_commit(&level);
    ck_assert_ptr_eq(level.result, before);
    stage_material(&level, "second")->density_scale = 1000;
    stage_assert_refused(&level, "'floor'", "would fit");
    layout_release(even);
    stage_free(&level);
}
END_TEST

START_TEST(a_material_that_is_not_lightmapped_is_on_no_page)
{
    stage level = stage_create(20);
    stage_add_two_parts(&level, "floor", soup_floor(), 2);
    stage_material(&level, "first")->lightmapped = false;
    stage_commit(&level);
    const layout_object *placed = stage_placed(&level, "floor");
    for (size_t i = 0; i < 4; i++)
        ck_assert((placed->places[placed->unwrap->triangle_pieces[i]].page == LAYOUT_NO_PAGE) == (i < 2));
    ck_assert_double_eq(page_texels(&level), 48 * 48);
    ck_assert(stage_keeps_from_saved(&level, level.result, "floor"));
    stage_material(&level, "second")->lightmapped = false;
    stage_commit(&level);
    ck_assert(!layout_piece_is_lit(stage_placed(&level, "floor"), 0));
    stage_free(&level);
}
END_TEST

START_TEST(given_uvs_that_cannot_follow_the_materials_draw_a_warning)
{
    stage level = stage_create(10);
    stage_settings(&level)->unwrap = (unwrap_mode)_i;
    soup shape = soup_floor();
    for (size_t i = 0; i < shape.positions.count; i++)
        ARRAY_PUSH(shape.uv1, (vec2){shape.positions.items[i].x / 4, shape.positions.items[i].y / 4});
    stage_add_two_parts(&level, "floor", shape, 2);
    stage_material(&level, "second")->density_scale = 2;
    stage_commit(&level);
    ck_assert_double_eq_tol(part_density(&level, "floor", 0, 2), _i == UNWRAP_KEEP ? 20 : 10, 0.1);
    ck_assert_double_eq_tol(part_density(&level, "floor", 2, 2), 20, 0.1);
    ck_assert(stage_warns(&level, "'floor'", "materials differ"));
    stage_free(&level);
}
END_TEST

/* 500 m wide. */
static vec3 patch_moor(float u, float v)
{
    return vec3_make(500 * u, 3 * sinf(20 * u) * cosf(17 * v) - 4, -500 * v);
}

static soup soup_ground(int kind)
{
    soup shape = kind == 1 ? soup_patch(patch_moor, 20, 20) : (soup){0};
    if (kind == 0)
        soup_add_quad(&shape, vec3_splat(-1), vec3_make(0, 0, 500), vec3_make(500, 0, 0));
    if (kind == 2)
        soup_add_box(&shape, vec3_splat(-2), vec3_make(500, 1, 500));
    ARRAY_FREE(shape.normals);
    ARRAY_FREE(shape.uv0);
    return shape;
}

static float density_alone(soup shape)
{
    stage level = stage_create(0);
    stage_add(&level, "alone", shape);
    stage_commit(&level);
    float density = level.result->density;
    stage_free(&level);
    return density;
}

START_TEST(vast_ground_is_coarse_and_leaves_the_rest_its_density)
{
    stage level = stage_create(0);
    stage_add(&level, "shed", soup_cube(5));
    const layout_object *shed = NULL;
    if (_i % 2) {
        stage_commit(&level);
        shed = stage_placed(&level, "shed");
    }
    stage_add(&level, "ground", soup_ground(_i / 2));
    stage_commit(&level);
    ck_assert(!shed || shed == stage_placed(&level, "shed"));
    ck_assert_float_eq(level.result->density, density_alone(soup_cube(5)));
    ck_assert_double_eq_tol(measured_density(&level, "shed") / level.result->density, 1, 0.01);
    ck_assert_double_eq_tol(measured_density(&level, "ground") / density_alone(soup_ground(_i / 2)), 1, 0.02);
    ck_assert_uint_eq(level.result->warnings.count, 0);
    ck_assert(stage_keeps_from_saved(&level, level.result, "ground"));

    stage_settings(&level)->density = 1;
    stage_commit(&level);
    ck_assert_double_eq_tol(measured_density(&level, "ground"), 1, 0.01);
    stage_free(&level);
}
END_TEST

START_TEST(ground_is_found_in_a_level_of_one_mesh)
{
    stage level = stage_create(0);
    stage_settings(&level)->max_pages = (uint32_t)_i;
    soup shape = soup_ground(0);
    soup_add_box(&shape, vec3_splat(0), vec3_splat(5));
    stage_add(&level, "level", shape);
    stage_commit(&level);
    ck_assert_double_ge(part_density(&level, "level", 2, 12), 0.99 * density_alone(soup_cube(5)));
    ck_assert_double_eq_tol(part_density(&level, "level", 0, 2), 2.2, 0.3);
    ck_assert_uint_eq(level.result->pages.count, 1);
    ck_assert(stage_keeps_from_saved(&level, level.result, "level"));
    stage_free(&level);
}
END_TEST

START_TEST(a_large_building_is_not_ground)
{
    stage level = stage_create(0);
    stage_add(&level, "hall", soup_cube(30));
    stage_add(&level, "crate", soup_cube(1));
    stage_commit(&level);
    ck_assert_double_eq_tol(measured_density(&level, "hall") / level.result->density, 1, 0.01);
    stage_free(&level);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("charts");
    TCase *cases = tcase_create("charts");
    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, trim_becomes_straight_strips_a_whole_texel_wide, 0, 20);
    tcase_add_test(cases, a_wide_ring_is_not_cut);
    tcase_add_loop_test(cases, a_chart_is_square_to_most_of_its_outline, 0, 4);
    tcase_add_test(cases, a_moulding_gets_texels_for_its_turning);
    tcase_add_test(cases, only_faces_that_are_wholly_enclosed_lose_their_texels);
    tcase_add_test(cases, a_room_inside_a_shell_is_not_enclosed);
    tcase_add_loop_test(cases, a_face_gets_its_texels_back_when_its_cover_stops_hiding_it, 0, 3);
    tcase_add_loop_test(cases, a_material_scales_the_density_of_its_own_faces, 0, 2);
    tcase_add_test(cases, a_material_that_is_not_lightmapped_is_on_no_page);
    tcase_add_loop_test(cases, given_uvs_that_cannot_follow_the_materials_draw_a_warning, UNWRAP_AUTO,
                        UNWRAP_ALWAYS);
    tcase_add_loop_test(cases, vast_ground_is_coarse_and_leaves_the_rest_its_density, 0, 6);
    tcase_add_loop_test(cases, ground_is_found_in_a_level_of_one_mesh, 0, 2);
    tcase_add_test(cases, a_large_building_is_not_ground);
    suite_add_tcase(suite, cases);
    return suite;
}
