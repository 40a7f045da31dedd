"""What `export` and `save` write opens as the same scene, with the same settings."""
import random

import numpy as np
import pytest

from bake_folder import Glb
from builder import UP, Scene, box_mesh, sheet_mesh, sphere_mesh
from edits import add_box, change, move, remove, set_box_mesh
from programs import Resident
from wire import Connection

SETTINGS = {"density": 3, "page": 256, "unwrap": "always", "padding": 2, "max_pages": 4, "quality": "preview",
            "noise": 0.25, "samples": 2, "bounces": 2, "seed": 7, "denoise": False, "full_paths": True,
            "indirect_only": True, "albedo_boost": 1.5, "outputs": ["ao"], "ao_distance": 2, "white": 50,
            "style_threshold": 0.125, "device_share": 0.5}


def yard():
    """Its ids come from names, from repeated names, and from the numbers of elements that have none."""
    scene = Scene().sky((1, 1, 1))
    grain = scene.texture(np.full((2, 2, 3), 128))
    paints = [scene.material(0.125 * (k + 1), name=name, texture=None if k else grain)
              for k, name in enumerate(["oak", "oak", None, "teal", None])]
    for k, name in enumerate(["box", "box", None, "slab", None]):
        mesh = scene.mesh(*box_mesh((1, 0.25 * (k + 1), 1)), material=paints[k], name=name)
        scene.node("crate", mesh, translation=(2 * k, 0, 0))
    for k in range(2):
        scene.light("lamp", "point", (k, 3, 0), intensity=k + 1).grid("air", (k, 2, 0), (1, 1, 1), (2, 1, 1))
    return scene


def items(resident):
    """Each item's fields. A mesh is its triangles, since an export adds seams and UVs."""
    with Connection(resident.lumel.environment["LUMEL_URL"]) as link:
        edits = link.ask("fetch", scene=resident.name)["edits"]
    found = {(edit["op"].removesuffix(".set"), edit.get("id")): edit for edit in edits}
    for key, edit in found.items():
        if key[0] == "mesh":
            corners = np.frombuffer(edit["indices"], "<u4")
            found[key] = np.frombuffer(edit["positions"], "<f4").reshape(-1, 3)[corners].tolist()
    del found["source", None]
    return found


def written_and_opened(resident, way):
    """The items of the scene that comes back."""
    lumel, path = resident.lumel, resident.lumel.new_path("saved", ".glb")
    if way == "save":
        lumel.run("save", resident.name, "-o", path)
    else:
        path = resident.export("preview").path / "scene.glb"
    assert lumel.run("open", "again", path).stderr == ""
    try:
        return items(Resident(lumel, "again")), path
    finally:
        lumel.run("close", "again")


@pytest.mark.parametrize("way", ["export", "save"])
def test_settings_removals_and_unused_items_come_back(lumel, way):
    glow = np.float32([4, 2, 0.5]).tobytes()
    with lumel.open(yard()) as resident, Connection(lumel.environment["LUMEL_URL"]) as link:
        resident.edit(change("settings", **SETTINGS),
                      remove("object", "crate") + remove("mesh", "box") + remove("material", "oak"),
                      remove("light", "lamp") + remove("grid", "air") + set_box_mesh("spare", (1, 2, 3)),
                      move("twin", (0, 0, 3), mesh="slab", material="material-2") + change("material", "new"))
        link.ask("edit", scene=resident.name, edits=(
            change("image", "glow", width=1, height=1, format="linear", pixels=glow) +
            change("material", "teal", emission=(1, 1, 1), emission_texture={"image": "glow"})))
        again, path = written_and_opened(resident, way)
        assert again == items(resident)
        assert SETTINGS.items() <= again["settings", None].items()
    assert len(Glb(path).doc["materials"]) == 5


def random_edit(chance, held):
    def any_of(kind):
        return chance.choice([name for each, name in held if each == kind] or [None])

    used = {value for (kind, _), item in held.items() if kind == "object" for value in item.values()
            if isinstance(value, str)}
    kind, new = chance.choice(["material", "mesh", "light", "grid"]), f"new-{chance.randrange(4)}"
    unused = [name for each, name in held if each == kind and name not in used]
    return chance.choice([
        remove("object", any_of("object") or new), remove(kind, chance.choice(unused or ["absent"])),
        remove(kind, chance.choice(unused or ["absent"])), add_box(new, (0, 3, 3), (1, 1, 2)),
        change("material", any_of("material") or new, albedo=(0.5, 0.25, 0.5)),
        move(new, (0, chance.randrange(4), -3), mesh=any_of("mesh"), material=any_of("material")),
        set_box_mesh(any_of("mesh") or new, (1, 1, 0.5)), change("settings", seed=chance.randrange(2))])


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_come_back_through_several_generations(lumel, seed):
    chance, path = random.Random(seed), lumel.scene_path(yard())
    for way in "save", "export", "save":
        with lumel.open(path, density=2, samples=1) as resident:
            for _ in range(12):
                resident.edit(random_edit(chance, items(resident)))
            again, path = written_and_opened(resident, way)
            assert again == items(resident)


def test_options_overrule_the_files_settings_and_a_bakes_quality_is_not_one_of_them(lumel):
    first = lumel.bake(Scene().quad("floor", (0, 0, 0), (2, 2)).sky((1, 1, 1)), density=3, samples=2, seed=5,
                       quality="preview")
    with lumel.open(first.path / "scene.glb", density=4, noise=0.5) as resident:
        settings = resident.export().manifest["settings"]
    assert {"density": 4, "samples": None, "noise": 0.5, "seed": 5}.items() <= settings.items()


def test_a_bakes_layout_fits_its_own_scene_file(lumel):
    """The ball gains seams, its large instance a copy of the mesh, and the ground is split over pages."""
    scene = Scene().sky((1, 1, 1))
    ball = scene.mesh(*sphere_mesh(), name="ball")
    scene.node("ball", ball, translation=(0, 1, 0))
    scene.node("large", ball, translation=(3, 2, 0), scale=(2, 2, 2))
    scene.node("ground", scene.mesh(*sheet_mesh((16, 16), 4))).box("crate", (-2, 1, 0), (1, 1, 1))
    bake = first = lumel.bake(scene, density=6, page=64, quality="preview")
    assert len(first.objects["ground"]["pieces"]) > 1
    for _ in range(2):
        bake = lumel.bake(bake.path / "scene.glb", layout_from=bake.path, quality="preview")
        assert bake.warnings == first.warnings and bake.manifest["pages"] == first.manifest["pages"]
        for name in "ball", "large", "crate":
            assert bake.objects[name] == first.objects[name]
        for node, _ in first.glb.nodes():
            if "mesh" in node:
                same = next(each for each, _ in bake.glb.nodes()
                            if each["name"] == node["name"] and "mesh" in each)
                for member, value in node["extras"]["lumel_lightmap"].items():
                    assert same["extras"]["lumel_lightmap"][member] == pytest.approx(value, abs=1e-6)
                assert np.array_equal(bake.glb.corners(same, "TEXCOORD_1"),
                                      first.glb.corners(node, "TEXCOORD_1"))
        assert bake.irradiance((6, 0, 6), UP) == pytest.approx(first.irradiance((6, 0, 6), UP), rel=0.02)
