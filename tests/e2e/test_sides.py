"""Which side of a surface a ray meets, and the light on each side."""
import numpy as np
import pytest

from bake_folder import BURIED
from builder import DOWN, QUAD_INDICES, QUAD_UVS, UP, Scene, box_mesh, quad_corners, sphere_mesh, turn, unit
from closed_forms import AXES, assert_close, lamp_irradiance, polygon_irradiance
from edits import change, move, remove
from readings import mean_error, readings

pytestmark = pytest.mark.samples

ORIGIN, NORTH, SOUTH = (0, 0, 0), (0, 0, -1), (0, 0, 1)
ROOM = np.array((2.2, 1.6, 1.9))
WALLS = AXES * ROOM / 2
QUALITIES = {"preview": 0.08, "final": 0.03}


def reversed_faces(indices):
    return np.reshape(indices, (-1, 3))[:, ::-1].ravel()


def joined(*meshes):
    """Positions and indices of several meshes as one."""
    starts = np.cumsum([0] + [len(positions) for positions, _ in meshes])
    return (np.concatenate([positions for positions, _ in meshes]),
            np.concatenate([np.ravel(indices) + start for (_, indices), start in zip(meshes, starts)]))


def triangle_count(bake, name):
    return len(bake.surface(name).corners)


@pytest.mark.parametrize("quality", QUALITIES)
@pytest.mark.parametrize("twins", ["first", "last", "other object", "other diagonal", "double-sided"])
def test_a_ray_meets_the_front_of_twin_faces(lumel, twins, quality):
    """A furnace, whose outer faces are black: E = pi L / (1 - albedo)."""
    scene = Scene()
    positions, inner = box_mesh(ROOM, inward=True)
    recut = np.arange(24).reshape(6, 4)[:, [0, 1, 3, 1, 2, 3]]
    outer = reversed_faces(recut if twins == "other diagonal" else inner)
    sides = {"double_sided": twins == "double-sided"}
    parts = [scene.primitive(positions, inner, material=scene.material(0.5, 1, **sides)),
             scene.primitive(positions, outer, material=scene.material(0, **sides))]
    meshes = {"other object": [parts[:1], parts[1:]], "first": [parts[::-1]]}.get(twins, [parts])
    for number, primitives in enumerate(meshes):
        scene.node(f"room-{number}", scene.add("meshes", {"primitives": primitives}),
                   rotation=turn((1, 2, 3), 0.7), scale=(-1, 1, 1), translation=(5, 1, -3))
    scene.box("crate", (5, 1, -3), (0.4, 0.4, 0.4), scene.material(0.5, 1))
    bake = lumel.bake(scene, density=6, quality=quality)
    assert mean_error(readings(bake, "crate", 4)[2], 2 * np.pi) < QUALITIES[quality]
    assert BURIED not in bake.states()


def test_a_solid_on_another_is_no_way_out_of_it(lumel):
    """The top of the lower box and the bottom of the upper one coincide."""
    scene = Scene().sky((1, 1, 1)).quad("floor", ORIGIN, (3, 3))
    scene.box("lower", (0, 0.2, 0), (1.6, 0.6, 1.6)).box("upper", (0, 0.75, 0), (1.6, 0.5, 1.6))
    bake = lumel.bake(scene, density=8, quality="preview")
    assert BURIED in {bake.state((x, 0, z), UP, "floor") for x in (-0.3, 0, 0.3) for z in (-0.3, 0.2)}


def curtain(uv1=None, **fields):
    """A sky of 1, and 8 lux of sun on its north side, which is the back."""
    scene = Scene().sky((1, 1, 1)).light("sun", "sun", direction=(0, -0.6, 0.8), intensity=10)
    cloth = scene.material((0.8, 0.2, 0.2), name="cloth", double_sided=True)
    return scene.quad("curtain", ORIGIN, (1.7, 1.2), SOUTH, cloth, uv1, **fields)


