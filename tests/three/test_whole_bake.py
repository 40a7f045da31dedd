"""All that loadBake shows besides the static pages, against `lumel render` and `lumel sample`.

One Chromium for each renderer takes every picture."""
import shutil

import numpy as np
import pytest

from bake_folder import forget_binary_probes, read_image, write_image
from browser import BUNDLER_IMPORTS, WEBGL_IMPORTS, call_three
from builder import Scene, png_bytes, sheet_mesh, unit
from materials import paint
from programs import Daemon, Lumel, options

SIDE, WHITE = 64, 120
SOFTENED = 0.7  # render bends what is brighter towards white
RED, GREEN, BLUE = range(3)
FRONT = (0, 0, 1)
FORMATS = ["hdr", "rgbm", "rgb9e5", "bc6h"]

COURT_VIEW = {"eye": (0.3, 2, 5), "target": (0, 0.9, 0), "field": 0.9}
# In this order, since each leaves its levels to the next.
MIXES = {"on": {}, "played": {"time": 0.16}, "dimmed": {"time": 0.55, "levels": {"hall": 0.3, "gate": 0}},
         "styled": {"time": 0.3, "levels": {"hall": 2, "gate": 1, "static": 0}}}
# The last is in the dark room.
CARRIED = [(-3.2, 1, 0.5), (-2, 1.4, 0), (-0.9, 0.8, -0.6), (-0.35, 1.2, 1.2), (0.35, 1, 0)]
SHIFT = np.array([30, 2, -7])
TILTS = unit([(-0.6, 0, 0.8), (0, 0, 1), (0.6, 0, 0.8)])
WALL_VIEW = {"eye": (0, 0, 3), "target": (0, 0, 0), "field": 2 * np.arctan(0.5)}
LAMP_SIDES = {"left": -1, "right": 1}


def court(lumel):
    """Props without light maps among two grids, with lamps and an emitter of several styles."""
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 64, endpoint=False), np.linspace(0, 1, 32))
    sky = np.dstack([0.7 + 0.3 * np.sin(around), 0.7 + 0.3 * np.cos(around), 1 - down / 2])
    (lumel.folder / "sky.png").write_bytes(png_bytes(255 * sky))
    scene = Scene().sky("sky.png")
    scene.doc["scenes"][0]["extras"] |= {"lumel_sky_intensity": 8, "lumel_sky_rotation": 0.9}
    scene.quad("floor", (0, 0, 0), (6, 6), material=paint(scene, (0.7, 0.6, 0.5)))
    scene.sphere("ball", (-1, 0.9, 0.5), 0.7, paint(scene, 0.8), 5, 8, lightmapped=False, casts=False)
    scene.quad("sheet", (1.3, 0.7, 0), (1.4, 1.2), (0, 0, -1), paint(scene, 0.7, double_sided=True),
               lightmapped=False, casts=False)
    scene.quad("sign", (0.8, 2.2, -1), (1.6, 0.9), FRONT, paint(scene, 0, emission=(2, 9, 5), style="hall"))
    scene.light("lamp", "point", (-2, 3, 2), intensity=120)
    scene.light("torch", "point", (0, 2, 2.5), intensity=90, color=(1, 0.4, 0.1), style="flicker")
    scene.light("beacon", "point", (2, 2.5, 2), intensity=90, color=(0.1, 0.3, 1), style="strobe")
    scene.light("porch", "point", (-2, 2, 0), intensity=70, color=(0.2, 1, 0.2), style="gate")
    scene.grid("all", (0, 1, 0), (3, 1.2, 2), (4, 2, 3), falloff=1)
    return scene.grid("east", (1.3, 1, 0), (2, 3, 2), (2, 3, 1), placement="centres", intensity=0.7,
                      priority=1)


def rooms():
    """A lit room with coloured walls, and a sealed dark one. One grid, which is turned, covers both."""
    scene = Scene().light("lamp", "point", (-2.8, 1.7, 1.2), intensity=20)
    for name, x in (("lit", -2), ("dark", 2)):
        scene.box(name, (x, 1, 0), (3.8, 2, 3), paint(scene, 0.3), inward=True)
    scene.grid("air", (0, 1, 0), (9, 2, 4), (9, 2, 4), placement="centres", rotation=unit((0, 0.1, 0, 1)))
    scene.quad("west", (-3.85, 1, 0), (2.8, 1.8), (1, 0, 0), paint(scene, 0, emission=(5, 0, 0)))
    scene.quad("east", (-0.15, 1, 0), (2.8, 1.8), (-1, 0, 0), paint(scene, 0, emission=(0, 5, 0)))
    return scene.quad("roof", (-2, 1.95, 0), (3.6, 2.8), (0, -1, 0), paint(scene, 0, emission=(0, 0, 5)))


