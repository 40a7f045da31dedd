"""Scenes leave the device when its memory runs short, and come back with their samples."""
from contextlib import contextmanager

import pytest

from programs import eventually
from supervised import Supervised
from test_random_edits import differences
from wire import ENDLESS, YARD, Remote, move

pytestmark = pytest.mark.threads
FLICKER = {"op": "light.set", "id": "torch", "type": "point", "position": [2, 1, 2], "style": "flicker"}


def bake(link, name, *edits, quality="final"):
    scene = Remote(link, name)
    scene.ask("edit", create=True, edits=YARD + list(edits))
    scene.wait(quality)
    return scene


def evicted(link):
    return [scene["name"] for scene in link.ask("status")["scenes"] if scene["evicted"]]


@contextmanager
def room_for(scenes, *edits, **settings):
    """A connection to a daemon with memory for that many yards and a half."""
    with Supervised(**settings) as daemon, daemon.connect() as link:
        sample = bake(link, "sample", *edits)
        limit = int((scenes + 0.5) * eventually(lambda: sample.ask("status")["memory"]))
        sample.ask("close")
        daemon.reload(max_memory=limit, **settings)
        yield link
        assert link.ask("status")["memory"]["device_limit"] == limit


def test_the_least_recently_used_leaves_and_its_light_can_still_be_had():
    with room_for(2) as link:
        first, second = bake(link, "first"), bake(link, "second")
        first.edit(move(1))
        first.wait()
        bake(link, "third")
        assert evicted(link) == ["second"]
        late = Remote(link, "second")
        late.wait()
        assert late.state() == second.state() and evicted(link) == ["second"]
        memory = link.ask("status")["memory"]
        assert 0 < memory["device"] <= memory["device_limit"] and memory["parked"] > 0


def test_a_scene_comes_back_with_its_layout_and_samples():
    many = {"op": "settings.set", "samples": 64}
    with room_for(1, FLICKER) as link:
        yard = bake(link, "yard", FLICKER, many)
        for edit in ({"op": "object.set", "id": "annex", "mesh": "quad", "translation": [6, 0, 0]},
                     {"op": "object.remove", "id": "shelf"}):
            yard.edit(edit)
            yard.wait()
        objects = dict(yard.objects)
        fresh = Remote(link, "fresh")
        fresh.ask("edit", create=True, edits=yard.ask("fetch")["edits"])
        cold_rays = fresh.wait()[-1]["held"]["rays"]
        assert evicted(link) == ["yard"]

        before = yard.ask("status")["progress"]["total_rays"]
        yard.edit({"op": "material.set", "id": "unused"})
        rays = yard.wait()[-1]["held"]["total_rays"] - before
        assert evicted(link) == ["fresh"] and yard.objects == objects
        assert rays < cold_rays / 2 and not differences(yard, fresh)


@pytest.mark.parametrize("parked", ["1G", 0])
def test_an_edit_while_away_leaves_no_stale_light(parked):
    """The fresh yard has no style and is smaller, so the daemon has less room to spare."""
    with room_for(0.75, FLICKER, max_parked=parked) as link:
        yard = bake(link, "yard", FLICKER)
        fresh = bake(link, "fresh", move(1))
        assert evicted(link) == ["yard"] and (link.ask("status")["memory"]["parked"] > 0) == bool(parked)
        yard.edit(move(1), {"op": "light.remove", "id": "torch"})
        yard.wait()
        assert not differences(yard, fresh)


def test_an_evicted_scenes_samples_can_be_had_and_are_checkpointed(tmp_path):
    def samples(scene):
        reply, pieces = scene.ask("samples.get"), []
        while "data" in reply:
            pieces.append(reply["data"])
            reply = scene.ask("samples.get", cursor=reply["cursor"])
        return sorted(pieces)

    with room_for(1, state=tmp_path) as link:
        yard = bake(link, "yard", {"op": "settings.set", "samples": 64})
        before, cold_rays = samples(yard), yard.last["held"]["rays"]
        bake(link, "other")
        assert samples(yard) == before != [] and evicted(link) == ["yard"]
    with Supervised(state=tmp_path) as daemon, daemon.connect() as link:
        again = Remote(link, "yard")
        assert again.wait()[-1]["held"]["total_rays"] < cold_rays / 2 and again.state() == yard.state()


def test_a_paused_bake_leaves_and_goes_on_when_it_is_resumed():
    with room_for(1) as link:
        paused = bake(link, "paused")  # a preview alone is so small that it may fit beside the other
        paused.edit(ENDLESS)
        paused.wait("preview")
        paused.ask("pause")
        bake(link, "other")
        assert evicted(link) == ["paused"]
        paused.ask("resume")
        eventually(lambda: evicted(link) == ["other"])


def test_an_editor_displaces_a_long_bake_which_waits_and_comes_back():
    with room_for(1) as link:
        editor = bake(link, "editor")
        long_bake = bake(link, "long", ENDLESS, quality="preview")
        assert evicted(link) == ["editor"]
        editor.edit(move(1))
        editor.wait()
        assert link.ask("status")["totals"]["evictions"] >= 2
        editor.ask("close")
        eventually(lambda: not evicted(link))
        assert "failure" not in long_bake.ask("status")


def test_a_scene_that_cannot_fit_is_refused_and_disturbs_nobody():
    with room_for(1) as link, Remote(link, "vast") as vast:
        bake(link, "yard")
        vast.edit(*YARD, {"op": "settings.set", "density": 100})
        failure = eventually(lambda: vast.poll(wait_ms=1000).get("failure"))
        assert failure["code"] == "limit" and "lower the density" in failure["message"]
        assert not evicted(link)


def test_objects_that_cannot_fit_at_any_density_are_named_as_the_cause():
    crowd = [{"op": "object.set", "id": f"copy-{index}", "copy_of": "shelf", "lightmapped": False}
             for index in range(20_000)]
    with room_for(1) as link, Remote(link, "crowded") as crowded:
        crowded.edit(*YARD, *crowd)
        failure = eventually(lambda: crowded.poll(wait_ms=1000).get("failure"))
        assert failure["code"] == "limit" and "objects, triangles and textures" in failure["message"]


def test_probes_that_cannot_fit_are_named_as_the_cause():
    with room_for(1) as link:
        scene = bake(link, "yard", quality="preview")
        scene.edit({"op": "grid.set", "id": "air", "counts": [40, 40, 40]})
        failure = eventually(lambda: scene.poll(wait_ms=1000).get("failure"))
        assert failure["code"] == "limit" and "fewer probes" in failure["message"]


def test_an_image_counts_only_once_something_names_it():
    side = 2048
    pixels = bytes(4 * side * side)
    image = {"op": "image.set", "id": "mural", "width": side, "height": side, "pixels": pixels}
    with room_for(1) as link:
        assert link.ask("status")["memory"]["device_limit"] < len(pixels)
        scene = bake(link, "yard", image, quality="preview")
        scene.edit({"op": "material.set", "id": "paint", "albedo_texture": {"image": "mural"}})
        failure = eventually(lambda: scene.poll(wait_ms=1000).get("failure"))
        assert failure["code"] == "limit" and "objects, triangles and textures" in failure["message"]
