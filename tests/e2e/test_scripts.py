"""What a script needs: to read a scene, to hear of its slips, and to edit many things at once."""
import json
import random

import numpy as np
import pytest

from builder import QUAD_INDICES, UP, Scene, quad_corners, turn
from edits import change, move, remove
from programs import Daemon, Lumel, json_lines, options
from wire import Connection, Remote

QUICK = {"density": 2, "samples": 4}
QUARTER = turn(UP, np.pi / 2)


def hall():
    """`set` is an empty node with a table, a cup on that table, and a shelf that holds a lamp and a grid."""
    scene = Scene()
    oak, tin = scene.material(0.5, name="oak"), scene.material(0.3, name="tin")
    scene.quad("floor", (0, 0, 0), (12, 12), material=tin).node("set", translation=(2, 0, 0))
    scene.box("table", (1, 0.5, 0), (1, 1, 1), material=oak, parent="set")
    scene.box("cup", (0, 0.6, 0), (0.2, 0.2, 0.2), material=tin, parent="table")
    scene.node("shelf", translation=(0, 2, 1), parent="set")
    scene.light("lamp", "spot", (0, 0, 0), (1, -1, 0), 40, parent="shelf")
    scene.grid("near", (0, 0, 1), (1, 1, 1), (1, 1, 1), parent="shelf")
    scene.box("tree", (-3, 1, 0), (1, 2, 1), material=oak)
    scene.box("tree_LOD1", (-3, 1.25, 0), (1, 2.5, 1), material=oak)
    halves = [scene.primitive(quad_corners((x, 0.1, 4), (1, 1)), QUAD_INDICES, material=material)
              for x, material in ((0, oak), (1, tin))]
    return scene.node("rug", scene.add("meshes", {"primitives": halves}))


@pytest.fixture
def resident(lumel):
    with lumel.open(hall(), **QUICK) as opened:
        lumel.run("pause", opened.name)
        yield opened


def where(op, conditions, **fields):
    return [{"op": op, "where": conditions} | fields]


def pose(resident, name):
    return np.reshape(resident.get(name)["matrix"], (4, 4)).T


def places(resident, *names):
    return np.array([item.get("translation", item.get("position")) for item in map(resident.get, names)])


def warnings(resident, *transactions):
    return resident.lumel.run("edit", resident.name, "-", stdin=json_lines(transactions)).stderr


def test_list_names_every_item_and_takes_patterns(resident):
    listed = resident.lumel.json("list", resident.name)
    assert {item["kind"] for item in listed} == {"object", "light", "grid", "node", "material", "mesh"}
    assert all(resident.get(item["id"], item["kind"]).items() >= item.items() for item in listed)
    assert resident.ids("node") == ["set", "shelf"]
    assert resident.ids("object", "t*e") == ["table", "tree"]
    assert resident.ids("object", "[a-r]u?") == ["cup", "rug"]
    assert resident.lumel.run("list", resident.name, "lamp").stdout.split() == ["light", "lamp"]
    assert "'*am*'" in resident.lumel.run("list", resident.name, "am").stderr


def test_get_resolves_every_field(resident):
    resident.edit(change("light", "bulb") + change("light", "sun", type="sun", position=[0, 3, 0]) +
                  change("grid", "wide", size=[2.5, 0.2, 3.4]) +
                  change("image", "dots", width=40, height=40, pixels=[9] * 6400) +
                  change("material", "oak", albedo_texture={"image": "dots"}) +
                  change("object", "rug", matrix=[2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 2, 3, 1]))
    assert resident.get("bulb") == {
        "kind": "light", "id": "bulb", "type": "point", "mode": "baked", "color": [1, 1, 1], "intensity": 1,
        "position": [0, 0, 0], "radius": 0, "range": 0, "indirect": 1, "shadows": True, "style": None}
    assert resident.get("sun")["direction"] == [0, -1, 0]
    assert resident.get("lamp")["direction"] == pytest.approx(np.sqrt([0.5, 0.5, 0]) * [1, -1, 0], abs=1e-6)
    assert resident.get("wide").items() >= {"counts": [4, 2, 4], "count": 32, "far": None}.items()
    assert resident.get("rug").items() >= {"scale": [2, 1, 1], "materials": ["oak", "tin"]}.items()
    assert resident.get("oak")["albedo_texture"].items() >= {"image": "dots", "scale": [1, 1]}.items()
    assert resident.get("dots")["pixels"] == {"bytes": 6400}
    assert resident.get("tree")["kind"] == "object" and resident.get("tree", "mesh")["triangles"] == 12
    assert resident.get("set")["children"] == ["table", "shelf"]
    assert resident.get("settings").items() >= {"density": 2, "page": 2048, "noise": None}.items()
    assert "albedo                [0.3, 0.3, 0.3]" in resident.lumel.run("get", resident.name, "tin").stdout
    assert 'did you mean the light "lamp"' in resident.lumel.refusal("get", resident.name, "lmap")


