"""Bakes that go on after a restart."""
import signal

import numpy as np
import pytest

from edits import add_box, change, remove
from programs import eventually
from test_random_edits import plain
from wire import ENDLESS, YARD, Remote, move

LONG = YARD + change("settings", samples=1024, density=5) + change("light", "lamp", style="hall")
# The wall sees a sunlit yard under an awning, so its blocks learn where to send their paths.
AWNING = (change("material", "soot", albedo=(0, 0, 0)) +
          add_box("wall", (8, 1, 0), (0.1, 2, 2), material="soot") +
          add_box("awning", (7, 2.1, 0), (9, 0.1, 9), material="soot", lightmapped=False) +
          add_box("yard", (0, -0.2, 0), (9, 0.1, 9), lightmapped=False) +
          change("light", "sun", type="sun", direction=(0, -1, 0.1), intensity=1000, style="hall"))


def follow(daemon, name="yard"):
    return Remote(daemon.link, name)


def progress_of(scene):
    return scene.ask("status")["progress"]


@pytest.mark.parametrize("edits", [LONG, plain(AWNING) + change("settings", samples=2048, density=8),
                                   plain(AWNING) + change("settings", denoise=False, density=12)],
                         ids=["plain", "guided", "resting"])
def test_an_interrupted_bake_ends_with_the_same_bytes_for_fewer_rays(durable, edits):
    hurry = change("settings", device_share=1)
    start = follow(durable, "start")  # what a bake traces before its first samples is not saved
    start.ask("edit", create=True, edits=edits + change("settings", samples=1))
    start.wait()
    start_rays = progress_of(start)["total_rays"]
    whole = follow(durable, "whole")
    whole.ask("edit", create=True, edits=edits)
    whole.wait()
    rays = progress_of(whole)["total_rays"]
    scene = follow(durable)
    scene.ask("edit", create=True, edits=edits + change("settings", device_share=0.3))  # to be caught halfway
    while scene.poll(wait_ms=1000)["progress"]["total_rays"] < rays / 2:
        continue
    scene.ask("pause")
    spent = progress_of(scene)["total_rays"]
    durable.restart(signal.SIGTERM)
    scene = follow(durable)
    scene.edit(*hurry)
    scene.ask("resume")
    scene.wait()
    assert scene.state() == whole.state() and (scene.page(layer=4) == whole.page(layer=4)).all()
    assert progress_of(scene)["total_rays"] < start_rays + (rays - spent) + rays / 20 < rays


def test_after_a_kill_a_bake_goes_on_unasked_from_its_checkpoint(durable):
    follow(durable).ask("edit", create=True, edits=YARD + [ENDLESS])
    eventually(durable.checkpoints)
    durable.restart()
    progress = eventually(lambda: [scene["progress"] for scene in durable.link.ask("status")["scenes"]
                                   if scene["progress"]["pieces_taken"]])
    assert progress[0]["pieces_ignored"] == 0


def test_a_finished_scene_stays_off_the_device_until_it_is_named(durable):
    follow(durable).ask("edit", create=True, edits=YARD)
    follow(durable).wait()
    durable.restart(signal.SIGTERM)
    follow(durable, "other").ask("edit", create=True, edits=YARD)
    follow(durable, "other").wait()
    status = durable.link.ask("status")["scenes"][0]
    assert (status["name"], status["quality"], status["device_seconds"]) == ("yard", "final", 0)
    assert follow(durable).wait("none")[-1]["held"]["quality"] == "final"


def test_edits_since_the_checkpoint_cost_only_what_they_changed(durable):
    far = plain(add_box("far", (500, 0, 0), (1, 1, 1)) + add_box("gone", (-500, 0, 0), (1, 1, 1)))
    before = follow(durable)
    before.ask("edit", create=True, edits=YARD + far + change("settings", samples=512, density=5))
    before.wait()
    cold = progress_of(before)["total_rays"]
    before.ask("pause")
    before.edit(*remove("object", "gone"))
    before.edit(*change("object", "far", translation=[500, 1, 0]))
    durable.restart(signal.SIGTERM)

    after = follow(durable)
    while "held" not in after.poll(wait_ms=1000):
        continue
    assert (after.last["held"]["version"], after.last["version"]) == (1, 3)
    assert after.state() == before.state()
    after.ask("resume")
    after.wait()
    assert "gone" not in [entry["id"] for entry in after.objects.values()]
    assert after.rectangle("floor") == before.rectangle("floor")
    assert progress_of(after)["total_rays"] < cold / 2


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_light_is_true_to_the_edits_that_came_after_the_checkpoint(durable, ending):
    start = YARD + change("settings", samples=64)
    later = plain([move(1.5)] + add_box("new", (-1.5, 0.4, 0), (0.7, 0.7, 0.7)))
    scene = follow(durable)
    scene.ask("edit", create=True, edits=start)
    eventually(durable.checkpoints)
    scene.edit(*later)
    durable.restart(ending)
    scene, fresh = follow(durable), follow(durable, "fresh")
    fresh.ask("edit", create=True, edits=start + later)
    scene.wait(), fresh.wait()

    def floor(remote):
        page, x, y, width, height = remote.rectangle("floor")
        return remote.page(page)[y:y + height, x:x + width, :3]
    assert np.abs(floor(scene) - floor(fresh)).sum() < 0.02 * floor(fresh).sum()


def test_a_kill_keeps_the_layout_that_edits_led_to(durable):
    before = follow(durable)
    before.ask("edit", create=True, edits=YARD + change("settings", quality="preview"))
    before.wait("preview")
    path, = eventually(lambda: durable.checkpoints("layout"))
    first = path.read_bytes()
    before.edit(*plain(remove("object", "floor") + add_box("new", (0, 2, 0), (1, 1, 1))))
    before.wait("preview")
    eventually(lambda: path.read_bytes() != first)
    durable.restart()
    after = follow(durable)
    after.wait("preview")
    assert (after.pages, after.objects) == (before.pages, before.objects)


def test_closing_and_stopping_during_checkpoints(durable):
    for restarts in (False, True, False):
        scene = follow(durable)
        scene.ask("edit", create=True, edits=YARD + [ENDLESS] + change("settings", density=20))
        scene.wait("preview")
        if restarts:
            durable.restart(signal.SIGTERM)
        follow(durable).ask("close")
    durable.stop()
    assert not list(durable.state.glob("scene-*"))
