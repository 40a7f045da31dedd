"""The preview is close enough to judge a level by, where real ones have trim, curtains and clutter."""
import numpy as np
import pytest

from builder import DOWN, QUAD_INDICES, UP, Scene, box_mesh, quad_corners

pytestmark = pytest.mark.samples


def one_mesh(scene, parts, **keywords):
    """Joins pairs of positions and indices."""
    firsts = np.cumsum([0] + [len(positions) for positions, _ in parts])
    indices = [np.ravel(own) + first for (_, own), first in zip(parts, firsts)]
    return scene.mesh(np.concatenate([part[0] for part in parts]), np.concatenate(indices), **keywords)


def box_at(centre, size, inward=False):
    positions, indices = box_mesh(size, inward)
    return np.asarray(positions) + centre, indices


def quad_at(centre, size, normal):
    return quad_corners(centre, size, normal), QUAD_INDICES


def test_a_cornice_that_runs_deep_into_its_wall_is_not_black(lumel):
    """Every patch of its underside lies behind the wall. It gets pi / 2, and may show the wall's pi."""
    scene = Scene().sky((1, 1, 1))
    parts = [box_at((0, 3, -1), (8, 6, 2)), quad_at((0, 3.1, -0.45), (7, 1.1), DOWN)]
    scene.node("house", one_mesh(scene, parts, material=scene.material(albedo=0, double_sided=True)))
    bake = lumel.bake(scene, density=10, quality="preview")
    light = bake.irradiance([(x, 3.1, 0.06) for x in np.linspace(-3, 3, 25)], DOWN, "house")
    assert 0.4 * np.pi < light.min() and light.max() < 1.01 * np.pi


def test_a_curtain_that_hangs_clear_of_the_floor_parts_the_light(lumel):
    scene = Scene().sky((1, 1, 1))
    black = scene.material(albedo=0)
    scene.quad("floor", (0, 0, 0), (8, 8), material=black)
    scene.box("booth", (0, 1.02, 0), (3, 2, 3), material=black, lightmapped=False)
    scene.doc["meshes"][-1]["primitives"][0]["indices"] = scene.accessor(
        np.delete(np.reshape(box_mesh()[1], (6, -1)), 4, 0).ravel(), "uint32")  # it has no bottom
    bake = lumel.bake(scene, density=10, quality="preview")
    inside = bake.irradiance([(x, 0, 1.25) for x in np.linspace(-1, 1, 15)], UP, "floor")
    outside = bake.irradiance([(x, 0, 1.75) for x in np.linspace(-1, 1, 15)], UP, "floor")
    assert inside.max() < 0.02 * np.pi and outside.min() > 0.5 * np.pi


def test_clutter_loses_no_light(lumel):
    """In a furnace, every surface that can be seen gets the same irradiance."""
    albedo, random = 0.8, np.random.default_rng(1)
    scene = Scene()
    parts = [box_at((0, 0, 0), (6, 3, 6), inward=True)]
    places = random.uniform(-2.6, 2.6, (150, 2))
    parts += [box_at((x, -1.5, z), random.uniform(0.1, 0.7, 3)) for x, z in places]
    scene.node("room", one_mesh(scene, parts, material=scene.material(albedo=albedo, emission=1)))
    bake = lumel.bake(scene, density=10, quality="preview")
    light = bake.irradiance([(x, 1.5, z) for x in range(-2, 3) for z in range(-2, 3)], DOWN, "room")
    assert light.mean() == pytest.approx(np.pi / (1 - albedo), rel=0.03)


def test_the_edge_of_a_suns_shadow_has_no_stairs(lumel):
    scene = Scene().quad("floor", (0, 0, 0), (6, 2)).light("sun", "sun", direction=(0, -1, 1e-4))
    roof = np.array([(-4, 1, -0.4), (4, 1, 0.4), (4, 1, -3), (-4, 1, -3)])
    scene.node("roof", scene.mesh(roof, QUAD_INDICES), lightmapped=False)
    points, _, light = lumel.bake(scene, density=10, bounces=0, quality="preview").texels("floor")
    lit = np.clip(0.5 + (points[:, 2] - 0.1 * points[:, 0]) * 10, 0, 1)
    at_edge = (lit > 0) & (lit < 1)
    assert np.abs(light[at_edge, 0] - lit[at_edge]).mean() < 0.14
