"""Polls, and how the daemon shares its device between edits, scenes and clients."""
import random

import numpy as np
import pytest

from bake_folder import BakeFolder
from programs import Resident
from wire import ENDLESS, QUAD, TILE, YARD, Connection, Remote, move

TILE_BYTES = TILE * TILE * 4 * 2


@pytest.fixture
def link(daemon):
    with Connection(daemon.url) as connection:
        yield connection


@pytest.fixture
def yard(link):
    with Remote(link, "yard") as scene:
        scene.edit(*YARD)
        scene.wait()
        yield scene


def let_the_device_work(link):
    """Bakes another scene. Scenes take turns, so any that was free to work has worked."""
    with Remote(link, "bystander") as other:
        other.edit(*YARD)
        other.wait()


def test_slow_and_late_clients_end_as_a_fast_one_does(daemon, yard):
    edits = [
        move(1),
        {"op": "object.set", "id": "annex", "mesh": "quad", "translation": [6, 0, 0], "group": "east"},
        {"op": "grid.set", "id": "air", "counts": [5, 3, 5]},
        {"op": "object.remove", "id": "shelf"},
        {"op": "settings.set", "density": 9},
        {"op": "light.set", "id": "lamp", "color": [1, 0.2, 0.1]},
    ]
    with Connection(daemon.url) as other:
        slow, absent, late, patient = (Remote(other, yard.name) for _ in range(4))
        absent.wait()
        for edit in edits:
            yard.edit(edit)
            slow.poll(budget=2 * TILE_BYTES)
            patient.poll(quality="final")
            yard.wait("preview")
        yard.wait()
        assert len(yard.pages) == 2 and yard.page()[..., :3].any() and yard.grid_probes()["sh"].any()

        assert all(len(reply["tiles"]) <= 1 for reply in slow.wait(budget=1))
        patient.wait(quality="final")
        absent.wait()
        sent = [tile for reply in late.wait() for tile in reply["tiles"]]
        assert len(sent) == len(late.tiles), "each tile comes once"
        assert slow.state() == absent.state() == late.state() == patient.state() == yard.state()


def test_the_stream_holds_what_an_export_does(lumel, yard):
    lumel.run("export", yard.name, "-o", "folder")
    assert np.array_equal(BakeFolder(lumel.folder / "folder").page(0), yard.page()[..., :3])


def test_a_parked_poll_holds_up_nothing_and_wakes_on_an_edit(yard):
    parked = [yard.start_poll(wait_ms=30000) for _ in range(20)]
    assert yard.ask("status")["quality"] == "final" and not yard.link.replies
    version = yard.edit(move(1))
    assert all(yard.link.receive(number)["version"] == version for number in parked)


def test_a_poll_with_no_news_ends_empty(yard):
    cursor = yard.cursor
    reply = yard.poll(wait_ms=20)
    assert reply["cursor"] == cursor and not reply["tiles"] and "layout" not in reply


def test_a_readers_new_poll_replaces_its_old_one(yard):
    first, other, _ = (yard.start_poll(wait_ms=30000, reader=reader) for reader in (1, 2, 1))
    assert "replaced" in yard.link.receive(first)["error"]["message"]
    yard.edit(move(1))
    assert "error" not in yard.link.receive(other)


def test_too_many_polls_push_out_the_oldest(yard):
    oldest, *_ = (yard.start_poll(wait_ms=30000) for _ in range(65))
    assert yard.link.receive(oldest)["cursor"] == yard.cursor
    yard.ask("status")
    assert not yard.link.replies


def test_clients_that_vanish_or_never_read_delay_nobody(daemon, yard):
    with Connection(daemon.url) as gone:
        Remote(gone, yard.name).poll()
        gone.send("poll", scene=yard.name, cursor=yard.cursor, wait_ms=30000)
    with Connection(daemon.url) as deaf:
        for _ in range(30):
            deaf.send("poll", scene=yard.name)
        version = yard.edit(move(1))
        assert yard.wait()[-1]["held"]["version"] == version


def test_a_cursor_does_not_outlive_its_scene(yard):
    parked = yard.start_poll(wait_ms=30000)
    yard.ask("close")
    refusal = yard.link.receive(parked)["error"]  # the poll may have come before the close, or after it
    assert refusal["code"] == "not_found" and '"yard"' in refusal["message"]
    yard.ask("edit", create=True, edits=YARD + [move(1)])
    assert yard.wait()[0]["reset"]
    fresh = Remote(yard.link, yard.name)
    fresh.wait()
    assert yard.state() == fresh.state()


def test_a_drag_is_merged_into_its_last_step(yard):
    yard.ask("pause")
    acknowledged = [yard.edit(move(step / 50)) for step in range(1, 101)]
    assert acknowledged == list(range(2, 102))
    yard.ask("resume")
    replies = yard.wait()
    assert {reply["progress"]["version"] for reply in replies} <= {1, 101}
    cold, last = replies[0]["held"], replies[-1]["held"]
    assert last["rays"] > 0 and last["total_rays"] - last["rays"] <= cold["total_rays"]


