"""Light of the wrong amount: units, transparency, mirrors, fireflies and stale light."""
import numpy as np
import pytest

from builder import DOWN, QUAD_INDICES, UP, Scene, quad_corners, sphere_mesh, turn, unit
from closed_forms import assert_close, lamp_irradiance, midpoints, polygon_irradiance
from edits import change, move
from programs import Lumel
from readings import mean_error, readings

pytestmark = pytest.mark.samples

NEAREST = 9728
TINT = np.array([0.9, 0.5, 0.2])


def test_not_wrong_by_pi_under_a_sky(lumel):
    bake = lumel.bake(Scene().quad("plane", (0, 0, 0), (2, 2)).sky((1, 1, 1)), density=8)
    assert_close(readings(bake)[2], np.pi)


@pytest.mark.parametrize("height", [1, 4])
def test_not_wrong_by_pi_under_a_lamp(lumel, height):
    lamp = (0.2, height, -0.1)
    scene = Scene().quad("plane", (0, 0, 0), (2, 2)).light("lamp", "point", lamp, intensity=10)
    points, normals, light = readings(lumel.bake(scene, density=16))
    assert_close(light[:, 0], 10 * lamp_irradiance(points, normals, lamp), 0.03)


def cut_out(scene):
    """The half towards +X is a hole."""
    texture = scene.texture([[(255, 255, 255, 255)] * 32 + [(255, 255, 255, 0)] * 32], magFilter=NEAREST)
    return scene.material(texture=texture, alpha_mode="MASK")


# Each pane's material, and what its halves towards -X and +X let through.
PANES = {
    "cut-out": (cut_out, [0, 1]),
    "half-blended": (lambda scene: scene.material(alpha=0.5, alpha_mode="BLEND"), [0.5, 0.5]),
    "tinted": (lambda scene: scene.material(TINT, transmission=1), [TINT, TINT]),
}


def floor_under_pane(kind):
    scene = Scene().quad("floor", (0, 0, 0), (2, 2))
    return scene.quad("pane", (0, 0.5, 0), (1.6, 1.6), material=PANES[kind][0](scene))


@pytest.mark.parametrize("kind", PANES)
def test_alpha_lets_the_sun_through(lumel, kind):
    bake = lumel.bake(floor_under_pane(kind).light("sun", "sun", direction=DOWN), density=16, bounces=0)
    points, _, light = readings(bake, "floor")
    for x, passed in zip((-0.4, 0.4), PANES[kind][1]):
        under_half = (np.abs(points - (x, 0, 0)) < (0.3, 1, 0.7)).all(1)
        assert np.abs(light[under_half] - passed).max() < 0.02


@pytest.mark.parametrize("kind", PANES)
def test_alpha_lets_the_sky_through(lumel, kind):
    bake = lumel.bake(floor_under_pane(kind).sky((1, 1, 1)), density=8, bounces=0, samples=512)
    points, _, light = readings(bake, "floor")
    halves = [polygon_irradiance(points, UP, quad_corners((x, 0.5, 0), (0.8, 1.6))) for x in (-0.4, 0.4)]
    held_back = sum(half[:, None] * (1 - passed) for half, passed in zip(halves, PANES[kind][1]))
    assert mean_error(light, np.pi - held_back) < 0.015


@pytest.mark.parametrize("emission", [0, 1])
def test_degenerate_triangles_change_nothing(lumel, emission):
    """The extra ones lie above the quad and along its edge, and their normals are zero."""
    def bake_with(extra_indices):
        scene = Scene().sky((0.2, 0.2, 0.2)).light("lamp", "point", (0.3, 1, 0), intensity=3)
        positions = [*quad_corners((0, 0, 0), (2, 2)), (-1, 0.5, 0), (0, 0.5, 0), (1, 0.5, 0), (0, 0, 1)]
        mesh = scene.mesh(positions, QUAD_INDICES + extra_indices, [UP] * 4 + [(0, 0, 0)] * 4,
                          material=scene.material(emission=emission))
        scene.node("quad", mesh).quad("roof", (0, 1.5, 0), (1, 1), DOWN)
        return lumel.bake(scene, density=8, samples=256)

    plain, littered = bake_with([]), bake_with([4, 5, 6, 0, 7, 1, 0, 0, 2, 5, 5, 5, 4, 6, 4])
    assert np.isfinite(littered.page()).all()
    for name in ("quad", "roof"):
        assert_close(readings(littered, name)[2], readings(plain, name)[2], 0.03)


