"""A texel stands for the part of its footprint that can be seen, as bilinear filtering shows it."""
import numpy as np
import pytest

from bake_folder import BURIED, write_image
from builder import DOWN, QUAD_INDICES, UP, Scene, box_mesh, quad_corners, turn
from closed_forms import assert_close, polygon_irradiance
from edits import add_box, move, remove
from readings import readings
from test_faults_leaks import DAYLIGHT, column_by_a_wall, square_radius

pytestmark = pytest.mark.samples

WALL = (0, 0, 1)


def sunlit_floor():
    scene = Scene().quad("floor", (0, 0, 0), (3, 3)).sky((1, 1, 1))
    return scene.light("sun", "sun", direction=(0, -1, 1e-3), intensity=10)


@pytest.mark.parametrize("double_sided", [False, True])
@pytest.mark.parametrize("gap, angle, density", [(1e-4, 0, 7), (0.002, 0.6, 20), (0.015, 0.2, 5)])
def test_a_rug_leaves_no_fringe(lumel, gap, angle, density, double_sided):
    scene = sunlit_floor()
    scene.quad("rug", (0, gap, 0), (1.3, 1.3), material=scene.material(double_sided=double_sided),
               rotation=turn(UP, angle))
    points, _, light = readings(lumel.bake(scene, density=density), "floor", 120)
    assert_close(light[square_radius(points, angle) > 0.65 + 4 * gap], 10 + np.pi, 0.03)


def test_the_joints_between_tiles_are_lit(lumel):
    """No texel's centre lies in a joint, so none has an open neighbour to be filled from."""
    scene = sunlit_floor()
    for side in (-1, 1):
        scene.quad(f"tile{side}", (side * 0.801, 0.001, 0), (1.6, 3.2))
    joint = [(0, 0, z) for z in np.linspace(-1.4, 1.4, 9)]
    assert_close(lumel.bake(scene, density=6.1).irradiance(joint, UP, "floor"), 10 + np.pi, 0.03)


def hut(thickness, half, angle, sunk=0, middle=(0, 0, 0), double_sided=False):
    """Sealed, on an unbroken floor. With no thickness, its walls are sheets."""
    scene = Scene().quad("floor", (0, 0, 0), (3.2, 3.2))
    scene.node("hut", translation=middle, rotation=turn(UP, angle))
    material, height, wide = scene.material(double_sided=double_sided), 1.2 + sunk, 2 * (half + thickness)
    if not thickness:
        faces = box_mesh((wide, height, wide), inward=True)[0].reshape(6, 4, 3) + (0, 1.2 - height / 2, 0)
        for number, corners in enumerate(face for face in faces if face[:, 1].max() > 1):
            scene.node(f"wall-{number}", scene.mesh(corners, QUAD_INDICES, material=material), parent="hut")
        return scene
    for number, side in enumerate(np.array([(1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)])):
        scene.box(f"wall-{number}", side * (half + thickness / 2) + (0, 1.2 - height / 2, 0),
                  np.where(side, thickness, (wide, height, wide)), material, parent="hut")
    return scene.box("roof", (0, 1.3, 0), (wide, 0.3, wide), material, parent="hut")


@pytest.mark.parametrize("seed", range(8))
def test_no_wall_lets_light_onto_the_floor_behind_it(lumel, seed):
    random = np.random.default_rng(seed)
    density, angle, middle = random.uniform(4, 11), random.uniform(0, np.pi / 2), random.uniform(-0.1, 0.1, 3)
    thickness, middle[1] = (0, 0, 0.05, 0.3, 0.7, 1.1, 1.5, 1.9)[seed] / density, 0
    bake = lumel.bake(hut(thickness, 0.6, angle, 0.01, middle, seed % 2 == 1), density=density, **DAYLIGHT)
    points, _, light = readings(bake, "floor", 200)
    radius = square_radius(points - middle, angle)
    assert light[radius < 0.6].max() <= 1
    assert light[radius > 0.6 + max(thickness, 1.5 / density) + 1.5 / density].min() > 1e4


