"""Other formats, compressed and posed glTF, and the advice about the usual mistakes."""
import shutil
import subprocess

import numpy as np
import pytest

import foreign
from bake_folder import BakeFolder, write_image
from builder import QUAD_INDICES, QUAD_UVS, UP, Scene, png_bytes, quad_corners, sheet_mesh, turn
from edits import change, move
from programs import LUMEL, SMALL_PREVIEW, json_lines, options

QUICK = {"density": 8, "bounces": 0, "samples": 16}
ORIGIN = (0, 0, 0)
IES = "IESNA:LM-63-2002\nTILT=NONE\n1 -1 1 3 1 1 2 0 0 0\n1 1 10\n0 45 90\n0\n40 20 0\n"


def save(lumel, name, content):
    path = lumel.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def lamp(scene):
    return scene.light("lamp", "point", (0, 2, 0), intensity=8)


@pytest.mark.parametrize("name, content", [
    ("a.obj", foreign.OBJ), ("a.ply", foreign.PLY.strip()), ("a.stl", foreign.STL),
    ("binary.stl", foreign.BINARY_STL),
    ("binary.ply", foreign.BINARY_PLY), ("a.dae", foreign.DAE), ("a.fbx", foreign.FBX)],
                         ids=lambda value: value[:10])
def test_each_format_gives_the_floor_in_metres_with_its_light(lumel, name, content):
    save(lumel, "floor.mtl", foreign.MTL)
    has_lamp = name in ("a.dae", "a.fbx")
    bake = lumel.bake(save(lumel, name, content), sun=None if has_lamp else (0, -1, 0, 2), **QUICK)
    corners = bake.surface().corners.reshape(-1, 3)
    assert [*corners.min(0), *corners.max(0)] == pytest.approx([-1, 0, -1, 1, 0, 1], abs=1e-5)
    assert bake.irradiance(ORIGIN, UP) == pytest.approx([2] * 3, rel=0.02) and bake.warnings == []


def test_each_light_of_a_dae_file_shines_once_though_names_repeat(lumel):
    second = '<node name="lamp"><translate>0 0 400</translate><instance_light url="#bulb"/></node>'
    namesakes = foreign.DAE.replace('name="floor"', 'name="lamp"').replace("</visual_scene>",
                                                                           second + "</visual_scene>")
    bake = lumel.bake(save(lumel, "a.dae", namesakes), **QUICK)
    assert bake.irradiance(ORIGIN, UP) == pytest.approx([8 / 2 ** 2 + 8 / 4 ** 2] * 3, rel=0.02)


def test_an_obj_brings_its_materials(lumel):
    save(lumel, "floor.mtl", foreign.MTL)
    (material,) = lumel.bake(save(lumel, "a.obj", foreign.OBJ), **QUICK).glb.doc["materials"]
    assert material["pbrMetallicRoughness"] == {"metallicFactor": 0, "baseColorFactor": [0.8, 0.4, 0.2, 1]}
    assert material["emissiveFactor"] == [0, 0.5, 1] and material["name"] == "paint"
    assert material["extensions"]["KHR_materials_emissive_strength"]["emissiveStrength"] == 6


def test_an_objs_texture_is_found_by_name_and_lies_the_right_way_up(lumel):
    save(lumel, "floor.mtl", "newmtl paint\nKd 0 0 0\nmap_Kd C:\\art\\top red.tga\n")
    write_image(lumel.folder / "top red.tga", [[(1, 0, 0)]] * 8 + [[(0, 0, 1)]] * 8)
    above = change("grid", "air", position=(0, 0.1, 0), size=(1, 0.1, 1.4), counts=(1, 1, 2))
    bake = lumel.bake(save(lumel, "a.obj", foreign.OBJ), [above], sun=(0, -1, 0, 2), **QUICK | {"bounces": 1})
    far, near = -bake.grid()["sh"][:, 1] + 0.488603 * 2 * np.array([1, 1, 1])  # without the sun itself
    assert far[0] > 2 * abs(far[2]) and near[2] > 2 * abs(near[0])
    assert bake.glb.doc["images"][0]["mimeType"] == "image/png"