def assert_both_sides_are_lit(bake):
    _, normals, light = readings(bake, "curtain", 8)
    assert sorted(set(normals[:, 2].round())) == [-1, 1]
    assert_close(light, np.pi + 8 * (normals[:, 2:] < 0), 0.02)


@pytest.mark.parametrize("fields, settings", [
    ({}, {"quality": "preview"}), ({}, {}), ({"scale": (-1, 1, 1)}, {}), ({"scale": (1, 1, -1)}, {}),
    ({"uv1": QUAD_UVS}, {}), ({}, {"unwrap": "squares"}), ({}, {"page": 32, "density": 14}),
    ({}, {"blend_window": 2})],
    ids=["preview", "final", "mirrored", "turned over", "own uvs", "squares", "a page each",
         "running average"])
def test_each_side_of_a_sheet_has_its_own_light(lumel, fields, settings):
    bake = lumel.bake(curtain(**fields), **{"density": 7} | settings)
    assert_both_sides_are_lit(bake)
    assert lumel.sample(bake, ORIGIN, NORTH) == pytest.approx([8 + np.pi] * 3, rel=0.02)
    assert not bake.warnings


def test_both_sides_of_an_emitter_light_and_are_lit(lumel):
    """Each side of the sheet faces a wall, and only the south wall glows."""
    scene = Scene()
    panel = scene.material(0, 2, double_sided=True)
    scene.quad("sheet", ORIGIN, (1, 1), SOUTH, panel)
    scene.quad("north", (0, 0, -0.5), (1, 1), SOUTH, scene.material(0))
    scene.quad("south", (0, 0, 0.5), (1, 1), NORTH, scene.material(0, 3))
    bake = lumel.bake(scene, density=10)
    share = polygon_irradiance(np.array([(0, 0, 0.5)]), NORTH, quad_corners(ORIGIN, (1, 1), SOUTH))
    assert_close(bake.irradiance([(0, 0, -0.5), (0, 0, 0.5)], [SOUTH, NORTH]), 2 * share, 0.03)
    assert_close(bake.irradiance(ORIGIN, SOUTH), 3 * share, 0.03)
    assert bake.irradiance(ORIGIN, NORTH).max() == 0


@pytest.mark.parametrize("quality", QUALITIES)
def test_a_ball_with_a_lamp_in_it_is_a_room(lumel, quality):
    """In a sphere, the bounce is even: E = I / r^2 / (1 - albedo). A probe there is not buried."""
    scene = Scene().light("lamp", "point", (3, 0, 0), intensity=4)
    scene.grid("air", (3.5, 0, 0), (0.1,) * 3, (1, 1, 1))
    scene.sphere("ball", (3, 0, 0), 1, scene.material(0.5, double_sided=True), rings=16, segments=32,
                 scale=(2, 2, 2))
    bake = lumel.bake(scene, density=4, quality=quality)
    points, normals, light = readings(bake, "ball", 2)
    is_inside = ((points - (3, 0, 0)) * normals).sum(1) < 0
    assert is_inside.mean() == 0.5 and light[~is_inside].max() == 0
    assert_close(light[is_inside], 2, QUALITIES[quality] + 0.02)
    assert bake.grid()["valid"].all()


def solid(size=ROOM):
    scene = Scene().sky((1, 1, 1))
    return scene.box("solid", ORIGIN, size, scene.material(0, name="paint", double_sided=True))


@pytest.mark.parametrize("scene, is_room", [
    (solid(), False),
    (solid().light("sun", "sun"), False),
    (solid().light("lamp", "point", (0, 0.85, 0)), False),
    (solid().grid("air", ORIGIN, 3 * ROOM, (2, 2, 2)), False),
    (solid().light("lamp", "spot", ROOM * 0.48), True),
    (solid().light("panel", "area", (0, 0.8001, 0), size=(0.5, 0.5)), True),
    (solid(ROOM / 50).light("lamp", "point"), True),
    (solid().grid("air", ORIGIN, ROOM, (2, 2, 2)), True),
    ((lit := solid()).quad("panel", (0, 0.7, 0), (0.5, 0.5), DOWN, lit.material(0, 5)), True),
], ids=["empty", "sun", "lamp outside", "grid around", "lamp in a corner", "flush", "tiny", "grid",
        "emitter"])
