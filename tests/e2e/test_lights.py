"""The direct light of each type of light, added to a baked floor by an edit, against its formula."""
import numpy as np
import pytest

from bake_folder import write_image
from builder import DOWN, UP, Scene, quad_corners, turn, unit
from closed_forms import (assert_close, disc_irradiance, disc_share, lamp_irradiance, light_axes, midpoints,
                          polygon_irradiance, range_fade, spot_beam)
from edits import change

pytestmark = pytest.mark.samples

COLOR = np.array([1, 0.5, 0.25])
ABOVE = np.array([0.3, 1.5, -0.2])
LEANING = (0.3, -1, 0.2)
QUARTERS = np.array([[(1, 0, 0), (0, 1, 0)], [(0, 0, 1), (0.5, 0.5, 0.5)]])
VERTICAL_ANGLES, HORIZONTAL_ANGLES = np.arange(0, 91, 15), np.arange(0, 361, 90)
# The lamp's candela are these two multiplied, but alike in every plane on the axis.
DOWN_THE_SIDE, AROUND = np.array([100, 140, 160, 90, 40, 10, 0]), np.array([1, 0.7, 0.3, 0.5, 1])


def floor():
    return Scene().quad("floor", (0, 0, 0), (4, 4))


def light_floor(lumel, scene=None, density=8, **fields):
    """The floor's texels: their places, and their light with COLOR divided out."""
    bake = lumel.bake(scene or floor(), [change("light", "lamp", color=COLOR, **fields)], density=density,
                      noise=0.002, bounces=0)
    points, _, light = bake.texels("floor")
    return points, light / COLOR


def assert_grey(light, expected):
    assert_close(light, np.asarray(expected)[..., None])


@pytest.mark.parametrize("aim", [{"direction": LEANING}, {"position": np.multiply(LEANING, -7)}])
def test_sun(lumel, aim):
    _, light = light_floor(lumel, type="sun", intensity=100_000, **aim)
    assert_grey(light, 100_000 * -unit(LEANING)[1])


@pytest.mark.parametrize("fields", [{}, {"radius": 0.2}, {"range": 2.5}])
def test_point(lumel, fields):
    points, light = light_floor(lumel, type="point", position=ABOVE, intensity=40, **fields)
    assert_grey(light, 40 * lamp_irradiance(points, UP, ABOVE) *
                range_fade(points, ABOVE, fields.get("range", np.inf)))


@pytest.mark.parametrize("kind", ["spot", "ies"])
def test_spot_and_ies_light_without_a_profile(lumel, kind):
    points, light = light_floor(lumel, type=kind, position=ABOVE, direction=LEANING, intensity=40, inner=0.3,
                                outer=0.8, range=3)
    assert_grey(light, 40 * lamp_irradiance(points, UP, ABOVE) * range_fade(points, ABOVE, 3) *
                spot_beam(points, ABOVE, LEANING, 0.3, 0.8))


def test_a_narrow_spot_keeps_its_falloff(lumel):
    far_above = (0, 2000, 0)
    points, light = light_floor(lumel, type="spot", position=far_above, direction=DOWN, intensity=4e7,
                                inner=0.0002, outer=0.001)
    assert_grey(light, 4e7 * lamp_irradiance(points, UP, far_above) *
                spot_beam(points, far_above, DOWN, 0.0002, 0.001))


def write_profile(folder):
    """The table of candela, by horizontal and then vertical angle, having written it as lamp.ies."""
    table = np.outer(AROUND, DOWN_THE_SIDE)
    table[:, 0] = DOWN_THE_SIDE[0]
    header = [1, -1, 1, len(VERTICAL_ANGLES), len(HORIZONTAL_ANGLES), 1, 2, 0, 0, 0, 1, 1, 10]
    rows = [" ".join(map(str, row)) for row in (header, VERTICAL_ANGLES, HORIZONTAL_ANGLES, *table)]
    (folder / "lamp.ies").write_text("\n".join(["IESNA:LM-63-2002", "TILT=NONE", *rows, ""]))
    return table