def test_what_an_obj_lacks_is_named(lumel):
    path = save(lumel, "a.obj", foreign.OBJ)
    assert "cannot find floor.mtl" in lumel.bake(path, **QUICK).warnings[0]
    save(lumel, "floor.mtl", "newmtl paint\nmap_Kd oak.png\n")
    bake = lumel.bake(path, **QUICK)
    assert "oak.png" in bake.warnings[0] and "images" not in bake.glb.doc
    assert bake.glb.doc["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"] == [0.6, 0.6, 0.6, 1]


def materials_of(lumel, model, **libraries):
    """The materials of the OBJ's triangles, and the warnings."""
    for name, content in libraries.items():
        save(lumel, f"{name}.mtl", content)
    bake = lumel.bake(save(lumel, "a.obj", model), sky=(1, 1, 1), **QUICK)
    return bake.glb.doc["materials"], bake.warnings


@pytest.mark.parametrize("model, libraries", [
    (foreign.OBJ.replace("usemtl paint", "usemtl PAINT"), {"floor": foreign.MTL}),
    (foreign.OBJ, {"floor": "newmtl Paint\nKd 1 1 1\n" + foreign.MTL}),
    (foreign.OBJ.replace("\n", "\r"), {"floor": foreign.MTL.replace("\n", "\r")}),
    (foreign.OBJ.replace("\n", "\n\t"), {"floor": foreign.MTL.replace(" paint", "\t paint")}),
    (foreign.OBJ.replace("floor.mtl", "C:\\art\\my floor.mtl"), {"my floor": foreign.MTL}),
    (foreign.OBJ.replace("floor.mtl", "oak.mtl  my floor.mtl"), {"oak": "newmtl b", "my floor": foreign.MTL}),
    (foreign.OBJ.replace("mtllib floor.mtl\n", "") + "mtllib floor.mtl", {"floor": foreign.MTL}),
    (foreign.OBJ, {"a": foreign.MTL}),
    (foreign.OBJ.replace("floor.mtl", "floor.mtl # the paints"), {"floor": foreign.MTL}),
    (foreign.OBJ.replace("usemtl paint", ""), {"floor": foreign.MTL}),
    (foreign.OBJ.replace("floor.mtl", '"oak.mtl" "my tin.mtl"'), {"oak": "newmtl b", "my tin": foreign.MTL}),
], ids=["case", "exact case first", "CR", "tabs", "Windows path", "two libraries", "named last", "renamed",
        "comment", "the only one", "quotes"])
def test_an_obj_finds_its_emitter(lumel, model, libraries):
    (material,), warnings = materials_of(lumel, model, **libraries)
    assert material["emissiveFactor"] == [0, 0.5, 1] and warnings == []


@pytest.mark.parametrize("model, library, cause", [
    (foreign.OBJ, foreign.MTL.replace("paint", "oak"), 'material "paint" is not in floor.mtl'),
    (foreign.OBJ, "newmtl Paint\nnewmtl PAINT\nKe 1 1 1\n", '"paint" is in floor.mtl only in other cases'),
    (foreign.OBJ, "", "floor.mtl is empty"),
    (foreign.OBJ, "# No materials\n", "floor.mtl has no newmtl line"),
    (foreign.OBJ.replace("mtllib", "#"), foreign.MTL, "no mtllib line"),
], ids=["absent", "ambiguous", "empty", "only a comment", "no library"])
def test_a_material_that_an_obj_cannot_find_is_grey_and_named(lumel, model, library, cause):
    (material,), (warning,) = materials_of(lumel, model, floor=library)
    assert material["pbrMetallicRoughness"]["baseColorFactor"] == [0.6, 0.6, 0.6, 1]
    assert "emissiveFactor" not in material and cause in warning


