/* The glTF importer, on small documents whose meaning the specification fixes. */
#include "gltf_support.h"

#include "atlas/atlas.h"

#define LIGHTS(list) "'extensions': {'KHR_lights_punctual': {'lights': " list "}}"
#define USES_LIGHT "'extensions': {'KHR_lights_punctual': {'light': 0}}"
#define ONE_PRIMITIVE(members) "'meshes': [{'name': 'square', 'primitives': [{" members "}]}]"
#define SQUARE "'attributes': {'POSITION': 0}, 'indices': 1"

START_TEST(transforms_compose_from_the_root)
{
    scene *level =
        scene_of("{'nodes': [{'name': 'child', 'mesh': 0, 'translation': [1, 0, 0], 'scale': [2, 2, 2]},"
                 "{'children': [0], 'translation': [0, 5, 0], 'rotation': [0, 0.7071068, 0, 0.7071068]},"
                 "{'name': 'sheared', 'mesh': 0, 'matrix': [1,0,0,0, 1,1,0,0, 0,0,1,0, 7,8,9,1]}]}");
    const scene_object *child = item_of(level, SCENE_OBJECT, "child");
    expect_near(affine_point(&child->transform, vec3_make(1, 1, 0)), vec3_make(0, 7, -3));
    const scene_object *sheared = item_of(level, SCENE_OBJECT, "sheared");
    expect_near(affine_point(&sheared->transform, vec3_make(1, 1, 0)), vec3_make(9, 9, 9));
    ck_assert_uint_eq(scene_item_count(level, SCENE_MESH), 1);
    scene_release(level);
}
END_TEST

START_TEST(ids_are_unique_and_only_the_default_scene_counts)
{
    scene *level = scene_of("{'scene': 1, 'scenes': [{'nodes': [4]}, {'nodes': [0, 1, 2, 3]}], 'nodes': ["
                            "{'name': 'a', 'mesh': 0}, {'name': 'a', 'mesh': 0}, {'name': 'a.2', 'mesh': 0},"
                            "{'mesh': 0}, {'name': 'elsewhere', 'mesh': 0}]}");
    const char *ids[] = {"a", "a.3", "a.2", "node-3"};
    ck_assert_uint_eq(scene_item_count(level, SCENE_OBJECT), COUNT_OF(ids));
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ck_assert_uint_eq(scene_slot_of(level, SCENE_OBJECT, ids[i]), i);
    scene_release(level);
}
END_TEST

static const struct {
    const char *members;
    uint32_t corners[6];
} modes[] = {
    {"{}", {0, 1, 2, 2, 1, 3}},
    {"{" ONE_PRIMITIVE("'attributes': {'POSITION': 0}, 'mode': 5") "}", {0, 1, 2, 1, 3, 2}},
    {"{" ONE_PRIMITIVE("'attributes': {'POSITION': 0}, 'mode': 6") "}", {1, 2, 0, 2, 3, 0}},
};

START_TEST(strips_and_fans_become_triangles)
{
    scene *level = scene_of(modes[_i].members);
    const scene_mesh *mesh = item_of(level, SCENE_MESH, "square");
    ck_assert_uint_eq(mesh->triangle_count, 2);
    for (size_t i = 0; i < 6; i++)
        expect_near(mesh_position(mesh, i),
                    vec3_make(modes[_i].corners[i] & 1, modes[_i].corners[i] >> 1, 0));
    scene_release(level);
}
END_TEST

START_TEST(sparse_and_normalised_accessors_are_read)
{
    scene *level =
        scene_of("{'accessors': [{'componentType': 5126, 'count': 3, 'type': 'VEC3', 'sparse': {'count': 2,"
                 "  'indices': {'bufferView': 1, 'byteOffset': 1, 'componentType': 5121},"
                 "  'values': {'bufferView': 0, 'byteOffset': 24}}},"
                 "{'bufferView': 1, 'componentType': 5121, 'normalized': true, 'count': 3, 'type': "
                 "'VEC2'}]," ONE_PRIMITIVE("'attributes': {'POSITION': 0, 'TEXCOORD_0': 1}") "}");
    const scene_mesh *mesh = item_of(level, SCENE_MESH, "square");
    expect_near(mesh_position(mesh, 0), vec3_splat(0));
    expect_near(mesh_position(mesh, 1), vec3_make(0, 1, 0));
    expect_near(mesh_position(mesh, 2), vec3_make(1, 1, 0));
    ck_assert_float_eq_tol(((const vec2 *)mesh->uv0->data)[2].y, 3.0F / 255, 1e-7F);
    scene_release(level);
}
END_TEST

