"""A launch that fails costs a retry, or at worst that version. LUMEL_FAIL_LAUNCH says which launches do."""
import itertools

import pytest

from supervised import Supervised
from test_random_edits import differences
from wire import YARD, Remote, move

pytestmark = pytest.mark.threads
TORCH = {"op": "light.set", "id": "torch", "type": "point", "position": [2, 1, 2], "style": "flicker"}


def failures(link):
    return link.ask("status")["totals"]["device_failures"]


def fresh_bake(link, *edits):
    fresh = Remote(link, "fresh")
    fresh.ask("edit", create=True, edits=YARD + list(edits))
    fresh.wait()
    return fresh


@pytest.mark.parametrize("launches, count", [("1", 1), ("30", 1), ("30-32", 3)])
def test_a_bake_is_retried_and_ends_with_the_same_bytes(launches, count):
    with Supervised(environment={"LUMEL_FAIL_LAUNCH": launches}) as daemon, daemon.connect() as link:
        with Remote(link, "yard") as yard:
            yard.edit(*YARD)
            assert not any("failure" in reply for reply in yard.wait())
            assert failures(link) == count == daemon.log().count('"yard" starts again')
            assert ("connected to the device anew" in daemon.log()) == (count > 1)
            assert yard.state() == fresh_bake(link).state()


def is_final(reply):
    return reply.get("held", {}).items() >= {"version": reply["version"], "quality": "final"}.items()


def edit_until_the_device_fails(scene):
    for step in itertools.count():
        scene.edit(move(step % 2))
        while "failure" not in scene.poll(wait_ms=1000) and not is_final(scene.last):
            continue
        if failures(scene.link):
            return


def test_work_that_keeps_failing_is_given_up_and_leaves_nothing_stale():
    """The next version has no styled light, and the baker that would have known to clear it is gone."""
    with Supervised(environment={"LUMEL_FAIL_LAUNCH": "500-503"}) as daemon, daemon.connect() as link:
        with Remote(link, "yard") as yard:
            yard.edit(*YARD, TORCH)
            yard.wait()
            edit_until_the_device_fails(yard)
            assert yard.last["failure"]["code"] == "device" and failures(link) == 4
            flicker = yard.styles.index("flicker")
            assert yard.page(layer=flicker).any() and yard.grid_probes(style=flicker)["sh"].any()

            yard.edit({"op": "light.remove", "id": "torch"}, move(1))
            yard.wait()
            assert not yard.page(layer=flicker).any() and not yard.grid_probes(style=flicker)["sh"].any()
            assert not differences(yard, fresh_bake(link, move(1)))


def test_other_scenes_outlive_a_new_connection_to_the_device():
    with Supervised(environment={"LUMEL_FAIL_LAUNCH": "500-502"}) as daemon, daemon.connect() as link:
        bystander = fresh_bake(link)
        with Remote(link, "yard") as yard:
            yard.edit(*YARD)
            edit_until_the_device_fails(yard)
            assert bystander.ask("status")["evicted"]
            yard.edit(move(0.5)), bystander.edit(move(0.5))
            yard.wait(), bystander.wait()
            assert not differences(yard, bystander)
