"""Runs the real Godot, inside the Debian unstable root, on projects in a scratch folder."""
import base64
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import textwrap
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from programs import BUILD, LUMELD

HERE = Path(__file__).resolve().parent
INSIDE = [HERE.parents[1] / ".ci/unstable-root", "run"]
TIMEOUT = 600  # seconds; only so that a hang fails
SCREEN = "1024x600"
# Godot's own complaints that have nothing to do with the add-on.
HARMLESS = re.compile("V-Sync|XIM|leaked at exit|still in use at exit|were leaked|was leaked|input method")
SETTINGS = """config_version=5
[application]
config/name="Test"
run/main_scene="res://remote/game.tscn"
[editor_plugins]
enabled=PackedStringArray("res://addons/lumel/plugin.cfg", "res://addons/remote/plugin.cfg")
[rendering]
renderer/rendering_method="{renderer}"
lights_and_shadows/use_physical_light_units={physical}
lightmapping/probe_capture/update_speed=256.0
"""
REMOTE_FILES = {
    "addons/remote/plugin.cfg": '[plugin]\nname="Remote"\ndescription=""\nauthor=""\n'
                                'version=""\nscript="plugin.gd"\n',
    "addons/remote/plugin.gd": '@tool\nextends EditorPlugin\nfunc _enter_tree():\n'
                               '\tif OS.has_environment("REMOTE_PORT"):\n'
                               '\t\tawait EditorInterface.get_resource_filesystem().sources_changed\n'
                               '\t\tadd_child(load("res://remote/remote.gd").new())\n',
    "remote/game.tscn": '[gd_scene format=3]\n'
                        '[ext_resource type="Script" path="res://remote/remote.gd" id="1"]\n'
                        '[node name="Remote" type="Node"]\nscript = ExtResource("1")\n',
}


def linear(picture):
    """What studio.gd's `pixels` returned, as linear colours."""
    height, width, data = picture
    encoded = np.frombuffer(base64.b64decode(data), np.uint8).reshape(height, width, 3) / 255
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def difference(picture, reference):
    """The sum of the differences, as a share of the reference's light."""
    return np.abs(picture - reference).sum() / reference.sum()


def complaints(output):
    return [line for line in output.splitlines()
            if re.match("(SCRIPT )?ERROR|WARNING", line) and not HARMLESS.search(line)]


