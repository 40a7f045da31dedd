"""Styled layers, from the baker to the folder, the meter and pictures."""
import itertools
import json
import shutil
import subprocess

import numpy as np
import pytest

from bake_folder import forget_binary_probes, VALID, read_image
from builder import DOWN, UP, Scene
from edits import change, remove
from programs import BUILD, TIMEOUT, options
from readings import mean_error

SETTINGS = {"density": 6, "samples": 32}
THRESHOLD = 0.0052
LOOPS = {"flicker": [255, 255, 0, 255, 0, 0, 128, 0, 255, 255],
         "pulse": [255, 245, 235, 225, 215, 225, 235, 245], "strobe": [0, 255, 0, 255]}
NAMES = ["static", *LOOPS, "lava", "hall"]
SPOT = (-7, 0, 0.5)  # on the first room's floor
VIEW = {"eye": (-8.8, 1.6, 1), "target": (0, 1, 0), "size": "192x108"}


def rooms(styled=True, only=None):
    """Three rooms in a row, joined by doors. With `only`, no other style shines."""
    def source(style, strength):
        return strength * (only in (None, style)), {"style": style} if styled else {}

    scene = Scene()
    scene.box("shell", (0, 1.25, 0), (18, 2.5, 4), inward=True, material=scene.material(0.5))
    scene.box("west", (-3, 1.25, -0.45), (0.2, 2.6, 3.2)).box("east", (3, 1.25, 0.45), (0.2, 2.6, 3.2))
    emission, fields = source("lava", 12)
    lava = scene.material(0, np.array([1, 0.4, 0.1]) * emission, **fields)
    scene.quad("lava", (-6, 2.4, 0), (1, 1), DOWN, lava)
    for name, style, position, color in (("night", "static", (0, 2, 0), (0.5, 0.7, 1)),
                                         ("torch", "flicker", (-8, 1.5, -1), (1, 0.7, 0.3)),
                                         ("first", "hall", (6, 2, -1), (1, 1, 1)),
                                         ("second", "hall", (8, 2, 1), (0.6, 1, 0.6))):
        intensity, fields = source(style, 10)
        scene.light(name, "point", position, intensity=intensity, color=color, **fields)
    return scene.grid("air", (0, 1.25, 0), (16, 1, 2), (6, 2, 2))


@pytest.fixture(scope="module")
def whole(module_lumel):
    return module_lumel.bake(rooms(), style_threshold=0, **SETTINGS)


@pytest.fixture(scope="module")
def sparse(module_lumel):
    return module_lumel.bake(rooms(), **SETTINGS)


def lit(bake, *styles):
    """The valid texels' light in these styles together, or in all."""
    return sum(bake.style_page(style) for style in styles or bake.styles)[bake.states() == VALID]


def probes(bake, *styles):
    return sum(bake.style_probes(style) for style in styles or bake.styles)


def assert_alike(light, expected):
    assert mean_error(light, expected) < 0.04
    assert light.sum(0) == pytest.approx(expected.sum(0), rel=0.015)


def assert_probes_alike(sh, expected):
    assert np.abs(sh - expected).mean() < 0.03 * expected[:, 0].mean()
    assert sh[:, 0].sum(0) == pytest.approx(expected[:, 0].sum(0), rel=0.04)


def test_all_styles_together_are_the_static_bake(lumel, whole):
    static = lumel.bake(rooms(styled=False), **SETTINGS)
    assert whole.styles == NAMES and not whole.warnings
    assert "styled_tiles" not in static.manifest and "styles" not in static.grid()
    assert_alike(lit(whole), lit(static))
    assert_probes_alike(probes(whole), probes(static))


@pytest.mark.parametrize("style", ["static", "flicker", "lava", "hall"])
def test_a_layer_is_the_bake_of_its_lights_alone(lumel, whole, style):
    alone = lumel.bake(rooms(styled=False, only=style), **SETTINGS)
    assert_alike(lit(whole, style), lit(alone))
    assert_probes_alike(probes(whole, style), probes(alone))


def test_dim_layers_are_discarded_within_the_bound(whole, sparse):
    white = sparse.manifest["white"]
    luminances = lit(whole) @ [0.2126, 0.7152, 0.0722]
    assert white == pytest.approx(np.percentile(luminances[luminances > 0], 90), rel=0.15)
    few, many = (bake.manifest["statistics"]["styled_tiles"] for bake in (sparse, whole))
    assert 0 < few < 0.85 * many

    kept = {(tile["x"], tile["y"]): tile["styles"] for tile in sparse.styled_tiles}
    height, width = whole.states().shape
    for x, y in np.mgrid[:width:32, :height:32].reshape(2, -1).T:
        layers = [whole.style_page(name)[y:y + 32, x:x + 32] for number, name in enumerate(NAMES)
                  if number and number not in kept.get((x, y), [])]
        assert (sum(layers) @ np.array([0.2126, 0.7152, 0.0722])).max() < THRESHOLD * white * 1.01


