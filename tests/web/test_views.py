"""What the viewport shows, against the light that was baked."""
import numpy as np
import pytest

import hut
from builder import DOWN, QUAD_INDICES, QUAD_UVS, UP, Scene, png_bytes, quad_corners
from editor_page import eventually
from edits import change, move
from yard import ALBEDO, IES, OPEN, SHADED, SUNLIGHT, WHITE, bare_yard, is_shaded, lux_on_floor, yard

RED, GREEN, BLUE = range(3)
LAMP = {"position": [-2.5, 3, 0], "direction": [1, -1, 0.1], "intensity": 900}
LIVE_LIGHTS = [
    {"type": "sun", "direction": [1, -1, 0.2], "intensity": 100},
    {"type": "point", "position": [-2.5, 3.5, 0], "intensity": 600, "range": 8},
    LAMP | {"type": "spot", "inner": 0.3, "outer": 1},
    LAMP | {"type": "ies", "profile": "lamp.ies", "intensity": 3},
    LAMP | {"type": "projector", "angle": 0.8, "aspect": 1.3, "penumbra": 0.6, "map": "slide.png"},
    LAMP | {"type": "area", "size": [0.4, 0.2], "intensity": 12000},
    LAMP | {"type": "area", "shape": "disc", "radius": 0.2, "intensity": 8000, "shadows": False},
]
# Clear of the edges of shadows, and of the wall as the camera sees it.
FLOOR_POINTS = [SHADED, (0.2, 0, 0.7), (-1.8, 0, 2.2), (-2.3, 0, -0.9),
                (-3, 0, 1.8), (-2.4, 0, 0.7), (-0.8, 0, 2.7)]
# Frames keep coming, less often, and all bear the time that the test sets.
HELD_CLOCK = """window.heldSeconds = 0;
    const request = requestAnimationFrame;
    window.requestAnimationFrame = (draw) => setTimeout(() => request(() => draw(1000 * heldSeconds)), 50);"""


def send(resident, page, transaction):
    version = resident.edit(transaction)[0]["version"]
    eventually(lambda: page.figure("Version") == str(version))
    page.settle()


def test_each_view_shows_what_it_says(edit):
    scene = yard().box("crate", (2, 0.4, 2), (1, 1, 1), density_scale=2)
    scene.grid("lone", (2, 1, -1.5), (3, 3, 3), (1, 1, 1))
    _, page = edit(scene)
    page.press("m")
    lit = page.picture()

    page.press("2")
    assert page.picture().at(OPEN)[GREEN] == pytest.approx(SUNLIGHT / WHITE, rel=0.05)

    page.press("3")
    density = page.picture()
    assert density.at(OPEN).argmax() == GREEN and density.at((2, 0.9, 2)).argmax() == RED

    page.press("4")
    valid = page.picture().at(OPEN)
    assert valid[GREEN] > 3 * max(valid[RED], valid[BLUE])

    page.press("5")
    atlas = page.picture().pixels[..., GREEN]
    assert np.isclose(atlas, SUNLIGHT / WHITE, rtol=0.05).mean() > 0.03

    page.press("6")
    spheres = page.picture()
    assert spheres.at((2, 1.25, -1.6))[GREEN] > 1.3 * lit.at((2, 1.25, -1.6))[GREEN]


def test_shadow_edges_have_no_stairs_and_a_sealed_hut_stays_black(lumel, show):
    with lumel.open(hut.hut(), white=WHITE, **hut.SETTINGS) as resident:
        bake = resident.export()
        page = show(lumel, resident.name, eye=(1, 9, 0), target=(1, 0, -0.1))
        page.settle()
        page.press("m")
        page.press("2")
        picture = page.picture()

    def lux_at(points):
        return np.apply_along_axis(lambda point: picture.at(point, 0)[GREEN] * WHITE, -1, points)

    hut.assert_dark_inside(bake, lux_at)
    hut.assert_straight_shadow(bake, lux_at)