def test_watch_names_what_each_version_changed_even_while_paused(resident):
    lumel = resident.lumel
    command = ("watch", resident.name)
    with lumel.start(*command, "--json") as records, lumel.start(*command) as text:
        try:
            assert json.loads(records.stdout.readline())["changes"] == [] and text.stdout.readline()
            resident.edit(move("tree", (0, 1, 0)), change("light", "bulb") + remove("light", "lamp"),
                          change("light", "bulb"), change("settings", bounces=2))
            changes = []
            while len(changes) < 4:
                changes += json.loads(records.stdout.readline())["changes"]
            assert any('version 3 removed light "lamp", added light "bulb"' in line for line in text.stdout)
        finally:
            records.kill()
            text.kill()
    assert [(entry["version"], [list(item.values()) for item in entry["items"]]) for entry in changes] == [
        (2, [["object", "tree", "changed"], ["object", "tree_LOD1", "changed"]]),
        (3, [["light", "lamp", "removed"], ["light", "bulb", "added"]]),
        (4, []),
        (5, [["settings", "changed"]])]


def test_a_slip_in_an_id_gets_a_warning_that_names_the_near_one(resident):
    assert 'line 1: light "lmap" is new; did you mean "lamp"?' in warnings(
        resident, change("light", "lmap", intensity=5))
    for transaction, expected in (
            (change("material", "Oak"), 'did you mean "oak"'),
            (change("light", "lamp2", intensity=5), 'did you mean "lamp"'),
            (change("light", "la*"), '"where": {"id": "la*"}'),
            (change("light", "shelf", intensity=5), '"where": {"node": "shelf"}'),
            (remove("grid", "set"), '"where": {"node": "set"}'),
            (remove("object", "tabel"), 'there is no object "tabel" to remove; did you mean "table"'),
            (remove("object", "lamp"), "did you mean the light"),
            (remove("grid", "elsewhere"), 'there is no grid "elsewhere" to remove\n'),
            (where("object.remove", {"id": "x*"}), "where matches no object")):
        assert expected in warnings(resident, transaction)
    assert 'did you mean "shelf"' in resident.refusal(move("shlef", (0, 0, 0)))
    assert warnings(resident, change("light", "lamp3", position=[0, 1, 0]), change("light", "torch"),
                    change("light", "lamp", intensity=3), change("grid", "g") + remove("grid", "g")) == ""


def test_bake_warns_of_a_slip_too_and_takes_the_same_edits(lumel, tmp_path):
    script = json_lines([change("light", "lamb", intensity=0), move("set", (-1, 0, 0))])
    done = lumel.run("bake", lumel.scene_path(hall()), "-o", "baked", "--edits", "-", "--quality", "preview",
                     *options(**QUICK), stdin=script)
    assert done.stderr.count('did you mean "lamp"') == 1
    with lumel.open(tmp_path / "baked/scene.glb") as reopened:
        assert places(reopened, "cup", "lamp") == pytest.approx(np.array([[0, 1.1, 0], [-1, 2, 1]]))


def test_where_chooses_by_pattern_material_and_node(resident):
    resident.edit(where("object.set", {"id": "t*"}, casts=False),
                  where("object.set", {"node": "set", "material": "tin"}, density_scale=2),
                  where("light.set", {"node": "s*"}, intensity=7),
                  change("material", "elm", copy_of="oak") +
                  where("object.set", {"material": "oak"}, material="elm", move_by=[0, 0, 1]))
    objects = {name: resident.get(name) for name in resident.ids("object")}
    assert [name for name, item in objects.items() if not item["casts"]] == ["table", "tree", "tree_LOD1"]
    assert [name for name, item in objects.items() if item["density_scale"] == 2] == ["cup"]
    assert [name for name, item in objects.items() if item["translation"][2] == 1] == [
        "rug", "table", "tree", "tree_LOD1"]
    assert objects["rug"]["materials"] == ["elm", "tin"] and objects["table"]["material"] == "elm"
    assert resident.get("lamp")["intensity"] == 7 and resident.get("elm")["albedo"] == [0.5] * 3

    resident.edit(where("object.remove", {"id": "tre?"}))
    assert resident.ids("object", "tr*") == [], "its lower detail goes with it"


