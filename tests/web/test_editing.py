"""What a designer does to a scene, by mouse and keys."""
import numpy as np
import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

from bake_folder import BakeFolder
from builder import QUAD_INDICES, UP, png_bytes, quad_corners
from editor_page import eventually
from edits import change, move, remove
from yard import IES, OPEN, SHADED, STEP, SUNLIGHT, WALL, WALL_TOP, bare_yard, is_shaded, lux_on_floor, yard


def test_a_dragged_wall_takes_its_shadow_along_and_undo_brings_it_back(edit, items):
    resident, page = edit(yard())
    before = page.picture()
    assert lux_on_floor(before, OPEN) == pytest.approx(SUNLIGHT, rel=0.05)
    assert lux_on_floor(before, SHADED) < SUNLIGHT / 4

    page.pick(WALL_TOP)
    assert page.texts("h2 .name") == ["wall"]
    page.drag_arrow(WALL, STEP)
    page.settle()
    assert items(resident, "object")["wall"]["translation"] == pytest.approx(np.add(WALL, STEP), abs=0.1)
    after = page.picture()
    assert lux_on_floor(after, OPEN) < SUNLIGHT / 4
    near_wall = after.at((0.5, 0, 0.8))
    assert near_wall[0] > 1.1 * near_wall[1] > 0.2, "the wall's red bounce follows it"
    assert page.figure("Latency").endswith(" ms")

    page.press("z", Keys.CONTROL)
    page.settle()
    assert items(resident, "object")["wall"]["translation"] == list(WALL), "a whole drag is one step"
    assert page.picture().at(OPEN) == pytest.approx(before.at(OPEN), abs=0.01)
    assert is_shaded(page, SHADED)

    page.press("z", Keys.CONTROL, Keys.SHIFT)
    page.settle()
    assert is_shaded(page, OPEN)


def test_rotate_scale_duplicate_and_delete_are_all_undone(edit, items):
    resident, page = edit(yard())
    original = items(resident, "object")
    page.select("wall")
    page.press("r")
    page.drag_arrow(WALL, (0, 0, 0.5))
    page.press("e")
    middle = page.project(WALL)
    page.drag(middle + (3, 3), middle + (30, 3))
    page.settle()
    wall = items(resident, "object")["wall"]
    assert wall["scale"][:2] == pytest.approx([1, 1]) and wall["scale"][2] > 1.2
    assert abs(wall["rotation"][3]) < 0.99

    page.press("d", Keys.CONTROL)
    page.fill("Position X", 1.5)
    page.select("wall")
    page.press(Keys.DELETE)
    page.settle()
    objects = items(resident, "object")
    assert sorted(objects) == ["floor", "wall.2"] and objects["wall.2"]["translation"][0] == 1.5

    for _ in range(5):
        page.press("z", Keys.CONTROL)
    page.settle()
    assert items(resident, "object") == original
    assert not page.control("Undo").is_enabled()


def test_a_sheared_object_keeps_its_shape_when_it_is_moved(edit, items):
    resident, page = edit(yard())
    shear = [1, 0, 0, 0, 0.5, 1, 0, 0, 0, 0, 1, 0]
    resident.edit(change("object", "wall", matrix=[*shear, *WALL, 1]))
    eventually(lambda: page.figure("Version") == "2")
    page.settle()
    page.select("wall")
    page.fill("Position Z", 2)
    page.settle()
    assert items(resident, "object")["wall"]["matrix"] == [*shear, *WALL[:2], 2, 1]


def test_every_type_of_light_can_be_added_and_retyped(edit, items):
    resident, page = edit(yard())
    for label in ("Sun", "Point light", "Spot light", "IES light", "Projector", "Area light", "Probe grid"):
        page.click("Add")
        page.click(f"Add {label}")
    page.fill("Counts Y", 2)
    page.click("Add")
    page.click("Add Box")
    page.select("projector")
    page.fill("Half angle", 20)
    page.settle()
    lights = items(resident, "light")
    assert {light.get("type", "point") for light in lights.values()} == {
        "sun", "point", "spot", "ies", "projector", "area"}
    assert lights["projector"]["angle"] == pytest.approx(np.radians(20))
    assert items(resident, "grid")["probes"]["counts"] == [4, 2, 4] and "box" in items(resident, "object")

    page.choose("Type", "sun")
    page.settle()
    assert "angle" not in items(resident, "light")["projector"]
    page.click("Undo")
    page.settle()
    assert items(resident, "light") == lights


def test_colours_and_files_reach_the_light(edit, items, tmp_path):
    resident, page = edit(yard())
    page.select("floor")
    page.paint("Albedo", "#0000ff")
    page.select("Sky")
    page.fill("Colour strength", 10)
    page.settle()
    red, green, blue = page.picture().at(SHADED)
    assert red == green == 0 and blue > 0.1
    assert items(resident, "environment")[None]["color"] == [10, 10, 10]

    (tmp_path / "green.png").write_bytes(png_bytes(np.full((32, 64, 3), (0, 255, 0))))
    page.control("Image file").send_keys(str(tmp_path / "green.png"))
    eventually(lambda: items(resident, "image"))
    page.settle()
    red, green, blue = resident.sample(SHADED, UP)
    assert green > 1 + red

    (tmp_path / "broken.png").write_text("no picture")
    page.control("Image file").send_keys(str(tmp_path / "broken.png"))
    page.wait_for_text(".notice.error", "broken.png cannot be loaded")


