"""The inspector's numbers, the handles, the keys and the list, where a slip must do no harm.

A page is slow to load, so each test goes through several cases. `model` tests the logic behind them.
"""
import numpy as np
import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from builder import turn
from editor_page import eventually
from edits import add_box, change
from yard import IES, WALL, yard

ROTATION = ("Rotation X", "Rotation Y", "Rotation Z")


def test_typed_numbers_are_understood_or_refused_with_the_reason(edit, items):
    scene = yard().light("desk", "spot", (2, 2, 0), intensity=1.5, outer=np.radians(40)).sky((4, 2, 1))
    resident, page = edit(scene.grid("hall", (0, 1, 0), (3, 2, 4), (2, 2, 2)))
    page.select("desk")
    page.control("Intensity").click()
    page.type(Keys.BACKSPACE + "2" + Keys.TAB)
    page.type("z", Keys.CONTROL)
    page.type(Keys.ENTER)
    page.settle()
    assert page.values("Intensity") == ["1.5"] and items(resident, "light")["desk"]["intensity"] == 1.5

    version = resident.status()["version"]
    for label, text, reason in (("Intensity", "abc", "“abc” is not a number"),
                                ("Intensity", "-5", "must be at least 0 cd"),
                                ("Inner angle", "60", "must be at most 40°, which is the Outer angle")):
        page.fill(label, text)
        page.wait_for_text(".notice.error", reason)
    assert resident.status()["version"] == version and page.control("Redo").is_enabled()

    for label, text in (("Intensity", "12,000"), ("Bounce", "50%"), ("Range", "4m"), ("Inner angle", "30°")):
        page.fill(label, text)
    grip = page.grip("Outer angle")
    page.drag(grip, grip - (20, 0), grip - (600, 0))
    page.settle()
    desk = items(resident, "light")["desk"]
    assert [desk[name] for name in ("intensity", "indirect", "range")] == [12000, 0.5, 4]
    assert desk["outer"] == desk["inner"] == pytest.approx(np.radians(30)), "the drag stops at the bound"
    assert "refused" not in "".join(page.texts(".notice"))

    page.select("hall")
    page.fill("Size Y", 0)
    page.wait_for_text(".notice.error", "must be more than 0 m")
    assert page.values("Size X", "Size Y", "Size Z") == ["3", "2", "4"]

    page.select("Sky")
    page.fill("Colour strength", 0.00002)
    page.fill("Colour strength", 0)
    eventually(lambda: not any(items(resident, "environment")[None].get("color", ())), "0 was shown already")
    page.fill("Colour strength", 8)
    page.select("wall")
    for label, text in (("Rotation X", 120), ("Rotation Y", 200), ("Scale X", 0), ("Scale X", 1)):
        page.fill(label, text)
    page.settle()
    assert page.values(*ROTATION) == ["120", "200", "0"]
    assert items(resident, "environment")[None]["color"] == [8, 4, 2]


def test_handles_and_keys_do_what_they_seem_to(edit, items):
    resident, page = edit(yard())
    resident.edit(add_box("far", WALL, (0.3, 2, 3), lod_of="wall"))
    page.select("far")
    page.select("wall")
    page.control("Material").click()
    page.choose("Material", "stone")
    page.type("r")
    assert page.control("Scale").get_attribute("aria-pressed") == "true"
    page.control("Material").send_keys("b2")
    page.wait_for_text(".view-bar [aria-pressed=true]", "Light only")
    assert page.values("Material") == ["stone"], "B does not choose brick"

    middle = page.project(WALL)
    for pixels in (14, -14):
        page.drag(middle + (1, 0), middle + (1 + pixels, 0))
        page.settle()
        objects = items(resident, "object")
        assert objects["wall"]["scale"] == pytest.approx([1.1 ** np.sign(pixels)] * 3, rel=0.02)
        assert objects["far"]["scale"] == objects["wall"]["scale"], "its lower detail follows"
        page.click("Undo")

    page.drag(middle, middle + (40, 0), cancels=True)
    grip = page.grip("Position X")
    page.drag(grip, grip + (40, 0), cancels=True)
    page.settle()
    wall = items(resident, "object")["wall"]
    assert "scale" not in wall and wall["translation"] == list(WALL) and page.control("Redo").is_enabled()

    page.fill("Rotation Y", 90)
    page.settle()
    resident.edit(change("object", "wall", translation=[2, 1, 0], scale=[1, 2, 1]))
    eventually(lambda: page.values("Scale Y") == ["2"])
    assert items(resident, "object")["wall"]["rotation"] == pytest.approx(turn((0, 1, 0), np.pi / 2))
    page.click("Undo")
    page.settle()
    wall = items(resident, "object")["wall"]
    assert (wall.get("rotation"), wall["translation"], wall["scale"]) == (None, [2, 1, 0], [1, 2, 1])


