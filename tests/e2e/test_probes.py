"""Probe grids against closed forms, and light maps that take their light from them."""
import numpy as np
import pytest

from builder import DOWN, UP, Scene, quad_corners, unit
from closed_forms import (AXES, assert_close, lamp_arrival, lamp_irradiance, panel_flux, probe_look_up,
                          probe_positions, sh_basis, sh_irradiance, spot_beam)
from edits import change, move, remove

SKY = np.array([0.25, 0.5, 1])
NORMALS = np.concatenate([AXES, unit(np.random.default_rng(1).normal(size=(30, 3)))])
LAMP_AT = np.array([0.4, 3, -0.3])
ORIGIN = (0, 0, 0)


def lone_probe(scene, **fields):
    return scene.grid("grid", ORIGIN, (1, 1, 1), (1, 1, 1), **fields)


def assert_probes(actual, expected):
    """Every coefficient is within 1% of its probe's first."""
    assert np.all(expected[..., 0, :] > 0)
    assert np.max(np.abs(actual - expected) / expected[..., :1, :]) <= 0.01


def lamp_probes(grid, position, candela):
    directions, lux = lamp_arrival(probe_positions(grid), position)
    return (sh_basis(directions) * (candela * lux)[:, None])[..., None].repeat(3, -1)


def test_under_a_colour_a_probe_reads_pi_times_it_in_every_direction(lumel):
    bake = lumel.bake(lone_probe(Scene().sky(SKY)))
    assert_close(sh_irradiance(bake.grid()["sh"][0], NORMALS), np.pi * SKY)
    assert_close(lumel.sample(bake, (0.1, 0.2, 0.3), NORMALS[-1], probes=True), np.pi * SKY)


@pytest.mark.parametrize("placement, counts, first, last", [
    ("corners", (4, 2, 3), (-0.5, 0, -1), (2.5, 1, 1)),
    ("centres", (3, 2, 4), (0, 0.25, -0.75), (2, 0.75, 0.75)),
    ("corners", (2, 1, 1), (-0.5, 0.5, 0), (2.5, 0.5, 0)),
    ("corners", None, (-0.5, 0, -1), (2.5, 1, 1)),
])
def test_each_probe_sees_a_lamp_from_its_own_place(lumel, placement, counts, first, last):
    added = change("grid", "grid", position=(1, 0.5, 0), size=(3, 1, 2), counts=counts, placement=placement)
    grid = lumel.bake(Scene().light("lamp", "point", LAMP_AT, intensity=9), [added]).grid()
    assert tuple(grid["counts"]) == (counts or (4, 2, 3)) and grid["valid"].all()
    assert probe_positions(grid)[[0, -1]] == pytest.approx(np.array([first, last]))
    assert_probes(grid["sh"], lamp_probes(grid, LAMP_AT, 9))


def test_a_probe_holds_the_direct_light_of_baked_lights_alone(lumel):
    sun, spot_at, panel_at = unit((1, -2, 3)), np.array([-1, 1, 0.5]), (0.3, 1, 0)
    scene = (lone_probe(Scene()).light("sun", "sun", direction=sun, intensity=2, color=(1, 0, 0))
             .light("spot", "spot", spot_at, (1, -0.5, 0), 5, (0, 1, 0), outer=1)
             .light("panel", "area", panel_at, DOWN, 3, (0, 0, 1), size=(1.5, 0.5))
             .light("live", "point", LAMP_AT, intensity=50, mode="indirect")
             .light("dark", "point", -LAMP_AT, intensity=50, mode="off"))
    towards_spot, lux = lamp_arrival(np.zeros(3), spot_at)
    towards_panel, solid_angles = panel_flux(ORIGIN, quad_corners(panel_at, (1.5, 0.5), DOWN))
    expected = [2 * sh_basis(-sun),
                5 * lux * spot_beam(np.zeros(3), spot_at, (1, -0.5, 0), 0, 1) * sh_basis(towards_spot),
                3 * solid_angles @ sh_basis(towards_panel)]
    assert_probes(lumel.bake(scene, noise=0.002).grid()["sh"][0], np.transpose(expected))


def test_six_coloured_emitters_each_shine_from_their_own_side(lumel):
    scene, expected = lone_probe(Scene()), np.zeros((9, 3))
    colors = np.where(AXES.sum(1, keepdims=True) > 0, AXES, 1 + AXES)
    for index, (side, color) in enumerate(zip(AXES, colors)):
        scene.quad(f"panel-{index}", 2 * side, (1, 1), -side, scene.material(0, color))
        directions, solid_angles = panel_flux(ORIGIN, quad_corners(2 * side, (1, 1), -side))
        expected += np.outer(solid_angles @ sh_basis(directions), color)
    bake = lumel.bake(scene, density=2, noise=0.002)
    assert_probes(bake.grid()["sh"][0], expected)
    for side, color in zip(AXES, colors):
        reading = np.array(lumel.sample(bake, ORIGIN, side, probes=True))
        assert reading[color > 0].min() > 2 * reading[color == 0].max()


def test_a_grid_counts_its_own_bounces_or_the_scenes(lumel):
    scene, terms = Scene(), {"none": 1, "one": 1.5, "inherited": 1.875}
    scene.box("room", ORIGIN, (2, 2, 2), scene.material(0.5, 1), inward=True)
    for name, fields in zip(terms, ({"bounces": 0}, {"bounces": 1}, {})):
        scene.grid(name, (0.2, 0, 0), (1, 1, 1), (1, 1, 1), **fields)
    bake = lumel.bake(scene, density=2, bounces=3, noise=0.002)
    for name, total in terms.items():
        assert_close(sh_irradiance(bake.grid(name)["sh"][0], NORMALS), np.pi * total)