def profile_candela(table, points, axes):
    x, y, z = (unit(points - ABOVE) @ axes.T).T
    planes = np.array([np.interp(np.degrees(np.arccos(-z)), VERTICAL_ANGLES, plane) for plane in table])
    return np.array([np.interp(angle, HORIZONTAL_ANGLES, values)
                     for angle, values in zip(np.degrees(np.arctan2(y, x)) % 360, planes.T)])


@pytest.mark.parametrize("fields, axes, factor", [
    ({"direction": DOWN, "intensity": 2}, [(1, 0, 0), (0, 0, -1), UP], 2),
    ({"direction": LEANING, "peak": 40}, light_axes(LEANING), 40 / 160),
    ({"rotation": turn((-1, 1, 1), 2 * np.pi / 3)}, [(0, 0, -1), (-1, 0, 0), UP], 1),
], ids=["vertical", "leaning-with-peak", "rotated"])
def test_ies_profile(lumel, fields, axes, factor):
    table = write_profile(lumel.folder)
    points, light = light_floor(lumel, type="ies", position=ABOVE, profile="lamp.ies", **fields)
    assert_grey(light, factor * profile_candela(table, points, np.array(axes)) *
                lamp_irradiance(points, UP, ABOVE))


def frame_places(points, direction, angle, aspect):
    """Where points lie in a beam's rectangle, from -0.5 to 0.5, right and down; infinite behind the light."""
    x, y, z = ((points - ABOVE) @ light_axes(direction).T).T
    places = np.stack([x / aspect, -y], 1) / (-2 * z * np.tan(angle))[:, None]
    return np.where(z[:, None] < 0, places, np.inf)


def projector_beam(places, angle, penumbra):
    inside = 0.5 - np.abs(places).max(1)
    return np.clip(2 * inside / np.arccos(min(np.cos(angle * (1 - penumbra)), 0.99999)), 0, 1)


@pytest.mark.parametrize("direction, angle, fields", [
    (LEANING, 0.6, {}), (DOWN, 0.5, {"aspect": 1.7, "penumbra": 0.6}), ((1, -0.2, 0), 1.2, {})])
def test_projector(lumel, direction, angle, fields):
    points, light = light_floor(lumel, density=24, type="projector", position=ABOVE, direction=direction,
                                angle=angle, **fields)
    places = frame_places(points, direction, angle, fields.get("aspect", 1))
    assert_grey(light, lamp_irradiance(points, UP, ABOVE) *
                projector_beam(places, angle, fields.get("penumbra", 0)))


@pytest.mark.parametrize("kind", ["projector", "spot", "ies"])
def test_a_map_tints_the_beam_and_gives_the_aspect(lumel, kind):
    write_image(lumel.folder / "map.exr", QUARTERS.repeat(16, 0).repeat(24, 1))
    table = write_profile(lumel.folder)
    fields = {"projector": {"angle": 0.6}, "spot": {"outer": 0.6},
              "ies": {"outer": 0.6, "profile": "lamp.ies"}}
    points, light = light_floor(lumel, type=kind, position=ABOVE, direction=LEANING, map="map.exr",
                                **fields[kind])
    # A map is filtered over each texel.
    offsets = np.array([(x, 0, z) for x in midpoints(6) for z in midpoints(6)]) / 8
    points = (points[:, None] + offsets).reshape(-1, 3)
    places = frame_places(points, LEANING, 0.6, 24 / 16)
    beam = {"projector": projector_beam(places, 0.6, 0), "spot": spot_beam(points, ABOVE, LEANING, 0, 0.6),
            "ies": profile_candela(table, points, light_axes(LEANING))}[kind]
    column, row = (places > 0).astype(int).T
    grey = beam * lamp_irradiance(points, UP, ABOVE) * (np.abs(places).max(1) < 0.5)
    expected = (grey[:, None] * QUARTERS[row, column]).reshape(len(light), -1, 3).mean(1)
    from_edges = np.minimum(np.abs(places).min(1), np.abs(np.abs(places).max(1) - 0.5))
    is_unblended = from_edges.reshape(len(light), -1).min(1) > 1 / 32
    assert_close(light[is_unblended], expected[is_unblended])