class Project:
    """A project with the add-on's zip unpacked in it. Godot sees no daemon but the one at `url`."""

    def __init__(self, folder, url=None, physical=False, renderer="gl_compatibility"):
        self.folder = Path(folder) / "project"
        self.home = Path(folder) / "home"
        self.url = url
        self._sockets = tempfile.TemporaryDirectory(prefix="lumel-test-")  # a short path, as sockets need
        self.runtime = Path(self._sockets.name)
        zipfile.ZipFile(BUILD / "share/lumel/lumel-godot.zip").extractall(self.folder)
        self.write("project.godot", SETTINGS.format(physical=str(physical).lower(), renderer=renderer))
        for name, text in REMOTE_FILES.items():
            self.write(name, text)
        for name in "remote.gd", "studio.gd":
            shutil.copy(HERE / name, self.folder / "remote")
        (self.home / "bin").mkdir(parents=True)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else str(content).encode())

    def install_daemon(self):
        """Puts lumeld on Godot's path."""
        program = self.home / "bin/lumeld"
        program.write_text(f'#!/bin/sh\necho $$ >>"{self.home}/daemons"\n'
                           f'exec outside env -u XDG_CACHE_HOME HOME="{Path.home()}" "{LUMELD}" "$@"\n')
        program.chmod(0o755)

    def started_daemons(self):
        record = self.home / "daemons"
        return list(map(int, record.read_text().split())) if record.exists() else []

    def remove_addon(self):
        shutil.rmtree(self.folder / "addons/lumel")
        return self

    def copy(self, folder):
        """The same files, with no daemon."""
        other = Project(folder)
        shutil.copytree(self.folder, other.folder, dirs_exist_ok=True)
        return other

    def command(self, *arguments, display=False, program="godot", **variables):
        variables |= {"HOME": self.home, "XDG_RUNTIME_DIR": self.runtime,
                      "XDG_CACHE_HOME": BUILD / "godot-cache",
                      "XDG_CONFIG_HOME": self.home / "config", "XDG_DATA_HOME": self.home / "data",
                      "XDG_STATE_HOME": self.home / "state",
                      "PATH": f"{self.home}/bin:/usr/local/bin:/usr/bin",
                      "LUMEL_URL": self.url or "", "GODOT_SILENCE_ROOT_WARNING": 1}
        screen = ["xvfb-run", "-a", "-s", f"-screen 0 {SCREEN}x24"] if display else []
        return [*INSIDE, "env", *(f"{name}={value}" for name, value in variables.items()), *screen, program,
                *(["--path", self.folder] if program == "godot" else []), "--audio-driver", "Dummy",
                *([] if display else ["--headless"]), *arguments]

    def run(self, *arguments, status=0, display=False):
        """All that Godot printed. It must end with `status`, and have no complaint if that is 0."""
        command = self.command(*arguments, display=display)
        with tempfile.TemporaryFile("w+") as log, running(command, log) as process:
            process.wait(TIMEOUT)
            log.seek(0)
            output = re.sub(r"\x1b\[[\d;]*m", "", log.read())
        assert process.returncode == status, output
        assert status or not complaints(output), output
        return output

    def bake(self, *scenes, **keywords):
        return self.run("--editor", "--", "--lumel-bake", *scenes, **keywords)

    def editor(self, display=True):
        return self._remote("--editor", display=display)

    def game(self, program="godot", display=True):
        return self._remote("--resolution", "64x64", display=display, program=program)

    def exported_game(self, pack):
        """A release template runs the pack that lies beside it under its own name."""
        subprocess.run([*INSIDE, "cp", "/usr/bin/godot-template-release", pack.with_suffix("")], check=True)
        return self.game(pack.with_suffix(""))

    @contextmanager
    def _remote(self, *arguments, **keywords):
        with socket.create_server(("127.0.0.1", 0)) as server, tempfile.NamedTemporaryFile("a+") as log:
            command = self.command(*arguments, REMOTE_PORT=server.getsockname()[1], **keywords)
            with running(command, log) as process:
                server.settimeout(TIMEOUT)
                remote = Remote(server.accept()[0], Path(log.name))
                with remote.socket:
                    yield remote
                    remote.run("get_tree().quit()")
                    assert process.wait(TIMEOUT) == 0, remote.log.read_text()
                    remote.check_log()


@contextmanager
def running(command, log):
    """Whatever the command starts ends with the `with`."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                               start_new_session=True)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            process.wait()


class Remote:
    """A running Godot with remote.gd in it."""

    def __init__(self, connection, log):
        self.socket, self.log = connection, log
        self._checked, self._is_lost, self._excused = 0, False, []

    def run(self, source):
        """The value that the GDScript returns. Godot must have printed no error or warning."""
        assert not self._is_lost, "an earlier script never answered"
        self._is_lost = True
        encoded = textwrap.dedent(source).encode()
        self.socket.sendall(struct.pack("<I", len(encoded)) + encoded)
        value = json.loads(self._receive(*struct.unpack("<I", self._receive(4))))
        self._is_lost = False
        self.check_log()
        return value

    def picture(self, source):
        return linear(self.run(source))

    def excuse(self, words):
        self._excused.append(words)

    def check_log(self):
        output = self.log.read_text()
        news, self._checked = re.sub(r"\x1b\[[\d;]*m", "", output[self._checked:]), len(output)
        assert all(any(words in line for words in self._excused) for line in complaints(news)), news

    def _receive(self, size):
        data, silent_seconds = b"", 0
        self.socket.settimeout(1)
        while len(data) < size:
            try:
                part = self.socket.recv(size - len(data))
                assert part, "Godot ended:\n" + self.log.read_text()
                data += part
            except TimeoutError:
                silent_seconds += 1
                assert silent_seconds < TIMEOUT, "Godot does not answer:\n" + self.log.read_text()
                self.check_log()
        return data
