"""What a service manager and an administrator see: notifications, signals, the log, status and the units."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from programs import BUILD, LUMELD, TIMEOUT, Lumel, eventually
from supervised import Supervised
from test_sharing import boulders
from wire import ENDLESS, YARD, Connection, Remote

UNITS = Path(__file__).parents[2] / "systemd"


@pytest.mark.threads
def test_it_is_ready_when_it_says_so_feeds_the_watchdog_and_stops_in_mid_bake():
    with Supervised(environment={"WATCHDOG_USEC": "100000"}) as daemon, Connection(daemon.url) as link:
        yard = Remote(link, "yard")
        yard.ask("edit", create=True, edits=YARD + [ENDLESS])
        for _ in range(3):
            daemon.expect("WATCHDOG=1")
        daemon.process.terminate()
        daemon.expect("STOPPING=1")
        assert daemon.process.wait(TIMEOUT) == 0 and not daemon.socket.exists()


def test_the_watchdog_goes_unfed_until_an_overlong_step_ends():
    """The step is made long by freezing the daemon in the middle of it."""
    with Supervised(environment={"WATCHDOG_USEC": "30000"}, max_step=1) as daemon:
        with daemon.connect() as link, Remote(link, "loads the kernels") as yard:
            yard.edit(*YARD)
            yard.wait()
        for count in (10, 20, 40, 80):
            with daemon.connect() as link, Remote(link, "large") as large:
                large.edit(*boulders(count))
                time.sleep(0.05)
                daemon.process.send_signal(signal.SIGSTOP)
                time.sleep(1.1)
                daemon.drain()
                daemon.process.send_signal(signal.SIGCONT)
                daemon.expect("WATCHDOG=1"), daemon.expect("WATCHDOG=1")
                if "past max-step" in daemon.log():
                    assert large.ask("status")["pages"] > 0
                    return
                large.wait("preview")
        pytest.fail("no step was found to be too long")


@pytest.mark.threads
def test_a_reload_applies_limits_and_log_level_but_the_command_line_wins():
    with Supervised("--max-clients=7", max_scenes=5, log_level="error") as daemon, daemon.connect() as link:
        with Remote(link, "yard") as yard:
            yard.edit(*YARD, ENDLESS)
            assert daemon.log() == ""
            daemon.reload(max_clients=9, max_probes="1K", device="cpu", log_level="debug")
            limits = link.ask("status")["limits"]
            assert (limits["clients"], limits["probes"], limits["scenes"]) == (7, 1024, 256)
            assert re.findall("warning: the new value of (.*) takes effect", daemon.log()) == ["device"]
            daemon.connect().socket.close()
            assert "lumeld: debug: client" in daemon.log()
            yard.wait("preview")


def test_a_faulty_file_changes_nothing():
    with Supervised(max_scenes=5) as daemon, daemon.connect() as link:
        assert "line 2" in daemon.reload(max_scenes=6, max_memory="plenty")
        assert "the configuration stays as it was" in daemon.log()
        assert link.ask("status")["limits"]["scenes"] == 5


@pytest.mark.parametrize("line, cause", [
    ("max-scenes = 0", "from 1 to 256"), ("max-scenes = 1K", "from 1 to 256"),
    ("max-memory = -1", "whole number"), ("max-memory = 1.5G", "whole number"),
    ("max-memory = 99999999999999999999T", "whole number"), ("log-level = loud", "use error, warning"),
    ("insecure = maybe", "yes or no"), ("port = 1", "'port' is no option"),
    ("config = other", "no option for a file")])
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "lumeld.conf").write_text(f"listen = ipc://{tmp_path}/socket\n{line}\n")
    done = subprocess.run([LUMELD, "--config", tmp_path / "lumeld.conf"], capture_output=True, text=True,
                          timeout=TIMEOUT)
    assert done.returncode == 1 and "lumeld.conf: line 2: " in done.stderr and cause in done.stderr


def test_the_journal_gets_one_line_an_event_with_its_priority():
    with Supervised(journal=True, max_texels=1) as daemon, daemon.connect() as link:
        with Remote(link, "two\n<0>lines") as scene:
            for _ in range(3):
                version = scene.edit(*YARD)
                eventually(lambda: "failure" in scene.poll(wait_ms=1000) and
                           scene.last["progress"]["version"] == version)
        assert [line[:3] for line in daemon.log().splitlines()] == ["<6>", "<6>", "<4>", "<6>"]


def test_status_shows_device_memory_scenes_clients_and_throughput(tmp_path):
    with Supervised(max_memory="1G") as daemon, daemon.connect() as link, Remote(link, "yard") as yard:
        yard.edit(*YARD, ENDLESS)
        yard.wait("preview")
        lumel = Lumel(tmp_path, daemon.url)
        status = eventually(lambda: (status := lumel.json("status")[0])["throughput"]["rays"] and status)
        assert status["memory"]["device"] > 0 and status["scenes"][0]["memory"] > 0
        assert (os.getpid(), os.getuid()) in [(client["pid"], client["uid"]) for client in status["clients"]]
        assert status["totals"]["edits"] == 1 and status["totals"]["bytes_sent"] > 0
        text = lumel.run("status").stdout
        for part in (status["device"]["name"], "yard: version 1", "of 1 GiB", "of 512", "million rays"):
            assert part in text


@pytest.mark.parametrize("manager", ["system", "user"])
def test_the_units_are_sound(tmp_path, manager):
    unit = tmp_path / "lumeld.service"
    unit.write_text((UNITS / manager / "lumeld.service.in").read_text().replace("@PREFIX@", str(BUILD)))
    done = subprocess.run(["systemd-analyze", f"--{manager}", "--man=no", "verify", unit],
                          capture_output=True, text=True, env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)})
    assert done.returncode == 0 and "lumeld" not in done.stdout + done.stderr, done.stderr


def test_every_line_of_the_sample_configuration_is_valid():
    settings = dict(re.findall(r"(?m)^(?:# )?([a-z-]+) = (.*)$", (UNITS / "lumeld.conf").read_text()))
    assert settings.pop("group") == "lumel"
    with Supervised(**settings) as daemon, daemon.connect() as link:
        assert link.ask("status")["limits"]["clients"] == int(settings["max-clients"])
