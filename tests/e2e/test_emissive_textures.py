"""A sign whose texture is black but for a small spot, against Lambert's formula, at default settings."""
import numpy as np
import pytest

from builder import DOWN, QUAD_INDICES, UP, Scene, sheet_mesh
from closed_forms import panel_flux, polygon_irradiance, sh_basis
from edits import change, move

pytestmark = pytest.mark.samples

SIDE = 512  # pixels
FIRST = np.array([333, 118])  # the spot's first column and row
FLUX = 10  # the spot's radiance, times its share of the texture
REPEAT, CLAMP, MIRROR = 10497, 33071, 33648
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


class Sign:
    """It is 2 m square, and hangs 1 m over a black floor. Before any transform, u and v follow x and z."""

    def __init__(self, pixels=4, cells=1, tiles=1, wrap=REPEAT, angle=0, offset=(0, 0), uv_set=0,
                 upward=False, masked=False, **material):
        self.pixels, self.wrap, self.offset = pixels, wrap, offset
        self.radiance = FLUX * (SIDE / pixels) ** 2
        self.matrix = tiles * np.array([(np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))])
        image = np.zeros((SIDE, SIDE, 4))
        image[FIRST[1]:FIRST[1] + pixels, FIRST[0]:FIRST[0] + pixels] = 255

        self.scene = scene = Scene()
        transform = {"scale": (tiles, tiles), "rotation": angle, "offset": offset}
        texture = scene.texture(image, wrapS=wrap, wrapT=wrap) | {
            "texCoord": uv_set, "extensions": {scene.use("KHR_texture_transform"): transform}}
        material |= {"texture": texture, "alpha_mode": "MASK"} if masked else {"emission_texture": texture}
        glow = scene.material(0, self.radiance, name="glow", double_sided=upward, **material)
        positions, indices = sheet_mesh((2, 2), cells)
        uvs = positions[:, [0, 2]] / 2 + 0.5
        mesh = scene.mesh(positions, indices if upward else indices[::-1], material=glow,
                          uv0=uvs * (1 - uv_set), uv1=uvs if uv_set else None)
        scene.node("sign", mesh, translation=(0, 1, 0), lightmapped=False)
        scene.quad("floor", (0, 0, 0), (2, 2), material=scene.material(0))

    def spots(self):
        """The corners of each image of the spot."""
        spot = (FIRST + self.pixels * SQUARE) / SIDE
        for tile in np.array(list(np.ndindex(9, 9))) - 4 if self.wrap != CLAMP else np.zeros((1, 2)):
            uvs = tile + np.where((self.wrap == MIRROR) & (tile % 2 == 1), 1 - spot, spot)
            x, z = 2 * np.linalg.solve(self.matrix, (uvs - self.offset).T) - 1
            if max(np.abs([x, z]).ravel()) < 1:
                yield np.stack([x, np.ones(4), z], 1)

    def check(self, bake, bias=0.02, worst=0.1, shift=0, layer="lightmap"):
        points, normals, light = bake.texels("floor", layer)
        expected = self.radiance * sum(polygon_irradiance(points, normals, spot + shift)
                                       for spot in self.spots())
        assert light[:, 0].sum() == pytest.approx(expected.sum(), rel=bias)
        assert np.abs(light[:, 0] / expected - 1).max() < worst


SIGNS = {
    "2 pixels": {"pixels": 2},
    "64 pixels": {"pixels": 64},
    "many triangles": {"cells": 60},
    "tiled": {"tiles": 3},
    "mirrored and turned": {"tiles": 2, "wrap": MIRROR, "angle": 0.5, "offset": (-1.3, 0.2)},
    "clamped": {"tiles": 3, "wrap": CLAMP, "offset": (-1, -1)},
    "second UV set": {"uv_set": 1},
    "the back of a double-sided face": {"upward": True},
    "cut out by a mask": {"masked": True, "pixels": 16},
}


@pytest.mark.parametrize("name", SIGNS)
def test_a_bright_spot_lights_the_floor(lumel, name):
    sign = Sign(**SIGNS[name])
    sign.check(lumel.bake(sign.scene, density=10))


@pytest.mark.parametrize("density", (5, 30))
def test_the_density_does_not_matter(lumel, density):
    sign = Sign()
    sign.check(lumel.bake(sign.scene, density=density))


def test_the_preview_shows_the_spot(lumel):
    sign = Sign()
    sign.check(lumel.bake(sign.scene, density=20, quality="preview"), bias=0.05, worst=0.4)


def test_a_styled_spot_lights_its_own_layer(lumel):
    sign = Sign(style="pulse")
    bake = lumel.bake(sign.scene, density=10)
    sign.check(bake, layer=("style", "pulse"))
    assert not bake.texels("floor")[2].any()


def test_a_probe_sees_the_spot(lumel):
    sign, probe = Sign(), (0.1, 0.4, 0)
    bake = lumel.bake(sign.scene.grid("air", probe, (0.1, 0.1, 0.1), (1, 1, 1)), density=4)
    directions, angles = panel_flux(probe, next(sign.spots()), 4)
    expected = sign.radiance * angles @ sh_basis(directions)
    assert bake.grid()["sh"][0, :, 0] == pytest.approx(expected, abs=0.03 * expected[0])


def test_the_spot_follows_a_move_and_a_new_texture(lumel):
    image = np.zeros((SIDE, SIDE, 4), np.uint8)
    image[:4, :4] = 255
    sign = Sign()
    edits = [change("image", "other", width=SIDE, height=SIDE, pixels=image.ravel()) +
             change("material", "blank", albedo=(0, 0, 0), emission=[sign.radiance] * 3,
                    emission_texture={"image": "other"}) + change("object", "sign", materials=["blank"]),
             change("object", "sign", materials=["glow"]), move("sign", (-0.3, 1, 0.4))]
    sign.check(lumel.bake(sign.scene, edits, density=10), shift=(-0.3, 0, 0.4))


def test_the_spot_bounces_off_a_board_close_to_it(lumel):
    """A small panel of the same flux is the reference. Light paths carry most of this light."""
    def stage(scene, spot):
        scene.quad("board", spot.mean(0) - (0, 0.04, 0), (0.3, 0.3), UP, scene.material(0.8))
        return scene.quad("roof", (0, 3, 0), (2, 2), DOWN, scene.material(0))

    sign, plain = Sign(masked=True, pixels=8), Scene()
    spot = next(sign.spots())
    plain.node("panel", plain.mesh(spot, QUAD_INDICES, material=plain.material(0, sign.radiance)))
    light, expected = (lumel.bake(stage(scene, spot), density=8).texels("roof")[2]
                       for scene in (sign.scene, plain))
    assert light.mean() == pytest.approx(expected.mean(), rel=0.03)