def wall(side):
    """Three upright bands, whose normal map tilts them to the left, not at all, and to the right."""
    scene = Scene().light("sun", "sun", direction=(-side, 0, -0.7), intensity=50)
    material = paint(scene, 1)
    bands = np.repeat(np.round((TILTS + 1) * 127.5), 8, 0)
    scene.doc["materials"][material]["normalTexture"] = scene.texture([bands])
    return scene.quad("wall", (0, 0, 0), (3, 3), FRONT, material)


def statue():
    """Each detail has a colour. The lower ones stand higher, so that they would cover the one before."""
    scene = Scene().sky((1, 1, 1)).quad("prop", (1, 0, 0), (0.5, 0.5), lightmapped=False)
    for level, cells in ((2, 1), (0, 3), (1, 2)):
        mesh = scene.mesh(*sheet_mesh((1, 1), cells), material=paint(scene, np.eye(3)[level]))
        scene.node(f"statue_LOD{level}", mesh, translation=(0, 0.05 * level, 0))
    return scene


def noon(lumel):
    """A sky that is too bright for half floats, and a lamp that the engine draws."""
    sky = np.repeat(np.float32([(0, 0, 2e5), (1e5, 0, 0)]), 8, 0)
    write_image(lumel.folder / "noon.exr", np.repeat(sky[:, None], 32, 1))
    scene = Scene().sky("noon.exr")
    scene.light("lamp", "point", (0, 1, 0), intensity=40, mode="indirect", style="hall")
    return scene.quad("floor", (0, 0, 0), (1, 1), material=paint(scene, (0, 1, 0)))


def at_ball(kind, place, **more):
    """The ball just fills the picture."""
    return {"ball": kind, "target": list(place), "eye": list(np.add(place, (0, 0, 0.8))), "field": 0.5} | more


def films(backend):
    mixed = {name: COURT_VIEW | mix for name, mix in MIXES.items()}
    carried = {str(place): at_ball("matt", place) for place in CARRIED}
    metal = {"mirror": at_ball("mirror", CARRIED[1], capture=CARRIED[1]),
             "rough": at_ball("rough", CARRIED[1]), "dark": at_ball("mirror", (2, 1, 0))}
    shifted = {"shifted": at_ball("matt", (SHIFT + CARRIED[0]).tolist(), shift=SHIFT.tolist())}
    sizes = {str(size): {"eye": (0, 0.707 / size / np.tan(0.25), 0.01), "target": (0, 0, 0), "field": 0.5}
             for size in (0.5, 0.07, 0.04, 0.3)}
    plans = {"court": mixed, "rooms": {"first": at_ball("mirror", CARRIED[1])} | carried | metal | shifted,
             "statue": sizes, **{name: {"wall": WALL_VIEW} for name in (*LAMP_SIDES, "left-hdr")},
             **{f"court-{name}": {"dimmed": mixed["dimmed"]} for name in (*FORMATS, "json", "cut")}}
    down = {"eye": (0, 2, 0.01), "target": (0, 0, 0), "field": 0.1}
    plans["noon"] = {"sky": {"eye": (0, 0, 5), "target": (0, 0, 9), "field": 1.5}, "lamp": down,
                     "dimmed": down | {"levels": {"hall": 0.25}},
                     "environment": at_ball("mirror", (0, 3, 0), environment=(1, 2, 3))}
    if backend == "fallback":
        plans = {name: plans[name] for name in ("court", "rooms")}
    plans = {name: {"url": f"baked/{name}", "captures": name == "rooms", "shots": shots}
             for name, shots in plans.items()}
    plans["plain"] = {"url": "baked/rooms", "lookUp": "plain",
                      "shots": {"dark": at_ball("matt", CARRIED[-1])}}
    return plans | {"uncaptured": {"url": "baked/rooms", "shots": {"mirror": at_ball("mirror", CARRIED[1])}},
                    "mistyped": {"url": "baked/court", "shots": {"a": {"levels": {"hal": 0}}}}}


