"""Truncated, cyclic and oversized files are refused by name, under a cap on memory and time."""
import math
import resource
import struct
import subprocess
import zlib

import numpy as np
import pytest

import foreign
from builder import QUAD_UVS, Scene, png_bytes
from programs import LUMEL, TIMEOUT

pytestmark = pytest.mark.plain_build

MOST_BYTES, MOST_PROCESSOR_SECONDS = 800 << 20, 10


def capped_refusal(lumel, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_PROCESSOR_SECONDS, MOST_PROCESSOR_SECONDS))

    done = subprocess.run([LUMEL, "bake", *arguments, "-o", "out"], cwd=lumel.folder, env=lumel.environment,
                          capture_output=True, text=True, preexec_fn=cap, timeout=TIMEOUT)
    assert done.returncode == 1 and not (lumel.folder / "out").exists(), done.stderr
    return done.stderr


def floor():
    return Scene().quad("floor", (0, 0, 0), (2, 2), uv1=QUAD_UVS)


def many_triangles(scene):
    scene.doc["meshes"][0]["primitives"] = [scene.primitive(np.eye(3), np.arange(300000) % 3)] * 600


def empty_vertices(scene):
    scene.doc["accessors"][0] = {"componentType": 5126, "type": "VEC3", "count": 140000000}


def many_instances(scene):
    places = scene.add("accessors", {"componentType": 5126, "type": "VEC3", "count": 900000})
    scene.find("floor")["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places}}}


def lost_instance(scene):
    places = scene.accessor([(0, 0, 0), (math.nan, 0, 0)], min=None, max=None)
    scene.find("floor")["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places}}}


def many_pixels(scene):
    header = b"IHDR" + struct.pack(">IIBBBBB", 16384, 16384, 8, 2, 0, 0, 0)
    small = png_bytes([[(0, 0, 0)]])
    view = scene.view(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
    for _ in range(9):
        scene.material(texture={"index": scene.add("textures",
                                                   {"source": scene.add("images", {"bufferView": view})})})


def packed(count, **members):
    def damage(scene):
        scene.doc["bufferViews"][0]["extensions"] = {scene.use("EXT_meshopt_compression"): {
            "buffer": 0, "byteLength": 48, "byteStride": 12, "count": count, "mode": "ATTRIBUTES"} | members}
    return damage


def cycle(scene):
    scene.node("child", parent="floor").find("child")["children"] = [0]


@pytest.mark.parametrize("damage, cause", [
    (many_triangles, "60000000 triangles pass the limit"), (empty_vertices, "no data for them"),
    (many_instances, "900000 instances pass the limit"), (many_pixels, "pixels, past the limit"),
    (lost_instance, "the translation of an instance is not finite"),
    (packed(4000000000), "limit of 4 GiB"), (packed(100000000), "cannot hold its 100000000"),
    (packed(4), "meshopt data is damaged"), (packed(4, byteStride=7), "do not agree"),
    (packed(4, byteOffset=4000), "past the end"), (cycle, "cycle")])
def test_a_gltf_file(lumel, damage, cause):
    scene = floor()
    damage(scene)
    message = capped_refusal(lumel, scene.write(lumel.folder / "a.glb").name)
    assert "a.glb" in message and cause in message


LOOP = '<node id="loop"><instance_node url="#loop"/></node>'
DOUBLING = "".join(f'<node id="n{k}">' + f'<instance_node url="#n{k + 1}"/>' * 2 + "</node>"
                   for k in range(60))


@pytest.mark.parametrize("name, content, cause", [
    ("a.obj", "", "empty"), ("a.obj", foreign.OBJ.encode("utf-16"), "UTF-16"),
    ("a.obj", foreign.OBJ + "f 1 2 99\n", "out of range"),
    ("a.stl", foreign.BINARY_STL[:-9], "cut short"), ("a.stl", foreign.STL[:-60], "cut short"),
    ("a.stl", foreign.BINARY_STL[:80] + b"\xff" * 4 + foreign.BINARY_STL[84:], "cut short"),
    ("a.ply", foreign.PLY[:-35], "cut short"), ("a.ply", foreign.PLY[:60], "cut short"),
    ("a.ply", foreign.PLY.replace("vertex 4", "vertex 2000000000"), "cut short"),
    ("a.ply", foreign.BINARY_PLY[:-3], "cut short"), ("a.ply", foreign.PLY.replace("\n", "\r"), "CR alone"),
    ("a.fbx", foreign.FBX[:400], "end of file"), ("a.dae", foreign.DAE[:900], "malformed XML"),
    ("a.dae", foreign.DAE.replace('<node id="floor"', LOOP + '<node id="floor"'), "cyclic"),
    ("a.dae", foreign.DAE.replace('<node id="floor"', DOUBLING + '<node id="floor"'), "its limit of"),
    ("a.gltf", "[" * 100000, "depth"),
], ids=lambda value: value if len(value) < 20 else "text")
def test_another_file(lumel, name, content, cause):
    (lumel.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    message = capped_refusal(lumel, name)
    assert name in message and cause in message


def test_a_file_too_large_to_read(lumel):
    for name in ("a.glb", "a.obj"):
        with open(lumel.folder / name, "wb") as sparse:
            sparse.truncate(5 << 30)
        assert "limit of 4 GiB" in capped_refusal(lumel, name)
    assert "line 1 passes the limit" in capped_refusal(lumel, lumel.scene_path(floor()), "--edits", "a.obj")


def test_a_length_that_the_scale_takes_past_a_float(lumel):
    scene = floor().light("lamp", "point")
    scene.doc["extensions"]["KHR_lights_punctual"]["lights"].append({"type": "point", "range": 3e38})
    message = capped_refusal(lumel, lumel.scene_path(scene), "--scale", "2")
    assert "scaled by 2" in message and "lights[1].range" in message
