"""The edges of charts: they must not show, and what pads them must not spill back."""
import numpy as np
import pytest

from bake_folder import PADDING, UNUSED
from builder import DOWN, QUAD_INDICES, UP, Scene, quad_corners, turn
from closed_forms import assert_close, lamp_irradiance
from readings import mean_error, readings, seam_sides

pytestmark = pytest.mark.samples


def seam_steps(bake):
    """Along each seam, as a share of the light there, or of a tenth of the brightest if that is more."""
    sides = seam_sides(bake)
    assert len(sides) >= 8, "there are too few seams to judge"
    return np.abs(sides[:, 0] - sides[:, 1]) / np.maximum(sides.mean(1), sides.max() / 10)


def soft_light():
    scene = Scene().sky((0.1, 0.1, 0.1)).light("panel", "area", (0.2, 2, 0.1), DOWN, intensity=8, size=(1, 1))
    return scene.box("shade", (0, 1, 0), (0.7, 0.1, 0.5), lightmapped=False)


def test_a_floor_of_instances_matches_one_quad(lumel):
    """The tiles are turned, so their texels run in different directions."""
    side, scene = 0.63, soft_light()
    tile = scene.mesh(quad_corners((0, 0, 0), (side, side)), QUAD_INDICES)
    for x, z in np.ndindex(4, 4):
        scene.node(f"tile-{x}-{z}", tile, translation=np.array([x - 1.5, 0, z - 1.5]) * side,
                   rotation=turn(UP, (x + 2 * z) * np.pi / 2))
    whole = lumel.bake(soft_light().quad("floor", (0, 0, 0), (4 * side, 4 * side)), density=10)
    tiled = lumel.bake(scene, density=10)
    points, normals, light = readings(tiled, steps=6)
    expected = whole.irradiance(points, normals)
    assert mean_error(light, expected) < 0.02
    assert np.abs(light - expected).max() < 0.05 * expected.max()
    steps = seam_steps(tiled)
    assert steps[:, 2:-2].max() < 0.01
    assert steps.max() < 0.03, "where four tiles meet"


@pytest.mark.parametrize("quality", ["preview", "final"])
def test_a_smooth_sphere_shows_no_seams(lumel, quality):
    """The light changes by up to a quarter from one texel to the next, and a step is small beside that."""
    scene = Scene().sphere("ball", (0, 0.7, 0), 0.5, rings=12, segments=24).sky((0.3, 0.3, 0.3))
    scene.light("lamp", "point", (1, 2, 1.5), intensity=10).quad("floor", (0, 0, 0), (3, 3))
    steps = seam_steps(lumel.bake(scene, density=16, quality=quality))
    assert steps.mean() < 0.005 and steps.max() < 0.05


@pytest.mark.parametrize("padding", [1, 8])
def test_padding_leaves_covered_texels_alone(lumel, padding):
    """The light falls sevenfold across the quad, whose slanted sides cut through the texels."""
    lamp = (-2, 1.5, 0)
    scene = Scene().light("lamp", "point", lamp, intensity=10)
    scene.node("quad", scene.mesh([(-1, 0, 0.9), (1, 0, 0.4), (0.7, 0, -0.6), (-0.8, 0, -0.9)], QUAD_INDICES))
    bake = lumel.bake(scene, density=16, padding=padding)
    points, normals, covered = bake.texels()
    assert_close(covered[:, 0], 10 * lamp_irradiance(points, normals, lamp), 0.015)
    padded = bake.page()[bake.states() == PADDING]
    assert 0.9 * covered.min() < padded.min() and padded.max() < 1.1 * covered.max()
    assert not bake.page()[bake.states() == UNUSED].any()