START_TEST(materials_follow_their_primitives)
{
    scene *level = scene_of(
        "{'meshes': [{'primitives': [{" SQUARE ", 'material': 0}, {" SQUARE ", 'mode': 1}, {" SQUARE "}]}],"
        "'materials': [{'name': 'glow', 'pbrMetallicRoughness': {'baseColorFactor': [0.1, 0.2, 0.3, 0.4]},"
        "  'emissiveFactor': [1, 0.5, 0], 'alphaMode': 'MASK', 'doubleSided': true,"
        "  'extensions': {'KHR_materials_emissive_strength': {'emissiveStrength': 8}}}]}");
    const scene_object *object = item_of(level, SCENE_OBJECT, "a");
    ck_assert_str_eq(scene_object_material(object, 0), "glow");
    ck_assert_ptr_null(scene_object_material(object, 1));
    ck_assert_uint_eq(((const scene_mesh *)item_of(level, SCENE_MESH, object->mesh))->triangle_count, 4);
    const scene_material *glow = item_of(level, SCENE_MATERIAL, "glow");
    expect_near(glow->albedo, vec3_make(0.1F, 0.2F, 0.3F));
    expect_near(glow->emission, vec3_make(8, 4, 0));
    ck_assert(glow->alpha_mode == ALPHA_MASK && glow->alpha == 0.4F && glow->double_sided);
    scene_release(level);
}
END_TEST

START_TEST(a_missing_texture_counts_as_grey_with_a_warning)
{
    scene *level = NULL;
    text_array warnings = {0};
    error err;
    EXPECT_OK(import_document(
        document_of("{'images': [{'uri': 'no such wood.png'}], 'textures': [{'source': 0}], 'materials': ["
                    "{'name': 'wood', 'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}}]}"),
        1, &level, &warnings, &err));
    expect_near(((const scene_material *)item_of(level, SCENE_MATERIAL, "wood"))->albedo, vec3_splat(0.6F));
    ck_assert(warnings.count == 1 && strstr(warnings.items[0], "no such wood.png"));
    text_array_free(&warnings);
    scene_release(level);
}
END_TEST

START_TEST(lights_and_extras_are_read_and_scaled)
{
    scene *level = NULL;
    text_array warnings = {0};
    error err;
    json_t *document = document_of(
        "{'extensions': {'KHR_lights_punctual': {'lights': [{'type': 'spot', 'intensity': 40, 'range': 6,"
        "  'spot': {'outerConeAngle': 0.5}, 'extras': {'lumel_radius': 0.1, 'lumel_mode': 'off'}}]}},"
        "'scenes': [{'nodes': [0, 1, 2], 'extras': {'lumel_sky': [1, 2, 3]}}], 'nodes': ["
        "{'name': 'torch', 'translation': [0, 2, 0], 'rotation': [-0.7071068, 0, 0, 0.7071068],"
        "  'extras': {'lumel_mode': 'indirect', 'lumel_shadows': 0}, " USES_LIGHT "},"
        "{'name': 'hall', 'scale': [2, 1, 3], 'extras': {'lumel_counts': [2, 3, 4]}},"
        "{'name': 'a', 'mesh': 0, 'extras': {'lumel_density_scale': 2, 'lumel_densty': 1}}]}");
    EXPECT_OK(import_document(document, 10, &level, &warnings, &err));
    const scene_light *torch = item_of(level, SCENE_LIGHT, "torch");
    ck_assert(torch->type == LIGHT_SPOT && torch->mode == LIGHT_INDIRECT && !torch->shadows);
    expect_near(torch->position, vec3_make(0, 20, 0));
    expect_near(torch->frame.column[2], vec3_make(0, 1, 0));
    expect_near(vec3_make(torch->range, torch->radius, torch->outer), vec3_make(60, 1, 0.5F));
    const scene_grid *hall = item_of(level, SCENE_GRID, "hall");
    expect_near(hall->size, vec3_make(40, 20, 60));
    ck_assert_uint_eq(grid_probe_count(hall), 24);
    expect_near(scene_environment_of(level)->color, vec3_make(1, 2, 3));
    ck_assert_float_eq(((const scene_object *)item_of(level, SCENE_OBJECT, "a"))->density_scale, 2);
    ck_assert(warnings.count == 1 && strstr(warnings.items[0], "lumel_densty"));
    text_array_free(&warnings);
    scene_release(level);
}
END_TEST