def test_the_list_selects_as_a_list_of_files_does(edit):
    scene = yard(style="emergency_lights_of_the_second_corridor")
    for number in range(4):
        scene.light(f"lamp-{number}", "point", (number, 1, 2))
    _, page = edit(scene)
    for selector in (".line[title=sun] .name", ".styles .row:last-child [type=checkbox]"):
        assert page.driver.find_element(By.CSS_SELECTOR, selector).rect["width"] > 10, "beside a long style"

    def selected():
        return page.texts(".line[aria-pressed=true] .name")

    page.select("lamp-1")
    assert not any(page.control(tool).is_enabled() for tool in ("Rotate", "Scale"))
    page.select("lamp-3", Keys.SHIFT)
    assert selected() == ["lamp-1", "lamp-2", "lamp-3"]
    page.type(Keys.ARROW_UP * 3, Keys.SHIFT)
    assert selected() == ["lamp-0", "lamp-1"]
    page.select("wall", Keys.CONTROL)
    assert selected() == ["lamp-0", "lamp-1", "wall"]
    page.type(Keys.ARROW_DOWN)
    assert selected() == ["brick"] and not page.control("Delete").is_enabled(), "the wall uses it"

    page.control("Find").send_keys("lamp" + Keys.ARROW_DOWN)
    page.type("a", Keys.CONTROL)
    assert page.texts(".inspector strong") == ["4 items"]
    page.control("Find").send_keys("x")
    page.wait_for_text(".lines", "No matches for “lampx”")


def test_what_cannot_be_seen_is_explained(edit, items, tmp_path):
    scene = yard(style="day").light("down", "ies", (2.6, 2, 0), intensity=7)
    resident, page = edit(scene.grid("inside", np.add(WALL, (0, 0, 1)), (3, 3, 3), (1, 1, 1)), white=20000)
    (tmp_path / "lamp.ies").write_text(IES)
    page.select("down")
    page.control("Profile file").send_keys(str(tmp_path / "lamp.ies"))
    page.wait_for_text(".hint", "white is 20,000 lux")
    page.wait_for_text(".hint", "about 130 lux at 2 m")
    assert not page.control("Outer angle").is_enabled()
    page.click("Brighten it")
    page.settle()
    assert not page.texts(".hint") and page.picture().at((2.6, 0, 0))[1] > 0.1

    page.press("m")
    page.press("6")
    red, green, _ = page.picture().at(np.add(WALL, (0, 0, 1)))
    assert red > 0.2 and red > 10 * green, "a buried probe shows through the wall"

    page.click("Switch static")
    resident.edit(change("light", "sun", style=None) + change("environment", color=[1, 1, 1]))
    eventually(lambda: page.texts(".styles label") == ["static"])
    page.click("Switch static")
    assert not page.texts(".styles")
    page.select("Sky")
    page.click("Expose for it")
    assert not page.texts(".hint") and items(resident, "environment")[None].get("intensity") is None

    resident.edit(change("settings", page=16, max_pages=1))
    page.wait_for_text(".banner", "cannot be baked")
    bar, banner = (page.driver.find_element(By.CLASS_NAME, name).rect for name in ("view-bar", "banner"))
    assert bar["height"] > 50 and banner["y"] >= bar["y"] + bar["height"], "it clears both rows of buttons"
