"""Light that cloth and leaves scatter out of their other side."""
import numpy as np
import pytest

from builder import DOWN, UP, Scene, quad_corners
from closed_forms import assert_close, midpoints, polygon_irradiance
from edits import change
from test_round_trip import items

pytestmark = pytest.mark.samples

EXTENSION = "KHR_materials_diffuse_transmission"
QUALITIES = {"preview": 0.08, "final": 0.03}
NOISE = 0.005  # well under the tolerances, so that they measure bias
HEIGHT, SUN, TINT = 0.8, 100, np.array((1, 0.5, 0.25))
FLOOR = np.array([(0, 0, 0), (0.4, 0, -0.3), (-0.3, 0, 0.2)])
SHEET = quad_corners((0, HEIGHT, 0), (2, 2))


def translucent(scene, albedo, share, double_sided=True, **members):
    material = scene.material(albedo, name="cloth", double_sided=double_sided)
    scene.doc["materials"][material].setdefault("extensions", {})[scene.use(EXTENSION)] = {
        f"diffuseTransmission{key}": value for key, value in ({"Factor": share} | members).items()}
    return material


def awning(scene, cloth, normal=UP, **fields):
    scene.light("sun", "sun", direction=DOWN, intensity=SUN)
    scene.quad("floor", (0, 0, 0), (1.5, 1.5), UP, scene.material(0))
    return scene.quad("awning", (0, HEIGHT, 0), (2, 2), normal, cloth, **fields)


def under_awning(translucency):
    return SUN / np.pi * np.outer(polygon_irradiance(FLOOR, UP, SHEET), translucency * np.ones(3))


@pytest.mark.parametrize("quality", QUALITIES)
@pytest.mark.parametrize("normal, double_sided, lightmapped", [
    (UP, True, True), (DOWN, True, True), (UP, False, True), (DOWN, False, True), (UP, True, False)])
def test_a_sunlit_awning_lights_the_floor(lumel, quality, normal, double_sided, lightmapped):
    scene = Scene()
    awning(scene, translucent(scene, 0.3, 0.4, double_sided, ColorFactor=TINT), normal,
           lightmapped=lightmapped)
    bake = lumel.bake(scene, density=10, quality=quality, noise=NOISE)
    assert_close(bake.irradiance(FLOOR, UP), under_awning(0.4 * TINT), QUALITIES[quality])


@pytest.mark.parametrize("quality", QUALITIES)
def test_what_goes_through_is_not_reflected(lumel, quality):
    scene = Scene()
    awning(scene, translucent(scene, 0.8, 0.75))
    scene.quad("eye", (0, 2 * HEIGHT, 0), (1.5, 1.5), DOWN, scene.material(0))
    scene.find("sun")["extras"] = {"lumel_shadows": False}
    bake = lumel.bake(scene, density=10, quality=quality, noise=NOISE)
    light = bake.irradiance(FLOOR + (0, 2 * HEIGHT, 0), DOWN)
    assert_close(light, under_awning(0.8 * 0.25), QUALITIES[quality])


def sheet_in_a_furnace():
    """Every texel gets 2 pi."""
    scene = Scene()
    scene.box("room", (0, 0, 0), (2, 2, 2), scene.material(0.5, 1), inward=True)
    return scene.quad("sheet", (0, 0.1, 0), (1.6, 1.6), UP, translucent(scene, 1, 0.6))


@pytest.mark.parametrize("settings", [{"quality": "preview"}, {}, {"full_paths": True}])
def test_a_white_sheet_in_a_furnace_loses_nothing(lumel, settings):
    assert_close(lumel.bake(sheet_in_a_furnace(), density=5, **settings).texels()[2], 2 * np.pi, 0.05)


def test_the_denoiser_keeps_no_stray_texel_as_detail(lumel):
    """A few paths there are far brighter than the rest, and two in one texel can hide each other."""
    bakes = (lumel.bake(sheet_in_a_furnace(), density=5, seed=seed) for seed in range(12))
    assert_close(np.array([bake.texels()[2] for bake in bakes]), 2 * np.pi, 0.08)


def test_textures_scale_the_share_and_the_colour(lumel):
    """The share is the alpha of one texture, and the colour the sRGB of another."""
    scene = Scene()
    cloth = translucent(scene, 0, 0.5, Texture=scene.texture([[(0, 0, 0, 102)]]),
                        ColorTexture=scene.texture([[(255, 188, 0)]]))
    bake = lumel.bake(awning(scene, cloth), density=8, noise=NOISE)
    assert_close(bake.irradiance(FLOOR, UP), under_awning(0.2 * np.array((1, 0.503, 0))), 0.03)


def test_a_lamp_close_behind_a_shade_shines_through(lumel):
    """The bright spot on the shade is summed as small Lambertian sources."""
    gap, scene = 0.04, Scene()
    scene.quad("floor", (0, 0, 0), (1.5, 1.5), UP, scene.material(0))
    scene.light("lamp", "point", (0, HEIGHT + gap, 0))
    scene.quad("shade", (0, HEIGHT, 0), (2, 2), UP, translucent(scene, 0, 0.5))
    x, z = np.meshgrid(*[2 * midpoints(400)] * 2)
    flux = 0.5 * gap / (x ** 2 + z ** 2 + gap ** 2) ** 1.5 * (2 / 400) ** 2
    expected = [(flux / np.pi * HEIGHT ** 2 / ((x - a) ** 2 + (z - b) ** 2 + HEIGHT ** 2) ** 2).sum()
                for a, _, b in FLOOR]
    assert_close(lumel.bake(scene, density=10, noise=NOISE).irradiance(FLOOR, UP)[:, 0], expected, 0.05)


def test_the_light_follows_edits(lumel):
    scene = Scene()
    awning(scene, scene.material(0.3, name="cloth", double_sided=True))
    steps = [(change("material", "cloth", translucency=0.5), 0.5),
             (change("material", "cloth", translucency_color=TINT), 0.5 * TINT),
             (change("light", "sun", intensity=2 * SUN), TINT),
             (change("material", "cloth", translucency=1), 2 * TINT),
             (change("light", "sun", intensity=SUN), TINT)]
    with lumel.open(scene, density=8, noise=NOISE) as resident:
        assert resident.export().irradiance(FLOOR, UP).max() == 0
        for edit, translucency in steps:
            resident.edit(edit)
            assert_close(resident.export().irradiance(FLOOR, UP), under_awning(translucency), 0.03)


def test_an_export_keeps_it(lumel):
    scene = Scene()
    awning(scene, scene.material(0.3, name="cloth", double_sided=True))
    with lumel.open(scene, density=4) as resident:
        resident.edit(change("image", "veins", width=1, height=1, pixels=[10, 20, 30, 40]) +
                      change("material", "cloth", translucency=0.25, translucency_color=TINT,
                             translucency_texture={"image": "veins"},
                             translucency_color_texture={"image": "veins"}))
        before, bake = items(resident), resident.export("preview")
    assert EXTENSION in bake.glb.doc["extensionsUsed"]
    assert bake.glb.doc["materials"][0]["extensions"][EXTENSION]["diffuseTransmissionFactor"] == 0.25
    with lumel.open(bake.path / "scene.glb") as resident:
        assert items(resident) == before