def test_what_has_no_texels_is_lit_by_the_probes(edit):
    scene = yard().quad("mat", (2.5, 0.05, 1.5), (1, 1), lightmapped=False)
    resident, page = edit(scene.grid("all", (2, 1, 0), (3, 1, 4), (2, 2, 3)))
    expected = resident.sample((2.5, 0.05, 1.5), (0, 1, 0), probes=True)
    assert page.picture().at((2.5, 0.05, 1.5)) / 0.6 * WHITE == pytest.approx(expected, rel=0.03)


def test_a_turned_grid_sends_no_light_through_a_screen_and_with_no_grid_a_prop_is_black(edit):
    mat = (2.5, 0.05, 1.5)
    scene = yard().quad("mat", mat, (1, 1), lightmapped=False).box("screen", (2.5, 0.3, 0.9), (3, 0.6, 0.02))
    scene.light("lamp", "point", (2.5, 0.3, 0.5), intensity=4 * WHITE)
    scene.grid("all", (2.5, 0.3, 1), (2, 0.2, 2), (2, 1, 2), rotation=(0, 0.1, 0, 0.995))
    resident, page = edit(scene)
    seen, plain = (resident.lumel.sample(resident.name, mat, UP, probes=True, look_up=name)
                   for name in ("visible", "plain"))
    assert seen != pytest.approx(plain, rel=0.06)
    assert page.picture().at(mat) / 0.6 * WHITE == pytest.approx(seen, rel=0.03)
    resident.edit([{"op": "grid.remove", "id": "all"}], wait="final")
    eventually(lambda: max(page.picture().at(mat)) < 0.01)


def test_a_materials_panel_sets_the_texels_of_its_part_of_an_object(edit):
    scene, mat = yard(), (2.5, 0.05, 1.5)
    parts = [scene.primitive(quad_corners(place, (1, 1)), QUAD_INDICES, material=scene.material(name=name))
             for name, place in (("felt", mat), ("cork", (2.5, 0.05, -1.5)))]
    scene.node("mats", scene.add("meshes", {"primitives": parts}))
    resident, page = edit(scene.grid("all", (2, 1, 0), (3, 1, 4), (2, 2, 3)))
    page.pick(mat)
    page.fill("Texel density", 2)
    page.click("Has texels")
    eventually(lambda: not resident.get("felt", "material")["lightmapped"])
    assert resident.get("felt", "material")["density_scale"] == 2
    page.settle()
    page.select("wall")  # whose handles are out of the way
    picture = page.picture()
    assert picture.at(mat) / 0.6 * WHITE == pytest.approx(resident.sample(mat, UP, probes=True), rel=0.03)
    lightmapped = (2.5, 0.05, -1.5)
    assert picture.at(lightmapped) / 0.6 * WHITE == pytest.approx(resident.sample(lightmapped, UP), rel=0.03)


def test_an_indirect_light_is_drawn_live_as_it_would_be_baked(edit, tmp_path):
    (tmp_path / "lamp.ies").write_text(IES)
    ramp = np.mgrid[80:255:32j, 80:255:32j].transpose(1, 2, 0)
    (tmp_path / "slide.png").write_bytes(png_bytes(np.dstack([ramp, np.full((32, 32), 200)])))
    resident, page = edit(bare_yard(), density=8, bounces=0)
    page.press("m")
    page.press("2")
    for light in LIVE_LIGHTS:
        send(resident, page, change("light", "key", replace=True, **light))
        baked = np.array([resident.sample(point, (0, 1, 0)) for point in FLOOR_POINTS])
        send(resident, page, change("light", "key", mode="indirect"))
        assert max(resident.sample(FLOOR_POINTS[-1], (0, 1, 0))) == 0, "the map has none of it"
        picture = page.picture()
        live = np.array([picture.at(point, reach=1) * WHITE for point in FLOOR_POINTS])
        assert baked.max() > WHITE / 10 and (baked[0].max() == 0) == light.get("shadows", True)
        assert live == pytest.approx(baked, rel=0.06, abs=1), light


