"""client/three/lumel.js, in each of three.js's renderers, against the light of the EXR pages."""
import json
import os
import subprocess

import numpy as np
import pytest

import foreign
import hut
from browser import BUILD, HERE, call_three
from builder import QUAD_INDICES, UP, Scene, quad_corners
from materials import paint
from programs import Lumel

REACH, SIDE, WHITE = 2, 64, 60
TOLERANCES = {"exr": 0.004, "hdr": 0.012, "rgbm": 0.012, "rgb9e5": 0.008, "bc6h": 0.06}
ALBEDOS = np.array([[(0.6, 0.6, 0.6), (0.8, 0.4, 0.2)], [(0.2, 0.4, 0.8), (0.2, 0.4, 0.8)]])  # by z, then x


@pytest.fixture(scope="module")
def baked(tmp_path_factory):
    """Four tiles on several pages: two primitives of one mesh, one without a material, and two instances."""
    scene = Scene().light("lamp", "point", (0.8, 1.2, -0.5), intensity=30, color=(1, 0.9, 0.7))
    scene.node("pair", scene.add("meshes", {"primitives": [
        scene.primitive(quad_corners((x, 0, -1), (2, 2)), QUAD_INDICES, material=material)
        for x, material in ((-1, None), (1, paint(scene, ALBEDOS[0, 1])))]}))
    tile = scene.mesh(quad_corners((0, 0, 0), (2, 2)), QUAD_INDICES, material=paint(scene, ALBEDOS[1, 0]))
    scene.node("west", tile, translation=(-1, 0, 1)).node("east", tile, translation=(1, 0, 1),
                                                          scale=(-1, 1, 1))
    lumel = Lumel(tmp_path_factory.mktemp("baked"))
    bake = lumel.bake(scene, density=12, page=64, padding=12, bounces=0, samples=16)
    bake.path.rename(lumel.folder / "exr")
    bake.path = lumel.folder / "exr"
    for name in list(TOLERANCES)[1:]:
        lumel.run("convert", bake, "--to", name, "-o", name)
    lumel.run("convert", bake, "--to", "unlit", "-o", "unlit.glb", "--white", WHITE, "--detail", 1)
    return bake


@pytest.mark.parametrize("backend", ["webgl", "webgpu"])
def test_three_shows_albedo_over_pi_times_the_light(tmp_path, baked, backend):
    assert len(baked.manifest["pages"]) > 1
    names = [*TOLERANCES, "unlit.glb"]
    pictures = call_three(tmp_path, "photographAll", backend, [f"baked/{name}" for name in names], REACH,
                          SIDE,
                          module="engine.js", links={"baked": baked.path.parent})
    rows, columns = np.mgrid[3:SIDE:8, 3:SIDE:8].reshape(2, -1)
    x, z = REACH * (2 * (columns + 0.5) / SIDE - 1), REACH * (1 - 2 * (rows + 0.5) / SIDE)
    light = baked.irradiance(np.stack([x, 0 * x, z], 1), UP)
    expected = ALBEDOS[(z > 0).astype(int), (x > 0).astype(int)] / np.pi * light
    has_material = (x > 0) | (z > 0)
    for name, picture in zip(names, pictures, strict=True):
        shown = np.reshape(picture, (SIDE, SIDE, 4))[rows, columns, :3]
        if name == "unlit.glb":
            assert shown == pytest.approx(expected * np.pi / WHITE, rel=0.03, abs=3e-4)
        else:
            assert shown[has_material] == pytest.approx(expected[has_material], rel=TOLERANCES[name]), name
            assert shown == pytest.approx(expected, rel=0.05 + TOLERANCES[name]), name


@pytest.mark.parametrize("backend", ["webgl", "webgpu"])
def test_shadow_edges_have_no_stairs_and_a_sealed_hut_stays_black(tmp_path, backend):
    bake, side = Lumel(tmp_path).bake(hut.hut(), **hut.SETTINGS), 256
    (picture,) = call_three(tmp_path, "photographAll", backend, ["baked"], hut.REACH, side,
                            module="engine.js", links={"baked": bake.path})
    lux_at = hut.from_above(np.reshape(picture, (side, side, 4))[::-1] * np.pi / 0.6)
    hut.assert_dark_inside(bake, lux_at)
    hut.assert_straight_shadow(bake, lux_at)


def test_what_lumel_writes_passes_the_khronos_validator(baked):
    lumel = Lumel(baked.path.parent)
    paths = [baked.path / "scene.glb", lumel.folder / "unlit.glb"]
    (lumel.folder / "floor.mtl").write_text(foreign.MTL)
    for suffix in ("OBJ", "FBX", "DAE", "PLY", "STL"):
        (lumel.folder / f"a.{suffix}").write_text(getattr(foreign, suffix))
        paths.append(lumel.bake(f"a.{suffix}", density=2, quality="preview").path / "scene.glb")
    broken = Scene().quad("floor", (0, 0, 0), (1, 1),
                          rotation=(0, 0, 0, 2)).write(lumel.folder / "broken.glb")
    environment = os.environ | {"NODE_PATH": str(BUILD / "node/node_modules")}
    command = ["node", HERE.parent / "bench/validate.js", broken, *paths]
    errors = json.loads(subprocess.check_output(command, env=environment))
    assert errors.pop(str(broken)) and errors == {str(path): [] for path in paths}
