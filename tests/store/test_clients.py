"""Commands and sessions that live through a restart."""
import json
import signal

import numpy as np
import pytest

from builder import Scene
from durable import content_of
from edits import change
from liblumel import UNREACHABLE, Editor
from programs import SMALL_PREVIEW, TIMEOUT, Lumel, eventually, json_lines
from wire import ENDLESS, YARD, Connection, Remote, move


def finish(process, stdin=None):
    output, complaints = process.communicate(stdin, TIMEOUT)
    assert process.returncode == 0, complaints
    return output


def test_lumel_edit_applies_each_line_once_across_kills(durable, tmp_path):
    durable.link.ask("edit", scene="yard", create=True, edits=YARD)
    lines, versions = 4 * 50, []
    with Lumel(tmp_path, durable.url).start("edit", "yard", "-", "--json", "--if-version", 1) as editing:
        for batch in range(4):
            print(json_lines(move(step / 50) for step in range(50)), file=editing.stdin, flush=True)
            while len(versions) < 50 * batch + 5:
                versions.append(editing.stdout.readline())
            durable.restart()
        editing.stdin.close()
        versions += editing.stdout.readlines()
        assert editing.wait(TIMEOUT) == 0, editing.stderr.read()
    assert [json.loads(line)["version"] for line in versions] == list(range(2, lines + 2))
    assert content_of(durable.link, "yard")[0] == lines + 1


def test_waiting_and_watching_go_on(durable, tmp_path):
    lumel = Lumel(tmp_path, durable.url)
    durable.link.ask("edit", scene="yard", create=True, edits=YARD + [ENDLESS])
    with (lumel.start("watch", "yard", "--until", "final") as watching,
          lumel.start("edit", "yard", "-", "--wait", "final") as editing):
        print(json_lines([move(1)]), file=editing.stdin, flush=True)
        watching.stdout.readline()
        eventually(lambda: content_of(durable.link, "yard")[0] == 2)
        durable.stop(signal.SIGKILL)
        assert "waiting up to 60 s" in watching.stderr.readline()
        durable.start().link.ask("edit", scene="yard", edits=change("settings", samples=8))
        assert "version 3: final" in finish(watching).splitlines()[-1]
        assert "version 2: final" in finish(editing)


def test_a_bake_on_a_daemon_that_restarts_writes_the_same_light(durable, tmp_path):
    lumel = Lumel(tmp_path, durable.url)
    scene = lumel.scene_path(Scene().quad("floor", (0, 0, 0), (2, 2)).box("crate", (0, 0.3, 0), (0.5,) * 3))
    settings = ("--density", 8, "--samples", 512, "--sky", "1,1,1", *SMALL_PREVIEW)
    lumel.run("bake", scene, "-o", "whole", *settings)
    with lumel.start("bake", scene, "-o", "interrupted", *settings, "--device-share", 0.05) as baking:
        eventually(lambda: baking.poll() is not None or durable.link.ask("status")["scenes"])
        durable.restart()
        finish(baking)
    pages = [(tmp_path / name / "lightmap-0.exr").read_bytes() for name in ("whole", "interrupted")]
    assert pages[0] == pages[1] and durable.link.ask("status")["scenes"] == []


@pytest.mark.parametrize("arguments, restarts", [((), False), ((), True), (("--shard", "0/2"), False)])
def test_the_scene_of_a_killed_bake_goes_by_itself(durable, tmp_path, arguments, restarts):
    lumel = Lumel(tmp_path, durable.url)
    lumel.environment["LUMEL_PATIENCE"] = "1"
    scene = lumel.scene_path(Scene().quad("floor", (0, 0, 0), (2, 2)))
    settings = ("--density", 4, "--samples", 16_000_000, "--sky", "1,1,1", *arguments)
    with lumel.start("bake", scene, "-o", "out", *settings) as baking:
        eventually(lambda: any(entry["version"] for entry in durable.link.ask("status")["scenes"]))
        baking.kill()
    if restarts:
        durable.restart()
    eventually(lambda: durable.link.ask("status")["scenes"] == [])
    durable.restart()
    assert durable.link.ask("status")["scenes"] == []


def test_a_lease_lasts_while_any_of_its_clients_is_connected(durable):
    durable.link.ask("open", scene="kept")
    with Connection(durable.url) as maker:
        for name in "kept", "shared", "own":
            maker.ask("open", scene=name, lease_ms=1)
        durable.link.ask("status", scene="shared")
    eventually(lambda: len(durable.link.ask("status")["scenes"]) < 3)
    assert [entry["name"] for entry in durable.link.ask("status")["scenes"]] == ["kept", "shared"]
    assert "lease_ms must be" in durable.link.refusal("open", scene="other", lease_ms=-1)["message"]


def test_patience_has_an_end(durable, tmp_path):
    lumel = Lumel(tmp_path, durable.url)
    durable.link.ask("open", scene="yard")
    lumel.environment["LUMEL_PATIENCE"] = "soon"
    assert "LUMEL_PATIENCE must be" in lumel.refusal("status")
    lumel.environment["LUMEL_PATIENCE"] = "0.1"
    with lumel.start("watch", "yard") as watching:
        watching.stdout.readline()
        durable.stop()
        assert watching.wait(TIMEOUT) == 3


def test_a_session_keeps_its_transactions_and_catches_up(durable):
    with Editor(durable.url, "yard") as editor:
        editor.submit(*YARD)
        editor.wait()
        durable.stop(signal.SIGKILL)
        editor.submit(move(1))
        editor.call("set_paused", False)
        editor.submit(*change("image", "sky", width=40, height=40, pixels=[128] * 6400), move(2))
        editor.run_until(lambda: editor.failures)
        assert editor.call("get_progress").pending == 2
        durable.start()
        editor.run_until(editor.holds)
        assert [status for status, _ in editor.failures] == [UNREACHABLE]
        assert editor.call("get_progress").acknowledged == 3
        witness = Remote(durable.link, "yard")
        witness.wait()
        assert np.array_equal(editor.textures[0], witness.page())
