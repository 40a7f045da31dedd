"""Transactions that require a version, or are sent twice; and raw samples on the wire."""
import ctypes

import pytest

from liblumel import CONFLICT, IO, OK, Editor, call, transaction
from programs import json_lines
from wire import YARD, Connection, Remote, move

OWN_VERSION = 2 ** 64 - 1


@pytest.fixture
def yard(daemon):
    with Connection(daemon.url) as link, Remote(link, "versioned") as scene:
        scene.ask("pause")
        scene.edit(*YARD)
        yield scene


def test_of_two_editors_at_one_version_only_the_first_wins(yard):
    link = yard.link
    sent = [link.send("edit", scene=yard.name, edits=move(x), if_version=1) for x in range(4)]
    replies = [link.receive(number) for number in sent]
    refusals = [reply["error"] for reply in replies if "error" in reply]
    assert [refusal["code"] for refusal in refusals] == ["conflict"] * 3
    assert "is at version 2, and the transaction is for version 1" in refusals[0]["message"]
    assert yard.ask("status")["version"] == 2
    assert link.refusal("edit", scene="new", create=True, edits=[], if_version=1)["code"] == "conflict"
    assert link.refusal("status", scene="new")["code"] == "not_found"
    for wrong in ("2", -1, 2.5, True):
        assert "whole number" in link.refusal("edit", scene=yard.name, edits=[], if_version=wrong)["message"]


def test_a_transaction_that_is_sent_again_is_applied_once(yard):
    first = {"edits": move(1), "sender": 5, "serial": 1, "if_version": 1}
    assert yard.ask("edit", **first)["version"] == 2
    assert yard.ask("edit", edits=move(2), sender=6, serial=1)["version"] == 3
    assert yard.ask("edit", **first)["version"] == 2
    assert yard.ask("edit", edits=move(1), sender=5, serial=2)["version"] == 4
    assert "serial" in yard.link.refusal("edit", scene=yard.name, edits=[], sender=5)["message"]


def test_the_command_requires_a_version_by_option_or_by_line(lumel, yard):
    def edit(*transactions, flags=(), status=0):
        return lumel.run("edit", yard.name, "-", *flags, stdin=json_lines(transactions), status=status).stderr

    edit(move(1), move(2), flags=["--if-version", 1])
    assert "line 1: scene \"versioned\" is at version 3" in edit(move(3), flags=["--if-version", 1], status=1)
    edit(move(3) | {"if_version": 3}, {"if_version": 4, "edits": [move(4)]})
    assert "line 2" in edit(move(5), {"if_version": 5, "edits": [move(6)]}, status=1)
    assert "line 1: if_version must be" in edit(move(7) | {"if_version": "6"}, status=1)
    assert "expected a version" in edit(move(7), flags=["--if-version", 1.5], status=2)
    with lumel.start("edit", yard.name, "-", "--if-version", 6) as slow:
        print(json_lines([move(7)]), file=slow.stdin, flush=True)
        assert slow.stdout.readline() == "version 7\n"
        yard.edit(move(8))
        assert "is at version 8" in slow.communicate(json_lines([move(9)]))[1]
    assert yard.ask("status")["version"] == 8


def test_a_conflict_stops_the_rest_of_a_sessions_drag(daemon, yard):
    with Editor(daemon.url, yard.name) as editor:
        def drag(start):
            for version in (start, OWN_VERSION, OWN_VERSION):
                edits = transaction(move(1))
                call("require_version", edits, ctypes.c_uint64(version))
                editor.call("submit", edits)

        editor.run_until(lambda: editor.call("get_scene_version") == 1)
        drag(1)
        editor.run_until(lambda: editor.call("get_progress").acknowledged == 4)
        yard.edit(move(2))
        drag(4)
        editor.run_until(lambda: len(editor.failures) == 3)
        assert {status for status, _ in editor.failures} == {CONFLICT} and yard.ask("status")["version"] == 5


def test_one_scenes_samples_spare_another_its_bake(daemon, yard):
    sink = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
    pieces = []
    with Editor(daemon.url, "sampled") as source, Editor(daemon.url, yard.name) as target:
        source.submit(*YARD)
        source.wait()
        keep = sink(lambda _, data, size: not pieces.append(ctypes.string_at(data, size)))
        assert source.call("save_samples", keep, None, None) == OK and pieces
        assert source.call("save_samples", sink(lambda *_: False), None, None) == IO
        for piece in pieces + [b"not a piece"]:
            assert target.call("offer_samples", piece, ctypes.c_size_t(len(piece)), None) == OK
        yard.ask("resume")
        target.wait()
        assert target.textures[0].tobytes() == source.textures[0].tobytes()
        assert target.call("get_progress").rays < source.call("get_progress").rays
    yard.link.ask("close", scene="sampled")
    assert yard.link.refusal("samples.put", scene=yard.name, data="text")["code"] == "invalid"
    assert yard.link.refusal("samples.get", scene=yard.name, cursor=b"short")["code"] == "invalid"
    assert "restarted" in yard.link.refusal("samples.get", scene=yard.name, cursor=bytes(16))["message"]