def test_the_inside_of_a_solid_has_texels_only_in_a_room(lumel, scene, is_room):
    bake = lumel.bake(scene, density=4, quality="preview")
    assert triangle_count(bake, "solid") == (24 if is_room else 12)


def test_only_the_part_of_a_mesh_that_is_a_room_gets_backs(lumel):
    """One mesh: a room with a crate and a screen in it, and a block beside it."""
    crate, block = ((box_mesh((0.4,) * 3)[0] + place, box_mesh()[1])
                    for place in [(0.5, -0.4, 0.3), (3, 0, 0)])
    screen = quad_corners((0, 0, -0.6), (0.5, 0.5), NORTH), QUAD_INDICES
    scene = Scene().light("lamp", "point")
    scene.node("level", scene.mesh(*joined(box_mesh(ROOM), crate, block, screen),
                                   material=scene.material(0, double_sided=True)))
    bake = lumel.bake(scene, density=8, quality="preview")
    assert triangle_count(bake, "level") == 24 + 12 + 12 + 4
    assert_close(bake.irradiance((0, 0, -0.6), SOUTH), 1 / 0.6 ** 2, 0.05)


def test_a_room_with_a_small_window_needs_no_lamp(lumel):
    """The roof is a frame around a hole of 20 cm."""
    walls = np.delete(box_mesh((3, 2, 3))[0].reshape(6, 4, 3), 1, 0)
    rim, hole = (quad_corners((0, 1, 0), (side, side)) for side in (3, 0.2))
    roof = [(rim[k - 1], rim[k], hole[k], hole[k - 1]) for k in range(4)]
    scene = Scene().sky((100, 100, 100))
    scene.node("hut", scene.mesh(*joined(*((quad, QUAD_INDICES) for quad in [*walls, *roof])),
                                 material=scene.material(0, double_sided=True)))
    bake = lumel.bake(scene, density=4)
    points = np.array([(0, -1, 0), (0.8, -1, -0.5)])
    assert triangle_count(bake, "hut") == 36
    assert_close(bake.irradiance(points, UP)[:, 0], 100 * polygon_irradiance(points, UP, hole), 0.08)


def test_the_hollows_of_a_level_get_no_texels(lumel):
    """One mesh: a floor, a pillar with no bottom and a rug. Only the floor's back can be seen."""
    pillar = np.delete(box_mesh((0.4, 2, 0.4))[0].reshape(6, 4, 3), 4, 0) + (1, 1, 1)
    quads = [quad_corners(ORIGIN, (4, 4)), quad_corners((-1, 0.002, 0), (1, 1)), *pillar]
    scene = Scene().sky((1, 1, 1))
    scene.node("level", scene.mesh(*joined(*((quad, QUAD_INDICES) for quad in quads)),
                                   material=scene.material(double_sided=True)))
    assert triangle_count(lumel.bake(scene, density=4, quality="preview"), "level") == 2 * len(quads) + 2


def test_a_glass_box_shows_its_inside(lumel):
    scene = Scene().sky((1, 1, 1))
    scene.box("case", ORIGIN, (0.4,) * 3, scene.material(0, alpha=0.5, alpha_mode="BLEND", double_sided=True))
    assert_close(lumel.bake(scene, density=16).irradiance((0, -0.2, 0), UP), np.pi / 2, 0.05)