def hut_on_coarse_ground(angle, scale):
    """Both are one mesh."""
    scene = Scene()
    ground = scene.primitive(quad_corners((0, 0, 0), (10, 10)), QUAD_INDICES,
                             material=scene.material(density_scale=scale))
    corners, indices = box_mesh((3, 2, 3), inward=True)
    cosine, sine = np.cos(angle), np.sin(angle)
    corners = corners @ np.array([(cosine, 0, -sine), (0, 1, 0), (sine, 0, cosine)]) + (0, 0.9, 0)
    walls = scene.primitive(corners, indices, material=scene.material())
    return scene.node("level", scene.add("meshes", {"primitives": [ground, walls]}))


def ground_grid(half):
    return np.array([(x, 0, z) for x in np.linspace(-half, half, 40) for z in np.linspace(-half, half, 40)])


def test_nor_onto_a_chart_that_is_coarser_than_the_rest_of_its_mesh(lumel):
    points = ground_grid(2.2)
    bake = lumel.bake(hut_on_coarse_ground(0.35, 1 / 8), density=8, **DAYLIGHT)
    assert bake.irradiance(points[square_radius(points, 0.35) < 1.49], UP).max() <= 1


def test_an_edit_reaches_as_far_as_a_coarse_texel_does(lumel):
    """The screen is further from some of the texels that it darkens than eight of the hut's texels."""
    scene, points = hut_on_coarse_ground(0, 1 / 32), ground_grid(4.9)
    scene.light("lamp", "point", (0, 8, 0), intensity=100)
    edited = lumel.bake(scene, [add_box("screen", (3.2, 6, 0), (0.02, 12.2, 30))], density=16, bounces=0)
    assert edited.irradiance(points[points[:, 0] > 3.22], UP).max() == 0


@pytest.mark.parametrize("angle", [0.1, 0.35, 0.6, 1.1])
def test_a_preview_does_not_leak_at_the_corners_of_a_hut(lumel, angle):
    """A corner can point at a patch outside, between the rays that look for walls around that patch."""
    scene = Scene().quad("floor", (0, 0, 0), (7, 7))
    scene.box("hut", (0, 0.9, 0), (3, 2, 3), inward=True, rotation=turn(UP, angle))
    points, _, light = readings(lumel.bake(scene, density=5, quality="preview", **DAYLIGHT), "floor", 200)
    assert light[square_radius(points, angle) < 1.5].max() <= 1


def test_the_floor_under_stacked_solids_is_buried(lumel):
    """The top of each lower box coincides with the bottom of the upper one."""
    scene, places = Scene().sky((1, 1, 1)).quad("floor", (0, 0, 0), (8, 2)), np.arange(-3, 4, 2)
    for x, height in zip(places, (0.3, 0.5, 0.7, 1.1)):
        scene.box(f"upper{x}", (x, height + 0.2, 0), (1.6, 0.4, 1.6))
        scene.box(f"lower{x}", (x, height / 2, 0), (1.5, height, 1.5))
    bake = lumel.bake(scene, density=8, quality="preview")
    states = {bake.state((x + side, 0, side), UP, "floor") for x in places for side in (-0.3, 0, 0.3)}
    assert states == {BURIED}


def test_a_dim_room_keeps_its_own_light_up_to_a_thin_wall(lumel):
    scene = hut(0.02, 0.7, 0.4).light("lamp", "point", (0, 1, 0), intensity=20)
    points, _, by_night = readings(lumel.bake(scene, density=8), "floor", 150)
    by_day = readings(lumel.bake(scene, density=8, **DAYLIGHT), "floor", 150)[2]
    inside = square_radius(points, 0.4) < 0.7
    middle = by_night[square_radius(points, 0.4) < 0.3].mean()
    assert 0.35 * middle < by_day[inside].min() and by_day[inside].max() < 1.2 * middle