def test_an_ies_file_shapes_a_light(edit, tmp_path):
    resident, page = edit(bare_yard().light("down", "ies", (2.6, 2, 0), intensity=7))
    (tmp_path / "lamp.ies").write_text(IES)
    page.select("down")
    page.control("Profile file").send_keys(str(tmp_path / "lamp.ies"))
    eventually(lambda: page.figure("Version") == "2")
    page.settle()
    assert resident.sample(OPEN, UP)[0] == pytest.approx(300 / 2 ** 2, rel=0.1)


def test_a_click_chooses_one_of_a_mesh_s_materials(edit, items):
    scene = yard()
    halves = [scene.primitive(quad_corners((x, 0.1, 2), (1, 1)), QUAD_INDICES,
                              material=scene.material(name=name))
              for x, name in ((2, "left"), (3, "right"))]
    resident, page = edit(scene.node("rug", scene.add("meshes", {"primitives": halves})))
    page.pick((3.2, 0.1, 2.3))
    assert page.control("Material").get_property("value") == "right"
    page.choose("Material", "brick")
    page.settle()
    assert items(resident, "object")["rug"]["materials"] == ["left", "brick"]
    red, green, _ = page.picture().at((3.3, 0.1, 2.35))
    assert red > 4 * green


def test_edits_by_other_clients_appear_and_survive_undo(edit, items):
    resident, page = edit(yard())
    page.select("sun")
    page.fill("Bounce", 0.5)
    page.settle()
    resident.edit(move("wall", np.add(WALL, STEP)) + change("light", "sun", intensity=90))
    eventually(lambda: page.control("Intensity").get_property("value") == "90")
    page.settle()
    assert is_shaded(page, OPEN)

    page.click("Undo")
    page.settle()
    sun = items(resident, "light")["sun"]
    assert sun["intensity"] == 90 and "indirect" not in sun

    resident.edit(remove("light", "sun"))
    eventually(lambda: "sun" not in page.texts(".line .name"))
    page.click("Redo")
    page.wait_for_text(".notice", "Redo kept what somebody else has done to sun")
    assert not items(resident, "light")


def test_names_that_look_like_html_stay_text(edit):
    name = '<img src=x onerror="document.title=1"><b>bold</b>'
    scene = yard(style=name)
    scene.box(name, (2, 0.5, 2), (1, 1, 1), material=scene.material(name=name))
    _, page = edit(scene)
    page.select(name)
    page.select("wall")
    page.pick((2, 1, 2))
    assert page.texts("h2 .name") == [name] and name in page.texts(".styles label")
    page.fill("Density", -1)
    page.wait_for_text(".notice", name)
    assert page.texts("img, b") == [] and page.driver.title.endswith("Lumel")


def test_the_camera_orbits_and_flies(edit):
    _, page = edit(yard())
    corner = page.project((3, 0, 2))
    pictures = [page.picture().pixels]
    page.drag(corner, corner - (60, 0))
    pictures.append(page.picture().pixels)
    assert page.texts("h2 .name") == [], "a drag selects nothing"
    page.drag(corner, corner - (20, 0), corner - (60, 0), button=2)
    pictures.append(page.picture().pixels)
    page.press("v")
    ActionChains(page.driver).key_down("w").perform()
    eventually(lambda: np.abs(page.picture().pixels - pictures[-1]).mean() > 0.01, "W flies forwards")
    ActionChains(page.driver).key_up("w").perform()
    assert all(np.abs(a - b).mean() > 0.005 for a, b in zip(pictures, pictures[1:]))


def test_export_writes_the_edited_scene_and_spares_other_folders(edit, lumel, tmp_path):
    lumel.environment["HOME"] = str(tmp_path / "home")
    _, page = edit(yard())
    page.select("wall")
    page.fill("Position X", WALL[0] + STEP[0])
    page.settle()
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/todo.txt").write_text("keep me")

    page.press("s", Keys.CONTROL)
    page.fill("Folder", "notes")
    page.wait_for_text(".failure", "notes")
    assert (tmp_path / "notes/todo.txt").exists()
    page.fill("Folder", "~/my bake")
    page.wait_for_text(".notice", "Exported to ~/my bake, at final quality")
    folder = tmp_path / "home/my bake"
    assert BakeFolder(folder).irradiance(OPEN, UP)[1] < SUNLIGHT / 4 and not (tmp_path / "~").exists()

    page.click("Undo")
    page.settle()
    page.press("s", Keys.CONTROL)
    page.type(Keys.ENTER)
    page.wait_for_text("dialog", "An earlier export is there")
    assert BakeFolder(folder).irradiance(OPEN, UP)[1] < SUNLIGHT / 4, "it asks first"
    page.type(Keys.ENTER)
    eventually(lambda: not page.texts("dialog"))
    assert BakeFolder(folder).irradiance(OPEN, UP)[1] > SUNLIGHT / 2

    page.press("s", Keys.CONTROL)
    page.choose("Contents", "none")
    page.control("File").send_keys(Keys.ENTER)
    page.wait_for_text(".notice", "Exported to ~/my bake.glb, without light")
    assert (tmp_path / "home/my bake.glb").read_bytes().startswith(b"glTF")