@pytest.mark.parametrize("model, library", [
    (foreign.OBJ.replace("usemtl paint", ""), "newmtl oak\n" + foreign.MTL),
    (foreign.OBJ.replace("usemtl paint", "") + "usemtl paint\n", foreign.MTL),
    (foreign.OBJ.replace("usemtl paint", "usemtl paint\nusemtl"), foreign.MTL),
], ids=["no usemtl", "before the first", "blank"])
def test_faces_without_a_material_take_none_from_the_library(lumel, model, library):
    (material,), _ = materials_of(lumel, model, floor=library)
    assert material["pbrMetallicRoughness"]["baseColorFactor"] == [0.6, 0.6, 0.6, 1]
    assert "emissiveFactor" not in material


def test_a_colour_of_one_number_is_grey(lumel):
    (material,), _ = materials_of(lumel, foreign.OBJ, floor="newmtl paint\nKd 0.25\nke\t0.5 # lit\n")
    assert material["pbrMetallicRoughness"]["baseColorFactor"] == [0.25, 0.25, 0.25, 1]
    assert material["emissiveFactor"] == [0.5] * 3


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_library_in_utf_16_is_named(lumel, encoding):
    save(lumel, "floor.mtl", foreign.MTL.encode(encoding))
    assert "floor.mtl is UTF-16" in lumel.refusal("bake", save(lumel, "a.obj", foreign.OBJ), "-o", "out")


def test_vertex_colours_become_linear(lumel):
    glb = lumel.bake(save(lumel, "a.ply", foreign.PLY), **QUICK).glb
    node = next(node for node, _ in glb.nodes() if "mesh" in node)
    assert glb.corners(node, "COLOR_0")[0, 0] == pytest.approx([1, 0.2158, 0, 1], abs=1e-3)
    assert glb.doc["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"] == [1, 1, 1, 1]


@pytest.mark.parametrize("line_end, start", [(b"\n", b"\n"), (b"\n", b"\r\n"), (b"\r\n", b"\n\n")])
def test_a_binary_ply_may_start_with_the_bytes_of_a_line_break(lumel, line_end, start):
    header, data = foreign.BINARY_PLY.split(b"end_header\n")
    header = (header + b"end_header\n").replace(b"\n", line_end)
    bake = lumel.bake(save(lumel, "a.ply", header + start + data[len(start):]), **QUICK)
    assert bake.surface().corners.shape == (2, 3, 3) and np.abs(bake.surface().corners).max() == 1


def test_points_and_lines_are_kept_but_not_lit(lumel):
    save(lumel, "floor.mtl", foreign.MTL)
    bake = lumel.bake(save(lumel, "a.obj", foreign.OBJ + "l 1 3\np 2\n"), **QUICK)
    primitives = [primitive for mesh in bake.glb.doc["meshes"] for primitive in mesh["primitives"]]
    assert sorted((primitive.get("mode", 4) for primitive in primitives)) == [0, 1, 4]
    assert bake.manifest["statistics"]["texels"] == pytest.approx(17 * 17, rel=0.15)


SPELLINGS = {"mark": lambda text: "\ufeff" + text, "crlf": lambda text: text.replace("\n", "\r\n"),
             "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"), "upper case": lambda text: text,
             "trailing blanks": lambda text: text.replace("\n", " \t\n")}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("suffix", [".obj", ".gltf"])
def test_a_file_saved_another_way_gives_the_same_light(lumel, suffix, spelling):
    def bake(folder, respell, rename):
        gltf = lamp(Scene().quad("floor", ORIGIN, (2, 2))).write(lumel.folder / "a.gltf").read_text()
        spot = change("light", "down", type="ies", position=(0, 1, 0), direction=(0, -1, 0),
                      profile=rename("a.ies"))
        texts = {rename("a.obj"): foreign.OBJ, "floor.mtl": foreign.MTL, rename("a.ies"): IES,
                 rename("a.gltf"): gltf.replace(", ", ",\n"), rename("a.jsonl"): json_lines([spot])}
        for name, text in texts.items():
            save(lumel, f"{folder}/{name}", respell(text))
        lumel.run("bake", f"{folder}/{rename('a' + suffix)}", "--edits", f"{folder}/{rename('a.jsonl')}",
                  "-o",
                  f"{folder}/out", *SMALL_PREVIEW, *options(**QUICK))
        return BakeFolder(lumel.folder / folder / "out")

    plain, other = bake("plain", str, str), bake("other", SPELLINGS[spelling],
                                                 str.upper if spelling == "upper case" else str)
    assert plain.page().max() > 30 and np.array_equal(plain.page(), other.page()) and other.warnings == []
    assert plain.glb.doc.get("materials") == other.glb.doc.get("materials")


