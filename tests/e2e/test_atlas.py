"""The settings and object fields that shape the pages, and the warnings about them."""
import numpy as np
import pytest

from builder import DOWN, QUAD_INDICES, QUAD_UVS, UP, Scene, box_mesh, quad_corners
from closed_forms import assert_close, lamp_irradiance
from programs import options
from readings import mean_error, readings

LAMP = np.array([0.4, 4, -0.3])
QUICK = {"bounces": 0, "samples": 1}
# Sound, but not what an unwrapper would make of a square.
KITE_UVS = np.array([(0.1, 0.5), (0.5, 0.9), (0.9, 0.5), (0.6, 0.1)])


def lamp_scene():
    return Scene().light("lamp", "point", LAMP, intensity=10, shadows=False)


def crates(count):
    """In a row, each larger than the last."""
    scene = lamp_scene()
    for number in range(count):
        scene.box(f"crate-{number}", (1.5 * number - 3, 0, 0), [0.6 + 0.1 * number] * 3)
    return scene


def assert_lit_by_lamp(bake, name=None):
    points, normals, light = readings(bake, name, 8)
    assert_close(light[:, 0], 10 * lamp_irradiance(points, normals, LAMP), 0.04)


def refusal(lumel, scene, **settings):
    return lumel.refusal("bake", lumel.scene_path(scene), "-o", "refused", *options(**settings))


def warnings_of(bake, *words):
    return [warning for warning in bake.warnings if all(word in warning for word in words)]


def holds_uvs(bake, name, uvs):
    """Whether a quad lies on its page as these UVs do, but for a scale and an offset on each axis."""
    def normalised(places):
        return (places - places.min(0)) / np.ptp(places, axis=0)

    return np.allclose(normalised(bake.surface(name).texels.reshape(-1, 2)),
                       normalised(np.asarray(uvs)[QUAD_INDICES]), atol=1e-3)


def test_density_is_even_and_follows_density_scale(lumel):
    scene = lamp_scene().sphere("ball", (0, 0, 2), 0.6)
    cube = scene.mesh(*box_mesh())
    scene.node("crate", cube).node("hero", cube, translation=(2, 0, 0), density_scale=2.5)
    scene.node("wall", cube, translation=(0, 0, -2), scale=(5, 2, 0.3))
    bake = lumel.bake(scene, density=10, **QUICK)
    densities = {name: bake.surface(name).density() for name in bake.objects}
    assert densities == pytest.approx({"ball": 10, "crate": 10, "hero": 25, "wall": 10}, rel=0.03)
    assert bake.warnings == []
    for name in ("crate", "hero", "wall"):
        assert_lit_by_lamp(bake, name)


@pytest.mark.parametrize("padding", [1, 3, 6])
def test_charts_are_the_padding_apart(lumel, padding):
    bake = lumel.bake(crates(3), density=10, padding=padding, **QUICK)
    faces = bake.surface().texels.reshape(-1, 6, 2)
    gaps = faces.min(1)[:, None] - faces.max(1)
    gaps = np.maximum(gaps, gaps.transpose(1, 0, 2)).max(2)[~np.eye(len(faces), dtype=bool)]
    assert padding <= gaps.min() < padding + 1
    assert_lit_by_lamp(bake)


def test_groups_get_pages_of_their_own(lumel):
    scene, groups = lamp_scene(), {"bed": "attic", "tree": "garden", "path": None, "chest": "attic"}
    for number, (name, group) in enumerate(groups.items()):
        scene.box(name, (2 * number - 3, 0, 0), (1, 1, 1), **({"group": group} if group else {}))
    bake = lumel.bake(scene, density=8, **QUICK)
    pages = bake.manifest["pages"]
    assert len(pages) == 3
    assert {name: pages[entry["page"]]["group"] for name, entry in bake.objects.items()} == groups
    assert_lit_by_lamp(bake)


def test_an_object_that_is_not_lightmapped_has_no_texels_but_casts(lumel):
    scene = Scene().quad("floor", (0, 0, 0), (2, 2)).box("awning", (0, 1, 0), (1, 0.1, 1), lightmapped=False)
    bake = lumel.bake(scene, density=8, sun=(*DOWN, 5), **QUICK)
    assert list(bake.objects) == ["floor"] and set(bake.surface().names) == {"floor"}
    assert bake.irradiance([(0, 0, 0), (0.8, 0, 0)], UP)[:, 0] == pytest.approx([0, 5], abs=0.01)


@pytest.mark.parametrize("detailed, coarse, fields", [
    ("Statue", "Statue_LOD1", {}), ("Statue_LOD0", "Statue_LOD2", {}),
    ("statue", "far", {"lod_of": "statue"}),
], ids=["bare-name", "numbered", "field"])
def test_a_lower_detail_is_lit_in_its_objects_place_and_seen_by_nothing(lumel, detailed, coarse, fields):
    """The two cut through each other, so either would bury and shade parts of the other."""
    def bake_of(*names):
        scene = Scene().quad("floor", (0, 0, 0), (3, 3)).sky((0.3, 0.3, 0.3))
        scene.light("sun", "sun", direction=(1, -1, 0.3), intensity=3)
        if detailed in names:
            scene.sphere(detailed, (0, 0.7, 0), 0.5)
        if coarse in names:
            scene.box(coarse, (0, 0.7, 0), (0.8, 0.8, 0.8), **(fields if detailed in names else {}))
        return lumel.bake(scene, density=8, bounces=0, samples=256)

    both, detailed_alone, coarse_alone = bake_of(detailed, coarse), bake_of(detailed), bake_of(coarse)
    for name, alone in (("floor", detailed_alone), (detailed, detailed_alone), (coarse, coarse_alone)):
        assert mean_error(readings(both, name, 12)[2], readings(alone, name, 12)[2]) < 0.02, name
    assert both.warnings == []


