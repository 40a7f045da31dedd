"""The edits of `lumel view FILE` outlive the command. They are made through the bridge, as by a page."""
import os
import signal
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import msgpack
import pytest

from bake_folder import Glb
from builder import Scene
from editor_page import eventually
from edits import change, move, remove
from programs import TIMEOUT, Lumel
from test_access import REQUEST_ID, ask, dial


class View:
    def __init__(self, process):
        self.process, self.messages = process, ""
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.name, self.address = line.split()[1], urlsplit(line.split()[3])

    def ask(self, kind, **members):
        with dial(self.address) as link:
            reply = ask(link, msgpack.packb({"type": kind, "scene": self.name} | members))
        assert "error" not in reply, reply
        return reply

    def edit(self, edits):
        self.ask("edit", edits=edits)

    def items(self, kind="object"):
        return {edit.get("id"): edit for edit in self.ask("fetch")["edits"] if edit["op"] == f"{kind}.set"}


@contextmanager
def editing(lumel, path, *arguments, ending=signal.SIGINT):
    """The signal goes to the command's process group, as one from a terminal does."""
    with lumel.start("view", path, "--density", 2, *arguments, start_new_session=True) as process:
        try:
            view = View(process)
            yield view
            os.killpg(process.pid, ending)
            view.messages = process.communicate(timeout=TIMEOUT)[1]
            assert process.returncode == (0 if ending == signal.SIGINT else -ending)
        finally:
            process.kill()


@pytest.fixture(params=["private", "named"])
def user(request, daemon, tmp_path):
    lumel = Lumel(tmp_path, daemon.url if request.param == "named" else None)
    lumel.environment["XDG_STATE_HOME"] = str(tmp_path / "state")
    return lumel


def kept(lumel):
    return list(lumel.folder.glob("state/lumel/edits/*"))


def level(crate=0, barrel=2):
    scene = Scene().sky((1, 1, 1)).box("crate", (crate, 0, 0), (1, 1, 1))
    return scene if barrel is None else scene.box("barrel", (barrel, 0, 0), (1, 2, 1))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_edits_come_back_until_they_are_discarded(user, ending):
    path = level().write(user.folder / "level.glb")
    before = path.read_bytes(), path.stat().st_mtime_ns
    with editing(user, path, ending=ending) as view:
        view.edit(move("crate", (0, 5, 0)) + remove("object", "barrel") + change("settings", bounces=3))
    (user.folder / "link.glb").symlink_to(path)
    with editing(user, "link.glb") as view:
        assert [crate["translation"] for crate in view.items().values()] == [[0, 5, 0]]
        assert view.items("settings")[None]["bounces"] == 3
    assert "edits to 3 items" in view.messages and "are kept" in view.messages
    with editing(user, path, "--discard") as view:
        assert set(view.items()) == {"crate", "barrel"} and "translation" not in view.items()["crate"]
    assert kept(user) == [] and view.messages == "" and (path.read_bytes(), path.stat().st_mtime_ns) == before


def test_edits_are_carried_over_to_a_file_that_has_changed(user):
    path = level().write(user.folder / "level.glb")
    with editing(user, path) as view:
        view.edit(change("object", "crate", density_scale=2) + move("copy", (0, 0, 3), mesh="barrel"))
    level(crate=1, barrel=None).box("new", (0, 0, -3), (1, 1, 3)).write(path)
    with editing(user, path, "--bounces", 1) as view:
        objects = view.items()
        assert set(objects) == {"crate", "copy", "new"} and view.items("settings")[None]["bounces"] == 1
        assert (objects["crate"]["translation"], objects["crate"]["density_scale"]) == ([1, 0, 0], 2)
        view.edit(move("crate", (0, 5, 0)))
        view.ask("view.save", file="saved.glb")
    assert "warning" not in view.messages
    assert {node["name"] for node, _ in Glb(user.folder / "saved.glb").nodes()} == set(objects)

    level(crate=2).write(path)
    with editing(user, path) as view:
        assert view.items()["crate"]["translation"] == [0, 5, 0]
        view.ask("view.discard")
        assert view.items()["crate"]["translation"] == [2, 0, 0] and set(view.items()) == {"crate", "barrel"}
    assert 'object "crate"' in view.messages and kept(user) == []


def test_edits_that_no_longer_fit_the_file_are_kept_whole(user):
    path = level().write(user.folder / "level.glb")
    with editing(user, path) as view:
        view.edit(remove("object", "barrel") + remove("mesh", "barrel"))
    level().node("second barrel", 1).write(path)
    for _ in range(2):
        with editing(user, path) as view:
            assert set(view.items()) == {"crate"}
        assert "the scene as you left it" in view.messages
    path.write_bytes(b"half a file")
    user.refusal("view", path, "--discard")
    assert len(kept(user)) == 1
    with editing(user, level().write(path)) as view:
        assert set(view.items()) == {"crate"}
        view.ask("view.discard")


def test_two_commands_on_one_file_each_keep_their_edits(user):
    path = level().write(user.folder / "level.glb")
    with editing(user, path) as first, editing(user, path) as second:
        first.edit(remove("object", "crate"))
        second.edit(remove("object", "barrel"))
    with editing(user, path) as first, editing(user, path) as second:
        assert (set(first.items()), set(second.items())) == ({"barrel"}, {"crate"})
        first.ask("view.discard")
        second.ask("view.discard")
    assert "further edits" in first.messages and kept(user) == []


def test_edits_outlive_a_crash_of_the_private_daemon_with_no_page_open(tmp_path):
    with editing(Lumel(tmp_path), level().write(tmp_path / "level.glb")) as view:
        view.edit(remove("object", "barrel"))
        os.kill(view.ask("status", scene=None)["pid"], signal.SIGKILL)

        def objects():
            with suppress(AssertionError):
                return view.items()
        assert set(eventually(objects)) == {"crate"}


def test_ctrl_c_ends_an_export_that_waits(user):
    with editing(user, level().write(user.folder / "level.glb"), "--samples", 16_000_000) as view:
        with dial(view.address) as link:
            link.send_binary(REQUEST_ID + msgpack.packb({"type": "view.export", "folder": "final"}))
            assert view.ask("view.export", folder="now", quality="preview") == {"quality": "preview"}
    assert not (user.folder / "final").exists()
