"""Light where there should be none, and darkness where there should be light."""
import numpy as np
import pytest

from bake_folder import VALID
from builder import DOWN, QUAD_INDICES, UP, Scene, box_mesh, quad_corners, turn, unit
from closed_forms import AXES, assert_close, lamp_irradiance, midpoints, polygon_irradiance
from readings import mean_error, readings

pytestmark = pytest.mark.samples

DENSITY = 8
TEXEL = 1 / DENSITY
DAYLIGHT = {"sky": (1e4, 1e4, 1e4), "sun": (0.35, -0.8, 0.45, 8e4)}
MOST_LUX_INSIDE = {"preview": 1000, "final": 1}
FACES = [f"face-{number}" for number in range(6)]


def cell_over_ground(degrees=90, offset=0, **placing):
    """Six inward quads, each an object, whose walls meet at this angle and at its supplement."""
    angle = np.radians(degrees)
    shear = np.array([(1.3, 0, 0), (0, 1.1, 0), (1.2 * np.cos(angle), 0, 1.2 * np.sin(angle))])
    scene = Scene().node("site", **placing)
    for name, corners in zip(FACES, (box_mesh(inward=True)[0] @ shear + (0, 0.8, 0)).reshape(6, 4, 3)):
        scene.node(name, scene.mesh(corners + offset, QUAD_INDICES), parent="site")
    return scene.node("ground", scene.mesh(quad_corners((0, 0, 0), (4, 4)) + offset, QUAD_INDICES),
                      parent="site")


def square_radius(points, angle):
    """Half the side of the level square, turned by `angle` about the origin, on which each point lies."""
    axes = np.array([(np.cos(angle), 0, -np.sin(angle)), (np.sin(angle), 0, np.cos(angle))])
    return np.abs(points @ axes.T).max(1)


def brightest_inside(bake):
    return max(readings(bake, name)[2].max() for name in FACES)


@pytest.mark.parametrize("quality", MOST_LUX_INSIDE)
@pytest.mark.parametrize("degrees", [60, 90, 150])
def test_no_leak_at_corners(lumel, degrees, quality):
    scene = cell_over_ground(degrees, rotation=turn((0.1, 1, 0.05), 0.4))
    bake = lumel.bake(scene, density=DENSITY, quality=quality, **DAYLIGHT)
    assert readings(bake, "ground")[2].max() > 8e4
    assert brightest_inside(bake) <= MOST_LUX_INSIDE[quality]


@pytest.fixture(scope="module")
def ground_at_scale_1(module_lumel):
    return readings(module_lumel.bake(cell_over_ground(), density=DENSITY, **DAYLIGHT), "ground")[2]


@pytest.mark.parametrize("scale, placing", [
    (0.001, {}), (1000, {}), (1, {"translation": (1e4, 0, -1e4)}), (1, {"offset": (1e4, 1e4, 0)}),
], ids=["tiny", "huge", "far-node", "far-vertices"])
def test_no_leak_by_epsilon(lumel, ground_at_scale_1, scale, placing):
    bake = lumel.bake(cell_over_ground(scale=[scale] * 3, **placing), density=DENSITY / scale, **DAYLIGHT)
    assert brightest_inside(bake) <= MOST_LUX_INSIDE["final"]
    assert mean_error(readings(bake, "ground")[2], ground_at_scale_1) < 0.02


@pytest.mark.parametrize("quality", MOST_LUX_INSIDE)
@pytest.mark.parametrize("angle", [0, 0.5])
def test_no_leak_under_walls_thinner_than_a_texel(lumel, angle, quality):
    middle, half, thickness = np.array([0.04, 0, -0.07]), 0.8, TEXEL / 4
    scene = Scene().quad("floor", (0, 0, 0), (3, 3))
    scene.node("hut", translation=middle, rotation=turn(UP, angle))
    for number, side in enumerate(AXES[[0, 1, 2, 3, 5]]):
        scene.box(f"wall-{number}", side * (half + thickness / 2) + (0, half, 0),
                  np.where(side, thickness, 2 * half + 2 * thickness), parent="hut")
    points, _, light = readings(lumel.bake(scene, density=DENSITY, quality=quality, **DAYLIGHT), "floor", 150)
    from_walls = half - square_radius(points - middle, angle)
    assert light.max() > 8e4
    assert light[from_walls > (1.5 * TEXEL if quality == "preview" else 0)].max() <= MOST_LUX_INSIDE[quality]


def sky_beside_block(points, middle, size):
    """On a floor under a sky of radiance 1, around a black block whose lower half is sunk into it."""
    light = np.full(len(points), np.pi)
    for corners in box_mesh(size)[0].reshape(6, 4, 3)[[0, 2, 3, 5]]:
        facing = (points - middle - corners.mean(0)) @ corners.mean(0) > 0
        above_floor = np.maximum(corners + middle, (-np.inf, 0, -np.inf))
        light[facing] -= polygon_irradiance(points[facing], UP, above_floor)
    return light


@pytest.mark.parametrize("no_denoise", [False, True], ids=["denoised", "raw"])
@pytest.mark.parametrize("middle, size", [
    ((0.033, 0, -0.051), (0.81, 1, 0.67)), ((0, 0, 0), (1.95, 1, 1.95)),
], ids=["off-grid", "nearly-covering"])
def test_no_dark_halo_around_a_sunken_block(lumel, middle, size, no_denoise):
    scene = Scene().quad("floor", (0, 0, 0), (2, 2)).sky((1, 1, 1))
    scene.box("block", middle, size, scene.material(0))
    bake = lumel.bake(scene, density=DENSITY, samples=512, no_denoise=no_denoise)
    points, _, light = readings(bake, "floor", 170)
    visible = (np.abs(points - middle) - np.divide(size, 2))[:, ::2].max(1) > 1e-3
    light, expected = light[visible, 0], sky_beside_block(points[visible], middle, size)
    # At the block's corners the true light jumps by a third within one texel.
    assert (light / expected).min() > 0.75
    assert mean_error(light, expected) < 0.04