@pytest.mark.parametrize("budget", [1, 3])
def test_max_pages_chooses_a_density_that_fills_them(lumel, budget):
    bake = lumel.bake(crates(5), page=64, max_pages=budget, **QUICK)
    density = bake.manifest["density"]
    assert len(bake.manifest["pages"]) <= budget
    assert bake.surface().density() == pytest.approx(density, rel=0.08)
    assert_lit_by_lamp(bake)
    message = refusal(lumel, crates(5), page=64, max_pages=budget, density=1.4 * density)
    assert "max_pages" in message and "density" in message


def test_layout_from_keeps_what_is_unchanged_and_lays_out_the_rest(lumel):
    first = lumel.bake(crates(4), density=12, page=64, **QUICK)
    later = crates(5)
    later.find("crate-0")["translation"] = (0, 0, 2)
    later.find("crate-1")["scale"] = (1, 2, 1)
    bake = lumel.bake(later, layout_from=first, page=64, **QUICK)
    assert [name for name in first.objects if bake.objects[name] != first.objects[name]] == ["crate-1"]
    for name in ("crate-0", "crate-2", "crate-3"):
        assert bake.surface(name).texels == pytest.approx(first.surface(name).texels, abs=1e-3)
    for name in ("crate-1", "crate-4"):
        assert bake.surface(name).density() == pytest.approx(12, rel=0.05)
    assert_lit_by_lamp(bake)
    assert warnings_of(lumel.bake(later, layout_from=first, density=7, **QUICK), "layout_from", "no object")


@pytest.mark.parametrize("mode, keeps, warns", [("auto", True, False), ("keep", True, True),
                                                ("always", False, False)])
def test_unwrap_keeps_a_sound_texcoord_1_unless_it_is_always(lumel, mode, keeps, warns):
    scene = lamp_scene().quad("mapped", (-1, 0, 0), (2, 2), uv1=KITE_UVS).quad("bare", (2, 0, 0), (1, 2))
    bake = lumel.bake(scene, density=12, unwrap=mode, **QUICK)
    assert holds_uvs(bake, "mapped", KITE_UVS) == keeps
    assert len(bake.warnings) == len(warnings_of(bake, "bare", "no TEXCOORD_1")) == warns
    assert [bake.surface(name).density() for name in bake.objects] == pytest.approx([12, 12], rel=0.05)
    assert_lit_by_lamp(bake)


def test_keep_shrinks_uvs_that_no_page_holds(lumel):
    scene = lamp_scene().quad("hall", (0, 0, 0), (5, 5), uv1=KITE_UVS)
    bake = lumel.bake(scene, density=20, page=64, unwrap="keep", **QUICK)
    assert holds_uvs(bake, "hall", KITE_UVS) and warnings_of(bake, "hall", "fits a page only")
    assert bake.surface().density() == pytest.approx(bake.objects["hall"]["density"], rel=0.03)
    assert_lit_by_lamp(bake)


def test_squares_are_equal_and_hold_texcoord_0_inside_the_padding(lumel):
    scene = lamp_scene().quad("large", (-1, 0, 0), (2, 2)).quad("small", (1, 0, 0), (0.5, 1))
    bake = lumel.bake(scene, density=12, padding=4, unwrap="squares", **QUICK)
    for name, entry in bake.objects.items():
        x, y, *size = entry["rectangle"]
        assert size == [32, 32]
        expected = np.array(QUAD_UVS)[QUAD_INDICES] * 24 + (x + 4, y + 4)
        assert bake.surface(name).texels.reshape(-1, 2) == pytest.approx(expected, abs=1e-3)
    assert_lit_by_lamp(bake)
    message = refusal(lumel, scene.box("crate", (0, 0, 3), (1, 1, 1)), unwrap="squares")
    assert "crate" in message and "TEXCOORD_0" in message


def test_islands_that_share_texels_draw_a_warning(lumel):
    positions = np.concatenate([quad_corners((x, 0, 0), (1, 1)) for x in (-1, 1)])
    uvs = np.concatenate([np.array(QUAD_UVS) * (0.499, 1) + (u, 0) for u in (0, 0.501)])
    scene = lamp_scene()
    scene.node("shelves", scene.mesh(positions, box_mesh()[1][:12], uv1=uvs))
    assert warnings_of(lumel.bake(scene, density=8, **QUICK), "shelves", "share texels")


def test_objects_with_too_few_texels_are_named_and_then_counted(lumel):
    scene = lamp_scene().quad("floor", (0, 0, 0), (2, 2))
    for number in range(11):
        scene.box(f"screw-{number}", (0.1 * number, 0.5, 0), [0.02] * 3)
    bake = lumel.bake(scene, density=8, **QUICK)
    assert warnings_of(bake, "screw-0", "too few texels", "density_scale")
    assert warnings_of(bake, "3 more objects") and not warnings_of(bake, "floor")


def test_a_mostly_buried_object_is_named(lumel):
    scene = lamp_scene().box("rock", (0, 0, 0), (2, 2, 2)).box("fossil", (0, -0.4, 0), (1, 1, 1))
    scene.box("post", (0.7, 1.4, 0.7), (0.4, 1, 0.4))
    bake = lumel.bake(scene, density=8, **QUICK)
    assert [name for name in bake.objects if warnings_of(bake, name, "buried")] == ["fossil"]