def test_an_importers_crash_is_a_message(lumel):
    shutil.copy(LUMEL, lumel.folder)
    save(lumel, "a.obj", foreign.OBJ)

    def message():
        done = subprocess.run(["./lumel", "bake", "a.obj", "-o", "out"], cwd=lumel.folder,
                              env=lumel.environment,
                              capture_output=True, text=True)
        assert done.returncode == 1 and not (lumel.folder / "out").exists()
        return done.stderr

    assert "lumel-import: no such file" in message()
    save(lumel, "lumel-import", "#!/bin/sh\nulimit -c 0\nprintf glTF\nkill -SEGV $$\n").chmod(0o755)
    assert "a.obj: the importer crashed" in message()


def hill():
    """Uneven, so that no vertex can be misplaced unseen."""
    positions, indices = sheet_mesh((2, 2), 8)
    positions[:, 1] = 0.2 * np.sin(2 * positions[:, 0]) * np.cos(positions[:, 2])
    return positions, indices


def assert_is_hill(bake):
    points, _, values = bake.texels()
    assert points[:, 1] == pytest.approx(0.2 * np.sin(2 * points[:, 0]) * np.cos(points[:, 2]), abs=0.02)
    assert len(bake.surface().corners) == 128 and values.min() > 0.5
    assert not {"EXT_meshopt_compression", "KHR_draco_mesh_compression"} & {
        *bake.glb.doc["extensionsUsed"], *bake.glb.doc.get("extensionsRequired", [])}


@pytest.mark.parametrize("flags", ["-c", "-cc", "-cf"])
def test_meshopt(lumel, flags):
    scene, (positions, indices) = Scene(), hill()
    scene.node("hill", scene.mesh(positions, indices, normals=[UP] * len(positions)))
    subprocess.run(["gltfpack", "-i", lumel.scene_path(lamp(scene)), "-o", lumel.folder / "packed.glb",
                    *flags.split()], check=True)
    assert b"EXT_meshopt_compression" in (lumel.folder / "packed.glb").read_bytes()
    assert_is_hill(lumel.bake("packed.glb", **QUICK))


def draco_scene(lumel, positions, indices):
    """With a colour of bytes for each vertex, whose red is 255 where x is positive."""
    header = foreign.PLY.split("end_header")[0].replace("vertex 4", f"vertex {len(positions)}")
    save(lumel, "plain.ply", header.replace("face 1", f"face {len(indices) // 3}") + "end_header\n" +
         "".join(f"{x:f} {y:f} {z:f} {255 * (x > 0)} 51 0\n" for x, y, z in positions) +
         "".join(f"3 {a} {b} {c}\n" for a, b, c in indices.reshape(-1, 3)))
    subprocess.run(["draco_encoder", "-i", "plain.ply", "-o", "packed.drc"], cwd=lumel.folder, check=True,
                   capture_output=True)
    scene = Scene()
    mesh = scene.mesh(positions, indices, material=scene.material(emission=7))
    primitive = scene.doc["meshes"][mesh]["primitives"][0]
    primitive["attributes"]["COLOR_0"] = scene.accessor(np.zeros_like(positions), "uint8", normalized=True)
    for accessor in scene.doc["accessors"]:
        del accessor["bufferView"]
    scene.binary, scene.doc["bufferViews"] = bytearray(), []
    primitive["extensions"] = {scene.use("KHR_draco_mesh_compression"): {
        "bufferView": scene.view((lumel.folder / "packed.drc").read_bytes()),
        "attributes": {"POSITION": 0, "COLOR_0": 1}}}
    scene.doc["extensionsRequired"] = ["KHR_draco_mesh_compression"]
    return lamp(scene.node("hill", mesh, density_scale=1.5))