def test_near_and_far_choose_what_a_probe_sees(lumel):
    scene, inner, outer = Scene().sky(SKY), (2, 0.3, 0.3), (0.3, 2, 0.3)
    scene.box("inner", ORIGIN, (2, 2, 2), scene.material(0, inner), inward=True)
    scene.box("outer", ORIGIN, (6, 6, 6), scene.material(0, outer), inward=True)
    views = [({}, inner), ({"near": 1.8}, outer), ({"far": 0.9}, SKY), ({"near": 1.8, "far": 2.9}, SKY)]
    for index, (fields, _) in enumerate(views):
        scene.grid(f"grid-{index}", ORIGIN, (1, 1, 1), (1, 1, 1), **fields)
    bake = lumel.bake(scene, density=1, noise=0.002)
    for index, (_, radiance) in enumerate(views):
        assert_close(sh_irradiance(bake.grid(f"grid-{index}")["sh"][0], NORMALS), np.pi * np.array(radiance))


def test_a_range_is_baked_alone(lumel):
    scene = Scene().grid("grid", ORIGIN, (2, 1, 2), (3, 2, 3), start=5, count=7)
    grid = lumel.bake(scene.light("lamp", "point", LAMP_AT)).grid()
    assert list(np.flatnonzero(grid["valid"])) == list(range(5, 12))
    assert_probes(grid["sh"][5:12], lamp_probes(grid, LAMP_AT, 1)[5:12])
    assert not grid["sh"][~grid["valid"]].any()


@pytest.mark.parametrize("quality, share", [("preview", 0.1), ("final", 0.01)])
@pytest.mark.parametrize("double_sided", [False, True])
def test_probes_in_a_block_are_flagged_and_filled(lumel, quality, share, double_sided):
    """The block is white, so the true light is the same everywhere outside it."""
    scene = Scene().sky(SKY).grid("grid", ORIGIN, (4, 4, 4), (5, 5, 5))
    scene.box("block", ORIGIN, (2.6, 2.6, 2.6), scene.material(1, double_sided=double_sided))
    bake = lumel.bake(scene, density=3, quality=quality)
    grid = bake.grid()
    assert list(grid["valid"]) == list(np.abs(probe_positions(grid)).max(1) > 1.3)
    assert_close(sh_irradiance(grid["sh"], AXES), np.pi * SKY, share)
    assert_close(lumel.sample(bake, (1.31, 0.2, 0.1), UP, probes=True), np.pi * SKY, share)


def test_the_meter_follows_priority_intensity_and_falloff(lumel):
    scene = (Scene().light("lamp", "point", LAMP_AT, intensity=9)
             .grid("wide", ORIGIN, (4, 2, 4), (3, 2, 3), intensity=2, falloff=1, priority=1)
             .grid("small", (1, 0, 1), (1, 1, 1), (2, 2, 2), placement="centres")
             .grid("smaller", (-1, 0, 1), (0.5, 0.5, 0.5), (2, 2, 2), priority=1))
    bake, normal = lumel.bake(scene), unit((1, 2, -1))
    readings = [((1, 0.1, 1), "wide", 2), ((-1, 0.1, 1), "smaller", 1), ((2.5, 0, 0), "wide", 1)]
    for point, name, gain in readings:
        assert_close(lumel.sample(bake, point, normal, probes=True),
                     gain * probe_look_up(bake.grid(name), point, normal), 0.001)


def test_probes_follow_edits(lumel):
    scene = Scene().light("lamp", "point", LAMP_AT).grid("grid", ORIGIN, (2, 1, 2), (3, 2, 3))
    scene.quad("roof", (50, 2, 0), (9, 9), DOWN, scene.material(0))
    with lumel.open(scene, density=1) as resident:
        resident.wait()
        resident.edit(change("light", "lamp", position=(1, 4, 0)), wait="preview")
        grid = resident.export("preview").grid()
        assert_probes(grid["sh"], lamp_probes(grid, (1, 4, 0), 1))

        resident.edit(move("roof", (0, 2, 0)), wait="preview")
        assert resident.sample(ORIGIN, UP, probes=True) == [0, 0, 0]

        resident.edit(remove("object", "roof") + change("grid", "grid", position=(1, 0, 0), counts=(2, 2, 4)))
        grid = resident.export().grid()
        assert grid["counts"] == [2, 2, 4]
        assert_probes(grid["sh"], lamp_probes(grid, (1, 4, 0), 1))


def probe_lit_room():
    scene = Scene().light("lamp", "point", (0.3, 0.4, 0.1), intensity=5)
    scene.box("room", ORIGIN, (3, 2, 3), scene.material((0.7, 0.5, 0.3)), inward=True)
    return scene.grid("grid", ORIGIN, (3, 2, 3), (3, 2, 3), placement="centres", intensity=1.5)


def test_source_probes_adds_the_look_up_to_the_direct_light_once(lumel):
    bake = lumel.bake(probe_lit_room(), density=6, source="probes")
    grid, (points, normals, light) = bake.grid(), bake.texels()
    grid["sh"] -= lamp_probes(grid, (0.3, 0.4, 0.1), 5)
    bounce = 1.5 * np.array([probe_look_up(grid, point, normal) for point, normal in zip(points, normals)])
    assert bounce.min() > 0
    assert_close(light, bounce + 5 * lamp_irradiance(points, normals, (0.3, 0.4, 0.1))[:, None])


def test_source_probes_feeds_no_light_back(lumel):
    flashes = [change("light", "lamp", intensity=candela) for candela in (500, 5) * 3]
    fresh, flashed = (lumel.bake(probe_lit_room(), edits, density=4, source="probes")
                      for edits in ([], flashes))
    assert_close(flashed.texels()[2], fresh.texels()[2])
    assert_probes(flashed.grid()["sh"], fresh.grid()["sh"])
