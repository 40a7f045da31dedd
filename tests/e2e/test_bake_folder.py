"""What `lumel bake` writes, and what it leaves alone."""
import json
import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import OpenImageIO
import pytest

from bake_folder import BakeFolder, UNUSED, VALID, read_image
from builder import UP, Scene, sheet_mesh
from programs import LUMEL, options

QUICK = {"density": 8, "bounces": 0, "quality": "preview"}
LAMP = np.array([0.7, 2, -0.4])


def lamp_scene(intensity=10):
    """The lamp is off centre, so a page that is flipped or turned reads wrongly."""
    scene = Scene().light("lamp", "point", LAMP, intensity=intensity, color=(1, 0.5, 0.25))
    return scene.node("floor", scene.mesh(*sheet_mesh((4, 3), 4)))


def lamp_light(points, intensity=10):
    distances = np.linalg.norm(LAMP - points, axis=-1, keepdims=True)
    return intensity * LAMP[1] / distances ** 3 * [1, 0.5, 0.25]


def floor_points(count=40):
    return np.random.default_rng(1).uniform(-1, 1, (count, 3)) * [1.8, 0, 1.3]


def pixel_type(path):
    return str(OpenImageIO.ImageInput.open(str(path)).spec().format)


@pytest.fixture(scope="module")
def bake(module_lumel):
    return module_lumel.bake(lamp_scene(), density=16, bounces=0, samples=16, probes="3x2x4",
                             outputs="directional,ao,shadowmask")


def test_light_is_read_through_the_uvs(bake):
    assert bake.irradiance(floor_points(), UP) == pytest.approx(lamp_light(floor_points()), rel=0.01)
    points, _, values = bake.texels("floor")
    assert len(points) == pytest.approx(4 * 3 * 16 ** 2, rel=0.1)
    assert values == pytest.approx(lamp_light(points), rel=0.03)


def test_manifest_describes_the_folder(bake):
    manifest = bake.manifest
    assert manifest["format"] == 1
    assert {"density": 16, "samples": 16, "noise": None}.items() <= manifest["settings"].items()
    assert manifest["statistics"]["quality"] == "final"
    assert sorted(manifest["files"] + ["bake.json"]) == sorted(bake.files())
    (page,) = manifest["pages"]
    assert page["width"] % 4 == page["height"] % 4 == 0
    for layer, channels in {"lightmap": 3, "validity": 1, "directional": 3, "ao": 3, "shadowmask": 4}.items():
        assert read_image(bake.path / page[layer]).shape == (page["height"], page["width"], channels)
    assert pixel_type(bake.path / "lightmap-0.exr") == "half"
    preview = read_image(bake.path / "preview.png")
    assert preview.shape == (27, 48, 3) and preview.std() > 0.05


def test_rectangle_holds_the_objects_texels(bake):
    x, y, width, height = bake.objects["floor"]["rectangle"]
    corners = bake.surface("floor").texels.reshape(-1, 2)
    assert (corners >= (x, y)).all() and (corners <= (x + width, y + height)).all()
    assert bake.surface("floor").density() == pytest.approx(16, rel=0.03)
    assert bake.state((0, 0, 0), UP) == VALID
    assert not bake.page()[bake.states() == UNUSED].any()


def test_probes_cover_the_bounds(bake):
    grid = bake.grid()
    assert grid["counts"] == [3, 2, 4] and grid["sh"].shape == (24, 9, 3) and len(grid["valid"]) == 24
    assert grid["size"][::2] == pytest.approx([4, 3])
    assert grid["position"][1] == pytest.approx(grid["size"][1] / 2), "a flat scene's grid stands on it"
    assert {"placement", "intensity", "falloff"} <= set(grid)


def test_bright_light_is_written_as_full_floats(lumel):
    bright = lumel.bake(lamp_scene(1e6), **QUICK)
    assert pixel_type(bright.path / "lightmap-0.exr") == "float"
    assert bright.irradiance(floor_points(), UP) == pytest.approx(lamp_light(floor_points(), 1e6), rel=0.02)


def test_mesh_larger_than_a_page_becomes_children(lumel):
    split = lumel.bake(lamp_scene(), **QUICK | {"density": 24, "page": 64})
    assert len(split.manifest["pages"]) > 1
    assert all(max(page["width"], page["height"]) <= 64 for page in split.manifest["pages"])
    assert split.irradiance(floor_points(), UP) == pytest.approx(lamp_light(floor_points()), rel=0.02)
    point = floor_points()[0]
    assert lumel.sample(split, point, UP) == pytest.approx(lamp_light(point), rel=0.02)


