/* The glTF exporter: whatever the edits were, its file imports as the edited scene. */
#include "gltf_support.h"

#include "atlas/atlas.h"
#include "client/lib/transaction.h"
#include "scene/fields.h"

#include <float.h>

static const char SOURCE[] =
    "{'extensions': {'KHR_lights_punctual': {'lights': [{'type': 'spot', 'spot': {}, 'range': 9}]}},"
    "'materials': [{'name': 'oak', 'extras': {'lumel_style': 'pulse'}}, {'name': 'ash'}],"
    "'meshes': [{'name': 'square', 'primitives': ["
    "  {'attributes': {'POSITION': 0}, 'indices': 1, 'material': 0},"
    "  {'attributes': {'POSITION': 0}, 'mode': 5, 'material': 1}]}],"
    "'nodes': [{'name': 'a', 'mesh': 0, 'children': [1, 3], 'scale': [1, 2, 3],"
    "   'rotation': [0.6, 0, 0, 0.8]},"
    "  {'name': 'b', 'mesh': 0, 'children': [2], 'rotation': [0, 0.6, 0, 0.8],"
    "   'extensions': {'KHR_lights_punctual': {'light': 0}}},"
    "  {'name': 'b_LOD1', 'mesh': 0, 'extras': {'lumel_density_scale': 0.5}},"
    "  {'name': 'lamp', 'translation': [1, 1, 1], 'children': [4],"
    "   'extensions': {'KHR_lights_punctual': {'light': 0}}},"
    "  {'name': 'hall', 'extras': {'lumel_counts': [2, 2, 2]}}]}";

#define SET(kind, id, fields) "{'op': '" kind ".set', 'id': '" id "', " fields "}"
#define REMOVE(kind, id) "{'op': '" kind ".remove', 'id': '" id "'}"
#define PIXELS(id) SET("image", id, "'width': 1, 'height': 1, 'pixels': [10, 20, 30, 40]")

/* Some are refused after others, which does no harm. */
static const char *const EDITS[] = {
    SET("object", "a", "'translation': [4, 5, 6]"),
    SET("object", "a", "'scale': [-1, 1, 2], 'rotation': [1, 2, 3, 4]"),
    SET("object", "a", "'scale': [1, 0, 1]"),
    SET("object", "b", "'matrix': [1,0,0,0, 1,1,0,0, 0,0,1,0, 7,8,9,1]"),
    SET("object", "b", "'materials': ['ash', null], 'casts': false, 'group': 'east'"),
    SET("object", "b_LOD1", "'lod_of': null, 'density_scale': null"),
    SET("object", "c", "'mesh': 'square', 'material': 'oak', 'lightmapped': false"),
    SET("object", "c_LOD1", "'mesh': 'square'"),
    SET("object", "d", "'mesh': 'square', 'lod_of': 'a'"),
    "[" SET("mesh", "wedge",
            "'positions': [0,0,0, 2,0,0, 0,2,0, 0,0,2], 'indices': [0,2,1, 0,1,3, 0,3,2],"
            "'parts': [3, 3, 1]") "," SET("object", "a", "'mesh': 'wedge'") "]",
    SET("mesh", "square", "'replace': true, 'positions': [0,0,0, 3,0,0, 0,3,1], 'uv0': [0,0, 1,0, 0,1]"),
    REMOVE("object", "a"),
    REMOVE("object", "b"),
    REMOVE("object", "b_LOD1"),
    SET("material", "oak", "'albedo': [0.1, 0.2, 0.3], 'emission': [9, 3, 0], 'style': null"),
    SET("material", "ash", "'alpha_mode': 'blend', 'alpha': 0.5, 'transmission': 0.25, 'double_sided': true"),
    "[" SET("material", "new", "'style': 'hall'") "," SET("object", "b", "'materials': [null, 'new']") "]",
    "[" PIXELS("wood") "," SET(
        "material", "oak", "'albedo_texture': {'image': 'wood', 'wrap_s': 'mirror', 'scale': [2, 3]}") "]",
    SET("light", "b", "'intensity': 7, 'color': [0.5, 1, 0.25]"),
    SET("light", "lamp", "'type': 'spot', 'position': [0, 9, 0], 'direction': [1, -1, 0]"),
    SET("light", "lamp", "'type': 'point', 'radius': 0.2, 'range': null, 'mode': 'indirect'"),
    SET("light", "lamp", "'type': 'area', 'size': [2, 3]"),
    SET("light", "b", "'type': 'sun', 'angle': 0.1, 'direction': [0, -1, 0]"),
    SET("light", "e", "'type': 'ies', 'profile': {'rows': 2, 'columns': 1, 'candela': [5, 1]}, 'peak': 3"),
    "[" PIXELS("slide") "," SET("light", "e", "'type': 'projector', 'map': 'slide', 'angle': 0.3") "]",
    REMOVE("light", "b"),
    REMOVE("light", "lamp"),
    SET("grid", "hall", "'position': [1, 2, 3], 'size': [1, 1, 1], 'counts': [1, 2, 3]"),
    SET("grid", "yard", "'placement': 'centres', 'falloff': 2"),
    REMOVE("grid", "hall"),
    "{'op': 'environment.set', 'color': [1, 2, 3], 'intensity': 2}",
    "[" PIXELS("sky") ", {'op': 'environment.set', 'image': 'sky', 'rotation': 1}]",
};