def test_bad_choices_are_refused_with_the_cause(resident):
    for transaction, cause in (
            (where("object.set", {"id": "x*"}, casts=False), "where matches no object"),
            (where("object.remove", {}), "where must be a map"),
            (where("object.remove", "tree"), "where must be a map"),
            (where("object.remove", {"id": "*", "materail": "oak"}), "where must be a map"),
            (where("object.remove", {"id": "*"}, id="tree"), "leave out id"),
            (where("light.set", {"material": "oak"}), "only objects"),
            (where("settings.set", {"id": "*"}), "only one"),
            (where("object.set", {"id": "*"}, density_scale=-1), "density_scale"),
            (change("material", "oak", move_by=[1, 0, 0]), "move_by is only for"),
            (change("object", "set", move_by=[1, 0]), 'node "set": move_by must be'),
            (change("object", "set", move_by=[2e9, 0, 0]), "must be at most"),
            (change("object", "set", scale=[1, 0, 1]), "a scale of 0"),
            (change("object", "elm", copy_of="tre"), 'no object "tre" to copy'),
            (change("object", "elm", copy_of="set"), '"set" is a parent node'),
            (change("object", "desk", copy_of="table", children=True), "leave out children"),
            (move("elm_LOD1", (0, 0, 0), mesh="cup") + change("object", "elm", copy_of="tree"),
             "would replace"),
            (change("source", nodes=[0x91, 0x80]) + move("set", (0, 0, 0)), "the source's nodes")):
        assert cause in resident.refusal(transaction)


def test_a_parent_node_moves_all_below_it_as_one_body(resident):
    resident.edit(move("cup", (3, 1.1, 0.25)))
    for _ in range(2):
        resident.edit(move("set", (0, 0, -1)), change("object", "set", rotation=QUARTER, casts=False))
        assert places(resident, "table", "cup", "shelf", "lamp", "near") == pytest.approx(
            np.array([[0, 0.5, -2], [0.25, 1.1, -2], [1, 2, -1], [1, 2, -1], [2, 2, -1]]), abs=1e-5)
    assert resident.get("lamp")["direction"] == pytest.approx(-np.sqrt([0, 0.5, 0.5]), abs=1e-5)
    assert [resident.get(name)["casts"] for name in ("table", "cup", "tree")] == [False, False, True]

    resident.edit(change("object", "table", move_by=[0, 1, 0]))
    assert resident.get("cup")["translation"][1] == pytest.approx(1.1), "an object moves alone"
    resident.edit(change("object", "table", move_by=[0, 1, 0], children=True))
    assert places(resident, "table", "cup")[:, 1] == pytest.approx([2.5, 2.1])

    assert '"children": true' in warnings(resident, remove("object", "shelf")) and resident.ids("light")
    assert warnings(resident, [{"op": "object.remove", "id": "shelf", "children": True}]) == ""
    assert resident.ids("light") == resident.ids("grid") == [] and "table" in resident.ids("object")


def test_a_moved_node_keeps_its_pose_across_a_restart(tmp_path):
    for step in range(2):
        with Daemon("--state", tmp_path / "state") as daemon:
            lumel = Lumel(tmp_path, daemon.url)
            if step == 0:
                lumel.run("open", "hall", lumel.scene_path(hall()), *options(**QUICK))
            lumel.run("edit", "hall", "-", stdin=json_lines([move("set", (5, 0, 0))]))
            assert lumel.json("get", "hall", "table")[0]["translation"] == [6, 0.5, 0]


def test_lower_details_keep_their_place_through_any_edits(resident):
    chance = random.Random(24)

    def vector(low, high):
        return [chance.uniform(low, high) for _ in range(3)]

    def offset(name):
        return np.linalg.inv(pose(resident, name)) @ pose(resident, f"{name}_LOD1")

    start = offset("tree")
    poses = [lambda: {"translation": vector(-5, 5)}, lambda: {"move_by": vector(-1, 1)},
             lambda: {"rotation": turn(vector(0.1, 1), chance.uniform(0, 6))},
             lambda: {"scale": vector(0.5, 2)}]
    resident.edit(*(sum((change("object", "tree", **chance.choice(poses)()) for _ in range(2)), [])
                    for _ in range(15)))
    resident.edit(move("tree", (1, 1, 1)) + move("elm", (4, 4, 4), copy_of="tree"))
    assert offset("tree") == pytest.approx(start, abs=1e-3)
    assert offset("elm") == pytest.approx(start, abs=1e-3)
    assert resident.get("elm_LOD1")["lod_of"] == "elm"


def test_a_script_that_moves_lower_details_itself_does_not_move_them_twice(resident):
    resident.edit(move("tree", (0, 1, 0)) + move("tree_LOD1", (0, 7, 0)))
    assert resident.get("tree_LOD1")["translation"] == [0, 7, 0]
    resident.edit(move("tree_LOD1", (2, 1, 0)), move("tree", (2, 1, 0)))
    assert resident.get("tree_LOD1")["translation"] == [2, 1, 0]


