"""The commands: their usage, what they print and how they end."""
import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from bake_folder import BakeFolder, read_image
from builder import UP, Scene
from edits import add_box, change, move
from programs import BUILD, LUMEL, TIMEOUT, Daemon, Lumel, json_lines, options

ROOT = Path(__file__).parents[2]
COMMANDS = ("bake open edit list get wait watch export save convert sample render view status pause resume "
            "close devices merge farm certs").split()
QUICK = {"density": 8, "bounces": 0, "samples": 4}
ENDLESS = {"density": 32, "samples": 1000000, "sky": (1, 1, 1), "device_share": 0.2}
ORIGIN = (0, 0, 0)


def floor():
    """10 lux at the origin."""
    return Scene().quad("floor", ORIGIN, (2, 2)).light("lamp", "point", (0, 2, 0), intensity=40)


def lux(value):
    return pytest.approx(np.broadcast_to(value, 3), rel=0.02)


def test_every_command_and_option_has_help_and_is_in_the_manual(lone_lumel):
    overview, manual = lone_lumel.run("--help").stdout, (ROOT / "docs/commands.md").read_text()
    assert re.findall(r"^  (\w+) ", overview, re.MULTILINE) == COMMANDS
    for command in COMMANDS:
        text = lone_lumel.run(command, "--help").stdout
        assert text.startswith(f"Usage: lumel {command}") and f"`{command}" in manual
        assert [name for name in re.findall(r"^  (--[\w-]+)", text, re.MULTILINE) if name not in manual] == []
        assert lone_lumel.run("help", command).stdout == text


def test_both_programs_tell_the_release(lone_lumel):
    release, = re.findall(r'RELEASE_VERSION "(.+)"', (ROOT / "lib/base/version.h").read_text())
    assert lone_lumel.run("--version").stdout == f"lumel {release}\n"
    assert subprocess.check_output([BUILD / "bin/lumeld", "--version"], text=True) == f"lumeld {release}\n"


@pytest.mark.parametrize("words, cause", [
    ("", "Usage: lumel COMMAND"),
    ("cook", 'no command "cook"'),
    ("bake", "an argument is missing"),
    ("bake a.glb", "bake needs -o"),
    ("bake a.glb b.glb -o out", '"b.glb" is one argument too many'),
    ("bake a.glb -o out --densty 3", "no option --densty"),
    ("bake a.glb -o out --density", "needs a value"),
    ("bake a.glb -o out --density 1,5", "expected a finite number"),
    ("bake a.glb -o out --density nan", "expected a finite number"),
    ("bake a.glb -o out --density -2", "--density -2"),
    ("bake a.glb -o out --samples 2.5", "whole"),
    ("bake a.glb -o out --samples 4 --noise 0.1", "give one of them"),
    ("bake a.glb -o out --quality best", "preview|final"),
    ("bake a.glb -o out --unwrap never", "squares"),
    ("bake a.glb -o out --outputs ao,normals", "shadowmask"),
    ("bake a.glb -o out --sun 0,0,0,5", "cannot be zero"),
    ("bake a.glb -o out --sky 1,1", "R,G,B|FILE"),
    ("bake a.glb -o out --probes 4x0x4", "whole number from 1"),
    ("bake a.glb -o out --no-denoise=yes", "takes no value"),
    ("open a a.glb --device-share 2", "--device-share 2"),
    ("sample a --at 1,2,3", "needs --normal"),
    ("render a -o a.png --eye 1,2,3", "give both or neither"),
    ("render a -o a.png --field 60", "radians"),
])
def test_bad_usage(lone_lumel, words, cause):
    assert cause in lone_lumel.refusal(*words.split(), status=2)
    assert os.listdir(lone_lumel.folder) == []


@pytest.mark.parametrize("words", [
    "edit ghost -", "wait ghost", "watch ghost", "export ghost -o out", "status ghost", "pause ghost",
    "resume ghost", "close ghost", "sample ghost --at 0,0,0 --normal 0,1,0", "render ghost -o a.png"])
def test_an_absent_scene_is_1_and_an_absent_daemon_3(lumel, lone_lumel, words):
    assert '"ghost"' in lumel.refusal(*words.split())
    assert "start lumeld" in lone_lumel.refusal(*words.split(), status=3)