static bool edit_try(scene **level, const char *text)
{
    json_t *edit = json_of(text);
    transaction *edits = transaction_create();
    transaction_add_json(edits, edit);
    scene_draft *draft = scene_draft_begin(*level);
    scene *next = NULL;
    error err;
    if (transaction_apply(edits, draft, &err) != STATUS_OK) {
        /* A parent whose object was removed has become an empty node, which may not be flattened. */
        ck_assert_msg(strstr(err.message, "a scale of 0"), "%s", err.message);
        scene_draft_abandon(draft);
    } else if (scene_draft_commit(draft, &next, &err) == STATUS_OK) {
        scene_release(*level);
        *level = next;
    }
    transaction_destroy(edits);
    json_decref(edit);
    return next;
}

static scene *round_trip(const scene *level)
{
    atlas *packer = atlas_create();
    layout *placed = NULL;
    byte_array glb = {0};
    text_array warnings = {0};
    scene *copy = NULL;
    error err;
    EXPECT_OK(atlas_update(packer, level, &placed, &err));
    EXPECT_OK(gltf_export(level, placed, &glb, &err));
    EXPECT_OK(import_bytes(glb.items, glb.count, 1, &copy, &warnings, &err));
    ck_assert_msg(warnings.count == 0, "%s", warnings.items[0]);
    ARRAY_FREE(glb);
    layout_release(placed);
    atlas_destroy(packer);
    return copy;
}

/* `skipped` names, between spaces, the fields that may say the same thing in another way. */
static void expect_same_fields(const scene_item *item, const scene_item *copy, const char *skipped)
{
    field_table table = kind_describe(item->kind)->table;
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++) {
        char *word = text_format(" %s ", entry->name);
        ck_assert_msg(strstr(skipped, word) || !field_applies(entry, item) || field_equal(entry, item, copy),
                      "the %s of \"%s\" differs", entry->name, item->id);
        free(word);
    }
}

static const char *triangle_material(const scene_object *object, const scene_mesh *mesh, size_t triangle)
{
    uint32_t slot = 0;
    for (size_t i = 0; mesh->parts && i < mesh->parts->size / sizeof(mesh_part); i++) {
        mesh_part part = ((const mesh_part *)mesh->parts->data)[i];
        slot = 3 * triangle >= part.start && 3 * triangle < part.start + part.count ? part.slot : slot;
    }
    return scene_object_material(object, slot);
}

static void expect_same_object(const scene *level, const scene *copy, const scene_object *object)
{
    const scene_object *twin = item_of(copy, SCENE_OBJECT, object->item.id);
    const scene_mesh *mesh = item_of(level, SCENE_MESH, object->mesh);
    const scene_mesh *twin_mesh = item_of(copy, SCENE_MESH, twin->mesh);
    expect_same_fields(&object->item, &twin->item,
                       " mesh material materials matrix translation rotation scale ");
    ck_assert_uint_eq(twin_mesh->triangle_count, mesh->triangle_count);
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++) {
        expect_near(affine_point(&twin->transform, mesh_position(twin_mesh, corner)),
                    affine_point(&object->transform, mesh_position(mesh, corner)));
        ck_assert_pstr_eq(triangle_material(twin, twin_mesh, corner / 3),
                          triangle_material(object, mesh, corner / 3));
    }
}