START_TEST(instances_and_levels_of_detail_are_found)
{
    scene *level =
        scene_of("{'nodes': [{'name': 'tree_LOD1', 'mesh': 0}, {'name': 'tree_LOD0', 'mesh': 0},"
                 "{'name': 'rock_LOD2', 'mesh': 0}, {'name': 'grass', 'mesh': 0, 'translation': [0, 0, 5],"
                 "  'extensions': {'EXT_mesh_gpu_instancing': {'attributes': {'TRANSLATION': 0}}}}]}");
    ck_assert_str_eq(((const scene_object *)item_of(level, SCENE_OBJECT, "tree_LOD1"))->lod_of, "tree_LOD0");
    ck_assert_ptr_null(((const scene_object *)item_of(level, SCENE_OBJECT, "rock_LOD2"))->lod_of);
    ck_assert_uint_eq(scene_item_count(level, SCENE_OBJECT), 7);
    expect_near(((const scene_object *)item_of(level, SCENE_OBJECT, "grass-3"))->transform.translation,
                vec3_make(1, 1, 5));
    scene_release(level);
}
END_TEST

static const struct {
    const char *members, *cause;
} faults[] = {
    {"{'asset': {'version': '1.0'}}", "glTF 1.0"},
    {"{'asset': null}", "no asset.version"},
    {"{'extensionsRequired': ['ACME_secret_geometry']}", "ACME_secret_geometry"},
    {"{'nodes': [{'children': [1]}, {'children': [0]}]}", "cycle"},
    {"{'nodes': [{'mesh': 1}]}", "nodes[0].mesh must be an index"},
    {"{'nodes': [{'mesh': 0, 'scale': [1, 1]}]}", "nodes[0].scale must be 3"},
    {"{'nodes': [{'mesh': 0, 'translation': [1e60, 0, 0]}]}", "finite"},
    {"{'scenes': [{'nodes': [0]}], 'nodes': [{'children': [1]}, {'children': [0]}]}", "cycle"},
    {"{'buffers': [{'byteLength': 54, 'uri': 'no such file.bin'}]}", "no such file.bin"},
    {"{'buffers': [{'byteLength': 54, 'uri': 'data:;base64,AAAA'}]}", "holds 3 of its 54 bytes"},
    {"{'buffers': [{'byteLength': 54, 'uri': 'data:;base64,A*AA'}]}", "base64"},
    {"{'bufferViews': [{'buffer': 0, 'byteLength': 55}, {'buffer': 0, 'byteLength': 6}]}", "bufferViews[0]"},
    {"{'bufferViews': [{'buffer': 0, 'byteLength': 47}, {'buffer': 0, 'byteLength': 6}]}", "accessors[0]"},
    {"{" ONE_PRIMITIVE("'attributes': {'POSITION': 1}") "}", "POSITION must have 3 numbers"},
    {"{" ONE_PRIMITIVE("'attributes': {'POSITION': 0}, 'indices': 0") "}", "not unsigned integers"},
    {"{'bufferViews': [{'buffer': 0, 'byteLength': 48}, {'buffer': 0, 'byteOffset': 12, 'byteLength': 6}]}",
     "index 128 is past the 4 vertices"},
    {"{'accessors': [{'componentType': 5126, 'count': 4000000000, 'type': 'VEC3'}]," ONE_PRIMITIVE(
         "'attributes': {'POSITION': 0}") "}",
     "limit"},
    {"{" LIGHTS("[{'type': 'laser'}]") ", 'nodes': [{'name': 'l', " USES_LIGHT "}]}", "laser"},
    {"{" LIGHTS("[{'type': 'point', 'intensity': -1}]") ", 'nodes': [{" USES_LIGHT "}]}", "intensity"},
    {"{'nodes': [{'name': 'l', 'extras': {'lumel_type': 'point', 'lumel_profile': 'a.ies'}}]}", "no use"},
    {"{'nodes': [{'name': 'l', 'extras': {'lumel_type': 'ies', 'lumel_profile': 'no such.ies'}}]}",
     "no such.ies"},
    {"{'nodes': [{'name': 'a', 'mesh': 0, 'extras': {'lumel_density_scale': 'high'}}]}",
     "lumel_density_scale"},
};

START_TEST(a_fault_is_named)
{
    scene *level = NULL;
    text_array warnings = {0};
    error err;
    ck_assert(import_document(document_of(faults[_i].members), 1, &level, &warnings, &err) != STATUS_OK);
    ck_assert_msg(strstr(err.message, faults[_i].cause) && strstr(err.message, "lumel-test-"), "%s",
                  err.message);
    text_array_free(&warnings);
}
END_TEST