def picture(lumel, source, *arguments, **settings):
    """Its sRGB bytes, and what the command reports."""
    report, = lumel.json("render", source, "-o", "picture.png", *arguments, *options(**settings))
    return np.rint(read_image(lumel.folder / "picture.png") * 255), report


@pytest.mark.parametrize("eye", [(-8.8, 1.6, 1), (-2.5, 1.6, -1.5), (8.8, 1.6, -1)])
def test_no_tile_edge_shows(lone_lumel, whole, sparse, eye):
    view = VIEW | {"eye": eye, "show": "light", "white": sparse.manifest["white"]}
    loss = picture(lone_lumel, whole, **view)[0] - picture(lone_lumel, sparse, **view)[0]
    assert max(np.abs(np.diff(loss, axis=axis)).max() for axis in (0, 1)) <= 3


def meter(lumel, source, *arguments, **settings):
    reading, = lumel.json("sample", source, *arguments, *options(normal=UP, **settings))
    return np.array(reading["irradiance"])


def test_the_meter_plays_loops_and_switches(lumel, whole):
    def read(*arguments):
        return meter(lumel, whole, *arguments, at=SPOT)

    layers = {name: whole.irradiance(SPOT, UP, layer=("style", name)) for name in NAMES}
    assert min(layers["flicker"][0], layers["lava"][0]) > 1
    steady = layers["static"] + layers["lava"] + layers["hall"]
    assert read() == pytest.approx(steady + layers["flicker"], rel=1e-3)
    for time, value in [(0.2, 0), (0.6, 128), (0.65, 64), (-0.4, 128), (3600.3, 255)]:
        assert read("--time", time) == pytest.approx(steady + layers["flicker"] * value / 255, rel=1e-3)
    assert read("--switch", "lava=off", "--switch", "static=0", "--switch", "hall=off", "--switch=flicker=2",
                "--time", 0.6) == pytest.approx(layers["flicker"] * 256 / 255, rel=1e-3)
    assert read("--switch", "lava=off", "--switch", "lava=on") == pytest.approx(read())


def test_the_default_loops_reach_the_meter(lumel):
    scene = Scene().quad("floor", (0, 0, 0), (2, 2))
    for name, color in zip(LOOPS, np.eye(3)):
        scene.light(name, "sun", intensity=255, color=color, style=name)
    scene.grid("air", (0, 1, 0), (1, 1, 1), (1, 1, 1))
    with lumel.open(scene, density=4, samples=4) as resident:
        bake = resident.export()
        assert not bake.page().any()
        for source, from_probes in itertools.product((bake, resident.name), (False, True)):
            full = meter(lumel, source, at=(0, 0, 0), probes=from_probes)
            assert full == pytest.approx([255] * 3, rel=0.08 if from_probes else 0.002)
            for step in range(10):
                light = meter(lumel, source, at=(0, 0, 0), probes=from_probes, time=step / 10)
                listed = [loop[step % len(loop)] for loop in LOOPS.values()]
                assert np.rint(255 * light / full).tolist() == listed


def test_a_switch_changes_the_light_of_a_picture_and_nothing_else(lone_lumel, sparse):
    all_off = [word for name in NAMES for word in ("--switch", f"{name}=off")]
    on, first = picture(lone_lumel, sparse, size="48x27")
    off, second = picture(lone_lumel, sparse, *all_off, size="48x27")
    assert first == second and first["white"] == pytest.approx(sparse.manifest["white"])
    # The preview is drawn before the UVs are written as floats, which can tip the rounding of a pixel.
    differences = np.abs(on - np.rint(read_image(sparse.path / "preview.png") * 255))
    assert differences.max() <= 1 and differences.sum() <= 3
    assert off.mean() < on.mean() and picture(lone_lumel, sparse, *all_off, **VIEW)[0].max() == 0

    at_lava = {"eye": (-6, 1, 0.1), "target": (-6, 2.4, 0), "size": "9x9"}
    assert picture(lone_lumel, sparse, **at_lava)[0][4, 4, 0] > 200
    assert picture(lone_lumel, sparse, "--switch", "lava=off", **at_lava)[0][4, 4, 0] == 0