@pytest.fixture(scope="module")
def lumel(tmp_path_factory):
    """Its folder has every bake, by name."""
    with Daemon() as daemon:
        lumel = Lumel(tmp_path_factory.mktemp("baked"), daemon.url)
        scenes = {"court": court(lumel), "rooms": rooms(), "statue": statue(), "noon": noon(lumel),
                  **{name: wall(side) for name, side in LAMP_SIDES.items()}}
        for name, scene in scenes.items():
            bake = lumel.bake(scene, density=6, bounces=1, samples=32, outputs="directional", probes="none")
            bake.path.rename(lumel.folder / name)
        for source, to in [("left", "hdr")] + [("court", name) for name in FORMATS]:
            lumel.run("convert", source, "--to", to, "-o", f"{source}-{to}")
        forget_binary_probes(shutil.copytree(lumel.folder / "court", lumel.folder / "court-json"))
        cut = shutil.copytree(lumel.folder / "court", lumel.folder / "court-cut") / "probes.bin"
        cut.write_bytes(cut.read_bytes()[:-4])
        (lumel.folder / "court/probes.json").unlink()
        yield lumel


@pytest.fixture(scope="module")
def filmed(lumel, tmp_path_factory):
    """Yields a film's message, or one of its pictures in lux: radiance times pi."""
    results = {}

    def picture(backend, film, shot=None):
        if backend not in results:
            imports = WEBGL_IMPORTS if backend == "webgl" else BUNDLER_IMPORTS
            results[backend] = call_three(tmp_path_factory.mktemp(backend), "filmAll", backend,
                                          films(backend), SIDE, module="film.js",
                                          links={"baked": lumel.folder}, imports=imports)
        shots = results[backend][film]
        if shot is None:
            return shots
        assert not isinstance(shots, str), shots
        return np.pi * np.array(shots[shot], float).reshape(SIDE, SIDE, 4)[..., :3]

    return picture


both = pytest.mark.parametrize("backend", ["webgl", "webgpu"])
# WebGPURenderer falls back on WebGL where the browser has no WebGPU.
all_three = pytest.mark.parametrize("backend", ["webgl", "webgpu", "fallback"])


