"""Lights that light nothing because something shuts them in, and those that only seem to."""
import re

import pytest

from builder import DOWN, Scene, box_mesh, sphere_mesh
from edits import add_box, change, move, remove

QUICK = {"density": 2, "quality": "preview"}


def shut_in(warnings):
    """The object that each light is said to be stopped by."""
    return dict(found.groups() for text in warnings
                if (found := re.match(r"light '(.*)' is shut \w+ by object '([^']*)'.*casts", text)))


def room(double_sided=False):
    """A double-sided one faces outwards, as a modeller's cube does."""
    scene = Scene()
    return scene.box("room", (0, 1.5, 0), (6, 3, 6), scene.material(double_sided=double_sided),
                     inward=not double_sided)


@pytest.mark.parametrize("double_sided", [False, True])
def test_each_lamp_that_is_shut_in_is_named_with_its_shell(lumel, double_sided):
    scene = room()
    solid, glass = scene.material(double_sided=double_sided), scene.material(transmission=0.9)
    scene.sphere("bulb", (0, 1, 0), 0.1, solid).light("filament", "point", (0.03, 1, 0))
    scene.box("ceiling", (0, 2.5, 0), (7, 0.3, 7), solid)
    scene.light("down", "spot", (1, 2.4, 1), DOWN, style="hall")
    scene.light("panel", "area", (-1, 2.45, 1), DOWN, size=(0.5, 0.5)).light("sunk", "point", (-2, 2.5, -2))
    scene.sphere("globe", (2, 1, 0), 0.1, glass).light("in-glass", "point", (2, 1, 0))
    scene.sphere("prop", (-2, 1, 0), 0.1, solid, casts=False).light("in-prop", "point", (-2, 1, 0))
    scene.light("unshadowed", "point", (0, 1, 0), shadows=False).light("off", "point", (0, 1, 0), mode="off")
    scene.light("flush", "area", (1, 2.35, -1), DOWN, size=(0.5, 0.5))
    assert shut_in(lumel.bake(scene, **QUICK).warnings) == {
        "filament": "bulb", "down": "ceiling", "panel": "ceiling", "sunk": "ceiling"}


@pytest.mark.parametrize("double_sided", [False, True])
def test_lamps_in_a_closed_room_draw_no_warning(lumel, double_sided):
    scene = room(double_sided).light("middle", "point", (0, 2, 0))
    scene.light("corner", "point", (2.97, 2.97, 2.97))
    scene.light("cove", "point", (0, 2.98, 2.98)).light("washer", "spot", (2.9, 1, 0), (1, 0, 0))
    positions, indices = box_mesh((0.2, 0.2, 0.2))
    scene.node("shade", scene.mesh(positions, indices[6:]), translation=(-1, 2, 0))
    scene.light("shaded", "point", (-1, 2, 0)).light("sun", "sun")
    assert shut_in(lumel.bake(scene, **QUICK).warnings) == {}


@pytest.mark.parametrize("double_sided", [False, True])
def test_a_lamp_in_a_model_of_a_room_draws_no_warning(lumel, double_sided):
    scene = Scene().light("lamp", "point")
    walls = scene.material(double_sided=double_sided)
    scene.box("model", (0, 0, 0), [0.3] * 3, walls, inward=not double_sided)
    assert shut_in(lumel.bake(scene, **QUICK).warnings) == {}


@pytest.mark.parametrize("shell, is_named", [("dome", True), ("two-sided dome", True), ("holed dome", False),
                                             ("building", False)])
def test_a_sun_outside_a_sky_dome_is_named(lumel, shell, is_named):
    scene = Scene().quad("field", (0, 0, 0), (60, 60)).light("sun", "sun", direction=(0.3, -1, 0.2))
    positions, indices, _ = sphere_mesh(20)
    faces = indices.reshape(-1, 3)[:, ::1 if shell in ("building", "two-sided dome") else -1]
    if shell == "holed dome":
        heights = positions[faces].mean(1)[:, 1]
        faces = faces[abs(heights - 15) > abs(heights - 15).min() + 1e-6]
    material = scene.material(double_sided=shell == "two-sided dome")
    scene.node("dome", scene.mesh(positions, faces, material=material), lightmapped=False)
    assert shut_in(lumel.bake(scene, **QUICK).warnings) == ({"sun": "dome"} if is_named else {})


def test_the_warning_follows_edits(lumel):
    scene = room().light("lamp", "point", (0, 1, 0))
    steps = [(add_box("crate", (0, 1, 0), (1, 1, 1)), True),
             (change("light", "lamp", position=(2, 1, 0)), False),
             (move("crate", (2, 1, 0)), True), (change("light", "lamp", intensity=5), True),
             (change("object", "crate", casts=False), False), (change("object", "crate", casts=True), True),
             (remove("object", "crate"), False)]
    with lumel.open(scene, density=2, samples=1) as resident:
        for edit, is_shut_in in steps:
            resident.edit(edit, wait="preview")
            assert shut_in(resident.status()["warnings"]) == ({"lamp": "crate"} if is_shut_in else {})


def test_a_bake_leaves_out_a_warning_that_its_edits_put_right(lumel):
    scene = room().sphere("bulb", (0, 1, 0), 0.1).light("lamp", "point", (0, 1, 0))
    assert shut_in(lumel.bake(scene, edits=[move("bulb", (1, 1, 0))], **QUICK).warnings) == {}


def test_a_move_far_from_a_shut_in_lamp_does_not_test_it_again(lumel):
    scene = room().sphere("bulb", (2, 1, 2), 0.1).light("filament", "point", (2, 1, 2))
    with lumel.open(scene.box("crate", (-2, 1, -2), (0.5, 0.5, 0.5)), density=2) as resident:
        def launches(*edits):
            resident.edit(*edits, wait="preview")
            kernels = lumel.json("status", resident.name, "--profile")[-1]["kernels"]
            return next(kernel["launches"] for kernel in kernels if kernel["name"] == "find_shell")

        before = launches(change("settings", quality="preview"))
        assert launches(move("crate", (-1.5, 1, -2))) == before
        assert shut_in(resident.export("preview").warnings) == {"filament": "bulb"}
        assert launches(move("bulb", (1, 1, 2))) > before
        assert not shut_in(resident.export("preview").warnings)