def test_edits_keep_the_layers_true_and_their_numbers(lumel):
    with lumel.open(rooms(), style_threshold=0, **SETTINGS) as resident:
        before = resident.export()
        resident.edit(change("light", "torch", style="cellar") +
                      remove("light", "first") + remove("light", "second"))
        after = resident.export()
        assert after.styles == resident.status()["styles"] == NAMES + ["cellar"]
        assert {style for tile in after.styled_tiles for style in tile["styles"]} == {4, 6}
        assert [layer["style"] for layer in after.grid()["styles"]] == [4, 6]
        assert_alike(lit(after, "cellar"), lit(before, "flicker"))
        assert_probes_alike(probes(after, "cellar"), probes(before, "flicker"))
        assert_alike(lit(after, "lava"), lit(before, "lava"))

        resident.edit(change("object", "west", translation=(-4.5, 1.25, -0.45)))
        moved = resident.export()
    fresh = lumel.bake(moved.path / "scene.glb", layout_from=moved, style_threshold=0, **SETTINGS)
    valid = (moved.states() == VALID) & (fresh.states() == VALID)
    for style in ("static", "lava", "cellar"):
        assert_alike(moved.style_page(style)[valid], fresh.style_page(style)[valid])


def test_a_running_average_keeps_styles_apart(lumel):
    scene = Scene().quad("floor", (0, 0, 0), (2, 2)).light("sun", "sun", intensity=8, style="day")
    bake = lumel.bake(scene, density=4, blend_window=2)
    assert bake.manifest["white"] == pytest.approx(8, rel=0.01)
    assert meter(lumel, bake, "--switch", "day=0.5", at=(0, 0, 0)) == pytest.approx([4] * 3, rel=0.01)


def test_styles_past_the_limit_are_refused(lumel):
    def lamps(names):
        return [change("light", f"lamp-{name}", style=f"style-{name}", mode="off")[0] for name in names]

    with lumel.open(Scene().quad("floor", (0, 0, 0), (1, 1)), density=4, samples=4) as resident:
        message = resident.refusal(lamps(range(5000)))
        assert "limit of 1024 styles" in message and '"lamp-1020"' in message
        resident.edit(lamps(range(1020)), change("light", "lamp-0", style="style-1"))
        assert "limit of 1024 styles" in resident.refusal(lamps([1020]))
        resident.edit(change("light", "lamp-1019", mode="baked", position=(0, 1, 0)))
        assert [tile["styles"] for tile in resident.export().styled_tiles] == [[1023]]


@pytest.mark.parametrize("word, status, message", [
    ("cellar=off", 1, 'no style "cellar"; choose from static, flicker, pulse, strobe, lava, hall'),
    *[(word, 2, "expected NAME=on|off|LEVEL")
      for word in ("hall", "=on", "hall=", "hall=-1", "hall=nan", "hall=1,2")]])
def test_a_bad_switch_is_refused(lone_lumel, sparse, word, status, message):
    assert message in lone_lumel.refusal("render", sparse, "-o", "x.png", "--switch", word, status=status)


@pytest.mark.parametrize("name, damage", [
    ("styles.json", lambda index: index["tiles"][0].update(x=1 << 20)),
    ("styles.json", lambda index: index["tiles"][-1].update(styles=[99])),
    ("styles.json", lambda index: index["tiles"][-1].update(styles=[1] * 64)),
    ("styles.json", lambda index: index["tiles"].pop(0)),
    ("probes.json", lambda root: root["grids"][0]["styles"][0]["sh"].pop()),
    ("probes.json", lambda root: root["grids"][0]["styles"][0].update(probes=[24], sh=[0] * 27)),
    ("bake.json", lambda manifest: manifest["styles"].pop(1)),
])
def test_a_damaged_folder_is_refused(lone_lumel, sparse, name, damage):
    folder = shutil.copytree(sparse.path, lone_lumel.folder / "damaged")
    forget_binary_probes(folder)
    content = json.loads((folder / name).read_text())
    damage(content)
    (folder / name).write_text(json.dumps(content))
    message = lone_lumel.refusal("sample", folder, *options(at=SPOT, normal=UP))
    assert name in message and "bake the scene again" in message


def test_the_corridor_flickers_goes_dark_and_comes_back(lumel, daemon):
    subprocess.run([BUILD / "examples/corridor", lumel.folder, daemon.url], check=True, timeout=TIMEOUT)
    lumel.run("close", "corridor")
    frames = [read_image(path) for path in sorted(lumel.folder.glob("frame-*.png"))]
    assert np.array_equal(frames[0], frames[30]) and np.array_equal(frames[2], frames[32])
    assert frames[0][..., 0].mean() > 1.3 * frames[2][..., 0].mean()
    far_end = np.s_[110:160, 215:250]
    assert frames[0][far_end].mean() > 1.5 * frames[10][far_end].mean()
    assert frames[15][..., 2].mean() > 1.3 * frames[29][..., 2].mean()