def test_draco_loses_nothing_else(lumel):
    scene = draco_scene(lumel, *hill())
    bake = lumel.bake(scene, **QUICK)
    assert_is_hill(bake)
    node, _ = bake.glb.find("hill")
    colors, east = bake.glb.corners(node, "COLOR_0"), bake.glb.corners(node, "POSITION")[..., 0] > 0.01
    assert np.array_equal(colors[..., 0], east) and colors[..., 1] == pytest.approx(0.2)
    assert bake.glb.doc["materials"][0]["extensions"] == scene.doc["materials"][0]["extensions"]
    assert bake.objects["hill"]["density"] == pytest.approx(12, rel=0.05)

    scene.binary[20:] = bytes(len(scene.binary) - 20)
    assert "Draco data of meshes[0]" in lumel.refusal("bake", lumel.scene_path(scene), "-o", "out")


def lit_height(lumel, bake, x, height):
    """The lamp is 2 m above the origin."""
    distance = np.hypot(x, 2 - height)
    assert lumel.sample(bake, (x, height, 0), UP)[0] == pytest.approx(8 * (2 - height) / distance ** 3,
                                                                      rel=0.03)


def test_morphs_are_lit_at_their_default_weights_and_come_back(lumel):
    scene = lamp(Scene())
    mesh = scene.mesh(quad_corners(ORIGIN, (1, 1)), QUAD_INDICES)
    scene.doc["meshes"][mesh]["weights"] = [0.5]
    scene.doc["meshes"][mesh]["primitives"][0]["targets"] = [{"POSITION": scene.accessor([UP] * 4)}]
    scene.node("by mesh", mesh, translation=(-1, 0, 0)).node("by node", mesh, translation=(1, 0, 0))
    scene.find("by node")["weights"] = [1]
    bake = lumel.bake(scene, **QUICK | {"density": 16})
    lit_height(lumel, bake, -1, 0.5)
    lit_height(lumel, bake, 1, 1)
    node, _ = bake.glb.find("by node")
    assert node["weights"] == [1] and np.all(bake.glb.corners(node, "POSITION")[..., 1] == 0)


def test_a_morph_animation_follows_a_mesh_into_its_pieces(lumel):
    scene, (positions, indices) = Scene(), sheet_mesh((8, 8), 4)
    scene.node("sheet", scene.mesh(positions, indices))
    scene.doc["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": scene.accessor(positions)}]
    times = scene.accessor([0, 1])
    scene.add("animations", {"channels": [{"sampler": 0, "target": {"node": 0, "path": "weights"}}],
                             "samplers": [{"input": times, "output": times}]})
    doc = lumel.bake(scene, page=48, **QUICK).glb.doc
    targets = [channel["target"]["node"] for channel in doc["animations"][0]["channels"]]
    assert len(targets) > 1 and targets == doc["nodes"][0]["children"]


def test_a_skin_is_lit_where_its_joints_put_it(lumel):
    scene = lamp(Scene()).node("still").node("raised", translation=(0, 3, 0), rotation=turn(UP, 1))
    mesh = scene.mesh(quad_corners(ORIGIN, (1, 1)), QUAD_INDICES)
    scene.doc["meshes"][mesh]["primitives"][0]["attributes"] |= {
        "JOINTS_0": scene.accessor([(0, 1, 0, 0)] * 4, "uint8"),
        "WEIGHTS_0": scene.accessor([(0.5, 0.5, 0, 0)] * 4)}
    binds = np.array([np.eye(4), np.eye(4)], np.float32)
    binds[1, 3, 1] = -1
    matrices = scene.add("accessors", {"bufferView": scene.view(binds.tobytes()), "componentType": 5126,
                                       "count": 2, "type": "MAT4"})
    scene.node("cloth", mesh, translation=(9, 9, 9))  # which glTF ignores
    scene.find("cloth")["skin"] = scene.add("skins", {"joints": [1, 2], "inverseBindMatrices": matrices})
    bake = lumel.bake(scene, **QUICK | {"density": 16})
    lit_height(lumel, bake, 0, 1)
    assert bake.glb.find("cloth")[0]["skin"] == 0 and bake.warnings == []

    moved = lumel.bake(scene, [move("cloth", (9, 8.5, 9))], **QUICK | {"density": 16})
    assert "skin" not in moved.glb.find("cloth")[0]
    assert moved.irradiance((0, 0.5, 0), UP)[0] == pytest.approx(8 / 1.5 ** 2, rel=0.03)


