"""The look-up that leaves hidden probes out, in two rooms with a wall between them."""
import json

import numpy as np
import pytest

from bake_folder import read_image
from builder import UP, Scene, unit
from closed_forms import assert_close, probe_look_up
from edits import add_box, change, move, remove
from programs import options

EAST, WEST = np.array([1, 0, 0]), np.array([-1, 0, 0])
WALL_X = 0.17  # between two layers of probes


def rooms(thickness=0.02, door=0, **frame):
    """The west room has a lamp. The east one is sealed, unless the wall has a door of this width."""
    scene = Scene().node("frame", **frame)
    scene.box("shell", (0, 1, 0), (6, 2, 4), inward=True, parent="frame")
    for name, side in (("wall", 1), ("other", -1)):
        scene.box(name, (WALL_X, 1, side * (1.1 + door / 2)), (thickness, 2.2, 2.2), parent="frame")
    return scene.light("lamp", "point", (-1.4, 1.3, 0.4), intensity=1e4, parent="frame")


def with_grid(scene):
    return scene.grid("air", (0, 1, 0), (6, 2, 4), (6, 2, 4), placement="centres")


def lux(lumel, source, point, normal, **more):
    return lumel.sample(source, point, normal, probes=True, **more)[1]


def visibility_of(bake):
    data = (bake.path / "probes.bin").read_bytes()
    return data[data.index(b"VISI"):]


@pytest.mark.parametrize("seed", range(4))
def test_a_sealed_room_is_dark_at_any_angle_to_the_grid_and_in_its_corners(lumel, seed):
    random = np.random.default_rng(seed)
    turn = unit(random.normal(size=4)) if seed else np.array([0, 0, 0, 1])
    scene = rooms(rotation=turn).grid("air", (0, 0, 0), (8, 8, 8), (13, 13, 13))
    bake = lumel.bake(scene, density=2, quality="preview")

    def turned(vector):
        return vector + 2 * np.cross(turn[:3], np.cross(turn[:3], vector) + turn[3] * vector)

    places = np.column_stack([random.uniform(0.05, 0.3, 16), random.choice([0.05, 0.7, 1.95], 16),
                              random.choice([-1.95, 0.3, 1.95], 16)])
    normals = np.concatenate([[WEST] * 8, unit(random.normal(size=(8, 3)))])
    dark = [(turned(place + WALL_X * EAST), turned(normal)) for place, normal in zip(places, normals)]
    assert [lux(lumel, bake, *at) for at in dark] == [0] * len(dark)
    assert max(lux(lumel, bake, *at, look_up="plain") for at in dark) > 500
    lit = [(turned(place * (-1, 1, 1) + WALL_X * EAST), turned(EAST)) for place in places[:8]]
    assert min(lux(lumel, bake, *at) for at in lit) > 500


@pytest.mark.parametrize("facing", [EAST, unit((1, 0, 1))])
def test_probes_that_lie_in_a_wall_or_in_the_shell_let_no_light_in(lumel, facing):
    scene = Scene().sky((500,) * 3).light("lamp", "point", (-1.4, 1.3, 0.4), intensity=1e4)
    scene.box("shell", (0, 1, 0), (6, 2, 4), inward=True).grid("air", (0, 1, 0), (6, 2, 4), (7, 3, 5))
    scene.quad("wall", (0, 1, 0), (7, 7), facing, scene.material(double_sided=True))
    bake = lumel.bake(scene, density=2, quality="preview")
    for normal in (WEST, UP):
        assert not any(lux(lumel, bake, at, normal) for at in ((0.4, 1, 0.1), (0.3, 0.2, 0), (2.8, 1.8, 1.8)))
        assert min(lux(lumel, bake, at, normal) for at in ((-0.4, 1, 0.1), (-2, 0.1, 0.3))) > 500


def test_the_largest_distance_fits_its_16_bits(lumel):
    """That is the eighth occluder's. Out of range, one device would saturate it and another wrap it."""
    records = visibility_of(lumel.bake(with_grid(rooms()), density=2, quality="preview"))[16:]
    count = len(records) // 196
    distances = np.frombuffer(records, "<u2", offset=4 * count).reshape(count, 96)[:, 31]
    assert 32768 < distances.min() and distances.max() < 65535


def test_it_is_the_plain_blend_where_nothing_is_hidden_and_by_name(lumel):
    bake, normal = lumel.bake(with_grid(rooms()), density=2, quality="preview"), unit((1, 2, -1))
    for point, named in (((-2, 0.01, 1.7), {}), ((-1.2, 1.5, -1), {}), ((0.1, 1, 0), {"look_up": "plain"})):
        assert_close(lux(lumel, bake, point, normal, **named),
                     probe_look_up(bake.grid(), point, normal)[1], 0.001)


@pytest.mark.parametrize("z", [0.1, -0.3])
def test_light_changes_gradually_through_a_door(lumel, z):
    scene = rooms(door=1).grid("air", (0, 1, 0), (6, 2, 4), (12, 4, 8), placement="centres")
    bake = lumel.bake(scene, density=2, quality="preview")
    readings = np.array([lux(lumel, bake, (x, 0.9, z), UP) for x in np.arange(-0.2, 0.5, 0.02)])
    assert readings[0] > 1.3 * readings[-1] > 0 and np.abs(np.diff(readings) / readings[1:]).max() < 0.05