@pytest.mark.parametrize("height, direction", [(1.5, LEANING), (0.1, DOWN)], ids=["far", "close"])
def test_rectangle(lumel, height, direction):
    position, size = np.array([0.3, height, -0.2]), (1.2, 0.6)
    points, light = light_floor(lumel, density=4, type="area", position=position, direction=direction,
                                size=size, intensity=30)
    corners = position + quad_corners((0, 0, 0), size, (0, 0, 1)) @ light_axes(direction)
    assert_grey(light, 30 * polygon_irradiance(points, UP, corners))


def test_disc(lumel):
    points, light = light_floor(lumel, density=4, type="area", shape="disc", position=ABOVE, direction=DOWN,
                                radius=0.7, intensity=30)
    assert_grey(light, 30 * disc_irradiance(np.hypot(*(points - ABOVE).T[::2]), ABOVE[1], 0.7))


def test_an_area_light_is_dark_behind(lumel):
    points, light = light_floor(lumel, type="area", position=ABOVE, direction=(1, 0, 0))
    assert light[points[:, 0] < ABOVE[0]].max() == 0
    assert light[points[:, 0] > ABOVE[0] + 0.1].min() > 0


def half_roofed_strip():
    """A roof at a height of 2 ends at x = 0, and covers the side of negative x."""
    return Scene().quad("floor", (0, 0, 0), (2, 0.25)).quad("roof", (-5, 2, 0), (10, 10), lightmapped=False)


def test_a_suns_angle_gives_the_penumbra_of_a_disc(lumel):
    points, light = light_floor(lumel, half_roofed_strip(), 24, type="sun", direction=DOWN, angle=0.6)
    assert np.abs(light[:, 0] - disc_share(points[:, 0] / (2 * np.tan(0.3)))).max() <= 0.01


def test_a_lamps_radius_gives_the_penumbra_of_a_bulb(lumel):
    position, radius = np.array([0, 4, 0]), 0.4
    points, light = light_floor(lumel, half_roofed_strip(), 24, type="point", position=position,
                                radius=radius)
    clearances = np.arctan(points[:, 0] / 2) - np.arctan(points[:, 0] / 4)
    shares = disc_share(np.tan(clearances) * np.linalg.norm(points - position, axis=1) / radius)
    assert np.abs(light[:, 0] / lamp_irradiance(points, UP, position) - shares).max() <= 0.01


def test_a_light_without_shadows_passes_the_roof(lumel):
    _, light = light_floor(lumel, half_roofed_strip(), type="sun", direction=DOWN, shadows=False)
    assert_grey(light, 1)


def test_a_thousand_lamps_add_up(lumel):
    random, scene, lamps = np.random.default_rng(1), Scene().quad("floor", (0, 0, 0), (16, 16)), []
    for index in range(1000):
        position, color = random.uniform((-8, 0.5, -8), (8, 3, 8)), random.uniform(0.2, 1, 3)
        direction = random.normal(DOWN, 0.5) if index % 2 else None
        lamps.append((position, direction, color * (candela := random.uniform(1, 10))))
        scene.light(f"lamp-{index}", "point" if direction is None else "spot", position,
                    DOWN if direction is None else direction, candela, color)
    points, _, light = lumel.bake(scene, density=2, noise=0.005, no_denoise=True, bounces=0).texels()
    expected = np.zeros_like(light)
    for position, direction, color in lamps:
        beam = 1 if direction is None else spot_beam(points, position, direction, 0, np.pi / 4)
        expected += np.outer(beam * lamp_irradiance(points, UP, position), color)
    assert np.abs(light - expected).sum() / expected.sum() <= 0.01
    assert light.sum(0) == pytest.approx(expected.sum(0), rel=0.003)
