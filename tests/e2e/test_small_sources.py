"""Light that paths seldom find, at default settings: `final` holds it, and it goes with its source."""
import re
import time

import numpy as np
import pytest

from bake_folder import write_image
from builder import DOWN, QUAD_INDICES, UP, Scene, box_mesh, quad_corners, turn, unit
from closed_forms import polygon_irradiance, probe_positions, sh_irradiance
from edits import add_box, change, move, remove
from test_random_edits import plain
from wire import Connection, Remote

pytestmark = pytest.mark.samples

HEIGHT, HALF = 2.0, 1.5
HOLE_AT = np.array([0.37, HEIGHT, -0.21])
MAT_HEIGHT, MAT_ALBEDO, LUMENS = 0.25, 0.5, 40
STEEP = (0, -1, 1e-4)
LID = (change("material", "soot", albedo=(0, 0, 0)) +
       add_box("lid", (0, 7, 0), (5, 0.1, 5), material="soot", lightmapped=False))


def holed_room(hole, albedo=0, **fields):
    """A room whose ceiling has a hole of (width, depth) around HOLE_AT."""
    (x0, z0), (x1, z1) = HOLE_AT[::2] - np.divide(hole, 2), HOLE_AT[::2] + np.divide(hole, 2)
    faces = box_mesh((2 * HALF, HEIGHT, 2 * HALF), inward=True)[0].reshape(6, 4, 3) + (0, HEIGHT / 2, 0)
    quads = [face for face in faces if not (face[:, 1] == HEIGHT).all()]
    for left, right, near, far in [(-HALF, x0, -HALF, HALF), (x1, HALF, -HALF, HALF), (x0, x1, -HALF, z0),
                                   (x0, x1, z1, HALF)]:
        quads.append(quad_corners(((left + right) / 2, HEIGHT, (near + far) / 2), (right - left, far - near),
                                  DOWN))
    scene = Scene()
    indices = np.concatenate([np.ravel(QUAD_INDICES) + 4 * index for index in range(len(quads))])
    return scene.node("room", scene.mesh(np.concatenate(quads), indices, material=scene.material(albedo)),
                      **fields)


def with_mat(scene):
    return scene.quad("mat", (0, MAT_HEIGHT, 0), (2.9, 2.9), material=scene.material(MAT_ALBEDO))


def sunlit_room(hole):
    return with_mat(holed_room(hole)).light("sun", "sun", direction=STEEP, intensity=LUMENS / np.prod(hole))


def level_grid(height):
    """Clear of the hole."""
    steps = np.linspace(-1.3, 1.3, 8)
    return np.array([(x, height, z) for x in steps for z in steps])


def pool_bounce(points, pool):
    """On the ceiling, from LUMENS spread over a (width, depth) of the mat under the hole."""
    corners = quad_corners((HOLE_AT[0], MAT_HEIGHT, HOLE_AT[2]), pool)
    return MAT_ALBEDO * LUMENS / np.prod(pool) / np.pi * polygon_irradiance(points, DOWN, corners)


def assert_right(actual, expected, bias=0.02, worst=0.1):
    assert actual.sum() == pytest.approx(expected.sum(), rel=bias)
    assert np.abs(actual / expected - 1).max() < worst


def ceiling_light(bake):
    return bake.irradiance(level_grid(HEIGHT), DOWN, "room")[:, 1]


@pytest.mark.parametrize("hole, density", [((0.04, 0.04), 8), ((0.1, 0.3), 20), ((0.5, 0.5), 5),
                                           ((0.01, 1.2), 10)])
def test_the_sky_through_an_opening(lumel, hole, density):
    bake, floor = lumel.bake(holed_room(hole).sky((100,) * 3), density=density), level_grid(0)
    assert_right(bake.irradiance(floor, UP)[:, 1],
                 100 * polygon_irradiance(floor, UP, quad_corners(HOLE_AT, hole, DOWN)))


@pytest.mark.parametrize("hole, density", [((0.01, 0.01), 6), ((0.06, 0.06), 16), ((0.3, 0.2), 8),
                                           ((0.004, 1.2), 10)])
