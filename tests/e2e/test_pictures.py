"""What `lumel render` draws. Most of these look straight down, with +X to the right and -Z on top."""
import numpy as np
import pytest

import hut
from bake_folder import read_image
from builder import DOWN, Scene
from programs import options

SIDE, HEIGHT = 64, 10
ABOVE = {"eye": (0, HEIGHT, 0), "target": (0, 0, 0), "field": 2 * np.arctan(3 / HEIGHT),
         "size": f"{SIDE}x{SIDE}", "white": 10}
RED, GREEN, BLUE = range(3)


def render(lumel, source, **settings):
    """Linear RGB pixels."""
    lumel.run("render", source, "-o", "picture.png", *options(**settings))
    pixels = read_image(lumel.folder / "picture.png")[..., :3]
    return np.where(pixels <= 0.04045, pixels / 12.92, ((pixels + 0.055) / 1.055) ** 2.4)


def seen_at(picture, x, z, y=0):
    column, row = (np.array([x, z]) * HEIGHT / (HEIGHT - y) / 6 + 0.5) * SIDE
    return picture[int(row), int(column)]


def yard():
    """Under 5 lux: a floor, a textured rug at twice the density, a block and a glowing tile."""
    scene = Scene().light("sun", "sun", direction=DOWN, intensity=5)
    texture = scene.texture([[(255, 0, 0)] * 2 + [(0, 0, 255)] * 2] * 2)
    scene.quad("floor", (0, 0, 0), (4, 4), material=scene.material((0.8, 0.4, 0.2)))
    scene.quad("rug", (-1, 0.1, -1), (1.6, 1.6), material=scene.material(1, texture=texture), density_scale=2)
    scene.box("block", (1, -0.4, 1), (1.5, 1, 1.5))
    scene.quad("tile", (1, 0.1, -1), (1, 1), material=scene.material(0, (0, 1, 0)))
    return scene.grid("air", (-1, 1, 1), (3, 1, 3), (1, 1, 1))


@pytest.fixture(scope="module")
def bake(module_lumel):
    return module_lumel.bake(yard(), density=8, bounces=0, samples=16)


def test_lit_is_albedo_times_light_plus_emission(lone_lumel, bake):
    picture = render(lone_lumel, bake, **ABOVE)
    assert seen_at(picture, -1, 1) == pytest.approx([0.4, 0.2, 0.1], abs=0.01)
    assert seen_at(picture, -1.4, -1) == pytest.approx([0.5, 0, 0], abs=0.01)
    assert seen_at(picture, -0.6, -1) == pytest.approx([0, 0, 0.5], abs=0.01)
    assert seen_at(picture, 1, -1) == pytest.approx([0, np.pi / 10, 0], abs=0.01)
    assert seen_at(picture, 2.5, 0).max() < 0.03


def test_light_has_no_albedo(lone_lumel, bake):
    picture = render(lone_lumel, bake, show="light", **ABOVE)
    assert np.array([seen_at(picture, -1, z) for z in (-1, 1)]) == pytest.approx(0.5, abs=0.01)


def test_shadow_edges_have_no_stairs_and_a_sealed_hut_stays_black(lumel):
    bake, white, height = lumel.bake(hut.hut(), **hut.SETTINGS), 2 * hut.SUNLIGHT, 500
    picture = render(lumel, bake, show="light", eye=(0, height, 0), target=(0, 0, 0), size="256x256",
                     field=2 * np.arctan(hut.REACH / height), white=white)
    hut.assert_dark_inside(bake, hut.from_above(picture * white))
    hut.assert_straight_shadow(bake, hut.from_above(picture * white))


