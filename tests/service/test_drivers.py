"""The choice among devices, and drivers that cannot build the kernels or that crash. See faulty_driver.c."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from builder import Scene
from durable import Durable
from programs import BUILD, TIMEOUT, Lumel, eventually
from supervised import Supervised
from wire import ENDLESS, YARD, Remote, move

DRIVER = {"LD_PRELOAD": str(BUILD / "tests/faulty_driver.so")}


def devices(letters):
    return DRIVER | {"LUMEL_DEVICES": letters, "POCL_DEVICES": " ".join(["pthread"] * len(letters)),
                     "OCL_ICD_VENDORS": "pocl.icd"}


def failure_of(scene):
    return eventually(lambda: scene.poll(wait_ms=1000).get("failure"))["message"]


@pytest.mark.parametrize("letters, choice, index", [
    ("cid", "auto", 2), ("dic", "auto", 0), ("ci", "auto", 1), ("id", "gpu", 1), ("dc", "cpu", 1),
    ("di", 1, 1)])
def test_a_discrete_gpu_is_preferred_to_an_integrated_one_with_more_units(letters, choice, index):
    with Supervised(environment=devices(letters), device=choice) as daemon, daemon.connect() as link:
        assert link.ask("status")["device"]["index"] == index


def test_devices_that_cannot_build_the_kernels_are_passed_over():
    with Supervised(environment=devices("cID")) as daemon, daemon.connect() as link:
        yard = Remote(link, "yard")
        yard.ask("edit", create=True, edits=YARD)
        yard.wait()
        device = link.ask("status")["device"]
        assert (device["index"], device["type"]) == (0, "cpu") and yard.page().max() > 1
        assert 0 < daemon.log().index("discrete cannot build") < daemon.log().index("integrated cannot build")


@pytest.mark.parametrize("choice", ["gpu", 1])
def test_no_device_is_taken_that_the_choice_rules_out(choice):
    with Supervised(environment=devices("cD"), device=choice) as daemon, daemon.connect() as link:
        with Remote(link, "yard") as yard:
            yard.edit(*YARD)
            assert "discrete cannot build the kernels" in failure_of(yard)


def crash_on_start(daemon):
    daemon.launch()
    assert daemon.process.wait(TIMEOUT) == -signal.SIGABRT


@pytest.mark.parametrize("remedy", ["resume", "edit"])
def test_a_scene_that_crashes_the_daemon_is_tried_once_more_and_then_held_back(tmp_path, remedy):
    sign = tmp_path / "crash"
    with Durable(tmp_path / "state", LUMEL_CRASH=str(sign), **DRIVER) as daemon:
        for name in ("innocent", "guilty"):
            Remote(daemon.link, name).ask("edit", create=True, edits=YARD)
            Remote(daemon.link, name).wait()
        Remote(daemon.link, "guilty").edit(ENDLESS)
        daemon.stop()

        sign.touch()
        crash_on_start(daemon)
        crash_on_start(daemon)
        for _ in range(2):
            guilty = Remote(daemon.start().link, "guilty")
            assert "crashed repeatedly" in failure_of(guilty) and guilty.ask("fetch")["version"] == 2
            daemon.stop()
        sign.unlink()
        Remote(daemon.start().link, "innocent").wait()
        guilty = Remote(daemon.link, "guilty")
        guilty.ask("resume") if remedy == "resume" else guilty.edit(move(2))
        guilty.wait("preview")


def test_being_killed_in_mid_bake_holds_no_scene_back(tmp_path):
    with Durable(tmp_path) as daemon:
        Remote(daemon.link, "yard").ask("edit", create=True, edits=YARD + [ENDLESS])
        for _ in range(4):
            Remote(daemon.link, "yard").wait("preview")
            daemon.stop(signal.SIGKILL)
            daemon.start()
        Remote(daemon.link, "yard").wait("preview")


def lit_floor():
    return Scene().quad("floor", (0, 0, 0), (2, 2)).sky((1, 1, 1))


def test_the_crash_of_a_private_daemon_is_reported_as_such(tmp_path):
    lumel = Lumel(tmp_path)
    lumel.environment |= DRIVER | {"LUMEL_CRASH": str(tmp_path)}
    message = lumel.refusal("bake", lumel.scene_path(lit_floor()), "-o", "out", status=3)
    assert f"has crashed (signal {signal.SIGABRT:d})" in message and "start lumeld" not in message


def test_a_private_daemon_that_is_killed_is_reported_as_such(tmp_path):
    lumel = Lumel(tmp_path)
    with lumel.start("bake", lumel.scene_path(lit_floor()), "-o", "out", "--samples", 16_000_000) as command:
        def sockets():
            links = subprocess.run(["ls", "-l", f"/proc/{command.pid}/fd"], capture_output=True, text=True)
            return links.stdout.count("socket:")

        eventually(lambda: sockets() > 2, "it has connected, besides its two pipes to the daemon")
        child, = Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split()
        os.kill(int(child), signal.SIGKILL)
        message = command.communicate(timeout=TIMEOUT)[1]
    assert command.returncode == 3 and "was killed" in message and "start lumeld" not in message


def forgetful(folder):
    """The environment of a driver that keeps no cache of its own."""
    own = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pocl/kcache"
    return DRIVER | {"LUMEL_COMPILES": str(folder / "compiles"), "LUMEL_STALL": str(folder / "stall"),
                     "XDG_CACHE_HOME": str(folder / "cache"),
                     "POCL_CACHE_DIR": os.environ.get("POCL_CACHE_DIR", str(own))}


def test_daemons_that_start_together_compile_once_and_say_so(tmp_path):
    lumel = Lumel(tmp_path)
    lumel.environment |= forgetful(tmp_path)
    (tmp_path / "stall").touch()
    with Supervised(environment=forgetful(tmp_path)) as daemon, daemon.connect() as link:
        try:
            eventually(lambda: link.ask("status")["compiling"])
            assert "compiling the kernels" in Lumel(tmp_path, daemon.url).run("status").stdout
            command = lumel.start("bake", lumel.scene_path(lit_floor()), "-o", "out", "--density", 4)
            assert any("compiling the kernels" in line for line in command.stderr)
        finally:
            (tmp_path / "stall").unlink()
        command.communicate(timeout=TIMEOUT)
        eventually(lambda: not link.ask("status")["compiling"])
    assert command.returncode == 0 and (tmp_path / "compiles").read_text() == "c"


def test_a_damaged_binary_is_compiled_again_once(tmp_path):
    lumel = Lumel(tmp_path)
    lumel.environment |= forgetful(tmp_path)
    first = lumel.bake(lit_floor(), density=4)
    entry, = (tmp_path / "cache/lumel/kernels").glob("*[0-9a-f]")
    whole = entry.read_bytes()
    for count, damaged in enumerate([whole[:5], whole[:-99], whole[:99] + b"#" + whole[100:]], 2):
        entry.write_bytes(damaged)
        lumel.bake(lit_floor(), density=4)
        assert entry.read_bytes() == whole and len((tmp_path / "compiles").read_text()) == count
    again = lumel.bake(lit_floor(), density=4)
    assert len((tmp_path / "compiles").read_text()) == count
    assert (again.path / "lightmap-0.exr").read_bytes() == (first.path / "lightmap-0.exr").read_bytes()