def test_the_bounce_of_a_pool_of_sun(lumel, hole, density):
    assert_right(ceiling_light(lumel.bake(sunlit_room(hole), density=density)),
                 pool_bounce(level_grid(HEIGHT), hole))


@pytest.mark.parametrize("angle, density", [(0.0001, 4), (0.001, 4), (0.01, 8), (0.06, 14)])
def test_the_bounce_of_a_narrow_spot(lumel, angle, density):
    candelas = LUMENS / (2 * np.pi * (1 - np.cos(angle)))
    scene = with_mat(holed_room((0.01, 0.01)))
    scene.light("spot", "spot", HOLE_AT - (0, 0.5, 0), DOWN, candelas, inner=0.999 * angle, outer=angle)
    side = np.sqrt(np.pi) * 1.25 * angle
    assert_right(ceiling_light(lumel.bake(scene, density=density)),
                 pool_bounce(level_grid(HEIGHT), (side, side)), bias=0.03)


def test_the_bounce_of_a_sun_that_is_part_of_a_photograph(lumel):
    """It is one pixel, high in the sky. Without the mat's bounce, the ceiling would be black."""
    image, row, hole = np.zeros((256, 512, 3)), 12, (0.05, 0.05)
    zenith_angle = (row + 0.5) * np.pi / 256
    lux = LUMENS / np.prod(hole)
    image[row, 100] = lux / np.cos(zenith_angle) / (np.sin(zenith_angle) * np.pi / 256 * 2 * np.pi / 512)
    bake = lumel.bake(with_mat(holed_room(hole)), density=8, sky=write_image(lumel.folder / "sky.exr", image))
    shifts = [(np.tan(zenith_angle) * (HEIGHT - MAT_HEIGHT)) * np.array([np.cos(turned), 0, np.sin(turned)])
              for turned in np.linspace(0, 2 * np.pi, 90)]
    light = ceiling_light(bake)
    assert_right(light, min((pool_bounce(level_grid(HEIGHT) - shift, hole) for shift in shifts),
                            key=lambda expected: np.abs(light - expected).sum()), bias=0.04, worst=0.15)


@pytest.mark.parametrize("side", [0.01, 0.1])
def test_a_probe_sees_a_pool_of_sun(lumel, side):
    """Nine coefficients read a point source 6.25% high."""
    scene = sunlit_room((side, side))
    scene.grid("grid", (HOLE_AT[0] - 1, MAT_HEIGHT + 1, HOLE_AT[2]), (0.2,) * 3, (1, 1, 1))
    read = sh_irradiance(lumel.bake(scene, density=6).grid()["sh"][0], np.array([unit((1, -1, 0))]))
    assert np.ravel(read)[1] == pytest.approx(1.0625 * MAT_ALBEDO * LUMENS / np.pi / 2 ** 1.5, rel=0.04)


@pytest.mark.parametrize("hole, density", [((0.0005, 2), 7), ((0.02, 0.02), 12)], ids=["slit", "pinhole"])
@pytest.mark.parametrize("edit", [remove("light", "sun"), LID], ids=["removed", "covered"])
def test_no_light_outlasts_its_source(lumel, hole, density, edit):
    scene = holed_room(hole, 0.6, rotation=turn(UP, 0.2)).light("sun", "sun", direction=(0.02, -1, 0.01),
                                                                intensity=1e5)
    with lumel.open(scene, density=density) as resident:
        before = resident.export().page().mean()
        resident.edit(edit)
        assert before > 0.5 and resident.export().page().max() == 0


def test_a_pool_appears_when_its_hole_is_uncovered(lumel):
    hole = (0.02, 0.02)
    scene = sunlit_room(hole).box("lid", (HOLE_AT[0], 5, HOLE_AT[2]), (0.5, 0.1, 0.5))
    bake = lumel.bake(scene, [move("lid", (3, 5, 0))], density=9)
    assert_right(ceiling_light(bake), pool_bounce(level_grid(HEIGHT), hole))


