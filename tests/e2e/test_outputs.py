"""The optional layers against closed forms."""
import numpy as np
import pytest

from builder import DOWN, UP, Scene, quad_corners, unit
from closed_forms import LUMINANCE, disc_share, lamp_arrival, panel_flux
from edits import change, move


def floor(size=(2, 2)):
    return Scene().quad("floor", (0, 0, 0), size)


def test_directional_points_at_a_lamp(lumel):
    scene = floor().light("lamp", "point", (0.3, 1, -0.2), color=(1, 0.5, 0.2))
    points, _, directions = lumel.bake(scene, density=8, outputs="directional").texels(layer="directional")
    assert np.abs(directions - lamp_arrival(points, (0.3, 1, -0.2))[0]).max() <= 0.01


def test_directional_weighs_sun_and_sky_by_their_luminance(lumel):
    towards_sun, sky, sun = unit((1, 2, -2)), np.array([0.2, 0.4, 1]), np.array([1, 0.8, 0.5])
    scene = Scene().box("cube", (0, 0, 0), (1, 1, 1)).sky(sky)
    scene.light("sun", "sun", direction=-towards_sun, intensity=3, color=sun)
    _, normals, directions = lumel.bake(scene, density=8, samples=256,
                                        outputs="directional").texels(layer="directional")
    from_sky, from_sun = np.pi * sky @ LUMINANCE, 3 * sun @ LUMINANCE * np.maximum(normals @ towards_sun, 0)
    expected = (from_sky * normals * 2 / 3 + np.outer(from_sun, towards_sun)) / (from_sky + from_sun)[:, None]
    assert np.abs(directions - expected).max() <= 0.01


def test_directional_is_the_mean_direction_to_an_emitter(lumel):
    scene = floor()
    scene.quad("panel", (2, 3, 0), (3, 2), DOWN, scene.material(0, 5), lightmapped=False)
    bake = lumel.bake(scene, density=12, samples=256, outputs="directional")
    for point in [(0, 0, 0), (0.6, 0, -0.5), (-0.6, 0, 0.4)]:
        directions, solid_angles = panel_flux(point, quad_corners((2, 3, 0), (3, 2), DOWN))
        expected = np.average(directions, 0, solid_angles * directions[:, 1])
        assert bake.irradiance(point, UP, layer="directional") == pytest.approx(expected, abs=0.01)


def test_ao_under_a_ceiling_follows_its_height(lumel):
    scene = floor((1, 1)).quad("ceiling", (0, 3, 0), (20, 20), DOWN, lightmapped=False)
    with lumel.open(scene, density=8, samples=512, outputs="ao") as resident:
        assert resident.export().texels(layer="ao")[2] == pytest.approx(1)
        resident.edit(move("ceiling", (0, 0.8, 0)))
        assert resident.export().texels(layer="ao")[2] == pytest.approx(0.8 ** 2, abs=0.01)
        resident.edit(change("settings", ao_distance=2))
        assert resident.export().texels(layer="ao")[2] == pytest.approx(0.4 ** 2, abs=0.01)


def test_ao_beside_a_wall_lacks_a_segment_of_the_disc(lumel):
    scene = floor((2, 0.5)).quad("wall", (-0.5, 0, 0), (9, 9), (1, 0, 0), lightmapped=False)
    bake, distances = lumel.bake(scene, density=20, samples=512, outputs="ao"), np.linspace(0.1, 1.4, 14)
    openness = bake.irradiance([(distance - 0.5, 0, 0) for distance in distances], UP, layer="ao")
    assert np.abs(openness - disc_share(distances)[:, None]).max() <= 0.01


def test_shadowmask_holds_the_visible_share_of_each_light(lumel):
    """A roof covers x < 0, and far above it a pane lets 60% through."""
    scene = floor((3, 0.25)).quad("roof", (-5, 1, 0), (10, 10), lightmapped=False)
    scene.quad("pane", (0, 5, 0), (40, 40), material=scene.material(alpha=0.4, alpha_mode="BLEND"),
               lightmapped=False)
    scene.light("sun", "sun", direction=DOWN, angle=1, mode="indirect")
    scene.light("lamp", "point", (-1, 2, 0), mode="indirect")
    scene.light("low", "point", (0, 0.5, 0), mode="indirect")
    bake = lumel.bake(scene, density=24, samples=1024, bounces=0, outputs="shadowmask")
    channels, (points, _, mask) = bake.manifest["shadow_channels"], bake.texels(layer="shadowmask")
    x, is_off_the_edge = points[:, 0], np.abs(points[:, 0] - 1) > 1 / 24
    assert mask[:, channels["sun"]] == pytest.approx(0.6 * disc_share(x / np.tan(0.5)), abs=0.01)
    assert mask[is_off_the_edge, channels["lamp"]] == pytest.approx(1.0 * (x[is_off_the_edge] > 1), abs=0.01)
    assert mask[:, channels["low"]] == pytest.approx(1, abs=0.01)
    assert not bake.texels()[2].any()
