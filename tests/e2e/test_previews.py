"""An edit is answered with bounced light, and costs nothing where it changes nothing."""
import numpy as np
import pytest

from builder import Scene, turn
from edits import add_box, add_sphere, change, move, remove, set_box_mesh

pytestmark = pytest.mark.samples

PREVIEW_ERROR = 0.16  # the yard is only 30 texels wide, and its bounce changes sharply
SETTINGS = {"density": 10, "indirect_only": True}

# A yard with two walls, so that the sky gets in. Only the lamp's bounce is baked.
YARD = (change("material", "plaster", albedo=(0.8, 0.75, 0.7)) +
        change("material", "soot", albedo=(0.1, 0, 0)) +
        add_box("floor", (0, -0.1, 0), (3, 0.2, 3), material="plaster") +
        add_box("back", (0, 1, -1.4), (3, 2, 0.2), material="plaster") +
        add_box("left", (-1.4, 1, 0.1), (0.2, 2, 2.8), material="plaster") +
        add_box("crate", (-0.3, 0.4, -0.3), (1.2, 0.8, 1.2), material="soot") +
        add_sphere("ball", (0.8, 0.5, 0.7), 0.5, material="plaster") +
        change("light", "lamp", position=(-0.3, 1.5, -0.3), intensity=10))
EDITS = {
    "move": move("crate", (0.8, 0.4, -0.6), rotation=turn((0, 1, 0), 0.1)),
    "add": add_sphere("shade", (-0.75, 1.4, -0.75), 0.22, material="soot"),
    "remove": remove("object", "crate"),
    "mesh": set_box_mesh("crate", (0.4, 0.8, 0.4)),
    "material": change("material", "plaster", albedo=(0.3, 0.8, 0.3)),
    "emission": change("material", "soot", emission=(0, 1, 2)),
    "light": change("light", "lamp", position=(0.7, 1.6, 0), color=(1, 0.5, 0.2)),
    "sky": change("environment", color=(0.1, 0.2, 0.4)),
    "settings": change("settings", bounces=1),
}