def test_a_prop_shows_the_probes_on_its_smooth_or_far_side_and_is_black_without(lumel):
    scene = Scene().light("sun", "sun", direction=(-1, -1, 0), intensity=5).quad("floor", (0, -2, 0), (1, 1))
    unlit = {"lightmapped": False, "casts": False}
    scene.sphere("ball", (0, 0, 0), 1, rings=2, segments=4, **unlit)
    scene.quad("sheet", (2, 0, 0), (1, 1), DOWN, scene.material(double_sided=True), **unlit)
    unprobed = lumel.bake(scene, quality="preview", density=2, probes="none")
    assert not seen_at(render(lumel, unprobed, **ABOVE), 2, 0).any()
    bake = lumel.bake(scene.grid("air", (0, 0, 0), (6, 2, 2), (1, 1, 1)), quality="preview", density=2)
    picture = render(lumel, bake, show="light", **ABOVE)
    upwards = np.array(lumel.sample(bake, (0, 1, 0), (0, 1, 0), probes=True)) / ABOVE["white"]
    assert seen_at(picture, 2, 0) == pytest.approx(upwards, rel=0.02)
    apex = slice(SIDE // 2 - 1, SIDE // 2 + 1)
    assert picture[apex, apex] == pytest.approx(upwards[0], rel=0.1)


def test_density_is_green_at_the_scenes_and_red_at_twice(lone_lumel, bake):
    picture = render(lone_lumel, bake, show="density", **ABOVE)
    assert [seen_at(picture, -1, z).argmax() for z in (1, -1)] == [GREEN, RED]


def test_validity_marks_the_floor_inside_the_block(lone_lumel, bake):
    assert seen_at(render(lone_lumel, bake, show="validity", **ABOVE), -1, 1).argmax() == GREEN
    within = ABOVE | {"eye": (1, 0.05, 1), "target": (1, 0, 1)}
    assert seen_at(render(lone_lumel, bake, show="validity", **within), 0, 0).argmax() == RED


def test_atlas_shows_the_page(lone_lumel, bake):
    height, width, _ = bake.page().shape
    picture = render(lone_lumel, bake, show="atlas", size=f"{width}x{height}", white=10)
    assert picture[bake.states() > 0] == pytest.approx(bake.page()[bake.states() > 0] / 10, abs=0.01)


def test_probes_are_spheres_lit_as_the_meter_reads(lone_lumel, bake):
    sphere = seen_at(render(lone_lumel, bake, show="probes", **ABOVE), -1, 1, y=1)
    reading = lone_lumel.sample(bake, (-1, 1, 1), (1, 9, -1), probes=True)
    assert sphere == pytest.approx(np.array(reading) / 10, abs=0.03)


def test_a_resident_scene_looks_like_its_folder_and_the_camera_is_reported(lumel, bake):
    with lumel.open(yard(), density=8, bounces=0, samples=16) as resident:
        resident.wait()
        (drawn,) = lumel.json("render", resident.name, "-o", "first.png", "--size", "96x54")
        chosen = render(lumel, resident.name, size="96x54")
    camera = {key: drawn[key] for key in ("eye", "target", "field", "white")}
    again = render(lumel, bake, size="96x54", **camera)
    assert chosen.std() > 0.05 and np.abs(again - chosen).mean() < 0.002


def test_the_preview_of_a_closed_house_is_taken_inside(lumel):
    scene = Scene().box("outside", (0, 1.5, 0), (8.4, 3.4, 6.4))
    scene.box("inside", (0, 1.5, 0), (8, 3, 6), inward=True)
    scene.box("table", (1, 0.4, 1), (1, 0.8, 2)).light("lamp", "point", (0, 2.5, 0), intensity=50)
    house = lumel.bake(scene, density=4, quality="preview")
    (drawn,) = lumel.json("render", house, "-o", "picture.png")
    assert (np.abs(np.array(drawn["eye"]) - (0, 1.5, 0)) < (4, 1.5, 3)).all()
    assert read_image(house.path / "preview.png")[..., :3].mean() > 0.3
    assert "has no probes" in lumel.refusal("render", house, "-o", "picture.png", "--show", "probes")
    assert "cannot be written" in lumel.refusal("render", house, "-o", "nowhere/picture.png")


def test_a_sunlit_room_is_seen_from_within_and_not_through_its_window(lumel):
    scene = Scene().sky((0.5, 0.7, 1)).light("sun", "sun", direction=(1, -0.7, 0.2), intensity=20)
    blocks = [((0, -0.1, 0), (8, 0.2, 6)), ((0, 3.1, 0), (8, 0.2, 6)), ((0, 1.5, -2.9), (8, 3, 0.2)),
              ((0, 1.5, 2.9), (8, 3, 0.2)), ((3.9, 1.5, 0), (0.2, 3, 5.6)), ((-3.9, 1.5, -2), (0.2, 3, 1.6)),
              ((-3.9, 1.5, 2), (0.2, 3, 1.6)), ((1, 0.4, 1), (1, 0.8, 2))]
    for index, (centre, size) in enumerate(blocks):
        scene.box(f"block-{index}", centre, size)
    (drawn,) = lumel.json("render", lumel.bake(scene, density=4, quality="preview"), "-o", "picture.png")
    assert (np.abs(np.array(drawn["eye"]) - (0, 1.5, 0)) < (4, 1.5, 3)).all()