def test_a_drag_yields_light_while_it_lasts(yard):
    yard.edit(ENDLESS)
    previewed = set()
    for step in range(100_000):
        yard.edit(move(step % 100 / 50))
        held = yard.poll(quality="preview").get("held")
        previewed |= {held["version"]} if held else set()
        if len(previewed) > 5:
            break
    assert len(previewed) > 5


@pytest.mark.parametrize("brake", ["pause", "device_share"])
def test_a_scene_can_be_held_back_while_others_go_on(yard, brake):
    def work_done():
        let_the_device_work(yard.link)
        return yard.ask("status")["device_seconds"]

    yard.edit(ENDLESS)
    yard.wait("preview")
    assert work_done() < work_done()
    if brake == "pause":
        yard.ask("pause")
    else:
        yard.edit({"op": "settings.set", "device_share": 1e-9})
    assert yard.poll()["paused"] == (brake == "pause")
    assert work_done() == work_done()

    yard.edit({"op": "settings.set", "device_share": 0.5, "samples": 8})
    yard.ask("resume")
    assert not yard.wait()[-1]["paused"]


def test_a_finished_scene_leaves_the_device_alone(yard):
    before = yard.ask("status")["device_seconds"]
    let_the_device_work(yard.link)
    assert yard.ask("status")["device_seconds"] == before > 0


def test_scenes_do_not_touch_each_other(yard):
    with Remote(yard.link, "busy") as busy, Remote(yard.link, "twin") as twin:
        busy.edit(*YARD, ENDLESS, move(1))
        twin.edit(*YARD)
        twin.wait()
        assert twin.state() == yard.state()
        qualities = {entry["name"]: entry["quality"] for entry in yard.link.ask("status")["scenes"]}
        assert qualities["twin"] == "final" != qualities["busy"]
    assert not yard.poll()["tiles"]


def test_what_the_camera_sees_is_refined_first(link):
    """Neither place can ever be finished, so work goes only where the camera is."""
    places = {"west": -20, "east": 20}
    with Remote(link, "camera") as scene:
        scene.edit(QUAD, ENDLESS, {"op": "settings.set", "density": 16, "denoise": False},
                   {"op": "environment.set", "color": [1, 1, 1]}, *[
                       {"op": "object.set", "id": name + part, "mesh": "quad", "group": name,
                        "translation": [x + shift, shift, 0]}
                       for name, x in places.items() for part, shift in [("", 0), (" roof", 0.5)]])
        scene.wait("preview")
        for name, x in places.items():
            scene.ask("camera", position=[x, 5, 0], direction=[0, -1, 0], field=1.2)
            wanted, changes = {scene.rectangle(name)[0]}, []
            while changes[-2:] != [wanted, wanted]:
                pages = {tile["page"] for tile in scene.poll(wait_ms=1000)["tiles"]}
                changes += [pages] if pages else []
                assert len(changes) < 12, changes


def test_an_edit_leaves_every_other_rectangle_and_unwrap_alone(yard):
    def places():
        return {entry["id"]: (entry["unwrap"], entry["places"]) for entry in yard.objects.values()}

    chance = random.Random(1)
    for step in range(24):
        name = f"crate {chance.randrange(6)}"
        edit = {"op": "object.set", "id": name, "mesh": "quad", "translation": [step / 9, 1 + step / 50, 0],
                "scale": [chance.choice([0.2, 0.5, 1.5])] * 3}
        before = places()
        yard.edit({"op": "object.remove", "id": name} if chance.random() < 0.3 else edit)
        replies = yard.wait("preview")
        assert sum(len(reply["layout"]["objects"]) for reply in replies if "layout" in reply) <= 1
        assert places() | {name: None} == before | {name: None}
    assert len(places()) > 3
    yard.edit(move(1))
    assert not any("layout" in reply for reply in yard.wait())


def test_each_edit_reports_what_it_cost(lumel, yard):
    costs = Resident(lumel, yard.name).edit(move(1), move(1), move(2), wait="final")
    assert [cost["version"] for cost in costs] == [2, 3, 4]
    first, repeated, last = costs
    assert repeated["tiles"] == repeated["rays"] == 0
    for cost in first, last:
        assert cost["ms"] > 0 and cost["rays"] > 0 and cost["bytes"] > cost["tiles"] * TILE_BYTES > 0

    before = yard.last["held"]
    replies = yard.wait()
    assert last["tiles"] >= sum(tile["version"] == 4 for reply in replies for tile in reply["tiles"]) > 0
    progress = lumel.json("status", yard.name)[0]["progress"]
    assert progress["rays"] == last["rays"]
    assert progress["total_rays"] == before["total_rays"] + first["rays"] + last["rays"]
    assert 0 < progress["largest_launch"] < progress["total_rays"]


def test_a_failed_bake_is_reported_and_the_next_edit_recovers(yard):
    before = yard.state()
    version = yard.edit({"op": "settings.set", "unwrap": "squares"})
    while "failure" not in yard.poll(wait_ms=1000):
        assert yard.last.get("held", {}).get("version") != version
    assert "TEXCOORD_0" in yard.last["failure"]["message"] and yard.last["progress"]["version"] == version
    assert yard.ask("status")["failure"] == yard.last["failure"]
    assert yard.state() == before
    yard.edit({"op": "settings.set", "unwrap": None})
    assert "failure" not in yard.wait()[-1]