@pytest.mark.parametrize("sunk, density", [(0.03, 9), (0.2, 5.5), (0.11, 17)])
def test_the_sunken_part_of_a_wall_lends_it_no_light(lumel, sunk, density):
    foot = [(x, 0.003, -0.6) for x in np.linspace(-0.59, 0.59, 30)]
    assert lumel.bake(hut(0.3, 0.6, 0, sunk), density=density, **DAYLIGHT).irradiance(foot, WALL).max() <= 1


@pytest.mark.parametrize("density", [5.5, 9])
def test_nor_does_it_lend_darkness(lumel, density):
    """A wall that faces a low sun stands in the ground, which shades its sunken part."""
    scene = Scene().quad("ground", (0, 0, 0), (9, 9), lightmapped=False)
    scene.box("wall", (0, 0.4, -0.1), (2, 1.33, 0.2))
    scene.light("sun", "sun", direction=(0, -0.6, -0.8), intensity=10)
    foot = [(x, 0.003, 0) for x in np.linspace(-0.9, 0.9, 20)]
    assert_close(lumel.bake(scene, density=density, bounces=0).irradiance(foot, WALL), 8, 0.01)


@pytest.mark.parametrize("offset", [0.007, 0.04, 0.085])
def test_skirting_that_is_sunk_in_a_wall_leaves_no_dark_line(lumel, offset):
    """The floor runs on under the skirting and behind the wall, where it is dark."""
    scene = Scene().light("lamp", "point", (0, 1.5, 1.5), intensity=10)
    scene.quad("floor", (0, 0, 0.95 - offset), (3, 2)).quad("wall", (0, 1, 0), (3, 2), WALL)
    scene.box("skirting", (0, 0.035, 0.011), (3, 0.07, 0.036))
    bake, x = lumel.bake(scene, density=10, bounces=0), np.linspace(-1, 1, 21)
    for y, z, normal, name in [(0, 0.03, UP, "floor"), (0.072, 0, WALL, "wall")]:
        step = np.array([(0, 1.5, 1.5)]) - [(along, y, z) for along in x]
        expected = 10 * (step @ normal) / np.linalg.norm(step, axis=1) ** 3
        assert_close(bake.irradiance([(along, y, z) for along in x], normal, name)[:, 0], expected, 0.1)


@pytest.mark.parametrize("height", [1, 1.03, 1.06])
def test_trim_does_not_darken_the_wall_beside_it(lumel, height):
    """A black rail of 2 cm, on a wall of 10 cm texels under an even sky."""
    scene = Scene().sky((1, 1, 1)).quad("wall", (0, 1, 0), (2, 2), WALL)
    scene.box("rail", (0, height, 0), (2, 0.02, 0.04), scene.material(0))
    bake = lumel.bake(scene, density=10)
    points = np.array([(0.05, height + 0.01 + y, 0) for y in np.linspace(0.002, 0.2, 50)])
    top = [(-1, height + 0.01, 0), (-1, height + 0.01, 0.02), (1, height + 0.01, 0.02), (1, height + 0.01, 0)]
    expected = np.pi - np.abs(polygon_irradiance(points, WALL, np.array(top)))
    assert bake.irradiance(points, WALL, "wall")[:, 0].mean() == pytest.approx(expected.mean(), rel=0.04)
    assert_close(bake.irradiance([(0, height, 0.02)], WALL, "rail"), np.pi, 0.02)


@pytest.mark.parametrize("width, density", [(0.07, 10), (0.25, 10), (0.33, 7)])
def test_a_face_between_bevels_keeps_its_own_light(lumel, width, density):
    """The sun grazes the face from above, so the lower bevel is dark and the upper one bright."""
    half, bevel = width / 2, 0.008
    turns = np.radians([-60, -30, 0, 0, 30, 60])
    profile = zip(np.repeat([-half, half], 3) + bevel * np.sin(turns), bevel * (np.cos(turns) - 1))
    positions = [(x, y, z) for y, z in profile for x in (-1, 1)]
    normals = [(0, np.sin(turned), np.cos(turned)) for turned in turns for _ in range(2)]
    indices = [2 * strip + np.array([0, 1, 3, 0, 3, 2]) for strip in range(5)]
    scene = Scene().light("sun", "sun", direction=(0, -0.96, -0.28), intensity=10)
    bake = lumel.bake(scene.node("rail", scene.mesh(positions, indices, normals)), density=density, bounces=0)
    face = [(0.1, y, 0) for y in np.linspace(-0.95, 0.95, 11) * half]
    assert_close(bake.irradiance(face, WALL), 2.8, 0.1)