def test_a_pool_appears_when_a_small_cap_leaves_its_spot(lumel):
    angle, lamp = 0.01, HOLE_AT - (0, 0.1, 0)
    scene = with_mat(holed_room((0.01, 0.01)))
    scene.light("spot", "spot", lamp, DOWN, LUMENS / (np.pi * angle ** 2), inner=0.999 * angle, outer=angle)
    scene.box("cap", lamp - (0, 0.05, 0), (0.02, 0.01, 0.02), scene.material(0), lightmapped=False)
    side = np.sqrt(np.pi) * (lamp[1] - MAT_HEIGHT) * angle
    assert_right(ceiling_light(lumel.bake(scene, [remove("object", "cap")], density=8)),
                 pool_bounce(level_grid(HEIGHT), (side, side)), bias=0.03)


def sieve(count, side):
    """Returns a black room with count × count square holes in its roof, and their centres. Each face of the
    room is an object."""
    steps = ((np.arange(count) + 0.5) / count - 0.5) * 2.4
    edges = np.concatenate([[-HALF], np.ravel([steps - side / 2, steps + side / 2], "F"), [HALF]])
    middles, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    roof = [quad_corners((middles[i], HEIGHT, middles[j]), (widths[i], widths[j]), DOWN)
            for i in range(len(widths)) for j in range(len(widths)) if not (i % 2 and j % 2)]
    faces = box_mesh((2 * HALF, HEIGHT, 2 * HALF), inward=True)[0].reshape(6, 4, 3) + (0, HEIGHT / 2, 0)
    scene = Scene()
    black = scene.material(0)
    for number, quads in enumerate([roof] + [[face] for face in faces if not (face[:, 1] == HEIGHT).all()]):
        indices = np.concatenate([np.ravel(QUAD_INDICES) + 4 * index for index in range(len(quads))])
        scene.node(f"face-{number}", scene.mesh(np.concatenate(quads), indices, material=black))
    return scene, [(x, HEIGHT, z) for x in steps for z in steps]


def assert_sky_through(bake, holes, side):
    floor = level_grid(0)
    parts = [polygon_irradiance(floor, UP, quad_corners(at, (side, side), DOWN)) for at in holes]
    assert_right(bake.irradiance(floor, UP)[:, 1], 100 * sum(parts))


@pytest.mark.parametrize("count", [3, 5])
def test_the_sky_through_many_openings(lumel, count):
    scene, holes = sieve(count, 0.04)
    assert_sky_through(lumel.bake(scene.sky((100,) * 3), density=8), holes, 0.04)


def test_every_probe_sees_many_openings(lumel):
    """Some have a link through a hole. The first coefficient is proportional to the solid angle."""
    scene, holes = sieve(3, 0.04)
    scene.sky((100,) * 3).grid("grid", (0, 0.7, 0), (2, 0.6, 2), (6, 2, 6))
    grid = lumel.bake(scene, density=4).grid()
    steps = np.array(holes) - probe_positions(grid)[:, None]
    solid_angles = (0.04 ** 2 * steps[..., 1] / np.linalg.norm(steps, axis=-1) ** 3).sum(1)
    assert_right(grid["sh"][:, 0, 1], 100 * solid_angles / np.sqrt(4 * np.pi), worst=0.05)


def test_a_tinted_pane_leaves_the_preview_of_its_opening_whole(lumel):
    """The daemon's `white` is measured in the settled preview, so it shows that preview."""
    def white(tint):
        scene = holed_room((0.5, 0.5)).sky((100,) * 3)
        scene.quad("pane", HOLE_AT, (0.8, 0.8), DOWN, scene.material(tint, transmission=1), lightmapped=False)
        with lumel.open(scene, density=8) as resident:
            resident.wait()
            return resident.status()["white"]

    assert white((0.05, 0.05, 1)) == pytest.approx((0.9278 * 0.05 + 0.0722) * white(1), rel=0.03)


def test_the_sky_appears_when_a_small_plug_leaves_its_hole(lumel):
    scene, holes = sieve(1, 0.02)
    scene.box("plug", holes[0], (0.03, 0.01, 0.03), lightmapped=False).sky((100,) * 3)
    assert_sky_through(lumel.bake(scene, [remove("object", "plug")], density=8), holes, 0.02)