/* Replaces one value somewhere in the document by one of another kind or size, or removes it. */
static void document_damage(json_t *owner, uint64_t *state)
{
    json_t *wrong = json_of("[null, -1, 0, 1, 2, 3, 0.5, 1e30, 5123, '', 'VEC2', [], [0], {}, true]");
    json_t *value = json_array_get(wrong, draw(state, (uint32_t)json_array_size(wrong)));
    size_t place = draw(state, (uint32_t)(json_array_size(owner) + json_object_size(owner)));
    void *member = json_object_iter(owner);
    for (size_t i = 0; member && i < place; i++)
        member = json_object_iter_next(owner, member);
    json_t *old = member ? json_object_iter_value(member) : json_array_get(owner, place);
    if (json_array_size(old) + json_object_size(old) > 0 && draw(state, 8) > 0)
        document_damage(old, state);
    else if (!member)
        json_array_set(owner, place, value);
    else if (draw(state, 4) == 0)
        json_object_del(owner, json_object_iter_key(member));
    else
        json_object_iter_set(owner, member, value);
    json_decref(wrong);
}

static void expect_export(const scene *level)
{
    atlas *packer = atlas_create();
    layout *placed = NULL;
    byte_array glb = {0};
    error err;
    if (atlas_update(packer, level, &placed, &err) == STATUS_OK)
        ck_assert_msg(gltf_export(level, placed, &glb, &err) == STATUS_OK ||
                          strstr(err.message, "accessors["),
                      "%s", err.message);
    ARRAY_FREE(glb);
    layout_release(placed);
    atlas_destroy(packer);
}

static const char VARIED[] =
    "{'extensions': {'KHR_lights_punctual': {'lights': [{'type': 'spot', 'spot': {}}]}},"
    "'extensionsUsed': ['KHR_lights_punctual'],"
    "'scenes': [{'nodes': [0], 'extras': {'lumel_sky': [1, 1, 1]}}],"
    "'images': [{'bufferView': 1}], 'textures': [{'source': 0}],"
    "'materials': [{'emissiveTexture': {'index': 0, 'texCoord': 1}}],"
    "'skins': [{'joints': [1]}], 'animations': [{'samplers': [{'input': 1, 'output': 0}]}],"
    "'meshes': [{'primitives': [{" SQUARE ", 'material': 0, 'targets': [{'POSITION': 0}]}]}],"
    "'nodes': [{'name': 'a', 'mesh': 0, 'children': [1], 'extras': {'lumel_casts': true}},"
    "  {'mesh': 0, 'scale': [1, 2, 3], " USES_LIGHT "}]}";

START_TEST(a_damaged_document_is_refused_or_can_be_exported)
{
    uint64_t state = 1;
    int outcomes[2] = {0};
    for (int round = 0; round < 1000; round++) {
        json_t *document = document_of(VARIED);
        document_damage(document, &state);
        scene *level = NULL;
        text_array warnings = {0};
        error err;
        bool is_read = import_document(document, 1, &level, &warnings, &err) == STATUS_OK;
        outcomes[is_read]++;
        if (is_read)
            expect_export(level);
        text_array_free(&warnings);
        scene_release(level);
    }
    ck_assert(outcomes[0] > 200 && outcomes[1] > 200);
}
END_TEST

Suite *test_suite(void)
{
    TCase *cases = tcase_create("import");
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, transforms_compose_from_the_root);
    tcase_add_test(cases, ids_are_unique_and_only_the_default_scene_counts);
    tcase_add_loop_test(cases, strips_and_fans_become_triangles, 0, COUNT_OF(modes));
    tcase_add_test(cases, sparse_and_normalised_accessors_are_read);
    tcase_add_test(cases, materials_follow_their_primitives);
    tcase_add_test(cases, a_missing_texture_counts_as_grey_with_a_warning);
    tcase_add_test(cases, lights_and_extras_are_read_and_scaled);
    tcase_add_test(cases, instances_and_levels_of_detail_are_found);
    tcase_add_loop_test(cases, a_fault_is_named, 0, COUNT_OF(faults));
    tcase_add_test(cases, a_damaged_document_is_refused_or_can_be_exported);
    Suite *suite = suite_create("gltf_import");
    suite_add_tcase(suite, cases);
    return suite;
}