def test_a_round_prop_hides_nothing_from_itself_but_a_door_seals_a_room(lumel):
    scene = rooms(door=1).sphere("ball", (-1.5, 1, -1), 0.3, lightmapped=False)
    scene.box("door", (WALL_X, 1, 0), (0.04, 2.2, 1.1), lightmapped=False)
    bake = lumel.bake(with_grid(scene), density=2, quality="preview")
    assert lux(lumel, bake, (0.3, 1, 0), WEST) == 0
    for normal in unit(np.array([(np.cos(angle), 0.3, np.sin(angle)) for angle in np.arange(0, 2, 0.3)])):
        at = (-1.5, 1, -1) + 0.3 * normal
        assert_close(lux(lumel, bake, at, normal), probe_look_up(bake.grid(), at, normal)[1], 0.001)


def test_clear_glass_hides_nothing(lumel):
    scene = Scene().light("lamp", "point", (-1.4, 1.3, 0.4))
    scene.quad("pane", (WALL_X, 1, 0), (9, 9), EAST, scene.material(1, transmission=1))
    bake = lumel.bake(with_grid(scene), density=1, quality="preview")
    assert_close(lux(lumel, bake, (0.3, 1, 0), WEST), probe_look_up(bake.grid(), (0.3, 1, 0), WEST)[1], 0.001)


@pytest.mark.parametrize("settings", [{}, {"blend_window": 1}])
def test_what_probes_see_follows_edits(lumel, settings):
    edits = [move("wall", (WALL_X, 1, 1.6)), add_box("crate", (1, 0.4, 1), (0.8, 0.8, 0.8)),
             change("grid", "air", counts=(7, 3, 4)), move("crate", (-1, 0.4, -1)), remove("object", "crate"),
             move("wall", (WALL_X, 1, 1.1))]
    fresh = with_grid(rooms())
    fresh.find("air")["extras"]["lumel_counts"] = (7, 3, 4)
    with lumel.open(with_grid(rooms()), density=2, **settings) as resident:
        resident.edit(edits[0], wait="preview")
        assert resident.sample((0.3, 1, 0.2), WEST, probes=True)[1] > 100
        resident.edit(*edits[1:], wait="preview")
        assert visibility_of(resident.export("preview")) == visibility_of(
            lumel.bake(fresh, density=2, quality="preview"))


def test_source_probes_lights_no_texel_of_the_sealed_room(lumel):
    points, _, light = lumel.bake(with_grid(rooms(0.3)), density=6, source="probes", samples=16).texels()
    is_inside = (np.abs(points - (0, 1, 0)) < (3.001, 1.001, 2.001)).all(1)
    assert not light[is_inside & (points[:, 0] > WALL_X + 0.14)].any()
    assert light[is_inside & (points[:, 0] < WALL_X - 0.14)].min() > 100


def test_source_probes_follows_a_wall_that_closes(lumel):
    settings = {"density": 6, "source": "probes", "samples": 16}
    scene = with_grid(rooms(0.3, door=1))
    edits = [move(name, (WALL_X, 1, side * 1.1)) for name, side in (("wall", 1), ("other", -1))]
    points, _, light = lumel.bake(scene, edits, **settings).texels("shell")
    is_indoors = (np.abs(points - (0, 1, 0)) < (3.001, 1.001, 2.001)).all(1)
    assert not light[is_indoors & (points[:, 0] > WALL_X + 0.14)].any()


def test_render_shows_a_prop_in_the_sealed_room_black(lumel):
    scene = rooms().sphere("ball", (0.45, 1, 0), 0.2, lightmapped=False, casts=False)
    bake, peaks = lumel.bake(with_grid(scene), density=2, quality="preview"), []
    for name in ("visible", "plain"):
        lumel.run("render", bake, "-o", f"{name}.png",
                  *options(eye=(0.45, 1, 1), target=(0.45, 1, 0), field=0.3, size="32x32", white=1000,
                           look_up=name))
        peaks.append(read_image(lumel.folder / f"{name}.png")[..., :3].max())
    assert peaks[0] < 0.01 and peaks[1] > 0.3


def test_a_turned_grid_is_read_as_an_upright_one_in_a_scene_that_is_not_turned(lumel):
    turn = [0, np.sin(np.pi / 8), 0, np.cos(np.pi / 8)]
    axes = np.array([[1, 0, 1], [0, np.sqrt(2), 0], [-1, 0, 1]]) / np.sqrt(2)
    fields = {"placement": "centres", "falloff": 1, "parent": "frame"}
    upright, turned = (lumel.bake(rooms(**frame).grid("air", (-1, 1, 0), (3, 2, 2), (3, 2, 2), **fields),
                                  density=2, bounces=0) for frame in ({}, {"rotation": turn}))
    assert turned.grid()["rotation"] == pytest.approx(turn, abs=1e-6)
    normal = unit((-1, 1, 1))
    for point in ((-0.3, 0.6, -0.4), (-0.9, 0.8, -1.5), (0.3, 1, 0)):
        assert lux(lumel, turned, axes @ point, axes @ normal) == pytest.approx(
            lux(lumel, upright, point, normal), rel=0.001)
    again = lumel.bake(turned.path / "scene.glb", quality="preview")
    assert json.dumps(again.manifest["grids"]) == json.dumps(turned.manifest["grids"])