def test_bake_starts_a_daemon_only_if_none_is_named(lone_lumel):
    scene = lone_lumel.scene_path(floor())
    nowhere = f"ipc://{lone_lumel.folder}/none"
    assert nowhere in lone_lumel.refusal("--connect", nowhere, "bake", scene, "-o", "out", status=3)
    (record,) = lone_lumel.json("bake", scene, "-o", "out", *options(**QUICK))
    assert {"quality": "final", "pages": 1, "density": 8, "warnings": 0}.items() <= record.items()
    assert lone_lumel.sample("out", ORIGIN, UP) == lux(10)
    assert read_image(lone_lumel.folder / "out/preview.png").shape == (540, 960, 3)
    assert sorted(os.listdir(lone_lumel.folder)) == ["out", scene.name]


def test_devices_marks_the_one_that_bakes(lumel, lone_lumel):
    (chosen,) = [device for device in lumel.json("devices") if device["chosen"]]
    assert chosen["name"] == lumel.json("status")[0]["device"]["name"]
    assert "99" in lone_lumel.refusal("devices", "--device", 99)


def test_settings_reach_the_bake(lumel):
    given = {"density": 6, "page": 128, "unwrap": "always", "padding": 5, "max_pages": 2, "noise": 0.25,
             "bounces": 1, "seed": 7, "indirect_only": True, "albedo_boost": 1.5, "ao_distance": 2,
             "white": 30, "device_share": 0.75, "quality": "preview"}
    bake = lumel.bake(floor(), no_denoise=True, outputs="ao", **given)
    assert (given | {"denoise": False, "outputs": ["ao"]}).items() <= bake.manifest["settings"].items()
    assert bake.manifest["statistics"]["quality"] == "preview"


def test_sky_sun_and_scale_change_the_scene(lumel):
    bake = lumel.bake(floor(), sky=(1, 2, 3), sun=(0, -3, 4, 10), scale=2, **QUICK | {"samples": 64})
    assert bake.irradiance(ORIGIN, UP) == lux(10 / 4 + 6 + np.pi * np.array([1, 2, 3]))
    assert np.abs(bake.surface("floor").corners).max() == pytest.approx(2)


def test_bake_applies_edit_files_in_order_and_leaves_no_scene(lumel):
    (lumel.folder / "first").write_text(json_lines([change("light", "lamp", intensity=4, color=(1, 0, 1))]))
    (lumel.folder / "second").write_text(json_lines([change("light", "lamp", intensity=80)]))
    (record,) = lumel.json("bake", lumel.scene_path(floor()), "-o", "out", "--edits", "first", "--edits",
                           "second", *options(**QUICK))
    assert record["version"] == 3 and lumel.sample("out", ORIGIN, UP) == lux((20, 0, 20))
    assert not [scene for scene in lumel.json("status")[0]["scenes"] if scene["name"].startswith("bake-")]


def test_open_sends_only_the_difference(lumel):
    scene = floor().box("crate", (0.7, 0.1, 0.7), (0.2, 0.2, 0.2))
    with lumel.open(scene, **QUICK) as resident:
        def reopen():
            return lumel.json("open", resident.name, lumel.scene_path(scene), *options(**QUICK))[0]

        assert {"version": 1, "objects": 2, "lights": 1}.items() <= resident.status().items()
        assert reopen() == {"name": resident.name, "version": 1, "edits": 0}
        scene.find("lamp")["translation"] = (0, 1, 0)
        assert reopen() == {"name": resident.name, "version": 2, "edits": 2}, "the lamp, and the file itself"
        assert resident.sample(ORIGIN, UP) == lux(40)


def test_edit_reports_each_lines_cost(lumel):
    with lumel.open(floor(), **QUICK) as resident:
        assert resident.wait()["quality"] == resident.status()["quality"] == "final"
        costs = resident.edit(move("floor", (0, 1, 0)), move("floor", (0, -2, 0)), wait="final")
        assert [cost["version"] for cost in costs] == [2, 3]
        assert all(cost[key] > 0 for cost in costs for key in ("ms", "tiles", "bytes", "rays"))
        assert resident.sample((0, -2, 0), UP) == lux(2.5)
        assert resident.export().irradiance((0, -2, 0), UP) == pytest.approx(resident.sample((0, -2, 0), UP),
                                                                             rel=1e-3)


def test_edit_answers_a_line_before_the_next_is_written(lumel):
    with lumel.open(floor(), **QUICK) as resident:
        with lumel.start("edit", resident.name, "-", "--wait", "preview", "--json") as editing:
            for version in (2, 3):
                print(json.dumps(move("floor", (0, -version, 0))), file=editing.stdin, flush=True)
                assert json.loads(editing.stdout.readline())["version"] == version
        assert editing.returncode == 0


