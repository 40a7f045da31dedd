"""Pure white loses no light, so only Russian roulette keeps its paths short. That must add no bias."""
import numpy as np
import pytest

from builder import DOWN, QUAD_INDICES, UP, Scene, quad_corners
from test_small_sources import holed_room

pytestmark = pytest.mark.samples


def rays(bake):
    return bake.manifest["statistics"]["rays"]


def test_a_white_room_under_an_even_sky_is_as_bright_as_the_sky(lumel):
    """Its opening is an eighth of its surface, so under a millionth of the light needs over 128 bounces."""
    light = lumel.bake(holed_room((2.2, 2.4), albedo=1).sky((1, 1, 1)), density=6).texels("room")[2]
    assert light.mean() == pytest.approx(np.pi, rel=0.01)


def test_so_is_a_dark_white_room_beside_a_sunlit_yard(lumel):
    """No sun gets in, but it makes the room count as dark, so that long paths play roulette."""
    scene = holed_room((2.2, 2.4), albedo=1).sky((1, 1, 1)).quad("yard", (0, -9, 0), (20, 20), DOWN)
    scene.light("sun", "sun", direction=UP, intensity=1e6)
    light = lumel.bake(scene, density=4, samples=128).texels("room")[2]
    assert light.mean() == pytest.approx(np.pi, rel=0.015)


def test_white_costs_at_most_twice_what_nine_tenths_does(lumel):
    def furnished(albedo):
        scene = holed_room((1, 1), albedo).sky((1, 1, 1))
        paint = scene.material(albedo, double_sided=True)
        for index in range(4):
            for name, size, inward in (("cupboard", 0.45, False), ("inside", 0.4, True)):
                scene.box(f"{name}-{index}", (0.7 * index - 1, 0.3, 1), (size,) * 3, paint, inward=inward)
        return scene

    white, grey = (lumel.bake(furnished(albedo), density=10) for albedo in (1, 0.9))
    assert rays(white) < 2 * rays(grey)


def test_so_is_the_middle_of_a_narrow_white_duct(lumel):
    """Its light has bounced from wall to wall some dozens of times."""
    scene = Scene().sky((1, 1, 1))
    white = scene.material(1)
    for index, normal in enumerate(np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])):
        corners = quad_corners(-0.1 * normal, (0.2, 0.2), normal) * (1, 1, 10)
        scene.node(f"wall-{index}", scene.mesh(corners, QUAD_INDICES, material=white))
    points, _, light = lumel.bake(scene, density=10, samples=256, bounces=4096).texels()
    assert light[np.abs(points[:, 2]) < 0.3].mean() == pytest.approx(np.pi, rel=0.03)
