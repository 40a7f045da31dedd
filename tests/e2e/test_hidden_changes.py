"""Edits that change the light in ways that are easy to overlook."""
import numpy as np
import pytest

from builder import DOWN, Scene
from edits import change
from readings import mean_error

pytestmark = pytest.mark.samples

SETTINGS = {"density": 4, "samples": 16}


def floor_light(bake):
    return bake.texels("floor")[2].mean(0)


def test_the_back_of_a_black_sheet_is_painted(lumel):
    def porch(albedo):
        scene = Scene().quad("floor", (0, 0, 0), (1, 1)).light("lamp", "point", (0, 2, 0), mode="indirect")
        paint = scene.material(albedo, name="paint", double_sided=True)
        return scene.quad("roof", (0, 3, 0), (6, 6), material=paint)

    edited = lumel.bake(porch(0), [change("material", "paint", albedo=[0.8] * 3)], **SETTINGS)
    assert floor_light(edited) == pytest.approx(floor_light(lumel.bake(porch(0.8), **SETTINGS)), rel=0.02)


def test_a_grid_keeps_its_bounces_when_the_scene_gives_them_up(lumel):
    def room(albedo):
        scene = Scene().light("lamp", "point", (0, 0.5, 0), mode="indirect")
        scene.grid("air", (0, 0, 0), (1, 1, 1), (1, 1, 1), bounces=1)
        return scene.box("room", (0, 0, 0), (2, 2, 2), scene.material(albedo, name="walls"), inward=True)

    edits = [change("settings", bounces=0), change("material", "walls", albedo=[0.8] * 3)]
    edited = lumel.bake(room(0.2), edits, bounces=1, **SETTINGS)
    fresh = lumel.bake(room(0.8), bounces=0, **SETTINGS)
    assert edited.grid()["sh"][0, 0] == pytest.approx(fresh.grid()["sh"][0, 0], rel=0.02)


def test_a_lamp_takes_a_color_that_its_map_lacks(lumel):
    projector = (change("image", "red", width=1, height=1, pixels=(255, 0, 0, 255)) +
                 change("light", "lamp", type="projector", position=(0, 1, 0), direction=DOWN, map="red"))
    bake = lumel.bake(Scene().quad("floor", (0, 0, 0), (1, 1)),
                      [projector, change("light", "lamp", color=(0, 1, 0))], **SETTINGS)
    assert not floor_light(bake).any()


def test_noise_that_the_direct_light_hid_is_refined_when_it_goes(lumel):
    def room(mode):
        scene = Scene().light("lamp", "point", (0, 0.7, 0), mode=mode).box("crate", (0, 0, 0), (0.7,) * 3)
        return scene.box("room", (0, 0, 0), (3, 2, 3), scene.material(0.15), inward=True)

    truth = lumel.bake(room("indirect"), density=6, samples=1024, seed=1).texels("room")[2]
    edited = lumel.bake(room("baked"), [change("light", "lamp", mode="indirect")], density=6)
    fresh = lumel.bake(room("indirect"), density=6)
    assert mean_error(edited.texels("room")[2], truth) < 1.2 * mean_error(fresh.texels("room")[2], truth)


def test_a_plinth_whose_only_patch_is_under_its_pillar_follows_the_room(lumel):
    def room(albedo):
        scene = Scene().light("lamp", "point", (0.5, 0.5, 0), mode="indirect")
        scene.quad("floor", (0, -0.5, 0), (0.7, 0.7)).box("pillar", (0, -0.5, 0), (0.45, 0.4, 0.45))
        return scene.box("room", (0, 0, 0), (2, 2, 2), scene.material(albedo, name="walls"), inward=True)

    edited = lumel.bake(room(0.2), [change("material", "walls", albedo=[0.8] * 3)], **SETTINGS)
    assert floor_light(edited) == pytest.approx(floor_light(lumel.bake(room(0.8), **SETTINGS)), rel=0.02)


def test_shadows_follow_moves_among_many_objects(lumel):
    """The tree over so many is refitted after a short move, and built again after a long one."""
    def yard(places):
        scene = Scene().quad("floor", (0, 0, 0), (10, 10)).light("sun", "sun")
        for index, (x, z) in enumerate(places):
            scene.box(f"crate-{index}", (x, 1, z), (0.5, 0.5, 0.5))
        return scene

    random, settings = np.random.default_rng(1), {"density": 4, "bounces": 0, "samples": 4}
    places = np.array([(x, z) for x in range(-4, 5) for z in range(-4, 5)], float)
    before, moves = yard(places), []
    for index, reach in zip(random.integers(len(places), size=12), [0.3, 0.3, 4] * 4):
        places[index] += random.uniform(-reach, reach, 2)
        moves.append(change("object", f"crate-{index}", translation=[places[index][0], 1, places[index][1]]))
    edited, fresh = lumel.bake(before, moves, **settings), lumel.bake(yard(places), **settings)
    assert mean_error(edited.texels("floor")[2], fresh.texels("floor")[2]) < 0.001