def bevelled(corners, bevel):
    """A profile of square, convex corners (y, z), drawn out along x. Its flat faces have their own normals,
    and each bevel blends two of them."""
    corners = np.array(corners, float)
    ways = np.diff(corners, axis=0)
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    ends = [(corners[side + end] + way * bevel * (1 - 2 * end), way) for side, way in enumerate(ways)
            for end in (0, 1)]
    positions = [(x, *place) for place, _ in ends for x in (-1.5, 1.5)]
    normals = [(0, -way[1], way[0]) for _, way in ends for _ in range(2)]
    return positions, [2 * strip + np.array([0, 1, 3, 0, 3, 2]) for strip in range(len(ends) - 1)], normals


@pytest.mark.parametrize("depth, height", [(0.12, 0.05), (0.2, 0.07), (0.27, 0.04), (0.45, 0.06)])
def test_the_front_of_a_bevelled_ledge_is_not_darkened_by_its_top(lumel, depth, height):
    """The sun is below the ledge, as a street lamp is, so its top is black."""
    scene = Scene().light("sun", "sun", direction=(0, 0.6, -0.8), intensity=10)
    scene.node("ledge", scene.mesh(*bevelled([(0, -depth), (0, 0), (height, 0), (height, -depth)], 0.003)))
    bake = lumel.bake(scene, density=10, bounces=0)
    front = [(0.1, y, 0) for y in np.linspace(0.1, 0.9, 9) * height]
    assert_close(bake.irradiance(front, WALL), 8, 0.15)
    assert bake.irradiance([(0.1, height, -z) for z in np.linspace(0.02, depth - 0.01, 9)], UP).max() < 0.8


@pytest.mark.parametrize("seed", range(6))
def test_a_bevel_lends_no_light_to_the_floor_behind_a_wall_beside_it(lumel, seed):
    """A sealed hut stands at the very edge of a plinth."""
    random = np.random.default_rng(seed)
    margin, depth, density = random.uniform(0.006, 0.05), random.uniform(1.3, 1.5), random.uniform(6, 11)
    scene = Scene()
    scene.node("plinth", scene.mesh(*bevelled([(-0.05, 0), (0, 0), (0, -depth)], 0.003)))
    scene.box("hut", (0, 0.49, -0.5 - margin), (1, 1, 1), inward=True)
    bake = lumel.bake(scene, density=density, **DAYLIGHT)
    floor = [(x, 0, -margin - z) for x in np.linspace(-0.49, 0.49, 30) for z in (0.001, 0.02, 0.05)]
    assert bake.irradiance(floor, UP, "plinth").max() <= 1


def test_a_thin_wall_that_is_added_moved_and_removed_leaves_nothing_behind(lumel):
    scene = Scene().quad("floor", (0, 0, 0), (3, 2)).light("lamp", "point", (-1, 0.6, 0), intensity=10)
    edits = [add_box("screen", (0.31, 0.5, 0), (0.01, 1.1, 4)), move("screen", (-0.17, 0.5, 0)),
             remove("object", "screen")]
    with lumel.open(scene, density=9, bounces=0) as resident:
        before = readings(resident.export(), "floor", 90)[2]
        for edit, x in zip(edits, (0.315, -0.165)):
            resident.edit(edit)
            points, _, light = readings(resident.export(), "floor", 90)
            assert light[points[:, 0] > x].max() == 0
            assert_close(light[points[:, 0] < x - 0.25], before[points[:, 0] < x - 0.25], 0.002)
        resident.edit(edits[2])
        assert_close(readings(resident.export(), "floor", 90)[2], before, 0.002)