def test_backs_follow_edits_and_move_nothing_else(lumel):
    scene = solid().light("lamp", "point", (4, 0, 0), intensity=3).quad("far", (0, -9, 0), (1, 1))
    lamp = np.array((0.1, 0.2, -0.1))
    steps = [(change("light", "lamp", position=lamp), True),
             (change("material", "paint", double_sided=False), False),
             (change("material", "paint", double_sided=True), True),
             (move("solid", (0, 5, 0)), False),
             (move("solid", ORIGIN), True), (remove("light", "lamp"), False)]
    with lumel.open(scene, density=8) as resident:
        first = resident.export("preview")
        for edit, is_room in steps:
            resident.edit(edit, wait="preview")
            bake = resident.export("preview")
            assert triangle_count(bake, "solid") == (24 if is_room else 12)
            assert bake.objects["far"] == first.objects["far"]
            if is_room:
                expected = 3 * lamp_irradiance(WALLS, -AXES, lamp)
                assert_close(bake.irradiance(WALLS, -AXES)[:, 0], expected, 0.03)


def test_a_lamp_that_moves_within_a_room_keeps_the_layout(lumel):
    with lumel.open(solid().light("lamp", "point"), density=4) as resident:
        before = resident.export("preview").files()["layout.bin"]
        resident.edit(change("light", "lamp", position=(0.9, -0.5, 0.3)))
        assert resident.export("preview").files()["layout.bin"] == before


def test_an_earlier_layout_without_backs_keeps_its_fronts(lumel):
    plain = curtain()
    plain.doc["materials"][0]["doubleSided"] = False
    before = lumel.bake(plain, density=7, quality="preview")
    after = lumel.bake(curtain(), layout_from=before)
    assert_both_sides_are_lit(after)
    assert after.surface("curtain").texels[:2] == pytest.approx(before.surface("curtain").texels, abs=1e-3)


@pytest.mark.parametrize("lean", [0, -0.1])
@pytest.mark.parametrize("double_sided", [False, True])
def test_a_card_is_shaded_by_normals_in_its_plane(lumel, double_sided, lean):
    """Grass whose normals point up is lit as the ground is. A sun behind it counts if it is double-sided."""
    scene = Scene().light("front", "sun", direction=(0, -0.8, -0.6), intensity=10, color=(1, 0, 0))
    scene.light("behind", "sun", direction=(0, -0.6, 0.8), intensity=10, color=(0, 1, 0))
    scene.node("grass", scene.mesh(quad_corners(ORIGIN, (1, 1), SOUTH), QUAD_INDICES,
                                   [unit((0, 1, lean))] * 4,
                                   material=scene.material(0, double_sided=double_sided)))
    _, normals, light = lumel.bake(scene, density=8).texels("grass")
    assert (normals[:, 2] < 0).any() == double_sided
    assert_close(light[normals[:, 2] > 0], (8, 6 * double_sided, 0), 0.01)
    assert_close(light, (8, 6 * double_sided, 0), 0.01 + 1.5 * abs(lean))


def test_a_card_is_sampled_where_it_is(lumel):
    """Normals in its plane imply no smooth surface to lift the samples to."""
    lamp = (0, 1.5, 0.5)
    scene = Scene().light("lamp", "point", lamp)
    scene.node("grass", scene.mesh(quad_corners(ORIGIN, (1, 1), SOUTH), QUAD_INDICES, [UP] * 4))
    points, _, light = lumel.bake(scene, density=16).texels("grass")
    assert_close(light[:, 0], lamp_irradiance(points, UP, lamp), 0.03)


def test_backs_of_a_smooth_shell_have_smooth_normals(lumel):
    """A dome, seen from under it."""
    positions, indices, normals = sphere_mesh(1, 12, 16)
    indices = indices.reshape(-1, 3)
    scene = Scene().light("lamp", "point")
    scene.node("dome", scene.mesh(positions, indices[(positions[indices, 1] > 0.1).all(1)], normals,
                                  material=scene.material(0, double_sided=True)))
    glb = lumel.bake(scene, density=6, quality="preview").glb
    corners, shading = (glb.corners(glb.find("dome")[0], name) for name in ("POSITION", "NORMAL"))
    faces = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    outwards = np.sign((faces * corners[:, 0]).sum(1))
    assert outwards.sum() == 0
    assert shading == pytest.approx(corners * outwards[:, None, None], abs=1e-5)
