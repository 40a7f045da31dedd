"""Scene files and edit files, sound and malformed, and what scene.glb keeps of them."""
import json
import os

import numpy as np
import pytest

from bake_folder import write_image
from builder import QUAD_INDICES, QUAD_UVS, UP, Scene, png_bytes, quad_corners, turn
from edits import add_box, change, move, remove
from programs import json_lines, options

QUICK = {"density": 8, "bounces": 0, "samples": 16}
ORIGIN = (0, 0, 0)


def floor():
    return Scene().quad("floor", ORIGIN, (2, 2)).light("lamp", "point", (0, 2, 0), intensity=40)


def with_member(path, value):
    """Damages a .gltf file."""
    def damage(data):
        owner = document = json.loads(data)
        for key in path[:-1]:
            owner = owner[key]
        owner[path[-1]] = value
        return json.dumps(document).encode()
    return damage


@pytest.fixture(scope="module")
def resident(module_lumel):
    with module_lumel.open(floor(), **QUICK) as scene:
        yield scene


@pytest.mark.parametrize("name, damage, cause", [
    ("a.glb", lambda data: b"", "the file is empty"),
    ("a.glb", lambda data: data[:-20], "cut short"),
    ("a.glb", lambda data: b"Kaydara FBX Binary", "not a glTF file"),
    ("a.glb", lambda data: data[:4] + b"\1" + data[5:], "GLB version 1"),
    ("a.gltf", lambda data: data[:100], "damaged; export it again: not valid UTF-8 JSON at line 1"),
    ("a.gltf", with_member(["buffers", 0, "uri"], "lost.bin"), "lost.bin"),
    ("a.gltf", with_member(["accessors", 0, "count"], 400), "accessors[0]"),
    ("a.gltf", with_member(["nodes", 0, "mesh"], 7), "nodes[0].mesh"),
    ("a.gltf", with_member(["extensionsRequired"], ["ACME_secret_geometry"]), "ACME_secret_geometry"),
    ("a.gltf", with_member(["nodes", 1, "extras"], {"lumel_radius": -1}), 'light "lamp"'),
    ("a.gltf", with_member(["scenes", 0, "extras"], {"lumel_sky": "lost.hdr"}), "lost.hdr"),
])
def test_a_malformed_scene_is_named_and_changes_nothing(resident, name, damage, cause):
    lumel, version = resident.lumel, resident.status()["version"]
    path = floor().write(lumel.folder / name)
    path.write_bytes(damage(path.read_bytes()))
    for command in (("bake", name, "-o", "out"), ("open", resident.name, name)):
        message = lumel.refusal(*command)
        assert name in message and cause in message
    assert resident.status()["version"] == version and not (lumel.folder / "out").exists()


def test_a_vertex_that_is_not_finite_names_its_mesh(lumel):
    scene = floor().quad("broken", ORIGIN, (1, 1))
    start = scene.doc["bufferViews"][3]["byteOffset"]
    scene.binary[start:start + 4] = np.float32("nan").tobytes()
    message = lumel.refusal("bake", lumel.scene_path(scene), "-o", "out")
    assert 'mesh "broken"' in message and "finite" in message


@pytest.mark.parametrize("line, cause", [
    (b'{"op": "object.set", "id": "floor",', "not valid UTF-8 JSON"),
    (b'{"op": "light.set", "id": "caf\xe9"}', "not valid UTF-8 JSON"),
    (b'{"op": "light.set", "id": "lamp", "intensity": NaN}', "NaN"),
    (b'{"op": "object.move", "id": "floor"}', "object.move"),
    (b'{"op": "object.set", "id": "floor", "position": [0, 0, 0]}', 'unknown field "position"'),
    (b'[{"op": "light.remove", "id": "lamp"}, {"op": "object.set", "id": "flor"}]', 'object "flor"'),
    (b'{"op": "light.set", "id": "lamp", "type": "ies", "profile": "lost.ies"}', "lost.ies"),
    (b'{"op": "environment.set", "image": "lost.hdr"}', "nor is there a file named lost.hdr"),
    (b'{"op": "image.set", "id": "self", "file": "bad.jsonl"}', "not a PNG"),
])
def test_a_malformed_line_is_named_and_stops_the_file(resident, line, cause):
    lumel, version = resident.lumel, resident.status()["version"]
    good = json_lines([move("floor", ORIGIN)]).encode()
    (lumel.folder / "bad.jsonl").write_bytes(good + b"\n" + line + b"\n" + good)
    for command in (("bake", lumel.scene_path(floor()), "-o", "out", "--edits"), ("edit", resident.name)):
        message = lumel.refusal(*command, "bad.jsonl")
        assert "bad.jsonl" in message and "line 3" in message and cause in message
    assert {"version": version + 1, "lights": 1}.items() <= resident.status().items()
    assert not (lumel.folder / "out").exists()


def test_missing_files_are_named(lumel):
    scene = lumel.scene_path(floor())
    assert "lost.glb: cannot be read" in lumel.refusal("bake", "lost.glb", "-o", "out")
    assert "it is a folder" in lumel.refusal("bake", ".", "-o", "out")
    assert "lost.jsonl" in lumel.refusal("bake", scene, "-o", "out", "--edits", "lost.jsonl")
    assert "lost.hdr" in lumel.refusal("bake", scene, "-o", "out", "--sky", "lost.hdr")
    assert os.listdir(lumel.folder) == [scene.name]