def error(bake, truth, name):
    points, normals, light = bake.texels(name)
    chosen = slice(None, None, max(len(points) // 150, 1))
    expected = truth.irradiance(points[chosen], normals[chosen], name)
    return np.array([np.abs(light[chosen] - expected).sum(), expected.sum()]) * len(points) / len(expected)


def relative_error(bake, truth):
    """Over the objects that no edit moves."""
    difference, total = sum(error(bake, truth, name) for name in ("back", "left", "ball"))
    return difference / total


@pytest.fixture(scope="module")
def unedited(module_lumel):
    return module_lumel.bake(Scene(), [YARD], **SETTINGS)


@pytest.mark.parametrize("kind", EDITS)
def test_every_kind_of_edit_gets_a_preview(lumel, unedited, kind):
    preview = lumel.bake(Scene(), [YARD, EDITS[kind]], quality="preview", **SETTINGS)
    truth = lumel.bake(Scene(), [YARD + EDITS[kind]], **SETTINGS)
    cold = lumel.bake(Scene(), [YARD + EDITS[kind]], quality="preview", **SETTINGS)
    assert relative_error(preview, cold) <= 0.01
    assert relative_error(preview, truth) <= PREVIEW_ERROR
    assert relative_error(unedited, truth) > 2 * PREVIEW_ERROR, "the edit is too slight to prove anything"


def sealed_room(name, x):
    """With pages of its own."""
    return (add_box(name, (x, 1, 0), (3, 2, 3), inward=True, group=name) +
            add_box(f"{name}-crate", (x, 0.3, 0), (0.6, 0.6, 0.6), group=name) +
            change("light", f"{name}-lamp", position=(x + 0.5, 1.6, 0.4), intensity=10))


@pytest.mark.parametrize("edit", [
    move("here-crate", (0.4, 0.3, 0.2)), change("light", "here-lamp", color=(1, 0.2, 0.2)),
    remove("object", "here-crate"), add_sphere("ball", (-1, 1, 0), 0.3, group="here"),
    change("material", "red", albedo=(0.7, 0.1, 0.1)) + change("object", "here-crate", material="red"),
], ids=["move", "light", "remove", "add", "material"])
def test_an_untouched_room_is_neither_changed_nor_sent_again(lumel, edit):
    with lumel.open(Scene(), density=10, samples=16) as resident:
        rooms = sealed_room("here", 0) + sealed_room("there", 5) + sealed_room("yonder", 10)
        (cold,) = resident.edit(rooms, wait="final")
        before = resident.export()
        resident.edit(change("settings", quality="preview"), wait="preview")
        (previewed,) = resident.edit(edit, wait="preview")
        during = resident.export("preview")
        (refined,) = resident.edit(change("settings", quality="final"), wait="final")
        after = resident.export()

    page = after.manifest["pages"][after.objects["here"]["page"]]
    own_tiles = np.ceil(page["width"] / 32) * np.ceil(page["height"] / 32)
    assert 0 < previewed["tiles"] <= own_tiles and 0 < refined["tiles"] <= own_tiles
    assert previewed["rays"] + refined["rays"] < cold["rays"] / 2
    for name in ("there", "yonder"):
        number = before.objects[name]["page"]
        assert before.objects[name] == after.objects[name]
        assert before.page(number).tobytes() == during.page(number).tobytes() == after.page(number).tobytes()


GLOW = change("material", "glow", emission=(4, 3, 2))


def patch_rays(lumel, resident):
    profile = lumel.json("status", resident.name, "--profile")[-1]
    return sum(kernel["rays"] for kernel in profile["kernels"] if kernel["name"] == "update_patches")


@pytest.mark.parametrize("has_roofs", [False, True])
def test_moving_an_emitter_costs_no_more_in_a_larger_level(lumel, has_roofs):
    """The rays of a roof's underside, which hit nothing, fill all the space below it."""
    def rays(room_count):
        rooms = [edit for number in range(room_count) for edit in sealed_room(f"room-{number}", 10 * number)]
        rooms += [edit for number in range(room_count * has_roofs)
                  for edit in add_box(f"roof-{number}", (0, 1.4, 200 + 200 * number), (2, 0.1, 2))]
        with lumel.open(Scene(), density=5) as resident:
            resident.edit(change("settings", quality="preview") + rooms + GLOW +
                          add_box("prop", (-0.8, 1, 0), (0.3, 0.3, 0.3), material="glow"), wait="preview")
            before = patch_rays(lumel, resident)
            resident.edit(move("prop", (-0.7, 1, 0)), wait="preview")
            return patch_rays(lumel, resident) - before

    assert 0 < rays(30) <= 1.2 * rays(3)


@pytest.mark.parametrize("edit", [move("prop", (-28, 1.5, 0.5)), remove("object", "prop"),
                                  change("material", "glow", emission=(0, 1, 9))],
                         ids=["move", "remove", "colour"])
def test_an_edited_emitter_reaches_the_far_end_of_a_hall(lumel, edit):
    """Its light there is under the noise floor, which the lamp in the next room sets."""
    level = (add_box("hall", (0, 1, 0), (60, 2, 2), inward=True, material="soot") + GLOW +
             change("material", "soot", albedo=(0, 0, 0)) + add_box("end", (29, 1, 0), (0.2, 1, 1)) +
             add_box("prop", (-20, 1, 0), (0.3, 0.3, 0.3), material="glow") +
             add_box("yard", (0, 5, 20), (30, 10, 30), inward=True) +
             change("light", "lamp", position=(0, 5, 20), intensity=200))
    before, edited, cold = (
        lumel.bake(Scene(), script, density=2, quality="preview").irradiance((28.9, 1, 0), (-1, 0, 0), "end")
        for script in ([level], [level, edit], [level + edit]))
    assert edited == pytest.approx(cold, rel=0.02, abs=1e-7) and before != pytest.approx(cold, rel=0.2)


def test_an_edit_that_changes_nothing_costs_nothing(lumel):
    with lumel.open(Scene(), density=6, samples=16) as resident:
        _, repeated = resident.edit(YARD, YARD, wait="final")
    assert (repeated["tiles"], repeated["rays"]) == (0, 0)


@pytest.mark.parametrize("fields", [{"casts": False}, {"lod_of": "crate"}])
def test_an_object_that_no_ray_meets_has_its_bounce_in_the_first_preview(lumel, fields):
    """Its underside gets no direct light."""
    scene = Scene().box("room", (0, 1, 0), (3, 2, 3), inward=True).light("lamp", "point", (0, 1.8, 0))
    scene.box("crate", (0, 1, 0), (0.5, 0.5, 0.5), casts=False)
    scene.box("ghost", (0, 1, 0), (0.5, 0.5, 0.5), **fields)
    bakes = [lumel.bake(scene, density=6, quality=quality) for quality in ("preview", "final")]
    preview, final = (bake.irradiance([(0, 0.75, 0)], (0, -1, 0), "ghost") for bake in bakes)
    assert preview == pytest.approx(final, rel=0.25)


def stale_fraction(lumel, level, edit, *place):
    """How much of an edit's change the preview lacks, at some points of an object."""
    level = level + change("material", "black", albedo=(0, 0, 0))
    before, edited, cold = (lumel.bake(Scene(), script, density=10, quality="preview").irradiance(*place)
                            for script in ([level], [level, edit], [level + edit]))
    return np.abs(edited - cold).sum() / np.abs(before - cold).sum()


# A patch of the floor is metres wide, and none of their links meets the shelf.
COARSE_FLOOR = (add_box("floor", (0, -0.1, 0), (12, 0.2, 12), density_scale=0.05) +
                add_box("shelf", (5.2, 0.2, 4), (0.6, 0.05, 0.6)) +
                change("light", "sun", type="sun", direction=(1, -0.5, 0.1), intensity=3))
UNDER_SHELF = [(5.2, 0.175, 4)], (0, -1, 0), "shelf"


def test_a_small_object_gets_the_bounce_of_a_coarse_floor(lumel):
    bakes = [lumel.bake(Scene(), [COARSE_FLOOR], density=10, quality=name) for name in ("preview", "final")]
    preview, final = (bake.irradiance(*UNDER_SHELF) for bake in bakes)
    assert preview == pytest.approx(final, rel=0.25) and final.min() > 0.5


def test_a_wall_parts_the_links_that_end_far_from_it_on_a_coarse_floor(lumel):
    """The hits under the shelf belong to a patch beyond the wall."""
    edit = add_box("wall", (3.8, 0.75, 0), (0.1, 1.5, 30), material="black")
    assert stale_fraction(lumel, COARSE_FLOOR, edit, *UNDER_SHELF) < 0.02


@pytest.mark.parametrize("centre, size", [((8, 0, 0), (0.1, 17, 17)), ((30, 0, 0), (0.1, 60, 60))],
                         ids=["within-the-scene", "beyond-it"])
def test_a_far_screen_takes_the_sky_from_links_that_missed(lumel, centre, size):
    level = (add_box("crate", (0, 0, 0), (1, 1, 1)) + change("environment", color=(1, 1, 1)) +
             add_box("post", (9, 9, 9), (0.3, 0.3, 0.3)) + add_box("stump", (-9, -9, -9), (0.3, 0.3, 0.3)))
    edit = add_box("screen", centre, size, material="black", lightmapped=False)
    assert stale_fraction(lumel, level, edit, [(0.5, 0, 0)], (1, 0, 0), "crate") < 0.02


@pytest.mark.parametrize("index", [20, 41, 62])
def test_new_paint_reaches_one_of_many_boxes_that_share_their_patches_groups(lumel, index):
    places = [(number % 9, 0, number // 9) for number in range(81)]
    level = (set_box_mesh("box", (0.1, 0.1, 0.1)) + change("material", "paint", albedo=(0.9, 0.9, 0.9)) +
             change("light", "sun", type="sun", direction=(0, -1, 0), intensity=3))
    for number, place in enumerate(places):
        level += change("object", f"box-{number}", mesh="box", translation=place, material="black")
    level += add_box("tile", np.add(places[index], (0, -0.3, 0)), (0.5, 0.02, 0.5), material="paint")
    edit = change("material", "paint", albedo=(0.9, 0.1, 0.1))
    underside = [np.add(places[index], (0, -0.05, 0))], (0, -1, 0), f"box-{index}"
    assert stale_fraction(lumel, level, edit, *underside) < 0.02