def test_a_dim_room_beside_a_sunlit_yard_is_judged_by_its_own_light(lumel):
    """Inside, a panel gives a ten-thousandth of the yard's light."""
    scene = Scene().quad("yard", (0, -0.1, 0), (12, 12))
    scene.box("shell", (0, 1, 0), (3.4, 2.4, 3.4), lightmapped=False)
    scene.box("room", (0, 1, 0), (3, 2, 3), scene.material(0.7), inward=True)
    scene.quad("panel", (1, 1.6, 1), (0.3, 0.3), UP, scene.material(0, emission=300), lightmapped=False)

    def noise(lit):
        floors = np.array([lumel.bake(lit, density=6, seed=seed).irradiance(level_grid(0), UP, "room")
                           for seed in range(4)])
        assert 1 < floors.mean() < 20
        return np.sqrt(np.mean(floors.var(0, ddof=1) / floors.mean(0) ** 2))

    by_day = scene.copy().light("sun", "sun", direction=STEEP, intensity=1e5)
    assert noise(by_day) < 1.25 * noise(scene) < 0.03


def kernel_rays(resident, name):
    resident.wait()
    profile = resident.lumel.json("status", resident.name, "--profile")[-1]
    return sum(kernel["rays"] for kernel in profile["kernels"] if kernel["name"] == name)


def shut_room(is_backstage):
    """It stands beside a yard. Backstage, its walls face outwards, so that its floor sees their backs."""
    faces = box_mesh((2, 1, 2), inward=True)[0].reshape(6, 4, 3) + (0, 0.5, 0)
    quads = [face[::-1] if is_backstage and np.ptp(face[:, 1]) else face for face in faces]
    indices = np.concatenate([np.ravel(QUAD_INDICES) + 4 * index for index in range(len(quads))])
    scene = Scene().quad("yard", (6, 0, 0), (6, 6)).sky((1, 1, 1))
    return scene.node("room", scene.mesh(np.concatenate(quads), indices))


def test_the_dark_backstage_is_not_searched_as_a_dark_room_is(lumel):
    def search_rays(is_backstage):
        with lumel.open(shut_room(is_backstage), density=5) as resident:
            return kernel_rays(resident, "search_sources")

    assert search_rays(True) < search_rays(False) / 50


@pytest.mark.parametrize("glare, dusk", [
    (lambda scene: scene.light("glare", "sun", direction=STEEP, intensity=1e5),
     change("light", "glare", intensity=0)),
    (lambda scene: scene.quad("glare", (9, 2, 0), (6, 6), DOWN, scene.material(0, emission=1e5),
                              lightmapped=False), remove("object", "glare")),
    (lambda scene: scene.light("glare", "sun", direction=STEEP, intensity=1e5),
     add_box("roof", (4, 30, 0), (20, 0.1, 20), lightmapped=False)),
], ids=["sun", "panel", "roof"])
def test_the_backstage_gets_its_guides_once_the_yard_is_dim(lumel, glare, dusk):
    """Until then, the pool of its spot is too dim to matter."""
    scene = shut_room(True).light("spot", "spot", (0, 0.8, 0), DOWN, 100, inner=0.01, outer=0.02)
    with lumel.open(glare(scene), density=5) as resident:
        assert kernel_rays(resident, "choose_guides") == 0
        resident.edit(dusk)
        assert kernel_rays(resident, "choose_guides") > 0


def arcade(gap):
    """A wall sees a sunlit yard through a row of narrow gaps."""
    scene = Scene().light("sun", "sun", direction=(0.3, -1, 0.1), intensity=1e5)
    black = scene.material(0)
    scene.quad("yard", (-3, 0, 0), (4, 8), lightmapped=False)
    scene.box("roof", (0, 2.05, 0), (2.2, 0.1, 8), black, lightmapped=False)
    for index in range(8):
        scene.box(f"pier-{index}", (-1, 1, index - 3.5), (0.1, 2, 1 - gap), black, lightmapped=False)
    return scene.quad("wall", (1, 1.2, 0), (4, 1.5), (-1, 0, 0), black)


def test_light_through_an_arcade_has_no_fireflies_and_all_its_energy(lumel):
    light = lumel.bake(arcade(0.25), density=16).texels("wall")[2][:, 1]
    truth = lumel.bake(arcade(0.25), density=16, samples=2048, seed=5).texels("wall")[2][:, 1]
    errors = np.abs(light - truth) / (truth + 0.05 * truth.mean())
    assert light.sum() == pytest.approx(truth.sum(), rel=0.01)
    assert np.sqrt(np.mean(errors ** 2)) < 0.03 and errors.max() < 0.15


