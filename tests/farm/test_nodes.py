"""One bake over several nodes, with no scheduler."""
import os
import signal
import threading

import pytest

from levels import FULL, QUICK, differences, yard
from nodes import Node, Relay
from programs import TIMEOUT, eventually
from wire import Connection


@pytest.fixture(scope="module")
def survivor():
    with Node() as running:
        yield running


def scenes_on(node):
    with Connection(node.url) as link:
        return link.ask("status")["scenes"]


def nodes(*addressed):
    return [word for each in addressed for word in ("--node", each.address)]


def killer(node, request, count=1):
    """A relay's `watch`, which kills the node as that request comes for the `count`th time."""
    def watch(data):
        watch.seen += request in data
        if watch.seen == count:
            node.process.kill()
            node.process.wait()
    watch.seen = 0
    return watch


def test_two_nodes_give_the_single_bake_and_keep_nothing(lumel, node, survivor, single):
    with Relay(node) as secure, Relay(survivor) as plain:
        lumel.run("bake", single.parent / "hall.glb", "-o", "out", *FULL, *nodes(secure, plain), "--compress")
        assert min(secure.down, plain.down) > 20_000, "both sent samples"
    assert differences(single, lumel.folder / "out") == []
    assert [path.name for path in lumel.folder.iterdir()] == ["out"]
    assert scenes_on(node) == scenes_on(survivor) == []


@pytest.mark.parametrize("last_request", [b"status", b"samples.get", b"samples.put"],
                         ids=["baking", "handing over", "merging"])
def test_a_killed_nodes_work_goes_to_the_other(lone_lumel, survivor, single, last_request):
    has_shard = threading.Event()

    def watch_victim(data):
        if b"edit" in data:
            has_shard.set()
        kill(data)

    def hold_survivor(data):
        if b"edit" in data:
            has_shard.wait(TIMEOUT)

    with Node() as victim, Relay(victim, watch_victim) as first, Relay(survivor, hold_survivor) as second:
        kill = killer(victim, last_request, 2)
        done = lone_lumel.run("bake", single.parent / "hall.glb", "-o", "out", *FULL, *nodes(first, second))
        assert victim.process.returncode == -signal.SIGKILL
    assert f"leaving out node {first.address}" in done.stderr and second.address not in done.stderr
    assert differences(single, lone_lumel.folder / "out") == []


def test_a_bake_that_lost_every_node_goes_on_where_it_stopped(lone_lumel, survivor):
    bake = ("bake", lone_lumel.scene_path(yard()), *QUICK)
    with Node() as victim, Relay(victim, killer(victim, b"fetch", 3)) as relay:
        message = lone_lumel.refusal(*bake, "-o", "out", "--shards", 3, *nodes(relay), "--node",
                                     f"ipc://{lone_lumel.folder}/none", status=3)
    assert "no node is left, and 1 of the 3 shards" in message and "--shards 3" in message
    assert sorted(os.listdir(lone_lumel.folder / "out.shards")) == ["shard-0", "shard-1"]
    requests = []
    with Relay(survivor, requests.append) as relay:
        lone_lumel.run(*bake, "-o", "out", "--shards", 3, *nodes(relay))
    assert b"".join(requests).count(b"\xa5close") == 2, "one shard, and the merge"
    lone_lumel.run(*bake, "-o", "single", "--connect", survivor.url)
    assert differences(lone_lumel.folder / "single", lone_lumel.folder / "out") == []


def test_a_scene_that_cannot_be_baked_fails_with_its_reason(lone_lumel, survivor):
    message = lone_lumel.refusal("bake", lone_lumel.scene_path(yard()), "-o", "out", *nodes(survivor),
                                 "--density", 50, "--page", 64)
    assert "too large for a page" in message and "no node is left" in message
    assert scenes_on(survivor) == [] and not list(lone_lumel.folder.glob("out*"))


def test_an_interrupted_bake_leaves_its_nodes_idle(lone_lumel, survivor):
    with lone_lumel.start("bake", lone_lumel.scene_path(yard()), "-o", "out", *nodes(survivor),
                          "--density", 8, "--samples", 10_000_000, "--device-share", 0.2) as process:
        try:
            assert process.stderr.readline().startswith("shards: 0%, 0 of 2 done")
            eventually(lambda: scenes_on(survivor))
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT) == -signal.SIGINT
        finally:
            process.kill()
    assert scenes_on(survivor) == []
