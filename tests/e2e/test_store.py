"""What --state keeps across a crash. The longer tests are in tests/store."""
import signal

import pytest

from builder import Scene
from durable import Durable, content_of, picture, survive_kills
from edits import add_box, change, remove
from programs import Lumel, eventually
from test_random_edits import plain
from wire import YARD, Remote, move


@pytest.fixture
def durable(tmp_path):
    with Durable(tmp_path / "deep/state") as running:
        yield running


def test_no_acknowledged_edit_is_lost_to_a_kill(daemon, tmp_path):
    survive_kills(tmp_path, daemon.url, count=5, seed=1)


def test_a_scene_keeps_its_version_styles_slots_layout_and_pause(durable):
    before = Remote(durable.link, "yard")
    settings = change("settings", density=None, page=128, quality="preview")
    before.ask("edit", create=True, edits=YARD + settings)
    for transaction in plain([add_box("gone", (1, 1, 1), (1, 1, 1)) + change("light", "lamp", style="first"),
                              add_box("kept", (-1, 1, 1), (2, 1, 1)) + change("light", "lamp", style="last"),
                              remove("object", "gone") + remove("object", "floor") + picture("sky", 600, 0)]):
        before.wait("preview")
        before.edit(*transaction)
    before.wait("preview")
    before.ask("pause")
    durable.link.ask("open", scene="empty")
    durable.link.ask("open", scene="closed")
    durable.link.ask("close", scene="closed")
    content, status = content_of(durable.link, "yard"), before.ask("status")

    durable.restart(signal.SIGTERM)
    scenes = durable.link.ask("status")["scenes"]
    assert [(scene["name"], scene["version"]) for scene in scenes] == [("yard", 4), ("empty", 0)]
    for key in ("paused", "quality", "pages", "density", "styles"):
        assert scenes[0][key] == status[key]
    assert content_of(durable.link, "yard") == content
    after = Remote(durable.link, "yard")
    after.cursor = before.cursor
    assert after.wait("preview")[0]["reset"] and after.last["identity"] == before.last["identity"]
    assert (after.pages, after.objects, after.styles) == (before.pages, before.objects, before.styles)
    assert after.last["paused"]
    light = [sum(side.page(number).sum() for number in range(len(side.pages))) for side in (before, after)]
    assert light[1] == pytest.approx(light[0], rel=0.05) and light[0] > 0
    assert after.edit(move(1)) == 5


def test_a_finished_bake_is_exported_as_it_was_with_no_new_samples(durable, tmp_path):
    lumel = Lumel(tmp_path, durable.url)
    scene = Scene().quad("floor", (0, 0, 0), (2, 2)).box("crate", (0, 0.3, 0), (0.5, 0.5, 0.5)).sky((1, 1, 1))
    scene.node("the user's own node", extras={"kept": True})
    with lumel.open(scene, density=12, samples=512, probes="2x2x2") as resident:
        before = resident.export()
        durable.restart(signal.SIGTERM)
        after = resident.export()
        files = before.files(), after.files()
        assert {name for name in files[0] if files[0][name] != files[1][name]} == {"bake.json"}
        assert after.manifest["statistics"]["quality"] == "final"
        assert after.manifest["statistics"]["rays"] < before.manifest["statistics"]["rays"] / 10
    eventually(lambda: not list(durable.state.glob("scene-*")))


def test_a_second_daemon_is_refused(durable):
    durable.link.ask("open", scene="mine")
    assert "another lumeld keeps its state in" in Durable(durable.state).refusal()
    assert durable.link.ask("edit", scene="mine", edits=[])["version"] == 1
