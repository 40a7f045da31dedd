"""A lone cube under a sky, whose faces each get the sky's integral over their half of it."""
import numpy as np
import pytest

from bake_folder import write_image
from builder import Scene
from closed_forms import AXES, assert_close, sh_basis, sky_flux
from edits import change

pytestmark = pytest.mark.samples


def cube():
    return Scene().box("cube", (0, 0, 0), (1, 1, 1))


def sunny_image():
    """Most of its light is in one pixel. Its values survive the Radiance format exactly."""
    image = np.zeros((32, 64, 3))
    image[:16] = (0.25, 0.5, 1)
    image[16:] = (0.25, 0.125, 0)
    image[12:20, 8:16] = (0, 2, 0)
    image[9, 41] = (4096, 3072, 2048)
    return image


def test_a_colour_gives_pi_times_itself(lumel):
    bake = lumel.bake(cube().sky((0.25, 0.5, 1)), [change("environment", intensity=3)], density=6)
    assert_close(bake.texels()[2], 3 * np.pi * np.array([0.25, 0.5, 1]))


@pytest.mark.parametrize("name, intensity, rotation", [("sky.hdr", 1, 0), ("sky.exr", 2.5, 2)])
def test_an_image_gives_its_integral_without_fireflies(lumel, name, intensity, rotation):
    write_image(lumel.folder / name, sunny_image())
    bake = lumel.bake(cube().sky(name), [change("environment", intensity=intensity, rotation=rotation)],
                      density=8, samples=256, no_denoise=True)
    directions, flux = sky_flux(intensity * sunny_image(), rotation)
    _, normals, light = bake.texels()
    for normal in AXES:
        face, expected = light[normals @ normal > 0.5], np.maximum(directions @ normal, 0) @ flux
        assert_close(face.mean(0), expected)
        assert face.sum(1).max() <= 1.25 * expected.sum()


def test_a_probe_holds_an_images_projection(lumel):
    write_image(lumel.folder / "sky.exr", sunny_image())
    scene = Scene().grid("grid", (0, 0, 0), (1, 1, 1), (1, 1, 1)).sky("sky.exr")
    probe = lumel.bake(scene, [change("environment", rotation=-0.7)], noise=0.002).grid()["sh"][0]
    directions, flux = sky_flux(sunny_image(), -0.7)
    expected = sh_basis(directions).T @ flux
    assert np.abs(probe - expected).max() <= 0.01 * expected[0].min()