def test_an_edit_file_from_windows_finds_the_files_beside_it(lumel):
    (lumel.folder / "my edits").mkdir()
    write_image(lumel.folder / "my edits/céu.exr", np.full((4, 8, 3), (1, 2, 3)))
    text = '\ufeff{"op": "light.remove", "id": "lamp"}\r\n\r\n{"op": "environment.set", "image": "céu.exr"}'
    (lumel.folder / "my edits/sky.jsonl").write_bytes(text.encode())
    lumel.run("bake", lumel.scene_path(floor()), "-o", "out", "--edits", "my edits/sky.jsonl",
              *options(**QUICK | {"samples": 64}))
    assert lumel.sample("out", ORIGIN, UP) == pytest.approx(np.pi * np.array([1, 2, 3]), rel=0.03)


def test_files_beside_a_gltf_end_up_inside_scene_glb(lumel):
    scene, pixels = floor(), np.full((2, 2, 3), 200)
    scene.doc["images"] = [{"uri": "maps\\oak%20grain.png"}, {"uri": "lost.png"}]
    scene.doc["textures"] = [{"source": 0}, {"source": 1}]
    for index in (0, 1):
        scene.quad(f"rug-{index}", (3, index, 0), (1, 1), material=scene.material(texture={"index": index}))
    scene.doc["buffers"] = [{"uri": "level data.bin", "byteLength": len(scene.binary)}]
    (lumel.folder / "level/maps").mkdir(parents=True)
    (lumel.folder / "level/level data.bin").write_bytes(scene.binary)
    (lumel.folder / "level/maps/oak grain.png").write_bytes(png_bytes(pixels))
    bake = lumel.bake(scene.write(lumel.folder / "level/level.gltf"), **QUICK)
    assert bake.glb.view(bake.glb.doc["images"][0]["bufferView"]) == png_bytes(pixels)
    assert len(bake.warnings) == 1 and "lost.png" in bake.warnings[0]


def test_scene_glb_keeps_what_the_bake_has_no_use_for(lumel):
    scene = floor().node("rig", rotation=turn(UP, 1)).node("camera", parent="rig", translation=(0, 1, 5))
    scene.find("camera")["camera"] = scene.add("cameras", {"type": "perspective", "perspective": {"yfov": 1}})
    scene.find("floor")["extras"] = {"sound": "wood"}
    scene.add("animations", {
        "channels": [{"sampler": 0, "target": {"node": 2, "path": "translation"}}],
        "samplers": [{"input": scene.accessor([0, 1]), "output": scene.accessor([ORIGIN, (1, 2, 3)])}]})
    glb = lumel.bake(scene, [move("floor", (0, -1, 0)), remove("light", "lamp")], **QUICK).glb
    assert glb.doc["cameras"] == scene.doc["cameras"] and glb.find("floor")[0]["extras"]["sound"] == "wood"
    assert glb.find("camera")[1][:3, 3] == pytest.approx([5 * np.sin(1), 1, 5 * np.cos(1)])
    (animation,) = glb.doc["animations"]
    assert glb.doc["nodes"][animation["channels"][0]["target"]["node"]]["name"] == "rig"
    assert glb.accessor(animation["samplers"][0]["output"]).tolist() == [[0, 0, 0], [1, 2, 3]]


def test_a_material_that_samples_the_second_uvs_follows_them(lumel):
    scene, tiled = Scene(), 5 * np.array(QUAD_UVS)
    material = scene.material(texture=scene.texture(np.full((2, 2, 3), 200)) | {"texCoord": 1})
    scene.node("floor", scene.mesh(quad_corners(ORIGIN, (2, 2)), QUAD_INDICES, uv0=QUAD_UVS, uv1=tiled,
                                   material=material))
    glb = lumel.bake(scene, **QUICK).glb
    assert glb.doc["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["texCoord"] == 2
    node, _ = glb.find("floor")
    assert glb.corners(node, "TEXCOORD_2").reshape(-1, 2) == pytest.approx(tiled[QUAD_INDICES])
    assert glb.corners(node, "TEXCOORD_1").max() <= 1


def test_scene_glb_bakes_to_the_same_light(lumel):
    edits = [add_box("crate", (0.5, 0.25, 0.5), (0.5, 0.5, 0.5), density_scale=2),
             change("light", "panel", type="area", position=(-1, 1, 0), direction=(1, -1, 0), intensity=9),
             change("grid", "air", position=(0, 1, 0), counts=(2, 1, 2))]
    settings = QUICK | {"samples": 64}
    first = lumel.bake(floor(), edits, sun=(1, -2, 0, 5), sky=(0.2, 0.3, 0.4), **settings)
    second = lumel.bake(first.path / "scene.glb", **settings)
    points = [(-0.5, 0, -0.5), (0.5, 0, -0.5), (0.5, 0.5, 0.5)]
    assert second.irradiance(points, UP) == pytest.approx(first.irradiance(points, UP), rel=0.03)
    assert second.objects["crate"]["density"] == pytest.approx(16, rel=0.05) and second.warnings == []
    assert second.grid()["sh"][:, 0] == pytest.approx(first.grid()["sh"][:, 0], rel=0.03)