static void expect_same_item(const scene *level, const scene *copy, const scene_item *item)
{
    if (item->kind == SCENE_OBJECT) {
        expect_same_object(level, copy, (const scene_object *)item);
        return;
    }
    const scene_item *twin = item_of(copy, item->kind, item->id);
    expect_same_fields(item, twin,
                       item->kind == SCENE_MATERIAL ? " emission " : " position direction rotation size ");
    if (item->kind == SCENE_MATERIAL)
        expect_near(((const scene_material *)twin)->emission, ((const scene_material *)item)->emission);
    if (item->kind == SCENE_GRID) {
        expect_near(((const scene_grid *)twin)->position, ((const scene_grid *)item)->position);
        expect_near(((const scene_grid *)twin)->size, ((const scene_grid *)item)->size);
    }
    if (item->kind == SCENE_LIGHT) {
        const scene_light *light = (const scene_light *)item;
        const scene_light *other = (const scene_light *)twin;
        expect_near(other->position, light->position);
        ck_assert(other->size.x == light->size.x && other->size.y == light->size.y);
        for (int axis = 0; axis < 3; axis++)
            expect_near(other->frame.column[axis], light->frame.column[axis]);
    }
}

static void expect_same_scene(const scene *level, const scene *copy)
{
    const scene_kind kinds[] = {SCENE_MATERIAL, SCENE_OBJECT, SCENE_LIGHT, SCENE_GRID};
    for (const scene_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        ck_assert_uint_eq(scene_item_count(copy, *kind), scene_item_count(level, *kind));
        for (uint32_t slot = 0; slot < scene_slot_count(level, *kind); slot++)
            if (scene_at(level, *kind, slot))
                expect_same_item(level, copy, scene_at(level, *kind, slot));
    }
    for (uint32_t slot = 0; slot < scene_slot_count(copy, SCENE_IMAGE); slot++)
        if (scene_at(copy, SCENE_IMAGE, slot))
            expect_same_item(copy, level, scene_at(copy, SCENE_IMAGE, slot));
    const scene_environment *sky = scene_environment_of(level);
    expect_same_fields(&sky->item, &scene_environment_of(copy)->item, sky->image ? " color " : "");
}

/* The second half of the edits goes to the first half's export, as when a bake's scene is worked on. */
START_TEST(an_edited_scene_comes_back)
{
    uint64_t state = (uint64_t)_i;
    scene *level = scene_of(SOURCE);
    int applied = 0;
    for (int half = 0; half < 2; half++) {
        for (int step = 0; step < 6; step++)
            applied += edit_try(&level, EDITS[draw(&state, COUNT_OF(EDITS))]);
        scene *copy = round_trip(level);
        expect_same_scene(level, copy);
        scene_release(level);
        level = copy;
    }
    ck_assert_int_gt(applied, 3);
    scene_release(level);
}
END_TEST

START_TEST(ids_outlast_the_removal_of_a_namesake)
{
    scene *level =
        scene_of("{'nodes': [{'name': 'a', 'mesh': 0}, {'name': 'a', 'mesh': 0, 'scale': [2, 2, 2]}]}");
    ck_assert(edit_try(&level, REMOVE("object", "a")));
    ck_assert(edit_try(&level, SET("object", "far", "'mesh': 'square', 'lod_of': 'a.2'")));
    scene *copy = round_trip(level);
    expect_same_scene(level, copy);
    scene_release(copy);
    scene_release(level);
}
END_TEST

START_TEST(the_largest_float_is_not_written_as_more)
{
    json_t *written = json_from_floats((float[]){FLT_MAX, -FLT_MAX}, 2);
    ck_assert(json_real_value(json_array_get(written, 0)) == FLT_MAX);
    ck_assert(json_real_value(json_array_get(written, 1)) == -FLT_MAX);
    json_decref(written);
}
END_TEST

Suite *test_suite(void)
{
    TCase *cases = tcase_create("export");
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, the_largest_float_is_not_written_as_more);
    tcase_add_loop_test(cases, an_edited_scene_comes_back, 0, 150);
    tcase_add_test(cases, ids_outlast_the_removal_of_a_namesake);
    Suite *suite = suite_create("gltf_export");
    suite_add_tcase(suite, cases);
    return suite;
}