def test_watch_prints_the_stream_until_the_scene_is_closed(lumel):
    with lumel.open(floor(), **QUICK) as resident:
        records = lumel.json("watch", resident.name, "--until", "final")
        assert records[-1]["quality"] == "final" and sum(record["tiles"] for record in records) > 0
        with lumel.start("watch", resident.name, "--json") as watching:
            assert json.loads(watching.stdout.readline())["layout"]
            resident.edit(move("floor", (0, 1, 0)))
            assert any(json.loads(line)["version"] == 2 for line in watching.stdout)
            lumel.run("close", resident.name)
            watching.communicate(timeout=TIMEOUT)
        assert watching.returncode == 0


def test_a_paused_scene_takes_edits_and_bakes_them_when_resumed(lumel):
    with lumel.open(floor(), **QUICK) as resident:
        resident.wait()
        assert lumel.json("pause", resident.name) == [{"name": resident.name, "state": "paused"}]
        assert resident.edit(change("light", "lamp", intensity=80)) == [{"version": 2}]
        assert {"paused": True, "quality": "none"}.items() <= resident.status().items()
        old = lumel.run("sample", resident.name, *options(at=ORIGIN, normal=UP), "--json")
        assert json.loads(old.stdout)["irradiance"] == lux(10) and "lacks the latest edits" in old.stderr
        with lumel.start("wait", resident.name) as waiting:
            assert "paused until lumel resume" in waiting.stderr.readline()
            lumel.run("resume", resident.name)
            assert "version 2: final" in waiting.communicate(timeout=TIMEOUT)[0]
        assert resident.sample(ORIGIN, UP) == lux(20)


def test_a_failed_bake_is_reported_and_mended_by_an_edit(lumel):
    too_dense = QUICK | {"density": 100, "page": 64, "max_pages": 1}
    assert "density" in lumel.refusal("bake", lumel.scene_path(floor()), "-o", "out", *options(**too_dense))
    assert not (lumel.folder / "out").exists()
    with lumel.open(floor(), **too_dense) as resident:
        assert "density" in lumel.refusal("wait", resident.name)
        assert "failed: " in lumel.run("status", resident.name).stdout
        resident.edit(change("settings", density=8), wait="final")
        assert resident.sample(ORIGIN, UP) == lux(10)


def test_progress_is_plain_lines_and_an_interrupted_bake_leaves_nothing(lumel):
    scene = lumel.scene_path(floor())
    with lumel.start("bake", scene, "-o", "out", *options(**ENDLESS)) as baking:
        line = baking.stderr.readline()
        baking.send_signal(signal.SIGINT)
    assert re.fullmatch(r"(preview|final): \d+%(, .* left)?\n", line) and baking.returncode == -signal.SIGINT
    assert os.listdir(lumel.folder) == [scene.name]
    assert not [scene for scene in lumel.json("status")[0]["scenes"] if scene["name"].startswith("bake-")]


def test_progress_is_a_bar_on_a_terminal_and_a_lost_daemon_is_3(tmp_path):
    screen, terminal = pty.openpty()
    with Daemon("--no-state") as daemon:
        lumel = Lumel(tmp_path, daemon.url)
        lumel.run("open", "slow", lumel.scene_path(floor()), *options(**ENDLESS))
        waiting = subprocess.Popen([LUMEL, "wait", "slow"], env=lumel.environment, stderr=terminal)
        shown = os.read(screen, 200).decode()
    assert re.match(r"\r\x1b\[K(preview|final) +\[[#.]{30}\] \d+%", shown)
    assert waiting.wait(TIMEOUT) == 3
    os.close(screen)
    os.close(terminal)


def test_the_meter_says_why_it_reads_nothing(lumel):
    with lumel.open(floor(), **QUICK) as resident:
        resident.edit(add_box("crate", (5, 0, 0), (1, 1, 1), lightmapped=False))
        command = ("sample", resident.name, "--at", "0,1,0", "--normal")
        assert 'object "floor", 1 m away' in lumel.refusal(*command, UP)
        assert "check the normal" in lumel.refusal(*command, "1,0,0")
        assert "no probes" in lumel.refusal(*command, UP, "--probes")


def test_the_demo_drags_its_crate_into_the_sun(tmp_path):
    subprocess.run([ROOT / "client/examples/demo", BUILD, tmp_path, "preview"], check=True, timeout=TIMEOUT)
    bake = BakeFolder(tmp_path / "bake")
    assert bake.glb.find("crate")[1][:3, 3] == pytest.approx([-0.4, 0.4, -0.5])
    assert bake.irradiance((-0.8, 0.3, -0.5), (-1, 0, 0), "crate").min() > 4000
    assert (tmp_path / "demo.png").stat().st_size > 10000