def test_a_live_shadow_moves_before_the_bake_does_and_the_map_adds_the_bounce(edit):
    resident, page = edit(yard(mode="indirect"))
    beside = (-2.1, 0, 0)
    bounce = resident.sample(beside, (0, 1, 0))
    assert bounce[RED] > 5
    assert page.picture().at(beside) / ALBEDO * WHITE == pytest.approx(np.add(bounce, SUNLIGHT), rel=0.04)
    page.press("p")
    page.wait_for_text(".percent", "paused")
    resident.edit(move("wall", (1.2, 1, 0)))
    eventually(lambda: is_shaded(page, OPEN))
    assert page.figure("Quality") == "Updating"


def test_styles_animate_and_switch(edit):
    scene = bare_yard().light("a", "spot", (2.6, 2, 0), intensity=280, outer=0.5, style="hall")
    resident, page = edit(scene.light("b", "spot", (-3, 2, 0), intensity=280, outer=0.5))
    page.driver.execute_script(HELD_CLOCK)
    send(resident, page, change("light", "b", style="flicker"))
    torch = (-3, 0, 0)
    for seconds, level in ((0.35, 0.5), (0.6, 128 / 255), (0.85, 1), (1.45, 0)):
        page.driver.execute_script("window.heldSeconds = arguments[0]", seconds)
        page.next_frames()
        assert lux_on_floor(page.picture(), torch) == pytest.approx(70 * level, rel=0.1, abs=1)
    page.click("Hold the styles in full")
    full = page.picture()
    assert [lux_on_floor(full, point) for point in (torch, OPEN)] == pytest.approx([70, 70], rel=0.1)
    page.click("Switch hall")
    dimmed = page.picture()
    assert lux_on_floor(dimmed, OPEN) < 1 and dimmed.at(torch) == pytest.approx(full.at(torch), abs=0.005)
    page.click("Switch hall")
    assert page.picture().at(OPEN) == pytest.approx(full.at(OPEN))


def test_light_too_bright_for_half_floats_is_not_clipped(edit):
    scene = bare_yard().light("sun", "sun", intensity=200_000)
    _, page = edit(scene, white=200_000)
    assert page.picture().at(OPEN)[GREEN] == pytest.approx(ALBEDO, rel=0.04)


def test_textures_and_a_new_layout_are_shown(edit):
    scene = Scene().light("sun", "sun", (-3, 1, -2), intensity=100)
    stripes = np.repeat([[[255, 0, 0]], [[0, 0, 255]]], 64, axis=0).repeat(32, axis=1)
    paint = scene.material(1, texture=scene.texture(stripes))
    scene.quad("west", (-2, 0, 0), (4, 6), material=paint).quad("east", (2, 0, 0), (4, 6), material=paint)
    resident, page = edit(scene)
    send(resident, page, change("settings", density=9, page=64))
    assert "2 pages" in page.figure("Atlas")
    picture = page.picture()
    assert picture.at((2, 0, -1.5)) == pytest.approx([100 / WHITE, 0, 0], abs=0.02)
    assert picture.at((-2, 0, 1.5)) == pytest.approx([0, 0, 100 / WHITE], abs=0.02)


def test_past_eight_live_lamps_the_viewport_says_how_many_are_left_out(edit):
    scene = yard()
    for number in range(10):
        scene.light(f"lamp-{number}", "point", (0.3, 1 + number / 10, 2), intensity=15)
    _, page = edit(scene, indirect_only=True, bounces=0)
    page.wait_for_text(".legend", "2 distant indirect lights")
    assert SUNLIGHT / 10 < lux_on_floor(page.picture(), SHADED) < SUNLIGHT / 2


@pytest.mark.parametrize("normal, uv1", [(UP, None), (DOWN, None), (DOWN, QUAD_UVS)],
                         ids=["front", "back", "a piece of backs"])
def test_a_double_sided_sheet_shows_the_side_in_view(edit, normal, uv1):
    scene = yard()
    scene.quad("awning", (2, 0.5, 2), (1.5, 1.5), normal, scene.material(0, double_sided=True), uv1)
    _, page = edit(scene)
    page.press("m")
    page.press("2")
    picture = page.picture()
    assert picture.at((2, 0.5, 2))[GREEN] == pytest.approx(picture.at(OPEN)[GREEN], rel=0.05)
