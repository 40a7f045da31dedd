"""Under default settings, no command loses what a user made."""
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from bake_folder import BakeFolder, read_image
from builder import UP, Scene
from edits import change, move
from programs import LUMELD, SMALL_PREVIEW, TIMEOUT, Lumel, Resident, eventually, options

ORIGIN = (0, 0, 0)
QUICK = {"density": 4, "samples": 4}
ENDLESS = 16_000_000


def floor():
    return Scene().quad("floor", ORIGIN, (2, 2)).light("lamp", "point", (0, 2, 0), intensity=40)


def lux(level):
    return pytest.approx([level] * 3, rel=0.03)


def hidden(folder):
    return sorted(folder.glob(".lumel-*"))


@pytest.fixture
def home():
    """A user with a home and a runtime folder, and no other variable of Lumel's."""
    with tempfile.TemporaryDirectory(prefix="lumel-test-") as folder:  # a short path, as sockets need
        lumel = Lumel(folder)
        lumel.environment.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # for compiled kernels
        lumel.environment["HOME"] = folder
        del lumel.environment["XDG_STATE_HOME"]
        yield lumel


@contextmanager
def daemon_of(lumel, *arguments, ending=signal.SIGTERM, folder=None):
    with subprocess.Popen([LUMELD, *arguments], env=lumel.environment, cwd=folder or lumel.folder,
                          stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("listening at" in line for line in process.stderr)
            yield
        finally:
            process.send_signal(ending)
            process.communicate(timeout=TIMEOUT)


def scene_names(lumel, *arguments):
    return [scene["name"] for scene in lumel.json("status", *arguments)[0]["scenes"]]


def open_floor(lumel, *arguments):
    lumel.run("open", "hall", lumel.scene_path(floor()), *options(**QUICK), *arguments)
    return Resident(lumel, "hall")


def test_a_plain_daemon_keeps_its_scenes_and_knows_which_edits_were_never_exported(home):
    with daemon_of(home, ending=signal.SIGKILL):
        open_floor(home).edit(change("light", "lamp", intensity=80))
    assert list(home.folder.glob(".local/state/lumel/daemons/*/lumel.db"))
    with daemon_of(home, "--no-state"):
        assert scene_names(home) == []
    with daemon_of(home):
        assert "never exported" in home.refusal("open", "hall", home.scene_path(floor()))
        assert Resident(home, "hall").export().irradiance(ORIGIN, UP) == lux(20)
    with daemon_of(home):
        open_floor(home)


def test_each_address_has_a_store_of_its_own(home):
    home.environment["XDG_STATE_HOME"] = str(home.folder / "state")
    (home.folder / "other").mkdir()
    here, there = (("--connect", f"ipc://{home.folder}/{name}") for name in ("door", "other/door"))
    with daemon_of(home, "--listen", "ipc://door"):
        open_floor(home, *here)
        with daemon_of(home, "--listen", "ipc://door", folder=home.folder / "other"):
            assert scene_names(home, *there) == []
    with daemon_of(home, "--listen", here[1]):
        assert scene_names(home, *here) == ["hall"]
    assert len(list(home.folder.glob("state/lumel/daemons/*"))) == 2 and not (home.folder / ".local").exists()


def test_no_state_and_private_daemons_write_nothing(home):
    (home.folder / "lumeld.conf").write_text(f"state = {home.folder}/.local\n")
    with daemon_of(home, "--config", "lumeld.conf", "--no-state"):
        open_floor(home)
    home.bake(floor(), **QUICK)
    assert not (home.folder / ".local").exists()


def test_a_store_that_cannot_be_had_names_the_remedy(home):
    def refusal(*arguments):
        done = subprocess.run([LUMELD, *arguments], env=home.environment, capture_output=True, text=True,
                              timeout=TIMEOUT)
        return done.returncode, done.stderr

    (home.folder / ".local").write_text("mine")
    status, message = refusal()
    assert status == 1 and ".local/state" in message and "--no-state" in message
    assert refusal("--state", home.folder, "--no-state")[0] == 2


@pytest.mark.parametrize("consent", ["force", "export", "save"])
def test_open_undoes_edits_only_once_they_are_exported_or_it_is_forced(lumel, consent):
    path = lumel.scene_path(floor())
    with lumel.open(path, **QUICK) as resident:
        again = ("open", resident.name, path, *options(**QUICK))
        lumel.run(*again, "--bounces", 1)
        resident.edit(move("floor", (0, 1, 0)))
        for watching in (), ("--watch",):
            assert "--force" in lumel.refusal(*again, *watching)
        assert {"version": 3, "unexported": True}.items() <= resident.status().items()
        assert "edits not exported" in lumel.run("status", resident.name).stdout
        if consent != "force":
            lumel.run(consent, resident.name, "-o", "kept", *SMALL_PREVIEW * (consent == "export"))
        assert lumel.json(*again, *options(force=consent == "force"))[0]["version"] == 4
        assert not resident.status()["unexported"]
        resident.edit(move("floor", (0, 1, 0)))
        assert "never exported" in lumel.refusal(*again)


def test_open_goes_ahead_if_the_file_has_the_edits_too(lumel):
    path = lumel.scene_path(floor())
    with lumel.open(path, **QUICK) as resident:
        resident.edit(move("floor", (0, 1, 0)), move("floor", ORIGIN))
        assert lumel.json("open", resident.name, path, *options(**QUICK))[0]["edits"] == 0
        assert not resident.status()["unexported"]


def test_export_waits_for_the_final_light_of_the_latest_version(lumel):
    with lumel.open(floor(), **QUICK) as resident:
        folder = resident.export().path
        before = BakeFolder(folder).files()
        resident.edit(change("settings", samples=ENDLESS))
        with lumel.start("export", resident.name, "-o", folder, *SMALL_PREVIEW) as exporting:
            assert "%" in exporting.stderr.readline()
            assert resident.export("preview").manifest["statistics"]["quality"] == "preview"
            assert exporting.poll() is None and BakeFolder(folder).files() == before
            resident.edit(change("settings", samples=4) + change("light", "lamp", intensity=80))
            exporting.communicate(timeout=TIMEOUT)
        after = BakeFolder(folder)
        assert {"quality": "final", "version": 3}.items() <= after.manifest["statistics"].items()
        assert exporting.returncode == 0 and after.irradiance(ORIGIN, UP) == lux(20)


@pytest.mark.parametrize("obstacle, cause", [
    ({}, "is paused"), ({"density": 100, "page": 64, "max_pages": 1}, "cannot be baked")])
def test_a_version_without_light_is_saved_and_never_exported_with_older_light(lumel, obstacle, cause):
    with lumel.open(floor(), **QUICK) as resident:
        resident.wait()
        lumel.run("pause", resident.name)
        folder = resident.export()
        before = folder.files()
        resident.edit(change("light", "lamp", intensity=80) + change("settings", **obstacle))
        if obstacle:
            lumel.run("resume", resident.name)
        for quality in "preview", "final":
            message = lumel.refusal("export", resident.name, "-o", folder, "--quality", quality)
            assert cause in message and "lumel save" in message
        assert folder.files() == before and resident.status()["unexported"]
        lumel.run("save", resident.name, "-o", "saved.glb")
    assert lumel.bake("saved.glb", density=4).irradiance(ORIGIN, UP) == lux(20)


def test_export_says_so_if_final_will_never_come(lumel):
    with lumel.open(floor(), **QUICK) as resident:
        resident.edit(change("settings", quality="preview"))
        assert "--quality preview" in lumel.refusal("export", resident.name, "-o", "out")


def test_an_output_replaces_only_an_earlier_one_of_its_kind(lumel):
    level = floor().write(lumel.folder / "level.glb")
    bake = lumel.bake(level, **QUICK).path
    with lumel.open(level, **QUICK) as resident:
        commands = {"a.png": ("render", bake, "--size", "8x8"), "b.glb": ("convert", bake, "--to", "unlit"),
                    "c.glb": ("save", resident.name), "d": ("convert", bake, "--to", "hdr"),
                    "e": ("export", resident.name, *SMALL_PREVIEW),
                    "f": ("bake", level, *options(shard="0/1", **QUICK))}
        for name, command in [*commands.items()] * 2:
            lumel.run(*command, "-o", name)
        from_saved = lumel.bake("c.glb").path / "scene.glb"
        before = {path: path.read_bytes() for path in lumel.folder.rglob("*") if path.is_file()}
        for name, command in commands.items():
            for other in {*commands, level, bake / "scene.glb", bake / "preview.png", from_saved} - {name}:
                lumel.refusal(*command, "-o", other)
    assert {path: path.read_bytes() for path in lumel.folder.rglob("*") if path.is_file()} == before
    assert "not an earlier output of lumel render" in lumel.refusal(*commands["a.png"], "-o", level)
    assert read_image(lumel.folder / "a.png").shape[:2] == (8, 8)


def test_a_folder_whose_scene_was_changed_in_place_is_not_replaced(lumel):
    level = floor().write(lumel.folder / "level.glb")
    commands = {"baked": ("bake", level, *SMALL_PREVIEW, *options(**QUICK)),
                "converted": ("convert", lumel.bake(level, **QUICK).path, "--to", "hdr")}
    for name, command in commands.items():
        lumel.run(*command, "-o", name)
        changed = floor().quad("shelf", UP, (1, 1)).write(lumel.folder / name / "scene.glb")
        mine = changed.read_bytes()
        assert "scene.glb that was changed" in lumel.refusal(*command, "-o", name)
        assert changed.read_bytes() == mine
        changed.unlink()
        lumel.run(*command, "-o", name)


def test_close_keeps_the_latest_copies_of_edits_that_were_never_exported(home):
    def close(intensity, *arguments):
        open_floor(home).edit(change("light", "lamp", intensity=intensity))
        return home.run("close", "hall", *arguments).stderr

    closed = home.folder / ".local/state/lumel/closed"
    with daemon_of(home, "--no-state"):
        open_floor(home)
        assert home.run("close", "hall").stderr == close(1, "--force") == "" and not closed.exists()
        (home.folder / ".local").touch()
        assert "no copy can be kept" in close(1) and scene_names(home) == []
        (home.folder / ".local").unlink()
        copies = [Path(close(intensity).split()[-1]) for intensity in range(70, 81)]
        assert sorted(closed.iterdir()) == copies[1:] and scene_names(home) == []
        home.run("open", "hall", copies[-1])
        assert Resident(home, "hall").export().irradiance(ORIGIN, UP) == lux(20)


def test_a_picture_may_go_to_an_empty_file_or_a_pipe(lumel):
    command = ("render", lumel.bake(floor(), **QUICK), "--size", "8x8", "-o")
    (lumel.folder / "empty").touch()
    lumel.run(*command, "empty")
    os.mkfifo(lumel.folder / "pipe")
    with lumel.start(*command, "pipe") as rendering:
        assert (lumel.folder / "pipe").read_bytes() == (lumel.folder / "empty").read_bytes()
        rendering.communicate(timeout=TIMEOUT)


def test_the_hidden_folder_of_a_killed_export_is_cleared_and_that_of_a_running_one_is_not(lumel):
    with lumel.open(floor(), **QUICK) as resident:
        with lumel.start("export", resident.name, "-o", "slow", "--preview-size", "4000x4000") as exporting:
            try:
                eventually(lambda: list(lumel.folder.glob(".lumel-*/new")))
                exporting.send_signal(signal.SIGSTOP)
                resident.export()
                assert len(hidden(lumel.folder)) == 1
            finally:
                exporting.kill()
        resident.export()
    assert hidden(lumel.folder) == [] and not (lumel.folder / "slow").exists()


def test_clearing_spares_what_may_still_be_wanted(lumel):
    def workspace(name, label, *members):
        folder = lumel.folder / f".lumel-{name}"
        for member in members:
            shutil.copytree(bake, folder / member)
        if label:
            (folder / "lock").write_text(label)
        return folder

    bake = lumel.bake(floor(), **QUICK).path
    workspace("midway", f"{socket.gethostname()}/lost", "old", "new")
    workspace("nolock", None, "new")
    spared = [workspace("afield", "another machine/out", "new"), workspace("mynote", None, "notes"),
              workspace("locked", f"{socket.gethostname()}/out", "new")]
    with (spared[-1] / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lumel.run("render", bake, "--size", "8x8", "-o", "picture.png")
    assert hidden(lumel.folder) == sorted(spared)
    assert BakeFolder(lumel.folder / "lost").files() == BakeFolder(bake).files()