@pytest.mark.parametrize("quality", MOST_LUX_INSIDE)
@pytest.mark.parametrize("double_sided", [False, True])
def test_sunlight_reaches_the_foot_of_a_sunken_block(lumel, double_sided, quality):
    """The sun is overhead, so all of the visible floor has its full light."""
    scene = Scene().quad("floor", (0, 0, 0), (2, 2)).light("sun", "sun", direction=DOWN, intensity=10)
    scene.box("block", (0, 0, 0), (0.77, 1, 0.77), scene.material(0, double_sided=double_sided),
              rotation=turn(UP, 0.3))
    points, _, light = readings(lumel.bake(scene, density=DENSITY, quality=quality), "floor", 100)
    assert_close(light[square_radius(points, 0.3) > 0.77 / 2], 10, 0.02)


@pytest.mark.parametrize("eaves", [0.02, 0], ids=["hovering", "standing"])
def test_texels_under_a_two_sided_tent_stay_valid(lumel, eaves):
    """The floor sees only the tent's back, which glows. A texel beside a slope stands for its whole square,
    whose mean is 4% under its centre at the standing tent's corners."""
    scene = Scene().quad("floor", (0, 0, 0), (2, 2))
    slope = np.array([(0, 0.2, -0.7), (0, 0.2, 0.7), (0.6, eaves, 0.7), (0.6, eaves, -0.7)])
    slopes = [slope, slope * (-1, 1, -1)]
    scene.node("tent", scene.mesh(np.concatenate(slopes), box_mesh()[1][:12],
                                  material=scene.material(0, emission=1, double_sided=True)))
    bake = lumel.bake(scene, density=DENSITY, samples=256)
    points, _, _, x, y = bake.texel_points("floor")
    under = (np.abs(points) < (0.5, 1, 0.7)).all(1)
    assert (bake.states()[y[under], x[under]] == VALID).all()
    expected = [sum(polygon_irradiance(points[under] + np.array([u, 0, v]) / DENSITY, UP, corners)
                    for corners in slopes) for u in midpoints(5) for v in midpoints(5)]
    is_beside_slope = np.abs(points[under, 0]) > (0.6 if eaves else 0.6 - 2 / DENSITY)
    assert_close(bake.irradiance(points[under], UP, "floor")[:, 0],
                 np.where(is_beside_slope, np.mean(expected, 0), expected[len(expected) // 2]), 0.06)
    assert not any("buried" in warning for warning in bake.warnings)


@pytest.mark.parametrize("welded", [False, True])
def test_light_does_not_wrap_a_hard_edge(lumel, welded):
    positions, indices = box_mesh()
    if welded:
        positions, vertices = np.unique(positions, axis=0, return_inverse=True)
        indices = vertices[indices]
    lamp = (2, 0.45, -0.45)
    scene = Scene().light("lamp", "point", lamp, intensity=10, radius=0.02)
    points, normals, light = readings(
        lumel.bake(scene.node("cube", scene.mesh(positions, indices)), density=DENSITY, bounces=0))
    lit = normals[:, 0] > 0.5
    assert_close(light[lit, 0], 10 * lamp_irradiance(points[lit], normals[lit], lamp), 0.03)
    assert not light[~lit].any()


def column_by_a_wall(**wall_material):
    """Eight smooth-shaded sides. The wall is 1 cm from one, so the cylinder that they stand for enters it."""
    angles = (np.arange(8) + 0.5) * np.pi / 4
    normals = np.array([(np.cos(angle), 0, np.sin(angle)) for angle in angles]).repeat(2, 0)
    indices = [(2 * side + np.array([0, 1, 3, 2])[QUAD_INDICES]) % 16 for side in range(8)]
    scene = Scene()
    scene.node("column", scene.mesh(normals / 2 + [(0, -0.5, 0), (0, 0.5, 0)] * 8, indices, normals))
    return scene.box("wall", (0, 0, -np.cos(np.pi / 8) / 2 - 0.06), (3, 1.6, 0.1),
                     scene.material(**wall_material))


@pytest.mark.parametrize("towards_sun", [(-1, 0, 0.15), (-1, 0.3, 0.6)])
def test_a_coarse_smooth_column_shows_no_facets(lumel, towards_sun):
    towards_sun = unit(towards_sun)
    scene = column_by_a_wall().light("sun", "sun", direction=-towards_sun)
    bake = lumel.bake(scene, density=24, bounces=0, samples=16)
    points, _, light = readings(bake, "column", 16)
    smooth = np.maximum(unit(points * (1, 0, 1)) @ towards_sun, 0)
    clear_of_wall = points[:, 2] > -0.43
    assert np.abs(light[:, 0] - smooth)[clear_of_wall].max() < 0.03

    points, normals, light = readings(bake, "wall", 64)
    past_column = np.abs(points @ unit(np.cross(towards_sun, UP))) > 0.55
    in_the_open = (normals[:, 2] > 0.9) & (past_column | (points[:, 0] < -0.5))
    assert_close(light[in_the_open], towards_sun[2], 0.02)


def test_a_smooth_column_has_no_blob_where_it_nears_a_wall(lumel):
    """The wall glows, and fills nearly all of the view from the side that faces it."""
    bake = lumel.bake(column_by_a_wall(albedo=0, emission=1), density=12, bounces=0, samples=128)
    points, normals, light = readings(bake, "column", 16)
    assert_close(light[normals[:, 2] < -0.9], np.pi, 0.12)
