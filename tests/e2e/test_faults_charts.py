"""Meshes that are hard to give texels: overlapping, badly mapped, tiny and huge ones."""
import re

import numpy as np
import pytest

from builder import DOWN, QUAD_INDICES, UP, Scene, box_mesh, quad_corners, sheet_mesh, unit
from closed_forms import AXES, assert_close, lamp_irradiance, polygon_irradiance
from edits import add_box, add_sphere, remove
from readings import mean_error, readings

pytestmark = pytest.mark.samples

LAMP = np.array([0.4, 3, -0.3])


def lamp_without_shadows():
    return Scene().light("lamp", "point", LAMP, intensity=10, shadows=False)


def swept_mesh(point_at, steps):
    """Positions, indices and smooth normals of a function of two shares."""
    u, v = np.mgrid[0:1:(steps + 1) * 1j, 0:1:(steps + 1) * 1j].reshape(2, -1)
    positions = np.stack(point_at(u, v), 1)
    along_u, along_v = np.stack(point_at(u + 1e-6, v), 1), np.stack(point_at(u, v + 1e-6), 1)
    return positions, sheet_mesh((1, 1), steps)[1], unit(np.cross(along_v - positions, along_u - positions))


def spiral_ramp(u, v):
    return (0.5 + 0.6 * u) * np.cos(4 * np.pi * v), 0.6 * v, (0.5 + 0.6 * u) * np.sin(4 * np.pi * v)


def torus(u, v):
    reach = 0.8 + 0.3 * np.cos(2 * np.pi * u)
    return reach * np.cos(2 * np.pi * v), -0.3 * np.sin(2 * np.pi * u), reach * np.sin(2 * np.pi * v)


@pytest.mark.parametrize("shape", [spiral_ramp, torus])
def test_no_texel_has_two_owners(lumel, shape):
    positions, indices, normals = swept_mesh(shape, 40)
    scene = lamp_without_shadows()
    bake = lumel.bake(scene.node("shape", scene.mesh(positions, indices, normals)), density=20, bounces=0,
                      samples=4)
    points, _, *texels = bake.texel_points()
    _, firsts, owners = np.unique(np.stack(texels, 1), axis=0, return_index=True, return_inverse=True)
    assert np.abs(points - points[firsts[owners]]).max() < 1e-3
    assert bake.surface().density() == pytest.approx(20, rel=0.05)
    expected = 10 * lamp_irradiance(positions[::3], normals[::3], LAMP)
    light = bake.irradiance(positions[::3], normals[::3])[:, 0]
    assert np.abs(light - expected).max() < 0.06 * expected.max()


@pytest.mark.parametrize("uvs, cause", [
    ([(0, 0), (0.3, 0.3), (1, 1), (0.6, 0.6)], "collapsed"),
    ([(0, 0), (1, 0), (1, 1), (0.9, 0.1)], "overlaps"),
    ([(-1, -1), (2, -1), (2, 2), (-1, 2)], "outside 0..1"),
])
def test_unusable_uvs_are_named_and_replaced(lumel, uvs, cause):
    scene = lamp_without_shadows()
    scene.node("rug", scene.mesh(quad_corners((0, 0, 0), (3, 2)), QUAD_INDICES, uv1=uvs, name="weave"))
    bake = lumel.bake(scene, density=8, samples=4)
    (warning,) = bake.warnings
    assert all(word in warning for word in ("weave", "rug", "TEXCOORD_1", cause))
    points, normals, light = readings(bake)
    assert_close(light[:, 0], 10 * lamp_irradiance(points, normals, LAMP), 0.02)


@pytest.mark.parametrize("one_mesh", [False, True])
def test_a_tiny_cube_beside_a_wall_is_lit(lumel, one_mesh):
    middle, wall = np.array([3, 1, 0.3]), quad_corners((0, 0, 0), (10, 10), (0, 0, 1))
    positions, indices = box_mesh([0.001] * 3)
    scene = Scene().sky((1, 1, 1)).light("sun", "sun", direction=(0, -1, -1), intensity=np.sqrt(2))
    black = scene.material(0)
    if one_mesh:
        scene.node("wall", scene.mesh([*wall, *positions + middle], [*QUAD_INDICES, *np.add(indices, 4)],
                                      material=black))
    else:
        scene.node("wall", scene.mesh(wall, QUAD_INDICES, material=black))
        scene.node("cube", scene.mesh(positions, indices), translation=middle)
    points, normals, light = readings(lumel.bake(scene, density=3, samples=256), steps=2)
    for normal in AXES[:5]:
        on_face = (points[:, 2] > 0.1) & (normals @ normal > 0.9)
        seen_wall = wall + normal * np.maximum((middle - wall) @ normal, 0)[:, None]
        hidden_sky = 0 if normal[2] else polygon_irradiance(middle[None], normal, seen_wall)
        assert_close(light[on_face], np.pi - hidden_sky + max(normal[1] + normal[2], 0), 0.1)


FIELD = {"page": 256, "sun": (*DOWN, 5), "bounces": 0, "samples": 1}


def test_a_quad_too_large_for_a_page_is_refused_with_a_density_that_fits(lumel):
    scene = Scene().quad("runway", (0, 0, 0), (1000, 1000))
    message = lumel.refusal("bake", lumel.scene_path(scene), "-o", "refused", "--page", 256, "--density", 2)
    assert "runway" in message and not (lumel.folder / "refused").exists()
    density = float(re.search(r"density ([\d.]+) would fit", message)[1])
    assert density > 0.17
    assert_close(readings(lumel.bake(scene, density=density, **FIELD))[2], 5)


def test_a_sheet_too_large_for_a_page_is_split(lumel):
    scene = Scene()
    bake = lumel.bake(scene.node("field", scene.mesh(*sheet_mesh((1000, 1000), 4))), density=0.3, **FIELD)
    assert len(bake.manifest["pages"]) > 1
    assert all(max(page["width"], page["height"]) <= 256 for page in bake.manifest["pages"])
    assert np.linalg.norm(bake.surface("field").crosses, axis=1).sum() / 2 == pytest.approx(1e6)
    assert bake.surface("field").density() == pytest.approx(0.3, rel=0.02)
    assert_close(readings(bake)[2], 5)


def test_edits_leave_old_rectangles_and_uvs_in_place(lumel):
    scene = Scene().quad("floor", (0, 0, 0), (4, 4)).sphere("ball", (1, 0.5, 0), 0.5).sky((1, 1, 1))
    scene.box("crate", (-1, 0.5, 0), (1, 1, 1)).box("spare", (0, 0.3, 1), (0.6, 0.6, 0.6))
    with lumel.open(scene, density=8, page=64, samples=64) as resident:
        before = resident.export()
        resident.edit(add_box("shed", (0, 1, 40), (3, 2, 3)), remove("object", "spare"),
                      add_sphere("globe", (40, 1, 0), 0.3), wait="preview")
        after = resident.export()
    assert len(after.manifest["pages"]) > len(before.manifest["pages"])
    assert after.objects.keys() == {"floor", "ball", "crate", "shed", "globe"}
    for name in ("floor", "ball", "crate"):
        assert after.objects[name] == before.objects[name]
        assert after.surface(name).texels == pytest.approx(before.surface(name).texels, abs=1e-3)
    _, normals, light = readings(after, "crate")
    assert mean_error(light[normals @ UP > 0.9], np.pi) < 0.01
