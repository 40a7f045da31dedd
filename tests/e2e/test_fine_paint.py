"""Stripes that are thinner than a patch, or than a texel, bounce light by the area that they cover."""
import numpy as np
import pytest

from builder import DOWN, Scene, sheet_mesh
from edits import change

pytestmark = pytest.mark.samples

SIDE = 384  # pixels, over a floor of 3 m
DARK, BRIGHT = 0.05, 0.9


def yard(scene):
    """The roof gets only what the floor reflects."""
    scene.light("sun", "sun", direction=(1, -1, 0), shadows=False)
    return scene.quad("roof", (0, 1, 0), (2, 2), DOWN, scene.material(0))


def painted(image):
    scene = Scene()
    paint = scene.material(1, name="paint", texture=scene.texture(image))
    return yard(scene.quad("floor", (0, 0, 0), (3, 3), material=paint))


def stripes(period, width, direction):
    rows, columns = np.mgrid[:SIDE, :SIDE]
    is_bright = (direction[0] * columns + direction[1] * rows + 1) % period < width
    return np.where(is_bright[..., None], 255, (64, 64, 64, 255)).astype(np.uint8)


def roof_light(bake):
    return bake.texels("roof")[2][:, 0]


# At density 8, a texel is 16 pixels wide and a patch 96.
@pytest.mark.parametrize("period, width, direction, density", [
    (16, 2, (1, 0), 8), (16, 1, (0, 1), 16), (96, 6, (1, 0), 8), (32, 4, (1, 1), 8), (4, 1, (0, 1), 32)])
def test_a_repaint_with_stripes_changes_the_bounce(lumel, period, width, direction, density):
    plain, image = stripes(1, 0, direction), stripes(period, width, direction)
    repaint = (change("image", "stripes", width=SIDE, height=SIDE, pixels=image.ravel()) +
               change("material", "paint", albedo_texture={"image": "stripes"}))
    fresh = roof_light(lumel.bake(painted(image), density=density))
    before = roof_light(lumel.bake(painted(plain), density=density, quality="preview"))
    assert fresh.mean() > 1.5 * before.mean()
    preview = roof_light(lumel.bake(painted(plain), [repaint], density=density, quality="preview"))
    assert preview.mean() == pytest.approx(fresh.mean(), rel=0.08)
    final = roof_light(lumel.bake(painted(plain), [repaint], density=density))
    assert final.mean() == pytest.approx(fresh.mean(), rel=0.02)


def test_the_preview_counts_stripes_of_vertex_colour(lumel):
    """Every eighth line of vertices is bright, and lies between two rows of texels."""
    def floor(shades):
        scene = Scene()
        mesh = scene.mesh(positions, indices, colors=np.outer(shades, (1, 1, 1)), material=scene.material(1))
        return roof_light(lumel.bake(yard(scene.node("floor", mesh)), density=4, quality="preview")).mean()

    positions, indices = sheet_mesh((3, 3), 96)
    is_bright = np.rint(positions[:, 0] * 32) % 8 == 0
    mean = np.full(len(positions), DARK + (BRIGHT - DARK) / 8)
    assert floor(np.where(is_bright, BRIGHT, DARK)) == pytest.approx(floor(mean), rel=0.1)
