"""Disks that are full, slow or failing, and what the store takes of a sound one."""
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from durable import Durable, content_of, picture
from edits import change, remove
from programs import BUILD, Lumel, eventually, json_lines
from wire import YARD, Connection, Remote, move

MEGABYTE = 1 << 20


def open_yard(daemon):
    scene = Remote(daemon.link, "yard")
    scene.ask("edit", create=True, edits=YARD)
    scene.wait()
    return scene


def size_of(daemon):
    return sum(path.stat().st_size for path in daemon.state.glob("lumel.db*"))


def edit_until_refused(daemon, scene, grows=True):
    """The refusal. The scene, and its light, must be as the last acknowledged edit left them."""
    for step in range(2000):
        content = content_of(daemon.link, scene.name)
        transaction = [move(step % 7 / 10)] + picture(f"filler-{step}", 30, step) * grows
        reply = daemon.link.receive(daemon.link.send("edit", scene=scene.name, edits=transaction))
        if "error" in reply:
            assert content_of(daemon.link, scene.name) == content
            assert scene.wait()[-1]["held"]["version"] == content[0]
            return reply["error"]
    pytest.fail("the disk never filled")


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "none", disk], capture_output=True)
    if mounted.returncode:
        pytest.skip(f"no file system can be mounted: {mounted.stderr}")
    yield disk
    subprocess.run(["umount", disk], check=True)


def fill(disk):
    with pytest.raises(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
        while True:
            ballast.write(bytes(MEGABYTE))


def test_a_full_disk_refuses_changes_and_loses_nothing(small_disk, tmp_path):
    with Durable(small_disk / "state", "--checkpoint-seconds", 1) as daemon:
        scene = open_yard(daemon)
        saved, = eventually(daemon.checkpoints)
        checkpoint = saved.read_bytes()
        fill(small_disk)
        refusal = edit_until_refused(daemon, scene)
        assert refusal["code"] == "io" and "disk is full" in refusal["message"]
        script = json_lines([change("material", f"paint-{number}")[0] for number in range(50)])
        assert "make room" in Lumel(tmp_path, daemon.url).refusal("edit", "yard", "-", stdin=script)
        assert daemon.link.refusal("edit", scene="new", create=True, edits=YARD)["code"] == "io"
        assert [entry["name"] for entry in daemon.link.ask("status")["scenes"]] == ["yard"]
        content = content_of(daemon.link, "yard")
        assert scene.ask("open")["version"] == content[0]

        daemon.restart()
        assert content_of(daemon.link, "yard") == content and saved.read_bytes() == checkpoint
        (small_disk / "ballast").unlink()
        assert daemon.link.ask("edit", scene="yard", edits=move(2))["version"] == content[0] + 1
        daemon.restart()
        assert content_of(daemon.link, "yard")[0] == content[0] + 1


def test_an_array_that_cannot_fit_leaves_room_for_other_edits(small_disk):
    with Durable(small_disk) as daemon:
        scene = open_yard(daemon)
        assert daemon.link.refusal("edit", scene="yard", edits=picture("huge", 3000, 0))["code"] == "io"
        assert scene.edit(move(1)) == 2 and scene.edit(*picture("modest", 1000, 1)) == 3
        content = content_of(daemon.link, "yard")
        daemon.restart()
        assert content_of(daemon.link, "yard") == content


def test_closing_a_scene_makes_room_on_a_full_disk(small_disk):
    with Durable(small_disk) as daemon:
        daemon.link.ask("edit", scene="large", create=True, edits=picture("large", 1400, 0))
        open_yard(daemon)
        daemon.restart(signal.SIGTERM)
        scene = Remote(daemon.link, "yard")
        for step in range(20):
            scene.edit(move(step / 10))
        fill(small_disk)
        edit_until_refused(daemon, scene, grows=False)
        daemon.link.ask("close", scene="large")
        eventually(lambda: size_of(daemon) < 4 * MEGABYTE)
        scene.edit(move(1))


def test_a_limit_on_the_size_of_files_is_like_a_full_disk(durable):
    scene = open_yard(durable)
    limits = resource.prlimit(durable.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(durable.process.pid, resource.RLIMIT_FSIZE, (MEGABYTE // 8, limits[1]))
    assert edit_until_refused(durable, scene)["code"] == "io"
    content = content_of(durable.link, "yard")
    resource.prlimit(durable.process.pid, resource.RLIMIT_FSIZE, limits)
    assert scene.edit() == content[0] + 1
    durable.restart()
    assert content_of(durable.link, "yard") == (content[0] + 1, content[1])


@pytest.fixture
def faulty(tmp_path):
    with Durable(tmp_path / "state", LD_PRELOAD=str(BUILD / "tests/faulty_disk.so"),
                 LUMEL_DISK=str(tmp_path / "disk")) as running:
        yield running


def test_a_stalled_disk_holds_up_nothing_but_the_acknowledgement(faulty, tmp_path):
    scene = open_yard(faulty)
    (tmp_path / "disk.stalls").touch()
    with Connection(faulty.url) as editor:
        sent = [editor.send("edit", scene="yard", edits=move(1), sender=1, serial=1)]
        eventually(lambda: scene.ask("status")["version"] == 2 and (tmp_path / "disk.stalled").exists())
        sent += [editor.send("edit", scene="yard", edits=move(x), sender=x, serial=1) for x in (1, 2, 2)]
        assert scene.wait()[-1]["held"]["version"] == 2
        assert editor.ask("status", scene="yard")["version"] == 2 and not editor.replies
        (tmp_path / "disk.stalls").unlink()
        assert [editor.receive(number)["version"] for number in sent] == [2, 2, 3, 3]


def test_after_a_failed_sync_nothing_more_is_acknowledged(faulty, tmp_path):
    open_yard(faulty)
    (tmp_path / "disk.fails").touch()
    assert "may not survive" in faulty.link.refusal("edit", scene="yard", edits=move(1))["message"]
    (tmp_path / "disk.fails").unlink()
    assert "restart lumeld" in faulty.link.refusal("edit", scene="yard", edits=move(2))["message"]
    faulty.restart()
    assert faulty.link.ask("edit", scene="yard", edits=move(2))["version"] == 3


def test_the_stores_size_follows_the_scenes_and_not_their_history(durable):
    link = durable.link
    for name in ("first", "second"):
        link.ask("edit", scene=name, create=True, edits=picture("shared", 1700, 0))
    for step in range(1, 30):
        link.ask("edit", scene="first", edits=picture("changing", 300, step) + picture("inline", 30, step))
    with closing(sqlite3.connect(durable.state / "lumel.db")) as database:
        rows, = database.execute("SELECT count(*) FROM journal").fetchone()
    assert rows == 10  # each has settings, an environment, a source and an image, and the first two more
    shared = 4 * 1700 ** 2
    eventually(lambda: size_of(durable) < shared + 5 * MEGABYTE)
    link.ask("close", scene="first")
    content = content_of(link, "second")
    durable.restart()
    assert content_of(durable.link, "second") == content
    durable.link.ask("edit", scene="second", edits=remove("image", "shared"))
    eventually(lambda: size_of(durable) < 4 * MEGABYTE)
