"""Bounced light in a closed room of one albedo, where each reflection keeps that share of the flux."""
import numpy as np
import pytest

from builder import DOWN, Scene, quad_corners
from closed_forms import AXES, assert_close, midpoints

pytestmark = pytest.mark.samples

SIDE = 2
AREA = 6 * SIDE ** 2
ALBEDO = np.array([0.7, 0.5, 0.2])
LAMP_AT = (0.2, 0.1, -0.1)


def room(albedo=ALBEDO, emission=0):
    scene = Scene()
    return scene.box("room", (0, 0, 0), (SIDE,) * 3, scene.material(albedo, emission), inward=True)


def reflections(albedo, count=128):
    """The flux that `count` reflections add to a flux of 1."""
    return sum(albedo ** power for power in range(1, count + 1))


def flux(bake):
    """That lands on the room's walls."""
    total = 0
    for normal in AXES:
        corners = quad_corners(-normal * SIDE / 2, (SIDE, SIDE), normal)
        points = [corners.mean(0) + u * (corners[1] - corners[0]) + v * (corners[3] - corners[0])
                  for u in midpoints(12) for v in midpoints(12)]
        total += bake.irradiance(points, normal).mean(0) * SIDE ** 2
    return total


@pytest.mark.parametrize("bounces", [0, 1, 2, None])
def test_a_furnace_gains_one_term_a_bounce(lumel, bounces):
    bake = lumel.bake(room(emission=3), density=4, noise=0.002, bounces=bounces)
    assert_close(bake.texels()[2], 3 * np.pi * (1 + reflections(ALBEDO, 128 if bounces is None else bounces)))


def test_a_white_furnace_stays_finite(lumel):
    bake = lumel.bake(room(albedo=1, emission=1), density=2, samples=32)
    assert_close(bake.texels()[2].mean(0), 129 * np.pi)


@pytest.mark.parametrize("fields, settings, expected", [
    ({}, {}, 1 + reflections(ALBEDO)),
    ({}, {"bounces": 1}, 1 + ALBEDO),
    ({"mode": "indirect"}, {}, reflections(ALBEDO)),
    ({}, {"indirect_only": True}, reflections(ALBEDO)),
    ({"indirect": 2.5}, {}, 1 + 2.5 * reflections(ALBEDO)),
    ({"indirect": 0}, {}, np.ones(3)),
    ({}, {"albedo_boost": 2, "bounces": 3}, 1 + reflections(np.minimum(2 * ALBEDO, 1), 3)),
], ids=["baked", "one-bounce", "indirect", "indirect-only", "stronger-bounce", "no-bounce", "albedo-boost"])
def test_a_lamps_flux_follows_its_mode_and_controls(lumel, fields, settings, expected):
    scene = room().light("lamp", "point", LAMP_AT, intensity=10, **fields)
    assert flux(lumel.bake(scene, density=10, samples=64, **settings)) == pytest.approx(
        4 * np.pi * 10 * expected, rel=0.01)


def test_a_coarse_light_map_lacks_only_what_bilinear_filtering_cuts_off(lumel):
    """At density 6, flux() reads midway between texels. That is the trapezoid rule, which is 0.6% low
    even for exact texels. At density 12 it reads at texels, which is the midpoint rule, and Simpson's
    rule combines the two."""
    scene = room().light("lamp", "point", LAMP_AT, intensity=10, mode="indirect")
    lumens = 40 * np.pi * reflections(ALBEDO)
    coarse, fine = (flux(lumel.bake(scene, density=density, samples=samples)) / lumens
                    for density, samples in ((6, 2048), (12, 512)))
    assert coarse == pytest.approx([1] * 3, rel=0.01)
    assert (2 * fine + coarse) / 3 == pytest.approx([1] * 3, rel=0.002)


def test_indirect_only_and_a_lamp_that_is_off_leave_the_emitters(lumel):
    scene = room(emission=1).light("lamp", "point", LAMP_AT, intensity=10, mode="off")
    assert flux(lumel.bake(scene, density=4, samples=64, indirect_only=True)) == pytest.approx(
        np.pi * AREA * (1 + reflections(ALBEDO)), rel=0.01)


@pytest.mark.parametrize("kind, fields, lumens", [
    ("spot", {"inner": 0.5, "outer": 1.2}, 2 * np.pi * (1 - np.cos(0.5) + (np.cos(0.5) - np.cos(1.2)) / 3)),
    ("projector", {"angle": 0.7, "penumbra": 1}, 4 * np.arcsin(np.sin(0.7) ** 2)),
    ("area", {"size": (0.8, 0.5)}, np.pi * 0.8 * 0.5),
    ("area", {"shape": "disc", "radius": 0.4}, np.pi ** 2 * 0.4 ** 2),
], ids=["spot", "projector", "rectangle", "disc"])
def test_each_beam_bounces_all_of_its_flux(lumel, kind, fields, lumens):
    scene = room().light("lamp", kind, LAMP_AT, DOWN, mode="indirect", **fields)
    assert flux(lumel.bake(scene, density=10, samples=128)) == pytest.approx(
        lumens * reflections(ALBEDO), rel=0.01)


def test_a_sun_without_shadows_bounces_in_a_closed_room(lumel):
    scene = room().light("sun", "sun", direction=DOWN, intensity=10, shadows=False)
    assert flux(lumel.bake(scene, density=6, samples=64)) == pytest.approx(
        10 * SIDE ** 2 * (1 + reflections(ALBEDO)), rel=0.01)


def test_many_lamps_bounce_all_of_their_flux(lumel):
    random, scene = np.random.default_rng(2), room()
    candelas = random.uniform(0.1, 2, 300)
    for index, candela in enumerate(candelas):
        scene.light(f"lamp-{index}", "point", random.uniform(-0.7, 0.7, 3), intensity=candela)
    assert flux(lumel.bake(scene, density=6, samples=64)) == pytest.approx(
        4 * np.pi * candelas.sum() * (1 + reflections(ALBEDO)), rel=0.01)