def middle(picture):
    return picture[SIDE // 2 - 1:SIDE // 2 + 1, SIDE // 2 - 1:SIDE // 2 + 1].mean((0, 1))


def rendered(lumel, time=None, levels=None, look_up=None):
    """The court in lux, at the middle of each pixel; and the pixels that hold no edge."""
    switches = [word for name, level in (levels or {}).items() for word in ("--switch", f"{name}={level}")]
    lumel.run("render", "court", "-o", "court.png", *switches,
              *options(size=f"{5 * SIDE}x{5 * SIDE}", white=WHITE, time=time, look_up=look_up, **COURT_VIEW))
    blocks = read_image(lumel.folder / "court.png")[..., :3].reshape(SIDE, 5, SIDE, 5, 3)
    pixels = blocks[:, 2, :, 2]
    linear = np.where(pixels <= 0.04045, pixels / 12.92, ((pixels + 0.055) / 1.055) ** 2.4)
    return WHITE * linear, (np.ptp(blocks, (1, 3)).max(2) < 0.03) & (linear.max(2) < SOFTENED)


def assert_agrees(shown, lumel, mix, tolerance):
    expected, is_smooth = rendered(lumel, **mix)
    is_smooth &= (shown.max(2) > 0) | (expected.max(2) > 0.03 * WHITE)  # render's backdrop is not quite black
    errors = (np.abs(shown - expected).max(2) / (expected.max(2) + 0.01 * WHITE))[is_smooth]
    assert is_smooth.mean() > 0.4 and np.percentile(errors, 99) < tolerance


@all_three
@pytest.mark.parametrize("name", MIXES)
def test_pages_props_emitters_and_sky_are_as_lumel_renders_them(lumel, filmed, backend, name):
    assert_agrees(filmed(backend, "court", name), lumel, MIXES[name], 0.03)


@both
@pytest.mark.parametrize("name", [*FORMATS, "json"])
def test_so_are_those_of_other_formats(lumel, filmed, backend, name):
    """probes.json does not hold what the probes see."""
    mix = MIXES["dimmed"] | {"look_up": "plain" if name == "json" else "visible"}
    assert_agrees(filmed(backend, f"court-{name}", "dimmed"), lumel, mix, 0.08 if name == "bc6h" else 0.03)


@all_three
def test_a_carried_ball_follows_the_light_and_goes_dark(lumel, filmed, backend):
    shown = np.array([middle(filmed(backend, "rooms", str(place))) for place in CARRIED])
    expected = np.array([lumel.sample("rooms", np.add(place, (0, 0, 0.2)), FRONT, probes=True)
                         for place in CARRIED])
    assert shown == pytest.approx(expected, rel=0.02)
    assert shown[0, RED] > 2 * shown[2, RED] > 0 and not filmed(backend, "rooms", str(CARRIED[-1])).any()
    assert middle(filmed(backend, "rooms", "shifted")) == pytest.approx(shown[0], rel=0.005)
    assert middle(filmed(backend, "plain", "dark")).max() > 0.1 * shown[2].max()


@all_three
@pytest.mark.parametrize("shot", ["first", "mirror"], ids=["captured-by-default", "captured-in-place"])
def test_a_mirror_shows_each_wall_on_its_side(filmed, backend, shot):
    mirror, near, far = filmed(backend, "rooms", shot), SIDE // 5, SIDE - 1 - SIDE // 5
    for color, pixel in enumerate([mirror[SIDE // 2, near], mirror[SIDE // 2, far], mirror[near, SIDE // 2]]):
        assert 5 < pixel[color] - np.delete(pixel, color).max() < 1.02 * 5 * np.pi


@all_three
def test_metal_is_as_bright_as_its_place(filmed, backend):
    matt = middle(filmed(backend, "rooms", str(CARRIED[1])))
    assert middle(filmed(backend, "rooms", "rough")) == pytest.approx(matt, rel=0.05)
    assert middle(filmed(backend, "uncaptured", "mirror")) == pytest.approx(matt, rel=0.05)
    assert not filmed(backend, "rooms", "dark").any()


@both
@pytest.mark.parametrize("name", [*LAMP_SIDES, "left-hdr"])
def test_a_normal_map_responds_to_the_direction_of_the_light(filmed, backend, name):
    towards_sun = unit((LAMP_SIDES[name.removesuffix("-hdr")], 0, 0.7))
    shown = filmed(backend, name, "wall")[SIDE // 2, [SIDE // 6, SIDE // 2, 5 * SIDE // 6], GREEN]
    flat = 50 * towards_sun[2]
    assert shown == pytest.approx(flat * (1 + TILTS @ towards_sun) / (1 + towards_sun[2]), rel=0.02)


@both
def test_one_detail_is_shown_and_a_lower_one_as_it_shrinks(filmed, backend):
    colors = [middle(filmed(backend, "statue", size)) for size in ("0.5", "0.07", "0.04", "0.3")]
    assert np.array(colors) == pytest.approx(np.pi * np.eye(3)[[RED, GREEN, BLUE, RED]], abs=0.1)


@both
def test_a_prop_is_black_against_the_sky_without_probes(filmed, backend):
    picture = filmed(backend, "statue", "0.5")
    assert not picture[SIDE // 2, 6 * SIDE // 7].any() and picture[0, 0] == pytest.approx(np.pi, rel=0.01)


@both
def test_a_bright_sky_is_upright_and_not_clipped(filmed, backend):
    above, below = filmed(backend, "noon", "sky")[[0, -1], SIDE // 2] / np.pi
    assert above == pytest.approx([0, 0, 2e5], rel=0.01) and below == pytest.approx([1e5, 0, 0], rel=0.01)


@both
def test_a_live_light_follows_its_style(filmed, backend):
    shown = [middle(filmed(backend, "noon", shot))[GREEN] for shot in ("lamp", "dimmed")]
    assert shown == pytest.approx([40, 10], rel=0.02)


@both
def test_metal_still_reflects_the_programs_own_environment(filmed, backend):
    assert middle(filmed(backend, "noon", "environment")) / np.pi == pytest.approx([1, 2, 3], rel=0.03)


def test_mistakes_are_named(filmed):
    assert "court-cut/probes.bin is damaged" in filmed("webgl", "court-cut")
    assert 'no style "hal"; it has static, flicker' in filmed("webgl", "mistyped")