@pytest.mark.parametrize("smooth", [False, True])
def test_a_mirrored_instance_gets_mirrored_light(lumel, smooth):
    """The mesh is a lopsided egg, and everything else is symmetric about x = 0."""
    positions, indices, normals = sphere_mesh(0.4, 6, 10)
    skew = np.array([(1, 0.3, 0), (0, 1, 0.2), (0, 0, 0.8)])
    normals = unit(normals @ np.linalg.inv(skew).T) if smooth else None
    scene = Scene().quad("floor", (0, 0, 0), (3, 2)).sky((0.3, 0.3, 0.3))
    scene.light("lamp", "point", (0, 1.8, 0.6), intensity=5)
    mesh = scene.mesh(positions @ skew + (0.7, 0.6, 0), indices, normals)
    bake = lumel.bake(scene.node("right", mesh).node("left", mesh, scale=(-1, 1, 1)), density=12, samples=256)
    assert bake.surface("left").density() == pytest.approx(bake.surface("right").density(), rel=1e-3)
    egg, floor = bake.surface("right"), readings(bake, "floor", 20)
    for points, normals in ((egg.corners.mean(1), egg.crosses), floor[:2]):
        mirrored = bake.irradiance(points * (-1, 1, 1), normals * (-1, 1, 1))
        assert mean_error(mirrored, bake.irradiance(points, normals)) < 0.02


GAP = 0.01


def wall_glow(points, side):
    """At points 1 m from a white wall, from the spot that a square emitter of radiance 1 lights on it."""
    around, down = np.meshgrid(2 * np.pi * midpoints(32), np.arcsin(np.sqrt(midpoints(200) + 0.5)))
    spot = (GAP * np.tan(down) * [np.cos(around), np.sin(around), 0 * around]).reshape(3, -1).T
    areas = np.pi * GAP ** 2 / np.cos(down.ravel()) ** 4 / len(spot)
    lumens = areas * polygon_irradiance(spot, (0, 0, 1), quad_corners((0, 0, GAP), (side, side), (0, 0, 1)))
    steps = points[:, None] - spot
    clears_emitter = np.abs(spot + GAP * steps)[..., :2].max(-1) > side / 2
    return clears_emitter / (steps ** 2).sum(-1) ** 2 @ lumens / np.pi


@pytest.mark.parametrize("side, double_sided", [(0.02, True), (0.004, False)], ids=["bulb", "hooded"])
def test_a_small_emitter_by_a_wall_makes_no_fireflies(lumel, side, double_sided):
    """A black screen gets some of its light, or all of it, by way of a spot smaller than a texel."""
    radiance, albedo, scene = 1e5, 0.5, Scene()
    scene.quad("wall", (0.03, 0.02, 0), (2, 2), (0, 0, 1), scene.material(albedo))
    scene.quad("emitter", (0, 0, GAP), (side, side), (0, 0, -1),
               scene.material(0, emission=radiance, double_sided=double_sided))
    scene.quad("screen", (0, 0, 1), (2, 2), (0, 0, -1), scene.material(0))
    points, normals, light = readings(lumel.bake(scene, density=8), "screen", 16)
    direct = polygon_irradiance(points, normals, quad_corners((0, 0, GAP), (side, side), (0, 0, 1)))
    expected = radiance * (double_sided * direct + albedo * wall_glow(points, side))
    assert light[:, 0].sum() == pytest.approx(expected.sum(), rel=0.05)
    assert_close(light[:, 0], expected, 0.25)


def furnished_room():
    scene = Scene().light("lamp", "point", (-0.4, 1.2, 0.3), intensity=5, radius=0.1)
    scene.box("room", (0, 0.75, 0), (2, 1.5, 2), scene.material(0.75, name="paint"), inward=True)
    scene.sphere("ball", (-0.4, 0.3, -0.5), 0.25, scene.material(0.3, emission=(1, 0.5, 0)))
    return scene.box("crate", (0.4, 0.3, 0.1), (0.6, 0.6, 0.6), rotation=turn(UP, 0.4))


@pytest.mark.parametrize("quality", ["preview", "final"])
def test_two_cold_bakes_give_the_same_bytes(lumel, tmp_path_factory, quality):
    """One is made by a daemon that has baked other scenes, and one by a new daemon."""
    scene = furnished_room().write(lumel.folder / "room.glb")
    settings = {"density": 8, "quality": quality, "probes": "2x2x2", "outputs": "directional,ao,shadowmask"}
    first = lumel.bake(scene, **settings).files()
    second = Lumel(tmp_path_factory.mktemp("lone")).bake(scene, **settings).files()
    assert first.keys() == second.keys()
    assert [name for name in first if first[name] != second[name]] == []


def test_old_light_is_not_fed_back(lumel):
    def lit(intensity, albedo, crate_x):
        return (change("light", "lamp", intensity=intensity) + move("crate", (crate_x, 0.3, 0.1)) +
                change("material", "paint", albedo=[albedo] * 3))

    fresh = lumel.bake(furnished_room(), density=5)
    with lumel.open(furnished_room(), density=5) as resident:
        resident.wait()
        for wait in ("preview", "final", None, "preview"):
            resident.edit(*[lit(500, 0.85, 0), lit(5, 0.75, 0.4)] * (1 if wait == "final" else 6), wait=wait)
        light, expected = readings(resident.export(), "room")[2], readings(fresh, "room")[2]
    assert light.sum() == pytest.approx(expected.sum(), rel=0.01)
    assert mean_error(light, expected) < 0.025
