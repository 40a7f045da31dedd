"""Whatever is asked of a daemon with little memory, it refuses in time and goes on serving."""
import re
import resource
from pathlib import Path

import numpy as np
import pytest

from durable import Durable
from programs import eventually
from wire import YARD, Remote, content_hash, move

MIB = 1 << 20
PREVIEW = {"op": "settings.set", "quality": "preview"}
USAGE = {resource.RLIMIT_AS: "VmSize", resource.RLIMIT_DATA: "VmData"}


class Refused(Exception):
    pass


def change(kind, name, **fields):
    return {"op": f"{kind}.set", "id": name} | fields


def leave_room(daemon, mebibytes, kind=resource.RLIMIT_AS):
    """Limits the running daemon to what it has now, and this much more."""
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    limit = int(re.search(rf"{USAGE[kind]}:\s+(\d+)", status)[1]) * 1024 + mebibytes * MIB
    resource.prlimit(daemon.process.pid, kind, (limit, limit))
    return limit


@pytest.fixture
def daemon(tmp_path):
    """It has a baked scene, "bystander", which must still take an edit at the end."""
    running = Durable(tmp_path)
    running.command[:0] = ["prlimit", f"--as={6 << 30}"]
    with running:
        Remote(running.link, "bystander").ask("edit", create=True, edits=YARD)
        Remote(running.link, "bystander").wait()
        yield running
        bystander = Remote(running.link, "bystander")
        bystander.edit(move(1))
        bystander.wait()


def ask(link, kind, **members):
    reply = link.receive(link.send(kind, **members))
    if "error" in reply:
        assert reply["error"]["code"] == "limit", reply
        raise Refused(reply["error"]["message"])
    return reply


def upload(link, array):
    data = array.tobytes()
    name = content_hash(data)
    for offset in range(0, len(data), MIB):
        ask(link, "upload", hash=name, size=len(data), offset=offset, data=data[offset:offset + MIB])
    return {"hash": name}


def bake(link, edits):
    """Raises Refused if the edit or its bake is."""
    version = ask(link, "edit", scene="large", create=True, edits=YARD + [PREVIEW] + edits)["version"]
    scene = Remote(link, "large")

    def has_ended():
        reply = scene.poll(wait_ms=1000, budget=1)
        if "failure" in reply and reply["progress"]["version"] == version:
            assert reply["failure"]["code"] == "limit", reply["failure"]
            raise Refused(reply["failure"]["message"])
        return reply["progress"]["version"] == version and reply["progress"]["quality"] != "none"
    eventually(has_ended)


def hills(link, triangles):
    side = int((triangles / 2) ** 0.5)
    x, z = np.meshgrid(*[np.linspace(0, 2, side + 1)] * 2)
    first = (np.arange(side)[:, None] * (side + 1) + np.arange(side)).ravel()
    indices = first[:, None] + [0, side + 1, 1, 1, side + 1, side + 2]
    positions = np.stack([x, 0.1 * np.sin(5 * x) * np.cos(4 * z), z], -1)
    return change("mesh", "hills", positions=upload(link, positions.astype("f4")),
                  indices=upload(link, indices.astype("u4")))


def texels(link, size):
    return [{"op": "settings.set", "density": 90 * size ** 0.5}]


def triangles(link, size):
    return [hills(link, 100_000 * size), change("object", "hills", mesh="hills")]


def scales(link, size):
    return [hills(link, 20_000)] + [
        change("object", f"{i}", mesh="hills", translation=[0, i, 0],
               scale=[0.2 * 1.1 ** (i % 16), 1, 0.2 * 1.1 ** (i // 16)]) for i in range(int(8 * size))]


def objects(link, size):
    return [change("object", f"{i}", mesh="quad", scale=[0.05] * 3, translation=[i % 150, 0, i // 150])
            for i in range(int(1500 * size ** 1.5))]


def texture(link, size):
    side = int(2000 * size ** 0.5)
    pixels = upload(link, np.full((side, side, 4), 200, "u1"))
    return [change("image", "large", width=side, height=side, pixels=pixels),
            change("material", "paint", albedo_texture={"image": "large"}),
            change("object", "floor", material="paint")]


def sky(link, size):
    side = int(1000 * size ** 0.5)
    pixels = upload(link, np.ones((side, 2 * side, 3), "f4"))
    return [change("image", "large", width=2 * side, height=side, format="linear", pixels=pixels),
            {"op": "environment.set", "image": "large"}]


def probes(link, size):
    return [change("grid", "air", counts=[round(25 * size ** (1 / 3))] * 3, sample_count=1)]


@pytest.mark.parametrize("content", [texels, triangles, scales, objects, texture, sky, probes])
def test_a_scene_that_keeps_growing_is_baked_until_it_is_refused(daemon, content):
    leave_room(daemon, 400)
    bake(daemon.link, content(daemon.link, 1))
    with pytest.raises(Refused, match="memory"):
        for size in (2, 4, 8, 16, 32, 60):
            bake(daemon.link, content(daemon.link, size))
    daemon.link.ask("close", scene="large")


@pytest.mark.parametrize("kind", USAGE, ids=USAGE.values())
def test_a_density_past_the_memory_fails_alone_and_says_what_would_fit(daemon, kind):
    leave_room(daemon, 400, kind)
    with pytest.raises(Refused, match="lower the density to") as refusal:
        bake(daemon.link, [{"op": "settings.set", "density": 330}])
    advised = float(re.search(r"density to ([\d.]+)", str(refusal.value))[1])
    bake(daemon.link, [{"op": "settings.set", "density": advised}])


def test_an_edit_that_plainly_cannot_fit_is_refused_and_changes_nothing(daemon):
    leave_room(daemon, 300)
    refusal = daemon.link.refusal("edit", scene="bystander", edits=[change("grid", "air", counts=[100] * 3)])
    assert refusal["code"] == "limit" and "ulimit -v" in refusal["message"]
    assert daemon.link.ask("status", scene="bystander")["version"] == 1


def test_an_upload_that_cannot_fit_is_refused_at_its_first_chunk(daemon):
    leave_room(daemon, 300)
    refusal = daemon.link.refusal("upload", hash=bytes(16), size=500 * MIB, offset=0, data=b"x")
    assert refusal["code"] == "limit" and "memory" in refusal["message"]


def test_a_stored_scene_that_no_longer_fits_fails_alone_at_each_start(daemon):
    limit = leave_room(daemon, 300)
    daemon.stop()
    large = Remote(daemon.start().link, "large")
    large.ask("open"), large.ask("pause")
    large.edit(*YARD, *triangles(daemon.link, 10))
    daemon.command[1] = f"--as={limit}"
    for _ in range(2):
        daemon.stop()
        large = Remote(daemon.start().link, "large")
        large.ask("resume")
        assert "memory" in eventually(lambda: large.poll(wait_ms=1000).get("failure"))["message"]
    large.edit({"op": "object.remove", "id": "hills"})
    large.wait()