def test_a_place_that_stays_noisy_is_named(lumel):
    assert not any("noisy" in warning for warning in lumel.bake(arcade(0.5), density=6).warnings)
    warning, = (text for text in lumel.bake(arcade(0.03), density=6).warnings if "noisy" in text)
    assert "'wall'" in warning and re.search(r"near \(1\.00, ", warning)


@pytest.mark.parametrize("first, last", [(1e4, 0), (0, 1e4)], ids=["dusk", "dawn"])
def test_white_and_what_is_discarded_do_not_depend_on_history(lumel, first, last):
    scene = Scene().quad("floor", (0, 0, 0), (6, 6))
    torch = change("light", "torch", position=(0, 1, 0), intensity=20, style="flicker")
    end = change("environment", color=(last,) * 3) + torch
    edited = lumel.bake(scene.copy().sky((first,) * 3), [end], density=8)
    fresh = lumel.bake(scene.copy().sky((last,) * 3).light("torch", "point", (0, 1, 0), intensity=20,
                                                           style="flicker"), density=8)
    assert edited.manifest["white"] == pytest.approx(fresh.manifest["white"], rel=0.01)
    assert edited.styled_tiles == fresh.styled_tiles and bool(fresh.styled_tiles) == (last == 0)


@pytest.mark.parametrize("style", ["static", "hall"])
def test_white_falls_with_the_last_light_of_a_style(lumel, style):
    scene = Scene().quad("floor", (0, 0, 0), (4, 4))
    scene.light("torch", "point", (0, 1, 0), intensity=20, style="flicker")
    floodlit = scene.copy().light("flood", "point", (0, 3, 0), intensity=1e6, style=style)
    edited, fresh = lumel.bake(floodlit, [remove("light", "flood")], density=6), lumel.bake(scene, density=6)
    assert edited.manifest["white"] == pytest.approx(fresh.manifest["white"], rel=0.01)
    assert edited.styled_tiles == fresh.styled_tiles and fresh.styled_tiles


def test_a_dim_style_leaks_no_more_than_static_light(lumel):
    """A lamp just bright enough to be kept stands outside a sealed room."""
    scene = Scene().quad("yard", (0, 0, 0), (6, 6))
    scene.box("hut", (0, 0.5, 0), (2, 1.4, 2), rotation=turn(UP, 0.3))
    scene.box("room", (0, 0.55, 0), (1.4, 1, 1.4), inward=True, rotation=turn(UP, 0.3))
    scene.light("torch", "point", (2, 0.7, 0), intensity=3, style="flicker")
    bake = lumel.bake(scene, density=8, white=300)
    assert bake.texels("yard", ("style", "flicker"))[2].max() > 3
    assert bake.texels("room", ("style", "flicker"))[2].max() == 0


def test_progress_among_white_walls_keeps_pace_with_the_work(daemon):
    edits = (change("material", "white", albedo=(1, 1, 1)) + change("material", "rug", albedo=(0.5,) * 3) +
             add_box("room", (0, 1, 0), (3, 2, 3), inward=True, material="white") +
             add_box("rug", (0, 0.05, 0), (1, 0.1, 1), material="rug") +
             change("light", "lamp", position=UP) + change("settings", density=10, device_share=0.5))
    seen = []
    with Connection(daemon.url) as link, Remote(link, "white-walls") as scene:
        version = scene.edit(*plain(edits))
        while ((progress := scene.ask("status")["progress"])["quality"] != "final" or
               progress["version"] < version):
            if progress["quality"] == "preview" and progress["version"] == version:
                seen.append((progress["fraction"], progress["total_rays"]))
            time.sleep(0.005)
    fractions, rays = np.transpose(seen)
    midway = fractions[np.abs((rays - rays[0]) / (progress["total_rays"] - rays[0]) - 0.6) < 0.2]
    assert (np.diff(fractions) >= 0).all()
    assert 0.05 < midway.min() and midway.max() < 0.98