def test_a_detail_that_was_placed_stays_whatever_edits_come_between(resident):
    resident.edit(move("tree_LOD1", (9, 9, 9)) + change("object", "mug", copy_of="cup") +
                  move("set", (0, 0, 0)) + move("tree", (0, 1, 0)))
    assert resident.get("tree_LOD1")["translation"] == [9, 9, 9]


def test_a_scale_of_0_and_back_leaves_a_lower_detail_as_it_was(resident):
    start = pose(resident, "tree_LOD1")
    resident.edit(change("object", "tree", scale=[1, 0, 1]), change("object", "tree", scale=[1, 1, 1]))
    assert pose(resident, "tree_LOD1") == pytest.approx(start)


def test_thousands_of_parents_and_copies_fit_one_transaction(lumel):
    count = 3000
    scene = Scene()
    mesh = scene.mesh(quad_corners((0, 0, 0), (1, 1)), QUAD_INDICES)
    for number in range(count):
        oaks = [scene.add("nodes", {"name": f"oak{number}{mark}", "mesh": mesh}) for mark in ("", "_LOD1")]
        scene.node(f"lot{number}").doc["nodes"][-1]["children"] = oaks
    with lumel.open(scene, **QUICK) as resident:
        lumel.run("pause", resident.name)
        resident.edit([edit for number in range(count) for edit in (
            move(f"lot{number}", (number, 0, 0)) + change("object", f"oak{number}", move_by=[0, 1, 0]) +
            change("object", f"elm{number}", copy_of=f"oak{number}", move_by=[0, 0, 1]))])
        assert places(resident, "oak2999_LOD1", "elm7_LOD1").tolist() == [[2999, 1, 0], [7, 1, 1]]


def test_where_takes_a_profile_from_a_file(resident):
    (resident.lumel.folder / "even.ies").write_text("IESNA:LM-63-2002\nTILT=NONE\n1 -1 1 2 1 1 2 0 0 0\n"
                                                    "1 1 10\n0 180\n0\n300 300\n")
    resident.edit(where("light.set", {"id": "la*"}, type="ies", profile="even.ies"))
    assert resident.get("lamp")["profile"]["candela"]["bytes"] > 0
    assert "lost.ies" in resident.refusal(where("light.set", {"id": "la*"}, profile="lost.ies"))


def test_a_transaction_that_searches_too_much_is_refused(resident):
    resident.edit([edit for number in range(5000) for edit in change("material", f"m{number}")])
    assert "looks through more than" in resident.refusal(where("material.remove", {"id": "none"}) * 4000)
    resident.edit([edit for number in range(500) for edit in change("object", f"o{number}", mesh="cup")])
    crowded = where("object.set", {"id": "*"}, materials=["oak"] * 60000)
    assert "looks through more than" in resident.refusal(crowded)


@pytest.mark.parametrize("name, kind, lights, message", [
    ("sun", "sun", ["sun"], "takes the place"),
    ("Sun", "sun", ["Sun", "sun"], 'sun "Sun" shines as well'),
    ("sun", "point", ["sun", "sun.2"], 'adds the light "sun.2"')])
def test_the_sun_option_says_what_becomes_of_the_file_s_own(lumel, name, kind, lights, message):
    scene = Scene().quad("floor", (0, 0, 0), (2, 2)).light(name, kind, (0, 2, 0), intensity=3)
    path = lumel.scene_path(scene.grid("probes", (0, 1, 0), (1, 1, 1), (1, 1, 1)))
    settings = QUICK | {"sun": (0, -1, 0, 10), "probes": "2x1x2"}
    with lumel.open(path, **settings) as opened:
        assert message in lumel.run("open", opened.name, path, *options(**settings)).stderr
        assert opened.ids("light") == lights and opened.get(lights[-1])["intensity"] == 10
        assert opened.ids("grid") == ["probes"] and opened.get("probes")["counts"] == [2, 1, 2]


def test_a_poll_gives_grids_with_their_counts(daemon):
    with Connection(daemon.url) as link, Remote(link, "counts") as remote:
        remote.edit(*change("grid", "hall", size=[2.5, 0.2, 3.4]))
        remote.wait("preview")
        assert remote.ask("poll")["grids"][0]["counts"] == [4, 2, 4]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=["LF", "CR LF", "CR"])
def test_an_edit_file_may_have_any_line_ends(lumel, line_end):
    lines = [f'{{"op": "object.set", "id": "floor", "translation": [0, {y}, 0]}}' for y in (1, 2)]
    (lumel.folder / "edits.jsonl").write_bytes(line_end.join([lines[0], "", lines[1], "oops", ""]).encode())
    with lumel.open(Scene().quad("floor", (0, 0, 0), (1, 1)), density=2) as scene:
        assert "line 4" in lumel.refusal("edit", scene.name, "edits.jsonl")
        assert scene.get("floor", "object")["translation"] == [0, 2, 0]
