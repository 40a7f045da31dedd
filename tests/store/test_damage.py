"""Stores that must be refused, and left as they are."""
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from durable import content_of, picture
from programs import eventually
from wire import YARD, Remote, move

PAGE = 4096


@pytest.fixture
def stocked(durable):
    durable.link.ask("edit", scene="yard", create=True, edits=YARD + picture("sky", 60, 0))
    return durable


def execute(daemon, script):
    with closing(sqlite3.connect(daemon.state / "lumel.db")) as database:
        database.executescript(script)


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 0x10
    path.write_bytes(data)


def test_a_newer_store(stocked):
    stocked.stop(signal.SIGKILL)
    execute(stocked, "PRAGMA user_version = 2")
    assert "format 2, from a newer version" in stocked.refusal()


def test_tables_that_have_been_tampered_with(stocked):
    stocked.stop()
    sound = (stocked.state / "lumel.db").read_bytes()
    for script, cause in {"PRAGMA application_id = 1": "other program", "DROP TABLE uses": "no such table",
                          "UPDATE scenes SET version = 9": "checksum",
                          "UPDATE journal SET slot = 7 WHERE kind = 4": "checksum",
                          "DELETE FROM journal WHERE kind = 4": "edits are missing",
                          "DELETE FROM scenes": "scene that is missing",
                          "UPDATE arrays SET bytes = zeroblob(14400)": "hash"}.items():
        execute(stocked, script)
        message = stocked.refusal()
        assert "lumel.db is damaged" in message and cause in message and "left untouched" in message
        (stocked.state / "lumel.db").write_bytes(sound)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_database_that_is_cut_short_overwritten_or_gone(stocked, ending):
    stocked.restart(signal.SIGTERM)
    stocked.link.ask("edit", scene="yard", edits=move(1))
    stocked.stop(ending)
    path = stocked.state / "lumel.db"
    sound = path.read_bytes()
    for data in (sound[:len(sound) // 2], b"not a database" * 1000, b""):
        path.write_bytes(data)
        assert "damaged" in stocked.refusal()
    path.unlink()
    assert "missing" in stocked.refusal()


def test_a_log_that_lost_acknowledged_edits(stocked):
    stocked.restart(signal.SIGTERM)
    for x in range(3):
        stocked.link.ask("edit", scene="yard", edits=move(x))
    stocked.stop(signal.SIGKILL)
    log = stocked.state / "lumel.db-wal"
    flip(log, -100)
    assert "lacks its last 1 commits" in stocked.refusal()
    log.unlink()
    assert "delete the file commits" in stocked.refusal()
    (stocked.state / "commits").unlink()
    assert stocked.start().link.ask("status", scene="yard")["version"] == 1


def test_a_flipped_bit_is_noticed_or_harmless(stocked):
    content = content_of(stocked.link, "yard")
    stocked.stop()
    path = stocked.state / "lumel.db"
    sound = path.read_bytes()
    refusals = 0
    for start in range(0, len(sound), PAGE):
        page = np.frombuffer(sound, np.uint8, PAGE, start)
        for place in np.flatnonzero(page)[[0, -1]] if page.any() else []:
            flip(path, start + place)
            before = stocked.files()
            if stocked.try_start():
                assert content_of(stocked.link, "yard") == content
                stocked.stop()
            else:
                assert "damaged" in stocked.log() and stocked.files() == before
                refusals += 1
            path.write_bytes(sound)
    assert refusals >= 15


@pytest.mark.parametrize("kind", ["layout", "samples"])
def test_a_damaged_checkpoint_is_set_aside_and_made_again(stocked, kind):
    before = Remote(stocked.link, "yard")
    before.wait()
    stocked.stop()
    path, = stocked.checkpoints(kind)
    flip(path, -40)
    damaged = path.read_bytes()
    after = Remote(stocked.start().link, "yard")
    after.wait()
    assert after.state() == before.state()
    assert "it is damaged" in stocked.log() and path.with_suffix(f".{kind}.damaged").read_bytes() == damaged
    eventually(path.exists)


def test_what_a_crash_left_is_removed_and_other_files_are_not(stocked):
    stocked.stop()
    strays, foreign = ["scene-5.samples", "scene-5.layout.new"], ["scene-5.glb", "scene-one.samples", "notes"]
    for name in strays + foreign:
        (stocked.state / name).write_text("x")
    stocked.start()
    assert [name for name in strays + foreign if (stocked.state / name).exists()] == foreign


def test_a_backup_of_a_running_store_is_whole(stocked, tmp_path):
    content = content_of(stocked.link, "yard")
    with closing(sqlite3.connect(stocked.state / "lumel.db")) as live, \
            closing(sqlite3.connect(tmp_path / "lumel.db")) as copy:
        live.backup(copy)
    stocked.link.ask("edit", scene="yard", edits=move(1))
    stocked.stop()
    for path in stocked.state.iterdir():
        path.unlink()
    (tmp_path / "lumel.db").rename(stocked.state / "lumel.db")
    assert content_of(stocked.start().link, "yard") == content