def test_layout_from_keeps_rectangles(lumel):
    first = lumel.bake(lamp_scene().box("crate", (1, 0.5, 0), (1, 1, 1)), **QUICK)
    grown = Scene().box("wall", (0, 1, -2), (9, 3, 1)).box("crate", (0, 0.5, 1), (1, 1, 1))
    grown.node("floor", grown.mesh(*sheet_mesh((4, 3), 4)))
    kept, fresh = lumel.bake(grown, layout_from=first, **QUICK), lumel.bake(grown, **QUICK)
    for name in first.objects:
        assert kept.objects[name] == first.objects[name]
        assert kept.surface(name).texels == pytest.approx(first.surface(name).texels, abs=1e-3)
    assert any(fresh.objects[name] != first.objects[name] for name in first.objects)


def test_an_earlier_bake_is_replaced_whole(lumel, bake):
    folder = shutil.copytree(bake.path, lumel.folder / "deep/out")
    (lumel.folder / "link").symlink_to(folder)
    lumel.run("bake", lumel.scene_path(lamp_scene()), "-o", "link/", *options(**QUICK))
    assert "ao-0.exr" not in BakeFolder(folder).files()
    assert os.listdir(folder.parent) == ["out"] and (lumel.folder / "link").is_symlink()


def test_missing_parents_are_made(lumel):
    lumel.run("bake", lumel.scene_path(lamp_scene()), "-o", "a/b c/é", *options(**QUICK))
    assert BakeFolder(lumel.folder / "a/b c/é").objects.keys() == {"floor"}


@pytest.mark.parametrize("beside_a_bake", [False, True])
def test_a_folder_with_other_files_is_left_alone(lumel, bake, beside_a_bake):
    folder = lumel.folder / "out"
    shutil.copytree(bake.path, folder) if beside_a_bake else folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    before = sorted(os.listdir(folder))
    assert "holds notes.txt" in lumel.refusal("bake", lumel.scene_path(lamp_scene()), "-o", folder)
    assert sorted(os.listdir(folder)) == before


def test_a_file_is_not_replaced(lumel):
    scene = lumel.scene_path(lamp_scene())
    assert "not a directory" in lumel.refusal("bake", scene, "-o", scene)
    assert scene.is_file()


def test_a_failed_write_keeps_the_earlier_bake(lumel, bake):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    folder = shutil.copytree(bake.path, lumel.folder / "deep/out")
    done = subprocess.run([LUMEL, "bake", lumel.scene_path(lamp_scene()), "-o", folder, *options(**QUICK)],
                          env=lumel.environment, preexec_fn=limit_files, capture_output=True, text=True)
    assert done.returncode == 1 and "file too large" in done.stderr and "is unchanged" in done.stderr
    assert BakeFolder(folder).files() == bake.files() and os.listdir(folder.parent) == ["out"]


def test_an_empty_scene_gives_a_folder_without_pages(lumel):
    empty = lumel.bake(Scene().light("lamp", "point"))
    assert empty.objects == {} and empty.manifest["statistics"]["texels"] == 0
    assert "no lightmapped surface" in lumel.refusal("sample", empty, "--at", "0,0,0", "--normal", UP)


@pytest.mark.parametrize("name, damage, cause", [
    ("bake.json", lambda data: data[:50], "bake.json: not valid"),
    ("bake.json", lambda data: json.dumps(json.loads(data) | {"format": 2}).encode(), "not of format 1"),
    ("bake.json", lambda data: json.dumps(json.loads(data) | {"pages": []}).encode(), "page is not in"),
    ("lightmap-0.exr", lambda data: data[:len(data) // 2], "lightmap-0.exr"),
    ("lightmap-0.exr", None, "lightmap-0.exr"),
    ("scene.glb", lambda data: data[:-9], "cut short"),
    ("probes.bin", None, "probes.bin"),
    ("probes.bin", lambda data: data[:-4], "probes.bin: it is cut short"),
])
def test_a_damaged_folder_is_named(lone_lumel, bake, name, damage, cause):
    file = shutil.copytree(bake.path, lone_lumel.folder / "copy") / name
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert cause in lone_lumel.refusal("sample", "copy", "--at", "0,0,0", "--normal", UP)


def test_a_damaged_layout_is_named(lumel, bake):
    (shutil.copytree(bake.path, lumel.folder / "copy") / "layout.bin").write_bytes(b"nonsense")
    command = ("bake", lumel.scene_path(lamp_scene()), "-o", "out", "--layout-from")
    assert "copy: layout.bin" in lumel.refusal(*command, "copy")
    assert "not a bake folder" in lumel.refusal(*command, "nowhere")
