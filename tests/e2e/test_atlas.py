"""The settings and object fields that shape the pages, and the warnings about them."""
import numpy as np
import pytest

from bake_folder import BakeFolder
from builder import DOWN, QUAD_INDICES, QUAD_UVS, UP, Scene, box_mesh, quad_corners
from closed_forms import assert_close, lamp_irradiance, polygon_irradiance
from edits import change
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


def two_part_floor(**fields):
    """One object, whose half at positive x has a material with these fields."""
    scene = lamp_scene()
    stone, rug = scene.material(name="stone"), scene.material(name="rug", **fields)
    halves = [scene.primitive(quad_corners((x, 0, 0), (2, 2)), QUAD_INDICES, material=material)
              for x, material in ((-1, stone), (1, rug))]
    return scene.node("floor", scene.add("meshes", {"primitives": halves}))


def half_densities(bake):
    surface = bake.surface()
    sides = surface.corners.mean(1)[:, 0] > 0
    return [surface.select(sides == side).density() for side in np.unique(sides)]


@pytest.mark.parametrize("scale", [0.5, 3])
def test_density_follows_a_materials_density_scale(lumel, scale):
    bake = lumel.bake(two_part_floor(density_scale=scale), density=10, bounces=0)
    assert half_densities(bake) == pytest.approx([10, 10 * scale], rel=0.01)
    assert_lit_by_lamp(bake)


def test_edits_of_a_materials_fields_are_followed_and_saved(lumel):
    with lumel.open(two_part_floor(), density=10, **QUICK) as resident:
        for fields, densities in (({"density_scale": 2}, [10, 20]), ({"lightmapped": False}, [10]),
                                  ({"lightmapped": True}, [10, 20])):
            resident.edit(change("material", "rug", **fields))
            bake = resident.export()
            assert half_densities(bake) == pytest.approx(densities, rel=0.01)
            assert_lit_by_lamp(bake)
            again = lumel.bake(bake.path / "scene.glb", layout_from=bake.path, **QUICK)
            assert again.surface().texels == pytest.approx(bake.surface().texels, abs=1e-3)
            assert again.warnings == []


def test_a_material_that_is_not_lightmapped_has_no_texels_but_casts_and_bounces(lumel):
    """A sunlit panel, of the floor's own mesh, is all that lights the floor."""
    scene, panel = Scene().light("sun", "sun", direction=(1, 0, 0), intensity=np.pi), (1, 1, 0)
    corners = quad_corners(panel, (1, 1), (-1, 0, 0))
    parts = [scene.primitive(corners, QUAD_INDICES, material=scene.material(0.5, lightmapped=False)),
             scene.primitive(quad_corners((0, 0, 0), (1, 1)), QUAD_INDICES, material=scene.material(0))]
    bake = lumel.bake(scene.node("yard", scene.add("meshes", {"primitives": parts})), density=16)
    points, normals, light = readings(bake, steps=4)
    assert np.allclose(normals, UP) and bake.manifest["statistics"]["texels"] < 20 * 20
    assert mean_error(light[:, 0], 0.5 * polygon_irradiance(points, np.array(UP), corners)) < 0.03
    assert sum("mesh" in node for node, _ in bake.glb.nodes()) == 2


@pytest.mark.parametrize("page", [32, 2048])
def test_the_backs_of_a_sheet_follow_their_materials(lumel, page):
    """On the small page, each side of the lit half fills a piece of its own."""
    scene = Scene().light("above", "sun", intensity=2).light("below", "sun", direction=UP, intensity=3)
    halves = [scene.primitive(quad_corners((x, 0, 0), (2, 2)), QUAD_INDICES,
                              material=scene.material(double_sided=True, lightmapped=x < 0)) for x in (-1, 1)]
    scene.node("sheet", scene.add("meshes", {"primitives": halves}))
    bake = lumel.bake(scene, density=10, page=page, **QUICK)
    points, normals, light = readings(bake)
    assert points[:, 0].max() < 0.01 and normals[:, 1].min() < 0 < normals[:, 1].max()
    assert_close(light[:, 0], np.where(normals[:, 1] > 0, 2, 3))
    for source in (scene, bake.path / "scene.glb"):
        again = lumel.bake(source, layout_from=bake.path, page=page, **QUICK)
        points, normals, light = readings(again)
        assert_close(light[:, 0], np.where(normals[:, 1] > 0, 2, 3))


def test_a_vast_plane_leaves_the_default_density_of_the_rest_alone(lumel):
    alone = lumel.bake(crates(2), **QUICK)
    bake = lumel.bake(crates(2).quad("plain", (0, -1, 0), (500, 500)), page=512, **QUICK)
    assert bake.objects["crate-0"]["density"] == alone.objects["crate-0"]["density"]
    assert bake.surface("plain").density() == pytest.approx(1, rel=0.01) and bake.warnings == []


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


def test_every_object_that_a_warning_concerns_is_listed_and_each_kind_is_printed(lumel):
    scene = lamp_scene().box("rock", (0, -2, 0), (2, 2, 2)).box("fossil", (0, -2, 0), (1, 1, 1))
    screws = [f"screw-{number}" for number in range(30)]
    for number, name in enumerate(screws):
        scene.box(name, (0.1 * number, 0.5, 0), [0.02] * 3)
    printed = lumel.run("bake", lumel.scene_path(scene), "-o", "screws", *options(density=8, **QUICK)).stderr
    assert "fossil" in printed and "22 more warnings" in printed
    bake = BakeFolder(lumel.folder / "screws")
    assert [name for name in bake.objects
            if warnings_of(bake, f"'{name}'", "too few texels", "density_scale")] == screws


def test_a_mostly_buried_object_is_named(lumel):
    scene = lamp_scene().box("rock", (0, 0, 0), (2, 2, 2)).box("fossil", (0, -0.4, 0), (1, 1, 1))
    scene.box("post", (0.7, 1.4, 0.7), (0.4, 1, 0.4))
    bake = lumel.bake(scene, density=8, **QUICK)
    assert [name for name in bake.objects if warnings_of(bake, name, "buried")] == ["fossil"]