def test_a_plate_close_to_a_coarse_smooth_column_shades_it_when_it_is_added(lumel):
    """The column's samples are lifted by three texels, which is further than the plate is from its face."""
    scene = column_by_a_wall().light("sun", "sun", direction=(0, 0, -1))
    face = np.cos(np.pi / 8) / 2
    plate = add_box("plate", (0, 0, face + 0.012), (0.3, 0.6, 0.004))
    bake = lumel.bake(scene, [plate], density=45, bounces=0)
    assert bake.irradiance([(0, 0.4, face)], WALL, "column").min() > 0.95
    assert bake.irradiance([(0, 0, face)], WALL, "column").max() == 0


def test_the_far_side_of_a_thin_wall_is_sent_again_when_its_light_changes(lumel):
    """Some texels that show the darker side lie in other blocks and tiles than those that they show."""
    scene = hut(0.01, 1.2, 0.5).light("lamp", "point", (0, 1, 0), intensity=20)
    fresh = lumel.bake(hut(0.01, 1.2, 0.5), density=20, bounces=0, **DAYLIGHT)
    edited = lumel.bake(scene, [remove("light", "lamp")], density=20, bounces=0, **DAYLIGHT)
    points, _, light = readings(edited, "floor", 200)
    assert light[square_radius(points, 0.5) < 1.2].max() == 0
    assert_close(light, readings(fresh, "floor", 200)[2], 0.05)


def stair_height(bake, angle):
    """How much the light varies along the edge that crosses the origin, as a share of its whole step."""
    along, across = np.array([(np.cos(angle), 0, -np.sin(angle)), (np.sin(angle), 0, np.cos(angle))])
    lines = [bake.irradiance(np.outer(np.linspace(-0.9, 0.9, 60), along) + across * side, UP, "floor")[:, 0]
             for side in np.linspace(-0.08, 0.08, 9)]
    return np.ptp(lines, axis=1).max() / np.max(lines)


@pytest.mark.parametrize("source", ["shadow", "map"])
def test_an_edge_of_light_is_filtered_over_the_texel(lumel, source):
    """A box filter leaves stairs of about a fifth of the step, and a point sample of over half."""
    angle, scene = 0.3, Scene().quad("floor", (0, 0, 0), (3, 3))
    scene.node("frame", rotation=turn(UP, angle))
    if source == "shadow":
        scene.light("sun", "sun", direction=DOWN)
        scene.quad("shade", (0, 1, 2), (8, 4), parent="frame", lightmapped=False)
    else:
        write_image(lumel.folder / "map.exr", np.repeat([[[1, 1, 1]], [[0, 0, 0]]], 256, 0).repeat(512, 1))
        scene.light("beam", "spot", (0, 40, 0), DOWN, 1600, parent="frame", inner=0.09, outer=0.1,
                    map="map.exr")
    assert stair_height(lumel.bake(scene, density=8, bounces=0), angle) < 0.25


@pytest.mark.parametrize("upturned", [{"rotation": turn((1, 0, 0), np.pi)}, {"scale": (1, -1, 1)}],
                         ids=["turned", "mirrored"])
def test_an_object_that_is_upside_down_is_not_taken_for_open_space(lumel, upturned):
    """The board hangs clear of the floor, so that all of it lies on one side of the floor's plane."""
    def floor(**placement):
        scene = Scene().quad("floor", (0, 0, 0), (3, 3))
        scene.light("sun", "sun", direction=(0, -1, 1), intensity=10)
        scene.box("board", (0.013, 0.51, 0.027), (2, 1, 0.02), scene.material(albedo=0), **placement)
        return lumel.bake(scene, density=10).texels("floor")[2]

    assert floor(**upturned) == pytest.approx(floor(), abs=0.1)