def test_unknown_extensions_and_unused_things_come_back_as_they_went_in(lumel):
    scene = Scene()
    scene.quad("floor", ORIGIN, (2, 2), material=scene.material(texture=scene.texture([[(9, 8, 7)]])),
               uv1=QUAD_UVS)
    secret = {scene.use("ACME_sound"): {"accessor": scene.accessor([1.5, 2.5]),
                                        "é": [None, 2 ** 53 - 1, 0.1]}}
    for owner in (scene.doc, scene.doc["asset"], scene.doc["scenes"][0], scene.doc["materials"][0],
                  scene.doc["meshes"][0], scene.doc["textures"][0], scene.find("floor")):
        owner |= {"extensions": secret, "extras": {"notes": ["a", 1]}}
    scene.add("scenes", {"name": "other", "nodes": [scene.add("nodes", {"name": "elsewhere", "mesh": 0})]})
    glb = lumel.bake(scene, **QUICK).glb
    scene.doc["scenes"][0]["extras"] |= {f"lumel_{name}": value for name, value in QUICK.items()}
    for key in ("asset", "extensions", "extras", "extensionsUsed", "scenes", "materials", "textures",
                "samplers"):
        assert glb.doc[key] == scene.doc[key]
    floor, _ = glb.find("floor")
    assert floor["extensions"] == glb.doc["meshes"][floor["mesh"]]["extensions"] == secret
    assert glb.accessor(secret["ACME_sound"]["accessor"]).ravel().tolist() == [1.5, 2.5]
    assert glb.view(glb.doc["images"][0]["bufferView"]) == png_bytes([[(9, 8, 7)]])


def room(unit):
    return Scene().box("room", ORIGIN, np.array([5, 2.6, 4]) * unit, inward=True).box("chair", ORIGIN,
                                                                                      [unit / 2] * 3)


def test_a_scene_without_light_says_what_to_give(lumel):
    def says(scene, *edits, **settings):
        return any("--sky" in text for text in lumel.bake(scene, edits, density=2, quality="preview",
                                                          **settings).warnings)

    glowing = room(1)
    glowing.quad("sign", (0, 1, 0), (1, 1), material=glowing.material(emission=1))
    assert says(room(1)) and says(room(1).light("lamp", "point", mode="off"))
    assert not says(room(1), sky=(1, 1, 1)) and not says(glowing)
    assert not says(room(1), change("light", "lamp", type="point", intensity=1))


def test_millimetres_draw_a_warning_and_a_city_does_not(lumel):
    def warning(scene, **settings):
        name = lumel.folder.name
        message = lumel.run("open", name, lumel.scene_path(scene), *options(sky=(1, 1, 1), **settings)).stderr
        lumel.run("close", name)
        return message

    city = Scene().quad("ground", ORIGIN, (4000, 4000)).box("tower", (0, 200, 0), (50, 400, 50))
    for index in range(1, 6):
        city.box(f"house-{index}", (100 * index, 10, 0), (30, 20, 30))
    assert "--scale 0.001" in warning(room(1000), density=0.002) and "0.01" in warning(room(100),
                                                                                       density=0.02)
    assert warning(room(1000), scale=0.001, density=2) == warning(city, density=0.01) == ""


@pytest.mark.parametrize("side", [0.1, 1000])
@pytest.mark.samples
def test_the_default_density_suits_a_prop_and_a_city(lumel, side):
    bake = lumel.bake(Scene().quad("ground", ORIGIN, (side, side)), bounces=0, quality="preview")
    assert 1e4 < bake.manifest["statistics"]["texels"] < 5e6
